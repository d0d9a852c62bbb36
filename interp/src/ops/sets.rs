//! Operators that treat arrays as sets, and those on mappings.

use alloc::vec::Vec;

use hashbrown::HashSet;

use crate::isa::Operator;
use crate::{Heap, Result, Value};

/// Up to this many elements, a search is quicker than building a set.
const SEARCHED: usize = 4;
/// Up to this many, the set is a table on the stack.
const TABLED: usize = 128;

/// Interned values. It is sparse, so that the first place looked at nearly always settles a question.
type Table = [Value; 512];
const VACANT: Value = Value::FAILED;

/// The elements of an array, to ask whether a value is among them.
enum Members<'a> {
    Few(&'a [Value]),
    Some(&'a Table),
    Many(HashSet<Value>),
}

impl<'a> Members<'a> {
    #[inline(always)]
    fn of(heap: &Heap, elements: &'a [Value], questions: usize, room: &'a mut Option<Table>) -> Self {
        if elements.len().min(questions) <= SEARCHED {
            return Self::Few(elements);
        }
        if elements.len() > TABLED {
            return Self::Many(elements.iter().map(|&element| heap.intern(element)).collect());
        }
        let table = room.insert([VACANT; _]);
        for &element in elements {
            let key = heap.intern(element);
            table[Self::probe(table, key)] = key;
        }
        Self::Some(table)
    }

    /// The place in the table that has `key`, or would.
    #[inline(always)]
    fn probe(table: &Table, key: Value) -> usize {
        let mut place = (key.0.wrapping_mul(0x9e37_79b1) >> (32 - table.len().ilog2())) as usize;
        // One test covers both usual outcomes. The optimiser would split it into branches that cannot be predicted.
        while core::hint::black_box((table[place].0 ^ key.0).min(table[place].0 ^ VACANT.0)) != 0 {
            place = (place + 1) % table.len();
        }
        place
    }

    #[inline(always)]
    fn has(&self, heap: &Heap, value: Value) -> bool {
        match self {
            Self::Few(elements) => heap.find(elements, value).is_some(),
            Self::Some(table) => heap.find_key(value).is_some_and(|key| table[Self::probe(table, key)] == key),
            Self::Many(keys) => heap.find_key(value).is_some_and(|key| keys.contains(&key)),
        }
    }
}

impl Heap {
    /// `a - b`, `a & b` or `a | b` on arrays. The result keeps their order, and their duplicates.
    pub(super) fn set_operation(&mut self, operator: Operator, a: Value, b: Value, spent: bool) -> Result<Value> {
        let (left, right) = (self.array(a).unwrap_or_default(), self.array(b).unwrap_or_default());
        self.charge((left.len() + right.len()) / 4);
        if let (Operator::Sub, &[unwanted]) = (operator, right) {
            return self.without(a, unwanted, spent);
        }
        let (start, rest, others) = if operator == Operator::Or { (left, right, left) } else { (&[][..], left, right) };
        let mut table = None;
        let (members, wanted) = (Members::of(self, others, rest.len(), &mut table), operator == Operator::And);
        self.make_array_with(start.len() + rest.len(), |to| {
            to[..start.len()].copy_from_slice(start);
            let mut len = start.len();
            for &value in rest {
                to[len] = value;
                len += usize::from(members.has(self, value) == wanted);
            }
            // Programs can see that the ints that two arrays share come in ascending order.
            if wanted && left.iter().all(|&value| self.int(value).is_some()) {
                to[..len].sort_by_key(|&value| self.int(value));
            }
            self.retain_all(&to[..len]);
            len
        })
    }

    /// `array - ({ unwanted })`.
    fn without(&mut self, array: Value, unwanted: Value, spent: bool) -> Result<Value> {
        let is_sole = spent && self.node(array).count == 1;
        let result =
            if is_sole { self.retain(array) } else { self.make_array(&[self.array(array).unwrap_or_default()])? };
        if self.remove_elements(result, unwanted) > 0 {
            return Ok(result);
        }
        self.release(result);
        Ok(self.retain(self.empty_array()))
    }

    /// `a + b`, or `a += b`, which changes `a` for all its holders.
    pub(super) fn add_mappings(&mut self, a: Value, b: Value, in_place: bool) -> Result<Value> {
        let sum = match self.mapping(a).filter(|_| !in_place) {
            Some(first) => self.make_mapping_copy(first)?,
            None => self.retain(a),
        };
        self.insert_all(sum, b).map(|()| sum).inspect_err(|_| self.release(sum))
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
