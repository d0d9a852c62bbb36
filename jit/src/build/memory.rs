//! Reading and writing the machine's memory, with what is already known forwarded.

use std::mem::offset_of;

use hauki_interp::isa::{Operator, TypeSet};
use hauki_interp::native::{Kind, Node};
use hauki_interp::plan::{self, Seen};
use hauki_interp::{ObjectNode, Tag};

use super::Builder;
use super::paths::Fact;
use super::values::Key;
use crate::Reason;
use crate::ssa::{IMMEDIATE, Inst, NUMBER_TAGS, Op, Places, Rep, Replaced, Val, Width};

/// More facts than this would only be kept in spill slots.
const MAX_FACTS: usize = 32;

/// A variable, element, member or mapping value.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    pub address: Val,
    pub offset: i32,
    pub holder: Option<Val>,
    pub reads: Places,
    pub writes: Places,
}

impl Slot {
    pub fn inside(holder: Val, address: Val, offset: i32, places: Places) -> Self {
        Self { address, offset, holder: Some(holder), reads: places, writes: places }
    }

    fn load(self) -> Inst {
        Inst::new(Op::Load { offset: self.offset }, Rep::Tagged, &[self.address])
            .held_by(self.holder)
            .reading(self.reads)
    }
}

impl Builder<'_, '_> {
    /// An instruction whose result holds until what it reads is written.
    pub(super) fn read(&mut self, inst: Inst) -> Val {
        if inst.reads == Places::NONE {
            return self.pure(inst);
        }
        let (key, reads) = (Key::of(&inst), inst.reads);
        self.recall(&key).unwrap_or_else(|| {
            let value = self.emit(inst);
            self.remember(Fact { key, reads, value });
            value
        })
    }

    /// Lets each known element that is no number outlive stores over numbers.
    pub(super) fn sharpen_facts(&mut self) {
        for index in 0..self.path.facts.len() {
            let Fact { ref key, reads, value } = self.path.facts[index];
            if key.is_load() && reads.meets(Places::NUMBERS) {
                self.path.facts[index].reads = reads.holding(self.types(value));
            }
        }
    }

    fn recall(&self, key: &Key) -> Option<Val> {
        self.path.facts.iter().find(|fact| fact.key == *key).map(|fact| fact.value)
    }

    fn remember(&mut self, fact: Fact) {
        if self.path.facts.len() == MAX_FACTS {
            self.path.facts.remove(0);
        }
        self.path.facts.push(fact);
    }

    pub(super) fn load(&mut self, slot: Slot) -> Val {
        self.read(slot.load())
    }

    /// Loads the result of `op`. Where it has only found small ints it expects one, which then needs no counting.
    pub(super) fn fetch(&mut self, op: &plan::Op, slot: Slot) -> Val {
        let (value, found) = (self.load(slot), op.seen().updated());
        if found.only(IMMEDIATE) && self.rep(value) == Rep::Tagged && !op.seen().has(Seen::GENERIC) {
            let is_immediate = self.is(value, found.or(TypeSet::SMALL_INT));
            self.require(is_immediate, true, Reason::Type);
        }
        value
    }

    /// Stores `value` for `op`.
    pub(super) fn store(&mut self, op: &plan::Op, mut slot: Slot, value: Val) {
        let seen = op.seen();
        if slot.writes == Places::ELEMENTS && seen.updated().only(NUMBER_TAGS) && !seen.has(Seen::GENERIC) {
            let old = self.load(slot);
            let tags = [IMMEDIATE, NUMBER_TAGS.without(IMMEDIATE)].into_iter().find(|&tags| seen.updated().only(tags));
            let is_number = self.is(old, tags.unwrap_or(NUMBER_TAGS));
            self.require(is_number, true, Reason::Type);
            slot.writes = Places::NUMBERS;
        }
        self.sharpen_facts();

        let wide = seen.updated().or(seen.d()).meets(TypeSet::WIDE_INT);
        let usually = match seen.updated() {
            found if found.only(IMMEDIATE) => Replaced::Immediate,
            found if found.meets(TypeSet::SMALL_INT) || seen.has(Seen::SHARED_BOX) => Replaced::Anything,
            _ => Replaced::SoleBox,
        };
        let value = if self.rep(value) == Rep::Bool { self.widen(value) } else { value };
        let key = Key::of(&slot.load());
        let mut old = self.recall(&key).map_or(TypeSet::ANY, |old| self.types(old));
        let same_slot = |inst: &Inst| {
            inst.args[0] == slot.address && matches!(inst.op, Op::Store { offset, .. } if offset == slot.offset)
        };
        if let Some(position) = self.unseen_stores.iter().position(|&store| same_slot(&self.graph[store])) {
            let overwritten = self.unseen_stores.remove(position);
            self.graph[self.path.block].insts.retain(|&inst| inst != overwritten);
            if let Op::Store { old: older, .. } = self.graph[overwritten].op {
                old = older;
            }
        }
        // Another store to what may be the same slot was told what it holds, so the earlier one has to stay.
        self.unseen_stores.retain(|&store| !self.graph[store].writes.meets(slot.reads));
        let op = Op::Store { offset: slot.offset, old, new: self.types(value), wide, usually };
        let is_small_constant = self.graph.constant(value).is_some() && self.types(value) == TypeSet::SMALL_INT;
        let stored = if is_small_constant || self.rep(value) == Rep::Tagged { self.tagged(value) } else { value };
        let store =
            self.emit(Inst::new(op, Rep::None, &[slot.address, stored]).held_by(slot.holder).writing(slot.writes));
        // Only a raw value's store can be dropped without a thought for who holds what.
        if self.rep(value) != Rep::Tagged && slot.holder.is_none() {
            self.unseen_stores.push(store);
        }
        self.note_content(slot, value);
    }

