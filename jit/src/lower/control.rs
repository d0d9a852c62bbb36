//! Branches, type tests and switches.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, InstBuilder, JumpTableData, types};
use hauki_interp::isa::TypeSet;
use hauki_interp::native::{Kind, Node};
use hauki_interp::{Tag, Value};

use super::{Lowering, TRUSTED};
use crate::ssa::{BlockId, IMMEDIATE, NUMBER_TAGS, Terminator, Test, Val};

/// The types that share a tag, with the kinds that tell them apart.
const BOXES: [(TypeSet, Kind); 4] = [
    (TypeSet::FLOAT, Kind::Float),
    (TypeSet::WIDE_INT, Kind::Int),
    (TypeSet::BUFFER, Kind::Buffer),
    (TypeSet::REFERENCE, Kind::Reference),
];

/// The tags of these types, one bit each.
pub(super) fn tags_of(types: TypeSet) -> u8 {
    let boxes = BOXES.iter().any(|each| types.meets(each.0));
    types.0 as u8 | u8::from(boxes) << Tag::Box as u8 | u8::from(types.meets(TypeSet::CLASS)) << Tag::Array as u8
}

type Case = (i64, i64, ir::Block);

impl Lowering<'_> {
    /// Ends the block with a jump to `block`, and goes on there.
    pub(super) fn go_to(&mut self, block: ir::Block) {
        self.b.ins().jump(block, &[]);
        self.b.switch_to_block(block);
    }

    /// As `go_to`, for the last of the jumps that bring a value to `block`. Gives the joined value.
    pub(super) fn join(&mut self, block: ir::Block, value: ir::Value) -> ir::Value {
        let joined = self.b.append_block_param(block, self.b.func.dfg.value_type(value));
        self.b.ins().jump(block, &[value.into()]);
        self.b.switch_to_block(block);
        joined
    }

    /// In the form that becomes one `test` instruction.
    pub(super) fn has_bits(&mut self, value: ir::Value, mask: i64) -> ir::Value {
        let bits = self.b.ins().band_imm_u(value, mask);
        self.b.ins().icmp_imm_u(IntCC::NotEqual, bits, 0)
    }

    pub(super) fn terminator(&mut self, terminator: &Terminator) {
        match terminator {
            Terminator::Unreachable => unreachable!("a path that is alive has been left open"),
            Terminator::Jump(target, args) => {
                let args: Vec<_> = args.iter().map(|&arg| self.value(arg).into()).collect();
                let target = self.block(*target);
                self.b.ins().jump(target, &args);
            }
            // Cranelift lets the second target follow. For the way round a loop, that saves a jump on each turn.
            &Terminator::Branch(Test::True, condition, [yes, no])
                if self.goes_back(yes)
                    && let Some(opposite) = self.opposite(condition) =>
            {
                let (yes, no) = (self.block(yes), self.block(no));
                self.b.ins().brif(opposite, no, &[], yes, &[]);
            }
            Terminator::Branch(test, operand, targets) => {
                self.branch(*test, *operand, targets.map(|target| self.block(target)))
            }
            Terminator::Switch(key, cases, targets) => {
                let cases: Vec<_> =
                    cases.iter().map(|case| (case.0, case.1, self.block(targets[case.2 as usize]))).collect();
                let key = self.value(*key);
                self.switch(key, &cases, self.block(targets[0]));
            }
            Terminator::Return(result) => {
                let result = self.value(*result);
                let result = self.b.ins().ireduce(types::I32, result);
                self.b.ins().return_(&[result]);
            }
            Terminator::Exit(exit) => {
                let stub = self.exit_block(exit);
                self.b.ins().jump(stub, &[]);
            }
        }
    }

    fn goes_back(&self, block: BlockId) -> bool {
        matches!(self.graph[block].terminator, Terminator::Jump(target, _) if target.0 < block.0)
    }

    pub(super) fn branch(&mut self, test: Test, operand: Val, [yes, no]: [ir::Block; 2]) {
        let value = self.value(operand);
        match test {
            Test::True => _ = self.b.ins().brif(value, yes, &[], no, &[]),
            Test::Is { wanted, among } => self.branch_on_type(value, wanted, among, [yes, no]),
        }
    }

    pub(super) fn test_value(&mut self, test: Test, operand: Val) -> ir::Value {
        let (yes, no, done) = (self.new_block(), self.new_block(), self.new_block());
        self.branch(test, operand, [yes, no]);
        self.b.switch_to_block(no);
        let untrue = self.b.ins().iconst(types::I8, 0);
        self.b.ins().jump(done, &[untrue.into()]);
        self.b.switch_to_block(yes);
        let truth = self.b.ins().iconst(types::I8, 1);
        self.join(done, truth)
    }

    /// Branches on whether `value`, which is one of `among`, is one of `wanted`.
    pub(super) fn branch_on_type(
        &mut self,
        value: ir::Value,
        wanted: TypeSet,
        among: TypeSet,
        [yes, no]: [ir::Block; 2],
    ) {
        if wanted.and(NUMBER_TAGS.without(IMMEDIATE)) == TypeSet::FLOAT
            && tags_of(among.without(wanted)) & 1 << Tag::Box as u8 != 0
        {
            return self.branch_on_float(
                value,
                wanted.without(TypeSet::FLOAT),
                among.without(TypeSet::FLOAT),
                [yes, no],
            );
        }
        let (accepted, refused) = (tags_of(wanted), tags_of(among.without(wanted)));
        let (clear, mut possible) = (accepted & !refused, accepted | refused);
        let mut unclear =
            [Tag::Box, Tag::Array].into_iter().filter(|&tag| accepted & refused & 1 << tag as u8 != 0).peekable();
        let mut next = |this: &mut Self, tags: u8, target: ir::Block, is_last: bool| {
            let rest = if is_last { no } else { this.new_block() };
            this.branch_on_tags(value, tags, possible, [target, rest]);
            possible &= !tags;
            rest
        };
        if clear != 0 || unclear.peek().is_none() {
            let rest = next(self, clear, yes, unclear.peek().is_none());
            if rest != no {
                self.b.switch_to_block(rest);
            }
        }
        while let Some(tag) = unclear.next() {
            let by_kind = self.new_block();
            let rest = next(self, 1 << tag as u8, by_kind, unclear.peek().is_none());
            self.b.switch_to_block(by_kind);
            let (node, displacement) = self.node(value, Some(tag as u8));
            let state = self.b.ins().load(types::I8, TRUSTED, node, displacement + offset_of!(Node, state) as i32);
            let matches = if tag == Tag::Box {
                let kinds =
                    BOXES.iter().filter(|each| wanted.meets(each.0)).fold(0, |kinds, each| kinds | each.1 as i64);
                self.has_bits(state, kinds)
            } else {
                let kind = if wanted.meets(TypeSet::CLASS) { Kind::Class } else { Kind::Array };
                self.b.ins().icmp_imm_u(IntCC::Equal, state, kind as i64)
            };
            self.b.ins().brif(matches, yes, &[], no, &[]);
            if rest != no {
                self.b.switch_to_block(rest);
            }
        }
    }

    /// Branches on whether `value` is a float, or else one of the `others`, which are `among` these types.
    fn branch_on_float(&mut self, value: ir::Value, others: TypeSet, among: TypeSet, [yes, no]: [ir::Block; 2]) {
        let low = self.b.ins().ireduce(types::I32, value);
        let bare = self.b.ins().iadd_imm_s(low, -(Tag::Box as i64));
        let (is_other, rest) =
            (self.has_bits(bare, (!Value::INDEX).into()), if others == TypeSet::NONE { no } else { self.new_block() });
        self.b.ins().brif(is_other, rest, &[], yes, &[]);
        if rest != no {
            self.b.switch_to_block(rest);
            self.branch_on_type(value, others, among, [yes, no]);
        }
    }

    /// Branches on whether the tag of `value`, which is one of `possible`, is one of `wanted`.
    pub(super) fn branch_on_tags(&mut self, value: ir::Value, wanted: u8, possible: u8, [yes, no]: [ir::Block; 2]) {
        let wanted = wanted & possible;
        if wanted == 0 || wanted == possible {
            self.b.ins().jump(if wanted == 0 { no } else { yes }, &[]);
            return;
        }
        // Most sets are those for which `(tag + offset) & mask` is 0, or is not.
        let zero_for = |(offset, mask): (u8, u8)| {
            (0..8).filter(|tag| (tag + offset) & mask == 0).fold(0, |set, tag| set | 1 << tag) & possible
        };
        let mut forms = (0..8).flat_map(|offset| (1..8).map(move |mask| (offset, mask)));
        match forms.find(|&form| [wanted, possible & !wanted].contains(&zero_for(form))) {
            Some((offset, mask)) => {
                let shifted = if offset == 0 { value } else { self.b.ins().iadd_imm_s(value, i64::from(offset)) };
                let bits = self.has_bits(shifted, i64::from(mask));
                let [nonzero, zero] = if zero_for((offset, mask)) == wanted { [no, yes] } else { [yes, no] };
                self.b.ins().brif(bits, nonzero, &[], zero, &[]);
            }
            None => {
                // The shift takes five bits of the value, so the set is repeated for the two above the tag.
                let set = self.b.ins().iconst(types::I32, i64::from(u32::from(wanted) * 0x0101_0101));
                let shifted = self.b.ins().ushr(set, value);
                let bit = self.has_bits(shifted, 1);
                self.b.ins().brif(bit, yes, &[], no, &[]);
            }
        }
    }

    /// A table where the cases are dense, and a binary search elsewhere.
    fn switch(&mut self, key: ir::Value, cases: &[Case], default: ir::Block) {
        let (Some(first), Some(last)) = (cases.first(), cases.last()) else {
            self.b.ins().jump(default, &[]);
            return;
        };
        let span = last.1.abs_diff(first.0);
        if cases.len() == 1 || cases.len() >= 4 && span < 8 * cases.len() as u64 + 16 {
            let (low, limit) = (self.word(first.0), self.word(span as i64));
            let index = self.b.ins().isub(key, low);
            let inside = self.b.ins().icmp(IntCC::UnsignedLessThanOrEqual, index, limit);
            let within = if cases.len() == 1 { first.2 } else { self.new_block() };
            self.b.ins().brif(inside, within, &[], default, &[]);
            if cases.len() > 1 {
                self.b.switch_to_block(within);
                self.jump_table(index, cases, default);
            }
            return;
        }
        let (lower, upper) = cases.split_at(cases.len() / 2);
        let (halves, pivot) = ([self.new_block(), self.new_block()], self.word(upper[0].0));
        let is_lower = self.b.ins().icmp(IntCC::SignedLessThan, key, pivot);
        self.b.ins().brif(is_lower, halves[0], &[], halves[1], &[]);
        for (block, half) in halves.into_iter().zip([lower, upper]) {
            self.b.switch_to_block(block);
            self.switch(key, half, default);
        }
    }

    fn jump_table(&mut self, index: ir::Value, cases: &[Case], default: ir::Block) {
        let mut targets = Vec::new();
        for &(low, high, block) in cases {
            targets.resize(low.abs_diff(cases[0].0) as usize, default);
            targets.resize(high.abs_diff(cases[0].0) as usize + 1, block);
        }
        let calls: Vec<_> = targets.into_iter().map(|block| self.b.func.dfg.block_call(block, &[])).collect();
        let otherwise = self.b.func.dfg.block_call(default, &[]);
        let (table, index) =
            (self.b.create_jump_table(JumpTableData::new(otherwise, &calls)), self.b.ins().ireduce(types::I32, index));
        self.b.ins().br_table(index, table);
    }
}
