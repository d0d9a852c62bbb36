//! `hauki check`: compiles files, and prints each diagnostic once.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use hauki::compiler::{Diagnostic, Severity};
use hauki::{Error, JitMode, Options, Vm};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use serde_json::json;

use super::Failure;
use super::mudlib::{Batch, Mudlib, batches};
use super::style::{Painter, count};

pub const EXAMPLES: &str = "\
Examples:
  hauki check room.lpc
  hauki check --config game/config                         The whole mudlib
  hauki check --config game/config --json game/lib/std     One folder of it, for an editor";

/// A run that is over sooner needs no progress bar.
const PATIENCE: Duration = Duration::from_millis(300);

#[derive(Args)]
pub struct Check {
    /// Source files, or folders of them. Without a config or a root, each folder is a mudlib [default: all]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Print each diagnostic as a line of JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    mudlib: Mudlib,
}

impl Check {
    pub fn perform(&self) -> Result<(), Failure> {
        let config = self.mudlib.config()?;
        let batches = batches(&self.paths, self.mudlib.options(&config).root.as_deref())?;
        let mut report = Report::new(self.json, batches.iter().map(|batch| batch.files.len()).sum());
        for batch in &batches {
            let options = Options { root: Some(batch.folder()), jit: JitMode::Off, ..self.mudlib.options(&config) };
            let mut vm = Vm::new(options)?;
            for file in &batch.files {
                let (compiles, diagnostics) = vm.check(file)?;
                report.add(batch, compiles, diagnostics).map_err(Error::Output)?;
            }
        }
        report.finish()
    }
}

struct Report {
    painter: Painter,
    json: bool,
    seen: HashSet<(Arc<str>, u32, u32, String)>,
    errors: usize,
    failed: usize,
    total: usize,
    progress: ProgressBar,
    is_slow: bool,
}

impl Report {
    fn new(json: bool, total: usize) -> Self {
        let style = ProgressStyle::with_template("[{bar:30}] {pos} of {len} files, {eta} left");
        let progress = ProgressBar::with_draw_target(Some(total as u64), ProgressDrawTarget::hidden());
        Self {
            painter: Painter::of(&io::stdout()),
            json,
            seen: HashSet::new(),
            errors: 0,
            failed: 0,
            total,
            progress: progress.with_style(style.expect("the template is well formed").progress_chars("=> ")),
            is_slow: false,
        }
    }

    fn add(&mut self, batch: &Batch, compiles: bool, diagnostics: Vec<Diagnostic>) -> io::Result<()> {
        self.failed += usize::from(!compiles);
        let mut text = String::new();
        for mut diagnostic in diagnostics {
            for file in diagnostic.included_from.iter_mut().map(|from| &mut from.0).chain([&mut diagnostic.file]) {
                *file = batch.path_of(file).to_string_lossy().into();
            }
            let Diagnostic { file, line, column, message, .. } = &diagnostic;
            if self.seen.insert((file.clone(), *line, *column, message.clone())) {
                self.errors += usize::from(diagnostic.severity == Severity::Error);
                text += &if self.json { json_line(&diagnostic) } else { self.painter.diagnostic(&diagnostic) };
            }
        }
        if !text.is_empty() {
            self.progress.suspend(|| io::stdout().write_all(text.as_bytes()))?;
        }
        if !self.is_slow && self.progress.elapsed() > PATIENCE {
            self.is_slow = true;
            self.progress.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.progress.inc(1);
        Ok(())
    }

    fn finish(self) -> Result<(), Failure> {
        self.progress.finish_and_clear();
        let (files, warnings) = (count(self.total, "file"), count(self.seen.len() - self.errors, "warning"));
        if self.errors > 0 {
            let errors = count(self.errors, "error");
            return Err(Failure::Input(format!("{} of {files} failed to compile: {errors}, {warnings}", self.failed)));
        }
        writeln!(io::stderr(), "{files} checked: no errors, {warnings}").ok();
        Ok(())
    }
}

fn json_line(diagnostic: &Diagnostic) -> String {
    let Diagnostic { severity, file, line, column, message, suggestion, included_from, .. } = diagnostic;
    let chain: Vec<_> = included_from.iter().map(|(file, line)| json!({"file": &**file, "line": line})).collect();
    let object = json!({
        "severity": severity.name(), "file": &**file, "line": line, "column": column,
        "message": message, "suggestion": suggestion, "included_from": chain,
    });
    format!("{object}\n")
}
