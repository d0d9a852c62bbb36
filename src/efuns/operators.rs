//! What the compiler calls for the operations that have no instruction.

use hauki_interp::{Args, Machine, Result, Value, fail};

efuns! {
    "mapping __compose(mixed, mixed)", WritesMappings => compose;
}

/// `a *= b` where `b` is a mapping, which changes `a` for all its holders.
fn compose(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (Some(left), Some(right)) = (vm.mapping(args[0]), vm.mapping(args[1])) else {
        fail!("Bad type argument to *. Had {} and {}.", vm.type_name(args[0]), vm.type_name(args[1]));
    };
    let changes: Vec<_> =
        left.iter().map(|(key, via)| (vm.keep(key), right.get(via).map(|value| vm.keep(value)))).collect();
    vm.charge(changes.len());
    for (key, value) in changes {
        match value {
            Some(value) => vm.insert(args[0], key, value)?,
            None => _ = vm.remove(args[0], key),
        }
    }
    Ok(args[0])
}
