//! Operands: literals, names, and the bracketed forms.

use std::borrow::Cow;

use super::declarations::STAR;
use super::expressions::node;
use super::{Parsed, Parser};
use crate::compiler::ast::{Entry, Expression, ExpressionKind, Literal, MemberValue, Statement, StatementKind};
use crate::compiler::lex::literal::{self, Number};
use crate::compiler::lex::{Keyword, Kind};

impl<'a> Parser<'a, '_> {
    pub(super) fn primary(&mut self) -> Parsed<Expression<'a>> {
        let at = self.position();
        let parse: fn(&mut Self) -> Parsed<ExpressionKind<'a>> = match (self.peek(), self.peek_at(1)) {
            (Kind::OpenParen, Kind::OpenBrace) => Self::array,
            (Kind::OpenParen, Kind::OpenBracket) => Self::mapping,
            (Kind::OpenParen, Kind::Colon) => Self::functional,
            (Kind::OpenParen, STAR) => Self::evaluation,
            (Kind::OpenParen, _) => return self.parenthesised(),
            (Kind::Scope, _) | (Kind::Name | Kind::Keyword(Keyword::Type), Kind::Scope) => Self::scoped_identifier,
            (Kind::Name, Kind::OpenParen)
                if self.peek_at(2) == Kind::Keyword(Keyword::Class) && self.text() == "new" =>
            {
                Self::new_class
            }
            (Kind::Name, _) if self.at_async_catch() => {
                |parser| Ok(ExpressionKind::AsyncCatch { body: parser.guarded()? })
            }
            (Kind::Name, Kind::Keyword(Keyword::Type))
                if self.at_async() && self.symbols.text(self.token_at(1).text) == "function" =>
            {
                Self::anonymous_function
            }
            (Kind::Name, _) => |parser| Ok(ExpressionKind::Identifier { name: parser.bump() }),
            (Kind::Number | Kind::Character, _) => Self::number,
            (Kind::String | Kind::Text | Kind::Template, _) => Self::strings,
            (Kind::Dollar, _) => Self::dollar,
            (Kind::Keyword(Keyword::Type), Kind::OpenParen) if self.text() == "function" => Self::anonymous_function,
            (Kind::Keyword(Keyword::Catch), _) => |parser| Ok(ExpressionKind::Catch { body: parser.guarded()? }),
            (Kind::Keyword(Keyword::TimeExpression), _) => {
                |parser| Ok(ExpressionKind::Time { body: parser.guarded()? })
            }
            _ => return Err(self.expected("an expression")),
        };
        Ok(node(parse(self)?, at))
    }

    fn scoped_identifier(&mut self) -> Parsed<ExpressionKind<'a>> {
        let scope = if self.peek() == Kind::Scope { "" } else { self.bump() };
        self.bump();
        Ok(ExpressionKind::ScopedIdentifier { scope, name: self.word()? })
    }

    fn number(&mut self) -> Parsed<ExpressionKind<'a>> {
        let number = match self.peek() {
            Kind::Character => literal::character(self.text()).map(Number::Int),
            _ => literal::number(self.text()),
        };
        let number = number.map_err(|message| self.error(&message))?;
        self.bump();
        Ok(ExpressionKind::Literal(match number {
            Number::Int(value) => Literal::Int(value),
            Number::Float(value) => Literal::Float(value),
        }))
    }

    /// Adjacent strings and templates, which join.
    fn strings(&mut self) -> Parsed<ExpressionKind<'a>> {
        let at = self.position();
        let mut parts = Vec::new();
        let mut text = Cow::Borrowed("");
        let mut interpolating = false;
        while interpolating || matches!(self.peek(), Kind::String | Kind::Text | Kind::Template) {
            if interpolating && self.peek() != Kind::TemplateRest {
                return Err(self.expected("`}`"));
            }
            let (kind, spelling) = (self.peek(), self.text());
            interpolating = kind != Kind::Text && spelling.ends_with("${");
            text += match kind {
                Kind::Text => Cow::Borrowed(spelling),
                _ => {
                    literal::string(&spelling[1..spelling.len() - 1 - usize::from(interpolating)], kind != Kind::String)
                        .map_err(|message| self.error(&message))?
                }
            };

            self.bump();
            if interpolating {
                parts.push(node(ExpressionKind::Literal(Literal::String(std::mem::take(&mut text))), at));
                parts.push(self.sequence()?);
            }
        }
        let last = ExpressionKind::Literal(Literal::String(text));
        if parts.is_empty() {
            return Ok(last);
        }
        parts.push(node(last, at));
        Ok(ExpressionKind::Template { parts })
    }

    fn dollar(&mut self) -> Parsed<ExpressionKind<'a>> {
        if self.text() == "$" {
            self.bump();
            return Ok(ExpressionKind::Capture { argument: self.parenthesised()? });
        }
        let number = self.text()[1..].parse().ok().filter(|&number| number > 0);
        let number = number.ok_or_else(|| self.error("positional parameters run from `$1` to `$255`"))?;
        self.bump();
        Ok(ExpressionKind::Positional { number })
    }

    /// Reads the two tokens that open a form, its contents, then `closer` and `)`.
    fn bracketed<T>(
        &mut self,
        closer: Kind,
        spelling: &str,
        contents: impl FnOnce(&mut Self) -> Parsed<T>,
    ) -> Parsed<T> {
        self.next += 2;
        let contents = contents(self)?;
        self.expect(closer, spelling)?;
        self.expect(Kind::CloseParen, ")")?;
        Ok(contents)
    }

    fn array(&mut self) -> Parsed<ExpressionKind<'a>> {
        let elements = self.bracketed(Kind::CloseBrace, "})", |parser| parser.list(Kind::CloseBrace, Self::element))?;
        Ok(ExpressionKind::Array { elements })
    }

    fn mapping(&mut self) -> Parsed<ExpressionKind<'a>> {
        let entry = |parser: &mut Self| {
            let key = parser.expression()?;
            parser.expect(Kind::Colon, ":")?;
            Ok(Entry { key, value: parser.expression()? })
        };
        let entries = self.bracketed(Kind::CloseBracket, "])", |parser| parser.list(Kind::CloseBracket, entry))?;
        Ok(ExpressionKind::Mapping { entries })
    }

    fn functional(&mut self) -> Parsed<ExpressionKind<'a>> {
        self.bracketed(Kind::Colon, ":)", |parser| {
            let name_length = match (parser.peek(), parser.peek_at(1)) {
                (Kind::Scope, _) => 2,
                (Kind::Name, Kind::Scope) => 3,
                (Kind::Name, _) => 1,
                _ => 0,
            };
            if name_length == 0 || !matches!(parser.peek_at(name_length), Kind::Comma | Kind::Colon) {
                return Ok(ExpressionKind::Functional { body: parser.sequence()? });
            }
            let callee = parser.primary()?;
            parser.eat(Kind::Comma);
            Ok(ExpressionKind::FunctionPointer { callee, arguments: parser.list(Kind::Colon, Self::element)? })
        })
    }

    fn evaluation(&mut self) -> Parsed<ExpressionKind<'a>> {
        self.next += 2;
        let function = self.sequence()?;
        self.expect(Kind::CloseParen, ")")?;
        Ok(ExpressionKind::Evaluate { function, arguments: self.arguments()? })
    }

    fn new_class(&mut self) -> Parsed<ExpressionKind<'a>> {
        self.next += 3;
        let class = self.name()?;
        let mut members = Vec::new();
        if self.eat(Kind::Comma) {
            members = self.list(Kind::CloseParen, |parser| {
                let name = parser.name()?;
                parser.expect(Kind::Colon, ":")?;
                Ok(MemberValue { name, value: parser.expression()? })
            })?;
        }
        self.expect(Kind::CloseParen, ")")?;
        Ok(ExpressionKind::NewClass { class, members })
    }

    /// The block or the parenthesised expression after `catch` or `time_expression`.
    fn guarded(&mut self) -> Parsed<Vec<Statement<'a>>> {
        self.bump();
        if self.peek() == Kind::OpenBrace {
            return self.block();
        }
        let expression = self.parenthesised()?;
        Ok(vec![Statement { at: expression.at, kind: StatementKind::Expression { expression } }])
    }
}
