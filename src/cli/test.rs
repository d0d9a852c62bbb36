//! `hauki test`: runs the `test_*` functions of each file, and shows why any has failed.

use std::fmt::Write as _;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use clap::Args;
use fancy_regex::Regex;
use hauki::config::Config;
use hauki::{Error, JitMode, Options, Vm};

use super::mudlib::{Batch, Mudlib, batches, read};
use super::style::{BAD, GOOD, Painter, count};
use super::{Failure, print, run};

pub const EXAMPLES: &str = "\
Examples:
  hauki test                                               Every test under the working directory
  hauki test --config game/config game/lib/tests -k fight  Those with `fight` in their name or their file's

A test is a function without parameters that fails by raising an error:
  void test_split() { assert_equal(explode(\"a b\", \" \"), ({ \"a\", \"b\" })); }";

/// A file is loaded, which runs its `create()`, only if its text has this in it.
const MENTION: &str = r"\btest_\w*\s*\(\s*(void\s*)?\)";

#[derive(Args)]
pub struct Test {
    /// Source files, or folders of them. Without a config or a root, each folder is a mudlib [default: all]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Run only the tests with TEXT in their name, or in that of their file
    #[arg(short = 'k', long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    filter: String,
    /// Show what a test writes even if it passes
    #[arg(long)]
    show_output: bool,
    /// Fail a test that runs for longer than this
    #[arg(long, value_name = "SECONDS", value_parser = run::seconds, default_value = "10")]
    eval_limit: Duration,
    /// When to compile functions to native code
    #[arg(long, value_enum, default_value_t, value_name = "MODE")]
    jit: JitMode,
    #[command(flatten)]
    mudlib: Mudlib,
}

impl Test {
    pub fn perform(&self) -> Result<(), Failure> {
        let (config, started) = (self.mudlib.config()?, Instant::now());
        let mention = Regex::new(MENTION).expect("the pattern is well formed");
        let mut report =
            Report { painter: Painter::of(&io::stdout()), passed: 0, failed: 0, captured: Capture::default() };
        for batch in batches(&self.paths, self.mudlib.options(&config).root.as_deref())? {
            for file in &batch.files {
                if mention.is_match(&*String::from_utf8_lossy(&read(&batch.path_of(file))?)).unwrap_or(true) {
                    self.run_file(&config, &batch, file, &mut report)?;
                }
            }
        }
        let Report { passed, failed, painter, .. } = report;
        let (tests, seconds) = (count(passed + failed, "test"), started.elapsed().as_secs_f64());
        match (passed, failed) {
            (0, 0) if self.filter.is_empty() => {
                Err(Failure::Input("no file has a function like `void test_name()`".into()))
            }
            (0, 0) => Err(Failure::Input(format!("no test has `{}` in its name", self.filter))),
            (_, 0) => print(format!("\n{tests} {} in {seconds:.2} s\n", painter.paint(GOOD, "passed"))),
            _ => Err(Failure::Input(format!("{failed} of {tests} failed"))),
        }
    }

    /// Each file has a VM of its own.
    fn run_file(&self, config: &Config, batch: &Batch, file: &str, report: &mut Report) -> Result<(), Failure> {
        let mut vm = Vm::new(Options {
            root: Some(batch.folder()),
            jit: self.jit,
            eval_limit: self.eval_limit,
            output: Box::new(report.captured.clone()),
            log: Box::new(report.captured.clone()),
            ..self.mudlib.options(config)
        })?;
        if self.mudlib.config.is_some() {
            vm.load_master().inspect_err(|_| _ = io::stderr().write_all(report.captured.take().as_bytes()))?;
        }
        report.captured.take();
        let path = batch.path_of(file).display().to_string();
        let tests = match vm.tests_in(file) {
            Ok(tests) => tests,
            Err(error) => {
                if matches!(error, Error::Compile(_)) {
                    // The log has the same.
                    report.captured.take();
                }
                return report.add(batch, &path, Err(error), true);
            }
        };
        for test in tests.iter().filter(|test| test.contains(&self.filter) || file.contains(&self.filter)) {
            let verdict = vm.run_test(file, test);
            report.add(batch, &format!("{path}: {test}"), verdict, self.show_output)?;
        }
        Ok(())
    }
}

struct Report {
    painter: Painter,
    passed: usize,
    failed: usize,
    captured: Capture,
}

impl Report {
    fn add(&mut self, batch: &Batch, name: &str, verdict: Result<(), Error>, show_output: bool) -> Result<(), Failure> {
        let (counter, label) = match verdict {
            Ok(()) => (&mut self.passed, self.painter.paint(GOOD, "ok  ")),
            Err(_) => (&mut self.failed, self.painter.paint(BAD, "FAIL")),
        };
        *counter += 1;
        let (output, mut details) = (self.captured.take(), String::new());
        if let Err(error) = &verdict {
            details = explain(error, batch);
        }
        if !output.is_empty() && (show_output || verdict.is_err()) {
            details.extend(output.lines().flat_map(|line| ["| ", line, "\n"]));
        }
        let indented: String = details.lines().flat_map(|line| ["     ", line, "\n"]).collect();
        print(format!("{label} {name}\n{indented}{}", if details.is_empty() { "" } else { "\n" }))
    }
}

/// The error, and the source line of each call that led to it.
fn explain(error: &Error, batch: &Batch) -> String {
    const MOST_FRAMES: usize = 10;
    let Error::Lpc(error) = error else { return format!("{error}\n") };
    let mut text = format!("{}\n", error.message.trim_end());
    for frame in error.trace.iter().take(MOST_FRAMES) {
        let path = batch.path_of(&frame.file);
        writeln!(text, "in {}() at {}:{}", frame.function, path.display(), frame.line).ok();
        let source = read(&path).unwrap_or_default();
        if let Some(line) = String::from_utf8_lossy(&source).lines().nth((frame.line as usize).wrapping_sub(1)) {
            writeln!(text, "    {}", line.trim_start_matches('\u{feff}').trim()).ok();
        }
    }
    if let Some(hidden @ 1..) = error.trace.len().checked_sub(MOST_FRAMES) {
        writeln!(text, "... and {}", count(hidden, "more call")).ok();
    }
    text
}

/// Keeps the end of what a test writes and logs.
#[derive(Clone, Default)]
struct Capture(Arc<Mutex<Vec<u8>>>);

impl Capture {
    const KEPT: usize = 1 << 16;

    fn take(&self) -> String {
        String::from_utf8_lossy(&std::mem::take(&mut *self.0.lock().unwrap_or_else(PoisonError::into_inner))).into()
    }
}

impl Write for Capture {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        kept.extend_from_slice(bytes);
        if kept.len() > 2 * Self::KEPT {
            let dropped = kept.len() - Self::KEPT;
            kept.splice(..dropped, *b"...");
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
