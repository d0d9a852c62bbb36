//! Runs a command line, and turns its outcome into messages and a status.

mod arguments;
mod check;
mod game;

use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use hauki::{Error, JitMode, Options, Vm};

use arguments::{Command, Disasm, Run, Script};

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
    let (status, message) = match perform(Command::parse()) {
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
    writeln!(io::stderr(), "error: {message}").ok();
    ExitCode::from(status)
}

fn perform(command: Command) -> Result<(), Failure> {
    let text = match command {
        Command::Run(command) => return run(&command),
        Command::Serve(command) => return game::serve(&command),
        Command::Check(command) => return check::check(&command),
        Command::Ast(script) => {
            let (mut vm, name) = open(&script, Options::default())?;
            vm.ast_json(&name)? + "\n"
        }
        Command::Disasm(Disasm { script, stages, warm }) => {
            let options = Options { jit: JitMode::Off, output: Box::new(io::sink()), ..Options::default() };
            let (mut vm, name) = open(&script, options)?;
            if warm {
                vm.run(&name)?;
            }
            vm.disassemble(&name, &stages)?
        }
    };
    Ok(io::stdout().write_all(text.as_bytes()).map_err(Error::Output)?)
}

fn run(command: &Run) -> Result<(), Failure> {
    let mut options = Options { jit: command.jit.mode(), ..Options::default() };
    options.eval_limit = command.eval_limit.unwrap_or(options.eval_limit);
    if !io::stdout().is_terminal() {
        options.output = Box::new(BufWriter::with_capacity(1 << 16, io::stdout()));
    }
    let (mut vm, name) = open(&command.script, options)?;
    let result = vm.run(&name);
    if command.jit.stats {
        io::stderr().write_all(vm.stats().as_bytes()).ok();
    }
    // The process is about to end, and frees everything at once.
    std::mem::forget(vm);
    Ok(result?)
}

/// A VM for the script's mudlib, and the script's name in that.
fn open(Script { file, root }: &Script, options: Options) -> Result<(Vm, String), Failure> {
    let path = real(file)?;
    if !path.is_file() || !is_source(&path) {
        return Err(Failure::Usage(format!("{} is not a .lpc or .c file", file.display())));
    }
    let root = real(root.as_deref().or(path.parent()).unwrap_or(&path))?;
    let name = name_in(&root, &path)?;
    Ok((Vm::new(Options { root: Some(root), ..options })?, name))
}

fn real(path: &Path) -> Result<PathBuf, Error> {
    path.canonicalize().map_err(|cause| Error::Setup(format!("open {}", path.display()), cause))
}

fn is_source(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "lpc" || extension == "c")
}

/// A file's name in the mudlib. Both paths are real.
fn name_in(root: &Path, file: &Path) -> Result<String, Failure> {
    let Ok(inside) = file.strip_prefix(root) else {
        return Err(Failure::Usage(format!("{} is not inside the root {}", file.display(), root.display())));
    };
    let Some(name) = inside.to_str() else {
        return Err(Failure::Usage(format!("the name of {} is not UTF-8", file.display())));
    };
    Ok(format!("/{}", name.replace(std::path::MAIN_SEPARATOR, "/")))
}
