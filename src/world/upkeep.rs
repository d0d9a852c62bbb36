//! Calling `reset()` and `clean_up()` in a game's objects.
//!
//! Both depend on when an object was last called. Calls keep no such time, which would slow them all. Instead a sweep
//! has the machine watch each object, and the next sweep sees whether a call has ended that watch.

use std::sync::Arc;
use std::time::Duration;

use hauki_interp::{Machine, Oid, Result, Value};

use super::calls::Apply;
use super::{Hosted, evaluation};
use crate::config::{Config, Int};

/// An object's schedule, in whole seconds of game time.
#[derive(Clone, Copy, Default)]
pub struct Upkeep {
    /// `None` until a sweep has seen it.
    reset_at: Option<u32>,
    /// What `set_clean_up` has asked for.
    clean_up_at: Option<u32>,
    used_at: u32,
    /// Nothing has called it since its last reset.
    is_fresh: bool,
    /// Its `clean_up()` has given 0.
    declines_clean_up: bool,
}

/// The time between two sweeps: short beside what they measure.
pub fn period(config: &Config) -> Duration {
    let times = [Int::TimeToReset, Int::TimeToCleanUp].map(|key| config.int(key));
    Duration::from_secs(
        times.into_iter().filter(|&time| time > 0).fold(60, |least, time| least.min(time / 8)).max(1) as u64
    )
}

fn after(vm: &Machine, seconds: i64) -> u32 {
    (vm.world().timers.now().as_secs() as i64).saturating_add(seconds).clamp(0, u32::MAX.into()) as u32
}

fn upkeep(vm: &mut Machine, oid: Oid) -> &mut Upkeep {
    vm.world_mut().objects[oid].upkeep.get_or_insert_default()
}

/// Sets the time until an object's next reset, or with `None` the usual one.
pub fn set_reset(vm: &mut Machine, oid: Oid, seconds: Option<i64>) {
    let (usual, spread) = (vm.world().config.int(Int::TimeToReset), vm.world().config.flag(Int::RandomizedResets));
    let seconds =
        seconds.unwrap_or_else(|| if spread { usual / 2 + fastrand::i64(0..=usual.max(0) / 2) } else { usual });
    upkeep(vm, oid).reset_at = Some(after(vm, seconds));
}

/// Has an object asked about cleaning up again: after that many seconds, or with `None` once it is idle.
pub fn set_clean_up(vm: &mut Machine, oid: Oid, seconds: Option<i64>) {
    upkeep(vm, oid).clean_up_at = seconds.map(|seconds| after(vm, seconds));
    request_clean_up(vm, oid);
}

/// Says whether the object has a `clean_up()`.
pub fn request_clean_up(vm: &mut Machine, oid: Oid) -> bool {
    upkeep(vm, oid).declines_clean_up = false;
    Apply::CleanUp.exists(vm, oid)
}

pub fn sweep(vm: &mut Machine) {
    let all: Vec<_> = vm.live_objects().map(|oid| vm.hold(oid)).collect();
    for handle in all {
        let Some(oid) = vm.object(handle) else { continue };
        let resets = !vm.world().config.flag(Int::NoResets) && Apply::Reset.exists(vm, oid);
        let cleans = vm.world().config.flag(Int::TimeToCleanUp) && Apply::CleanUp.exists(vm, oid);
        if resets || cleans {
            attend(vm, oid, resets, cleans);
        }
    }
}

fn attend(vm: &mut Machine, oid: Oid, resets: bool, cleans: bool) {
    let (now, longest_idle) = (after(vm, 0), vm.world().config.int(Int::TimeToCleanUp));
    if !vm.is_watched(oid) {
        (upkeep(vm, oid).used_at, upkeep(vm, oid).is_fresh) = (now, false);
    }
    let Upkeep { reset_at, clean_up_at, used_at, is_fresh, declines_clean_up } = *upkeep(vm, oid);
    if resets && reset_at.is_none() {
        set_reset(vm, oid, None);
    } else if resets && !is_fresh && reset_at <= Some(now) {
        set_reset(vm, oid, None);
        evaluation::run(vm, |vm| Apply::Reset.call(vm, oid, &[]).map(drop));
        upkeep(vm, oid).is_fresh = true;
    }
    let is_due = clean_up_at.map_or(i64::from(now - used_at) >= longest_idle, |due| due <= now);
    if cleans && is_due && !declines_clean_up && vm.is_alive(oid) {
        (upkeep(vm, oid).used_at, upkeep(vm, oid).clean_up_at) = (now, None);
        upkeep(vm, oid).declines_clean_up = evaluation::run(vm, |vm| clean_up(vm, oid)) != Some(true);
    }
    vm.watch(oid);
}

/// Says whether the object wants to be asked again.
fn clean_up(vm: &mut Machine, oid: Oid) -> Result<bool> {
    let object = &vm.world().objects[oid];
    // The object itself, its clones and the programs that inherit it.
    let users = object.blueprint.as_ref().filter(|_| object.clone_number.is_none());
    let users = users.map_or(0, |each| Arc::strong_count(each) + Arc::strong_count(&each.program) - 1);
    let users: Value = vm.new_int(users as i64);
    Ok(Apply::CleanUp.call(vm, oid, &[users])?.is_some_and(|answer| !vm.is_zero(answer)))
}
