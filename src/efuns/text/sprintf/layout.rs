//! Padding, word-wrapped columns and tables. A column or table puts its first row where its field stands, and the
//! rest below, once the format's line has ended.

use hauki_interp::{Heap, Result};
use unicode_linebreak::linebreaks;

use super::format::{Align, Field, Pad};
use crate::efuns::text::check_length;
use crate::efuns::text::width::{cells, first_cell, plain_within, truncate, width};

/// The output, and the fields that have rows left.
pub struct Page<'a> {
    pub heap: &'a Heap,
    pub out: &'a mut String,
    blocks: Vec<Block<'a>>,
    /// A byte offset in `out`, and the column that it is in.
    measured: (usize, usize),
}

struct Block<'a> {
    field: &'a Field,
    /// The column that it starts in.
    start: usize,
    width: usize,
    rows: Rows<'a>,
}

enum Rows<'a> {
    Column { rest: &'a str, wrap: usize, ends_in_newline: bool },
    Table { items: Vec<&'a str>, columns: usize, cell: usize, rows: usize, row: usize },
}

impl Block<'_> {
    fn is_done(&self) -> bool {
        match self.rows {
            Rows::Column { rest, .. } => rest.is_empty(),
            Rows::Table { rows, row, .. } => row >= rows,
        }
    }

    fn ends_in_newline(&self) -> bool {
        matches!(self.rows, Rows::Column { ends_in_newline: true, .. })
    }
}

impl<'a> Page<'a> {
    #[inline(always)]
    pub fn new(heap: &'a Heap, out: &'a mut String) -> Self {
        Self { heap, out, blocks: Vec::new(), measured: (0, 0) }
    }

    /// Adds text of the format itself.
    #[inline(always)]
    pub fn literal(&mut self, mut text: &str) -> Result<()> {
        if !self.blocks.is_empty()
            && let Some(end) = text.find('\n')
        {
            self.out.push_str(&text[..end]);
            self.finish_blocks()?;
            text = &text[end..];
        }
        match *text.as_bytes() {
            [] => {}
            [byte] => self.out.push(char::from(byte & 0x7f)),
            _ => self.out.push_str(text),
        }
        Ok(())
    }

    #[inline(always)]
    pub fn finish(&mut self) -> Result<()> {
        if self.blocks.is_empty() { Ok(()) } else { self.finish_blocks() }
    }

    fn finish_blocks(&mut self) -> Result<()> {
        let (mut blocks, mut ends_in_newline) = (std::mem::take(&mut self.blocks), false);
        while !blocks.is_empty() {
            self.out.push('\n');
            for block in &mut blocks {
                let gap = block.start.saturating_sub(self.column());
                self.spaces(gap)?;
                self.row(block, false)?;
                ends_in_newline = block.ends_in_newline();
            }
            blocks.retain(|block| !block.is_done());
        }
        if ends_in_newline {
            self.out.push('\n');
        }
        Ok(())
    }

    /// The column that the next character will be in.
    fn column(&mut self) -> usize {
        let (offset, column) = self.measured;
        let added = &self.out[offset..];
        let column = added.rsplit_once('\n').map_or_else(|| column + width(added), |(_, line)| width(line));
        self.measured = (self.out.len(), column);
        column
    }

    /// Fills `columns`. A gap that wide characters leave goes on the side away from the text that is padded.
    #[inline]
    fn pad(&mut self, pad: Option<&Pad>, columns: usize, leads: bool) -> Result<()> {
        let Some(Pad { text: pad, columns: pad_columns }) = pad.filter(|_| columns > 0) else {
            return self.spaces(columns);
        };
        let (whole, mut gap, mut end) = (columns / pad_columns, columns % pad_columns, 0);
        check_length(self.heap, self.out.len().saturating_add(whole.saturating_mul(pad.len())))?;
        for (cell, cell_columns) in cells(pad) {
            if gap < cell_columns.max(1) {
                break;
            }
            (end, gap) = (end + cell.len(), gap - cell_columns);
        }
        self.spaces(if leads { gap } else { 0 })?;
        self.out.extend(std::iter::repeat_n(&**pad, whole).chain([&pad[..end]]));
        self.spaces(if leads { 0 } else { gap })
    }

    #[inline]
    fn spaces(&mut self, mut columns: usize) -> Result<()> {
        const SPACES: &str = "                                ";
        check_length(self.heap, self.out.len() + columns)?;
        while columns > 0 {
            let step = columns.min(SPACES.len());
            self.out.push_str(&SPACES[..step]);
            columns -= step;
        }
        Ok(())
    }

    /// Adds `text`, padded to `columns`; on its right only if `trailing`.
    #[inline]
    pub fn justify(&mut self, text: &str, field: &Field, columns: usize, trailing: bool) -> Result<()> {
        let spare = if columns == 0 { 0 } else { columns.saturating_sub(width(text)) };
        let before = match field.align {
            Align::Right => spare,
            Align::Left => 0,
            Align::Centre => spare.div_ceil(2),
            Align::CentreLeft => spare / 2,
        };
        self.pad(field.pad.as_ref(), before, true)?;
        self.out.push_str(text);
        self.pad(field.pad.as_ref(), if trailing { spare - before } else { 0 }, false)
    }

