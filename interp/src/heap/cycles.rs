//! Frees containers that only hold each other, in short steps, and with no barrier on stores.
//!
//! A *trial* takes away the counts that some containers have of each other. One that still has a count is held from
//! elsewhere, and those that no such one reaches are garbage. That is sound for any set of containers, needs no roots,
//! and can be done at any poll.
//!
//! A *round* only chooses what to try. It makes the same calculation for the whole ledger in a table of its own, while
//! the program runs on, so it may suspect what is alive. Garbage never changes, so it misses none that was there when
//! it began.

use alloc::{vec, vec::Vec};

use super::Heap;
use super::layout::Kind;
use super::ledger::counted_part;
use crate::{Oid, Tag, Value};

/// The memory in use below which no round starts.
pub(super) const FIRST_ROUND: usize = 1 << 20;
/// The growth that pays for one step.
const STEP_BYTES: usize = 32 << 10;
/// The nodes and slots that one step looks at.
const STEP_WORK: usize = 1 << 16;
/// The most steps that are taken at once, while memory is plentiful.
const STEPS_AT_ONCE: usize = 8;

/// A mark below this is a suspect's, and counts the containers that hold it, modulo this.
const CLEARED: u8 = 0x80;
const ON_TRIAL: u8 = 0x81;
const ACQUITTED: u8 = 0x82;

#[derive(Clone, Copy, Default)]
enum Phase {
    /// Counts how often containers hold each node.
    #[default]
    Count,
    /// Clears what has other holders too, and all that it reaches.
    Clear,
    /// Clears what variables reach. A list that has lost its head since the count would be suspected otherwise.
    Variables,
    /// Tries the suspects, a few at a time.
    Try,
}

#[derive(Default)]
pub(super) struct Round {
    phase: Phase,
    /// The next node or object of this phase.
    cursor: u32,
    /// The ledger index that the first mark is for.
    first: u32,
    marks: Vec<u8>,
    /// Cleared nodes whose children are yet to be.
    pending: Vec<u32>,
    /// Suspects that were held from outside their trial, perhaps by garbage. They are tried together at the end.
    acquitted: Vec<u32>,
    work: usize,
    freed_bytes: usize,
    freed_containers: usize,
}

impl Round {
    /// The mark of a value that may be a container, unless its node is newer than the round.
    #[inline(always)]
    fn mark(&mut self, value: Value) -> Option<&mut u8> {
        let may_hold = matches!(value.tag(), Tag::Array | Tag::Mapping | Tag::Closure | Tag::Box);
        self.marks.get_mut(value.node_index().wrapping_sub(self.first) as usize).filter(|_| may_hold)
    }

    #[inline(always)]
    fn is(&mut self, value: Value, wanted: u8) -> bool {
        self.mark(value).is_some_and(|mark| *mark == wanted)
    }

    #[inline(always)]
    fn set(&mut self, value: Value, new: u8) {
        self.mark(value).into_iter().for_each(|mark| *mark = new);
    }

    #[inline(always)]
    fn is_suspect(&mut self, value: Value) -> bool {
        self.mark(value).is_some_and(|mark| *mark < CLEARED)
    }

    #[inline(always)]
    fn is_accused(&mut self, value: Value) -> bool {
        self.mark(value).is_some_and(|mark| *mark >= ON_TRIAL)
    }

    #[inline(always)]
    fn clear(&mut self, value: Value) {
        if self.is_suspect(value) {
            self.set(value, CLEARED);
            self.pending.push(value.node_index());
        }
    }

    /// The next index below `end`. At the end the phase changes.
    #[inline(always)]
    fn next(&mut self, end: usize, then: Phase) -> Option<u32> {
        self.work += 1;
        if self.cursor as usize >= end {
            (self.phase, self.cursor) = (then, 0);
            return None;
        }
        self.cursor += 1;
        Some(self.cursor - 1)
    }
}

impl Heap {
    /// Has the next poll, which comes at once, take a step if memory has grown enough.
    pub(super) fn note_growth(&self) {
        if self.memory_used() >= self.next_collection.get() && self.fuel_before_collection.get().is_none() {
            self.fuel_before_collection.set(Some(self.fuel()));
            self.set_fuel(-1);
        }
    }

