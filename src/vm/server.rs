//! Serving a game to its players.

use std::net::SocketAddr;

use super::Vm;
use crate::world::Hosted;
use crate::{Error, net};

impl Vm {
    /// Binds the config's ports, and gives their addresses. Clients wait there until the game is served.
    pub fn listen(&mut self) -> Result<Vec<SocketAddr>, Error> {
        let world = self.machine.world_mut();
        net::ports::open(world).map(|()| world.net().ports.iter().map(|port| port.address).collect())
    }

    /// Answers requests for `/metrics` while the game is served, and gives the address that was bound.
    pub fn publish_metrics(&mut self, address: SocketAddr) -> Result<SocketAddr, Error> {
        net::ports::open_metrics(self.machine.world_mut(), address)
    }

    /// Has SIGTERM and SIGINT call the master's `crash()`, and then shut the game down. A second signal kills.
    pub fn stop_on_signals(&mut self) -> Result<(), Error> {
        net::server::stop_on_signals(&mut self.machine).map_err(|cause| Error::Setup("catch signals".into(), cause))
    }

    /// Runs a booted game until it shuts down, and then closes its connections.
    pub fn serve(&mut self) -> Result<(), Error> {
        self.listen()?;
        net::server::serve(&mut self.machine).map_err(|cause| Error::Setup("serve".into(), cause))?;
        self.outcome(Ok(()))
    }
}