    /// Starts a column. The precision, if any, is where its lines wrap.
    pub fn add_column(&mut self, text: &'a str, field: &'a Field, sizes: (usize, usize), is_last: bool) -> Result<()> {
        let (width, precision) = sizes;
        let wrap = if precision == 0 { width } else { precision };
        let rows = Rows::Column { rest: text, wrap, ends_in_newline: text.ends_with('\n') };
        self.add(field, width.max(wrap), rows, is_last)
    }

    /// Starts a table. The precision, if any, is its number of columns.
    pub fn add_table(&mut self, text: &'a str, field: &'a Field, (total, precision): (usize, usize)) -> Result<()> {
        let items: Vec<_> = if text.is_empty() { vec![""] } else { text.lines().collect() };
        let widest = items.iter().map(|item| width(item)).max().unwrap_or(0);
        let mut columns = if precision == 0 { (total / (widest + 2)).max(1) } else { precision };
        let rows = items.len().div_ceil(columns);
        if precision == 0 && rows > 1 {
            columns = items.len().div_ceil(rows);
        }
        let (cell, columns) = ((total / columns).max(1), columns.min(items.len()));
        self.add(field, total, Rows::Table { items, columns, cell, rows, row: 0 }, false)
    }

    fn add(&mut self, field: &'a Field, width: usize, rows: Rows<'a>, is_last: bool) -> Result<()> {
        let mut block = Block { field, start: self.column(), width, rows };
        self.row(&mut block, !field.ends_line)?;
        if !block.is_done() {
            self.blocks.push(block);
        } else if is_last && block.ends_in_newline() && self.blocks.is_empty() {
            self.out.push('\n');
        }
        Ok(())
    }

    fn row(&mut self, block: &mut Block, trailing: bool) -> Result<()> {
        let field = block.field;
        match &mut block.rows {
            Rows::Column { rest, wrap, .. } => self.justify(take_line(rest, *wrap), field, block.width, trailing),
            Rows::Table { items, columns, cell, rows, row } => {
                let filled = field.pad.is_some();
                for column in 0..*columns {
                    let item = items.get(column * *rows + *row).map(|item| truncate(item, *cell));
                    if item.is_some() || *row == 0 || filled {
                        self.justify(item.unwrap_or_default(), field, *cell, filled || column + 1 < *columns)?;
                    }
                }
                *row += 1;
                self.pad(
                    field.pad.as_ref(),
                    if filled { block.width.saturating_sub(*columns * *cell) } else { 0 },
                    false,
                )
            }
        }
    }
}

/// Takes from `rest` a line of at most `columns`, unless a word is longer than that.
fn take_line<'a>(rest: &mut &'a str, columns: usize) -> &'a str {
    let text = *rest;
    let (mut end, mut used) = (0, 0);
    loop {
        let plain = plain_within(&text[end..], columns.saturating_sub(used));
        (end, used) = (end + plain, used + plain);
        let (bytes, cell_columns) = first_cell(&text[end..]);
        let cell = &text[end..end + bytes];
        if cell.is_empty() || cell.ends_with('\n') {
            break;
        }
        if used > 0 && used + cell_columns > columns {
            end = if cell == " " { end } else { line_break(text, end) };
            break;
        }
        (end, used) = (end + bytes, used + cell_columns);
    }
    let (line, after) = text.split_at(end);
    let after = after.trim_start_matches(' ');
    *rest = after.strip_prefix('\n').or_else(|| after.strip_prefix("\r\n")).unwrap_or(after);
    line.strip_suffix(' ').unwrap_or(line)
}

/// Where to end a line of which `fits` bytes fit, by Unicode's rules.
fn line_break(text: &str, fits: usize) -> usize {
    let indent = text.len() - text.trim_start_matches(' ').len();
    let mut best = None;
    // Between a space and a word, after a word, is always a break: the rules need look no further back.
    let is_sure = |at: &usize| {
        matches!(text.as_bytes()[at - 2..=*at], [a, b' ', b] if b.is_ascii_alphanumeric()
            && (a.is_ascii_alphanumeric() || matches!(a, b',' | b'.')))
    };
    let from = (indent + 2..=fits).rev().find(is_sure).unwrap_or(0);
    if from > 0 {
        if text.as_bytes()[from..=fits].iter().all(u8::is_ascii_alphanumeric) {
            return from;
        }
        best = Some(from);
    }
    // A break after ESC would split a colour sequence.
    for at in linebreaks(&text[from..])
        .map(|(at, _)| text[..from + at].trim_end_matches('\x1b').len())
        .filter(|&at| at > indent)
    {
        if at > fits {
            let word_end = || text[..at].trim_end_matches([' ', '\r', '\n']).len();
            return best.unwrap_or_else(|| if indent > 0 { fits } else { word_end().max(fits) });
        }
        best = Some(at);
    }
    fits
}
