//! The memory limit: what counts against it, where new nodes and blocks come from, and how memory comes back.
//!
//! The free lists are not counted, so that the hot paths need not count, and what lies on them passes for memory in
//! use. What is known to be free lies on the *shelves* instead, and leaves them one piece at a time on the slow paths.

use alloc::vec;
use core::cell::Cell;
use core::ops::Range;

use super::Heap;
use super::arena::{EXACT_CLASSES, SHIFTED, SMALL_CLASSES, class_units};
use super::layout::{Kind, Layout, Node};
use crate::{Error, Tag, Value};

/// Units that small blocks are cut from at a time.
const CHUNK: u32 = 2048;
/// Words in a unit.
const WORDS: u32 = 2;
/// The most units of a large block that is kept at hand.
const AT_HAND: usize = 1 << 15;
/// Nodes, or blocks from the shelves, between two looks at the memory in use.
const BATCH: u32 = 256;
/// Fewer bytes outside the region than these are not worth a look either.
const SMALL: usize = 1 << 14;

#[derive(Default)]
pub(super) struct Space {
    /// What is left of the chunk that small blocks are cut from.
    chunk: Cell<(u32, u32)>,
    /// The class and position of the large block that was freed last, which spares a loop the search for a hole.
    at_hand: Cell<Option<(u8, u32)>>,
    /// Lists like the header's free lists.
    shelved_node: Cell<u32>,
    shelved_blocks: [Cell<u32>; SMALL_CLASSES],
    shelved_bytes: Cell<usize>,
    taken: Cell<u32>,
    /// Bytes that count against the limit, and lie outside the region.
    outside: Cell<usize>,
    /// How often memory has run out since there was last plenty.
    shortages: Cell<u32>,
    /// It has run out since the last `recover`.
    ran_out: Cell<bool>,
}

impl Heap {
    /// The bytes of values and objects.
    pub fn memory_used(&self) -> usize {
        let extents = self.extents.borrow();
        let nodes = (self.node_top.get() - self.first_node()) as usize * size_of::<Node>();
        let data = (extents.top - extents.idle) as usize * 8 - self.layout.ledger;
        nodes + data + self.objects.memory_used() - self.space.shelved_bytes.get()
    }

    /// Counts bytes outside the machine's region against the memory limit, or stops counting them. Past the limit, the
    /// next poll fails.
    #[inline]
    pub fn count_outside(&self, change: isize) {
        let before = self.space.outside.replace(self.space.outside.get().saturating_add_signed(change));
        if self.space.outside.get() / SMALL > before / SMALL && !self.has_room(1) {
            self.run_out();
        }
    }

    /// Fails unless the limit has room for these bytes, which an efun is about to need for a while.
    #[inline]
    pub fn afford(&self, bytes: usize) -> crate::Result<()> {
        if bytes < SMALL || self.has_room(bytes) { Ok(()) } else { Err(self.out_of_memory()) }
    }

    /// A part of the limit is held back, and each shortage gives out most of what is left of it. So error handlers can
    /// run, and so can the code that lets go of what filled the memory.
    pub(super) fn room(&self) -> usize {
        let held_back = (self.limits.memory / 16).unbounded_shr(self.space.shortages.get().saturating_mul(2));
        let outside = self.space.outside.get() + self.objects.count() * Layout::HOST_RECORD;
        self.limits.memory.saturating_sub(self.memory_used() + outside + held_back)
    }

    /// If it takes tidying, that must gain enough not to be needed again at once.
    pub(super) fn has_room(&self, bytes: usize) -> bool {
        if self.space.shortages.get() > 0 && self.room() > self.limits.memory / 8 {
            self.space.shortages.set(0);
        }
        bytes <= self.room()
            || bytes < self.limits.memory && !self.exhausted.get() && {
                self.tidy();
                bytes + self.limits.memory / 256 <= self.room()
            }
    }

    /// Has the next poll, which comes at once, fail for lack of memory.
    pub(crate) fn run_out(&self) {
        self.exhausted.set(true);
        self.set_fuel(-1);
    }

    #[cold]
    pub(crate) fn out_of_memory(&self) -> Error {
        self.space.shortages.update(|count| count.saturating_add(1));
        self.space.ran_out.set(true);
        self.exhausted.set(false);
        let (limit, unit) = match self.limits.memory {
            bytes @ ..0x10_0000 => (bytes >> 10, "KiB"),
            bytes => (bytes >> 20, "MiB"),
        };
        Error::fatal(alloc::format!("Out of memory: the limit is {limit} {unit}.\n"))
    }

