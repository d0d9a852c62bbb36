//! Operators.

use std::mem::offset_of;

use hauki_interp::Tag;
use hauki_interp::isa::{Operator, TypeSet};
use hauki_interp::native::Node;
use hauki_interp::native::helpers::Helper;
use hauki_interp::plan::{self, Relation, Seen, Unary};

use super::Builder;
use super::foresight::Question;
use super::memory::Slot;
use super::values::SHORT_DIVIDENDS;
use crate::Reason;
use crate::ssa::{DEFINED_INT, IMMEDIATE, Inst, Op, Places, Rep, Val, Width};

/// What two operands are best treated as.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Numbers {
    Ints,
    Floats,
}

impl Builder<'_, '_> {
    /// The fast path for operands that are likely of these types. If it does not cover them all, the operation
    /// becomes tolerant.
    pub(super) fn numbers(&mut self, a: TypeSet, b: TypeSet) -> Option<Numbers> {
        let convertible = |types: TypeSet| types.only(TypeSet::INT) || types.only(TypeSet::FLOAT.or(IMMEDIATE));
        if a.only(TypeSet::INT) && b.only(TypeSet::INT) {
            return Some(Numbers::Ints);
        }
        if a == TypeSet::FLOAT && convertible(b) || b == TypeSet::FLOAT && convertible(a) {
            return Some(Numbers::Floats);
        }
        let both = |types| a.meets(types) && b.meets(types);
        let numbers =
            if both(TypeSet::INT) { Numbers::Ints } else { both(TypeSet::FLOAT).then_some(Numbers::Floats)? };
        self.tolerant = true;
        Some(numbers)
    }

    /// Expects two operands to be `numbers`, and gives them raw.
    pub(super) fn expect_numbers(
        &mut self,
        numbers: Numbers,
        [(a, left), (b, right)]: [(Val, TypeSet); 2],
    ) -> [Val; 2] {
        if numbers == Numbers::Ints {
            return [self.expect_int(a, left), self.expect_int(b, right)];
        }
        // One of them must be sure to be a float.
        let left = if right == TypeSet::FLOAT || !left.meets(TypeSet::FLOAT) { left } else { TypeSet::FLOAT };
        [self.expect_float(a, left), self.expect_float(b, right)]
    }

    /// `a op b` on raw numbers, if they are likely to be numbers.
    pub(super) fn numeric(&mut self, operator: Operator, operands: [(Val, TypeSet); 2]) -> Option<Val> {
        use Operator::{Add, Append, Div, Mod, Mul, Step, Sub};
        let takes_floats = matches!(operator, Add | Append | Step | Sub | Mul | Div);
        let numbers = self.numbers(operands[0].1, operands[1].1);
        let numbers =
            numbers.filter(|&numbers| !operator.needs_sequence() && (numbers == Numbers::Ints || takes_floats))?;
        let [a, b] = self.expect_numbers(numbers, operands);
        if matches!(operator, Div | Mod) {
            if numbers == Numbers::Ints {
                self.expect_naturals([a, b]);
            }
            let zero = if numbers == Numbers::Ints { self.int(0) } else { self.float(0.0) };
            if self.graph.constant(b).is_none_or(|bits| bits << 1 == 0) {
                let is_zero = self.compare(Relation::Eq, b, zero);
                self.require(is_zero, false, Reason::Error);
            }
            if numbers == Numbers::Ints && self.range(a).0 == i64::MIN && self.range(b).0 < 0 {
                let overflows = self.equals(b, -1);
                self.expect(overflows, false, Reason::Overflow);
            }
        }
        Some(match numbers {
            Numbers::Ints => self.int_op(operator, a, b),
            Numbers::Floats => self.pure(Inst::new(Op::Float(operator), Rep::Float, &[a, b])),
        })
    }

