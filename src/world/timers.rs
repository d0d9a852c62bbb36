//! Call-outs and heart beats, in one queue.
//!
//! Game time stands still while LPC runs, so the order of timers, and the time that they have left, do not depend on
//! how fast the computer is. Only when it falls well behind the real clock does it jump ahead.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use hauki_interp::isa::Origin;
use hauki_interp::{Machine, Oid, Result, Value, fail};

use super::activity::{self, Task};
use super::calls::{self, Apply};
use super::{Hosted, World, commands, evaluation, identities, migration, promises};
use crate::config::Int;

/// How far game time may lag in a script. Without a bound, a chain of `call_out(f, 0)` would hold back every later timer.
const MAX_LAG: Duration = Duration::from_millis(250);
/// Keeps every sum of times far from overflow.
const MAX_DELAY: Duration = Duration::from_secs(1 << 40);
/// What a call-out's entries in the tables count against the memory limit.
const CALL_OUT_BYTES: isize = 256;

/// A timer's place in the queue.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    due: Duration,
    /// Positive, and ascending in the order set.
    pub handle: i64,
}

enum Timer {
    /// `call` is a pinned array: the player, the function or a promise, then the arguments.
    CallOut {
        owner: Oid,
        call: Value,
        /// How many call-outs without a delay have set one the next, up to this one.
        chain: u64,
    },
    HeartBeat(Oid),
    /// Stands for all the waiters of promises that have settled.
    Deliveries,
    /// Work of the driver's own, and the time until it is done again.
    Chore(fn(&mut Machine), Duration),
}

/// The timers of one object.
#[derive(Default)]
pub struct Pending {
    call_outs: BTreeSet<Key>,
    /// Its next beat, and how many periods lie between two.
    heart: Option<(Key, u32)>,
}

/// A pending call-out, to read.
pub struct CallOut {
    pub key: Key,
    pub owner: Oid,
    pub function: Value,
}

#[derive(Default)]
pub struct Timers {
    queue: BTreeMap<Key, Timer>,
    /// When each call-out is due, by handle.
    due: HashMap<i64, Duration>,
    last_handle: i64,
    now: Duration,
    /// The real time at which game time was zero. The clock starts when a timer is first waited for.
    epoch: Option<Instant>,
    heart_period: Duration,
    max_lag: Duration,
    /// That of the call-out that is running.
    chain: u64,
    deliveries: Option<Key>,
}

impl Timers {
    pub fn new(heart_period: Duration) -> Self {
        Self {
            heart_period: heart_period.clamp(Duration::from_millis(1), MAX_DELAY),
            max_lag: MAX_LAG,
            ..Self::default()
        }
    }

    fn key_after(&mut self, delay: Duration) -> Key {
        self.last_handle += 1;
        Key { due: self.now + delay.min(MAX_DELAY), handle: self.last_handle }
    }

    pub fn now(&self) -> Duration {
        self.now
    }

    /// Has `job` run again and again. It must make evaluations of its own to run LPC.
    pub fn add_chore(&mut self, period: Duration, job: fn(&mut Machine)) {
        let key = self.key_after(period);
        self.queue.insert(key, Timer::Chore(job, period));
    }

    /// Has promises deliver after the timers that are due now, until that is stopped.
    pub fn start_deliveries(&mut self) {
        if self.deliveries.is_none() {
            let key = self.key_after(Duration::ZERO);
            self.queue.insert(*self.deliveries.insert(key), Timer::Deliveries);
        }
    }

    pub fn stop_deliveries(&mut self) {
        self.deliveries.take().and_then(|key| self.queue.remove(&key));
    }

    pub fn owner_of(&self, key: Key) -> Option<Oid> {
        if let Timer::CallOut { owner, .. } = self.queue.get(&key)? { Some(*owner) } else { None }
    }

    pub fn key_of(&self, handle: i64) -> Option<Key> {
        self.due.get(&handle).map(|&due| Key { due, handle })
    }

    pub fn seconds_left(&self, key: Key) -> i64 {
        key.due.saturating_sub(self.now).as_secs() as i64
    }

    /// How long to wait, in real time, for the next timer.
    pub fn wait(&mut self) -> Option<Duration> {
        let due = self.queue.first_key_value()?.0.due;
        Some(due.saturating_sub(self.epoch.get_or_insert_with(Instant::now).elapsed()))
    }

