//! Tag 4: mappings, which keep their keys in the order of insertion.
//!
//! ```text
//! | used | capacity | keys ... | values ... | index, of twice the capacity, if that is above 8 |
//! ```
//!
//! Keys are interned, so they are compared as words. An unused or deleted position holds nil, which is never a key.
//! An index word is a position plus one; it stays when its key is deleted, until the table is rebuilt.

use super::Heap;
use super::layout::{Kind, Node};
use crate::{Result, Tag, Value, fail};

/// The word at which the keys start.
pub const KEYS: usize = 2;
pub const MIN_CAPACITY: usize = 4;
/// Up to this capacity there is no index, and all keys are compared at once.
pub const SCANNED: usize = 8;
/// Spreads keys over the index.
pub const MULTIPLIER: u32 = 0x9e37_79b1;

pub const fn words(capacity: usize) -> usize {
    KEYS + capacity * if capacity > SCANNED { 4 } else { 2 }
}

pub fn capacity_for(len: usize) -> usize {
    len.next_power_of_two().max(MIN_CAPACITY)
}

/// A mapping's payload.
#[derive(Clone, Copy)]
pub(super) struct Table<'a> {
    words: &'a [Value],
    capacity: usize,
}

impl<'a> Table<'a> {
    fn used(self) -> usize {
        self.words[0].0 as usize
    }

    /// The keys and values together.
    #[inline(always)]
    pub fn slots(self) -> &'a [Value] {
        &self.words[KEYS..][..2 * self.capacity]
    }

    /// The position of `key`, or else the index word that would name it.
    #[inline(always)]
    fn find(self, key: Value, seed: u32) -> Result<usize, usize> {
        if self.capacity <= SCANNED {
            let at = self.words[KEYS..].first_chunk().map_or(SCANNED, |keys| scan(keys, key));
            return if at < self.capacity { Ok(at) } else { Err(0) };
        }
        let (keys, index) = self.words[KEYS..].split_at(2 * self.capacity);
        let mut probe = home(key, seed, index.len());
        loop {
            let Some(at) = (index[probe].0 as usize).checked_sub(1) else { return Err(probe) };
            if keys[at] == key {
                return Ok(at);
            }
            probe = (probe + 1) & (index.len() - 1);
        }
    }
}

#[inline(always)]
fn home(key: Value, seed: u32, index_len: usize) -> usize {
    ((u64::from((key.index() ^ seed).wrapping_mul(MULTIPLIER)) * index_len as u64) >> 32) as usize
}

/// The first place of `key`, or 8. It has no branch to mispredict.
#[inline(always)]
fn scan(keys: &[Value; SCANNED], key: Value) -> usize {
    #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
    // SAFETY: SSE2 is enabled, and the two loads cover the eight keys.
    let found = unsafe {
        use core::arch::x86_64::{
            _mm_cmpeq_epi32, _mm_loadu_si128, _mm_movemask_epi8, _mm_packs_epi32, _mm_set1_epi32,
        };
        let half = |at| _mm_cmpeq_epi32(_mm_loadu_si128(keys.as_ptr().add(at).cast()), _mm_set1_epi32(key.0 as i32));
        let (low, high) = (half(0), half(4));
        (_mm_movemask_epi8(_mm_packs_epi32(low, high)) | 1 << (2 * SCANNED)).trailing_zeros() as usize / 2
    };
    #[cfg(not(all(target_arch = "x86_64", target_feature = "sse2")))]
    let found = keys.iter().position(|&each| each == key).unwrap_or(SCANNED);
    found
}

/// A mapping, to read.
#[derive(Clone, Copy)]
pub struct MappingView<'a> {
    heap: &'a Heap,
    table: Table<'a>,
    len: usize,
}

impl<'a> MappingView<'a> {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline]
    pub fn get(&self, key: Value) -> Option<Value> {
        let at = self.table.find(self.heap.find_key(key)?, self.heap.seed).ok()?;
        Some(self.table.slots()[self.table.capacity + at])
    }

    /// Keys with their values, oldest first.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = (Value, Value)> + use<'a> {
        let (keys, values) = self.table.slots().split_at(self.table.capacity);
        keys[..self.table.used()].iter().copied().zip(values.iter().copied()).filter(|entry| entry.0 != Value::NIL)
    }
}