    /// Guesses that the operands of a division stay as they have been: not negative, and perhaps small.
    fn expect_naturals(&mut self, operands: [Val; 2]) {
        let op = &self.frame().plan.ops[self.frame().index];
        let seen = if op.kind.is_binary() { op.seen() } else { Seen(op.seen().0 >> 32) };
        if !seen.b().only(TypeSet::INT) || seen.has(Seen::NEGATIVE) || op.seen().has(Seen::GENERIC) {
            return;
        }
        for (operand, types) in operands.into_iter().zip([seen.b(), seen.c()]) {
            let is_natural = if types.meets(TypeSet::WIDE_INT) {
                let zero = self.int(0);
                self.compare(Relation::Ge, operand, zero)
            } else {
                let limit = self.int(SHORT_DIVIDENDS);
                self.below(operand, limit)
            };
            self.require(is_natural, true, Reason::Overflow);
        }
    }

    /// Expects the left operand of a general operation to keep its type, and gives what the operation then writes
    /// and the types of its result.
    fn general_effects(&mut self, operator: Operator, a: Val, likely: TypeSet) -> (Places, TypeSet) {
        if !self.tolerant && [TypeSet::STRING, TypeSet::ARRAY].contains(&likely) {
            self.expect_type(a, likely);
        }
        match self.types(a) {
            TypeSet::STRING => (Places::NONE, TypeSet::STRING),
            // An array that grows in place may drop or move its elements; and one that lends an element could not.
            TypeSet::ARRAY => (Places::ELEMENTS, TypeSet::ARRAY),
            types if types.only(TypeSet::NUMBER) => {
                (Places::NONE, TypeSet::NUMBER.or(TypeSet::STRING).without(TypeSet::NIL))
            }
            _ if operator == Operator::Append => (Places::CONTAINERS, TypeSet::ANY),
            _ => (Places::ELEMENTS, TypeSet::ANY),
        }
    }

    /// The fast path of a binary operation for operands of these types.
    fn binary_on(&mut self, op: &plan::Op, left: TypeSet, right: TypeSet) {
        let operands = [(self.get(op.b), left), (self.operand(op.c()), right)];
        match self.numeric(op.operator, operands) {
            Some(result) => self.set(op.a, result),
            None => self.give_up(),
        }
    }

    pub(super) fn binary(&mut self, op: &plan::Op) {
        let (a, b) = (self.get(op.b), self.operand(op.c()));
        if matches!(op.operator, Operator::Add | Operator::Append)
            && self.types(a) == TypeSet::STRING
            && let Some(sum) = self.foresee(Question::Sum, &[a, b])
        {
            return self.set(op.a, sum);
        }
        let likely = self.likely(a, op.seen().b());
        let right = self.likely(b, op.seen().c());
        self.binary_on(op, likely, right);
        // Untyped code meets ints and floats at one site. Where the ints' path is not for it, a float is to be expected.
        let (float, number) = (TypeSet::FLOAT, TypeSet::FLOAT.or(IMMEDIATE));
        if likely.meets(TypeSet::INT) && right.meets(TypeSet::INT) && op.seen().b() != TypeSet::NONE {
            for (left, right) in [(likely.and(float), right.and(number)), (likely.and(IMMEDIATE), right.and(float))] {
                if left != TypeSet::NONE && right != TypeSet::NONE && self.needs_general() {
                    self.binary_on(op, left, right);
                }
            }
        }
        if self.needs_general() {
            let (a, b) = (self.get(op.b), self.operand(op.c()));
            let (writes, types) = self.general_effects(op.operator, a, likely);
            let call = self.attempt(Helper::Binary, &[a, b], Some(op.operator as u8));
            let result = self.emit(call.writing(writes).typed(types));
            self.set(op.a, result);
        }
    }

    /// `a = slot op= d` on numbers. Says whether they are likely to be.
    pub(super) fn update_number(&mut self, op: &plan::Op, slot: Slot) -> bool {
        let (old, operand, seen) = (self.load(slot), self.operand(op.d()), op.seen());
        let operands = [(old, self.likely(old, seen.updated())), (operand, self.likely(operand, seen.d()))];
        let Some(new) = self.numeric(op.operator, operands) else { return false };
        self.store(op, slot, new);
        self.set(op.a, new);
        true
    }

