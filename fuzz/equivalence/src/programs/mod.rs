//! Generated LPC: a small mudlib whose functions are called round after round, while their data changes under them.

mod expressions;
mod statements;
mod writer;

use std::fmt;
use std::io::{self, Write};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hauki::{Options, Vm};
use hauki_interp::Value;
use hauki_interp::isa::Origin;
use hauki_jit::Mode;

use crate::transcript::{Transcript, describe};
use crate::{FUEL, LIMITS, Subject};
pub use writer::generate;

const ROUNDS: i32 = 24;
/// What starts a file in the printed form.
const HEADING: &str = "//// ";

/// Source files by path. In each round `/main` gets `prepare(round)` and then `step(round)`.
pub struct Mudlib(Vec<(String, String)>);

impl Mudlib {
    /// Reads the printed form.
    pub fn parse(text: &str) -> Self {
        let files = text.split(HEADING).skip(1).filter_map(|file| file.split_once('\n'));
        Self(files.map(|(path, source)| (path.into(), source.into())).collect())
    }
}

impl fmt::Display for Mudlib {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(path, source)| write!(f, "{HEADING}{path}\n{source}"))
    }
}

#[derive(Clone, Default)]
struct Console(Arc<Mutex<Vec<u8>>>);

impl Console {
    fn take(&self) -> String {
        String::from_utf8_lossy(&std::mem::take(&mut *self.0.lock().unwrap())).into_owned()
    }
}

impl Write for Console {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Subject for Mudlib {
    fn run(&self, mode: Option<Mode>) -> Result<Transcript, String> {
        let console = Console::default();
        let options = Options {
            sources: self.0.iter().map(|(path, source)| (path.clone(), source.clone().into_bytes())).collect(),
            limits: LIMITS,
            // The first poll ends the call, so fuel limits it and the clock does not.
            eval_limit: Duration::ZERO,
            jit: hauki::JitMode::Off,
            output: Box::new(console.clone()),
            log: Box::new(console.clone()),
            ..Options::default()
        };
        let mut vm = Vm::new(options).map_err(|error| error.to_string())?;
        if let Some(mode) = mode {
            hauki_jit::install(vm.machine(), mode);
        }
        let mut roots = Vec::new();
        for (path, _) in &self.0 {
            // Compiling is charged for too.
            vm.machine().set_fuel(100 * FUEL);
            let Ok(object) = vm.load(path) else {
                // The compiler refuses what is sure to fail, such as a constant index outside a literal.
                return Ok(Transcript { text: console.take(), incomparable: true, ..Transcript::default() });
            };
            let machine = vm.machine();
            roots.push(machine.pin(machine.valid_handle(object.oid())));
        }
        let main = vm.load("/main").map_err(|error| error.to_string())?.oid();

        let mut transcript = Transcript::default();
        for round in 0..ROUNDS {
            for function in ["prepare", "step"] {
                transcript.line(format_args!("# {function}({round})"));
                let mark = vm.machine().mark();
                vm.machine().set_fuel(FUEL);
                let args = [Value::small(round)];
                match vm.evaluate(|machine| machine.apply(main, machine.new_symbol(function)?, &args, Origin::Driver)) {
                    Ok(None) => transcript.line("not found"),
                    Ok(_) if function == "prepare" => {}
                    Ok(Some(result)) => transcript.outcome(vm.machine(), &Ok(result)),
                    Err(hauki::Error::Lpc(error)) => transcript.outcome(vm.machine(), &Err(error)),
                    Err(error) => transcript.line(error),
                }
                vm.machine().release_to(mark);
                vm.machine().set_fuel(FUEL);
                while let Err(hauki::Error::Lpc(error)) = vm.run_timers() {
                    transcript.error(&error);
                }
                transcript.line(console.take());
            }
            transcript.line(describe(vm.machine(), &roots));
            if transcript.incomparable {
                break;
            }
        }
        transcript.close(vm.machine())
    }
}
