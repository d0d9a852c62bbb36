//! Takes out of a tight loop what its counter makes needless: the fuel that each turn would pay, and the bounds checks
//! that hold for every turn if they hold for the first and the last.

use hauki_interp::isa::Operator;
use hauki_interp::native::helpers::Helper;
use hauki_interp::plan::Relation;

use crate::ssa::{BlockId, Exit, Graph, Inst, Op, Rep, TURNS_PER_POLL, Terminator, Test, TightLoop, Val};

/// A counter that stays from 0 up to this cannot overflow.
const LARGEST_COUNT: i64 = 1 << 32;

/// A phi to which every turn adds `step`, which gives `next`.
#[derive(Clone, Copy)]
struct Counter {
    phi: Val,
    first: Val,
    next: Val,
    step: i64,
}

pub fn simplify(graph: &mut Graph, tight: &TightLoop) {
    let counters = counters(graph, tight);
    // Beside a helper's call the fuel costs nothing, and a slow one must soon come to a poll.
    let insts = tight.blocks(graph).into_iter().flat_map(|block| &graph[block].insts);
    if !insts.map(|&inst| graph[inst].op).any(|op| matches!(op, Op::Helper { helper, .. } if helper != Helper::LookUp))
    {
        count_turns(graph, tight, counters.iter().find(|counter| counter.step % 2 != 0));
    }
    for (counter, exit) in counters.into_iter().filter_map(|counter| Some((counter, tight.exit.as_ref()?))) {
        hoist_bounds_checks(graph, tight, counter, exit);
    }
}

fn counters(graph: &Graph, tight: &TightLoop) -> Vec<Counter> {
    let [firsts, nexts] = [tight.entry, tight.back].map(|block| graph[block].terminator.operands());
    let counter = |((&phi, &first), &next): ((&Val, &Val), &Val)| {
        Some(Counter { phi, first, next, step: graph.constant(added_to(graph, next, phi)?)? })
    };
    graph[tight.header].params.iter().zip(firsts).zip(nexts).filter_map(counter).collect()
}

/// What `sum` adds to `base`.
fn added_to(graph: &Graph, sum: Val, base: Val) -> Option<Val> {
    match (graph[sum].op, &graph[sum].args[..]) {
        (Op::Int(Operator::Add), &[a, b] | &[b, a]) if a == base => Some(b),
        _ => None,
    }
}

/// Has the loop pay for many turns at once. A counter with an odd step takes each remainder in turn, and so can say when.
fn count_turns(graph: &mut Graph, tight: &TightLoop, counter: Option<&Counter>) {
    let Some(&poll) = graph[tight.header].insts.iter().find(|&&inst| graph[inst].op == Op::Poll) else { return };
    if let Some(counter) = counter {
        return graph[poll].args.push(counter.phi);
    }
    let turns = graph.add(Inst { block: tight.header, ..Inst::new(Op::Phi, Rep::Int, &[]) });
    graph[tight.header].params.push(turns);
    graph[poll] =
        Inst { exit: graph[poll].exit.take(), block: tight.header, ..Inst::new(Op::CountTurn, Rep::Int, &[turns]) };
    for (block, value) in [(tight.entry, int(graph, TURNS_PER_POLL)), (tight.back, poll)] {
        if let Terminator::Jump(_, args) = &mut graph[block].terminator {
            args.push(value);
        }
    }
}

fn int(graph: &mut Graph, n: i64) -> Val {
    graph.add(Inst::new(Op::Const(n), Rep::Int, &[]))
}

/// The blocks that every whole turn goes through.
fn spine(graph: &Graph, tight: &TightLoop) -> impl Iterator<Item = BlockId> {
    (tight.header.0..=tight.back.0).map(BlockId).filter(move |&block| graph.dominates(block, tight.back))
}

