//! hauki, an LPC virtual machine. Start with [`Vm`].

pub mod compiler;
mod efuns;
mod error;
mod memory;
mod options;
mod vm;
mod world;

pub use efuns::reference as efun_reference;
pub use error::Error;
pub use hauki_interp::{Limits, Machine, Oid, Value};
pub use options::{JitMode, Options};
pub use vm::Vm;
