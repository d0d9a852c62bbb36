//! Calls from Rust into LPC that do not wait.

use hauki_interp::isa::Origin;
use hauki_interp::{Machine, Value};

use super::convert::{self, Arguments, FromLpc};
use super::handles::{Callee, Handle};
use super::{Function, Object, Vm};
use crate::world::{self, Hosted, World, calls, evaluation, promises};
use crate::{Error, Result};

/// What a call is to run, as the host has named it.
#[derive(Clone, Copy)]
pub enum Target<'a> {
    Named(&'a Object, &'a str),
    Function(&'a Function),
}

/// A [`Target`] whose handles have been checked.
#[derive(Clone, Copy)]
pub enum Checked {
    /// A live object, and an interned name.
    Named(Value, Value),
    Closure(Value),
}

impl Target<'_> {
    #[inline(always)]
    pub fn check(self, vm: &Machine) -> Result<Checked> {
        match self {
            Self::Named(object, name) => Ok(Checked::Named(object.value_in(vm)?, vm.new_symbol(name)?)),
            Self::Function(Function(Callee::Named(object, name))) => {
                Ok(Checked::Named(object.value_in(vm)?, name.value_in(vm)?))
            }
            Self::Function(Function(Callee::Closure(handle))) => {
                let closure = handle.value_in(vm)?;
                let is_orphan = vm.closure(closure).is_some_and(|view| !vm.is_alive(view.owner()));
                if is_orphan { Err(Error::Destructed) } else { Ok(Checked::Closure(closure)) }
            }
        }
    }
}

impl Checked {
    /// `None` if the object has no such function.
    #[inline(always)]
    pub fn call(self, vm: &mut Machine, args: &[Value]) -> hauki_interp::Result<Option<Value>> {
        match self {
            Self::Named(object, name) => match vm.apply_plainly(object, name, args) {
                Some(result) => result.map(Some),
                None => call_unusually(vm, object, name, args),
            },
            Self::Closure(closure) => vm.call_closure(closure, args).map(Some),
        }
    }

    #[cold]
    pub fn not_found(self, vm: &Machine) -> Error {
        let Self::Named(object, name) = self else { return Error::Destructed };
        let Some(oid) = vm.object(object) else { return Error::Destructed };
        Error::NotFound(format!("{}() in {}", vm.str(name).unwrap_or_default(), world::object_name(vm, oid)))
    }
}

#[inline(never)]
fn call_unusually(vm: &mut Machine, object: Value, name: Value, args: &[Value]) -> hauki_interp::Result<Option<Value>> {
    vm.object(object).map_or(Ok(None), |oid| calls::call_named(vm, oid, name, args, Origin::Driver))
}

impl Vm {
    /// Calls a function in an object, whether or not it is public. `args` is `()`, one value or a tuple. A promise
    /// that has settled stands for its outcome; to wait for one, use [`Self::call_async`].
    ///
    /// ```
    /// let source = "mapping greet(string name, int times) { return ([ name: times * 2 ]); }";
    /// let mut vm = hauki::Vm::builder().source("/door.lpc", source).build()?;
    /// let door = vm.load("/door")?;
    /// let answer: std::collections::HashMap<String, i64> = vm.call(&door, "greet", ("Aino", 2))?;
    /// assert_eq!(answer["Aino"], 4);
    /// # Ok::<(), hauki::Error>(())
    /// ```
    pub fn call<R: FromLpc>(&mut self, object: &Object, function: &str, args: impl Arguments) -> Result<R> {
        self.call_target(Target::Named(object, function), args)
    }

    /// Looks a function up once, for [`Self::invoke`] to call often.
    pub fn function(&mut self, object: &Object, name: &str) -> Result<Function> {
        let (oid, vm) = (object.live_in(&self.machine)?, &mut self.machine);
        let mark = vm.mark();
        let symbol = vm.new_symbol(name)?;
        let found = match vm.find_function(oid, symbol) {
            Some(_) => Ok(Function(Callee::Named(object.clone(), Handle::new(vm, symbol)))),
            None => Err(Checked::Named(vm.valid_handle(oid), symbol).not_found(vm)),
        };
        vm.release_to(mark);
        found
    }

