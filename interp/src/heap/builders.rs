//! Strings and arrays that are put together where they will lie. Each is a temporary from the start, so giving up
//! half way leaks nothing.

use super::arena::class_units;
use super::chunk::CHUNK;
use super::layout::Node;
use super::{Heap, Text};
use crate::{Result, Value};

/// The block of a value that nothing else knows of yet.
struct Block<'a, T> {
    heap: &'a Heap,
    handle: Value,
    start: *mut T,
    len: usize,
    /// The length up to which the block has room, and the limit allows.
    room: usize,
}

impl<'a, T> Block<'a, T> {
    /// Of the block, `spare` bytes are never filled.
    #[inline(always)]
    fn of(heap: &'a Heap, handle: Value, len: usize, (spare, limit): (usize, u32)) -> Self {
        let node = heap.node(handle);
        let room = ((class_units(node.class) * 8 - spare) / size_of::<T>()).min(limit as usize);
        Self { heap, handle, start: heap.address(node.data), len, room }
    }

    #[inline(always)]
    fn record_length(&self) {
        self.heap.edit(self.handle, |node| node.len = self.len as u32);
    }
}

pub struct StringBuilder<'a> {
    block: Block<'a, u8>,
    simple: bool,
}

impl StringBuilder<'_> {
    #[inline(always)]
    pub fn push(&mut self, text: Text<'_>) -> Result<()> {
        let Block { heap, handle, start, len, room } = self.block;
        self.simple &= text.is_simple();
        if len + text.len() > room {
            self.block.record_length();
            heap.outgrow_string(handle, text)?;
            self.block = Block::of(heap, handle, len, (CHUNK, heap.limits.string_bytes));
        } else {
            // SAFETY: the block has room and a chunk to spare, and no slice of it exists.
            unsafe { heap.copy_text(text.as_str(), start.add(len)) };
        }
        self.block.len += text.len();
        Ok(())
    }

    #[inline(always)]
    pub fn finish(self) -> Value {
        let Block { heap, handle, len, .. } = self.block;
        self.block.record_length();
        if !self.simple {
            heap.edit(handle, |node| node.state &= !Node::SIMPLE);
        }
        heap.charge(len / 64);
        handle
    }
}

pub struct ArrayBuilder<'a>(Block<'a, Value>);

impl ArrayBuilder<'_> {
    #[inline(always)]
    pub fn size(&self) -> usize {
        self.0.len
    }

    #[inline(always)]
    pub fn push(&mut self, value: Value) -> Result<()> {
        self.push_owned(self.0.heap.retain(value))
    }

    /// Adds a new string.
    #[inline(always)]
    pub fn push_text(&mut self, text: Text<'_>) -> Result<()> {
        self.push_owned(self.0.heap.make_text(text)?)
    }

    #[inline(always)]
    fn push_owned(&mut self, owned: Value) -> Result<()> {
        let Block { heap, handle, start, len, room } = self.0;
        if len == room {
            heap.outgrow_array(handle, owned)?;
            self.0 = Block::of(heap, handle, len, (0, heap.limits.elements));
        } else {
            // SAFETY: the block has room, and no slice of it exists.
            unsafe { start.add(len).write(owned) };
        }
        self.0.len += 1;
        self.0.record_length();
        Ok(())
    }

    #[inline(always)]
    pub fn finish(self) -> Value {
        self.0.heap.charge(self.size() / 16);
        if self.size() == 0 { self.0.heap.empty_array() } else { self.0.handle }
    }
}

impl Heap {
    /// Starts a string, with room for `bytes`. It grows as needed.
    #[inline(always)]
    pub fn build_string(&self, bytes: usize) -> Result<StringBuilder<'_>> {
        let room = bytes.min(self.limits.string_bytes as usize);
        let string = self.temporary(self.make_joined(&[], room)?);
        Ok(StringBuilder { block: Block::of(self, string, 0, (CHUNK, self.limits.string_bytes)), simple: true })
    }

    /// Starts an array, with room for `elements`. It grows as needed.
    #[inline(always)]
    pub fn build_array(&self, elements: usize) -> Result<ArrayBuilder<'_>> {
        let room = elements.min(self.limits.elements as usize);
        let array = self.temporary(self.make_room(room)?);
        Ok(ArrayBuilder(Block::of(self, array, 0, (0, self.limits.elements))))
    }

    #[cold]
    #[inline(never)]
    fn outgrow_string(&self, string: Value, extra: Text<'_>) -> Result<()> {
        self.extend_string(string, extra)
    }

    #[cold]
    #[inline(never)]
    fn outgrow_array(&self, array: Value, owned: Value) -> Result<()> {
        self.extend_array(array, &[self.temporary(owned)])
    }
}
