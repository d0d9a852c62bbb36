//! The Global Handle Ledger and the Data Arena: nodes, payloads and their counts.
//!
//! Invariant: a node's count equals the number of owned values that name it. Native code relies on this: it
//! overwrites a box whose count is 1, because nobody else can see the change.
//!
//! Allocation takes `&self` and touches only fresh memory. Whatever frees or overwrites takes `&mut self`, so a slice
//! of a payload stays valid for as long as the heap is borrowed. Freeing never recurses and never runs LPC code.

use core::slice;

use super::arena::{SHIFTED, SMALL_CLASSES, class_units, size_class};
use super::layout::{Header, Kind, Node};
use super::{Heap, closure};
use crate::{Result, Tag, Value};

impl Heap {
    #[inline(always)]
    pub(crate) fn header(&self) -> *mut Header {
        self.base.as_ptr().cast::<Header>().wrapping_sub(1)
    }

    #[inline(always)]
    fn node_ptr(&self, handle: Value) -> *mut Node {
        debug_assert!(handle.is_counted() && handle.node_index() < self.node_top.get());
        self.base.as_ptr().wrapping_add((handle.0 & Value::INDEX) as usize * 2).cast()
    }

    /// The node of a counted value.
    #[inline(always)]
    pub(crate) fn node(&self, handle: Value) -> Node {
        // SAFETY: handles are made only from ledger indexes, which lie in the region.
        unsafe { *self.node_ptr(handle) }
    }

    /// The node of `value`, if it is a live one of this tag and kind.
    #[inline(always)]
    pub(crate) fn node_of(&self, value: Value, tag: Tag, kind: Kind) -> Option<Node> {
        value.is(tag).then(|| self.node(value)).filter(|node| node.is(kind))
    }

    #[inline(always)]
    pub(super) fn edit<T>(&self, handle: Value, change: impl FnOnce(&mut Node) -> T) -> T {
        // SAFETY: as in `node`. Nodes are otherwise read by copy, so this is the only reference.
        change(unsafe { &mut *self.node_ptr(handle) })
    }

    /// The eight bytes of a wide int or float.
    #[inline(always)]
    pub(crate) fn number_bits(&self, handle: Value) -> u64 {
        // SAFETY: as in `node`; a node is two aligned 64-bit words.
        unsafe { self.node_ptr(handle).cast::<u64>().add(1).read() }
    }

    #[inline(always)]
    pub(super) fn write_number(&self, handle: Value, kind: Kind, bits: u64) {
        // SAFETY: as in `number_bits`.
        unsafe { self.node_ptr(handle).cast::<[u64; 2]>().write([Node::sole(kind), bits]) }
    }

    /// Whether `value` is a wide int or float that may be overwritten, since only the caller holds it.
    #[inline(always)]
    pub(crate) fn is_sole_box(&self, value: Value, kind: Kind) -> bool {
        // SAFETY: as in `node`. Merged into one wide read, these would stall behind the last write of the count.
        (if kind == Kind::Float { value.is_float() } else { value.is(Tag::Box) })
            && unsafe { (&raw const (*self.node_ptr(value)).count).read_volatile() } == 1
            && self.node(value).state == kind as u8
    }

    #[inline(always)]
    pub(crate) fn address<T>(&self, data: u32) -> *mut T {
        self.base.as_ptr().wrapping_add(data as usize * 4).cast()
    }

    /// The first `len` bytes or words of a live node's payload, which must be that large.
    #[inline(always)]
    pub(super) fn payload<T: Copy>(&self, node: Node, len: usize) -> &[T] {
        debug_assert!(len * size_of::<T>() <= self.capacity(node));
        // SAFETY: the block lies in the region, and is neither freed nor written while `self` is borrowed.
        unsafe { slice::from_raw_parts(self.address(node.data), len) }
    }

    #[inline(always)]
    pub(super) fn payload_mut<T: Copy>(&mut self, node: Node, len: usize) -> &mut [T] {
        debug_assert!(len * size_of::<T>() <= self.capacity(node));
        // SAFETY: the block lies in the region, and `&mut self` rules out any other slice of it.
        unsafe { slice::from_raw_parts_mut(self.address(node.data), len) }
    }

    /// Counts one more holder.
    #[inline(always)]
    pub(crate) fn retain(&self, value: Value) -> Value {
        if value.is_counted() {
            debug_assert!(!self.node(value).is(Kind::Free), "{value:?} was freed");
            self.edit(value, |node| node.count += 1);
        }
        value
    }

    #[inline(always)]
    pub(crate) fn retain_all(&self, values: &[Value]) {
        for &value in counted_part(values) {
            self.retain(value);
        }
    }

    /// Counts one holder less, and frees the value if that was the last.
    #[inline(always)]
    pub(crate) fn release(&mut self, value: Value) {
        if self.count_down(value) {
            self.dispose(value);
        }
    }

