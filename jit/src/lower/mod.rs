//! From SSA to CLIF. Nothing here may trap, and slow paths preserve registers, because the allocator does not know
//! that they are cold.

mod control;
mod exits;
mod heap;
mod mappings;
mod numbers;

use std::mem::offset_of;

use cranelift_codegen::ir::{
    self, AbiParam, InstBuilder, MemFlagsData, Signature, StackSlotData, StackSlotKind, types,
};
use cranelift_codegen::isa::{CallConv, TargetIsa};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};

use hauki_interp::isa::TypeSet;
use hauki_interp::native::helpers::Helper;
use hauki_interp::native::{Addresses, Header, REGISTER_ARGUMENTS};

use crate::exit::ExitTable;
use crate::preserve;
use crate::ssa::{BlockId, Graph, Op, Rep, Val, Width};
use exits::Exits;
use heap::Old;

const TRUSTED: MemFlagsData = MemFlagsData::trusted();

/// What the code must know of the unit that it will become.
#[derive(Clone, Copy)]
pub struct Target {
    pub addresses: Addresses,
    pub unit: u32,
}

pub fn lower(graph: &Graph, target: Target, isa: &dyn TargetIsa) -> (ir::Function, ExitTable) {
    let mut function = ir::Function::new();
    function.signature = signature(
        CallConv::SystemV,
        [types::I64].into_iter().chain([types::I32; REGISTER_ARGUMENTS]),
        Some(types::I32),
    );
    let mut context = FunctionBuilderContext::new();
    let reachable = graph.reachable();
    let all = || reachable.iter().flat_map(|&block| graph[block].insts.iter().chain(&graph[block].params));
    let uses_floats = all().any(|&inst| graph.uses(inst).chain([inst]).any(|value| graph[value].rep == Rep::Float))
        || reachable.iter().any(|&block| graph.final_uses(block).any(|value| graph[value].rep == Rep::Float));
    let mut b = FunctionBuilder::new(&mut function, &mut context);
    let scratch = b.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, 8, 3));
    let mut lowering = Lowering {
        blocks: vec![None; graph.blocks.len()],
        values: vec![None; graph.insts.len()],
        parameters: Vec::new(),
        base: None,
        b,
        graph,
        target,
        scratch,
        uses_floats,
        cold: false,
        signatures: Vec::new(),
        exits: Exits::default(),
    };
    lowering.function(&reachable);
    let Lowering { mut b, exits, .. } = lowering;
    b.seal_all_blocks();
    b.finalize(isa.frontend_config());
    (function, exits.table)
}

fn signature(convention: CallConv, params: impl IntoIterator<Item = ir::Type>, result: Option<ir::Type>) -> Signature {
    let mut signature = Signature::new(convention);
    signature.params.extend(params.into_iter().map(AbiParam::new));
    signature.returns.extend(result.map(AbiParam::new));
    signature
}

fn type_of(rep: Rep) -> Option<ir::Type> {
    match rep {
        Rep::None => None,
        // A tagged value has zeros above it, ready to be used in an address.
        Rep::Tagged | Rep::Int => Some(types::I64),
        Rep::Float => Some(types::F64),
        Rep::Bool => Some(types::I8),
    }
}

struct Lowering<'a> {
    b: FunctionBuilder<'a>,
    graph: &'a Graph,
    target: Target,
    blocks: Vec<Option<ir::Block>>,
    values: Vec<Option<ir::Value>>,
    parameters: Vec<ir::Value>,
    /// The ledger's address. All others in the region are counted from it, so one register serves.
    base: Option<ir::Value>,
    /// For the windows of helpers and the values of exits. It grows to fit the largest.
    scratch: ir::StackSlot,
    /// Slow paths must preserve the float registers too.
    uses_floats: bool,
    /// The SSA block that is being lowered is cold.
    cold: bool,
    signatures: Vec<(Signature, ir::SigRef)>,
    exits: Exits,
}

