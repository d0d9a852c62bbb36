//! The efuns over [`crate::net`].

pub mod input;
pub mod server;
pub mod sockets;
pub mod telnet;
