//! What the compiler asks of whoever runs it. The compiler does no I/O of its own.

use std::sync::Arc;

use hauki_interp::isa::Code;

use super::{Dialect, Program};

/// The bytes of one source or include file.
#[derive(Clone, Debug)]
pub struct Source {
    /// The file's path in the mudlib, with a leading slash and its extension.
    pub path: Arc<str>,
    /// UTF-8, though a comment may hold any bytes. Returning the same `Arc` for an unchanged
    /// header saves comparing it with the cached copy.
    pub text: Arc<[u8]>,
}

impl Source {
    pub fn new(path: impl Into<Arc<str>>, text: impl AsRef<[u8]>) -> Self {
        Self { path: path.into(), text: text.as_ref().into() }
    }
}

/// An `#include` directive.
#[derive(Clone, Copy, Debug)]
pub struct Include<'a> {
    /// The text between the delimiters.
    pub name: &'a str,
    /// `"name"` is first looked for beside `from`; `<name>` only on the include path.
    pub quoted: bool,
    /// The file that holds the directive.
    pub from: &'a str,
    /// The file being compiled.
    pub compiling: &'a str,
}

/// The answer to an `inherit` statement.
#[derive(Clone, Debug)]
pub enum Parent {
    Loaded(Arc<Program>),
    /// Ends the compilation with [`CompileError::NeedsParent`](super::CompileError) and this name.
    NotLoaded(String),
    /// A compile error with this text.
    Refused(String),
}

/// An efun, as its declaration gives it.
#[derive(Clone, Copy, Debug)]
pub struct Efun<'a> {
    /// Its index in the IVT. Unused where [`Host::substitute`] answers.
    pub syscall: u16,
    /// In the syntax of [`Signature`](super::Signature). Parsed on first use.
    pub signature: &'a str,
}

/// What a call site shows of an efun's argument.
#[derive(Clone, Copy, Debug)]
pub enum Argument<'a> {
    Unknown,
    Int(i64),
    String(&'a str),
}

/// What one call of an efun runs in place of the efun's own syscall.
#[derive(Clone, Debug)]
pub enum Substitute {
    Syscall(u16),
    /// A hidden function for this site alone. It may use no VTable slot and no variable.
    Code(Code),
}

/// The compiler's view of the world.
///
/// A method that runs LPC code, which may load other files, can compile them with a second
/// [`Compiler`](super::Compiler): making one costs nothing.
pub trait Host {
    /// Finds and reads an included file. The error is shown at the directive.
    fn include(&mut self, request: Include<'_>) -> Result<Source, String>;

    /// The program that `inherit "name";` means in the file `compiling`.
    fn inherit(&mut self, name: &str, compiling: &str, private: bool) -> Parent;

    /// The efun of this name. A `Compiler` remembers those it finds. It does not ask about the efuns
    /// that it turns into core instructions, such as `sizeof` and `call_other`.
    fn efun(&self, name: &str) -> Option<Efun<'_>>;

    /// For suggestions.
    fn efun_names(&self) -> Vec<&str> {
        Vec::new()
    }

    /// What to run for a call of an efun with these arguments (defaults included), or with `None` if their
    /// number is known only at run time.
    fn substitute(&mut self, _name: &str, _arguments: Option<&[Argument]>) -> Option<Substitute> {
        None
    }

    /// The program of the simul_efun object, whose public functions every file may call.
    fn simul_efuns(&self) -> Option<Arc<Program>> {
        None
    }

    /// Whether `file`, compiled as part of `compiling`, may write `efun::name`.
    fn may_override(&mut self, _file: &str, _name: &str, _compiling: &str) -> bool {
        true
    }

    /// It must not change between the compilations of one `Compiler`.
    fn dialect(&self) -> Arc<Dialect> {
        Arc::default()
    }
}
