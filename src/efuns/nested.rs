//! Copying a value to any depth, without recursion.

use hauki_interp::{Args, Heap, Machine, Result, Tag, Value, View, fail};

use crate::world::budget;

efuns! {
    /// A copy of a value and of every array, class, mapping and buffer in it. Keys are not copied. A value that holds
    /// itself is an error.
    "mixed copy(mixed)", Pure => copy;
}

#[derive(Clone, Copy)]
enum Slot {
    Index(usize),
    Key(Value),
}

/// A part of the original that a copied container still shares.
struct Shared {
    part: Value,
    container: Value,
    slot: Slot,
    depth: usize,
}

fn is_copied(vm: &Heap, value: Value) -> bool {
    matches!(value.tag(), Tag::Array | Tag::Mapping) || vm.buffer(value).is_some()
}

/// Copies one level of `original`, and lists what is left to copy.
fn copy_level(vm: &mut Heap, original: Value, depth: usize, pending: &mut Vec<Shared>) -> Result<Value> {
    let container = match vm.view(original) {
        View::Array(elements) => vm.new_array(elements)?,
        View::Class(members) => vm.new_class(members)?,
        View::Mapping(entries) => vm.new_mapping(entries.len())?,
        View::Buffer(bytes) => return vm.new_buffer(bytes),
        _ => return Ok(original),
    };
    let mut note = |slot, part| pending.extend(is_copied(vm, part).then_some(Shared { part, container, slot, depth }));
    match vm.view(original) {
        View::Array(parts) | View::Class(parts) => (0..).zip(parts).for_each(|(at, &part)| note(Slot::Index(at), part)),
        View::Mapping(entries) => entries.iter().for_each(|(key, part)| note(Slot::Key(key), part)),
        _ => (),
    }
    vm.insert_all(container, original)?;
    Ok(container)
}

fn copy(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (mut pending, mut path) = (Vec::new(), Vec::new());
    let result = copy_level(vm, args[0], 0, &mut pending)?;
    // A part that is held twice is copied twice, so a small value can have a huge copy.
    let mut room = 1_usize << 27;
    let mark = vm.mark();
    while let Some(Shared { part, container, slot, depth }) = pending.pop() {
        path.truncate(depth);
        // In a loop the path repeats, so one earlier step is enough to compare with (Brent's method).
        if depth.checked_ilog2().is_some_and(|power| path[(1 << power) - 1] == part) {
            fail!("Value nested too deep for copy(): it holds a reference loop; see has_cycle().");
        }
        path.push(part);
        let Some(left) = room.checked_sub(vm.size_of(part) + 8) else { fail!("The value is too large for copy().") };
        room = left;
        budget::spend(vm, 4)?;
        let copied = copy_level(vm, part, depth + 1, &mut pending)?;
        match slot {
            Slot::Index(index) => vm.set_element(container, index, copied)?,
            Slot::Key(key) => vm.insert(container, key, copied)?,
        }
        vm.release_to(mark);
    }
    Ok(result)
}
