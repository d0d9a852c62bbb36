//! Making instructions: constants, folding, reuse of what has been computed, and changes of representation.

use hauki_interp::Value;
use hauki_interp::isa::{Operator, TypeSet};
use hauki_interp::native::helpers::Helper;
use hauki_interp::native::{Header, int_operation};
use hauki_interp::plan::Relation;
use smallvec::SmallVec;

use super::Builder;
use super::ranges::range_of;
use crate::Reason;
use crate::ssa::{
    ANY_INT, BlockId, DEFINED_INT, IMMEDIATE, Inst, Op, Places, Range, Rep, SMALL, Search, Val, is_small,
};

/// An int from 0 up to this can be divided by a constant with one 64-bit product.
pub(super) const SHORT_DIVIDENDS: i64 = 1 << 31;

/// What an instruction computes.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Key(Op, Rep, SmallVec<[Val; 3]>);

impl Key {
    pub fn of(inst: &Inst) -> Self {
        // These say how to do it, not what comes out.
        let op = match inst.op {
            Op::Unbox(_) => Op::Unbox(TypeSet::NONE),
            Op::Find(_) => Op::Find(Search::At(0)),
            op => op,
        };
        Self(op, inst.rep, inst.args.clone())
    }

    /// Whether it reads an LPC value from a slot.
    pub fn is_load(&self) -> bool {
        self.slot().is_some()
    }

    /// The address and offset of the slot that it loads.
    pub fn slot(&self) -> Option<(Val, i32)> {
        if let Op::Load { offset } = self.0 { Some((self.2[0], offset)) } else { None }
    }
}

impl Builder<'_, '_> {
    /// Adds an instruction to the path.
    pub(super) fn emit(&mut self, inst: Inst) -> Val {
        if inst.exit.is_some() || matches!(inst.op, Op::Helper { .. } | Op::Call) {
            self.unseen_stores.clear();
        } else if inst.reads != Places::NONE {
            self.unseen_stores.retain(|&store| !self.graph[store].writes.meets(inst.reads));
        }
        if !inst.op.can_be_repeated() || inst.writes != Places::NONE {
            self.path.checkpoint = None;
        }
        if inst.writes != Places::NONE {
            self.written = self.written.or(inst.writes);
            self.path.facts.retain(|fact| !fact.reads.meets(inst.writes));
        }
        let value = self.graph.add(Inst { block: self.path.block, ..inst });
        self.graph[self.path.block].insts.push(value);
        value
    }

    pub(super) fn find_known(&self, key: &Key) -> Option<Val> {
        let mut candidates = self.known.get(key)?.iter().rev().take(4).copied();
        candidates.find(|&value| self.graph.dominates(self.graph[value].block, self.path.block))
    }

    /// An instruction whose result depends on its operands alone.
    pub(super) fn pure(&mut self, inst: Inst) -> Val {
        let key = Key::of(&inst);
        self.find_known(&key).unwrap_or_else(|| {
            let value = self.emit(inst);
            self.known.entry(key).or_default().push(value);
            value
        })
    }

    /// Constants are in no block.
    fn literal(&mut self, inst: Inst) -> Val {
        let graph = &mut self.graph;
        self.known.entry(Key::of(&inst)).or_insert_with(|| [graph.add(inst)].into())[0]
    }

    pub(super) fn int(&mut self, n: i64) -> Val {
        self.literal(Inst::new(Op::Const(n), Rep::Int, &[]).within((n, n)))
    }

    pub(super) fn float(&mut self, x: f64) -> Val {
        self.literal(Inst::new(Op::Const(x.to_bits() as i64), Rep::Float, &[]))
    }

    pub(super) fn boolean(&mut self, truth: bool) -> Val {
        self.literal(Inst::new(Op::Const(truth.into()), Rep::Bool, &[]))
    }

    pub(super) fn address<T>(&mut self, target: *const T) -> Val {
        self.int(target.expose_provenance() as i64)
    }

    pub(super) fn header(&mut self) -> Val {
        self.int((self.addresses.base - size_of::<Header>()) as i64)
    }

    /// A value that is pinned for as long as the code exists, or is not counted.
    pub(super) fn tagged_constant(&mut self, value: Value) -> Val {
        let inst = Inst::new(Op::Const(value.bits().into()), Rep::Tagged, &[]);
        let constant = self.literal(inst.typed(self.machine.stored_type(value)));
        self.constants.insert(constant, value);
        constant
    }

    /// As `tagged_constant`, with numbers unboxed.
    pub(super) fn constant(&mut self, value: Value) -> Val {
        match (self.machine.stored_type(value).only(DEFINED_INT), self.machine.int(value), self.machine.float(value)) {
            (true, Some(n), _) => self.int(n),
            (_, _, Some(x)) => self.float(x),
            _ => self.tagged_constant(value),
        }
    }

