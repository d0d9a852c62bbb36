//! Stopping the driver, and the evaluation cost.

use std::time::Duration;

use hauki_interp::{Args, Machine, Result, Value};

use crate::world::{Hosted, Stop};

efuns! {
    /// Ends the program at once, with that exit status.
    "void shutdown(int = 0)", Pure => shutdown;
    /// A positive argument sets the longest that an evaluation may run, in microseconds. 0 starts the count again, 1
    /// gives the limit and -1 what is left of it.
    "int set_eval_limit(int)", Pure => set_eval_limit;
    /// The same as `set_eval_limit(0)`.
    "int reset_eval_cost(int = 0)", Pure => set_eval_limit;
    /// The same as `set_eval_limit(-1)`.
    "int eval_cost(int = -1)", Pure => set_eval_limit;
    /// The same as `set_eval_limit(1)`.
    "int max_eval_cost(int = 1)", Pure => set_eval_limit;
}

/// A time as an evaluation cost.
pub(super) fn cost(time: Duration) -> i64 {
    time.as_micros().try_into().unwrap_or(i64::MAX)
}

fn shutdown(vm: &mut Machine, args: &Args) -> Result<Value> {
    let status = args.int(vm, 0)?;
    Err(vm.world_mut().stop(Stop::Shutdown(status)))
}

fn set_eval_limit(vm: &mut Machine, args: &Args) -> Result<Value> {
    let request = args.int(vm, 0)?;
    let budget = &mut vm.world_mut().budget;
    match request {
        0 => budget.restart(),
        2.. => budget.limit = Duration::from_micros(request.unsigned_abs()),
        _ => {}
    }
    let answer = cost(budget.limit) - if request < 0 { cost(budget.spent().min(budget.limit)) } else { 0 };
    Ok(vm.new_int(answer))
}
