//! Loops. A small innermost one has its first turn peeled off, so that what does not change is checked and loaded
//! there, and found again by every later turn.

use std::collections::BTreeMap;

use foldhash::HashMap;

use hauki_interp::isa::TypeSet;
use hauki_interp::plan::{OpKind, Seen};

use super::Builder;
use super::foresight::Foresight;
use super::invariants::{Recipe, Turn};
use super::paths::{Path, is_int_or_nil, rep_for};
use super::values::Key;
use crate::Reason;
use crate::ssa::{BlockId, CarriedSlot, DEFINED_INT, Exit, Inst, Op, Places, Rep, TightLoop, Val};

/// The walk recurses once for each loop inside another.
const MAX_NESTING: usize = 48;
/// The most instructions of a tight loop, which also has no loop or call in it.
const TIGHT_SIZE: usize = 240;
/// After this many passes every loop assumes the worst, which ends the learning.
const HOPEFUL_PASSES: usize = 10;

/// What earlier passes have found out about one loop.
#[derive(Default)]
pub(super) struct Lesson {
    /// The size that its body had when peeling was weighed.
    whole: Option<usize>,
    peel: bool,
    written: Places,
    /// The places whose values cannot be carried around the loop in registers.
    unsteady: Places,
    /// The types that come back to the head in each slot.
    types: HashMap<u16, TypeSet>,
    /// For the slots that the loop can write, whether they have always come back as they were.
    unchanged: HashMap<u16, bool>,
    /// The values that it does not change, and the types that every turn finds in them.
    pub invariants: BTreeMap<Recipe, TypeSet>,
}

impl Lesson {
    pub fn is_unchanged(&self, slot: u16) -> bool {
        self.unchanged.get(&slot) == Some(&true)
    }
}

#[derive(Default)]
pub(super) struct Lessons {
    passes: usize,
    /// This pass has relied on something false, or can be done better.
    pub learned: bool,
    pub foresight: Foresight,
    /// By chain of calls and head.
    loops: HashMap<(u32, usize), Lesson>,
    chains: HashMap<(u32, usize, usize), u32>,
}

impl Lessons {
    /// Says whether the pass must be made again.
    pub fn end_pass(&mut self) -> bool {
        self.passes += usize::from(self.learned);
        std::mem::take(&mut self.learned)
    }

    /// The name of the chain of calls that goes from `chain`, at the operation `index`, to the body at `callee`.
    pub fn extend_chain(&mut self, chain: u32, index: usize, callee: usize) -> u32 {
        let fresh = self.chains.len() as u32 + 1;
        *self.chains.entry((chain, index, callee)).or_insert(fresh)
    }
}

/// What a phi at a loop's head stands for.
enum Carried {
    /// With the types that it can have.
    Slot(u16, TypeSet),
    Fact(Key, Places),
}

impl Carried {
    fn slot(&self, phi: Val) -> Option<CarriedSlot> {
        let Self::Fact(key, reads) = self else { return None };
        key.slot().map(|(address, offset)| CarriedSlot { address, offset, reads: *reads, phi })
    }
}

fn phi_of(types: TypeSet) -> Inst {
    let phi = Inst::new(Op::Phi, rep_for(types), &[]);
    if phi.rep == Rep::Tagged { phi.typed(types) } else { phi }
}

impl Builder<'_, '_> {
    pub(super) fn lesson(&mut self, head: usize) -> &mut Lesson {
        let key = (self.frame().chain, head);
        self.lessons.loops.entry(key).or_default()
    }

    pub(super) fn is_hopeful(&self) -> bool {
        self.lessons.passes < HOPEFUL_PASSES
    }

    pub(super) fn build_loop(&mut self, head: usize, last: usize) {
        self.loop_depth += 1;
        self.too_deep |= self.loop_depth > MAX_NESTING;
        self.arrive(head);
        // Code that is entered inside the loop finishes that turn first.
        let entered_inside = self.frame().pending.range(head..=last).next().is_some();
        if entered_inside || self.path.alive && self.lesson(head).peel {
            self.turn(head, last);
            self.arrive(head);
        }
        if self.path.alive && !self.too_deep {
            let before = BlockId(self.graph.blocks.len() as u32);
            self.repeat(head, last);
            // A guard that went back into the last turn would keep its old values alive beside the new.
            let leaving = self.frame_mut().pending.values_mut().flatten();
            leaving.filter(|path| path.block.0 > before.0).for_each(|path| path.checkpoint = None);
        }
        self.loop_depth -= 1;
    }

    /// Builds the body once. The paths that go round again are left waiting at the head.
    fn turn(&mut self, head: usize, last: usize) {
        self.walk(head, last, Some(head));
        self.goto(last + 1);
    }

