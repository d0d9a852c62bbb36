//! The rewrites that turn window code into three-address code.

use alloc::{vec, vec::Vec};

use super::draft::{Draft, Drafts};
use super::liveness::Liveness;
use super::{FrameSlot, OpKind, Operand, Relation, Unary};
use crate::Value;
use crate::isa::{Intrinsic, Operator};

pub(super) fn fuse(drafts: &mut Drafts) {
    propagate_copies(drafts);
    // Dropping the dead moves brings pairs together.
    for _ in 0..2 {
        merge_pairs(drafts);
    }
}

/// For each operation that something jumps to, the first operation that does; 0 for the head of a loop.
fn landings(drafts: &Drafts) -> Vec<Option<usize>> {
    let mut landings = vec![None; drafts.ops.len()];
    for (index, op) in drafts.ops.iter().enumerate() {
        let handler = op.source.handler.map(core::num::NonZeroU32::get);
        for target in drafts.targets(index).iter().copied().chain(handler).map(|target| target as usize) {
            let first = if target <= index { 0 } else { index };
            landings[target] = Some(landings[target].map_or(first, |earlier: usize| earlier.min(first)));
        }
    }
    landings
}

/// What each slot is known to be a copy of. A note holds while neither slot has been written since.
struct Copies {
    notes: Vec<(Operand, usize)>,
    written: Vec<usize>,
    /// The slots that have had notes, with when, in order.
    history: Vec<(FrameSlot, usize)>,
}

impl Copies {
    fn source(&self, slot: FrameSlot) -> Operand {
        let (source, at) = self.notes[usize::from(slot)];
        let unchanged = match source {
            Operand::Slot(from) => self.written[usize::from(from)] < at,
            Operand::Constant(_) => true,
        };
        let holds = slot != 0 && at > 0 && self.written[usize::from(slot)] == at && unchanged;
        if holds { source } else { Operand::Slot(slot) }
    }

    /// The source of `slot`, for an operand that cannot be a constant.
    fn source_slot(&self, slot: FrameSlot) -> FrameSlot {
        if let Operand::Slot(source) = self.source(slot) { source } else { slot }
    }
}

/// Makes each operation read its operands from where they were copied from, and gives the hot intrinsics their kinds.
fn propagate_copies(drafts: &mut Drafts) {
    let landings = landings(drafts);
    let mut stores = Vec::new();
    let notes = vec![(Operand::Constant(Value::NIL), 0); drafts.slots];
    let mut copies = Copies { notes, written: vec![0; drafts.slots], history: Vec::new() };
    for (index, op) in drafts.ops.iter_mut().enumerate() {
        // A note holds after a join only if it was made before the paths parted.
        while let Some((slot, _)) = copies.history.pop_if(|note| landings[index].is_some_and(|parted| note.1 > parted))
        {
            copies.notes[usize::from(slot)].1 = 0;
        }
        let first = if let Some(&Operand::Slot(slot)) = op.args.first() { copies.source_slot(slot) } else { 0 };
        op.b = copies.source_slot(op.b);
        if let (OpKind::Next, Operand::Slot(position)) = (op.kind, op.c) {
            copies.written[usize::from(position)] = index + 1;
        }
        for operand in [&mut op.c, &mut op.d].into_iter().chain(&mut op.args) {
            if let Operand::Slot(slot) = *operand {
                *operand = copies.source(slot);
            }
        }
        if op.kind == OpKind::Syscall && !op.spread {
            specialise(op, first, index as u32);
            stores.extend((op.kind == OpKind::SetIndex).then_some(index));
        }
        copies.written[usize::from(op.a)] = index + 1;
        let note = if op.kind == OpKind::Move { op.c } else { Operand::Slot(op.a) };
        copies.notes[usize::from(op.a)] = (note, index + 1);
        copies.history.push((op.a, index + 1));
    }
    // A store that gives nil can go straight to where the test of its result would send it.
    for index in stores {
        let test = &drafts.ops[index + 1];
        let tests_result = test.kind == OpKind::JumpIf && !test.sense && test.b == drafts.ops[index].a;
        if tests_result && landings[index + 1].is_none() && test.x as usize > index + 1 {
            drafts.ops[index].x = test.x;
        }
    }
}

