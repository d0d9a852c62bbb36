//! Arithmetic on raw values, and boxing.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::{CondCode, FloatCC, IntCC};
use cranelift_codegen::ir::{self, InstBuilder, MemFlagsData, types};
use hauki_interp::isa::{Operator, TypeSet};
use hauki_interp::native::helpers::Helper;
use hauki_interp::native::{Header, Kind, Node};
use hauki_interp::plan::Relation;
use hauki_interp::{Tag, Value};

use super::{Lowering, TRUSTED};
use crate::ssa::{IMMEDIATE, Inst, Op, Rep, Val, Width};

/// Where a wide int or float lies in its node.
pub(super) const NUMBER: i32 = offset_of!(Node, len) as i32;

fn conditions(relation: Relation) -> (FloatCC, IntCC) {
    match relation {
        Relation::Eq => (FloatCC::Equal, IntCC::Equal),
        Relation::Lt => (FloatCC::LessThan, IntCC::SignedLessThan),
        Relation::Le => (FloatCC::LessThanOrEqual, IntCC::SignedLessThanOrEqual),
        Relation::Gt => (FloatCC::GreaterThan, IntCC::SignedGreaterThan),
        Relation::Ge => (FloatCC::GreaterThanOrEqual, IntCC::SignedGreaterThanOrEqual),
    }
}

