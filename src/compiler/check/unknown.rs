//! Errors about unknown names, each with the nearest name that is known.

use super::Checker;
use crate::compiler::Class;
use crate::compiler::report::{Position, Reported};
use crate::compiler::suggest::nearest;
use crate::compiler::tree::Node;

impl Checker<'_, '_> {
    #[cold]
    fn unknown(&mut self, at: Position, message: String, suggest: impl FnOnce(&Self) -> Option<String>) -> Node {
        if !self.report.is_full() {
            let suggestion = suggest(self);
            self.report.unknown(at, message, suggestion);
        }
        Node::nil(at)
    }

    pub(super) fn undefined_variable(&mut self, name: &str, at: Position) -> Node {
        self.unknown(at, format!("undefined variable `{name}`"), |checker| {
            let variables = checker.frame.local_names().chain(checker.layout.variable_names());
            nearest(name, variables.chain(checker.cache.macro_names()))
        })
    }

    pub(super) fn undefined_function(&mut self, name: &str, complaint: &str, at: Position) -> Reported {
        if !self.report.is_full() && self.layout.private_function(name).is_some() {
            return self.report.error(at, format!("the inherited function `{name}` is private"));
        }
        if matches!(name, "await" | "acatch") {
            self.outside_async(name, at);
            return Reported;
        }
        if !self.host.dialect().has_efun(name) {
            return self.report.error(at, format!("{complaint} `{name}`; the options or packages leave that efun out"));
        }
        self.unknown(at, format!("{complaint} `{name}`"), |checker| {
            let own = checker.layout.function_names().chain(checker.definitions.keys().copied());
            nearest(name, own.chain(checker.efuns.names(checker.host)).chain(checker.cache.macro_names()))
        });
        Reported
    }

    pub(super) fn undefined_class(&mut self, name: &str, at: Position) -> Node {
        self.unknown(at, format!("undefined class `{name}`"), |checker| nearest(name, checker.layout.class_names()))
    }

    pub(super) fn undefined_member(&mut self, class: &Class, name: &str, at: Position) -> Node {
        self.unknown(at, format!("`{name}` is not a member of the class `{}`", class.name), |_| {
            nearest(name, class.members.iter().map(|member| &*member.0))
        })
    }
}