/// The limit that the loop tests its counter against before it goes round, and how far from that its last value is.
fn limit(graph: &Graph, tight: &TightLoop, counter: Counter) -> Option<(Val, i64)> {
    let test = |block: BlockId| match graph[block].terminator {
        Terminator::Branch(_, tested, arms) => {
            Some((tested, arms.iter().position(|&arm| graph.dominates(arm, tight.back))? == 0))
        }
        _ => None,
    };
    let tests: Vec<_> = spine(graph, tight).filter(|&block| block != tight.back).filter_map(test).collect();
    tests.iter().find_map(|&(condition, holds)| {
        let (Op::Compare(relation), &[next, limit]) = (graph[condition].op, &graph[condition].args[..]) else {
            return None;
        };
        // As in `i < size - 1`.
        let (limit, added) = match (graph[limit].op, &graph[limit].args[..]) {
            (Op::Int(Operator::Add), &[base, added]) if let Some(added) = graph.constant(added) => (base, added),
            _ => (limit, 0),
        };
        let distance = match (counter.step, relation, holds) {
            _ if next != counter.next || graph[limit].block.0 >= tight.header.0 => return None,
            // Beside another test, a number is a cap that the loop may never reach.
            (1, ..) if tests.len() > 1 && graph.constant(limit).is_some() => return None,
            (1, Relation::Lt, true) | (1, Relation::Ge, false) => -1,
            (-1, Relation::Gt, true) | (-1, Relation::Le, false) => 1,
            (1, Relation::Le, true)
            | (1, Relation::Gt, false)
            | (-1, Relation::Ge, true)
            | (-1, Relation::Lt, false) => 0,
            _ => return None,
        };
        Some((limit, added.wrapping_add(distance)))
    })
}

/// If `guard` checks the counter plus something steady against a steady length: what is added, and the length.
fn bounds_check(graph: &Graph, tight: &TightLoop, counter: Counter, guard: Val) -> Option<(Option<Val>, Val)> {
    let check = &graph[*graph[guard].args.first().filter(|_| graph[guard].op == Op::Guard(Test::True, true))?];
    let (Op::Below, &[position, len]) = (check.op, &check.args[..]) else { return None };
    let added = if position == counter.phi { None } else { Some(added_to(graph, position, counter.phi)?) };
    let is_steady = added.iter().chain([&len]).all(|&value| graph[value].block.0 < tight.header.0);
    (is_steady && graph[len].range.0 >= 0).then_some((added, len))
}

fn hoist_bounds_checks(graph: &mut Graph, tight: &TightLoop, counter: Counter, exit: &Exit) {
    let Some((limit, distance)) = limit(graph, tight, counter) else { return };
    let guards = spine(graph, tight).flat_map(|block| graph[block].insts.iter().copied());
    let checks: Vec<_> =
        guards.filter_map(|guard| Some((guard, bounds_check(graph, tight, counter, guard)?))).collect();
    if checks.is_empty() {
        return;
    }
    let [distance, one, largest] = [distance, 1, LARGEST_COUNT].map(|n| int(graph, n));
    let mut entry = Entry { graph, block: tight.entry, exit };
    let last = entry.sum(limit, Some(distance));
    let [low, high] = if counter.step > 0 { [counter.first, last] } else { [last, counter.first] };
    let end = entry.sum(high, Some(one));
    entry.require_below(high, largest);
    entry.require_below(low, end);
    for (guard, (added, len)) in checks {
        let may_be_negative =
            added.is_some_and(|added| entry.graph[added].range.0 < 0 || entry.graph.constant(added).is_none());
        for extreme in [high].into_iter().chain(may_be_negative.then_some(low)) {
            let position = entry.sum(extreme, added);
            entry.require_below(position, len);
        }
        let block = entry.graph[guard].block;
        entry.graph[block].insts.retain(|&inst| inst != guard);
    }
}

/// The end of the block before a loop.
struct Entry<'a> {
    graph: &'a mut Graph,
    block: BlockId,
    exit: &'a Exit,
}

impl Entry<'_> {
    fn emit(&mut self, inst: Inst) -> Val {
        let value = self.graph.add(Inst { block: self.block, ..inst });
        self.graph[self.block].insts.push(value);
        value
    }

    fn sum(&mut self, a: Val, b: Option<Val>) -> Val {
        let Some(b) = b else { return a };
        match self.graph.constant(a).zip(self.graph.constant(b)) {
            Some((a, b)) => int(self.graph, a.wrapping_add(b)),
            None => self.emit(Inst::new(Op::Int(Operator::Add), Rep::Int, &[a, b])),
        }
    }

    fn require_below(&mut self, a: Val, b: Val) {
        if self.graph.constant(a).zip(self.graph.constant(b)).is_none_or(|(a, b)| a as u64 >= b as u64) {
            let (below, exit) = (self.emit(Inst::new(Op::Below, Rep::Bool, &[a, b])), Some(self.exit.clone()));
            self.emit(Inst { exit, ..Inst::new(Op::Guard(Test::True, true), Rep::None, &[below]) });
        }
    }
}
