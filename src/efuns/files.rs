//! Reading and writing files.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Write};

use cap_std::fs::{File, FileExt, OpenOptions};
use hauki_interp::{Args, Machine, Result, Value, fail};

use super::compression::{gunzip, is_gzip};
use crate::config::Int;
use crate::world::files::read_at;
use crate::world::{self, Access, Hosted, MudPath};

efuns! {
    /// A file's text with CRLF as LF, from a line on (the first is 1, the last -1) and at most that many lines; or 0.
    /// The text ends at the config's `maximum read file size`. A gzip file is unpacked.
    "string read_file(string, int = 0, int = 0)", Any => read_file;
    /// Appends text to a file, or with flag 1 replaces what is in it. Gives 0 if the path is refused.
    "int write_file(string, string, int = 0)", Any => write_file;
    /// A file's bytes as text, from an offset on (negative: from the end) and at most that many; or 0.
    "string read_bytes(string, int = 0, int = 0)", Any => read_bytes;
    /// Writes text over a file's bytes from an offset on (negative: from the end). Gives 1 if it did.
    "int write_bytes(string, int, string)", Any => write_bytes;
    /// A file's size in bytes; -1 if it cannot be read, -2 for a folder.
    "int file_size(string)", Any => file_size;
    /// The number of line ends in a file; -1 if it cannot be read, -2 for a folder.
    "int file_length(string)", Any => file_length;
}

/// What using a path costs: the disk may take milliseconds.
const SYSTEM_CALL_FUEL: usize = 1 << 12;

/// The most bytes of a file that an efun holds at once, packed or unpacked.
pub(super) fn largest_file(vm: &Machine) -> usize {
    vm.limits().memory.min(1 << 30)
}

/// Argument `index` as a path, if the master allows this use of it.
pub(super) fn path(vm: &mut Machine, args: &Args, index: usize, access: Access) -> Result<Option<MudPath>> {
    let path = args.str(vm, index)?.to_owned();
    vm.charge(SYSTEM_CALL_FUEL);
    world::permit(vm, &path, access, args.name)
}

fn open(vm: &mut Machine, args: &Args) -> Result<Option<(File, u64)>> {
    Ok(path(vm, args, 0, Access::Read)?.and_then(|path| vm.world().files.open_sized(&path).ok()))
}

/// Bytes as text, with U+FFFD for what is not UTF-8.
pub(super) fn text_of(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode_without_bom_handling(bytes).0
}

fn read_file(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (first, count) = (args.int(vm, 1)?, args.int(vm, 2)?);
    let Some((file, size)) = open(vm, args)? else { return Ok(Value::ZERO) };
    let limit = vm.world().config.size(Int::MaxReadFileSize).min(vm.limits().string_bytes as usize);
    let Ok(bytes) = read_enough(&file, size, (first, count), (limit, largest_file(vm))) else { return Ok(Value::ZERO) };
    vm.charge(bytes.len() / 16);
    let Some(part) = lines(&bytes, first, count) else { return Ok(Value::ZERO) };
    // A character has up to four bytes, and must not be cut.
    let text = text_of(&part[..part.len().min(limit.saturating_add(4))]);
    let text = &text[..text.floor_char_boundary(limit)];
    match memchr::memchr(b'\r', text.as_bytes()) {
        Some(_) => vm.new_string(&text.replace("\r\n", "\n")),
        None => vm.new_string(text),
    }
}

