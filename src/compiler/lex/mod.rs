//! Turns bytes into tokens.
//!
//! Code that a conditional skips need not be LPC, so a file is lexed in runs, each of which ends
//! after a conditional directive. A run depends on nothing but its text, and so can be cached.

mod directive;
pub mod literal;
mod token;

pub use directive::{Directive, Macro, skip_branch};
pub use token::{Keyword, Kind, Symbol, Symbols, Token};

use super::operator::BinaryOperator::*;
use super::report::Position;

pub const BOM: &[u8] = "\u{feff}".as_bytes();

const BAD_ENCODING: &str =
    "is not valid in the encoding of source files, which is UTF-8 unless --source-encoding names another";

/// A place at which lexing can start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cursor {
    offset: usize,
    line: u32,
}

impl Cursor {
    pub fn start_of(text: &[u8]) -> Self {
        Self { offset: if text.starts_with(BOM) { BOM.len() } else { 0 }, line: 1 }
    }
}

pub struct Run {
    pub tokens: Vec<Token>,
    /// One for each [`Kind::Directive`] in `tokens`.
    pub directives: Vec<Directive>,
    /// Where the next run starts, unless the file has ended.
    pub next: Option<Cursor>,
}

/// Unless the run `is_kept`, its strings last for this compilation only.
pub fn run(text: &[u8], from: Cursor, symbols: &mut Symbols, is_kept: bool) -> Run {
    let mut lexer = Lexer { is_kept, ..Lexer::new(text, from, symbols) };
    let mut directives = Vec::new();
    let mut last_line = 0;
    if from == Cursor::start_of(text)
        && let Some((offset, problem)) = flaw(text)
    {
        lexer.advance(offset.saturating_sub(from.offset));
        lexer.start = Position { file: 0, line: lexer.line, offset: lexer.offset as u32 };
        lexer.push(Kind::Directive, "#");
        return lexer.into_run(vec![Directive::Error(problem.to_owned())], None);
    }
    while let Some(byte) = lexer.skip_blanks() {
        if byte == b'#' && lexer.line != last_line {
            let directive = lexer.directive();
            let ends_run = directive.is_conditional();
            directives.push(directive);
            if ends_run {
                let next = Some(Cursor { offset: lexer.offset, line: lexer.line });
                return lexer.into_run(directives, next);
            }
        } else {
            lexer.token(byte);
        }
        last_line = lexer.line;
        // The preprocessor refuses this many, so the rest of the file need not take up memory.
        if lexer.tokens.len() > super::limits::TOKENS {
            break;
        }
    }
    lexer.into_run(directives, None)
}

/// Where and why the text cannot be read as a source at all.
fn flaw(text: &[u8]) -> Option<(usize, &'static str)> {
    // The first `//` or directive would swallow the rest of such a file.
    if physical_line(text) == text.len() && text.trim_ascii().contains(&b'\r') {
        return Some((0, "the lines of this file end in CR alone; save it with LF or CR LF"));
    }
    Some((memchr::memchr(0, text)?, "this file holds a NUL byte; it is damaged, or was saved as UTF-16"))
}

/// The tokens of a piece of text that is not a file: a predefined macro, or the result of `##`.
pub fn fragment(text: &str, symbols: &mut Symbols) -> Vec<Token> {
    Lexer::new(text.as_bytes(), Cursor { offset: 0, line: 1 }, symbols).tokens_to_end()
}

/// Whether an error token of this text stands for a comment, string or text block that more lines could close.
pub fn is_unfinished(error: &str) -> bool {
    ["this comment is never", "this string is never", "no line starts with"]
        .iter()
        .any(|start| error.starts_with(start))
}

struct Lexer<'a> {
    text: &'a [u8],
    offset: usize,
    line: u32,
    symbols: &'a mut Symbols,
    tokens: Vec<Token>,
    /// Where the token being read starts, and the blanks before it.
    start: Position,
    spaces: u8,
    is_kept: bool,
    /// A newline ends the input.
    in_directive: bool,
    /// For each open `${`, the braces opened since.
    interpolations: Vec<u32>,
}

