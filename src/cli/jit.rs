//! The flags that steer the JIT and show what it does.

use std::io::{self, Write};

use clap::Args;
use hauki::{JitMode, Vm};

#[derive(Args)]
#[command(next_help_heading = "Native code")]
pub struct Jit {
    /// When to compile functions to native code
    #[arg(long, value_enum, default_value_t, value_name = "MODE")]
    jit: JitMode,
    /// Test the JIT: force side exits and changes of tier at points that SEED picks
    #[arg(long, value_name = "SEED", conflicts_with = "jit")]
    jit_stress: Option<u64>,
    /// Print to stderr what was compiled, and where and why code went back to the interpreter
    #[arg(long)]
    stats: bool,
}

impl Jit {
    pub fn mode(&self) -> JitMode {
        self.jit_stress.map_or(self.jit, JitMode::Stress)
    }

    pub fn report(&self, vm: &mut Vm) {
        if self.stats {
            io::stderr().write_all(vm.stats().as_bytes()).ok();
        }
    }
}
