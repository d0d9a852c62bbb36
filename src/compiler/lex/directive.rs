//! Reads preprocessor directives. Obeying them is the preprocessor's job.

use std::sync::Arc;

use super::{Cursor, Kind, Lexer, Symbol, Symbols, Token, is_word_byte, line_splice, logical_line, physical_line};

pub enum Directive {
    Define(Symbol, Arc<Macro>),
    Undefine(Symbol),
    /// The file's name with its delimiters, which are `""` or `<>`.
    Include(String),
    IncludeComputed(Vec<Token>),
    If(Vec<Token>),
    IfDefined(Symbol, bool),
    Elif(Vec<Token>),
    Else,
    Endif,
    Line(Vec<Token>),
    Pragma(Symbol),
    Error(String),
    Warning(String),
    Empty,
}

impl Directive {
    pub fn is_conditional(&self) -> bool {
        matches!(self, Self::If(_) | Self::IfDefined(..) | Self::Elif(_) | Self::Else | Self::Endif)
    }
}

pub struct Macro {
    /// `None` if it is written without parentheses.
    pub parameters: Option<usize>,
    pub body: Vec<Token>,
}

impl Macro {
    pub fn same_as(&self, other: &Self, symbols: &Symbols) -> bool {
        let spelling = |token: &Token| symbols.text(token.text);
        self.parameters == other.parameters && self.body.iter().map(spelling).eq(other.body.iter().map(spelling))
    }
}

impl Lexer<'_> {
    /// Reads from `#` to the end of the line, and adds the token that stands for the directive.
    pub(super) fn directive(&mut self) -> Directive {
        self.push(Kind::Directive, "#");
        self.offset += 1;
        self.in_directive = true;
        let interpolations = std::mem::take(&mut self.interpolations);
        let directive = self.directive_body().unwrap_or_else(Directive::Error);
        self.tokens_to_end();
        self.interpolations = interpolations;
        self.in_directive = false;
        directive
    }

    fn directive_body(&mut self) -> Result<Directive, String> {
        if self.skip_blanks().is_some_and(|byte| byte.is_ascii_digit()) {
            return Ok(Directive::Line(self.tokens_to_end()));
        }
        Ok(match self.word() {
            "define" => self.define()?,
            "undef" => Directive::Undefine(self.whole_operand()),
            "include" => self.include()?,
            "if" => Directive::If(self.tokens_to_end()),
            test @ ("ifdef" | "ifndef") => Directive::IfDefined(self.whole_operand(), test == "ifdef"),
            "elif" => Directive::Elif(self.tokens_to_end()),
            "else" => Directive::Else,
            "endif" => Directive::Endif,
            "line" => Directive::Line(self.tokens_to_end()),
            "pragma" => Directive::Pragma(self.whole_operand()),
            "error" => Directive::Error(format!("#error {}", self.rest_of_line())),
            "warn" | "echo" => Directive::Warning(self.rest_of_line()),
            "" | "breakpoint" => {
                self.rest_of_line();
                Directive::Empty
            }
            unknown => return Err(format!("unknown directive `#{unknown}`")),
        })
    }

    fn rest_of_line(&mut self) -> String {
        let line = &self.rest()[..logical_line(self.rest())];
        self.advance(line.len());
        String::from_utf8_lossy(line).trim().to_owned()
    }

    /// All that follows the directive is one name, so `#ifdef A && B` tests for a macro that cannot exist.
    fn whole_operand(&mut self) -> Symbol {
        let tokens = self.tokens_to_end();
        let words: Vec<_> = tokens.iter().map(|token| self.symbols.text(token.text)).collect();
        let name = words.join(" ");
        self.symbols.intern(&name)
    }

    fn macro_name(&mut self) -> Result<Symbol, String> {
        self.skip_blanks();
        match self.word() {
            "" => Err("this directive needs the name of a macro".to_owned()),
            name => Ok(self.symbols.intern(name)),
        }
    }

    fn include(&mut self) -> Result<Directive, String> {
        let closer = match self.skip_blanks() {
            Some(b'"') => b'"',
            Some(b'<') => b'>',
            _ => return Ok(Directive::IncludeComputed(self.tokens_to_end())),
        };
        let start = self.offset;
        self.offset += 1;
        self.take_while(|byte| byte != closer && byte != b'\n');
        if self.rest().first() != Some(&closer) {
            return Err(format!("the file's name lacks its closing `{}`", char::from(closer)));
        }
        self.offset += 1;
        Ok(Directive::Include(String::from_utf8_lossy(&self.text[start..self.offset]).into_owned()))
    }

    fn define(&mut self) -> Result<Directive, String> {
        let name = self.macro_name()?;
        let takes_arguments = self.rest().starts_with(b"(");
        let mut body = self.tokens_to_end();
        let mut parameters = None;
        if takes_arguments {
            let (names, length) = parameter_names(&body).ok_or("malformed macro parameter list")?;
            if names.len() > usize::from(u8::MAX) {
                return Err(format!("a macro may have at most {} parameters", u8::MAX));
            }
            body.drain(..length);
            for token in body.iter_mut().filter(|token| token.kind.is_word()) {
                if let Some(index) = names.iter().position(|&name| name == token.text) {
                    token.kind = Kind::Parameter(index as u8);
                }
            }
            parameters = Some(names.len());
        }
        if body.first().into_iter().chain(body.last()).any(|token| token.kind == Kind::Paste) {
            return Err("`##` cannot start or end a macro".to_owned());
        }
        Ok(Directive::Define(name, Arc::new(Macro { parameters, body })))
    }
}

