//! The lines being edited. They are numbered from 1, and kept as bytes so that a line left alone is saved as it was.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use super::Refusal;

/// The most text in a buffer, and the most that one command may print.
pub const MAX_BYTES: usize = 64 << 20;

#[derive(Default)]
pub struct Line {
    pub bytes: Vec<u8>,
    /// A bit for each letter that marks it, and one for a global command that has yet to visit it.
    pub marks: u32,
}

impl Line {
    pub fn new(bytes: impl Into<Vec<u8>>) -> Self {
        Self { bytes: bytes.into(), marks: 0 }
    }

    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.bytes)
    }

    fn cost(&self) -> usize {
        self.bytes.len() + size_of::<Self>()
    }
}

/// A gap buffer, so that a run of nearby changes does not move the rest of the file each time.
#[derive(Default)]
pub struct Buffer {
    before: Vec<Line>,
    /// Last line first.
    after: Vec<Line>,
    cost: usize,
    /// 0 only before the first line.
    pub current: usize,
    pub is_changed: bool,
}

impl Buffer {
    /// The number of the last line.
    pub fn last(&self) -> usize {
        self.before.len() + self.after.len()
    }

    pub fn line(&self, number: usize) -> &Line {
        self.before.get(number - 1).unwrap_or_else(|| &self.after[self.last() - number])
    }

    pub fn marks(&mut self, number: usize) -> &mut u32 {
        let last = self.last();
        &mut self.before.get_mut(number - 1).unwrap_or_else(|| &mut self.after[last - number]).marks
    }

    pub fn lines(&self, numbers: RangeInclusive<usize>) -> impl Iterator<Item = &Line> {
        numbers.map(|number| self.line(number))
    }

    fn open_after(&mut self, number: usize) {
        let (from, to, keep) = match self.before.len() {
            count if count > number => (&mut self.before, &mut self.after, number),
            count => {
                let keep = self.after.len() - (number - count);
                (&mut self.after, &mut self.before, keep)
            }
        };
        to.extend(from.drain(keep..).rev());
    }

    /// Puts `lines` in the place of the `count` lines after line `after`, and gives those. The last becomes current.
    pub fn splice(&mut self, after: usize, count: usize, lines: Vec<Line>) -> Result<Vec<Line>, Refusal> {
        let removed: usize = self.lines(after + 1..=after + count).map(Line::cost).sum();
        let cost = self.cost - removed + lines.iter().map(Line::cost).sum::<usize>();
        if cost > MAX_BYTES {
            return Err(Refusal::TOO_LARGE);
        }
        self.open_after(after + count);
        self.is_changed |= count > 0 || !lines.is_empty();
        let old = self.before.splice(after.., lines).collect();
        (self.cost, self.current) = (cost, self.before.len());
        Ok(old)
    }

    /// Gives a line new text, which may be several lines. The first keeps the marks.
    pub fn rewrite(&mut self, number: usize, text: &[u8]) -> Result<(), Refusal> {
        let mut lines: Vec<_> = text.split(|&byte| byte == b'\n').map(Line::new).collect();
        lines[0].marks = self.line(number).marks;
        self.splice(number - 1, 1, lines).map(drop)
    }
}
