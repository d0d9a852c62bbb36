//! Values that hold themselves. Counting never frees one.

use std::fmt::Write;
use std::ops::ControlFlow;

use foldhash::HashMap;
use hauki_interp::{Args, Heap, Machine, Result, Tag, Value, View, fail};

use crate::world;

efuns! {
    /// Whether a value holds itself, through elements, members, keys, values or bound arguments.
    "int has_cycle(mixed)", Pure => |vm, args| Ok(each_loop(vm, args[0], |_| ControlFlow::Break(())).is_break().into());
    /// The path to each place that closes a loop, such as `[2]["next"].1`: `.1` is a member, `[key <array>]` a key, and
    /// `(args)` a function's bound arguments.
    "string *find_cycles(mixed)", Pure => find_cycles;
    /// Sets each place that closes a loop to 0, or deletes it if it is a key, and gives their number.
    "int break_cycles(mixed)", Any => break_cycles;
    /// The number of arrays, class instances, mappings, functions and lists of bound arguments that only a cycle keeps
    /// alive. If the flag is set they are freed at once, as they would be in time anyway.
    "int find_orphaned_cycles(int)", Any => find_orphaned_cycles;
    /// For each destructed object that something still refers to, its name and the number of those references.
    "mixed *destructed_objects()", Any => destructed_objects;
}

#[derive(Clone, Copy)]
enum Place {
    Index(usize),
    Key(Value),
    Under(Value),
}

/// A container, and a place in it.
type Step = (Value, Place);

/// Gives `found` the path to each place that holds a container on that path.
fn each_loop(heap: &Heap, root: Value, mut found: impl FnMut(&[Step]) -> ControlFlow<()>) -> ControlFlow<()> {
    each_edge(heap, root, |path, _, closes| if closes { found(path) } else { ControlFlow::Continue(()) })
}

/// Visits each place that holds a container, once: with its path, that container, and whether it closes a loop.
fn each_edge(
    heap: &Heap,
    root: Value,
    mut visit: impl FnMut(&[Step], Value, bool) -> ControlFlow<()>,
) -> ControlFlow<()> {
    let mut path = Vec::<Step>::new();
    // The depth at which each container was entered. It is open for as long as the path has it there.
    let mut depths = HashMap::default();
    let mut pending = Vec::new();
    let mut next = Some(root);
    loop {
        if let Some(container) = next.take() {
            depths.insert(container, path.len());
            heap.charge(1 + heap.size_of(container) / 8);
            let start = pending.len();
            each_part(heap, container, |place, part| pending.push((path.len(), (container, place), part)));
            pending[start..].reverse();
        }
        let Some((depth, step, part)) = pending.pop() else { return ControlFlow::Continue(()) };
        path.truncate(depth);
        path.push(step);
        let entered = depths.get(&part);
        visit(&path, part, entered.and_then(|&depth| path.get(depth)).is_some_and(|step| step.0 == part))?;
        next = entered.is_none().then_some(part);
    }
}

/// The parts of `container` that can hold others.
fn each_part(heap: &Heap, container: Value, mut visit: impl FnMut(Place, Value)) {
    let mut offer = |place, part: Value| {
        if matches!(part.tag(), Tag::Array | Tag::Mapping | Tag::Closure) {
            visit(place, part);
        }
    };
    let parts = match heap.view(container) {
        View::Array(parts) | View::Class(parts) => parts,
        View::Closure(closure) => closure.bound(),
        View::Mapping(entries) => {
            return entries.iter().for_each(|(key, value)| {
                offer(Place::Key(key), key);
                offer(Place::Under(key), value);
            });
        }
        _ => return,
    };
    parts.iter().enumerate().for_each(|(index, &part)| offer(Place::Index(index), part));
}