    /// Notes that `slot` now holds `value`.
    pub(super) fn note_content(&mut self, slot: Slot, value: Val) {
        let value = if self.rep(value) == Rep::Bool { self.widen(value) } else { value };
        self.remember(Fact { key: Key::of(&slot.load()), reads: slot.reads, value });
    }

    /// A field, to be read.
    pub(super) fn field(&mut self, address: Val, offset: usize, width: Width) -> Inst {
        Inst::new(Op::Peek { offset: offset as i32, width }, Rep::Int, &[address]).within(width.range())
    }

    /// A field that does not change.
    pub(super) fn peek(&mut self, address: Val, offset: usize, width: Width) -> Val {
        let field = self.field(address, offset, width);
        self.pure(field)
    }

    pub(super) fn poke(&mut self, address: Val, offset: usize, width: Width, value: Val) {
        self.emit(Inst::new(Op::Poke { offset: offset as i32, width }, Rep::None, &[address, value]));
    }

    /// A field of the ledger node of `value`, which has `tag`. Only a mapping's changes while the value is shared.
    pub(super) fn node_field(&mut self, value: Val, tag: Tag, offset: usize, width: Width) -> Val {
        if self.rep(value) != Rep::Tagged {
            // The path has ended.
            return self.int(0);
        }
        if let Some(known) = self.known_field(value, offset) {
            return self.int(known as i64);
        }
        let limits = self.machine.limits();
        let longest = match tag {
            Tag::Array => limits.elements,
            Tag::Mapping => limits.keys,
            Tag::Box => limits.buffer_bytes,
            _ => limits.string_bytes,
        };
        let range =
            if offset == offset_of!(Node, len) && tag != Tag::Closure { (0, longest.into()) } else { width.range() };
        let field =
            Inst::new(Op::Node { tag: tag as u8, offset: offset as u8, width }, Rep::Int, &[value]).within(range);
        self.read(field.reading(if tag == Tag::Mapping { Places::SHAPES } else { Places::NONE }))
    }

    /// A field of the node of a constant string, or of a container that this code has made.
    fn known_field(&self, value: Val, offset: usize) -> Option<usize> {
        let (len, members) = (offset_of!(Node, len), offset_of!(Node, members));
        match self.graph[value].op {
            Op::Allocate { kind: kind @ (Kind::Array | Kind::Class), len: slots, .. }
                if offset == len || offset == members =>
            {
                Some(if (kind == Kind::Class) == (offset == members) { slots.into() } else { 0 })
            }
            _ if offset == len => self.known_text(value).map(str::len),
            _ if offset == offset_of!(Node, state) => {
                let simple = self.known_text(value).map(|_| self.machine.is_simple(self.constants[&value]))?;
                Some(usize::from(Node::INTERNED | if simple { Node::SIMPLE } else { 0 }))
            }
            _ => None,
        }
    }

    pub(super) fn len(&mut self, value: Val, tag: Tag) -> Val {
        self.node_field(value, tag, offset_of!(Node, len), Width::U32)
    }

    /// The address of the payload.
    pub(super) fn payload(&mut self, value: Val, tag: Tag) -> Val {
        let (base, words) =
            (self.int(self.addresses.base as i64), self.node_field(value, tag, offset_of!(Node, data), Width::U32));
        let start = self.scaled(base, words, 2);
        if tag != Tag::String {
            return start;
        }
        let odd_bytes = self.node_field(value, tag, offset_of!(Node, members), Width::U16);
        self.int_op(Operator::Add, start, odd_bytes)
    }

    /// Whether a string has one of the `Node` flags. An answer of no may be out of date for `INTERNED`.
    pub(super) fn has_flag(&mut self, string: Val, flag: u8) -> Val {
        let state = self.node_field(string, Tag::String, offset_of!(Node, state), Width::U8);
        self.has_bits(state, flag.into())
    }

    pub(super) fn expect_simple_string(&mut self, value: Val) {
        self.expect_type(value, TypeSet::STRING);
        let simple = self.has_flag(value, Node::SIMPLE);
        self.expect(simple, true, Reason::Text);
    }

    /// A field of the MOI node of the object whose handle has these bits.
    pub(super) fn object_field(&mut self, object: Val, offset: usize) -> Val {
        let index = self.int(self.addresses.objects as i64);
        let node = self.scaled(index, object, 1);
        let field = self.field(node, offset, Width::U32);
        // The others change when the object is retired, which its flags show first, or migrates, if it is not running.
        self.read(field.reading(match offset {
            _ if offset == offset_of!(ObjectNode, flags) => Places::OBJECTS,
            _ if self.frames.first().is_some_and(|frame| frame.scope.object == object) => Places::NONE,
            _ => Places::CODE,
        }))
    }

    pub(super) fn has_object_flags(&mut self, object: Val, flags: u32) -> Val {
        let all = self.object_field(object, offset_of!(ObjectNode, flags));
        self.has_bits(all, flags.into())
    }
}
