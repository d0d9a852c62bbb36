//! Tag 0: the Master Object Index and the State Arena.
//!
//! A live object holds one count on itself. Once it is destructed and its last frame has returned, `retire` frees its
//! variables and drops that count; the OID is reused when the last handle is gone. An OID without variables has a
//! `var_count` of 0, so one bounds check also catches an invalid OID.

use alloc::vec::Vec;
use core::ptr::NonNull;

use super::Heap;
use super::arena::{class_units, size_class};
use super::layout::{Kind, Layout, Node, ObjectNode};
use crate::{Error, Oid, Result, Tag, Value, fail};

pub(super) struct Objects {
    index: *mut ObjectNode,
    state: *mut Value,
    /// The OID that no object has had yet.
    top: u32,
    free_oids: Vec<u32>,
    /// The State Arena's bump pointer.
    state_top: u32,
    /// The offsets of free blocks of variables, by size class.
    free_state: Vec<Vec<u32>>,
    /// The slots in those.
    idle_state: usize,
}

impl Objects {
    pub fn new(base: NonNull<u8>, layout: &Layout) -> Self {
        let index = base.as_ptr().wrapping_sub(layout.header + layout.objects);
        let state = index.wrapping_sub(layout.state).cast();
        let (free_oids, free_state) = Default::default();
        Self { index: index.cast(), state, top: 1, free_oids, state_top: 0, free_state, idle_state: 0 }
    }

    pub fn count(&self) -> usize {
        self.top as usize - self.free_oids.len()
    }

    pub fn memory_used(&self) -> usize {
        self.count() * (size_of::<Node>() + size_of::<ObjectNode>())
            + (self.state_top as usize - self.idle_state) * size_of::<Value>()
    }
}

const UNUSED: ObjectNode = ObjectNode { blueprint_id: 0, state_offset: 0, var_count: 0, flags: ObjectNode::DESTRUCTED };
const HELD_ONCE: Node = Node { count: 1, state: Kind::Object as u8, class: 0, members: 0, len: 0, data: 0 };

impl Heap {
    /// The addresses of the Master Object Index and the State Arena.
    pub(crate) fn object_tables(&self) -> (*mut ObjectNode, *mut Value) {
        (self.objects.index, self.objects.state)
    }

    pub(super) fn reserve_invalid_oid(&mut self) {
        self.edit(Value(0), |node| *node = HELD_ONCE);
        self.adopt(Value(0));
        self.set_object_node(Value(0), UNUSED);
    }

    /// The MOI node of an object handle.
    #[inline(always)]
    pub(crate) fn object_node(&self, handle: Value) -> ObjectNode {
        debug_assert!(handle.is(Tag::Object) && handle.index() < self.objects.top);
        // SAFETY: object handles are made only from OIDs below `top`, which lie in the index.
        unsafe { *self.objects.index.add(handle.index() as usize) }
    }

    fn set_object_node(&mut self, handle: Value, node: ObjectNode) {
        // SAFETY: as in `object_node`.
        unsafe { *self.objects.index.add(handle.index() as usize) = node }
    }

    #[inline(always)]
    pub(crate) fn is_destructed(&self, handle: Value) -> bool {
        self.object_node(handle).flags & ObjectNode::DESTRUCTED != 0
    }

    /// The handle of `oid`; that of the invalid OID 0 if it names nothing.
    #[inline(always)]
    pub fn valid_handle(&self, oid: Oid) -> Value {
        let handle = Value::handle(oid.0, Tag::Object);
        if oid.0 < self.objects.top && self.node(handle).is(Kind::Object) { handle } else { Value(0) }
    }

    /// The object that `value` is, unless it has been destructed.
    #[inline(always)]
    pub fn object(&self, value: Value) -> Option<Oid> {
        (value.is(Tag::Object) && !self.is_destructed(value)).then_some(Oid(value.index()))
    }

    /// The MOI node of `oid`.
    #[inline]
    pub fn moi(&self, oid: Oid) -> ObjectNode {
        self.object_node(self.valid_handle(oid))
    }

    /// The OIDs of all live objects, ascending.
    pub fn live_objects(&self) -> impl Iterator<Item = Oid> {
        self.charge(self.objects.top as usize);
        (1..self.objects.top).filter_map(|oid| self.object(Value::handle(oid, Tag::Object)))
    }

    pub(super) fn oid_top(&self) -> u32 {
        self.objects.top
    }

    pub(crate) fn make_object(&mut self, blueprint_id: u32, var_count: u16, flags: u32) -> Result<Value> {
        let capacity = ((self.layout.objects / size_of::<ObjectNode>()) as u32 - 1).min(self.limits.objects);
        if self.objects.free_oids.is_empty() && self.objects.top > capacity {
            fail!("Too many objects: the limit is {capacity}.");
        }
        let state_offset = self.take_nil_state(var_count)?;
        let oid = self.objects.free_oids.pop().unwrap_or(self.objects.top);
        self.objects.top = self.objects.top.max(oid + 1);
        let handle = Value::handle(oid, Tag::Object);
        self.edit(handle, |node| *node = HELD_ONCE);
        self.set_object_node(handle, ObjectNode { blueprint_id, state_offset, var_count: var_count.into(), flags });
        Ok(handle)
    }

