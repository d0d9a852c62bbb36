//! Saving values and objects, in FluffOS's format: a comment that names the program, then a line for each variable.

mod read;
mod write;

use std::io::{self, Read, Write};
use std::sync::Arc;

use flate2::{Compression, read::MultiGzDecoder, write::GzEncoder};
use foldhash::HashMap;
use hauki_interp::{Args, Machine, Result, Value, fail};

use super::split;
use crate::compiler::{Modifiers, Program};
use crate::world::{self, Access, Files, MudPath, World};
use read::Reader;
use write::write_value;

efuns! {
    /// A value as text, in the format of save files. Objects, functions and buffers are saved as 0.
    "string save_variable(mixed)", Pure => save_variable;
    /// The value that `save_variable` gave this text for.
    "mixed restore_variable(string)", Pure => restore_variable;
    /// Saves this object's variables, but not `nosave` ones, in the file NAME.o, and gives 1. Without a name, gives the
    /// text instead. Of the flags, 1 also saves those that are 0, and 2 writes NAME.o.gz. A save that fails leaves the
    /// old file whole.
    "mixed save_object(string|int?, int?)", Any => save_object;
    /// Loads this object's variables from NAME.o or NAME.o.gz, and gives 1, or 0 if there is no such file. Variables
    /// that the file lacks become 0, unless the flag is set. A damaged file is an error, and changes nothing.
    "int restore_object(string, int?)", Any => restore_object;
    /// As `restore_object`, from the text that `save_object` gives.
    "void restore_from_string(string, int = 0)", Any => restore_from_string;
}

const SAVE_ZEROS: i64 = 1;
const COMPRESS: i64 = 2;

fn save_variable(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (heap, state) = split(vm);
    state.scratch.string(heap, |out| write_value(heap, args[0], 0, out))
}

fn restore_variable(vm: &mut Machine, args: &Args) -> Result<Value> {
    let text = args.str(vm, 0)?.to_owned();
    Reader::new(vm, &text, None).leading_value()
}

fn current_program(vm: &Machine) -> Result<Arc<Program>> {
    let Some(program) = world::program(vm, vm.current_oid()) else { fail!("This object has no named variables.") };
    Ok(program.clone())
}

/// The name and index of each variable that is saved.
fn saved_variables(program: &Program) -> impl DoubleEndedIterator<Item = (&str, usize)> {
    let saved = program.variables.iter().enumerate().filter(|(_, each)| !each.modifiers.has(Modifiers::NOSAVE));
    saved.map(|(index, variable)| (&*variable.name, index))
}

fn object_text(vm: &Machine, flags: i64) -> Result<String> {
    let (program, values) = (current_program(vm)?, vm.variables(vm.current_oid()));
    let mut out = format!("#{}\n", program.path);
    // Variables of one name are told apart by their order, so only the last may be left out.
    let last_of_name: HashMap<_, _> = saved_variables(&program).collect();
    for (name, index) in saved_variables(&program) {
        let value = values.get(index).copied().unwrap_or(Value::NIL);
        if flags & SAVE_ZEROS != 0 || !vm.is_zero(value) || last_of_name[name] != index {
            out.extend([name, " "]);
            write_value(vm, value, 0, &mut out)?;
            out.push('\n');
        }
    }
    Ok(out)
}

fn file_name(name: &str) -> String {
    [[".o.gz", ".o", ".c", ".lpc"].iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name), ".o"].concat()
}

fn save_object(vm: &mut Machine, args: &Args) -> Result<Value> {
    if let Some(flags) = vm.int(args[0]) {
        return vm.new_string(&object_text(vm, flags)?);
    }
    let (name, flags) = (file_name(args.str(vm, 0)?), args.int(vm, 1)?);
    let Some(path) = world::permit(vm, &name, Access::Write, args.name)? else {
        fail!("Denied write permission in save_object().");
    };
    let text = object_text(vm, flags)?;
    if let Err(error) = write_file(&vm.host::<World>().files, &path, &text, flags & COMPRESS != 0) {
        fail!("Could not open {} for a save: {error}.", path.as_str());
    }
    Ok(Value::ONE)
}