    /// Takes a step and gives back the fuel, if that is what the poll is for. Says whether it was.
    pub(crate) fn collect_if_due(&mut self) -> bool {
        let Some(fuel) = self.fuel_before_collection.take() else { return false };
        self.set_fuel(fuel.saturating_add(self.fuel().min(-1) + 1));
        let used = self.memory_used();
        let owed = used.saturating_sub(self.next_collection.get()) / STEP_BYTES + 1;
        self.collect(if self.room() > used { owed.min(STEPS_AT_ONCE) } else { 2 * owed }.saturating_mul(STEP_WORK));
        true
    }

    /// Frees every cycle that nothing else holds, at once, and gives the number of its containers.
    pub fn collect_cycles(&mut self) -> usize {
        self.round = None;
        self.collect(usize::MAX)
    }

    /// Does some `work` of a round, and gives the number of containers that the round has freed.
    fn collect(&mut self, work: usize) -> usize {
        let mut round = self.round.take().unwrap_or_else(|| {
            let first = self.first_node();
            Round { first, marks: vec![0; (self.node_top.get() - first) as usize], ..Round::default() }
        });
        let is_done = self.advance(&mut round, work);
        self.charge(core::mem::take(&mut round.work) / 4);
        let (used, freed) = (self.memory_used(), round.freed_containers);
        if is_done {
            // A round costs what the heap holds, so it must be paid for by garbage or by growth.
            let growth = if round.freed_bytes >= used / 64 { used / 4 } else { 2 * used };
            let affordable = (self.room() / 2).max(self.limits.memory / 16);
            self.next_collection.set(used + growth.max(FIRST_ROUND.saturating_sub(used)).min(affordable));
        } else {
            self.next_collection.set(used + STEP_BYTES);
            self.round = Some(round);
        }
        freed
    }

    /// Says whether the round has ended.
    fn advance(&mut self, round: &mut Round, work: usize) -> bool {
        let (first, nodes) = (round.first, round.marks.len());
        while round.work < work {
            if let Some(index) = round.pending.pop() {
                self.container_at(index).into_iter().for_each(|each| self.visit(round, each, Round::clear));
                continue;
            }
            match round.phase {
                Phase::Count => {
                    if let Some(container) =
                        round.next(nodes, Phase::Clear).and_then(|at| self.container_at(first + at))
                    {
                        self.visit(round, container, |round, child| {
                            round.mark(child).into_iter().for_each(|mark| *mark = (*mark + 1) % CLEARED)
                        });
                    }
                }
                Phase::Clear => {
                    let Some(at) = round.next(nodes, Phase::Variables) else { continue };
                    let mark = &mut round.marks[at as usize];
                    match (*mark < CLEARED).then(|| self.container_at(first + at)).flatten() {
                        Some(container) if self.node(container).count as u8 % CLEARED == *mark => {}
                        Some(container) => round.clear(container),
                        None => *mark = CLEARED,
                    }
                }
                Phase::Variables => {
                    let Some(oid) = round.next(self.oid_top() as usize, Phase::Try) else { continue };
                    let variables = self.variables(Oid(oid));
                    round.work += variables.len();
                    variables.iter().for_each(|&value| round.clear(value));
                }
                Phase::Try => return self.try_suspects(round, work),
            }
        }
        false
    }

