//! Games that are served on loopback, and played as a client would.

mod editor;
mod limits;
mod operation;
mod rig;
mod sockets;
mod starter;
mod telnet;
mod users;
mod web;
