//! Listing folders, and making, moving and removing what is in them.

use std::io;
use std::time::{SystemTime, UNIX_EPOCH};

use cap_std::fs::{Dir, Metadata, OpenOptions};
use hauki_interp::{Args, Machine, Result, Value, fail};

use super::files::path;
use crate::world::loader::without_extension;
use crate::world::{Access, Files, Hosted, MudPath, master};

efuns! {
    /// The sorted names in a folder if the path ends in `/`, or else those that match its last part, which may have `*`
    /// and `?`. With -1, each is `({ name, size, time changed })`. Gives 0 if the folder cannot be read.
    "mixed *get_dir(string, int = 0)", Any => get_dir;
    /// For a file, `({ size, time changed, time its object was loaded, time created })`; otherwise as `get_dir`.
    "mixed *stat(string, int = 0)", Any => stat;
    /// Makes a folder. Gives 1 if it did.
    "int mkdir(string)", Any => mkdir;
    /// Removes an empty folder. Gives 1 if it did.
    "int rmdir(string)", Any => rmdir;
    /// Removes a file. Gives 1 if it did.
    "int rm(string)", Any => rm;
    /// Moves a file or folder to a new path, or into a folder. Gives 0 if it did.
    "int rename(string, string)", Any => rename;
    /// Copies a file to a new path, or into a folder. Gives 1 if it did, otherwise -1.
    "int cp(string, string)", Any => cp;
    /// Makes a hard link to a file, if the master's `valid_link` allows it. Gives 0 if it did.
    "int link(string, string)", Any => link;
}

fn get_dir(vm: &mut Machine, args: &Args) -> Result<Value> {
    path(vm, args, 0, Access::Read)?.map_or(Ok(Value::ZERO), |path| list(vm, args, &path))
}

/// The folder that `path` is or is in, and the names there that it asks for. `given` is the path as it was written.
pub(super) fn matching_names(files: &Files, path: &MudPath, given: &str) -> Option<(MudPath, Vec<String>)> {
    let names_folder = matches!(given.rsplit('/').next(), Some("" | "."));
    let (folder, pattern) = if names_folder { (path.as_str(), None) } else { (path.split().0, Some(path.split().1)) };
    let folder = MudPath::new(folder)?;
    let names = match pattern {
        Some(name) if files.metadata(path).is_ok() => vec![name.to_owned()],
        _ => names_in(files, &folder, pattern).ok()?,
    };
    Some((folder, names))
}

fn list(vm: &Machine, args: &Args, path: &MudPath) -> Result<Value> {
    let (files, detailed) = (&vm.world().files, args.int(vm, 1)? == -1);
    let Some((folder, mut names)) = matching_names(files, path, args.str(vm, 0)?) else { return Ok(Value::ZERO) };
    names.truncate(vm.limits().elements as usize);
    vm.charge(64 * names.len());
    // A name in an open folder takes one system call, and a path several.
    let opened = detailed.then(|| files.root().ok()?.open_dir(&folder).ok()).flatten();
    let describe = |name: &String| {
        if !detailed {
            return vm.new_string(name);
        }
        let nearby =
            opened.as_ref().and_then(|opened| opened.symlink_metadata(name).ok()).filter(|about| !about.is_symlink());
        let metadata =
            nearby.or_else(|| files.metadata(&MudPath::resolved(&format!("{}/{name}", folder.as_str()))?).ok());
        let size = metadata.as_ref().map_or(-2, |metadata| if metadata.is_dir() { -2 } else { metadata.len() as i64 });
        vm.new_array(&[vm.new_string(name)?, vm.new_int(size), vm.new_int(metadata.as_ref().map_or(0, changed))])
    };
    vm.new_array(&names.iter().map(describe).collect::<Result<Vec<_>>>()?)
}

fn names_in(files: &Files, folder: &MudPath, pattern: Option<&str>) -> io::Result<Vec<String>> {
    let entries = files.root()?.read_dir(folder)?;
    let mut names: Vec<_> = entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok()).collect();
    if let Some(pattern) = pattern {
        let pattern = wildcard::Wildcard::new(pattern.as_bytes()).map_err(io::Error::other)?;
        names.extend([".".into(), "..".into()]);
        names.retain(|name| pattern.is_match(name.as_bytes()));
    }
    names.sort_unstable();
    Ok(names)
}

