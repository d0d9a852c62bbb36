//! Positions in strings, which count graphemes. The last few strings that needed it keep a table of their offsets.

use alloc::vec::Vec;

use unicode_segmentation::UnicodeSegmentation;

use super::Heap;
use super::layout::Node;
use crate::Value;

#[derive(Default)]
pub(super) struct Positions {
    string: Option<Value>,
    /// The byte offset of each grapheme, then the length.
    offsets: Vec<u32>,
}

impl Positions {
    /// Brings the table up to date with a string that may have grown.
    fn cover(&mut self, text: &str) {
        if self.offsets.last() == Some(&(text.len() as u32)) {
            return;
        }
        // What was appended may have joined the last grapheme.
        self.offsets.pop();
        let mut at = self.offsets.pop().unwrap_or(0) as usize;
        while at < text.len() {
            self.offsets.push(at as u32);
            at += match text.as_bytes()[at..] {
                [b'\r', b'\n', ..] => 2,
                [0..0x80] | [0..0x80, 0..0x80, ..] => 1,
                _ => text[at..].graphemes(true).next().map_or(1, str::len),
            };
        }
        self.offsets.push(at as u32);
    }
}

impl Heap {
    fn with_offsets<T>(&self, string: Value, read: impl FnOnce(&[u32]) -> T) -> T {
        let mut recent = self.positions.borrow_mut();
        let found = recent.iter().position(|positions| positions.string == Some(string));
        let last = recent.len() - 1;
        recent[..=found.unwrap_or(last)].rotate_right(1);
        if found.is_none() {
            recent[0].string = Some(string);
            recent[0].offsets.clear();
            self.edit(string, |node| node.state |= Node::INDEXED);
        }
        recent[0].cover(self.str(string).unwrap_or_default());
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
            Some(_) if !self.is_simple(string) => self.with_offsets(string, |offsets| offsets.len() - 1),
            text => text.map_or(0, str::len),
        }
    }

    /// The byte offset of the grapheme at `position`, or the length in bytes if there is none.
    #[inline]
    pub fn byte_offset(&self, string: Value, position: usize) -> usize {
        match self.str(string) {
            Some(text) if !self.is_simple(string) => {
                self.with_offsets(string, |offsets| offsets.get(position).map_or(text.len(), |&at| at as usize))
            }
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
        self.with_offsets(string, |offsets| offsets.binary_search(&(offset as u32)).ok())
    }
}
