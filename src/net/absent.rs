//! What stands in for the network in a build without the server: nobody is ever connected.

#[derive(Default)]
pub struct Net {}

pub mod users {
    use hauki_interp::{Machine, Oid, Result, Value};

    use crate::world::World;

    pub fn flush_all(_world: &mut World) {}

    pub fn flush(_world: &mut World, _oid: Oid) {}

    pub fn send(_vm: &mut Machine, _oid: Oid, _message: Value) -> Result<()> {
        Ok(())
    }

    pub fn forget(_vm: &mut Machine, _oid: Oid) {}

    pub fn send_quietly(_world: &mut World, _oid: Oid, _text: &str) {}
}

pub mod sockets {
    use hauki_interp::{Machine, Oid};

    pub fn close_all(_vm: &mut Machine, _is_owner: impl Fn(Oid) -> bool) {}
}
