//! What Rust holds of a VM's objects and functions.
//!
//! A handle pins its value, so that the OID or node is never reused under it, and knows its VM. It may be dropped on
//! any thread, so it only leaves word of that, for the VM to act on when it next runs.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hauki_interp::{Machine, Oid, Value};

use crate::world::Hosted;
use crate::{Error, Result};

/// The identity of a VM, and where what is dropped leaves word for it.
#[derive(Default)]
pub struct Home {
    pub dropped: Mailbox<Value>,
    /// The ids of async calls whose futures are gone.
    pub abandoned: Mailbox<u64>,
}

/// A list that any thread can add to, and that costs one load to find empty.
pub struct Mailbox<T> {
    has_items: AtomicBool,
    items: Mutex<Vec<T>>,
}

impl<T> Default for Mailbox<T> {
    fn default() -> Self {
        Self { has_items: AtomicBool::new(false), items: Mutex::default() }
    }
}

impl<T> Mailbox<T> {
    pub fn post(&self, item: T) {
        let mut items = lock(&self.items);
        items.push(item);
        self.has_items.store(true, Ordering::Release);
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        !self.has_items.load(Ordering::Acquire)
    }

    pub fn take(&self) -> Vec<T> {
        let mut items = lock(&self.items);
        self.has_items.store(false, Ordering::Release);
        std::mem::take(&mut items)
    }
}

/// A panic of the host's, while it holds one of these locks, leaves nothing half done.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Lets go of the values whose handles have been dropped.
#[inline]
pub fn release_dropped(vm: &mut Machine) {
    if !vm.world().host().home.dropped.is_empty() {
        vm.world().host().home.dropped.take().into_iter().for_each(|value| vm.unpin(value));
    }
}

struct Pinned {
    value: Value,
    home: Arc<Home>,
}

impl Drop for Pinned {
    fn drop(&mut self) {
        self.home.dropped.post(self.value);
    }
}

#[derive(Clone)]
pub(super) struct Handle(Arc<Pinned>);

impl Handle {
    pub fn new(vm: &Machine, value: Value) -> Self {
        Self(Arc::new(Pinned { value: vm.pin(value), home: vm.world().host().home.clone() }))
    }

    #[inline]
    pub fn value_in(&self, vm: &Machine) -> Result<Value> {
        if Arc::ptr_eq(&self.0.home, &vm.world().host().home) { Ok(self.0.value) } else { Err(Error::WrongVm) }
    }

    fn identity(&self) -> (*const Home, Value) {
        (Arc::as_ptr(&self.0.home), self.0.value)
    }
}

impl PartialEq for Handle {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Handle {}

impl Hash for Handle {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.value.fmt(f)
    }
}

/// An object in a VM. The handle is cheap to clone, can go to any thread, and stays valid across reloads.
///
/// Dropping it does not destruct the object: in LPC only `destruct` does.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Object {
    pub(super) handle: Handle,
    oid: Oid,
}

impl Object {
    pub(super) fn new(vm: &Machine, oid: Oid) -> Self {
        Self { handle: Handle::new(vm, vm.valid_handle(oid)), oid }
    }

    #[inline]
    pub(super) fn live_in(&self, vm: &Machine) -> Result<Oid> {
        match vm.object(self.handle.value_in(vm)?) {
            Some(oid) => Ok(oid),
            None => Err(Error::Destructed),
        }
    }

    #[inline(always)]
    pub(super) fn value_in(&self, vm: &Machine) -> Result<Value> {
        self.live_in(vm).map(|_| self.handle.0.value)
    }

    /// For use with `Vm::machine`.
    #[doc(hidden)]
    pub fn oid(&self) -> Oid {
        self.oid
    }
}

/// Something to [invoke](crate::Vm::invoke): a function that was [looked up](crate::Vm::function) in an object, or a
/// function pointer that LPC has handed over. After a reload it runs the new code.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Function(pub(super) Callee);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Callee {
    /// The name is interned.
    Named(Object, Handle),
    Closure(Handle),
}
