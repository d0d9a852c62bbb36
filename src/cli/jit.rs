//! The flags that steer the JIT, and show where the time goes.

use std::fs::{self, File};
use std::io::{self, Write};

use clap::Args;
use hauki::{Error, JitMode, Vm};

use super::Failure;
use super::profile::ProfileFile;

#[derive(Args)]
#[command(next_help_heading = "Speed")]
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
    /// Draw a flame graph of the time in LPC functions, or with FILE.folded list their stacks
    #[arg(long, value_name = "FILE.svg", value_parser = ProfileFile::parse)]
    profile: Option<ProfileFile>,
    /// Write /tmp/perf-PID.map, by which Linux perf names native code
    #[arg(long)]
    perf_map: bool,
}

impl Jit {
    pub fn mode(&self) -> JitMode {
        self.jit_stress.map_or(self.jit, JitMode::Stress)
    }

    pub fn is_profiled(&self) -> bool {
        self.profile.is_some()
    }

    /// Runs `job` with all that is to watch it, and reports however it ends.
    pub fn observe(&self, mut vm: Vm, job: impl FnOnce(&mut Vm) -> Result<(), Error>) -> Result<(), Failure> {
        if self.stats {
            vm.locate_exits();
        }
        if self.perf_map {
            vm.write_perf_map(perf_map()?);
        }
        self.profile.iter().try_for_each(|profile| profile.start(&mut vm))?;
        let result = job(&mut vm);
        if self.stats {
            io::stderr().write_all(vm.stats().as_bytes()).ok();
        }
        self.profile.iter().try_for_each(|profile| profile.finish(&mut vm))?;
        // The process is about to end, and frees everything at once.
        std::mem::forget(vm);
        Ok(result?)
    }
}

fn perf_map() -> Result<File, Error> {
    let path = format!("/tmp/perf-{}.map", std::process::id());
    // An earlier process may have left one, and anyone can put a link there.
    fs::remove_file(&path).ok();
    File::create_new(&path).map_err(|cause| Error::Setup(format!("write {path}"), cause))
}
