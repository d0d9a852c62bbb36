//! What a [`Vm`](crate::Vm) is made from.

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use hauki_interp::Limits;

use crate::config::{Config, Int, Text};

/// When functions are compiled to native code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum JitMode {
    /// Never: the interpreter runs alone.
    Off,
    /// Once they are hot.
    #[default]
    On,
    /// Before their first call.
    Always,
    /// As `On`, but on the calling thread, so that a run can be repeated exactly
    #[cfg_attr(feature = "cli", value(skip))]
    Inline,
    /// Early, with side exits and changes of tier at points that this seed picks: a test of the JIT
    #[cfg_attr(feature = "cli", value(skip))]
    Stress(u64),
}

pub struct Options {
    /// The settings that programs can read. See [`Options::for_game`].
    pub config: Config,
    /// The mudlib's folder. Without one, programs have no files.
    pub root: Option<PathBuf>,
    /// Source files by path, which hide those of the folder.
    pub sources: Vec<(String, Vec<u8>)>,
    /// The folders in which `#include` looks.
    pub include_path: Vec<String>,
    pub limits: Limits,
    /// How long one call from the host, or one timer, may run.
    pub eval_limit: Duration,
    pub heart_beat: Duration,
    /// Timers fire in order without being waited for.
    pub skip_waits: bool,
    pub jit: JitMode,
    /// Where programs write. It is flushed whenever the VM returns or waits.
    pub output: Box<dyn Write + Send>,
    /// Where compiler messages and `debug_message` go.
    pub log: Box<dyn Write + Send>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            config: Config::default(),
            root: None,
            sources: Vec::new(),
            include_path: vec!["/include".into(), "/".into()],
            limits: Limits::default(),
            eval_limit: Duration::MAX,
            heart_beat: Duration::from_secs(1),
            skip_waits: false,
            jit: JitMode::default(),
            output: Box::new(io::stdout()),
            log: Box::new(io::stderr()),
        }
    }
}

impl Options {
    /// The folder, limits and timing that a config file sets.
    pub fn for_game(config: Config) -> Self {
        Self {
            root: Some(config.text(Text::MudlibDirectory).into()),
            include_path: config.list(Text::IncludeDirectories).map(Into::into).collect(),
            limits: config.limits(),
            eval_limit: Duration::from_micros(config.size(Int::MaxEvalCost) as u64),
            heart_beat: Duration::from_millis(config.size(Int::HeartbeatMsec) as u64),
            output: if config.flag(Int::NoninteractiveStderrWrite) {
                Box::new(io::stdout())
            } else {
                Box::new(io::sink())
            },
            config,
            ..Self::default()
        }
    }
}

/// The stages of native code that a disassembly shows.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct Stages {
    /// Also print each function's SSA form
    #[cfg_attr(feature = "cli", arg(long))]
    pub ssa: bool,
    /// Also print each function's Cranelift IR
    #[cfg_attr(feature = "cli", arg(long))]
    pub clif: bool,
    /// Also print each function's x86-64
    #[cfg_attr(feature = "cli", arg(long))]
    pub x86: bool,
    /// Print those for this function alone
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME"))]
    pub function: Option<String>,
}
