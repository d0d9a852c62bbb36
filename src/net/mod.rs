//! The network: players' connections, the sockets of LPC, and the loop that serves a game.
//!
//! Everything runs on the game's thread. A connection is plain data with no task of its own: tokio says which are
//! ready, and the loop reads and writes them without waiting. Only handshakes, web pages and farewells are tasks, and
//! only name look-ups have threads.

mod link;
pub mod names;
pub mod ports;
mod reactor;
pub mod server;
pub mod sockets;
pub mod telnet;
mod tls;
pub mod users;
mod web;

use std::io;

pub use link::Traffic;
use reactor::Reactor;

use crate::world::World;

/// Making it costs nothing.
#[derive(Default)]
pub struct Net {
    pub names: names::Names,
    pub ports: Vec<ports::OpenPort>,
    pub sockets: sockets::Sockets,
    pub users: users::Users,
    reactor: Option<Reactor>,
}

impl Net {
    fn reactor(&mut self) -> io::Result<&mut Reactor> {
        match &mut self.reactor {
            Some(reactor) => Ok(reactor),
            unset => Ok(unset.insert(Reactor::new()?)),
        }
    }
}

impl World {
    #[inline]
    pub(crate) fn net(&self) -> &Net {
        self.layers.net.get()
    }

    #[inline]
    pub(crate) fn net_mut(&mut self) -> &mut Net {
        self.layers.net.get_mut()
    }
}
