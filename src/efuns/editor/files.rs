//! Reading and writing files, as far as the master allows.

use std::io::{self, Write};
use std::ops::RangeInclusive;

use cap_std::fs::OpenOptions;
use hauki_interp::isa::Origin;
use hauki_interp::{Machine, Result, Value};

use super::buffer::{Buffer, Line, MAX_BYTES};
use super::session::Session;
use super::settings::Switch;
use super::{Outcome, Refusal, sessions};
use crate::world::calls::call_named;
use crate::world::{Access, Hosted, MudPath, master};

const DENIED: Refusal = Refusal::Said("File command failed.");

impl Session {
    pub fn permit(&self, vm: &mut Machine, path: &str, access: Access) -> Result<Option<MudPath>> {
        master::permit_for(vm, Some(self.owner), path, access, "ed_start")
    }

    /// The file that follows a command, or else the one being edited.
    pub fn file_argument(&self, vm: &mut Machine, rest: &str, access: Access) -> Outcome<MudPath> {
        if !rest.is_empty() && !rest.starts_with([' ', '\t']) {
            return Err(Refusal::SYNTAX);
        }
        let mut path = rest.split_ascii_whitespace().next().unwrap_or(&self.file).to_owned();
        if !path.starts_with('/') {
            let answer = master::consult(vm, "make_path_absolute", |vm| Ok(vec![vm.new_string(&path)?]))?;
            if let Some(answer) = answer {
                path = vm.str(answer).ok_or(DENIED)?.to_owned();
            }
        }
        self.permit(vm, &path, access)?.ok_or(DENIED)
    }

    pub fn rename(&mut self, vm: &mut Machine, path: &MudPath) {
        self.file = path.as_str().into();
        if let Some(desk) = sessions(vm).get_mut(&self.owner) {
            desk.file.clone_from(&self.file);
        }
    }

    /// The lines of a file. `None` if there is no such file.
    pub fn read(&mut self, vm: &Machine, path: &MudPath) -> Outcome<Option<Vec<Line>>> {
        let name = &path.as_str()[1..];
        let bytes = match vm.world().files.read(path, MAX_BYTES) {
            Ok(bytes) => bytes,
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                self.say(format_args!("{name} isn't readable."));
                return Ok(None);
            }
            Err(error) => {
                self.say(format_args!("\"{name}\" can't be read: {}.", error.kind()));
                return Err(DENIED);
            }
        };
        if memchr::memchr_iter(b'\n', &bytes).count() > MAX_BYTES / size_of::<Line>() {
            return Err(Refusal::TOO_LARGE);
        }
        let lines = bytes.split_inclusive(|&byte| byte == b'\n');
        let lines: Vec<_> = lines.map(|line| Line::new(line.strip_suffix(b"\n").unwrap_or(line))).collect();
        if bytes.last().is_some_and(|&byte| byte != b'\n') {
            self.say("[Incomplete last line]");
        }
        if self.settings.has(Switch::Verbose) {
            self.say(format_args!("\"{name}\" {} lines {} bytes", lines.len(), bytes.len()));
        }
        Ok(Some(lines))
    }

    /// Starts on another file. If that fails, the old one stays.
    pub fn load(&mut self, vm: &mut Machine, path: &MudPath) -> Outcome<()> {
        let mut buffer = Buffer::default();
        buffer.splice(0, 0, self.read(vm, path)?.unwrap_or_default())?;
        buffer.is_changed = false;
        self.buffer = buffer;
        self.rename(vm, path);
        Ok(())
    }

    pub fn write(
        &mut self,
        vm: &mut Machine,
        path: &MudPath,
        lines: RangeInclusive<usize>,
        appends: bool,
    ) -> Outcome<()> {
        if !self.tell_of_write(vm, path, false)? {
            return Err(Refusal::FAILED);
        }
        let (name, count) = (path.as_str(), lines.clone().count());
        let Ok(size) = self.store(vm, path, lines, appends) else {
            self.say(format_args!("\"{name}\" can't be opened for writing!"));
            return Err(Refusal::FAILED);
        };
        if !self.is_restricted {
            self.say(format_args!("\"{name}\" {count} lines {size} bytes"));
        }
        self.buffer.is_changed &= count < self.buffer.last();
        self.tell_of_write(vm, path, true)?;
        Ok(())
    }

    fn store(&self, vm: &Machine, path: &MudPath, lines: RangeInclusive<usize>, appends: bool) -> io::Result<usize> {
        let bytes: Vec<u8> =
            self.buffer.lines(lines).flat_map(|line| line.bytes.iter().chain(b"\n")).copied().collect();
        let files = &vm.world().files;
        match appends {
            true => files.create(path, OpenOptions::new().append(true))?.write_all(&bytes)?,
            false => files.replace(path, &bytes)?,
        }
        Ok(bytes.len())
    }

    /// Gives whether the write may go ahead.
    fn tell_of_write(&self, vm: &mut Machine, path: &MudPath, is_done: bool) -> Result<bool> {
        let Some((listener, function)) = self.on_write.as_ref().filter(|(listener, _)| listener.exists(vm)) else {
            return Ok(true);
        };
        let (name, args) = (vm.new_symbol(function)?, [vm.new_string(path.as_str())?, Value::from(is_done)]);
        Ok(call_named(vm, listener.oid, name, &args, Origin::Timer)?.is_none_or(|answer| !vm.is_zero(answer)))
    }

    /// Saves the buffer where the master says, since its owner is leaving. The master knows it as `name`.
    pub fn rescue(&self, vm: &mut Machine, name: &str) -> Result<()> {
        let answer = master::consult(vm, "get_save_file_name", |vm| {
            Ok(vec![vm.new_string(name)?, vm.handle_or_zero(Some(self.owner))])
        })?;
        if let Some(path) = answer.and_then(|answer| MudPath::new(vm.str(answer)?))
            && let Err(error) = self.store(vm, &path, 1..=self.buffer.last(), false)
        {
            let text = format!("ed: cannot save {} as {}: {error}\n", self.file, path.as_str());
            vm.world_mut().console.log(&text);
        }
        Ok(())
    }
}
