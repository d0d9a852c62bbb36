//! Operators, from the comma to the postfix forms.

use super::declarations::STAR;
use super::{Parsed, Parser};
use crate::compiler::ast::{Expression, ExpressionKind, Literal, Offset, Operation};
use crate::compiler::lex::{Keyword, Kind};
use crate::compiler::operator::{BinaryOperator, UnaryOperator};
use crate::compiler::report::Position;

pub fn node(kind: ExpressionKind<'_>, at: Position) -> Expression<'_> {
    Expression { kind: Box::new(kind), at }
}

impl<'a> Parser<'a, '_> {
    /// Expressions joined by the comma operator.
    pub(super) fn sequence(&mut self) -> Parsed<Expression<'a>> {
        let first = self.expression()?;
        if self.peek() != Kind::Comma {
            return Ok(first);
        }
        let at = first.at;
        let mut expressions = vec![first];
        while self.eat(Kind::Comma) {
            expressions.push(self.expression()?);
        }
        Ok(node(ExpressionKind::Sequence { expressions }, at))
    }

    pub(super) fn parenthesised(&mut self) -> Parsed<Expression<'a>> {
        self.expect(Kind::OpenParen, "(")?;
        let expression = self.sequence()?;
        self.expect(Kind::CloseParen, ")")?;
        Ok(expression)
    }

    pub(super) fn expression(&mut self) -> Parsed<Expression<'a>> {
        self.nested(|parser| {
            let test = parser.chain(0)?;
            let at = parser.position();
            if !parser.eat(Kind::Question) {
                return Ok(test);
            }
            let consequent = parser.sequence()?;
            parser.expect(Kind::Colon, ":")?;
            Ok(node(ExpressionKind::Conditional { test, consequent, alternate: parser.expression()? }, at))
        })
    }

    /// Reads the binary operators that bind tighter than `above`.
    fn chain(&mut self, above: u8) -> Parsed<Expression<'a>> {
        let first = self.unary()?;
        let mut operations = Vec::new();
        while let Kind::Operator(operator) = self.peek()
            && operator.precedence() > above
        {
            let at = self.position();
            self.bump();
            operations.push(Operation {
                operator,
                at,
                operand: self.nested(|parser| parser.chain(operator.precedence()))?,
            });
        }
        Ok(match <[_; 1]>::try_from(operations) {
            Ok([Operation { operator, at, operand }]) => {
                node(ExpressionKind::Binary { operator, left: first, right: operand }, at)
            }
            Err(operations) if operations.is_empty() => first,
            Err(operations) => {
                let at = first.at;
                node(ExpressionKind::Chain { first, operations }, at)
            }
        })
    }

    fn unary(&mut self) -> Parsed<Expression<'a>> {
        let at = self.position();
        let operator = match self.peek() {
            Kind::Not => UnaryOperator::Not,
            Kind::Complement => UnaryOperator::Complement,
            Kind::Operator(BinaryOperator::Subtract) => UnaryOperator::Negate,
            Kind::Increment | Kind::Decrement => {
                let operator = self.step_operator();
                return Ok(node(
                    ExpressionKind::Update { operator, prefix: true, argument: self.nested(Self::unary)? },
                    at,
                ));
            }
            Kind::OpenParen if self.at_cast() => return self.cast(),
            Kind::Name if self.at_await() => {
                self.bump();
                return Ok(node(ExpressionKind::Await { argument: self.nested(Self::unary)? }, at));
            }
            _ => return self.postfix(),
        };
        self.bump();
        Ok(node(ExpressionKind::Unary { operator, argument: self.nested(Self::unary)? }, at))
    }

    fn step_operator(&mut self) -> BinaryOperator {
        if self.bump() == "++" { BinaryOperator::Add } else { BinaryOperator::Subtract }
    }

    fn at_cast(&self) -> bool {
        match self.peek_at(1) {
            Kind::Keyword(Keyword::Type) => matches!(self.peek_at(2), STAR | Kind::CloseParen) || self.is_array_at(2),
            kind => kind == Kind::Keyword(Keyword::Class) || self.is_array_at(1) || self.at_promise_cast(),
        }
    }

    fn cast(&mut self) -> Parsed<Expression<'a>> {
        let at = self.position();
        self.bump();
        let base = if self.text() == "promise" { self.promise_type()? } else { self.base_type()? };
        let datatype = self.starred(base);
        self.expect(Kind::CloseParen, ")")?;
        Ok(node(ExpressionKind::Cast { datatype, argument: self.nested(Self::unary)? }, at))
    }

    fn postfix(&mut self) -> Parsed<Expression<'a>> {
        let outer_deepest = std::mem::replace(&mut self.deepest, self.depth);
        let mut operand = self.primary()?;
        loop {
            let apply = match self.peek() {
                Kind::OpenParen => Self::call,
                Kind::OpenBracket => Self::index,
                Kind::Arrow | Kind::Dot => Self::member,
                Kind::OptionalDot => Self::optional_index,
                Kind::Increment | Kind::Decrement => Self::step,
                // An assignment takes only the operand before it, so `!a = b` is `!(a = b)`.
                Kind::Assign(_) => Self::assignment,
                _ => break,
            };
            self.reach(self.deepest + 1)?;
            let at = if self.peek() == Kind::OpenParen { operand.at } else { self.position() };
            operand = node(apply(self, operand)?, at);
        }
        self.deepest = self.deepest.max(outer_deepest);
        Ok(operand)
    }

    fn call(&mut self, callee: Expression<'a>) -> Parsed<ExpressionKind<'a>> {
        Ok(ExpressionKind::Call { callee, arguments: self.arguments()? })
    }

    fn step(&mut self, argument: Expression<'a>) -> Parsed<ExpressionKind<'a>> {
        Ok(ExpressionKind::Update { operator: self.step_operator(), prefix: false, argument })
    }

    fn assignment(&mut self, left: Expression<'a>) -> Parsed<ExpressionKind<'a>> {
        let operator = if let Kind::Assign(operator) = self.peek() { operator } else { None };
        self.bump();
        Ok(ExpressionKind::Assignment { operator, left, right: self.expression()? })
    }

    fn index(&mut self, object: Expression<'a>) -> Parsed<ExpressionKind<'a>> {
        self.bump();
        let from = self.offset()?;
        let kind = if self.eat(Kind::Range) {
            let to = (self.peek() != Kind::CloseBracket).then(|| self.offset()).transpose()?;
            ExpressionKind::Range { object, from, to }
        } else {
            ExpressionKind::Index { object, index: from }
        };
        self.expect(Kind::CloseBracket, "]")?;
        Ok(kind)
    }

    fn offset(&mut self) -> Parsed<Offset<'a>> {
        if self.peek() == Kind::Range {
            return Ok(Offset {
                from_end: false,
                value: node(ExpressionKind::Literal(Literal::Int(0)), self.position()),
            });
        }
        Ok(Offset { from_end: self.eat(Kind::Operator(BinaryOperator::Less)), value: self.sequence()? })
    }

    fn member(&mut self, object: Expression<'a>) -> Parsed<ExpressionKind<'a>> {
        let is_arrow = self.bump() == "->";
        let name = self.word()?;
        Ok(if is_arrow && self.peek() == Kind::OpenParen {
            ExpressionKind::CallOther { object, name, arguments: self.arguments()? }
        } else {
            ExpressionKind::Member { object, name }
        })
    }

    fn optional_index(&mut self, object: Expression<'a>) -> Parsed<ExpressionKind<'a>> {
        self.bump();
        let at = self.position();
        let key = if self.eat(Kind::OpenBracket) {
            let key = self.sequence()?;
            self.expect(Kind::CloseBracket, "]")?;
            key
        } else {
            node(ExpressionKind::Literal(Literal::String(self.word()?.into())), at)
        };
        Ok(ExpressionKind::OptionalIndex { object, key })
    }

    pub(super) fn arguments(&mut self) -> Parsed<Vec<Expression<'a>>> {
        self.expect(Kind::OpenParen, "(")?;
        let arguments = self.list(Kind::CloseParen, Self::element)?;
        self.expect(Kind::CloseParen, ")")?;
        Ok(arguments)
    }

    /// An argument or an array element.
    pub(super) fn element(&mut self) -> Parsed<Expression<'a>> {
        let at = self.position();
        if self.eat_ref() {
            return Ok(node(ExpressionKind::Ref { argument: self.expression()? }, at));
        }
        let argument = self.expression()?;
        Ok(if self.eat(Kind::Ellipsis) { node(ExpressionKind::Spread { argument }, at) } else { argument })
    }
}
