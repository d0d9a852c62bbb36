//! Fair shares: in a round each client gets one read and one command, and then its answer.

use std::time::{Duration, Instant};

use hauki_interp::Machine;

use super::connection::{Connection, Protocol};
use super::input::{MAX_LINE, TooLong};
use super::{Id, commands, disconnect, protocols, user_of};
use crate::net::Net;
use crate::world::{Hosted, evaluation};

/// A round that takes longer is broken off, so that output and timers do not wait for a crowd.
const ROUND: Duration = Duration::from_millis(20);

/// A write costs more than most commands do. So while more than this many clients have output that they have not asked
/// for, it is gathered for [`broadcast_period`].
const CROWD: usize = 4;
/// How many telnet notices a client gets heard in one turn. Each may run LPC.
const NOTICES: usize = 16;

pub enum Received {
    Line(String),
    Key(String),
    /// For `process_input()` alone, as are the two that follow.
    Text(String),
    Bytes(Vec<u8>),
    Message(String),
}

#[derive(Default)]
pub struct Rounds {
    /// Who has had a turn in this one.
    served: Vec<Id>,
    last_broadcast: Option<Instant>,
}

impl Rounds {
    /// Gives the time by which it must be called again.
    pub fn run(&mut self, vm: &mut Machine) -> Option<Duration> {
        let (started, count) = (Instant::now(), vm.world().net().users.waiting.len());
        while self.served.len() < count
            && (self.served.is_empty() || started.elapsed() < ROUND)
            && let Some(id) = vm.world_mut().net_mut().users.waiting.pop_front()
        {
            take_turn(vm, id);
            self.served.push(id);
        }
        let net = vm.world_mut().net_mut();
        self.served.drain(..).for_each(|id| net.flush(id));
        let listeners = net.users.written_to.len();
        let (is_crowd, period) = (listeners > CROWD, broadcast_period(listeners));
        let pause = self.last_broadcast.filter(|_| is_crowd).and_then(|last| period.checked_sub(last.elapsed()));
        if pause.is_none() {
            net.flush_all();
            self.last_broadcast = is_crowd.then(Instant::now).or(self.last_broadcast);
        }
        if net.users.waiting.is_empty() { pause } else { Some(Duration::ZERO) }
    }
}

/// It grows with the crowd, so that writing to all of it stays a small share of the time.
fn broadcast_period(listeners: usize) -> Duration {
    Duration::from_millis((listeners as u64 / 3).clamp(20, 100))
}

fn take_turn(vm: &mut Machine, id: Id) {
    // It may have been woken because it can be written to again.
    let Some(connection) = vm.world_mut().net_mut().writable(id) else { return };
    connection.is_waiting = false;
    if connection.fault.is_some() {
        return hang_up(vm, id);
    }
    if connection.is_congested() {
        return;
    }
    // Nothing more is read while something is at hand, which leaves a flood with its sender.
    if !attend(vm, id) {
        if !read(vm, id) {
            return;
        }
        attend(vm, id);
    }
    // Looking for more costs no system call, and saves a client that is done a whole turn.
    let is_drained = |connection: &mut Connection| connection.input.bytes.is_empty() && connection.notices.is_empty();
    if !vm.world_mut().net_mut().users.get_mut(id).is_some_and(is_drained) || read(vm, id) {
        vm.world_mut().net_mut().users.wake(id);
    }
}

/// Sees to some notices, or else to one command, and says whether there was either.
fn attend(vm: &mut Machine, id: Id) -> bool {
    let Some(connection) = vm.world_mut().net_mut().users.get_mut(id) else { return false };
    if !connection.notices.is_empty() {
        let later = connection.notices.split_off(connection.notices.len().min(NOTICES));
        let now = std::mem::replace(&mut connection.notices, later);
        now.into_iter().for_each(|notice| protocols::heed(vm, id, notice));
        return true;
    }
    let Some(received) = next(connection) else { return false };
    vm.world_mut().activity.commands.add(1);
    commands::perform(vm, id, received);
    true
}

/// Reads once, and says whether anything came.
fn read(vm: &mut Machine, id: Id) -> bool {
    let Net { users, ports, .. } = vm.world_mut().net_mut();
    let result = users.get_mut(id).and_then(|each| each.read(&mut ports[each.port].traffic));
    if let Some(Err(_)) = result {
        hang_up(vm, id);
    }
    result.is_some()
}

fn next(connection: &mut Connection) -> Option<Received> {
    let Connection { input, codec, .. } = connection;
    let found = match connection.protocol {
        Protocol::Binary => Ok(Received::Bytes(input.everything()?)),
        Protocol::Mud => input.message()?.map(Received::Message),
        Protocol::Ascii => input.line(*codec)?.map(Received::Text),
        _ if connection.mode.by_key && connection.reader.is_some() => Ok(Received::Key(input.key(*codec)?)),
        _ => input.line(*codec)?.map(Received::Line),
    };
    match found {
        Ok(received) => Some(received),
        Err(TooLong) if connection.protocol == Protocol::Mud => {
            connection.fault = Some(std::io::Error::other("its message is too long"));
            None
        }
        Err(TooLong) => {
            connection.send_text(&format!("A line of more than {MAX_LINE} bytes was ignored.\n"));
            next(connection)
        }
    }
}

fn hang_up(vm: &mut Machine, id: Id) {
    if let Some(user) = user_of(vm, id) {
        evaluation::run(vm, |vm| disconnect(vm, user));
    }
}
