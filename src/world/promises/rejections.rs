//! Where rejections come from, and what becomes of the promises that nothing can reach any more.

use foldhash::HashSet;
use hauki_interp::{Error, Machine, Result, TraceFrame, Value, View};

use super::records::{Record, State, Waiter};
use super::{Status, observe, result, settle, status, take_waiters, waiters, waiting};
use crate::formats::save::save_value;
use crate::world::Hosted;

/// The most frames that a rejection remembers.
const LONGEST_TRACE: usize = 24;

/// Rejects a promise that has not settled. A reason that an `await` has just raised keeps its earlier trace too.
pub fn reject_traced(vm: &mut Machine, promise: Value, reason: Value, trace: &[TraceFrame]) -> Result<()> {
    if vm.promise(promise).is_none() || status(vm, promise).is_settled() {
        return Ok(());
    }
    let cause = vm.world().promises.cause.filter(|&cause| result(vm, cause) == reason);
    let mut words = cause.and_then(|cause| vm.array(State::Trace.of(vm, cause))).unwrap_or_default().to_vec();
    for TraceFrame { function, program, file, line } in trace.iter().take(LONGEST_TRACE - words.len() / 4) {
        words.extend([vm.new_string(function)?, vm.new_string(program)?, vm.new_string(file)?]);
        words.push(vm.new_int((*line).into()));
    }
    // A game may allow only very short arrays.
    let words = vm.new_array(&words).unwrap_or(Value::NIL);
    State::Trace.set(vm, promise, words);
    settle(vm, promise, Status::Rejected, reason);
    Ok(())
}

/// `None` while the promise is pending. A rejection is an error, and counts as handled.
pub fn outcome(vm: &mut Machine, promise: Value) -> Option<Result<Value>> {
    observe(vm, promise);
    match status(vm, promise) {
        Status::Fulfilled => Some(Ok(vm.keep(result(vm, promise)))),
        Status::Rejected => Some(Err(error_of(vm, promise))),
        Status::Pending | Status::Adopting => None,
    }
}

fn error_of(vm: &mut Machine, promise: Value) -> Error {
    let reason = result(vm, promise);
    let message = match vm.view(reason) {
        View::String(text) => text.strip_prefix('*').unwrap_or(text).trim_end_matches('\n').to_owned(),
        _ => {
            let text = save_value(vm, reason).ok().filter(|text| !text.is_empty());
            format!("rejected with {}", text.as_deref().unwrap_or(vm.type_name(reason)))
        }
    };
    let frame = |&[function, program, file, line]: &[Value; 4]| {
        let (function, program, file) = (vm.str(function)?.into(), vm.str(program)?.into(), vm.str(file)?.into());
        Some(TraceFrame { function, program, file, line: vm.int(line)? as u32 })
    };
    let words = vm.array(State::Trace.of(vm, promise)).unwrap_or_default();
    Error::past(message + "\n", words.as_chunks().0.iter().filter_map(frame).collect())
}

fn report(vm: &mut Machine, promise: Value) {
    observe(vm, promise);
    let error = error_of(vm, promise);
    vm.world_mut().console.log(&format!("unhandled rejection: {error}\n"));
}

/// Reports the rejections that nobody has handled so far, for a program that is ending.
pub fn report_remaining(vm: &mut Machine) {
    sweep(vm);
    if vm.world().promises.has_rejected {
        let rejected = vm.guarded_promises().filter(|&promise| status(vm, promise) == Status::Rejected);
        rejected.collect::<Vec<_>>().into_iter().for_each(|promise| report(vm, promise));
    }
}

/// Deals with the guarded promises that have become unreachable. It runs no LPC.
#[inline]
pub fn sweep(vm: &mut Machine) {
    while vm.has_orphans() {
        let mark = vm.mark();
        bury_orphans(vm);
        vm.release_to(mark);
    }
}

#[inline(never)]
fn bury_orphans(vm: &mut Machine) {
    let orphans = vm.take_orphans();
    // The cycle collector finds a whole chain at once. Only its start is lost: the rest hear of that in the usual way.
    let fed = orphans.iter().flat_map(|&orphan| waiters(vm, orphan)).map(|waiter| Waiter::Promise.of(vm, waiter));
    let fed: HashSet<_> = fed.collect();
    let is_deadlock = orphans.iter().all(|orphan| fed.contains(orphan));
    let (later, lost): (Vec<_>, Vec<_>) = orphans
        .into_iter()
        .partition(|orphan| fed.contains(orphan) && !is_deadlock && !status(vm, *orphan).is_settled());
    later.into_iter().for_each(|promise| vm.guard_promise(promise, true));
    for promise in lost {
        if status(vm, promise) == Status::Rejected {
            report(vm, promise);
        }
        for waiter in take_waiters(vm, promise) {
            let adopts = status(vm, Waiter::Promise.of(vm, waiter)) == Status::Adopting;
            if adopts || Waiter::Number.of(vm, waiter) != Value::NIL {
                waiting::give_up(vm, waiter, "awaited promise was collected before settling");
            }
        }
    }
}
