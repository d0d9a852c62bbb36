//! What the JIT has done, and why code has left.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

const PLACES_SHOWN: usize = 20;

macro_rules! reasons {
    ($(#[doc = $doc:literal] $variant:ident $name:literal,)*) => {
        /// Why native code goes back to the interpreter.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Reason { $(#[doc = $doc] $variant,)* }

        impl Reason {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            pub fn description(self) -> &'static str {
                match self { $(Self::$variant => $doc.trim_ascii(),)* }
            }
        }
    };
}

reasons! {
    /// A value had a type that the operation had not met.
    Type "type",
    /// A branch or case ran that had not yet when the code was compiled.
    Unreached "unreached",
    /// A call went to an object of another blueprint, or a function came to be inherited.
    Blueprint "blueprint",
    /// A call reached another function than before.
    Callee "callee",
    /// An object in a call was destructed or shadowed.
    Object "object",
    /// A key was added to a mapping.
    Key "key",
    /// A string was not plain ASCII, or was read at its end.
    Text "text",
    /// A division had operands that were negative, or larger than before.
    Overflow "overflow",
    /// What was checked before a loop, for all its turns, did not hold.
    LoopEntry "loop-entry",
    /// An error reached a handler that had not been used.
    Catch "catch",
    /// The operation is about to fail. The interpreter raises the error.
    Error "error",
    /// An error or a wait is passing through the frame.
    Unwind "unwind",
    /// The host has stopped or suspended the evaluation.
    Poll "poll",
    /// The calls are too deep for native code.
    Depth "depth",
    /// Stress mode forced it.
    Stress "stress",
}

impl Reason {
    /// Whether an error is on its way, as opposed to the operation being tried again.
    pub(crate) fn has_error(self) -> bool {
        matches!(self, Self::Catch | Self::Unwind | Self::Poll)
    }

    /// Whether the operation that guessed has something to learn beyond what the interpreter will note.
    pub(crate) fn has_culprit(self) -> bool {
        self.is_wrong_guess() && !matches!(self, Self::Unreached | Self::Catch)
    }

    /// Whether compiling again could avoid it.
    pub(crate) fn is_wrong_guess(self) -> bool {
        !matches!(self, Self::Error | Self::Unwind | Self::Poll | Self::Depth | Self::Stress)
    }
}

/// One compilation.
#[derive(Clone, Debug)]
pub struct Compiled {
    /// The program and the function, and the line of the loop if it is entered at one.
    pub name: String,
    pub inlined: usize,
    pub instructions: usize,
    pub code_bytes: usize,
    /// On the machine's own thread.
    pub build_time: Duration,
    /// In the passes and Cranelift.
    pub compile_time: Duration,
}

/// Where in the source an operation is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub file: Arc<str>,
    pub line: u32,
    pub function: Arc<str>,
}

#[derive(Clone, Debug, Default)]
pub struct Stats {
    /// The latest, if there are very many.
    pub compiled: Vec<Compiled>,
    pub compilations: usize,
    pub compile_time: Duration,
    /// Functions that stay in the interpreter, with the cause.
    pub refused: Vec<String>,
    /// What the code that exists now counts against `Limits::native_code`.
    pub native_bytes: usize,
    pub exits: BTreeMap<Reason, u64>,
    /// The same exits by the operation that caused them, if an observer has asked.
    pub places: BTreeMap<(Place, Reason), u64>,
}

/// Adds to a list that keeps the latest.
fn log<T>(list: &mut Vec<T>, entry: T) {
    const KEPT: usize = 1024;
    if list.len() == 2 * KEPT {
        list.drain(..KEPT);
    }
    list.push(entry);
}

impl Stats {
    pub(crate) fn refuse(&mut self, name: &str, cause: impl fmt::Display) {
        log(&mut self.refused, format!("{name}: {cause}"));
    }

    pub(crate) fn add(&mut self, compiled: Compiled) {
        self.compilations += 1;
        self.compile_time += compiled.build_time + compiled.compile_time;
        log(&mut self.compiled, compiled);
    }
}

impl fmt::Display for Stats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ms = |time: Duration| time.as_secs_f64() * 1000.0;
        writeln!(
            f,
            "compiled: {} functions and loops, compile time {:.1} ms",
            self.compilations,
            ms(self.compile_time)
        )?;
        for each in &self.compiled {
            let Compiled { name, inlined, instructions, code_bytes, .. } = each;
            let (build, compile) = (ms(each.build_time), ms(each.compile_time));
            writeln!(
                f,
                "  {name}: {inlined} inlined, {instructions} instructions, {code_bytes} bytes, {build:.2} + {compile:.2} ms"
            )?;
        }
        self.refused.iter().try_for_each(|refusal| writeln!(f, "  not compiled: {refusal}"))?;
        writeln!(f, "side exits: {}", self.exits.values().sum::<u64>())?;
        self.exits.iter().try_for_each(|(reason, count)| writeln!(f, "  {}: {count}", reason.name()))?;
        let mut places: Vec<_> = self.places.iter().collect();
        places.sort_by_key(|place| std::cmp::Reverse(place.1));
        if !places.is_empty() {
            writeln!(f, "most frequent:")?;
        }
        places.into_iter().take(PLACES_SHOWN).try_for_each(|((Place { file, line, function }, reason), count)| {
            writeln!(f, "  {count} in {function}() at {file}:{line}, {}: {}", reason.name(), reason.description())
        })
    }
}
