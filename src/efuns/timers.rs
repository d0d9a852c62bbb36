//! Call-outs and heart beats.

use std::time::Duration;

use hauki_interp::{Args, Machine, Result, Value, View, fail};

use super::calls::function;
use super::text::sprintf::describe;
use crate::world::timers::{self, CallOut, Key};
use crate::world::{Hosted, promises};

efuns! {
    /// Calls a closure, or a function of this object, after that many seconds and with the same `this_player()`.
    /// Gives a positive handle. The call-out of a closure belongs to the closure's owner, and ends with it. With
    /// the seconds alone, it gives a promise that is fulfilled after them, or rejected if the call-out is removed.
    "int|promise call_out(string|function|int|float, int|float?, ...)", ReadsFrames => call_out;
    /// The same as `call_out`.
    "int|promise call_out_walltime(string|function|int|float, int|float?, ...)", ReadsFrames => call_out;
    /// The whole seconds until a call-out, this object's, given by its handle or as the next of that name; or -1.
    "int find_call_out(int|string)", ReadsFrames => find_call_out;
    /// Cancels a call-out and gives what `find_call_out` would have. Without an argument it cancels all of this object's.
    "int remove_call_out(int|string?)", Any => remove_call_out;
    /// Every pending call-out, soonest first, as `({ owner, function, seconds left })`. The function is a name, or a
    /// closure as `%O` shows it.
    "mixed *call_out_info()", Any => call_out_info;
    /// Has `heart_beat()` called in this object at every nth beat, or with 0 no longer.
    "void set_heart_beat(int)", ReadsFrames => set_heart_beat;
    /// What `set_heart_beat` has set.
    "int query_heart_beat(object = this_object())", Pure => query_heart_beat;
    /// The objects whose hearts beat.
    "object *heart_beats()", Pure => heart_beats;
}

fn call_out(vm: &mut Machine, args: &Args) -> Result<Value> {
    if !args.has(1) {
        if function(vm, args, 0).is_ok() {
            fail!("{}() needs a delay after the function.", args.name);
        }
        return pause(vm, delay(vm, args, 0)?);
    }
    let (function, delay) = (function(vm, args, 0)?, delay(vm, args, 1)?);
    let Some(this) = vm.this_object() else { return Ok(Value::ZERO) };
    // So a simul_efun can set call-outs for its callers.
    let owner = vm.closure(function).map(|closure| closure.owner()).filter(|&owner| vm.is_alive(owner));
    timers::call_out(vm, owner.unwrap_or(this), function, delay, args.rest(2)).map(|handle| vm.new_int(handle))
}

fn delay(vm: &Machine, args: &Args, index: usize) -> Result<Duration> {
    Ok(Duration::from_millis((args.number(vm, index)? * 1000.0).round() as u64))
}

fn pause(vm: &mut Machine, delay: Duration) -> Result<Value> {
    let promise = promises::create(vm)?;
    match vm.this_object() {
        Some(this) => _ = timers::call_out(vm, this, promise, delay, &[])?,
        None => promises::reject_with(vm, promise, "call_out was removed"),
    }
    Ok(promise)
}

fn find(vm: &Machine, args: &Args) -> Result<Option<Key>> {
    if let Some(handle) = vm.int(args[0]) {
        return Ok(vm.world().timers.key_of(handle));
    }
    let name = vm.str(args[0]).ok_or_else(|| args.bad(vm, 0, "int or string"))?;
    Ok(timers::call_outs(vm, Some(vm.current_oid()))
        .inspect(|_| vm.charge(4))
        .find(|each| vm.str(each.function) == Some(name))
        .map(|each| each.key))
}

fn seconds_left(vm: &Machine, key: Option<Key>) -> Value {
    vm.new_int(key.map_or(-1, |key| vm.world().timers.seconds_left(key)))
}

fn find_call_out(vm: &mut Machine, args: &Args) -> Result<Value> {
    Ok(seconds_left(vm, find(vm, args)?.filter(|&key| vm.world().timers.owner_of(key) == Some(vm.current_oid()))))
}

fn remove_call_out(vm: &mut Machine, args: &Args) -> Result<Value> {
    if !args.has(0) {
        timers::cancel_call_outs(vm, vm.current_oid());
        return Ok(Value::ZERO);
    }
    let key = find(vm, args)?.inspect(|&key| timers::cancel(vm, key));
    Ok(seconds_left(vm, key))
}

fn call_out_info(vm: &mut Machine, _: &Args) -> Result<Value> {
    let row = |CallOut { key, owner, function }| {
        [vm.keep(vm.valid_handle(owner)), vm.keep(function), seconds_left(vm, Some(key))]
    };
    // Describing a closure can run LPC, which can change the timers.
    let rows: Vec<_> = timers::call_outs(vm, None).map(row).collect();
    let rows = rows.into_iter().map(|[owner, function, seconds]| {
        let name = match vm.view(function) {
            View::Closure(_) => describe(vm, function)?,
            View::Promise => vm.new_string("<timer>")?,
            _ => function,
        };
        vm.new_array(&[owner, name, seconds])
    });
    let rows = rows.collect::<Result<Vec<_>>>()?;
    vm.new_array(&rows)
}

fn set_heart_beat(vm: &mut Machine, args: &Args) -> Result<Value> {
    let periods = args.int(vm, 0)?;
    if let Some(this) = vm.this_object() {
        timers::set_heart_beat(vm, this, if periods < 0 { 1 } else { periods.try_into().unwrap_or(u32::MAX) });
    }
    Ok(Value::ZERO)
}

fn query_heart_beat(vm: &mut Machine, args: &Args) -> Result<Value> {
    Ok(vm.new_int(timers::heart_beat(vm, args.object(vm, 0)?).into()))
}

fn heart_beats(vm: &mut Machine, _: &Args) -> Result<Value> {
    vm.charge(vm.world().timers.count());
    vm.handles(&vm.world().timers.beating().collect::<Vec<_>>())
}
