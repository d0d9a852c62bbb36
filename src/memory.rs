//! The machine's memory: address space that is reserved once, and costs nothing until it is touched.

use std::io;
use std::ops::Range;
use std::ptr::NonNull;

use hauki_interp::{Limits, Memory};
use memmap2::{MmapOptions, MmapRaw, UncheckedAdvice};

/// The memory limit below which a machine is not worth making.
const SMALLEST: usize = 1 << 20;
/// A multiple of every system's page size.
const PAGES: usize = 1 << 16;

pub struct Reservation(MmapRaw);

impl Reservation {
    /// Reserves what `limits` need. It lowers the memory limit until the system has that much, and half as much again:
    /// under `ulimit -d` or `-v` the rest of the process must not be left without.
    pub fn new(limits: &mut Limits) -> io::Result<Self> {
        let map = |bytes| MmapOptions::new().len(bytes).no_reserve_swap().map_anon();
        loop {
            let bytes = limits.region_bytes();
            match map(bytes).and_then(|region| map(bytes / 2).map(|_| region)) {
                Err(_) if limits.memory > SMALLEST => limits.memory = (limits.memory / 4 * 3).max(SMALLEST),
                Err(cause) => {
                    let needed = (bytes + bytes / 2) >> 20;
                    let text = format!("the least is {needed} MiB of address space; see `ulimit -d` and `-v`: {cause}");
                    return Err(io::Error::new(cause.kind(), text));
                }
                Ok(region) => {
                    // Each part of the region that a small machine touches would otherwise cost a huge page.
                    #[cfg(target_os = "linux")]
                    if limits.memory <= 1 << 30 {
                        region.advise(memmap2::Advice::NoHugePage).ok();
                    }
                    return Ok(Self(region.into()));
                }
            }
        }
    }
}

// SAFETY: an anonymous map is zeroed, writable and page-aligned. It is private to this value, and does not move until
// that is dropped.
unsafe impl Memory for Reservation {
    fn region(&mut self) -> NonNull<[u8]> {
        NonNull::slice_from_raw_parts(NonNull::new(self.0.as_mut_ptr()).unwrap_or(NonNull::dangling()), self.0.len())
    }

    unsafe fn discard(&self, bytes: Range<usize>) {
        let pages = bytes.start.next_multiple_of(PAGES)..bytes.end.min(self.0.len()) / PAGES * PAGES;
        if !pages.is_empty() {
            // SAFETY: the pages lie in the map, and the caller vouches that they may read as zeros from now on.
            unsafe { self.0.unchecked_advise_range(UncheckedAdvice::DontNeed, pages.start, pages.len()).ok() };
        }
    }
}
