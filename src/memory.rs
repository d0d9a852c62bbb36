//! The machine's memory: address space that is reserved once, and costs nothing until it is touched.

use std::io;
use std::ptr::NonNull;

use hauki_interp::{Limits, Memory};
use memmap2::{MmapMut, MmapOptions};

/// The memory limit below which a machine is not worth making.
const SMALLEST: usize = 1 << 20;

pub struct Reservation(MmapMut);

impl Reservation {
    /// Reserves what `limits` need. Where the system refuses that much, it lowers the memory limit.
    pub fn new(limits: &mut Limits) -> io::Result<Self> {
        loop {
            match MmapOptions::new().len(limits.region_bytes()).no_reserve_swap().map_anon() {
                Err(_) if limits.memory > SMALLEST => limits.memory /= 4,
                result => return result.map(Self),
            }
        }
    }
}

// SAFETY: an anonymous map is zeroed, writable and page-aligned. It is private to this value, and does not move until
// that is dropped.
unsafe impl Memory for Reservation {
    fn region(&mut self) -> NonNull<[u8]> {
        NonNull::from(&mut *self.0)
    }
}
