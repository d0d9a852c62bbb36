//! PCRE's dialect, rewritten for the engine where the two differ.

use hauki_interp::Result;

use super::engines::{Modes, Pattern};
use super::push_literal;

const IGNORE_CASE: u32 = 1 << 16;
const MULTI_LINE: u32 = 1 << 17;
const DOT_ALL: u32 = 1 << 18;
const UNGREEDY: u32 = 1 << 19;
const EXTENDED: u32 = 1 << 20;
const ANCHORED: u32 = 1 << 21;
/// Those of the above that a program gave.
pub const FLAGS: u32 = 63 << 16;

// PCRE's `$` and `\b` need the slower, backtracking engine, but only on such subjects.
const FINAL_NEWLINE: u32 = 1;
const BEYOND_ASCII: u32 = 2;

/// Which compiled form of a pattern serves for these flags and this subject.
pub fn variant(flags: i64, source: &str, subject: &str) -> u32 {
    let final_newline = subject.ends_with('\n') && source.contains('$');
    let beyond_ascii = source.as_bytes().windows(2).any(|pair| matches!(pair, b"\\b" | b"\\B")) && !subject.is_ascii();
    (flags as u32 & FLAGS) | (u32::from(final_newline) * FINAL_NEWLINE) | (u32::from(beyond_ascii) * BEYOND_ASCII)
}

pub fn compile(source: &str, variant: u32) -> Result<Pattern> {
    let has = |flag| variant & flag != 0;
    let mut pattern = translate(source, variant);
    if has(ANCHORED) {
        pattern = format!("\\G(?:{pattern}{})", if has(EXTENDED) { "\n" } else { "" });
    }
    if has(UNGREEDY) {
        pattern.insert_str(0, "(?U)");
    }
    let modes = Modes {
        ignore_case: has(IGNORE_CASE),
        multi_line: has(MULTI_LINE),
        dot_all: has(DOT_ALL),
        extended: has(EXTENDED),
    };
    Pattern::new(pattern, modes, "PCRE compilation failed")
}

fn translate(source: &str, variant: u32) -> String {
    let (mut out, mut rest, mut in_set) = (String::with_capacity(source.len() + 16), source, false);
    while let Some(character) = take(&mut rest) {
        match character {
            '\\' => translate_escape(&mut rest, &mut out, in_set, variant),
            '[' if !in_set => {
                in_set = true;
                out.push('[');
                for (start, text) in [('^', "^"), (']', "\\]")] {
                    if let Some(after) = rest.strip_prefix(start) {
                        out.push_str(text);
                        rest = after;
                    }
                }
            }
            '[' if let Some(name) = class_name(rest) => {
                out.extend(["[", name]);
                rest = &rest[name.len()..];
            }
            ']' if in_set => {
                in_set = false;
                out.push(']');
            }
            // In a set, the engine would take these for operators, comments or layout.
            '[' | '&' | '~' | '#' | ' ' if in_set => push_literal(&mut out, character),
            '-' if in_set && out.ends_with(['-', '[']) => push_literal(&mut out, character),
            '#' if !in_set && variant & EXTENDED != 0 && !out.ends_with("(?") => {
                rest = &rest[rest.find('\n').unwrap_or(rest.len())..];
            }
            '(' if !in_set && let Some((group, after)) = recursion(rest) => {
                out.extend(["\\g<", group, ">"]);
                rest = after;
            }
            '$' if !in_set && variant & FINAL_NEWLINE != 0 => out.push_str("(?:$|(?=\\n\\z))"),
            _ => out.push(character),
        }
    }
    out
}

fn take(rest: &mut &str) -> Option<char> {
    let mut characters = rest.chars();
    let first = characters.next();
    *rest = characters.as_str();
    first
}

/// The `:alpha:]` that `text` starts with.
fn class_name(text: &str) -> Option<&str> {
    let after = text.strip_prefix(':')?.trim_start_matches(|c: char| c == '^' || c.is_ascii_lowercase());
    after.strip_prefix(":]").map(|after| &text[..text.len() - after.len()])
}

/// The group that the `?R)`, `?1)` or `?&name)` at the start of `text` calls, and what follows.
fn recursion(text: &str) -> Option<(&str, &str)> {
    let call = text.strip_prefix('?')?;
    let name = call.strip_prefix('&').or_else(|| call.strip_prefix("P>"));
    let text = name.unwrap_or(call);
    let (group, after) = text.split_at(text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_')?);
    let group = if name.is_none() && group == "R" { "0" } else { group };
    (name.is_some() || group.parse::<u16>().is_ok()).then_some((group, after.strip_prefix(')')?))
}

/// What follows a backslash.
fn translate_escape(rest: &mut &str, out: &mut String, in_set: bool, variant: u32) {
    const BOUNDARY: &str = "(?:(?<![[:word:]])(?=[[:word:]])|(?<=[[:word:]])(?![[:word:]]))";
    let Some(letter) = take(rest) else { return out.push('\\') };
    let class = match letter.to_ascii_lowercase() {
        'd' => Some("0-9"),
        'w' => Some("[:word:]"),
        's' => Some("[:space:]"),
        'h' => Some("\\t\\p{Zs}"),
        'v' => Some("\\n-\\r\\x{85}\\x{2028}\\x{2029}"),
        _ => None,
    };
    match letter {
        _ if let Some(class) = class => out.extend([if letter.is_ascii_uppercase() { "[^" } else { "[" }, class, "]"]),
        'b' if in_set => push_literal(out, '\x08'),
        'b' if variant & BEYOND_ASCII != 0 => out.push_str(BOUNDARY),
        'B' if variant & BEYOND_ASCII != 0 => out.extend(["(?!", BOUNDARY, ")"]),
        'Z' => out.push_str("(?=\\n?\\z)"),
        'Q' => {
            let quoted;
            (quoted, *rest) = rest.split_once("\\E").unwrap_or((rest, ""));
            quoted.chars().for_each(|character| push_literal(out, character));
        }
        'E' => {}
        'c' if let Some(key) = take(rest) => push_literal(out, char::from(key.to_ascii_uppercase() as u8 ^ 0x40)),
        '0'..='7' if letter == '0' || in_set || matches!(rest.as_bytes(), [b'0'..=b'7', b'0'..=b'7', ..]) => {
            let digits;
            (digits, *rest) =
                rest.split_at(rest.bytes().take(2).take_while(|digit| matches!(digit, b'0'..=b'7')).count());
            let code =
                [letter as u8].into_iter().chain(digits.bytes()).fold(0, |code, d| code * 8 + u32::from(d - b'0'));
            push_literal(out, char::from_u32(code).unwrap_or_default());
        }
        _ if letter.is_ascii_alphanumeric() => out.extend(['\\', letter]),
        _ => push_literal(out, letter),
    }
}
