//! The command line's grammar.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser};
use hauki::{JitMode, Stages};

/// An LPC virtual machine with an x86-64 JIT.
#[derive(Parser)]
#[command(name = "hauki", version)]
pub enum Command {
    /// Load FILE, call its main(), and run on until no timer is left
    Run(Run),
    /// Print the syntax tree of FILE as JSON
    Ast(Script),
    /// Print the VTable, constants and bytecode of FILE
    Disasm(Disasm),
}

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pub script: Script,
    /// When to compile functions to native code
    #[arg(long, value_enum, default_value_t, value_name = "MODE")]
    pub jit: JitMode,
    /// Test the JIT: force side exits and changes of tier at points that SEED picks
    #[arg(long, value_name = "SEED", conflicts_with = "jit")]
    pub jit_stress: Option<u64>,
    /// Print to stderr what was compiled, the time that took, and side exits by reason
    #[arg(long)]
    pub stats: bool,
    /// Stop main(), or a timer, that runs for longer than this
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub eval_limit: Option<Duration>,
}

#[derive(Args)]
pub struct Disasm {
    #[command(flatten)]
    pub script: Script,
    #[command(flatten)]
    pub stages: Stages,
    /// Run FILE first, silently and in the interpreter, so that its native code is what hot code would get
    #[arg(long)]
    pub warm: bool,
}

#[derive(Args)]
pub struct Script {
    /// An LPC source file (.lpc or .c)
    pub file: PathBuf,
    /// The mudlib's root, which must hold FILE [default: the folder of FILE]
    #[arg(long, value_name = "FOLDER")]
    pub root: Option<PathBuf>,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("expected a positive number")
}
