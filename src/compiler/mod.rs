//! The LPC compiler: preprocess, parse, check, flatten, emit.
//!
//! It does no I/O: files, parents and efuns come from a [`Host`].

mod diagnostics;
mod host;
mod program;
mod signature;
mod types;

pub use diagnostics::{Diagnostic, Diagnostics, Severity};
pub use host::{Efun, Host, Include, Parent, Source};
pub use program::{Class, Function, Inherit, Parameter, Program, Slot, Variable};
pub use signature::{EfunParameter, Omitted, Signature};
pub use types::{BaseType, ClassId, Modifiers, Type};

/// Compiles files. Keep one alive: it caches lexed headers, names and efun signatures.
/// Making one costs nothing.
#[derive(Default)]
pub struct Compiler {}

/// A successful compilation.
pub struct Compiled {
    pub program: Program,
    pub warnings: Diagnostics,
}

#[derive(Debug)]
pub enum CompileError {
    /// The host answered [`Parent::NotLoaded`] with this name: load it, then compile again.
    NeedsParent(String),
    Failed(Diagnostics),
}

impl Compiler {
    pub fn compile(&mut self, source: &Source, _host: &mut dyn Host) -> Result<Compiled, CompileError> {
        Err(CompileError::Failed(unavailable(source)))
    }

    /// The file's AST as indented JSON. No parent is loaded and no name is resolved.
    pub fn ast_json(&mut self, source: &Source, _host: &mut dyn Host) -> Result<String, Diagnostics> {
        Err(unavailable(source))
    }
}

fn unavailable(source: &Source) -> Diagnostics {
    Diagnostics(vec![Diagnostic {
        severity: Severity::Error,
        message: "this build has the compiler's interface only".into(),
        file: source.path.clone(),
        line: 1,
        column: 1,
        excerpt: Default::default(),
        included_from: Vec::new(),
    }])
}
