//! The Data Arena's bookkeeping: size classes, and the large blocks that coalesce.
//!
//! Sizes and extents are in units of 8 bytes, but a block is named by its position in words of 4. Small blocks are cut from chunks and then live on one free list per
//! class, whose heads are in the header so that native code can use them.

use alloc::collections::{BTreeMap, BTreeSet};

/// The classes below this (up to 1 KiB) have free lists.
pub const SMALL_CLASSES: usize = 29;

/// Up to this many units, a size is its own class.
pub const EXACT_CLASSES: usize = 16;

/// A bit of a node's class: its payload [starts inside its block](super::splicing). Such a class has no units.
pub const SHIFTED: u8 = 0x80;

/// The class of a block of `units`. Above the exact ones there are four to each doubling.
#[inline(always)]
pub const fn size_class(units: usize) -> u8 {
    if units <= EXACT_CLASSES {
        return units as u8;
    }
    let shift = (units - 1).ilog2() - 2;
    (shift * 4 + 5) as u8 + ((units - 1) >> shift) as u8
}

#[inline(always)]
pub const fn class_units(class: u8) -> usize {
    const UNITS: &[usize; 256] = &{
        let (mut units, mut class) = ([0; 256], 0);
        while class < SHIFTED as usize {
            units[class] = if class <= EXACT_CLASSES {
                class
            } else {
                ((class - 13) % 4 + 5usize).unbounded_shl((class as u32 - 9) / 4)
            };
            class += 1;
        }
        units
    };
    UNITS[class as usize]
}

/// The free space of an arena: holes, and everything from `top` up.
#[derive(Default)]
pub(super) struct Extents {
    pub top: u32,
    /// Units in holes.
    pub idle: u32,
    by_start: BTreeMap<u32, u32>,
    by_size: BTreeSet<(u32, u32)>,
}

impl Extents {
    pub fn starting_at(top: u32) -> Self {
        Self { top, ..Self::default() }
    }

    /// The best-fitting hole, or else new space below `end`.
    pub fn take(&mut self, size: u32, end: u32) -> Option<u32> {
        if let Some(&(found, start)) = self.by_size.range((size, 0)..).next() {
            self.remove(start, found);
            if found > size {
                self.insert(start + size, found - size);
            }
            return Some(start);
        }
        let top = self.top.checked_add(size).filter(|&top| top <= end)?;
        Some(core::mem::replace(&mut self.top, top))
    }

    pub fn give(&mut self, mut start: u32, mut size: u32) {
        if let Some((&before, &length)) = self.by_start.range(..start).next_back()
            && before + length == start
        {
            self.remove(before, length);
            (start, size) = (before, size + length);
        }
        if let Some(&length) = self.by_start.get(&(start + size)) {
            self.remove(start + size, length);
            size += length;
        }
        if start + size == self.top { self.top = start } else { self.insert(start, size) }
    }

    pub fn holes(&self) -> impl Iterator<Item = core::ops::Range<u32>> {
        self.by_start.iter().map(|(&start, &size)| start..start + size)
    }

    fn insert(&mut self, start: u32, size: u32) {
        self.by_start.insert(start, size);
        self.by_size.insert((size, start));
        self.idle += size;
    }

    fn remove(&mut self, start: u32, size: u32) {
        self.by_start.remove(&start);
        self.by_size.remove(&(size, start));
        self.idle -= size;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_size_gets_the_smallest_class_that_holds_it() {
        for units in (1..5000).chain([1 << 27, (1 << 29) + 1]) {
            let class = size_class(units);
            assert!(class_units(class) >= units && class_units(class - 1) < units, "{units}");
        }
        assert_eq!(class_units(SMALL_CLASSES as u8 - 1), 128);
    }

    #[test]
    fn freed_blocks_coalesce() {
        let mut extents = Extents::starting_at(10);
        let [a, b, c, d] = [(); 4].map(|()| extents.take(100, 1000).unwrap());
        for block in [a, c, b] {
            extents.give(block, 100);
        }
        assert_eq!(extents.take(300, 1000), Some(a));
        extents.give(a, 300);
        extents.give(d, 100);
        assert_eq!((extents.top, extents.idle, extents.take(991, 1000)), (10, 0, None));
    }
}