/// The names in the parenthesised list that `tokens` starts with, and the list's length.
fn parameter_names(tokens: &[Token]) -> Option<(Vec<Symbol>, usize)> {
    let close = tokens.iter().position(|token| token.kind == Kind::CloseParen)?;
    let names = tokens[1..close]
        .split_inclusive(|token| token.kind == Kind::Comma)
        .map(|item| match item {
            [name] | [name, Token { kind: Kind::Comma, .. }] if name.kind.is_word() => Some(name.text),
            _ => None,
        })
        .collect::<Option<_>>()?;
    Some((names, close + 1))
}

/// Finds the `#elif`, `#else` or `#endif` that ends the branch which `from` is in.
/// A skipped branch may hold any text, so only what stands on a directive's line counts.
pub fn skip_branch(text: &[u8], from: Cursor) -> Option<Cursor> {
    let mut cursor = from;
    let mut depth = 0;
    while let Some(rest) = text.get(cursor.offset..) {
        let mut length = physical_line(rest);
        if let Some(directive) = rest[..length].trim_ascii_start().strip_prefix(b"#") {
            match directive.trim_ascii_start().split(|&byte| !is_word_byte(byte)).next() {
                Some(b"if" | b"ifdef" | b"ifndef") => depth += 1,
                Some(b"elif" | b"else" | b"endif") if depth == 0 => return Some(cursor),
                Some(b"endif") => depth -= 1,
                _ => {}
            }
            length = directive_length(rest);
        }
        let lines = 1 + memchr::memchr_iter(b'\n', &rest[..length]).count() as u32;
        cursor = Cursor { offset: cursor.offset + length + 1, line: cursor.line + lines };
    }
    None
}

/// The length of a directive, which backslashes and comments may carry over line ends.
fn directive_length(text: &[u8]) -> usize {
    let (mut length, mut quote) = (0, None);
    loop {
        let rest = &text[length..];
        length += match (rest, quote) {
            ([] | [b'\n', ..], _) => return length,
            ([b'\\', _, ..], _) => line_splice(rest).max(2),
            ([b'/', b'/', ..], None) => logical_line(rest),
            ([b'/', b'*', after @ ..], None) => memchr::memmem::find(after, b"*/").map_or(rest.len(), |end| end + 4),
            (&[mark @ (b'"' | b'\''), ..], _) if quote.is_none_or(|open| open == mark) => {
                quote = quote.xor(Some(mark));
                1
            }
            _ => 1,
        };
    }
}
