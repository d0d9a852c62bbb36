//! Tag 3: arrays and class instances. There is one empty array, so that all empty arrays are equal.

use super::Heap;
use super::layout::Kind;
use crate::{Result, Tag, Value, fail};

const ARRAY: (Tag, u8) = (Tag::Array, Kind::Array as u8);

impl Heap {
    pub(super) fn make_empty_array(&self) -> Result<Value> {
        self.make_room(0)
    }

    /// An array without elements, which must not reach a program until it has been given some.
    #[inline(always)]
    pub(crate) fn make_room(&self, capacity: usize) -> Result<Value> {
        self.allocate::<Value>(ARRAY, (0, capacity), |_| ())
    }

    #[inline(always)]
    pub fn empty_array(&self) -> Value {
        self.empty_array
    }

    #[inline(always)]
    pub(crate) fn check_elements(&self, len: usize) -> Result<()> {
        if len > self.limits.elements as usize {
            fail!("Array too large: the limit is {} elements.", self.limits.elements);
        }
        Ok(())
    }

    /// An array of up to `capacity` elements. `fill` writes owned values and says how many.
    #[inline(always)]
    pub(crate) fn make_array_with(&self, capacity: usize, fill: impl FnOnce(&mut [Value]) -> usize) -> Result<Value> {
        if capacity == 0 {
            return Ok(self.retain(self.empty_array));
        }
        self.check_elements(capacity)?;
        self.charge(capacity / 16);
        let mut len = 0;
        let array = self.allocate(ARRAY, (0, capacity), |to| len = fill(to).min(capacity))?;
        self.edit(array, |node| node.len = len as u32);
        if len == 0 {
            self.temporary(array);
            return Ok(self.retain(self.empty_array));
        }
        Ok(array)
    }

    /// The parts, one after another.
    #[inline(always)]
    pub(crate) fn make_array(&self, parts: &[&[Value]]) -> Result<Value> {
        self.make_array_with(parts.iter().map(|part| part.len()).sum(), |to| {
            let mut len = 0;
            for part in parts {
                let to = &mut to[len..][..part.len()];
                if part.len() < 8 {
                    to.iter_mut().zip(*part).for_each(|(slot, &value)| *slot = self.retain(value));
                } else {
                    to.copy_from_slice(part);
                    self.retain_all(part);
                }
                len += part.len();
            }
            len
        })
    }

    /// Adds to an array that only the caller holds.
    #[inline(always)]
    pub(crate) fn extend_array(&self, array: Value, extra: &[Value]) -> Result<()> {
        self.check_elements(self.node(array).len as usize + extra.len())?;
        self.extend(array, extra)?;
        self.retain_all(extra);
        Ok(())
    }

    #[inline]
    pub fn new_array(&self, elements: &[Value]) -> Result<Value> {
        Ok(self.temporary(self.make_array(&[elements])?))
    }

    /// An array of the first `capacity` of `elements`, or all if they are fewer.
    #[inline]
    pub fn new_array_from(&self, capacity: usize, elements: impl IntoIterator<Item = Value>) -> Result<Value> {
        let fill = |to: &mut [Value]| to.iter_mut().zip(elements).map(|(slot, v)| *slot = self.retain(v)).count();
        Ok(self.temporary(self.make_array_with(capacity, fill)?))
    }

    pub fn new_filled_array(&self, len: usize, element: Value) -> Result<Value> {
        let array = self.make_array_with(len, |to| {
            to.fill(element);
            len
        })?;
        if element.is_counted() {
            self.edit(element, |node| node.count += len as u32);
        }
        Ok(self.temporary(array))
    }

    /// The elements of an array. They may include handles of destructed objects, which [`Heap::view`] shows as 0.
    #[inline(always)]
    pub fn array(&self, value: Value) -> Option<&[Value]> {
        self.node_of(value, Tag::Array, Kind::Array).map(|node| self.payload(node, node.len as usize))
    }

