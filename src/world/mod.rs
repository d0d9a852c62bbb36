//! Everything around the machine: loading, the master, timers, environments, commands and the sandboxed files.
//!
//! The [`World`] is the machine's host. Whatever may run LPC is a free function that takes the machine, since LPC can
//! change any part of the world. An OID that is held across such a call must be [kept](Hosted::hold), or it could come
//! to name another object.

pub mod activity;
pub mod boot;
pub mod budget;
pub mod callbacks;
pub mod calls;
pub mod commands;
pub mod console;
pub mod evaluation;
pub mod files;
pub mod hiding;
pub mod identities;
pub mod inventory;
pub mod jobs;
pub mod layers;
pub mod lifecycle;
pub mod loader;
pub mod master;
pub mod messages;
pub mod migration;
pub mod objects;
pub mod promises;
pub mod reload;
pub mod roles;
pub mod shadows;
mod sources;
pub mod survey;
pub mod timers;
pub mod upkeep;
#[cfg(feature = "watch")]
pub mod watch;

use std::io;
use std::sync::Arc;

use hauki_interp::isa::{Intrinsic, Listing};
use hauki_interp::{BlueprintId, Entry, Error, Hooks, Machine, Oid, Result, Value};

use crate::compiler::Program;
use crate::config::Config;

pub use files::{Access, Files, MudPath};
pub use master::permit;

pub struct World {
    pub activity: activity::Activity,
    pub budget: budget::Budget,
    pub commands: commands::Commands,
    pub config: Config,
    pub console: console::Console,
    pub files: Files,
    pub hiding: hiding::Hiding,
    pub identities: identities::Identities,
    pub jobs: jobs::Jobs,
    pub layers: layers::Layers,
    pub loader: loader::Loader,
    pub master: master::Master,
    pub migrations: migration::Migrations,
    pub objects: objects::Objects,
    pub promises: promises::Promises,
    pub symbols: calls::Symbols,
    pub timers: timers::Timers,
    /// It runs a game, where an error is reported and the rest goes on.
    pub serving: bool,
    /// Whether the evaluation under way may wait for the host.
    pub may_wait: bool,
    pub uncaught_errors: u64,
    /// Why the fatal error that is under way was raised, if no program is at fault.
    pub stop: Option<Stop>,
}

pub enum Stop {
    Shutdown(i64),
    Output(io::Error),
}

impl World {
    pub const HOOKS: Hooks = Hooks {
        poll: budget::poll,
        overdraft: budget::check,
        route: calls::route,
        error: evaluation::report,
        interrupt: promises::interrupt,
        object_name,
    };

    /// The error that ends the evaluation for this reason.
    pub fn stop(&mut self, reason: Stop) -> Error {
        self.stop = Some(reason);
        Error::fatal("The driver is stopping.\n")
    }
}

/// A machine whose host is a [`World`].
pub trait Hosted {
    fn world(&self) -> &World;
    fn world_mut(&mut self) -> &mut World;
    fn is_alive(&self, oid: Oid) -> bool;
    /// The current object, unless it has been destructed.
    fn this_object(&self) -> Option<Oid>;
    /// The handle of `oid` as a temporary, which stops the OID from being reused.
    fn hold(&self, oid: Oid) -> Value;
    fn handle_or_zero(&self, oid: Option<Oid>) -> Value;
    fn handles(&self, oids: &[Oid]) -> Result<Value>;
}

impl Hosted for Machine {
    #[inline]
    fn world(&self) -> &World {
        self.host()
    }

    #[inline]
    fn world_mut(&mut self) -> &mut World {
        self.host_mut()
    }

    #[inline]
    fn is_alive(&self, oid: Oid) -> bool {
        self.object(self.valid_handle(oid)).is_some()
    }

    #[inline]
    fn this_object(&self) -> Option<Oid> {
        self.object(self.valid_handle(self.current_oid()))
    }

    #[inline]
    fn hold(&self, oid: Oid) -> Value {
        self.keep(self.valid_handle(oid))
    }

    #[inline]
    fn handle_or_zero(&self, oid: Option<Oid>) -> Value {
        oid.filter(|&oid| self.is_alive(oid)).map_or(Value::ZERO, |oid| self.valid_handle(oid))
    }

    fn handles(&self, oids: &[Oid]) -> Result<Value> {
        // A game with more objects than an array may hold must still be able to list some.
        let oids = &oids[..oids.len().min(self.limits().elements as usize)];
        self.new_array_from(oids.len(), oids.iter().map(|&oid| self.valid_handle(oid)))
    }
}

/// The program of an object: `variables[i]` describes `vm.variables(oid)[i]`.
pub fn program(vm: &Machine, oid: Oid) -> Option<&Arc<Program>> {
    vm.world().objects[oid].blueprint.as_ref().map(|blueprint| &blueprint.program)
}

/// The VTable, constants and bytecode of an object's program.
pub fn listing(vm: &Machine, oid: Oid) -> String {
    let core = Intrinsic::ALL.iter().map(|intrinsic| intrinsic.name().to_owned());
    let names: Vec<_> = core
        .chain(vm.syscalls()[Intrinsic::ALL.len()..].iter().map(|efun| format!("SYS_{}", efun.name.to_uppercase())))
        .collect();
    let syscall_name = &|id: u32| names.get(id as usize).cloned().unwrap_or_else(|| id.to_string());
    program(vm, oid)
        .map(|program| Listing { assembly: &program.assembly(), syscall_name }.to_string())
        .unwrap_or_default()
}

/// The function of this name in an object, whether or not it is public.
pub fn function<'a>(vm: &'a Machine, oid: Oid, name: &str) -> Option<&'a Entry> {
    vm.blueprint(BlueprintId(vm.moi(oid).blueprint_id))?.function(name)
}

/// As `file_name` gives it: `/lib/thing`, or `/lib/thing#3` for a clone.
pub fn object_name(vm: &Machine, oid: Oid) -> String {
    let objects = &vm.world().objects;
    let name = objects.base_name(oid);
    objects[oid]
        .clone_number
        .map_or_else(|| name.to_owned(), |number| [name, "#", itoa::Buffer::new().format(number)].concat())
}