impl<'a> Lexer<'a> {
    fn new(text: &'a [u8], from: Cursor, symbols: &'a mut Symbols) -> Self {
        Self {
            text,
            offset: from.offset,
            line: from.line,
            symbols,
            tokens: Vec::new(),
            start: Position::default(),
            spaces: 0,
            is_kept: true,
            in_directive: false,
            interpolations: Vec::new(),
        }
    }

    fn into_run(mut self, mut directives: Vec<Directive>, next: Option<Cursor>) -> Run {
        if self.is_kept {
            self.tokens.shrink_to_fit();
            directives.shrink_to_fit();
        }
        Run { tokens: self.tokens, directives, next }
    }

    fn rest(&self) -> &'a [u8] {
        &self.text[self.offset..]
    }

    /// Moves over text that may hold newlines.
    fn advance(&mut self, length: usize) {
        self.line += memchr::memchr_iter(b'\n', &self.rest()[..length]).count() as u32;
        self.offset += length;
    }

    fn take_while(&mut self, accepts: impl Fn(u8) -> bool) -> &'a [u8] {
        let rest = self.rest();
        let length = rest.iter().position(|&byte| !accepts(byte)).unwrap_or(rest.len());
        self.offset += length;
        &rest[..length]
    }

    fn tokens_to_end(&mut self) -> Vec<Token> {
        let first = self.tokens.len();
        while let Some(byte) = self.skip_blanks().filter(|_| self.tokens.len() <= super::limits::TOKENS) {
            self.token(byte);
        }
        self.tokens.drain(first..).collect()
    }

    /// Moves to the next token and gives its first byte.
    fn skip_blanks(&mut self) -> Option<u8> {
        self.spaces = 0;
        loop {
            self.start = Position { file: 0, line: self.line, offset: self.offset as u32 };
            let rest = self.rest();
            match *rest {
                [] => return None,
                [b'\n', ..] if self.in_directive => return None,
                [b'\n', ..] => {
                    self.offset += 1;
                    self.line += 1;
                }
                [b' ' | b'\t' | b'\r' | 0x0b | 0x0c, ..] => self.offset += 1,
                [b'\\', ..] if line_splice(rest) > 0 => self.advance(line_splice(rest)),
                [b'/', b'/', ..] if self.in_directive => self.advance(logical_line(rest)),
                [b'/', b'/', ..] => self.offset += physical_line(rest),
                [b'/', b'*', ..] => match memchr::memmem::find(&rest[2..], b"*/") {
                    Some(length) => self.advance(length + 4),
                    None => {
                        self.advance(rest.len());
                        self.error("this comment is never closed");
                    }
                },
                [byte, ..] => return Some(byte),
            }
            self.spaces = self.spaces.saturating_add(1);
        }
    }

    fn push(&mut self, kind: Kind, text: &str) {
        let text = match kind {
            Kind::String | Kind::Text if !self.is_kept => self.symbols.passing(text),
            _ => self.symbols.intern(text),
        };
        self.tokens.push(Token { kind, spaces: self.spaces, painted: false, text, at: self.start });
    }

    fn error(&mut self, message: &str) {
        self.push(Kind::Error, message);
    }

    fn push_bytes(&mut self, kind: Kind, bytes: &[u8]) {
        match str::from_utf8(bytes) {
            Ok(text) => self.push(kind, text),
            Err(error) => {
                if self.text[self.start.offset as usize..].starts_with(bytes) {
                    self.start.line += memchr::memchr_iter(b'\n', &bytes[..error.valid_up_to()]).count() as u32;
                    self.start.offset += error.valid_up_to() as u32;
                }
                self.error(&format!("this literal holds a byte that {BAD_ENCODING}"));
            }
        }
    }

    /// Adds the token that is spelled by the text just read.
    fn finish(&mut self, kind: Kind) {
        self.push_bytes(kind, &self.text[self.start.offset as usize..self.offset]);
    }

    fn token(&mut self, first: u8) {
        match first {
            b'a'..=b'z' | b'A'..=b'Z' | b'_' => {
                let word = self.word();
                self.push(Keyword::named(word).map_or(Kind::Name, Kind::Keyword), word);
            }
            b'0'..=b'9' => self.number(),
            b'"' => self.quoted(Kind::String, b'"'),
            b'`' => self.quoted(Kind::Template, b'`'),
            b'\'' => self.character(),
            b'@' => self.text_block(),
            b'$' => {
                self.offset += 1;
                self.take_while(|byte| byte.is_ascii_digit());
                self.finish(Kind::Dollar);
            }
            b'}' if self.interpolations.last() == Some(&0) => {
                self.interpolations.pop();
                self.quoted(Kind::TemplateRest, b'`');
            }
            _ => self.punctuator(),
        }
    }

    fn word(&mut self) -> &'a str {
        str::from_utf8(self.take_while(is_word_byte)).unwrap_or_default()
    }

    /// Reads everything that could belong to a number. The parser says whether it is one.
    fn number(&mut self) {
        let head = self.take_while(is_word_byte);
        if !matches!(head, [b'0', b'x' | b'X', ..]) {
            if self.rest().starts_with(b".") && !self.rest().starts_with(b"..") {
                self.offset += 1;
                self.take_while(is_word_byte);
            }
            if matches!(self.text[self.offset - 1..], [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..]) {
                self.offset += 1;
                self.take_while(is_word_byte);
            }
        }
        self.finish(Kind::Number);
    }

    fn quoted(&mut self, kind: Kind, closer: u8) {
        let rest = self.rest();
        let mut length = 1;
        loop {
            match rest[length..] {
                [b'\\', b'\r', b'\n', ..] => length += 3,
                [b'\\', _, ..] => length += 2,
                [b'$', b'{', ..] if closer == b'`' => {
                    self.interpolations.push(0);
                    break self.advance(length + 2);
                }
                [byte, ..] if byte == closer => break self.advance(length + 1),
                [byte, ..] if byte != b'\n' || !self.in_directive => length += 1,
                _ => {
                    self.advance(length);
                    return self.error("this string is never closed");
                }
            }
        }
        self.finish(kind);
    }

    fn character(&mut self) {
        // The first character may itself be a quote, as in `'''`.
        let body = if self.rest().starts_with(b"'\\") { 3 } else { 2 };
        let window = &self.rest()[..self.rest().len().min(16)];
        let line = &window[..physical_line(window)];
        if window.starts_with(b"'\n'") {
            self.advance(3);
            return self.finish(Kind::Character);
        }
        match line.iter().skip(body).position(|&byte| byte == b'\'') {
            Some(length) => {
                self.offset += body + length + 1;
                self.finish(Kind::Character);
            }
            None => {
                self.offset += 1;
                self.error("this character literal is never closed");
            }
        }
    }

    fn text_block(&mut self) {
        let as_array = self.rest().starts_with(b"@@");
        self.offset += 1 + usize::from(as_array);
        self.take_while(is_blank);
        let marker = self.word();
        if marker.is_empty() || self.in_directive {
            return self.error("a text block starts with `@` and a marker word, outside any directive");
        }
        self.take_while(is_blank);
        self.advance(self.rest().starts_with(b"\n").into());
        let mut lines = Vec::new();
        loop {
            let rest = self.rest();
            if rest
                .strip_prefix(marker.as_bytes())
                .is_some_and(|after| !after.first().copied().is_some_and(is_word_byte))
            {
                break self.offset += marker.len();
            }
            if rest.is_empty() {
                return self.error(&format!("no line starts with `{marker}` to end this text block"));
            }
            let line = &rest[..physical_line(rest)];
            lines.push(line.strip_suffix(b"\r").unwrap_or(line));
            self.advance(rest.len().min(line.len() + 1));
        }
        if as_array {
            self.push(Kind::OpenParen, "(");
            self.push(Kind::OpenBrace, "{");
            for line in lines.into_iter().take(super::limits::TOKENS / 2) {
                self.push_bytes(Kind::Text, line);
                self.push(Kind::Comma, ",");
            }
            self.push(Kind::CloseBrace, "}");
            self.push(Kind::CloseParen, ")");
        } else {
            lines.push(b"");
            self.push_bytes(Kind::Text, &lines.join(&b'\n'));
        }
    }

    fn punctuator(&mut self) {
        let rest = self.rest();
        let operator = |operator, length: usize| match rest.get(length) {
            Some(b'=') => (Kind::Assign(Some(operator)), length + 1),
            _ => (Kind::Operator(operator), length),
        };
        let (kind, length) = match rest {
            [b'(', ..] => (Kind::OpenParen, 1),
            [b')', ..] => (Kind::CloseParen, 1),
            [b'[', ..] => (Kind::OpenBracket, 1),
            [b']', ..] => (Kind::CloseBracket, 1),
            [b'{', ..] => (Kind::OpenBrace, 1),
            [b'}', ..] => (Kind::CloseBrace, 1),
            [b',', ..] => (Kind::Comma, 1),
            [b';', ..] => (Kind::Semicolon, 1),
            [b':', b':', b':', ..] => (Kind::Colon, 1),
            [b':', b':', ..] => (Kind::Scope, 2),
            [b':', ..] => (Kind::Colon, 1),
            [b'.', b'.', b'.', ..] => (Kind::Ellipsis, 3),
            [b'.', b'.', ..] => (Kind::Range, 2),
            [b'.', b'?', ..] | [b'?', b'.', ..] => (Kind::OptionalDot, 2),
            [b'.', ..] => (Kind::Dot, 1),
            [b'?', b'?', ..] => operator(Nullish, 2),
            [b'?', ..] => (Kind::Question, 1),
            [b'+', b'+', ..] => (Kind::Increment, 2),
            [b'+', ..] => operator(Add, 1),
            [b'-', b'-', ..] => (Kind::Decrement, 2),
            [b'-', b'>', ..] => (Kind::Arrow, 2),
            [b'-', ..] => operator(Subtract, 1),
            [b'*', ..] => operator(Multiply, 1),
            [b'/', ..] => operator(Divide, 1),
            [b'%', ..] => operator(Remainder, 1),
            [b'^', ..] => operator(BitXor, 1),
            [b'&', b'&', ..] => operator(And, 2),
            [b'&', ..] => operator(BitAnd, 1),
            [b'|', b'|', ..] => operator(Or, 2),
            [b'|', ..] => operator(BitOr, 1),
            [b'<', b'<', ..] => operator(ShiftLeft, 2),
            [b'<', b'=', ..] => (Kind::Operator(LessOrEqual), 2),
            [b'<', ..] => (Kind::Operator(Less), 1),
            [b'>', b'>', ..] => operator(ShiftRight, 2),
            [b'>', b'=', ..] => (Kind::Operator(GreaterOrEqual), 2),
            [b'>', ..] => (Kind::Operator(Greater), 1),
            [b'=', b'=', ..] => (Kind::Operator(Equal), 2),
            [b'=', ..] => (Kind::Assign(None), 1),
            [b'!', b'=', ..] => (Kind::Operator(NotEqual), 2),
            [b'!', ..] => (Kind::Not, 1),
            [b'~', ..] => (Kind::Complement, 1),
            [b'#', b'#', ..] => (Kind::Paste, 2),
            [b'#', ..] => (Kind::Hash, 1),
            _ => return self.stray(),
        };
        match (kind, self.interpolations.last_mut()) {
            (Kind::OpenBrace, Some(braces)) => *braces += 1,
            (Kind::CloseBrace, Some(braces)) => *braces -= 1,
            _ => {}
        }
        self.offset += length;
        self.finish(kind);
    }

    fn stray(&mut self) {
        let window = &self.rest()[..self.rest().len().min(4)];
        let character = window.utf8_chunks().next().and_then(|chunk| chunk.valid().chars().next());
        self.offset += character.map_or(1, char::len_utf8);
        self.error(&match character {
            Some(character) => format!("unexpected character {character:?}"),
            None => format!("this byte {BAD_ENCODING}"),
        });
    }
}

fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r')
}

pub fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// The length of the backslash, blanks and newline at the start of `text`, or 0.
fn line_splice(text: &[u8]) -> usize {
    match text[1..].iter().position(|&byte| !is_blank(byte)) {
        Some(blanks) if text[1 + blanks] == b'\n' => blanks + 2,
        _ => 0,
    }
}

/// The length of the first line, without its newline.
fn physical_line(text: &[u8]) -> usize {
    memchr::memchr(b'\n', text).unwrap_or(text.len())
}

/// The length of the first line and of those that backslashes join to it.
pub fn logical_line(text: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', text)
        .find(|&newline| !matches!(text[..newline], [.., b'\\'] | [.., b'\\', b'\r']))
        .unwrap_or(text.len())
}
