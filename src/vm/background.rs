//! The work that no call's future does: timers, the callbacks of jobs, and the contexts of those, and of async
//! functions, that wait.
//!
//! Any number of futures may [`drive`] it. When there is work the [`Bell`] wakes the oldest, and one that leaves
//! hands over to the next. Host futures are polled without the VM, so that they can call it.

use std::collections::{BTreeMap, BTreeSet};
use std::pin::Pin;
use std::sync::{Arc, Mutex, Weak};
use std::task::{Context, Poll, Wake, Waker};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use futures_timer::Delay;
use hauki_interp::{Machine, Result};

use super::Vm;
use super::futures::{Access, Awaited};
use super::handles::lock;
use super::waits::{Pending, Progress, Reply, Ticket, Wait};
use crate::world::{Hosted, evaluation, jobs, promises, timers};

/// How long timers run before the executor gets its thread back.
const TURN: Duration = Duration::from_millis(1);
/// The longest sleep. Later times could overflow an `Instant`.
const LONGEST_SLEEP: Duration = Duration::from_secs(3600);

type Job = fn(&mut Machine) -> Result<()>;

#[derive(Default)]
pub struct Background {
    /// By their ids.
    pub calls: HashMap<u64, Awaited>,
    pub last_call: u64,
    /// The contexts whose futures no call polls, by key, each with the call that led to it.
    tasks: HashMap<u64, (Ticket, Arc<Task>, Option<u64>)>,
    /// The same calls and keys.
    by_call: BTreeSet<(u64, u64)>,
    /// Made when it is first needed.
    bell: Option<Arc<Bell>>,
    /// Rings for the next timer.
    alarm: Option<(Instant, Delay)>,
    last_driver: u64,
}

#[derive(Default)]
struct Bell {
    drivers: Mutex<BTreeMap<u64, Waker>>,
    /// The keys of the tasks that are to be polled.
    woken: Mutex<Vec<u64>>,
}

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        let oldest = lock(&self.drivers).values().next().cloned();
        oldest.into_iter().for_each(Waker::wake);
    }
}

struct Task {
    /// Gone once it has replied.
    future: Mutex<Option<Pending>>,
    waker: Waker,
}

struct TaskWaker {
    key: u64,
    bell: Weak<Bell>,
}

impl Wake for TaskWaker {
    fn wake(self: Arc<Self>) {
        if let Some(bell) = self.bell.upgrade() {
            lock(&bell.woken).push(self.key);
            bell.wake();
        }
    }
}

impl Task {
    fn poll(&self) -> Option<Reply> {
        // Another driver is polling it, and may have missed what woke it.
        let mut future = self.future.try_lock().inspect_err(|_| self.waker.wake_by_ref()).ok()?;
        let Poll::Ready(reply) = future.as_mut()?.as_mut().poll(&mut Context::from_waker(&self.waker)) else {
            return None;
        };
        *future = None;
        Some(reply)
    }
}

impl Vm {
    /// Runs the call-outs, heart beats and callbacks that are due, for a program with a loop of its own. Their errors go
    /// to the log. Gives the time until it should be called again, if a timer or an `async_*` request is pending.
    pub fn run_due(&mut self) -> Option<Duration> {
        const FOR_REQUESTS: Duration = Duration::from_millis(5);
        let replies = poll_tasks(self.woken_tasks());
        let timer = self.take_turn(replies);
        timer.into_iter().chain(self.machine.world().jobs.are_pending().then_some(FOR_REQUESTS)).min()
    }

    fn bell(&mut self) -> &Arc<Bell> {
        self.background.bell.get_or_insert_with(|| {
            let (bell, world) = (Arc::<Bell>::default(), self.machine.world_mut());
            let waker = Waker::from(bell.clone());
            world.jobs.set_waker(Box::new(move || waker.wake_by_ref()));
            world.timers.keep_real_time();
            bell
        })
    }

    fn woken_tasks(&mut self) -> Vec<(u64, Arc<Task>)> {
        self.tidy();
        let keys = std::mem::take(&mut *lock(&self.bell().woken));
        keys.into_iter().filter_map(|key| Some((key, self.background.tasks.get(&key)?.1.clone()))).collect()
    }

    fn take_turn(&mut self, replies: Vec<(u64, Reply)>) -> Option<Duration> {
        for (key, reply) in replies {
            if let Some((ticket, call)) = self.take_task(key) {
                self.unattended(call, |vm| vm.resume(ticket, reply));
            }
        }
        let started = Instant::now();
        loop {
            promises::sweep(&mut self.machine);
            let world = self.machine.world_mut();
            let (has_job, wait) = (world.jobs.wait(Duration::ZERO), world.timers.wait());
            if !has_job && wait != Some(Duration::ZERO) {
                return wait;
            }
            if started.elapsed() > TURN {
                return Some(Duration::ZERO);
            }
            let due: [(bool, Job); 2] =
                [(has_job, jobs::run_first), (wait == Some(Duration::ZERO), timers::fire_first)];
            for (_, job) in due.into_iter().filter(|(is_due, _)| *is_due) {
                self.unattended(None, |vm| vm.with_leave(|vm| evaluation::attempt(&mut vm.machine, job)));
            }
        }
    }

