//! The objects that have a connection.
//!
//! Any call of LPC can close any connection, or move it to another object. So a connection is looked up again after
//! each, by an [`Id`] that is never reused.

mod commands;
mod connection;
mod input;
mod protocols;
mod turns;

use std::collections::{BTreeSet, VecDeque};

use foldhash::HashMap;
use hauki_interp::isa::Origin;
use hauki_interp::{Machine, Oid, Result, Value, fail};

pub use connection::{Connection, Mode, Protocol};
pub(super) use input::Input;
pub(super) use turns::Rounds;

use super::link::Link;
use super::ports::Arrival;
use super::reactor::Token;
use super::{Net, names};
use crate::config::Int;

use crate::world::calls::Apply;
use crate::world::commands::as_player;
pub(super) use crate::world::roles::Id;
use crate::world::roles::{Role, id_of, is_connected, role, role_mut};
use crate::world::{Hosted, World, calls, evaluation, master, shadows};

#[derive(Default)]
pub struct Users {
    connections: HashMap<Id, Box<Connection>>,
    /// The same, in order.
    ids: BTreeSet<Id>,
    /// Those that may have input, in the order of their turns.
    waiting: VecDeque<Id>,
    written_to: Vec<Id>,
    pub arrivals: u64,
    pub commands: u64,
}

impl Users {
    pub fn all(&self) -> impl ExactSizeIterator<Item = Oid> {
        self.ids.iter().map(|id| self.connections[id].user)
    }

    pub(super) fn get_mut(&mut self, id: Id) -> Option<&mut Connection> {
        self.connections.get_mut(&id).map(Box::as_mut)
    }

    /// Gives a connection a turn.
    pub(super) fn wake(&mut self, id: Id) {
        if self.get_mut(id).is_some_and(|connection| !std::mem::replace(&mut connection.is_waiting, true)) {
            self.waiting.push_back(id);
        }
    }
}

impl Net {
    /// Sends what can be sent to each client that has been written to.
    pub fn flush_all(&mut self) {
        while let Some(id) = self.users.written_to.pop() {
            self.users.get_mut(id).into_iter().for_each(|connection| connection.is_written_to = false);
            self.flush(id);
        }
    }

    fn flush(&mut self, id: Id) {
        let Some(connection) = self.users.get_mut(id) else { return };
        let was_congested = connection.is_congested();
        connection.flush(&mut self.ports[connection.port].traffic);
        if connection.fault.is_some() || was_congested && !connection.is_congested() {
            self.users.wake(id);
        }
    }

    /// A connection, which is flushed at the end of this turn.
    fn writable(&mut self, id: Id) -> Option<&mut Connection> {
        let connection = self.users.connections.get_mut(&id)?;
        if !std::mem::replace(&mut connection.is_written_to, true) {
            self.users.written_to.push(id);
        }
        // Output does not pile up within an evaluation either.
        if connection.is_congested() {
            self.flush(id);
        }
        self.users.get_mut(id)
    }
}

pub fn connection(world: &World, oid: Oid) -> Option<&Connection> {
    world.net().users.connections.get(&id_of(world, oid)?).map(Box::as_ref)
}

pub fn connection_mut(world: &mut World, oid: Oid) -> Option<&mut Connection> {
    let id = id_of(world, oid)?;
    world.net_mut().writable(id)
}

pub fn flush_all(world: &mut World) {
    world.net_mut().flush_all();
}

/// Sends an object's output now, rather than at the end of the turn.
pub fn flush(world: &mut World, oid: Oid) {
    id_of(world, oid).into_iter().for_each(|id| world.net_mut().flush(id));
}

