//! The options `DEBUG` and `PROFILE_FUNCTIONS`, under which each function tells the driver when it starts and ends.
//! Without them no code is added, so calls pay nothing for tracing and profiling.

use hauki_interp::isa::Intrinsic;

use super::Checker;
use crate::compiler::report::Position;
use crate::compiler::tree::{Kind, LocalId, Node, Statement, Storage};
use crate::compiler::{Dialect, Type};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Probes {
    None,
    Calls,
    /// The driver can also read the arguments and locals, which therefore live in cells.
    Variables,
}

impl Probes {
    pub fn of(dialect: &Dialect) -> Self {
        match [dialect.has("DEBUG"), dialect.has("PROFILE_FUNCTIONS")] {
            [true, _] => Self::Variables,
            [_, true] => Self::Calls,
            _ => Self::None,
        }
    }
}

impl Checker<'_, '_> {
    /// Adds the probes to the body of a function whose parameters, and nothing else, are in scope.
    pub(super) fn probe(&mut self, block: &mut Vec<Statement>, at: Position) {
        if self.probes == Probes::None {
            return;
        }
        let mut arguments = Vec::new();
        if self.probes == Probes::Variables {
            for locals in [self.frame.locals_in_scope().collect(), self.frame.declared.clone()] {
                let references = locals.into_iter().map(|local| self.reference_to(local, at)).collect();
                arguments.push(Node::intrinsic(Intrinsic::ArrayAlloc, references, Type::ARRAY, at));
            }
        }
        block.insert(0, Statement::Evaluate(self.call_efun_named("__enter", arguments, at)));
        block.push(Statement::Evaluate(self.probe_result(Node::int(0, at))));
    }

    /// What a function returns.
    pub(super) fn probe_result(&mut self, value: Node) -> Node {
        let at = value.at;
        if self.probes == Probes::None { value } else { self.call_efun_named("__leave", vec![value], at) }
    }

    fn reference_to(&mut self, local: LocalId, at: Position) -> Node {
        self.frame.give_cell(local);
        Node::new(Kind::Reference(Node::local(local, at).into()), Type::MIXED, at)
    }

    /// Where a local that the program declares is kept.
    pub(super) fn declared_storage(&self) -> Storage {
        if self.probes == Probes::Variables { Storage::Cell } else { Storage::Plain }
    }
}
