//! How messages look. There is colour only on a terminal, and never under `NO_COLOR`.

use std::io::{self, Write};

use anstream::stream::RawStream;
use anstream::{AutoStream, ColorChoice};
use clap::builder::styling::{AnsiColor, Style};
use hauki::compiler::{Diagnostic, Severity};

pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const DOUBTFUL: Style = AnsiColor::Yellow.on_default().bold();

/// Styles text for one stream.
#[derive(Clone, Copy)]
pub struct Painter {
    has_colour: bool,
}

impl Painter {
    pub fn of(stream: &impl RawStream) -> Self {
        Self { has_colour: AutoStream::choice(stream) != ColorChoice::Never }
    }

    pub fn paint(self, style: Style, text: &str) -> String {
        if self.has_colour { format!("{style}{text}{style:#}") } else { text.to_owned() }
    }

    pub fn diagnostic(self, diagnostic: &Diagnostic) -> String {
        let Diagnostic { severity, line, column, .. } = *diagnostic;
        let label = |name: &str| format!(":{line}:{column}: {name}:");
        let painted = self.paint(if severity == Severity::Error { BAD } else { DOUBTFUL }, severity.name());
        diagnostic.to_string().replacen(&label(severity.name()), &label(&painted), 1)
    }
}

pub fn complain(message: &str) {
    tell(BAD, "error", message);
}

pub fn warn(message: &str) {
    tell(DOUBTFUL, "warning", message);
}

fn tell(style: Style, label: &str, message: &str) {
    writeln!(io::stderr(), "{}: {message}", Painter::of(&io::stderr()).paint(style, label)).ok();
}

/// `1 file`, `2 files`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
