//! Async functions. One is an ordinary function that makes a promise first, and settles and gives it however it ends:
//!
//! ```c
//! own = __async(type);
//! return __reject(own, catch { ...; x = __await(own, y); ...; return __fulfil(own, result); });
//! ```

use hauki_interp::isa::Intrinsic;

use super::{Checker, typing};
use crate::compiler::ast::{self, Expression};
use crate::compiler::report::Position;
use crate::compiler::tree::{Assignment, Kind, Node, Statement, Storage};
use crate::compiler::{BaseType, Modifiers, Type};

impl<'a> Checker<'a, '_> {
    /// Checks the body of the current function, which is declared to give `returns`.
    pub(super) fn async_body(&mut self, body: &'a [ast::Statement<'a>], returns: Type, at: Position) {
        let own = self.frame.new_local(Storage::Plain);
        self.frame.promise = Some(own);
        self.function_body(body, at);
        let end = self.fulfilling(Node::int(0, at));
        let mut guarded = std::mem::take(&mut self.frame.body.statements);
        guarded.push(Statement::Return(end));

        let name = match returns.promised().awaited() {
            Some(Type { array: true, .. }) => Node::string("array", at),
            Some(Type::MIXED) | None => Node::nil(at),
            Some(payload) => Node::string(payload.base.name(), at),
        };
        let start = Node::local(own, at).assign(Assignment::Plain, self.call_efun_named("__async", vec![name], at));
        let rejection = self.with(Node::new(Kind::Catch(guarded), Type::MIXED, at), |checker, reason| {
            let own = Node::intrinsic(Intrinsic::OwnPromise, vec![Node::local(own, at)], Type::MIXED, at);
            checker.call_efun_named("__reject", vec![own, reason()], at)
        });
        self.frame.body.statements = vec![Statement::Evaluate(start), Statement::Return(rejection)];
    }

    /// What the current function returns for `result`.
    pub(super) fn fulfilling(&mut self, result: Node) -> Node {
        let (Some(own), at) = (self.frame.promise, result.at) else { return result };
        self.call_efun_named("__fulfil", vec![Node::local(own, at), result], at)
    }

    #[inline(never)]
    pub(super) fn await_expression(&mut self, argument: &'a Expression<'a>, at: Position) -> Node {
        let value = self.expression(argument);
        let Some(own) = self.frame.promise else { return self.outside_async("await", at) };
        let ty = value.ty.awaited().unwrap_or(value.ty);
        self.call_efun_named("__await", vec![Node::local(own, at), value], at).typed(ty)
    }

    #[inline(never)]
    pub(super) fn async_catch(&mut self, body: &'a [ast::Statement<'a>], at: Position) -> Node {
        let block = self.inner_block(body);
        if self.frame.promise.is_none() {
            return self.outside_async("acatch", at);
        }
        Node::new(Kind::Catch(block), Type::MIXED, at)
    }

    pub(super) fn outside_async(&mut self, word: &str, at: Position) -> Node {
        self.error(at, format!("`{word}` can be used only directly in the body of an async function"))
    }

    /// Calls of the earlier function are compiled already, and would take a promise for a result or the reverse.
    pub(super) fn require_same_asynchrony(&mut self, function: &ast::FunctionDeclaration<'_>) {
        let Some(earlier) = self.layout.function(function.name) else { return };
        let is_implicit = !earlier.function.defined && earlier.function.returns == Type::UNKNOWN;
        let is_async = function.modifiers.has(Modifiers::ASYNC);
        if is_async != earlier.function.is_async && !is_implicit {
            let (here, there) = if is_async { ("is", "is not") } else { ("is not", "is") };
            let (name, program) = (function.name, &earlier.function.program);
            self.error(function.at, format!("`{name}` {here} async here, but {there} in {program}"));
        }
    }
}

/// The type of a call of the function.
pub(super) fn call_type(function: &ast::FunctionDeclaration<'_>, returns: Type) -> Type {
    let is_typed = returns.base != BaseType::Unknown;
    if is_typed && function.modifiers.has(Modifiers::ASYNC) { typing::usable(returns).promised() } else { returns }
}
