//! The commands around `run` and `serve`, and the conventions that all of them keep.

mod conventions;
mod new;
mod profile;
mod repl;
mod test;

use std::io::Write;
use std::path::Path;
use std::process::Stdio;

use super::{Outcome, command};

/// Runs a command with this standard input.
pub fn piped(folder: &impl AsRef<Path>, args: &[&str], input: impl AsRef<[u8]>) -> Outcome {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(input.as_ref()).unwrap();
    command(folder, args).stdin(Stdio::from(file.reopen().unwrap())).output().unwrap().into()
}
