//! `hauki repl`.

mod editor;

use std::io::{self, IsTerminal, Write};
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use clap::Args;
use hauki::compiler::Severity;
use hauki::{Error, Options, Session, Vm};

use super::mudlib::Mudlib;
use super::style::{self, Painter, count};
use super::{Failure, print, run};
use editor::Editor;

pub const EXAMPLES: &str = "\
Examples:
  hauki repl                           Try things out. The working directory is the mudlib
  hauki repl --config game/config      With a game's master, simul_efuns and headers
  echo 'ctime(0)' | hauki repl";

const COMMANDS: [&str; 4] = ["help", "list", "quit", "wait"];

const HELP: &str = "\
Type an expression to see its value, which is then `_`, or any statement, variable, function, class, inherit or #define.
Tab completes a name, Ctrl-R searches the history, and Ctrl-C drops a line or stops what is running.

  :help EFUN        Describe an efun
  :list             Show the declarations that are in force
  :wait [SECONDS]   Let call-outs and heart beats run, for that long or until none is left
  :quit             Leave, as Ctrl-D does
";

#[derive(Args)]
pub struct Repl {
    #[command(flatten)]
    mudlib: Mudlib,
}

impl Repl {
    pub fn perform(&self) -> Result<(), Failure> {
        let screen = Screen::default();
        let mut options = Options { output: Box::new(screen.clone()), ..self.mudlib.options(&self.mudlib.config()?) };
        options.root.get_or_insert(".".into());
        let mut vm = Vm::new(options)?;
        if self.mudlib.config.is_some() {
            vm.load_master()?;
        }
        let mut prompt =
            Prompt { interrupted: vm.interrupt_flag(), vm, screen, session: Session::default(), failures: 0 };
        if io::stdin().is_terminal() { prompt.converse() } else { prompt.follow() }
    }
}

fn is_unfinished(text: &str) -> bool {
    command_in(text).is_none() && Session::is_unfinished(text)
}

/// The name and the argument of a line such as `:wait 2`.
fn command_in(text: &str) -> Option<(&str, &str)> {
    let command = text.trim().strip_prefix(':').filter(|rest| !rest.starts_with(':'))?;
    Some(command.split_once(char::is_whitespace).map_or((command, ""), |(name, rest)| (name, rest.trim())))
}

/// Standard output, and whether a program has left a line unfinished there.
#[derive(Clone, Default)]
struct Screen(Arc<AtomicBool>);

impl Screen {
    fn end_line(&self) -> Result<(), Failure> {
        if self.0.swap(false, Ordering::Relaxed) { print("\n") } else { Ok(()) }
    }
}

impl Write for Screen {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        bytes.last().inspect(|&&last| self.0.store(last != b'\n', Ordering::Relaxed));
        io::stdout().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}

struct Prompt {
    vm: Vm,
    screen: Screen,
    session: Session,
    /// By Ctrl-C.
    interrupted: Arc<AtomicBool>,
    failures: usize,
}

impl Prompt {
    fn converse(&mut self) -> Result<(), Failure> {
        let unusable = |cause| Failure::Input(format!("cannot use the terminal: {cause}"));
        let mut editor = Editor::new().map_err(unusable)?;
        run::interrupt_on_ctrl_c(&mut self.vm)?;
        print(concat!("hauki ", env!("CARGO_PKG_VERSION"), ". Type :help for help.\n"))?;
        while let Some(text) = editor.read(Session::names(&mut self.vm)).map_err(unusable)? {
            self.interrupted.store(false, Ordering::Relaxed);
            if self.take(&text)?.is_break() {
                break;
            }
            // The prompt would wipe it out.
            self.screen.end_line()?;
        }
        Ok(())
    }

    /// Takes its inputs from a pipe or a file.
    fn follow(&mut self) -> Result<(), Failure> {
        let mut text = String::new();
        loop {
            let read = io::stdin().read_line(&mut text);
            let has_ended = read.map_err(|cause| Error::Setup("read standard input".into(), cause))? == 0;
            let input = text.trim_start_matches('\u{feff}');
            if !has_ended && is_unfinished(input) {
                continue;
            }
            if self.take(input)?.is_break() || has_ended {
                break;
            }
            text.clear();
        }
        match self.failures {
            0 => Ok(()),
            failures => Err(Failure::Input(format!("{} failed", count(failures, "input")))),
        }
    }

    fn take(&mut self, text: &str) -> Result<ControlFlow<()>, Failure> {
        let done = match command_in(text) {
            None if text.trim().is_empty() => Ok(()),
            None => self.enter(text),
            Some(("quit" | "q", _)) => return Ok(ControlFlow::Break(())),
            Some(("help", "")) => print(HELP),
            Some(("help", efun)) => Session::describe(efun)
                .ok_or_else(|| Failure::Usage(format!("there is no efun `{efun}`")))
                .and_then(print),
            Some(("list", _)) => print(self.session.listing()),
            Some(("wait", "")) => self.wait(None),
            Some(("wait", time)) => self.wait(Some(time)),
            Some((name, _)) => Err(Failure::Usage(format!("there is no command `:{name}`; try :help"))),
        };
        self.survive(done)?;
        self.vm.run_due();
        Ok(ControlFlow::Continue(()))
    }

    /// Reports a failure, unless it ends the session.
    fn survive(&mut self, result: Result<(), Failure>) -> Result<(), Failure> {
        match result {
            Ok(()) | Err(Failure::Vm(Error::Shutdown(_) | Error::Output(_))) => return result,
            Err(Failure::Vm(error)) => style::complain(&Session::explain(&error)),
            Err(Failure::Usage(message) | Failure::Input(message)) => style::complain(&message),
        }
        self.failures += 1;
        Ok(())
    }

    fn enter(&mut self, text: &str) -> Result<(), Failure> {
        let (diagnostics, outcome) = self.session.enter(&mut self.vm, text);
        for diagnostic in &diagnostics {
            io::stderr().write_all(Painter::of(&io::stderr()).diagnostic(diagnostic).as_bytes()).ok();
        }
        self.failures += usize::from(diagnostics.iter().any(|each| each.severity == Severity::Error));
        outcome?.map_or(Ok(()), |value| self.screen.end_line().and_then(|()| print(value + "\n")))
    }

    /// Runs timers for this long, or until none is left.
    fn wait(&mut self, seconds: Option<&str>) -> Result<(), Failure> {
        /// How soon Ctrl-C is noticed.
        const NAP: Duration = Duration::from_millis(50);
        let time = seconds.map_or(Ok(Duration::MAX), run::seconds).map_err(|why| Failure::Usage(why.into()))?;
        let started = Instant::now();
        while let Some(next) = self.vm.run_due() {
            let left = time.saturating_sub(started.elapsed());
            if left.is_zero() || self.interrupted.load(Ordering::Relaxed) {
                break;
            }
            std::thread::sleep(next.min(left).min(NAP));
        }
        Ok(())
    }
}
