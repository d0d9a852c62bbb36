//! The world as the compiler sees it.

use std::io;
use std::sync::Arc;

use foldhash::HashMap;

use hauki_interp::{Error, Machine, Value};

use super::loader::Name;
use super::{Hosted, MudPath, evaluation, master, survey};
use crate::compiler::{Argument, Dialect, Efun, Host, Include, Parent, Program, Source, Substitute};

/// What lasts from one attempt at compiling a file to the next.
#[derive(Default)]
pub struct Parents {
    /// Those that were looked for, by name. They serve even if `create()` destructed them.
    pub loaded: HashMap<String, Parent>,
    /// The source that the master has given for the one that is needed.
    pub given: Option<Source>,
    /// For the message about a missing file, a name that may have been meant. A game gets none, since its master says
    /// who may see which names.
    pub hints: HashMap<String, String>,
}

pub struct Sources<'a> {
    pub vm: &'a mut Machine,
    parents: &'a mut Parents,
    /// The folders in which this compilation looks for headers, once it has looked.
    include_path: Option<Vec<String>>,
    /// The source is the driver's own.
    is_built_in: bool,
    /// An error of the master's, which fails the load whatever the compiler makes of it.
    pub failure: Option<Error>,
}

/// What the master makes of a file that a program names.
#[derive(Default)]
enum Redirect {
    Unchanged,
    Path(String),
    Text(Vec<u8>),
    #[default]
    Refused,
}

impl<'a> Sources<'a> {
    pub fn new(vm: &'a mut Machine, parents: &'a mut Parents) -> Self {
        Self { vm, parents, include_path: None, is_built_in: false, failure: None }
    }

    pub fn built_in(vm: &'a mut Machine, parents: &'a mut Parents) -> Self {
        Self { is_built_in: true, ..Self::new(vm, parents) }
    }

    /// Asks `include_file` or `inherit_program`.
    fn redirect(
        &mut self,
        question: &str,
        name: &str,
        args: impl FnOnce(&Machine) -> Result<Vec<Value>, Error>,
    ) -> Redirect {
        let answer = master::consult(self.vm, question, args)
            .or_else(|error| evaluation::dismiss(self.vm, error).map(|()| None));
        let answer = answer.map(|answer| {
            let Some(answer) = answer else { return Redirect::Unchanged };
            let lines = self.vm.array(answer).and_then(|lines| {
                lines.iter().try_fold(String::new(), |text, &line| Some(text + self.vm.str(line)? + "\n"))
            });
            match (self.vm.str(answer), lines) {
                (Some(path), _) if path == name => Redirect::Unchanged,
                (Some(path), _) => Redirect::Path(path.into()),
                (_, Some(text)) => Redirect::Text(self.vm.world().config.dialect.encoding().encode(&text).0.into()),
                _ => Redirect::Refused,
            }
        });
        self.or_refuse(answer)
    }

    /// The master's `get_include_path()`, or else the config's folders.
    fn ask_include_path(&mut self, compiling: &str) -> Vec<String> {
        let answer = master::consult(self.vm, "get_include_path", |vm| Ok(vec![vm.new_string(compiling)?]));
        let answer = self.or_refuse(answer);
        let (vm, default) = (&*self.vm, &self.vm.world().loader.include_path);
        let Some(folders) = answer.and_then(|answer| vm.array(answer)).filter(|folders| !folders.is_empty()) else {
            return default.clone();
        };
        let expand = |folder: &str| if folder == ":DEFAULT:" { default.clone() } else { vec![folder.to_owned()] };
        folders.iter().filter_map(|&folder| vm.str(folder)).flat_map(expand).collect()
    }

    fn or_refuse<T: Default>(&mut self, answer: Result<T, Error>) -> T {
        answer.map_err(|error| self.failure = Some(error)).unwrap_or_default()
    }
}