impl Lowering<'_> {
    /// The negation of a comparison of ints.
    pub(super) fn opposite(&mut self, condition: Val) -> Option<ir::Value> {
        let inst = &self.graph[condition];
        let holds = match inst.op {
            Op::Compare(relation) if self.graph[inst.args[0]].rep != Rep::Float => conditions(relation).1,
            Op::Below => IntCC::UnsignedLessThan,
            _ => return None,
        };
        let [a, b] = self.operands(inst);
        Some(self.b.ins().icmp(holds.complement(), a, b))
    }

    pub(super) fn arithmetic(&mut self, inst: &Inst) -> ir::Value {
        let args: Vec<_> = inst.args.iter().map(|&arg| self.value(arg)).collect();
        if let Op::Int(operator) | Op::Natural(operator) = inst.op
            && matches!(operator, Operator::Div | Operator::Mod)
            && let Some(divisor @ 2..) = self.graph.constant(inst.args[1])
        {
            return self.divide_by_constant(operator, args[0], divisor, matches!(inst.op, Op::Natural(_)));
        }
        if let Op::Short(operator) = inst.op {
            let [a, b] = [args[0], args[1]].map(|operand| self.b.ins().ireduce(types::I32, operand));
            let result = if operator == Operator::Div { self.b.ins().udiv(a, b) } else { self.b.ins().urem(a, b) };
            return self.b.ins().uextend(types::I64, result);
        }
        let (ins, a) = (self.b.ins(), args[0]);
        match inst.op {
            Op::Int(Operator::Sub) => ins.isub(a, args[1]),
            Op::Int(Operator::Mul) => ins.imul(a, args[1]),
            Op::Natural(Operator::Div) => ins.udiv(a, args[1]),
            Op::Int(Operator::Div) => ins.sdiv(a, args[1]),
            Op::Natural(Operator::Shr) => ins.ushr(a, args[1]),
            Op::Natural(_) => ins.urem(a, args[1]),
            Op::Int(Operator::Mod) => ins.srem(a, args[1]),
            Op::Int(Operator::And) => ins.band(a, args[1]),
            Op::Int(Operator::Or) => ins.bor(a, args[1]),
            Op::Int(Operator::Xor) => ins.bxor(a, args[1]),
            Op::Int(Operator::Shl) => ins.ishl(a, args[1]),
            Op::Int(Operator::Shr) => ins.sshr(a, args[1]),
            Op::Int(_) => ins.iadd(a, args[1]),
            Op::Float(Operator::Sub) => ins.fsub(a, args[1]),
            Op::Float(Operator::Mul) => ins.fmul(a, args[1]),
            Op::Float(Operator::Div) => ins.fdiv(a, args[1]),
            Op::Float(_) => ins.fadd(a, args[1]),
            Op::FloatNeg => ins.fneg(a),
            Op::Sqrt => ins.sqrt(a),
            Op::IntToFloat => ins.fcvt_from_sint(types::F64, a),
            Op::FloatToInt => ins.fcvt_to_sint_sat(types::I64, a),
            Op::Compare(relation) => {
                let (float, int) = conditions(relation);
                if self.graph[inst.args[0]].rep == Rep::Float {
                    ins.fcmp(float, a, args[1])
                } else {
                    ins.icmp(int, a, args[1])
                }
            }
            Op::Below => ins.icmp(IntCC::UnsignedLessThan, a, args[1]),
            Op::Not => ins.bxor_imm_u(a, 1),
            Op::Select => ins.select(a, args[1], args[2]),
            Op::Widen if self.graph[inst.args[0]].rep == Rep::Bool => ins.uextend(types::I64, a),
            Op::Widen | Op::Handle => a,
            op => unreachable!("{op:?} is lowered elsewhere"),
        }
    }

    /// `n / divisor` or `n % divisor` by multiplication (Granlund and Montgomery). A `natural` `n` is not negative.
    fn divide_by_constant(&mut self, operator: Operator, n: ir::Value, divisor: i64, natural: bool) -> ir::Value {
        let bits = (divisor - 1).ilog2() + 1;
        if natural && divisor.count_ones() == 1 {
            let ins = self.b.ins();
            return if operator == Operator::Div {
                ins.ushr_imm_u(n, i64::from(bits))
            } else {
                ins.band_imm_u(n, divisor - 1)
            };
        }
        let multiplier = self.b.ins().iconst(types::I64, ((1u128 << (63 + bits)) / divisor as u128 + 1) as i64);
        let quotient = if natural {
            let high = self.b.ins().umulhi(n, multiplier);
            self.b.ins().ushr_imm_u(high, i64::from(bits - 1))
        } else {
            let high = self.b.ins().smulhi(n, multiplier);
            let high = self.b.ins().iadd(high, n);
            let (floor, sign) = (self.b.ins().sshr_imm_u(high, i64::from(bits - 1)), self.b.ins().sshr_imm_u(n, 63));
            self.b.ins().isub(floor, sign)
        };
        if operator == Operator::Div {
            return quotient;
        }
        let whole = self.b.ins().imul_imm_s(quotient, divisor);
        self.b.ins().isub(n, whole)
    }

    pub(super) fn fits_small(&mut self, n: ir::Value) -> ir::Value {
        let shifted = self.b.ins().iadd_imm_s(n, -Value::MIN_SMALL);
        self.b.ins().icmp_imm_u(IntCC::UnsignedLessThan, shifted, 1 << 29)
    }

    pub(super) fn tag_small(&mut self, n: ir::Value) -> ir::Value {
        let low = self.b.ins().ireduce(types::I32, n);
        let shifted = self.b.ins().ishl_imm_u(low, 3);
        let tagged = self.b.ins().bor_imm_u(shifted, Tag::Int as i64);
        self.b.ins().uextend(types::I64, tagged)
    }

    fn untag_small(&mut self, value: ir::Value) -> ir::Value {
        let low = self.b.ins().ireduce(types::I32, value);
        let wide = self.b.ins().sextend(types::I64, low);
        self.b.ins().sshr_imm_u(wide, 3)
    }

    pub(super) fn bits_of(&mut self, number: ir::Value) -> ir::Value {
        match self.b.func.dfg.value_type(number) {
            types::F64 => self.b.ins().bitcast(types::I64, MemFlagsData::new(), number),
            _ => number,
        }
    }

    pub(super) fn make_box(&mut self, raw: Val, types: TypeSet) -> ir::Value {
        let number = self.value(raw);
        match types {
            TypeSet::SMALL_INT => self.tag_small(number),
            TypeSet::FLOAT => self.new_box(Kind::Float, number),
            _ => {
                let (small, wide, done) = (self.new_block(), self.cold_block(), self.new_block());
                let fits = self.fits_small(number);
                self.b.ins().brif(fits, small, &[], wide, &[]);
                self.b.switch_to_block(wide);
                let boxed = self.box_by_helper(Kind::Int, number);
                self.b.ins().jump(done, &[boxed.into()]);
                self.b.switch_to_block(small);
                let tagged = self.tag_small(number);
                self.join(done, tagged)
            }
        }
    }

    fn box_by_helper(&mut self, kind: Kind, number: ir::Value) -> ir::Value {
        let args = [self.word(kind as i64), self.bits_of(number)];
        self.ask_preserving(Helper::Box, &args, Width::U32)
    }

    /// A box from the free list.
    pub(super) fn new_box(&mut self, kind: Kind, number: ir::Value) -> ir::Value {
        let (ready, empty, done) = (self.new_block(), self.cold_block(), self.new_block());
        let (base, head) = self.header_field(offset_of!(Header, free_node));
        let free = self.peek(base, head, Width::U32);
        self.b.ins().brif(free, ready, &[], empty, &[]);
        self.b.switch_to_block(empty);
        let boxed = self.box_by_helper(kind, number);
        self.b.ins().jump(done, &[boxed.into()]);
        self.b.switch_to_block(ready);
        let node = self.pop_node(free);
        let state = self.word(Node::sole(kind) as i64);
        self.b.ins().store(TRUSTED, state, node, 0);
        self.b.ins().store(TRUSTED, number, node, NUMBER);
        let handle =
            self.b.ins().iadd_imm_u(free, if kind == Kind::Float { Tag::Box as i64 } else { Tag::Box.bits().into() });
        self.join(done, handle)
    }

    pub(super) fn unbox(&mut self, inst: &Inst, types: TypeSet) -> ir::Value {
        let [value] = self.operands(inst);
        let ty = if inst.rep == Rep::Float { types::F64 } else { types::I64 };
        let immediate = |this: &mut Self| {
            let n = this.untag_small(value);
            if ty == types::F64 { this.b.ins().fcvt_from_sint(ty, n) } else { n }
        };
        let boxed = |this: &mut Self| {
            let (node, displacement) = this.node_among(value, types);
            this.b.ins().load(ty, TRUSTED, node, displacement + NUMBER)
        };
        if types.only(IMMEDIATE) {
            return immediate(self);
        }
        if !types.meets(IMMEDIATE) {
            return boxed(self);
        }
        let (small, wide, done) = (self.new_block(), self.new_block(), self.new_block());
        // Of these tags only a box's lacks this bit.
        let is_small = self.has_bits(value, 2);
        self.b.ins().brif(is_small, small, &[], wide, &[]);
        self.b.switch_to_block(wide);
        let number = boxed(self);
        self.b.ins().jump(done, &[number.into()]);
        self.b.switch_to_block(small);
        let number = immediate(self);
        self.join(done, number)
    }
}