/// Writes one of the two forms, and removes the other, which is now out of date.
fn write_file(files: &Files, path: &MudPath, text: &str, compress: bool) -> io::Result<()> {
    let compressed = path.with_suffix(".gz");
    if compress {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
        encoder.write_all(text.as_bytes())?;
        files.replace(&compressed, &encoder.finish()?)?;
    } else {
        files.replace(path, text.as_bytes())?;
    }
    match files.root()?.remove_file(if compress { path } else { &compressed }) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
        _ => Ok(()),
    }
}

fn read_file(files: &Files, path: &MudPath, limit: usize) -> io::Result<Vec<u8>> {
    match files.read(path, limit) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            let (file, mut bytes) = (files.open(&path.with_suffix(".gz"))?, Vec::new());
            MultiGzDecoder::new(file).take(limit as u64 + 1).read_to_end(&mut bytes)?;
            if bytes.len() > limit { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(bytes) }
        }
        plain => plain,
    }
}

fn restore_object(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (name, keep_others) = (file_name(args.str(vm, 0)?), args.int(vm, 1)? != 0);
    let Some(path) = world::permit(vm, &name, Access::Read, args.name)? else {
        fail!("restore_object: read permission denied: {name}.");
    };
    let bytes = match read_file(&vm.host::<World>().files, &path, vm.limits().string_bytes as usize) {
        Ok(bytes) if bytes.is_empty() => return Ok(Value::ZERO),
        Ok(bytes) => bytes,
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            return Ok(Value::ZERO);
        }
        Err(error) => fail!("restore_object(): Could not read {}: {error}.", path.as_str()),
    };
    match str::from_utf8(&bytes) {
        Ok(text) => restore(vm, text, keep_others).map(|()| Value::ONE),
        Err(error) => fail!("restore_object(): {} is not UTF-8: {error}.", path.as_str()),
    }
}

fn restore_from_string(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (text, keep_others) = (args.str(vm, 0)?.to_owned(), args.int(vm, 1)? != 0);
    restore(vm, &text, keep_others).map(|()| Value::ZERO)
}

fn restore(vm: &mut Machine, text: &str, keep_others: bool) -> Result<()> {
    let program = current_program(vm)?;
    // For each name, the variables that have had no line yet, the first of them last.
    let mut waiting = HashMap::<_, Vec<_>>::default();
    saved_variables(&program).rev().for_each(|(name, index)| waiting.entry(name).or_default().push(index));
    let cleared = saved_variables(&program).filter(|_| !keep_others);
    let mut stores: Vec<_> = cleared.map(|(_, index)| (index, Value::NIL)).collect();
    for (line, number) in text.trim_start_matches('\u{feff}').lines().zip(1..) {
        if line.starts_with('#') && line.contains('\r') {
            fail!("restore_object(): Illegal file format: line {number} ends in CR without LF.");
        }
        if line.starts_with('#') || line.trim_ascii().is_empty() {
            continue;
        }
        let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c == '_' || c.is_alphanumeric());
        let Some((name, value)) = line.split_once([' ', '\t']).filter(|(name, _)| is_name(name)) else {
            fail!("restore_object(): Illegal file format: line {number} is not a name and a value.");
        };
        let value = Reader::new(vm, value.trim_ascii_start(), Some((name, number))).whole_value()?;
        if let Some(indices) = waiting.get_mut(name) {
            let index = if indices.len() > 1 { indices.pop() } else { indices.last().copied() };
            stores.extend(index.map(|index| (index, value)));
        }
    }
    let oid = vm.current_oid();
    stores.into_iter().try_for_each(|(index, value)| vm.set_variable(oid, index, value))
}
