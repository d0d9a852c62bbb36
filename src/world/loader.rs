//! From an object's name to the object: finding, compiling and registering programs, parents first.

use std::cell::Cell;
use std::io;
use std::sync::Arc;
use std::time::SystemTime;

use hauki_interp::isa::Assembly;
use hauki_interp::{BlueprintId, Error, Machine, Oid, Result, Value, fail};

use super::activity::{self, Task};
use super::boot::Vital;
use super::calls::Apply;
use super::objects::Objects;
use super::sources::{Parents, Sources};
use super::{Hosted, MudPath, commands, identities, lifecycle, master};
use crate::compiler::{CompileError, Compiler, Diagnostics, Parent, Program, Source};
use crate::config::Int;

/// Programs that inherit one from the next, whatever the config allows: each takes some of the stack.
pub(super) const MAX_INHERIT_DEPTH: usize = 100;
/// Enough for a look at the clock after each compilation, since its headers and macros can make any of them long.
const COMPILATION_FUEL: usize = 1 << 20;
/// The stack that the compiler has beyond the machine's limit. The two together fit Rust's default thread of 2 MiB.
const COMPILER_STACK: usize = 512 << 10;
const EXTENSIONS: [&str; 2] = [".lpc", ".c"];

/// A program that the machine has registered.
pub struct Blueprint {
    pub id: BlueprintId,
    pub program: Arc<Program>,
    pub loaded_at: SystemTime,
}

#[derive(Default)]
pub struct Loader {
    pub compiler: Compiler,
    pub(super) include_path: Vec<String>,
    /// The object whose functions every program may call.
    pub simul_efuns: Option<Oid>,
    #[cfg(feature = "watch")]
    pub(super) watch: Option<super::watch::Watch>,
    /// Objects are left without their initial values and `create()`, so that no LPC runs.
    pub compile_only: bool,
    /// In search of hints for missing files.
    pub(super) names_compared: Cell<usize>,
    /// The last error that a source which does not compile has raised, and the compiler's reasons.
    refusal: Option<(Error, String)>,
}

impl Loader {
    pub fn new(include_path: Vec<String>) -> Self {
        Self { include_path, ..Self::default() }
    }

    /// What the compiler said, if it is the cause of `error`.
    pub fn diagnostics(&mut self, error: &Error) -> Option<String> {
        self.refusal.take().filter(|(raised, _)| raised.message == error.message).map(|(_, reasons)| reasons)
    }
}

/// An object's name, taken apart.
pub struct Name {
    /// Without the extension.
    pub path: MudPath,
    extension: Option<&'static str>,
    clone_number: Option<u64>,
}

impl Name {
    pub fn parse(name: &str) -> Option<Self> {
        let numbered = name.rsplit_once('#').and_then(|(file, number)| Some((file, Some(number.parse().ok()?))));
        let (file, clone_number) = numbered.unwrap_or((name, None));
        let extension = EXTENSIONS.into_iter().find(|&extension| file.ends_with(extension));
        // Mudlibs add `.c` to names that have it already.
        let stem = extension.map_or(file, |extension| file.trim_end_matches(extension));
        Some(Self { path: MudPath::new(stem)?, extension, clone_number })
    }

    /// The path, with the extension if the name had one.
    pub fn file(&self) -> String {
        [self.path.as_str(), self.extension.unwrap_or_default()].concat()
    }
}

pub fn without_extension(path: &str) -> &str {
    EXTENSIONS.iter().find_map(|extension| path.strip_suffix(extension)).unwrap_or(path)
}

/// The object of this name, if it is loaded.
pub fn find(objects: &mut Objects, name: &str) -> Option<Oid> {
    if let Some(found) = objects.master_named(name) {
        return Some(found);
    }
    let name = Name::parse(name)?;
    match name.clone_number {
        Some(number) => objects.clone_named(name.path.as_str(), number),
        None => objects.master_named(name.path.as_str()),
    }
}

/// The object of this name, loaded if need be. `None` if there is no such file, or `create()` destructs it.
pub fn load(vm: &mut Machine, name: &str) -> Result<Option<Oid>> {
    if let Some(found) = find(&mut vm.world_mut().objects, name) {
        return Ok(Some(found));
    }
    Ok(load_file(vm, name, None, &mut Vec::new())?.filter(|&oid| vm.is_alive(oid)))
}

