//! The LPC compiler.
//!
//! ```text
//! source -> lex -> preprocess -> parse -> check -> emit -> Program
//!           tokens               ast      tree     bytecode
//! ```
//!
//! `check` resolves names and types against the inheritance that `layout` lays out, and rewrites
//! the language's conveniences into the few forms of `tree`. The compiler does no I/O: files, parents
//! and efuns come from a [`Host`].

mod ast;
mod check;
mod diagnostics;
mod dialect;
mod efuns;
mod emit;
mod flatten;
mod host;
mod layout;
mod lex;
mod limits;
mod operator;
pub(crate) mod outline;
mod parse;
mod preprocess;
mod program;
mod report;
mod signature;
mod suggest;
mod tree;
mod types;

pub use diagnostics::{Diagnostic, Diagnostics, Severity};
pub use dialect::Dialect;
pub use efuns::core_efun_signatures;
pub use host::{Argument, Efun, Host, Include, Parent, Source, Substitute};
pub(crate) use lex::is_word_byte;
pub use program::{ANONYMOUS, Class, Function, INITIALIZER, Inherit, Parameter, Program, Slot, Variable};
use report::{Report, Reported};
pub use signature::{EfunParameter, Omitted, Signature};
pub(crate) use suggest::nearest;
pub use types::{BaseType, ClassId, Modifiers, Type};

/// Compiles files. Keep one alive: it caches lexed headers, names and efun signatures.
/// Making one costs nothing.
#[derive(Default)]
pub struct Compiler {
    cache: preprocess::Cache,
    efuns: efuns::Efuns,
    /// The files that have been read since the cache was last started afresh.
    files: usize,
    /// The bytes of stack that it may use, if they are few enough to limit how deeply code can nest.
    pub stack: Option<usize>,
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
    pub fn compile(&mut self, source: &Source, host: &mut dyn Host) -> Result<Compiled, CompileError> {
        let (mut report, nesting) = (Report::default(), self.prepare());
        let outcome = parse_file(source, &mut self.cache, nesting, host, &mut report)
            .map(|(syntax, cache)| check::check(&syntax, &source.path, cache, &mut self.efuns, host, &mut report));
        match outcome {
            Ok(Ok(program)) if report.errors() == 0 => Ok(Compiled { program, warnings: report.finish() }),
            Ok(Err(check::Stop::NeedsParent(name))) if report.errors() == 0 => Err(CompileError::NeedsParent(name)),
            _ => Err(CompileError::Failed(report.finish())),
        }
    }

    /// The file's AST as indented JSON. No parent is loaded and no name is resolved.
    pub fn ast_json(&mut self, source: &Source, host: &mut dyn Host) -> Result<String, Diagnostics> {
        let (mut report, nesting) = (Report::default(), self.prepare());
        match parse_file(source, &mut self.cache, nesting, host, &mut report) {
            Ok((syntax, _)) if report.errors() == 0 => {
                Ok(serde_json::to_string_pretty(&syntax).expect("the AST has only string keys"))
            }
            _ => Err(report.finish()),
        }
    }

    /// Gets ready for one more file, and gives how deeply its code may nest.
    fn prepare(&mut self) -> usize {
        if self.cache.bytes() > limits::CACHED_BYTES || self.files == limits::CACHED_FILES {
            (self.cache, self.files) = Default::default();
        }
        self.files += 1;
        limits::NESTING.min(self.stack.unwrap_or(usize::MAX) / limits::STACK_PER_LEVEL)
    }
}

fn parse_file<'a>(
    source: &Source,
    cache: &'a mut preprocess::Cache,
    nesting: usize,
    host: &mut dyn Host,
    report: &mut Report,
) -> Result<(ast::Program<'a>, &'a preprocess::Cache), Reported> {
    let preprocessed = preprocess::preprocess(source, cache, host, report)?;
    Ok((parse::parse(&preprocessed, &cache.symbols, nesting, report)?, cache))
}
