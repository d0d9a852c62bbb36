//! Setting up a game from its config file.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use hauki::compiler::Dialect;
use hauki::config::Config;
use hauki::{Error, Options, Vm};
use tracing::Level;
use tracing_subscriber::fmt::writer::{BoxMakeWriter, MakeWriterExt};

use super::Failure;
use super::arguments::{DialectFlags, Serve};

pub fn serve(command: &Serve) -> Result<(), Failure> {
    let config = command.game.dialect.read_config(&command.game.config)?;
    start_logging(&config, command.log_level);
    let kinds: Vec<_> = config.ports.iter().map(|port| (port.kind, port.tls.is_some())).collect();
    let mut vm = Vm::new(Options { jit: command.jit.mode(), log: Box::new(GameLog), ..Options::for_game(config) })?;
    vm.stop_on_signals()?;
    for (address, (kind, tls)) in vm.listen()?.into_iter().zip(kinds) {
        tracing::info!(?kind, tls, "listening on {address}");
    }
    if let Some(address) = command.metrics {
        tracing::info!("metrics at http://{}/metrics", vm.publish_metrics(address)?);
    }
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

/// Logs to standard error, and to the config's debug log file.
fn start_logging(config: &Config, level: Level) {
    let file = config.debug_log().and_then(|path| {
        let complain = |cause| writeln!(io::stderr(), "warning: cannot write {}: {cause}", path.display());
        File::options().append(true).create(true).open(&path).map_err(complain).ok()
    });
    let writer = match file {
        Some(file) => BoxMakeWriter::new(io::stderr.and(file)),
        None => BoxMakeWriter::new(io::stderr),
    };
    let format = tracing_subscriber::fmt().with_target(false).log_internal_errors(false);
    format.with_max_level(level).with_writer(writer).init();
}

/// Makes an event of each thing that the VM logs.
struct GameLog;

impl Write for GameLog {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match String::from_utf8_lossy(bytes).trim_end_matches('\n') {
            text if text.starts_with("error") => tracing::error!("{text}"),
            text if text.starts_with("warning") => tracing::warn!("{text}"),
            text => tracing::info!("{text}"),
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
