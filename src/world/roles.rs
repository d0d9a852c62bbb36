//! Which objects have a connection.

use hauki_interp::Oid;

use super::World;

/// Names a connection. Ascending in order of arrival.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(pub u64);

/// An object's part in connections.
#[derive(Default)]
pub struct Role {
    pub connection: Option<Id>,
    /// It has a connection, or had one until that was lost.
    pub is_user: bool,
    /// The connection that it snoops on, if that is still open.
    pub snooped: Option<Id>,
}

#[inline]
pub fn role(world: &World, oid: Oid) -> Option<&Role> {
    world.objects[oid].extra.as_ref().map(|extra| &extra.role)
}

pub fn role_mut(world: &mut World, oid: Oid) -> &mut Role {
    &mut world.objects[oid].extra_mut().role
}

#[inline]
pub fn id_of(world: &World, oid: Oid) -> Option<Id> {
    role(world, oid)?.connection
}

#[inline]
pub fn is_connected(world: &World, oid: Oid) -> bool {
    id_of(world, oid).is_some()
}
