//! Positions in the files of one compilation, and the diagnostics that point at them.

use std::sync::Arc;

use serde::{Serialize, Serializer};

use super::{Diagnostic, Diagnostics, Severity, Source, limits};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Position {
    /// An index into [`Report::files`].
    pub file: u16,
    pub line: u32,
    pub offset: u32,
}

impl Serialize for Position {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u32(self.line)
    }
}

/// One reading of a file.
pub struct Inclusion {
    pub source: Source,
    pub included_at: Option<Position>,
}

/// Proof that an error has been reported.
#[derive(Clone, Copy, Debug)]
pub struct Reported;

#[derive(Default)]
pub struct Report {
    pub files: Vec<Inclusion>,
    /// Set by `#pragma no_warnings`.
    pub quiet: bool,
    diagnostics: Vec<Diagnostic>,
    errors: usize,
}

/// How much of a long line is shown on each side of the caret.
const EXCERPT_BYTES: usize = 160;

impl Report {
    pub fn error(&mut self, at: Position, message: impl Into<String>) -> Reported {
        if !self.is_full() {
            self.errors += 1;
            self.add(Severity::Error, at, message.into());
        }
        Reported
    }

    /// An error about an unknown name.
    pub fn unknown(&mut self, at: Position, message: String, suggestion: Option<String>) -> Reported {
        let earlier = self.diagnostics.len();
        self.error(at, message);
        if let Some(added) = self.diagnostics.get_mut(earlier) {
            added.suggestion = suggestion;
        }
        Reported
    }

    /// Adds to the latest error.
    pub fn suggest(&mut self, suggestion: Option<String>) {
        if let Some(latest) = self.diagnostics.last_mut().filter(|latest| latest.suggestion.is_none()) {
            latest.suggestion = suggestion;
        }
    }

    pub fn warning(&mut self, at: Position, message: impl Into<String>) {
        if !self.quiet && self.diagnostics.len() - self.errors < limits::WARNINGS {
            self.add(Severity::Warning, at, message.into());
        }
    }

    pub fn errors(&self) -> usize {
        self.errors
    }

    pub fn is_full(&self) -> bool {
        self.errors >= limits::ERRORS
    }

    pub fn path(&self, at: Position) -> &Arc<str> {
        &self.files[usize::from(at.file)].source.path
    }

    pub fn finish(self) -> Diagnostics {
        Diagnostics(self.diagnostics)
    }

    fn add(&mut self, severity: Severity, at: Position, message: String) {
        let file = &self.files[usize::from(at.file)];
        let (before, after) = file.source.text.split_at((at.offset as usize).min(file.source.text.len()));
        let before = &before[memchr::memrchr(b'\n', before).map_or(0, |newline| newline + 1)..];
        let before = before.strip_prefix(super::lex::BOM).unwrap_or(before);
        let after = &after[..memchr::memchr2(b'\n', b'\r', after).unwrap_or(after.len())];
        let mut included_from: Vec<_> =
            std::iter::successors(file.included_at, |at| self.files[usize::from(at.file)].included_at)
                .map(|at| (self.path(at).clone(), at.line))
                .collect();
        included_from.reverse();
        self.diagnostics.push(Diagnostic {
            severity,
            message,
            suggestion: None,
            file: file.source.path.clone(),
            line: at.line,
            column: String::from_utf8_lossy(before).chars().count() as u32 + 1,
            excerpt: (
                printable(&before[before.len().saturating_sub(EXCERPT_BYTES)..]),
                printable(&after[..after.len().min(EXCERPT_BYTES)]),
            ),
            included_from,
        });
    }
}

fn printable(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).replace(|c: char| c.is_control() && c != '\t', "\u{fffd}")
}
