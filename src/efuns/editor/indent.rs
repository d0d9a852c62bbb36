//! The command `I`: indenting LPC. It changes nothing but the blanks at the starts of lines.

use super::session::Session;
use super::{Outcome, Refusal};
use crate::compiler::Dialect;

/// The `ED_` settings of `local_options`.
#[derive(Clone, Copy)]
pub struct Style {
    pub shift_width: usize,
    pub tab_width: usize,
    uses_tabs: bool,
    indents_cases: bool,
}

impl Style {
    pub fn of(dialect: &Dialect) -> Self {
        let number = |name, default| {
            dialect
                .option(name)
                .and_then(|text| text.trim().parse().ok())
                .filter(|n| (1..16).contains(n))
                .unwrap_or(default)
        };
        Self {
            shift_width: number("ED_INDENT_SPACES", 4),
            tab_width: number("ED_TAB_WIDTH", 8),
            uses_tabs: dialect.has("ED_USE_TABS"),
            indents_cases: dialect.has("ED_INDENT_CASE"),
        }
    }

    fn blanks(self, width: usize) -> Vec<u8> {
        let tabs = if self.uses_tabs { width / self.tab_width } else { 0 };
        [b"\t".repeat(tabs), b" ".repeat(width - tabs * self.tab_width)].concat()
    }
}

fn blanks_before(line: &[u8]) -> usize {
    line.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count()
}

pub fn leading_width(line: &[u8], tab: usize) -> usize {
    line[..blanks_before(line)].iter().fold(0, |width, &byte| width + if byte == b'\t' { tab - width % tab } else { 1 })
}

pub fn indent(session: &mut Session) -> Outcome<()> {
    session.say("Indenting entire code...");
    let (style, current) = (session.style, session.buffer.current);
    let mut indenter = Indenter::new(style, session.settings.shift_width());
    for number in 1..=session.buffer.last() {
        let line = &session.buffer.line(number).bytes;
        let Some(width) = indenter.line(line, number) else { continue };
        let new = [&style.blanks(width), &line[blanks_before(line)..]].concat();
        if new != *line {
            session.buffer.rewrite(number, &new)?;
        }
    }
    session.buffer.current = current;
    if let Inside::String(number) = indenter.inside {
        session.say(format_args!("Unterminated string in line {number}"));
        return Err(Refusal::Said("Indentation halted."));
    }
    session.say("Indentation complete.");
    Ok(())
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Block,
    Bracket,
    /// An array or mapping, with the bracket that closes it.
    Literal(u8),
    /// The rest await their statement.
    If,
    Else,
    Loop,
    Switch,
}

/// A construct that has not ended, with the indentation of itself and of what is in it.
#[derive(Clone, Copy)]
struct Open {
    kind: Kind,
    outer: usize,
    inner: usize,
}

/// What a line ends in the middle of.
enum Inside {
    Code,
    /// With how far its first line has moved.
    Comment(isize),
    /// With the line that it starts in.
    String(usize),
    /// With the word that ends it.
    TextBlock(Vec<u8>),
    Directive,
}

struct Indenter {
    step: usize,
    style: Style,
    open: Vec<Open>,
    /// What the last statement ended, innermost first. An `else` reopens some.
    ended: Vec<Open>,
    inside: Inside,
    /// The last word was one such as `if`, so the next bracket is its own.
    awaits_condition: bool,
}

fn word(text: &[u8]) -> &[u8] {
    &text[..text.iter().take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'_').count()]
}

/// What follows the closing quote.
fn after_quote(mut text: &[u8], quote: u8) -> Option<&[u8]> {
    loop {
        match text {
            [b'\\', _, rest @ ..] => text = rest,
            [first, rest @ ..] if *first == quote => return Some(rest),
            _ => text = text.get(1..)?,
        }
    }
}

impl Indenter {
    fn new(style: Style, step: usize) -> Self {
        Self { step, style, open: Vec::new(), ended: Vec::new(), inside: Inside::Code, awaits_condition: false }
    }

    fn level(&self) -> usize {
        self.open.last().map_or(0, |open| open.inner)
    }

    /// The construct whose statement would start here.
    fn awaiting(&self) -> Option<Open> {
        self.open.last().copied().filter(|open| !matches!(open.kind, Kind::Block | Kind::Bracket | Kind::Literal(_)))
    }

    /// The width that a line should start at. `None` to leave it alone.
    fn line(&mut self, line: &[u8], number: usize) -> Option<usize> {
        let (text, old) = (line.trim_ascii(), leading_width(line, self.style.tab_width));
        let (mut base, mut shift) = (self.level(), 0);
        let width = match &self.inside {
            _ if text.is_empty() && !matches!(self.inside, Inside::Directive) => return None,
            Inside::Code if text.starts_with(b"#") => Some(0),
            Inside::Code => {
                base = self.start_of(text);
                let is_label = matches!(word(text), b"case" | b"default");
                Some(if is_label { base.saturating_sub(self.step) } else { base })
            }
            Inside::Comment(moved) => Some(old.saturating_add_signed(*moved)),
            _ => None,
        };
        if let Some(width) = width {
            shift = width as isize - old as isize;
        }
        if matches!(self.inside, Inside::Directive) || matches!(self.inside, Inside::Code) && text.starts_with(b"#") {
            self.inside = if text.ends_with(b"\\") { Inside::Directive } else { Inside::Code };
            return width;
        }
        let mut rest = Some(line);
        while let Some(text) = rest.filter(|text| !text.is_empty()) {
            rest = self.resume(text).and_then(|text| self.token(text, base, shift, number));
        }
        width
    }

