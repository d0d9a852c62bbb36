//! Objects inside objects.

use hauki_interp::{Args, Machine, Oid, Result, Tag, Value, fail};

use crate::world::calls::{self, Apply};
use crate::world::{Hosted, inventory};

efuns! {
    /// Moves this object into another. Living objects then get `init()` calls in whatever is now next to them.
    "void move_object(string|object)", Any => move_object;
    /// The object that holds an object, or 0.
    "object environment(object = this_object())", Pure => environment;
    /// What is directly in an object, the last to arrive first.
    "object *all_inventory(object = this_object())", Pure => all_inventory;
    /// All that is in an object, each thing followed by its contents; for an array, those objects as well. A closure
    /// decides about each: 0 skips it and its contents, 2 skips only the contents and 3 only the thing itself.
    "object *deep_inventory(object|object *|function?, function?)", Any => deep_inventory;
    /// The first of `all_inventory`, or 0.
    "object first_inventory(string|object = this_object())", Any => first_inventory;
    /// The object after this one in its environment's inventory, or 0.
    "object next_inventory(object = this_object())", Pure => next_inventory;
    /// The first thing in an object whose `id()` accepts the name; `"name 2"` is the second. Without an object it looks
    /// in this one, then at and in its environment. Given an object to look for, it gives that if it is there, or
    /// without the second argument its holder.
    "object present(string|object, object?)", Any => present;
    /// Adds to the light that this object gives, and returns that of its outermost environment with all that is in it.
    "int set_light(int)", ReadsFrames => set_light;
}

/// Argument `index`, an object or the name of one. `None` if that cannot be loaded.
#[inline]
pub(super) fn place(vm: &mut Machine, args: &Args, index: usize) -> Result<Option<Oid>> {
    if vm.object(args[index]).is_none() && vm.str(args[index]).is_none() {
        return Err(args.bad(vm, index, "string or object"));
    }
    calls::resolve(vm, args[index])
}

fn move_object(vm: &mut Machine, args: &Args) -> Result<Value> {
    let Some(container) = place(vm, args, 0)? else { fail!("move_object failed: could not find destination") };
    let Some(item) = vm.this_object() else { fail!("move_object(): can't move a destructed object") };
    inventory::move_into(vm, item, container).map(|()| Value::ZERO)
}

fn environment(vm: &mut Machine, args: &Args) -> Result<Value> {
    match vm.object(args[0]) {
        Some(oid) => Ok(vm.handle_or_zero(vm.world().objects[oid].environment)),
        // Code often runs on after its object is destructed, and asks where it is.
        None if args[0].tag() == Tag::Object => Ok(Value::ZERO),
        None => Err(args.bad(vm, 0, "object")),
    }
}

fn all_inventory(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (objects, container) = (&vm.world().objects, args.object(vm, 0)?);
    vm.new_array_from(
        objects[container].things_inside as usize,
        objects.inside(container).map(|oid| vm.valid_handle(oid)),
    )
}

fn deep_inventory(vm: &mut Machine, args: &Args) -> Result<Value> {
    let filter = args.values.last().copied().filter(|&last| vm.closure(last).is_some());
    if let (None, Some(container)) = (filter, vm.object(args[0])) {
        let objects = &vm.world().objects;
        let mut found = vm.build_array(objects[container].things_inside as usize)?;
        for oid in objects.deep_inside(container).take(vm.limits().elements as usize) {
            found.push(vm.valid_handle(oid))?;
        }
        return Ok(found.finish());
    }
    let mut waiting = match vm.array(args[0]) {
        Some(roots) => roots.iter().filter_map(|&root| vm.object(vm.keep(root))).collect(),
        None if args.values.len() == usize::from(filter.is_some()) => inventory::held_contents(vm, vm.current_oid()),
        None => inventory::held_contents(vm, args.object(vm, 0)?),
    };
    waiting.reverse();
    let mut found = Vec::with_capacity(waiting.len());
    while let Some(oid) = waiting.pop() {
        let verdict = match filter {
            _ if !vm.is_alive(oid) => continue,
            Some(filter) => vm.call_closure(filter, &[vm.valid_handle(oid)])?,
            None => Value::ONE,
        };
        if !vm.is_zero(verdict) && verdict != Value::small(3) {
            found.push(oid);
        }
        if !vm.is_zero(verdict) && verdict != Value::small(2) {
            let start = waiting.len();
            waiting.extend(vm.world().objects.inside(oid).inspect(|&each| _ = vm.hold(each)));
            waiting[start..].reverse();
        }
    }
    vm.handles(&found)
}

