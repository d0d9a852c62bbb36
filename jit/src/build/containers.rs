//! Elements, members and iteration.

use std::mem::offset_of;

use hauki_interp::isa::{Operator, TypeSet};
use hauki_interp::native::helpers::Helper;
use hauki_interp::native::{Header, Node};
use hauki_interp::plan::{self, OpKind, Operand, Relation, Seen};
use hauki_interp::{Tag, Value};

use super::Builder;
use super::invariants::Source;
use super::memory::Slot;
use crate::Reason;
use crate::ssa::{DEFINED_INT, Inst, Op, Places, Rep, Search, Val, Width};

/// Arrays and class instances share a tag, and each has none of the other's slots.
pub(super) const TAG_3: TypeSet = TypeSet::ARRAY.or(TypeSet::CLASS);

impl Builder<'_, '_> {
    /// The type of container that gets the fast path: the first of `choices` that the operation has seen.
    fn container_type(&mut self, op: &plan::Op, choices: &[TypeSet]) -> Option<TypeSet> {
        let likely = self.likely(self.get(op.b), op.seen().b());
        let chosen = choices.iter().copied().find(|&choice| likely.meets(choice))?;
        self.tolerant |= likely != chosen;
        Some(chosen)
    }

    /// Expects `c` to be an int from 0 up to `len`, and gives it.
    fn position(&mut self, op: &plan::Op, len: Val, reason: Reason) -> Val {
        let key = self.operand(op.c());
        let position = self.expect_int(key, op.seen().c().without(TypeSet::WIDE_INT));
        let inside = self.below(position, len);
        self.expect(inside, true, reason);
        position
    }

    pub(super) fn element(&mut self, array: Val, position: Val) -> Slot {
        self.graph.refine(array, self.path.block, TypeSet::ARRAY);
        let first = self.payload(array, Tag::Array);
        match self.graph.constant(position).and_then(|position| i32::try_from(position.checked_mul(4)?).ok()) {
            Some(offset) => Slot::inside(array, first, offset, Places::ELEMENTS),
            None => Slot::inside(array, self.scaled(first, position, 2), 0, Places::ELEMENTS),
        }
    }

    fn array_slot(&mut self, op: &plan::Op) -> Slot {
        let array = self.get(op.b);
        self.expect_type(array, TAG_3);
        let len = self.len(array, Tag::Array);
        let position = self.position(op, len, Reason::Error);
        self.element(array, position)
    }

    /// The slot of `b[c]` in a mapping. If the key is missing, it is the header's nil.
    fn mapping_slot(&mut self, op: &plan::Op) -> Slot {
        let (mapping, key) = (self.get(op.b), self.operand(op.c()));
        self.expect_type(mapping, TypeSet::MAPPING);
        let (seen, likely) = (op.seen(), self.likely(key, op.seen().c()));
        if self.rep(key) == Rep::Tagged
            && [TypeSet::STRING, TypeSet::SMALL_INT].contains(&likely)
            && !seen.has(Seen::GENERIC)
        {
            let as_before = self.is(key, likely);
            self.require(as_before, true, Reason::Type);
        }
        let (mapping, key) = (self.tagged(mapping), self.tagged(key));
        let fixed = self.graph.constant_key(key);
        let stays = op.seen().has(Seen::RAN) && !op.seen().has(Seen::MOVED) && matches!(op.c(), Operand::Constant(_));

        let [loose, small, large] = [Seen::LOOSE_KEY, Seen::SMALL_TABLE, Seen::LARGE_TABLE].map(|mark| seen.has(mark));
        let anywhere = Search::Anywhere { key: self.types(key), loose, small: small || !large, large: large || !small };
        let find = Op::Find(if stays && fixed.is_some() { Search::At(op.hint.get()) } else { anywhere });
        let address = self.read(Inst::new(find, Rep::Int, &[mapping, key]).reading(Places::SHAPES));
        Slot::inside(mapping, address, 0, fixed.map_or(Places::ENTRIES, |key| Places::entry(key as u32)))
    }