impl Heap {
    #[inline(always)]
    fn check_keys(&self, len: usize) -> Result<()> {
        if len > self.limits.keys as usize {
            crate::fail!("Mapping too large: the limit is {} keys.", self.limits.keys);
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn table(&self, node: Node) -> Table<'_> {
        let capacity = self.payload::<u32>(node, KEYS)[1] as usize;
        Table { words: self.payload(node, words(capacity)), capacity }
    }

    #[inline(always)]
    pub fn mapping(&self, value: Value) -> Option<MappingView<'_>> {
        let node = self.node_of(value, Tag::Mapping, Kind::Mapping)?;
        Some(MappingView { heap: self, table: self.table(node), len: node.len as usize })
    }

    #[inline(always)]
    pub(crate) fn has_index(&self, mapping: Value) -> bool {
        self.table(self.node(mapping)).capacity > SCANNED
    }

    /// An empty mapping with room for `len` keys.
    pub(crate) fn make_mapping(&self, len: usize) -> Result<Value> {
        self.check_keys(len)?;
        self.charge(len / 8);
        let capacity = capacity_for(len);
        self.allocate((Tag::Mapping, Kind::Mapping as u8), (0, words(capacity)), |to| clear(to, capacity))
    }

    /// A mapping with the entries of `mapping`. Its table is copied whole.
    pub(crate) fn make_mapping_copy(&self, mapping: MappingView<'_>) -> Result<Value> {
        let words = mapping.table.words;
        self.charge(words.len() / 16);
        let state = (Tag::Mapping, Kind::Mapping as u8);
        let copy = self.allocate(state, (mapping.len, words.len()), |to| to.copy_from_slice(words))?;
        self.retain_all(mapping.table.slots());
        Ok(copy)
    }

    pub fn new_mapping_copy(&self, mapping: MappingView<'_>) -> Result<Value> {
        Ok(self.temporary(self.make_mapping_copy(mapping)?))
    }

    /// An array of a mapping's keys, or of its values, oldest first.
    #[inline]
    pub fn new_column(&self, mapping: MappingView<'_>, values: bool) -> Result<Value> {
        let (keys, all) = (mapping.table.slots(), mapping.table.used());
        let column = &keys[if values { mapping.table.capacity } else { 0 }..][..all];
        if all == mapping.len {
            return self.new_array(column);
        }
        let array = self.make_array_with(mapping.len, |to| {
            // Holes are overwritten and not skipped, which would be a branch that cannot be predicted.
            let mut len = 0;
            for (&key, &each) in keys.iter().zip(column) {
                let Some(slot) = to.get_mut(len) else { break };
                *slot = each;
                len += usize::from(key != Value::NIL);
            }
            self.retain_all(&to[..len]);
            len
        })?;
        Ok(self.temporary(array))
    }

    pub fn new_mapping(&self, room: usize) -> Result<Value> {
        Ok(self.temporary(self.make_mapping(room)?))
    }

    #[inline(always)]
    fn value_slot(&self, node: Node, capacity: usize, at: usize) -> *mut Value {
        self.address::<Value>(node.data).wrapping_add(KEYS + capacity + at)
    }

    /// The position of `key` in `mapping`, and the slot of its value.
    #[inline(always)]
    pub(crate) fn find_entry(&self, mapping: Value, key: Value) -> Option<(usize, *mut Value)> {
        let node = self.node(mapping);
        let table = self.table(node);
        let at = table.find(self.find_key(key)?, self.seed).ok()?;
        Some((at, self.value_slot(node, table.capacity, at)))
    }

    /// The slot of `key`'s value, if the key is at position `at`.
    #[inline(always)]
    pub(crate) fn entry_at(&self, mapping: Value, key: Value, at: usize) -> Option<*mut Value> {
        let node = self.node(mapping);
        let table = self.table(node);
        (at < table.capacity && table.words[KEYS + at] == key && key != Value::NIL)
            .then(|| self.value_slot(node, table.capacity, at))
    }

    /// The slot of `key`'s value in `mapping`. A new key starts with nil.
    #[inline]
    pub(crate) fn entry_slot(&mut self, mapping: Value, key: Value) -> Result<*mut Value> {
        let key = self.intern(key);
        let mut node = self.node(mapping);
        let mut table = self.table(node);
        let mut probe = match table.find(key, self.seed) {
            Ok(at) => return Ok(self.value_slot(node, table.capacity, at)),
            Err(probe) => probe,
        };
        self.check_keys(node.len as usize + 1)?;
        if table.used() == table.capacity {
            node = self.rebuild(mapping)?;
            table = self.table(node);
            probe = table.find(key, self.seed).err().unwrap_or(0);
        }
        let (capacity, at) = (table.capacity, table.used());
        self.retain(key);
        self.edit(mapping, |node| node.len += 1);
        let to = self.payload_mut::<Value>(node, words(capacity));
        (to[0], to[KEYS + at]) = (Value(at as u32 + 1), key);
        if capacity > SCANNED {
            to[KEYS + 2 * capacity + probe] = Value(at as u32 + 1);
        }
        Ok(self.value_slot(node, capacity, at))
    }

