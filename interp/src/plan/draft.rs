//! Operations in a form that is easy to rewrite: made from bytecode, and packed into a plan.

use alloc::{vec, vec::Vec};
use core::{cell::Cell, num::NonZeroU32};

use smallvec::SmallVec;

use super::liveness::Liveness;
use super::{Arg, FrameSlot, Op, OpKind, Operand, Plan, Relation, Site, Source, Switch, Unary};
use crate::Value;
use crate::isa::{self, Code, Instruction, Opcode, Operator, SPREAD, Slot};

const NIL: Operand = Operand::Constant(Value::NIL);

/// As [`Op`], but a branch's `x` is the index of its target, and slot 0 stands for no slot.
#[derive(Clone)]
pub(super) struct Draft {
    pub kind: OpKind,
    pub operator: Operator,
    /// A `Relation` or `Unary`.
    pub detail: u8,
    pub sense: bool,
    pub a: FrameSlot,
    pub b: FrameSlot,
    pub c: Operand,
    pub d: Operand,
    pub x: u32,
    pub args: SmallVec<[Operand; 2]>,
    pub spread: bool,
    pub source: Source,
}

impl Draft {
    fn new(kind: OpKind, a: FrameSlot, source: Source) -> Self {
        let (operator, args) = (Operator::Add, SmallVec::new());
        Self { kind, operator, detail: 0, sense: true, a, b: 0, c: NIL, d: NIL, x: 0, args, spread: false, source }
    }

    pub fn copy(a: FrameSlot, c: Operand, source: Source) -> Self {
        Self { c, ..Self::new(OpKind::Move, a, source) }
    }

    fn binary(operator: Operator, [a, b, c]: [FrameSlot; 3], source: Source) -> Self {
        let kind = match operator {
            Operator::Add | Operator::Append | Operator::Step => OpKind::Add,
            Operator::Sub => OpKind::Sub,
            Operator::Mul => OpKind::Mul,
            Operator::Div => OpKind::Div,
            Operator::Mod => OpKind::Mod,
            Operator::And => OpKind::And,
            Operator::Or => OpKind::Or,
            Operator::Xor => OpKind::Xor,
            Operator::Shl => OpKind::Shl,
            Operator::Shr => OpKind::Shr,
            Operator::Push | Operator::From | Operator::Through | Operator::ThroughFromEnd | Operator::Splice => {
                OpKind::Reshape
            }
        };
        Self { operator, b, c: Operand::Slot(c), ..Self::new(kind, a, source) }
    }

    /// The slots that it reads.
    pub fn reads(&self) -> impl Iterator<Item = FrameSlot> {
        let operands = [Operand::Slot(self.b), self.c, self.d].into_iter().chain(self.args.iter().copied());
        operands.filter_map(|operand| if let Operand::Slot(slot @ 1..) = operand { Some(slot) } else { None })
    }

    fn slots_mut(&mut self) -> impl Iterator<Item = &mut FrameSlot> {
        let operands = [&mut self.c, &mut self.d].into_iter().chain(&mut self.args);
        let read = operands.filter_map(|operand| if let Operand::Slot(slot) = operand { Some(slot) } else { None });
        [&mut self.a, &mut self.b].into_iter().chain(read)
    }
}

pub(super) struct Drafts {
    pub ops: Vec<Draft>,
    /// The targets of each switch's arms.
    pub arms: Vec<Vec<u32>>,
    /// One more than the highest slot.
    pub slots: usize,
}

fn slot_of(code: &Code, slot: Slot) -> FrameSlot {
    match slot {
        Slot::Register(register) => 1 + u16::from(register),
        Slot::Local(local) => 1 + code.registers + local,
    }
}

/// One operation for each instruction, or two for an update.
pub(super) fn translate(code: &Code, constants: &[Value]) -> Drafts {
    let mut sources: Vec<_> =
        (0..code.words.len() as u32).map(|pc| Source { pc, handler: None, cleanup: false }).collect();
    for handler in code.handlers.iter().rev() {
        for source in &mut sources[handler.start as usize..handler.end as usize] {
            (source.handler, source.cleanup) = (NonZeroU32::new(handler.target), handler.cleanup);
        }
    }
    let (mut ops, mut index_at) = (Vec::with_capacity(code.words.len()), vec![0; code.words.len()]);
    for (pc, instruction) in code.instructions() {
        index_at[pc as usize] = ops.len() as u32;
        translate_one(code, constants, instruction, sources[pc as usize], &mut ops);
    }
    let arms = code.switches.iter().map(|table| {
        let mut targets: Vec<u32> = table.targets().collect();
        targets.sort_unstable();
        targets.dedup();
        targets
    });
    let mut drafts = Drafts { ops, arms: arms.collect(), slots: 1 + usize::from(code.registers + code.locals) };
    drafts.retarget(&index_at);
    drafts
}

