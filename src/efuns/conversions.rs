//! A value's type, and turning values into numbers.

use hauki_interp::{Args, Machine, Result, Value, View};

use super::numerals::{take_float, take_int};

efuns! {
    /// The name of a value's type: `int`, `float`, `string`, `array`, `class`, `mapping`, `buffer`, `object` or
    /// `function`.
    "string typeof(mixed)", Pure => |vm, args| vm.new_symbol(vm.type_name(args[0]));
    /// A float without its fraction, the decimal int that a string starts with (undefined if it starts with something
    /// else), or the signed big-endian int in the first four bytes of a buffer.
    "int to_int(string|float|int|buffer)", Pure => to_int;
    /// An int as a float, or the number that a string starts with (0.0 if none).
    "float to_float(string|float|int)", Pure => to_float;
}

fn to_int(vm: &mut Machine, args: &Args) -> Result<Value> {
    let n = match vm.view(args[0]) {
        View::Int(_) => return Ok(args[0]),
        View::Float(x) => Some(x as i64),
        View::String("") => Some(0),
        View::String(mut text) => take_int::<10>(&mut text),
        View::Buffer(bytes) => Some(bytes.first_chunk().map_or(0, |&word| i32::from_be_bytes(word).into())),
        _ => return Err(args.bad(vm, 0, "int or string or float or buffer")),
    };
    Ok(n.map_or(Value::NIL, |n| vm.new_int(n)))
}

fn to_float(vm: &mut Machine, args: &Args) -> Result<Value> {
    match vm.view(args[0]) {
        View::Float(_) => Ok(args[0]),
        View::Int(n) => Ok(vm.new_float(n as f64)),
        View::String(mut text) => Ok(vm.new_float(take_float(&mut text).unwrap_or(0.0))),
        _ => Err(args.bad(vm, 0, "int or string or float")),
    }
}