    /// Moves the entries to a table without holes, sized so that a quarter or more of it is free.
    #[inline(never)]
    fn rebuild(&mut self, mapping: Value) -> Result<Node> {
        let old = self.node(mapping);
        let len = old.len as usize;
        let capacity = capacity_for(len + len / 3 + 1);
        let (class, data) = self.take_block(words(capacity) * size_of::<Value>())?;
        // SAFETY: the block was free until now, so no other slice of it exists.
        let to = unsafe { core::slice::from_raw_parts_mut(self.address::<Value>(data), words(capacity)) };
        clear(to, capacity);
        to[0] = Value(old.len);
        let (slots, index) = to[KEYS..].split_at_mut(2 * capacity);
        for (at, (key, value)) in (MappingView { heap: self, table: self.table(old), len }).iter().enumerate() {
            (slots[at], slots[capacity + at]) = (key, value);
            if capacity > SCANNED {
                let mut probe = home(key, self.seed, index.len());
                while index[probe].0 != 0 {
                    probe = (probe + 1) & (index.len() - 1);
                }
                index[probe] = Value(at as u32 + 1);
            }
        }
        self.free_block(old.class, old.data);
        self.edit(mapping, |node| (node.class, node.data) = (class, data));
        Ok(self.node(mapping))
    }

    /// Sets `key` to `value` in `mapping`.
    #[inline]
    pub fn insert(&mut self, mapping: Value, key: Value, value: Value) -> Result<()> {
        if !mapping.is(Tag::Mapping) {
            fail!("Cannot insert into a value of type '{}'.", self.type_name(mapping));
        }
        let slot = self.entry_slot(mapping, key)?;
        // SAFETY: `entry_slot` has just given the slot.
        unsafe { self.replace(slot, self.retain(value)) };
        Ok(())
    }

    /// Sets each key of the mapping `from` in the mapping `into`.
    pub fn insert_all(&mut self, into: Value, from: Value) -> Result<()> {
        let Some(source) = self.mapping(from).filter(|_| into != from) else { return Ok(()) };
        let (used, capacity) = (source.table.used(), source.table.capacity);
        self.charge(used / 4);
        // Replacing a value of `into` could otherwise free `from`.
        self.retain(from);
        let result = (0..used).try_for_each(|at| {
            let slots = self.table(self.node(from)).slots();
            let (key, value) = (slots[at], slots[capacity + at]);
            if key == Value::NIL { Ok(()) } else { self.insert(into, key, value) }
        });
        self.release(from);
        result
    }

    /// Deletes `key` from `mapping`, and says whether it was there.
    pub fn remove(&mut self, mapping: Value, key: Value) -> bool {
        let Some((at, _)) = mapping.is(Tag::Mapping).then(|| self.find_entry(mapping, key)).flatten() else {
            return false;
        };
        let node = self.node(mapping);
        let capacity = self.table(node).capacity;
        let slots = &mut self.payload_mut::<Value>(node, words(capacity))[KEYS..];
        let gone = [slots[at], slots[capacity + at]];
        (slots[at], slots[capacity + at]) = (Value::NIL, Value::NIL);
        // Without an index to mend, the hole can be closed at once, and the table never needs rebuilding to lose it.
        if capacity <= SCANNED {
            let last = node.len as usize - 1;
            for hole in at..last {
                slots.swap(hole, hole + 1);
                slots.swap(capacity + hole, capacity + hole + 1);
            }
            self.payload_mut::<u32>(node, KEYS)[0] = last as u32;
        }
        self.edit(mapping, |node| node.len -= 1);
        // Walking a mapping must not cost what it once held. If there is no memory to shrink it, it stays.
        if capacity > 64 && (node.len as usize) < capacity / 8 {
            self.rebuild(mapping).ok();
        }
        gone.into_iter().for_each(|value| self.release(value));
        true
    }
}

fn clear(table: &mut [Value], capacity: usize) {
    (table[0], table[1]) = (Value(0), Value(capacity as u32));
    let (slots, index) = table[KEYS..].split_at_mut(2 * capacity);
    slots.fill(Value::NIL);
    index.fill(Value(0));
}
