//! The world as the compiler sees it.

use std::io;
use std::sync::Arc;

use foldhash::HashMap;
use hauki_interp::isa::Code;
use hauki_interp::{Error, Machine};

use super::loader::{self, Name};
use super::{Access, Hosted, MudPath, master};
use crate::compiler::{Argument, Efun, Host, Include, Parent, Program, Source, Substitute};
use crate::efuns::{self, prelude};

/// The parents that were loaded for one compilation, by name, or `None` for one that was not found. They serve even if
/// `create()` destructed them.
pub type Parents = HashMap<String, Option<Arc<Program>>>;

/// The functions of the prelude that have been compiled.
pub type Prelude = HashMap<prelude::Function, Arc<Code>>;

pub struct Sources<'a> {
    pub vm: &'a mut Machine,
    pub parents: &'a Parents,
    /// An error of the master's, which fails the load whatever the compiler makes of it.
    pub failure: Option<Error>,
}

impl Sources<'_> {
    fn or_refuse<T: Default>(&mut self, answer: Result<T, Error>) -> T {
        answer.map_err(|error| self.failure = Some(error)).unwrap_or_default()
    }

    fn compiled(&mut self, function: prelude::Function) -> Option<Arc<Code>> {
        if let Some(code) = self.vm.world().loader.prelude.get(&function) {
            return Some(code.clone());
        }
        let compiled = loader::compile(self.vm, &Source::new("/__prelude.lpc", function.source())).map(Some);
        let program = self.or_refuse(compiled)?;
        let entry = program.assembly.vtable.iter().find(|entry| &*entry.code.name == function.name)?;
        self.vm.world_mut().loader.prelude.insert(function, entry.code.clone());
        Some(entry.code.clone())
    }
}

impl Host for Sources<'_> {
    fn include(&mut self, Include { name, quoted, from, .. }: Include<'_>) -> Result<Source, String> {
        let world = self.vm.world();
        let beside = from.rsplit_once('/').filter(|_| quoted).map(|(folder, _)| folder);
        let mut folders: Vec<_> =
            beside.into_iter().chain(world.loader.include_path.iter().map(String::as_str)).collect();
        if name.starts_with('/') {
            folders = vec![""];
        }
        let candidates = folders.iter().filter_map(|folder| MudPath::resolved(&format!("{folder}/{name}")));
        let found = candidates.map(|path| (world.files.source(&path), path)).find(|(text, _)| {
            !text
                .as_ref()
                .is_err_and(|error| matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory))
        });
        let (text, path) = found.ok_or_else(|| format!("cannot find the include file `{name}`"))?;
        let text = text.map_err(|error| format!("cannot read `{}`: {error}", path.as_str()))?;
        let answer = master::permit(self.vm, path.as_str(), Access::Read, "include");
        self.or_refuse(answer).ok_or_else(|| format!("the master refuses to include `{}`", path.as_str()))?;
        Ok(Source { path: path.as_str().into(), text })
    }

    fn inherit(&mut self, name: &str, _compiling: &str, _private: bool) -> Parent {
        let Some(parsed) = Name::parse(name) else { return Parent::Refused(format!("illegal path `{name}`")) };
        let path = parsed.path.as_str();
        let loaded = || super::program(self.vm, self.vm.world().objects.master_named(path)?);
        match self.parents.get(path).map(Option::as_ref).or_else(|| loaded().map(Some)) {
            Some(Some(program)) => Parent::Loaded(program.clone()),
            Some(None) => Parent::Refused(format!("cannot find the inherited file `{path}`")),
            None => Parent::NotLoaded(parsed.file()),
        }
    }

    fn efun(&self, name: &str) -> Option<Efun<'_>> {
        Some(Efun { signature: efuns::named(name)?.signature, syscall: efuns::syscall_id(name).unwrap_or_default() })
    }

    fn substitute(&mut self, name: &str, arguments: Option<&[Argument]>) -> Option<Substitute> {
        if let Some(syscall) = arguments.and_then(|arguments| efuns::shortcut(name, arguments)) {
            return Some(Substitute::Syscall(syscall));
        }
        let code = self.compiled(prelude::Function::find(name, arguments)?)?;
        Some(Substitute::Code(prelude::for_site(&code, arguments)))
    }

    fn may_override(&mut self, file: &str, name: &str, compiling: &str) -> bool {
        let answer = master::allows(self.vm, "valid_override", |vm| {
            [file, name, compiling].into_iter().map(|text| vm.new_string(text)).collect()
        });
        self.or_refuse(answer)
    }

    fn predefined_macros(&self) -> Vec<(String, String)> {
        let version = concat!("\"hauki ", env!("CARGO_PKG_VERSION"), "\"");
        let features =
            ["__HAUKI__", "__CALLOUT_HANDLES__", "__PACKAGE_UIDS__", "__PACKAGE_MATH__", "__PACKAGE_CONTRIB__"];
        let described = [("__VERSION__", version), ("MUD_NAME", "\"hauki\"")];
        (described.into_iter().chain(features.map(|name| (name, ""))))
            .map(|(name, body)| (name.into(), body.into()))
            .collect()
    }
}
