//! Tokens, and the table that interns their text.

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

#[derive(Default)]
pub struct Symbols {
    texts: IndexSet<Box<str>, RandomState>,
    bytes: usize,
}

impl Symbols {
    pub fn intern(&mut self, text: &str) -> Symbol {
        let index = self.texts.get_index_of(text).unwrap_or_else(|| {
            self.bytes += text.len() + size_of::<(u64, Box<str>)>();
            self.texts.insert_full(text.into()).0
        });
        Symbol(index as u32)
    }

    pub fn text(&self, symbol: Symbol) -> &str {
        &self.texts[symbol.index()]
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
