//! Making a VM.

use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use hauki_interp::{Erased, Hooks, Limits, Machine, Setup};

use super::functions::{AsyncHostFunction, Definition, HostFunction};
use super::services::SERVICES;
use super::{Host, Vm};
use crate::config::Text;
use crate::memory::Reservation;
use crate::world::budget::Budget;
use crate::world::commands::Commands;
use crate::world::console::Console;
use crate::world::files::{Root, SourceLoader};
use crate::world::hiding::Hiding;
use crate::world::identities::Identities;
use crate::world::layers::Layers;
use crate::world::loader::Loader;
use crate::world::timers::Timers;
use crate::world::{Files, MudPath, World};
use crate::{Error, JitMode, Options, Result, efuns, native, net};

const DEFAULT_MEMORY: usize = 256 << 20;
const DEFAULT_TIME: Duration = Duration::from_secs(5);

/// Says what a [`Vm`] is to have. By default that is 256 MiB, five seconds for each call, and no way out: no files,
/// network or processes.
///
/// One that is made from [`Options`] starts with their settings, and its programs have every efun.
#[must_use]
pub struct Builder {
    options: Options,
    places: Vec<Place>,
    functions: Vec<Definition>,
    time_limit: Duration,
    time_slice: Option<Duration>,
    is_confined: bool,
}

/// Where the compiler looks for a file.
enum Place {
    Folder(PathBuf),
    Loader(SourceLoader),
}

impl Default for Builder {
    fn default() -> Self {
        let builder = Self { time_limit: DEFAULT_TIME, is_confined: true, ..Options::default().into() };
        builder.memory_limit(DEFAULT_MEMORY)
    }
}

impl From<Options> for Builder {
    fn from(options: Options) -> Self {
        let (places, functions) = Default::default();
        Self { options, places, functions, time_limit: Duration::MAX, time_slice: None, is_confined: false }
    }
}

impl Builder {
    /// Adds a source or a header, such as `/orc.lpc`. It hides any file of that path.
    pub fn source(mut self, path: impl Into<String>, text: impl Into<Vec<u8>>) -> Self {
        self.options.sources.push((path.into(), text.into()));
        self
    }

