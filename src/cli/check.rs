//! `hauki check`: compiles files, and prints each diagnostic once.

use std::collections::HashSet;
use std::fs;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use hauki::compiler::{Diagnostic, Severity};
use hauki::config::Config;
use hauki::{Error, JitMode, Options, Vm};
use serde_json::json;

use super::arguments::Check;
use super::{Failure, is_source, name_in, real};

/// The files to check in one mudlib, by their names in it.
struct Batch {
    /// As the user wrote it, so that messages name files in the same way.
    root: PathBuf,
    files: Vec<String>,
}

pub fn check(command: &Check) -> Result<(), Failure> {
    let options = || command.options();
    let first = options()?;
    let batches = batches(&command.paths, first.root.as_deref())?;
    let total = batches.iter().map(|batch| batch.files.len()).sum();
    let mut report = Report::new(command.json, total);
    for (batch, options) in batches.iter().zip([Ok(first)].into_iter().chain(std::iter::repeat_with(options))) {
        let mut vm = Vm::new(Options { root: Some(Path::new(".").join(&batch.root)), ..options? })?;
        for file in &batch.files {
            let (compiles, diagnostics) = vm.check(file)?;
            report.add(&batch.root, compiles, diagnostics).map_err(Error::Output)?;
        }
    }
    report.finish()
}

impl Check {
    fn options(&self) -> Result<Options, Failure> {
        let mut options = match &self.config {
            Some(path) => Options::for_game(self.dialect.read_config(path)?),
            None => {
                let mut config = Config::default();
                config.dialect = Arc::new(self.dialect.dialect()?);
                Options { root: self.root.clone(), config, ..Options::default() }
            }
        };
        options.include_path.splice(..0, self.include.iter().cloned());
        Ok(Options { jit: JitMode::Off, ..options })
    }
}

/// Without a `root`, a folder is a mudlib of its own, and a file's is the folder that it is in.
fn batches(paths: &[PathBuf], root: Option<&Path>) -> Result<Vec<Batch>, Failure> {
    let mut batches: Vec<Batch> = Vec::new();
    for path in paths.iter().map(PathBuf::as_path).chain(root.filter(|_| paths.is_empty())) {
        let is_folder = real(path)?.is_dir();
        if !is_folder && !is_source(path) {
            return Err(Failure::Usage(format!("{} is not a folder, or a .lpc or .c file", path.display())));
        }
        let root = root.or(path.parent().filter(|_| !is_folder)).unwrap_or(path);
        let real_root = real(&Path::new(".").join(root))?;
        let files = if is_folder { sources_under(real(path)?)? } else { vec![real(path)?] };
        if files.is_empty() {
            return Err(Failure::Input(format!("there is no .lpc or .c file in {}", path.display())));
        }
        let files = files.iter().map(|file| name_in(&real_root, file)).collect::<Result<Vec<_>, _>>()?;
        match batches.iter_mut().find(|batch| batch.root == root) {
            Some(batch) => batch.files.extend(files),
            None => batches.push(Batch { root: root.to_owned(), files }),
        }
    }
    for batch in &mut batches {
        batch.files.sort();
        batch.files.dedup();
    }
    Ok(batches)
}

/// Leaves out hidden names, and follows no link to a folder.
fn sources_under(top: PathBuf) -> Result<Vec<PathBuf>, Error> {
    let (mut folders, mut files) = (vec![top], Vec::new());
    while let Some(folder) = folders.pop() {
        let unreadable = |cause| Error::Setup(format!("read {}", folder.display()), cause);
        for entry in fs::read_dir(&folder).map_err(unreadable)? {
            let entry = entry.map_err(unreadable)?;
            match entry.path() {
                _ if entry.file_name().as_encoded_bytes().starts_with(b".") => {}
                path if entry.file_type().map_err(unreadable)?.is_dir() => folders.push(path),
                path if is_source(&path) => files.push(path),
                _ => {}
            }
        }
    }
    Ok(files)
}

struct Report {
    output: BufWriter<io::Stdout>,
    json: bool,
    seen: HashSet<(Arc<str>, u32, u32, String)>,
    errors: usize,
    failed: usize,
    checked: usize,
    total: usize,
    /// When to draw the progress bar next, if there is a terminal to draw it on.
    next_bar: Option<Instant>,
    has_bar: bool,
}

impl Report {
    fn new(json: bool, total: usize) -> Self {
        Self {
            output: BufWriter::new(io::stdout()),
            json,
            seen: HashSet::new(),
            errors: 0,
            failed: 0,
            checked: 0,
            total,
            next_bar: io::stderr().is_terminal().then(|| Instant::now() + Duration::from_millis(500)),
            has_bar: false,
        }
    }

    fn add(&mut self, root: &Path, compiles: bool, diagnostics: Vec<Diagnostic>) -> io::Result<()> {
        self.checked += 1;
        self.failed += usize::from(!compiles);
        for mut diagnostic in diagnostics {
            for file in diagnostic.included_from.iter_mut().map(|from| &mut from.0).chain([&mut diagnostic.file]) {
                *file = root.join(file.trim_start_matches('/')).to_string_lossy().into();
            }
            let Diagnostic { file, line, column, message, .. } = &diagnostic;
            if self.seen.insert((file.clone(), *line, *column, message.clone())) {
                self.errors += usize::from(diagnostic.severity == Severity::Error);
                self.print(&diagnostic)?;
            }
        }
        if self.next_bar.is_some_and(|due| Instant::now() >= due) {
            self.output.flush()?;
            let done = "=".repeat(30 * self.checked / self.total);
            write!(io::stderr(), "\r[{done:30}] {} of {} files", self.checked, self.total)?;
            (self.next_bar, self.has_bar) = (Some(Instant::now() + Duration::from_millis(100)), true);
        }
        Ok(())
    }

    fn print(&mut self, diagnostic: &Diagnostic) -> io::Result<()> {
        self.erase_bar();
        if !self.json {
            return write!(self.output, "{diagnostic}");
        }
        let Diagnostic { severity, file, line, column, message, suggestion, included_from, .. } = diagnostic;
        let chain: Vec<_> = included_from.iter().map(|(file, line)| json!({"file": &**file, "line": line})).collect();
        let object = json!({
            "severity": severity.name(), "file": &**file, "line": line, "column": column,
            "message": message, "suggestion": suggestion, "included_from": chain,
        });
        writeln!(self.output, "{object}")
    }

    fn erase_bar(&mut self) {
        if std::mem::take(&mut self.has_bar) {
            write!(io::stderr(), "\r\x1b[K").ok();
        }
    }

    fn finish(mut self) -> Result<(), Failure> {
        self.erase_bar();
        self.output.flush().map_err(Error::Output)?;
        let count = |number: usize, noun: &str| format!("{number} {noun}{}", if number == 1 { "" } else { "s" });
        let (files, warnings) = (count(self.total, "file"), count(self.seen.len() - self.errors, "warning"));
        if self.errors > 0 {
            let errors = count(self.errors, "error");
            return Err(Failure::Input(format!("{} of {files} failed to compile: {errors}, {warnings}", self.failed)));
        }
        writeln!(io::stderr(), "{files} checked: no errors, {warnings}").ok();
        Ok(())
    }
}