    /// Runs an evaluation whose result nobody waits for.
    fn unattended<T>(&mut self, call: Option<u64>, job: impl FnOnce(&mut Self) -> Result<T>) {
        let mark = self.machine.mark();
        let result = job(self);
        match self.progress(result, call) {
            Progress::Waiting(wait) => self.spawn(wait, call),
            Progress::Done(result) => {
                // A game's master has been told.
                if let (Err(error), false) = (self.outcome(result), self.machine.world().serving) {
                    self.machine.world_mut().console.log(&format!("error: {error}\n"));
                }
            }
        }
        self.machine.release_to(mark);
    }

    pub(super) fn spawn(&mut self, Wait { ticket, future }: Wait, call: Option<u64>) {
        let waker = Waker::from(Arc::new(TaskWaker { key: ticket.key, bell: Arc::downgrade(self.bell()) }));
        waker.wake_by_ref();
        let task = Arc::new(Task { future: Mutex::new(Some(future)), waker });
        self.background.tasks.insert(ticket.key, (ticket, task, call));
        self.background.by_call.extend(call.map(|call| (call, ticket.key)));
    }

    fn take_task(&mut self, key: u64) -> Option<(Ticket, Option<u64>)> {
        let (ticket, _, call) = self.background.tasks.remove(&key)?;
        call.inspect(|&call| _ = self.background.by_call.remove(&(call, key)));
        Some((ticket, call))
    }

    pub(super) fn cancel_task(&mut self, key: u64) {
        if let Some((ticket, _)) = self.take_task(key) {
            self.cancel(ticket);
        }
    }

    pub(super) fn cancel_tasks_of(&mut self, call: u64) {
        while let Some(&(_, key)) = self.background.by_call.range((call, 0)..=(call, u64::MAX)).next() {
            self.cancel_task(key);
        }
    }

    /// Has the bell ring when the next timer is due, if there is a driver to hear it.
    pub(super) fn notice_timers(&mut self) {
        promises::sweep(&mut self.machine);
        if self.background.last_driver > 0 {
            let wait = self.machine.world_mut().timers.wait();
            self.ring_after(wait);
        }
    }

    fn ring_after(&mut self, wait: Option<Duration>) {
        let Some(wait) = wait.map(|wait| wait.min(LONGEST_SLEEP)) else { return };
        if wait.is_zero() {
            return self.bell().clone().wake();
        }
        let now = Instant::now();
        if self.background.alarm.as_ref().is_some_and(|(set, _)| now < *set && *set < now + wait + TURN) {
            return;
        }
        let (mut delay, waker) = (Delay::new(wait), Waker::from(self.bell().clone()));
        if Pin::new(&mut delay).poll(&mut Context::from_waker(&waker)).is_ready() {
            waker.wake();
        }
        self.background.alarm = Some((now + wait, delay));
    }
}

fn poll_tasks(tasks: Vec<(u64, Arc<Task>)>) -> Vec<(u64, Reply)> {
    tasks.into_iter().filter_map(|(key, task)| Some((key, task.poll()?))).collect()
}

/// Does a VM's background work until `is_done` says so. That must see to it that the waker is woken when it would.
pub async fn drive(vm: &mut impl Access, mut is_done: impl FnMut(&mut Vm, &Waker) -> bool) {
    let driver = vm.with(|vm| {
        vm.background.last_driver += 1;
        Driver { bell: vm.bell().clone(), id: vm.background.last_driver }
    });
    std::future::poll_fn(|context| {
        lock(&driver.bell.drivers).insert(driver.id, context.waker().clone());
        let replies = poll_tasks(vm.with(Vm::woken_tasks));
        vm.with(|vm| {
            let wait = vm.take_turn(replies);
            vm.ring_after(wait);
            if is_done(vm, context.waker()) { Poll::Ready(()) } else { Poll::Pending }
        })
    })
    .await;
}

/// A place among those that the bell may wake.
struct Driver {
    bell: Arc<Bell>,
    id: u64,
}

impl Drop for Driver {
    fn drop(&mut self) {
        let mut drivers = lock(&self.bell.drivers);
        let was_oldest = drivers.keys().next() == Some(&self.id);
        drivers.remove(&self.id);
        drop(drivers);
        if was_oldest {
            self.bell.clone().wake();
        }
    }
}