    /// Brings game time up to the real clock, if that has run away from it.
    #[inline]
    pub fn catch_up(&mut self) {
        let real = self.epoch.map(|epoch| epoch.elapsed());
        self.now = real.filter(|&real| real > self.now + self.max_lag).unwrap_or(self.now);
    }

    /// From now on game time catches up before every evaluation. A player's command comes at a real time, and a
    /// call-out that it sets must not fire early.
    pub fn keep_real_time(&mut self) {
        self.max_lag = Duration::ZERO;
    }

    pub fn count(&self) -> usize {
        self.queue.len()
    }

    pub fn beating(&self) -> impl Iterator<Item = Oid> {
        self.queue.values().filter_map(|timer| if let Timer::HeartBeat(oid) = timer { Some(*oid) } else { None })
    }
}

fn pending(vm: &Machine, oid: Oid) -> Option<&Pending> {
    vm.world().objects[oid].extra.as_ref().map(|extra| &extra.timers)
}

/// Schedules a call of a closure or a named function, or the fulfilment of a promise, and gives its handle.
pub fn call_out(vm: &mut Machine, owner: Oid, function: Value, delay: Duration, args: &[Value]) -> Result<i64> {
    let world = vm.world();
    let chain = if delay.is_zero() { world.timers.chain + 1 } else { 0 };
    if chain > world.config.size(Int::CallOutZeroNestLevel).max(1) as u64 {
        fail!("Nesting call_out(0) level limit exceeded: {}", chain - 1);
    }
    let head = [commands::player_for_later(vm), function];
    let call = vm.pin(vm.new_array_from(head.len() + args.len(), head.into_iter().chain(args.iter().copied()))?);
    vm.count_outside(CALL_OUT_BYTES);
    let World { timers, objects, .. } = vm.world_mut();
    let key = timers.key_after(delay);
    timers.queue.insert(key, Timer::CallOut { owner, call, chain });
    timers.due.insert(key.handle, key.due);
    objects[owner].extra_mut().timers.call_outs.insert(key);
    Ok(key.handle)
}

/// The call-outs of one object, or of all, soonest first.
pub fn call_outs(vm: &Machine, owner: Option<Oid>) -> impl Iterator<Item = CallOut> {
    let queue = &vm.world().timers.queue;
    let own = owner.and_then(|owner| pending(vm, owner)).into_iter().flat_map(|pending| &pending.call_outs);
    let all = owner.is_none().then(|| queue.iter()).into_iter().flatten();
    own.filter_map(|key| queue.get_key_value(key)).chain(all).filter_map(move |(&key, timer)| match *timer {
        Timer::CallOut { owner, call, .. } => Some(CallOut { key, owner, function: *vm.array(call)?.get(1)? }),
        Timer::HeartBeat(_) | Timer::Deliveries | Timer::Chore(..) => None,
    })
}

pub fn cancel(vm: &mut Machine, key: Key) {
    let World { timers, objects, .. } = vm.world_mut();
    match timers.queue.remove(&key) {
        Some(Timer::CallOut { owner, call, .. }) => {
            timers.due.remove(&key.handle);
            objects[owner].extra_mut().timers.call_outs.remove(&key);
            if let Some(&[_, promise]) = vm.array(call)
                && vm.promise(promise).is_some()
            {
                promises::reject_with(vm, promise, "call_out was removed");
            }
            vm.unpin(call);
            vm.count_outside(-CALL_OUT_BYTES);
        }
        Some(Timer::HeartBeat(oid)) => objects[oid].extra_mut().timers.heart = None,
        Some(Timer::Deliveries | Timer::Chore(..)) | None => {}
    }
}

pub fn cancel_call_outs(vm: &mut Machine, oid: Oid) {
    while let Some(&key) = pending(vm, oid).and_then(|pending| pending.call_outs.first()) {
        cancel(vm, key);
    }
}

pub fn cancel_all(vm: &mut Machine, oid: Oid) {
    cancel_call_outs(vm, oid);
    set_heart_beat(vm, oid, 0);
}

/// The periods between an object's heart beats, or 0.
pub fn heart_beat(vm: &Machine, oid: Oid) -> u32 {
    pending(vm, oid).and_then(|pending| pending.heart).map_or(0, |(_, periods)| periods)
}

pub fn set_heart_beat(vm: &mut Machine, oid: Oid, periods: u32) {
    if let Some((key, old)) = pending(vm, oid).and_then(|pending| pending.heart) {
        if old == periods {
            return;
        }
        cancel(vm, key);
    }
    if periods > 0 {
        let world = vm.world_mut();
        let handle = world.timers.key_after(Duration::ZERO).handle;
        schedule_beat(world, oid, handle, periods);
    }
}

