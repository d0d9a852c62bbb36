//! A machine and its world.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use hauki_interp::isa::Origin;
use hauki_interp::{Machine, Oid, Setup, Value};

use crate::compiler::Diagnostic;
use crate::config::Text;
use crate::memory::Reservation;
use crate::world::boot::{self, Vital};
use crate::world::budget::Budget;
use crate::world::console::Console;
use crate::world::files::Root;
use crate::world::hiding::Hiding;
use crate::world::identities::Identities;
use crate::world::jobs;
use crate::world::loader::{self, Loader};
use crate::world::master::{self, Master};
use crate::world::survey::Survey;
use crate::world::timers::{self, Timers};
use crate::world::{self, Files, Hosted, MudPath, Stop, World, calls, commands, evaluation, upkeep};
use crate::{Error, Options, Stages, efuns, native, net};

/// An LPC virtual machine.
///
/// ```
/// let source = "int twice(int n) { return 2 * n; }";
/// let sources = vec![("/math.lpc".into(), source.into())];
/// let mut vm = hauki::Vm::new(hauki::Options { sources, ..Default::default() })?;
/// let math = vm.load("/math")?;
/// let result = vm.call(math, "twice", &[hauki::Value::small(21)])?;
/// assert_eq!(vm.machine().int(result), Some(42));
/// # Ok::<(), hauki::Error>(())
/// ```
pub struct Vm {
    machine: Machine,
    skip_waits: bool,
    survey: Survey,
}

impl Vm {
    pub fn new(options: Options) -> Result<Self, Error> {
        let Options { mut limits, jit, skip_waits, .. } = options;
        let root = options.root.map(|root| {
            Root::open(&root).map_err(|cause| Error::Setup(format!("open the folder {}", root.display()), cause))
        });
        let sources = options.sources.into_iter().map(|(path, text)| match MudPath::new(&path) {
            Some(path) => Ok((path, text.into())),
            None => Err(Error::Setup(format!("add the source {path}"), io::ErrorKind::InvalidFilename.into())),
        });
        let mut syscalls: Vec<_> = efuns::syscalls().collect();
        let is_game = !options.config.text(Text::MasterFile).is_empty();
        let world = World {
            activity: Default::default(),
            hiding: if is_game { Hiding::screening(&mut syscalls) } else { Hiding::default() },
            migrations: Default::default(),
            budget: Budget::new(options.eval_limit),
            commands: commands::Commands::new(&options.config),
            identities: Identities::new(&options.config.dialect),
            config: options.config,
            console: Console::new(options.output, options.log),
            efuns: Default::default(),
            files: Files::new(root.transpose()?, sources.collect::<Result<_, _>>()?),
            jobs: Default::default(),
            loader: Loader::new(options.include_path),
            master: Default::default(),
            net: Default::default(),
            objects: Default::default(),
            symbols: Default::default(),
            timers: Timers::new(options.heart_beat),
            serving: false,
            uncaught_errors: 0,
            stop: None,
        };
        let memory = Reservation::new(&mut limits).map_err(|cause| Error::Setup("reserve memory".into(), cause))?;
        let (memory, host) = (Box::new(memory), Box::new(world));
        let setup = Setup { limits, memory, syscalls, hooks: World::HOOKS, host };
        let mut machine = Machine::new(setup).map_err(Error::Lpc)?;
        native::install(&mut machine, jit);
        Ok(Self { machine, skip_waits, survey: Survey::default() })
    }

    /// The machine, to make and read values.
    pub fn machine(&mut self) -> &mut Machine {
        &mut self.machine
    }

    /// What the JIT has done so far, as text.
    pub fn stats(&mut self) -> String {
        native::stats(&mut self.machine)
    }

    /// The object of this name, loaded if need be. Its OID names it until it is destructed.
    pub fn load(&mut self, name: &str) -> Result<Oid, Error> {
        self.scoped(|vm| loader::load(vm, name))?.ok_or_else(|| Error::NotFound(format!("the object {name}")))
    }