    /// If memory has run out, gives back to the system all that the failed evaluation has let go of.
    pub fn recover(&mut self) {
        if self.space.ran_out.take() {
            self.collect_cycles();
            self.tidy();
        }
    }

    /// Charges for a quick pass over these bytes.
    #[inline(always)]
    pub fn charge_reading(&self, bytes: usize) {
        if bytes >= 512 {
            self.charge(bytes / 128);
        }
    }

    /// The ledger index after those of the OIDs.
    #[inline(always)]
    pub(super) fn first_node(&self) -> u32 {
        (self.layout.objects / size_of::<Node>()) as u32
    }

    /// Whether a batch has been taken since this last said so.
    #[inline(always)]
    fn ends_batch(&self) -> bool {
        self.space.taken.update(|taken| taken.wrapping_add(1));
        self.space.taken.get().is_multiple_of(BATCH)
    }

    /// A node, when the free list is empty.
    #[inline(never)]
    pub(super) fn fresh_node(&self, tag: Tag) -> Option<Value> {
        let (shelf, end) = (&self.space.shelved_node, (self.layout.ledger / size_of::<Node>()) as u32);
        if self.ends_batch() {
            self.note_growth();
            let in_slack = || (end - self.node_top.get()) as usize * size_of::<Node>() <= Layout::LEDGER_SLACK;
            if !self.has_room(1) || shelf.get() == 0 && in_slack() {
                self.run_out();
            }
        }
        if shelf.get() != 0 {
            let handle = Value(shelf.get() | tag.bits());
            shelf.set(self.node(handle).data);
            self.space.shelved_bytes.update(|bytes| bytes - size_of::<Node>());
            return Some(handle);
        }
        let top = self.node_top.get();
        (top < end).then(|| Value::handle(self.node_top.replace(top + 1), tag))
    }

    /// A block, when its class has no free list or an empty one.
    #[inline(never)]
    pub(super) fn fresh_block(&self, class: u8) -> Option<u32> {
        let units = u32::try_from(class_units(class)).ok().filter(|&units| units > 0)?;
        let Some(shelf) = self.space.shelved_blocks.get(usize::from(class)) else {
            if self.space.at_hand.get().is_some_and(|block| block.0 == class) {
                return self.space.at_hand.take().map(|block| block.1);
            }
            self.give_extent(self.space.at_hand.take());
            return self.take_extent(units).map(|start| start * WORDS);
        };
        if shelf.get() != 0 && self.ends_batch() {
            self.note_growth();
            self.has_room(1).then_some(())?;
        }
        if shelf.get() != 0 {
            self.space.shelved_bytes.update(|bytes| bytes - units as usize * 8);
            return Some(shelf.replace(self.link(shelf.get()).get()));
        }
        let (mut next, mut end) = self.space.chunk.get();
        if end - next < units {
            self.shelve_chunk();
            next = self.take_extent(CHUNK)?;
            end = next + CHUNK;
        }
        self.space.chunk.set((next + units, end));
        Some(next * WORDS)
    }

    /// Gives up what is left of the chunk. A piece that was on no list could never be joined with its neighbours.
    fn shelve_chunk(&self) {
        let (next, end) = self.space.chunk.take();
        for start in (next..end).step_by(EXACT_CLASSES) {
            self.shelve_block((end - start).min(EXACT_CLASSES as u32) as u8, start * WORDS);
        }
    }

    /// Gives back a block whose class has no free list.
    #[inline(never)]
    pub(super) fn free_large_block(&self, class: u8, data: u32) {
        if class & SHIFTED != 0 {
            let (class, block) = self.block_of(class, data);
            return self.free_block(class, block);
        }
        let block = Some((class, data));
        self.give_extent(if class_units(class) <= AT_HAND { self.space.at_hand.replace(block) } else { block });
    }

    fn give_extent(&self, block: Option<(u8, u32)>) {
        if let Some((class, data)) = block {
            self.extents.borrow_mut().give(data / WORDS, class_units(class) as u32);
        }
    }

    fn take_extent(&self, units: u32) -> Option<u32> {
        let take = || self.extents.borrow_mut().take(units, (self.data_end / 8) as u32);
        let start = self.has_room(units as usize * 8).then(take)?.or_else(|| {
            self.tidy();
            take()
        });
        self.note_growth();
        start
    }

    /// The first word of a free small block, which names the next.
    fn link(&self, block: u32) -> &Cell<u32> {
        // SAFETY: the block lies in the region and is free, so no slice of it exists.
        unsafe { &*self.address(block) }
    }

