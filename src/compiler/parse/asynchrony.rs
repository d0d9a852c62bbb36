//! `async`, `await`, `acatch` and `promise`. Older programs use them as names, so each is a keyword only where a name
//! would be a syntax error, or inside an async function.

use super::declarations::STAR;
use super::{Parsed, Parser};
use crate::compiler::ast::{ExpressionKind, Statement, TypeName};
use crate::compiler::lex::{Keyword, Kind};
use crate::compiler::operator::BinaryOperator;
use crate::compiler::{BaseType, Type};

const LESS: Kind = Kind::Operator(BinaryOperator::Less);

impl<'a> Parser<'a, '_> {
    fn is_name_at(&self, ahead: usize, name: &str) -> bool {
        let token = self.token_at(ahead);
        token.kind == Kind::Name && self.symbols.text(token.text) == name
    }

    /// Whether the token there starts an operand, and could not follow one.
    fn is_operand_at(&self, ahead: usize) -> bool {
        use Kind::*;
        matches!(self.peek_at(ahead), Name | Number | Character | String | Text | Template | Dollar | Not | Complement)
    }

    pub(super) fn at_async(&self) -> bool {
        self.is_name_at(0, "async") && (self.peek_at(1).is_word() || self.peek_at(1) == STAR)
    }

    /// Outside an async function the checker refuses it, which says more than a syntax error would.
    pub(super) fn at_await(&self) -> bool {
        self.is_name_at(0, "await") && (self.in_async || self.is_operand_at(1))
    }

    pub(super) fn at_async_catch(&self) -> bool {
        let opens = self.peek_at(1) == Kind::OpenBrace || self.in_async && self.peek_at(1) == Kind::OpenParen;
        opens && self.is_name_at(0, "acatch")
    }

    pub(super) fn is_promise_type_at(&self, ahead: usize) -> bool {
        if !self.is_name_at(ahead, "promise") {
            return false;
        }
        match (self.peek_at(ahead + 1), self.peek_at(ahead + 2)) {
            (Kind::Name | Kind::Keyword(Keyword::Ref), _) => true,
            (STAR, next) => matches!(next, Kind::Name | Kind::Keyword(Keyword::Ref) | Kind::Comma | Kind::CloseParen),
            (LESS, Kind::Keyword(Keyword::Type | Keyword::Class)) => true,
            (LESS, _) => self.is_name_at(ahead + 2, "promise") || self.is_array_at(ahead + 2),
            _ => false,
        }
    }

    /// At a `(`.
    pub(super) fn at_promise_cast(&self) -> bool {
        match (self.peek_at(2), self.peek_at(3)) {
            (Kind::CloseParen, _) => self.is_name_at(1, "promise") && self.is_operand_at(3),
            (STAR, Kind::CloseParen) | (LESS, _) => self.is_promise_type_at(1),
            _ => false,
        }
    }

    /// Reads `promise` or `promise<type>`.
    pub(super) fn promise_type(&mut self) -> Parsed<TypeName<'a>> {
        self.bump();
        if !self.eat(LESS) {
            return Ok(TypeName { base: Type::PROMISE.base, class: "", array: false });
        }
        if self.is_name_at(0, "promise") {
            return Err(self.error("a promise cannot give a promise: it adopts one instead"));
        }
        if self.text() == "void" {
            return Err(self.error("a promise cannot give `void`: write plain `promise`"));
        }
        let base = self.base_type()?;
        let TypeName { base, class, array } = self.starred(base);
        if base == BaseType::Unknown {
            return Err(self.expected("a type"));
        }
        self.expect(Kind::Operator(BinaryOperator::Greater), ">")?;
        Ok(TypeName { base: Type { base, array }.promised().base, class, array: false })
    }

    pub(super) fn function_block(&mut self, is_async: bool) -> Parsed<Vec<Statement<'a>>> {
        let outer = self.in_async;
        self.in_async |= is_async;
        let body = self.block();
        self.in_async = outer;
        body
    }

    /// Reads `function(parameters) { ... }`, with or without `async` before it.
    pub(super) fn anonymous_function(&mut self) -> Parsed<ExpressionKind<'a>> {
        let is_async = self.bump() == "async";
        self.next += usize::from(is_async);
        Ok(ExpressionKind::Function { is_async, parameters: self.parameters()?, body: self.function_block(is_async)? })
    }
}
