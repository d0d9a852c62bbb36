//! Watching a VM while it runs, and stopping it from outside.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use hauki_interp::Machine;

use super::Vm;
use super::profile::Profiler;
use crate::world::Hosted;
use crate::{Error, Result, native};

#[derive(Default)]
pub struct Observers {
    interrupt: Option<Arc<AtomicBool>>,
    profiler: Option<Box<Profiler>>,
}

impl Vm {
    /// A flag for another thread or a signal handler. While it is set, an evaluation that runs for more than a moment
    /// ends with an error that no program can catch.
    pub fn interrupt_flag(&mut self) -> Arc<AtomicBool> {
        self.machine.world_mut().host_mut().observers.interrupt.get_or_insert_default().clone()
    }

    /// Has [`Self::stats`] say on which lines the code that is compiled from now on goes back to the interpreter.
    pub fn locate_exits(&mut self) {
        native::locate_exits(&mut self.machine);
    }

    /// Writes the address, size and name of each new piece of native code, as Linux perf reads them.
    pub fn write_perf_map(&mut self, map: impl Write + Send + 'static) {
        native::write_perf_map(&mut self.machine, Box::new(map));
    }

    /// Samples the stack once a millisecond, with `SIGPROF`, whenever this thread runs the VM. Start before any code
    /// gets hot, or its inlined functions will not show. It needs Linux and the feature `cli`.
    pub fn start_profile(&mut self) -> Result<()> {
        // SAFETY: the VM drops its profiler first.
        let profiler = unsafe { Profiler::start(&self.machine) };
        let profiler = profiler.map_err(|cause| Error::Setup("start the profiler".into(), cause))?;
        self.machine.world_mut().host_mut().observers.profiler = Some(Box::new(profiler));
        native::keep_frames_exact(&mut self.machine);
        Ok(())
    }

    /// Stops sampling. Gives the functions of each stack that was seen, outermost first, and how often it was.
    pub fn finish_profile(&mut self) -> BTreeMap<Vec<String>, u64> {
        let profiler = self.machine.world_mut().host_mut().observers.profiler.take();
        profiler.map(|profiler| profiler.finish(&self.machine)).unwrap_or_default()
    }
}

impl Drop for Vm {
    /// The profiler reads the machine's memory.
    fn drop(&mut self) {
        self.machine.world_mut().host_mut().observers.profiler = None;
    }
}

pub fn poll(vm: &mut Machine) -> hauki_interp::Result<()> {
    /// A program that comes and goes between two polls is missing from the profile.
    const PROFILED_FUEL: i64 = 1 << 12;
    if let Some(mut profiler) = vm.world_mut().host_mut().observers.profiler.take() {
        profiler.collect(vm);
        vm.world_mut().host_mut().observers.profiler = Some(profiler);
        vm.set_fuel(PROFILED_FUEL);
    }
    match &vm.world().host().observers.interrupt {
        Some(flag) if flag.load(Ordering::Relaxed) => Err(hauki_interp::Error::fatal("Interrupted.\n")),
        _ => Ok(()),
    }
}
