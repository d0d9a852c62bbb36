//! Short strings as numbers, and the cache that finds interned ones by them. A piece of text that has been a key is
//! likely to be one again: giving out the interned string saves making a copy, hashing it and freeing it.

use alloc::{boxed::Box, vec};
use core::cell::Cell;

use super::Heap;
use super::chunk::CHUNK;
use crate::Value;

const LINES: usize = 1024;

/// The bytes of a string that is shorter than a chunk, then zeros, and last its length plus one.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub(super) struct Spelling([u64; 2]);

/// Holds no counts: a string is taken out when it is freed.
pub(super) struct Spellings {
    lines: Box<[Cell<(Spelling, Value)>; LINES]>,
    seeds: [u64; 2],
}

impl Spellings {
    pub fn new(seeds: [u64; 2]) -> Self {
        let lines = vec![Cell::new((Spelling::default(), Value::NIL)); LINES];
        Self { lines: lines.try_into().unwrap_or_else(|_| unreachable!("the length is right")), seeds }
    }

    #[inline(always)]
    pub fn hash(&self, Spelling([low, high]): Spelling) -> u32 {
        let product = u128::from(low ^ self.seeds[0]) * u128::from(high ^ self.seeds[1]);
        let folded = product as u64 ^ (product >> 64) as u64;
        (folded.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32
    }

    #[inline(always)]
    fn line(&self, spelling: Spelling) -> &Cell<(Spelling, Value)> {
        // A collision costs only a miss, so a weak hash will do.
        let mixed = (spelling.0[0] ^ spelling.0[1].rotate_left(29)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        &self.lines[(mixed >> (u64::BITS - LINES.ilog2())) as usize]
    }

    #[inline(always)]
    pub fn get(&self, spelling: Spelling) -> Option<Value> {
        let (cached, string) = self.line(spelling).get();
        ((cached.0[0] ^ spelling.0[0]) | (cached.0[1] ^ spelling.0[1]) == 0).then_some(string)
    }

    #[inline(always)]
    pub fn set(&self, spelling: Spelling, interned: Value) {
        self.line(spelling).set((spelling, interned));
    }

    pub fn remove(&self, spelling: Spelling) {
        if self.get(spelling).is_some() {
            self.line(spelling).set((Spelling::default(), Value::NIL));
        }
    }
}

impl Spelling {
    #[inline(always)]
    fn new(bytes: u128, len: usize) -> Self {
        Self([bytes as u64, (bytes >> 64) as u64 | (len as u64 + 1) << 56])
    }

    #[inline(always)]
    pub fn words(self) -> [u64; 2] {
        [self.0[0].to_le(), self.0[1].to_le()]
    }
}

impl Heap {
    #[inline(always)]
    pub(super) fn spelling(&self, text: &str) -> Option<Spelling> {
        Some(Spelling::new(self.packed(text)?, text.len()))
    }

    /// The interned string that is `start` and then `end`, if it is short and in the cache.
    #[inline(always)]
    pub(crate) fn recall_joined(&self, start: &str, end: &str) -> Option<Value> {
        let len = Some(start.len() + end.len()).filter(|&len| len < CHUNK)?;
        self.spellings.get(Spelling::new(self.packed(start)? | self.packed(end)? << (8 * start.len()), len))
    }

    /// Text that is shorter than a chunk, as a little-endian number.
    #[inline(always)]
    fn packed(&self, text: &str) -> Option<u128> {
        /// By length.
        static MASKS: [u128; CHUNK] = {
            let (mut masks, mut len) = ([0; CHUNK], 0);
            while len < CHUNK {
                masks[len] = (1 << (8 * len)) - 1;
                len += 1;
            }
            masks
        };
        let mask = MASKS.get(text.len())?;
        Some(match self.stored(text) {
            Some(stored) => u128::from_le_bytes(stored.chunk(0)) & mask,
            None => gather(text.as_bytes()),
        })
    }
}

/// Fewer than sixteen bytes as a little-endian number, from two loads that may overlap.
#[inline(never)]
fn gather(bytes: &[u8]) -> u128 {
    if let (Some(&start), Some(&end)) = (bytes.first_chunk(), bytes.last_chunk()) {
        return u128::from(u64::from_le_bytes(start)) | u128::from(u64::from_le_bytes(end)) << (8 * (bytes.len() - 8));
    }
    if let (Some(&start), Some(&end)) = (bytes.first_chunk(), bytes.last_chunk()) {
        let [start, end] = [u32::from_le_bytes(start), u32::from_le_bytes(end)];
        return (u64::from(start) | u64::from(end) << (8 * (bytes.len() - 4))).into();
    }
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)).into()
}
