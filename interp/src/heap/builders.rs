//! Strings and arrays that are put together where they will lie. Each is a temporary from the start, so giving up
//! half way leaks nothing.

use super::{Heap, Text};
use crate::{Result, Value};

pub struct StringBuilder<'a> {
    heap: &'a Heap,
    string: Value,
}

impl StringBuilder<'_> {
    #[inline(always)]
    pub fn push(&mut self, text: Text<'_>) -> Result<()> {
        self.heap.extend_string(self.string, text)
    }

    #[inline(always)]
    pub fn finish(self) -> Value {
        self.heap.charge(self.heap.node(self.string).len as usize / 64);
        self.string
    }
}

pub struct ArrayBuilder<'a> {
    heap: &'a Heap,
    array: Value,
}

impl ArrayBuilder<'_> {
    #[inline(always)]
    pub fn size(&self) -> usize {
        self.heap.node(self.array).len as usize
    }

    #[inline(always)]
    pub fn push(&mut self, value: Value) -> Result<()> {
        self.heap.extend_array(self.array, &[value])
    }

    /// Adds a new string.
    #[inline(always)]
    pub fn push_text(&mut self, text: Text<'_>) -> Result<()> {
        self.heap.check_elements(self.size() + 1)?;
        let string = self.heap.make_text(text)?;
        self.heap.extend(self.array, &[string]).inspect_err(|_| _ = self.heap.temporary(string))
    }

    #[inline(always)]
    pub fn finish(self) -> Value {
        self.heap.charge(self.size() / 16);
        if self.size() == 0 { self.heap.empty_array() } else { self.array }
    }
}

impl Heap {
    /// Starts a string, with room for `bytes`. It grows as needed.
    #[inline(always)]
    pub fn build_string(&self, bytes: usize) -> Result<StringBuilder<'_>> {
        let room = bytes.min(self.limits.string_bytes as usize);
        Ok(StringBuilder { heap: self, string: self.temporary(self.make_joined(&[], room)?) })
    }

    /// Starts an array, with room for `elements`. It grows as needed.
    #[inline(always)]
    pub fn build_array(&self, elements: usize) -> Result<ArrayBuilder<'_>> {
        let room = elements.min(self.limits.elements as usize);
        Ok(ArrayBuilder { heap: self, array: self.temporary(self.make_room(room)?) })
    }
}
