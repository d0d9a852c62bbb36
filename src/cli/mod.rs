//! The command line. Each subcommand has a file with its flags and its work; this one picks it, and turns its outcome
//! into a message and a status.

mod check;
mod inspect;
mod jit;
mod limits;
mod mudlib;
mod new;
mod profile;
mod repl;
mod run;
mod script;
mod serve;
mod style;
mod test;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use hauki::Error;

/// An LPC virtual machine with an x86-64 JIT.
#[derive(Parser)]
#[command(name = "hauki", version, defer = true, after_help = EXAMPLES)]
enum Command {
    /// Load FILE, call its main(), and run on until no timer is left
    #[command(after_help = run::EXAMPLES)]
    Run(run::Run),
    /// Try LPC at a prompt
    #[command(after_help = repl::EXAMPLES)]
    Repl(repl::Repl),
    /// Write a small game to build on
    #[command(after_help = new::EXAMPLES)]
    New(new::New),
    /// Run the game that a FluffOS config file describes
    #[command(after_help = serve::EXAMPLES)]
    Serve(serve::Serve),
    /// Compile files, or a whole mudlib, without running anything
    #[command(after_help = check::EXAMPLES)]
    Check(check::Check),
    /// Run the test_* functions in files or folders
    #[command(after_help = test::EXAMPLES)]
    Test(test::Test),
    /// Print the syntax tree of FILE as JSON
    #[command(after_help = inspect::AST_EXAMPLES)]
    Ast(script::Script),
    /// Print the VTable, constants and bytecode of FILE
    #[command(after_help = inspect::DISASM_EXAMPLES)]
    Disasm(inspect::Disasm),
    /// Print the script that completes hauki's commands in a shell
    #[command(after_help = COMPLETION_EXAMPLES)]
    Completions { shell: clap_complete::Shell },
}

const EXAMPLES: &str = "\
Examples:
  hauki run hello.lpc                          Run a script
  hauki new game && hauki serve game/config    Start a game of your own
  hauki check --config game/config             Find every compile error in it
  hauki help run                               See a command's options";

const COMPLETION_EXAMPLES: &str = "\
Examples:
  source <(hauki completions bash)
  hauki completions fish > ~/.config/fish/completions/hauki.fish";

enum Failure {
    Usage(String),
    /// A file that was named on the command line is at fault.
    Input(String),
    Vm(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Vm(error)
    }
}

pub fn main() -> ExitCode {
    limits::survive_large_files();
    let (status, message) = match Command::parse_from(arguments()).perform() {
        Ok(()) => return ExitCode::SUCCESS,
        // Whoever reads the output has seen enough.
        Err(Failure::Vm(Error::Output(cause))) if cause.kind() == io::ErrorKind::BrokenPipe => {
            return ExitCode::SUCCESS;
        }
        Err(Failure::Vm(Error::Shutdown(status))) => return ExitCode::from(status as u8),
        Err(Failure::Vm(error)) => (1, error.to_string()),
        Err(Failure::Input(message)) => (1, message),
        Err(Failure::Usage(message)) => (2, message),
    };
    style::complain(&message);
    ExitCode::from(status)
}

/// A path in place of a command is a script to run, as the system passes it for `#!/usr/bin/env hauki`.
fn arguments() -> Vec<OsString> {
    let mut arguments: Vec<_> = std::env::args_os().collect();
    let is_script = |path: &Path| path.components().count() > 1 || mudlib::is_source(path);
    if arguments.get(1).is_some_and(|first| !first.as_encoded_bytes().starts_with(b"-") && is_script(first.as_ref())) {
        arguments.splice(1..1, ["run".into(), "--".into()]);
    }
    arguments
}

impl Command {
    fn perform(self) -> Result<(), Failure> {
        match self {
            Self::Run(command) => command.perform(),
            Self::Repl(command) => command.perform(),
            Self::Test(command) => command.perform(),
            Self::New(command) => command.perform(),
            Self::Serve(command) => command.perform(),
            Self::Check(command) => command.perform(),
            Self::Ast(script) => inspect::ast(&script),
            Self::Disasm(command) => command.perform(),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "hauki", &mut script);
                print(script)
            }
        }
    }
}

fn print(text: impl AsRef<[u8]>) -> Result<(), Failure> {
    let mut output = io::stdout();
    Ok(output.write_all(text.as_ref()).and_then(|()| output.flush()).map_err(Error::Output)?)
}
