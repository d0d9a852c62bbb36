//! From an object's name to the object: finding, compiling and registering programs, parents first.

use std::io;
use std::sync::Arc;
use std::time::SystemTime;

use hauki_interp::{BlueprintId, Error, Machine, Oid, Result, fail};

use super::objects::Objects;
use super::sources::{Parents, Prelude, Sources};
use super::{Access, Hosted, MudPath, lifecycle, master};
use crate::compiler::{CompileError, Compiler, Diagnostics, Program, Source};

/// Programs that inherit one from the next.
const MAX_INHERIT_DEPTH: usize = 100;
const EXTENSIONS: [&str; 2] = [".lpc", ".c"];

/// A program that the machine has registered.
pub struct Blueprint {
    pub id: BlueprintId,
    pub program: Arc<Program>,
    /// See [`Objects::family`].
    pub family: usize,
    pub loaded_at: SystemTime,
}

#[derive(Default)]
pub struct Loader {
    compiler: Compiler,
    pub(super) prelude: Prelude,
    pub(super) include_path: Vec<String>,
    /// Objects are left without their initial values and `create()`, so that no LPC runs.
    pub compile_only: bool,
}

impl Loader {
    pub fn new(include_path: Vec<String>) -> Self {
        Self { include_path, ..Self::default() }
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
        let stem = without_extension(file);
        let extension = EXTENSIONS.into_iter().find(|&extension| extension == &file[stem.len()..]);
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
    Ok(load_file(vm, name, &mut Vec::new())?.filter(|&oid| vm.is_alive(oid)))
}

/// `heirs` are the programs that wait to inherit this one. The result is held, and may have been destructed.
fn load_file(vm: &mut Machine, name: &str, heirs: &mut Vec<MudPath>) -> Result<Option<Oid>> {
    master::require_effective_user(vm)?;
    let Some(source) = read(vm, name)? else { return Ok(None) };
    let name = without_extension(&source.path);
    let mut parents = Parents::default();
    let compile_with = |vm: &mut Machine, parents: &Parents| {
        with_compiler(vm, parents, |compiler, host| compiler.compile(&source, host))
    };
    loop {
        let parent = match compile_with(vm, &parents)? {
            Ok(compiled) => {
                report(vm, &source, &compiled.warnings)?;
                return instantiate(vm, name, compiled.program).map(Some);
            }
            Err(CompileError::Failed(diagnostics)) => return Err(refusal(vm, &source, &diagnostics)),
            Err(CompileError::NeedsParent(parent)) => parent,
        };
        heirs.extend(MudPath::new(name));
        if heirs.iter().any(|heir| heir.as_str() == without_extension(&parent)) {
            let chain: Vec<_> = heirs.iter().map(MudPath::as_str).chain([without_extension(&parent)]).collect();
            fail!("A program cannot inherit itself: {}.", chain.join(" inherits "));
        }
        if heirs.len() > MAX_INHERIT_DEPTH {
            fail!("Inherit chain too deep: more than {MAX_INHERIT_DEPTH} programs, at '{name}'.");
        }
        let loaded = load_file(vm, &parent, heirs)?.and_then(|oid| super::program(vm, oid).cloned());
        let is_missing = loaded.is_none();
        parents.insert(without_extension(&parent).to_owned(), loaded);
        if is_missing {
            // Compiling once more shows where the file is named.
            if let Err(CompileError::Failed(diagnostics)) = compile_with(vm, &parents)? {
                report(vm, &source, &diagnostics)?;
            }
            fail!("Inherited file '{}' does not exist!", without_extension(&parent));
        }
        heirs.pop();
        // The parent's create() may have loaded its heir.
        if let Some(oid) = vm.world().objects.master_named(name) {
            vm.hold(oid);
            return Ok(Some(oid));
        }
    }
}

/// The source of the object `name`. The extension that the name has, if any, is tried first.
pub fn read(vm: &mut Machine, name: &str) -> Result<Option<Source>> {
    let Some(name) = Name::parse(name) else { fail!("Read access denied.") };
    if name.clone_number.is_some() {
        fail!("Cannot load a clone.");
    }
    for extension in name.extension.into_iter().chain(EXTENSIONS) {
        let path = name.path.with_suffix(extension);
        match vm.world().files.source(&path) {
            Ok(text) => {
                if master::permit(vm, path.as_str(), Access::Read, "load_object")?.is_none() {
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
    let blueprint = register(vm, name, program)?;
    let oid = vm.create_master(blueprint.id)?;
    vm.hold(oid);
    vm.world_mut().objects.add(oid, blueprint, false);
    if !vm.world().loader.compile_only {
        lifecycle::start(vm, oid, &[])?;
    }
    Ok(oid)
}

fn register(vm: &mut Machine, name: &str, program: Program) -> Result<Arc<Blueprint>> {
    let id = match vm.register(program.assembly.clone()) {
        Ok(id) => id,
        Err(error) => fail!("The bytecode of '{name}' was refused: {error}"),
    };
    let family = vm.world_mut().objects.family(name);
    Ok(Arc::new(Blueprint { id, program: Arc::new(program), family, loaded_at: SystemTime::now() }))
}

/// Compiles a source that inherits nothing, without loading it.
pub(super) fn compile(vm: &mut Machine, source: &Source) -> Result<Program> {
    match with_compiler(vm, &Parents::default(), |compiler, host| compiler.compile(source, host))? {
        Ok(compiled) => Ok(compiled.program),
        Err(CompileError::Failed(diagnostics)) => Err(refusal(vm, source, &diagnostics)),
        Err(CompileError::NeedsParent(parent)) => fail!("'{}' cannot inherit '{parent}'.", source.path),
    }
}

/// The AST of a source, as JSON.
pub fn ast_json(vm: &mut Machine, source: &Source) -> Result<String> {
    with_compiler(vm, &Parents::default(), |compiler, host| compiler.ast_json(source, host))?
        .map_err(|diagnostics| refusal(vm, source, &diagnostics))
}

/// The compiler is taken out of the world meanwhile, so a compilation that the master starts gets a fresh one.
fn with_compiler<T>(
    vm: &mut Machine,
    parents: &Parents,
    job: impl FnOnce(&mut Compiler, &mut Sources) -> T,
) -> Result<T> {
    let mut compiler = std::mem::take(&mut vm.world_mut().loader.compiler);
    let mut host = Sources { vm, parents, failure: None };
    let result = job(&mut compiler, &mut host);
    host.vm.world_mut().loader.compiler = compiler;
    host.failure.map_or(Ok(result), Err)
}

fn report(vm: &mut Machine, source: &Source, diagnostics: &Diagnostics) -> Result<()> {
    if diagnostics.is_empty() { Ok(()) } else { master::log_error(vm, &source.path, &diagnostics.to_string()) }
}

/// Reports why a source does not compile, and gives the error that loading it raises.
fn refusal(vm: &mut Machine, source: &Source, diagnostics: &Diagnostics) -> Error {
    let refusal = || Error::new(format!("No program in object '{}'!\n", without_extension(&source.path)));
    report(vm, source, diagnostics).err().unwrap_or_else(refusal)
}