    /// Puts an object in the place of the built-in master. From then on, what it does not allow is refused.
    pub fn set_master(&mut self, name: &str) -> Result<(), Error> {
        let master = self.load(name)?;
        self.scoped(|vm| Vital::Master.appoint(vm, master))
    }

    /// Loads the simul_efun object and the master that the config names.
    pub fn load_master(&mut self) -> Result<(), Error> {
        self.machine.world_mut().master = Master::Loading;
        for vital in [Vital::SimulEfuns, Vital::Master] {
            if !self.scoped(|vm| vital.load(vm))? {
                let (key, config) = (vital.setting(), &self.machine.world().config);
                let root = config.text(Text::MudlibDirectory);
                return Err(Error::NotFound(format!("the {} {} in {root}", key.name(), config.text(key))));
            }
        }
        Ok(())
    }

    /// Starts a game: loads its master and what that preloads, then calls the master's `flag()` with each of `flags`.
    /// From then on errors go to the master, and the game goes on.
    pub fn boot(&mut self, flags: &[String]) -> Result<(), Error> {
        self.load_master()?;
        self.machine.world_mut().serving = true;
        let world = self.machine.world_mut();
        world.timers.add_chore(upkeep::period(&world.config), upkeep::sweep);
        self.machine.world_mut().timers.keep_real_time();
        boot::preload(&mut self.machine);
        flags.iter().for_each(|flag| boot::tell_master(&mut self.machine, "flag", flag));
        self.outcome(Ok(()))
    }

    /// From now on, reloads each program whose source, headers or parents change in the config's mudlib.
    pub fn watch(&mut self) -> Result<(), Error> {
        let root = self.machine.world().config.mudlib_path("");
        world::watch::start(&mut self.machine, &root)
            .map_err(|cause| Error::Setup(format!("watch {}", root.display()), cause))
    }

    /// Binds the config's ports, and gives their addresses. Clients wait there until the game is served.
    pub fn listen(&mut self) -> Result<Vec<SocketAddr>, Error> {
        let world = self.machine.world_mut();
        net::ports::open(world).map(|()| world.net.ports.iter().map(|port| port.address).collect())
    }

    /// Answers requests for `/metrics` while the game is served, and gives the address that was bound.
    pub fn publish_metrics(&mut self, address: SocketAddr) -> Result<SocketAddr, Error> {
        net::ports::open_metrics(self.machine.world_mut(), address)
    }

    /// Has SIGTERM and SIGINT call the master's `crash()`, and then shut the game down. A second signal kills.
    pub fn stop_on_signals(&mut self) -> Result<(), Error> {
        net::server::stop_on_signals(&mut self.machine).map_err(|cause| Error::Setup("catch signals".into(), cause))
    }

    /// Runs a booted game until it shuts down, and then closes its connections.
    pub fn serve(&mut self) -> Result<(), Error> {
        self.listen()?;
        net::server::serve(&mut self.machine).map_err(|cause| Error::Setup("serve".into(), cause))?;
        self.outcome(Ok(()))
    }

    /// Calls a function. The result is one of the machine's temporaries: see `Heap::release_to`.
    pub fn call(&mut self, object: Oid, function: &str, args: &[Value]) -> Result<Value, Error> {
        let result = self.evaluate(|vm| {
            let name = vm.new_symbol(function)?;
            calls::call_named(vm, object, name, args, Origin::Driver)
        })?;
        result.ok_or_else(|| Error::NotFound(format!("{function}() in {}", world::object_name(&self.machine, object))))
    }

