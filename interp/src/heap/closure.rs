//! Tag 5: closures.
//!
//! ```text
//! | VTable entry (two words) | name hash | blueprint's anchor | target object | bound arguments ... |
//! ```
//!
//! The anchor keeps the blueprint, and with it the entry, registered.

use super::Heap;
use super::layout::Kind;
use crate::registry::Entry;
use crate::{Oid, Result, Tag, Value, fail};

pub const HASH: usize = 2;
pub const ANCHOR: usize = 3;
pub const OWNER: usize = 4;
pub const BOUND: usize = 5;

/// A closure, to read.
#[derive(Clone, Copy)]
pub struct ClosureView<'a> {
    words: &'a [Value],
}

impl<'a> ClosureView<'a> {
    #[inline(always)]
    pub fn entry(&self) -> &'a Entry {
        let address = u64::from(self.words[0].0) | u64::from(self.words[1].0) << 32;
        // SAFETY: `make_closure` stored this address, and the anchor keeps the entry alive.
        unsafe { &*core::ptr::with_exposed_provenance(address as usize) }
    }

    /// The hash of the function's name.
    pub fn hash(&self) -> u32 {
        self.words[HASH].0
    }

    /// The object that it runs in, which may have been destructed.
    #[inline(always)]
    pub fn owner(&self) -> Oid {
        Oid(self.words[OWNER].index())
    }

    #[inline(always)]
    pub fn bound(&self) -> &'a [Value] {
        &self.words[BOUND..]
    }
}

#[inline(always)]
fn head(entry: &Entry, anchor: Value, owner: Value) -> [Value; BOUND] {
    let address = core::ptr::from_ref(entry).expose_provenance() as u64;
    [Value(address as u32), Value((address >> 32) as u32), Value(entry.body().hash), anchor, owner]
}

impl Heap {
    /// Every closure that exists. It walks the whole ledger.
    pub fn closures(&self) -> impl Iterator<Item = Value> {
        self.handles().filter(|handle| handle.is(Tag::Closure))
    }

    pub(crate) fn redirect(&mut self, closure: Value, entry: &Entry, anchor: Value) {
        let Some(&[.., old_anchor, owner]) = self.closure(closure).map(|old| &old.words[..BOUND]) else { return };
        let words = self.address::<[Value; BOUND]>(self.node(closure).data);
        // SAFETY: a closure's payload starts with these words, and `&mut self` rules out a view of them.
        unsafe { words.write(head(entry, self.retain(anchor), owner)) };
        self.release(old_anchor);
    }

    pub(crate) fn make_closure(&self, entry: &Entry, anchor: Value, owner: Value, bound: &[Value]) -> Result<Value> {
        let head = head(entry, anchor, owner);
        self.allocate((Tag::Closure, Kind::Closure as u8), (bound.len(), BOUND + bound.len()), |to| {
            to[..BOUND].copy_from_slice(&head);
            to[BOUND..].copy_from_slice(bound);
            self.retain_all(&to[ANCHOR..]);
        })
    }

    #[inline(always)]
    pub fn closure(&self, value: Value) -> Option<ClosureView<'_>> {
        let node = self.node_of(value, Tag::Closure, Kind::Closure)?;
        Some(ClosureView { words: self.payload(node, BOUND + node.len as usize) })
    }

    /// A copy of `closure` that runs in `owner`, and has `bound` as its bound arguments.
    pub fn new_rebound_closure(&self, closure: Value, owner: Oid, bound: &[Value]) -> Result<Value> {
        let Some(old) = self.closure(closure) else {
            fail!("Cannot bind a value of type '{}'.", self.type_name(closure))
        };
        Ok(self.temporary(self.make_closure(old.entry(), old.words[ANCHOR], self.valid_handle(owner), bound)?))
    }
}
