//! The program's output and the driver's log.

use std::io::{self, Write};

use hauki_interp::Oid;

pub type Sink = Box<dyn Write + Send>;

pub struct Console {
    output: Sink,
    log: Sink,
    is_flushed: bool,
    /// The object whose `main()` was called. Its handle is pinned.
    pub script: Option<Oid>,
}

impl Console {
    pub fn new(output: Sink, log: Sink) -> Self {
        Self { output, log, is_flushed: true, script: None }
    }

    /// Whether the console shows what is written to this player, as a connection would.
    pub fn belongs_to(&self, player: Oid) -> bool {
        self.script == Some(player)
    }

    pub fn print(&mut self, text: &str) -> io::Result<()> {
        self.is_flushed = false;
        self.output.write_all(text.as_bytes())
    }

    #[inline]
    pub fn flush(&mut self) -> io::Result<()> {
        if !self.is_flushed {
            self.output.flush()?;
            self.is_flushed = true;
        }
        Ok(())
    }

    /// Logs `text` after the output so far. A log that cannot be written is no reason to stop, and output that cannot
    /// be flushed fails again at its next use.
    pub fn log(&mut self, text: &str) {
        self.output.flush().ok();
        self.log.write_all(text.as_bytes()).ok();
    }
}
