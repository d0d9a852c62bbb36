//! Takes apart text that is typed at a prompt, where declarations and statements stand side by side.
//!
//! It goes by tokens alone, before any macro is expanded, and reports nothing: the parts are compiled afterwards.

use std::ops::Range;

use super::lex::{self, Keyword, Kind, Symbols, Token};
use super::operator::BinaryOperator;

/// A range of bytes in the text.
pub type Span = Range<usize>;

#[derive(Debug, PartialEq, Eq)]
pub enum Part {
    /// A directive, a whole conditional, an `inherit`, or a declaration that makes no sense.
    Preamble(Span),
    Class(String, Span),
    Function(String, Span),
    Variable(Variable),
    Statement(Span),
    /// A statement that is an expression, without its semicolon.
    Expression(Span, Shape),
}

#[derive(Debug, PartialEq, Eq)]
pub struct Variable {
    pub name: String,
    /// Its modifiers and type, which it may share with others.
    pub base: Span,
    /// Its name, and the star before that.
    pub declarator: Span,
    /// `name = value`.
    pub assignment: Option<Span>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Shape {
    /// `name = value`.
    Assignment(String),
    /// `name(arguments)`, and nothing more.
    Call(String),
    Other,
}

/// The parts of a text, in order, and whether it breaks off so that more lines could finish it.
pub fn outline(text: &str) -> (Vec<Part>, bool) {
    let mut symbols = Symbols::default();
    let tokens = lex::fragment(text, &mut symbols);
    let mut reader = Reader { text, symbols, tokens, parts: Vec::new(), is_open: text.trim_end().ends_with('\\') };
    let mut next = 0;
    while next < reader.tokens.len() {
        next = reader.part(next);
    }
    (reader.parts, reader.is_open)
}

struct Reader<'a> {
    text: &'a str,
    symbols: Symbols,
    tokens: Vec<Token>,
    parts: Vec<Part>,
    is_open: bool,
}

const STAR: Kind = Kind::Operator(BinaryOperator::Multiply);

