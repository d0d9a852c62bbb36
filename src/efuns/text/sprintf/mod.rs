//! Formatted output.

mod describe;
mod format;
mod layout;

use hauki_interp::{Args, Error, Heap, Machine, Result, Value, fail};

use super::width::truncate;
use super::{check_length, split};
use crate::formats::numbers::{write_digits, write_float};
use crate::world;
pub use describe::describe;
pub(super) use format::Format;
use format::{Conversion, Field, Mode, Size};
use layout::Page;

efuns! {
    /// Formats values. `%s` is a string, `%O` any value, `%c` a character, `%d`, `%i`, `%o`, `%x` and `%X` an int, `%f`
    /// and `%g` a float, and `%%` a percent sign. Before the letter may stand a width, `.` and a precision, or `:` and
    /// both (`*` takes an argument); `-` or `|` to align left or centre; `+` or a space for a sign; a leading `0` or
    /// `'text'` to pad with; `=` to wrap words in a column; `#` to set lines in a table; and `@` to format each element
    /// of an array. Sizes count columns, as `strwidth` does.
    "string sprintf(string, ...)", Any => sprintf;
    /// Writes what `sprintf` would give.
    "void printf(string, ...)", Any => printf;
    "string __format(string, ...)", Pure => |vm, args| format_values(vm, args, args.rest(1));
}

/// Whether a format has a `%O`, which asks the master about objects.
pub fn describes(format: &str) -> bool {
    Format::parse(format).is_ok_and(|format| format.describes)
}

fn printf(vm: &mut Machine, args: &Args) -> Result<Value> {
    let text = sprintf(vm, args)?;
    world::messages::write_value(vm, text).map(|()| Value::ZERO)
}

fn sprintf(vm: &mut Machine, args: &Args) -> Result<Value> {
    args.str(vm, 0)?;
    let (heap, state) = split(vm);
    let format = state.print_formats.get(heap, (args[0], 0), Format::parse)?;
    if !format.describes {
        return state.scratch.string(heap, |out| render(heap, format, args.rest(1), out));
    }
    // Describing can run LPC, so it comes first, and leaves strings in the values' places.
    let fields = format.fields.iter().map(|(_, field)| field).filter(|field| field.conversion == Conversion::Described);
    let wanted: Vec<_> = fields.map(|field| (field.argument, field.each)).collect();
    let mut values = args.rest(1).to_vec();
    for (argument, each) in wanted {
        let Some(value) = values.get_mut(argument) else { break };
        if !each {
            *value = describe(vm, *value)?;
        } else if let Some(elements) = vm.array(*value) {
            let elements: Vec<_> = elements.iter().map(|&element| vm.keep(element)).collect();
            let texts = elements.into_iter().map(|element| describe(vm, element)).collect::<Result<Vec<_>>>()?;
            *value = vm.new_array(&texts)?;
        }
    }
    format_values(vm, args, &values)
}

/// Renders the format in the first argument. What stands for a `%O` has been described already.
#[inline(always)]
fn format_values(vm: &mut Machine, args: &Args, values: &[Value]) -> Result<Value> {
    args.str(vm, 0)?;
    let (heap, state) = split(vm);
    let format = state.print_formats.get(heap, (args[0], 0), Format::parse)?;
    state.scratch.string(heap, |out| render(heap, format, values, out))
}

#[cold]
fn complaint(message: &str, argument: usize) -> Error {
    Error::new(format!("(s)printf(): {message} (arg: {argument})\n"))
}

#[inline(always)]
fn argument(values: &[Value], index: usize) -> Result<Value> {
    values.get(index).copied().ok_or_else(|| complaint("More arguments specified than passed.", index))
}

fn render<'a>(heap: &'a Heap, format: &'a Format, values: &[Value], out: &'a mut String) -> Result<()> {
    let mut page = Page::new(heap, out);
    for (index, (text, field)) in format.fields.iter().enumerate() {
        page.literal(text)?;
        let value = argument(values, field.argument)?;
        if field.bare && write_bare(&mut page, field.conversion, value)? {
            continue;
        }
        let sizes = (size(heap, field.width, values)?.max(0) as usize, size(heap, field.precision, values)?);
        let Ok(precision) = usize::try_from(sizes.1) else {
            return Err(complaint("Expected precision not found.", field.argument));
        };
        let is_last = index + 1 == format.fields.len() && format.tail.is_empty();
        let elements = match field.each {
            true => heap.array(value).ok_or_else(|| complaint("Array expected.", field.argument))?,
            false => std::slice::from_ref(&value),
        };
        for &element in elements {
            write_field(&mut page, field, (sizes.0, precision), element, is_last)?;
        }
    }
    page.literal(&format.tail)?;
    page.finish()
}