    pub(super) fn rep(&self, value: Val) -> Rep {
        self.graph[value].rep
    }

    /// What the int `value` can be here.
    pub(super) fn range(&self, value: Val) -> Range {
        let known = self.ranges.get(&value).into_iter().flatten().rev().take(8);
        let here = known.filter(|each| self.graph.dominates(each.0, self.path.block));
        here.fold(self.graph[value].range, |range, (_, narrower)| (range.0.max(narrower.0), range.1.min(narrower.1)))
    }

    /// Notes that the int `value` is within `range` for the rest of `block`, and in all that it dominates.
    pub(super) fn narrow(&mut self, value: Val, block: BlockId, range: Range) {
        let wider = self.graph[value].range;
        if self.graph.constant(value).is_none() && (range.0 > wider.0 || range.1 < wider.1) {
            self.ranges.entry(value).or_default().push((block, range));
        }
    }

    /// The types that `value` can have here.
    pub(super) fn types(&self, value: Val) -> TypeSet {
        if self.rep(value) == Rep::Int && is_small(self.range(value)) {
            return TypeSet::SMALL_INT;
        }
        self.graph.types_at(value, self.path.block, Val(u32::MAX))
    }

    pub(super) fn int_op(&mut self, operator: Operator, a: Val, b: Val) -> Val {
        let operator = if matches!(operator, Operator::Append | Operator::Step) { Operator::Add } else { operator };
        match (operator, self.graph.constant(a), self.graph.constant(b)) {
            (_, Some(a), Some(b)) => return self.int(int_operation(operator, a, b).unwrap_or(0)),
            (Operator::Add | Operator::Mul | Operator::And, Some(_), None) => return self.int_op(operator, b, a),
            (Operator::Add | Operator::Sub | Operator::Or | Operator::Shl | Operator::Shr, _, Some(0)) => return a,
            (Operator::Mul | Operator::Div, _, Some(1)) => return a,
            // LPC has no logical shift, so programs spell one with a mask.
            (Operator::And, _, Some(mask)) if self.graph[a].op == Op::Int(Operator::Shr) => {
                if let [shifted, by] = self.graph[a].args[..]
                    && let Some(bits @ 1..64) = self.graph.constant(by)
                    && mask as u64 == u64::MAX >> bits
                {
                    return self
                        .pure(Inst::new(Op::Natural(Operator::Shr), Rep::Int, &[shifted, by]).within((0, mask)));
                }
            }
            (Operator::Sub, _, Some(less)) => return self.plus(a, less.wrapping_neg()),
            (Operator::Add, _, Some(more)) if self.graph[a].op == Op::Int(Operator::Add) => {
                if let [base, added] = self.graph[a].args[..]
                    && let Some(added) = self.graph.constant(added)
                {
                    let range = range_of(Operator::Add, self.range(a), (more, more));
                    let sum = self.plus(base, added.wrapping_add(more));
                    self.narrow(sum, self.path.block, range);
                    return sum;
                }
            }
            _ => {}
        }
        let (left, right) = (self.range(a), self.range(b));
        let is_natural = matches!(operator, Operator::Div | Operator::Mod) && left.0 >= 0 && right.0 >= 0;
        let op = if is_natural { Op::Natural(operator) } else { Op::Int(operator) };
        let range = range_of(operator, left, right);
        let result = match self.graph.constant(b) {
            Some(divisor @ 3..SHORT_DIVIDENDS)
                if is_natural && left.1 < SHORT_DIVIDENDS && divisor.count_ones() > 1 =>
            {
                self.divide_short(operator, a, divisor, range)
            }
            None if is_natural && left.1.max(right.1) <= u32::MAX.into() => {
                self.pure(Inst::new(Op::Short(operator), Rep::Int, &[a, b]).within(range))
            }
            _ => self.pure(Inst::new(op, Rep::Int, &[a, b]).within(range)),
        };
        self.narrow(result, self.path.block, range);
        result
    }

    /// `n / divisor` or `n % divisor`, which is within `range`, for `n` below `SHORT_DIVIDENDS`.
    fn divide_short(&mut self, operator: Operator, n: Val, divisor: i64, range: Range) -> Val {
        let shift = i64::from(SHORT_DIVIDENDS.ilog2() + divisor.ilog2() + 1);
        let (product, by) = (self.with_constant(Operator::Mul, n, (1 << shift) / divisor + 1), self.int(shift));
        let quotient = self.pure(Inst::new(Op::Natural(Operator::Shr), Rep::Int, &[product, by]));
        if operator == Operator::Div {
            return quotient;
        }
        let whole = self.with_constant(Operator::Mul, quotient, divisor);
        self.pure(Inst::new(Op::Int(Operator::Sub), Rep::Int, &[n, whole]).within(range))
    }

