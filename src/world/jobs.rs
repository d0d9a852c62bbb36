//! Work that is done off the game's thread, and the callbacks that wait for it.
//!
//! Each lane has one thread, started on first use, so its jobs end in the order in which they were given.

use std::collections::VecDeque;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use foldhash::HashMap;
use hauki_interp::{Machine, Result, Value, fail};

use super::{Hosted, commands, evaluation, promises};

const MAX_PENDING: usize = 10_000;

/// A slow query must not hold up a file.
#[derive(Clone, Copy)]
pub enum Lane {
    Files,
    Databases,
}

/// Turns what a job found into a value, back on the game's thread.
pub type Finding = Box<dyn FnOnce(&mut Machine) -> Result<Value> + Send>;
type Work = Box<dyn FnOnce() -> Finding + Send>;
type Waker = Box<dyn Fn() + Send + Sync>;
type Done = (u64, Finding);

#[derive(Default)]
pub struct Jobs {
    lanes: [Option<Sender<(u64, Work)>>; 2],
    findings: Option<(Sender<Done>, Receiver<Done>)>,
    done: VecDeque<Done>,
    /// Pinned arrays: the player, the function or a promise, then its further arguments. With each, the bytes that its job counts for.
    callbacks: HashMap<u64, (Value, usize)>,
    last_id: u64,
    waker: Arc<OnceLock<Waker>>,
}

impl Jobs {
    /// Sets what a thread calls when it has finished a job. Only the first counts.
    pub fn set_waker(&mut self, waker: Waker) {
        self.waker.set(waker).ok();
    }

    /// Whether any callback is still to be run.
    pub fn are_pending(&self) -> bool {
        !self.callbacks.is_empty()
    }

    /// Waits until a callback can be run, or the time is over, and says whether one can.
    pub fn wait(&mut self, most: Duration) -> bool {
        if self.done.is_empty() && self.are_pending() {
            self.done.extend(self.findings.as_ref().and_then(|(_, findings)| findings.recv_timeout(most).ok()));
        }
        !self.done.is_empty()
    }

    /// Waits for all work, so that the process can end without losing a write.
    pub fn finish(&mut self) {
        if let Some((_, findings)) = &self.findings {
            self.done.extend(findings.iter().take(self.callbacks.len() - self.done.len()));
        }
    }

    fn lane(&mut self, lane: Lane) -> Result<&Sender<(u64, Work)>> {
        let (findings, waker) = (self.findings.get_or_insert_with(channel).0.clone(), self.waker.clone());
        let unstarted = match &mut self.lanes[lane as usize] {
            Some(started) => return Ok(started),
            unstarted => unstarted,
        };
        let (sender, queue) = channel::<(u64, Work)>();
        let serve = move || {
            for (id, work) in queue {
                findings.send((id, work())).ok();
                waker.get().inspect(|wake| wake());
            }
        };
        match std::thread::Builder::new().name("hauki-jobs".into()).spawn(serve) {
            Ok(_) => Ok(unstarted.insert(sender)),
            Err(cause) => fail!("Cannot start a thread: {cause}."),
        }
    }
}

impl Drop for Jobs {
    fn drop(&mut self) {
        self.finish();
    }
}

/// Queues `work`. `callback` is a closure, then the arguments that it takes after the finding. If it is empty,
/// this gives a promise of the finding instead. Until then the job counts against the memory limit for `bytes`.
pub fn start(
    vm: &mut Machine,
    (lane, bytes): (Lane, usize),
    callback: &[Value],
    work: impl FnOnce() -> Finding + Send + 'static,
) -> Result<Value> {
    let world = vm.world();
    if world.jobs.callbacks.len() >= MAX_PENDING {
        fail!("Too many asynchronous requests: the limit is {MAX_PENDING}.");
    }
    vm.afford(bytes)?;
    let promise = callback.is_empty().then(|| promises::create(vm)).transpose()?;
    let call = vm.new_array(&[&[commands::player_for_later(vm)], promise.as_slice(), callback].concat())?;
    let (heap, world) = vm.split::<super::World>();
    let jobs = &mut world.jobs;
    jobs.last_id += 1;
    let id = jobs.last_id;
    if jobs.lane(lane)?.send((id, Box::new(work))).is_err() {
        fail!("The thread for asynchronous requests has ended.");
    }
    jobs.callbacks.insert(id, (heap.pin(call), bytes));
    heap.count_outside(bytes as isize);
    Ok(promise.unwrap_or(Value::ZERO))
}

/// Runs the callback of the first finished job, if [`Jobs::wait`] has found one.
pub fn run_first(vm: &mut Machine) -> Result<()> {
    let jobs = &mut vm.world_mut().jobs;
    let Some((id, finding)) = jobs.done.pop_front() else { return Ok(()) };
    let Some((pinned, bytes)) = jobs.callbacks.remove(&id) else { return Ok(()) };
    vm.count_outside(-(bytes as isize));
    let call = vm.array(vm.keep(pinned)).unwrap_or_default().to_vec();
    vm.unpin(pinned);
    let ([player, function, extra @ ..], found) = (&call[..], finding(vm)) else { return Ok(()) };
    if vm.promise(*function).is_some() {
        vm.world_mut().promises.external += 1;
        return promises::conclude(vm, *function, found);
    }
    let found = found?;
    if vm.closure(*function).is_none_or(|closure| !vm.is_alive(closure.owner())) {
        return Ok(());
    }
    let player = vm.object(*player);
    commands::as_player(vm, player, |vm| vm.call_closure(*function, &[&[found], extra].concat()).map(drop))
}

/// Runs the callbacks of the jobs that have finished, each as an evaluation of its own.
pub fn run_done(vm: &mut Machine) {
    // Callbacks that start more jobs must leave time for the rest of the game.
    for _ in 0..vm.world().jobs.callbacks.len() {
        if !vm.world_mut().jobs.wait(Duration::ZERO) {
            break;
        }
        evaluation::run(vm, run_first);
    }
}
