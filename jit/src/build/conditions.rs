//! Tests, comparisons and switches. An operation may take several paths, each of which ends by deciding it.

use hauki_interp::isa::{Operator, TypeSet};
use hauki_interp::native::Node;
use hauki_interp::native::helpers::Helper;
use hauki_interp::plan::{self, OpKind, Relation, Seen};
use hauki_interp::{ObjectNode, Tag, Value};

use super::Builder;
use super::paths::Path;
use crate::Reason;
use crate::ssa::{DEFINED_INT, IMMEDIATE, Inst, Op, Rep, Terminator, Val};

/// The types that are equal to another value only if the bits are.
const BY_IDENTITY: TypeSet =
    TypeSet::SMALL_INT.or(TypeSet::ARRAY).or(TypeSet::CLASS).or(TypeSet::MAPPING).or(TypeSet::CLOSURE);

impl Builder<'_, '_> {
    /// Whether what the interpreter has not done in this frame's function may be left to it.
    pub(super) fn trusts_coverage(&self) -> bool {
        self.request.trust_coverage && self.frame().scope.sample.body().calls.get() > 0
    }

    /// Ends the path as the operation does when its test gives `condition`.
    pub(super) fn decide(&mut self, op: &plan::Op, condition: Val) {
        let condition = if op.sense() { condition } else { self.not(condition) };
        if !op.kind.branches() {
            self.set(op.a, condition);
            return self.goto_next();
        }
        let [jumped, fell] = [Seen::JUMPED, Seen::RAN].map(|mark| op.seen().has(mark) || !self.trusts_coverage());
        let target = op.target(self.frame().index);
        if jumped && fell {
            let other = self.fork(condition, true, false);
            self.goto(target);
            self.go_on(other);
        } else if jumped || fell {
            self.require(condition, jumped, Reason::Unreached);
        } else {
            self.bail(Reason::Unreached);
        }
        if fell { self.goto_next() } else { self.goto(target) }
    }

    fn decide_as(&mut self, op: &plan::Op, truth: bool) {
        let condition = self.boolean(truth);
        self.decide(op, condition);
    }

    /// Goes on with the other side of a fork. The current path must have ended.
    pub(super) fn go_on(&mut self, other: Option<Path>) {
        if let Some(path) = other {
            self.resume(path);
        }
    }

    /// Runs `decide` on the path where `value` is one of `types`, and goes on where it is not. If it is likely to be
    /// nothing else, there is no such path.
    fn case(&mut self, value: Val, types: TypeSet, likely: TypeSet, decide: impl FnOnce(&mut Self)) {
        if !self.path.alive || !likely.meets(types) {
            return;
        }
        let condition = self.is(value, types);
        let other = if likely.and(self.types(value)).only(types) {
            self.expect(condition, true, Reason::Type);
            None
        } else {
            self.fork(condition, true, false)
        };
        if self.path.alive {
            decide(self);
        }
        self.go_on(other);
    }

    fn is_destructed(&mut self, object: Val) -> Val {
        let bits = self.widen(object);
        self.has_object_flags(bits, ObjectNode::DESTRUCTED)
    }

    /// Whether `value` is 0 or nil.
    fn is_plain_zero(&mut self, value: Val) -> Val {
        if !self.types(value).meets(IMMEDIATE) {
            return self.boolean(false);
        }
        let bits = self.widen(value);
        let bits = self.with_constant(Operator::Or, bits, 1);
        self.equals(bits, Value::NIL.bits().into())
    }

    /// A branch on `b`; or if not `branching`, `!b`, for which 0.0 is not false.
    pub(super) fn truth(&mut self, op: &plan::Op, branching: bool) {
        self.zero_test(op, self.get(op.b), op.seen().b(), branching, !branching);
        if self.needs_general() {
            let value = self.tagged(self.get(op.b));
            let call = match branching {
                true => self.helper(Helper::Truth, &[value], Rep::Tagged),
                false => self.attempt(Helper::Unary, &[value], Some(plan::Unary::Not as u8)),
            };
            self.decide_by_helper(op, call);
        }
    }

    fn decide_by_helper(&mut self, op: &plan::Op, call: Inst) {
        let (result, one) = (self.emit(call.typed(TypeSet::SMALL_INT)), self.tagged_constant(Value::ONE));
        let condition = self.compare(Relation::Eq, result, one);
        self.decide(op, condition);
    }