    pub(crate) fn make_class(&self, members: &[Value]) -> Result<Value> {
        let Ok(count) = u16::try_from(members.len()) else { fail!("A class has at most {} members.", u16::MAX) };
        let class =
            self.allocate((Tag::Array, Kind::Class as u8), (0, members.len()), |to| to.copy_from_slice(members))?;
        self.retain_all(members);
        self.edit(class, |node| node.members = count);
        Ok(class)
    }

    /// An array or a class instance.
    pub(crate) fn make_container(&self, kind: Kind, slots: &[Value]) -> Result<Value> {
        if kind == Kind::Class { self.make_class(slots) } else { self.make_array(&[slots]) }
    }

    pub fn new_class(&self, members: &[Value]) -> Result<Value> {
        Ok(self.temporary(self.make_class(members)?))
    }

    /// The members of a class instance.
    #[inline(always)]
    pub fn members(&self, value: Value) -> Option<&[Value]> {
        self.node_of(value, Tag::Array, Kind::Class).map(|node| self.payload(node, node.members as usize))
    }

    /// The slots of an array or class instance. Callers may reorder them, but not change what they hold.
    fn slots_mut(&mut self, value: Value) -> &mut [Value] {
        if !value.is(Tag::Array) {
            return &mut [];
        }
        let node = self.node(value);
        self.payload_mut(node, node.len as usize + node.members as usize)
    }

    /// Stores an element of an array or a member of a class instance.
    #[inline]
    pub fn set_element(&mut self, container: Value, index: usize, value: Value) -> Result<()> {
        let Some(slot) = self.slots_mut(container).get_mut(index) else { fail!("Array index out of bounds") };
        let old = core::mem::replace(slot, value);
        self.retain(value);
        self.release(old);
        Ok(())
    }

    /// As [`Heap::set_element`], but over the float that is there if nothing else holds it.
    #[inline]
    pub fn set_float_element(&mut self, container: Value, index: usize, x: f64) -> Result<()> {
        let Some(slot) = self.slots_mut(container).get_mut(index) else { fail!("Array index out of bounds") };
        let slot = core::ptr::from_mut(slot);
        // SAFETY: the slot was just found, in a container that the caller holds.
        unsafe { self.store_box(slot, Kind::Float, x.to_bits()) };
        Ok(())
    }

    /// Drops the elements that are the same as `unwanted`, which the caller holds, from an array that only the caller
    /// holds. Says how many are left: the caller must replace an array that is left empty.
    pub(crate) fn remove_elements(&mut self, array: Value, unwanted: Value) -> usize {
        let node = self.node(array);
        let (len, mut read, mut kept) = (node.len as usize, 0, 0);
        loop {
            let elements = self.payload::<Value>(node, len);
            let run = self.find(&elements[read..], unwanted).unwrap_or(len - read);
            let gone = elements.get(read + run).copied();
            if kept != read {
                self.payload_mut::<Value>(node, len).copy_within(read..read + run, kept);
            }
            (read, kept) = (read + run + 1, kept + run);
            let Some(gone) = gone else { break };
            self.release(gone);
        }
        self.edit(array, |node| node.len = kept as u32);
        kept
    }

    /// The slot of an array's element, if `index` is a small int within bounds.
    #[inline(always)]
    pub(crate) fn element_slot(&self, array: Value, index: Value) -> Option<*mut Value> {
        let node = (array.is(Tag::Array) && index.is(Tag::Int)).then(|| self.node(array))?;
        (index.index() < node.len).then(|| self.address::<Value>(node.data).wrapping_add(index.index() as usize))
    }

    #[inline(always)]
    pub(crate) fn member_slot(&self, instance: Value, index: u32) -> Option<*mut Value> {
        let node = instance.is(Tag::Array).then(|| self.node(instance))?;
        (index < node.members.into()).then(|| self.address::<Value>(node.data).wrapping_add(index as usize))
    }
}
