//! Saving values and objects, in FluffOS's format: a comment that names the program, then a line for each variable.

use std::io;
use std::sync::Arc;

use foldhash::HashMap;
use hauki_interp::{Args, Machine, Result, Value, fail};

use super::split;
use crate::compiler::{Modifiers, Program};
use crate::efuns::compression::{gunzip, gzip};
use crate::formats::save::{Reader, most_bytes, restore_value, write_value};
use crate::world::{self, Access, Files, Hosted, MudPath};

efuns! {
    /// A value as text, in the format of save files. Objects, functions and buffers are saved as 0.
    "string save_variable(mixed)", Pure => save_variable;
    /// The value that `save_variable` gave this text for.
    "mixed restore_variable(string)", Pure => restore_variable;
    /// Saves this object's variables, but not `nosave` ones, in the file NAME.o, and gives a positive measure of their
    /// size. Without a name, gives the text instead. Of the flags, 1 also saves those that are 0, and 2 writes
    /// NAME.o.gz. A failure, even of power, leaves the old file or the new one, whole.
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
    restore_value(vm, &text)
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

/// The names of a save file, plain and compressed.
struct Extensions {
    plain: String,
    compressed: String,
}

impl Extensions {
    fn of(vm: &Machine) -> Self {
        let option = |name| vm.world().config.dialect.option(name).unwrap_or_default().trim_matches('"').to_owned();
        Self { plain: option("SAVE_EXTENSION"), compressed: option("SAVE_GZ_EXTENSION") }
    }

    /// The paths of both forms, if the master allows this use of the plain one.
    fn permit(&self, vm: &mut Machine, args: &Args, access: Access) -> Result<Option<[MudPath; 2]>> {
        let name = args.str(vm, 0)?;
        let endings = [self.compressed.as_str(), &self.plain, ".c", ".lpc"];
        let name = [endings.iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(name), &self.plain].concat();
        Ok(world::permit(vm, &name, access, args.name)?.and_then(|plain| {
            let stem = plain.as_str().strip_suffix(&self.plain).unwrap_or(plain.as_str());
            MudPath::new(&[stem, &self.compressed].concat()).map(|compressed| [plain, compressed])
        }))
    }
}

fn save_object(vm: &mut Machine, args: &Args) -> Result<Value> {
    if let Some(flags) = vm.int(args[0]) {
        return vm.new_string(&object_text(vm, flags)?);
    }
    let flags = args.int(vm, 1)?;
    let Some(paths) = Extensions::of(vm).permit(vm, args, Access::Write)? else {
        fail!("Denied write permission in save_object().");
    };
    let text = object_text(vm, flags)?;
    // As FluffOS counts it: the lines of the variables, and one more for each line of the file.
    let size =
        text.len() - text.find('\n').map_or(0, |end| end + 1) + memchr::memchr_iter(b'\n', text.as_bytes()).count();
    vm.charge(text.len() / 8 + (1 << 14));
    if let Err(error) = write_file(&vm.world().files, &paths, text.into(), flags & COMPRESS != 0) {
        fail!("Could not open {} for a save: {error}.", paths[0].as_str());
    }
    Ok(vm.new_int(size as i64))
}

/// Writes one of the two forms, and removes the other, which is now out of date.
fn write_file(files: &Files, paths: &[MudPath; 2], text: Vec<u8>, compress: bool) -> io::Result<()> {
    let (fresh, stale) = (&paths[usize::from(compress)], &paths[usize::from(!compress)]);
    files.replace(fresh, &if compress { gzip(text)? } else { text })?;
    files.retire(stale, fresh)
}

fn read_file(files: &Files, [plain, compressed]: &[MudPath; 2], limit: usize) -> io::Result<Vec<u8>> {
    let bytes = match files.read(plain, limit) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => files.read(compressed, limit),
        found => found,
    };
    gunzip(bytes?, limit)
}

fn restore_object(vm: &mut Machine, args: &Args) -> Result<Value> {
    let keep_others = args.int(vm, 1)? != 0;
    let Some(paths) = Extensions::of(vm).permit(vm, args, Access::Read)? else {
        fail!("restore_object: read permission denied: {}.", args.str(vm, 0)?);
    };
    let name = paths[0].as_str();
    let bytes = match read_file(&vm.world().files, &paths, most_bytes(vm)) {
        Ok(bytes) if bytes.is_empty() => return Ok(Value::ZERO),
        Ok(bytes) => bytes,
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            return Ok(Value::ZERO);
        }
        Err(error) => fail!("restore_object(): Could not read {name}: {error}."),
    };
    match str::from_utf8(&bytes) {
        Ok(text) => restore(vm, text, keep_others).map(|()| Value::ONE),
        Err(error) => {
            let line = 1 + memchr::memchr_iter(b'\n', &bytes[..error.valid_up_to()]).count();
            fail!("restore_object(): line {line} of {name} is not UTF-8.")
        }
    }
}

fn restore_from_string(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (text, keep_others) = (args.str(vm, 0)?.to_owned(), args.int(vm, 1)? != 0);
    restore(vm, &text, keep_others).map(|()| Value::ZERO)
}

fn restore(vm: &mut Machine, text: &str, keep_others: bool) -> Result<()> {
    let program = current_program(vm)?;
    // For each name, the first variable that has had no line yet; and for each variable, the next of its name.
    let mut waiting = HashMap::with_capacity_and_hasher(program.variables.len(), Default::default());
    let mut namesakes = vec![None; program.variables.len()];
    saved_variables(&program).rev().for_each(|(name, index)| namesakes[index] = waiting.insert(name, index));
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
        if let Some(index) = waiting.get_mut(name) {
            stores.push((*index, value));
            *index = namesakes[*index].unwrap_or(*index);
        }
    }
    let oid = vm.current_oid();
    stores.into_iter().try_for_each(|(index, value)| vm.set_variable(oid, index, value))
}
