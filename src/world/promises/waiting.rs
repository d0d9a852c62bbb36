//! The async functions that are suspended.
//!
//! Invariant: each one in the table is a waiter of a guarded promise, or is ready. Neither is freed before this
//! module has seen it, so the table needs no counts.

use hauki_interp::{Error, Machine, Oid, Result, SuspendedView, Value};

use super::records::{Record, State, Waiter};
use super::{Status, attach, detach, observe, reject_traced, reject_with, status, waiters};
use crate::world::{Hosted, commands};

/// The OID of its object, and a number that rises with each suspension.
pub(super) type Key = (u32, i64);

#[derive(Clone, Copy)]
pub(super) struct Wait {
    waiter: Value,
    awaited: Value,
}

/// A suspended function, to read.
pub struct Suspended<'a> {
    pub number: i64,
    pub frame: SuspendedView<'a>,
    pub promise: Value,
    pub awaited: Value,
}

/// What a syscall returns to have the function whose promise is `own` wait for `awaited`.
pub fn suspend(vm: &mut Machine, own: Value, awaited: Value) -> Result<Error> {
    let promises = &mut vm.world_mut().promises;
    promises.last_number += 1;
    let (serial, oid) = (promises.last_number, vm.current_oid().0);
    let (number, owner) = (vm.new_int(serial), Value::small(oid as i32));
    let player = commands::player_for_later(vm);
    let fields = [(Waiter::Promise, own), (Waiter::Player, player), (Waiter::Number, number), (Waiter::Owner, owner)];
    let waiter = Waiter::record(vm, fields)?;
    if vm.this_object().is_some() {
        State::Runner.set(vm, own, number);
        State::Owner.set(vm, own, owner);
        vm.world_mut().promises.suspended.insert((oid, serial), Wait { waiter, awaited });
        attach(vm, awaited, waiter);
    } else {
        let (reason, trace) = (vm.new_string("*async function's object was destructed while it waited")?, vm.trace());
        reject_traced(vm, own, reason, &trace)?;
        observe(vm, awaited);
    }
    Ok(vm.suspend(waiter))
}

fn key(vm: &Machine, owner: Value, number: Value) -> Option<Key> {
    (owner != Value::NIL).then_some((vm.int(owner)? as u32, vm.int(number)?))
}

/// Takes a waiter out of the table, if it is a suspended function, and gives what it awaits.
pub(super) fn forget(vm: &mut Machine, waiter: Value) -> Option<Value> {
    let key = key(vm, Waiter::Owner.of(vm, waiter), Waiter::Number.of(vm, waiter))?;
    Some(vm.world_mut().promises.suspended.remove(&key)?.awaited)
}

/// Frees what a waiter holds, so that its delivery does nothing. Gives its promise as a temporary.
fn dismiss(vm: &mut Machine, waiter: Value) -> Value {
    if let Some(awaited) = forget(vm, vm.keep(waiter)) {
        detach(vm, awaited, waiter);
    }
    let promise = vm.keep(Waiter::Promise.of(vm, waiter));
    [Waiter::Frame, Waiter::Promise, Waiter::Player].into_iter().for_each(|field| field.set(vm, waiter, Value::NIL));
    promise
}

/// Ends a waiter without running it, and rejects its promise.
pub(super) fn give_up(vm: &mut Machine, waiter: Value, message: &str) {
    let place = vm.suspended(Waiter::Frame.of(vm, waiter)).map(|frame| frame.place());
    let promise = dismiss(vm, waiter);
    let reason = vm.new_string(&format!("*{message}"));
    if reason.and_then(|reason| reject_traced(vm, promise, reason, place.as_slice())).is_err() {
        reject_with(vm, promise, message);
    }
}

fn first_in(vm: &Machine, oid: Oid) -> Option<Wait> {
    vm.world().promises.suspended.range((oid.0, 0)..=(oid.0, i64::MAX)).next().map(|(_, &wait)| wait)
}

pub fn is_suspended_in(vm: &Machine, oid: Oid) -> bool {
    first_in(vm, oid).is_some()
}

/// Ends the functions that are suspended in an object, because it `was` as this says.
#[inline]
pub fn abandon(vm: &mut Machine, oid: Oid, was: &str) {
    if !vm.world().promises.suspended.is_empty() {
        abandon_each(vm, oid, was);
    }
}

#[inline(never)]
fn abandon_each(vm: &mut Machine, oid: Oid, was: &str) {
    while let Some(Wait { waiter, .. }) = first_in(vm, oid) {
        let mark = vm.mark();
        give_up(vm, waiter, &format!("async function's object was {was} while it waited"));
        vm.release_to(mark);
    }
}

/// Notes that a Rust call no longer waits for `promise`, and says whether LPC or another call still does.
pub fn withdraw(vm: &mut Machine, promise: Value, call: u64) -> bool {
    let wakers = &mut vm.world_mut().promises.wakers;
    if let Some(calls) = wakers.get_mut(&promise) {
        calls.remove(&call);
        if !calls.is_empty() {
            return true;
        }
        wakers.remove(&promise);
    }
    waiters(vm, promise).next().is_some()
}

/// Ends the async function that is to settle `promise`, and those that it alone waits for. If the last of them is in
/// the machine's wait table, this gives its key there, and leaves it to the caller.
pub fn cancel(vm: &mut Machine, mut promise: Value) -> Option<u64> {
    /// A function's frame and its waiter.
    const OWN_HOLDERS: u32 = 2;
    observe(vm, promise);
    let (mark, mut parked) = (vm.mark(), None);
    while status(vm, promise) == Status::Pending {
        let (owner, runner) = (State::Owner.of(vm, promise), State::Runner.of(vm, promise));
        let wait = key(vm, owner, runner).and_then(|key| vm.world().promises.suspended.get(&key).copied());
        let Some(Wait { waiter, awaited }) = wait else {
            parked = vm.int(runner).map(|key| key as u64).filter(|&key| owner == Value::NIL && vm.waits_for(key));
            break;
        };
        vm.keep(awaited);
        give_up(vm, waiter, "async function was cancelled");
        observe(vm, promise);
        if vm.holders(awaited) > OWN_HOLDERS + 1 || waiters(vm, awaited).next().is_some() {
            break;
        }
        promise = awaited;
    }
    vm.release_to(mark);
    parked
}

/// Oldest first.
pub fn suspended(vm: &Machine) -> Vec<Suspended<'_>> {
    let read = |(&(_, number), &Wait { waiter, awaited }): (&Key, &Wait)| {
        let frame = vm.suspended(Waiter::Frame.of(vm, waiter))?;
        Some(Suspended { number, frame, promise: Waiter::Promise.of(vm, waiter), awaited })
    };
    let mut all: Vec<_> = vm.world().promises.suspended.iter().filter_map(read).collect();
    all.sort_by_key(|each| each.number);
    all
}
