//! Why a call did not return a value. Errors are return values: nothing unwinds.

use alloc::{boxed::Box, string::String, sync::Arc, vec::Vec};
use core::{fmt, ops::Deref};

use crate::isa::{Code, Line};

pub type Result<T, E = Error> = core::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// A run-time error. A handler receives `*` and the message.
    Runtime,
    /// `SYS_THROW`. A handler receives the value.
    Thrown,
    /// A limit ran out. No handler receives it.
    Fatal,
    /// No fault: the context gives way, and waits in the wait table under this key.
    Yield(u64),
    /// No fault: see [`Machine::suspend`](crate::Machine::suspend). It never leaves the machine.
    Suspend,
}

/// One line of a trace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TraceFrame {
    pub function: Box<str>,
    pub program: Arc<str>,
    pub file: Arc<str>,
    pub line: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub kind: ErrorKind,
    pub message: String,
    /// Innermost first. Empty while a handler is going to catch the error.
    pub trace: Vec<TraceFrame>,
    /// The host has been told, with the frames still in place.
    pub(crate) reported: bool,
}

/// A boxed [`Fault`], so that a `Result<Value>` travels in registers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(pub(crate) Box<Fault>);

impl Error {
    #[cold]
    pub(crate) fn of(kind: ErrorKind, message: String) -> Self {
        Self(Box::new(Fault { kind, message, trace: Vec::new(), reported: false }))
    }

    /// An error that `catch` can handle. By LPC's custom the message ends in a newline.
    #[cold]
    pub fn new(message: impl Into<String>) -> Self {
        Self::of(ErrorKind::Runtime, message.into())
    }

    /// An error that ends the whole evaluation.
    #[cold]
    pub fn fatal(message: impl Into<String>) -> Self {
        Self::of(ErrorKind::Fatal, message.into())
    }

    /// A run-time error that was raised earlier, and that the host is not to be told of again.
    pub fn past(message: String, trace: Vec<TraceFrame>) -> Self {
        Self(Box::new(Fault { kind: ErrorKind::Runtime, message, trace, reported: true }))
    }

    /// For a syscall or the poll hook to return: parks the running context until `Machine::resume(key, ..)`. A syscall
    /// parks only the frames up to the innermost async function, if there is one, whose caller gets its promise.
    pub fn wait(key: u64) -> Self {
        Self::of(ErrorKind::Yield(key), String::new())
    }
}

impl Fault {
    /// Whether it is no fault, but a wait.
    pub fn is_wait(&self) -> bool {
        matches!(self.kind, ErrorKind::Yield(_) | ErrorKind::Suspend)
    }
}

impl Deref for Error {
    type Target = Fault;

    fn deref(&self) -> &Fault {
        &self.0
    }
}

/// Returns a run-time error with a formatted message, to which it adds the newline.
#[macro_export]
macro_rules! fail {
    ($($format:tt)*) => {
        return Err($crate::Error::line(format_args!($($format)*)))
    };
}

impl Error {
    #[cold]
    #[doc(hidden)]
    pub fn line(message: fmt::Arguments<'_>) -> Self {
        Self::new(alloc::format!("{message}\n"))
    }
}

impl TraceFrame {
    pub fn at(code: &Code, line: Option<&Line>) -> Self {
        let (file, line) = line.map_or((&code.program, 0), |line| (&line.file, line.line));
        Self { function: code.name.clone(), program: code.program.clone(), file: file.clone(), line }
    }
}

impl fmt::Display for TraceFrame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}() at {}:{}", self.function, self.file, self.line)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        /// Frames shown at each end of a long trace.
        const SHOWN: usize = 12;
        f.write_str(self.message.trim_end())?;
        let hidden = SHOWN..self.trace.len().saturating_sub(SHOWN);
        for (depth, frame) in self.trace.iter().enumerate() {
            if !hidden.contains(&depth) {
                write!(f, "\n    in {frame}")?;
            } else if depth == SHOWN {
                write!(f, "\n    ... {} more", hidden.len())?;
            }
        }
        Ok(())
    }
}

impl core::error::Error for Error {}
