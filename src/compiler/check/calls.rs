//! Finds the function that a name means, and checks calls of it.

use std::sync::Arc;

use hauki_interp::isa::Origin;

use super::{Checker, typing};
use crate::compiler::ast::{Expression, ExpressionKind as Syntax};
use crate::compiler::efuns::{EXTRA, KnownEfun, Lowering};
use crate::compiler::report::{Position, Reported};
use crate::compiler::tree::{Callee, Kind, Node};
use crate::compiler::{Function, Modifiers, Slot, Type};

pub enum Target {
    Local(Slot),
    /// `::name`, whose arguments are not checked.
    Inherited(Slot),
    /// Its arguments are not checked either.
    Simul {
        object: String,
        slot: Slot,
    },
    Efun(Arc<KnownEfun>),
}

impl<'a> Checker<'a, '_> {
    pub(super) fn simul_efun(&self, name: &str) -> Option<Target> {
        self.efuns
            .simul_efun(name)
            .map(|(object, slot)| Target::Simul { object: object.to_owned(), slot: slot.clone() })
    }

    pub(super) fn efun(&mut self, name: &str, at: Position) -> Option<Arc<KnownEfun>> {
        let found = self.efuns.find(name, self.host);
        self.or_report(found, at).ok().flatten()
    }

    fn visible_efun(&mut self, name: &str, at: Position) -> Option<Arc<KnownEfun>> {
        self.efun(name, at).filter(|efun| efun.visible)
    }

    /// A function that is declared above this point or inherited, a simul_efun, or an efun.
    fn declared_function(&mut self, name: &str, at: Position) -> Option<Target> {
        (self.layout.function(name).map(Target::Local))
            .or_else(|| self.simul_efun(name))
            .or_else(|| self.visible_efun(name, at).filter(|_| !EXTRA.contains(&name)).map(Target::Efun))
    }

    /// As `declared_function`, or else a function that is defined further down, or else one of the [`EXTRA`] efuns.
    pub(super) fn named_function(&mut self, name: &str, at: Position) -> Option<Target> {
        self.declared_function(name, at).or_else(|| {
            let Some(definition) = self.definitions.get(name) else {
                return self.visible_efun(name, at).map(Target::Efun);
            };
            self.declare(definition, false).ok()?;
            self.layout.function(name).map(Target::Local)
        })
    }

    /// As `named_function`. A pointer may also name what is private to a parent.
    pub(super) fn pointed_function(&mut self, name: &str, at: Position) -> Option<Target> {
        self.named_function(name, at).or_else(|| self.layout.private_function(name).map(Target::Local))
    }

    pub(super) fn scoped_function(&mut self, scope: &str, name: &str, at: Position) -> Result<Target, Reported> {
        if self.report.is_full() {
            return Err(Reported);
        }
        if scope == "efun" {
            let efun = self
                .visible_efun(name, at)
                .ok_or_else(|| self.report.error(at, format!("there is no efun `{name}`")))?;
            if !self.host.may_override(self.report.path(at), name, self.path) {
                return Err(self.report.error(at, format!("the master object does not allow `efun::{name}` here")));
            }
            return Ok(Target::Efun(efun));
        }
        let found = self.layout.parent_function(scope, name);
        self.or_report(found, at)?.map(Target::Inherited).ok_or_else(|| match scope {
            "" => self.undefined_function(name, "no parent defines the function", at),
            _ => self.undefined_function(name, &format!("no parent `{scope}` defines the function"), at),
        })
    }

    #[inline(never)]
    pub(super) fn call(&mut self, callee: &'a Expression<'a>, arguments: &'a [Expression<'a>], at: Position) -> Node {
        match self.callee(callee, at) {
            Ok(None) => self.evaluation(callee, arguments, at),
            Ok(Some(Target::Efun(efun))) if matches!(efun.lowering, Lowering::Scan(_)) => {
                self.scan(&efun, arguments, at)
            }
            target => {
                let arguments = self.arguments(Vec::new(), arguments);
                target.ok().flatten().map_or_else(|| Node::nil(at), |target| self.call_target(target, arguments, at))
            }
        }
    }

    /// `None` if the callee is a value.
    #[inline(never)]
    fn callee(&mut self, callee: &Expression<'_>, at: Position) -> Result<Option<Target>, Reported> {
        let name = match *callee.kind {
            Syntax::ScopedIdentifier { scope, name } => return self.scoped_function(scope, name, at).map(Some),
            Syntax::Identifier { name } => name,
            _ => return Ok(None),
        };
        if let Some(target) = self.declared_function(name, at) {
            return Ok(Some(target));
        }
        let variable = self.variable(name, at).map(|variable| variable.ty);
        if variable == Some(Type::FUNCTION) {
            return Ok(None);
        }
        match self.named_function(name, at) {
            Some(target) => Ok(Some(target)),
            None if variable == Some(Type::MIXED) && self.frame.checks_types => Ok(None),
            None if self.frame.checks_types || self.layout.private_function(name).is_some() => {
                Err(self.undefined_function(name, "undefined function", at))
            }
            None => self.declare_implicitly(name, at),
        }
    }

    /// Code without types may call a function that only a child will define.
    fn declare_implicitly(&mut self, name: &str, at: Position) -> Result<Option<Target>, Reported> {
        let function = Function {
            name: name.into(),
            program: self.path.clone(),
            returns: Type::UNKNOWN,
            is_async: false,
            parameters: Vec::new(),
            collects_rest: false,
            defined: false,
        };
        let declared = self.layout.declare(function, Modifiers::NONE);
        self.or_report(declared, at)?;
        Ok(self.layout.function(name).map(Target::Local))
    }

    #[inline(never)]
    pub(super) fn evaluation(
        &mut self,
        function: &'a Expression<'a>,
        arguments: &'a [Expression<'a>],
        at: Position,
    ) -> Node {
        let leading = vec![self.expression(function)];
        Node::new(Kind::Call(Callee::Closure, self.arguments(leading, arguments)), Type::MIXED, at)
    }

    pub(super) fn arguments(&mut self, mut leading: Vec<Node>, arguments: &'a [Expression<'a>]) -> Vec<Node> {
        leading.extend(arguments.iter().map(|argument| match &*argument.kind {
            Syntax::Ref { argument } => self.reference(argument),
            _ => self.element(argument),
        }));
        leading
    }

    #[inline(never)]
    pub(super) fn call_target(&mut self, target: Target, mut arguments: Vec<Node>, at: Position) -> Node {
        let slot = match &target {
            Target::Efun(efun) => return self.call_efun(efun, arguments, at),
            Target::Local(slot) | Target::Inherited(slot) | Target::Simul { slot, .. } => slot,
        };
        if self.frame.checks_types && slot.function.returns != Type::UNKNOWN && matches!(target, Target::Local(_)) {
            self.check_arguments(slot, &arguments, at);
        }
        let mut callee = Callee::Slot(slot.index);
        if let Target::Simul { object, .. } = &target {
            arguments.splice(..0, [Node::string(object, at), Node::string(&*slot.function.name, at)]);
            callee = Callee::Other(Origin::Simul);
        }
        Node::new(Kind::Call(callee, arguments), typing::usable(slot.function.returns), at)
    }

    fn check_arguments(&mut self, slot: &Slot, arguments: &[Node], at: Position) {
        let Function { name, parameters, collects_rest, .. } = &*slot.function;
        let fixed = &parameters[..parameters.len() - usize::from(*collects_rest)];
        let required = fixed.iter().take_while(|parameter| !parameter.has_default).count();
        if !slot.modifiers.has(Modifiers::VARARGS) && !collects_rest {
            if arguments.iter().any(Node::is_spread) {
                if required == fixed.len() {
                    self.error(at, format!("`...` cannot be used in a call of `{name}`, which is not varargs"));
                }
            } else if arguments.len() < required {
                self.error(
                    at,
                    format!("too few arguments to `{name}`: it needs {required}, and gets {}", arguments.len()),
                );
            }
        }
        for (index, (parameter, argument)) in
            fixed.iter().zip(arguments.iter().take_while(|node| !node.is_spread())).enumerate()
        {
            if !typing::compatible(parameter.ty, argument.ty) {
                self.wrong_argument(name, index, &parameter.ty.to_string(), argument);
            }
        }
    }

    pub(super) fn wrong_argument(&mut self, function: &str, index: usize, wanted: &str, argument: &Node) {
        self.error(
            argument.at,
            format!("argument {} of `{function}` must be {wanted}, not {}", index + 1, argument.ty),
        );
    }
}