    pub(super) fn with_constant(&mut self, operator: Operator, a: Val, n: i64) -> Val {
        let b = self.int(n);
        self.int_op(operator, a, b)
    }

    pub(super) fn plus(&mut self, a: Val, n: i64) -> Val {
        self.with_constant(Operator::Add, a, n)
    }

    /// `base + (index << shift)`.
    pub(super) fn scaled(&mut self, base: Val, index: Val, shift: i64) -> Val {
        let distance = self.with_constant(Operator::Shl, index, shift);
        self.int_op(Operator::Add, base, distance)
    }

    /// Compares two values of one representation; tagged ones by their bits.
    pub(super) fn compare(&mut self, relation: Relation, a: Val, b: Val) -> Val {
        let (left, right) = (self.range(a), self.range(b));
        let decided = match (self.rep(a), relation) {
            (Rep::Float, _) => None,
            _ if a == b => Some(relation.holds(0, 0)),
            (Rep::Tagged, _) => self.graph.constant(a).and(self.graph.constant(b)).map(|_| false),
            (_, Relation::Eq) => (left.1 < right.0 || right.1 < left.0).then_some(false),
            _ => Some(relation.holds(left.0, right.1)).filter(|&truth| truth == relation.holds(left.1, right.0)),
        };
        match decided {
            Some(truth) => self.boolean(truth),
            None => self.pure(Inst::new(Op::Compare(relation), Rep::Bool, &[a, b])),
        }
    }

    pub(super) fn equals(&mut self, a: Val, n: i64) -> Val {
        let b = self.int(n);
        self.compare(Relation::Eq, a, b)
    }

    /// Whether `0 <= a < b`, where `b` is not negative.
    pub(super) fn below(&mut self, a: Val, b: Val) -> Val {
        if self.range(a).0 >= 0 && self.range(a).1 < self.range(b).0 {
            return self.boolean(true);
        }
        self.pure(Inst::new(Op::Below, Rep::Bool, &[a, b]))
    }

    pub(super) fn not(&mut self, condition: Val) -> Val {
        match self.graph[condition].op {
            Op::Const(truth) => self.boolean(truth == 0),
            Op::Not => self.graph[condition].args[0],
            _ => self.pure(Inst::new(Op::Not, Rep::Bool, &[condition])),
        }
    }

    pub(super) fn both(&mut self, a: Val, b: Val) -> Val {
        match [a, b].map(|condition| self.graph.constant(condition)) {
            [Some(0), _] | [_, Some(1)] => a,
            [_, Some(0)] | [Some(1), _] => b,
            _ => {
                let no = self.boolean(false);
                self.pure(Inst::new(Op::Select, Rep::Bool, &[a, b, no]))
            }
        }
    }

    /// Whether any bit of `mask` is set.
    pub(super) fn has_bits(&mut self, word: Val, mask: i64) -> Val {
        let masked = self.with_constant(Operator::And, word, mask);
        let none = self.equals(masked, 0);
        self.not(none)
    }

    /// A condition, or the bits of a tagged value, as an int.
    pub(super) fn widen(&mut self, value: Val) -> Val {
        let range = if self.rep(value) == Rep::Bool { (0, 1) } else { (0, u32::MAX.into()) };
        match self.graph[value].op {
            Op::Const(bits) => self.int(bits),
            Op::Handle => self.graph[value].args[0],
            _ => self.pure(Inst::new(Op::Widen, Rep::Int, &[value]).within(range)),
        }
    }

    pub(super) fn tagged(&mut self, value: Val) -> Val {
        let small = self.graph.constant(value).and_then(Value::try_small);
        match self.rep(value) {
            // It is made where it is needed, so that a loop that only computes with it makes none.
            Rep::Tagged if self.graph.int_or_nil(value).is_some() => self.emit(self.graph[value].clone()),
            Rep::Tagged => value,
            Rep::Bool => {
                let int = self.widen(value);
                self.tagged(int)
            }
            Rep::Int if let Some(small) = small => self.tagged_constant(small),
            // Each use gets a box of its own, since it may come to own it.
            _ => self.emit(Inst::new(Op::Box, Rep::Tagged, &[value]).typed(self.types(value))),
        }
    }

