//! What a [`Vm`](crate::Vm) is made from.

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use hauki_interp::Limits;

/// When functions are compiled to native code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum JitMode {
    /// Never: the interpreter runs alone.
    Off,
    /// Once they are hot.
    #[default]
    On,
    /// Before their first call.
    Always,
}

pub struct Options {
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
