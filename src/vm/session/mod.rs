//! A session at a prompt. It is one object, which gets a new program for each input and keeps its variables.

mod draft;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use hauki_interp::isa::Origin;
use hauki_interp::{Machine, Oid, Result, Value, fail};

use crate::compiler::outline::{Shape, outline};
use crate::compiler::{Diagnostic, Function, Program, Severity, Source, Type, core_efun_signatures};
use crate::world::migration::{self, Closures};
use crate::world::{self, Hosted, MudPath, calls, console, loader, promises, survey};
use crate::{Error, Vm, efuns};
use draft::{Draft, ENTRY, Input, LATEST, Statements};

const FILE: &str = "/repl.lpc";
/// Messages call each input a file of this name and its number.
const INPUT: &str = "/input";

/// Declarations and statements that are given one after another, as `hauki repl` takes them.
#[derive(Default)]
pub struct Session {
    draft: Draft,
    inputs: Vec<String>,
}

/// What came of an input that compiled.
pub type Outcome = std::result::Result<Option<String>, Error>;

impl Session {
    /// Whether the text breaks off, as in a bracket or a string, so that more lines could finish it.
    pub fn is_unfinished(text: &str) -> bool {
        outline(text).1
    }

    /// Compiles an input, and gives what there is to say about it. If none of that is an error it also runs the input,
    /// and gives the value of its last expression as text. Otherwise the session stays as it was.
    pub fn enter(&mut self, vm: &mut Vm, text: &str) -> (Vec<Diagnostic>, Outcome) {
        self.inputs.push(text.to_owned());
        let (name, mut diagnostics) = (format!("{INPUT}{}", self.inputs.len()), Vec::new());
        let compiled = vm.scoped(|vm| self.compile(vm, Input { name: &name, text }, &mut diagnostics));
        let outcome = compiled.and_then(|compiled| compiled.map_or(Ok(None), |(oid, input)| run(vm, oid, &input)));
        let is_news = |each: &Diagnostic| {
            each.severity == Severity::Error
                || *each.file == name
                || each.included_from.iter().any(|from| *from.0 == name)
        };
        diagnostics.retain(is_news);
        diagnostics.iter_mut().for_each(|diagnostic| self.quote_input(diagnostic));
        (diagnostics, outcome)
    }

