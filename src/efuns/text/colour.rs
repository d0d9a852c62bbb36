//! `%^COLOUR%^` markup.

use std::ops::Range;

use hauki_interp::isa::Origin;
use hauki_interp::{Args, Heap, Machine, Result, Value};

use super::check_length;
use super::width::cells;
use crate::world::calls::call_named;

efuns! {
    /// Splits a string at each `%^`, and replaces the pieces that are keys of a mapping. A third argument wraps lines at
    /// that width, and fills them with spaces if it is negative; a fourth indents all but the first. Each wrapped line
    /// ends with the mapping's `RESET`, and the next takes up the colours again. If this object has
    /// `terminal_colour_replace`, a string that it gives for a piece takes that piece's place first.
    "string terminal_colour(string, mapping, int?, int?)", Any => terminal_colour;
}

const MARK: &str = "%^";
const DEFAULT_RESET: &str = "\x1b[49;49m\x1b[0;10m";
/// The most bytes of colour codes that a new line repeats.
const MAX_CARRIED: usize = 256;
const TAB: usize = 8;

fn terminal_colour(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (pieces, codes) = (pieces(vm, args)?, args.mapping(vm, 1)?);
    let text = args.str(vm, 0)?;
    let (wrap, indent) = (args.int(vm, 2)?, args.int(vm, 3)?);
    let code = |key| codes.get(key).and_then(|code| vm.str(code));
    let width = if wrap == 0 { 0 } else { wrap.unsigned_abs().clamp(2, u32::MAX.into()) as usize };
    let mut lines = Lines {
        heap: vm,
        width,
        indent: (indent.max(0) as usize).min(width.saturating_sub(2)),
        filled: wrap < 0,
        reset: code(vm.new_symbol("RESET")?).unwrap_or(DEFAULT_RESET),
        out: String::with_capacity(text.len()),
        colours: String::new(),
        active: 0..0,
        column: 0,
        start: Start::Begun,
        gap: None,
    };
    if pieces.is_empty() && !text.contains(MARK) {
        lines.add_text(text)?;
    }
    for piece in pieces {
        match code(piece) {
            Some(code) => lines.add_code(code),
            None => lines.add_text(vm.str(piece).unwrap_or_default())?,
        }
        check_length(vm, lines.out.len())?;
    }
    vm.new_string(&lines.out)
}

/// What stands between the marks, as the object would have it. A string without a mark has no pieces.
fn pieces(vm: &mut Machine, args: &Args) -> Result<Vec<Value>> {
    let text = args.str(vm, 0)?;
    let pieces = text.split(MARK).filter(|piece| (1..text.len()).contains(&piece.len()));
    let mut pieces = pieces.map(|piece| vm.new_substring(args[0], piece)).collect::<Result<Vec<_>>>()?;
    let (object, replace) = (vm.current_oid(), vm.new_symbol("terminal_colour_replace")?);
    for piece in &mut pieces {
        let Some(replacement) = call_named(vm, object, replace, &[*piece], Origin::Efun)? else { break };
        if vm.str(replacement).is_some() {
            *piece = replacement;
        }
    }
    Ok(pieces)
}

struct Lines<'a> {
    heap: &'a Heap,
    /// 0 if lines are not wrapped.
    width: usize,
    indent: usize,
    filled: bool,
    reset: &'a str,
    out: String,
    /// Every code so far, and those of them that are in force.
    colours: String,
    active: Range<usize>,
    column: usize,
    start: Start,
    /// The line's last space.
    gap: Option<Gap>,
}

/// A line is indented only once something is put on it.
#[derive(Clone, Copy, PartialEq)]
enum Start {
    Begun,
    AfterNewline,
    AfterWrap,
}

struct Gap {
    offset: usize,
    /// The column after it.
    column: usize,
    active: Range<usize>,
}

impl Lines<'_> {
    fn add_code(&mut self, code: &str) {
        self.begin();
        self.out.push_str(code);
        if self.width == 0 {
            return;
        }
        if code == self.reset || self.active.len() + code.len() > MAX_CARRIED {
            self.active.start = self.active.end;
        }
        if code != self.reset && code.len() <= MAX_CARRIED {
            self.colours.push_str(code);
            self.active.end = self.colours.len();
        }
    }

    fn add_text(&mut self, text: &str) -> Result<()> {
        if self.width == 0 {
            self.out.push_str(text);
            return Ok(());
        }
        for (cell, columns) in cells(text) {
            if cell == " " && self.start == Start::AfterWrap {
                continue;
            }
            self.begin();
            match cell {
                "\n" | "\r\n" => self.end_line(cell, self.column, self.active.clone(), Start::AfterNewline)?,
                " " | "\t" => {
                    self.column += if cell == " " { 1 } else { TAB - self.column % TAB };
                    self.gap = Some(Gap { offset: self.out.len(), column: self.column, active: self.active.clone() });
                    self.out.push_str(cell);
                    self.make_room(0)?;
                }
                _ => {
                    self.make_room(columns)?;
                    self.begin();
                    self.out.push_str(cell);
                    self.column += columns;
                }
            }
        }
        Ok(())
    }

    /// Breaks the line until `columns` more fit: at its last space if it has one.
    fn make_room(&mut self, columns: usize) -> Result<()> {
        while self.column + columns > self.width {
            let Some(gap) = self.gap.take() else {
                return self.end_line("\n", self.column, self.active.clone(), Start::AfterWrap);
            };
            let (word, word_columns) = (self.out.split_off(gap.offset), self.column - gap.column);
            self.end_line("\n", gap.column, gap.active, Start::AfterWrap)?;
            if word.len() > 1 {
                self.begin();
                self.out.push_str(&word[1..]);
                self.column += word_columns;
            }
        }
        Ok(())
    }

    fn end_line(&mut self, newline: &str, used: usize, active: Range<usize>, start: Start) -> Result<()> {
        let fill = if self.filled { self.width.saturating_sub(used) } else { 0 };
        check_length(self.heap, self.out.len() + fill + self.indent)?;
        self.out.extend([self.reset, &" ".repeat(fill), newline, &self.colours[active]]);
        (self.column, self.start, self.gap) = (self.indent, start, None);
        Ok(())
    }

    fn begin(&mut self) {
        if std::mem::replace(&mut self.start, Start::Begun) != Start::Begun {
            self.out.extend(std::iter::repeat_n(' ', self.indent));
        }
    }
}
