//! Cutting and splicing a string or an array in place, for its one holder.
//!
//! To lose its start without moving the rest, a payload is *shifted*: `data` goes up inside the block, and the word
//! before it says where the block begins. A string keeps the odd bytes of its shift in `members`. The class gets the bit
//! `SHIFTED`, which makes the block look large and full: freeing and growing then take their slow paths, and the
//! fast ones need no test.

use core::ops::Range;

use super::Heap;
use super::arena::{SHIFTED, class_units};
use super::chunk::CHUNK;
use super::layout::{Kind, Node};
use super::string::Text;
use crate::{Result, Value};

const WORD: usize = size_of::<u32>();
/// Fewer bytes than this are quicker to move.
const WORTH_SHIFTING: usize = 256;

impl Heap {
    /// The size class and the position of the block that a payload lies in.
    pub(super) fn block_of(&self, class: u8, data: u32) -> (u8, u32) {
        if class & SHIFTED == 0 {
            return (class, data);
        }
        // SAFETY: `shift` has written the word before the payload.
        (class & !SHIFTED, unsafe { self.address::<u32>(data - 1).read() })
    }

    #[inline(always)]
    pub(super) fn text_start(&self, string: Node) -> *mut u8 {
        self.address::<u8>(string.data).wrapping_add(string.members.into())
    }

    /// The first byte of any payload.
    pub(super) fn start(&self, node: Node) -> *mut u8 {
        if node.is(Kind::String) { self.text_start(node) } else { self.address(node.data) }
    }

    /// The bytes from the start of a payload to the end of its block.
    pub(super) fn capacity(&self, node: Node) -> usize {
        let (class, block) = self.block_of(node.class, node.data);
        class_units(class) * 8 - (self.start(node).addr() - self.address::<u8>(block).addr())
    }

    /// Has a payload start `bytes` later, which must be at least a word into its block.
    fn shift(&mut self, handle: Value, bytes: usize) {
        let node = self.node(handle);
        let (block, bytes) = (self.block_of(node.class, node.data).1, usize::from(node.members) + bytes);
        let data = node.data + (bytes / WORD) as u32;
        // SAFETY: the word lies in the block, before the new start.
        unsafe { self.address::<u32>(data - 1).write(block) };
        self.edit(handle, |node| {
            (node.class, node.members, node.data) = (node.class | SHIFTED, (bytes % WORD) as u16, data)
        });
    }

    /// Whether a payload of `bytes` would leave its block mostly empty, so that it had better be copied.
    fn would_rattle(&self, handle: Value, bytes: usize) -> bool {
        bytes == 0 || class_units(self.node(handle).class & !SHIFTED) > bytes + 16
    }

    /// Puts `part` in the place of the items at `gone`, each of which goes to `discard`. If the payload gets shorter,
    /// the shorter of its two ends moves.
    ///
    /// # Safety
    /// `gone` must lie in a payload of `T`s that only the caller holds, and `part` outside all that this frees.
    #[inline(always)]
    unsafe fn splice<T: Copy>(
        &mut self,
        handle: Value,
        gone: Range<usize>,
        part: *const [T],
        discard: impl Fn(&mut Self, T),
    ) -> Result<()> {
        let (head, tail) = (gone.start, self.node(handle).len as usize - gone.end);
        if part.len() > gone.len() {
            self.lengthen::<T>(handle, part.len() - gone.len(), CHUNK)?;
        }
        let (node, len) = (self.node(handle), head + part.len() + tail);
        let (start, lost) = (self.start(node).cast::<T>(), gone.len().saturating_sub(part.len()));
        let shifts = lost > 0 && head < tail && tail * size_of::<T>() >= WORTH_SHIFTING;
        // SAFETY: every item that is read or written lies in the old payload or the lengthened one, but for the last
        // move, whose room is checked.
        unsafe {
            gone.clone().for_each(|at| discard(self, start.add(at).read()));
            if shifts && (node.class & SHIFTED != 0 || lost * size_of::<T>() >= WORD) {
                self.charge(head / 64);
                start.copy_to(start.add(lost), head);
                start.add(lost + head).copy_from_nonoverlapping(part.cast(), part.len());
                self.shift(handle, lost * size_of::<T>());
            } else {
                if part.len() != gone.len() {
                    self.charge(tail / 64);
                    start.add(gone.end).copy_to(start.add(head + part.len()), tail);
                }
                start.add(head).copy_from_nonoverlapping(part.cast(), part.len());
                // The cut was too small to leave a word free. Make one, for the next.
                if shifts && len * size_of::<T>() + WORD <= self.capacity(node) {
                    start.copy_to(start.byte_add(WORD), len);
                    self.shift(handle, WORD);
                }
            }
        }
        self.edit(handle, |node| node.len = len as u32);
        Ok(())
    }

    /// Puts the elements of `part` in the place of those at `gone`, in an array that only the caller holds. Says
    /// whether it did: it leaves alone an array that had better be copied.
    pub(crate) fn splice_array(&mut self, array: Value, gone: Range<usize>, part: Value) -> Result<bool> {
        let (Some(old), Some(new)) = (self.array(array), self.array(part)) else { return Ok(false) };
        let Some(lost) = old.get(gone.clone()).filter(|_| array != part && !old.is_empty()) else { return Ok(false) };
        let len = old.len() - lost.len() + new.len();
        if self.would_rattle(array, len * size_of::<Value>()) {
            return Ok(false);
        }
        self.check_elements(len)?;
        self.charge((gone.len() + new.len()) / 16);
        // SAFETY: the range was just checked, and the caller holds `part`, which is another array.
        unsafe { self.splice(array, gone, core::ptr::from_ref(new), Self::release)? };
        self.retain_all(self.array(part).unwrap_or_default());
        Ok(true)
    }

    /// As [`Self::splice_array`], for the whole graphemes at these bytes of a string.
    ///
    /// # Safety
    /// `part` must be text outside the string that stays valid meanwhile.
    pub(crate) unsafe fn splice_string(&mut self, string: Value, gone: Range<usize>, part: *const str) -> Result<bool> {
        // SAFETY: the caller vouches for it.
        let new = Text::new(unsafe { &*part });
        let Some(old) = self.text(string) else { return Ok(false) };
        let Some(lost) = old.as_str().get(gone.clone()) else { return Ok(false) };
        let len = old.len() - lost.len() + new.len();
        // A copy finds out whether the text has become simple.
        if self.would_rattle(string, len) || !old.is_simple() && len < WORTH_SHIFTING {
            return Ok(false);
        }
        self.check_string(len)?;
        if len > old.len() {
            self.reserve(string, len - old.len())?;
        }
        if self.node(string).state & Node::INDEXED != 0 {
            self.revise_positions(string, gone.clone(), new.as_str());
        }
        if !new.is_simple() {
            self.edit(string, |node| node.state &= !Node::SIMPLE);
        }
        // SAFETY: the range was just checked to be of whole characters, so the text stays UTF-8.
        unsafe { self.splice(string, gone, part as *const [u8], |_, _| ()).map(|()| true) }
    }

    /// Makes room for `extra` more bytes in a string, so that what follows cannot fail.
    #[inline(always)]
    pub(crate) fn reserve(&self, string: Value, extra: usize) -> Result<()> {
        self.lengthen::<u8>(string, extra, CHUNK)?;
        self.edit(string, |node| node.len -= extra as u32);
        Ok(())
    }
}
