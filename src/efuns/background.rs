//! Files that are read and written while the game goes on. Requests are served in order.

use std::io::Write;

use cap_std::fs::OpenOptions;
use hauki_interp::{Args, Machine, Result, Value, fail};

use super::files::{path, text_of};
use super::folders::matching_names;
use crate::config::Int;
use crate::world::jobs::{self, Finding, Lane};
use crate::world::{Access, Files, Hosted, MudPath};

efuns! {
    /// Reads a file, and later calls the function with its text, or with -1 if it cannot be read or is too large.
    /// Without a function each of these gives a promise, which -1 rejects.
    "void|promise async_read(string, function?)", Any => async_read;
    /// As `write_file`, and later calls the function with 0, or with -1 if it failed.
    "void|promise async_write(string, string, int, function?)", Any => async_write;
    /// Later calls the function with the names that `get_dir` gives, or with none.
    "void|promise async_getdir(string, function?)", Any => async_getdir;
}

const FAILED: Value = Value::small(-1);

/// Argument `index`, which must be a closure, and those after it. None, if a promise is wanted.
pub(super) fn callback<'a>(vm: &Machine, args: &Args<'a>, index: usize) -> Result<&'a [Value]> {
    let fits = !args.has(index) || vm.closure(args[index]).is_some();
    fits.then(|| args.rest(index)).ok_or_else(|| args.bad(vm, index, "function"))
}

/// What a callback is given for a failure, and what rejects a promise.
pub(super) fn failure(vm: &mut Machine, has_callback: bool, value: Value) -> Result<Value> {
    if has_callback { Ok(value) } else { Err(vm.throw(value)) }
}

/// Queues `work` on the file of the first argument, if the master allows it as it would allow the efun `like`.
fn start(
    vm: &mut Machine,
    args: &Args,
    (like, access, callback): (&'static str, Access, &[Value]),
    work: impl FnOnce(&Files, &MudPath) -> Finding + Send + 'static,
) -> Result<Value> {
    let Some(path) = path(vm, &Args { name: like, ..*args }, 0, access)? else { fail!("permission denied") };
    let files = vm.world().files.share();
    let on_disk = || files.metadata(&path).map_or(0, |about| about.len().min(vm.limits().string_bytes.into()) as usize);
    let bytes = if access == Access::Read { on_disk() } else { args.str(vm, 1)?.len() };
    jobs::start(vm, (Lane::Files, bytes), callback, move || work(&files, &path))
}

fn async_read(vm: &mut Machine, args: &Args) -> Result<Value> {
    let limit = vm.world().config.size(Int::MaxReadFileSize).min(vm.limits().string_bytes as usize);
    let has_callback = args.has(1);
    start(vm, args, ("read_file", Access::Read, callback(vm, args, 1)?), move |files, path| {
        let text = files.read(path, limit).map(|bytes| text_of(&bytes).into_owned());
        Box::new(move |vm| if let Ok(text) = text { vm.new_string(&text) } else { failure(vm, has_callback, FAILED) })
    })
}

fn async_write(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (text, replaces) = (args.str(vm, 1)?.to_owned(), args.int(vm, 2)? & 1 != 0);
    let has_callback = args.has(3);
    start(vm, args, ("write_file", Access::Write, callback(vm, args, 3)?), move |files, path| {
        let file = files.create(path, OpenOptions::new().truncate(replaces).append(!replaces));
        let status = file.and_then(|mut file| file.write_all(text.as_bytes()));
        let done = if has_callback { Value::ZERO } else { Value::NIL };
        Box::new(move |vm| status.map(|()| done).or_else(|_| failure(vm, has_callback, FAILED)))
    })
}

fn async_getdir(vm: &mut Machine, args: &Args) -> Result<Value> {
    let given = args.str(vm, 0)?.to_owned();
    start(vm, args, ("get_dir", Access::Read, callback(vm, args, 1)?), move |files, path| {
        let names = matching_names(files, path, &given).map(|(_, names)| names).unwrap_or_default();
        Box::new(move |vm| vm.new_array(&names.iter().map(|name| vm.new_string(name)).collect::<Result<Vec<_>>>()?))
    })
}