    fn repeat(&mut self, head: usize, last: usize) {
        let (loops_built, may_hoist) = (self.loops_built, self.may_hoist(head));
        let outside = std::mem::take(&mut self.written);
        if self.is_hopeful() {
            self.hoist_invariants(head);
        }
        let (entry, carried) = self.open_loop(head, last);
        let (header, facts, slots) = (self.path.block, self.path.facts.clone(), self.path.slots.clone());
        let exit = Some(self.exit(Reason::Poll));
        self.emit(Inst { exit, ..Inst::new(Op::Poll, Rep::None, &[]) });
        self.turn(head, last);
        self.arrive(head);

        let size: usize = self.graph.blocks[header.0 as usize..].iter().map(|block| block.insts.len()).sum();
        let is_tight = self.loops_built == loops_built && size <= TIGHT_SIZE && !self.written.covers(Places::ALL);
        let mut hoists_more = false;
        if self.path.alive {
            let (turn, written) = (Turn { head, header, slots: &slots }, self.written_slots(head, last));
            self.note_changes(&turn, &written);
            hoists_more =
                may_hoist && (self.note_steady_slots(&turn, &written) | (is_tight && self.note_steady_loads(&turn)));
            let values: Vec<_> =
                carried.iter().map(|(phi, what)| (self.coming_back(head, *phi, what, &slots), *phi)).collect();
            let (back, exit) = (self.path.block, Some(entry.1).filter(|_| may_hoist));
            let carried = carried.iter().filter_map(|(phi, what)| what.slot(*phi)).collect();
            self.graph.tight_loops.extend(is_tight.then_some(TightLoop {
                entry: entry.0,
                header,
                back,
                exit,
                carried,
            }));
            self.jump_with(header, &values);
        }
        if !hoists_more && self.is_hopeful() {
            self.weigh_peeling(head, header, is_tight.then_some(size));
        }

        let written = self.written;
        let is_carried =
            |key: &Key| carried.iter().any(|each| matches!(&each.1, Carried::Fact(fact, _) if fact == key));
        self.lessons.learned |= facts.iter().any(|fact| fact.reads.meets(written) && !is_carried(&fact.key));
        self.lesson(head).written = self.lesson(head).written.or(written);
        self.written = written.or(outside);
        self.loops_built += 1;
    }

    /// Peeling doubles the code to compile, so it must take a fair part out of a loop that is tight, of this `size`.
    fn weigh_peeling(&mut self, head: usize, header: BlockId, size: Option<usize>) {
        let &mut Lesson { whole, peel: peeled, .. } = self.lesson(head);
        let (whole, peel) = match (whole, size) {
            (None, Some(size)) if self.graph.insts.len() < 32 * TIGHT_SIZE => {
                (size, self.steady_instructions(header).len() > size / 8)
            }
            (Some(whole), _) => (whole, peeled && size.is_some_and(|size| size <= whole - whole / 8)),
            (None, _) => return,
        };
        self.lessons.learned |= peel != peeled;
        let lesson = self.lesson(head);
        (lesson.whole, lesson.peel) = (Some(whole), peel);
    }

    /// The slots that the loop can write and that are live at its head.
    fn written_slots(&self, head: usize, last: usize) -> Vec<u16> {
        let plan = self.frame().plan;
        let written_slots = plan.ops[head..=last].iter().flat_map(|op| match (op.kind, op.c()) {
            (OpKind::Next, hauki_interp::plan::Operand::Slot(position)) => [op.a, position],
            _ => [op.a, 0],
        });
        let mut slots: Vec<u16> = written_slots.filter(|&slot| slot != 0 && plan.live_in(head).has(slot)).collect();
        slots.sort_unstable();
        slots.dedup();
        slots
    }

    /// Compares what comes back to the header in the `written` slots with what they had there.
    fn note_changes(&mut self, &Turn { head, header, slots }: &Turn, written: &[u16]) {
        for &slot in written {
            let (before, after) = (slots[self.frame().base + usize::from(slot)], self.get(slot));
            let has_phi = self.graph[before].block == header && self.graph.constant(before).is_none();
            let was_unchanged = self.lesson(head).unchanged.get(&slot).copied();
            let after = if self.graph[after].args.first() == Some(&before)
                && matches!(self.graph[after].op, Op::Unbox(types) if !types.meets(TypeSet::NIL))
            {
                before
            } else {
                after
            };
            let is_unchanged = before == after && was_unchanged != Some(false);
            self.lesson(head).unchanged.insert(slot, is_unchanged);
            self.lessons.learned |= if has_phi { is_unchanged && self.is_hopeful() } else { before != after };
        }
    }

