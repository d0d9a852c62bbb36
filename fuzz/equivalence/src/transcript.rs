//! All that can be seen of a run, as text.

use std::collections::HashMap;
use std::fmt::Write;

use hauki_interp::{BlueprintId, Error, ErrorKind, Machine, Value, View};

use crate::Tally;

#[derive(Default)]
pub struct Transcript {
    pub text: String,
    /// Fuel or memory ran out, or the program did not compile.
    pub incomparable: bool,
    pub tally: Tally,
}

impl Transcript {
    pub fn line(&mut self, line: impl std::fmt::Display) {
        writeln!(self.text, "{line}").expect("a string takes any text");
    }

    pub fn error(&mut self, error: &Error) {
        self.incomparable |= ["Too long evaluation", "ut of memory"].iter().any(|text| error.message.contains(text));
        self.line(format_args!("{:?} {:?}", error.kind, error.message));
        error.trace.iter().for_each(|frame| self.line(format_args!("  in {frame}")));
    }

    /// How a call from the host ended.
    pub fn outcome(&mut self, machine: &Machine, outcome: &Result<Value, Error>) {
        self.tally.calls += 1;
        match outcome {
            Ok(result) => self.line(describe(machine, &[*result])),
            Err(error) => {
                self.tally.failed_calls += usize::from(!matches!(error.kind, ErrorKind::Yield(_)));
                self.error(error);
            }
        }
    }

    /// Checks that every count is right, and that the JIT compiled all that it was given.
    pub fn close(mut self, machine: &mut Machine) -> Result<Self, String> {
        let stats = hauki_jit::stats(machine);
        if let Some(refusal) = stats.refused.first() {
            return Err(format!("the JIT refused {refusal}"));
        }
        machine.audit()?;
        (self.tally.compilations, self.tally.exits) = (stats.compilations, stats.exits.values().sum());
        Ok(self)
    }

    /// The first line in which `other` differs, after the heading that it comes under.
    pub fn difference(&self, other: &Self) -> Option<String> {
        let (ours, theirs) = (self.text.lines().chain(["the end"]), other.text.lines().chain(["the end"]));
        let mut heading = "the start";
        for (expected, actual) in ours.zip(theirs) {
            if expected != actual {
                return Some(format!("{heading}\nexpected: {expected}\n  actual: {actual}"));
            }
            heading = expected.strip_prefix("# ").unwrap_or(heading);
        }
        None
    }
}

/// The values and all that they reach, an object's variables too. What is shared is numbered in the order that it is
/// met and has a line of its own, so identity is compared and handles are not.
pub fn describe(machine: &Machine, roots: &[Value]) -> String {
    let mut walk = Walk { machine, numbers: HashMap::new(), shared: Vec::new(), text: String::new() };
    walk.list(roots);
    let mut next = 0;
    while let Some(&value) = walk.shared.get(next) {
        walk.text += &format!("\n  @{next} = {} ", machine.type_name(value));
        walk.contents(value);
        next += 1;
    }
    walk.text
}

struct Walk<'a> {
    machine: &'a Machine,
    numbers: HashMap<Value, usize>,
    shared: Vec<Value>,
    text: String,
}

impl Walk<'_> {
    fn list(&mut self, values: &[Value]) {
        for &value in values {
            let written = match self.machine.view(value) {
                _ if value == Value::NIL => write!(self.text, "nil "),
                // An int that fits must be immediate, so its form is shown.
                View::Int(n) if n != 0 && value.is_counted() => write!(self.text, "{n}L "),
                View::Int(n) => write!(self.text, "{n} "),
                View::Float(x) => write!(self.text, "{x:?} "),
                View::String(text) => write!(self.text, "{text:?} "),
                _ => {
                    let number = *self.numbers.entry(value).or_insert_with(|| {
                        self.shared.push(value);
                        self.shared.len() - 1
                    });
                    write!(self.text, "@{number} ")
                }
            };
            written.expect("a string takes any text");
        }
    }

    fn contents(&mut self, value: Value) {
        let machine = self.machine;
        match machine.view(value) {
            View::Array(values) | View::Class(values) => self.list(values),
            View::Mapping(mapping) => mapping.iter().for_each(|(key, value)| self.list(&[key, value])),
            View::Buffer(bytes) => self.text += &format!("{bytes:?}"),
            View::Object(oid) => {
                let blueprint = machine.blueprint(BlueprintId(machine.moi(oid).blueprint_id));
                self.text += &format!("{} ", blueprint.map_or("", |blueprint| &blueprint.name));
                self.list(machine.variables(oid));
            }
            View::Closure(closure) => {
                self.text += &format!("{} in slot {} ", closure.entry().code().name, closure.entry().slot);
                self.list(&[machine.valid_handle(closure.owner())]);
                self.list(closure.bound());
            }
            _ => {}
        }
    }
}
