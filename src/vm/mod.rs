//! The library's public face: a machine and its world, behind checked handles and Rust's own types.

mod background;
mod builder;
mod calls;
pub mod convert;
mod functions;
mod futures;
mod game;
mod handles;
mod observing;
#[cfg_attr(not(all(feature = "cli", target_os = "linux")), path = "profile/absent.rs")]
mod profile;
mod script;
#[cfg(feature = "server")]
mod server;
mod services;
#[cfg(feature = "cli")]
mod session;
#[cfg(feature = "cli")]
mod testing;
mod waits;

use std::path::PathBuf;
use std::sync::Arc;

use hauki_interp::{Machine, Oid};

pub use builder::Builder;
pub use calls::Caller;
pub use functions::{AsyncHostFunction, HostFunction, HostResult};
pub use futures::SharedVm;
pub use handles::{Function, Object};
#[cfg(feature = "cli")]
pub use session::Session;

use crate::world::survey::Survey;
use crate::world::{self, Hosted, Stop, World, evaluation, lifecycle, loader};
use crate::{Error, Options, Result, native};
use convert::Arguments;

/// An LPC virtual machine. It is `Send`, and shares nothing with any other.
pub struct Vm {
    machine: Machine,
    background: background::Background,
    /// Those that sources come from.
    folders: Vec<PathBuf>,
    skip_waits: bool,
    survey: Survey,
}

/// What the Rust program that holds a VM has in its world.
#[derive(Default)]
pub struct Host {
    pub functions: functions::Functions,
    pub waits: waits::Waits,
    /// Programs lack the efuns that reach outside the VM.
    pub is_confined: bool,
    home: Arc<handles::Home>,
    observers: observing::Observers,
}

impl World {
    #[inline]
    pub(crate) fn host(&self) -> &Host {
        self.layers.host.get()
    }

    #[inline]
    pub(crate) fn host_mut(&mut self) -> &mut Host {
        self.layers.host.get_mut()
    }
}

impl Vm {
    /// Starts on a VM whose programs have no files, network or processes, and limited time and memory.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// A VM for a game or a trusted script, with every efun.
    pub fn new(options: Options) -> Result<Self> {
        Builder::from(options).build()
    }

    /// The object of this name, such as `/rooms/jetty`. It is compiled and created if need be.
    pub fn load(&mut self, name: &str) -> Result<Object> {
        let oid = self.load_reported(name).map_err(|error| self.explained(error))?;
        let world = self.machine.world_mut();
        if world.host().is_confined {
            // Its caches pay in a game's thousands of files, but would be a quarter of each of thousands of small VMs.
            world.loader.compiler = Default::default();
        }
        Ok(Object::new(&self.machine, oid))
    }

    /// A new clone of the object of this name. The arguments go to its `create()`.
    pub fn clone_object(&mut self, name: &str, args: impl Arguments) -> Result<Object> {
        let mark = self.machine.mark();
        let made = args.with_values(&mut self.machine, |vm, args| {
            evaluation::attempt(vm, |vm| lifecycle::clone(vm, vm.new_string(name)?, args))
        });
        let clone = made.and_then(|made| self.outcome(made)).and_then(|oid| match oid {
            Some(oid) if self.machine.is_alive(oid) => Ok(Object::new(&self.machine, oid)),
            Some(_) => Err(Error::Destructed),
            None => Err(Error::NotFound(format!("the object {name}"))),
        });
        self.machine.release_to(mark);
        clone.map_err(|error| self.explained(error))
    }

    /// Destructs an object. From then on its handles give [`Error::Destructed`].
    pub fn destruct(&mut self, object: &Object) -> Result<()> {
        let oid = object.live_in(&self.machine)?;
        self.scoped(|vm| lifecycle::destruct(vm, oid))
    }

    /// An object's name, as `file_name` gives it: `/orc`, or `/orc#3` for a clone.
    pub fn name_of(&self, object: &Object) -> Result<String> {
        Ok(world::object_name(&self.machine, object.live_in(&self.machine)?))
    }

    /// Adds or replaces a source or a header. Objects that have its old code keep that until [`Self::reload`].
    pub fn set_source(&mut self, path: &str, text: impl AsRef<[u8]>) -> Result<()> {
        self.machine.world_mut().files.sources.insert(builder::source_path(path)?, text.as_ref().into());
        Ok(())
    }

