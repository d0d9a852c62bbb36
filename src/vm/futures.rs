//! Calls as futures, on any executor.
//!
//! A call's future holds the VM only while LPC runs. While its context waits, it polls the host function's future
//! itself, so dropping the one drops the other.

use std::sync::{Arc, Mutex, TryLockError};

use hauki_interp::Value;

use super::background::Driver;
use super::calls::Target;
use super::convert::{self, Arguments, FromLpc};
use super::handles::{self, Home, lock};
use super::waits::{Pending, Progress};
use super::{Function, Object, Vm};
use crate::Result;
use crate::world::Hosted;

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
        Driver::new(self).run_until(|_, _| None::<()>).await;
    }
}

impl Vm {
    /// As [`Self::call`], but the LPC code can wait for async host functions. Dropping the future cancels the call and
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
        if !self.machine.world().host.home.abandoned.is_empty() {
            self.cancel_abandoned();
        }
    }

    #[cold]
    fn cancel_abandoned(&mut self) {
        for key in self.machine.world().host.home.abandoned.take() {
            if let Some(ticket) = self.background.calls.remove(&key) {
                self.cancel(ticket);
            }
        }
    }

    /// Runs a call as far as it goes, and leaves no temporary.
    fn advance<R: FromLpc>(&mut self, job: impl FnOnce(&mut Self) -> Result<Progress<Value>>) -> Step<R> {
        self.tidy();
        let mark = self.machine.mark();
        let step = match job(self) {
            Err(error) => Step::Done(Err(error)),
            Ok(Progress::Done(result)) => {
                Step::Done(self.outcome(result).and_then(|value| convert::read(&self.machine, value)))
            }
            Ok(Progress::Waiting(wait)) => {
                self.background.calls.insert(wait.ticket.key, wait.ticket);
                Step::Waiting((self.machine.world().host.home.clone(), wait.ticket.key), wait.future)
            }
        };
        self.machine.release_to(mark);
        step
    }
}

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

/// A VM's mailboxes, and the key of a call that waits in it.
type Claim = (Arc<Home>, u64);

enum Step<R> {
    Done(Result<R>),
    Waiting(Claim, Pending),
}

/// Cancels a call that is dropped while it waits.
struct Call<V: Access> {
    vm: V,
    waiting: Option<Claim>,
}

impl<V: Access> Drop for Call<V> {
    fn drop(&mut self) {
        if let Some((home, key)) = self.waiting.take() {
            home.abandoned.post(key);
            self.vm.tidy();
        }
    }
}

async fn call<R: FromLpc>(vm: impl Access, target: Target<'_>, args: impl Arguments) -> Result<R> {
    let mut call = Call { vm, waiting: None };
    let mut step = call.vm.with(|vm| {
        vm.advance(|vm| {
            let result = vm.with_leave(|vm| vm.start(target, args))?;
            Ok(vm.progress(result))
        })
    });
    loop {
        let (key, future) = match step {
            Step::Done(result) => return result,
            Step::Waiting(claim, future) => (call.waiting.insert(claim).1, future),
        };
        let reply = future.await;
        call.waiting = None;
        step = call.vm.with(|vm| {
            vm.advance(|vm| {
                let ticket = vm.background.calls.remove(&key).expect("a call's ticket stays until it is abandoned");
                Ok(vm.resume(ticket, reply))
            })
        });
    }
}