    /// The slot that a store to `b[c]` changes. A missing key is `added` here, or else left to the general form.
    fn written_slot(&mut self, op: &plan::Op, container: TypeSet, added: bool) -> Slot {
        if container == TypeSet::ARRAY {
            return self.array_slot(op);
        }
        let (mut slot, header) = (self.mapping_slot(op), self.header());
        let absent = self.plus(header, offset_of!(Header, absent) as i64);
        let missing = self.compare(Relation::Eq, slot.address, absent);
        if !added || !op.seen().has(Seen::ODD) {
            self.tolerant |= op.seen().has(Seen::ODD);
            self.expect(missing, false, Reason::Key);
            return slot;
        }
        let others = std::mem::take(&mut self.fallbacks);
        self.fallbacks = Vec::from_iter(self.fork(missing, false, false));
        slot.address = self.or_else(slot.address, |this| {
            let operands = [this.get(op.b), this.operand(op.c())];
            let insert = this.attempt(Helper::Insert, &operands, None);
            this.emit(Inst { rep: Rep::Int, ..insert.typed(DEFINED_INT).writing(Places::SHAPES) })
        });
        self.fallbacks = others;
        slot
    }

    /// The address of byte `c` of the string or buffer `b`.
    fn byte_address(&mut self, op: &plan::Op, container: TypeSet) -> Val {
        let (bytes, is_text) = (self.get(op.b), container == TypeSet::STRING);
        if is_text {
            self.expect_simple_string(bytes)
        } else {
            self.expect_type(bytes, container)
        }
        let tag = if is_text { Tag::String } else { Tag::Box };
        let len = self.len(bytes, tag);
        let position = self.position(op, len, if is_text { Reason::Text } else { Reason::Error });
        let first = self.payload(bytes, tag);
        self.int_op(Operator::Add, first, position)
    }

    /// The byte of a string at a `position` that is inside it.
    pub(super) fn byte_of(&mut self, string: Val, position: Val) -> Val {
        let first = self.payload(string, Tag::String);
        let address = self.int_op(Operator::Add, first, position);
        let byte = self.field(address, 0, Width::U8).held_by(Some(string));
        self.pure(byte)
    }

    /// Stores an int in the buffer `b`. One that is no byte is an error.
    fn store_byte(&mut self, op: &plan::Op, address: Val, byte: Val) {
        let limit = self.int(256);
        let fits = self.below(byte, limit);
        self.require(fits, true, Reason::Error);
        let poke = Inst::new(Op::Poke { offset: 0, width: Width::U8 }, Rep::None, &[address, byte]);
        self.emit(poke.held_by(Some(self.get(op.b))).writing(Places::BYTES));
    }

    pub(super) fn index(&mut self, op: &plan::Op) {
        let element = match self
            .container_type(op, &[TypeSet::ARRAY, TypeSet::MAPPING, TypeSet::STRING, TypeSet::BUFFER])
        {
            Some(TypeSet::ARRAY) => {
                let slot = self.array_slot(op);
                let (element, source) =
                    (self.fetch(op, slot), Source::Element { array: self.get(op.b), position: self.operand(op.c()) });
                self.note_source(element, source);
                Some(element)
            }
            Some(TypeSet::MAPPING) => {
                let slot = self.mapping_slot(op);
                Some(self.fetch(op, slot))
            }
            Some(container) => {
                self.tolerant |= op.seen().has(Seen::ODD);
                let address = self.byte_address(op, container);
                let byte = self.field(address, 0, Width::U8).held_by(Some(self.get(op.b)));
                Some(self.read(byte.reading(if container == TypeSet::STRING { Places::NONE } else { Places::BYTES })))
            }
            None => None,
        };
        match element {
            Some(element) => self.set(op.a, element),
            None => self.give_up(),
        }
        if self.needs_general() {
            let (container, key) = (self.get(op.b), self.operand(op.c()));
            let call = self.attempt(Helper::Index, &[container, key], None);
            let is_text = self.types(container).only(TypeSet::STRING.or(TypeSet::BUFFER));
            let (holder, types) = (Some(call.args[0]), if is_text { TypeSet::SMALL_INT } else { TypeSet::ANY });
            let element = self.emit(call.held_by(holder).reading(Places::CONTAINERS).typed(types));
            self.set(op.a, element);
        }
    }

