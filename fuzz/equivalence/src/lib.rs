//! Generates programs from bytes, and checks that the JIT runs them as the interpreter does.

mod bytecode;
mod choices;
mod programs;
mod transcript;

use std::fmt::{self, Display};

use hauki_interp::Limits;
use hauki_jit::Mode;

use choices::Choices;
pub use programs::Mudlib;
use transcript::Transcript;

/// Small, so that programs reach them.
const LIMITS: Limits = Limits {
    memory: 16 << 20,
    native_code: 256 << 20,
    objects: 256,
    call_depth: 100,
    nested_calls: 12,
    native_stack: 1 << 20,
    string_bytes: 400,
    buffer_bytes: 400,
    elements: 80,
    keys: 80,
};

/// The fuel for one call from the host.
const FUEL: i64 = 100_000;

/// A kind of generated program.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Target {
    /// Verified bytecode, on a bare machine
    Bytecode,
    /// LPC source, on a whole VM
    Programs,
}

/// A program that can run in either tier.
pub trait Subject: Display {
    /// Runs it on a new machine, with a JIT if there is a mode. Fails if that leaves the machine unsound.
    fn run(&self, mode: Option<Mode>) -> Result<Transcript, String>;

    /// Runs it in both tiers. Gives `None` if it does not compile, or runs out of fuel or memory.
    fn compare(&self, mode: Mode) -> Result<Option<Tally>, String> {
        let expected = self.run(None).map_err(|fault| format!("in the interpreter: {fault}"))?;
        if expected.incomparable {
            return Ok(None);
        }
        let actual = self.run(Some(mode)).map_err(|fault| format!("in {mode:?}: {fault}"))?;
        match expected.difference(&actual) {
            // Where those run out is the one thing in which the tiers may differ.
            _ if actual.incomparable => Ok(None),
            Some(difference) => Err(format!("{mode:?} differs from the interpreter at {difference}")),
            None => Ok(Some(actual.tally)),
        }
    }
}

/// How much a run has tested.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub calls: usize,
    pub failed_calls: usize,
    pub compilations: usize,
    pub exits: u64,
}

impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.calls += other.calls;
        self.failed_calls += other.failed_calls;
        self.compilations += other.compilations;
        self.exits += other.exits;
    }
}

/// A program, and the mode to try it in.
pub struct Case {
    mode: Mode,
    subject: Box<dyn Subject>,
}

impl Case {
    /// As [`Subject::compare`].
    pub fn check(&self) -> Result<Option<Tally>, String> {
        self.subject.compare(self.mode)
    }

    /// The transcript of the interpreter's run.
    pub fn interpret(&self) -> Result<String, String> {
        Ok(self.subject.run(None)?.text)
    }
}

impl Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "// {:?}\n{}", self.mode, self.subject)
    }
}

impl Target {
    /// Any bytes make a case, and fewer make a smaller one.
    pub fn generate(self, input: &[u8]) -> Case {
        let mut choices = Choices::new(input);
        let mode = match choices.below(8) {
            6 => Mode::Always,
            7 => Mode::Inline,
            _ => Mode::Stress(choices.below(256) as u64),
        };
        // Enough for what is called in each round to get hot by the middle of the run.
        let repeats = if mode == Mode::Inline { 40 } else { 1 };
        let subject: Box<dyn Subject> = match self {
            Self::Bytecode => Box::new(bytecode::generate(&mut choices, repeats)),
            Self::Programs => Box::new(programs::generate(&mut choices, repeats)),
        };
        Case { mode, subject }
    }

    /// # Panics
    /// With the program, if the tiers differ on it.
    pub fn assert_equivalent(self, input: &[u8]) {
        let case = self.generate(input);
        if let Err(finding) = case.check() {
            panic!("\n{case}\n{finding}");
        }
    }
}

/// The input that a seed stands for.
pub fn seeded_input(seed: u64) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..2048).map(|_| random.u8(..)).collect()
}