/// `heirs` are the programs that wait to inherit this one, and `given` is a source that the master has in place of its
/// file. The result is held, and may have been destructed.
fn load_file(vm: &mut Machine, name: &str, given: Option<Source>, heirs: &mut Vec<MudPath>) -> Result<Option<Oid>> {
    identities::require_effective_user(vm, "Can't load objects when no effective user.")?;
    let Some(source) = given.map_or_else(|| read(vm, name), |given| Ok(Some(given)))? else {
        return conjure(vm, name, None);
    };
    let name = without_extension(&source.path);
    // A parent's create() may load its heir.
    let program = build(vm, &source, heirs, |vm| vm.world().objects.master_named(name).is_none())?;
    match (vm.world().objects.master_named(name), program) {
        (None, Some(program)) => instantiate(vm, name, program).map(Some),
        (loaded, _) => Ok(loaded.inspect(|&oid| _ = vm.hold(oid))),
    }
}

/// Compiles a source, loading its parents on the way, for as long as it is `wanted`.
pub(super) fn build(
    vm: &mut Machine,
    source: &Source,
    heirs: &mut Vec<MudPath>,
    wanted: impl Fn(&Machine) -> bool,
) -> Result<Option<Program>> {
    let name = without_extension(&source.path);
    let mut parents = Parents::default();
    let compile_with = |vm: &mut Machine, parents: &mut Parents| {
        let name = |_: &Machine| format!("compile {}", source.path);
        vm.charge(COMPILATION_FUEL);
        activity::span(vm, Task::Compilation, name, |vm| {
            with_compiler(vm, parents, |compiler, host| compiler.compile(source, host))
        })
    };
    vm.world_mut().activity.compiled_lines.add(memchr::memchr_iter(b'\n', &source.text).count());
    while wanted(vm) {
        let parent = match compile_with(vm, &mut parents)? {
            Ok(compiled) => return report(vm, source, &compiled.warnings).map(|()| Some(compiled.program)),
            Err(CompileError::Failed(diagnostics)) => return Err(refusal(vm, source, &diagnostics)),
            Err(CompileError::NeedsParent(parent)) => parent,
        };
        heirs.extend(MudPath::new(name));
        if heirs.iter().any(|heir| heir.as_str() == without_extension(&parent)) {
            let chain: Vec<_> = heirs.iter().map(MudPath::as_str).chain([without_extension(&parent)]).collect();
            fail!("A program cannot inherit itself: {}.", chain.join(" inherits "));
        }
        let most = vm.world().config.size(Int::InheritChainSize).min(MAX_INHERIT_DEPTH);
        if heirs.len() > most {
            fail!("Inherit chain too deep: more than {most} programs, at '{name}'.");
        }
        let loaded = load_file(vm, &parent, parents.given.take(), heirs)?;
        let loaded = loaded.and_then(|oid| super::program(vm, oid).cloned());
        let is_missing = loaded.is_none();
        let missing = || Parent::Refused(format!("cannot find the inherited file `{}`", without_extension(&parent)));
        parents.loaded.insert(without_extension(&parent).to_owned(), loaded.map_or_else(missing, Parent::Loaded));
        if is_missing {
            // Compiling once more shows where the file is named.
            if let Err(CompileError::Failed(diagnostics)) = compile_with(vm, &mut parents)? {
                report(vm, source, &diagnostics)?;
            }
            fail!("Inherited file '{}' does not exist!", without_extension(&parent));
        }
        heirs.pop();
    }
    Ok(None)
}

/// Asks the master for an object to go by a name that no file has. With `clone_args` it is a clone. It is held.
pub(super) fn conjure(vm: &mut Machine, name: &str, clone_args: Option<&[Value]>) -> Result<Option<Oid>> {
    let Some(Name { path, .. }) = Name::parse(name).filter(|name| name.path.as_str() != "/") else { return Ok(None) };
    let answer = master::ask(vm, "compile_object", |vm| {
        let given = clone_args.filter(|args| !args.is_empty()).map(|args| vm.new_array(args)).transpose()?;
        Ok([vm.new_string(path.as_str())?, clone_args.is_some().into()].into_iter().chain(given).collect())
    })?;
    let Some(oid) = answer.and_then(|answer| vm.object(answer)) else { return Ok(None) };
    if Vital::of(vm, oid).is_some() {
        fail!("The master's compile_object() cannot give away the name of '{}'.", super::object_name(vm, oid));
    }
    if let Some(namesake) = vm.world().objects.master_named(path.as_str()).filter(|_| clone_args.is_none()) {
        if namesake == oid {
            return Ok(Some(oid));
        }
        fail!("Virtual object name duplicates an existing object name.");
    }
    let objects = &mut vm.world_mut().objects;
    let family = objects.family(path.as_str());
    objects.remove(oid);
    objects.name(oid, family, clone_args.is_some());
    objects[oid].is_virtual = true;
    identities::rename(vm, oid)?;
    Apply::VirtualStart.call(vm, oid, &[])?;
    Ok(Some(oid))
}