impl Reader<'_> {
    fn kind(&self, at: usize) -> Kind {
        self.tokens.get(at).map_or(Kind::End, |token| token.kind)
    }

    fn word(&self, at: usize) -> &str {
        self.tokens.get(at).map_or("", |token| self.symbols.text(token.text))
    }

    fn span(&self, tokens: Range<usize>) -> Span {
        let offset = |at: usize| self.tokens.get(at).map_or(self.text.len(), |token| token.at.offset as usize);
        offset(tokens.start)..offset(tokens.end)
    }

    /// Reads the part that starts at a token, and gives the token after it.
    fn part(&mut self, start: usize) -> usize {
        use Keyword::*;
        let (end, part): (usize, fn(Span) -> Part) = match (self.kind(start), self.kind(start + 1)) {
            (Kind::Semicolon, _) => return start + 1,
            (Kind::Hash, _) => (self.directive(start), Part::Preamble),
            (Kind::Keyword(Type), Kind::OpenParen) => return self.expression(start),
            (Kind::Keyword(Type | Modifier(_) | Class | Inherit), _) => return self.declaration(start),
            (Kind::Name, next) if next.is_word() && self.word(start) != "await" => return self.declaration(start),
            (Kind::Name, Kind::Operator(BinaryOperator::Less)) if self.kind(start + 2) == Kind::Keyword(Type) => {
                return self.declaration(start);
            }
            (Kind::Name, Kind::OpenParen) if self.is_followed_by_block(start + 1) => return self.declaration(start),
            (Kind::OpenBrace | Kind::Keyword(If | Else | For | Foreach | While | Do | Switch | Return), _) => {
                (self.statement(start), Part::Statement)
            }
            _ => return self.expression(start),
        };
        self.parts.push(part(self.span(start..end)));
        end
    }

    /// The token after this one, or after the bracket that closes it.
    fn skip(&mut self, mut at: usize) -> usize {
        let mut depth = 0;
        while at < self.tokens.len() {
            let interpolates = || i32::from(self.word(at).ends_with("${"));
            match self.kind(at) {
                Kind::OpenParen | Kind::OpenBracket | Kind::OpenBrace => depth += 1,
                Kind::CloseParen | Kind::CloseBracket | Kind::CloseBrace => depth -= 1,
                Kind::Template => depth += interpolates(),
                Kind::TemplateRest => depth += interpolates() - 1,
                Kind::Error => self.is_open |= at + 1 == self.tokens.len() && lex::is_unfinished(self.word(at)),
                _ => {}
            }
            at += 1;
            if depth <= 0 {
                return at;
            }
        }
        self.is_open = true;
        at
    }

    /// The first token from `at` on that is one of these and in no bracket, or else the end.
    fn find(&mut self, mut at: usize, kinds: &[Kind]) -> usize {
        while at < self.tokens.len() && !kinds.contains(&self.kind(at)) {
            at = self.skip(at);
        }
        if at == self.tokens.len() {
            use Kind::*;
            self.is_open |= matches!(self.kind(at - 1), Operator(_) | Assign(_) | Comma | Question | Colon | Arrow);
        }
        at
    }

    fn after(&self, at: usize) -> usize {
        self.tokens.len().min(at + 1)
    }

    fn is_followed_by_block(&mut self, bracket: usize) -> bool {
        let next = self.skip(bracket);
        self.kind(next) == Kind::OpenBrace
    }

    /// The end of a directive, or of the `#endif` that belongs to it.
    fn directive(&mut self, mut at: usize) -> usize {
        let mut depth = 0;
        while at < self.tokens.len() {
            if self.kind(at) == Kind::Hash {
                depth += i32::from(self.word(at + 1).starts_with("if")) - i32::from(self.word(at + 1) == "endif");
            }
            let start = self.span(at..at).start;
            let line_end = start + lex::logical_line(&self.text.as_bytes()[start..]);
            at = self.tokens.partition_point(|token| token.at.offset as usize <= line_end);
            if depth <= 0 {
                return at;
            }
        }
        self.is_open = true;
        at
    }

    /// The end of a statement that starts with a keyword or a brace. Its `else`, or its `while`, is part of it.
    fn statement(&mut self, mut at: usize) -> usize {
        use Keyword::*;
        let mut open_loops = 0;
        loop {
            match self.kind(at) {
                Kind::Keyword(If | For | Foreach | While | Switch) => at = self.skip(self.after(at)),
                Kind::Keyword(Do) => (at, open_loops) = (at + 1, open_loops + 1),
                Kind::Keyword(Else) => at += 1,
                Kind::End => {
                    self.is_open = true;
                    return at;
                }
                kind => {
                    at = if kind == Kind::OpenBrace { self.skip(at) } else { self.up_to_semicolon(at) };
                    while open_loops > 0 && self.kind(at) == Kind::Keyword(While) {
                        (at, open_loops) = (self.up_to_semicolon(at), open_loops - 1);
                    }
                    if self.kind(at) != Kind::Keyword(Else) {
                        self.is_open |= open_loops > 0 && at == self.tokens.len();
                        return at;
                    }
                }
            }
        }
    }

    fn up_to_semicolon(&mut self, at: usize) -> usize {
        let end = self.find(at, &[Kind::Semicolon]);
        self.after(end)
    }

    fn expression(&mut self, start: usize) -> usize {
        let (end, name) = (self.find(start, &[Kind::Semicolon]), self.word(start).to_owned());
        let shape = match (self.kind(start), self.kind(start + 1)) {
            (Kind::Name, Kind::Assign(None)) => Shape::Assignment(name),
            (Kind::Name, Kind::OpenParen) if self.skip(start + 1) == end => Shape::Call(name),
            _ => Shape::Other,
        };
        self.parts.push(Part::Expression(self.span(start..end), shape));
        self.after(end)
    }

    fn declaration(&mut self, start: usize) -> usize {
        use Kind::*;
        let mark = self.find(start, &[OpenParen, OpenBrace, Assign(None), Comma, Semicolon]);
        let is_inherit = (start..mark).any(|at| self.kind(at) == Keyword(lex::Keyword::Inherit));
        let name = self.word(mark - 1).to_owned();
        let (end, part) = match self.kind(mark) {
            _ if is_inherit || self.kind(mark - 1) != Name => {
                let end = self.up_to_semicolon(start);
                (end, Part::Preamble(self.span(start..end)))
            }
            OpenBrace => {
                let end = self.skip(mark);
                (end, Part::Class(name, self.span(start..end)))
            }
            OpenParen => {
                let body = self.find(mark, &[OpenBrace, Semicolon]);
                let end = self.skip(body);
                (end, Part::Function(name, self.span(start..end)))
            }
            _ => return self.variables(start, mark - 1 - usize::from(self.kind(mark - 2) == STAR)),
        };
        self.parts.push(part);
        end
    }

    /// Reads `a, *b = value;`, which starts at `first`.
    fn variables(&mut self, start: usize, first: usize) -> usize {
        let (earlier, mut at) = (self.parts.len(), first);
        loop {
            let (name, end) = (at + usize::from(self.kind(at) == STAR), self.find(at, &[Kind::Comma, Kind::Semicolon]));
            let has_value = self.kind(name + 1) == Kind::Assign(None);
            if self.kind(name) != Kind::Name || !has_value && end != name + 1 {
                let end = self.up_to_semicolon(start);
                self.parts.truncate(earlier);
                self.parts.push(Part::Preamble(self.span(start..end)));
                return end;
            }
            self.parts.push(Part::Variable(Variable {
                name: self.word(name).to_owned(),
                base: self.span(start..first),
                declarator: self.span(at..name + 1),
                assignment: has_value.then(|| self.span(name..end)),
            }));
            at = self.after(end);
            if self.kind(end) != Kind::Comma {
                return at;
            }
        }
    }
}
