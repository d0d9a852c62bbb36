//! Converting text to and from encodings other than UTF-8.

use hauki_interp::{Args, Heap, Machine, Result, Value, fail};

use crate::formats::Codec;

efuns! {
    /// A string's bytes in an encoding: UTF-8, UTF-16, UTF-32, ASCII, Latin-1, or one that web browsers know, such as
    /// GBK, Big5 or KOI8-R. A character that it lacks becomes a substitute.
    "buffer string_encode(string, string)", Pure => string_encode;
    /// The string that bytes in an encoding stand for. Bytes that stand for nothing become U+FFFD, and NULs at the end
    /// are dropped.
    "string string_decode(buffer, string)", Pure => string_decode;
    /// Bytes in one encoding, as bytes in another.
    "buffer buffer_transcode(buffer, string, string)", Pure => buffer_transcode;
}

fn string_encode(vm: &mut Machine, args: &Args) -> Result<Value> {
    vm.new_buffer(&codec(vm, args, 1)?.encode(args.str(vm, 0)?))
}

fn string_decode(vm: &mut Machine, args: &Args) -> Result<Value> {
    vm.new_string(codec(vm, args, 1)?.decode(args.buffer(vm, 0)?).trim_end_matches('\0'))
}

fn buffer_transcode(vm: &mut Machine, args: &Args) -> Result<Value> {
    let text = codec(vm, args, 1)?.decode(args.buffer(vm, 0)?);
    vm.new_buffer(&codec(vm, args, 2)?.encode(&text))
}

fn codec(heap: &Heap, args: &Args, index: usize) -> Result<Codec> {
    let name = args.str(heap, index)?;
    let Some(codec) = Codec::named(name) else { fail!("{}: Invalid encoding '{name}'.", args.name) };
    Ok(codec)
}
