//! The HAUKI-X86 machine.
