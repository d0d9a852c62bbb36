//! The function being checked: its parameters, its locals and their scopes.

use super::Checker;
use crate::compiler::report::Position;
use crate::compiler::tree::{Assignment, Body, Kind, Local, LocalId, Node, Offset, Statement, Storage};
use crate::compiler::{BaseType, Type, ast, limits};

pub struct Frame<'a> {
    pub body: Body,
    pub returns: Type,
    pub checks_types: bool,
    /// In an async function, the local that holds its promise.
    pub promise: Option<LocalId>,
    /// For `(: expression :)`.
    pub functional: Option<Functional>,
    pub surroundings: Surroundings,
    /// A default argument is being checked.
    pub in_default: bool,
    /// The locals that have had a cell since they were declared.
    pub declared: Vec<LocalId>,
    bindings: Vec<Binding<'a>>,
    /// Locals whose scope has ended.
    spare: Vec<LocalId>,
}

#[derive(Default)]
pub struct Functional {
    /// Each `$(value)`, evaluated in the frame outside.
    pub captures: Vec<(LocalId, Node)>,
    /// `$1`, `$2` and so on.
    pub positional: Vec<LocalId>,
}

/// What the statements around the current one allow.
#[derive(Clone, Copy, Default)]
pub struct Surroundings {
    pub may_break: bool,
    pub may_continue: bool,
    pub loops: u32,
}

#[derive(Clone, Copy)]
struct Binding<'a> {
    name: &'a str,
    local: LocalId,
    ty: Type,
    initialised: bool,
    /// Where it is declared, for as long as it is to be warned of as unused.
    unused: Option<Position>,
}

impl Default for Frame<'_> {
    fn default() -> Self {
        Self::new(Type::MIXED, false)
    }
}

impl Frame<'_> {
    pub fn new(returns: Type, checks_types: bool) -> Self {
        Self {
            body: Body::default(),
            returns,
            checks_types,
            promise: None,
            functional: None,
            surroundings: Surroundings::default(),
            in_default: false,
            declared: Vec::new(),
            bindings: Vec::new(),
            spare: Vec::new(),
        }
    }

    pub fn new_local(&mut self, storage: Storage) -> LocalId {
        self.body.locals.push(Local { storage, weight: 0 });
        LocalId(self.body.locals.len() - 1)
    }

    pub fn forget_spare_locals(&mut self) {
        self.spare.clear();
    }

    pub fn new_parameter(&mut self) -> LocalId {
        let local = self.new_local(Storage::Plain);
        self.body.parameters.push(local);
        local
    }

    pub fn use_local(&mut self, local: LocalId, ty: Type, at: Position) -> Node {
        self.body.locals[local.0].weight += 1 << (3 * self.surroundings.loops.min(8));
        Node::new(Kind::Local(local), ty, at)
    }

    pub fn local_names(&self) -> impl Iterator<Item = &str> {
        self.bindings.iter().map(|binding| binding.name)
    }

    pub fn has_local(&self, name: &str) -> bool {
        self.bindings.iter().any(|binding| binding.name == name)
    }

    pub fn local(&mut self, name: &str, at: Position) -> Option<Node> {
        let binding = self.bindings.iter_mut().rfind(|binding| binding.name == name)?;
        binding.unused = None;
        let Binding { local, ty, .. } = *binding;
        Some(self.use_local(local, ty, at))
    }

    pub fn locals_in_scope(&self) -> impl ExactSizeIterator<Item = LocalId> {
        self.bindings.iter().map(|binding| binding.local)
    }

    /// A loop's own variables need not be used.
    pub fn excuse_locals_after(&mut self, outer: usize) {
        self.bindings[outer..].iter_mut().for_each(|binding| binding.unused = None);
    }

    /// Lets a local be referred to.
    pub fn give_cell(&mut self, local: LocalId) {
        let storage = &mut self.body.locals[local.0].storage;
        if *storage == Storage::Plain {
            *storage = Storage::Cell;
        }
    }
}

