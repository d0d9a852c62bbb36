//! One object's time in the editor: what it does with a typed line, and how it shows text.

use std::cell::Cell;
use std::fmt::{Display, Write};
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Instant;

use fancy_regex::Regex;
use hauki_interp::{Machine, Oid, Result};

use super::buffer::{Buffer, Line, MAX_BYTES};
use super::indent::{Style, leading_width};
use super::settings::{Settings, Switch};
use super::{Outcome, Refusal, help};
use crate::efuns::parser::Member;
use crate::world::{Hosted, master};

#[derive(Clone, Copy)]
pub enum Mode {
    Command,
    /// Lines go after the current one, behind this many blanks if they are indented.
    Insert(Option<usize>),
    /// Waiting to show the help from this line on.
    Help(usize),
}

pub struct Session {
    pub owner: Oid,
    /// `/` if there is none.
    pub file: String,
    pub buffer: Buffer,
    pub settings: Settings,
    pub style: Style,
    pub mode: Mode,
    pub pattern: Option<Arc<Regex>>,
    pub is_restricted: bool,
    pub is_over: bool,
    pub screen_lines: usize,
    pub on_write: Option<(Member, String)>,
    pub on_exit: Option<(Member, String)>,
    /// What has been printed and not yet handed over.
    pub output: String,
    /// When the command under way has had its time, and how often that has been asked.
    deadline: (Instant, Cell<u32>),
}

impl Session {
    pub fn new(vm: &mut Machine, owner: Oid, is_restricted: bool, screen_lines: i64) -> Result<Self> {
        let style = Style::of(&vm.world().config.dialect);
        let saved = master::consult(vm, "retrieve_ed_setup", |vm| Ok(vec![vm.handle_or_zero(Some(owner))]))?;
        let saved = saved.and_then(|saved| vm.int(saved)).filter(|&saved| saved != 0);
        Ok(Self {
            owner,
            file: "/".into(),
            buffer: Buffer::default(),
            settings: saved.map_or(Settings::standard(style.shift_width), Settings),
            style,
            mode: Mode::Command,
            pattern: None,
            is_restricted,
            is_over: false,
            screen_lines: if screen_lines > 0 { screen_lines.clamp(2, 1 << 20) as usize } else { 20 },
            on_write: None,
            on_exit: None,
            output: String::new(),
            deadline: (Instant::now(), Cell::new(0)),
        })
    }

    pub fn say(&mut self, line: impl Display) {
        _ = writeln!(self.output, "{line}");
    }

    /// Prints a refusal, and passes on an error.
    pub fn report(&mut self, outcome: Outcome<()>) -> Result<()> {
        match outcome {
            Ok(()) => {}
            Err(Refusal::Said(text)) => self.say(text),
            Err(Refusal::Error(error)) => return Err(error),
        }
        Ok(())
    }

    /// Ends a command that outlasts the evaluation's budget.
    pub fn keep_time(&self) -> Outcome<()> {
        let (deadline, count) = &self.deadline;
        if count.replace(count.get().wrapping_add(1)) % 16 == 15 && Instant::now() > *deadline {
            return Err(Refusal::Said("The command took too long, and was stopped."));
        }
        Ok(())
    }

    pub fn input(&mut self, vm: &mut Machine, line: &str) -> Result<()> {
        self.deadline.0 = Instant::now() + vm.world().budget.left().min(std::time::Duration::from_secs(3600));
        let outcome = match self.mode {
            Mode::Command => self.command(vm, line.split('\n').next().unwrap_or(line), false),
            Mode::Insert(_) if line == "." => {
                self.mode = Mode::Command;
                Ok(())
            }
            Mode::Insert(blanks) => self.insert(line, blanks),
            Mode::Help(from) => {
                help::page(self, from);
                Ok(())
            }
        };
        if let Mode::Insert(blanks) = self.mode {
            if self.settings.has(Switch::Number) {
                _ = write!(self.output, "{:6}. ", self.buffer.current + 1);
            }
            self.output += &" ".repeat(blanks.unwrap_or(0));
        }
        self.report(outcome)
    }

    pub fn start_inserting(&mut self, after: usize, model: usize, indents: bool) {
        let blanks =
            || if model == 0 { 0 } else { leading_width(&self.buffer.line(model).bytes, self.style.tab_width) };
        self.mode = Mode::Insert(indents.then(blanks));
        self.buffer.current = after;
    }

    fn insert(&mut self, typed: &str, blanks: Option<usize>) -> Outcome<()> {
        let mut text = typed.to_owned();
        if let Some(blanks) = blanks {
            // Each Ctrl-D or Ctrl-K takes back one level.
            let (rest, width) = (typed.trim_start_matches(['\x04', '\x0b']), self.settings.shift_width().max(1));
            let levels = typed.len() - rest.len();
            let blanks = if levels == 0 { blanks } else { blanks.div_ceil(width).saturating_sub(levels) * width };
            text = " ".repeat(blanks) + rest;
            self.mode = Mode::Insert(Some(leading_width(text.as_bytes(), self.style.tab_width)));
        }
        self.buffer.splice(self.buffer.current, 0, text.split('\n').map(Line::new).collect()).map(drop)
    }

    /// Shows lines, and makes the last current.
    pub fn print(&mut self, numbers: RangeInclusive<usize>, lists: bool) -> Outcome<()> {
        for number in numbers {
            if self.output.len() > MAX_BYTES {
                return Err(Refusal::TOO_LARGE);
            }
            let start = self.output.len();
            if self.settings.has(Switch::Number) {
                _ = write!(self.output, "{number:3}  ");
            }
            let mut column = self.output.len() - start;
            for c in self.buffer.line(number).text().chars() {
                let width = match c {
                    '\t' => self.style.tab_width - column % self.style.tab_width,
                    _ => 1 + usize::from(c.is_ascii_control()),
                };
                match c {
                    '\t' => self.output.extend(std::iter::repeat_n(' ', width)),
                    _ if c.is_ascii_control() => self.output.extend(['^', char::from(c as u8 ^ 0x40)]),
                    _ => self.output.push(c),
                }
                column += width;
            }
            self.output += if lists || self.settings.has(Switch::List) { "$\n" } else { "\n" };
            self.buffer.current = number;
        }
        Ok(())
    }
}