    #[inline(never)]
    fn dispose(&mut self, dead: Value) {
        self.free(dead)
    }

    #[inline(always)]
    fn count_down(&self, value: Value) -> bool {
        value.is_counted()
            && self.edit(value, |node| {
                debug_assert!(node.count > 0 && !node.is(Kind::Free), "{value:?} was freed");
                node.count -= 1;
                node.count == 0
            })
    }

    /// The values that a node holds a count of, other than the two of a reference.
    #[inline(always)]
    pub(super) fn children(&self, handle: Value, node: Node) -> &[Value] {
        match handle.tag() {
            Tag::Array => self.payload(node, node.len as usize + node.members as usize),
            Tag::Mapping => self.table(node).slots(),
            Tag::Closure => &self.payload(node, closure::BOUND + node.len as usize)[closure::ANCHOR..],
            _ => &[],
        }
    }

    /// Frees a value whose count is 0, and all that only it held.
    #[inline(always)]
    pub(crate) fn free(&mut self, dead: Value) {
        if !self.free_leaf(dead) {
            self.free_holder(dead);
        }
    }

    /// Frees a number or a small string that no table knows, and says whether `dead` was one.
    #[inline(always)]
    fn free_leaf(&self, dead: Value) -> bool {
        let node = self.node(dead);
        if node.state > Kind::Float as u8 {
            if node.state & !Node::SIMPLE != Kind::String as u8 || usize::from(node.class) >= SMALL_CLASSES {
                return false;
            }
            self.free_block(node.class, node.data);
        }
        self.free_node(dead);
        true
    }

    #[inline(never)]
    fn free_holder(&mut self, mut dead: Value) {
        // Nodes that await their turn are chained through their counts.
        let mut waiting = Value::NIL;
        loop {
            let node = self.node(dead);
            if dead.is(Tag::Array) || dead.is(Tag::Mapping) || dead.is(Tag::Closure) {
                for &child in counted_part(self.children(dead, node)) {
                    self.drop_child(child, &mut waiting);
                }
                self.free_block(node.class, node.data);
                self.free_node(dead);
            } else {
                waiting = self.free_special(dead, waiting);
            }
            if waiting == Value::NIL {
                return;
            }
            dead = waiting;
            waiting = Value(self.node(dead).count);
        }
    }

    #[inline(always)]
    fn drop_child(&self, child: Value, waiting: &mut Value) {
        if self.count_down(child) && !self.free_leaf(child) {
            self.edit(child, |node| node.count = waiting.0);
            *waiting = child;
        }
    }

    /// Frees what is neither a leaf nor a container, and gives the new head of the waiting nodes.
    #[inline(never)]
    fn free_special(&mut self, dead: Value, mut waiting: Value) -> Value {
        if dead.is(Tag::Object) {
            self.free_oid(dead);
            return waiting;
        }
        let node = self.node(dead);
        if node.is(Kind::Reference) {
            if self.is_guarded(dead) {
                self.orphan(dead);
                return waiting;
            }
            self.drop_child(Value(node.len), &mut waiting);
            self.drop_child(Value(node.data), &mut waiting);
        }
        if let Some(twin) = self.twin(dead) {
            self.drop_child(twin, &mut waiting);
        }
        if node.state & (Node::INTERNED | Node::INDEXED) != 0 {
            self.forget(dead);
        }
        if node.class != 0 {
            self.free_block(node.class, node.data);
        }
        self.free_node(dead);
        waiting
    }

    #[inline(always)]
    pub(super) fn free_node(&self, handle: Value) {
        // SAFETY: the header lies in the region, and no reference to it is ever kept.
        let next = unsafe { (&raw mut (*self.header()).free_node).replace(handle.0 & Value::INDEX) };
        self.edit(handle, |node| (node.state, node.data) = (Kind::Free as u8, next));
    }

    /// A node whose fields the caller must set. Past the memory limit it comes from the slack, and the next poll fails.
    #[inline(always)]
    pub(super) fn take_node(&self, tag: Tag) -> Option<Value> {
        // SAFETY: as in `free_node`.
        let head = unsafe { &mut (*self.header()).free_node };
        if *head == 0 {
            return self.fresh_node(tag);
        }
        let handle = Value(*head | tag.bits());
        *head = self.node(handle).data;
        Some(handle)
    }

    /// A new value with a payload of at least `bytes`, which `fill` must write before anything reads it.
    #[inline(always)]
    pub(super) fn allocate<T: Copy>(
        &self,
        (tag, state): (Tag, u8),
        (len, capacity): (usize, usize),
        fill: impl FnOnce(&mut [T]),
    ) -> Result<Value> {
        let (class, data) = self.take_block(capacity * size_of::<T>())?;
        let Some(handle) = self.take_node(tag) else {
            self.free_block(class, data);
            return Err(self.out_of_memory());
        };
        self.edit(handle, |node| *node = Node { count: 1, state, class, members: 0, len: len as u32, data });
        // SAFETY: the block was free until now, so no slice of it exists, and any bits are a valid `T`.
        fill(unsafe { slice::from_raw_parts_mut(self.address(data), capacity) });
        Ok(handle)
    }