fn first_inventory(vm: &mut Machine, args: &Args) -> Result<Value> {
    let Some(container) = place(vm, args, 0)? else { return Err(args.bad(vm, 0, "an object that exists")) };
    Ok(vm.handle_or_zero(vm.world().objects[container].first_inside))
}

fn next_inventory(vm: &mut Machine, args: &Args) -> Result<Value> {
    Ok(vm.handle_or_zero(vm.world().objects[args.object(vm, 0)?].siblings.next))
}

fn present(vm: &mut Machine, args: &Args) -> Result<Value> {
    let given = args.has(1).then(|| args.object(vm, 1)).transpose()?;
    let container = given.unwrap_or(vm.current_oid());
    let around = vm.world().objects[container].environment.filter(|_| given.is_none());
    if let Some(wanted) = vm.object(args[0]) {
        let holder =
            vm.world().objects[wanted].environment.filter(|&holder| holder == container || Some(holder) == around);
        return Ok(vm.handle_or_zero(holder.map(|holder| if given.is_some() { wanted } else { holder })));
    }
    let text = vm.str(args[0]).ok_or_else(|| args.bad(vm, 0, "string or object"))?;
    let numbered = text.rsplit_once(' ').filter(|(_, digits)| digits.starts_with(|c: char| c.is_ascii_digit()));
    let (name, nth) = match numbered.and_then(|(name, digits)| Some((name, digits.parse().ok()?))) {
        Some((name, nth)) => (vm.new_string(name)?, nth),
        None => (args[0], 1),
    };
    let around = around.inspect(|&around| _ = vm.hold(around));
    let mut found = find_inside(vm, container, name, nth)?;
    if let (None, Some(around)) = (found, around) {
        found = if answers_to(vm, around, args[0])? { Some(around) } else { find_inside(vm, around, name, nth)? };
    }
    Ok(vm.handle_or_zero(found))
}

fn find_inside(vm: &mut Machine, container: Oid, name: Value, mut nth: u64) -> Result<Option<Oid>> {
    let mut next = vm.world().objects[container].first_inside;
    // An id() that moves things could lead the walk in circles, so it takes no more steps than there are things.
    for _ in 0..vm.world().objects[container].things_inside {
        let Some(item) = next else { break };
        vm.hold(item);
        vm.charge(1);
        if answers_to(vm, item, name)? {
            if nth <= 1 {
                return Ok(Some(item));
            }
            nth -= 1;
        }
        let item = &vm.world().objects[item];
        next = item.siblings.next.filter(|_| item.environment == Some(container));
    }
    Ok(None)
}

fn answers_to(vm: &mut Machine, oid: Oid, name: Value) -> Result<bool> {
    Ok(Apply::Id.call(vm, oid, &[name])?.is_some_and(|answer| !vm.is_zero(answer)))
}

fn set_light(vm: &mut Machine, args: &Args) -> Result<Value> {
    let change = args.int(vm, 0)?;
    let Some(this) = vm.this_object() else { return Ok(Value::ZERO) };
    if change != 0 {
        let light = &mut vm.world_mut().objects[this].extra_mut().light;
        *light = light.wrapping_add(change);
    }
    let objects = &vm.world().objects;
    let outermost = std::iter::successors(Some(this), |&each| objects[each].environment).last();
    let (mut waiting, mut total, mut visited) = (Vec::from_iter(outermost), 0_i64, 0);
    while let Some(oid) = waiting.pop() {
        total = total.wrapping_add(objects[oid].extra.as_ref().map_or(0, |extra| extra.light));
        waiting.extend(objects.inside(oid));
        visited += 1;
    }
    vm.charge(visited);
    Ok(vm.new_int(total))
}
