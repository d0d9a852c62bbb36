//! hauki, an LPC virtual machine.
