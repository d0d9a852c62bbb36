//! Efuns that are a step or two of arithmetic when they are given numbers. The call itself is left for the rest.

use hauki_interp::isa::{Intrinsic, TypeSet};

use super::Checker;
use super::places::array_literal;
use crate::compiler::Type;
use crate::compiler::operator::{BinaryOperator, UnaryOperator};
use crate::compiler::report::Position;
use crate::compiler::tree::{Callee, Kind, Node};

impl Checker<'_, '_> {
    /// A call of the efun `name`, which is `callee`.
    pub(super) fn call_or_compute(
        &mut self,
        (name, callee): (&str, Callee),
        mut arguments: Vec<Node>,
        ty: Type,
        at: Position,
    ) -> Node {
        let call = |arguments| Node::new(Kind::Call(callee, arguments), ty, at);
        let test = |a: Node, operator, b| a.join(operator, at, b, Type::INT);
        let computed = match (name, arguments.as_mut_slice()) {
            ("to_int" | "to_float", [value]) if !value.is_spread() => {
                let (from, to, convert) = match name {
                    "to_int" => (TypeSet::FLOAT, TypeSet::INT, Intrinsic::FloatToInt),
                    _ => (TypeSet::INT, TypeSet::FLOAT, Intrinsic::IntToFloat),
                };
                self.with(arguments.remove(0), |_, x| {
                    let unconverted = x().has_type(to).choose(x(), call(vec![x()]));
                    x().has_type(from).choose(Node::intrinsic(convert, vec![x()], ty, at), unconverted)
                })
            }
            ("abs", [value]) if !value.is_spread() => self.with(arguments.remove(0), |_, x| {
                let negated = || Node::new(Kind::Unary(UnaryOperator::Negate, x().into()), ty, at);
                let is = |operator| test(x(), operator, Node::int(0, at));
                // Zero and NaN have signs that no comparison shows.
                let of_float = is(BinaryOperator::Less).choose(negated(), call(vec![x()]));
                let of_float = is(BinaryOperator::Greater).choose(x(), of_float);
                let of_other = x().has_type(TypeSet::FLOAT).choose(of_float, call(vec![x()]));
                x().has_type(TypeSet::INT).choose(is(BinaryOperator::Less).choose(negated(), x()), of_other)
            }),
            ("min" | "max", [array, Node { kind: Kind::Int(0), .. }])
                if matches!(array_literal(array), Some([_, _])) =>
            {
                let Kind::Call(_, pair) = &mut array.kind else { return call(arguments) };
                let (second, first) = (pair.remove(1), pair.remove(0));
                let better = if name == "min" { BinaryOperator::Less } else { BinaryOperator::Greater };
                self.with(first, |checker, a| {
                    checker.with(second, |_, b| {
                        let [a_fits, b_fits] = [a, b].map(|x| x().has_type(TypeSet::INT.or(TypeSet::FLOAT)));
                        let both = Node::intrinsic(Intrinsic::ArrayAlloc, vec![a(), b()], Type::ARRAY, at);
                        test(a_fits, BinaryOperator::And, b_fits)
                            .choose(test(b(), better, a()).choose(b(), a()), call(vec![both, Node::int(0, at)]))
                    })
                })
            }
            _ => return call(arguments),
        };
        computed.typed(ty)
    }
}
