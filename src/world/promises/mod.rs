//! Promises: their states, and how they settle.
//!
//! All that a promise holds is in the heap, the frames that wait for it included, so that it is counted and collected
//! like any value. A promise is *guarded* while something waits for it, or while nobody has seen its rejection: the
//! machine then hands it to [`sweep`] instead of freeing it.

mod delivery;
mod records;
mod rejections;
mod waiting;

use std::collections::{BTreeMap, VecDeque};
use std::task::Waker;

use foldhash::HashMap;
use hauki_interp::{BlueprintId, Error, ErrorKind, Machine, Result, Value, fail};

use super::Hosted;
pub use delivery::{BATCH, deliver_next, then};
use records::{Record, State, Waiter};
pub use rejections::{outcome, reject_traced, report_remaining, sweep};
pub use waiting::{Suspended, abandon, cancel, is_suspended_in, suspend, suspended, withdraw};

#[derive(Default)]
pub struct Promises {
    /// Waiters whose promises have settled. They are pinned.
    ready: VecDeque<Value>,
    /// Deliveries since other work last had a turn.
    turn: usize,
    /// How often deliveries have given way with more to do.
    pub yields: u64,
    /// The promises that background jobs have settled.
    pub external: u64,
    /// The suspended functions, by object and number. The values are not counted, since that would keep them all alive.
    suspended: BTreeMap<waiting::Key, waiting::Wait>,
    last_number: i64,
    /// The promise whose rejection the running delivery raises.
    cause: Option<Value>,
    /// Whether any promise has been rejected.
    has_rejected: bool,
    /// Those of the Rust calls that wait for each promise, by the calls' ids.
    wakers: HashMap<Value, BTreeMap<u64, Waker>>,
    handler_code: Option<BlueprintId>,
}

impl Promises {
    pub fn pending_deliveries(&self) -> usize {
        self.ready.len()
    }
}

/// The first three are numbered as `promise_status` gives them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Pending,
    Fulfilled,
    Rejected,
    /// Pending, and bound to settle as another promise does.
    Adopting,
}

impl Status {
    pub fn is_settled(self) -> bool {
        matches!(self, Self::Fulfilled | Self::Rejected)
    }
}

pub fn create(vm: &Machine) -> Result<Value> {
    create_typed(vm, Value::NIL)
}

/// `type_name` is what an async function has declared that it gives.
pub fn create_typed(vm: &Machine, type_name: Value) -> Result<Value> {
    vm.new_promise(State::record(vm, [(State::Type, type_name)])?)
}

pub fn type_name(vm: &Machine, promise: Value) -> Option<&str> {
    vm.str(State::Type.of(vm, promise))
}

pub fn status(vm: &Machine, promise: Value) -> Status {
    let all = [Status::Pending, Status::Fulfilled, Status::Rejected, Status::Adopting];
    all[State::Status.of(vm, promise).as_small().unwrap_or(0) as usize]
}

/// The value or the reason of a settled promise. Reading it here does not count as handling a rejection.
pub fn result(vm: &Machine, promise: Value) -> Value {
    State::Result.of(vm, promise)
}

/// Notes that a promise's rejection has been seen.
pub fn observe(vm: &Machine, promise: Value) {
    if status(vm, promise) == Status::Rejected {
        vm.guard_promise(promise, false);
    }
}

/// Fulfils a promise, or has it adopt `value` if that is one too. One that is not simply pending stays as it is.
pub fn resolve(vm: &mut Machine, promise: Value, value: Value) -> Result<()> {
    if status(vm, promise) != Status::Pending {
        return Ok(());
    }
    if value == promise {
        fail!("A promise cannot be resolved with itself.");
    }
    if vm.promise(value).is_none() {
        settle(vm, promise, Status::Fulfilled, value);
        return Ok(());
    }
    let waiter = Waiter::record(vm, [(Waiter::Promise, promise)])?;
    State::Status.set(vm, promise, Value::small(Status::Adopting as i32));
    State::Runner.set(vm, promise, Value::NIL);
    attach(vm, value, waiter);
    Ok(())
}

/// Rejects a promise with the text that `catch` would give for this message.
pub fn reject_with(vm: &mut Machine, promise: Value, message: &str) {
    if !status(vm, promise).is_settled() {
        let reason = vm.new_string(&format!("*{message}")).unwrap_or(Value::ZERO);
        settle(vm, promise, Status::Rejected, reason);
    }
}