fn translate_one(code: &Code, constants: &[Value], instruction: Instruction, source: Source, ops: &mut Vec<Draft>) {
    let Instruction { opcode, x, .. } = instruction;
    let (a, b) = (1 + u16::from(instruction.a), 1 + u16::from(instruction.b));
    let named = match opcode.operands()[2] {
        isa::Operand::Register => slot_of(code, Slot::Register(x as u8)),
        isa::Operand::Local => slot_of(code, Slot::Local(x as u16)),
        _ => 0,
    };
    let operator = Operator::from_number(instruction.b.into()).unwrap_or(Operator::Add);
    let new = |kind, a| Draft::new(kind, a, source);
    let binary = |operator| Draft::binary(operator, [a, b, named], source);
    let compare = |relation: Relation, sense| Draft {
        detail: relation as u8,
        sense,
        b,
        c: Operand::Slot(named),
        ..new(OpKind::Compare, a)
    };
    let unary = |unary: Unary| Draft { detail: unary as u8, b: named, ..new(OpKind::Unary, a) };
    let call = |kind| {
        let spread = instruction.b == SPREAD;
        let count = if spread { 1 } else { instruction.b.into() };
        Draft { x, spread, args: (a + 1..=a + count).map(Operand::Slot).collect(), ..new(kind, a) }
    };
    let draft = match opcode {
        Opcode::Move | Opcode::LoadLocal => Draft::copy(a, Operand::Slot(named), source),
        Opcode::StoreLocal => Draft::copy(named, Operand::Slot(a), source),
        Opcode::LoadConst => Draft::copy(a, Operand::Constant(constants[x as usize]), source),
        Opcode::LoadInt => Draft::copy(a, Operand::Constant(Value::small(instruction.integer())), source),
        Opcode::LoadNil => Draft::copy(a, NIL, source),
        Opcode::LoadVar => Draft { x, ..new(OpKind::LoadVar, a) },
        Opcode::StoreVar => Draft { x, c: Operand::Slot(a), ..new(OpKind::StoreVar, 0) },
        Opcode::UpdateVar => Draft { x, operator, d: Operand::Slot(a), ..new(OpKind::UpdateVar, a) },
        Opcode::Update | Opcode::UpdateLocal => {
            ops.push(Draft::binary(operator, [named, named, a], source));
            Draft::copy(a, Operand::Slot(named), source)
        }
        Opcode::Add => binary(Operator::Add),
        Opcode::Sub => binary(Operator::Sub),
        Opcode::Mul => binary(Operator::Mul),
        Opcode::Div => binary(Operator::Div),
        Opcode::Mod => binary(Operator::Mod),
        Opcode::And => binary(Operator::And),
        Opcode::Or => binary(Operator::Or),
        Opcode::Xor => binary(Operator::Xor),
        Opcode::Shl => binary(Operator::Shl),
        Opcode::Shr => binary(Operator::Shr),
        Opcode::Eq => compare(Relation::Eq, true),
        Opcode::Ne => compare(Relation::Eq, false),
        Opcode::Lt => compare(Relation::Lt, true),
        Opcode::Le => compare(Relation::Le, true),
        Opcode::Gt => compare(Relation::Gt, true),
        Opcode::Ge => compare(Relation::Ge, true),
        Opcode::Neg => unary(Unary::Neg),
        Opcode::Not => unary(Unary::Not),
        Opcode::Complement => unary(Unary::Complement),
        Opcode::Jump => Draft { x, ..new(OpKind::Jump, 0) },
        Opcode::JumpIf | Opcode::JumpUnless => {
            Draft { x, b: a, sense: opcode == Opcode::JumpIf, ..new(OpKind::JumpIf, 0) }
        }
        Opcode::Switch => Draft { x, b: a, ..new(OpKind::Switch, 0) },
        Opcode::Next => Draft { x, b: a, c: Operand::Slot(a + 1), ..new(OpKind::Next, a + 2) },
        Opcode::Catch => new(OpKind::Catch, a),
        Opcode::Return => Draft { c: Operand::Slot(a), ..new(OpKind::Return, 0) },
        Opcode::Call => call(OpKind::Call),
        Opcode::CallOther => call(OpKind::CallOther),
        Opcode::EcallClosure => call(OpKind::CallClosure),
        Opcode::Syscall => call(OpKind::Syscall),
    };
    ops.push(draft);
}

impl Drafts {
    /// Passes every jump, arm and handler through `index_at`.
    pub fn retarget(&mut self, index_at: &[u32]) {
        for op in &mut self.ops {
            if op.kind.branches() {
                op.x = index_at[op.x as usize];
            }
            op.source.handler = op.source.handler.and_then(|target| NonZeroU32::new(index_at[target.get() as usize]));
        }
        self.arms.iter_mut().flatten().for_each(|target| *target = index_at[*target as usize]);
    }

