//! Resolves names, checks types, and turns the AST into [`tree`](super::tree) bodies, each of which
//! is emitted as soon as it is complete.
//!
//! It reports an error and goes on, so one run finds many. As in FluffOS, most types are checked
//! only inside a function that declares its return type.

mod appends;
mod asynchrony;
mod broadcasts;
mod calls;
mod closures;
mod efun_calls;
mod expressions;
mod frame;
mod numbers;
mod places;
mod probes;
mod statements;
mod sums;
mod typing;
mod unknown;

use std::sync::Arc;

use foldhash::HashMap;
use frame::Frame;
use hauki_interp::isa::Code;
use probes::Probes;

use super::ast::{self, Item, TypeName};
use super::efuns::Efuns;
use super::layout::Layout;
use super::preprocess::Cache;
use super::report::{Position, Report, Reported};
use super::tree::{Assignment, Callee, Kind, Node, Statement};
use super::{
    BaseType, Class, ClassId, Function, Host, INITIALIZER, Modifiers, Parameter, Parent, Program, Type, Variable, emit,
    limits,
};

pub enum Stop {
    NeedsParent(String),
    Failed,
}

impl From<Reported> for Stop {
    fn from(_: Reported) -> Self {
        Self::Failed
    }
}

pub fn check<'a>(
    syntax: &'a ast::Program<'a>,
    path: &Arc<str>,
    cache: &Cache,
    efuns: &mut Efuns,
    host: &mut dyn Host,
    report: &mut Report,
) -> Result<Program, Stop> {
    let mut layout = Layout::default();
    let simul_efuns = host.simul_efuns();
    // The simul_efun object's classes are known everywhere, save to its own next version.
    for class in simul_efuns.iter().filter(|program| program.path != *path).flat_map(|program| &program.classes) {
        layout.push_class(class.clone());
    }
    efuns.use_simul_efuns(simul_efuns);
    let dialect = host.dialect();
    let mut checker = Checker {
        cache,
        old_types: dialect.has("OLD_TYPE_BEHAVIOR"),
        old_ranges: dialect.has("OLD_RANGE_BEHAVIOR"),
        defers_in_order: dialect.has("REVERSE_DEFER"),
        probes: Probes::of(&dialect),
        path,
        efuns,
        host,
        report,
        layout,
        frame: Frame::default(),
        outer_frames: Vec::new(),
        definitions: HashMap::default(),
        prototypes: HashMap::default(),
    };
    let mut has_variables = false;
    for item in &syntax.body {
        match item {
            Item::Inherit(inherit) if has_variables => {
                return Err(checker
                    .report
                    .error(inherit.path.at, "`inherit` must come before all global variables")
                    .into());
            }
            Item::Inherit(inherit) => checker.inherit(inherit)?,
            Item::Variables(_) => has_variables = true,
            Item::Function(function) if function.body.is_some() => {
                checker.definitions.entry(function.name).or_insert(function);
            }
            _ => {}
        }
    }
    for item in &syntax.body {
        match item {
            _ if checker.report.is_full() => break,
            Item::Inherit(_) => {}
            Item::Class(class) => checker.class(class),
            Item::Variables(variables) => checker.globals(variables),
            Item::Function(function) => checker.function(function),
        }
    }
    Ok(checker.finish()?)
}

struct Checker<'a, 'c> {
    cache: &'c Cache,
    /// No types are checked at all.
    old_types: bool,
    /// A negative end of a range counts from the end of a string or a buffer.
    old_ranges: bool,
    defers_in_order: bool,
    probes: Probes,
    path: &'c Arc<str>,
    efuns: &'c mut Efuns,
    host: &'c mut dyn Host,
    report: &'c mut Report,
    layout: Layout,
    /// The function being checked. At the top level it is the initialiser.
    frame: Frame<'a>,
    outer_frames: Vec<Frame<'a>>,
    /// Every function that the file defines, so that one can be called from above.
    definitions: HashMap<&'a str, &'a ast::FunctionDeclaration<'a>>,
    /// The parameters of prototypes that give default arguments.
    prototypes: HashMap<&'a str, &'a [ast::Parameter<'a>]>,
}

/// Where code that stands for no one line is said to be.
const FILE_START: Position = Position { file: 0, line: 1, offset: 0 };

impl<'a> Checker<'a, '_> {
    /// Reports an error, and gives a stand-in for the expression.
    #[cold]
    fn error(&mut self, at: Position, message: impl Into<String>) -> Node {
        self.report.error(at, message);
        Node::nil(at)
    }