    /// Gives the object its new program, if that compiles.
    fn compile(
        &mut self,
        vm: &mut Machine,
        input: Input,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Result<Option<(Oid, Statements)>> {
        let (mut draft, old) = (self.draft.clone(), program(vm));
        let is_known =
            |name: &str| name == LATEST || old.iter().flat_map(|old| &*old.variables).any(|v| *v.name == *name);
        let statements = draft.add(input, is_known);
        let text = draft.source(&statements);
        *diagnostics = survey::diagnose(vm, &Source::new(FILE, &*text))?.0;
        if diagnostics.iter().any(|each| each.severity == Severity::Error) {
            return Ok(None);
        }
        // The warnings have been given.
        let quiet = MudPath::new(FILE).map(|path| (path, format!("#pragma no_warnings\n{text}").into_bytes().into()));
        vm.world_mut().files.sources.extend(quiet);
        if let Some(oid) = object(vm) {
            migration::recompile(vm, oid, Closures::Follow)?;
        }
        let Some(oid) = loader::load(vm, FILE)? else { fail!("The session's create() has destructed it.") };
        self.draft = draft;
        Ok(Some((oid, statements)))
    }

    /// Shows the line as it was typed. What was added after the input counts as its end.
    fn quote_input(&self, diagnostic: &mut Diagnostic) {
        let number = diagnostic.file.strip_prefix(INPUT).and_then(|number| number.parse::<usize>().ok());
        let Some(text) = number.and_then(|number| self.inputs.get(number.wrapping_sub(1))) else { return };
        let Some((index, line)) = text.trim_end().lines().enumerate().take(diagnostic.line as usize).last() else {
            return;
        };
        if index + 1 < diagnostic.line as usize {
            (diagnostic.line, diagnostic.column) = (index as u32 + 1, line.chars().count() as u32 + 1);
        }
        let place = line.char_indices().nth(diagnostic.column as usize - 1).map_or(line.len(), |place| place.0);
        diagnostic.excerpt = (line[..place].into(), line[place..].into());
    }

    /// An error as text, without the frame that every input has.
    pub fn explain(error: &Error) -> String {
        let text = error.to_string();
        match error.trace().last() {
            Some(frame) if *frame.function == *ENTRY => {
                text.rsplit_once('\n').map_or(&*text, |parts| parts.0).to_owned()
            }
            _ => text,
        }
    }

    /// The declarations that are in force.
    pub fn listing(&self) -> String {
        self.draft.listing()
    }

    /// Every variable, function, simul_efun and efun that an input can name.
    pub fn names(vm: &mut Vm) -> BTreeSet<String> {
        let vm = vm.machine();
        let variables = program(vm).map(|program| program.variables.clone()).unwrap_or_default();
        let functions = functions(vm);
        let own = variables.iter().map(|each| &*each.name).chain(functions.iter().map(|each| &*each.name));
        let declared = efuns::FAMILIES.iter().flat_map(|family| family.efuns).map(|efun| efun.signature);
        let efuns = core_efun_signatures().chain(declared).map(efuns::name_in);
        own.chain(efuns.map(|name| name as &str)).filter(|name| !name.starts_with("__")).map(Into::into).collect()
    }

    /// The signature and description of an efun.
    pub fn describe(efun: &str) -> Option<String> {
        let Some(found) = efuns::named(efun) else {
            return core_efun_signatures().find(|each| efuns::name_in(each) == efun).map(|each| format!("{each}\n"));
        };
        Some(found.doc.iter().fold(format!("{}\n", found.signature), |text, line| text + "   " + line + "\n"))
    }
}

fn run(vm: &mut Vm, oid: Oid, statements: &Statements) -> Outcome {
    let result = vm.scoped(|vm| {
        let entry = vm.new_symbol(ENTRY)?;
        let result = console::as_script(vm, oid, |vm| calls::call_named(vm, oid, entry, &[], Origin::Driver))?;
        Ok(vm.pin(result.unwrap_or(Value::ZERO)))
    })?;
    if statements.awaits() {
        wait_for(vm, result);
    }
    vm.scoped(|vm| {
        let mut value = vm.keep(result);
        vm.unpin(result);
        if statements.awaits() {
            value =
                promises::outcome(vm, value).unwrap_or_else(|| fail!("What the input waits for is still pending."))?;
        }
        match &statements.result {
            Some(Shape::Call(function)) if is_void(vm, function) => return Ok(None),
            Some(_) => {}
            None => return Ok(None),
        }
        let program = world::program(vm, oid).filter(|_| vm.is_alive(oid));
        if let Some(index) = program.and_then(|program| program.variables.iter().rposition(|v| *v.name == *LATEST)) {
            vm.set_variable(oid, index, value)?;
        }
        Ok(Some(efuns::literal(vm, value)))
    })
}

/// Runs timers until the promise has settled, nothing is left that could settle it, or the VM is interrupted.
fn wait_for(vm: &mut Vm, promise: Value) {
    const NAP: Duration = Duration::from_millis(5);
    let interrupted = vm.interrupt_flag();
    promises::observe(&vm.machine, promise);
    loop {
        let next = vm.run_due();
        let is_over = promises::status(&vm.machine, promise).is_settled() || interrupted.load(Ordering::Relaxed);
        match next.filter(|_| !is_over) {
            Some(next) => std::thread::sleep(next.min(NAP)),
            None => return,
        }
    }
}

fn object(vm: &mut Machine) -> Option<Oid> {
    loader::find(&mut vm.world_mut().objects, FILE)
}

fn program(vm: &mut Machine) -> Option<Arc<Program>> {
    object(vm).and_then(|oid| world::program(vm, oid)).cloned()
}

/// The session's own and inherited functions, and then the simul_efuns.
fn functions(vm: &mut Machine) -> Vec<Arc<Function>> {
    let simul_efuns = vm.world().loader.simul_efuns.and_then(|oid| world::program(vm, oid)).cloned();
    let programs = program(vm).into_iter().chain(simul_efuns).collect::<Vec<_>>();
    programs.iter().flat_map(|program| program.slots()).map(|slot| slot.function.clone()).collect()
}

fn is_void(vm: &mut Machine, name: &str) -> bool {
    match functions(vm).iter().find(|function| *function.name == *name) {
        Some(function) => function.returns == Type::VOID,
        None => Session::describe(name).is_some_and(|text| text.starts_with("void ")),
    }
}