fn seconds(time: SystemTime) -> i64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs() as i64)
}

fn changed(metadata: &Metadata) -> i64 {
    metadata.modified().map_or(0, |time| seconds(time.into_std()))
}

fn stat(vm: &mut Machine, args: &Args) -> Result<Value> {
    let Some(path) = path(vm, args, 0, Access::Read)? else { return Ok(Value::ZERO) };
    let world = vm.world();
    let Some(metadata) = world.files.metadata(&path).ok().filter(Metadata::is_file) else {
        return list(vm, args, &path);
    };
    let object = world.objects.master_named(without_extension(path.as_str()));
    let loaded = object
        .and_then(|oid| world.objects[oid].blueprint.as_ref())
        .map_or(0, |blueprint| seconds(blueprint.loaded_at));
    let created = metadata.created().map_or(changed(&metadata), |time| seconds(time.into_std()));
    vm.new_array(&[metadata.len() as i64, changed(&metadata), loaded, created].map(|n| vm.new_int(n)))
}

fn change(vm: &mut Machine, args: &Args, operation: impl FnOnce(&Dir, MudPath) -> io::Result<()>) -> Result<Value> {
    let path = path(vm, args, 0, Access::Write)?;
    Ok(path.is_some_and(|path| vm.world().files.root().and_then(|root| operation(root, path)).is_ok()).into())
}

fn mkdir(vm: &mut Machine, args: &Args) -> Result<Value> {
    change(vm, args, Dir::create_dir)
}

fn rmdir(vm: &mut Machine, args: &Args) -> Result<Value> {
    change(vm, args, Dir::remove_dir)
}

fn rm(vm: &mut Machine, args: &Args) -> Result<Value> {
    change(vm, args, Dir::remove_file)
}

/// The source, which must exist, and the destination: in a folder, that has the source's name.
fn transfer(vm: &mut Machine, args: &Args, access: Access) -> Result<Option<(MudPath, MudPath)>> {
    let (Some(from), Some(to)) = (path(vm, args, 0, access)?, path(vm, args, 1, Access::Write)?) else {
        return Ok(None);
    };
    let files = &vm.world().files;
    if files.metadata(&from).is_err() {
        fail!("{}: lstat failed", from.as_str());
    }
    let into_folder = files.metadata(&to).is_ok_and(|metadata| metadata.is_dir());
    let to = if into_folder { MudPath::new(&format!("{}/{}", to.as_str(), from.split().1)) } else { Some(to) };
    Ok(to.map(|to| (from, to)))
}

fn rename(vm: &mut Machine, args: &Args) -> Result<Value> {
    let Some((from, to)) = transfer(vm, args, Access::Write)? else { return Ok(Value::ONE) };
    if let Err(cause) = vm.world().files.root().and_then(|root| root.rename(&from, root, &to)) {
        fail!("cannot move `{}' to `{}': {cause}", from.as_str(), to.as_str());
    }
    Ok(Value::ZERO)
}

fn link(vm: &mut Machine, args: &Args) -> Result<Value> {
    args.str(vm, 0).and(args.str(vm, 1))?;
    if !master::allows(vm, "valid_link", |_| Ok(vec![args[0], args[1]]))? {
        return Ok(Value::ONE);
    }
    let Some((from, to)) = transfer(vm, args, Access::Write)? else { return Ok(Value::ONE) };
    if let Err(cause) = vm.world().files.root().and_then(|root| root.hard_link(&from, root, &to)) {
        fail!("cannot link `{}' to `{}': {cause}", from.as_str(), to.as_str());
    }
    Ok(Value::ZERO)
}

fn cp(vm: &mut Machine, args: &Args) -> Result<Value> {
    let Some((from, to)) = transfer(vm, args, Access::Read)? else { return Ok(Value::small(-1)) };
    let files = &vm.world().files;
    let Ok(mut original) = files.open(&from) else { return Ok(Value::small(-1)) };
    // The copy is cut to length last, so that a file that is copied onto itself keeps its content.
    let copied = files.create(&to, &mut OpenOptions::new()).and_then(|mut copy| {
        let size = io::copy(&mut original, &mut copy)?;
        copy.set_len(size)
    });
    Ok(Value::small(if copied.is_ok() { 1 } else { -1 }))
}