    fn or_report<T>(&mut self, result: Result<T, String>, at: Position) -> Result<T, Reported> {
        result.map_err(|message| self.report.error(at, message))
    }

    fn inherit(&mut self, inherit: &'a ast::InheritDeclaration<'a>) -> Result<(), Stop> {
        let (at, errors) = (inherit.path.at, self.report.errors());
        let Kind::String(name) = self.expression(&inherit.path).kind else {
            if self.report.errors() > errors {
                return Err(Stop::Failed);
            }
            return Err(self.report.error(at, "`inherit` needs a constant string").into());
        };
        let outcome = match self.host.inherit(&name, self.path, inherit.modifiers.has(Modifiers::PRIVATE)) {
            Parent::Loaded(parent) => self.layout.inherit(parent, inherit.modifiers),
            Parent::NotLoaded(name) => return Err(Stop::NeedsParent(name)),
            Parent::Refused(message) => Err(message),
        };
        Ok(self.or_report(outcome, at)?)
    }

    fn declared_type(&mut self, name: TypeName<'_>, at: Position) -> Type {
        let named = Type::of(name.base).awaited().map_or(name.base, |payload| payload.base);
        if matches!(named, BaseType::Class(id) if self.layout.class(id).is_none()) {
            return self.undefined_class(name.class, at).ty;
        }
        written_type(name)
    }

    fn variable_type(&mut self, name: TypeName<'_>, at: Position) -> Type {
        if name.base == BaseType::Void {
            return self.error(at, "a variable cannot be `void`").ty;
        }
        typing::usable(self.declared_type(name, at))
    }

    fn class(&mut self, declaration: &ast::ClassDeclaration<'_>) {
        let ast::ClassDeclaration { name, at, ref members } = *declaration;
        let id = ClassId::of(name);
        let typed = members.iter().map(|member| (member.name.into(), written_type(member.datatype))).collect();
        let class = Class { name: name.into(), id, members: typed };
        if members.len() > limits::NAMES {
            self.error(at, format!("a class may have at most {} members", limits::NAMES));
        } else if self.layout.class(id).is_some_and(|earlier| earlier.members != class.members) {
            self.error(at, format!("the class `{name}` is already defined, with other members"));
        }
        self.layout.push_class(Arc::new(class));
        for member in members {
            self.variable_type(member.datatype, member.at);
            if member.init.is_some() {
                self.error(member.at, "a member of a class cannot have an initialiser");
            }
        }
    }

    fn globals(&mut self, declaration: &'a ast::VariableDeclaration<'a>) {
        let modifiers = declaration.modifiers;
        for &ast::VariableDeclarator { name, at, datatype, ref init } in &declaration.declarations {
            let ty = self.variable_type(datatype, at);
            if modifiers.has(Modifiers::VARARGS) {
                self.error(at, "a variable cannot be `varargs`");
            }
            if modifiers.has(Modifiers::ASYNC) {
                self.error(at, "only a function can be `async`");
            }
            match self.layout.variable(name).map(|(_, earlier)| earlier.modifiers) {
                Some(earlier) if earlier.has(Modifiers::HIDDEN) => {}
                Some(earlier) if earlier.has(Modifiers::NOMASK) => {
                    self.error(at, format!("the variable `{name}` is nomask, and cannot be declared again"));
                }
                Some(_) => self.report.warning(at, format!("the variable `{name}` is declared again")),
                None => {}
            }
            let value = init.as_ref().map(|init| self.initial_value(init, name, ty));
            let added = self.layout.add_variable(Variable { name: name.into(), ty, modifiers });
            if let (Ok(index), Some(value)) = (self.or_report(added, at), value) {
                let place = Node::new(Kind::Global(index), ty, at);
                self.frame.body.statements.push(Statement::Evaluate(place.assign(Assignment::Plain, value)));
            }
        }
    }