/// Sends a string or a buffer to an object's client, if it has one, and shows it to its shadows and its snooper.
pub fn send(vm: &mut Machine, oid: Oid, message: Value) -> Result<()> {
    let (heap, world) = vm.split::<World>();
    let Some(connection) = connection_mut(world, oid) else { return Ok(()) };
    let Some(text) = heap.str(message) else {
        connection.send_bytes(heap.buffer(message).unwrap_or_default());
        return Ok(());
    };
    connection.send_text(text);
    let mut snooper = connection.snooper;
    if world.objects[oid].shadowed_by().is_some()
        && shadows::receiver(vm, oid, vm.new_symbol("catch_tell")?, Origin::Driver) != oid
    {
        snooper = snooper.filter(|_| vm.world().config.flag(Int::SnoopShadowed));
        snooper.inspect(|&snooper| _ = vm.hold(snooper));
        Apply::CatchTell.call(vm, oid, &[message])?;
    }
    snooper.map_or(Ok(()), |snooper| show_snooper(vm, snooper, message))
}

pub fn send_quietly(world: &mut World, oid: Oid, text: &str) {
    connection_mut(world, oid).into_iter().for_each(|connection| connection.send_text(text));
}

fn show_snooper(vm: &mut Machine, snooper: Oid, text: Value) -> Result<()> {
    if vm.world().config.flag(Int::ReceiveSnoop) {
        return apply(vm, snooper, "receive_snoop", &[text]).map(drop);
    }
    // Snoopers form chains, and never rings.
    let (heap, world) = vm.split::<World>();
    let (mut next, mut text) = (Some(snooper), heap.str(text).unwrap_or_default().to_owned());
    while let Some(connection) = next.and_then(|snooper| connection_mut(world, snooper)) {
        text.insert(0, '%');
        connection.send_text(&text);
        next = connection.snooper;
    }
    Ok(())
}

/// The user that an object snoops on.
pub fn snooped_by(world: &World, snooper: Oid) -> Option<Oid> {
    Some(world.net().users.connections.get(&role(world, snooper)?.snooped?)?.user)
}

/// Has `snooper` watch a connected user, or nobody. It fails if that would close a ring.
pub fn snoop(world: &mut World, snooper: Oid, user: Option<Oid>) -> bool {
    if std::iter::successors(user, |&each| snooped_by(world, each)).any(|each| each == snooper) {
        return false;
    }
    let id = user.and_then(|user| id_of(world, user));
    let before = std::mem::replace(&mut role_mut(world, snooper).snooped, id);
    if let Some(connection) = before.and_then(|id| world.net_mut().users.get_mut(id)) {
        connection.snooper = None;
    }
    if let Some(rival) = id.and_then(|id| world.net_mut().users.get_mut(id)?.snooper.replace(snooper)) {
        role_mut(world, rival).snooped = None;
    }
    true
}

/// Moves the connection of `from`, with whoever it snoops on, to an object that has none.
pub fn transfer(world: &mut World, from: Oid, to: Oid) {
    let snooped = snooped_by(world, from);
    snoop(world, from, None);
    let Some(id) = std::mem::take(role_mut(world, from)).connection else { return };
    let own = snooped_by(world, to);
    snoop(world, to, None);
    *role_mut(world, to) = Role { connection: Some(id), is_user: true, snooped: None };
    world.net_mut().users.get_mut(id).into_iter().for_each(|connection| connection.user = to);
    snoop(world, to, snooped.or(own));
    if world.commands.player == Some(from) {
        world.commands.player = Some(to);
    }
}

fn apply(vm: &mut Machine, oid: Oid, name: &str, args: &[Value]) -> Result<Option<Value>> {
    let name = vm.new_symbol(name)?;
    calls::call_named(vm, oid, name, args, Origin::Driver)
}

fn user_of(vm: &Machine, id: Id) -> Option<Oid> {
    vm.world().net().users.connections.get(&id).map(|connection| connection.user)
}

