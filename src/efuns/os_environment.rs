//! The variables of the process's environment that the config lets a game see.

use foldhash::HashMap;
use hauki_interp::{Args, Machine, Result, Value, fail};

use crate::config::Text;
use crate::world::Hosted;

efuns! {
    /// An environment variable, or undefined. It must be among the config's `allowed os environment variables`, or its
    /// `writable os environment variables`.
    "string get_os_env(string)", Pure => get_os_env;
    /// Sets one of the `writable os environment variables`, or without a value unsets it. Gives 1 if it did.
    "int set_os_env(string, string?)", Pure => set_os_env;
}

/// What the game has set or unset. The process's own environment is shared by every VM and thread, so it never changes.
pub type Changes = HashMap<String, Option<String>>;

/// The first argument, if one of these settings lists it.
fn name<'a>(vm: &'a Machine, args: &Args, lists: &[Text]) -> Result<&'a str> {
    let name = args.str(vm, 0)?;
    if !lists.iter().flat_map(|&key| vm.world().config.list(key)).any(|listed| listed == name) {
        fail!("{}: '{name}' is not in the '{}' list.", args.name, lists[0].name());
    }
    Ok(name)
}

fn get_os_env(vm: &mut Machine, args: &Args) -> Result<Value> {
    let name = name(vm, args, &[Text::ReadableEnvironment, Text::WritableEnvironment])?;
    let inherited = || std::env::var_os(name).map(|value| value.to_string_lossy().into_owned());
    let value = vm.world().efuns().os_environment.get(name).cloned().unwrap_or_else(inherited);
    value.map_or(Ok(Value::NIL), |value| vm.new_string(&value))
}

fn set_os_env(vm: &mut Machine, args: &Args) -> Result<Value> {
    let name = name(vm, args, &[Text::WritableEnvironment])?.to_owned();
    let value = args.has(1).then(|| args.str(vm, 1).map(str::to_owned)).transpose()?;
    if name.contains('=') || value.as_ref().is_some_and(|value| value.contains('\0')) {
        return Ok(Value::ZERO);
    }
    vm.world_mut().efuns_mut().os_environment.insert(name, value);
    Ok(Value::ONE)
}