    /// Starts the head's block, with a phi for all that the loop changes. Gives the block before it too, with an exit.
    fn open_loop(&mut self, head: usize, last: usize) -> ((BlockId, Exit), Vec<(Val, Carried)>) {
        let mut slots = self.written_slots(head, last);

        if self.is_hopeful() {
            slots.retain(|&slot| !self.lesson(head).is_unchanged(slot));
        }
        let types: Vec<_> = slots.iter().map(|&slot| self.types_at_head(head, slot)).collect();
        let hopeful = self.is_hopeful();
        let &mut Lesson { written, unsteady, .. } = self.lesson(head);
        let (written, unsteady) = if hopeful { (written, unsteady) } else { (Places::ALL, Places::ALL) };
        self.sharpen_facts();
        let entry = (self.path.block, self.exit(Reason::LoopEntry));
        let mut inside: Path = self.offshoot(false);
        let (mut carried, mut entering) = (Vec::new(), Vec::new());
        let mut carry = |this: &mut Self, value: Val, inst: Inst, what: Carried| {
            let phi = this.graph.add(Inst { block: inside.block, ..inst });
            this.graph[inside.block].params.push(phi);
            entering.push((value, phi));
            carried.push((phi, what));
            phi
        };
        for (slot, types) in slots.into_iter().zip(types) {
            let value = self.get(slot);
            inside.slots[self.frame().base + usize::from(slot)] = if is_int_or_nil(types) {
                let int = carry(self, value, Inst::new(Op::Phi, Rep::Int, &[]), Carried::Slot(slot, TypeSet::INT));
                let unset = carry(
                    self,
                    value,
                    Inst::new(Op::Phi, Rep::Bool, &[]).typed(TypeSet::NIL),
                    Carried::Slot(slot, TypeSet::INT),
                );
                self.int_or_nil(int, unset, inside.block)
            } else {
                let phi = phi_of(types);
                let types = phi.types;
                carry(self, value, phi, Carried::Slot(slot, types))
            };
        }
        inside.facts.retain_mut(|fact| {
            if !fact.reads.meets(written) {
                return true;
            }
            let steady = matches!(self.rep(fact.value), Rep::Int | Rep::Float)
                && fact.key.is_load()
                && !fact.reads.meets(unsteady);
            if steady {
                fact.value = carry(
                    self,
                    fact.value,
                    phi_of(self.types(fact.value)),
                    Carried::Fact(fact.key.clone(), fact.reads),
                );
            }
            steady
        });

        self.jump_with(inside.block, &entering);
        // Guards in the loop must not go back to before it.
        inside.checkpoint = None;
        self.resume(inside);
        (entry, carried)
    }

    /// The types of `slot`'s phi. If the loop keeps it a number, what enters is expected to be one as well.
    fn types_at_head(&mut self, head: usize, slot: u16) -> TypeSet {
        if !self.is_hopeful() {
            return TypeSet::ANY;
        }
        let value = self.get(slot);
        let returning = self.lesson(head).types.get(&slot).copied().unwrap_or(TypeSet::NONE);
        let is_mixed = self.frame().plan.ops[head].seen().has(Seen::MIXED_LOOP);
        if rep_for(returning) != Rep::Tagged && self.types(value) == TypeSet::ANY && !is_mixed {
            let condition = self.is(value, if returning == TypeSet::FLOAT { returning } else { DEFINED_INT });
            self.require(condition, true, Reason::LoopEntry);
        }
        self.types(value).or(returning)
    }

    /// The value that the path brings back for `phi`. If it does not fit, the pass is lost and the phi itself will do.
    fn coming_back(&mut self, head: usize, phi: Val, what: &Carried, slots: &[Val]) -> Val {
        let (value, fits) = match what {
            Carried::Slot(slot, allowed) => {
                let (value, at_head) = (self.get(*slot), slots[self.frame().base + usize::from(*slot)]);
                let (fresh, fits) = (self.fresh_types(value, at_head, 0), self.types(value).only(*allowed));
                let learned = if fits || !fresh.only(*allowed) { fresh } else { self.types(value) };
                let known = self.lesson(head).types.entry(*slot).or_default();
                let is_news = std::mem::replace(known, known.or(learned)) == TypeSet::NONE && learned != TypeSet::NONE;
                self.lessons.learned |=
                    is_news && self.is_hopeful() && rep_for(learned) != Rep::Tagged && self.rep(phi) == Rep::Tagged;
                (value, fits)
            }
            Carried::Fact(key, reads) => {
                let value = self.path.facts.iter().find(|fact| fact.key == *key).map(|fact| fact.value);
                let value = value.filter(|&value| self.types(value).only(self.graph[phi].types));
                if value.is_none() {
                    self.lesson(head).unsteady = self.lesson(head).unsteady.or(*reads);
                }
                (value.unwrap_or(phi), value.is_some())
            }
        };
        // A value with no possible type is on a path that cannot be taken.
        self.lessons.learned |= !fits && self.types(value) != TypeSet::NONE;
        if fits { value } else { phi }
    }

    /// The types that `value` has where it is not just `phi` again.
    fn fresh_types(&self, value: Val, phi: Val, depth: usize) -> TypeSet {
        match self.inputs.get(&value) {
            _ if value == phi => TypeSet::NONE,
            Some(inputs) if depth < 4 && inputs.len() <= 8 => {
                inputs.iter().map(|&input| self.fresh_types(input, phi, depth + 1)).fold(TypeSet::NONE, TypeSet::or)
            }
            _ => self.types(value),
        }
    }
}
