//! Which slots hold a value that may still be read.

use alloc::{vec, vec::Vec};

use super::draft::Drafts;
use super::{FrameSlot, OpKind};

/// Slots from this one up count as always live, which keeps the tables linear in the size of the code.
const TRACKED: usize = 512;

/// A set of slots.
#[derive(Clone, Copy)]
pub struct Live<'a>(&'a [u64]);

impl Live<'_> {
    pub fn has(self, slot: FrameSlot) -> bool {
        let slot = usize::from(slot);
        slot >= TRACKED || self.0.get(slot / 64).is_some_and(|word| word >> (slot % 64) & 1 != 0)
    }
}

pub(super) struct Liveness {
    words: usize,
    /// The set at the start of each operation.
    sets: Vec<u64>,
}

impl Liveness {
    pub fn of(drafts: &Drafts) -> Self {
        let words = drafts.slots.min(TRACKED).div_ceil(64);
        let mut liveness = Self { words, sets: vec![0; words * (drafts.ops.len() + 1)] };
        let loops = (0..drafts.ops.len()).any(|index| drafts.targets(index).iter().any(|&to| to as usize <= index));
        while liveness.sweep(drafts) && loops {}
        liveness
    }

    /// One pass from the end. Says whether a set grew.
    fn sweep(&mut self, drafts: &Drafts) -> bool {
        let mut grew = false;
        for (index, op) in drafts.ops.iter().enumerate().rev() {
            let mut set = [0u64; TRACKED / 64];
            let join =
                |set: &mut [u64], from: usize| set.iter_mut().zip(self.at(from).0).for_each(|(to, from)| *to |= from);
            let targets = drafts.targets(index);
            if op.kind.falls_through() {
                join(&mut set, index + 1);
            }
            // `Next` writes its result only when it does not jump.
            if op.kind != OpKind::Next {
                targets.iter().for_each(|&target| join(&mut set, target as usize));
            }
            if let Some(word) = set.get_mut(usize::from(op.a) / 64) {
                *word &= !(1 << (op.a % 64));
            }
            if op.kind == OpKind::Next {
                join(&mut set, op.x as usize);
            }
            if let Some(handler) = op.source.handler {
                join(&mut set, handler.get() as usize);
            }
            for slot in op.reads().filter(|&slot| usize::from(slot) < TRACKED) {
                set[usize::from(slot) / 64] |= 1 << (slot % 64);
            }
            let stored = &mut self.sets[index * self.words..][..self.words];
            grew |=
                stored.iter_mut().zip(set).fold(false, |grew, (old, new)| grew | (core::mem::replace(old, new) != new));
        }
        grew
    }

    pub fn at(&self, index: usize) -> Live<'_> {
        Live(&self.sets[index * self.words..][..self.words])
    }

    /// Whether `slot` is live on some way on from the operation at `index`, its handler aside.
    pub fn after(&self, drafts: &Drafts, index: usize, slot: FrameSlot) -> bool {
        drafts.ops[index].kind.falls_through() && self.at(index + 1).has(slot)
            || drafts.targets(index).iter().any(|&target| self.at(target as usize).has(slot))
    }
}
