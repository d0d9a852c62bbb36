//! What a loop would check and load on every turn with one result, and so does once before it: the types of unchanged
//! locals, and the variables and rows that it reads through them.

use foldhash::HashSet;
use hauki_interp::Tag;
use hauki_interp::isa::{Operator, TypeSet};
use hauki_interp::plan::Seen;

use super::Builder;
use super::containers::TAG_3;
use super::paths::rep_for;
use crate::Reason;
use crate::ssa::{BlockId, IMMEDIATE, Op, Rep, Terminator, Val};

/// More would only be kept in spill slots.
const MOST_INVARIANTS: usize = 16;

/// How to get a value at the head of a loop, in terms that hold from one pass to the next.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Recipe {
    Slot(u16),
    Int(i64),
    Variable(u32),
    Sum(Box<Self>, i64),
    Element(Box<[Self; 2]>),
}

/// Where a value was loaded from.
#[derive(Clone, Copy)]
pub(super) enum Source {
    /// In the frame with this chain of calls.
    Variable {
        chain: u32,
        index: u32,
    },
    Element {
        array: Val,
        position: Val,
    },
}

/// One turn of a loop, built up to its back edge.
pub(super) struct Turn<'a> {
    pub head: usize,
    pub header: BlockId,
    /// As they were at the header.
    pub slots: &'a [Val],
}

impl Builder<'_, '_> {
    pub(super) fn note_demand(&mut self, value: Val, types: TypeSet) {
        if self.loop_depth > 0 {
            let all = self.demands.entry(value).or_default();
            *all = all.or(types);
        }
    }

    pub(super) fn note_source(&mut self, value: Val, source: Source) {
        if self.loop_depth > 0 && matches!(self.graph[value].op, Op::Load { .. }) {
            self.sources.entry(value).or_insert(source);
        }
    }

    /// Whether the loop at `head` may be guarded by guesses about all its turns.
    pub(super) fn may_hoist(&self, head: usize) -> bool {
        self.is_hopeful() && !self.frame().plan.ops[head].seen().has(Seen::MIXED_LOOP)
    }

    fn note_invariant(&mut self, head: usize, recipe: Recipe, types: TypeSet) -> bool {
        let invariants = &mut self.lesson(head).invariants;
        let has_room = matches!(recipe, Recipe::Slot(_)) || invariants.len() < MOST_INVARIANTS;
        let is_news = has_room && matches!(types.0.count_ones(), 1 | 2) && invariants.insert(recipe, types).is_none();
        self.lessons.learned |= is_news;
        is_news
    }

    /// Notes the types of the slots that come back as they were, and says whether any is news.
    pub(super) fn note_steady_slots(&mut self, turn: &Turn, written: &[u16]) -> bool {
        let (plan, base, mut news) = (self.frame().plan, self.frame().base, false);
        for slot in (1..plan.frame_size as u16).filter(|&slot| plan.live_in(turn.head).has(slot)) {
            let (before, mut found) = (turn.slots[base + usize::from(slot)], self.types(self.get(slot)));
            if found.0.count_ones() > 2 {
                found = found.and(self.demands.get(&before).copied().unwrap_or(TypeSet::ANY));
            }
            let stays = written.binary_search(&slot).is_err() || self.lesson(turn.head).is_unchanged(slot);
            if stays && self.rep(before) == Rep::Tagged && !self.graph.types_at(before, turn.header, before).only(found)
            {
                news |= self.note_invariant(turn.head, Recipe::Slot(slot), found);
            }
        }
        news
    }

    /// Notes the loads that nothing in the turn can change, and says whether any is news.
    pub(super) fn note_steady_loads(&mut self, turn: &Turn) -> bool {
        let (steady, mut found) = (self.steady_instructions(turn.header), Vec::new());
        let blocks = || self.graph.blocks[turn.header.0 as usize..].iter().filter(|block| !block.cold);
        // A test such as `y > 0` may be what makes `rows[y - 1]` safe.
        let has_steady_branch = blocks().any(|block| match block.terminator {
            Terminator::Branch(_, tested, _) => self.is_before(tested, turn.header) || steady.contains(&tested),
            _ => false,
        });
        for &load in blocks().flat_map(|block| &block.insts).filter(|inst| self.sources.contains_key(inst)) {
            if !has_steady_branch || self.graph.dominates(self.graph[load].block, self.path.block) {
                found.extend(self.recipe(load, turn).zip(self.demands.get(&load).copied()));
            }
        }
        found.into_iter().fold(false, |news, (recipe, types)| self.note_invariant(turn.head, recipe, types) | news)
    }

