//! Formats and patterns, parsed once.

use foldhash::HashMap;
use hauki_interp::{Heap, Result, Value};

/// What strings were parsed into, by their interned handle and a variant. Each key is pinned, so that its handle
/// cannot come to mean other text.
pub struct Cache<T> {
    positions: HashMap<(Value, u32), usize>,
    parsed: Vec<T>,
    /// The total length of the keys.
    bytes: usize,
    /// Keys that were asked for lately, with their positions, by the low bits of the handle.
    recent: [Option<((Value, u32), usize)>; 16],
}

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Self { positions: HashMap::default(), parsed: Vec::new(), bytes: 0, recent: [None; 16] }
    }
}

impl<T> Cache<T> {
    const MAX_ENTRIES: usize = 512;
    const MAX_BYTES: usize = 1 << 20;

    #[inline(always)]
    pub fn get(
        &mut self,
        heap: &mut Heap,
        (source, variant): (Value, u32),
        parse: impl FnOnce(&str) -> Result<T>,
    ) -> Result<&T> {
        let key = (heap.intern(source), variant);
        let line = (key.0.bits() >> 3) as usize % self.recent.len();
        let position = match self.recent[line] {
            Some((recent, position)) if recent == key => position,
            _ => self.positions.get(&key).copied().map_or_else(|| self.add(heap, key, parse), Ok)?,
        };
        self.recent[line] = Some((key, position));
        Ok(&self.parsed[position])
    }

    #[cold]
    fn add(&mut self, heap: &mut Heap, key: (Value, u32), parse: impl FnOnce(&str) -> Result<T>) -> Result<usize> {
        let source = heap.str(key.0).unwrap_or_default();
        let (parsed, bytes) = (parse(source)?, source.len());
        heap.charge(bytes + (1 << 10));
        heap.pin(key.0);
        if self.parsed.len() == Self::MAX_ENTRIES || self.bytes > Self::MAX_BYTES {
            self.positions.drain().for_each(|((source, _), _)| heap.unpin(source));
            self.parsed.clear();
            (self.bytes, self.recent) = (0, [None; 16]);
        }
        self.bytes += bytes;
        self.positions.insert(key, self.parsed.len());
        self.parsed.push(parsed);
        Ok(self.parsed.len() - 1)
    }

    pub fn iter(&self) -> impl Iterator<Item = ((Value, u32), &T)> {
        self.positions.iter().map(|(&key, &position)| (key, &self.parsed[position]))
    }
}