    /// Loads a script and calls its `main()`, with the master as `this_player()`, then runs the timers.
    pub fn run(&mut self, name: &str) -> Result<(), Error> {
        let missing = self.scoped(|vm| {
            let master = master::object(vm)?;
            commands::as_player(vm, Some(master), |vm| {
                let Some(script) = loader::load(vm, name)? else { return Ok(Some("the object")) };
                vm.pin(vm.valid_handle(script));
                vm.world_mut().console.script = Some(script);
                let main = vm.new_symbol("main")?;
                Ok(calls::call_named(vm, script, main, &[], Origin::Driver)?.is_none().then_some("main() in"))
            })
        })?;
        match missing {
            Some(what) => Err(Error::NotFound(format!("{what} {name}"))),
            None => self.run_timers(),
        }
    }

    /// Runs call-outs, heart beats and the callbacks of `async_*` until none is left. After an error, call it again to
    /// go on with the rest.
    pub fn run_timers(&mut self) -> Result<(), Error> {
        loop {
            let World { timers, jobs, .. } = self.machine.world_mut();
            let wait = timers.wait();
            if jobs.wait(wait.filter(|_| !self.skip_waits).unwrap_or(Duration::MAX)) {
                self.scoped(jobs::run_first)?;
                if wait != Some(Duration::ZERO) {
                    continue;
                }
            }
            let Some(wait) = self.machine.world_mut().timers.wait() else {
                if self.machine.world().jobs.are_pending() { continue } else { return Ok(()) }
            };
            if !self.skip_waits {
                std::thread::sleep(wait);
            }
            self.scoped(timers::fire_due)?;
        }
    }

    /// Whether a file compiles, and the diagnostics of it and of the parents that it is the first to need. No LPC runs,
    /// which leaves the VM unfit for anything but more checks.
    pub fn check(&mut self, file: &str) -> Result<(bool, Vec<Diagnostic>), Error> {
        let mut survey = std::mem::take(&mut self.survey);
        let verdict = self.scoped(|vm| survey.check(vm, file));
        self.survey = survey;
        verdict
    }

    /// The AST of a file, as JSON.
    pub fn ast_json(&mut self, name: &str) -> Result<String, Error> {
        self.scoped(|vm| loader::read(vm, name)?.map(|source| loader::ast_json(vm, &source)).transpose())?
            .ok_or_else(|| Error::NotFound(format!("the object {name}")))
    }

    /// The VTable, constants and bytecode of a file, and the `stages` of its functions' native code. Unless the file
    /// is loaded already no LPC runs, which leaves the VM's objects unfit for use.
    pub fn disassemble(mut self, name: &str, stages: &Stages) -> Result<String, Error> {
        self.machine.world_mut().loader.compile_only = true;
        let oid = self.load(name)?;
        let blueprint = self.machine.blueprint(hauki_interp::BlueprintId(self.machine.moi(oid).blueprint_id));
        if let (Some(wanted), Some(blueprint)) = (&stages.function, blueprint)
            && !blueprint.vtable.iter().any(|entry| *entry.code().name == **wanted)
        {
            return Err(Error::NotFound(format!("{wanted}() in {name}")));
        }
        let listing = world::listing(&self.machine, oid);
        Ok(listing + &native::dump(&mut self.machine, oid, stages))
    }

    /// As [`Self::evaluate`], for a job whose result is no value of the machine's.
    fn scoped<T>(&mut self, job: impl FnOnce(&mut Machine) -> hauki_interp::Result<T>) -> Result<T, Error> {
        let mark = self.machine.mark();
        let result = self.evaluate(job);
        self.machine.release_to(mark);
        result
    }

    /// Runs one evaluation, on a fresh budget.
    fn evaluate<T>(&mut self, job: impl FnOnce(&mut Machine) -> hauki_interp::Result<T>) -> Result<T, Error> {
        let result = evaluation::attempt(&mut self.machine, job);
        self.outcome(result)
    }

    /// A result, unless the driver is stopping or its output has failed.
    fn outcome<T>(&mut self, result: hauki_interp::Result<T>) -> Result<T, Error> {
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
