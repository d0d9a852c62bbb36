//! The efuns: one file per family, each efun declared once.

#[macro_use]
mod table;

mod arrays;
mod background;
mod bits;
mod buffers;
mod callbacks;
mod calls;
mod classes;
mod commands;
mod compression;
mod conversions;
mod cycles;
#[cfg(feature = "database")]
mod database;
mod driver;
pub mod editor;
mod environments;
mod files;
mod folders;
mod identities;
mod literal;
mod mappings;
mod math;
mod matrices;
mod messages;
mod names;
mod nested;
#[cfg(feature = "server")]
mod net;
mod numerals;
mod objects;
mod operators;
mod ordering;
mod os_environment;
mod parser;
pub mod prelude;
pub mod probes;
mod programs;
mod promises;
mod random;
mod reference;
mod scripting;
mod shortcuts;
mod statistics;
mod text;
mod time;
mod timers;
mod upkeep;
#[cfg(feature = "server")]
mod users;

use hauki_interp::Syscall;
use hauki_interp::isa::Intrinsic;

use crate::world::World;
pub use literal::literal;
pub use reference::reference;

pub use table::{Body, Declaration, Family, name_in};

/// In the order of the reference page.
pub const FAMILIES: &[Family] = &[
    Family { title: "Strings", efuns: text::strings::EFUNS },
    Family { title: "Formatting", efuns: text::sprintf::EFUNS },
    Family { title: "Scanning", efuns: text::sscanf::EFUNS },
    Family { title: "Regular expressions", efuns: text::patterns::EFUNS },
    Family { title: "English", efuns: text::english::EFUNS },
    Family { title: "Discworld's helpers", efuns: text::discworld::EFUNS },
    Family { title: "Terminal colours", efuns: text::colour::EFUNS },
    Family { title: "Encodings", efuns: text::encodings::EFUNS },
    Family { title: "Hashes", efuns: text::hashes::EFUNS },
    Family { title: "Passwords", efuns: text::passwords::EFUNS },
    Family { title: "Compression", efuns: compression::EFUNS },
    Family { title: "JSON", efuns: text::json::EFUNS },
    Family { title: "Saving", efuns: text::save::EFUNS },
    Family { title: "Arrays", efuns: arrays::EFUNS },
    Family { title: "Mappings", efuns: mappings::EFUNS },
    Family { title: "Operators", efuns: operators::EFUNS },
    Family { title: "Callbacks", efuns: callbacks::EFUNS },
    Family { title: "Sorting", efuns: ordering::EFUNS },
    Family { title: "Nested values", efuns: nested::EFUNS },
    Family { title: "Cycles", efuns: cycles::EFUNS },
    Family { title: "Classes", efuns: classes::EFUNS },
    Family { title: "Conversions", efuns: conversions::EFUNS },
    Family { title: "Numbers", efuns: math::EFUNS },
    Family { title: "Random numbers", efuns: random::EFUNS },
    Family { title: "Matrices", efuns: matrices::EFUNS },
    Family { title: "Buffers", efuns: buffers::EFUNS },
    Family { title: "Bit strings", efuns: bits::EFUNS },
    Family { title: "Time", efuns: time::EFUNS },
    Family { title: "Objects", efuns: objects::EFUNS },
    Family { title: "Programs", efuns: programs::EFUNS },
    Family { title: "Calls and closures", efuns: calls::EFUNS },
    Family { title: "Environments", efuns: environments::EFUNS },
    Family { title: "Livings and commands", efuns: commands::EFUNS },
    Family { title: "The parser", efuns: parser::EFUNS },
    Family { title: "The editor", efuns: editor::EFUNS },
    #[cfg(feature = "server")]
    Family { title: "Connected users", efuns: users::EFUNS },
    #[cfg(feature = "server")]
    Family { title: "Users' input", efuns: net::input::EFUNS },
    #[cfg(feature = "server")]
    Family { title: "Telnet", efuns: net::telnet::EFUNS },
    #[cfg(feature = "server")]
    Family { title: "Sockets", efuns: net::sockets::EFUNS },
    #[cfg(feature = "server")]
    Family { title: "The network", efuns: net::server::EFUNS },
    Family { title: "Messages", efuns: messages::EFUNS },
    Family { title: "Timers", efuns: timers::EFUNS },
    Family { title: "Promises", efuns: promises::EFUNS },
    Family { title: "Users and privileges", efuns: identities::EFUNS },
    Family { title: "Files", efuns: files::EFUNS },
    Family { title: "Folders", efuns: folders::EFUNS },
    Family { title: "Upkeep", efuns: upkeep::EFUNS },
    Family { title: "Tracing and profiling", efuns: probes::EFUNS },
    Family { title: "Statistics", efuns: statistics::EFUNS },
    Family { title: "Files in the background", efuns: background::EFUNS },
    #[cfg(feature = "database")]
    Family { title: "Databases", efuns: database::EFUNS },
    Family { title: "Environment variables", efuns: os_environment::EFUNS },
    Family { title: "Scripts and tests", efuns: scripting::EFUNS },
    Family { title: "The driver", efuns: driver::EFUNS },
];

