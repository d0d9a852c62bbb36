//! The HAUKI-X86 machine: values, arenas, blueprints, contexts and the reference interpreter.
//!
//! It needs no operating system. Its host lends it [`Memory`], fills the IVT with [`Syscall`]s and answers [`Hooks`];
//! errors are return values. It knows registers, offsets and syscalls, and nothing of LPC's syntax or inheritance.

#![no_std]

extern crate alloc;

mod error;
mod heap;
mod host;
pub mod isa;
mod limits;
mod machine;
pub mod native;
mod ops;
pub mod plan;
mod registry;
mod syscall;
mod value;

pub use error::{Error, ErrorKind, Fault, Result, TraceFrame};
pub use heap::layout::{Memory, ObjectNode};
pub use heap::{ArrayBuilder, ClosureView, Heap, MappingView, Mark, StringBuilder, Text, View, first_grapheme};
pub use host::{Hooks, Request, Route, Setup};
pub use limits::Limits;
pub use machine::{Erased, FrameView, Machine, SuspendedView};
pub use registry::{Blueprint, BlueprintId, Entry};
pub use syscall::{Args, Effects, Syscall, SyscallFn};
pub use value::{Oid, Tag, Value};