    /// Compiles again each program that is made from one of these files, such as `/orc.lpc`, or inherits one that is.
    /// Its objects keep their handles, and their variables by name. Gives the number of those objects.
    ///
    /// A program that does not compile keeps its old code. The others are reloaded, and the first error is returned.
    pub fn reload(&mut self, files: impl IntoIterator<Item: AsRef<str>>) -> Result<usize> {
        let paths = files.into_iter().map(|file| Ok(builder::source_path(file.as_ref())?.as_str().to_owned()));
        let (changed, mark) = (paths.collect::<Result<_>>()?, self.machine.mark());
        let (mut renewed, mut failure) = (0, None);
        world::reload::reload(&mut self.machine, &changed, |vm, _, result| match result {
            Ok(count) => renewed += count,
            Err(error) => _ = failure.get_or_insert_with(|| explained(vm, error)),
        });
        self.machine.release_to(mark);
        self.outcome(Ok(()))?;
        failure.map_or(Ok(renewed), Err)
    }

    /// From now on, reloads the files that change in the VM's folders. Like a timer, that happens while a game is
    /// served, and in [`SharedVm::run`] and [`Self::run_due`].
    #[cfg(feature = "watch")]
    pub fn watch(&mut self) -> Result<()> {
        world::watch::start(&mut self.machine, &self.folders).map_err(|cause| {
            let folders: Vec<_> = self.folders.iter().map(|folder| folder.display().to_string()).collect();
            Error::Setup(format!("watch {}", folders.join(" and ")), cause)
        })
    }

    /// Sets what programs get from `read_line()`. By default there is nothing to read.
    pub fn set_input(&mut self, input: impl std::io::Read + Send + 'static) {
        self.machine.world_mut().console.set_input(Box::new(input));
    }

    /// The bytes that count against the memory limit.
    pub fn memory_used(&self) -> usize {
        self.machine.memory_used()
    }

    /// What the JIT has done so far, as text.
    pub fn stats(&mut self) -> String {
        native::stats(&mut self.machine)
    }

    /// For hauki's own tests and fuzzers: nothing checks the machine's values.
    #[doc(hidden)]
    pub fn machine(&mut self) -> &mut Machine {
        self.tidy();
        &mut self.machine
    }

    /// Runs one evaluation, on a fresh budget. Like [`Self::machine`], it is no part of the public interface.
    #[doc(hidden)]
    pub fn evaluate<T>(&mut self, job: impl FnOnce(&mut Machine) -> hauki_interp::Result<T>) -> Result<T> {
        self.tidy();
        let result = evaluation::attempt(&mut self.machine, job);
        self.outcome(result)
    }

    /// As [`Self::evaluate`], for a job whose result is no value of the machine's.
    pub(crate) fn scoped<T>(&mut self, job: impl FnOnce(&mut Machine) -> hauki_interp::Result<T>) -> Result<T> {
        let mark = self.machine.mark();
        let result = self.evaluate(job);
        self.machine.release_to(mark);
        result
    }

    /// As [`Self::load`], for a caller who leaves the reasons for a compile error to the log.
    fn load_reported(&mut self, name: &str) -> Result<Oid> {
        self.scoped(|vm| loader::load(vm, name))?.ok_or_else(|| Error::NotFound(format!("the object {name}")))
    }

    fn explained(&mut self, error: Error) -> Error {
        if let Error::Lpc(error) = error { explained(&mut self.machine, error) } else { error }
    }

    /// A result, unless the driver is stopping or its output has failed.
    fn outcome<T>(&mut self, result: hauki_interp::Result<T>) -> Result<T> {
        let world = self.machine.world_mut();
        if world.stop.is_some() || result.is_err() {
            world.jobs.finish();
        }
        match (world.stop.take(), result, world.console.flush()) {
            (Some(Stop::Output(cause)), ..) => Err(Error::Output(cause)),
            (None, Err(error), _) => Err(Error::Lpc(error)),
            (_, _, Err(cause)) => Err(Error::Output(cause)),
            (Some(Stop::Shutdown(status)), ..) => Err(Error::Shutdown(status)),
            (None, Ok(value), Ok(())) => Ok(value),
        }
    }
}

/// The compiler's reasons, if it is the cause of `error`.
fn explained(vm: &mut Machine, error: hauki_interp::Error) -> Error {
    vm.world_mut().loader.diagnostics(&error).map_or(Error::Lpc(error), Error::Compile)
}
