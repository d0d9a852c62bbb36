//! Operations on constant strings, worked out once. Inlining makes many: `query("stats/str")` splits its key.
//!
//! The walk only borrows the machine, so it leaves questions that are answered before the next walk.

use foldhash::HashMap;
use hauki_interp::native::Kind;
use hauki_interp::{Machine, Value, View};
use smallvec::SmallVec;

use super::Builder;
use crate::ssa::{Rep, Val};

/// An answer can raise new questions, and each round of them takes a walk.
const ROUNDS: usize = 4;
const LONGEST_TEXT: usize = 256;
const MOST_ELEMENTS: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Question {
    Syscall(u32),
    Sum,
}

type Operands = SmallVec<[Value; 4]>;

#[derive(Clone)]
enum Answer {
    Constant(Value),
    /// A new array of constants.
    Array(Operands),
}

#[derive(Default)]
pub(super) struct Foresight {
    rounds: usize,
    open: Vec<(Question, Operands)>,
    /// The values are temporaries.
    answers: HashMap<(Question, Operands), Option<Answer>>,
}

/// `value` in the form that a constant has, if it can be one.
fn as_constant(machine: &Machine, value: Value) -> Option<Value> {
    match machine.view(value) {
        View::String(text) if text.len() <= LONGEST_TEXT => Some(machine.keep(machine.intern(value))),
        View::Int(_) | View::Float(_) => Some(value),
        _ => None,
    }
}

impl Foresight {
    /// Answers the open questions, and says whether another walk would gain from it.
    pub fn answer(&mut self, machine: &mut Machine) -> bool {
        self.rounds += usize::from(!self.open.is_empty());
        let mut gains = false;
        for (question, operands) in self.open.drain(..) {
            let result = match question {
                Question::Syscall(id) => machine.foresee(id, &operands),
                Question::Sum => machine.new_sum(operands[0], &operands[1..]).ok(),
            };
            let answer = result.and_then(|result| match machine.array(result) {
                Some(elements) if elements.len() <= MOST_ELEMENTS => {
                    elements.iter().map(|&each| as_constant(machine, each)).collect::<Option<_>>().map(Answer::Array)
                }
                _ => as_constant(machine, result).map(Answer::Constant),
            });
            gains |= answer.is_some();
            self.answers.insert((question, operands), answer);
        }
        gains
    }
}

impl Builder<'_, '_> {
    /// The string or small int that `value` always is.
    pub(super) fn known_value(&self, value: Val) -> Option<Value> {
        match self.rep(value) {
            Rep::Int => Value::try_small(self.graph.constant(value)?),
            _ => self.known_text(value).filter(|text| text.len() <= LONGEST_TEXT).map(|_| self.constants[&value]),
        }
    }

    pub(super) fn known_text(&self, value: Val) -> Option<&str> {
        self.machine.str(*self.constants.get(&value)?)
    }

    /// The result of an operation, if its operands are constants and an earlier walk has asked for it.
    pub(super) fn foresee(&mut self, question: Question, operands: &[Val]) -> Option<Val> {
        let key = (question, operands.iter().map(|&operand| self.known_value(operand)).collect::<Option<_>>()?);
        let foresight = &mut self.lessons.foresight;
        let Some(answer) = foresight.answers.get(&key).cloned() else {
            if foresight.rounds < ROUNDS && self.path.alive {
                foresight.answers.insert(key.clone(), None);
                foresight.open.push(key);
            }
            return None;
        };
        let mut held = |value: Value| {
            self.hold(value);
            self.constant(value)
        };
        match answer? {
            Answer::Constant(value) => Some(held(value)),
            Answer::Array(elements) => {
                let elements: Vec<_> = elements.into_iter().map(held).collect();
                self.allocate(Kind::Array, &elements)
            }
        }
    }
}