/// The source of the object `name`. A name without an extension may have either.
pub fn read(vm: &mut Machine, name: &str) -> Result<Option<Source>> {
    let Some(name) = Name::parse(name) else { fail!("Read access denied.") };
    if name.clone_number.is_some() {
        fail!("Cannot load a clone.");
    }
    for extension in EXTENSIONS.into_iter().filter(|&each| name.extension.is_none_or(|only| only == each)) {
        let path = name.path.with_suffix(extension);
        match vm.world().files.source(&path) {
            Ok(text) => {
                if !master::permit_source(vm, name.path.as_str(), "load_object")? {
                    fail!("Read access denied.");
                }
                return Ok(Some(Source { path: path.as_str().into(), text }));
            }
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {}
            Err(error) => fail!("Cannot read '{}': {error}.", path.as_str()),
        }
    }
    Ok(None)
}

/// Registers a program and makes its master object, which is held.
pub(super) fn instantiate(vm: &mut Machine, name: &str, program: Program) -> Result<Oid> {
    let blueprint = register(vm, name, Arc::new(program))?;
    let oid = vm.create_master(blueprint.id)?;
    vm.hold(oid);
    let objects = &mut vm.world_mut().objects;
    let family = objects.family(name);
    objects.add(oid, blueprint, family, false);
    if vm.world().loader.compile_only {
        return Ok(oid);
    }
    commands::keeping_player(vm, |vm| {
        let verdict = master::consult(vm, "valid_object", |vm| Ok(vec![vm.valid_handle(oid)]));
        if !verdict.as_ref().is_ok_and(|verdict| verdict.is_none_or(|verdict| !vm.is_zero(verdict))) {
            vm.is_alive(oid).then(|| lifecycle::destruct(vm, oid)).transpose()?;
            verdict?;
            fail!("master object: valid_object() denied permission to load '{name}'.");
        }
        lifecycle::start(vm, oid, &[]).map(|()| oid)
    })
}

pub(super) fn register(vm: &mut Machine, name: &str, program: Arc<Program>) -> Result<Arc<Blueprint>> {
    let id = match vm.register(Assembly { name: name.into(), ..program.assembly() }) {
        Ok(id) => id,
        Err(error) => fail!("The bytecode of '{name}' was refused: {error}"),
    };
    Ok(Arc::new(Blueprint { id, program, loaded_at: SystemTime::now() }))
}

/// Registers a program for objects that are about to take it. It goes with the last of them.
pub(super) fn register_unnamed(vm: &mut Machine, program: Arc<Program>) -> Result<Arc<Blueprint>> {
    register(vm, "", program).inspect(|blueprint| vm.unregister(blueprint.id))
}

/// Compiles a source of the driver's own, in which a game has no say, without loading it.
pub fn compile(vm: &mut Machine, source: &Source) -> Result<Program> {
    match Compiler::default().compile(source, &mut Sources::built_in(vm, &mut Parents::default())) {
        Ok(compiled) => Ok(compiled.program),
        Err(CompileError::Failed(diagnostics)) => Err(refusal(vm, source, &diagnostics)),
        Err(CompileError::NeedsParent(parent)) => fail!("'{}' cannot inherit '{parent}'.", source.path),
    }
}

/// The AST of a source, as JSON.
pub fn ast_json(vm: &mut Machine, source: &Source) -> Result<String> {
    with_compiler(vm, &mut Parents::default(), |compiler, host| compiler.ast_json(source, host))?
        .map_err(|diagnostics| refusal(vm, source, &diagnostics))
}

/// The compiler is taken out of the world meanwhile, so a compilation that the master starts gets a fresh one.
pub(super) fn with_compiler<T>(
    vm: &mut Machine,
    parents: &mut Parents,
    job: impl FnOnce(&mut Compiler, &mut Sources) -> T,
) -> Result<T> {
    let mut compiler = std::mem::take(&mut vm.world_mut().loader.compiler);
    compiler.stack = Some(vm.native_stack_left() + COMPILER_STACK);
    let mut host = Sources::new(vm, parents);
    let result = job(&mut compiler, &mut host);
    host.vm.world_mut().loader.compiler = compiler;
    host.failure.map_or(Ok(result), Err)
}

fn report(vm: &mut Machine, source: &Source, diagnostics: &Diagnostics) -> Result<()> {
    // One at a time: masters tell a warning from an error by searching the text.
    diagnostics.0.iter().try_for_each(|diagnostic| master::log_error(vm, &source.path, &diagnostic.to_string()))
}

/// Reports why a source does not compile, and gives the error that loading it raises.
fn refusal(vm: &mut Machine, source: &Source, diagnostics: &Diagnostics) -> Error {
    let refusal = Error::new(format!("No program in object '{}'!\n", without_extension(&source.path)));
    let error = report(vm, source, diagnostics).err().unwrap_or_else(|| refusal.clone());
    vm.world_mut().loader.refusal = Some((refusal, diagnostics.to_string()));
    error
}
