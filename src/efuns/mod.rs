//! The efuns: one file per family, each efun declared once.

#[macro_use]
mod table;

pub(crate) mod prelude;

use hauki_interp::Syscall;
use hauki_interp::isa::Intrinsic;

pub use table::{Body, Declaration, Family};

/// In the order of the reference page.
pub const FAMILIES: &[Family] = &[
    // Family { title: "Strings", efuns: strings::EFUNS },
];

/// What efuns keep between calls, in one VM. Making it must cost nothing.
#[derive(Default)]
pub struct State {}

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

pub fn named(name: &str) -> Option<&'static Declaration> {
    declarations().find(|efun| efun.name() == name)
}

/// The IVT id of an efun that is a syscall.
pub fn syscall_id(name: &str) -> Option<u16> {
    syscalls().position(|syscall| syscall.name == name).map(|index| (Intrinsic::ALL.len() + index) as u16)
}
