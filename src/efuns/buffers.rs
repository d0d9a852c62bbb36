//! Buffers of bytes.

use hauki_interp::{Args, Heap, Machine, Result, Value, View, fail};

efuns! {
    /// A buffer of the given size, filled with 0.
    "buffer allocate_buffer(int)", Pure => allocate_buffer;
    /// The UTF-8 bytes of a string, or an array of ints from 0 to 255, as a buffer. A buffer stays as it is.
    "buffer to_buffer(string|buffer|mixed *)", Pure => to_buffer;
    /// Reads from a start (negative: from the end) for a length (0: to the end). Of a buffer it gives a string, which
    /// ends before any zero byte; of a file, a buffer. It gives 0 if there is nothing at the start.
    "mixed read_buffer(string|buffer, int?, int?)", Any => read_buffer;
    /// Writes a string, a buffer or an int (as four big-endian bytes) into a buffer or a file, at a start (negative:
    /// from the end). It gives 0, and changes nothing, if that does not fit in the buffer.
    "int write_buffer(string|buffer, int, string|buffer|int)", Any => write_buffer;
}

/// Argument `index`, a string or buffer that is about to be read through.
pub(super) fn bytes_argument<'h>(heap: &'h Heap, args: &Args, index: usize) -> Result<&'h [u8]> {
    let bytes = heap.str(args[index]).map(str::as_bytes).or_else(|| heap.buffer(args[index]));
    bytes.inspect(|bytes| heap.charge(bytes.len() / 16)).ok_or_else(|| args.bad(heap, index, "string or buffer"))
}

fn allocate_buffer(vm: &mut Machine, args: &Args) -> Result<Value> {
    let Ok(size) = usize::try_from(args.int(vm, 0)?) else { fail!("Illegal buffer size.") };
    vm.new_zeroed_buffer(size)
}

fn to_buffer(vm: &mut Machine, args: &Args) -> Result<Value> {
    match vm.view(args[0]) {
        View::Buffer(_) => Ok(args[0]),
        View::String(text) => vm.new_buffer(text.as_bytes()),
        View::Array(elements) => {
            let bytes: Option<Vec<_>> = elements.iter().map(|&element| u8::try_from(vm.int(element)?).ok()).collect();
            let Some(bytes) = bytes else { fail!("Illegal array item in buffer conversion: must be ints 0..255.") };
            vm.new_buffer(&bytes)
        }
        _ => Err(args.bad(vm, 0, "string or array or buffer")),
    }
}

/// The index that `start` means in `size` bytes, unless that is before the first.
fn offset(start: i64, size: usize) -> Option<usize> {
    usize::try_from(if start < 0 { start + size as i64 } else { start }).ok()
}

fn read_buffer(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (start, length) = (args.int(vm, 1)?, args.int(vm, 2)?);
    let bytes = match vm.view(args[0]) {
        View::Buffer(bytes) => bytes,
        View::String(_) => return super::files::read_buffer(vm, args),
        _ => return Err(args.bad(vm, 0, "string or buffer")),
    };
    let rest = offset(start, bytes.len()).and_then(|start| bytes.get(start..)).filter(|rest| !rest.is_empty());
    let (Some(rest), Ok(length)) = (rest, usize::try_from(length)) else { return Ok(Value::ZERO) };
    let part = if length == 0 { rest } else { &rest[..length.min(rest.len())] };
    vm.new_string(&super::files::text_of(&part[..memchr::memchr(0, part).unwrap_or(part.len())]))
}

fn write_buffer(vm: &mut Machine, args: &Args) -> Result<Value> {
    let start = args.int(vm, 1)?;
    let number = vm.int(args[2]).map(|n| (n as u32).to_be_bytes());
    let source = match (vm.view(args[2]), &number) {
        (_, Some(bytes)) => &bytes[..],
        (View::String(text), _) => text.as_bytes(),
        (View::Buffer(bytes), _) => bytes,
        _ => return Err(args.bad(vm, 2, "int or string or buffer")),
    };
    vm.charge(source.len() / 64);
    let Some(size) = vm.buffer(args[0]).map(<[u8]>::len) else {
        let source = vm.str(args[0]).map(|_| source.to_vec()).ok_or_else(|| args.bad(vm, 0, "string or buffer"))?;
        return super::files::write_at(vm, args, start, &source);
    };
    let Some(start) = offset(start, size).filter(|&start| source.len() <= size.saturating_sub(start) && start <= size)
    else {
        return Ok(Value::ZERO);
    };
    match number.zip(vm.buffer_mut(args[0])) {
        Some((bytes, buffer)) => buffer[start..][..bytes.len()].copy_from_slice(&bytes),
        None => vm.copy_into_buffer(args[0], start, args[2]),
    }
    Ok(Value::ONE)
}