    /// The indentation that a line's first token asks for.
    fn start_of(&self, text: &[u8]) -> usize {
        let open = match text[0] {
            b'{' => self.awaiting(),
            b'}' | b')' | b']' => self.open.last().copied(),
            b':' if text.starts_with(b":)") => self.open.last().copied(),
            _ if word(text) == b"else" => self.ended.iter().copied().find(|open| open.kind == Kind::If),
            _ => None,
        };
        open.map_or(self.level(), |open| open.outer)
    }

    /// Passes over the rest of a comment, string or text block. `None` if it takes all of `text`.
    fn resume<'a>(&mut self, text: &'a [u8]) -> Option<&'a [u8]> {
        let rest = match &self.inside {
            Inside::Comment(_) => &text[memchr::memmem::find(text, b"*/")? + 2..],
            Inside::String(_) => after_quote(text, b'"')?,
            Inside::TextBlock(end) => text.get(end.len()..).filter(|_| word(text) == end)?,
            Inside::Code | Inside::Directive => text,
        };
        self.inside = Inside::Code;
        Some(rest)
    }

    /// Takes in the token that `text` starts with, in a line at `base`. `None` if the line has no more code.
    fn token<'a>(&mut self, text: &'a [u8], base: usize, shift: isize, number: usize) -> Option<&'a [u8]> {
        let (name, level) = (word(text), self.level());
        let mut length = name.len().max(1);
        match text {
            [] | [b'/', b'/', ..] => return None,
            [b'/', b'*', ..] => (self.inside, length) = (Inside::Comment(shift), 2),
            [b'"', ..] => self.inside = Inside::String(number),
            [b'\'', rest @ ..] => return after_quote(rest, b'\'').or(Some(rest)),
            [b'@', b'@', end @ ..] | [b'@', end @ ..] if !word(end).is_empty() => {
                self.inside = Inside::TextBlock(word(end).to_vec());
                return None;
            }
            [b'(', opener @ (b'{' | b'['), ..] => {
                self.open_bracket(Kind::Literal(if *opener == b'{' { b'}' } else { b']' }));
                length = 2;
            }
            [b'(' | b'[', ..] => self.open_bracket(Kind::Bracket),
            [b'{', ..] => self.open_block(base),
            // Its `)` is still to come.
            [closer, ..]
                if let Some(open) = self.open.last_mut().filter(|open| open.kind == Kind::Literal(*closer)) =>
            {
                open.kind = Kind::Bracket;
            }
            [b')' | b']', ..] => _ = self.open.pop_if(|open| open.kind == Kind::Bracket),
            [b'}', ..] => {
                while self.open.pop().is_some_and(|open| open.kind != Kind::Block) {}
                self.end_statement();
            }
            [b';', ..] => self.end_statement(),
            _ => match name {
                b"if" => {
                    // An `else if` goes no deeper than its `else`.
                    let chained = self.open.pop_if(|open| open.kind == Kind::Else && open.outer >= base);
                    self.push(Kind::If, chained.map_or(level, |open| open.outer), self.step);
                }
                b"else" => self.reopen_if(),
                b"for" | b"foreach" | b"while" | b"do" => self.push(Kind::Loop, level, self.step),
                b"switch" => self.push(Kind::Switch, level, self.step),
                _ => {}
            },
        }
        if !name.is_empty() {
            self.awaits_condition = matches!(name, b"if" | b"for" | b"foreach" | b"while" | b"switch");
        }
        text.get(length..)
    }

    fn push(&mut self, kind: Kind, outer: usize, step: usize) {
        /// No line is indented further, however deep the code is.
        const MAX_WIDTH: usize = 1000;
        self.open.push(Open { kind, outer, inner: MAX_WIDTH.min(outer + step) });
    }

    /// Each goes half a step deeper than what it is in. A condition is not yet in the statement that it governs.
    fn open_bracket(&mut self, kind: Kind) {
        let owner = self.awaiting().filter(|_| self.awaits_condition);
        self.awaits_condition = false;
        self.push(kind, owner.map_or(self.level(), |open| open.outer), self.step / 2);
    }

    fn open_block(&mut self, base: usize) {
        let owner = self.awaiting();
        let has_cases = self.style.indents_cases && owner.is_some_and(|open| open.kind == Kind::Switch);
        self.push(Kind::Block, owner.map_or(base, |open| open.outer), self.step << u8::from(has_cases));
    }

    fn end_statement(&mut self) {
        self.ended.clear();
        while let Some(open) = self.awaiting() {
            self.ended.push(open);
            self.open.pop();
        }
    }

    fn reopen_if(&mut self) {
        let position = self.ended.iter().position(|open| open.kind == Kind::If);
        let outer = position.map_or(self.level(), |position| self.ended[position].outer);
        self.open.extend(self.ended.drain(..).skip(position.map_or(usize::MAX, |position| position + 1)).rev());
        self.push(Kind::Else, outer, self.step);
    }
}
