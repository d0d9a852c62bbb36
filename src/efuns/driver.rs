//! Stopping the driver, its settings, and the evaluation cost.

use std::time::Duration;

use hauki_interp::{Args, Machine, Result, Value, fail};

use crate::config::{Int, Text};
use crate::world::{Hosted, Stop};

efuns! {
    /// Ends the program at once, with that exit status.
    "void shutdown(int = 0)", Pure => shutdown;
    /// A setting, by its number in FluffOS's `runtime_config.h`.
    "mixed get_config(int)", Pure => get_config;
    /// Changes a setting. The call depth, the heart beat and the ports stay as they were at the start, and of the
    /// strings only the name and the two default messages may be set.
    "void set_config(int, int|string)", Pure => set_config;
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

/// The number of the first setting that is an int. As many are kept for those as for strings.
const FIRST_INT: i64 = 256;

fn setting_number(vm: &Machine, args: &Args) -> Result<i64> {
    let number = args.int(vm, 0)?;
    if !(0..2 * FIRST_INT).contains(&number) {
        fail!("Bad argument to {}(): there is no setting {number}.", args.name);
    }
    Ok(number)
}

fn get_config(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (number, config) = (setting_number(vm, args)?, &vm.world().config);
    if number < FIRST_INT {
        return vm.new_string(Text::numbered(number).map_or("", |key| config.text(key)));
    }
    Ok(vm.new_int(Int::numbered(number - FIRST_INT).map_or(0, |key| config.int(key))))
}

fn set_config(vm: &mut Machine, args: &Args) -> Result<Value> {
    let number = setting_number(vm, args)?;
    if let Some(key) = Text::numbered(number) {
        // The others name what lies outside the mudlib, or what a program may see of it.
        if !matches!(key, Text::Name | Text::DefaultErrorMessage | Text::DefaultFailMessage) {
            fail!("set_config: only the config file can set '{}'.", key.name());
        }
        let text = args.str(vm, 1)?.to_owned();
        vm.world_mut().config.set_text(key, text);
    } else if let Some(key) = Int::numbered(number - FIRST_INT) {
        let value = args.int(vm, 1)?;
        if key.is_limit() && value < 1 {
            return Err(args.bad(vm, 1, "a positive int"));
        }
        vm.world_mut().config.set_int(key, value);
        let limits = vm.world().config.limits();
        vm.set_size_limits(limits);
        if key == Int::MaxEvalCost {
            vm.world_mut().budget.limit = Duration::from_micros(value.unsigned_abs());
        }
    }
    Ok(Value::ZERO)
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