    /// Tries the next suspects, each with all the suspects that it reaches. Says whether they were the last.
    fn try_suspects(&mut self, round: &mut Round, work: usize) -> bool {
        /// What a trial costs, in visits.
        const WEIGHT: usize = 6;
        let (mut accused, end) = (Vec::new(), round.work + (work - round.work) / WEIGHT + 1);
        let accuse = |round: &mut Round, accused: &mut Vec<Value>, value: Value| {
            if round.is_suspect(value) && self.container_at(value.node_index()).is_some() {
                round.set(value, ON_TRIAL);
                accused.push(value);
            }
        };
        while round.work < end {
            let rest = &round.marks[round.cursor as usize..];
            let skipped = rest.iter().position(|&mark| mark < CLEARED).unwrap_or(rest.len());
            round.cursor += skipped as u32;
            round.work += skipped / 16 + 1;
            if skipped == rest.len() {
                break;
            }
            let mut next = accused.len();
            self.container_at(round.first + round.cursor)
                .into_iter()
                .for_each(|each| accuse(round, &mut accused, each));
            round.cursor += 1;
            while let Some(&container) = accused.get(next) {
                self.visit(round, container, |round, child| accuse(round, &mut accused, child));
                next += 1;
            }
        }
        self.hold_trial(round, accused);
        let is_last = round.cursor as usize == round.marks.len();
        if is_last {
            let again: Vec<_> = round.acquitted.drain(..).filter_map(|index| self.container_at(index)).collect();
            again.iter().for_each(|&container| round.set(container, ON_TRIAL));
            self.hold_trial(round, again);
        }
        is_last
    }

    /// Frees those of the `accused`, which alone are marked as on trial, that only each other hold.
    fn hold_trial(&mut self, round: &mut Round, accused: Vec<Value>) {
        for &container in &accused {
            self.visit(round, container, |round, child| {
                if round.is_accused(child) {
                    self.edit(child, |node| node.count -= 1);
                }
            });
        }
        self.acquit(round, accused.iter().copied().filter(|&each| self.node(each).count > 0).collect());
        let is_orphan = |each: &Value| self.is_guarded(*each) && round.is(*each, ON_TRIAL);
        let orphans = accused.iter().copied().filter(is_orphan).inspect(|&each| self.orphan(each)).collect();
        self.acquit(round, orphans);

        let (used, mut others, mut freed) = (self.memory_used(), Vec::new(), 0);
        for &container in &accused {
            if round.is(container, ON_TRIAL) {
                others.extend(self.held_by(container).filter(|&each| each.is_counted() && !round.is_accused(each)));
                let node = self.node(container);
                if !node.is(Kind::Reference) {
                    self.free_block(node.class, node.data);
                }
                self.free_node(container);
                freed += 1;
            }
        }
        accused.into_iter().for_each(|container| round.set(container, CLEARED));
        others.iter().for_each(|&value| self.release(value));
        self.shelve(freed + others.len());
        round.freed_containers += freed;
        round.freed_bytes += used - self.memory_used();
    }

    /// Acquits the `held` and all that they reach, and gives back the counts that those have of the accused.
    fn acquit(&self, round: &mut Round, mut held: Vec<Value>) {
        held.iter().for_each(|&container| round.set(container, ACQUITTED));
        while let Some(container) = held.pop() {
            round.acquitted.push(container.node_index());
            self.visit(round, container, |round, child| {
                if round.is_accused(child) {
                    self.edit(child, |node| node.count += 1);
                    if round.is(child, ON_TRIAL) {
                        round.set(child, ACQUITTED);
                        held.push(child);
                    }
                }
            });
        }
    }

    /// The container that a node holds now, if any.
    #[inline(always)]
    fn container_at(&self, index: u32) -> Option<Value> {
        let handle = (index < self.node_top.get()).then(|| self.handle_at(index))??;
        let holds = matches!(handle.tag(), Tag::Array | Tag::Mapping | Tag::Closure);
        (holds || self.node(handle).is(Kind::Reference)).then_some(handle)
    }

    /// Shows `act` at least the counted values of a container.
    #[inline(always)]
    fn visit(&self, round: &mut Round, container: Value, mut act: impl FnMut(&mut Round, Value)) {
        let referred = self.reference(container).map(<[Value; 2]>::from);
        let all = if let Some(pair) = &referred { pair } else { self.children(container, self.node(container)) };
        let counted = counted_part(all);
        round.work += 1 + all.len() / 16 + counted.len();
        counted.iter().for_each(|&child| act(round, child));
    }

    /// What a value has counts of, its twin aside.
    pub(super) fn held_by(&self, container: Value) -> impl Iterator<Item = Value> {
        let referred = self.reference(container).into_iter().flat_map(<[Value; 2]>::from);
        self.children(container, self.node(container)).iter().copied().chain(referred)
    }
}
