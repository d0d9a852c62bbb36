//! Tag 1: wide ints, floats, buffers and references.

use super::Heap;
use super::layout::{Kind, Node};
use crate::{Result, Tag, Value, fail};

impl Heap {
    /// Boxing cannot fail, so that neither can a side exit.
    #[inline(always)]
    pub(crate) fn make_box(&self, kind: Kind, bits: u64) -> Value {
        match self.take_node(Tag::Box) {
            Some(handle) => {
                self.write_number(handle, kind, bits);
                if kind == Kind::Float { handle.for_float() } else { handle }
            }
            None => self.retain(self.last_resort),
        }
    }

    #[inline(always)]
    pub(crate) fn make_int(&self, n: i64) -> Value {
        Value::try_small(n).unwrap_or_else(|| self.make_box(Kind::Int, n as u64))
    }

    #[inline(always)]
    pub(crate) fn make_float(&self, x: f64) -> Value {
        self.make_box(Kind::Float, x.to_bits())
    }

    /// Stores a wide int or float in a slot, over the box that is there if nothing else holds it.
    ///
    /// # Safety
    /// As for [`Heap::replace`].
    #[inline(always)]
    pub(crate) unsafe fn store_box(&mut self, slot: *mut Value, kind: Kind, bits: u64) {
        // SAFETY: the caller vouches for the slot.
        unsafe {
            if self.is_sole_box(*slot, kind) {
                self.write_number(*slot, kind, bits);
            } else {
                self.replace(slot, self.make_box(kind, bits));
            }
        }
    }

    #[inline(always)]
    pub fn new_int(&self, n: i64) -> Value {
        Value::try_small(n).unwrap_or_else(|| self.new_wide_int(n))
    }

    #[inline(never)]
    fn new_wide_int(&self, n: i64) -> Value {
        self.temporary(self.make_box(Kind::Int, n as u64))
    }

    #[inline]
    pub fn new_float(&self, x: f64) -> Value {
        self.temporary(self.make_float(x))
    }

    /// The int that `value` is. Nil and a destructed object are 0.
    #[inline(always)]
    pub fn int(&self, value: Value) -> Option<i64> {
        if let Some(n) = value.as_small() {
            return Some(n.into());
        }
        match value.tag() {
            Tag::Box => self.node(value).is(Kind::Int).then(|| self.number_bits(value) as i64),
            Tag::Object => self.is_destructed(value).then_some(0),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn float(&self, value: Value) -> Option<f64> {
        value.is_float().then(|| f64::from_bits(self.number_bits(value)))
    }

    /// An int or a float, as a float.
    #[inline(always)]
    pub fn number(&self, value: Value) -> Option<f64> {
        self.float(value).or_else(|| self.int(value).map(|n| n as f64))
    }

    pub(crate) fn make_buffer(&self, len: usize, fill: impl FnOnce(&mut [u8])) -> Result<Value> {
        self.check_buffer(len)?;
        self.charge(len / 64);
        self.allocate((Tag::Box, Kind::Buffer as u8), (len, len), fill)
    }

    fn check_buffer(&self, len: usize) -> Result<()> {
        if len > self.limits.buffer_bytes as usize {
            fail!("Buffer too large: the limit is {} bytes.", self.limits.buffer_bytes);
        }
        Ok(())
    }

    /// Adds to a buffer that only the caller holds.
    pub(crate) fn extend_buffer(&self, buffer: Value, extra: &[u8]) -> Result<()> {
        self.check_buffer(self.node(buffer).len as usize + extra.len())?;
        self.extend(buffer, extra)
    }

    pub fn new_buffer(&self, bytes: &[u8]) -> Result<Value> {
        Ok(self.temporary(self.make_buffer(bytes.len(), |to| to.copy_from_slice(bytes))?))
    }

    pub fn new_zeroed_buffer(&self, len: usize) -> Result<Value> {
        Ok(self.temporary(self.make_buffer(len, |to| to.fill(0))?))
    }

    #[inline]
    pub fn buffer(&self, value: Value) -> Option<&[u8]> {
        self.node_of(value, Tag::Box, Kind::Buffer).map(|node| self.payload(node, node.len as usize))
    }

    #[inline]
    pub fn buffer_mut(&mut self, value: Value) -> Option<&mut [u8]> {
        self.node_of(value, Tag::Box, Kind::Buffer).map(|node| self.payload_mut(node, node.len as usize))
    }

    /// Writes the bytes of a string or buffer over those of `buffer` from `start` on, if they fit.
    pub fn copy_into_buffer(&mut self, buffer: Value, start: usize, source: Value) {
        let Some(source) = self.str(source).map(str::as_bytes).or_else(|| self.buffer(source)) else { return };
        let (from, len) = (source.as_ptr(), source.len());
        if self.buffer(buffer).and_then(|bytes| bytes.get(start..)?.get(..len)).is_some() {
            // SAFETY: both ranges lie in live blocks, and `&mut self` rules out any other slice of them.
            unsafe { self.address::<u8>(self.node(buffer).data).add(start).copy_from(from, len) };
        }
    }

    /// A reference is a container and a key, or an object and a variable's index; never an address.
    pub(crate) fn make_reference(&self, container: Value, key: Value) -> Result<Value> {
        let handle = self.take_node(Tag::Box).ok_or_else(|| self.out_of_memory())?;
        let (len, data) = (self.retain(container).0, self.retain(key).0);
        self.refers_to_variables.update(|does| does || container.is(Tag::Object));
        let state = Kind::Reference as u8;
        self.edit(handle, |node| *node = Node { count: 1, state, class: 0, members: 0, len, data });
        Ok(handle)
    }

    /// Makes a reference name another container, whose count moves, under the same key.
    pub(crate) fn retarget(&mut self, reference: Value, container: Value) {
        let old = Value(self.node(reference).len);
        self.edit(reference, |node| node.len = container.0);
        self.release(old);
    }

    /// Gives references to variables the small keys that `rekey` finds for their objects and keys. If there may be any,
    /// it walks the whole ledger.
    pub(crate) fn rekey_references(&self, rekey: impl Fn(Value, Value) -> Option<Value>) {
        if !self.refers_to_variables.take() {
            return;
        }
        for handle in self.handles() {
            let Some((object, key)) = self.reference(handle).filter(|parts| parts.0.is(Tag::Object)) else { continue };
            self.refers_to_variables.set(true);
            rekey(object, key).inspect(|key| self.edit(handle, |node| node.data = key.0));
        }
    }

    /// The two values in the node of a reference, or of a promise.
    #[inline]
    pub(crate) fn reference(&self, value: Value) -> Option<(Value, Value)> {
        self.node_of(value, Tag::Box, Kind::Reference).map(|node| (Value(node.len), Value(node.data)))
    }
}
