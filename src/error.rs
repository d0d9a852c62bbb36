//! Why a [`Vm`](crate::Vm) did not do what it was asked.

use std::{fmt, io};

use hauki_interp::TraceFrame;

use crate::world::budget;

/// A result whose error is hauki's.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a [`Vm`](crate::Vm) did not do what it was asked. After any of these it can be used again.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// The VM could not be made. The text says what was being tried.
    Setup(String, io::Error),
    /// There is no such file or function.
    NotFound(String),
    /// A file does not compile. The text is the compiler's, with each place and reason.
    Compile(String),
    /// An error that no program caught, with its trace.
    Lpc(hauki_interp::Error),
    /// A value does not fit the type that it was to have.
    Conversion(String),
    /// A handle was given to another VM than the one that it came from.
    WrongVm,
    /// The object behind a handle has been destructed.
    Destructed,
    /// The output could not be written.
    Output(io::Error),
    /// A program called `shutdown` with this status.
    Shutdown(i64),
}

impl Error {
    /// The LPC functions that were running, innermost first.
    pub fn trace(&self) -> &[TraceFrame] {
        if let Self::Lpc(error) = self { &error.trace } else { &[] }
    }

    /// Whether a call was stopped because its time was up.
    pub fn is_timeout(&self) -> bool {
        matches!(self, Self::Lpc(error) if error.message.starts_with(budget::TOO_LONG))
    }
}

impl From<hauki_interp::Error> for Error {
    fn from(error: hauki_interp::Error) -> Self {
        Self::Lpc(error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Setup(action, cause) => write!(f, "cannot {action}: {cause}"),
            Self::NotFound(what) => write!(f, "cannot find {what}"),
            Self::Compile(text) | Self::Conversion(text) => f.write_str(text.trim_end()),
            Self::Lpc(error) => error.fmt(f),
            Self::WrongVm => f.write_str("the handle belongs to another VM"),
            Self::Destructed => f.write_str("the object has been destructed"),
            Self::Output(cause) => write!(f, "cannot write the output: {cause}"),
            Self::Shutdown(status) => write!(f, "shut down with status {status}"),
        }
    }
}

impl std::error::Error for Error {}
