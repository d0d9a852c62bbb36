//! Makes counting explicit, and does as little of it as it can.
//!
//! A value that is read from a place is borrowed, and never counted, unless something writes to that place while the
//! value is live. Any other counted value is owned: it moves into the last instruction that takes it, or is released
//! where it dies.

use hauki_interp::isa::TypeSet;
use hauki_interp::native::helpers::Helper;

use super::liveness::{Hold, LiveSet, Liveness};
use crate::ssa::{BlockId, Graph, IMMEDIATE, Inst, Op, Owned, Places, Rep, Terminator, Val};

pub fn insert_counts(graph: &mut Graph, blocks: &[BlockId]) {
    let mut holds: Vec<_> = graph.insts.iter().map(first_hold).collect();
    // Values that are themselves at risk go first, since owning them frees their holders from being kept alive.
    promote(graph, blocks, &mut holds, false);
    while promote(graph, blocks, &mut holds, true) {}

    let liveness = Liveness::of(graph, blocks, &holds, true);
    let mut arrivals = vec![LiveSet::new(); graph.blocks.len()];
    for &block in blocks {
        let live_out = liveness.live_out(graph, block);
        // Those that are only live on other edges die on this one.
        if let Terminator::Branch(..) | Terminator::Switch(..) = graph[block].terminator {
            let mut before = live_out.clone();
            liveness.add(graph, &mut before, graph.final_uses(block));
            graph[block].terminator.successors().iter().for_each(|next| arrivals[next.0 as usize] = before.clone());
        }
        let arriving = std::mem::take(&mut arrivals[block.0 as usize]);
        Counter { graph, liveness: &liveness, block, live: live_out, reversed: Vec::new() }.rewrite(arriving);
    }
}

fn first_hold(inst: &Inst) -> Hold {
    match inst.op {
        _ if inst.rep != Rep::Tagged || inst.types.without(IMMEDIATE) == TypeSet::NONE => Hold::Free,
        Op::Const(_) | Op::Unmade(_) => Hold::Free,
        Op::Load { .. } | Op::Handle | Op::Helper { helper: Helper::Index, .. } => Hold::Borrowed,
        _ => Hold::Owned,
    }
}

/// Makes each borrowed value owned that is live across a write to its place. Says whether there was one.
fn promote(graph: &Graph, blocks: &[BlockId], holds: &mut [Hold], through_holders: bool) -> bool {
    let liveness = Liveness::of(graph, blocks, holds, through_holders);
    let mut at_risk: Vec<Val> = Vec::new();
    for &block in blocks {
        let mut live = liveness.live_out(graph, block);
        liveness.add(graph, &mut live, graph.final_uses(block));
        let mut at = Val(u32::MAX);
        for &value in graph[block].insts.iter().rev() {
            let inst = &graph[value];
            // What a pass has put in has a later number than the guards after it.
            at = at.min(value);
            live.retain(|each| *each != value);
            // A helper goes on using its operands after it has begun to write.
            if let Op::Helper { .. } = inst.op {
                liveness.add(graph, &mut live, inst.args.iter().copied().chain(inst.holder));
            }
            if inst.writes != Places::NONE {
                let endangered = |each: &Val| {
                    let types = graph.types_at(*each, block, at);
                    holds[each.0 as usize] == Hold::Borrowed
                        && !types.only(IMMEDIATE)
                        && graph[*each].reads.holding(types).meets(inst.writes)
                };
                at_risk.extend(live.iter().copied().filter(endangered));
            }
            liveness.add(graph, &mut live, graph.uses(value));
        }
    }
    at_risk.iter().for_each(|value| holds[value.0 as usize] = Hold::Owned);
    !at_risk.is_empty()
}

/// Rewrites one block, from its end to its start.
struct Counter<'a> {
    graph: &'a mut Graph,
    liveness: &'a Liveness<'a>,
    block: BlockId,
    live: LiveSet,
    reversed: Vec<Val>,
}

