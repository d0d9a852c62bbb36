//! Cutting and splicing a string or an array in place, for its one holder.

use core::ops::Range;

use super::Heap;
use super::arena::class_units;
use super::chunk::CHUNK;
use super::layout::{Kind, Node};
use super::string::Text;
use crate::{Result, Value};

/// Fewer bytes than this are quicker to move.
const WORTH_SHIFTING: usize = 256;

impl Heap {
    #[inline(always)]
    pub(super) fn text_start(&self, string: Node) -> *mut u8 {
        self.address::<u8>(string.data).wrapping_add(string.members.into())
    }

    /// The first byte of any payload.
    pub(super) fn start(&self, node: Node) -> *mut u8 {
        if node.is(Kind::String) { self.text_start(node) } else { self.address(node.data) }
    }

    /// Whether a payload of `bytes` would leave its block mostly empty, so that it had better be copied.
    fn would_rattle(&self, handle: Value, bytes: usize) -> bool {
        bytes == 0 || class_units(self.node(handle).class) > bytes + 16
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
        let start = self.start(node).cast::<T>();
        // SAFETY: every item that is read or written lies in the old payload or the lengthened one.
        unsafe {
            gone.clone().for_each(|at| discard(self, start.add(at).read()));
            if part.len() != gone.len() {
                self.charge(tail / 64);
                start.add(gone.end).copy_to(start.add(head + part.len()), tail);
            }
            start.add(head).copy_from_nonoverlapping(part.cast(), part.len());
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
    fn reserve(&mut self, string: Value, extra: usize) -> Result<()> {
        self.lengthen::<u8>(string, extra, CHUNK)?;
        self.edit(string, |node| node.len -= extra as u32);
        Ok(())
    }
}