/// All hearts beat on whole periods, in the order in which they were started.
fn schedule_beat(World { timers, objects, .. }: &mut World, oid: Oid, handle: i64, periods: u32) {
    let into_period = Duration::from_nanos_u128(timers.now.as_nanos() % timers.heart_period.as_nanos());
    let key =
        Key { due: timers.now - into_period + timers.heart_period.saturating_mul(periods).min(MAX_DELAY), handle };
    timers.queue.insert(key, Timer::HeartBeat(oid));
    objects[oid].extra_mut().timers.heart = Some((key, periods));
}

/// Runs the first timer, and then those that need no waiting for. Each is an evaluation of its own.
pub fn fire_due(vm: &mut Machine) -> Result<()> {
    loop {
        let mark = vm.mark();
        fire_first(vm)?;
        migration::settle(vm)?;
        vm.release_to(mark);
        promises::sweep(vm);
        let world = vm.world_mut();
        if world.timers.wait() != Some(Duration::ZERO) || world.jobs.are_pending() {
            return Ok(());
        }
        world.budget.begin();
        // A native function without calls or loops burns no fuel.
        super::budget::spend(vm, 64)?;
    }
}

/// Runs the timers that are due in a game, each as an evaluation of its own. It gives way after `turn`, so that a
/// crowd of hearts or a chain of call-outs cannot keep the players waiting.
pub fn run_due(vm: &mut Machine, turn: Duration) {
    let started = Instant::now();
    while vm.world_mut().timers.wait() == Some(Duration::ZERO) && vm.world().stop.is_none() && started.elapsed() < turn
    {
        evaluation::run(vm, fire_first);
    }
}

/// Moves game time on to the first timer and runs it.
pub fn fire_first(vm: &mut Machine) -> Result<()> {
    let timers = &mut vm.world_mut().timers;
    let Some((&key, timer)) = timers.queue.first_key_value() else { return Ok(()) };
    timers.now = timers.now.max(key.due);
    match *timer {
        Timer::Chore(job, period) => {
            timers.catch_up();
            timers.queue.remove(&key);
            timers.add_chore(period, job);
            job(vm);
            Ok(())
        }
        Timer::Deliveries => {
            timers.catch_up();
            promises::deliver_next(vm)
        }
        Timer::CallOut { owner, call, chain } => {
            timers.catch_up();
            let call = vm.array(vm.keep(call)).unwrap_or_default().to_vec();
            let [player, function, ref args @ ..] = call[..] else { return Ok(()) };
            if vm.promise(function).is_some() {
                return promises::resolve(vm, function, Value::ZERO).map(|()| cancel(vm, key));
            }
            cancel(vm, key);
            if vm.closure(function).is_some_and(|closure| !vm.is_alive(closure.owner())) {
                return Ok(());
            }
            let player = vm.object(player);
            vm.world_mut().timers.chain = chain;
            let name = |vm: &Machine| {
                let function = vm.closure(function).map_or(vm.str(function), |each| Some(&each.entry().code().name));
                format!("call_out {} in {}", function.unwrap_or_default(), super::object_name(vm, owner))
            };
            let result = activity::span(vm, Task::Timer, name, |vm| {
                commands::as_player(vm, player, |vm| calls::call_back(vm, owner, function, args, Origin::Timer))
            });
            vm.world_mut().timers.chain = 0;
            result.map(drop)
        }
        Timer::HeartBeat(oid) => {
            timers.catch_up();
            let periods = heart_beat(vm, oid);
            cancel(vm, key);
            schedule_beat(vm.world_mut(), oid, key.handle, periods);
            vm.hold(oid);
            let player = Some(oid).filter(|&oid| vm.world().objects[oid].living);
            let name = |vm: &Machine| format!("heart_beat in {}", super::object_name(vm, oid));
            identities::credit(vm, oid, |identity| &mut identity.heart_beats);
            // In a script, a heart that fails would only fail again.
            activity::span(vm, Task::Timer, name, |vm| {
                commands::as_player(vm, player, |vm| Apply::HeartBeat.call(vm, oid, &[]))
            })
            .map(drop)
            .inspect_err(|error| {
                if !vm.world().serving && !error.is_wait() {
                    set_heart_beat(vm, oid, 0)
                }
            })
        }
    }
}
