//! Calls as futures, on any executor.
//!
//! A call's future holds the VM only while LPC runs. While its context waits, it polls the host function's future
//! itself, so dropping the one drops the other.

use std::sync::{Arc, Mutex, TryLockError};
use std::task::Waker;

use hauki_interp::Value;

use super::background::drive;
use super::calls::Target;
use super::convert::{self, Arguments, FromLpc};
use super::handles::{self, Home, lock};
use super::waits::{Pending, Progress, Reply, Ticket};
use super::{Function, Object, Vm};
use crate::Result;
use crate::world::{Hosted, promises};

/// A VM that many tasks and threads can call at once. Clones are the same VM.
///
/// One call runs at a time, until it ends, waits, or has had its [time slice](crate::Builder::time_slice). To use
/// several cores, make a VM for each.
#[derive(Clone)]
pub struct SharedVm(Arc<Mutex<Vm>>);

impl From<Vm> for SharedVm {
    fn from(vm: Vm) -> Self {
        Self(Arc::new(Mutex::new(vm)))
    }
}

impl SharedVm {
    /// Lends the VM to `job`. Neither that nor the body of a sync host function may use this `SharedVm` again, which
    /// would never return.
    pub fn with<T>(&self, job: impl FnOnce(&mut Vm) -> T) -> T {
        let mut vm = lock(&self.0);
        let result = job(&mut vm);
        vm.tidy();
        vm.notice_timers();
        result
    }

    /// As [`Vm::call_async`], beside any number of others.
    pub async fn call<R: FromLpc>(&self, object: &Object, function: &str, args: impl Arguments) -> Result<R> {
        call(self, Target::Named(object, function), args).await
    }

    /// As [`Vm::invoke_async`], beside any number of others.
    pub async fn invoke<R: FromLpc>(&self, function: &Function, args: impl Arguments) -> Result<R> {
        call(self, Target::Function(function), args).await
    }

    /// Runs call-outs, heart beats and all else that no call is waiting for, as it comes due. Their errors go to the
    /// log. It never ends, so spawn it, and abort it with the VM.
    pub async fn run(&self) {
        drive(&mut &*self, |_, _| false).await;
    }
}

impl Vm {
    /// As [`Self::call`], but the LPC code can wait for async host functions, and a promise that it
    /// gives is waited for. Dropping the future cancels the call and
    /// frees what it holds. [`SharedVm`] runs many at once.
    pub async fn call_async<R: FromLpc>(&mut self, object: &Object, function: &str, args: impl Arguments) -> Result<R> {
        call(self, Target::Named(object, function), args).await
    }

    /// As [`Self::call_async`], for a function that has been looked up, or a function pointer.
    pub async fn invoke_async<R: FromLpc>(&mut self, function: &Function, args: impl Arguments) -> Result<R> {
        call(self, Target::Function(function), args).await
    }

    /// Acts on the handles and futures that have been dropped.
    #[inline]
    pub(super) fn tidy(&mut self) {
        handles::release_dropped(&mut self.machine);
        if !self.machine.world().host().home.abandoned.is_empty() {
            self.cancel_abandoned();
        }
    }

    #[cold]
    fn cancel_abandoned(&mut self) {
        for id in self.machine.world().host().home.abandoned.take() {
            let is_wanted = match self.background.calls.remove(&id) {
                Some(Awaited::Context(ticket)) => {
                    self.cancel(ticket);
                    false
                }
                Some(Awaited::Promise(promise)) => {
                    let is_wanted = promises::withdraw(&mut self.machine, promise, id);
                    if !is_wanted && let Some(key) = promises::cancel(&mut self.machine, promise) {
                        self.cancel_task(key);
                    }
                    self.machine.unpin(promise);
                    is_wanted
                }
                None => false,
            };
            if !is_wanted {
                self.cancel_tasks_of(id);
            }
            promises::sweep(&mut self.machine);
        }
    }

