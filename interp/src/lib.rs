//! The HAUKI-X86 machine.

#![no_std]

extern crate alloc;

pub mod isa;
