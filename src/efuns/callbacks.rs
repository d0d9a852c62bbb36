//! Efuns that call back for each element. The loops of `map` and `filter` over an array are in `prelude.lpc`.

use hauki_interp::isa::Origin;
use hauki_interp::{Args, Machine, Result, Value, View, fail};

use crate::world::calls::{self, resolve};

efuns! {
    /// A new array, mapping or string, of what the callback gives for each element, key and value, or character. A
    /// character stays unless the callback gives an int other than 0. The callback is a function, or a name and then
    /// the object to call it in (this one, if left out). It is also passed any further arguments.
    "mixed map(string|mapping|mixed *, string|function, ...)", Lpc => "map";
    /// `map`, for an array.
    "mixed *map_array(mixed *, string|function, ...)", Lpc => "map";
    /// `map`, for a mapping.
    "mapping map_mapping(mapping, string|function, ...)", Lpc => "map";
    /// A new array, mapping or string, without the elements, entries or characters for which the callback gives 0.
    /// The callback is as for `map`.
    "mixed filter(string|mapping|mixed *, string|function, ...)", Lpc => "filter";
    /// `filter`, for an array.
    "mixed filter_array(mixed *, string|function, ...)", Lpc => "filter";
    /// `filter`, for a mapping.
    "mapping filter_mapping(mapping, string|function, ...)", Lpc => "filter";
    /// Groups the elements for which the function gives the same value, leaving out those for which it gives the
    /// third argument. A name is called in each element that is an object.
    "mixed *unique_array(mixed *, string|function, mixed?)", Any => unique_array;
    /// A mapping from each value that the callback gives to the elements that it gave it for, last first. The callback
    /// is as for `map`.
    "mapping unique_mapping(mixed *, string|function, ...)", Any => unique_mapping;
    "mixed __map(mixed, mixed, ...)", Any => |vm, args| map(vm, &Args { name: "map", ..*args });
    "mixed __filter(mixed, mixed, ...)", Any => |vm, args| filter(vm, &Args { name: "filter", ..*args });
    "object __callback_object(string, mixed)", Any => callback_object;
    "int __lacks(mixed, mixed)", ReadsFrames => |vm, args| {
        Ok(vm.object(args[0]).is_some_and(|oid| !calls::takes_call(vm, oid, args[1])).into())
    };
    "int __ignores(mixed, mixed)", ReadsFrames => |vm, args| {
        Ok(vm.object(args[0]).is_some_and(|oid| !calls::takes_callback(vm, oid, args[1])).into())
    };
}

/// A function, or a name and an object, with room for its own arguments before the extra ones.
struct Callback {
    function: Value,
    object: Option<Value>,
    arguments: Vec<Value>,
}

impl Callback {
    /// Reads the arguments from the second on, for a callback that is passed `own` values.
    fn new(vm: &mut Machine, args: &Args, own: usize) -> Result<Self> {
        let (object, extra) = match vm.view(args[1]) {
            View::Closure(_) => (None, args.rest(2)),
            View::String(_) if args.has(2) => (Some(target(vm, args)?), args.rest(3)),
            View::String(_) => (Some(vm.valid_handle(vm.current_oid())), args.rest(2)),
            _ => return Err(args.bad(vm, 1, "string or function")),
        };
        Ok(Self { function: args[1], object, arguments: [&[Value::NIL; 2][..own], extra].concat() })
    }

    /// The result is `None` if the object has no such function.
    fn call(&mut self, vm: &mut Machine, own: &[Value]) -> Result<Option<Value>> {
        self.arguments[..own.len()].copy_from_slice(own);
        match self.object {
            None => vm.call_closure(self.function, &self.arguments).map(Some),
            Some(object) => call_named(vm, object, self.function, &self.arguments),
        }
    }

    fn accepts(&mut self, vm: &mut Machine, own: &[Value]) -> Result<bool> {
        Ok(self.call(vm, own)?.is_some_and(|verdict| !vm.is_zero(verdict)))
    }
}

fn call_named(vm: &mut Machine, object: Value, name: Value, arguments: &[Value]) -> Result<Option<Value>> {
    let Some(oid) = vm.object(object) else { fail!("Object destructed during efun callback.") };
    calls::call_named(vm, oid, name, arguments, Origin::Efun)
}

/// The object that the third argument is or names.
fn target(vm: &mut Machine, args: &Args) -> Result<Value> {
    let found = resolve(vm, args[2])?;
    found.map(|oid| vm.keep(vm.valid_handle(oid))).ok_or_else(|| args.bad(vm, 2, "string or object"))
}

fn callback_object(vm: &mut Machine, args: &Args) -> Result<Value> {
    let name = vm.str(args[0]).and_then(super::named).map_or(args.name, super::Declaration::name);
    target(vm, &Args { name, values: &[Value::NIL, Value::NIL, args[1]] })
}

/// Runs `step` on each of `items`, and lets go of what it made in between.
pub(super) fn each<T>(
    vm: &mut Machine,
    items: impl IntoIterator<Item = T>,
    mut step: impl FnMut(&mut Machine, T) -> Result<()>,
) -> Result<()> {
    let mark = vm.mark();
    items.into_iter().try_for_each(|item| step(vm, item).map(|()| vm.release_to(mark)))
}

/// The elements of an array argument, held so that a callback cannot free them.
pub(super) fn snapshot(vm: &Machine, args: &Args, index: usize) -> Result<Vec<Value>> {
    Ok(args.array(vm, index)?.iter().map(|&element| vm.keep(element)).collect())
}

