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
    let (keys, source) = (snapshot(vm, args, 0)?, args[1]);
    if vm.array(source).is_some_and(|values| values.len() != keys.len()) {
        fail!("Arrays passed to allocate_mapping() must be the same size");
    }
    let mapping = vm.new_mapping(keys.len())?;
    each(vm, keys.into_iter().enumerate(), |vm, (index, key)| {
        let value = match vm.view(source) {
            View::Array(values) => values[index],
            View::Closure(_) => vm.call_closure(source, &[key])?,
            _ => source,
        };
        vm.insert(mapping, key, value)
    })?;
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
