//! Host functions: Rust closures that become syscalls, with LPC signatures made from their types.

use std::any::Any;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::task::Poll;

use foldhash::HashMap;
use hauki_interp::isa::Intrinsic;
use hauki_interp::{Args, Effects, Error as Fault, Machine, Syscall, SyscallFn, Value, fail};

use super::convert::{self, FromLpc, IntoLpc};
use super::waits::{self, Reply};
use super::{Caller, handles};
use crate::compiler::{self, Efun, Signature, is_word_byte};
use crate::world::Hosted;
use crate::{Error, Result, efuns};

/// The fuel for one call. Nothing tells how long a closure takes, so a loop of them must soon come to a poll.
const FUEL: usize = 1 << 9;

/// A host function on its way into a VM.
pub struct Definition {
    syscall: Syscall,
    signature: String,
    closure: Box<dyn Any + Send>,
}

/// The host functions of one VM.
#[derive(Default)]
pub struct Functions {
    /// The signature and IVT id of each.
    declarations: HashMap<&'static str, (String, u16)>,
    /// By where their names are in memory, which is all that a syscall is told of itself.
    closures: HashMap<usize, Box<dyn Any + Send>>,
}

fn address(name: &str) -> usize {
    name.as_ptr().addr() ^ name.len().rotate_right(16)
}

impl Functions {
    pub fn add(&mut self, function: Definition, syscalls: &mut Vec<Syscall>) -> Result<()> {
        let Definition { syscall: syscall @ Syscall { name, .. }, signature, closure } = function;
        let refusal = |reason| Error::Setup(format!("add the function `{name}`"), io::Error::other(reason));
        if name.starts_with(|first: char| first.is_ascii_digit()) || name.is_empty() || !name.bytes().all(is_word_byte)
        {
            return Err(refusal("that is not an LPC name"));
        }
        let is_core =
            compiler::core_efun_signatures().any(|core| core.parse().is_ok_and(|core: Signature| core.name == name));
        if is_core || efuns::named(name).is_some() || self.declarations.contains_key(name) {
            return Err(refusal("an efun or another function has that name"));
        }
        let id = u16::try_from(Intrinsic::ALL.len() + syscalls.len()).map_err(|_| refusal("there are too many"))?;
        syscalls.push(syscall);
        self.declarations.insert(name, (signature, id));
        self.closures.insert(address(name), closure);
        Ok(())
    }

    pub fn declaration(&self, name: &str) -> Option<Efun<'_>> {
        self.declarations.get(name).map(|(signature, syscall)| Efun { signature, syscall: *syscall })
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.declarations.keys().copied()
    }
}

/// What a host function may return: `()`, anything that is [`IntoLpc`], or a `Result` of either.
pub trait HostResult {
    #[doc(hidden)]
    fn lpc_type() -> String;
    #[doc(hidden)]
    fn into_value(self, vm: &mut Machine, function: &str) -> Result<Value, Fault>;
}

impl<T: IntoLpc> HostResult for T {
    fn lpc_type() -> String {
        T::lpc_type()
    }

    #[inline(always)]
    fn into_value(self, vm: &mut Machine, function: &str) -> Result<Value, Fault> {
        self.to_value(vm).map_err(|error| failure(function, error.into()))
    }
}

impl HostResult for () {
    fn lpc_type() -> String {
        "void".into()
    }

    #[inline(always)]
    fn into_value(self, _: &mut Machine, _: &str) -> Result<Value, Fault> {
        Ok(Value::ZERO)
    }
}

impl<T: HostResult, E: Into<Box<dyn std::error::Error + Send + Sync>>> HostResult for Result<T, E> {
    fn lpc_type() -> String {
        T::lpc_type()
    }

    #[inline(always)]
    fn into_value(self, vm: &mut Machine, function: &str) -> Result<Value, Fault> {
        self.map_err(|error| failure(function, error.into()))?.into_value(vm, function)
    }
}

/// An LPC error that has come through a host function stays what it was, so that a time-out cannot be caught.
#[cold]
fn failure(function: &str, error: Box<dyn std::error::Error + Send + Sync>) -> Fault {
    match error.downcast_ref() {
        Some(Error::Lpc(fault)) => fault.clone(),
        _ => Fault::new(format!("{function}(): {error}\n")),
    }
}

/// Runs some of the host's code. No panic may cross the machine's frames.
#[inline(always)]
fn guarded<T>(function: &str, job: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
    catch_unwind(AssertUnwindSafe(job)).unwrap_or_else(|payload| {
        let text = payload.downcast_ref().copied().or(payload.downcast_ref().map(String::as_str));
        fail!("{function}() panicked: {}", text.unwrap_or("no message"))
    })
}

#[inline(always)]
fn argument<T: FromLpc>(vm: &Machine, args: &Args, index: usize) -> Result<T, Fault> {
    convert::read(vm, args[index]).map_err(|error| bad_argument(args, index, error))
}

#[cold]
fn bad_argument(args: &Args, index: usize, error: Error) -> Fault {
    Fault::new(format!("Bad argument {} to {}(): {error}.\n", index + 1, args.name))
}