    /// Decides the operation by whether `value` is zero, or if not `when_zero` by whether it is not.
    fn zero_test(&mut self, op: &plan::Op, value: Val, seen: TypeSet, floats_count: bool, when_zero: bool) {
        let finish = |this: &mut Self, is_zero: Val| {
            let condition = if when_zero { is_zero } else { this.not(is_zero) };
            this.decide(op, condition);
        };
        self.note_demand(value, TypeSet::ANY);
        let value = self.graph.int_or_nil(value).map_or(value, |[int, _]| int);
        let is_zero = match self.rep(value) {
            Rep::Bool => self.not(value),
            Rep::Int => self.equals(value, 0),
            Rep::Float if floats_count => {
                let zero = self.float(0.0);
                self.compare(Relation::Eq, value, zero)
            }
            Rep::Float => self.boolean(false),
            _ => {
                let likely = self.likely(value, seen);
                self.case(value, TypeSet::OBJECT, likely, |this| {
                    let destructed = this.is_destructed(value);
                    finish(this, destructed);
                });
                if floats_count {
                    self.case(value, TypeSet::FLOAT, likely, |this| {
                        let x = this.raw_float(value);
                        this.zero_test(op, x, seen, true, when_zero);
                    });
                }
                // Ruling out every box takes one test of the tag.
                let boxes = TypeSet::FLOAT.or(TypeSet::WIDE_INT).or(TypeSet::BUFFER).or(TypeSet::REFERENCE);
                let floats = if likely.without(TypeSet::FLOAT).meets(boxes) { TypeSet::FLOAT } else { boxes };
                let unusual = if floats_count { TypeSet::OBJECT.or(floats) } else { TypeSet::OBJECT };
                self.expect_type(value, TypeSet::ANY.without(unusual));
                self.is_plain_zero(value)
            }
        };
        finish(self, is_zero);
    }

    pub(super) fn type_test(&mut self, op: &plan::Op) {
        let (value, wanted) = (self.get(op.b), op.types());
        let [takes_objects, takes_zero] = [TypeSet::OBJECT, TypeSet::SMALL_INT].map(|types| wanted.meets(types));
        let seen = op.seen().b();
        if !seen.0.is_power_of_two() {
            self.note_demand(value, TypeSet::ANY);
        }
        if seen != TypeSet::NONE && !self.tolerant && self.trusts_coverage() && self.rep(value) == Rep::Tagged {
            // A value that has had one type is expected to keep it, and one that has been no object to stay none.
            if seen.0.is_power_of_two() && !seen.meets(TypeSet::INT) {
                self.expect_type(value, seen);
            } else if takes_objects != takes_zero && !seen.meets(TypeSet::OBJECT) {
                self.expect_type(value, TypeSet::ANY.without(TypeSet::OBJECT));
            }
        }
        // Only a destructed object is not what it is stored as.
        if takes_objects != takes_zero && self.types(value).meets(TypeSet::OBJECT) {
            let is_plain = self.is(value, wanted.without(TypeSet::OBJECT));
            let other = self.fork(is_plain, true, false);
            self.decide_as(op, true);
            self.go_on(other);
            let is_object = self.is(value, TypeSet::OBJECT);
            let other = self.fork(is_object, true, false);
            if self.path.alive {
                let destructed = self.is_destructed(value);
                let condition = if takes_objects { self.not(destructed) } else { destructed };
                self.decide(op, condition);
            }
            self.go_on(other);
        }
        let condition = self.is(value, wanted);
        self.decide(op, condition);
    }

    pub(super) fn comparison(&mut self, op: &plan::Op) {
        let relation = match op.kind {
            OpKind::JumpEq => Relation::Eq,
            OpKind::JumpLt => Relation::Lt,
            OpKind::JumpLe => Relation::Le,
            OpKind::JumpGt => Relation::Gt,
            OpKind::JumpGe => Relation::Ge,
            _ => op.relation(),
        };
        let (a, b) = (self.get(op.b), self.operand(op.c()));
        let (left, right) = (self.likely(a, op.seen().b()), self.likely(b, op.seen().c()));
        let both = left.or(right);
        if relation == Relation::Eq && self.rep(b) == Rep::Int && self.range(b) == (0, 0) {
            self.zero_test(op, a, left, true, true);
        } else if relation == Relation::Eq
            && !both.only(TypeSet::NUMBER)
            && both.only(BY_IDENTITY.or(TypeSet::OBJECT).or(TypeSet::NIL))
        {
            let (a, b) = (self.identity(a, left), self.identity(b, right));
            let same = self.compare(Relation::Eq, a, b);
            self.decide(op, same);
        } else if relation == Relation::Eq
            && both != TypeSet::ANY
            && left.meets(TypeSet::STRING)
            && right.meets(TypeSet::STRING)
        {
            self.tolerant |= both != TypeSet::STRING;
            self.string_equality(op, a, b);
        } else if let Some(numbers) = self.numbers(left, right) {
            let [a, b] = self.expect_numbers(numbers, [(a, left), (b, right)]);
            let holds = self.compare(relation, a, b);
            self.decide(op, holds);
        } else {
            self.give_up();
        }
        if self.needs_general() {
            let (a, b) = (self.get(op.b), self.operand(op.c()));
            let call = self.attempt(Helper::Compare, &[a, b], Some(relation as u8));
            self.decide_by_helper(op, call);
        }
    }

