//! Statements.

use super::{Parsed, Parser};
use crate::compiler::ast::{Branch, Expression, Statement, StatementKind};
use crate::compiler::lex::{Keyword, Kind};
use crate::compiler::report::Reported;

impl<'a> Parser<'a, '_> {
    pub(super) fn block(&mut self) -> Parsed<Vec<Statement<'a>>> {
        let opened_at = self.position();
        self.expect(Kind::OpenBrace, "{")?;
        let mut body = Vec::new();
        let errors = self.report.errors();
        while !self.eat(Kind::CloseBrace) {
            if self.peek() == Kind::End && self.report.errors() == errors {
                return Err(self.report.error(opened_at, "syntax error: this `{` is never closed"));
            }
            if self.peek() == Kind::End || self.report.is_full() {
                return Err(Reported);
            }
            let start = self.next;
            match self.statement() {
                Ok(statement) => body.push(statement),
                // Each block around would scan to the end again.
                Err(reported) if self.peek() == Kind::End || self.report.is_full() => return Err(reported),
                Err(Reported) => self.recover(start, 1),
            }
        }
        Ok(body)
    }

    fn statement(&mut self) -> Parsed<Statement<'a>> {
        let at = self.position();
        Ok(Statement { kind: self.nested(Self::statement_kind)?, at })
    }

    fn body(&mut self) -> Parsed<Box<Statement<'a>>> {
        let statement = self.statement()?;
        if matches!(statement.kind, StatementKind::Variables { .. }) {
            self.report.error(statement.at, "a declaration needs a block around it here");
        }
        Ok(Box::new(statement))
    }

    fn statement_kind(&mut self) -> Parsed<StatementKind<'a>> {
        let parse: fn(&mut Self) -> Parsed<StatementKind<'a>> = match self.peek() {
            Kind::OpenBrace => return Ok(StatementKind::Block { body: self.block()? }),
            Kind::Keyword(Keyword::If) => Self::if_chain,
            Kind::Keyword(Keyword::While) => {
                |parser| Ok(StatementKind::While { test: parser.parenthesised()?.into(), body: parser.body()? })
            }
            Kind::Keyword(Keyword::Do) => Self::do_while,
            Kind::Keyword(Keyword::For) => Self::for_loop,
            Kind::Keyword(Keyword::Foreach) => Self::foreach,
            Kind::Keyword(Keyword::Switch) => |parser| {
                Ok(StatementKind::Switch { discriminant: parser.parenthesised()?.into(), body: parser.block()? })
            },
            Kind::Keyword(Keyword::Case) => Self::case,
            Kind::Keyword(Keyword::Default) => {
                |parser| parser.expect(Kind::Colon, ":").map(|()| StatementKind::Default)
            }
            Kind::Keyword(Keyword::Break) => {
                |parser| parser.expect(Kind::Semicolon, ";").map(|()| StatementKind::Break)
            }
            Kind::Keyword(Keyword::Continue) => {
                |parser| parser.expect(Kind::Semicolon, ";").map(|()| StatementKind::Continue)
            }
            Kind::Keyword(Keyword::Return) => {
                |parser| Ok(StatementKind::Return { argument: parser.optional_until(Kind::Semicolon, ";")? })
            }
            _ => return self.simple_statement(),
        };
        self.bump();
        parse(self)
    }

    /// A declaration, an expression or nothing, and its semicolon.
    fn simple_statement(&mut self) -> Parsed<StatementKind<'a>> {
        if self.at_type() && !matches!(self.peek_at(1), Kind::Scope | Kind::OpenParen) {
            let base = self.base_type()?;
            return Ok(StatementKind::Variables { declarations: self.declarators(base)? });
        }
        let expression = self.optional_until(Kind::Semicolon, ";")?;
        Ok(expression.map_or(StatementKind::Empty, |expression| StatementKind::Expression { expression }))
    }

    fn optional_until(&mut self, closer: Kind, spelling: &str) -> Parsed<Option<Expression<'a>>> {
        let expression = (self.peek() != closer).then(|| self.sequence()).transpose()?;
        self.expect(closer, spelling)?;
        Ok(expression)
    }

    fn if_chain(&mut self) -> Parsed<StatementKind<'a>> {
        let mut branches = Vec::new();
        loop {
            branches.push(Branch { test: self.parenthesised()?, consequent: *self.body()? });
            if !self.eat(Kind::Keyword(Keyword::Else)) {
                return Ok(StatementKind::If { branches, alternate: None });
            }
            if !self.eat(Kind::Keyword(Keyword::If)) {
                return Ok(StatementKind::If { branches, alternate: Some(self.body()?) });
            }
        }
    }

    fn do_while(&mut self) -> Parsed<StatementKind<'a>> {
        let body = self.body()?;
        self.expect(Kind::Keyword(Keyword::While), "while")?;
        let test = self.parenthesised()?.into();
        self.expect(Kind::Semicolon, ";")?;
        Ok(StatementKind::DoWhile { body, test })
    }

    fn for_loop(&mut self) -> Parsed<StatementKind<'a>> {
        self.expect(Kind::OpenParen, "(")?;
        let at = self.position();
        Ok(StatementKind::For {
            init: Box::new(Statement { kind: self.simple_statement()?, at }),
            test: self.optional_until(Kind::Semicolon, ";")?.map(Box::new),
            update: self.optional_until(Kind::CloseParen, ")")?.map(Box::new),
            body: self.body()?,
        })
    }

    fn foreach(&mut self) -> Parsed<StatementKind<'a>> {
        self.expect(Kind::OpenParen, "(")?;
        let mut variables = vec![self.parameter()?];
        if self.eat(Kind::Comma) {
            variables.push(self.parameter()?);
        }
        self.expect(Kind::Keyword(Keyword::In), "in")?;
        let collection = self.expression()?.into();
        self.expect(Kind::CloseParen, ")")?;
        Ok(StatementKind::Foreach { variables, collection, body: self.body()? })
    }

    fn case(&mut self) -> Parsed<StatementKind<'a>> {
        let from = (self.peek() != Kind::Range).then(|| self.expression().map(Box::new)).transpose()?;
        let label = match (from, self.eat(Kind::Range)) {
            (Some(value), false) => StatementKind::Case { value },
            (from, _) => {
                let to = (self.peek() != Kind::Colon).then(|| self.expression().map(Box::new)).transpose()?;
                StatementKind::CaseRange { from, to }
            }
        };
        self.expect(Kind::Colon, ":")?;
        Ok(label)
    }
}
