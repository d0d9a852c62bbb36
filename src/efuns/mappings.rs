//! Making, reading and changing mappings.

use hauki_interp::{Args, Machine, Result, Value, View, fail};

use super::callbacks::{each, snapshot};

efuns! {
    /// Given an int, an empty mapping. Given keys and a second argument, a mapping of each key to: the element at the
    /// same index, if that is an array; what it gives for the key, if it is a function; and otherwise to it.
    "mapping allocate_mapping(int|mixed *, mixed?)", Any => allocate_mapping;
    /// A mapping's values, in the order of its keys.
    "mixed *values(mapping)", Pure => values;
    /// Takes a key out of a mapping, if it is there.
    "void map_delete(mapping, mixed)", WritesMappings => map_delete;
    "mapping __empty_mapping(mixed)", Pure => |vm, args| {
        allocate_mapping(vm, &Args { name: "allocate_mapping", values: &[args[0]] })
    };
}

fn allocate_mapping(vm: &mut Machine, args: &Args) -> Result<Value> {
    match (vm.view(args[0]), args.has(1)) {
        (View::Int(_), false) => return vm.new_mapping(0),
        (View::Array(_), true) => (),
        (View::Int(_) | View::Array(_), _) => fail!("Bad argument 1 to allocate_mapping()"),
        _ => return Err(args.bad(vm, 0, "int or array")),
    }
    let (count, source) = (args.array(vm, 0)?.len(), args[1]);
    if vm.array(source).is_some_and(|values| values.len() != count) {
        fail!("Arrays passed to allocate_mapping() must be the same size");
    }
    let mapping = vm.new_mapping(count)?;
    if vm.closure(source).is_some() {
        each(vm, snapshot(vm, args, 0)?, |vm, key| {
            let value = vm.call_closure(source, &[key])?;
            vm.insert(mapping, key, value)
        })?;
    } else {
        for index in 0..count {
            let (key, value) = (args.array(vm, 0)?[index], vm.array(source).map_or(source, |values| values[index]));
            vm.insert(mapping, key, value)?;
        }
    }
    Ok(mapping)
}

fn values(vm: &mut Machine, args: &Args) -> Result<Value> {
    vm.new_column(args.mapping(vm, 0)?, true)
}

fn map_delete(vm: &mut Machine, args: &Args) -> Result<Value> {
    if !vm.remove(args[0], args[1]) {
        args.mapping(vm, 0)?;
    }
    Ok(Value::ZERO)
}
