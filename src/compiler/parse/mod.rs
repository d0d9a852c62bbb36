//! A recursive-descent parser. It knows no names: that is the checker's job.

mod asynchrony;
mod declarations;
mod expressions;
mod primaries;
mod statements;

use super::Modifiers;
use super::ast::Program;
use super::lex::{Kind, Symbols, Token};
use super::preprocess::Preprocessed;
use super::report::{Position, Report, Reported};
use super::suggest::nearest;

type Parsed<T> = Result<T, Reported>;

/// A function whose body has a syntax error is given an empty one, so that the rest of the file can
/// still be checked. Any other syntax error fails the parse.
pub fn parse<'a>(
    input: &Preprocessed,
    symbols: &'a Symbols,
    most_depth: usize,
    report: &mut Report,
) -> Parsed<Program<'a>> {
    let mut parser = Parser {
        tokens: &input.tokens,
        strict_types: &input.strict_types,
        array_is_keyword: input.array_is_keyword,
        symbols,
        report,
        next: 0,
        depth: 0,
        most_depth,
        deepest: 0,
        default_modifiers: Modifiers::NONE,
        in_async: false,
    };
    let mut body = Vec::new();
    let mut outcome = Ok(());
    while parser.peek() != Kind::End && !parser.report.is_full() {
        let start = parser.next;
        match parser.item() {
            Ok(item) => body.extend(item),
            Err(reported) => {
                outcome = Err(reported);
                parser.recover(start, 0);
            }
        }
    }
    outcome.map(|()| Program { body })
}

struct Parser<'a, 'p> {
    tokens: &'p [Token],
    strict_types: &'p [(usize, bool)],
    array_is_keyword: bool,
    symbols: &'a Symbols,
    report: &'p mut Report,
    next: usize,
    depth: usize,
    most_depth: usize,
    /// The greatest depth in the operand being read. Postfix operators sink all of it further.
    deepest: usize,
    /// Set by a label such as `private:`.
    default_modifiers: Modifiers,
    in_async: bool,
}

impl<'a> Parser<'a, '_> {
    fn token_at(&self, ahead: usize) -> Token {
        self.tokens[(self.next + ahead).min(self.tokens.len() - 1)]
    }

    fn peek(&self) -> Kind {
        self.peek_at(0)
    }

    fn peek_at(&self, ahead: usize) -> Kind {
        self.token_at(ahead).kind
    }

    fn text(&self) -> &'a str {
        self.symbols.text(self.token_at(0).text)
    }

    fn position(&self) -> Position {
        self.token_at(0).at
    }

    /// Moves past a token and gives its text.
    fn bump(&mut self) -> &'a str {
        let text = self.text();
        self.next += 1;
        text
    }

    fn eat(&mut self, kind: Kind) -> bool {
        let found = self.peek() == kind;
        self.next += usize::from(found);
        found
    }

    fn expect(&mut self, kind: Kind, spelling: &str) -> Parsed<()> {
        if self.eat(kind) { Ok(()) } else { Err(self.expected(&format!("`{spelling}`"))) }
    }

    fn name(&mut self) -> Parsed<&'a str> {
        if self.peek() == Kind::Name { Ok(self.bump()) } else { Err(self.expected("a name")) }
    }

    /// A name in a place where a keyword cannot be meant.
    fn word(&mut self) -> Parsed<&'a str> {
        if self.peek().is_word() { Ok(self.bump()) } else { self.name() }
    }

    #[cold]
    fn expected(&mut self, wanted: &str) -> Reported {
        let found = match self.peek() {
            Kind::Error => return self.error(self.text()),
            Kind::End => "the end of the file".to_owned(),
            Kind::String | Kind::Text | Kind::Template => "a string".to_owned(),
            _ => format!("`{}`", self.text()),
        };
        self.error(&format!("syntax error: expected {wanted}, found {found}"))
    }

    #[cold]
    fn error(&mut self, message: &str) -> Reported {
        self.report.error(self.position(), message)
    }

    /// Notes that the tree reaches `depth`.
    fn reach(&mut self, depth: usize) -> Parsed<()> {
        self.deepest = self.deepest.max(depth);
        if depth > self.most_depth {
            return Err(self.error(&format!("the code is nested more than {} levels deep", self.most_depth)));
        }
        Ok(())
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.reach(self.depth + 1)?;
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// Items separated by commas, up to `closer`, which is left unread. A last comma is allowed.
    fn list<T>(&mut self, closer: Kind, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while self.peek() != closer {
            items.push(item(self)?);
            if !self.eat(Kind::Comma) {
                break;
            }
        }
        Ok(items)
    }

    /// What could not be read may start with a misspelled keyword, as `retrun x` and `strng name` do.
    fn suggest_keyword(&mut self) {
        const STARTERS: &str = "return while foreach switch else case break continue inherit class private public \
            protected nosave nomask varargs void int float string object mapping mixed function buffer";
        if self.peek() == Kind::Name
            && matches!(self.peek_at(1), Kind::Name | Kind::Keyword(_) | Kind::Number | Kind::String | Kind::OpenParen)
        {
            self.report.suggest(nearest(self.text(), STARTERS.split(' ')));
        }
    }

    /// After an error, moves past the statement or declaration that began at `start`.
    /// `enclosing` is the number of blocks around it whose `}` must be left unread.
    fn recover(&mut self, start: usize, enclosing: usize) {
        let failed_at = self.next;
        self.next = start;
        self.suggest_keyword();
        let mut braces = 0;
        loop {
            let kind = self.peek();
            match kind {
                Kind::End => return,
                Kind::OpenBrace => braces += 1,
                Kind::CloseBrace if braces > 0 => braces -= 1,
                Kind::CloseBrace if enclosing > 0 && self.peek_at(1) != Kind::CloseParen => return,
                _ => {}
            }
            self.next += 1;
            let ends = kind == Kind::Semicolon || kind == Kind::CloseBrace && self.peek() != Kind::CloseParen;
            if ends && braces == 0 && self.next > failed_at && self.text() != "else" {
                return;
            }
        }
    }
}
