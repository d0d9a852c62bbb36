//! Reading and writing files.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};

use cap_std::fs::{File, OpenOptions};
use hauki_interp::{Args, Machine, Result, Value, fail};

use crate::world::{self, Access, Hosted, MudPath};

efuns! {
    /// A file's text with CRLF as LF, from a line on (the first is 1, the last -1) and at most that many lines; or 0.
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

/// Argument `index` as a path, if the master allows this use of it.
pub(super) fn path(vm: &mut Machine, args: &Args, index: usize, access: Access) -> Result<Option<MudPath>> {
    let path = args.str(vm, index)?.to_owned();
    world::permit(vm, &path, access, args.name)
}

fn open(vm: &mut Machine, args: &Args) -> Result<Option<File>> {
    Ok(path(vm, args, 0, Access::Read)?.and_then(|path| vm.world().files.open(&path).ok()))
}

/// Up to `most` bytes. More than a string can hold is an error.
fn read_at_most(vm: &mut Machine, file: File, most: u64) -> Result<Option<Vec<u8>>> {
    let (mut bytes, limit) = (Vec::new(), vm.limits().string_bytes);
    let size = file.metadata().and_then(|metadata| Ok(metadata.len().saturating_sub((&file).stream_position()?)));
    if size.is_ok_and(|size| size.min(most) > limit.into()) {
        fail!("The file is larger than a string can be: the limit is {limit} bytes.");
    }
    let result = file.take(most.min(limit.into())).read_to_end(&mut bytes);
    vm.charge(bytes.len() / 16);
    Ok(result.ok().map(|_| bytes))
}

fn read_file(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (first, count) = (args.int(vm, 1)?, args.int(vm, 2)?);
    let Some(file) = open(vm, args)? else { return Ok(Value::ZERO) };
    let Some(bytes) = read_at_most(vm, file, u64::MAX)? else { return Ok(Value::ZERO) };
    let Some(part) = lines(&bytes, first, count) else { return Ok(Value::ZERO) };
    let text = String::from_utf8_lossy(part);
    if text.contains('\r') { vm.new_string(&text.replace("\r\n", "\n")) } else { vm.new_string(&text) }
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

/// Goes to an offset, which counts from the end if it is negative, and gives how many bytes follow.
fn seek(file: &mut File, offset: i64) -> Option<u64> {
    let size = file.metadata().ok()?.len();
    let start = if offset < 0 { size.checked_add_signed(offset)? } else { offset.unsigned_abs() };
    size.checked_sub(start).filter(|_| file.seek(SeekFrom::Start(start)).is_ok())
}

/// The bytes that the arguments ask for: a path, an offset and a count.
fn read_range(vm: &mut Machine, args: &Args) -> Result<Option<Vec<u8>>> {
    let (offset, count) = (args.int(vm, 1)?, args.int(vm, 2)?);
    let Some(mut file) = open(vm, args)? else { return Ok(None) };
    let Some(left) = seek(&mut file, offset).filter(|&left| left > 0 && count >= 0) else { return Ok(None) };
    read_at_most(vm, file, if count == 0 { left } else { count.unsigned_abs() })
}

fn read_bytes(vm: &mut Machine, args: &Args) -> Result<Value> {
    read_range(vm, args)?.map_or(Ok(Value::ZERO), |bytes| vm.new_string(&String::from_utf8_lossy(&bytes)))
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
    let Some(path) = path(vm, args, 0, Access::Write)?.filter(|_| !bytes.is_empty()) else { return Ok(Value::ZERO) };
    let Ok(mut file) = vm.world().files.create(&path, &mut OpenOptions::new()) else { return Ok(Value::ZERO) };
    Ok((seek(&mut file, offset).is_some() && file.write_all(bytes).is_ok()).into())
}

/// What `measure` makes of a file, with -2 for a folder and -1 for what cannot be read.
fn measure(
    vm: &mut Machine,
    args: &Args,
    measure: impl FnOnce(&world::Files, &MudPath, u64) -> io::Result<u64>,
) -> Result<Value> {
    let Some(path) = path(vm, args, 0, Access::Read)? else { return Ok(Value::small(-1)) };
    let files = &vm.world().files;
    let answer = files.metadata(&path).and_then(|metadata| match metadata.is_dir() {
        true => Ok(-2),
        false => measure(files, &path, metadata.len()).map(|n| n as i64),
    });
    Ok(vm.new_int(answer.unwrap_or(-1)))
}

fn file_size(vm: &mut Machine, args: &Args) -> Result<Value> {
    measure(vm, args, |_, _, size| Ok(size))
}

fn file_length(vm: &mut Machine, args: &Args) -> Result<Value> {
    measure(vm, args, |files, path, _| {
        let (mut file, mut ends) = (BufReader::new(files.open(path)?), 0);
        while let chunk @ [_, ..] = file.fill_buf()? {
            ends += memchr::memchr_iter(b'\n', chunk).count() as u64;
            let len = chunk.len();
            file.consume(len);
        }
        Ok(ends)
    })
}
