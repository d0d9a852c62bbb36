//! Why a reading of a sentence fails, and how the master is asked to word it.

use std::ops::Range;

use hauki_interp::{Machine, Oid, Result, Value};

use super::ask;
use super::search::Search;
use crate::world::{Hosted, master};

/// The numbers are those of `parser_error.h`.
#[derive(Clone, Copy)]
pub enum Mismatch {
    IsNot = 1,
    NotLiving = 2,
    NotAccessible = 3,
}

pub enum Complaint {
    /// Things have this noun, but none will do. The flag says that there are several.
    Mismatch(Mismatch, Range<usize>, bool),
    Ordinal(usize),
    /// An object's own words.
    Said(Value),
    /// A refusal without words, which is put as "You can't ...".
    Cannot(Vec<Piece>),
    ThereIsNo(Range<usize>),
    BadMultiple,
}

pub enum Piece {
    Text(Value),
    That,
    Short(Oid),
}

impl Search<'_> {
    /// The master's message, or 0. `about` is the object that complains, where it is one of several.
    pub fn explain(&self, vm: &mut Machine, complaint: &Complaint, about: Option<Oid>) -> Result<Value> {
        let (kind, details) = match complaint {
            Complaint::Mismatch(kind, noun, several) => {
                (*kind as i32, vec![vm.new_string(self.sentence.plain(noun.clone()))?, Value::from(*several)])
            }
            Complaint::Ordinal(count) => (5, vec![vm.new_int(*count as i64)]),
            Complaint::Said(text) => (6, vec![*text]),
            Complaint::Cannot(pieces) => (6, vec![cannot(vm, pieces)?]),
            Complaint::ThereIsNo(words) => (7, vec![vm.new_string(self.sentence.typed(words.clone()))?]),
            Complaint::BadMultiple => (8, Vec::new()),
        };
        let head = [Value::small(kind), about.map_or(Value::NIL, |oid| vm.handle_or_zero(Some(oid)))];
        let answer = master::ask(vm, "parser_error_message", |_| Ok([&head, &details[..]].concat()))?;
        // The built-in master passes on what objects say.
        Ok(answer.unwrap_or(if kind == 6 { details[0] } else { Value::small(-2) }))
    }
}

fn cannot(vm: &mut Machine, pieces: &[Piece]) -> Result<Value> {
    let mut text = String::from("You can't");
    for piece in pieces {
        text.push(' ');
        text.push_str(match *piece {
            Piece::Text(words) => vm.str(words).unwrap_or_default(),
            Piece::That => "that",
            Piece::Short(oid) => {
                let short = ask(vm, oid, "the_short")?;
                vm.str(short).unwrap_or("the thing")
            }
        });
    }
    vm.new_string(&(text + ".\n"))
}