    fn is_before(&self, value: Val, header: BlockId) -> bool {
        self.graph[value].block.0 < header.0
    }

    /// The instructions from `header` on that work on the same operands in every turn.
    pub(super) fn steady_instructions(&self, header: BlockId) -> HashSet<Val> {
        let mut steady = HashSet::default();
        for &value in self.graph.blocks[header.0 as usize..].iter().flat_map(|block| &block.insts) {
            let inst = &self.graph[value];
            let is_steady = |arg: &Val| self.is_before(*arg, header) || steady.contains(arg);
            if inst.op.can_be_repeated() && !inst.args.is_empty() && inst.args.iter().all(is_steady) {
                steady.insert(value);
            }
        }
        steady
    }

    fn recipe(&self, value: Val, turn: &Turn) -> Option<Recipe> {
        let (inst, frame) = (&self.graph[value], self.frame());
        let slots = &turn.slots[frame.base..][..frame.plan.frame_size];
        let is_live = |slot: &u16| frame.plan.live_in(turn.head).has(*slot);
        let slot = (1..slots.len() as u16).filter(is_live).find(|&slot| slots[usize::from(slot)] == value);
        match (inst.op, &inst.args[..]) {
            (Op::Const(n), _) => (inst.rep == Rep::Int).then_some(Recipe::Int(n)),
            _ if slot.is_some() => slot.filter(|_| self.is_before(value, turn.header)).map(Recipe::Slot),
            (Op::Unbox(_), &[boxed]) => self.recipe(boxed, turn),
            (Op::Int(Operator::Add), &[base, added]) => {
                self.graph.constant(added).and_then(|n| Some(Recipe::Sum(self.recipe(base, turn)?.into(), n)))
            }
            _ => {
                let types = self.demands.get(&value).copied().unwrap_or(TypeSet::ANY);
                match *self.sources.get(&value).filter(|_| !inst.reads.holding(types).meets(self.written))? {
                    Source::Variable { chain, index } => (chain == frame.chain).then_some(Recipe::Variable(index)),
                    Source::Element { array, position } => {
                        Some(Recipe::Element([self.recipe(array, turn)?, self.recipe(position, turn)?].into()))
                    }
                }
            }
        }
    }

    /// Checks before the loop what its turns would check again, and looks up what follows from it.
    pub(super) fn hoist_invariants(&mut self, head: usize) {
        for (recipe, types) in self.lesson(head).invariants.clone() {
            let Some(value) = self.follow(&recipe).filter(|&value| self.rep(value) == Rep::Tagged) else { continue };
            if self.hoist_type(value, types).is_none() {
                continue;
            }
            let raw = match rep_for(types) {
                Rep::Int => self.raw_int(value),
                Rep::Float => self.raw_float(value),
                _ => value,
            };
            self.substitute(value, raw);
            let sequences = [(TAG_3, Tag::Array), (TypeSet::STRING, Tag::String), (TypeSet::BUFFER, Tag::Box)];
            if let Some((_, tag)) = sequences.into_iter().find(|each| types.only(each.0)) {
                self.len(value, tag);
                self.payload(value, tag);
            }
        }
    }

    /// Requires `value` to be of these types, unless it cannot be.
    fn hoist_type(&mut self, value: Val, types: TypeSet) -> Option<Val> {
        self.types(value).meets(types).then(|| {
            let condition = self.is(value, types);
            self.require(condition, true, Reason::LoopEntry);
            value
        })
    }

    fn follow(&mut self, recipe: &Recipe) -> Option<Val> {
        let slot = match recipe {
            Recipe::Slot(slot) => return Some(self.get(*slot)),
            Recipe::Int(n) => return Some(self.int(*n)),
            Recipe::Sum(base, n) => return self.follow_to_int(base).map(|base| self.plus(base, *n)),
            Recipe::Variable(index) => self.variable(*index),
            Recipe::Element(parts) => {
                let array = self.follow(&parts[0]).and_then(|array| self.hoist_type(array, TAG_3))?;
                let (len, position) = (self.len(array, Tag::Array), self.follow_to_int(&parts[1])?);
                let inside = self.below(position, len);
                self.require(inside, true, Reason::LoopEntry);
                self.element(array, position)
            }
        };
        Some(self.load(slot))
    }

    fn follow_to_int(&mut self, recipe: &Recipe) -> Option<Val> {
        let value = self.follow(recipe)?;
        if !self.types(value).only(TypeSet::INT) {
            self.hoist_type(value, IMMEDIATE)?;
        }
        Some(self.raw_int(value))
    }
}
