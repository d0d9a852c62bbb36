//! Why a [`Vm`](crate::Vm) did not do what it was asked.

use std::{fmt, io};

#[derive(Debug)]
pub enum Error {
    /// The VM could not be made. The text says what was being tried.
    Setup(String, io::Error),
    /// There is no such file or function.
    NotFound(String),
    /// An error that no program caught, with its trace. The reasons for a compile error are in the log.
    Lpc(hauki_interp::Error),
    /// The output could not be written.
    Output(io::Error),
    /// A program called `shutdown` with this status.
    Shutdown(i64),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Setup(action, cause) => write!(f, "cannot {action}: {cause}"),
            Self::NotFound(what) => write!(f, "cannot find {what}"),
            Self::Lpc(error) => error.fmt(f),
            Self::Output(cause) => write!(f, "cannot write the output: {cause}"),
            Self::Shutdown(status) => write!(f, "shut down with status {status}"),
        }
    }
}

impl std::error::Error for Error {}
