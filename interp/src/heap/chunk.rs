//! Text, sixteen bytes at a time. Most strings are short, and a loop over their bytes would end in a mispredicted
//! branch. The Data Arena is never filled to its end, so a chunk can be read from anywhere in any block.

use memchr::memmem;

use super::Heap;

pub(super) const CHUNK: usize = 16;
/// How many bytes after the end of any block can be read.
pub(super) const OVERRUN: usize = 128;
/// From this many bytes on, the library's wider loops repay the call.
const LONG: usize = 128;

type Chunk = [u8; CHUNK];

/// Text in the Data Arena.
#[derive(Clone, Copy)]
pub(super) struct Stored<'a> {
    start: *const u8,
    text: &'a str,
}

impl Stored<'_> {
    /// The bytes from `at` on. Those past the end of the text are arbitrary.
    #[inline(always)]
    pub fn chunk(self, at: usize) -> Chunk {
        debug_assert!(at <= self.text.len() + CHUNK);
        // SAFETY: the text lies in a block, after which the region has `OVERRUN` initialised bytes.
        unsafe { self.start.add(at).cast::<Chunk>().read_unaligned() }
    }

    /// The first of the places below `end` that `candidates` marks, by chunk, and `accepts` takes.
    #[inline(always)]
    fn first(end: usize, candidates: impl Fn(usize) -> u32, accepts: impl Fn(usize) -> bool) -> Option<usize> {
        let mut at = 0;
        loop {
            let mut marks = candidates(at);
            while marks != 0 {
                let place = at + marks.trailing_zeros() as usize;
                if place >= end {
                    return None;
                }
                if accepts(place) {
                    return Some(place);
                }
                marks &= marks - 1;
            }
            at += CHUNK;
            if at >= end {
                return None;
            }
        }
    }

    /// Whether a byte is from `low` to `high`.
    #[inline(always)]
    pub fn has_any(self, low: u8, high: u8) -> bool {
        Self::first(self.text.len(), |at| marks(self.chunk(at), low, high), |_| true).is_some()
    }
}

/// A bit for each byte that is from `low` to `high`.
#[inline(always)]
fn marks(chunk: Chunk, low: u8, high: u8) -> u32 {
    #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
    // SAFETY: SSE2 is enabled, and the load covers the chunk.
    let marks = unsafe {
        use core::arch::x86_64::{
            _mm_cmpeq_epi8, _mm_loadu_si128, _mm_min_epu8, _mm_movemask_epi8, _mm_set1_epi8, _mm_sub_epi8,
        };
        let above = _mm_sub_epi8(_mm_loadu_si128(chunk.as_ptr().cast()), _mm_set1_epi8(low as i8));
        _mm_movemask_epi8(_mm_cmpeq_epi8(_mm_min_epu8(above, _mm_set1_epi8((high - low) as i8)), above)) as u32
    };
    #[cfg(not(all(target_arch = "x86_64", target_feature = "sse2")))]
    let marks = chunk.iter().rev().fold(0, |marks, byte| marks << 1 | u32::from((low..=high).contains(byte)));
    marks
}

impl Heap {
    #[inline(always)]
    pub(super) fn stored<'a>(&self, text: &'a str) -> Option<Stored<'a>> {
        let offset = text.as_ptr().addr().wrapping_sub(self.base().addr());
        (offset <= self.data_end).then(|| Stored { start: self.base().wrapping_add(offset), text })
    }

    /// Copies `text`, and may write up to a chunk of anything after it.
    ///
    /// # Safety
    /// `to` must have room for that, apart from `text`.
    #[inline(always)]
    pub(super) unsafe fn copy_text(&self, text: &str, to: *mut u8) {
        // SAFETY: the caller vouches for the room.
        unsafe {
            let Some(stored) = self.stored(text).filter(|_| text.len() < LONG) else {
                return to.copy_from_nonoverlapping(text.as_ptr(), text.len());
            };
            let mut at = 0;
            loop {
                to.add(at).cast::<Chunk>().write_unaligned(stored.chunk(at));
                at += CHUNK;
                if at >= text.len() {
                    return;
                }
            }
        }
    }

    /// The byte offset of the first `needle` in `text`. Quickest where that is part of an LPC string.
    #[inline(always)]
    pub fn search(&self, text: &str, needle: &str) -> Option<usize> {
        let (bytes, needle) = (text.as_bytes(), needle.as_bytes());
        let (Some(stored), 1..=CHUNK) = (self.stored(text), needle.len()) else { return search_far(bytes, needle, 0) };
        let last = needle.len() - 1;
        let places = bytes.len().checked_sub(last)?;
        let matching = |at, offset: usize| marks(stored.chunk(at + offset), needle[offset], needle[offset]);
        let near = places.min(2 * LONG);
        let found = match last {
            0 => Stored::first(near, |at| matching(at, 0), |_| true),
            _ => Stored::first(
                near,
                |at| matching(at, 0) & matching(at, last),
                |at| (1..last).all(|offset| bytes[at + offset] == needle[offset]),
            ),
        };
        if found.is_none() && near < places { search_far(bytes, needle, near) } else { found }
    }
}

#[inline(never)]
fn search_far(text: &[u8], needle: &[u8], from: usize) -> Option<usize> {
    memmem::find(&text[from..], needle).map(|at| from + at)
}
