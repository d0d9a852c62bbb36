//! `objects->function()` on what is declared to be an array. As a loop at the site, its calls are cached and inlined
//! like any others.

use hauki_interp::isa::{Intrinsic, Operator, Origin, TypeSet};

use super::Checker;
use crate::compiler::Type;
use crate::compiler::operator::BinaryOperator;
use crate::compiler::report::Position;
use crate::compiler::tree::{Assignment, Callee, Kind, LocalId, Loop, Node, Statement, Storage};

/// Each argument holds a register throughout the loop.
const MOST_ARGUMENTS: usize = 4;

impl Checker<'_, '_> {
    /// A call of `name`. The `operands` are the target, the name and the arguments.
    pub(super) fn call_in(&mut self, name: &str, mut operands: Vec<Node>, at: Position) -> Node {
        let is_plain =
            operands.iter().all(|operand| !operand.is_spread() && !matches!(operand.kind, Kind::Reference(_)));
        if !is_plain
            || !operands[0].ty.array
            || operands.len() > 2 + MOST_ARGUMENTS
            || self.host.efun("__lacks").is_none()
        {
            return Node::new(Kind::Call(Callee::Other(Origin::CallOther), operands), Type::MIXED, at);
        }
        operands.remove(1);
        let held: Vec<_> = operands.iter().map(|_| self.frame.new_local(Storage::Temporary)).collect();
        let body = self.broadcast(name, held[0], &held[1..], at);
        body.after_holding(held, operands)
    }

    fn broadcast(&mut self, name: &str, targets: LocalId, arguments: &[LocalId], at: Position) -> Node {
        let call = |target| {
            let arguments = arguments.iter().map(|&argument| Node::local(argument, at));
            let operands = [target, Node::string(name, at)].into_iter().chain(arguments).collect();
            Node::new(Kind::Call(Callee::Other(Origin::CallOther), operands), Type::MIXED, at)
        };
        let counter = self.frame.new_local(Storage::Plain);
        let (targets, index) = (|| Node::local(targets, at), || Node::local(counter, at));
        let size = || Node::intrinsic(Intrinsic::Sizeof, vec![targets()], Type::INT, at);
        let result = self.with(targets().element(index()), |checker, target| {
            // An object without the function gives a defined 0 here.
            let answer = checker.with(call(target()), |checker, answer| {
                let lacks = checker.call_efun_named("__lacks", vec![target(), Node::string(name, at)], at);
                let is_missing = answer().has_type(TypeSet::NIL).join(BinaryOperator::And, at, lacks, Type::INT);
                is_missing.choose(Node::int(0, at), answer())
            });
            let alone = Node::intrinsic(Intrinsic::ArrayAlloc, vec![target()], Type::ARRAY, at);
            target().has_type(TypeSet::OBJECT).choose(answer, call(alone).nth(0))
        });
        let results = self.call_efun_named("__allocate", vec![size()], at);
        let each = self.with(results, |_, results| {
            let start = Statement::Evaluate(index().assign(Assignment::Plain, Node::int(0, at)));
            let repeat = Loop {
                test: index().join(BinaryOperator::Less, at, size(), Type::INT),
                tests_first: true,
                update: Some(index().assign(Assignment::Update(Operator::Step), Node::int(1, at))),
                body: vec![Statement::Evaluate(results().element(index()).assign(Assignment::Plain, result))],
            };
            let block = Node::new(Kind::Block(vec![start, Statement::Loop(repeat.into())]), Type::VOID, at);
            Node::new(Kind::Sequence(vec![block, results()]), Type::MIXED, at)
        });
        targets().has_type(TypeSet::ARRAY).choose(each, call(targets()))
    }
}