fn find_cycles(vm: &mut Machine, args: &Args) -> Result<Value> {
    const MAX_BYTES: usize = 1 << 24;
    let (mut paths, mut bytes) = (Vec::new(), 0);
    let walk = each_loop(vm, args[0], |path| {
        let mut text = String::new();
        path.iter().for_each(|&step| write_step(vm, step, &mut text));
        bytes += text.len();
        paths.push(text);
        if bytes > MAX_BYTES { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    vm.charge(bytes);
    if walk.is_break() {
        fail!("find_cycles(): the paths have more than {MAX_BYTES} bytes.");
    }
    vm.new_array(&paths.iter().map(|path| vm.new_string(path)).collect::<Result<Vec<_>>>()?)
}

fn write_step(vm: &Machine, (container, place): Step, out: &mut String) {
    let name = |key| match vm.view(key) {
        View::Int(n) => n.to_string(),
        View::Float(x) => x.to_string(),
        View::String(text) => format!("\"{}\"", &text[..text.floor_char_boundary(32)]),
        View::Object(oid) => format!("OBJ({})", &world::object_name(vm, oid)[1..]),
        _ => format!("<{}>", vm.type_name(key)),
    };
    match (place, vm.view(container)) {
        (Place::Index(index), View::Class(_)) => write!(out, ".{index}"),
        (Place::Index(index), View::Closure(_)) => write!(out, "(args)[{index}]"),
        (Place::Index(index), _) => write!(out, "[{index}]"),
        (Place::Key(key), _) => write!(out, "[key {}]", name(key)),
        (Place::Under(key), _) => write!(out, "[{}]", name(key)),
    }
    .ok();
}

fn find_orphaned_cycles(vm: &mut Machine, args: &Args) -> Result<Value> {
    let collects = args.int(vm, 0)? != 0;
    vm.release_dead_slots();
    let blocks = |orphan| match vm.view(orphan) {
        View::Reference => 0,
        View::Closure(closure) if !closure.bound().is_empty() => 2,
        _ => 1,
    };
    let count = vm.orphans().into_iter().map(blocks).sum();
    if collects {
        vm.collect_cycles();
    }
    Ok(vm.new_int(count))
}

fn destructed_objects(vm: &mut Machine, _: &Args) -> Result<Value> {
    vm.release_dead_slots();
    let mut rows = Vec::new();
    for oid in vm.destructed_objects() {
        // Until its last frame has returned, it holds itself.
        let holders = vm.holders(vm.valid_handle(oid)) - u32::from(vm.moi(oid).blueprint_id != 0);
        if holders > 0 {
            rows.push(vm.new_array(&[vm.new_string(&world::object_name(vm, oid))?, vm.new_int(holders.into())])?);
        }
    }
    vm.new_array_from(rows.len().min(vm.limits().elements as usize), rows)
}

fn break_cycles(vm: &mut Machine, args: &Args) -> Result<Value> {
    /// One round is enough, unless functions bind functions that are in loops.
    const MAX_ROUNDS: usize = 100;
    let mut broken = 0;
    for _ in 0..MAX_ROUNDS {
        match break_round(vm, args[0])? {
            0 => return Ok(vm.new_int(broken as i64)),
            count => broken += count,
        }
    }
    fail!("break_cycles(): functions bind each other more than {MAX_ROUNDS} deep.")
}

/// A closure never changes, which native code relies on. So a copy without the argument takes its place.
fn break_round(heap: &mut Heap, root: Value) -> Result<usize> {
    let (mut stores, mut holders, mut arguments) = (Vec::new(), Vec::new(), HashMap::<_, Vec<_>>::default());
    let is_closure = |step: &Step| step.0.tag() == Tag::Closure;
    let _ = each_edge(heap, root, |path, part, closes| {
        let last = path[path.len() - 1];
        if !closes {
            holders.extend((part.tag() == Tag::Closure && !is_closure(&last)).then_some((last, part)));
        } else if let Some(&(closure, Place::Index(index))) = path.iter().rev().take_while(|s| is_closure(s)).last() {
            arguments.entry(closure).or_default().push(index);
        } else {
            stores.push((last, Value::ZERO));
        }
        ControlFlow::Continue(())
    });
    let broken = stores.len() + arguments.values().map(Vec::len).sum::<usize>();
    let mut copies = HashMap::default();
    for (closure, indices) in arguments {
        let Some(view) = heap.closure(closure) else { continue };
        let mut bound = view.bound().to_vec();
        indices.into_iter().for_each(|index| bound[index] = Value::ZERO);
        copies.insert(closure, heap.new_rebound_closure(closure, view.owner(), &bound)?);
    }
    stores.extend(holders.into_iter().filter_map(|(step, closure)| Some((step, *copies.get(&closure)?))));
    // Keys go last, since their values can be stored to.
    stores.sort_by_key(|((_, place), _)| matches!(place, Place::Key(_)));
    for &((container, place), _) in &stores {
        heap.keep(container);
        if let Place::Key(key) = place {
            heap.keep(key);
        }
    }
    for ((container, place), value) in stores {
        match place {
            Place::Index(index) => heap.set_element(container, index, value)?,
            Place::Under(key) => heap.insert(container, key, value)?,
            Place::Key(key) => drop(heap.remove(container, key)),
        }
    }
    Ok(broken)
}
