//! The program that a session has built up so far.
//!
//! It holds declarations only: an initial value becomes an assignment, which runs once. Each piece keeps the line and
//! column at which it was typed, so that messages point into the input.

use std::fmt::Write;
use std::sync::Arc;

use indexmap::IndexMap;

use crate::compiler::outline::{Part, Shape, Span, Variable, outline};

/// The function that holds the statements of the latest input.
pub const ENTRY: &str = "__input";
/// The variable that holds the latest result.
pub const LATEST: &str = "_";

#[derive(Clone, Default)]
pub struct Draft {
    /// Directives, parents and classes, which all come first.
    preamble: IndexMap<Arc<str>, Piece>,
    /// A variable keeps its place, since closures find it by that.
    variables: IndexMap<Arc<str>, Piece>,
    functions: IndexMap<Arc<str>, Piece>,
}

#[derive(Clone)]
struct Piece {
    typed: Arc<str>,
    /// The same, after the `#line` and the spaces that put it in its place.
    placed: Arc<str>,
}

/// What the user has typed at one prompt.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub name: &'a str,
    pub text: &'a str,
}

impl Input<'_> {
    fn placed(self, span: &Span) -> String {
        let before = &self.text[..span.start];
        let (line, column) = (before.split('\n').count(), before.chars().rev().take_while(|&c| c != '\n').count());
        format!("\n#line {line} \"{}\"\n{}{}\n", self.name, " ".repeat(column), self.text[span.clone()].trim_end())
    }

    /// A declaration, whose semicolon may have been left out.
    fn piece(self, span: &Span) -> Piece {
        Piece { typed: self.text[span.clone()].trim_end().into(), placed: (self.placed(span) + ";").into() }
    }
}

/// The part of an input that runs.
#[derive(Default)]
pub struct Statements {
    body: String,
    /// That of the last, if it is an expression.
    pub result: Option<Shape>,
}

impl Statements {
    pub fn awaits(&self) -> bool {
        self.body.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == "await")
    }
}

impl Draft {
    /// Takes in the declarations of an input. Assigning to a name that is no `known` variable declares it.
    pub fn add(&mut self, input: Input, is_known: impl Fn(&str) -> bool) -> Statements {
        let (parts, mut statements) = (outline(input.text).0, Statements::default());
        let last = parts.len().saturating_sub(1);
        for (index, part) in parts.into_iter().enumerate() {
            match part {
                Part::Preamble(span) => {
                    let piece = input.piece(&span);
                    if piece.typed.starts_with('#') {
                        self.preamble.shift_remove(&piece.typed);
                    }
                    self.preamble.insert(piece.typed.clone(), piece);
                }
                Part::Class(name, span) => _ = self.preamble.insert(name.into(), input.piece(&span)),
                Part::Function(name, span) => _ = self.functions.insert(name.into(), input.piece(&span)),
                Part::Variable(variable) => statements.body += &self.declare(input, variable),
                Part::Statement(span) => statements.body += &(input.placed(&span) + ";"),
                Part::Expression(span, shape) => {
                    if let Shape::Assignment(name) = &shape
                        && !is_known(name)
                        && !self.variables.contains_key(&**name)
                    {
                        let typed: Arc<str> = format!("mixed {name};").into();
                        self.variables.insert((**name).into(), Piece { typed: typed.clone(), placed: typed });
                    }
                    let keyword = if index == last { "return" } else { "" };
                    write!(statements.body, "{keyword}{};", input.placed(&span)).ok();
                    statements.result = Some(shape).filter(|_| index == last);
                }
            }
        }
        statements
    }

    /// Gives the statement that sets the variable.
    fn declare(&mut self, input: Input, Variable { name, base, declarator, assignment }: Variable) -> String {
        let typed = [&base, &declarator].map(|span| input.text[span.clone()].trim()).join(" ") + ";";
        let piece =
            Piece { typed: typed.into(), placed: (input.placed(&base) + &input.placed(&declarator) + ";").into() };
        let is_redeclared = self.variables.insert((*name).into(), piece).is_some();
        match assignment {
            Some(span) => input.placed(&span) + ";",
            None if is_redeclared => format!("{name} = 0;"),
            None => String::new(),
        }
    }

    fn pieces(&self) -> impl Iterator<Item = &Piece> {
        [&self.preamble, &self.variables, &self.functions].into_iter().flat_map(IndexMap::values)
    }

    pub fn source(&self, statements: &Statements) -> String {
        let mut source: String = self.preamble.values().map(|piece| &*piece.placed).collect();
        write!(source, "nosave mixed {LATEST};").ok();
        source.extend(self.pieces().skip(self.preamble.len()).map(|piece| &*piece.placed));
        source
            + if statements.awaits() { "async " } else { "" }
            + &format!("mixed {ENTRY}() {{{} return 0; }}\n", statements.body)
    }

    pub fn listing(&self) -> String {
        self.pieces().flat_map(|piece| [&piece.typed, "\n"]).collect()
    }
}
