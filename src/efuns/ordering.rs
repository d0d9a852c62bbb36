//! Efuns that compare elements. Sorting with a callback is in `prelude.lpc`.

use std::cmp::Ordering;

use foldhash::{HashMap, HashSet};
use hauki_interp::{Args, Heap, Machine, Result, Value, View, fail};

use crate::world::budget;

efuns! {
    /// A sorted copy, in which equal elements keep their order. A callback, as for `map`, is passed two elements and
    /// gives a positive int if the first belongs after the second. An int instead sorts ints, floats or strings, or
    /// arrays by their first elements: downwards if it is negative, and otherwise upwards.
    "mixed *sort_array(mixed *, int|string|function, ...)", Lpc => "sort_array";
    /// The least of an array of numbers or of strings, or its first index if the flag is set.
    "mixed min(mixed *, int = 0)", Pure => |vm, args| extreme(vm, args, Ordering::Less);
    /// The greatest of an array of numbers or of strings, or its first index if the flag is set.
    "mixed max(mixed *, int = 0)", Pure => |vm, args| extreme(vm, args, Ordering::Greater);
    "mixed *__sort_array(mixed, mixed)", Pure => |vm, args| sort(vm, &Args { name: "sort_array", ..*args });
}

fn sort(vm: &Machine, args: &Args) -> Result<Value> {
    const MIXED: &str = "built-in sort_array() can only handle homogeneous arrays of strings/ints/floats/arrays";

    let elements = args.array(vm, 0)?;
    let downwards = vm.int(args[1]).ok_or_else(|| args.bad(vm, 1, "int or string or function"))? < 0;
    if elements.len() < 2 {
        return vm.new_array(elements);
    }
    budget::spend(vm, elements.len() * elements.len().ilog2() as usize / 4)?;
    let rows = vm.array(elements[0]).is_some();
    let first_of = |&row: &Value| match vm.array(row) {
        Some([first, ..]) => Ok(*first),
        Some([]) => fail!("Illegal to have empty array in array for sort_array()"),
        None => fail!("{MIXED}"),
    };
    let firsts = if rows { elements.iter().map(first_of).collect::<Result<_>>()? } else { Vec::new() };
    let sorter = Sorter { heap: vm, elements, keys: if rows { &firsts } else { elements }, downwards };
    let sorted = match vm.view(sorter.keys[0]) {
        View::Int(_) => sorter.by(|key| vm.int(key), i64::cmp),
        // Adding zero makes -0.0 equal to 0.0.
        View::Float(_) => sorter.by(|key| vm.float(key).map(|x| x + 0.0), f64::total_cmp),
        View::String(_) => sorter.by_text(),
        _ => None,
    };
    match sorted {
        Some(array) => array,
        None if rows => {
            fail!("sort_array() cannot handle arrays of arrays whose 1st elems\naren't strings/ints/floats")
        }
        None => fail!("{MIXED}"),
    }
}

/// A number that orders most strings without a look at their text.
fn leading_bytes(text: &str) -> u64 {
    text.bytes().zip((0..8).rev()).fold(0, |number, (byte, place)| number | u64::from(byte) << (place * 8))
}

struct Sorter<'a> {
    heap: &'a Heap,
    elements: &'a [Value],
    keys: &'a [Value],
    downwards: bool,
}

impl Sorter<'_> {
    fn by_text(&self) -> Option<Result<Value>> {
        let heap = self.heap;
        let bytes = self.keys.iter().map(|&key| heap.str(key).map(str::len)).sum::<Option<usize>>()?;
        heap.charge_reading(bytes);
        if bytes <= heap.limits().memory {
            return self.by(|key| heap.str(key).map(|text| (leading_bytes(text), text)), Ord::cmp);
        }
        // Long strings occur many times, and comparing them each time could take hours.
        let mut distinct: Vec<_> = self.keys.iter().copied().collect::<HashSet<_>>().into_iter().collect();
        distinct.sort_by_key(|&key| heap.str(key));
        let equals = distinct.chunk_by(|&a, &b| heap.same(a, b)).zip(0_u32..);
        let ranks: HashMap<_, _> = equals.flat_map(|(keys, rank)| keys.iter().map(move |&key| (key, rank))).collect();
        self.by(|key| ranks.get(&key).copied(), u32::cmp)
    }

    /// The sorted array, if `read` takes every key.
    fn by<K>(&self, read: impl Fn(Value) -> Option<K>, compare: impl Fn(&K, &K) -> Ordering) -> Option<Result<Value>> {
        // The sort takes half as much again.
        if let Err(error) = self.heap.afford(self.keys.len() * size_of::<(K, Value)>() * 3 / 2) {
            return Some(Err(error));
        }
        let mut pairs = Vec::with_capacity(self.keys.len());
        for (&key, &element) in self.keys.iter().zip(self.elements) {
            pairs.push((read(key)?, element));
        }
        if self.downwards {
            pairs.sort_by(|a, b| compare(&b.0, &a.0));
        } else {
            pairs.sort_by(|a, b| compare(&a.0, &b.0));
        }
        Some(self.heap.new_array_from(pairs.len(), pairs.iter().map(|pair| pair.1)))
    }
}

#[inline(always)]
fn extreme(vm: &Machine, args: &Args, better: Ordering) -> Result<Value> {
    let (elements, wants_index) = (args.array(vm, 0)?, args.int(vm, 1)? != 0);
    if elements.is_empty() {
        fail!("Can't find {} of an empty array.", args.name);
    }
    vm.charge(elements.len() / 4);
    let (mut place, mut best) = (0, elements[0]);
    for (index, &element) in elements.iter().enumerate() {
        let order = match (element.as_small(), best.as_small()) {
            (Some(a), Some(b)) => Some(a.cmp(&b)),
            _ => compare(vm, element, best)?,
        };
        if order == Some(better) {
            (place, best) = (index, element);
        }
    }
    Ok(if wants_index { vm.new_int(place as i64) } else { best })
}

fn compare(vm: &Machine, a: Value, b: Value) -> Result<Option<Ordering>> {
    if let (Some(a), Some(b)) = (vm.int(a), vm.int(b)) {
        return Ok(Some(a.cmp(&b)));
    }
    match (vm.view(a), vm.view(b)) {
        (View::Int(_) | View::Float(_), View::Int(_) | View::Float(_)) => Ok(vm.number(a).partial_cmp(&vm.number(b))),
        (View::String(a), View::String(b)) => budget::spend(vm, a.len().min(b.len()) / 128).map(|()| Some(a.cmp(b))),
        (View::Int(_) | View::Float(_) | View::String(_), _) => fail!("Inhomogeneous array."),
        _ => fail!("Array must consist of ints, floats or strings."),
    }
}