/// A piece of a file that has the wanted lines, or more than `limit` bytes of them: its start, or its end if `first`
/// is negative. A gzip file is unpacked whole. It gives up at `most` bytes.
fn read_enough(
    file: &File,
    size: u64,
    (first, count): (i64, i64),
    (limit, most): (usize, usize),
) -> io::Result<Vec<u8>> {
    let is_enough = |piece: &[u8]| match first {
        ..0 => memchr::memchr_iter(b'\n', piece).count() as u64 > first.unsigned_abs(),
        _ => lines(piece, first, count).is_some_and(|part| {
            part.len() > limit.saturating_add(4) || part.as_ptr_range().end < piece.as_ptr_range().end
        }),
    };
    let mut length = if first >= 0 && count == 0 { limit.saturating_add(5) as u64 } else { 1 << 13 };
    loop {
        length = length.min(size);
        if length > most as u64 {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let start = if first < 0 { size - length } else { 0 };
        let piece = read_at(file, start, length as usize)?;
        if if start == 0 { is_gzip(&piece) } else { is_gzip(&read_at(file, 0, 2)?) } {
            return gunzip(read_at(file, 0, most.min(size as usize))?, most);
        }
        if length == size || is_enough(&piece) {
            return Ok(piece);
        }
        length *= 4;
    }
}

/// `count` lines, or with 0 all, from line `first` on.
fn lines(text: &[u8], first: i64, count: i64) -> Option<&[u8]> {
    let after_line =
        |text: &[u8], line: u64| memchr::memchr_iter(b'\n', text).nth(line as usize - 1).map(|end| end + 1);
    let start = match first {
        ..0 => {
            let mut ends = memchr::memrchr_iter(b'\n', text.strip_suffix(b"\n").unwrap_or(text));
            ends.nth(first.unsigned_abs() as usize - 1).map_or(0, |end| end + 1)
        }
        0 | 1 => 0,
        _ => after_line(text, first.unsigned_abs() - 1)?,
    };
    let rest = &text[start..];
    match count {
        ..0 => None,
        0 => Some(rest),
        _ => Some(&rest[..after_line(rest, count.unsigned_abs()).unwrap_or(rest.len())]),
    }
}

fn write_file(vm: &mut Machine, args: &Args) -> Result<Value> {
    args.str(vm, 1)?;
    let replaces = args.int(vm, 2)? & 1 != 0;
    let Some(path) = path(vm, args, 0, Access::Write)? else { return Ok(Value::ZERO) };
    let text = args.str(vm, 1)?;
    let file = vm.world().files.create(&path, OpenOptions::new().truncate(replaces).append(!replaces));
    if let Err(cause) = file.and_then(|mut file| file.write_all(text.as_bytes())) {
        let mode = if replaces { "overwrite" } else { "append" };
        fail!("Wrong permissions for opening file {} for {mode}.\n\"{cause}\"", path.as_str());
    }
    Ok(Value::ONE)
}

/// An offset in a file of `size` bytes, which counts from the end if it is negative.
fn position(size: u64, offset: i64) -> Option<u64> {
    let start = if offset < 0 { size.checked_add_signed(offset)? } else { offset.unsigned_abs() };
    (start <= size).then_some(start)
}

fn most_transferred(vm: &Machine) -> usize {
    vm.world().config.size(Int::MaxByteTransfer).min(largest_file(vm))
}

/// The bytes that the arguments ask for: a path, an offset and a count.
fn read_range(vm: &mut Machine, args: &Args) -> Result<Option<Vec<u8>>> {
    let (offset, count) = (args.int(vm, 1)?, args.int(vm, 2)?);
    let Some((file, size)) = open(vm, args)? else { return Ok(None) };
    let Some(start) = position(size, offset).filter(|&start| start < size && count >= 0) else { return Ok(None) };
    let count = (size - start).min(if count == 0 { u64::MAX } else { count.unsigned_abs() }) as usize;
    if count > most_transferred(vm) {
        fail!("Transfer exceeded maximum allowed number of bytes.");
    }
    vm.charge(count / 16);
    Ok(read_at(&file, start, count).ok())
}

fn read_bytes(vm: &mut Machine, args: &Args) -> Result<Value> {
    read_range(vm, args)?.map_or(Ok(Value::ZERO), |bytes| vm.new_string(&text_of(&bytes)))
}

pub(super) fn read_buffer(vm: &mut Machine, args: &Args) -> Result<Value> {
    read_range(vm, args)?.map_or(Ok(Value::ZERO), |bytes| vm.new_buffer(&bytes))
}

fn write_bytes(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (offset, text) = (args.int(vm, 1)?, args.str(vm, 2)?.to_owned());
    write_at(vm, args, offset, text.as_bytes())
}

/// Writes over the bytes of the file that the first argument names.
pub(super) fn write_at(vm: &mut Machine, args: &Args, offset: i64, bytes: &[u8]) -> Result<Value> {
    let fits = (1..=most_transferred(vm)).contains(&bytes.len());
    let Some(path) = path(vm, args, 0, Access::Write)?.filter(|_| fits) else { return Ok(Value::ZERO) };
    let Ok(file) = vm.world().files.create(&path, &mut OpenOptions::new()) else { return Ok(Value::ZERO) };
    let start =
        if offset == 0 { Some(0) } else { file.metadata().ok().and_then(|about| position(about.len(), offset)) };
    Ok(start.is_some_and(|start| file.write_all_at(bytes, start).is_ok()).into())
}

/// The size and length of a folder.
const FOLDER: i64 = -2;

/// What `measure` makes of a file, with -1 for what cannot be read.
fn measure(vm: &mut Machine, args: &Args, measure: fn(&world::Files, &MudPath) -> io::Result<i64>) -> Result<Value> {
    let path = path(vm, args, 0, Access::Read)?;
    Ok(vm.new_int(path.and_then(|path| measure(&vm.world().files, &path).ok()).unwrap_or(-1)))
}

fn file_size(vm: &mut Machine, args: &Args) -> Result<Value> {
    measure(vm, args, |files, path| {
        files.metadata(path).map(|metadata| if metadata.is_dir() { FOLDER } else { metadata.len() as i64 })
    })
}

fn file_length(vm: &mut Machine, args: &Args) -> Result<Value> {
    measure(vm, args, |files, path| {
        let Ok((file, size)) = files.open_sized(path) else {
            return files.metadata(path).map(|metadata| if metadata.is_dir() { FOLDER } else { -1 });
        };
        let (mut file, mut ends) = (BufReader::with_capacity(size.clamp(512, 1 << 16) as usize, file), 0);
        while let chunk @ [_, ..] = file.fill_buf()? {
            ends += memchr::memchr_iter(b'\n', chunk).count() as i64;
            let len = chunk.len();
            file.consume(len);
        }
        Ok(ends)
    })
}
