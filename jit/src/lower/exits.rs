//! Guards, polls and the stubs that they leave through. A stub stores its number and the live values, and calls
//! `exit::leave`. Each frame has a block of its own for that, so the exits of an inlined call share their callers'.

use std::cell::RefCell;
use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, InstBuilder, types};
use cranelift_codegen::isa::CallConv;
use foldhash::HashMap;
use hauki_interp::Value;
use hauki_interp::native::helpers::Helper;
use hauki_interp::native::{Header, Kind};

use super::{Lowering, TRUSTED};

use crate::exit::{ExitMap, ExitTable, FIRST_VALUE, FrameMap, Location, Site, leave};
use crate::ssa::{Exit, Inst, LateStore, Op, Owned, StateId, TURNS_PER_POLL, Test, Val, Width};

#[derive(Default)]
pub(super) struct Exits {
    pub table: ExitTable,
    /// Guards that have the same state share its map and the first block that stores its values.
    maps: HashMap<(StateId, Owned), (u32, ir::Block)>,
    /// By the values that they store and the block that they go on to.
    stores: HashMap<(Vec<Val>, ir::Block), ir::Block>,
    /// Where they all end.
    tail: Option<ir::Block>,
    /// The block for each site, which passes its number on.
    sites: HashMap<Site, ir::Block>,
    /// Each with the position of its first value, and the block after it.
    unwritten_stores: Vec<(ir::Block, usize, Vec<Val>, ir::Block)>,
    unwritten_sites: Vec<(ir::Block, ir::Block)>,
}