impl Host for Sources<'_> {
    fn include(&mut self, Include { name, quoted, from, compiling }: Include<'_>) -> Result<Source, String> {
        if self.include_path.is_none() {
            self.include_path = Some(self.ask_include_path(compiling));
        }
        let redirect = self.redirect("include_file", name, |vm| {
            [compiling, from, name].into_iter().map(|text| vm.new_string(text)).collect()
        });
        let (name, quoted) = match &redirect {
            Redirect::Unchanged => (name, quoted),
            Redirect::Path(path) => (path.as_str(), true),
            Redirect::Text(text) => return Ok(Source::new(format!("/{}", name.trim_start_matches('/')), text)),
            Redirect::Refused => return Err(format!("the master refuses to include `{name}`")),
        };
        let world = self.vm.world();
        let beside = from.rsplit_once('/').filter(|_| quoted).map(|(folder, _)| folder);
        let mut folders: Vec<_> =
            beside.into_iter().chain(self.include_path.iter().flatten().map(String::as_str)).collect();
        if name.starts_with('/') {
            folders = vec![""];
        }
        let candidates = folders.iter().filter_map(|folder| MudPath::resolved(&[folder, "/", name].concat()));
        let found = candidates.map(|path| (world.files.header(&path), path)).find(|(header, _)| {
            !header
                .as_ref()
                .is_err_and(|error| matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory))
        });
        let Some((header, path)) = found else {
            let message = format!("cannot find the include file `{name}`");
            let hint = world.loader.compile_only.then(|| survey::nearest_file(world, &folders, name, |name| name));
            self.parents.hints.extend(hint.flatten().map(|hint| (message.clone(), hint)));
            return Err(message);
        };
        let header = header.map_err(|error| format!("cannot read `{}`: {error}", path.as_str()))?;
        let answer = master::permit_source(self.vm, path.as_str(), "include");
        if !self.or_refuse(answer) {
            return Err(format!("the master refuses to include `{}`", path.as_str()));
        }
        Ok(header)
    }

    fn inherit(&mut self, name: &str, compiling: &str, private: bool) -> Parent {
        let redirect = self.redirect("inherit_program", name, |vm| {
            Ok(vec![vm.new_string(compiling)?, vm.new_string(name)?, private.into()])
        });
        let (name, text) = match &redirect {
            Redirect::Unchanged => (name, None),
            Redirect::Path(path) => (path.as_str(), None),
            Redirect::Text(text) if !text.is_empty() => (name, Some(text)),
            Redirect::Text(_) | Redirect::Refused => {
                return Parent::Refused(format!("the master refuses to let `{name}` be inherited"));
            }
        };
        let Some(parsed) = Name::parse(name) else { return Parent::Refused(format!("illegal path `{name}`")) };
        let path = parsed.path.as_str();
        let loaded = || super::program(self.vm, self.vm.world().objects.master_named(path)?).cloned();
        match self.parents.loaded.get(path).cloned().or_else(|| loaded().map(Parent::Loaded)) {
            Some(parent) => parent,
            None => {
                self.parents.given = text.map(|text| Source::new(format!("{path}.lpc"), text));
                Parent::NotLoaded(parsed.file())
            }
        }
    }

    fn efun(&self, name: &str) -> Option<Efun<'_>> {
        (self.vm.world().services().efun)(self.vm, name)
    }

    fn efun_names(&self) -> Vec<&str> {
        (self.vm.world().services().efun_names)(self.vm).into_iter().filter(|name| self.efun(name).is_some()).collect()
    }

    fn substitute(&mut self, name: &str, arguments: Option<&[Argument]>) -> Option<Substitute> {
        let found = (self.vm.world().services().substitute)(self.vm, name, arguments);
        self.or_refuse(found)
    }

    fn may_override(&mut self, file: &str, name: &str, compiling: &str) -> bool {
        if self.is_built_in {
            return true;
        }
        let stem =
            file.rsplit_once('.').filter(|(_, extension)| !extension.contains('/')).map_or(file, |parts| parts.0);
        let answer = master::allows(self.vm, "valid_override", |vm| {
            [stem, name, compiling].into_iter().map(|text| vm.new_string(text)).collect()
        });
        self.or_refuse(answer)
    }

    fn simul_efuns(&self) -> Option<Arc<Program>> {
        super::program(self.vm, self.vm.world().loader.simul_efuns.filter(|_| !self.is_built_in)?).cloned()
    }

    fn dialect(&self) -> Arc<Dialect> {
        if self.is_built_in { Arc::default() } else { self.vm.world().config.dialect.clone() }
    }
}
