//! What the core asks of its host.

use alloc::{boxed::Box, format, string::String, vec::Vec};
use core::any::Any;

use crate::isa::Origin;
use crate::{Error, Limits, Machine, Memory, Oid, Result, Syscall, Value, fail};

/// All that a [`Machine`] is made from.
pub struct Setup {
    pub limits: Limits,
    /// At least [`Limits::region_bytes`] large.
    pub memory: Box<dyn Memory>,
    /// The IVT entries that follow the core's own: the first has the id `Intrinsic::ALL.len()`.
    pub syscalls: Vec<Syscall>,
    pub hooks: Hooks,
    /// The host's state, which syscalls and hooks reach through [`Machine::host`].
    pub host: Box<dyn Any + Send>,
}

/// A `CALL_OTHER` whose target is not simply a live, unshadowed object, or whose name is not a string.
pub struct Request<'a> {
    pub target: Value,
    pub name: Value,
    pub args: &'a [Value],
    pub origin: Origin,
}

/// The host's answer to a [`Request`].
pub enum Route {
    /// Call the named function in this object, shadowed or not.
    Object(Oid),
    /// The target is a string that names this object until it is destructed. The core remembers that, and asks again
    /// with the object as the target if it is shadowed.
    Named(Oid),
    /// The host has dealt with the call, and this is its result.
    Done(Value),
}

#[derive(Clone, Copy)]
pub struct Hooks {
    /// The fuel has run out: add some with `set_fuel`, fail, or [wait](Error::wait). It is bound by the rules of
    /// [`Effects::Pure`](crate::Effects::Pure) otherwise.
    pub poll: fn(&mut Machine) -> Result<()>,
    /// The fuel is far below zero, and a poll may be far off: fail if the evaluation is to end.
    pub overdraft: fn(&Machine) -> Result<()>,
    /// May do anything that a syscall may, except wait.
    pub route: fn(&mut Machine, &Request<'_>) -> Result<Route>,
    /// Told once of each error, while its frames are in place, and whether a handler is going to catch it.
    /// It may run LPC.
    pub error: fn(&mut Machine, &Error, bool),
    /// The async function with this promise is leaving without having settled it, for a fatal error or for the wait
    /// table. It must not run LPC.
    pub interrupt: fn(&mut Machine, Value, &Error),
    /// What an object becomes when it is added to a string.
    pub object_name: fn(&Machine, Oid) -> String,
}

impl Default for Hooks {
    fn default() -> Self {
        Self {
            poll: |machine| {
                machine.set_fuel(1 << 20);
                Ok(())
            },
            overdraft: |_| Ok(()),
            route: |machine, request| match machine.object(request.target) {
                Some(oid) if machine.str(request.name).is_some() => Ok(Route::Object(oid)),
                _ => fail!("CALL_OTHER needs an object and a function's name."),
            },
            error: |_, _, _| (),
            interrupt: |_, _, _| (),
            object_name: |_, oid| format!("#{}", oid.0),
        }
    }
}
