//! Small containers and closures, made in line.

use hauki_interp::isa::TypeSet;
use hauki_interp::native::{Kind, closure, mapping};
use hauki_interp::{BlueprintId, Tag, Value};

use super::Builder;
use super::memory::Slot;
use crate::Reason;
use crate::ssa::{Inst, Op, Places, Rep, Replaced, Val, Width};

/// The most slots that are allocated and stored in line.
const INLINE_SLOTS: usize = 32;
/// Up to this many are remembered, so that a container that is only read need not be made.
const KNOWN_SLOTS: usize = 8;
const WORD: usize = size_of::<Value>();

/// A value whose payload is yet to be written.
#[derive(Clone, Copy)]
struct Blank {
    handle: Val,
    payload: Val,
}

impl Builder<'_, '_> {
    fn blank(&mut self, kind: Kind, len: usize, words: usize) -> Blank {
        let (tag, types) = match kind {
            Kind::Mapping => (Tag::Mapping, TypeSet::MAPPING),
            Kind::Closure => (Tag::Closure, TypeSet::CLOSURE),
            Kind::Class => (Tag::Array, TypeSet::CLASS),
            _ => (Tag::Array, TypeSet::ARRAY),
        };
        let allocate = Inst::new(Op::Allocate { kind, len: len as u8, words: words as u8 }, Rep::Tagged, &[]);
        let exit = Some(self.exit(Reason::Error));
        let handle = self.emit(Inst { exit, ..allocate.typed(types) });
        Blank { handle, payload: self.payload(handle, tag) }
    }

    fn fill(&mut self, blank: Blank, word: usize, value: Val) {
        let (offset, new) = ((word * WORD) as i32, self.types(value));
        let store = Op::Store { offset, old: TypeSet::NONE, new, wide: false, usually: Replaced::Immediate };
        let tagged = self.tagged(value);
        self.emit(Inst::new(store, Rep::None, &[blank.payload, tagged]).held_by(Some(blank.handle)));
    }

    fn fill_raw(&mut self, blank: Blank, word: usize, width: Width, bits: Val) {
        let poke = Op::Poke { offset: (word * WORD) as i32, width };
        self.emit(Inst::new(poke, Rep::None, &[blank.payload, bits]).held_by(Some(blank.handle)));
    }

    /// A new array or class instance of `values`, unless they are too many.
    pub(super) fn allocate(&mut self, kind: Kind, values: &[Val]) -> Option<Val> {
        if values.is_empty() {
            return Some(self.tagged_constant(self.machine.empty_array()));
        }
        if values.len() > INLINE_SLOTS.min(self.machine.limits().elements as usize) {
            return None;
        }
        let blank = self.blank(kind, values.len(), values.len());
        for (index, &value) in values.iter().enumerate() {
            self.fill(blank, index, value);
            if values.len() <= KNOWN_SLOTS {
                let places = if kind == Kind::Class { Places::member(index as u32) } else { Places::ELEMENTS };
                self.note_content(Slot::inside(blank.handle, blank.payload, (index * WORD) as i32, places), value);
            }
        }
        Some(blank.handle)
    }

    /// A new mapping, if it has a few keys that are constant and differ.
    pub(super) fn allocate_mapping(&mut self, arguments: &[Val]) -> Option<Val> {
        let (pairs, []) = arguments.as_chunks::<2>() else { return None };
        let keys: Vec<_> = pairs.iter().map(|pair| self.known_value(pair[0])).collect::<Option<_>>()?;
        let repeats = (0..keys.len()).any(|at| keys[..at].contains(&keys[at]));
        if keys.len() > mapping::SCANNED.min(self.machine.limits().keys as usize) || repeats {
            return None;
        }
        let capacity = mapping::capacity_for(keys.len());
        let blank = self.blank(Kind::Mapping, keys.len(), mapping::words(capacity));
        let sizes = self.int((keys.len() | capacity << 32) as i64);
        self.fill_raw(blank, 0, Width::U64, sizes);
        for at in 0..capacity {
            let [key, value] = pairs.get(at).copied().unwrap_or([self.nil; 2]);
            self.fill(blank, mapping::KEYS + at, key);
            self.fill(blank, mapping::KEYS + capacity + at, value);
        }
        Some(blank.handle)
    }

    /// A new closure over a VTable `slot`, in a frame whose blueprint is known.
    pub(super) fn allocate_closure(&mut self, slot: Val, bound: &[Val]) -> Option<Val> {
        let scope = Some(self.frame().scope).filter(|scope| scope.exact && bound.len() <= KNOWN_SLOTS)?;
        let (blueprint, slot) =
            (self.machine.blueprint(BlueprintId(scope.sample.blueprint_id))?, self.graph.constant(slot)?);
        let entry = blueprint.vtable.get(scope.sample.absolute_slot(u16::try_from(slot).ok()?.into()))?;
        let blank = self.blank(Kind::Closure, bound.len(), closure::BOUND + bound.len());
        let (address, hash) = (self.address(entry), self.int(entry.body().hash.into()));
        self.fill_raw(blank, 0, Width::U64, address);
        self.fill_raw(blank, closure::HASH, Width::U32, hash);
        let held = [self.tagged_constant(blueprint.anchor), self.this_object()];
        for (word, &value) in (closure::ANCHOR..).zip(held.iter().chain(bound)) {
            self.fill(blank, word, value);
        }
        Some(blank.handle)
    }
}
