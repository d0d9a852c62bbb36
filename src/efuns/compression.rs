//! zlib in memory, and gzip files.

use std::io::{self, Read, Write};

use flate2::bufread::MultiGzDecoder;
use flate2::write::GzEncoder;
use flate2::{Compress, Compression, Decompress, FlushCompress, FlushDecompress, Status};
use hauki_interp::{Args, Machine, Result, Value, fail};

use super::buffers::bytes_argument;
use super::files::{largest_file, path};
use crate::world::{self, Access, Hosted, World};

efuns! {
    /// A string or buffer as a zlib stream.
    "buffer compress(string|buffer)", Pure => compress;
    /// The bytes that a zlib stream holds; undefined for a string. A damaged stream is an error.
    "buffer uncompress(string|buffer)", Pure => uncompress;
    /// Replaces a file with a gzip file, by default of the same name and `.gz`. Gives 1 if it did.
    "int compress_file(string, string?)", Any => |vm, args| {
        let name = args.str(vm, 0)?;
        convert_file(vm, args, (!name.ends_with(".gz")).then(|| format!("{name}.gz")), |bytes, _| gzip(bytes))
    };
    /// Replaces a gzip file with what it holds, by default under its name without `.gz`. Gives 1 if it did.
    "int uncompress_file(string, string?)", Any => |vm, args| {
        let name = args.str(vm, 0)?.strip_suffix(".gz").map(str::to_owned);
        convert_file(vm, args, name, gunzip)
    };
}

/// Below this many bytes, building a code for the text takes most of the time and saves next to nothing.
const SHORT: usize = 64;

/// Making either takes far longer than a short text does.
#[derive(Default)]
pub(super) struct Coders {
    compressor: Option<Compress>,
    decompressor: Option<Decompress>,
}

pub(super) fn gzip(bytes: Vec<u8>) -> io::Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(&bytes)?;
    encoder.finish()
}

pub(super) fn is_gzip(bytes: &[u8]) -> bool {
    bytes.starts_with(&[0x1f, 0x8b])
}

/// As with zlib's own files, what is not gzip stands for itself.
pub(super) fn gunzip(bytes: Vec<u8>, limit: usize) -> io::Result<Vec<u8>> {
    if is_gzip(&bytes) { read_up_to(MultiGzDecoder::new(&bytes[..]), limit) } else { Ok(bytes) }
}

fn read_up_to(decoder: impl Read, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    decoder.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > limit { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(bytes) }
}

fn compress(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (heap, world) = vm.split::<World>();
    let bytes = bytes_argument(heap, args, 0)?;
    heap.charge(bytes.len() * 4 + 4096);
    let level = if bytes.len() < SHORT { Compression::fast() } else { Compression::default() };
    let compressor = world.efuns_mut().coders.compressor.get_or_insert_with(|| Compress::new(level, true));
    compressor.set_level(level).or_else(|cause| fail!("compress(): {cause}."))?;
    let mut stream = Vec::new();
    let status = loop {
        stream.reserve(bytes.len() / 2 + 64);
        match compressor.compress_vec(&bytes[compressor.total_in() as usize..], &mut stream, FlushCompress::Finish) {
            Ok(Status::Ok | Status::BufError) => {}
            status => break status,
        }
    };
    compressor.reset();
    match status {
        Ok(_) => {
            // The level in the header is only a remark. Programs know a stream by the usual one.
            stream[1] = 0x9c;
            heap.new_buffer(&stream)
        }
        Err(cause) => fail!("compress(): {cause}."),
    }
}

fn uncompress(vm: &mut Machine, args: &Args) -> Result<Value> {
    if vm.str(args[0]).is_some() {
        return Ok(Value::NIL);
    }
    let (heap, world) = vm.split::<World>();
    let (stream, limit) = (bytes_argument(heap, args, 0)?, heap.limits().buffer_bytes as usize);
    let decompressor = world.efuns_mut().coders.decompressor.get_or_insert_with(|| Decompress::new(true));
    decompressor.reset(true);
    let mut bytes = Vec::new();
    let status = loop {
        bytes.reserve_exact((bytes.len().max(4 * stream.len()) + 512).min(limit + 1 - bytes.len()));
        match decompressor.decompress_vec(
            &stream[decompressor.total_in() as usize..],
            &mut bytes,
            FlushDecompress::None,
        ) {
            Ok(Status::Ok | Status::BufError) if bytes.len() == bytes.capacity() && bytes.len() <= limit => {}
            status => break status,
        }
    };
    heap.charge(bytes.len() + 256);
    match status {
        _ if bytes.len() > limit => {
            fail!("uncompress(): the result is larger than a buffer can be: the limit is {limit} bytes.")
        }
        Ok(Status::StreamEnd) => heap.new_buffer(&bytes),
        Ok(_) => fail!("uncompress(): not a whole zlib stream: it ends too soon."),
        Err(cause) => fail!("uncompress(): not a whole zlib stream: {cause}."),
    }
}

fn convert_file(
    vm: &mut Machine,
    args: &Args,
    default_name: Option<String>,
    convert: fn(Vec<u8>, usize) -> io::Result<Vec<u8>>,
) -> Result<Value> {
    let Some(name) = (if args.has(1) { Some(args.str(vm, 1)?.to_owned()) } else { default_name }) else {
        return Ok(Value::ZERO);
    };
    let Some(to) = world::permit(vm, &name, Access::Write, args.name)? else { return Ok(Value::ZERO) };
    let Some(from) = path(vm, args, 0, Access::Read)? else { return Ok(Value::ZERO) };
    // The original is removed, which reading alone gives no right to.
    if path(vm, args, 0, Access::Write)?.as_ref() != Some(&from) {
        return Ok(Value::ZERO);
    }
    let (files, limit) = (&vm.world().files, largest_file(vm));
    let done = files.read(&from, limit).and_then(|bytes| convert(bytes, limit)).and_then(|bytes| {
        vm.charge(bytes.len() * 4 + 4096);
        files.replace(&to, &bytes)?;
        files.retire(&from, &to)
    });
    Ok(done.is_ok().into())
}