/// Turns the syscall at `index`, whose first argument is in the slot `first`, into an operation of its own kind.
fn specialise(op: &mut Draft, first: FrameSlot, index: u32) -> Option<()> {
    let number = |operand: Operand| match operand {
        Operand::Constant(value) => value.as_small().and_then(|n| u16::try_from(n).ok()).map(u32::from),
        Operand::Slot(_) => None,
    };
    let operator = |operand| number(operand).and_then(Operator::from_number);
    let plain = Draft { b: first, x: 0, args: Default::default(), ..op.clone() };
    let unary = |unary: Unary| Draft { kind: OpKind::Unary, detail: unary as u8, ..plain.clone() };
    *op = match (Intrinsic::from_number(op.x)?, &op.args[..]) {
        (Intrinsic::MapGet, &[_, c]) => Draft { kind: OpKind::Index, c, ..plain },
        (Intrinsic::MapSet, &[_, c, d]) => Draft { kind: OpKind::SetIndex, c, d, x: index + 1, ..plain },
        (Intrinsic::MapUpdate, &[_, c, d, by]) => {
            Draft { kind: OpKind::UpdateIndex, c, d, operator: operator(by)?, ..plain }
        }
        (Intrinsic::MemberGet, &[_, member]) => Draft { kind: OpKind::Member, x: number(member)?, ..plain },
        (Intrinsic::MemberSet, &[_, member, d]) => Draft { kind: OpKind::SetMember, d, x: number(member)?, ..plain },
        (Intrinsic::MemberUpdate, &[_, member, d, by]) => {
            Draft { kind: OpKind::UpdateMember, d, x: number(member)?, operator: operator(by)?, ..plain }
        }
        (Intrinsic::IsType, &[_, d]) if number(d).is_some() => Draft { kind: OpKind::IsType, d, ..plain },
        (Intrinsic::Sizeof, [_]) => unary(Unary::Sizeof),
        (Intrinsic::IntToFloat, [_]) => unary(Unary::IntToFloat),
        (Intrinsic::FloatToInt, [_]) => unary(Unary::FloatToInt),
        (Intrinsic::Sqrt, [_]) => unary(Unary::Sqrt),
        (Intrinsic::ArrayAlloc, _) => Draft { kind: OpKind::NewArray, ..op.clone() },
        _ => return None,
    };
    Some(())
}

/// Drops moves whose result is dead, and merges an operation with the move or jump that alone reads its result.
fn merge_pairs(drafts: &mut Drafts) {
    let (liveness, landings) = (Liveness::of(drafts), landings(drafts));
    let spent: Vec<_> = (drafts.ops.iter().enumerate())
        .map(|(index, op)| {
            let dead = |slot| !liveness.after(drafts, index, slot);
            (dead(op.a), op.reads().next().is_some_and(dead))
        })
        .collect();
    let mut index_at = Vec::with_capacity(drafts.ops.len() + 1);
    let mut kept: Vec<Draft> = Vec::with_capacity(drafts.ops.len());
    let mut adjacent = false;
    for (index, op) in core::mem::take(&mut drafts.ops).into_iter().enumerate() {
        index_at.push(kept.len() as u32);
        adjacent &= landings[index].is_none();
        let (result_is_dead, operand_dies) = spent[index];
        if op.kind == OpKind::Move && (result_is_dead || op.c == Operand::Slot(op.a)) {
            continue;
        }
        if !(adjacent && operand_dies && kept.last_mut().is_some_and(|last| merge(last, &op))) {
            kept.push(op);
            adjacent = true;
        }
    }
    drafts.ops = kept;
    drafts.retarget(&index_at);
}

/// Makes `first` do the work of `second` too, if it can. The one slot that `second` reads is dead after it.
fn merge(first: &mut Draft, second: &Draft) -> bool {
    if first.a == 0 || second.reads().next() != Some(first.a) {
        return false;
    }
    let branch = |kind| Draft { kind, a: 0, x: second.x, sense: first.sense == second.sense, ..first.clone() };
    *first = match (first.kind, second.kind) {
        (OpKind::SetIndex, _) => return false,
        (OpKind::Next, OpKind::Move) if first.reads().any(|slot| slot == second.a) => return false,
        (_, OpKind::Move) => Draft { a: second.a, ..first.clone() },
        (OpKind::IsType, OpKind::JumpIf) => branch(OpKind::JumpType),
        (OpKind::Compare, OpKind::JumpIf) => branch(match Relation::ALL[usize::from(first.detail)] {
            Relation::Eq => OpKind::JumpEq,
            Relation::Lt => OpKind::JumpLt,
            Relation::Le => OpKind::JumpLe,
            Relation::Gt => OpKind::JumpGt,
            Relation::Ge => OpKind::JumpGe,
        }),
        _ => return false,
    };
    true
}