    /// The parameters that hold a function's default arguments: its own, or else its prototype's.
    fn defaults_of(&self, function: &'a ast::FunctionDeclaration<'a>) -> &'a [ast::Parameter<'a>] {
        let own = &function.parameters[..];
        let prototype = self.prototypes.get(function.name).filter(|prototype| prototype.len() == own.len());
        prototype.copied().filter(|_| !has_defaults(own)).unwrap_or(own)
    }

    fn declare(&mut self, function: &'a ast::FunctionDeclaration<'a>, defined: bool) -> Result<(), Reported> {
        let parameters =
            function.parameters.iter().zip(self.defaults_of(function)).map(|(parameter, defaults)| Parameter {
                ty: written_type(parameter.datatype),
                by_ref: parameter.by_ref,
                has_default: defaults.default.is_some(),
            });
        let declaration = Function {
            name: function.name.into(),
            program: self.path.clone(),
            returns: asynchrony::call_type(function, written_type(function.returns)),
            is_async: function.modifiers.has(Modifiers::ASYNC),
            parameters: parameters.collect(),
            collects_rest: function.parameters.last().is_some_and(|last| last.rest),
            defined,
        };
        let declared = self.layout.declare(declaration, function.modifiers);
        self.or_report(declared, function.at)
    }

    fn function(&mut self, function: &'a ast::FunctionDeclaration<'a>) {
        let returns = self.declared_type(function.returns, function.at);
        if returns != Type::UNKNOWN {
            self.require_parameter_types(&function.parameters);
        }
        self.require_same_asynchrony(function);
        if let Some(earlier) = self.layout.function(function.name).map(|slot| slot.function)
            && let returns = asynchrony::call_type(function, returns)
            && ![returns, earlier.returns].contains(&Type::UNKNOWN)
            && !typing::compatible(returns, earlier.returns)
        {
            let Function { name, program, returns: before, .. } = &*earlier;
            self.report.warning(function.at, format!("`{name}` returns {returns} here, but {before} in {program}"));
        }
        if self.declare(function, function.body.is_some()).is_err() {
            return;
        }
        let Some(body) = &function.body else {
            for parameter in &function.parameters {
                self.variable_type(parameter.datatype, parameter.at);
            }
            if has_defaults(&function.parameters) {
                self.prototypes.insert(function.name, &function.parameters);
            }
            return;
        };
        let returns = if self.old_types { Type::UNKNOWN } else { returns };
        let initializer = std::mem::replace(&mut self.frame, Frame::new(returns, returns != Type::UNKNOWN));
        self.parameters(&function.parameters, self.defaults_of(function));
        if function.modifiers.has(Modifiers::ASYNC) {
            self.async_body(body, written_type(function.returns), function.at);
        } else {
            self.function_body(body, function.at);
        }
        let frame = std::mem::replace(&mut self.frame, initializer);
        let code = self.emit(function.name, frame, function.at);
        self.layout.define(function.name, code);
    }

    fn emit(&mut self, name: &str, frame: Frame<'_>, at: Position) -> Code {
        if self.report.errors() > 0 {
            return Code::default();
        }
        let code = emit::function(name, self.path, &frame.body, at, self.report);
        self.or_report(code, at).unwrap_or_default()
    }

    fn add_unnamed(&mut self, code: Code, at: Position) -> u16 {
        let added = self.layout.add_unnamed(Arc::new(code));
        self.or_report(added, at).unwrap_or_default()
    }

    fn finish(mut self) -> Result<Program, Reported> {
        let at = FILE_START;
        let initializer = self.initializer();
        for name in self.layout.undefined_functions() {
            let failure = self.raise(&format!("Undefined function called: {name}\n"), at);
            self.frame.body.statements.push(Statement::Return(failure));
            let frame = std::mem::take(&mut self.frame);
            let code = self.emit(&name, frame, at);
            self.layout.define(&name, Code { hidden: true, ..code });
        }
        if self.report.errors() > 0 {
            return Err(Reported);
        }
        let included = self.report.files.iter().filter(|file| file.included_at.is_some());
        let mut includes: Vec<_> = included.map(|file| file.source.path.clone()).collect();
        includes.shrink_to_fit();
        Ok(self.layout.finish(self.path.clone(), includes, initializer))
    }

    fn initializer(&mut self) -> Option<u16> {
        let at = FILE_START;
        let mut frame = std::mem::take(&mut self.frame);
        let parents = self.layout.parent_initializers();
        if frame.body.statements.is_empty() && parents.len() <= 1 {
            return parents.first().copied();
        }
        let call = |&slot| Statement::Evaluate(Node::new(Kind::Call(Callee::Slot(slot), Vec::new()), Type::VOID, at));
        frame.body.statements.splice(..0, parents.iter().map(call));
        let code = self.emit(INITIALIZER, frame, at);
        Some(self.add_unnamed(code, at))
    }
}

fn written_type(name: TypeName<'_>) -> Type {
    Type { base: name.base, array: name.array }
}

fn has_defaults(parameters: &[ast::Parameter<'_>]) -> bool {
    parameters.iter().any(|parameter| parameter.default.is_some())
}