impl Lowering<'_> {
    /// The block that takes `exit`. It is written last.
    pub(super) fn exit_block(&mut self, exit: &Exit) -> ir::Block {
        let key = (exit.state, exit.owned.clone());
        let (map, stores) = self.exits.maps.get(&key).copied().unwrap_or_else(|| {
            let (map, values, ends) = self.exit_map(exit);
            let stores = self.storing_blocks(&values, &ends);
            self.exits.table.maps.push(map);
            *self.exits.maps.entry(key).or_insert((self.exits.table.maps.len() as u32 - 1, stores))
        });
        let site = Site { map, reason: exit.reason, culprit: exit.culprit };
        self.exits.sites.get(&site).copied().unwrap_or_else(|| {
            let block = self.cold_block();
            self.exits.unwritten_sites.push((block, stores));
            self.exits.table.sites.push(site);
            *self.exits.sites.entry(site).or_insert(block)
        })
    }

    /// The map of an exit, the values that it expects in the buffer, and where each frame's end among those.
    fn exit_map(&self, exit: &Exit) -> (ExitMap, Vec<Val>, Vec<usize>) {
        let (state, values) = (&self.graph.states[exit.state.0 as usize], RefCell::new(Vec::new()));
        let locate = |value: Val| match self.graph.constant(value) {
            Some(bits) => Location::Constant(self.graph[value].rep, bits as u64),
            None if let Some(at) = state.unmade.iter().position(|each| each.0 == value) => Location::Made(at as u32),
            None => {
                let mut values = values.borrow_mut();
                let position = values.iter().position(|&each| each == value).unwrap_or(values.len());
                if position == values.len() {
                    values.push(value);
                }
                Location::Buffer(self.graph[value].rep, (FIRST_VALUE + position) as u32)
            }
        };
        let mut ends = Vec::new();
        let frames = state.frames.iter().map(|frame| {
            ends.push(values.borrow().len());
            FrameMap {
                inlined: frame.inlined.map(|(entry, object, origin)| (locate(entry), locate(object), origin)),
                op: frame.op,
                slots: frame.slots.iter().map(|&(slot, value)| (slot, locate(value))).collect(),
                unset: frame.unset.iter().map(|&(slot, value)| (slot, locate(value))).collect(),
            }
        });
        let frames = frames.collect();
        let containers = state.unmade.iter().map(|(container, slots)| {
            let kind = if self.graph[*container].op == Op::Unmade(Kind::Class) { Kind::Class } else { Kind::Array };
            (kind, slots.iter().copied().map(locate).collect())
        });
        let store = |store: &LateStore| LateStore {
            address: locate(store.address),
            offset: store.offset,
            value: locate(store.value),
        };
        let stores = state.stores.iter().map(store).collect();
        let (containers, owned) = (containers.collect(), exit.owned.iter().copied().map(locate).collect());
        ends.push(values.borrow().len());
        (ExitMap { containers, frames, stores, owned }, values.into_inner(), ends)
    }

    /// The first of the blocks that store `values`, one for each of the parts that have these `ends`.
    fn storing_blocks(&mut self, values: &[Val], ends: &[usize]) -> ir::Block {
        let tail = self.exits.tail.unwrap_or_else(|| self.cold_block());
        let (mut next, mut start) = (*self.exits.tail.insert(tail), 0);
        for &end in ends {
            let (part, after) = (values[start..end].to_vec(), next);
            if !part.is_empty() {
                next = self.exits.stores.get(&(part.clone(), after)).copied().unwrap_or_else(|| {
                    let block = self.cold_block();
                    self.exits.unwritten_stores.push((block, FIRST_VALUE + start, part.clone(), after));
                    *self.exits.stores.entry((part, after)).or_insert(block)
                });
            }
            start = end;
        }
        next
    }

    pub(super) fn finish_exits(&mut self) {
        let Some(tail) = self.exits.tail else { return };
        for (number, (site, stores)) in std::mem::take(&mut self.exits.unwritten_sites).into_iter().enumerate() {
            self.b.switch_to_block(site);
            let number = self.word(number as i64);
            self.spill(0, &[number], Width::U64);
            self.b.ins().jump(stores, &[]);
        }
        for (stores, first, values, next) in std::mem::take(&mut self.exits.unwritten_stores).into_iter().rev() {
            self.b.switch_to_block(stores);
            let values: Vec<_> = values.into_iter().map(|value| self.value(value)).collect();
            self.spill(first, &values, Width::U64);
            self.b.ins().jump(next, &[]);
        }
        self.b.switch_to_block(tail);
        let unit = self.b.ins().iconst(types::I32, i64::from(self.target.unit));
        let (args, code) = ([self.parameters[0], self.scratch_address(), unit], self.word(leave as *const () as i64));
        let result = self.call(CallConv::SystemV, code, &args, Some(types::I32))[0];
        self.b.ins().return_(&[result]);
    }

    pub(super) fn guard(&mut self, inst: &Inst, test: Test, answer: bool) {
        let Some(exit) = &inst.exit else { return };
        let (stub, next) = (self.exit_block(exit), self.new_block());
        self.branch(test, inst.args[0], if answer { [next, stub] } else { [stub, next] });
        self.b.switch_to_block(next);
    }

    pub(super) fn exit_if_failed(&mut self, inst: &Inst, result: ir::Value) {
        let Some(exit) = &inst.exit else { return };
        let (stub, next) = (self.exit_block(exit), self.new_block());
        let failed = self.b.ins().icmp_imm_u(IntCC::Equal, result, i64::from(Value::FAILED.bits()));
        self.b.ins().brif(failed, stub, &[], next, &[]);
        self.b.switch_to_block(next);
    }

    /// Pays `fuel`, and polls the host if that was the last.
    pub(super) fn poll(&mut self, inst: &Inst, fuel: i64) {
        let (empty, next) = (self.cold_block(), self.new_block());
        let (base, offset) = self.header_field(offset_of!(Header, fuel));
        let left = self.b.ins().load(types::I64, TRUSTED, base, offset);
        let left = self.b.ins().iadd_imm_s(left, -fuel);
        self.b.ins().store(TRUSTED, left, base, offset);
        let spent = self.b.ins().icmp_imm_s(IntCC::SignedLessThan, left, 0);
        self.b.ins().brif(spent, empty, &[], next, &[]);
        self.coldly(empty, |this| {
            let answer = this.ask_preserving(Helper::Poll, &[], Width::U32);
            this.exit_if_failed(inst, answer);
        });
        self.go_to(next);
    }

    /// Polls when the low byte of the counter is all ones, which that of a short loop never is.
    pub(super) fn poll_by_counter(&mut self, inst: &Inst) {
        const { assert!(TURNS_PER_POLL == 1 << u8::BITS) };
        let ([counter], due, next) = (self.operands(inst), self.cold_block(), self.new_block());
        let byte = self.b.ins().ireduce(types::I8, counter);
        let is_due = self.b.ins().icmp_imm_s(IntCC::Equal, byte, -1);
        self.b.ins().brif(is_due, due, &[], next, &[]);
        self.coldly(due, |this| this.poll(inst, TURNS_PER_POLL));
        self.go_to(next);
    }

    pub(super) fn count_turn(&mut self, inst: &Inst) -> ir::Value {
        let ([turns], used_up, next) = (self.operands(inst), self.cold_block(), self.new_block());
        let (turns, left) = (self.b.ins().iadd_imm_s(turns, -1), self.b.append_block_param(next, types::I64));
        self.b.ins().brif(turns, next, &[turns.into()], used_up, &[]);
        self.coldly(used_up, |this| this.poll(inst, TURNS_PER_POLL));
        let fresh = self.word(TURNS_PER_POLL);
        self.b.ins().jump(next, &[fresh.into()]);
        self.b.switch_to_block(next);
        left
    }

    /// Goes on in `block`, and makes the blocks that `lower` adds cold too.
    pub(super) fn coldly(&mut self, block: ir::Block, lower: impl FnOnce(&mut Self)) {
        self.b.switch_to_block(block);
        let was_cold = std::mem::replace(&mut self.cold, true);
        lower(self);
        self.cold = was_cold;
    }
}
