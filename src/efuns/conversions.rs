//! A value's type, and turning values into numbers.

use hauki_interp::{Args, Machine, Result, Value, View};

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

/// Splits leading space and a sign off a number: whether it is negative, and the rest.
fn split_sign(text: &str) -> (bool, &str) {
    let text = text.trim_start_matches([' ', '\t', '\n', '\x0b', '\x0c', '\r']);
    (text.starts_with('-'), text.strip_prefix(['-', '+']).unwrap_or(text))
}

fn split_digits(text: &str, radix: u32) -> (&str, &str) {
    text.split_at(text.bytes().take_while(|&byte| char::from(byte).is_digit(radix)).count())
}

/// The int that `text` starts with, or the nearest that there is.
fn leading_int(text: &str) -> Option<i64> {
    let (negative, text) = split_sign(text);
    let (digits, sign) = (split_digits(text, 10).0, if negative { -1 } else { 1 });
    let append = |n: i64, digit: u8| n.saturating_mul(10).saturating_add(sign * i64::from(digit - b'0'));
    (!digits.is_empty()).then(|| digits.bytes().fold(0, append))
}

/// The float that `text` starts with, in any of C's notations.
fn leading_float(text: &str) -> Option<f64> {
    let (negative, text) = split_sign(text);
    let hexadecimal = text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"));
    let magnitude = hexadecimal.and_then(leading_hexadecimal).or_else(|| {
        let (_, _, rest) = split_mantissa(text, 10);
        let rest = split_exponent(rest, ['e', 'E']).map_or(rest, |(_, rest)| rest);
        // "inf" and "nan" have no digits.
        text.get(..if rest.len() == text.len() { 3 } else { text.len() - rest.len() })?.parse().ok()
    });
    magnitude.filter(|_| !text.starts_with(['-', '+'])).map(|x| if negative { -x } else { x })
}

/// The digits before and after the point, and the rest.
fn split_mantissa(text: &str, radix: u32) -> (&str, &str, &str) {
    let (whole, rest) = split_digits(text, radix);
    let (fraction, rest) = rest.strip_prefix('.').map_or(("", rest), |rest| split_digits(rest, radix));
    (whole, fraction, rest)
}

fn split_exponent(text: &str, markers: [char; 2]) -> Option<(i64, &str)> {
    let signed = text.strip_prefix(markers)?;
    let (digits, rest) = split_digits(signed.strip_prefix(['-', '+']).unwrap_or(signed), 10);
    Some((leading_int(signed).filter(|_| !digits.is_empty())?, rest))
}

fn leading_hexadecimal(text: &str) -> Option<f64> {
    let (whole, fraction, rest) = split_mantissa(text, 16);
    let digits = whole.chars().chain(fraction.chars()).filter_map(|digit| digit.to_digit(16));
    let mantissa = digits.map(f64::from).reduce(|x, digit| x * 16.0 + digit)?;
    let exponent = split_exponent(rest, ['p', 'P']).map_or(0, |(exponent, _)| exponent);
    Some(if mantissa == 0.0 { 0.0 } else { mantissa * (exponent as f64 - 4.0 * fraction.len() as f64).exp2() })
}

fn to_int(vm: &mut Machine, args: &Args) -> Result<Value> {
    let n = match vm.view(args[0]) {
        View::Int(_) => return Ok(args[0]),
        View::Float(x) => Some(x as i64),
        View::String("") => Some(0),
        View::String(text) => leading_int(text),
        View::Buffer(bytes) => Some(bytes.first_chunk().map_or(0, |&word| i32::from_be_bytes(word).into())),
        _ => return Err(args.bad(vm, 0, "int or string or float or buffer")),
    };
    Ok(n.map_or(Value::NIL, |n| vm.new_int(n)))
}

fn to_float(vm: &mut Machine, args: &Args) -> Result<Value> {
    match vm.view(args[0]) {
        View::Float(_) => Ok(args[0]),
        View::Int(n) => Ok(vm.new_float(n as f64)),
        View::String(text) => Ok(vm.new_float(leading_float(text).unwrap_or(0.0))),
        _ => Err(args.bad(vm, 0, "int or string or float")),
    }
}
