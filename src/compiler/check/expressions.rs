//! Expressions other than calls, closures and places.

use hauki_interp::isa::{Intrinsic, TypeSet};

use super::frame::Surroundings;
use super::{Checker, typing};
use crate::compiler::ast::{self, Expression, ExpressionKind as Syntax, Literal};
use crate::compiler::operator::{BinaryOperator, UnaryOperator};
use crate::compiler::report::Position;
use crate::compiler::tree::{Kind, Node, Statement};
use crate::compiler::{BaseType, ClassId, Modifiers, Type};

impl<'a> Checker<'a, '_> {
    /// Each form has a method of its own, which keeps this recursive one's stack frame small.
    pub(super) fn expression(&mut self, expression: &'a Expression<'a>) -> Node {
        let at = expression.at;
        match &*expression.kind {
            Syntax::Literal(Literal::Int(value)) => Node::int(*value, at),
            Syntax::Literal(Literal::Float(value)) => Node::float(*value, at),
            Syntax::Literal(Literal::String(value)) => Node::string(&**value, at),
            Syntax::Template { parts } => self.template(parts, at),
            Syntax::Identifier { name } => self.identifier(name, expression),
            Syntax::ScopedIdentifier { .. } => self.function_pointer(expression, &[], at),
            Syntax::Array { elements } => self.array(elements, at),
            Syntax::Mapping { entries } => self.mapping(entries, at),
            Syntax::NewClass { class, members } => self.new_class(class, members, at),
            Syntax::Unary { operator, argument } => self.unary(*operator, argument, at),
            Syntax::Binary { operator, left, right } => self.chain(left, [(*operator, at, right)].into_iter()),
            Syntax::Chain { first, operations } => self.chain(
                first,
                operations.iter().map(|operation| (operation.operator, operation.at, &operation.operand)),
            ),
            Syntax::Assignment { operator, left, right } => self.assignment(*operator, left, right, at),
            Syntax::Update { operator, prefix, argument } => self.step(*operator, *prefix, argument),
            Syntax::Conditional { test, consequent, alternate } => self.conditional(test, consequent, alternate),
            Syntax::Sequence { expressions } => self.sequence(expressions, at),
            Syntax::Cast { datatype, argument } => self.expression(argument).typed(self.declared_type(*datatype, at)),
            Syntax::Index { object, index } => self.index(object, index, at),
            Syntax::Range { object, from, to } => self.range_value(object, from, to.as_ref(), at),
            Syntax::Member { object, name } => self.member(object, name, at),
            Syntax::OptionalIndex { object, key } => self.optional_index(object, key),
            Syntax::Call { callee, arguments } => self.call(callee, arguments, at),
            Syntax::Evaluate { function, arguments } => self.evaluation(function, arguments, at),
            Syntax::CallOther { object, name, arguments } => self.call_other(object, name, arguments, at),
            Syntax::Spread { .. } | Syntax::Ref { .. } => {
                self.error(at, "`ref` is allowed only on an argument of a call")
            }
            Syntax::FunctionPointer { callee, arguments } => self.function_pointer(callee, arguments, at),
            Syntax::Functional { body } => self.functional(body, at),
            Syntax::Positional { number } => self.positional(usize::from(*number), at),
            Syntax::Capture { argument } => self.capture(argument, at),
            Syntax::Function { is_async, parameters, body } => self.anonymous_function(*is_async, parameters, body, at),
            Syntax::Catch { body } => Node::new(Kind::Catch(self.inner_block(body)), Type::MIXED, at),
            Syntax::AsyncCatch { body } => self.async_catch(body, at),
            Syntax::Await { argument } => self.await_expression(argument, at),
            Syntax::Time { body } => self.time_expression(body, at),
        }
    }

    /// The local or global variable of this name.
    pub(super) fn variable(&mut self, name: &str, at: Position) -> Option<Node> {
        if let Some(local) = self.frame.local(name, at) {
            return Some(local);
        }
        if self.is_outside_functional(name) {
            return Some(
                self.error(at, format!("the local variable `{name}` must be written `$({name})` inside `(: :)`")),
            );
        }
        let (index, variable) =
            self.layout.variable(name).filter(|(_, variable)| !variable.modifiers.has(Modifiers::HIDDEN))?;
        Some(Node::new(Kind::Global(index), variable.ty, at))
    }

    #[inline(never)]
    fn identifier(&mut self, name: &'a str, expression: &'a Expression<'a>) -> Node {
        let at = expression.at;
        if let Some(variable) = self.variable(name, at) {
            return variable;
        }
        match self.pointed_function(name, at) {
            Some(target) => self.closure_over(target, Vec::new(), at),
            None if self.layout.variable(name).is_some() => {
                self.error(at, format!("the inherited variable `{name}` is private"))
            }
            None => self.undefined_variable(name, at),
        }
    }

    #[inline(never)]
    fn template(&mut self, parts: &'a [Expression<'a>], at: Position) -> Node {
        let sum = parts.iter().fold(Node::string("", at), |text, part| {
            let mut value = self.expression(part);
            if !matches!(value.kind, Kind::String(_)) {
                value = self.with(value, |checker, value| {
                    let format =
                        value().has_type(TypeSet::FLOAT).choose(Node::string("%g", at), Node::string("%O", at));
                    let printed = checker.call_efun_named("sprintf", vec![format, value()], at);
                    value().has_type(TypeSet::STRING.or(TypeSet::INT)).choose(value(), printed)
                });
            } else if matches!(&value.kind, Kind::String(text) if text.is_empty()) {
                return text;
            }
            self.binary(text, BinaryOperator::Add, at, value)
        });
        self.join_at_once(sum)
    }

    #[inline(never)]
    fn array(&mut self, elements: &'a [Expression<'a>], at: Position) -> Node {
        let elements = elements.iter().map(|element| self.element(element)).collect();
        Node::intrinsic(Intrinsic::ArrayAlloc, elements, Type::ARRAY, at)
    }

    pub(super) fn element(&mut self, element: &'a Expression<'a>) -> Node {
        match &*element.kind {
            Syntax::Spread { argument } => {
                Node::new(Kind::Spread(self.expression(argument).into()), Type::MIXED, element.at)
            }
            _ => self.expression(element),
        }
    }

    #[inline(never)]
    fn mapping(&mut self, entries: &'a [ast::Entry<'a>], at: Position) -> Node {
        let mut values = Vec::with_capacity(2 * entries.len());
        for entry in entries {
            values.push(self.expression(&entry.key));
            values.push(self.expression(&entry.value));
        }
        Node::intrinsic(Intrinsic::MapAlloc, values, Type::MAPPING, at)
    }

    #[inline(never)]
    fn new_class(&mut self, name: &str, given: &'a [ast::MemberValue<'a>], at: Position) -> Node {
        let Some(class) = self.layout.class(ClassId::of(name)).cloned() else {
            return self.undefined_class(name, at);
        };
        let mut values: Vec<_> = class.members.iter().map(|_| None).collect();
        for member in given {
            let value = self.expression(&member.value);
            match class.members.iter().position(|(name, _)| **name == *member.name) {
                None => _ = self.undefined_member(&class, member.name, member.value.at),
                Some(index) if values[index].replace(value).is_some() => {
                    self.error(member.value.at, format!("`{}` is given twice for the class `{name}`", member.name));
                }
                Some(_) => {}
            }
        }
        let unset = || if given.is_empty() { Node::nil(at) } else { Node::int(0, at) };
        let values = values.into_iter().map(|value| value.unwrap_or_else(unset)).collect();
        Node::intrinsic(Intrinsic::ClassAlloc, values, Type::of(BaseType::Class(class.id)), at)
    }

    #[inline(never)]
    fn unary(&mut self, operator: UnaryOperator, argument: &'a Expression<'a>, at: Position) -> Node {
        let operand = self.expression(argument);
        let (fits, ty) = match (operator, &operand.kind) {
            (_, &Kind::Int(value)) if operand.ty == Type::MIXED => {
                return Node::int(operator.on_int(value), at).typed(Type::MIXED);
            }
            (_, &Kind::Int(value)) => return Node::int(operator.on_int(value), at),
            (UnaryOperator::Negate, &Kind::Float(value)) => return Node::float(-value, at),
            (UnaryOperator::Negate, _) => (typing::is_number(operand.ty), operand.ty),
            (UnaryOperator::Complement, _) => (operand.ty == Type::INT, Type::INT),
            (UnaryOperator::Not, _) => (true, Type::INT),
        };
        self.require(fits, operand.ty, at, "this operator does not take a value of type");
        Node::new(Kind::Unary(operator, operand.into()), ty, at)
    }

    /// Reports a known type that does not fit, in a function whose types are checked.
    pub(super) fn require(&mut self, fits: bool, found: Type, at: Position, complaint: &str) {
        if !fits && self.frame.checks_types && !typing::is_any(found) {
            self.error(at, format!("{complaint} {found}"));
        }
    }

    #[inline(never)]
    fn chain(
        &mut self,
        first: &'a Expression<'a>,
        operations: impl Iterator<Item = (BinaryOperator, Position, &'a Expression<'a>)>,
    ) -> Node {
        let mut left = self.expression(first);
        for (operator, at, operand) in operations {
            let right = self.expression(operand);
            left = self.binary(left, operator, at, right);
        }
        self.join_at_once(left)
    }

    #[inline(never)]
    fn binary(&mut self, mut left: Node, operator: BinaryOperator, at: Position, mut right: Node) -> Node {
        match typing::fold(&mut left, operator, &right, at) {
            Ok(Some(constant)) => return constant,
            Ok(None) => {}
            Err(typing::DivisionByZero) => return self.error(at, "division by zero in a constant"),
        }
        if operator == BinaryOperator::Add && left.ty == Type::BUFFER {
            right = self.convert(right, Type::BUFFER);
        }
        let ty = typing::result(operator, left.ty, right.ty).unwrap_or_else(|| {
            if self.frame.checks_types {
                self.error(at, format!("`{}` cannot be applied to {} and {}", operator.spelling(), left.ty, right.ty));
            }
            Type::MIXED
        });
        left.join(operator, at, right, ty)
    }

    /// The conversion that an assignment to a place of type `to` makes.
    pub(super) fn convert(&mut self, value: Node, to: Type) -> Node {
        if to == Type::BUFFER && typing::becomes_buffer(value.ty) {
            let at = value.at;
            return self.call_efun_named("to_buffer", vec![value], at).typed(to);
        }
        typing::convert_number(value, to)
    }

    #[inline(never)]
    fn conditional(
        &mut self,
        test: &'a Expression<'a>,
        then: &'a Expression<'a>,
        otherwise: &'a Expression<'a>,
    ) -> Node {
        self.expression(test).choose(self.expression(then), self.expression(otherwise))
    }

    #[inline(never)]
    fn sequence(&mut self, expressions: &'a [Expression<'a>], at: Position) -> Node {
        let nodes: Vec<_> = expressions.iter().map(|expression| self.expression(expression)).collect();
        let ty = nodes.last().map_or(Type::MIXED, |last| last.ty);
        Node::new(Kind::Sequence(nodes), ty, at)
    }

    #[inline(never)]
    fn optional_index(&mut self, object: &'a Expression<'a>, key: &'a Expression<'a>) -> Node {
        let (object, key) = (self.expression(object), self.expression(key));
        let at = key.at;
        self.with(object, |checker, object| {
            checker
                .with(key, |_, key| object().has_type(TypeSet::MAPPING).choose(object().element(key()), Node::nil(at)))
        })
    }

    #[inline(never)]
    fn call_other(
        &mut self,
        object: &'a Expression<'a>,
        name: &str,
        arguments: &'a [Expression<'a>],
        at: Position,
    ) -> Node {
        let leading = vec![self.expression(object), Node::string(name, at)];
        let arguments = self.arguments(leading, arguments);
        // A mudlib that defines `call_other` as a simul_efun sees the arrow's calls too.
        match self.simul_efun("call_other") {
            Some(simul_efun) => self.call_target(simul_efun, arguments, at),
            None => self.call_in(name, arguments, at),
        }
    }

    /// The statements inside an expression, which `break` and `continue` cannot leave.
    #[inline(never)]
    pub(super) fn inner_block(&mut self, body: &'a [ast::Statement<'a>]) -> Vec<Statement> {
        let inside = Surroundings { may_break: false, may_continue: false, ..self.frame.surroundings };
        self.surrounded(inside, |checker| checker.block(body))
    }

    #[inline(never)]
    fn time_expression(&mut self, body: &'a [ast::Statement<'a>], at: Position) -> Node {
        let block = Node::new(Kind::Block(self.inner_block(body)), Type::VOID, at);
        let [start, end] = [(); 2].map(|()| self.call_efun_named("perf_counter_ns", Vec::new(), at));
        self.with(start, |_, start| {
            let nanoseconds = end.join(BinaryOperator::Subtract, at, start(), Type::INT);
            let microseconds = nanoseconds.join(BinaryOperator::Divide, at, Node::int(1000, at), Type::INT);
            Node::new(Kind::Sequence(vec![block, microseconds]), Type::MIXED, at)
        })
    }
}
