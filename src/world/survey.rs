//! Compiling files for their diagnostics alone. No LPC runs, so no master is asked.

use std::sync::Arc;

use hauki_interp::{Machine, Result};

use super::loader::{self, MAX_INHERIT_DEPTH, without_extension};
use super::sources::Parents;
use super::{Hosted, boot::Vital};
use crate::compiler::{CompileError, Diagnostic, Parent, Program};

/// The programs that have been compiled as parents, and what there was to say since the last question.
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
        let source = loader::read(vm, file).map_err(reason)?.ok_or_else(|| Some("there is no such file".to_owned()))?;
        loop {
            let outcome =
                loader::with_compiler(vm, &mut self.parents, |compiler, host| compiler.compile(&source, host));
            match outcome.map_err(reason)? {
                Ok(compiled) => {
                    self.diagnostics.extend(compiled.warnings.0);
                    return Ok(compiled.program);
                }
                Err(CompileError::Failed(diagnostics)) => {
                    self.diagnostics.extend(diagnostics.0);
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
        self.parents.loaded.insert(name.to_owned(), outcome);
    }
}