/// The quick way for plain `%s` and `%d`. Says whether it applied.
#[inline(always)]
fn write_bare(page: &mut Page, conversion: Conversion, value: Value) -> Result<bool> {
    match (conversion, page.heap.str(value), value.as_small()) {
        (Conversion::String, Some(text), _) => {
            check_length(page.heap, page.out.len() + text.len())?;
            page.out.push_str(text);
        }
        (Conversion::Decimal, _, Some(n)) => page.out.push_str(itoa::Buffer::new().format(n)),
        _ => return Ok(false),
    }
    Ok(true)
}

#[inline(always)]
fn size(heap: &Heap, size: Size, values: &[Value]) -> Result<i64> {
    match size {
        Size::Fixed(size) => Ok(size as i64),
        Size::Argument(index) => match heap.int(argument(values, index)?) {
            Some(size) => Ok(size.min(u32::MAX.into())),
            None => Err(complaint("Incorrect argument type to *.", index)),
        },
    }
}

fn write_field<'a>(
    page: &mut Page<'a>,
    field: &'a Field,
    sizes @ (width, precision): (usize, usize),
    value: Value,
    is_last: bool,
) -> Result<()> {
    let (heap, mut encoded) = (page.heap, [0; 4]);
    match field.conversion {
        Conversion::String | Conversion::Described => {
            let Some(text) = heap.str(value).or_else(|| heap.is_zero(value).then_some("0")) else {
                return Err(complaint("Incorrect argument to type %s.", field.argument));
            };
            match field.mode {
                Mode::Line if precision == 0 => page.justify(text, field, width, true),
                Mode::Line => page.justify(truncate(text, precision), field, width, true),
                _ if width == 0 => Err(complaint("Column/table mode requires a field size.", field.argument)),
                Mode::Column => page.add_column(text, field, sizes, is_last),
                Mode::Table => page.add_table(text, field, sizes),
            }
        }
        Conversion::Character => match heap.int(value).and_then(|code| char::from_u32(code.try_into().ok()?)) {
            Some(character @ '\x01'..) => page.justify(character.encode_utf8(&mut encoded), field, width, true),
            _ => Err(complaint("Incorrect argument to type %c, must be valid UTF8 char.", field.argument)),
        },
        Conversion::Decimal
            if let Some(n) = heap.int(value)
                && precision == 0
                && field.sign.is_empty() =>
        {
            page.justify(itoa::Buffer::new().format(n), field, width, true)
        }
        _ => {
            check_length(heap, page.out.len() + precision)?;
            let start = page.out.len();
            write_number(heap, page.out, field, precision, value)?;
            if page.out.len() - start >= width {
                return Ok(());
            }
            let text = page.out.split_off(start);
            page.justify(&text, field, width, true)
        }
    }
}

fn write_number(heap: &Heap, out: &mut String, field: &Field, precision: usize, value: Value) -> Result<()> {
    use Conversion::*;
    match (field.conversion, heap.int(value), heap.number(value)) {
        (Fixed | General, _, Some(x)) => write_float(out, x, field.conversion == General, field.sign, precision),
        (_, Some(n), _) => write_int(out, n, field.conversion, field.sign, precision),
        (Decimal, _, Some(x)) => write_int(out, x.floor() as i64, Decimal, field.sign, precision),
        (conversion, ..) => {
            let letter = match conversion {
                Octal => 'o',
                Hex => 'x',
                UpperHex => 'X',
                Fixed => 'f',
                General => 'g',
                _ => 'd',
            };
            fail!("ERROR: (s)printf(): Incorrect argument type to %{letter}.")
        }
    }
    Ok(())
}

/// Writes `n` with at least `digits` digits.
fn write_int(out: &mut String, n: i64, conversion: Conversion, sign: &str, digits: usize) {
    match conversion {
        Conversion::Octal => write_digits(out, &format!("{n:o}"), digits),
        Conversion::Hex => write_digits(out, &format!("{n:x}"), digits),
        Conversion::UpperHex => write_digits(out, &format!("{n:X}"), digits),
        _ => {
            out.push_str(if n < 0 { "-" } else { sign });
            write_digits(out, itoa::Buffer::new().format(n.unsigned_abs()), digits);
        }
    }
}