    /// A word that is the same for two values exactly if they are equal, for types that need no look at contents.
    fn identity(&mut self, value: Val, likely: TypeSet) -> Val {
        let types = likely.and(BY_IDENTITY.or(TypeSet::OBJECT).or(TypeSet::NIL));
        self.expect_type(value, if types.meets(BY_IDENTITY) { types.or(BY_IDENTITY) } else { types });
        let tagged = self.tagged(value);
        let (mut bits, zero) = (self.widen(tagged), self.int(Value::ZERO.bits().into()));
        let mut zero_if =
            |this: &mut Self, condition| bits = this.pure(Inst::new(Op::Select, Rep::Int, &[condition, zero, bits]));
        let types = self.types(value);
        if types.meets(TypeSet::OBJECT) {
            // Anything else is looked up as the invalid OID, whose flags are not needed.
            let (is_object, word, invalid) = (self.is(tagged, TypeSet::OBJECT), self.widen(tagged), self.int(0));
            let object = self.pure(Inst::new(Op::Select, Rep::Int, &[is_object, word, invalid]));
            let destructed = self.has_object_flags(object, ObjectNode::DESTRUCTED);
            let gone = self.both(is_object, destructed);
            zero_if(self, gone);
        }
        if types.meets(TypeSet::NIL) {
            let is_nil = self.is(tagged, TypeSet::NIL);
            zero_if(self, is_nil);
        }
        bits
    }

    /// Settles the common cases of `a == b` on strings without a look at their bytes.
    fn string_equality(&mut self, op: &plan::Op, a: Val, b: Val) {
        self.expect_type(a, TypeSet::STRING);
        self.expect_type(b, TypeSet::STRING);
        if !self.path.alive {
            return;
        }
        let settle = |this: &mut Self, condition, truth| {
            let other = this.fork(condition, true, false);
            this.decide_as(op, truth);
            this.go_on(other);
        };
        let same = self.compare(Relation::Eq, a, b);
        settle(self, same, true);
        let (left, right) = (self.len(a, Tag::String), self.len(b, Tag::String));
        let same_length = self.compare(Relation::Eq, left, right);
        let differ = self.not(same_length);
        settle(self, differ, false);
        let [left, right] = [a, b].map(|string| self.has_flag(string, Node::INTERNED));
        let interned = self.both(left, right);
        settle(self, interned, false);
        self.give_up();
    }

    pub(super) fn switch(&mut self, op: &plan::Op) {
        let table = &self.frame().plan.switches[op.x as usize];
        let subject = self.get(op.b);
        let likely = self.likely(subject, op.seen().b());
        let key = if table.strings {
            self.tolerant |= op.seen().b() != TypeSet::STRING || op.seen().has(Seen::LOOSE_KEY);
            self.expect_type(subject, TypeSet::STRING);
            let interned = self.has_flag(subject, Node::INTERNED);
            self.expect(interned, true, Reason::Text);
            let bits = if self.rep(subject) == Rep::Tagged { self.widen(subject) } else { self.int(0) };
            self.with_constant(Operator::Shr, bits, 3)
        } else {
            self.tolerant |= !likely.only(TypeSet::INT);
            self.expect_int(subject, likely)
        };
        let key = self.or_else(key, |this| {
            let call = this.attempt(Helper::SwitchKey, &[this.get(op.b)], Some(table.strings.into()));
            let key = this.emit(call.typed(DEFINED_INT));
            this.raw_int(key)
        });
        if !self.path.alive {
            return;
        }

        // Block 0 is for all that no case matches. Arms that were never taken share one exit.
        let is_taken = |arm: u32| table.arms[arm as usize].taken.get() || !self.trusts_coverage();
        let mut arms = vec![Some(table.default).filter(|&arm| is_taken(arm))];
        let mut numbers = foldhash::HashMap::from_iter([(arms[0], 0)]);
        let mut number = |arm| {
            *numbers.entry(arm).or_insert_with(|| {
                arms.push(arm);
                arms.len() as u32 - 1
            })
        };
        let cases =
            table.cases.iter().map(|&(low, high, arm)| (low, high, number(Some(arm).filter(|&arm| is_taken(arm)))));
        let cases = cases.filter(|case| case.2 != 0).collect();
        let paths: Vec<_> = arms.iter().map(|arm| self.offshoot(arm.is_none())).collect();
        self.terminate(Terminator::Switch(key, cases, paths.iter().map(|path| path.block).collect()));
        for (arm, path) in arms.into_iter().zip(paths) {
            self.resume(path);
            match arm {
                Some(arm) => self.goto(table.arms[arm as usize].target as usize),
                None => self.bail(Reason::Unreached),
            }
        }
    }
}
