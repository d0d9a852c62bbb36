//! Compiling files for their diagnostics alone.

use std::sync::Arc;

use hauki_interp::{Machine, Result};

use super::loader::{self, MAX_INHERIT_DEPTH, without_extension};
use super::sources::Parents;
use super::{Hosted, MudPath, World, boot::Vital};
use crate::compiler::{CompileError, Diagnostic, Diagnostics, Parent, Program, Source, nearest};

const MISSING: &str = "there is no such file";

/// The programs that have been compiled as parents, and what there was to say since the last question. No LPC runs,
/// so no master is asked.
#[derive(Default)]
pub struct Survey {
    parents: Parents,
    diagnostics: Vec<Diagnostic>,
    has_simul_efuns: bool,
    /// The simul_efuns do not compile.
    is_hopeless: bool,
}

impl Survey {
    /// Whether `file` compiles, and the diagnostics of it and of the files that it is the first to need.
    pub fn check(&mut self, vm: &mut Machine, file: &str) -> Result<(bool, Vec<Diagnostic>)> {
        vm.world_mut().loader.compile_only = true;
        if !std::mem::replace(&mut self.has_simul_efuns, true) {
            self.load_simul_efuns(vm)?;
        }
        // Every call of a simul_efun would be one more error.
        if self.is_hopeless {
            return Ok((false, std::mem::take(&mut self.diagnostics)));
        }
        let compiles = match self.parents.loaded.get(without_extension(file)) {
            Some(Parent::Loaded(program)) if *program.path == *file => true,
            _ => self.compile(vm, file, 0).inspect_err(|problem| self.note(file, problem.as_deref())).is_ok(),
        };
        Ok((compiles, std::mem::take(&mut self.diagnostics)))
    }

    fn load_simul_efuns(&mut self, vm: &mut Machine) -> Result<()> {
        let file = vm.world().config.text(Vital::SimulEfuns.setting()).to_owned();
        match (!file.is_empty()).then(|| self.compile(vm, &file, 0)) {
            Some(Ok(program)) => {
                let name = without_extension(&program.path).to_owned();
                let oid = loader::instantiate(vm, &name, program)?;
                let program = super::program(vm, oid).cloned();
                self.parents.loaded.extend(program.map(|program| (name, Parent::Loaded(program))));
                Vital::SimulEfuns.appoint(vm, oid)
            }
            Some(Err(problem)) => {
                self.note(
                    &file,
                    Some(problem.as_deref().unwrap_or("no file can be checked until the simul_efuns compile")),
                );
                self.is_hopeless = true;
                Ok(())
            }
            None => Ok(()),
        }
    }

    fn note(&mut self, file: &str, problem: Option<&str>) {
        self.diagnostics.extend(problem.map(|problem| Diagnostic::about_file(file, problem)));
    }

    /// Fails with why the file could not be read, or with `None` if it has errors.
    fn compile(&mut self, vm: &mut Machine, file: &str, depth: usize) -> std::result::Result<Program, Option<String>> {
        let reason = |error: hauki_interp::Error| Some(error.to_string().trim_end().to_owned());
        let source = loader::read(vm, file).map_err(reason)?.ok_or_else(|| Some(MISSING.to_owned()))?;
        loop {
            let outcome =
                loader::with_compiler(vm, &mut self.parents, |compiler, host| compiler.compile(&source, host));
            match outcome.map_err(reason)? {
                Ok(compiled) => {
                    self.diagnostics.extend(compiled.warnings.0);
                    return Ok(compiled.program);
                }
                Err(CompileError::Failed(diagnostics)) => {
                    for mut diagnostic in diagnostics.0 {
                        let hint = || self.parents.hints.get(&diagnostic.message).cloned();
                        diagnostic.suggestion = diagnostic.suggestion.or_else(hint);
                        self.diagnostics.push(diagnostic);
                    }
                    return Err(None);
                }
                Err(CompileError::NeedsParent(parent)) => self.compile_parent(vm, &parent, depth + 1),
            }
        }
    }

    fn compile_parent(&mut self, vm: &mut Machine, file: &str, depth: usize) {
        let name = without_extension(file);
        let refused = |why: &str| Parent::Refused(format!("cannot inherit `{name}`: {why}"));
        self.parents.loaded.insert(name.to_owned(), refused("it inherits itself"));
        let outcome = match (depth <= MAX_INHERIT_DEPTH).then(|| self.compile(vm, file, depth)) {
            Some(Ok(program)) => Parent::Loaded(Arc::new(program)),
            Some(Err(problem)) => refused(problem.as_deref().unwrap_or("it has errors")),
            None => refused(&format!("more than {MAX_INHERIT_DEPTH} programs inherit one from the next")),
        };
        if let Parent::Refused(message) = &outcome
            && message.ends_with(MISSING)
        {
            let hint = nearest_file(vm.world(), &[""], name, without_extension);
            self.parents.hints.extend(hint.map(|hint| (message.clone(), hint)));
        }
        self.parents.loaded.insert(name.to_owned(), outcome);
    }
}

/// The name of a file in one of these folders that differs from `name` a little in its last part, as `spelled`.
pub(super) fn nearest_file(world: &World, folders: &[&str], name: &str, spelled: fn(&str) -> &str) -> Option<String> {
    /// Each hint reads whole folders, so one lost folder would make the check of a large mudlib quadratic.
    const MOST_NAMES: usize = 200_000;
    let compared = Some(world.loader.names_compared.get()).filter(|&compared| compared < MOST_NAMES)?;
    let (way, wanted) = name.split_at(name.rfind('/').map_or(0, |slash| slash + 1));
    let paths = folders.iter().filter_map(|folder| MudPath::resolved(&[folder, "/", way].concat()));
    let entries = paths.filter_map(|path| world.files.root().ok()?.read_dir(path).ok()).flatten();
    let names: Vec<_> = entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok()).collect();
    world.loader.names_compared.set(compared + names.len());
    nearest(wanted, names.iter().map(|name| spelled(name))).map(|found| [way, &found].concat())
}

/// What the compiler says about a source in a VM that is running. Its parents are loaded as usual.
pub fn diagnose(vm: &mut Machine, source: &Source) -> Result<Diagnostics> {
    let mut parents = Parents::default();
    loop {
        let parent = match loader::with_compiler(vm, &mut parents, |compiler, host| compiler.compile(source, host))? {
            Ok(compiled) => return Ok(compiled.warnings),
            Err(CompileError::Failed(diagnostics)) => return Ok(diagnostics),
            Err(CompileError::NeedsParent(parent)) => parent,
        };
        let (name, oid) = (without_extension(&parent), loader::load(vm, &parent)?);
        let program = oid.and_then(|oid| super::program(vm, oid)).cloned();
        let missing = || Parent::Refused(format!("cannot inherit `{name}`: {MISSING}"));
        parents.loaded.insert(name.to_owned(), program.map_or_else(missing, Parent::Loaded));
    }
}