impl Lowering<'_> {
    fn function(&mut self, blocks: &[BlockId]) {
        for &id in blocks {
            self.cold = self.graph[id].cold;
            let block = self.new_block();
            self.blocks[id.0 as usize] = Some(block);
            for &param in &self.graph[id].params {
                self.values[param.0 as usize] =
                    type_of(self.graph[param].rep).map(|ty| self.b.append_block_param(block, ty));
            }
        }
        let entry = self.block(blocks[0]);
        self.b.append_block_params_for_function_params(entry);
        self.parameters = self.b.block_params(entry).to_vec();
        for &id in blocks {
            self.cold = self.graph[id].cold;
            self.b.switch_to_block(self.block(id));
            if self.base.is_none() {
                self.base = Some(self.b.ins().iconst(types::I64, self.target.addresses.base as i64));
            }
            for &inst in &self.graph[id].insts {
                self.values[inst.0 as usize] = self.instruction(inst);
            }
            self.terminator(&self.graph[id].terminator);
        }
        self.finish_exits();
    }

    fn instruction(&mut self, value: Val) -> Option<ir::Value> {
        let inst = &self.graph[value];
        match inst.op {
            Op::Const(_) | Op::Phi => return None,
            Op::Guard(test, answer) => self.guard(inst, test, answer),
            Op::Poll if inst.args.is_empty() => self.poll(inst, 1),
            Op::Poll => self.poll_by_counter(inst),
            Op::Store { offset, old, new, wide, usually } => {
                self.store(inst, offset, Old { types: old, usually }, new, wide)
            }
            Op::Retain(types) => self.retain(inst.args[0], types),
            Op::Release(types) => {
                let held = self.value(inst.args[0]);
                self.release(held, types);
            }
            Op::Poke { offset, width } => {
                let [address, value] = self.operands(inst);
                self.poke(address, offset, width, value);
            }
            _ => return Some(self.expression(inst)),
        }
        None
    }

    fn expression(&mut self, inst: &crate::ssa::Inst) -> ir::Value {
        match inst.op {
            Op::Frame => self.parameters[0],
            Op::Argument(index) => self.b.ins().uextend(types::I64, self.parameters[1 + usize::from(index)]),
            Op::StackPointer => self.b.ins().get_stack_pointer(types::I64),
            Op::CountTurn => self.count_turn(inst),
            Op::Is(test) => self.test_value(test, inst.args[0]),
            Op::Box => {
                let boxed = self.make_box(inst.args[0], inst.types.without(TypeSet::NIL));
                let Some(&unset) = inst.args.get(1) else { return boxed };
                // The int is then 0, whose tagged form differs from nil in its lowest bit.
                let unset = self.value(unset);
                let unset = self.b.ins().uextend(types::I64, unset);
                self.b.ins().bor(boxed, unset)
            }
            Op::Unbox(types) => self.unbox(inst, types),
            Op::Node { tag, offset, width } => {
                let [handle] = self.operands(inst);
                let (node, displacement) = self.node(handle, Some(tag));
                self.peek(node, displacement + i32::from(offset), width)
            }
            Op::Peek { offset, width } => {
                let [address] = self.operands(inst);
                self.peek(address, offset, width)
            }
            Op::Load { offset } | Op::Take { offset } => {
                let [address] = self.operands(inst);
                self.peek(address, offset, Width::U32)
            }
            Op::Allocate { kind, len, words } => self.allocate(inst, kind, len, words),
            Op::Find(search) => self.find(inst, search),
            Op::Interned => self.interned(inst.args[0], TypeSet::STRING, true),
            Op::Helper { helper, .. } if self.is_push(inst, helper) => self.push(inst, helper),
            Op::Helper { helper, window } => self.call_helper(inst, helper, window.into()),
            Op::Call => {
                let args: Vec<_> = inst.args.iter().map(|&arg| self.value(arg)).collect();
                let values = args[2..].iter().map(|&arg| self.b.ins().ireduce(types::I32, arg));
                let passed: Vec<_> = [args[1]].into_iter().chain(values).collect();
                let result = self.call(CallConv::SystemV, args[0], &passed, Some(types::I32))[0];
                self.b.ins().uextend(types::I64, result)
            }
            _ => self.arithmetic(inst),
        }
    }

    fn block(&self, id: BlockId) -> ir::Block {
        self.blocks[id.0 as usize].expect("every reachable block is created first")
    }

    fn new_block(&mut self) -> ir::Block {
        let block = self.b.create_block();
        if self.cold {
            self.b.set_cold_block(block);
        }
        block
    }

    fn cold_block(&mut self) -> ir::Block {
        let block = self.b.create_block();
        self.b.set_cold_block(block);
        block
    }

    fn value(&mut self, value: Val) -> ir::Value {
        match (self.graph.constant(value), self.graph[value].rep) {
            (Some(bits), Rep::Float) => self.b.ins().f64const(f64::from_bits(bits as u64)),
            (Some(bits), Rep::Int) => self.word(bits),
            (Some(bits), rep) => self.b.ins().iconst(type_of(rep).unwrap_or(types::I64), bits),
            (None, _) => self.values[value.0 as usize].expect("a value is defined before it is used"),
        }
    }

    fn operands<const N: usize>(&mut self, inst: &crate::ssa::Inst) -> [ir::Value; N] {
        std::array::from_fn(|index| self.value(inst.args[index]))
    }

    fn word(&mut self, n: i64) -> ir::Value {
        match (self.base, i32::try_from(n.wrapping_sub(self.target.addresses.base as i64))) {
            (Some(base), Ok(0)) => base,
            (Some(base), Ok(distance)) if i32::try_from(n).is_err() => {
                self.b.ins().iadd_imm_s(base, i64::from(distance))
            }
            _ => self.b.ins().iconst(types::I64, n),
        }
    }

    /// The ledger's address, and where a field of the header is from there. One constant serves both.
    fn header_field(&mut self, offset: usize) -> (ir::Value, i32) {
        (self.word(self.target.addresses.base as i64), offset as i32 - size_of::<Header>() as i32)
    }

    fn peek(&mut self, address: ir::Value, offset: i32, width: Width) -> ir::Value {
        match width {
            Width::U8 => self.b.ins().uload8(types::I64, TRUSTED, address, offset),
            Width::U16 => self.b.ins().uload16(types::I64, TRUSTED, address, offset),
            Width::U32 => self.b.ins().uload32(TRUSTED, address, offset),
            Width::I32 => self.b.ins().sload32(TRUSTED, address, offset),
            Width::U64 => self.b.ins().load(types::I64, TRUSTED, address, offset),
        }
    }

    fn poke(&mut self, address: ir::Value, offset: i32, width: Width, value: ir::Value) {
        match width {
            Width::U8 => self.b.ins().istore8(TRUSTED, value, address, offset),
            Width::U16 => self.b.ins().istore16(TRUSTED, value, address, offset),
            Width::U32 | Width::I32 => self.b.ins().istore32(TRUSTED, value, address, offset),
            Width::U64 => self.b.ins().store(TRUSTED, value, address, offset),
        };
    }

    fn call(
        &mut self,
        convention: CallConv,
        code: ir::Value,
        args: &[ir::Value],
        result: Option<ir::Type>,
    ) -> &[ir::Value] {
        let wanted = signature(convention, args.iter().map(|&arg| self.b.func.dfg.value_type(arg)), result);
        let known = self.signatures.iter().find(|each| each.0 == wanted).map(|each| each.1);
        let reference = known.unwrap_or_else(|| {
            let reference = self.b.import_signature(wanted.clone());
            self.signatures.push((wanted, reference));
            reference
        });
        let call = self.b.ins().call_indirect(reference, code, args);
        self.b.inst_results(call)
    }

    fn with_header(&mut self, args: &[ir::Value]) -> Vec<ir::Value> {
        let header = self.word((self.target.addresses.base - size_of::<Header>()) as i64);
        [header].into_iter().chain(args.iter().copied()).collect()
    }

    /// An ordinary call, for a helper on a hot path.
    fn call_plainly(&mut self, helper: Helper, args: &[ir::Value], result: Width) -> ir::Value {
        let (args, code) = (self.with_header(args), self.word(helper.address() as i64));
        if result == Width::U64 {
            return self.call(CallConv::SystemV, code, &args, Some(types::I64))[0];
        }
        let value = self.call(CallConv::SystemV, code, &args, Some(types::I32))[0];
        self.b.ins().uextend(types::I64, value)
    }

    /// A call that changes no register. It takes up to four arguments.
    fn call_preserving(&mut self, helper: Helper, args: &[ir::Value]) {
        let mut args = self.with_header(args);
        args.insert(0, self.word(helper.address() as i64));
        args.iter_mut().for_each(|arg| *arg = self.b.ins().bitcast(types::F64, MemFlagsData::new(), *arg));
        let stub = self.word(preserve::stub(self.uses_floats) as i64);
        self.call(CallConv::PreserveAll, stub, &args, None);
    }

    /// As `call_preserving`, for a helper that has a result.
    fn ask_preserving(&mut self, helper: Helper, args: &[ir::Value], result: Width) -> ir::Value {
        self.call_preserving(helper, args);
        let (base, offset) = self.header_field(offset_of!(Header, result));
        self.peek(base, offset, result)
    }

    /// Stores `values` in the scratch slot, one after another, from position `first` on.
    fn spill(&mut self, first: usize, values: &[ir::Value], width: Width) {
        let (stride, slot) =
            (if width == Width::U32 { 4 } else { 8 }, &mut self.b.func.sized_stack_slots[self.scratch]);
        slot.size = slot.size.max(((first + values.len()) * stride) as u32);
        let address = self.scratch_address();
        for (index, &value) in (first..).zip(values) {
            self.poke(address, (index * stride) as i32, width, value);
        }
    }

    fn scratch_address(&mut self) -> ir::Value {
        self.b.ins().stack_addr(types::I64, self.scratch, 0)
    }

    fn call_helper(&mut self, inst: &crate::ssa::Inst, helper: Helper, window: usize) -> ir::Value {
        let mut args: Vec<_> = inst.args.iter().map(|&arg| self.value(arg)).collect();
        if matches!(helper, Helper::Syscall | Helper::Call | Helper::Join | Helper::SpendingJoin) {
            let values = args.split_off(args.len() - window);
            self.spill(0, &values, Width::U32);
            args.push(self.scratch_address());
        }
        let ty = if inst.rep == Rep::Tagged { Width::U32 } else { Width::U64 };
        let result = if self.cold && args.len() <= preserve::MAX_ARGUMENTS {
            self.ask_preserving(helper, &args, ty)
        } else {
            self.call_plainly(helper, &args, ty)
        };
        self.exit_if_failed(inst, result);
        result
    }
}