    /// Runs the call `id` as far as it goes, and leaves no temporary.
    fn advance<R: FromLpc>(&mut self, id: u64, job: impl FnOnce(&mut Self) -> Result<Evaluated>) -> Step<R> {
        self.tidy();
        let mark = self.machine.mark();
        let step = match job(self).map(|result| self.progress(result, Some(id))) {
            Err(error) => Step::Done(Err(error)),
            Ok(Progress::Waiting(wait)) => {
                Step::Waiting(self.claim(id, Awaited::Context(wait.ticket)), Some(wait.future))
            }
            Ok(Progress::Done(result)) => match self.settled(result) {
                Ok(promise) if self.machine.promise(promise).is_some() => {
                    Step::Waiting(self.claim(id, Awaited::Promise(self.machine.pin(promise))), None)
                }
                result => Step::Done(result.and_then(|value| convert::read(&self.machine, value))),
            },
        };
        self.machine.release_to(mark);
        step
    }

    fn claim(&mut self, id: u64, awaited: Awaited) -> Arc<Home> {
        self.background.calls.insert(id, awaited);
        self.machine.world().host().home.clone()
    }

    /// Goes on with a call whose context has its reply, or whose promise has settled.
    fn go_on<R: FromLpc>(&mut self, id: u64, reply: Option<Reply>) -> Step<R> {
        self.advance(id, |vm| match (vm.background.calls.remove(&id), reply) {
            (Some(Awaited::Context(ticket)), Some(reply)) => Ok(vm.resume(ticket, reply)),
            (Some(Awaited::Promise(promise)), None) => {
                vm.machine.keep(promise);
                vm.machine.unpin(promise);
                Ok(Ok(promise))
            }
            _ => unreachable!("what a call awaits stays until it goes on or is abandoned"),
        })
    }

    /// Whether the promise of a call has settled. If not, `waker` is woken when it does.
    fn has_settled(&mut self, id: u64, waker: &Waker) -> bool {
        let Some(&Awaited::Promise(promise)) = self.background.calls.get(&id) else { return true };
        let is_settled = promises::status(&self.machine, promise).is_settled();
        if !is_settled {
            promises::wake_on_settle(&mut self.machine, promise, id, waker.clone());
        }
        is_settled
    }
}

/// What a call's future waits for.
pub enum Awaited {
    Context(Ticket),
    /// It is pinned.
    Promise(Value),
}

type Evaluated = hauki_interp::Result<Value>;

/// A VM that is lent or shared.
pub trait Access {
    fn with<T>(&mut self, job: impl FnOnce(&mut Vm) -> T) -> T;
    /// Has the VM tidy up now, unless it is busy and so is going to.
    fn tidy(&mut self);
}

impl Access for &mut Vm {
    fn with<T>(&mut self, job: impl FnOnce(&mut Vm) -> T) -> T {
        job(self)
    }

    fn tidy(&mut self) {
        Vm::tidy(self);
    }
}

impl Access for &SharedVm {
    fn with<T>(&mut self, job: impl FnOnce(&mut Vm) -> T) -> T {
        SharedVm::with(self, job)
    }

    fn tidy(&mut self) {
        match self.0.try_lock() {
            Ok(mut vm) => vm.tidy(),
            Err(TryLockError::Poisoned(vm)) => vm.into_inner().tidy(),
            Err(TryLockError::WouldBlock) => {}
        }
    }
}

enum Step<R> {
    Done(Result<R>),
    /// For a host function's future, or else for a promise.
    Waiting(Arc<Home>, Option<Pending>),
}

/// Cancels a call that is dropped while it waits.
struct Call<V: Access> {
    vm: V,
    id: u64,
    waiting_in: Option<Arc<Home>>,
}

impl<V: Access> Drop for Call<V> {
    fn drop(&mut self) {
        if let Some(home) = self.waiting_in.take() {
            home.abandoned.post(self.id);
            self.vm.tidy();
        }
    }
}

async fn call<R: FromLpc>(mut vm: impl Access, target: Target<'_>, args: impl Arguments) -> Result<R> {
    let (id, mut step) = vm.with(|vm| {
        vm.background.last_call += 1;
        let id = vm.background.last_call;
        (id, vm.advance(id, |vm| vm.with_leave(|vm| vm.start(target, args))))
    });
    let mut call = Call { vm, id, waiting_in: None };
    loop {
        let future = match step {
            Step::Done(result) => return result,
            Step::Waiting(home, future) => {
                call.waiting_in = Some(home);
                future
            }
        };
        let reply = match future {
            Some(future) => Some(future.await),
            None => {
                drive(&mut call.vm, |vm, waker| vm.has_settled(id, waker)).await;
                None
            }
        };
        call.waiting_in = None;
        step = call.vm.with(|vm| vm.go_on(id, reply));
    }
}
