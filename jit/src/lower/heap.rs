//! Counting, storing and allocating.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, InstBuilder, types};
use hauki_interp::isa::{Operator, TypeSet};
use hauki_interp::native::helpers::Helper;
use hauki_interp::native::{Header, Kind, Node, class_units, size_class};
use hauki_interp::{Tag, Value};

use super::control::tags_of;
use super::numbers::NUMBER;
use super::{Lowering, TRUSTED};
use crate::ssa::{IMMEDIATE, Inst, NUMBER_TAGS, Rep, Replaced, Val, Width};

pub(super) const DATA: i32 = offset_of!(Node, data) as i32;

/// The one tag that the counted values of these types have.
fn sole_tag(types: TypeSet) -> Option<u8> {
    Some(tags_of(types.without(IMMEDIATE))).filter(|tags| tags.is_power_of_two()).map(|tags| tags.ilog2() as u8)
}

/// What a store replaces.
#[derive(Clone, Copy)]
pub(super) struct Old {
    pub types: TypeSet,
    pub usually: Replaced,
}

impl Lowering<'_> {
    /// The ledger node of a handle, as an address and a displacement.
    pub(super) fn node(&mut self, handle: ir::Value, tag: Option<u8>) -> (ir::Value, i32) {
        match tag {
            Some(tag) if tag != Tag::Box as u8 => self.node_beside(handle, tag),
            _ => {
                let bare = self.b.ins().band_imm_u(handle, i64::from(Value::INDEX));
                self.node_beside(bare, 0)
            }
        }
    }

    /// As `node`, for a handle of one of these `types`.
    pub(super) fn node_among(&mut self, handle: ir::Value, types: TypeSet) -> (ir::Value, i32) {
        if types.without(IMMEDIATE) == TypeSet::FLOAT {
            return self.node_beside(handle, Tag::Box as u8);
        }
        self.node(handle, sole_tag(types))
    }

    /// As `node`, for a handle that has nothing but `tag` beside its index.
    fn node_beside(&mut self, handle: ir::Value, tag: u8) -> (ir::Value, i32) {
        let (base, doubled) = (self.word(self.target.addresses.base as i64), self.b.ins().ishl_imm_u(handle, 1));
        (self.b.ins().iadd(base, doubled), -2 * i32::from(tag))
    }

    pub(super) fn block_address(&mut self, data: ir::Value) -> ir::Value {
        let (base, bytes) = (self.word(self.target.addresses.base as i64), self.b.ins().ishl_imm_u(data, 2));
        self.b.ins().iadd(base, bytes)
    }

    /// Takes `free`, the first node, off the free list, and gives its address.
    pub(super) fn pop_node(&mut self, free: ir::Value) -> ir::Value {
        let ((node, _), (base, head)) = (self.node(free, Some(0)), self.header_field(offset_of!(Header, free_node)));
        let next = self.b.ins().load(types::I32, TRUSTED, node, DATA);
        self.b.ins().store(TRUSTED, next, base, head);
        node
    }

    /// Goes on in `done` unless `value` is counted.
    fn skip_immediate(&mut self, value: ir::Value, types: TypeSet, done: ir::Block) {
        if types.meets(IMMEDIATE) {
            let counted = self.new_block();
            self.branch_on_type(value, types.and(IMMEDIATE), types, [done, counted]);
            self.b.switch_to_block(counted);
        }
    }

    fn add_to_count(&mut self, value: ir::Value, types: TypeSet, change: i64) -> ir::Value {
        let (node, displacement) = self.node_among(value, types);
        let count = self.b.ins().load(types::I32, TRUSTED, node, displacement);
        let count = self.b.ins().iadd_imm_s(count, change);
        self.b.ins().store(TRUSTED, count, node, displacement);
        count
    }

    pub(super) fn retain(&mut self, value: Val, types: TypeSet) {
        if types.without(IMMEDIATE) == TypeSet::NONE {
            return;
        }
        let value = self.value(value);
        if !types.meets(IMMEDIATE) {
            self.add_to_count(value, types, 1);
            return;
        }
        let done = self.new_block();
        self.skip_immediate(value, types, done);
        self.add_to_count(value, types, 1);
        self.go_to(done);
    }

    pub(super) fn release(&mut self, value: ir::Value, types: TypeSet) {
        if types.without(IMMEDIATE) == TypeSet::NONE {
            return;
        }
        let is_number = types.only(TypeSet::NUMBER);
        let (done, dead) = (self.new_block(), if is_number { self.new_block() } else { self.cold_block() });
        self.skip_immediate(value, types, done);
        let count = self.add_to_count(value, types, -1);
        self.b.ins().brif(count, done, &[], dead, &[]);
        self.b.switch_to_block(dead);
        if is_number {
            self.free_number(value, types, done);
        }
        self.call_preserving(Helper::Free, &[value]);
        self.go_to(done);
    }

    /// Puts a dead number on the free list and goes to `done`, unless it is interned.
    fn free_number(&mut self, number: ir::Value, types: TypeSet, done: ir::Block) {
        let ((node, at), plain, interned) = (self.node_among(number, types), self.new_block(), self.cold_block());
        let state_at = at + offset_of!(Node, state) as i32;
        let state = self.peek(node, state_at, Width::U8);
        let is_interned = self.has_bits(state, Node::INTERNED.into());
        self.b.ins().brif(is_interned, interned, &[], plain, &[]);
        self.b.switch_to_block(plain);
        let (base, head) = self.header_field(offset_of!(Header, free_node));
        let (next, free) = (self.peek(base, head, Width::U32), self.word(Kind::Free as i64));
        let untagged = self.b.ins().band_imm_u(number, i64::from(Value::INDEX));
        self.poke(node, state_at, Width::U8, free);
        self.poke(node, at + DATA, Width::U32, next);
        self.poke(base, head, Width::U32, untagged);
        self.b.ins().jump(done, &[]);
        self.b.switch_to_block(interned);
    }

    /// Stores an owned, tagged value.
    fn replace(&mut self, (address, offset): (ir::Value, i32), old: Old, new: ir::Value) {
        let may_count = old.types.without(IMMEDIATE) != TypeSet::NONE;
        let previous = may_count.then(|| self.peek(address, offset, Width::U32));
        self.poke(address, offset, Width::U32, new);
        match previous {
            Some(previous) if old.usually == Replaced::Immediate => {
                let (done, counted) = (self.new_block(), self.cold_block());
                self.branch_on_type(previous, IMMEDIATE, old.types, [done, counted]);
                self.b.switch_to_block(counted);
                self.call_preserving(Helper::Release, &[previous]);
                self.go_to(done);
            }
            Some(previous) => self.release(previous, old.types),
            None => {}
        }
    }

    pub(super) fn store(&mut self, inst: &Inst, offset: i32, old: Old, new: TypeSet, wide: bool) {
        let [address, value] = self.operands(inst);
        let (slot, stored) = ((address, offset), &self.graph[inst.args[1]]);
        match (stored.rep, new) {
            (Rep::Tagged, _) => self.replace(slot, old, value),
            (Rep::Float, _) => self.store_box(slot, old, Kind::Float, value),
            (_, TypeSet::SMALL_INT) => {
                let tagged = self.tag_small(value);
                self.replace(slot, old, tagged);
            }

            _ => {
                let (small, done) = (self.new_block(), self.new_block());
                let large = if wide { self.new_block() } else { self.cold_block() };
                let fits = self.fits_small(value);
                self.b.ins().brif(fits, small, &[], large, &[]);
                self.b.switch_to_block(large);
                if wide {
                    self.store_box(slot, old, Kind::Int, value)
                } else {
                    self.store_box_by_helper(slot, Kind::Int, value)
                }
                self.b.ins().jump(done, &[]);
                self.b.switch_to_block(small);
                let tagged = self.tag_small(value);
                self.replace(slot, old, tagged);
                self.go_to(done);
            }
        }
    }

    /// Stores a wide int or float, over the box that is there if nothing else holds it.
    fn store_box(&mut self, slot: (ir::Value, i32), old: Old, kind: Kind, number: ir::Value) {
        let same_kind = if kind == Kind::Float { TypeSet::FLOAT } else { TypeSet::WIDE_INT };
        if !old.types.meets(same_kind) || old.usually == Replaced::Immediate {
            let boxed = self.new_box(kind, number);
            return self.replace(slot, old, boxed);
        }
        let (is_box, is_sole, done) = (self.new_block(), self.new_block(), self.new_block());
        let other = if old.usually == Replaced::SoleBox { self.cold_block() } else { self.new_block() };
        let previous = self.peek(slot.0, slot.1, Width::U32);
        self.branch_on_tags(previous, 1 << Tag::Box as u8, tags_of(old.types), [is_box, other]);
        self.b.switch_to_block(other);
        if old.usually == Replaced::SoleBox {
            self.store_box_by_helper(slot, kind, number);
        } else {
            let boxed = self.new_box(kind, number);
            self.replace(slot, old, boxed);
        }
        self.b.ins().jump(done, &[]);
        self.b.switch_to_block(is_box);
        let (node, displacement) = self.node_among(previous, old.types.and(NUMBER_TAGS));
        let state = self.peek(node, displacement, Width::U64);
        let sole = self.b.ins().icmp_imm_u(IntCC::Equal, state, Node::sole(kind) as i64);
        self.b.ins().brif(sole, is_sole, &[], other, &[]);
        self.b.switch_to_block(is_sole);
        self.b.ins().store(TRUSTED, number, node, displacement + NUMBER);
        self.go_to(done);
    }

    fn store_box_by_helper(&mut self, (address, offset): (ir::Value, i32), kind: Kind, number: ir::Value) {
        let args = [self.b.ins().iadd_imm_s(address, i64::from(offset)), self.word(kind as i64), self.bits_of(number)];
        self.call_preserving(Helper::StoreBox, &args);
    }

    /// Whether a helper adds an element to an array that may be changed in place.
    pub(super) fn is_push(&self, inst: &Inst, helper: Helper) -> bool {
        matches!(helper, Helper::SpendingBinary | Helper::Update)
            && inst.types == TypeSet::ARRAY
            && self.graph.constant(inst.args[2]) == Some(Operator::Push as i64)
    }

    /// Adds the element in line if the array has one holder and room for it.
    pub(super) fn push(&mut self, inst: &Inst, helper: Helper) -> ir::Value {
        /// The elements that fit in a block, by its size class.
        static ROOM: [u32; 256] = {
            let (mut room, mut class) = ([0; 256], 0);
            while class < room.len() {
                let elements = class_units(class as u8) * 2;
                room[class] = if elements > u32::MAX as usize { u32::MAX } else { elements as u32 };
                class += 1;
            }
            room
        };
        let ([place, element], other, done) = (self.operands(inst), self.new_block(), self.new_block());
        let array = if helper == Helper::Update { self.peek(place, 0, Width::U32) } else { place };
        let (node, at) = self.node(array, Some(Tag::Array as u8));
        let field = |offset: usize| at + offset as i32;
        let count = self.peek(node, field(offset_of!(Node, count)), Width::U32);
        let len = self.peek(node, field(offset_of!(Node, len)), Width::U32);
        let (class, rooms) = (
            self.peek(node, field(offset_of!(Node, class)), Width::U8),
            self.word(ROOM.as_ptr().expose_provenance() as i64),
        );
        let room = self.word_at(rooms, class);
        let (one, room, most) =
            (self.word(1), self.peek(room, 0, Width::U32), self.word(self.target.addresses.most_elements.into()));
        for (relation, a, b) in
            [(IntCC::Equal, count, one), (IntCC::UnsignedLessThan, len, room), (IntCC::UnsignedLessThan, len, most)]
        {
            let (holds, next) = (self.b.ins().icmp(relation, a, b), self.new_block());
            self.b.ins().brif(holds, next, &[], other, &[]);
            self.b.switch_to_block(next);
        }
        let (data, longer) = (self.peek(node, at + DATA, Width::U32), self.b.ins().iadd_imm_s(len, 1));
        let first = self.block_address(data);
        let end = self.word_at(first, len);
        self.poke(end, 0, Width::U32, element);
        self.poke(node, field(offset_of!(Node, len)), Width::U32, longer);
        self.retain(inst.args[1], self.graph[inst.args[1]].types);
        if helper == Helper::Update {
            self.add_to_count(array, TypeSet::ARRAY, 1);
        }
        self.b.ins().jump(done, &[array.into()]);
        self.b.switch_to_block(other);
        let grown = self.call_helper(inst, helper, 0);
        self.join(done, grown)
    }

    /// A node and a block from the free lists.
    pub(super) fn allocate(&mut self, inst: &Inst, kind: Kind, len: u8, words: u8) -> ir::Value {
        let (class, tag) = (size_class(words.div_ceil(2).into()), sole_tag(inst.types).unwrap_or_default());
        let (members, elements) = if kind == Kind::Class { (len, 0) } else { (0, len) };
        let state = Node::sole(kind)
            | u64::from(class) << (8 * offset_of!(Node, class))
            | u64::from(members) << (8 * offset_of!(Node, members));
        let (has_node, ready, empty, done) = (self.new_block(), self.new_block(), self.cold_block(), self.new_block());
        let (base, nodes) = self.header_field(offset_of!(Header, free_node));
        let (_, blocks) = self.header_field(offset_of!(Header, free_blocks) + usize::from(class) * size_of::<u32>());
        let free = self.peek(base, nodes, Width::U32);
        self.b.ins().brif(free, has_node, &[], empty, &[]);
        self.b.switch_to_block(has_node);
        let data = self.peek(base, blocks, Width::U32);
        self.b.ins().brif(data, ready, &[], empty, &[]);

        self.coldly(empty, |this| {
            let args = [tag.into(), state as i64, elements.into(), words.into()].map(|n| this.word(n));
            let made = this.ask_preserving(Helper::Allocate, &args, Width::U32);
            this.exit_if_failed(inst, made);
            this.b.ins().jump(done, &[made.into()]);
        });

        self.b.switch_to_block(ready);
        let (node, block) = (self.pop_node(free), self.block_address(data));
        let next = self.b.ins().load(types::I32, TRUSTED, block, 0);
        self.b.ins().store(TRUSTED, next, base, blocks);
        let (state, elements) = (self.word(state as i64), self.word(elements.into()));
        self.poke(node, 0, Width::U64, state);
        self.poke(node, offset_of!(Node, len) as i32, Width::U32, elements);
        self.poke(node, DATA, Width::U32, data);
        let handle = self.b.ins().iadd_imm_s(free, i64::from(tag));
        self.join(done, handle)
    }
}
