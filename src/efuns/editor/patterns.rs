//! Regular expressions: the commands `s`, `g` and `v`.

use std::sync::Arc;

use fancy_regex::{Captures, Regex};
use hauki_interp::Machine;

use super::addresses::{Addresses, take};
use super::buffer::MAX_BYTES;
use super::session::Session;
use super::settings::Switch;
use super::{Outcome, Refusal};
use crate::efuns::text::patterns::classic;

/// The mark of the lines that a global command has yet to visit.
const PENDING: u32 = 1 << 31;

/// The text up to an unescaped delimiter, which is passed over too, or else to the end.
fn take_delimited<'a>(rest: &mut &'a str, delimiter: char) -> &'a str {
    let mut escaped = false;
    let ends = |c| {
        let ends = c == delimiter && !escaped;
        escaped = c == '\\' && !escaped;
        ends
    };
    let (text, after) = rest.split_once(ends).unwrap_or((rest, ""));
    *rest = after;
    text
}

/// Exchanges `(` and `\(`, and `)` and `\)`.
fn swap_groups(source: &str) -> String {
    let (mut swapped, mut rest) = (String::new(), source);
    while let Some(first) = take(&mut rest, |_| true) {
        match (first, take(&mut rest, |_| first == '\\')) {
            ('(' | ')', _) => swapped.extend(['\\', first]),
            (_, Some(bracket @ ('(' | ')'))) => swapped.push(bracket),
            (_, escaped) => swapped.extend([first].into_iter().chain(escaped)),
        }
    }
    swapped
}

fn expand(mut template: &str, groups: &Captures<'_, str>, out: &mut String) {
    let group = |index| groups.get(index).map_or("", |group| group.as_str());
    while let Some(first) = take(&mut template, |_| true) {
        match (first, take(&mut template, |_| first == '\\')) {
            ('&', _) => *out += group(0),
            (_, Some(digit @ '1'..='9')) => *out += group(digit as usize - '0' as usize),
            (_, Some('0')) => {
                let digits = std::iter::from_fn(|| take(&mut template, |c| c.is_digit(8))?.to_digit(8)).take(3);
                out.extend(char::from_u32(digits.fold(0, |code, digit| code * 8 + digit)).filter(|&c| c != '\0'));
            }
            (_, Some('n')) => out.push('\n'),
            (_, Some('t')) => out.push('\t'),
            (_, Some('r')) => out.push('\r'),
            (_, Some('b')) => out.push('\x08'),
            (_, escaped) => out.push(escaped.unwrap_or(first)),
        }
        if out.len() > MAX_BYTES {
            return;
        }
    }
}

fn gave_up(_: fancy_regex::Error) -> Refusal {
    Refusal::Said("The pattern is too hard to match.")
}

impl Session {
    /// An empty pattern means the last one. `None` if there was none, or if this one is bad, which is reported.
    pub fn take_pattern(&mut self, rest: &mut &str, delimiter: char) -> Outcome<Option<Arc<Regex>>> {
        let source = take_delimited(rest, delimiter);
        if !source.is_empty() {
            let swapped = self.settings.has(Switch::ExCompatible).then(|| swap_groups(source));
            match classic::compile(swapped.as_deref().unwrap_or(source)).and_then(|pattern| pattern.full().cloned()) {
                Ok(pattern) => self.pattern = Some(Arc::new(pattern)),
                Err(error) => {
                    self.say(format_args!("ed: regular expression error: {}", error.message.trim_end()));
                    return Ok(None);
                }
            }
        }
        Ok(self.pattern.clone())
    }

    pub fn matches(&self, pattern: &Regex, number: usize) -> Outcome<bool> {
        self.keep_time()?;
        pattern.is_match(&*self.buffer.line(number).text()).map_err(gave_up)
    }

    pub fn substitute(&mut self, addresses: Addresses, mut rest: &str) -> Outcome<()> {
        let failed = || Refusal::Said("string substitution failed.");
        let delimiter = take(&mut rest, |_| true).ok_or_else(failed)?;
        let pattern = self.take_pattern(&mut rest, delimiter)?;
        let pattern = pattern.ok_or(Refusal::Said("Bad pattern in search and replace."))?;
        if rest.is_empty() {
            return Err(Refusal::Said("Bad replacement in search and replace."));
        }
        let template = take_delimited(&mut rest, delimiter);
        let limit = if rest.contains('g') { usize::MAX } else { 1 };
        let prints = rest.contains('p') || self.settings.has(Switch::Print) && !matches!(addresses, Addresses::Two(..));
        let (mut added, mut found) = (0, false);
        for number in addresses.lines_or(self.buffer.current, self.buffer.current)? {
            let number = number + added;
            let (text, mut new, mut copied) = (self.buffer.line(number).text(), String::new(), None);
            self.keep_time()?;
            for groups in pattern.captures_iter(&*text).take(limit) {
                self.keep_time()?;
                let groups = groups.map_err(gave_up)?;
                let whole = groups.get(0).map_or(0..0, |whole| whole.range());
                new += &text[copied.replace(whole.end).unwrap_or(0)..whole.start];
                expand(template, &groups, &mut new);
                if new.len() > MAX_BYTES {
                    return Err(Refusal::TOO_LARGE);
                }
            }
            let Some(copied) = copied else { continue };
            new += &text[copied..];
            self.buffer.rewrite(number, new.as_bytes())?;
            (added, found) = (added + self.buffer.current - number, true);
            if prints {
                self.print(number..=self.buffer.current, false)?;
            }
        }
        if found { Ok(()) } else { Err(failed()) }
    }

    /// Runs a command on each line that matches, or on each that does not.
    pub fn global(&mut self, vm: &mut Machine, addresses: Addresses, mut rest: &str, wanted: bool) -> Outcome<()> {
        let delimiter = take(&mut rest, |_| true).ok_or(Refusal::FAILED)?;
        let pattern = self.take_pattern(&mut rest, delimiter)?.ok_or(Refusal::FAILED)?;
        let chosen = addresses.lines_or(1, self.buffer.last())?;
        for number in 1..=self.buffer.last() {
            let is_chosen = chosen.contains(&number) && self.matches(&pattern, number)? == wanted;
            let marks = self.buffer.marks(number);
            *marks = if is_chosen { *marks | PENDING } else { *marks & !PENDING };
        }
        let mut from = 1;
        while !rest.is_empty() && !self.is_over {
            // A command can move pending lines up, so the search goes round.
            let last = self.buffer.last();
            let mut numbers = (from..=last).chain(1..from.min(last + 1));
            let Some(number) = numbers.find(|&number| self.buffer.line(number).marks & PENDING != 0) else { break };
            self.keep_time()?;
            *self.buffer.marks(number) &= !PENDING;
            self.buffer.current = number;
            self.command(vm, rest, true)?;
            from = (number + self.buffer.last()).saturating_sub(last).clamp(1, number);
        }
        Ok(())
    }
}
