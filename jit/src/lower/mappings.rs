//! Finding a key in a mapping.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, InstBuilder, MemFlagsData, types};
use hauki_interp::isa::TypeSet;
use hauki_interp::native::helpers::Helper;
use hauki_interp::native::mapping::{KEYS, MIN_CAPACITY, MULTIPLIER, SCANNED};
use hauki_interp::native::{EXACT_CLASSES, Header, Node};
use hauki_interp::{Tag, Value};

use super::control::tags_of;
use super::heap::DATA;
use super::{Lowering, TRUSTED};
use crate::ssa::{Inst, Search, Val, Width};

const WORD: i32 = size_of::<Value>() as i32;
const FIRST_KEY: i32 = KEYS as i32 * WORD;

/// A search that is being lowered.
#[derive(Clone, Copy)]
struct Table {
    words: ir::Value,
    capacity: ir::Value,
    /// Takes the slot.
    done: ir::Block,
}

impl Lowering<'_> {
    pub(super) fn find(&mut self, inst: &Inst, search: Search) -> ir::Value {
        let [mapping, given] = self.operands(inst);
        let mut key = given;
        if let Search::Anywhere { key: types, loose, .. } = search {
            key = self.interned(inst.args[1], types, loose);
        }
        let (node, displacement) = self.node(mapping, Some(Tag::Mapping as u8));
        let data = self.peek(node, displacement + DATA, Width::U32);
        let (words, done) = (self.block_address(data), self.new_block());
        let table = Table { words, capacity: self.peek(words, WORD, Width::U32), done };
        let by_helper = |this: &mut Self| {
            let slot = this.ask_preserving(Helper::Find, &[mapping, given], Width::U64);
            this.b.ins().jump(done, &[slot.into()]);
        };
        match search {
            Search::At(position) => {
                let elsewhere = self.cold_block();
                self.look_at(table, key, position, elsewhere);
                self.coldly(elsewhere, by_helper);
            }
            Search::Anywhere { small, large, .. } => {
                let blocks = [small, large].map(|is_met| if is_met { self.new_block() } else { self.cold_block() });
                let is_small = self.b.ins().icmp_imm_u(IntCC::UnsignedLessThanOrEqual, table.capacity, SCANNED as i64);
                self.b.ins().brif(is_small, blocks[0], &[], blocks[1], &[]);
                self.b.switch_to_block(blocks[1]);
                if large {
                    self.probe(table, key, self.graph.constant_key(inst.args[1]))
                } else {
                    by_helper(self)
                }
                self.b.switch_to_block(blocks[0]);
                if small { self.scan(table, key) } else { by_helper(self) }
            }
        }
        self.b.switch_to_block(done);
        self.b.append_block_param(done, types::I64)
    }

    /// The word that a mapping would hold for `key`, which is of these `types`.
    pub(super) fn interned(&mut self, key: Val, types: TypeSet, loose: bool) -> ir::Value {
        let value = self.value(key);
        if types == TypeSet::SMALL_INT || self.graph.constant_key(key).is_some() {
            return value;
        }
        let (same, done) = (self.new_block(), self.new_block());
        let ask = if loose { self.new_block() } else { self.cold_block() };
        let (string, tags) = (1 << Tag::String as u8, tags_of(types));
        if tags & string != 0 {
            let other = (tags != string).then(|| {
                let (text, other) = (self.new_block(), self.new_block());
                self.branch_on_tags(value, string, tags, [text, other]);
                self.b.switch_to_block(text);
                other
            });
            let (node, displacement) = self.node(value, Some(Tag::String as u8));
            let state = self.peek(node, displacement + offset_of!(Node, state) as i32, Width::U8);
            let is_interned = self.has_bits(state, Node::INTERNED.into());
            let is_not = if loose { self.new_block() } else { ask };
            self.b.ins().brif(is_interned, same, &[], is_not, &[]);
            if loose {
                self.b.switch_to_block(is_not);
                self.twin((node, displacement), state, [done, ask]);
            }
            other.into_iter().for_each(|other| self.b.switch_to_block(other));
        }
        if tags != string {
            let by_identity = TypeSet::SMALL_INT.or(TypeSet::ARRAY).or(TypeSet::MAPPING).or(TypeSet::CLOSURE);
            self.branch_on_tags(value, by_identity.0 as u8, tags & !string, [same, ask]);
        }
        self.b.switch_to_block(ask);
        let found = if loose {
            self.call_plainly(Helper::Key, &[value], Width::U32)
        } else {
            self.ask_preserving(Helper::Key, &[value], Width::U32)
        };
        self.b.ins().jump(done, &[found.into()]);
        self.b.switch_to_block(same);
        self.join(done, value)
    }

    /// Takes to `found` the interned twin that a short string keeps in the last word of its block, if it has one.
    fn twin(&mut self, (node, at): (ir::Value, i32), state: ir::Value, [found, other]: [ir::Block; 2]) {
        let (twinned, short) = (self.new_block(), self.new_block());
        let has_twin = self.has_bits(state, Node::TWINNED.into());
        self.b.ins().brif(has_twin, twinned, &[], other, &[]);
        self.b.switch_to_block(twinned);
        let units = self.peek(node, at + offset_of!(Node, class) as i32, Width::U8);
        let is_exact = self.b.ins().icmp_imm_u(IntCC::UnsignedLessThanOrEqual, units, EXACT_CLASSES as i64);
        self.b.ins().brif(is_exact, short, &[], other, &[]);
        self.b.switch_to_block(short);
        let data = self.peek(node, at + DATA, Width::U32);
        let words = self.b.ins().iadd(units, units);
        let end = self.b.ins().iadd(data, words);
        let end = self.block_address(end);
        let twin = self.peek(end, -WORD, Width::U32);
        self.b.ins().jump(found, &[twin.into()]);
    }

    /// The address of the word that is `index` words after `first`.
    pub(super) fn word_at(&mut self, first: ir::Value, index: ir::Value) -> ir::Value {
        let bytes = self.b.ins().ishl_imm_u(index, 2);
        self.b.ins().iadd(first, bytes)
    }

    /// The slot of the value whose key is at `key_address + offset`.
    fn value_slot(&mut self, table: Table, key_address: ir::Value, offset: i32) -> ir::Value {
        let slot = self.word_at(key_address, table.capacity);
        self.b.ins().iadd_imm_s(slot, i64::from(offset))
    }

    fn absent(&mut self) -> ir::Value {
        let (base, offset) = self.header_field(offset_of!(Header, absent));
        self.b.ins().iadd_imm_s(base, i64::from(offset))
    }

    fn holds_key(&mut self, address: ir::Value, offset: i32, key: ir::Value) -> ir::Value {
        let (found, key) =
            (self.b.ins().load(types::I32, TRUSTED, address, offset), self.b.ins().ireduce(types::I32, key));
        self.b.ins().icmp(IntCC::Equal, found, key)
    }

    fn look_at(&mut self, table: Table, key: ir::Value, position: u8, elsewhere: ir::Block) {
        if usize::from(position) >= MIN_CAPACITY {
            let within = self.new_block();
            let inside = self.b.ins().icmp_imm_u(IntCC::UnsignedGreaterThan, table.capacity, i64::from(position));
            self.b.ins().brif(inside, within, &[], elsewhere, &[]);
            self.b.switch_to_block(within);
        }
        let offset = FIRST_KEY + i32::from(position) * WORD;
        let (same, slot) = (self.holds_key(table.words, offset, key), self.value_slot(table, table.words, offset));
        self.b.ins().brif(same, table.done, &[slot.into()], elsewhere, &[]);
    }

    /// Compares with all eight keys at once.
    fn scan(&mut self, table: Table, key: ir::Value) {
        let key = self.b.ins().ireduce(types::I32, key);
        let keys = self.b.ins().splat(types::I32X4, key);
        let [low, high] = [0, 4].map(|first| {
            let four = self.b.ins().load(
                types::I32X4,
                MemFlagsData::new().with_notrap(),
                table.words,
                FIRST_KEY + first * WORD,
            );
            let equal = self.b.ins().icmp(IntCC::Equal, four, keys);
            self.b.ins().vhigh_bits(types::I32, equal)
        });
        let high = self.b.ins().ishl_imm_u(high, 4);
        let matches = self.b.ins().bor(low, high);
        let position = self.b.ins().ctz(matches);
        let position = self.b.ins().uextend(types::I64, position);
        let key_address = self.word_at(table.words, position);
        let (slot, absent) = (self.value_slot(table, key_address, FIRST_KEY), self.absent());
        let inside = self.b.ins().icmp(IntCC::UnsignedLessThan, position, table.capacity);
        let slot = self.b.ins().select(inside, slot, absent);
        self.b.ins().jump(table.done, &[slot.into()]);
    }

    fn hash(&mut self, key: ir::Value, constant: Option<i64>) -> ir::Value {
        let seed = self.target.addresses.mapping_seed;
        if let Some(bits) = constant {
            return self.word((bits as u32 >> 3 ^ seed).wrapping_mul(MULTIPLIER).into());
        }
        let hash = self.b.ins().ireduce(types::I32, key);
        let hash = self.b.ins().ushr_imm_u(hash, 3);
        let hash = self.b.ins().bxor_imm_u(hash, i64::from(seed));
        let hash = self.b.ins().imul_imm_u(hash, i64::from(MULTIPLIER));
        self.b.ins().uextend(types::I64, hash)
    }

    /// Walks the index from the key's home.
    fn probe(&mut self, table: Table, key: ir::Value, constant: Option<i64>) {
        let (head, occupied, taken) = (self.new_block(), self.new_block(), self.new_block());
        let index_len = self.b.ins().ishl_imm_u(table.capacity, 1);
        let index = self.word_at(table.words, index_len);
        let hash = self.hash(key, constant);
        let scaled = self.b.ins().imul(hash, index_len);
        let home = self.b.ins().ushr_imm_u(scaled, 32);
        let probe = self.join(head, home);

        let entry = self.word_at(index, probe);
        let (position, absent) = (self.peek(entry, FIRST_KEY, Width::U32), self.absent());
        self.b.ins().brif(position, occupied, &[], table.done, &[absent.into()]);
        self.b.switch_to_block(occupied);
        // The index counts positions from 1.
        let key_address = self.word_at(table.words, position);
        let (same, slot) =
            (self.holds_key(key_address, FIRST_KEY - WORD, key), self.value_slot(table, key_address, FIRST_KEY - WORD));
        self.b.ins().brif(same, table.done, &[slot.into()], taken, &[]);
        self.b.switch_to_block(taken);
        let (next, mask) = (self.b.ins().iadd_imm_s(probe, 1), self.b.ins().iadd_imm_s(index_len, -1));
        let next = self.b.ins().band(next, mask);
        self.b.ins().jump(head, &[next.into()]);
    }
}
