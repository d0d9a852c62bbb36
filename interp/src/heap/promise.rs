//! Promises. The machine gives them an identity and a type; their state is a value that only the host looks into.
//!
//! A promise has the node of a reference, marked in `members`, so it is counted, collected and compiled as one.

use alloc::vec::Vec;

use super::Heap;
use super::layout::Kind;
use crate::{Result, Tag, Value};

const PLAIN: u16 = 1;
/// It goes to the host instead of being freed.
const GUARDED: u16 = 2;

impl Heap {
    pub fn new_promise(&self, state: Value) -> Result<Value> {
        let promise = self.make_reference(state, Value::NIL)?;
        self.edit(promise, |node| node.members = PLAIN);
        Ok(self.temporary(promise))
    }

    /// An array of the `len` values, however long a program's arrays may be.
    pub(crate) fn make_slots(&self, len: usize, values: &mut impl Iterator<Item = Value>) -> Result<Value> {
        let fill = |to: &mut [Value]| to.fill_with(|| self.retain(values.next().unwrap_or(Value::NIL)));
        self.allocate((Tag::Array, Kind::Array as u8), (len, len), fill)
    }

    fn promise_mark(&self, value: Value) -> u16 {
        self.node_of(value, Tag::Box, Kind::Reference).map_or(0, |node| node.members)
    }

    /// The state of a promise.
    #[inline]
    pub fn promise(&self, value: Value) -> Option<Value> {
        (self.promise_mark(value) != 0).then(|| Value(self.node(value).len))
    }

    /// Sets whether a promise becomes an [orphan](Heap::take_orphans) when nothing can reach it any more.
    pub fn guard_promise(&self, promise: Value, guarded: bool) {
        if self.promise_mark(promise) != 0 {
            self.edit(promise, |node| node.members = if guarded { GUARDED } else { PLAIN });
        }
    }

    pub fn is_guarded(&self, value: Value) -> bool {
        self.promise_mark(value) == GUARDED
    }

    /// Every guarded promise. It walks the whole ledger.
    pub fn guarded_promises(&self) -> impl Iterator<Item = Value> {
        self.handles().filter(|&handle| self.is_guarded(handle))
    }

    /// Keeps a guarded promise that was about to be freed, and had `count` holders.
    #[cold]
    pub(super) fn orphan(&self, promise: Value) {
        self.edit(promise, |node| (node.count, node.members) = (1, PLAIN));
        self.orphans.borrow_mut().push(promise);
    }

    #[inline]
    pub fn has_orphans(&self) -> bool {
        !self.orphans.borrow().is_empty()
    }

    /// The promises that were guarded when they became unreachable, as temporaries.
    pub fn take_orphans(&self) -> Vec<Value> {
        self.orphans.take().into_iter().map(|promise| self.temporary(promise)).collect()
    }
}
