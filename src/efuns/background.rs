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
    "void async_read(string, function)", Any => async_read;
    /// As `write_file`, and later calls the function with 0, or with -1 if it failed.
    "void async_write(string, string, int, function)", Any => async_write;
    /// Later calls the function with the names that `get_dir` gives, or with none.
    "void async_getdir(string, function)", Any => async_getdir;
}

const FAILED: Value = Value::small(-1);

/// Argument `index`, which must be a closure, and those after it.
pub(super) fn callback<'a>(vm: &Machine, args: &Args<'a>, index: usize) -> Result<&'a [Value]> {
    vm.closure(args[index]).map(|_| args.rest(index)).ok_or_else(|| args.bad(vm, index, "function"))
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
    jobs::start(vm, (Lane::Files, bytes), callback, move || work(&files, &path)).map(|()| Value::ZERO)
}

fn async_read(vm: &mut Machine, args: &Args) -> Result<Value> {
    let limit = vm.world().config.size(Int::MaxReadFileSize).min(vm.limits().string_bytes as usize);
    start(vm, args, ("read_file", Access::Read, callback(vm, args, 1)?), move |files, path| {
        let text = files.read(path, limit).map(|bytes| text_of(&bytes).into_owned());
        Box::new(|vm| text.map_or(Ok(FAILED), |text| vm.new_string(&text)))
    })
}

fn async_write(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (text, replaces) = (args.str(vm, 1)?.to_owned(), args.int(vm, 2)? & 1 != 0);
    start(vm, args, ("write_file", Access::Write, callback(vm, args, 3)?), move |files, path| {
        let file = files.create(path, OpenOptions::new().truncate(replaces).append(!replaces));
        let status = file.and_then(|mut file| file.write_all(text.as_bytes())).map_or(FAILED, |()| Value::ZERO);
        Box::new(move |_| Ok(status))
    })
}

fn async_getdir(vm: &mut Machine, args: &Args) -> Result<Value> {
    let given = args.str(vm, 0)?.to_owned();
    start(vm, args, ("get_dir", Access::Read, callback(vm, args, 1)?), move |files, path| {
        let names = matching_names(files, path, &given).map(|(_, names)| names).unwrap_or_default();
        Box::new(move |vm| vm.new_array(&names.iter().map(|name| vm.new_string(name)).collect::<Result<Vec<_>>>()?))
    })
}
