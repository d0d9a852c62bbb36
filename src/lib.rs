//! hauki, an LPC virtual machine.

pub mod compiler;