    /// Gives an object that no frame runs in a new block of variables.
    pub(crate) fn renew_state(&mut self, handle: Value, blueprint_id: u32, var_count: u16) -> Result<()> {
        let (old, state_offset) = (self.object_node(handle), self.take_nil_state(var_count)?);
        self.set_object_node(handle, ObjectNode { blueprint_id, state_offset, var_count: var_count.into(), ..old });
        self.free_state(old);
        Ok(())
    }

    #[inline]
    fn take_nil_state(&mut self, var_count: u16) -> Result<u32> {
        let offset = self.take_state(var_count)?;
        // SAFETY: `take_state` has just reserved these slots.
        unsafe { core::slice::from_raw_parts_mut(self.objects.state.add(offset as usize), var_count.into()) }
            .fill(Value::NIL);
        Ok(offset)
    }

    #[inline]
    fn take_state(&mut self, var_count: u16) -> Result<u32> {
        let class = size_class(var_count.into());
        if let Some(offset) = self.objects.free_state.get_mut(usize::from(class)).and_then(Vec::pop) {
            self.objects.idle_state -= class_units(class);
            return Ok(offset);
        }
        let (offset, slots) = (self.objects.state_top, class_units(class));
        if (offset as usize + slots) * size_of::<Value>() > self.layout.state
            || !self.has_room((slots + 1) * size_of::<Value>())
        {
            return Err(self.out_of_memory());
        }
        self.objects.state_top += slots as u32;
        Ok(offset)
    }

    #[inline]
    pub(crate) fn set_flag(&mut self, handle: Value, flag: u32, on: bool) {
        let node = self.object_node(handle);
        self.set_object_node(
            handle,
            ObjectNode { flags: if on { node.flags | flag } else { node.flags & !flag }, ..node },
        );
    }

    /// Frees the variables of a destructed object that no frame runs in.
    pub(crate) fn retire(&mut self, handle: Value) {
        let node = self.object_node(handle);
        self.set_object_node(handle, UNUSED);
        self.free_state(node);
        self.release(handle);
    }

    /// Frees the variables that an object had while this was its node.
    #[inline]
    fn free_state(&mut self, node: ObjectNode) {
        for index in 0..node.var_count {
            // SAFETY: these slots were the object's until a moment ago, and are not yet on a free list.
            self.release(unsafe { *self.objects.state.add((node.state_offset + index) as usize) });
        }
        if node.var_count > 0 {
            let (class, lists) = (usize::from(size_class(node.var_count as usize)), &mut self.objects.free_state);
            lists.resize_with(lists.len().max(class + 1), Vec::new);
            lists[class].push(node.state_offset);
            self.objects.idle_state += class_units(class as u8);
        }
    }

    pub(super) fn free_oid(&mut self, handle: Value) {
        self.edit(handle, |node| node.state = Kind::Free as u8);
        self.objects.free_oids.push(handle.index());
    }

    /// Counts the waiting frames that run in an object, up or down.
    pub(crate) fn add_waiting_frames(&mut self, handle: Value, frames: i32) {
        self.edit(handle, |node| node.len = node.len.wrapping_add_signed(frames));
    }

    pub(crate) fn has_waiting_frames(&self, handle: Value) -> bool {
        self.node(handle).len != 0
    }

    /// An object's variables. A destructed one has none, once its frames have returned.
    #[inline]
    pub fn variables(&self, oid: Oid) -> &[Value] {
        let node = self.moi(oid);
        // SAFETY: `make_object` reserved the slots, and only `&mut self` writes them.
        unsafe {
            core::slice::from_raw_parts(self.objects.state.add(node.state_offset as usize), node.var_count as usize)
        }
    }

    pub fn set_variable(&mut self, oid: Oid, index: usize, value: Value) -> Result<()> {
        let slot = self.variable_slot(self.valid_handle(oid), index)?;
        // SAFETY: `variable_slot` has checked the bounds.
        unsafe { self.replace(slot, self.retain(value)) };
        Ok(())
    }

    /// An object's variables from `first` on. They stay in place while a frame runs in it.
    #[inline(always)]
    pub(crate) fn variables_from(&self, handle: Value, first: u16) -> *mut [Value] {
        let node = self.object_node(handle);
        let start = self.objects.state.wrapping_add(node.state_offset as usize + usize::from(first));
        core::ptr::slice_from_raw_parts_mut(start, node.var_count.saturating_sub(first.into()) as usize)
    }

    /// The slot that `LOAD_VAR` and `STORE_VAR` access, or their trap.
    #[inline(always)]
    pub(crate) fn variable_slot(&self, handle: Value, index: usize) -> Result<*mut Value> {
        let node = self.object_node(handle);
        if index >= node.var_count as usize {
            return Err(variable_trap(node.blueprint_id, node.var_count, index));
        }
        Ok(self.objects.state.wrapping_add(node.state_offset as usize + index))
    }
}

#[cold]
fn variable_trap(blueprint_id: u32, var_count: u32, index: usize) -> Error {
    match blueprint_id {
        0 => Error::new("Trap: the current OID is invalid.\n"),
        _ => Error::line(format_args!("Trap: variable {index} is outside the object's {var_count}.")),
    }
}