/// Asks the master for the object of a new client, and calls that object's `logon()`.
pub(super) fn welcome(vm: &mut Machine, Arrival { stream, protocol, peer, port, seat }: Arrival) {
    let net = vm.world_mut().net_mut();
    net.users.arrivals += 1;
    let (id, number) = (Id(net.users.arrivals), net.ports[port].port.number);
    tracing::debug!(%peer, port = number, "connected");
    let Ok(link) = net.reactor().map(|reactor| Link::new(stream, reactor.waker(Token::User(id)), Some(seat))) else {
        return;
    };
    let accepted = evaluation::run(vm, |vm| {
        // The master has the connection meanwhile, so that it can ask where the client is, and turn it away with a word.
        let host = master::object(vm)?;
        vm.hold(host);
        let world = vm.world_mut();
        let own = role_mut(world, host).connection.replace(id);
        world.net_mut().users.connections.insert(id, Box::new(Connection::new(host, link, protocol, peer, port)));
        world.net_mut().users.ids.insert(id);
        protocols::offer(world, id);
        let args = |_: &Machine| Ok(vec![Value::small(number.into())]);
        let answer = as_player(vm, Some(host), |vm| master::consult(vm, "connect", args));
        let user = answer.as_ref().ok().and_then(|answer| vm.object((*answer)?));
        let user = user.filter(|&user| user_of(vm, id) == Some(host) && !is_connected(vm.world(), user));
        match user {
            Some(user) => transfer(vm.world_mut(), host, user),
            None => close(vm, id),
        }
        role_mut(vm.world_mut(), host).connection = own;
        if !vm.is_alive(host) {
            forget(vm, host);
        }
        answer.map(|_| user.is_some())
    });
    if accepted != Some(true) {
        return;
    }
    names::name_peer(vm.world_mut().net_mut(), id, peer.ip());
    let logged_on = evaluation::run(vm, |vm| {
        let Some(user) = user_of(vm, id) else { return Ok(()) };
        match as_player(vm, Some(user), |vm| apply(vm, user, "logon", &[]))? {
            Some(_) => Ok(()),
            None => fail!("{} has no logon().", crate::world::object_name(vm, user)),
        }
    });
    match logged_on {
        Some(()) => vm.world_mut().net_mut().users.wake(id),
        None => close(vm, id),
    }
}

/// Calls `net_dead()` in a connected object, and closes the connection. False if that is under way already.
pub fn disconnect(vm: &mut Machine, user: Oid) -> Result<bool> {
    let Some(id) = id_of(vm.world(), user) else { return Ok(false) };
    let connection = vm.world_mut().net_mut().users.get_mut(id);
    if connection.is_none_or(|connection| std::mem::replace(&mut connection.is_leaving, true)) {
        return Ok(false);
    }
    vm.hold(user);
    let result = as_player(vm, Some(user), |vm| {
        let services = vm.world().services();
        let rescued =
            if (services.editor_prompt)(vm, user).is_some() { (services.abandon_editor)(vm, user) } else { Ok(()) };
        apply(vm, user, "net_dead", &[]).and(rescued)
    });
    close(vm, id);
    result.map(|_| true)
}

/// Ends the part of an object that is being destructed. It runs no LPC.
pub fn forget(vm: &mut Machine, oid: Oid) {
    snoop(vm.world_mut(), oid, None);
    if let Some(id) = id_of(vm.world(), oid) {
        close(vm, id);
    }
}

pub(super) fn close_all(vm: &mut Machine) {
    while let Some(&id) = vm.world().net().users.ids.first() {
        close(vm, id);
    }
}

fn close(vm: &mut Machine, id: Id) {
    let world = vm.world_mut();
    let Some(mut connection) = world.net_mut().users.connections.remove(&id) else { return };
    world.net_mut().users.ids.remove(&id);
    tracing::debug!(peer = %connection.peer, fault = connection.fault.as_ref().map(tracing::field::display), "closed");
    role_mut(world, connection.user).connection = None;
    snoop(world, connection.user, None);
    let (reader, Net { ports, reactor, .. }) = (connection.reader.take(), world.net_mut());
    let traffic = &mut ports[connection.port].traffic;
    if let Some((link, reactor)) = connection.into_link(traffic).zip(reactor.as_mut()) {
        reactor.dismiss(link);
    }
    reader.into_iter().for_each(|reader| reader.release(vm));
}