    /// What a general store to `b[c]` can change.
    fn store_effects(&self, op: &plan::Op) -> Places {
        match self.types(self.get(op.b)) {
            TypeSet::STRING => Places::NONE,
            TypeSet::BUFFER => Places::BYTES,
            TypeSet::MAPPING if op.kind == OpKind::SetIndex => Places::MAPPINGS,
            _ => Places::CONTAINERS,
        }
    }

    pub(super) fn set_index(&mut self, op: &plan::Op) {
        let done = op.target(self.frame().index);
        match self.container_type(op, &[TypeSet::ARRAY, TypeSet::MAPPING, TypeSet::BUFFER]) {
            Some(TypeSet::BUFFER) => {
                let (address, value) = (self.byte_address(op, TypeSet::BUFFER), self.operand(op.d()));
                let byte = self.expect_int(value, TypeSet::NONE);
                self.store_byte(op, address, byte);
            }
            Some(container) => {
                let (slot, value) = (self.written_slot(op, container, true), self.operand(op.d()));
                self.store(op, slot, value);
            }
            None => self.give_up(),
        }
        self.set(op.a, self.nil);
        self.goto(done);
        if self.needs_general() {
            let operands = [self.get(op.b), self.operand(op.c()), self.operand(op.d())];
            let types = if self.types(operands[0]).meets(TypeSet::STRING) { TypeSet::INT } else { TypeSet::NIL };
            let call = self.attempt(Helper::SetIndex, &operands, None);
            let result = self.emit(call.writing(self.store_effects(op)).typed(types));
            self.set(op.a, result);
            let is_done = self.is(result, TypeSet::NIL);
            let other = self.fork(is_done, true, !op.seen().b().meets(TypeSet::STRING));
            self.goto(done);
            self.go_on(other);
        }
    }

    pub(super) fn update_index(&mut self, op: &plan::Op) {
        match self.container_type(op, &[TypeSet::ARRAY, TypeSet::MAPPING, TypeSet::BUFFER]) {
            Some(TypeSet::BUFFER) => {
                let (address, operand) = (self.byte_address(op, TypeSet::BUFFER), self.operand(op.d()));
                let old = self.field(address, 0, Width::U8).held_by(Some(self.get(op.b)));
                let old = self.read(old.reading(Places::BYTES));
                let operands = [(old, TypeSet::SMALL_INT), (operand, self.likely(operand, op.seen().d()))];
                match self.numeric(op.operator, operands).filter(|&new| self.rep(new) == Rep::Int) {
                    Some(new) => {
                        self.store_byte(op, address, new);
                        self.set(op.a, new);
                    }
                    None => self.give_up(),
                }
            }
            Some(container) => {
                // The key must not be added by an update that then fails.
                let counts = matches!(op.operator, Operator::Append | Operator::Step | Operator::Sub | Operator::Or);
                let operand = self.operand(op.d());
                if counts && container == TypeSet::MAPPING && op.seen().d().only(TypeSet::INT) && !self.tolerant {
                    self.expect_type(operand, op.seen().d());
                }
                let slot = self.written_slot(op, container, counts && self.types(operand).only(TypeSet::INT));
                self.update(op, slot);
            }
            None => self.give_up(),
        }
        if self.needs_general() {
            let operands = [self.get(op.b), self.operand(op.c()), self.operand(op.d())];
            let call = self.attempt(Helper::UpdateIndex, &operands, Some(op.operator as u8));
            let new = self.emit(call.writing(self.store_effects(op)));
            self.set(op.a, new);
        }
    }