    /// The value that is the raw `int`, or nil if it is `unset`, as a variable is that was declared and not yet assigned.
    pub(super) fn int_or_nil(&mut self, int: Val, unset: Val, block: BlockId) -> Val {
        let inst = Inst::new(Op::Box, Rep::Tagged, &[int, unset]).typed(self.graph[int].types.or(TypeSet::NIL));
        let value = self.graph.add(Inst { block, ..inst });
        self.graph[block].insts.push(value);
        value
    }

    /// Whether `value`, which is known to be an int, is nil.
    pub(super) fn is_unset(&mut self, value: Val) -> Val {
        match self.graph.int_or_nil(value) {
            Some([_, unset]) => unset,
            None => self.is(value, TypeSet::NIL),
        }
    }

    /// `value`, which is known to be an int, as a raw one. Nil becomes 0.
    pub(super) fn raw_int(&mut self, value: Val) -> Val {
        let types = self.types(value);
        match (self.rep(value), self.graph[value].op) {
            (Rep::Int, _) => value,
            (Rep::Bool, _) => self.widen(value),
            (Rep::Tagged, Op::Box) if self.rep(self.graph[value].args[0]) == Rep::Int => self.graph[value].args[0],
            (Rep::Tagged, Op::Const(bits)) if types.only(IMMEDIATE) => self.int((bits as i32 >> 3).into()),
            (Rep::Tagged, _) if types.only(TypeSet::INT) => {
                let range = if types.only(IMMEDIATE) { SMALL } else { ANY_INT };
                self.pure(Inst::new(Op::Unbox(types), Rep::Int, &[value]).within(range))
            }
            // The path has ended.
            _ => self.int(0),
        }
    }

    /// `value`, which is known to be a number, as a raw float.
    pub(super) fn raw_float(&mut self, value: Val) -> Val {
        let types = self.types(value);
        match (self.rep(value), self.graph[value].op) {
            (Rep::Float, _) => value,
            (Rep::Tagged, Op::Box) => self.raw_float(self.graph[value].args[0]),
            (Rep::Tagged, _) if types.meets(TypeSet::FLOAT) => {
                self.pure(Inst::new(Op::Unbox(types), Rep::Float, &[value]))
            }
            _ => {
                let int = self.raw_int(value);
                match self.graph.constant(int) {
                    Some(n) => self.float(n as f64),
                    None => self.pure(Inst::new(Op::IntToFloat, Rep::Float, &[int])),
                }
            }
        }
    }

    /// Expects `value` to be an int, of the kinds that it has been, and gives it raw.
    pub(super) fn expect_int(&mut self, value: Val, seen: TypeSet) -> Val {
        if self.rep(value) != Rep::Int && self.graph.int_or_nil(value).is_none() {
            self.expect_type(value, seen.and(TypeSet::INT).or(TypeSet::SMALL_INT));
        }
        let raw = self.raw_int(value);
        if self.types(value).only(DEFINED_INT) {
            self.substitute(value, raw);
        }
        raw
    }

    /// Expects `value` to be a number, of the kinds that it has been, and gives it as a raw float.
    pub(super) fn expect_float(&mut self, value: Val, seen: TypeSet) -> Val {
        if !seen.meets(TypeSet::FLOAT) {
            let int = self.expect_int(value, seen);
            return self.raw_float(int);
        }
        self.expect_type(value, seen.and(TypeSet::FLOAT.or(IMMEDIATE)));
        let raw = self.raw_float(value);
        if self.types(value) == TypeSet::FLOAT {
            self.substitute(value, raw);
        }
        raw
    }

    /// Puts a raw number in the place of its tagged form, so that a box need not be kept alive.
    pub(super) fn substitute(&mut self, old: Val, new: Val) {
        if self.rep(old) == Rep::Tagged {
            let facts = self.path.facts.iter_mut().map(|fact| &mut fact.value);
            self.path.slots.iter_mut().chain(facts).filter(|held| **held == old).for_each(|held| *held = new);
        }
    }

    /// A call of a helper, to be emitted.
    pub(super) fn helper(&mut self, helper: Helper, args: &[Val], rep: Rep) -> Inst {
        Inst::new(Op::Helper { helper, window: 0 }, rep, args)
    }

    /// A call of a helper on LPC values and then a number, to be emitted. If it fails it has changed nothing, and the
    /// interpreter tries the operation again to raise the error.
    pub(super) fn attempt(&mut self, helper: Helper, values: &[Val], number: Option<u8>) -> Inst {
        let exit = Some(self.exit(Reason::Error));
        let mut args: SmallVec<[Val; 4]> = values.iter().map(|&value| self.tagged(value)).collect();
        args.extend(number.map(|number| self.int(number.into())));
        Inst { exit, ..self.helper(helper, &args, Rep::Tagged) }
    }
}