/// A new string, of what `convert` makes of each character.
fn rebuild_string(
    vm: &mut Machine,
    args: &Args,
    convert: fn(&mut Machine, &mut Callback, char) -> Result<Option<char>>,
) -> Result<Value> {
    let mut callback = Callback::new(vm, args, 1)?;
    let (text, mut result) = (args.str(vm, 0)?.to_owned(), String::new());
    each(vm, text.chars(), |vm, character| convert(vm, &mut callback, character).map(|new| result.extend(new)))?;
    vm.new_string(&result)
}

/// A new mapping, with the value that `convert` gives for each key and value.
fn rebuild_mapping(
    vm: &mut Machine,
    args: &Args,
    convert: fn(&mut Machine, &mut Callback, [Value; 2]) -> Result<Option<Value>>,
) -> Result<Value> {
    let mut callback = Callback::new(vm, args, 2)?;
    let entries: Vec<_> = args.mapping(vm, 0)?.iter().map(|(key, value)| [vm.keep(key), vm.keep(value)]).collect();
    let result = vm.new_mapping(entries.len())?;
    each(vm, entries, |vm, entry| match convert(vm, &mut callback, entry)? {
        Some(value) => vm.insert(result, entry[0], value),
        None => Ok(()),
    })?;
    Ok(result)
}

fn code_point(character: char) -> Value {
    Value::small(character as i32)
}

/// The error for arguments that neither the prelude nor a loop here takes.
fn misuse(vm: &Machine, args: &Args) -> Result<Value> {
    match vm.array(args[0]) {
        Some(_) => Err(args.bad(vm, 1, "string or function")),
        None => Err(args.bad(vm, 0, "string or array or mapping")),
    }
}

fn map(vm: &mut Machine, args: &Args) -> Result<Value> {
    match vm.view(args[0]) {
        View::Mapping(_) => {
            rebuild_mapping(vm, args, |vm, callback, entry| Ok(callback.call(vm, &entry)?.or(Some(entry[1]))))
        }
        View::String(_) => rebuild_string(vm, args, |vm, callback, old| {
            match callback.call(vm, &[code_point(old)])?.and_then(|new| vm.int(new)) {
                None | Some(0) => Ok(Some(old)),
                Some(code) => match u32::try_from(code).ok().and_then(char::from_u32) {
                    None => fail!("The callback of map() gave {code}, which is not a character."),
                    new => Ok(new),
                },
            }
        }),
        _ => misuse(vm, args),
    }
}

fn filter(vm: &mut Machine, args: &Args) -> Result<Value> {
    match vm.view(args[0]) {
        View::Mapping(_) => {
            rebuild_mapping(vm, args, |vm, callback, entry| Ok(callback.accepts(vm, &entry)?.then_some(entry[1])))
        }
        View::String(_) => {
            rebuild_string(vm, args, |vm, callback, old| Ok(callback.accepts(vm, &[code_point(old)])?.then_some(old)))
        }
        _ => misuse(vm, args),
    }
}

/// A key, and the elements that have it.
type Group = (Value, Vec<Value>);

/// Sorts the elements of the first argument into groups by `key`, leaving out those that have none. The groups are in
/// the order in which they were met. A temporary mapping holds their keys.
fn group(
    vm: &mut Machine,
    args: &Args,
    mut key: impl FnMut(&mut Machine, Value) -> Result<Option<Value>>,
) -> Result<Vec<Group>> {
    let elements = snapshot(vm, args, 0)?;
    let (numbers, mut groups) = (vm.new_mapping(0)?, Vec::<Group>::new());
    each(vm, elements, |vm, element| {
        let Some(key) = key(vm, element)? else { return Ok(()) };
        match vm.mapping(numbers).and_then(|numbers| numbers.get(key)?.as_small()) {
            Some(number) => groups[number as usize].1.push(element),
            None => {
                vm.insert(numbers, key, Value::small(groups.len() as i32))?;
                groups.push((vm.intern(key), vec![element]));
            }
        }
        Ok(())
    })?;
    Ok(groups)
}

fn unique_array(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (function, skip) = (args[1], args[2]);
    let by_name = vm.str(function).is_some();
    if !by_name && vm.closure(function).is_none() {
        return Err(args.bad(vm, 1, "string or function"));
    }
    let groups = group(vm, args, |vm, element| {
        let key = match vm.object(element) {
            _ if !by_name => Some(vm.call_closure(function, &[element])?),
            Some(_) => call_named(vm, element, function, &[])?,
            None => None,
        };
        Ok(key.filter(|&key| !vm.same(key, skip)))
    })?;
    let groups = groups.iter().map(|(_, members)| vm.new_array(members)).collect::<Result<Vec<_>>>()?;
    vm.new_array(&groups)
}

fn unique_mapping(vm: &mut Machine, args: &Args) -> Result<Value> {
    let mut callback = Callback::new(vm, args, 1)?;
    let mut groups = group(vm, args, |vm, element| Ok(callback.call(vm, &[element])?.or(Some(Value::ZERO))))?;
    // FluffOS shows small int keys in ascending order, and programs compare what it shows.
    groups.sort_by_key(|group| vm.int(group.0));
    let result = vm.new_mapping(groups.len())?;
    for (key, members) in groups {
        let members = vm.new_array_from(members.len(), members.into_iter().rev())?;
        vm.insert(result, key, members)?;
    }
    Ok(result)
}