/// The closure of the syscall that is running.
#[inline(always)]
fn closure<'vm, F: 'static>(vm: &'vm mut Machine, args: &Args) -> Result<&'vm mut F, Fault> {
    vm.charge(FUEL);
    handles::release_dropped(vm);
    match vm.world_mut().host_mut().functions.closures.get_mut(&address(args.name)).and_then(|each| each.downcast_mut())
    {
        Some(closure) => Ok(closure),
        None => fail!("There is no host function {}().", args.name),
    }
}

/// Each parameter is a type, and whether it may be left out.
fn define<R: HostResult>(
    (name, function, effects): (&'static str, SyscallFn, Effects),
    parameters: &[(String, bool)],
    closure: impl Any + Send,
) -> Definition {
    let required = parameters.iter().rposition(|(_, optional)| !optional).map_or(0, |last| last + 1);
    let spell =
        |(index, (types, _)): (usize, &(String, bool))| format!("{types}{}", if index < required { "" } else { "?" });
    let list: Vec<_> = parameters.iter().enumerate().map(spell).collect();
    let signature = format!("{} {name}({})", R::lpc_type(), list.join(", "));
    Definition { syscall: Syscall { name, function, effects }, signature, closure: Box::new(closure) }
}

/// Makes a future's output, or its panic, the reply to a waiting context.
async fn reply(function: &'static str, future: impl Future<Output: HostResult + Send + 'static>) -> Reply {
    let mut future = std::pin::pin!(future);
    let output = std::future::poll_fn(|context| match guarded(function, || Ok(future.as_mut().poll(context))) {
        Ok(progress) => progress.map(Ok),
        Err(panic) => Poll::Ready(Err(panic)),
    })
    .await;
    Box::new(move |vm| guarded(function, || output?.into_value(vm, function)))
}

/// A closure for [`Builder::function`](crate::Builder::function). It takes up to eight [`FromLpc`] parameters, of
/// which trailing `Option`s may be left out, and gives a [`HostResult`].
///
/// It is `FnMut + Send`; or, to call back into LPC, `Fn + Send + Sync` with a first parameter of `&mut Caller`.
pub trait HostFunction<Shape> {
    #[doc(hidden)]
    fn define(self, name: &'static str) -> Definition;
}

/// A closure for [`Builder::async_function`](crate::Builder::async_function). It takes up to eight [`FromLpc`]
/// parameters, and gives a `Send + 'static` future of a [`HostResult`].
pub trait AsyncHostFunction<Shape> {
    #[doc(hidden)]
    fn define(self, name: &'static str) -> Definition;
}

/// Tells the closures with a [`Caller`] from the others.
pub struct WithCaller;

macro_rules! arity {
    ($($A:ident $index:literal)*) => {
        #[allow(non_snake_case)]
        impl<F, R: HostResult, $($A: FromLpc),*> HostFunction<fn($($A),*) -> R> for F
        where
            F: FnMut($($A),*) -> R + Send + 'static,
        {
            fn define(self, name: &'static str) -> Definition {
                let run: SyscallFn = |vm, args| guarded(args.name, || {
                    $(let $A = argument(vm, args, $index)?;)*
                    closure::<F>(vm, args)?($($A),*).into_value(vm, args.name)
                });
                define::<R>((name, run, Effects::Pure), &[$(($A::lpc_types(), $A::IS_OPTIONAL)),*], self)
            }
        }

        #[allow(non_snake_case)]
        impl<F, R: HostResult, $($A: FromLpc),*> HostFunction<(WithCaller, fn($($A),*) -> R)> for F
        where
            F: Fn(&mut Caller, $($A),*) -> R + Send + Sync + 'static,
        {
            fn define(self, name: &'static str) -> Definition {
                let run: SyscallFn = |vm, args| guarded(args.name, || {
                    $(let $A = argument(vm, args, $index)?;)*
                    let function = closure::<Arc<F>>(vm, args)?.clone();
                    function(&mut Caller(vm), $($A),*).into_value(vm, args.name)
                });
                define::<R>((name, run, Effects::Any), &[$(($A::lpc_types(), $A::IS_OPTIONAL)),*], Arc::new(self))
            }
        }

        #[allow(non_snake_case)]
        impl<F, T, $($A: FromLpc),*> AsyncHostFunction<fn($($A),*) -> T> for F
        where
            F: FnMut($($A),*) -> T + Send + 'static,
            T: Future<Output: HostResult + Send + 'static> + Send + 'static,
        {
            fn define(self, name: &'static str) -> Definition {
                let run: SyscallFn = |vm, args| guarded(args.name, || {
                    $(let $A = argument(vm, args, $index)?;)*
                    waits::require_leave(vm, args.name)?;
                    let future = closure::<F>(vm, args)?($($A),*);
                    Err(waits::park(vm, Box::pin(reply(args.name, future))))
                });
                define::<T::Output>((name, run, Effects::Any), &[$(($A::lpc_types(), $A::IS_OPTIONAL)),*], self)
            }
        }
    };
}

arity!();
arity!(A 0);
arity!(A 0 B 1);
arity!(A 0 B 1 C 2);
arity!(A 0 B 1 C 2 D 3);
arity!(A 0 B 1 C 2 D 3 E 4);
arity!(A 0 B 1 C 2 D 3 E 4 G 5);
arity!(A 0 B 1 C 2 D 3 E 4 G 5 H 6);
arity!(A 0 B 1 C 2 D 3 E 4 G 5 H 6 I 7);
