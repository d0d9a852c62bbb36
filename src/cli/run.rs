//! `hauki run`.

use std::io::{self, BufWriter, IsTerminal};
use std::time::Duration;

use clap::Args;
use hauki::Options;

use super::Failure;
use super::jit::Jit;
use super::limits::Limits;
use super::script::Script;

pub const EXAMPLES: &str = "\
Examples:
  hauki run hello.lpc
  hauki run --root lib lib/tools/census.lpc    Let it load and include the rest of lib";

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    script: Script,
    /// Stop main(), or a timer, that runs for longer than this
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    eval_limit: Option<Duration>,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    jit: Jit,
}

impl Run {
    pub fn perform(&self) -> Result<(), Failure> {
        let mut options = Options { jit: self.jit.mode(), ..Options::default() };
        options.eval_limit = self.eval_limit.unwrap_or(options.eval_limit);
        if !io::stdout().is_terminal() {
            options.output = Box::new(BufWriter::with_capacity(1 << 16, io::stdout()));
        }
        self.limits.apply(&mut options);
        let (mut vm, name) = self.script.open(options)?;
        self.limits.start(&mut vm);
        let result = vm.run(&name);
        self.jit.report(&mut vm);
        // The process is about to end, and frees everything at once.
        std::mem::forget(vm);
        Ok(result?)
    }
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("expected a positive number")
}
