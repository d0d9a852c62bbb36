//! Running a script to its end, and showing what the compiler makes of a file.

use std::time::{Duration, Instant};

use hauki_interp::isa::Origin;
use hauki_interp::{Machine, Oid, Value, fail};

use super::Vm;
use crate::compiler::Diagnostic;
use crate::world::promises::{self, Status};
use crate::world::{self, Hosted, World, budget, calls, commands, jobs, loader, master, timers};
use crate::{Error, Limits, Stages, native};

fn stuck() -> hauki_interp::Result<Value> {
    Err(hauki_interp::Error::new("main() is waiting for a promise that nothing is left to settle.\n"))
}

impl Vm {
    /// Loads a script and calls its `main()`, with the master as `this_player()`, then runs the timers. If
    /// `main()` is async, its rejection ends the script as an error does.
    pub fn run(&mut self, name: &str) -> Result<(), Error> {
        self.run_with(name, &[])
    }

    /// As [`Self::run`], and `main()` gets these arguments as an array.
    pub fn run_with(&mut self, name: &str, arguments: &[String]) -> Result<(), Error> {
        let main = self.scoped(|vm| {
            let master = master::object(vm)?;
            commands::as_player(vm, Some(master), |vm| {
                let Some(script) = loader::load(vm, name)? else { return Ok(Err("the object")) };
                vm.pin(vm.valid_handle(script));
                vm.world_mut().console.script = Some(script);
                let (main, arguments) = (vm.new_symbol("main")?, arguments_of_main(vm, script, arguments)?);
                let result = calls::call_named(vm, script, main, &arguments, Origin::Driver)?.ok_or("main() in");
                Ok(result.map(|result| vm.promise(result).map(|_| vm.pin(result))))
            })
        })?;
        let promise = main.map_err(|what| Error::NotFound(format!("{what} {name}")))?;
        let mut result = self.run_timers_for(promise);
        if let Some(promise) = promise {
            result =
                result.and_then(|()| self.scoped(|vm| promises::outcome(vm, promise).unwrap_or_else(stuck).map(drop)));
            self.machine.unpin(promise);
        }
        if matches!(result, Ok(()) | Err(Error::Shutdown(_))) {
            promises::report_remaining(&mut self.machine);
        }
        result
    }

    /// Has whatever runs or waits in [`Self::run`] at that time fail, and every later evaluation at its first poll. No
    /// program can move it.
    pub fn set_deadline(&mut self, deadline: Option<Instant>) {
        self.machine.world_mut().budget.deadline = deadline;
    }

    /// The limits in force. That on memory is lower than was asked for if the system refused the address space.
    pub fn limits(&self) -> Limits {
        *self.machine.limits()
    }

    /// Runs call-outs, heart beats, async functions and the callbacks of `async_*` until none is left. After an error,
    /// call it again to go on with the rest.
    pub fn run_timers(&mut self) -> Result<(), Error> {
        self.run_timers_for(None)
    }

    /// Stops early if the promise of `main()` is rejected.
    fn run_timers_for(&mut self, main: Option<Value>) -> Result<(), Error> {
        loop {
            promises::sweep(&mut self.machine);
            if main.is_some_and(|promise| promises::status(&self.machine, promise) == Status::Rejected) {
                return Ok(());
            }
            let World { timers, jobs, budget, .. } = self.machine.world_mut();
            let (wait, left) = (timers.wait(), budget.until_deadline());
            if left.is_zero() && (wait.is_some() || jobs.are_pending()) {
                return self.scoped(|vm| budget::check(vm));
            }
            if jobs.wait(wait.filter(|_| !self.skip_waits).unwrap_or(left).min(left)) {
                self.scoped(jobs::run_first)?;
                if wait != Some(Duration::ZERO) {
                    continue;
                }
            }
            let Some(wait) = self.machine.world_mut().timers.wait() else {
                if self.machine.world().jobs.are_pending() { continue } else { return Ok(()) }
            };
            if !self.skip_waits {
                let left = self.machine.world().budget.until_deadline();
                std::thread::sleep(wait.min(left));
                if left < wait {
                    continue;
                }
            }
            self.scoped(timers::fire_due)?;
        }
    }

    /// Whether a file compiles, and the diagnostics of it and of the parents that it is the first to need. No LPC runs,
    /// which leaves the VM unfit for anything but more checks.
    pub fn check(&mut self, file: &str) -> Result<(bool, Vec<Diagnostic>), Error> {
        let mut survey = std::mem::take(&mut self.survey);
        let verdict = self.scoped(|vm| survey.check(vm, file));
        self.survey = survey;
        verdict
    }

    /// The AST of a file, as JSON.
    pub fn ast_json(&mut self, name: &str) -> Result<String, Error> {
        self.scoped(|vm| loader::read(vm, name)?.map(|source| loader::ast_json(vm, &source)).transpose())?
            .ok_or_else(|| Error::NotFound(format!("the object {name}")))
    }

    /// The VTable, constants and bytecode of a file, and the `stages` of its functions' native code. Unless the file
    /// is loaded already no LPC runs, which leaves the VM's objects unfit for use.
    pub fn disassemble(mut self, name: &str, stages: &Stages) -> Result<String, Error> {
        self.machine.world_mut().loader.compile_only = true;
        let oid = self.load_reported(name)?;
        let blueprint = self.machine.blueprint(hauki_interp::BlueprintId(self.machine.moi(oid).blueprint_id));
        if let (Some(wanted), Some(blueprint)) = (&stages.function, blueprint)
            && !blueprint.vtable.iter().any(|entry| *entry.code().name == **wanted)
        {
            return Err(Error::NotFound(format!("{wanted}() in {name}")));
        }
        let listing = world::listing(&self.machine, oid);
        Ok(listing + &native::dump(&mut self.machine, oid, stages))
    }
}

/// One array, unless `main()` collects its arguments itself.
fn arguments_of_main(vm: &Machine, script: Oid, arguments: &[String]) -> hauki_interp::Result<Vec<Value>> {
    let strings = arguments.iter().map(|argument| vm.new_string(argument)).collect::<Result<Vec<_>, _>>()?;
    match world::function(vm, script, "main").map(|main| (main.code().parameters.len(), main.code().collects)) {
        Some((0, _)) if !strings.is_empty() => fail!("main() takes no arguments, and gets `{}`.", arguments[0]),
        Some((0, _) | (1, true)) | None => Ok(strings),
        Some(_) => Ok(vec![vm.new_array(&strings)?]),
    }
}
