//! `hauki run`.

use std::io::{self, BufWriter, IsTerminal};
use std::time::Duration;

use clap::Args;
use hauki::{Error, Options, Vm};
use signal_hook::consts::SIGINT;
use signal_hook::flag::{register, register_conditional_default};

use super::Failure;
use super::jit::Jit;
use super::limits::Limits;
use super::script::Script;

pub const EXAMPLES: &str = "\
Examples:
  hauki run hello.lpc
  hauki run grep.lpc orc < names.txt           Give it arguments, and lines for read_line()
  hauki run --profile fight.svg fight.lpc      See where its time goes
  hauki run --root lib lib/tools/census.lpc    Let it load and include the rest of lib";

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    script: Script,
    /// For `void main(string *args)`. The first that is no option of hauki's starts them, and so does --
    #[arg(value_name = "ARG", trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<String>,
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
        vm.set_input(io::stdin());
        if self.jit.is_profiled() {
            // The first Ctrl-C leaves time to write the profile.
            register_conditional_default(SIGINT, vm.interrupt_flag()).map_err(uncatchable)?;
            interrupt_on_ctrl_c(&mut vm)?;
        }
        self.jit.observe(vm, |vm| vm.run_with(&name, &self.arguments))
    }
}

pub fn interrupt_on_ctrl_c(vm: &mut Vm) -> Result<(), Error> {
    register(SIGINT, vm.interrupt_flag()).map(drop).map_err(uncatchable)
}

fn uncatchable(cause: io::Error) -> Error {
    Error::Setup("catch Ctrl-C".into(), cause)
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("expected a positive number")
}