impl Counter<'_> {
    fn is_owned(&self, value: Val) -> bool {
        self.liveness.holds[value.0 as usize] == Hold::Owned
    }

    /// Adds a retain or release of `value`, with the types that it is known to have `at` an instruction.
    fn count(&mut self, op: fn(TypeSet) -> Op, value: Val, at: Val) {
        let types = self.graph.types_at(value, self.block, at);
        if self.graph[value].rep == Rep::Tagged && types.without(IMMEDIATE) != TypeSet::NONE {
            let inst = self.graph.add(Inst { block: self.block, ..Inst::new(op(types), Rep::None, &[value]) });
            self.reversed.push(inst);
        }
    }

    /// Decides which of the `taken` values move. Gives those that must be retained instead, and releases the owned
    /// values that are `used` for the last time.
    fn settle(&mut self, taken: &[Val], used: &LiveSet, lent: &LiveSet, after: Val) -> Vec<Val> {
        let (mut moved, mut copied) = (LiveSet::new(), Vec::new());
        for &value in taken {
            let is_last = self.is_owned(value) && ![&self.live, &moved, lent].iter().any(|set| set.contains(&value));
            if is_last { moved.push(value) } else { copied.push(value) }
        }
        for &value in used {
            if self.is_owned(value) && !self.live.contains(&value) && !moved.contains(&value) {
                self.count(Op::Release, value, after);
            }
        }
        self.liveness.add(self.graph, &mut self.live, used.iter().copied());
        copied
    }

    fn set_of(&self, values: impl Iterator<Item = Val>) -> LiveSet {
        let mut set = LiveSet::new();
        self.liveness.add(self.graph, &mut set, values);
        set
    }

    fn owned_here(&self, at: Val) -> Owned {
        let counted = |value: &Val| !self.graph.types_at(*value, self.block, at).only(IMMEDIATE);
        self.live.iter().copied().filter(|&value| self.is_owned(value)).filter(counted).collect()
    }

    fn rewrite(mut self, arriving: LiveSet) {
        self.terminator();
        for value in std::mem::take(&mut self.graph[self.block].insts).into_iter().rev() {
            self.instruction(value);
        }
        let params = self.graph[self.block].params.clone();
        for value in arriving.into_iter().chain(params) {
            if self.is_owned(value) && !self.live.contains(&value) {
                // It is not used in the block, so all that is known of it there is known from the start.
                self.count(Op::Release, value, Val(u32::MAX));
            }
        }
        self.reversed.reverse();
        self.graph[self.block].insts = self.reversed;
    }

    fn terminator(&mut self) {
        let (end, used) = (Val(u32::MAX), self.set_of(self.graph.final_uses(self.block)));
        if let Terminator::Jump(..) | Terminator::Return(_) = self.graph[self.block].terminator {
            // A holder that dies here is released after what was borrowed from it has been retained.
            let taken = self.graph[self.block].terminator.operands().to_vec();
            for value in self.settle(&taken, &used, &LiveSet::new(), end) {
                self.count(Op::Retain, value, end);
            }
            return;
        }
        self.liveness.add(self.graph, &mut self.live, used.into_iter());
        let owned = self.owned_here(end);
        if let Terminator::Exit(exit) = &mut self.graph[self.block].terminator {
            exit.owned = owned;
        }
    }

    fn instruction(&mut self, value: Val) {
        let after = Val(value.0 + 1);
        let inst = self.graph[value].clone();
        let was_borrowed = first_hold(&inst) == Hold::Borrowed;
        let (is_needed, used) = (self.live.contains(&value), self.set_of(self.graph.uses(value)));
        self.live.retain(|each| *each != value);
        if self.is_owned(value) && !is_needed && !was_borrowed {
            self.count(Op::Release, value, after);
        }

        let mut taken = inst.args.get(inst.op.consumes_from()..).unwrap_or_default();
        let mut lent = self.set_of(inst.holder.into_iter());
        if let Op::Helper { helper: helper @ (Helper::Binary | Helper::Join), window } = inst.op {
            lent = self.set_of(inst.args[1..].iter().copied());
            if self.is_owned(inst.args[0]) && !self.live.contains(&inst.args[0]) && !lent.contains(&inst.args[0]) {
                let helper = if helper == Helper::Join { Helper::SpendingJoin } else { Helper::SpendingBinary };
                self.graph[value].op = Op::Helper { helper, window };
                taken = &inst.args[..1];
            }
        }
        let copied = self.settle(taken, &used, &lent, after);
        if self.is_owned(value) && is_needed && was_borrowed {
            self.count(Op::Retain, value, after);
        }
        let owned = self.owned_here(value);
        if let Some(exit) = &mut self.graph[value].exit {
            exit.owned = owned;
        }
        self.reversed.push(value);
        copied.into_iter().for_each(|copy| self.count(Op::Retain, copy, value));
    }
}