    /// The heads of the free lists: of nodes, and of blocks by class.
    fn free_lists(&self) -> (&Cell<u32>, &[Cell<u32>; SMALL_CLASSES]) {
        let header = self.header();
        // SAFETY: the header lies in the region, and a `Cell` has the layout of its content.
        unsafe { (&*(&raw const (*header).free_node).cast(), &*(&raw const (*header).free_blocks).cast()) }
    }

    fn shelve_node(&self, node: Value) {
        self.edit(node, |fields| fields.data = self.space.shelved_node.replace(node.0 & Value::INDEX));
        self.space.shelved_bytes.update(|bytes| bytes + size_of::<Node>());
    }

    fn shelve_block(&self, class: u8, block: u32) {
        self.link(block).set(self.space.shelved_blocks[usize::from(class)].replace(block));
        self.space.shelved_bytes.update(|bytes| bytes + class_units(class) * 8);
    }

    /// Moves up to `most` pieces from each free list to its shelf.
    pub(super) fn shelve(&self, most: usize) {
        let (nodes, blocks) = self.free_lists();
        for _ in (0..most).take_while(|_| nodes.get() != 0) {
            let node = Value(nodes.get());
            nodes.set(self.node(node).data);
            self.shelve_node(node);
        }
        for (class, list) in (0..).zip(blocks) {
            for _ in (0..most).take_while(|_| list.get() != 0) {
                self.shelve_block(class, list.replace(self.link(list.get()).get()));
            }
        }
    }

    /// Finds all that is free, makes it fit for any use, and gives its pages back to the system.
    #[cold]
    fn tidy(&self) {
        self.shelve_chunk();
        self.space.shelved_bytes.set(0);
        self.give_extent(self.space.at_hand.take());
        self.tidy_ledger();
        self.join_blocks();
        let extents = self.extents.borrow();
        for hole in extents.holes().chain(core::iter::once(extents.top..(self.data_end / 8) as u32)) {
            self.discard(hole.start as usize * 8..hole.end as usize * 8);
        }
        self.charge(extents.top as usize / 16);
    }

    /// Lowers the ledger's top, and shelves the free nodes below it so that the lowest are taken first.
    fn tidy_ledger(&self) {
        self.free_lists().0.set(0);
        self.space.shelved_node.set(0);
        let old_top = self.node_top.get();
        for index in (self.first_node()..old_top).rev() {
            let node = Value::handle(index, Tag::Box);
            match self.node(node).is(Kind::Free) {
                true if index + 1 == self.node_top.get() => self.node_top.set(index),
                true => self.shelve_node(node),
                false => {}
            }
        }
        self.discard(self.node_top.get() as usize * size_of::<Node>()..old_top as usize * size_of::<Node>());
    }

    /// Turns long runs of free small blocks into large ones, and shelves the rest.
    fn join_blocks(&self) {
        const BITS: u32 = u64::BITS;
        let (first, top) = ((self.layout.ledger / 8) as u32, self.extents.borrow().top);
        // A bit for each unit, set where a free block starts.
        let mut starts = vec![0_u64; (top - first).div_ceil(BITS) as usize];
        for lists in [self.free_lists().1, &self.space.shelved_blocks] {
            for (class, list) in (0..).zip(lists) {
                while list.get() != 0 {
                    let block = list.replace(self.link(list.get()).get());
                    self.link(block).set(class);
                    let unit = block / WORDS - first;
                    starts[(unit / BITS) as usize] |= 1 << (unit % BITS);
                }
            }
        }
        let mut run = 0..0;
        for (word, mut bits) in (0..).zip(starts) {
            while bits != 0 {
                let block = first + word * BITS + bits.trailing_zeros();
                bits &= bits - 1;
                if block != run.end {
                    self.give_run(core::mem::replace(&mut run, block..block));
                }
                run.end += class_units(self.link(block * WORDS).get() as u8) as u32;
            }
        }
        self.give_run(run);
    }

    /// Takes free blocks that lie side by side, each with its class in its first word.
    fn give_run(&self, Range { mut start, end }: Range<u32>) {
        if end - start >= CHUNK {
            return self.extents.borrow_mut().give(start, end - start);
        }
        while start < end {
            let class = self.link(start * WORDS).get() as u8;
            self.shelve_block(class, start * WORDS);
            start += class_units(class) as u32;
        }
    }

    /// Gives back the pages of unused bytes, counted from the base.
    fn discard(&self, bytes: Range<usize>) {
        let base = self.layout.below_base();
        // SAFETY: the callers name only nodes above the top and space that is in no block.
        unsafe { self.memory.discard(base + bytes.start..base + bytes.end) }
    }
}
