//! Contexts that wait for Rust: for the future of an async host function, or for their next time slice.
//!
//! The machine's wait table has the frames. What goes with them is a [`Wait`], which whoever started the evaluation
//! takes when that returns.

use std::pin::Pin;
use std::task::Poll;
use std::time::Duration;

use hauki_interp::{Error, Machine, Oid, Result, Value, fail};

use super::Vm;
use super::calls::wait_key;
use crate::world::{Hosted, budget, commands, evaluation};

/// The fuel between two looks at the clock while there are time slices.
const SLICE_FUEL: i64 = 1 << 15;

/// Makes the result of the syscall that a context waits in.
pub type Reply = Box<dyn FnOnce(&mut Machine) -> Result<Value> + Send>;
pub type Pending = Pin<Box<dyn Future<Output = Reply> + Send>>;

#[derive(Default)]
pub struct Waits {
    pub slice: Option<Duration>,
    /// Whether the evaluation under way may wait.
    pub leave: bool,
    /// What the context that is leaving waits for.
    leaving: Option<Pending>,
    /// `this_player()` of the context that is leaving.
    player: Option<Oid>,
    last_key: u64,
}

/// All that is needed to go on with a context.
#[derive(Clone, Copy)]
pub struct Ticket {
    pub key: u64,
    /// How long it has run.
    elapsed: Duration,
    /// `this_player()`, pinned.
    player: Value,
}

pub struct Wait {
    pub ticket: Ticket,
    pub future: Pending,
}

pub fn require_leave(vm: &Machine, function: &str) -> Result<()> {
    if !vm.world().host.waits.leave {
        fail!("{function}() waits, which only an async call or a timer can do.");
    }
    Ok(())
}

/// What a syscall returns to have its context wait for `future`.
pub fn park(vm: &mut Machine, future: Pending) -> Error {
    let world = vm.world_mut();
    let waits = &mut world.host.waits;
    (waits.leaving, waits.player) = (Some(future), world.commands.player);
    waits.last_key += 1;
    Error::wait(waits.last_key)
}

/// The machine's poll hook: ends an evaluation whose time is up, or its slice.
pub fn poll(vm: &mut Machine) -> Result<()> {
    budget::poll(vm)?;
    let world = vm.world();
    let Some(slice) = world.host.waits.slice else { return Ok(()) };
    vm.set_fuel(SLICE_FUEL);
    if world.host.waits.leave && world.budget.stint() >= slice { Err(park(vm, Box::pin(give_way()))) } else { Ok(()) }
}

/// Lets the executor run what else is ready.
async fn give_way() -> Reply {
    let mut has_waited = false;
    std::future::poll_fn(|context| {
        if std::mem::replace(&mut has_waited, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
    Box::new(|_| Ok(Value::ZERO))
}

/// How an evaluation that may wait has ended.
pub enum Progress<T> {
    Done(Result<T>),
    Waiting(Wait),
}

impl Vm {
    /// Lets the evaluation that `job` makes wait.
    pub(super) fn with_leave<T>(&mut self, job: impl FnOnce(&mut Self) -> T) -> T {
        self.machine.world_mut().host.waits.leave = true;
        let result = job(self);
        self.machine.world_mut().host.waits.leave = false;
        result
    }

    /// What the result of such an evaluation means. A future that a nested call was refused is dropped here.
    pub(super) fn progress<T>(&mut self, result: Result<T>) -> Progress<T> {
        let waits = &mut self.machine.world_mut().host.waits;
        let (player, leaving) = (waits.player.take(), waits.leaving.take());
        let Some((key, future)) = wait_key(&result).zip(leaving) else { return Progress::Done(result) };
        let (player, world) = (self.machine.pin(self.machine.handle_or_zero(player)), self.machine.world_mut());
        world.console.flush().ok();
        Progress::Waiting(Wait { ticket: Ticket { key, elapsed: world.budget.elapsed(), player }, future })
    }

    /// Goes on with a context, as the same player and on the same budget. The result is a temporary.
    pub(super) fn resume(&mut self, Ticket { key, elapsed, player }: Ticket, reply: Reply) -> Progress<Value> {
        let result = self.with_leave(|this| {
            evaluation::attempt(&mut this.machine, |vm| {
                vm.world_mut().budget.go_on(elapsed);
                let outcome = reply(vm);
                commands::as_player(vm, vm.object(player), |vm| vm.resume(key, outcome))
            })
        });
        self.machine.unpin(player);
        self.progress(result)
    }

    /// Frees a waiting context. None of its code runs.
    pub(super) fn cancel(&mut self, ticket: Ticket) {
        self.resume(ticket, Box::new(|_| Err(Error::fatal("The call was cancelled.\n"))));
    }
}
