//! hauki, an LPC virtual machine with a JIT, to embed in a Rust program.
//!
//! ```
//! let mut vm = hauki::Vm::builder()
//!     .source("/shop.lpc", "int price(int count) { return count * unit_price(\"pike\"); }")
//!     .function("unit_price", |ware: String| ware.len())
//!     .build()?;
//! let shop = vm.load("/shop")?;
//! assert_eq!(vm.call::<i64>(&shop, "price", 3)?, 12);
//! # Ok::<(), hauki::Error>(())
//! ```
//!
//! A [`Builder`] makes a [`Vm`]. [`IntoLpc`] and [`FromLpc`] list the types that calls take and give, and a
//! [`SharedVm`] runs many async calls at once. `docs/embedding.md` is a guided tour.

// The world keeps some state, and has some functions, for the optional parts alone.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

pub mod compiler;
pub mod config;
mod efuns;
mod error;
mod formats;
mod memory;
#[cfg_attr(not(feature = "jit"), path = "native/absent.rs")]
mod native;
#[cfg_attr(not(feature = "server"), path = "net/absent.rs")]
mod net;
mod options;
mod vm;
mod world;

#[cfg(doctest)]
#[doc = include_str!("../docs/embedding.md")]
struct GuidedTour;

#[doc(hidden)]
pub use efuns::reference as efun_reference;
pub use error::{Error, Result};
pub use hauki_interp::{Limits, TraceFrame};
#[cfg(feature = "server")]
#[doc(hidden)]
pub use net::telnet;
pub use options::{JitMode, Options, Stages};
#[cfg(feature = "cli")]
pub use vm::Session;
pub use vm::convert::{Arguments, Buffer, FromLpc, IntoLpc, Serde, Spread, Value};
pub use vm::{AsyncHostFunction, Builder, Caller, Function, HostFunction, HostResult, Object, SharedVm, Vm};
