//! Function pointers. Each kind is a closure over a VTable slot, with some arguments bound.

use hauki_interp::isa::{Code, Intrinsic};

use super::Checker;
use super::calls::Target;
use super::frame::{Frame, Functional};
use crate::compiler::ast::{self, Expression, ExpressionKind as Syntax};
use crate::compiler::report::Position;
use crate::compiler::tree::{Kind, Node, Statement, Storage};
use crate::compiler::{ANONYMOUS, Type, limits};

impl<'a> Checker<'a, '_> {
    /// Checks a function inside the current one.
    fn inner_frame(&mut self, checks_types: bool, check: impl FnOnce(&mut Self)) -> Frame<'a> {
        self.outer_frames.push(std::mem::replace(&mut self.frame, Frame::new(Type::MIXED, checks_types)));
        check(self);
        std::mem::replace(&mut self.frame, self.outer_frames.pop().unwrap_or_default())
    }

    /// Whether `name` is a local of the function that the current `(: expression :)` is written in.
    pub(super) fn is_outside_functional(&self, name: &str) -> bool {
        let mut frames = std::iter::once(&self.frame).chain(self.outer_frames.iter().rev());
        frames.find(|frame| frame.functional.is_none()).is_some_and(|frame| frame.has_local(name))
    }

    #[inline(never)]
    pub(super) fn function_pointer(
        &mut self,
        callee: &'a Expression<'a>,
        bound: &'a [Expression<'a>],
        at: Position,
    ) -> Node {
        let target = match *callee.kind {
            Syntax::ScopedIdentifier { scope, name } => self.scoped_function(scope, name, callee.at),
            Syntax::Identifier { name } if self.variable(name, callee.at).is_none() => self
                .pointed_function(name, callee.at)
                .ok_or_else(|| self.undefined_function(name, "undefined function or variable", callee.at)),
            _ if bound.is_empty() => return self.functional(callee, at),
            _ => return self.error(callee.at, "arguments can be bound to a function's name, but not to a variable"),
        };
        let bound = bound.iter().map(|argument| self.element(argument)).collect();
        target.map_or_else(|_| Node::nil(at), |target| self.closure_over(target, bound, at))
    }

    #[inline(never)]
    pub(super) fn closure_over(&mut self, target: Target, mut bound: Vec<Node>, at: Position) -> Node {
        let (name, arity) = match &target {
            Target::Local(slot) | Target::Inherited(slot) => return closure(slot.index, bound, at),
            Target::Simul { slot, .. } => (slot.function.name.to_string(), None),
            Target::Efun(efun) => {
                if !bound.iter().any(Node::is_spread) {
                    bound = self.efun_arguments(efun, bound, 0, at);
                }
                let count = efun.signature.parameters.len();
                (
                    efun.name.clone(),
                    Some(count).filter(|_| efun.signature.required() == count && !efun.signature.variadic),
                )
            }
        };
        // What is not in the VTable gets a hidden function that passes its arguments on.
        let frame = self.inner_frame(false, |checker| {
            checker.frame.body.collects = arity.is_none();
            let mut parameter = || Node::local(checker.frame.new_parameter(), at);
            let arguments = match arity {
                Some(count) => (0..count).map(|_| parameter()).collect(),
                None => vec![Node::new(Kind::Spread(parameter().into()), Type::MIXED, at)],
            };
            let call = match target {
                // The efun cannot see the hidden frame that it would be asked about.
                Target::Efun(efun) if efun.name == "origin" => Node::string("function pointer", at),
                target => checker.call_target(target, arguments, at),
            };
            checker.frame.body.statements.push(Statement::Return(call));
        });
        let code = self.emit(&name, frame, at);
        closure(self.add_unnamed(Code { hidden: true, ..code }, at), bound, at)
    }

    #[inline(never)]
    pub(super) fn functional(&mut self, body: &'a Expression<'a>, at: Position) -> Node {
        if let Syntax::Sequence { expressions } = &*body.kind
            && matches!(*expressions[expressions.len() - 1].kind, Syntax::Literal(ast::Literal::String(_)))
        {
            self.report.warning(at, "this function pointer gives the string, and calls no function of that name");
        }
        let mut frame = self.inner_frame(self.frame.checks_types, |checker| {
            checker.frame.functional = Some(Functional::default());
            let value = checker.expression(body);
            checker.frame.body.statements.push(Statement::Return(value));
        });
        let Functional { captures, positional } = frame.functional.take().unwrap_or_default();
        let (captured, values): (Vec<_>, _) = captures.into_iter().unzip();
        frame.body.parameters = [captured, positional].concat();
        if frame.body.parameters.len() > limits::NAMES {
            return self.error(at, format!("a function pointer may have at most {} `$` values", limits::NAMES));
        }
        self.anonymous(frame, values, at)
    }

    #[inline(never)]
    pub(super) fn anonymous_function(
        &mut self,
        is_async: bool,
        parameters: &'a [ast::Parameter<'a>],
        body: &'a [ast::Statement<'a>],
        at: Position,
    ) -> Node {
        let frame = self.inner_frame(self.frame.checks_types, |checker| {
            checker.require_parameter_types(parameters);
            checker.parameters(parameters, parameters);
            if is_async { checker.async_body(body, Type::MIXED, at) } else { checker.function_body(body, at) }
        });
        self.anonymous(frame, Vec::new(), at)
    }

    #[inline(never)]
    fn anonymous(&mut self, frame: Frame<'_>, bound: Vec<Node>, at: Position) -> Node {
        let code = self.emit(ANONYMOUS, frame, at);
        closure(self.add_unnamed(code, at), bound, at)
    }

    #[inline(never)]
    pub(super) fn positional(&mut self, number: usize, at: Position) -> Node {
        let Some(mut functional) = self.frame.functional.take() else {
            return self.error(at, format!("`${number}` can be used only inside `(: :)`"));
        };
        let count = functional.positional.len().max(number);
        functional.positional.resize_with(count, || self.frame.new_local(Storage::Plain));
        let local = functional.positional[number - 1];
        self.frame.functional = Some(functional);
        self.frame.use_local(local, Type::MIXED, at)
    }

    #[inline(never)]
    pub(super) fn capture(&mut self, argument: &'a Expression<'a>, at: Position) -> Node {
        let Some(outer) = self.outer_frames.pop_if(|_| self.frame.functional.is_some()) else {
            return self.error(at, "`$( )` can be used only inside `(: :)`");
        };
        let inner = std::mem::replace(&mut self.frame, outer);
        let value = self.expression(argument);
        self.outer_frames.push(std::mem::replace(&mut self.frame, inner));
        let local = self.frame.new_local(Storage::Plain);
        let ty = value.ty;
        self.frame.functional.get_or_insert_default().captures.push((local, value));
        self.frame.use_local(local, ty, at)
    }
}

fn closure(slot: u16, mut bound: Vec<Node>, at: Position) -> Node {
    bound.insert(0, Node::int(slot.into(), at));
    Node::intrinsic(Intrinsic::ClosureAlloc, bound, Type::FUNCTION, at)
}
