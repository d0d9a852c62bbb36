//! The command line's grammar.

use std::net::SocketAddr;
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
    /// Run the game that a FluffOS config file describes
    Serve(Serve),
    /// Compile files, or a whole mudlib, without running anything
    Check(Check),
    /// Print the syntax tree of FILE as JSON
    Ast(Script),
    /// Print the VTable, constants and bytecode of FILE
    Disasm(Disasm),
}

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pub script: Script,
    #[command(flatten)]
    pub jit: Jit,
    /// Stop main(), or a timer, that runs for longer than this
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub eval_limit: Option<Duration>,
}

#[derive(Args)]
pub struct Serve {
    #[command(flatten)]
    pub game: Game,
    /// Call flag(FLAG) in the master once the game has been loaded
    #[arg(short = 'f', long = "flag", value_name = "FLAG")]
    pub flags: Vec<String>,
    /// Reload each source, header or parent that changes into the live objects, which keep their variables
    #[arg(long)]
    pub watch: bool,
    /// Answer Prometheus at this address, such as 127.0.0.1:9100
    #[arg(long, value_name = "ADDRESS")]
    pub metrics: Option<SocketAddr>,
    /// The least that is logged: error, warn, info, or debug to see each connection
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    pub log_level: tracing::Level,
    #[command(flatten)]
    pub jit: Jit,
}

#[derive(Args)]
pub struct Game {
    /// A FluffOS config file
    pub config: PathBuf,
    #[command(flatten)]
    pub dialect: DialectFlags,
}

#[derive(Args)]
pub struct Check {
    /// Source files, or folders of them [default: the whole mudlib]
    #[arg(value_name = "PATH", required_unless_present_any = ["config", "root"])]
    pub paths: Vec<PathBuf>,
    /// Take the mudlib, its include folders and its simul_efuns from this FluffOS config file
    #[arg(long, value_name = "CONFIG")]
    pub config: Option<PathBuf>,
    /// The mudlib's root [default: each PATH, or the folder of a file]
    #[arg(long, value_name = "FOLDER", conflicts_with = "config")]
    pub root: Option<PathBuf>,
    /// Look for headers in this folder of the mudlib first
    #[arg(short = 'I', long, value_name = "FOLDER")]
    pub include: Vec<String>,
    /// Print each diagnostic as a line of JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub dialect: DialectFlags,
}

#[derive(Args)]
pub struct DialectFlags {
    /// Take the options that FluffOS is built with from this header
    #[arg(long, value_name = "FILE")]
    pub local_options: Option<PathBuf>,
    /// Leave out a package, such as uids, with its efuns
    #[arg(long, value_name = "PACKAGE")]
    pub without: Vec<String>,
    /// Predefine a macro
    #[arg(short = 'D', long = "define", value_name = "NAME[=VALUE]")]
    pub macros: Vec<String>,
    /// The encoding of the sources and of CONFIG, such as gbk or big5 [default: utf-8]
    #[arg(long, value_name = "NAME")]
    pub source_encoding: Option<String>,
}

#[derive(Args)]
pub struct Jit {
    /// When to compile functions to native code
    #[arg(long, value_enum, default_value_t, value_name = "MODE")]
    jit: JitMode,
    /// Test the JIT: force side exits and changes of tier at points that SEED picks
    #[arg(long, value_name = "SEED", conflicts_with = "jit")]
    jit_stress: Option<u64>,
    /// Print to stderr what was compiled, the time that took, and side exits by reason
    #[arg(long)]
    pub stats: bool,
}

impl Jit {
    pub fn mode(&self) -> JitMode {
        self.jit_stress.map_or(self.jit, JitMode::Stress)
    }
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
