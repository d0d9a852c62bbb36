//! Errors and warnings, and how they are shown.

use std::fmt;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
}

impl Severity {
    pub fn name(self) -> &'static str {
        if self == Self::Error { "error" } else { "warning" }
    }
}

#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub severity: Severity,
    pub message: String,
    /// A known name that is close to the unknown one.
    pub suggestion: Option<String>,
    pub file: Arc<str>,
    /// Counted from 1.
    pub line: u32,
    /// In characters, counted from 1.
    pub column: u32,
    /// The source line, in two parts: before the place, and from the place on.
    pub excerpt: (String, String),
    /// The `#include` directives that led to `file`, outermost first, as file and line.
    pub included_from: Vec<(Arc<str>, u32)>,
}

impl Diagnostic {
    /// An error about a whole file.
    pub fn about_file(file: &str, message: &str) -> Self {
        Self {
            severity: Severity::Error,
            message: message.to_owned(),
            suggestion: None,
            file: file.into(),
            line: 1,
            column: 1,
            excerpt: Default::default(),
            included_from: Vec::new(),
        }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (file, line) in &self.included_from {
            writeln!(f, "In file included from {file}:{line}:")?;
        }
        let severity = self.severity.name();
        let (before, after) = &self.excerpt;
        // Tabs stay tabs, so that the caret lines up at any tab width.
        let indent: String = before.chars().map(|c| if c == '\t' { c } else { ' ' }).collect();
        write!(f, "{}:{}:{}: {severity}: {}", self.file, self.line, self.column, self.message)?;
        match &self.suggestion {
            Some(name) => writeln!(f, "; did you mean `{name}`?")?,
            None => writeln!(f)?,
        }
        if before.is_empty() && after.is_empty() {
            return Ok(());
        }
        writeln!(f, "{:5} | {before}{after}", self.line)?;
        writeln!(f, "{:width$} | {indent}^", "", width = self.line.to_string().len().max(5))
    }
}

/// What one compilation has to say, in the order found. Displayed, it ends with a newline.
#[derive(Clone, Debug, Default)]
pub struct Diagnostics(pub Vec<Diagnostic>);

impl Diagnostics {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn errors(&self) -> impl Iterator<Item = &Diagnostic> {
        self.0.iter().filter(|diagnostic| diagnostic.severity == Severity::Error)
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|diagnostic| diagnostic.fmt(f))
    }
}

impl std::error::Error for Diagnostics {}
