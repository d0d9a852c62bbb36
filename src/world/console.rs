//! The program's input and output, and the driver's log.

use std::io::{self, BufRead, BufReader, Read, Write};

use hauki_interp::{Machine, Oid};

use super::{Hosted, commands};

pub type Sink = Box<dyn Write + Send>;

pub struct Console {
    output: Sink,
    log: Sink,
    is_flushed: bool,
    input: Option<BufReader<Box<dyn Read + Send>>>,
    lines_read: u64,
    /// The object whose `main()` was called. Its handle is pinned.
    pub script: Option<Oid>,
}

impl Console {
    pub fn new(output: Sink, log: Sink) -> Self {
        Self { output, log, is_flushed: true, input: None, lines_read: 0, script: None }
    }

    /// Whether the console shows what is written to this player, as a connection would.
    pub fn belongs_to(&self, player: Oid) -> bool {
        self.script == Some(player)
    }

    pub fn set_input(&mut self, input: Box<dyn Read + Send>) {
        self.input = Some(BufReader::new(input));
    }

    /// Whether reading a line may have to wait, perhaps for someone who has yet to see the output.
    pub fn may_wait(&self) -> bool {
        self.input.as_ref().is_some_and(|input| !input.buffer().contains(&b'\n'))
    }

    /// The next line of input, without its end. It may have `most` bytes.
    pub fn read_line(&mut self, most: usize) -> Result<Option<String>, String> {
        let (Some(input), mut line) = (&mut self.input, String::new()) else { return Ok(None) };
        self.lines_read += 1;
        let length = input.take(most as u64 + 2).read_line(&mut line);
        if length.map_err(|error| format!("line {}: {error}", self.lines_read))? == 0 {
            return Ok(None);
        }
        line.truncate(line.lines().next().map_or(0, str::len));
        if self.lines_read == 1 && line.starts_with('\u{feff}') {
            line.remove(0);
        }
        Ok(Some(line))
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

/// Runs `job` with an object as the player, whose messages go to the console from now on.
pub fn as_script<T>(vm: &mut Machine, oid: Oid, job: impl FnOnce(&mut Machine) -> T) -> T {
    vm.pin(vm.valid_handle(oid));
    if let Some(earlier) = vm.world_mut().console.script.replace(oid) {
        let handle = vm.valid_handle(earlier);
        vm.unpin(handle);
    }
    commands::as_player(vm, Some(oid), job)
}