    pub(super) fn member_operation(&mut self, op: &plan::Op) {
        let instance = self.get(op.b);
        let has_slots = self.is(instance, TAG_3);
        self.require(has_slots, true, Reason::Error);
        let (members, index) =
            (self.node_field(instance, Tag::Array, offset_of!(Node, members), Width::U16), self.int(op.x.into()));
        // One check of the size that the instances have had covers all their members.
        let usual = op.hint.get();
        if u32::from(usual) > op.x && !op.seen().has(Seen::GENERIC) {
            let usual = self.int(usual.into());
            let as_large = self.compare(Relation::Ge, members, usual);
            self.require(as_large, true, Reason::Type);
        }
        let inside = self.below(index, members);
        self.require(inside, true, Reason::Error);
        let first = self.payload(instance, Tag::Array);
        let slot = Slot::inside(instance, first, op.x as i32 * size_of::<Value>() as i32, Places::member(op.x));
        match op.kind {
            OpKind::Member => {
                let value = self.fetch(op, slot);
                self.set(op.a, value);
            }
            OpKind::SetMember => {
                let value = self.operand(op.d());
                self.store(op, slot, value);
                self.set(op.a, self.nil);
            }
            _ => self.update(op, slot),
        }
    }

    pub(super) fn next(&mut self, op: &plan::Op) {
        let sequence = self.get(op.b);
        let seen = if self.tolerant { TypeSet::ANY } else { op.seen().b() };
        let likely = self.likely(sequence, seen).and(TypeSet::ARRAY.or(TypeSet::STRING));
        if likely.meets(TypeSet::STRING) && likely.meets(TypeSet::ARRAY) {
            let is_text = self.is(sequence, TypeSet::STRING);
            let other = self.fork(is_text, true, false);
            self.next_in(op, TypeSet::STRING, Reason::Error);
            self.goto_next();
            self.go_on(other);
            return self.next_in(op, TypeSet::ARRAY, Reason::Error);
        }
        self.next_in(op, if likely == TypeSet::STRING { likely } else { TypeSet::ARRAY }, Reason::Type);
    }

    /// `NEXT` on a sequence of one type. Any other exits for this `reason`.
    fn next_in(&mut self, op: &plan::Op, types: TypeSet, reason: Reason) {
        let Operand::Slot(counter) = op.c() else { return self.bail(Reason::Error) };
        let (sequence, position, is_text) = (self.get(op.b), self.get(counter), types == TypeSet::STRING);
        // An int that is not small is past the end, where it is an error.
        let is_int = if self.rep(position) == Rep::Tagged { TypeSet::SMALL_INT } else { TypeSet::INT };
        for (value, types, reason) in [(sequence, types, reason), (position, is_int, Reason::Error)] {
            let condition = self.is(value, types);
            self.require(condition, true, reason);
        }
        if is_text {
            let simple = self.has_flag(sequence, Node::SIMPLE);
            self.require(simple, true, Reason::Error);
        }
        let (position, len) =
            (self.raw_int(position), self.len(sequence, if is_text { Tag::String } else { Tag::Array }));
        let inside = self.below(position, len);
        let [ended, went_on] = [Seen::JUMPED, Seen::RAN].map(|mark| op.seen().has(mark) || !self.trusts_coverage());
        if let Some(past_end) = self.fork(inside, true, !ended) {
            let within = self.resume(past_end);
            let small = self.is(position, TypeSet::SMALL_INT);
            self.require(small, true, Reason::Error);
            if ended {
                self.goto(op.target(self.frame().index))
            } else {
                self.bail(Reason::Unreached)
            }
            self.resume(within);
        }
        if !went_on {
            self.bail(Reason::Unreached);
        }
        let element = if is_text {
            self.byte_of(sequence, position)
        } else {
            let slot = self.element(sequence, position);
            self.fetch(op, slot)
        };
        let following = self.plus(position, 1);
        self.set(counter, following);
        self.set(op.a, element);
    }
}
