//! Finding and running the `test_*` functions of a program.

use std::time::Instant;

use hauki_interp::isa::Origin;
use hauki_interp::{Machine, Oid, Result, fail};

use super::Vm;
use crate::compiler::{Function, Type};
use crate::world::{self, Hosted, World, calls, console, jobs, promises, timers};

impl Vm {
    /// Loads a file, and names its functions that start with `test_` and take no arguments, in order.
    pub fn tests_in(&mut self, file: &str) -> crate::Result<Vec<String>> {
        let oid = self.load(file)?.live_in(&self.machine)?;
        let functions = world::program(&self.machine, oid).into_iter().flat_map(|program| program.own_functions());
        Ok(functions.filter(|each| is_test(each)).map(|test| test.name.to_string()).collect())
    }

    /// Runs a test in a new clone, which is `this_player()`, until that has no call-out left.
    pub fn run_test(&mut self, file: &str, test: &str) -> crate::Result<()> {
        let clone = self.clone_object(file, ())?;
        let oid = clone.live_in(&self.machine)?;
        let verdict = self.scoped(|vm| conduct(vm, oid, test));
        if self.machine.is_alive(oid) { verdict.and(self.destruct(&clone)) } else { verdict }
    }
}

fn is_test(function: &Function) -> bool {
    function.defined && function.name.starts_with("test_") && function.parameters.is_empty()
}

/// Runs all timers, in order and without waiting, until the test has its result and no call-out left.
fn conduct(vm: &mut Machine, oid: Oid, test: &str) -> Result<()> {
    let gives_verdict = |each: &Function| *each.name == *test && each.returns == Type::INT;
    let has_verdict = world::program(vm, oid).is_some_and(|program| program.own_functions().any(|f| gives_verdict(f)));
    let (name, started, limit) = (vm.new_symbol(test)?, Instant::now(), vm.world().budget.limit);
    let called = console::as_script(vm, oid, |vm| calls::call_named(vm, oid, name, &[], Origin::Driver))?;
    let Some(mut result) = called else { fail!("The test cannot be called.") };
    loop {
        if vm.promise(result).is_some() {
            result = promises::outcome(vm, result).transpose()?.unwrap_or(result);
        }
        let has_call_out = vm.is_alive(oid) && timers::call_outs(vm, Some(oid)).next().is_some();
        if vm.promise(result).is_none() && !has_call_out && !vm.world().jobs.are_pending() {
            break;
        }
        if started.elapsed() > limit {
            fail!("The test's call-outs, or what it waits for, do not come to an end.");
        }
        let (mark, World { jobs, timers, .. }) = (vm.mark(), vm.world_mut());
        if jobs.wait(limit) {
            jobs::run_first(vm)?;
        } else if timers.wait().is_some() {
            timers::fire_first(vm)?;
        } else {
            fail!("The test waits for a promise that nothing is left to settle.");
        }
        vm.release_to(mark);
    }
    if has_verdict && vm.is_zero(result) {
        fail!("The test returned 0. One that gives no verdict is declared void.");
    }
    Ok(())
}
