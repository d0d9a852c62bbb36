//! Top-level declarations, types, and parameter lists.

use super::{Parsed, Parser};
use crate::compiler::ast::{
    ClassDeclaration, FunctionDeclaration, InheritDeclaration, Item, Parameter, TypeName, VariableDeclaration,
    VariableDeclarator,
};
use crate::compiler::lex::{Keyword, Kind};
use crate::compiler::operator::BinaryOperator;
use crate::compiler::{BaseType, ClassId, Modifiers, Type};

pub const STAR: Kind = Kind::Operator(BinaryOperator::Multiply);

impl<'a> Parser<'a, '_> {
    pub(super) fn item(&mut self) -> Parsed<Option<Item<'a>>> {
        if self.eat(Kind::Semicolon) {
            return Ok(None);
        }
        let start = self.next;
        let (mut modifiers, is_static) = self.modifiers()?;
        if modifiers.has(Modifiers::ASYNC) && matches!(self.peek(), Kind::Colon | Kind::Keyword(Keyword::Inherit)) {
            return Err(self.error("only a function can be `async`"));
        }
        if self.next > start && self.eat(Kind::Colon) {
            if modifiers.has(Modifiers::VARARGS) {
                self.report.error(self.tokens[start].at, "a label cannot hold `varargs`");
            }
            self.default_modifiers = modifiers;
            return Ok(None);
        }
        if self.eat(Kind::Keyword(Keyword::Inherit)) {
            let path = self.expression()?;
            self.expect(Kind::Semicolon, ";")?;
            return Ok(Some(Item::Inherit(InheritDeclaration { path, modifiers })));
        }
        if self.peek() == Kind::Keyword(Keyword::Class) && self.peek_at(2) == Kind::OpenBrace {
            return Ok(Some(Item::Class(self.class()?)));
        }
        let overridden = if modifiers.has(Modifiers::ACCESS) { Modifiers::ACCESS } else { Modifiers::NONE };
        modifiers = modifiers | self.default_modifiers.without(overridden);
        let base = self.base_type()?;
        let name_at = usize::from(self.peek() == STAR);
        let is_function = self.peek_at(name_at + 1) == Kind::OpenParen;
        if base.base == BaseType::Unknown && self.peek_at(name_at) == Kind::Name {
            self.check_untyped(is_function, name_at, start)?;
        }
        if is_function {
            if is_static && !modifiers.has(Modifiers::ACCESS) {
                modifiers = modifiers | Modifiers::PROTECTED;
            }
            return Ok(Some(Item::Function(self.function(modifiers, base)?)));
        }
        if is_static {
            modifiers = modifiers | Modifiers::NOSAVE;
        }
        Ok(Some(Item::Variables(VariableDeclaration { modifiers, declarations: self.declarators(base)? })))
    }

    /// Also says whether `static` was among them: its meaning depends on what is declared.
    fn modifiers(&mut self) -> Parsed<(Modifiers, bool)> {
        let (mut modifiers, mut is_static) = (Modifiers::NONE, false);
        loop {
            match self.peek() {
                Kind::Keyword(Keyword::Modifier(modifier)) => {
                    if modifier.has(Modifiers::ACCESS) && modifiers.without(modifier).has(Modifiers::ACCESS) {
                        return Err(self.error("only one of `public`, `protected` and `private` may be given"));
                    }
                    modifiers = modifiers | modifier;
                }
                Kind::Name if self.text() == "static" && self.peek_at(1).is_word() => is_static = true,
                Kind::Name if self.at_async() => modifiers = modifiers | Modifiers::ASYNC,
                _ => return Ok((modifiers, is_static)),
            }
            self.bump();
        }
    }

    fn check_untyped(&mut self, is_function: bool, name_at: usize, start: usize) -> Parsed<()> {
        let pragmas = &self.strict_types[..self.strict_types.partition_point(|&(from, _)| from <= self.next)];
        let name = self.symbols.text(self.token_at(name_at).text);
        if self.peek_at(name_at + 1).is_word() {
            return Err(self.error(&format!("syntax error: `{name}` is not a type")));
        }
        if pragmas.last().is_some_and(|&(_, on)| on) && !(is_function && name == "create") {
            self.error(&format!("`{name}` needs a type under `#pragma strict_types`"));
        } else if !is_function && start > 0 && start == self.next && self.tokens[start - 1].kind == Kind::CloseBrace {
            self.error(&format!("`{name}` needs a type: a variable cannot be declared by the `}}` before it"));
        }
        Ok(())
    }

    fn class(&mut self) -> Parsed<ClassDeclaration<'a>> {
        self.bump();
        let (at, name) = (self.position(), self.name()?);
        self.bump();
        let mut members = Vec::new();
        while !self.eat(Kind::CloseBrace) {
            if !self.at_type() {
                return Err(self.expected("the type of a member"));
            }
            let base = self.base_type()?;
            members.extend(self.declarators(base)?);
        }
        Ok(ClassDeclaration { name, at, members })
    }

    fn function(&mut self, modifiers: Modifiers, base: TypeName<'a>) -> Parsed<FunctionDeclaration<'a>> {
        let returns = self.starred(base);
        let (at, name) = (self.position(), self.name()?);
        let mut parameters = self.parameters()?;
        let mut body = None;
        if self.eat(Kind::Semicolon) {
            // In a typed prototype, a parameter that is one word is a type.
            let is_type =
                |each: &&mut Parameter| each.name == Some("promise") && each.datatype.base == BaseType::Unknown;
            for parameter in parameters.iter_mut().filter(is_type).filter(|_| returns.base != BaseType::Unknown) {
                (parameter.name, parameter.datatype.base) = (None, Type::PROMISE.base);
            }
        } else {
            let errors = self.report.errors();
            let statements = self.function_block(modifiers.has(Modifiers::ASYNC))?;
            body = Some(if self.report.errors() == errors { statements } else { Vec::new() });
        }
        Ok(FunctionDeclaration { name, at, modifiers, returns, parameters, body })
    }

    pub(super) fn at_type(&self) -> bool {
        matches!(self.peek(), Kind::Keyword(Keyword::Type | Keyword::Class))
            || self.is_array_at(0)
            || self.is_promise_type_at(0)
    }

    pub(super) fn is_array_at(&self, ahead: usize) -> bool {
        let token = self.token_at(ahead);
        self.array_is_keyword && token.kind == Kind::Name && self.symbols.text(token.text) == "array"
    }

    /// Reads a type up to its star, if one is written here.
    pub(super) fn base_type(&mut self) -> Parsed<TypeName<'a>> {
        let mut datatype = TypeName { base: BaseType::Unknown, class: "", array: false };
        if self.eat(Kind::Keyword(Keyword::Class)) {
            datatype.class = self.name()?;
            datatype.base = BaseType::Class(ClassId::of(datatype.class));
        } else if self.peek() == Kind::Keyword(Keyword::Type) {
            datatype.base = BaseType::named(self.bump()).unwrap_or(BaseType::Unknown);
        } else if self.is_promise_type_at(0) {
            datatype = self.promise_type()?;
        }
        if self.is_array_at(0) {
            self.bump();
            datatype.array = true;
            if datatype.base == BaseType::Unknown {
                datatype.base = BaseType::Mixed;
            }
        }
        Ok(datatype)
    }

    pub(super) fn starred(&mut self, base: TypeName<'a>) -> TypeName<'a> {
        TypeName { array: self.eat(STAR) || base.array, ..base }
    }

    /// Reads `a, *b = value;`.
    pub(super) fn declarators(&mut self, base: TypeName<'a>) -> Parsed<Vec<VariableDeclarator<'a>>> {
        let mut declarators = Vec::new();
        loop {
            let datatype = self.starred(base);
            let (at, name) = (self.position(), self.name()?);
            let init = self.eat(Kind::Assign(None)).then(|| self.expression()).transpose()?;
            declarators.push(VariableDeclarator { name, at, datatype, init });
            if !self.eat(Kind::Comma) {
                self.expect(Kind::Semicolon, ";")?;
                return Ok(declarators);
            }
        }
    }

    pub(super) fn parameters(&mut self) -> Parsed<Vec<Parameter<'a>>> {
        self.expect(Kind::OpenParen, "(")?;
        if self.text() == "void" && self.peek_at(1) == Kind::CloseParen {
            self.bump();
        }
        let parameters = self.list(Kind::CloseParen, |parser| {
            let mut parameter = parser.parameter()?;
            parameter.default = parser.eat(Kind::Colon).then(|| parser.expression()).transpose()?;
            parameter.rest = parser.eat(Kind::Ellipsis);
            if (parser.peek(), parser.peek_at(1)) == (Kind::Comma, Kind::CloseParen) {
                parser.bump();
                return Err(parser.expected("a parameter"));
            }
            Ok(parameter)
        })?;
        self.expect(Kind::CloseParen, ")")?;
        Ok(parameters)
    }

    /// Reads `type ref *name`, of which the type or the name is enough.
    pub(super) fn parameter(&mut self) -> Parsed<Parameter<'a>> {
        let base = self.base_type()?;
        let by_ref = self.eat_ref();
        let datatype = self.starred(base);
        let by_ref = by_ref || self.eat_ref();
        let at = self.position();
        let name = (self.peek() == Kind::Name || base.base == BaseType::Unknown).then(|| self.name()).transpose()?;
        Ok(Parameter { name, at, datatype, by_ref, rest: false, default: None })
    }

    pub(super) fn eat_ref(&mut self) -> bool {
        self.eat(Kind::Keyword(Keyword::Ref)) || self.eat(Kind::Operator(BinaryOperator::BitAnd))
    }
}