/// What efuns keep between calls, in one VM. Making it must cost nothing.
#[derive(Default)]
pub struct State {
    clock: time::Clock,
    coders: compression::Coders,
    #[cfg(feature = "database")]
    databases: database::Databases,
    pub os_environment: os_environment::Changes,
    editor: editor::State,
    names: names::Names,
    parser: parser::State,
    prelude: prelude::Compiled,
    probes: probes::State,
    random: Option<fastrand::Rng>,
    text: text::State,
}

impl World {
    #[inline]
    pub(crate) fn efuns(&self) -> &State {
        self.layers.efuns.get()
    }

    #[inline]
    pub(crate) fn efuns_mut(&mut self) -> &mut State {
        self.layers.efuns.get_mut()
    }
}

fn declarations() -> impl Iterator<Item = &'static Declaration> {
    FAMILIES.iter().flat_map(|family| family.efuns)
}

/// The IVT entries that follow the core's own.
pub fn syscalls() -> impl Iterator<Item = Syscall> {
    declarations().filter_map(|efun| match efun.body {
        Body::Syscall(function, effects) => Some(Syscall { name: efun.name(), function, effects }),
        Body::Lpc(_) => None,
    })
}

/// An efun's declaration, and its IVT id if it is a syscall.
fn look_up(name: &str) -> Option<(&'static Declaration, Option<u16>)> {
    type Index = foldhash::HashMap<&'static str, (&'static Declaration, Option<u16>)>;
    static INDEX: std::sync::LazyLock<Index> = std::sync::LazyLock::new(|| {
        let mut ids = Intrinsic::ALL.len() as u16..;
        let mut id = |efun: &Declaration| if let Body::Syscall(..) = efun.body { ids.next() } else { None };
        declarations().map(|efun| (efun.name(), (efun, id(efun)))).collect()
    });
    INDEX.get(name).copied()
}

pub fn named(name: &str) -> Option<&'static Declaration> {
    Some(look_up(name)?.0)
}

/// Whether an efun acts on what lies outside the VM and its files, or on the limits that its host has set.
pub fn reaches_outside(name: &str, has_files: bool) -> bool {
    let is_in = |title: &str| {
        let family = FAMILIES.iter().filter(|family| family.title == title);
        family.flat_map(|family| family.efuns).any(|efun| efun.name() == name)
    };
    matches!(name, "shutdown" | "set_config")
        || is_in("Sockets")
        || is_in("The network")
        || !has_files && is_in("Databases")
}

/// The IVT id of an efun that is a syscall.
pub fn syscall_id(name: &str) -> Option<u16> {
    look_up(name)?.1
}
