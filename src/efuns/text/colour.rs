//! `%^COLOUR%^` markup.

use std::ops::Range;

use hauki_interp::isa::Origin;
use hauki_interp::{Args, Heap, Machine, Result, Value};

use super::width::{first_cell, plain_within};
use super::{check_length, split};
use crate::world::Hosted;
use crate::world::calls::{call_named, takes_callback};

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
    let (has_marks, _) = (has_marks(vm, args.str(vm, 0)?), args.mapping(vm, 1)?);
    let (wrap, indent) = (args.int(vm, 2)?, args.int(vm, 3)?);
    vm.charge(args.str(vm, 0)?.len() / 8);
    if !has_marks && wrap == 0 {
        return Ok(args[0]);
    }
    let replaced = if has_marks { replaced_pieces(vm, args)? } else { None };
    let (text, codes) = (args.str(vm, 0)?, args.mapping(vm, 1)?);
    let code = |key: &str| vm.str(codes.get(vm.find_symbol(key)?)?);
    let width = if wrap == 0 { 0 } else { wrap.unsigned_abs().clamp(2, u32::MAX.into()) as usize };
    let mut lines = Lines {
        heap: vm,
        width,
        indent: (indent.max(0) as usize).min(width.saturating_sub(2)),
        filled: wrap < 0,
        reset: (width > 0).then(|| code("RESET")).flatten().unwrap_or(DEFAULT_RESET),
        out: String::with_capacity(text.len() + text.len() / 4 + 32),
        colours: String::new(),
        active: 0..0,
        column: 0,
        start: Start::Begun,
        gap: None,
    };
    let mut add = |piece: &str| {
        match code(piece).filter(|_| has_marks) {
            Some(code) => lines.add_code(code),
            None => lines.add_text(piece)?,
        }
        check_length(vm, lines.out.len())
    };
    match replaced {
        Some(replaced) => replaced.into_iter().filter_map(|piece| vm.str(piece)).try_for_each(&mut add)?,
        None => pieces(vm, text).try_for_each(&mut add)?,
    }
    vm.new_string(&lines.out)
}

fn has_marks(heap: &Heap, text: &str) -> bool {
    // Most long text has no `%`, and one byte is found twice as fast as two.
    heap.search(text, &MARK[..1]).is_some_and(|first| heap.search(&text[first..], MARK).is_some())
}

/// What stands between the marks.
fn pieces<'a>(heap: &'a Heap, mut text: &'a str) -> impl Iterator<Item = &'a str> {
    let all = std::iter::from_fn(move || {
        let (rest, end) = (text, heap.search(text, MARK));
        text = end.map_or("", |end| &rest[end + MARK.len()..]);
        (!rest.is_empty()).then(|| &rest[..end.unwrap_or(rest.len())])
    });
    all.filter(|piece| !piece.is_empty())
}

/// The pieces as the object would have them, if it has a say.
fn replaced_pieces(vm: &mut Machine, args: &Args) -> Result<Option<Vec<Value>>> {
    let (object, (heap, state)) = (vm.current_oid(), split(vm));
    let replace = match &mut state.colour_replace {
        Some(name) => *name,
        unset => *unset.insert(heap.pin(heap.new_symbol("terminal_colour_replace")?)),
    };
    if !vm.is_alive(object) || !takes_callback(vm, object, replace) {
        return Ok(None);
    }
    let pieces = pieces(vm, args.str(vm, 0)?).map(|piece| vm.new_substring(args[0], piece));
    let mut pieces = pieces.collect::<Result<Vec<_>>>()?;
    for piece in &mut pieces {
        let Some(replacement) = call_named(vm, object, replace, &[*piece], Origin::Efun)? else { break };
        if vm.str(replacement).is_some() {
            *piece = replacement;
        }
    }
    Ok(Some(pieces))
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

    fn add_text(&mut self, mut text: &str) -> Result<()> {
        if self.width == 0 {
            self.out.push_str(text);
            return Ok(());
        }
        loop {
            if self.start == Start::Begun {
                text = self.add_plain(text);
            }
            let ((bytes, columns), rest) = (first_cell(text), text);
            let cell;
            (cell, text) = rest.split_at(bytes);
            if cell.is_empty() {
                return Ok(());
            }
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
    }

    /// Adds at once the plain characters that the line has room for, and gives the rest.
    fn add_plain<'t>(&mut self, text: &'t str) -> &'t str {
        let (run, rest) = text.split_at(plain_within(text, self.width.saturating_sub(self.column)));
        if let Some(at) = run.bytes().rposition(|byte| byte == b' ') {
            let (offset, column) = (self.out.len() + at, self.column + at + 1);
            self.gap = Some(Gap { offset, column, active: self.active.clone() });
        }
        self.out.push_str(run);
        self.column += run.len();
        rest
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
        self.out.push_str(self.reset);
        self.out.extend(std::iter::repeat_n(' ', fill));
        self.out.extend([newline, &self.colours[active]]);
        (self.column, self.start, self.gap) = (self.indent, start, None);
        Ok(())
    }

    fn begin(&mut self) {
        if std::mem::replace(&mut self.start, Start::Begun) != Start::Begun {
            self.out.extend(std::iter::repeat_n(' ', self.indent));
        }
    }
}
