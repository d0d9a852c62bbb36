//! Contexts that wait for Rust: for the future of an async host function, or for their next time slice.
//!
//! The machine's wait table has the frames. What goes with them is a [`Wait`], which whoever started the evaluation
//! takes when that returns.

use std::pin::Pin;
use std::task::Poll;
use std::time::Duration;

use hauki_interp::{Error, ErrorKind, Machine, Result, Value, fail};

use super::Vm;
use crate::world::{Hosted, budget, commands, evaluation};

/// The fuel between two looks at the clock while there are time slices.
const SLICE_FUEL: i64 = 1 << 15;

/// What a waiting context counts for against the memory limit: about its frames and its future.
const WAIT_BYTES: isize = 512;

/// Makes the result of the syscall that a context waits in.
pub type Reply = Box<dyn FnOnce(&mut Machine) -> Result<Value> + Send>;
pub type Pending = Pin<Box<dyn Future<Output = Reply> + Send>>;

#[derive(Default)]
pub struct Waits {
    pub slice: Option<Duration>,
    /// Those that the evaluation has begun. The machine may have refused the last, inside a nested call.
    begun: Vec<Wait>,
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

impl Ticket {
    fn spend(self, vm: &mut Machine) {
        vm.count_outside(-WAIT_BYTES);
        vm.unpin(self.player);
    }
}

pub struct Wait {
    pub ticket: Ticket,
    pub future: Pending,
}

pub fn require_leave(vm: &Machine, function: &str) -> Result<()> {
    if !vm.world().may_wait {
        fail!("{function}() waits, which only an async call or a timer can do.");
    }
    Ok(())
}

/// What a syscall returns to have its context wait for `future`.
pub fn park(vm: &mut Machine, future: Pending) -> Error {
    drop_if_refused(vm);
    vm.count_outside(WAIT_BYTES);
    let player = vm.pin(vm.handle_or_zero(vm.world().commands.player));
    let (elapsed, host) = (vm.world().budget.elapsed(), vm.world_mut().host_mut());
    host.waits.last_key += 1;
    let ticket = Ticket { key: host.waits.last_key, elapsed, player };
    host.waits.begun.push(Wait { ticket, future });
    Error::wait(ticket.key)
}

fn drop_if_refused(vm: &mut Machine) {
    if let Some(&Wait { ticket, .. }) =
        vm.world().host().waits.begun.last().filter(|last| !vm.waits_for(last.ticket.key))
    {
        vm.world_mut().host_mut().waits.begun.pop();
        ticket.spend(vm);
    }
}

/// The machine's poll hook: ends an evaluation whose time is up, or its slice.
pub fn poll(vm: &mut Machine) -> Result<()> {
    budget::poll(vm)?;
    super::observing::poll(vm)?;
    let world = vm.world();
    let Some(slice) = world.host().waits.slice else { return Ok(()) };
    vm.set_fuel(SLICE_FUEL);
    if world.may_wait && world.budget.stint() >= slice { Err(park(vm, Box::pin(give_way()))) } else { Ok(()) }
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
        self.machine.world_mut().may_wait = true;
        let result = job(self);
        self.machine.world_mut().may_wait = false;
        result
    }

    /// What the result of such an evaluation means. The async functions that it has left waiting become tasks of `call`.
    pub(super) fn progress<T>(&mut self, result: Result<T>, call: Option<u64>) -> Progress<T> {
        drop_if_refused(&mut self.machine);
        let world = self.machine.world_mut();
        let mut begun = std::mem::take(&mut world.host_mut().waits.begun);
        let own =
            begun.pop_if(|last| result.as_ref().is_err_and(|error| error.kind == ErrorKind::Yield(last.ticket.key)));
        world.console.flush().ok();
        begun.into_iter().for_each(|wait| self.spawn(wait, call));
        own.map_or(Progress::Done(result), Progress::Waiting)
    }

    /// Goes on with a context, as the same player and on the same budget. The result is a temporary.
    pub(super) fn resume(&mut self, ticket: Ticket, reply: Reply) -> Result<Value> {
        let player = self.machine.keep(ticket.player);
        ticket.spend(&mut self.machine);
        self.with_leave(|this| {
            evaluation::attempt(&mut this.machine, |vm| {
                vm.world_mut().budget.go_on(ticket.elapsed);
                let outcome = reply(vm);
                commands::as_player(vm, vm.object(player), |vm| vm.resume(ticket.key, outcome))
            })
        })
    }

    /// Frees a waiting context. None of its code runs, but a game's master may hear of it.
    pub(super) fn cancel(&mut self, ticket: Ticket) {
        ticket.spend(&mut self.machine);
        evaluation::run(&mut self.machine, |vm| vm.resume(ticket.key, Err(Error::fatal("The call was cancelled.\n"))));
    }
}
