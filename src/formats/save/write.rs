//! Values to the save format.

use std::fmt::Write;

use hauki_interp::{Heap, Result, Value, View, fail};

use super::most_bytes;
use crate::formats::check_walk;
use crate::formats::numbers::write_six_decimals;

/// Objects, functions and buffers have no saved form: they leave a gap, which reads as 0.
pub fn write_value(heap: &Heap, value: Value, depth: usize, out: &mut String) -> Result<()> {
    check_walk(heap, depth, 0)?;
    if out.len() > most_bytes(heap) {
        fail!("The value is too large to save: the limit is {} bytes.", most_bytes(heap));
    }
    heap.charge(1);
    let item = |value, end, out: &mut String| write_value(heap, value, depth + 1, out).map(|()| out.push(end));
    let mut list = |open, items: &[Value], close| {
        out.push_str(open);
        items.iter().try_for_each(|&value| item(value, ',', out)).map(|()| out.push_str(close))
    };
    match heap.view(value) {
        View::Int(n) => out.push_str(itoa::Buffer::new().format(n)),
        View::Float(x) => write_float(x, out),
        View::String(text) => write_string(text, out),
        View::Array(elements) => list("({", elements, "})")?,
        View::Class(members) => list("(/", members, "/)")?,
        View::Mapping(mapping) => {
            out.push_str("([");
            for (key, value) in mapping.iter() {
                item(key, ':', out)?;
                item(value, ',', out)?;
            }
            out.push_str("])");
        }
        View::Buffer(_) | View::Object(_) | View::Closure(_) | View::Promise | View::Reference => {}
    }
    Ok(())
}

/// Six decimals where they read back as `x`, and otherwise the fewest digits that do.
fn write_float(x: f64, out: &mut String) {
    if !x.is_finite() {
        // FluffOS reads no word as a number, but it does read an exponent that overflows.
        return out.push_str(if x.is_nan() { "nan" } else { ["1.0e+999", "-1.0e+999"][usize::from(x < 0.0)] });
    }
    let start = out.len();
    write_six_decimals(out, x);
    if out[start..].parse() != Ok(x) {
        out.truncate(start);
        if x.abs() < 1e-9 { write!(out, "{x:e}") } else { write!(out, "{x}") }.ok();
    }
}

/// A line feed is saved as a carriage return, so that a variable takes one line.
fn write_string(text: &str, out: &mut String) {
    out.push('"');
    let mut done = 0;
    // A test without branches is much quicker, and most strings need no more.
    let is_plain = text.bytes().fold(true, |plain, byte| plain & (byte > b'\r') & (byte != b'"') & (byte != b'\\'));
    for (at, byte) in text.bytes().enumerate().take_while(|_| !is_plain) {
        let escaped = match byte {
            b'"' => "\\\"",
            b'\\' => "\\\\",
            b'\r' => "\\\r",
            b'\n' => "\r",
            _ => continue,
        };
        out.extend([&text[done..at], escaped]);
        done = at + 1;
    }
    out.extend([&text[done..], "\""]);
}
