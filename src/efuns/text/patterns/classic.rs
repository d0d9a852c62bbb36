//! The dialect of `regexp`, `reg_assoc` and `sscanf`, rewritten for the engine.

use std::iter::Peekable;
use std::str::Chars;

use hauki_interp::{Result, fail};

use super::engines::{Modes, Pattern};
use super::push_literal;

const WORD_START: &str = "^|(?<![[:word:]])(?=[[:word:]])";
const WORD_END: &str = "$|(?<=[[:word:]])(?![[:word:]])";

pub fn compile(source: &str) -> Result<Pattern> {
    Pattern::new(translate(source)?, Modes { dot_all: true, ..Modes::default() }, "regexp")
}

/// Whether `source` is a word or phrase that stands for itself, and so can be looked for without compiling it.
pub fn is_plain(source: &str) -> bool {
    source.len() <= 256 && source.bytes().all(|byte| byte.is_ascii_alphanumeric() || b" _-/'".contains(&byte))
}

/// What a `*`, `+` or `?` would apply to.
#[derive(Clone, Copy, PartialEq)]
enum Operand {
    Nothing,
    Atom,
    Anchor,
    Repetition,
}

fn translate(source: &str) -> Result<String> {
    let (mut out, mut rest) = (String::with_capacity(source.len() + 16), source.chars().peekable());
    let (mut depth, mut operand) = (0_usize, Operand::Nothing);
    while let Some(character) = rest.next() {
        let (text, next) = match character {
            '*' | '+' | '?' => {
                match operand {
                    Operand::Nothing => fail!("{character} follows nothing"),
                    Operand::Repetition => fail!("nested *?+"),
                    Operand::Anchor if character != '?' => fail!("*+ operand could be empty"),
                    // The engine repeats no anchor, so this one gets an empty alternative.
                    Operand::Anchor => out.insert(out.len() - 1, '|'),
                    Operand::Atom => out.push(character),
                }
                ("", Operand::Repetition)
            }
            '(' => {
                depth += 1;
                ("(", Operand::Nothing)
            }
            ')' if depth == 0 => fail!("unmatched ()"),
            ')' => {
                depth -= 1;
                (")", Operand::Atom)
            }
            '|' => ("|", Operand::Nothing),
            '^' => ("(?:^)", Operand::Anchor),
            '$' => ("(?:$)", Operand::Anchor),
            '.' => (".", Operand::Atom),
            '[' => {
                translate_set(&mut rest, &mut out)?;
                ("", Operand::Atom)
            }
            ']' => fail!("unexpected ]"),
            '\\' if let Some(side) = rest.next_if(|side| matches!(side, '<' | '>')) => {
                out.extend(["(?:", if side == '<' { WORD_START } else { WORD_END }]);
                (")", Operand::Anchor)
            }
            _ => {
                push_literal(&mut out, unescape(character, &mut rest)?);
                ("", Operand::Atom)
            }
        };
        out.push_str(text);
        operand = next;
    }
    if depth > 0 {
        fail!("unmatched ()");
    }
    Ok(out)
}

fn unescape(character: char, rest: &mut Peekable<Chars>) -> Result<char> {
    if character != '\\' {
        return Ok(character);
    }
    Ok(match rest.next() {
        Some('b') => '\x08',
        Some('r') => '\r',
        Some('t') => '\t',
        Some(other) => other,
        None => fail!("Regular expression cannot end with '\\'.  Use \"\\\\\"."),
    })
}

/// What follows a `[`.
fn translate_set(rest: &mut Peekable<Chars>, out: &mut String) -> Result<()> {
    out.push('[');
    out.extend(rest.next_if_eq(&'^'));
    let (mut previous, mut in_range) = (None, false);
    loop {
        let Some(character) = rest.next() else { fail!("unmatched []") };
        if character == ']' && previous.is_some() {
            out.push(']');
            return Ok(());
        }
        let character = unescape(character, rest)?;
        match previous {
            Some(first) if in_range => {
                if first > character {
                    fail!("invalid [] range");
                }
                push_literal(out, first);
                out.push('-');
                in_range = false;
            }
            Some(_) if character == '-' && rest.peek() != Some(&']') => {
                in_range = true;
                continue;
            }
            _ => {}
        }
        push_literal(out, character);
        previous = Some(character);
    }
}
