//! Positions in strings, which count graphemes. The last few strings that needed it keep a table of their offsets.

use alloc::vec::Vec;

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
}

impl Positions {
    /// Extends the table past `position`, or to the end of a string that may have grown.
    fn cover(&mut self, text: &str, position: usize) {
        if self.offsets.last() == Some(&(text.len() as u32)) || self.offsets.len().saturating_sub(1) > position {
            return;
        }
        // What was appended may have joined the last grapheme.
        self.offsets.pop();
        let mut at = self.offsets.pop().unwrap_or(0) as usize;
        while at < text.len() && self.offsets.len() <= position.saturating_add(AHEAD) {
            self.offsets.push(at as u32);
            at += first_grapheme(&text[at..]);
        }
        self.offsets.push(at as u32);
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
            recent[0].offsets.clear();
            self.edit(string, |node| node.state |= Node::INDEXED);
        }
        recent[0].cover(self.str(string).unwrap_or_default(), position);
        read(&recent[0].offsets)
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
            Some(text) if !self.is_simple(string) => self
                .with_offsets(string, position, |offsets| offsets.get(position).map_or(text.len(), |&at| at as usize)),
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
        self.with_offsets(string, offset, |offsets| offsets.binary_search(&(offset as u32)).ok())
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
