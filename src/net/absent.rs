//! What stands in for the network in a build without the server: nobody is ever connected.

#[derive(Default)]
pub struct Net {}

impl Net {
    pub fn is_signalled(&self) -> bool {
        false
    }

    pub fn flush_all(&mut self) {}
}

pub mod users {
    use hauki_interp::{Machine, Oid, Result, Value};

    use crate::world::World;

    pub enum Connection {}

    impl Connection {
        pub fn send_text(&mut self, _text: &str) {}
    }

    pub fn is_connected(_world: &World, _oid: Oid) -> bool {
        false
    }

    pub fn connection_mut(_world: &mut World, _oid: Oid) -> Option<&mut Connection> {
        None
    }

    pub fn flush(_world: &mut World, _oid: Oid) {}

    pub fn send(_vm: &mut Machine, _oid: Oid, _message: Value) -> Result<()> {
        Ok(())
    }

    pub fn forget(_vm: &mut Machine, _oid: Oid) {}

    #[derive(Default)]
    pub struct Role {}
}

pub mod sockets {
    use hauki_interp::{Machine, Oid};

    pub fn close_all(_vm: &mut Machine, _is_owner: impl Fn(Oid) -> bool) {}
}
