//! Positions in strings, which count graphemes. The last few strings that needed it keep a table of their offsets.

use alloc::vec::Vec;
use core::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use super::Heap;
use super::layout::Node;
use crate::Value;

/// The bytes in the grapheme that `text` starts with.
#[inline(always)]
pub fn first_grapheme(text: &str) -> usize {
    match text.as_bytes() {
        [b'\r', b'\n', ..] => 2,
        [0..0x80] | [0..0x80, 0..0x80, ..] => 1,
        _ => first_wide_grapheme(text),
    }
}

fn first_wide_grapheme(text: &str) -> usize {
    let mut characters = text.chars();
    match (characters.next(), characters.next()) {
        (Some(first), next) if stands_alone(first) && next.is_none_or(stands_alone) => first.len_utf8(),
        _ => text.graphemes(true).next().map_or(0, str::len),
    }
}

/// The commonest characters of which no two join, but for CR and LF: Latin, Greek, Cyrillic, punctuation, boxes, kana,
/// ideographs, Hangul syllables and full-width forms.
#[inline(always)]
fn stands_alone(character: char) -> bool {
    matches!(u32::from(character),
        ..0x300 | 0x370..0x483 | 0x2010..0x2028 | 0x2500..0x2600 | 0x3000..0x302a | 0x3041..0x3097 | 0x30a0..0x3100
        | 0x4e00..0xa000 | 0xac00..0xd7a4 | 0xff01..0xff61)
}

/// How many graphemes past the wanted one are found at the same time.
const AHEAD: usize = 8;

#[derive(Default)]
pub(super) struct Positions {
    string: Option<Value>,
    /// The byte offset of each grapheme so far, then the end of the last.
    offsets: Vec<u32>,
    /// How many of those graphemes have since been cut off the start.
    cut: usize,
}

impl Positions {
    /// The offsets of the graphemes that the string still has. The first is that of its start.
    fn known(&self) -> &[u32] {
        &self.offsets[self.cut..]
    }

    fn origin(&self) -> usize {
        self.known().first().map_or(0, |&origin| origin as usize)
    }

    fn clear(&mut self) {
        self.offsets.clear();
        self.cut = 0;
    }

    /// Extends the table past `position`, or to the end of a string that may have grown.
    fn cover(&mut self, text: &str, position: usize) {
        let (origin, known) = (self.origin(), self.known());
        if known.last() == Some(&((origin + text.len()) as u32)) || known.len().saturating_sub(1) > position {
            return;
        }
        // What was appended may have joined the last grapheme.
        let sure = known.len().saturating_sub(2);
        let mut at = known.get(sure).map_or(0, |&last| last as usize - origin);
        self.offsets.truncate(self.cut + sure);
        while at < text.len() && self.known().len() <= position.saturating_add(AHEAD) {
            self.offsets.push((origin + at) as u32);
            at += first_grapheme(&text[at..]);
        }
        self.offsets.push((origin + at) as u32);
    }

    /// Keeps what will still hold when `part` has replaced the graphemes at these bytes of `text`.
    fn revise(&mut self, text: &str, gone: Range<usize>, part: &str) {
        let origin = self.origin();
        let [first, end] =
            [gone.start, gone.end].map(|at| self.known().partition_point(|&each| (each as usize) < origin + at));
        let is_covered = end < self.known().len();
        let is_lone = |character: char| stands_alone(character) && character != '\r';
        let keeps_apart = || {
            let neighbours = text[..gone.start].chars().next_back().into_iter().chain(text[gone.end..].chars().next());
            part.chars().count() == 1 && part.chars().chain(neighbours).all(is_lone)
        };
        if is_covered && gone.start == 0 && part.is_empty() {
            self.cut += end;
        } else if is_covered && end == first + 1 && keeps_apart() {
            let growth = part.len().wrapping_sub(gone.len()) as u32;
            if growth != 0 {
                self.offsets[self.cut + end..].iter_mut().for_each(|offset| *offset = offset.wrapping_add(growth));
            }
        } else {
            self.offsets.truncate(self.cut + first);
        }
        // Starting again once as much is gone as is left keeps the table small, at a constant cost for each cut.
        if self.known().len() < 2 || self.origin() > text.len() {
            self.clear();
        }
    }
}

impl Heap {
    fn with_offsets<T>(&self, string: Value, position: usize, read: impl FnOnce(&[u32]) -> T) -> T {
        let mut recent = self.positions.borrow_mut();
        let found = recent.iter().position(|positions| positions.string == Some(string));
        let last = recent.len() - 1;
        recent[..=found.unwrap_or(last)].rotate_right(1);
        if found.is_none() {
            recent[0].string = Some(string);
            recent[0].clear();
            self.edit(string, |node| node.state |= Node::INDEXED);
        }
        let end = |positions: &Positions| positions.offsets.last().map_or(0, |&end| end as usize);
        let covered = end(&recent[0]);
        recent[0].cover(self.str(string).unwrap_or_default(), position);
        self.charge_reading(32 * end(&recent[0]).saturating_sub(covered));
        read(recent[0].known())
    }

    /// To be called just before `part` replaces the graphemes at these bytes of a string.
    pub(super) fn revise_positions(&self, string: Value, gone: Range<usize>, part: &str) {
        if let Some(positions) = self.positions.borrow_mut().iter_mut().find(|each| each.string == Some(string)) {
            positions.revise(self.str(string).unwrap_or_default(), gone, part);
        }
    }

    pub(super) fn forget_positions(&self, string: Value) {
        for positions in self.positions.borrow_mut().iter_mut() {
            positions.string.take_if(|cached| *cached == string);
        }
    }

    /// A string's length in graphemes; 0 for any other value.
    #[inline]
    pub fn length(&self, string: Value) -> usize {
        match self.str(string) {
            Some(_) if !self.is_simple(string) => self.with_offsets(string, usize::MAX, |offsets| offsets.len() - 1),
            text => text.map_or(0, str::len),
        }
    }

    /// The byte offset of the grapheme at `position`, or the length in bytes if there is none.
    #[inline]
    pub fn byte_offset(&self, string: Value, position: usize) -> usize {
        match self.str(string) {
            Some(text) if !self.is_simple(string) => self.with_offsets(string, position, |offsets| {
                offsets.get(position).map_or(text.len(), |&at| (at - offsets[0]) as usize)
            }),
            text => position.min(text.map_or(0, str::len)),
        }
    }

    /// The position of the grapheme that starts at byte `offset`, if one does or the string ends there.
    #[inline]
    pub fn position(&self, string: Value, offset: usize) -> Option<usize> {
        let text = self.str(string)?;
        if self.is_simple(string) {
            return (offset <= text.len()).then_some(offset);
        }
        // No grapheme is shorter than a byte.
        self.with_offsets(string, offset, |offsets| {
            offsets.binary_search(&offsets[0].saturating_add(offset as u32)).ok()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shortcuts_agree_with_unicode() {
        for character in ('\0'..='\u{ffff}').filter(|&character| stands_alone(character)) {
            for other in [character, 'a', '\n', 'é', '語', '가', '각', '\u{301}'] {
                for text in [[character, other], [other, character]].map(alloc::string::String::from_iter) {
                    assert_eq!(Some(first_grapheme(&text)), text.graphemes(true).next().map(str::len), "{text:?}");
                }
            }
        }
    }
}
