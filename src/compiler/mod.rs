//! The LPC compiler: preprocess, parse, check, flatten, emit.
//!
//! It does no I/O: files, parents and efuns come from a [`Host`].

mod ast;
mod diagnostics;
mod host;
mod lex;
mod limits;
mod operator;
mod parse;
mod preprocess;
mod program;
mod report;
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
pub struct Compiler {
    cache: preprocess::Cache,
}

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
    pub fn ast_json(&mut self, source: &Source, host: &mut dyn Host) -> Result<String, Diagnostics> {
        let mut report = report::Report::default();
        match parse_file(source, &mut self.cache, host, &mut report) {
            Ok(program) if report.errors() == 0 => {
                Ok(serde_json::to_string_pretty(&program).expect("the AST has only string keys"))
            }
            _ => Err(report.finish()),
        }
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

fn parse_file<'a>(
    source: &Source,
    cache: &'a mut preprocess::Cache,
    host: &mut dyn Host,
    report: &mut report::Report,
) -> Result<ast::Program<'a>, report::Reported> {
    if cache.bytes() > limits::CACHED_BYTES {
        *cache = preprocess::Cache::default();
    }
    let preprocessed = preprocess::preprocess(source, cache, host, report)?;
    parse::parse(&preprocessed, &cache.symbols, report)
}
