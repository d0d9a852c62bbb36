//! `hauki serve`.

use std::fs::File;
use std::io::{self, Write};
use std::net::SocketAddr;
use std::path::PathBuf;

use clap::Args;
use hauki::config::Config;
use hauki::{Options, Vm};
use tracing::Level;
use tracing_subscriber::fmt::writer::{BoxMakeWriter, MakeWriterExt};

use super::jit::Jit;
use super::mudlib::DialectFlags;
use super::{Failure, style};

pub const EXAMPLES: &str = "\
Examples:
  hauki serve game/config --watch                      Reload files as they are saved
  hauki serve mudos.cfg --local-options local_options  Run a game that needs its own build of FluffOS";

#[derive(Args)]
pub struct Serve {
    /// A FluffOS config file
    config: PathBuf,
    /// Call flag(FLAG) in the master once the game has been loaded
    #[arg(short = 'f', long = "flag", value_name = "FLAG")]
    flags: Vec<String>,
    /// Reload each source, header or parent that changes into the live objects, which keep their variables
    #[arg(long)]
    watch: bool,
    /// Answer Prometheus at this address, such as 127.0.0.1:9100
    #[arg(long, value_name = "ADDRESS")]
    metrics: Option<SocketAddr>,
    /// The least that is logged: error, warn, info, or debug to see each connection
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    log_level: tracing::Level,
    #[command(flatten)]
    dialect: DialectFlags,
    #[command(flatten)]
    jit: Jit,
}

impl Serve {
    pub fn perform(&self) -> Result<(), Failure> {
        let config = self.dialect.read_config(&self.config)?;
        start_logging(&config, self.log_level);
        let kinds: Vec<_> = config.ports.iter().map(|port| (port.kind, port.tls.is_some())).collect();
        let mut vm = Vm::new(Options { jit: self.jit.mode(), log: Box::new(GameLog), ..Options::for_game(config) })?;
        vm.stop_on_signals()?;
        for (address, (kind, tls)) in vm.listen()?.into_iter().zip(kinds) {
            tracing::info!(?kind, tls, "listening on {address}");
        }
        if let Some(address) = self.metrics {
            tracing::info!("metrics at http://{}/metrics", vm.publish_metrics(address)?);
        }
        if self.watch {
            vm.watch()?;
        }
        self.jit.observe(vm, |vm| vm.boot(&self.flags).and_then(|()| vm.serve()))
    }
}

/// Logs to standard error, and to the config's debug log file.
fn start_logging(config: &Config, level: Level) {
    let file = config.debug_log().and_then(|path| {
        let complain = |cause| style::warn(&format!("cannot write {}: {cause}", path.display()));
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