    /// As [`Self::call`], for a function that has been looked up, or a function pointer.
    #[inline]
    pub fn invoke<R: FromLpc>(&mut self, function: &Function, args: impl Arguments) -> Result<R> {
        self.call_target(Target::Function(function), args)
    }

    #[inline(always)]
    fn call_target<R: FromLpc>(&mut self, target: Target, args: impl Arguments) -> Result<R> {
        self.tidy();
        let mark = self.machine.mark();
        let result = match self.start(target, args) {
            Ok(Ok(value)) if self.is_plain(value) => convert::read(&self.machine, value),
            Ok(result) => self.settled(result).and_then(|value| convert::read(&self.machine, value)),
            Err(error) => Err(error),
        };
        self.machine.release_to(mark);
        result
    }

    /// Whether [`Self::settled`] has nothing to do after a call that has given `value`.
    #[inline(always)]
    fn is_plain(&mut self, value: Value) -> bool {
        let (heap, world) = self.machine.split::<World>();
        world.stop.is_none() && world.console.flush().is_ok() && !(value.is_counted() && heap.promise(value).is_some())
    }

    /// The result of a call, or the outcome of the promise that it has given, unless that is still pending.
    pub(super) fn settled(&mut self, result: hauki_interp::Result<Value>) -> Result<Value> {
        let vm = &mut self.machine;
        let result = result.and_then(|value| match vm.promise(value) {
            Some(_) => promises::outcome(vm, value).unwrap_or(Ok(value)),
            None => Ok(value),
        });
        self.outcome(result)
    }

    /// Runs a call as one evaluation, until it ends or waits. The result is a temporary.
    #[inline(always)]
    pub(super) fn start(&mut self, target: Target, args: impl Arguments) -> Result<hauki_interp::Result<Value>> {
        let callee = target.check(&self.machine)?;
        // Inside a `Result` it would go through memory, and stall a third of the call's time.
        let mut found = None;
        let result = args.with_values(
            &mut self.machine,
            #[inline(always)]
            |vm, args| {
                evaluation::attempt(
                    vm,
                    #[inline(always)]
                    |vm| callee.call(vm, args).map(|value| found = value),
                )
            },
        )?;
        match (result, found) {
            (Ok(()), Some(value)) => Ok(Ok(value)),
            (Ok(()), None) => Err(callee.not_found(&self.machine)),
            (Err(error), _) => Ok(Err(error)),
        }
    }
}

/// The VM, as a host function sees it. A closure gets one if its first parameter is `&mut Caller`.
///
/// What it calls shares the time limit of the call that is under way, and cannot wait.
pub struct Caller<'vm>(pub(super) &'vm mut Machine);

impl Caller<'_> {
    /// The object that is calling, unless it has been destructed.
    pub fn object(&self) -> Option<Object> {
        self.0.this_object().map(|oid| Object::new(self.0, oid))
    }

    /// As [`Vm::name_of`].
    pub fn name_of(&self, object: &Object) -> Result<String> {
        Ok(world::object_name(self.0, object.live_in(self.0)?))
    }

    /// As [`Vm::call`].
    pub fn call<R: FromLpc>(&mut self, object: &Object, function: &str, args: impl Arguments) -> Result<R> {
        self.call_target(Target::Named(object, function), args)
    }

    /// As [`Vm::invoke`].
    pub fn invoke<R: FromLpc>(&mut self, function: &Function, args: impl Arguments) -> Result<R> {
        self.call_target(Target::Function(function), args)
    }

    fn call_target<R: FromLpc>(&mut self, target: Target, args: impl Arguments) -> Result<R> {
        let (mark, vm) = (self.0.mark(), &mut *self.0);
        let result = target.check(vm).and_then(|callee| {
            let found = args.with_values(vm, |vm, args| callee.call(vm, args))??;
            convert::read(vm, found.ok_or_else(|| callee.not_found(vm))?)
        });
        vm.release_to(mark);
        result
    }
}
