//! Tokens, and the table that interns their text.

use std::ops::Range;

use foldhash::fast::RandomState;
use indexmap::IndexSet;

use crate::compiler::operator::BinaryOperator;
use crate::compiler::report::Position;
use crate::compiler::{BaseType, Modifiers};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Symbol(u32);

impl Symbol {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Marks a symbol that lasts for one compilation.
const PASSING: u32 = 1 << 31;

#[derive(Default)]
pub struct Symbols {
    texts: IndexSet<Box<str>, RandomState>,
    /// By ASCII code, those that have one character, as most tokens do.
    single: Vec<Option<Symbol>>,
    bytes: usize,
    /// The texts of the passing symbols, and where each lies in that.
    passing: (String, Vec<Range<usize>>),
}

impl Symbols {
    pub fn intern(&mut self, text: &str) -> Symbol {
        let &[code] = text.as_bytes() else { return self.look_up(text) };
        self.single.resize(128, None);
        let symbol = self.single[usize::from(code)].unwrap_or_else(|| self.look_up(text));
        *self.single[usize::from(code)].insert(symbol)
    }

    fn look_up(&mut self, text: &str) -> Symbol {
        let index = self.texts.get_index_of(text).unwrap_or_else(|| {
            self.bytes += text.len() + size_of::<(u64, Box<str>)>();
            self.texts.insert_full(text.into()).0
        });
        Symbol(index as u32)
    }

    /// A symbol for a literal, which is equal to no other and lasts until [`Self::forget_passing`].
    pub fn passing(&mut self, text: &str) -> Symbol {
        let (texts, places) = &mut self.passing;
        places.push(texts.len()..texts.len() + text.len());
        texts.push_str(text);
        Symbol(PASSING | (places.len() - 1) as u32)
    }

    pub fn forget_passing(&mut self) {
        self.passing = Default::default();
    }

    pub fn text(&self, symbol: Symbol) -> &str {
        match symbol.0.checked_sub(PASSING) {
            Some(index) => &self.passing.0[self.passing.1[index as usize].clone()],
            None => &self.texts[symbol.index()],
        }
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Kind,
    /// The blanks before it, which `#` in a macro keeps.
    pub spaces: u8,
    /// A macro's name met inside its own expansion. It is never expanded.
    pub painted: bool,
    /// The spelling, save where [`Kind`] says otherwise.
    pub text: Symbol,
    pub at: Position,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Name,
    Keyword(Keyword),
    Number,
    Character,
    String,
    /// A string whose `text` is its value, with no quotes or escapes.
    Text,
    /// From a backtick to the next `${` or backtick.
    Template,
    /// From the `}` of an interpolation to the next `${` or backtick.
    TemplateRest,
    /// `$` with or without a number.
    Dollar,
    Operator(BinaryOperator),
    Assign(Option<BinaryOperator>),
    Increment,
    Decrement,
    Not,
    Complement,
    OpenParen,
    CloseParen,
    OpenBracket,
    CloseBracket,
    OpenBrace,
    CloseBrace,
    Comma,
    Semicolon,
    Colon,
    Scope,
    Question,
    Arrow,
    Dot,
    /// `?.` or `.?`
    OptionalDot,
    Range,
    Ellipsis,
    Hash,
    Paste,
    /// Malformed input; `text` says why. It is an error only if it reaches the parser.
    Error,
    /// Stands for the next of a run's directives.
    Directive,
    /// In a macro's body.
    Parameter(u8),
    /// Ends the expansion of the macro named by `text`.
    EndOfMacro,
    End,
}

impl Kind {
    pub fn is_word(self) -> bool {
        matches!(self, Self::Name | Self::Keyword(_))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keyword {
    /// A type other than a class. The token's text says which.
    Type,
    Modifier(Modifiers),
    Break,
    Case,
    Catch,
    Class,
    Continue,
    Default,
    Do,
    Else,
    For,
    Foreach,
    If,
    In,
    Inherit,
    Ref,
    Return,
    Switch,
    TimeExpression,
    While,
}

impl Keyword {
    pub fn named(word: &str) -> Option<Self> {
        Some(match word {
            "public" => Self::Modifier(Modifiers::PUBLIC),
            "protected" => Self::Modifier(Modifiers::PROTECTED),
            "private" => Self::Modifier(Modifiers::PRIVATE),
            "nosave" => Self::Modifier(Modifiers::NOSAVE),
            "nomask" => Self::Modifier(Modifiers::NOMASK),
            "varargs" => Self::Modifier(Modifiers::VARARGS),
            "break" => Self::Break,
            "case" => Self::Case,
            "catch" => Self::Catch,
            "class" | "struct" => Self::Class,
            "continue" => Self::Continue,
            "default" => Self::Default,
            "do" => Self::Do,
            "else" => Self::Else,
            "for" => Self::For,
            "foreach" => Self::Foreach,
            "if" => Self::If,
            "in" => Self::In,
            "inherit" => Self::Inherit,
            "ref" => Self::Ref,
            "return" => Self::Return,
            "switch" => Self::Switch,
            "time_expression" => Self::TimeExpression,
            "while" => Self::While,
            _ => return BaseType::named(word).filter(|&base| base != BaseType::Unknown).map(|_| Self::Type),
        })
    }
}