    /// Lets the compiler read a folder. Programs themselves can neither read nor write it: see [`Self::files`].
    pub fn folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.places.push(Place::Folder(folder.into()));
        self
    }

    /// Has the compiler ask `load` for sources and headers, by paths such as `/orc.lpc`. `None` means that there is no
    /// such file. Folders and loaders are tried in the order in which they were added.
    pub fn loader<T: Into<Vec<u8>>>(
        mut self,
        load: impl Fn(&str) -> io::Result<Option<T>> + Send + Sync + 'static,
    ) -> Self {
        self.places.push(Place::Loader(Box::new(move |path| {
            let text = catch_unwind(AssertUnwindSafe(|| load(path.as_str())));
            let text = text.map_err(|_| io::Error::other("the loader panicked"))??;
            Ok(text.ok_or(io::ErrorKind::NotFound)?.into().into())
        })));
        self
    }

    /// Lets programs read and write files and databases in a folder, and load sources from it. No path or link leads
    /// out of it.
    pub fn files(mut self, folder: impl Into<PathBuf>) -> Self {
        self.options.root = Some(folder.into());
        self
    }

    /// Sets every limit on memory, depth and size.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.options.limits = limits;
        self
    }

    /// Sets how many bytes all values and objects may take.
    pub fn memory_limit(mut self, bytes: usize) -> Self {
        self.options.limits.memory = bytes;
        self
    }

    /// Sets how long one call or timer may run, not counting its waits. No program can lift this, or catch its error.
    pub fn time_limit(mut self, limit: Duration) -> Self {
        self.time_limit = limit;
        self
    }

    /// Has an async call or a timer give way to the others whenever it has run for this long. They may then change
    /// what it was working on. Without slices, LPC code runs undisturbed until it waits.
    pub fn time_slice(mut self, slice: Duration) -> Self {
        self.time_slice = Some(slice);
        self
    }

    /// Sets when functions are compiled to native code.
    pub fn jit(mut self, mode: JitMode) -> Self {
        self.options.jit = mode;
        self
    }

    /// Sends what programs `write` here, and not to standard output.
    pub fn output(mut self, output: impl Write + Send + 'static) -> Self {
        self.options.output = Box::new(output);
        self
    }

    /// Sends the compiler's messages, and errors in timers, here and not to standard error.
    pub fn log(mut self, log: impl Write + Send + 'static) -> Self {
        self.options.log = Box::new(log);
        self
    }

    /// Gives programs a function that they call like an efun. The compiler checks each call against the closure's
    /// types. An `Err` or a panic becomes an LPC error.
    pub fn function<Shape>(mut self, name: &'static str, function: impl HostFunction<Shape>) -> Self {
        self.functions.push(function.define(name));
        self
    }

    /// As [`Self::function`], for a closure that gives a future. The calling LPC code waits for its output, while the
    /// VM runs other calls. Only an async call or a timer can wait.
    pub fn async_function<Shape>(mut self, name: &'static str, function: impl AsyncHostFunction<Shape>) -> Self {
        self.functions.push(function.define(name));
        self
    }

    /// Makes the VM. Nothing is compiled until it is loaded.
    pub fn build(self) -> Result<Vm> {
        let Self { options, is_confined, .. } = self;
        let Options { mut limits, jit, skip_waits, .. } = options;
        let sources = options.sources.into_iter().map(|(path, text)| Ok((source_path(&path)?, text.into())));
        let mut files = Files::new(options.root.as_deref().map(open).transpose()?, sources.collect::<Result<_>>()?);
        let mut folders = Vec::from_iter(options.root);
        for place in self.places {
            files.loaders.push(match place {
                Place::Loader(loader) => loader,
                Place::Folder(folder) => {
                    let root = open(&folder)?;
                    folders.push(folder);
                    root.into_loader()
                }
            });
        }
        let mut syscalls: Vec<_> = efuns::syscalls().collect();
        let mut host = Host { is_confined, ..Host::default() };
        host.waits.slice = self.time_slice;
        self.functions.into_iter().try_for_each(|function| host.functions.add(function, &mut syscalls))?;
        let is_game = !options.config.text(Text::MasterFile).is_empty();
        let mut world = World {
            activity: Default::default(),
            hiding: if is_game { Hiding::screening(&mut syscalls) } else { Hiding::default() },
            layers: Layers {
                net: Erased::new(Box::new(net::Net::default())),
                efuns: Erased::new(Box::new(efuns::State::default())),
                host: Erased::new(Box::new(host)),
                services: &SERVICES,
            },
            migrations: Default::default(),
            budget: Budget::new(options.eval_limit),
            commands: Commands::new(&options.config),
            identities: Identities::new(&options.config.dialect),
            config: options.config,
            console: Console::new(options.output, options.log),
            files,
            jobs: Default::default(),
            loader: Loader::new(options.include_path),
            master: Default::default(),
            objects: Default::default(),
            promises: Default::default(),
            symbols: Default::default(),
            timers: Timers::new(options.heart_beat),
            serving: false,
            may_wait: false,
            uncaught_errors: 0,
            stop: None,
        };
        world.budget.ceiling = self.time_limit;
        let memory = Reservation::new(&mut limits).map_err(|cause| Error::Setup("reserve memory".into(), cause))?;
        let (memory, host) = (Box::new(memory), Box::new(world));
        let hooks = Hooks { poll: super::waits::poll, ..World::HOOKS };
        let mut machine = Machine::new(Setup { limits, memory, syscalls, hooks, host })?;
        native::install(&mut machine, jit);
        Ok(Vm { machine, background: Default::default(), folders, skip_waits, survey: Default::default() })
    }
}

fn open(folder: &Path) -> Result<Root> {
    Root::open(folder).map_err(|cause| Error::Setup(format!("open the folder {}", folder.display()), cause))
}

pub(super) fn source_path(path: &str) -> Result<MudPath> {
    MudPath::new(path)
        .ok_or_else(|| Error::Setup(format!("use the source {path}"), io::ErrorKind::InvalidFilename.into()))
}
