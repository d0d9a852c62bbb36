//! A game's settings, as FluffOS's config files give them.

mod keys;
mod read;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hauki_interp::Limits;
pub use keys::{Int, Text};
pub use read::Remark;

use crate::compiler::Dialect;

#[derive(Clone)]
pub struct Config {
    ints: [i64; Int::SLOTS],
    texts: [Cow<'static, str>; Text::SLOTS],
    /// In the order of their slots.
    pub ports: Vec<Port>,
    /// What `external_start` may run, by number.
    pub external_commands: BTreeMap<usize, String>,
    /// What FluffOS fixes when it is built.
    pub dialect: Arc<Dialect>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Port {
    /// The N of `external_port_N`.
    pub slot: usize,
    pub kind: PortKind,
    pub number: u16,
    pub tls: Option<Tls>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PortKind {
    Telnet,
    Binary,
    Ascii,
    Mud,
    WebSocket,
}

/// PEM files. See [`Config::mudlib_path`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tls {
    pub cert: PathBuf,
    pub key: PathBuf,
}

impl Default for Config {
    /// The settings of a script, which has no limits but the machine's, and neither resets nor clean-ups.
    fn default() -> Self {
        let mut config = Self::of_game();
        Int::ALL.iter().filter(|key| key.is_limit()).for_each(|&key| config.set_int(key, i32::MAX.into()));
        config.set_int(Int::InheritChainSize, 100);
        config.set_int(Int::MemoryLimit, Int::MemoryLimit.default_value());
        config.set_int(Int::NoResets, 1);
        config.set_int(Int::TimeToCleanUp, 0);
        config.set_int(Int::CallOutZeroNestLevel, i64::MAX);
        config.set_int(Int::NoninteractiveStderrWrite, 1);
        config
    }
}

impl Config {
    /// What an empty config file would give.
    fn of_game() -> Self {
        let (mut ints, mut texts) = ([0; Int::SLOTS], [const { Cow::Borrowed("") }; Text::SLOTS]);
        Int::ALL.iter().for_each(|&key| ints[key as usize] = key.default_value());
        Text::ALL.iter().for_each(|&key| texts[key as usize] = key.default_value().into());
        Self { ints, texts, ports: Vec::new(), external_commands: BTreeMap::new(), dialect: Arc::default() }
    }

    #[inline]
    pub fn int(&self, key: Int) -> i64 {
        self.ints[key as usize]
    }

    #[inline]
    pub fn flag(&self, key: Int) -> bool {
        self.int(key) != 0
    }

    #[inline]
    pub fn size(&self, key: Int) -> usize {
        self.int(key).try_into().unwrap_or(0)
    }

    pub fn text(&self, key: Text) -> &str {
        &self.texts[key as usize]
    }

    /// The parts of a setting that is a list with colons.
    pub fn list(&self, key: Text) -> impl Iterator<Item = &str> {
        self.text(key).split(':').map(str::trim).filter(|part| !part.is_empty())
    }

    pub fn set_int(&mut self, key: Int, value: i64) {
        self.ints[key as usize] = value;
    }

    pub fn set_text(&mut self, key: Text, value: String) {
        self.texts[key as usize] = value.into();
    }

    pub fn limits(&self) -> Limits {
        /// Games were written for a driver that allows 150 frames whatever the config says, and takes none for `map`.
        const LEAST_DEPTH: u32 = 250;
        let most = Limits::default();
        let limit = |key, most: u32| self.int(key).clamp(1, most.into()) as u32;
        let mib = |key| self.size(key).min(8192) << 20;
        Limits {
            memory: mib(Int::MemoryLimit),
            native_code: mib(Int::NativeCodeLimit),
            call_depth: limit(Int::MaxCallDepth, most.call_depth).max(LEAST_DEPTH),
            string_bytes: limit(Int::MaxStringLength, most.string_bytes),
            buffer_bytes: limit(Int::MaxBufferSize, most.buffer_bytes),
            elements: limit(Int::MaxArraySize, most.elements),
            keys: limit(Int::MaxMappingSize, most.keys),
            ..most
        }
    }

    /// A relative mudlib directory starts at the working directory. If the master is not there but is found from
    /// `folder`, that of the config file, the directory starts there instead.
    pub fn find_mudlib_from(&mut self, folder: &Path) {
        let master = self.text(Text::MasterFile).trim_start_matches('/');
        let has_master = |root: &Path| ["", ".lpc", ".c"].iter().any(|end| root.join([master, end].concat()).is_file());
        let written = Path::new(self.text(Text::MudlibDirectory));
        let beside = folder.join(written);
        if !has_master(written) && has_master(&beside) {
            self.set_text(Text::MudlibDirectory, beside.to_string_lossy().into_owned());
        }
    }

    /// Where a file that a setting names is: a relative path starts at the mudlib.
    pub fn mudlib_path(&self, path: impl AsRef<Path>) -> PathBuf {
        Path::new(self.text(Text::MudlibDirectory)).join(path)
    }

    /// The driver's own log. Its folder starts at the working directory, even if it is written with a slash.
    pub fn debug_log(&self) -> Option<PathBuf> {
        let [folder, file] = [Text::LogDirectory, Text::DebugLogFile].map(|key| self.text(key).trim_start_matches('/'));
        (!file.is_empty()).then(|| Path::new(folder).join(file))
    }
}
