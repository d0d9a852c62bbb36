//! Setting up a game from its config file.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use hauki::compiler::Dialect;
use hauki::config::Config;
use hauki::{Error, Options, Vm};

use super::Failure;
use super::arguments::{DialectFlags, Serve};

pub fn serve(command: &Serve) -> Result<(), Failure> {
    let config = command.game.dialect.read_config(&command.game.config)?;
    let log = Box::new(Log::open(&config));
    let mut vm = Vm::new(Options { jit: command.jit.mode(), log, ..Options::for_game(config) })?;
    if command.watch {
        vm.watch()?;
    }
    let result = vm.boot(&command.flags).and_then(|()| vm.serve());
    if command.jit.stats {
        io::stderr().write_all(vm.stats().as_bytes()).ok();
    }
    // The process is about to end, and frees everything at once.
    std::mem::forget(vm);
    Ok(result?)
}

impl DialectFlags {
    /// Reads the config file, and prints the warnings about it.
    pub fn read_config(&self, path: &Path) -> Result<Config, Failure> {
        let dialect = self.dialect()?;
        let bytes = read(path)?;
        let (config, warnings) = Config::read(&dialect.encoding().decode(&bytes).0, dialect.clone())
            .map_err(|error| Failure::Input(format!("{}: {error}", path.display())))?;
        for warning in warnings {
            writeln!(io::stderr(), "warning: {}: {warning}", path.display()).ok();
        }
        Ok(config)
    }

    pub fn dialect(&self) -> Result<Dialect, Failure> {
        let mut dialect = Dialect::default();
        if let Some(path) = &self.local_options {
            let at_file = |error| Failure::Input(format!("{}: {error}", path.display()));
            dialect.read_local_options(&read(path)?).map_err(at_file)?;
        }
        self.without.iter().try_for_each(|package| dialect.drop_package(package)).map_err(Failure::Usage)?;
        self.macros.iter().try_for_each(|definition| dialect.predefine(definition)).map_err(Failure::Usage)?;
        self.source_encoding.iter().try_for_each(|label| dialect.set_encoding(label)).map_err(Failure::Usage)?;
        Ok(dialect)
    }
}

fn read(path: &Path) -> Result<Vec<u8>, Error> {
    fs::read(path).map_err(|cause| Error::Setup(format!("read {}", path.display()), cause))
}

/// Standard error, and the config's debug log file.
struct Log(Option<File>);

impl Log {
    fn open(config: &Config) -> Self {
        Self(config.debug_log().and_then(|path| {
            let complain = |cause| writeln!(io::stderr(), "warning: cannot write {}: {cause}", path.display());
            File::options().append(true).create(true).open(&path).map_err(complain).ok()
        }))
    }
}

impl Write for Log {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        io::stderr().write_all(bytes).ok();
        self.0.as_mut().map_or(Ok(()), |file| file.write_all(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
