//! Line editing, history and completion.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::{env, fs};

use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::highlight::Highlighter;
use rustyline::hint::Hinter;
use rustyline::history::FileHistory;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{CompletionType, Config, Context, Helper};

use super::COMMANDS;
use crate::cli::style;

pub struct Editor {
    lines: rustyline::Editor<Names, FileHistory>,
    history: Option<PathBuf>,
}

impl Editor {
    pub fn new() -> rustyline::Result<Self> {
        let config = Config::builder().completion_type(CompletionType::List).max_history_size(5000)?;
        let (mut lines, history) = (rustyline::Editor::with_config(config.build())?, history_file());
        if let Some(path) = &history {
            // There is none before the first session.
            lines.load_history(path).ok();
        }
        Ok(Self { lines, history })
    }

    /// The next input, of one line or more, in which Tab completes `names`.
    pub fn read(&mut self, names: BTreeSet<String>) -> rustyline::Result<Option<String>> {
        self.lines.set_helper(Some(Names(names)));
        let text = match self.lines.readline("> ") {
            Err(ReadlineError::Eof) => return Ok(None),
            Err(ReadlineError::Interrupted) => String::new(),
            text => text?,
        };
        self.lines.add_history_entry(text.trim_end())?;
        if let Some(path) = self.history.take() {
            match path
                .parent()
                .map_or(Ok(()), fs::create_dir_all)
                .map_err(Into::into)
                .and_then(|()| self.lines.append_history(&path))
            {
                Ok(()) => self.history = Some(path),
                Err(cause) => style::warn(&format!("cannot keep the history in {}: {cause}", path.display())),
            }
        }
        Ok(Some(text))
    }
}

fn history_file() -> Option<PathBuf> {
    let state = env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    Some(state.or_else(|| Some(env::home_dir()?.join(".local/state")))?.join("hauki/history"))
}

struct Names(BTreeSet<String>);

impl Completer for Names {
    type Candidate = String;

    fn complete(&self, line: &str, cursor: usize, _: &Context) -> rustyline::Result<(usize, Vec<String>)> {
        let before = line[..cursor].trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        let word = &line[before.len()..cursor];
        let candidates = match before {
            ":" => COMMANDS.into_iter().filter(|name| name.starts_with(word)).map(Into::into).collect(),
            _ if before.trim_end_matches(' ').ends_with('\n') && word.is_empty() => vec!["    ".into()],
            _ => self.0.iter().filter(|name| name.starts_with(word)).cloned().collect(),
        };
        Ok((before.len(), candidates))
    }
}

impl Validator for Names {
    fn validate(&self, context: &mut ValidationContext) -> rustyline::Result<ValidationResult> {
        // Two empty lines give up on it, to see what the compiler says.
        let goes_on = super::is_unfinished(context.input()) && !context.input().ends_with("\n\n");
        Ok(if goes_on { ValidationResult::Incomplete } else { ValidationResult::Valid(None) })
    }
}

impl Hinter for Names {
    type Hint = String;
}

impl Highlighter for Names {}

impl Helper for Names {}
