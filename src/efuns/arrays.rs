//! Making and searching arrays.

use hauki_interp::{Args, Machine, Result, Value, View, fail};

efuns! {
    /// An array of the given size, filled with 0 or the second argument. If that is a function, each element is what
    /// it gives for the element's index.
    "mixed *allocate(int, mixed?)", Lpc => "allocate";
    /// The first index, from the third argument on, of an element in an array or a character in a string; or -1. For
    /// arrays there are flags: 1 matches strings by prefix, 2 searches from the end (where the third argument then
    /// counts from), and 4 takes a function and finds an element for which it does not give 0.
    "int member_array(mixed, string|mixed *, int?, int?)", Any => member_array;
    "mixed *__allocate(mixed, mixed?)", Pure => |vm, args| allocate(vm, &Args { name: "allocate", ..*args });
    "int __first_index(mixed, mixed, mixed?)", Pure => first_index;
}

const PREFIX: i64 = 1;
const BACKWARDS: i64 = 2;
const PREDICATE: i64 = 4;

fn allocate(vm: &mut Machine, args: &Args) -> Result<Value> {
    let Ok(size) = usize::try_from(args.int(vm, 0)?) else { fail!("Illegal array size.") };
    vm.new_filled_array(size, if args.has(1) { args[1] } else { Value::ZERO })
}

fn index_or_none(vm: &Machine, index: Option<usize>) -> Value {
    vm.new_int(index.map_or(-1, |index| index as i64))
}

/// `member_array` without flags.
fn first_index(vm: &mut Machine, args: &Args) -> Result<Value> {
    match vm.array(args[1]) {
        Some(elements) if !args.has(2) => Ok(index_or_none(vm, find_same(vm, elements, args[0]))),
        _ => member_array(vm, &Args { name: "member_array", values: &[args[0], args[1], args[2]] }),
    }
}

#[inline(always)]
fn find_same(vm: &Machine, elements: &[Value], wanted: Value) -> Option<usize> {
    vm.charge(elements.len() / 16);
    vm.find(elements, wanted)
}

fn member_array(vm: &mut Machine, args: &Args) -> Result<Value> {
    let Ok(start) = usize::try_from(args.int(vm, 2)?) else { fail!("Bad Argument 3 to member_array()") };
    let flags = args.int(vm, 3)?;
    let found = match vm.view(args[1]) {
        View::Array(elements) if flags == 0 => {
            elements.get(start..).and_then(|rest| find_same(vm, rest, args[0])).map(|index| start + index)
        }
        View::Array(elements) => find_flagged(vm, args, start..elements.len(), flags)?,
        View::String(_) if flags & BACKWARDS != 0 => fail!("member_array: can not search backwards in strings"),
        View::String(text) => find_character(vm, args, text, start)?,
        _ => return Err(args.bad(vm, 1, "string or array")),
    };
    Ok(index_or_none(vm, found))
}

fn find_flagged(vm: &mut Machine, args: &Args, steps: std::ops::Range<usize>, flags: i64) -> Result<Option<usize>> {
    let (wanted, size, mark) = (args[0], steps.end, vm.mark());
    vm.charge(steps.len() / 4);
    for step in steps {
        let index = if flags & BACKWARDS == 0 { step } else { size - 1 - step };
        let Some(&element) = args.array(vm, 1)?.get(index) else { break };
        let matches = match vm.view(wanted) {
            View::String(prefix) if flags & PREFIX != 0 => vm.str(element).is_some_and(|text| text.starts_with(prefix)),
            View::Closure(_) if flags & PREDICATE != 0 => {
                let verdict = vm.call_closure(wanted, &[element])?;
                !vm.is_zero(verdict)
            }
            _ => vm.same(element, wanted),
        };
        if matches {
            return Ok(Some(index));
        }
        vm.release_to(mark);
    }
    Ok(None)
}

/// The position of the first grapheme that holds the character.
fn find_character(vm: &Machine, args: &Args, text: &str, start: usize) -> Result<Option<usize>> {
    let (character, string) = (u32::try_from(args.int(vm, 0)?).ok().and_then(char::from_u32), args[1]);
    if start > 0 && start > vm.length(string) {
        fail!("Index to start search from in member_array() is > string length.");
    }
    vm.charge(text.len() / 64);
    let from = vm.byte_offset(string, start);
    let found = character.and_then(|character| vm.search(&text[from..], character.encode_utf8(&mut [0; 4])));
    Ok(found.and_then(|offset| (from..=from + offset).rev().find_map(|offset| vm.position(string, offset))))
}
