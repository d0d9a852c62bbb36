//! hauki, an LPC virtual machine. Start with [`Vm`].

pub mod compiler;
pub mod config;
mod efuns;
mod error;
mod memory;
#[cfg_attr(not(feature = "jit"), path = "native/absent.rs")]
mod native;
mod net;
mod options;
mod vm;
mod world;

pub use efuns::reference as efun_reference;
pub use error::Error;
pub use hauki_interp::{Limits, Machine, Oid, Value};
pub use options::{JitMode, Options, Stages};
pub use vm::Vm;
