//! What each operation means. The interpreter and native code have fast paths for the common cases, and come here
//! for all others.
//!
//! Operands are borrowed and results are owned. An operation that fails has changed nothing.

mod arithmetic;
mod containers;
mod intrinsics;
mod ranges;
mod sets;

pub(crate) use arithmetic::float_operation;
pub use arithmetic::int_operation;
pub(crate) use intrinsics::core_syscalls;