    /// Where the operation at `index` can jump to, its handler aside.
    pub fn targets(&self, index: usize) -> &[u32] {
        let op = &self.ops[index];
        match op.kind {
            OpKind::Switch => &self.arms[op.x as usize],
            kind if kind.branches() => core::slice::from_ref(&op.x),
            _ => &[],
        }
    }

    /// Numbers the slots that are still named from 1 up, parameters first.
    fn compact(&mut self, code: &Code) {
        let mut numbers = vec![0; self.slots];
        self.slots = 1;
        let mut number = |slot: FrameSlot| {
            if slot != 0 && numbers[usize::from(slot)] == 0 {
                numbers[usize::from(slot)] = self.slots as FrameSlot;
                self.slots += 1;
            }
            numbers[usize::from(slot)]
        };
        code.parameters.iter().for_each(|&slot| _ = number(slot_of(code, slot)));
        self.ops.iter_mut().flat_map(Draft::slots_mut).for_each(|slot| *slot = number(*slot));
    }

    pub fn finish(mut self, code: &Code, mut switches: Vec<Switch>, pinned: Vec<Value>) -> Plan {
        self.compact(code);
        let liveness = Liveness::of(&self);
        for (switch, targets) in switches.iter_mut().zip(&self.arms) {
            switch.arms.iter_mut().zip(targets).for_each(|(arm, &target)| arm.target = target);
        }
        let with_site = self.ops.iter().enumerate().filter(|(_, op)| op.kind.has_site());
        let sites: alloc::boxed::Box<[Site]> = with_site.map(|(index, _)| self.site(index, &liveness)).collect();
        let mut next_site = sites.iter();
        let ops = (0..self.ops.len()).map(|index| {
            let site = if self.ops[index].kind.has_site() { next_site.next() } else { None };
            self.pack(index, site, &liveness)
        });
        let jumps = (0..self.ops.len()).flat_map(|from| self.targets(from).iter().map(move |&to| (from as u32, to)));
        let variables =
            self.ops.iter().filter(|op| matches!(op.kind, OpKind::LoadVar | OpKind::StoreVar | OpKind::UpdateVar));
        let names_promise = |op: &&Draft| op.kind == OpKind::Syscall && op.x == isa::Intrinsic::OwnPromise as u32;
        Plan {
            promise: self.ops.iter().find(names_promise).and_then(|op| op.reads().next()),
            ops: ops.collect(),
            frame_size: self.slots.next_multiple_of(4),
            highest_variable: variables.map(|op| op.x).max().unwrap_or(0),
            sources: self.ops.iter().map(|op| op.source).collect(),
            switches: switches.into(),
            loops: isa::loops(jumps),
            sites,
            liveness,
            pinned,
        }
    }

    /// Whether the value in `slot` is of no more use once the operation at `index` has succeeded.
    fn dies(&self, index: usize, slot: FrameSlot, liveness: &Liveness) -> bool {
        let op = &self.ops[index];
        slot != 0 && (slot == op.a && !op.kind.branches() || !liveness.after(self, index, slot))
    }

    fn site(&self, index: usize, liveness: &Liveness) -> Site {
        let op = &self.ops[index];
        let args = op.args.iter().enumerate().map(|(position, operand)| {
            let (slot, mask) = operand.encode();
            let handled = op.source.handler.is_some_and(|target| liveness.at(target.get() as usize).has(slot));
            let dies = self.dies(index, slot, liveness) && !handled && !op.args[position + 1..].contains(operand);
            Arg { slot, dies, mask }
        });
        Site::new(args.collect(), op.spread)
    }

    fn pack(&self, index: usize, site: Option<&Site>, liveness: &Liveness) -> Op {
        let op = &self.ops[index];
        let ((c, c_mask), (d, d_mask)) = (op.c.encode(), op.d.encode());
        let masks = match (site, op.d) {
            (Some(site), _) => {
                let address = core::ptr::from_ref(site).expose_provenance() as u64;
                [address as u32, (address >> 32) as u32]
            }
            (_, Operand::Constant(types)) if matches!(op.kind, OpKind::IsType | OpKind::JumpType) => [0, types.index()],
            _ => [c_mask, d_mask],
        };
        // A store's result is nil on the path that jumps, so only that path says whether it lives.
        let result_lives = match op.kind {
            OpKind::SetIndex => liveness.at(op.x as usize).has(op.a),
            _ => liveness.after(self, index, op.a),
        };
        let flag = |set: bool, flag: u8| if set { flag } else { 0 };
        let flags = op.detail
            | flag(op.sense, Op::SENSE)
            | flag(self.dies(index, op.b, liveness), Op::B_DIES)
            | flag(self.dies(index, c, liveness), Op::C_DIES)
            | flag(result_lives, Op::RESULT_LIVES);
        let x = if op.kind.branches() { op.x.wrapping_sub(index as u32) } else { op.x };
        let Draft { kind, operator, a, b, .. } = *op;
        Op { kind, flags, operator, hint: Cell::new(0), a, b, c, d, x, masks, seen: Cell::new(0) }
    }
}