    /// `a = slot op= d`. Paths that have fallen back before the slot was found are left to the caller.
    pub(super) fn update(&mut self, op: &plan::Op, slot: Slot) {
        let without_slot = std::mem::take(&mut self.fallbacks);
        if !self.update_number(op, slot) {
            self.give_up();
        }
        if self.needs_general() {
            let (old, operand) = (self.load(slot), self.operand(op.d()));
            let (writes, types) = self.general_effects(op.operator, old, self.likely(old, op.seen().updated()));
            // An earlier state could hold the old value, which could then not be changed in place.
            self.path.checkpoint = None;
            let mut call = self.attempt(Helper::Update, &[operand], Some(op.operator as u8));
            call.args.insert(0, self.plus(slot.address, slot.offset.into()));
            let new = self.emit(call.held_by(slot.holder).writing(writes.or(slot.writes)).typed(types));
            self.set(op.a, new);
        }
        self.fallbacks = without_slot;
    }

    pub(super) fn unary(&mut self, op: &plan::Op) {
        let (value, unary) = (self.get(op.b), op.unary());
        if unary == Unary::Not {
            return self.truth(op, false);
        }
        let likely = self.likely(value, op.seen().b());
        let result = if unary == Unary::Sizeof {
            self.tolerant |= op.seen().has(Seen::ODD);
            self.size(value, likely)
        } else {
            self.unary_number(unary, value, likely)
        };
        match result {
            Some(result) => self.set(op.a, result),
            None => self.give_up(),
        }
        if self.needs_general() {
            let call = self.attempt(Helper::Unary, &[self.get(op.b)], Some(unary as u8));
            let result = self.emit(call.typed(match unary {
                Unary::Sizeof | Unary::Complement => DEFINED_INT,
                Unary::Sqrt => TypeSet::FLOAT,
                _ => TypeSet::ANY,
            }));
            self.set(op.a, result);
        }
    }

    /// `sizeof(value)`, with a fast path for one type.
    pub(super) fn size(&mut self, value: Val, likely: TypeSet) -> Option<Val> {
        let sized = [TypeSet::ARRAY, TypeSet::STRING, TypeSet::MAPPING, TypeSet::BUFFER, TypeSet::CLASS, IMMEDIATE];
        let chosen = sized.into_iter().find(|&types| likely.meets(types))?;
        self.tolerant |= !likely.only(chosen);
        if chosen == TypeSet::STRING {
            self.expect_simple_string(value)
        } else {
            self.expect_type(value, chosen)
        }
        Some(match chosen {
            TypeSet::ARRAY => self.len(value, Tag::Array),
            TypeSet::STRING => self.len(value, Tag::String),
            TypeSet::MAPPING => self.len(value, Tag::Mapping),
            TypeSet::BUFFER => self.len(value, Tag::Box),
            TypeSet::CLASS => self.node_field(value, Tag::Array, offset_of!(Node, members), Width::U16),
            _ => self.int(0),
        })
    }

    fn unary_number(&mut self, unary: Unary, value: Val, likely: TypeSet) -> Option<Val> {
        let float = |this: &mut Self, op, rep, x| this.pure(Inst::new(op, rep, &[x]));
        let converts = matches!(unary, Unary::IntToFloat | Unary::Sqrt) && likely.only(TypeSet::FLOAT.or(IMMEDIATE));
        if likely == TypeSet::FLOAT && unary != Unary::Complement || converts || unary == Unary::Sqrt {
            self.tolerant |= !converts && likely != TypeSet::FLOAT;
            let x = self.expect_float(value, likely);
            return Some(match unary {
                Unary::Neg => float(self, Op::FloatNeg, Rep::Float, x),
                Unary::FloatToInt => float(self, Op::FloatToInt, Rep::Int, x),
                Unary::Sqrt => {
                    let zero = self.float(0.0);
                    let negative = self.compare(Relation::Lt, x, zero);
                    self.require(negative, false, Reason::Error);
                    float(self, Op::Sqrt, Rep::Float, x)
                }
                _ => x,
            });
        }
        if !likely.meets(TypeSet::INT) {
            return None;
        }
        self.tolerant |= !likely.only(TypeSet::INT);
        let n = self.expect_int(value, likely);
        Some(match unary {
            Unary::Neg => {
                let zero = self.int(0);
                self.int_op(Operator::Sub, zero, n)
            }
            Unary::Complement => self.with_constant(Operator::Xor, n, -1),
            Unary::IntToFloat => self.raw_float(n),
            // Nil stays nil.
            _ => value,
        })
    }
}
