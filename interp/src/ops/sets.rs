//! Operators that treat arrays as sets, and those on mappings.

use alloc::vec::Vec;

use hashbrown::HashSet;

use crate::isa::Operator;
use crate::{Heap, Result, Value};

/// Up to this many elements, a search is quicker than building a set.
const SEARCHED: usize = 24;

/// The elements of an array, to ask whether a value is among them.
enum Members {
    Few(Value),
    Many(HashSet<Value>),
}

impl Members {
    fn of(heap: &Heap, array: Value, questions: usize) -> Self {
        match heap.array(array) {
            Some(elements) if elements.len().min(questions) > SEARCHED => {
                Self::Many(elements.iter().map(|&element| heap.intern(element)).collect())
            }
            _ => Self::Few(array),
        }
    }

    #[inline(always)]
    fn has(&self, heap: &Heap, value: Value) -> bool {
        match self {
            Self::Few(array) => match heap.array(*array).unwrap_or_default() {
                [only] => heap.same(*only, value),
                elements => heap.find(elements, value).is_some(),
            },
            Self::Many(keys) => heap.find_key(value).is_some_and(|key| keys.contains(&key)),
        }
    }
}

impl Heap {
    /// `a - b`, `a & b` or `a | b` on arrays. The result keeps their order, and their duplicates.
    pub(super) fn set_operation(&mut self, operator: Operator, a: Value, b: Value, spent: bool) -> Result<Value> {
        let (left, right) = (self.array(a).unwrap_or_default(), self.array(b).unwrap_or_default());
        self.charge((left.len() + right.len()) / 4);
        let collect = |start: &[Value], rest: &[Value], members: Members, wanted: bool| {
            self.make_array_with(start.len() + rest.len(), |to| {
                let chosen = start.iter().chain(rest.iter().filter(|&&value| members.has(self, value) == wanted));
                to.iter_mut().zip(chosen).map(|(slot, &value)| *slot = self.retain(value)).count()
            })
        };
        if operator == Operator::Or {
            return collect(left, right, Members::of(self, a, right.len()), false);
        }
        let (members, wanted) = (Members::of(self, b, left.len()), operator == Operator::And);
        // Programs can see that the ints that two arrays share come in ascending order.
        if wanted && left.iter().all(|&value| self.int(value).is_some()) {
            let mut shared: Vec<_> = left.iter().copied().filter(|&value| members.has(self, value)).collect();
            shared.sort_by_key(|&value| self.int(value));
            return self.make_array(&[&shared]);
        }
        // A set holds no counts, so nothing may be freed while it is in use.
        if !spent || self.node(a).count != 1 || left.is_empty() || matches!(members, Members::Many(_)) {
            return collect(&[], left, members, wanted);
        }
        let kept = self.retain_elements(a, |heap, value| members.has(heap, value) == wanted);
        Ok(self.retain(if kept == 0 { self.empty_array() } else { a }))
    }

    /// `a + b`, or `a += b`, which changes `a` for all its holders.
    pub(super) fn add_mappings(&mut self, a: Value, b: Value, in_place: bool) -> Result<Value> {
        let sum = if in_place { self.retain(a) } else { self.make_mapping(self.size_of(a) + self.size_of(b))? };
        let filled = self.insert_all(sum, a).and_then(|()| self.insert_all(sum, b));
        filled.map(|()| sum).inspect_err(|_| self.release(sum))
    }

    /// `a * b`: the keys of `a` whose values are keys of `b`, with the values that `b` gives those.
    pub(super) fn compose(&mut self, a: Value, b: Value) -> Result<Value> {
        let pairs: Vec<_> = (self.mapping(a).zip(self.mapping(b)).iter())
            .flat_map(|(a, b)| a.iter().filter_map(move |(key, via)| Some((key, b.get(via)?))))
            .collect();
        let composed = self.make_mapping(pairs.len())?;
        let filled = pairs.into_iter().try_for_each(|(key, value)| self.insert(composed, key, value));
        filled.map(|()| composed).inspect_err(|_| self.release(composed))
    }
}