/// Settles a promise as a call has ended.
pub fn conclude(vm: &mut Machine, promise: Value, outcome: Result<Value>) -> Result<()> {
    match outcome {
        Ok(value) => resolve(vm, promise, value),
        Err(error) => {
            let reason = vm.error_value(&error)?;
            reject_traced(vm, promise, reason, &error.trace)
        }
    }
}

/// Has `waker` woken when the promise settles, in place of the call's earlier one. The caller holds the promise until then,
/// or [withdraws](withdraw).
pub fn wake_on_settle(vm: &mut Machine, promise: Value, call: u64, waker: Waker) {
    if status(vm, promise).is_settled() {
        return waker.wake();
    }
    vm.world_mut().promises.wakers.entry(promise).or_default().insert(call, waker);
}

/// The machine's hook for an async function that leaves without having settled its promise.
pub(super) fn interrupt(vm: &mut Machine, promise: Value, error: &Error) {
    let mark = vm.mark();
    if let ErrorKind::Yield(key) = error.kind {
        let key = vm.new_int(key as i64);
        State::Runner.set(vm, promise, key);
        State::Owner.set(vm, promise, Value::NIL);
    } else {
        if conclude(vm, promise, Err(error.clone())).is_err() {
            reject_with(vm, promise, &error.message);
        }
        // It has been reported as the end of the evaluation.
        observe(vm, promise);
    }
    vm.release_to(mark);
}

/// Does nothing to a promise that has settled already.
fn settle(vm: &mut Machine, promise: Value, how: Status, result: Value) {
    if status(vm, promise).is_settled() {
        return;
    }
    State::Status.set(vm, promise, Value::small(how as i32));
    State::Result.set(vm, promise, result);
    let waiters = take_waiters(vm, promise);
    // A pending promise stays guarded when its waiters are abandoned, and they have still handled its rejection.
    vm.guard_promise(promise, how == Status::Rejected && waiters.is_empty() && !vm.is_guarded(promise));
    waiters.into_iter().for_each(|waiter| delivery::enqueue(vm, waiter, promise));
    let promises = &mut vm.world_mut().promises;
    promises.has_rejected |= how == Status::Rejected;
    promises.wakers.remove(&promise).into_iter().flatten().for_each(|(_, waker)| waker.wake());
}

/// Has `waiter` delivered once `promise` has settled.
fn attach(vm: &mut Machine, promise: Value, waiter: Value) {
    let is_settled = status(vm, promise).is_settled();
    vm.guard_promise(promise, !is_settled);
    if is_settled {
        return delivery::enqueue(vm, waiter, promise);
    }
    link(vm, promise, State::Last.of(vm, promise), waiter);
    link(vm, promise, waiter, Value::NIL);
}

/// Makes two of a promise's waiters neighbours. Nil stands for an end of the chain.
fn link(vm: &mut Machine, promise: Value, before: Value, after: Value) {
    match before {
        Value::NIL => State::First.set(vm, promise, after),
        _ => Waiter::Next.set(vm, before, after),
    }
    match after {
        Value::NIL => State::Last.set(vm, promise, before),
        _ => Waiter::Previous.set(vm, after, before),
    }
}

/// Takes a waiter, which the caller holds, out of the chain of a promise.
fn detach(vm: &mut Machine, promise: Value, waiter: Value) {
    link(vm, promise, Waiter::Previous.of(vm, waiter), Waiter::Next.of(vm, waiter));
    [Waiter::Previous, Waiter::Next].into_iter().for_each(|field| field.set(vm, waiter, Value::NIL));
}

/// Oldest first.
fn waiters(vm: &Machine, promise: Value) -> impl Iterator<Item = Value> {
    let chain = std::iter::successors(Some(State::First.of(vm, promise)), |&waiter| Some(Waiter::Next.of(vm, waiter)));
    chain.take_while(|&waiter| waiter != Value::NIL)
}

/// Takes the waiters off a promise, as temporaries.
fn take_waiters(vm: &mut Machine, promise: Value) -> Vec<Value> {
    let all: Vec<_> = waiters(vm, promise).map(|waiter| vm.keep(waiter)).collect();
    all.iter().for_each(|&waiter| detach(vm, promise, waiter));
    all
}