    /// What native code makes in line while the free lists last.
    pub(crate) fn make_blank(&self, tag: Tag, state: u64, len: usize, words: usize) -> Result<Value> {
        let blank = self.allocate::<Value>((tag, 0), (len, words), |_| ())?;
        // SAFETY: as in `number_bits`.
        unsafe { self.node_ptr(blank).cast::<u64>().write(state) };
        Ok(blank)
    }

    /// Adds `extra` to the end of a buffer or array that only the caller holds.
    #[inline(always)]
    pub(super) fn extend<T: Copy>(&self, handle: Value, extra: &[T]) -> Result<()> {
        let end = self.lengthen::<T>(handle, extra.len(), 0)?;
        // SAFETY: `lengthen` has made room, and `extra` is part of some other value.
        unsafe { end.copy_from_nonoverlapping(extra.as_ptr(), extra.len()) };
        Ok(())
    }

    /// Makes a string, buffer or array longer by `extra`, which the caller must write at the address that this gives.
    /// There is room for `spare` bytes after that. The payload may move, so no slice of it may be used afterwards.
    #[inline(always)]
    pub(super) fn lengthen<T>(&self, handle: Value, extra: usize, spare: usize) -> Result<*mut T> {
        let Node { len: old, class, data, .. } = self.node(handle);
        let (len, mut start) = (old as usize + extra, self.address::<T>(data));
        if len * size_of::<T>() + spare > class_units(class) * 8 {
            start = self.regrow(handle, old as usize * size_of::<T>(), len * size_of::<T>() + spare)?.cast();
        }
        self.edit(handle, |node| node.len = len as u32);
        Ok(start.wrapping_add(old as usize))
    }

    /// Moves the `used` bytes of a payload to a block of more than `needed`, unless it is shifted and has that much
    /// room. Gives its start.
    #[inline(never)]
    fn regrow(&self, handle: Value, used: usize, needed: usize) -> Result<*mut u8> {
        let old = self.node(handle);
        if old.class & SHIFTED != 0 && needed <= self.capacity(old) {
            return Ok(self.start(old));
        }
        let (class, data) = self.take_block(needed + if needed < 4096 { needed } else { needed / 2 })?;
        // SAFETY: the new block is fresh and large enough.
        unsafe { self.address::<u8>(data).copy_from_nonoverlapping(self.start(old), used) };
        self.free_block(old.class, old.data);
        self.edit(handle, |node| (node.class, node.members, node.data) = (class, 0, data));
        Ok(self.address(data))
    }

    #[inline(always)]
    pub(super) fn take_block(&self, bytes: usize) -> Result<(u8, u32)> {
        let class = size_class(bytes.div_ceil(8).max(1));
        // SAFETY: as in `free_node`; the first word of a free block names the next.
        unsafe {
            if let Some(head) = (*self.header()).free_blocks.get_mut(class as usize)
                && *head != 0
            {
                return Ok((class, core::mem::replace(head, self.address::<u32>(*head).read())));
            }
        }
        self.fresh_block(class).map(|data| (class, data)).ok_or_else(|| self.out_of_memory())
    }

    /// Gives back a block that no slice refers to.
    #[inline(always)]
    pub(super) fn free_block(&self, class: u8, data: u32) {
        // SAFETY: as in `take_block`; nothing reads the block any more.
        match unsafe { (*self.header()).free_blocks.get_mut(class as usize) } {
            // SAFETY: as above.
            Some(head) => unsafe { self.address::<u32>(data).write(core::mem::replace(head, data)) },
            None => self.free_large_block(class, data),
        }
    }

    /// What is left of the polling counter.
    #[inline(always)]
    pub fn fuel(&self) -> i64 {
        // SAFETY: as in `free_node`.
        unsafe { (*self.header()).fuel }
    }

    #[inline(always)]
    pub fn set_fuel(&self, fuel: i64) {
        // SAFETY: as in `free_node`.
        unsafe { (*self.header()).fuel = fuel }
    }

    /// Charges work that is no call or loop, so that the next poll comes sooner.
    #[inline(always)]
    pub fn charge(&self, work: usize) {
        self.set_fuel(self.fuel().wrapping_sub(work as i64));
    }
}

/// What is left of `values` after a start that needs no counting. Most large arrays are of ints.
#[inline(always)]
pub(super) fn counted_part(mut values: &[Value]) -> &[Value] {
    while let Some((chunk, rest)) = values.split_first_chunk::<8>()
        && chunk.iter().fold(6, |tags, value| tags & value.0) == 6
    {
        values = rest;
    }
    values
}