impl<'a> Checker<'a, '_> {
    pub(super) fn scoped<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.frame.bindings.len();
        let result = check(self);
        self.warn_of_unused_locals(outer);
        let Frame { bindings, spare, body, .. } = &mut self.frame;
        // A local with no initialiser keeps its value from one round of a loop to the next.
        let ended = bindings.drain(outer..).rev().filter(|binding| binding.initialised).map(|binding| binding.local);
        spare.extend(ended.filter(|local| body.locals[local.0].storage == Storage::Plain));
        result
    }

    #[inline(never)]
    fn warn_of_unused_locals(&mut self, outer: usize) {
        for binding in &self.frame.bindings[outer..] {
            // After an error, a use may have gone unseen.
            if let Some(at) = binding.unused.filter(|_| self.report.errors() == 0) {
                self.report.warning(at, format!("the local variable `{}` is never used", binding.name));
            }
        }
    }

    /// `initialised` promises that it is assigned before it is read, so it can reuse another's slot.
    pub(super) fn declare_local(
        &mut self,
        name: &'a str,
        ty: Type,
        storage: Storage,
        initialised: bool,
        at: Position,
    ) -> Node {
        if self.frame.in_default {
            self.error(at, "a default argument cannot declare a variable");
        }
        let spare = self.frame.spare.pop_if(|_| initialised && storage == Storage::Plain);
        let local = spare.unwrap_or_else(|| self.frame.new_local(storage));
        self.frame.declared.extend((storage == Storage::Cell).then_some(local));
        self.bind(Binding { name, local, ty, initialised, unused: Some(at) }, at);
        self.frame.use_local(local, ty, at)
    }

    fn bind(&mut self, binding: Binding<'a>, at: Position) {
        if self.frame.has_local(binding.name) {
            self.error(at, format!("the local variable `{}` is already declared", binding.name));
        } else if self.frame.bindings.len() >= limits::NAMES {
            self.error(at, format!("at most {} local variables may be in scope at once", limits::NAMES));
        } else {
            self.frame.bindings.push(binding);
        }
    }

    /// Evaluates `value` once, for `body` to use many times.
    pub(super) fn with(&mut self, value: Node, body: impl FnOnce(&mut Self, &dyn Fn() -> Node) -> Node) -> Node {
        let (local, at) = (self.frame.new_local(Storage::Temporary), value.at);
        let body = body(self, &|| Node::local(local, at));
        let ty = body.ty;
        Node::new(Kind::With(local, [value, body].into()), ty, at)
    }

    pub(super) fn require_parameter_types(&mut self, parameters: &[ast::Parameter<'_>]) {
        let untyped = parameters.iter().find(|parameter| parameter.datatype.base == BaseType::Unknown);
        if let Some(parameter) = untyped.filter(|_| !self.old_types) {
            self.error(parameter.at, format!("the parameter `{}` needs a type", parameter.name.unwrap_or_default()));
        }
    }

    /// `defaults` matches `parameters`, and is where the default arguments are taken from.
    pub(super) fn parameters(&mut self, parameters: &'a [ast::Parameter<'a>], defaults: &'a [ast::Parameter<'a>]) {
        if let Some(extra) = parameters.get(limits::NAMES) {
            self.error(extra.at, format!("a function may have at most {} parameters", limits::NAMES));
            return;
        }
        if let Some(early) = parameters.iter().rev().skip(1).find(|parameter| parameter.rest) {
            self.error(early.at, "only the last parameter can be followed by `...`");
        }
        if let Some(last) = parameters.last().filter(|last| last.rest && last.by_ref) {
            self.error(last.at, "a parameter that is followed by `...` cannot be a `ref`");
        }
        let storage =
            |parameter: &ast::Parameter<'_>| if parameter.by_ref { Storage::Reference } else { Storage::Plain };
        let locals: Vec<_> = parameters.iter().map(|parameter| self.frame.new_local(storage(parameter))).collect();
        let passed = defaults.iter().take_while(|parameter| parameter.default.is_none()).count();
        self.frame.body.parameters = locals[..passed].to_vec();
        self.frame.body.collects = passed < parameters.len() || parameters.last().is_some_and(|last| last.rest);
        if passed < parameters.len() {
            self.unpack_defaults(&defaults[passed..], &locals[passed..]);
        }
        for (parameter, local) in parameters.iter().zip(locals) {
            let ty = self.variable_type(parameter.datatype, parameter.at);
            let ty = if parameter.rest && !ty.array { Type::MIXED } else { ty };
            if let Some(name) = parameter.name {
                self.bind(Binding { name, local, ty, initialised: false, unused: None }, parameter.at);
            }
        }
    }

    /// The arguments from the first default on arrive in an array, whose size says how many were given.
    fn unpack_defaults(&mut self, parameters: &'a [ast::Parameter<'a>], locals: &[LocalId]) {
        let given = self.frame.new_parameter();
        self.frame.in_default = true;
        for (index, (parameter, &local)) in parameters.iter().zip(locals).enumerate() {
            let at = parameter.at;
            let given = || Node::local(given, at);
            let value = match &parameter.default {
                _ if parameter.by_ref => self.error(at, "a `ref` parameter cannot have or follow a default"),
                Some(default) => given().reaches(index).choose(given().nth(index), self.default_argument(default)),
                None if parameter.rest => {
                    let from = Offset { value: Node::int(index as i64, at), from_end: false };
                    Node::new(Kind::Range(given().into(), vec![from]), Type::ARRAY, at)
                }
                None => self.error(at, "a parameter that follows one with a default needs one too"),
            };
            self.frame
                .body
                .statements
                .push(Statement::Evaluate(Node::local(local, at).assign(Assignment::Plain, value)));
        }
        self.frame.in_default = false;
    }

    fn default_argument(&mut self, default: &'a ast::Expression<'a>) -> Node {
        match &*default.kind {
            ast::ExpressionKind::Functional { body } => self.expression(body),
            ast::ExpressionKind::FunctionPointer { callee, arguments } if arguments.is_empty() => {
                self.expression(callee)
            }
            _ => self.expression(default),
        }
    }
}
