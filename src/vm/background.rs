//! The work that no call's future does: timers, the callbacks of jobs, and the contexts of those that wait.
//!
//! Any number of futures may be [`Driver`]s. When there is work the [`Bell`] wakes the oldest, and one that leaves
//! hands over to the next. Host futures are polled without the VM, so that they can call it.

use std::collections::BTreeMap;
use std::pin::Pin;
use std::sync::{Arc, Mutex, Weak};
use std::task::{Context, Poll, Wake, Waker};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use futures_timer::Delay;
use hauki_interp::{Machine, Result};

use super::Vm;
use super::futures::Access;
use super::handles::lock;
use super::waits::{Pending, Progress, Reply, Ticket, Wait};
use crate::world::{Hosted, evaluation, jobs, timers};

/// How long timers run before the executor gets its thread back.
const TURN: Duration = Duration::from_millis(1);
/// The longest sleep. Later times could overflow an `Instant`.
const LONGEST_SLEEP: Duration = Duration::from_secs(3600);

#[derive(Default)]
pub struct Background {
    /// The contexts that calls' own futures wait for, by key.
    pub calls: HashMap<u64, Ticket>,
    /// The others.
    tasks: HashMap<u64, (Ticket, Arc<Task>)>,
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
    /// to the log. Gives the time until the next timer.
    pub fn run_due(&mut self) -> Option<Duration> {
        let replies = poll_tasks(self.woken_tasks());
        self.take_turn(replies)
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
            if let Some((ticket, _)) = self.background.tasks.remove(&key) {
                self.unattended(|vm| vm.resume(ticket, reply));
            }
        }
        let started = Instant::now();
        loop {
            let world = self.machine.world_mut();
            let (has_job, wait) = (world.jobs.wait(Duration::ZERO), world.timers.wait());
            if !has_job && wait != Some(Duration::ZERO) {
                return wait;
            }
            if started.elapsed() > TURN {
                return Some(Duration::ZERO);
            }
            let due: [(bool, fn(&mut Machine) -> Result<()>); 2] =
                [(has_job, jobs::run_first), (wait == Some(Duration::ZERO), timers::fire_first)];
            for (_, job) in due.into_iter().filter(|(is_due, _)| *is_due) {
                self.unattended(|vm| {
                    let result = vm.with_leave(|vm| evaluation::attempt(&mut vm.machine, job));
                    vm.progress(result)
                });
            }
        }
    }

    /// Runs an evaluation whose result nobody waits for.
    fn unattended<T>(&mut self, job: impl FnOnce(&mut Self) -> Progress<T>) {
        let mark = self.machine.mark();
        match job(self) {
            Progress::Waiting(wait) => self.spawn(wait),
            Progress::Done(result) => {
                // A game's master has been told.
                if let (Err(error), false) = (self.outcome(result), self.machine.world().serving) {
                    self.machine.world_mut().console.log(&format!("error: {error}\n"));
                }
            }
        }
        self.machine.release_to(mark);
    }

    fn spawn(&mut self, Wait { ticket, future }: Wait) {
        let waker = Waker::from(Arc::new(TaskWaker { key: ticket.key, bell: Arc::downgrade(self.bell()) }));
        waker.wake_by_ref();
        self.background.tasks.insert(ticket.key, (ticket, Arc::new(Task { future: Mutex::new(Some(future)), waker })));
    }

    /// Has the bell ring when the next timer is due, if there is a driver to hear it.
    pub(super) fn notice_timers(&mut self) {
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

/// Does a VM's background work for as long as it is polled.
pub struct Driver<V> {
    vm: V,
    bell: Arc<Bell>,
    id: u64,
}

impl<V: Access> Driver<V> {
    pub fn new(mut vm: V) -> Self {
        let (bell, id) = vm.with(|vm| {
            vm.background.last_driver += 1;
            (vm.bell().clone(), vm.background.last_driver)
        });
        Self { vm, bell, id }
    }

    /// Works until `goal` finds what it looks for. That must see to it that the waker is woken when it would.
    pub async fn run_until<T>(mut self, mut goal: impl FnMut(&mut Vm, &Waker) -> Option<T>) -> T {
        std::future::poll_fn(|context| {
            lock(&self.bell.drivers).insert(self.id, context.waker().clone());
            let replies = poll_tasks(self.vm.with(Vm::woken_tasks));
            self.vm.with(|vm| {
                let wait = vm.take_turn(replies);
                vm.ring_after(wait);
                goal(vm, context.waker()).map_or(Poll::Pending, Poll::Ready)
            })
        })
        .await
    }
}

impl<V> Drop for Driver<V> {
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
