//! The sockets that LPC opens: who owns each, and which functions hear of it.

mod failure;
mod socket;

use std::net::SocketAddr;
use std::os::fd::OwnedFd;
use std::process::Command;
use std::task::{Poll, Waker};

use hauki_interp::{Machine, Oid, Result, Value};
use rustls::pki_types::ServerName;
use tokio_rustls::TlsConnector;

pub use super::tls::acceptor;
pub use failure::{Failure, describe};
pub use socket::{Mode, Socket};

use super::link::Traffic;
use super::reactor::Token;
use super::{Net, tls};
use crate::formats::save::restore_value;
use crate::world::callbacks::Callback;
use crate::world::{Hosted, evaluation};
use socket::{Data, News};

const MAX_SOCKETS: usize = 10_000;

/// A socket's three callbacks.
#[derive(Clone, Copy)]
pub enum Occasion {
    /// Data has come, or a caller.
    Read,
    Write,
    Close,
}

pub struct Entry {
    pub socket: Socket,
    pub owner: Oid,
    /// By [`Occasion`].
    pub callbacks: [Option<Callback>; 3],
    pub tls: TlsOptions,
    /// Who may acquire it, while it is being released.
    pub heir: Option<Oid>,
}

#[derive(Default)]
pub struct TlsOptions {
    pub trusts_anyone: bool,
    pub host_name: String,
    pub certificate: String,
    pub key: String,
}

#[derive(Default)]
pub struct Sockets {
    /// By descriptor.
    entries: Vec<Option<Box<Entry>>>,
    pub traffic: Traffic,
    /// The one that trusts the system's authorities, which are slow to read.
    connector: Option<TlsConnector>,
}

impl Sockets {
    pub fn all(&self) -> impl Iterator<Item = Option<&Entry>> {
        self.entries.iter().map(Option::as_deref)
    }

    pub fn get(&self, descriptor: usize) -> Result<&Entry, Failure> {
        self.entries.get(descriptor).ok_or(Failure::Range)?.as_deref().ok_or(Failure::Closed)
    }

    pub fn get_mut(&mut self, descriptor: usize) -> Result<&mut Entry, Failure> {
        self.entries.get_mut(descriptor).ok_or(Failure::Range)?.as_deref_mut().ok_or(Failure::Closed)
    }
}

impl Net {
    /// Lets `act` work on a socket.
    pub fn with_socket<T>(
        &mut self,
        descriptor: usize,
        act: impl FnOnce(&mut Socket, &mut Traffic) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let Sockets { entries, traffic, .. } = &mut self.sockets;
        let entry = entries.get_mut(descriptor).and_then(Option::as_mut).ok_or(Failure::Closed)?;
        let _context = self.reactor.as_ref().map(|reactor| reactor.handle.enter());
        act(&mut entry.socket, traffic)
    }

    /// What a TLS socket needs to connect to `address`.
    pub fn tls_client(
        &mut self,
        descriptor: usize,
        address: SocketAddr,
    ) -> Result<Option<(TlsConnector, ServerName<'static>)>, Failure> {
        let Entry { socket, tls: options, .. } = self.sockets.get(descriptor)?;
        let name = match options.host_name.clone() {
            _ if !socket.mode.is_tls() => return Ok(None),
            name if name.is_empty() => address.ip().into(),
            name => name.try_into().map_err(|_| Failure::BadAddress)?,
        };
        let connector = match (options.trusts_anyone, &mut self.sockets.connector) {
            (true, _) => tls::connector(false),
            (false, Some(connector)) => Ok(connector.clone()),
            (false, unset) => tls::connector(true).inspect(|connector| *unset = Some(connector.clone())),
        };
        Ok(Some((connector.map_err(|_| Failure::Connect)?, name)))
    }
}

/// Gives the current object the lowest descriptor that is free, for the socket that `make` makes of a waker.
fn add(vm: &mut Machine, make: impl FnOnce(&mut Net, Waker) -> Result<Socket, Failure>) -> Result<usize, Failure> {
    let owner = vm.this_object().ok_or(Failure::Security)?;
    let world = vm.world_mut();
    let descriptor = world.net().sockets.all().take_while(Option::is_some).count();
    if descriptor >= MAX_SOCKETS {
        return Err(Failure::NoSockets);
    }
    let waker = world.net_mut().reactor().map_err(|_| Failure::Socket)?.waker(Token::Socket(descriptor));
    let socket = make(world.net_mut(), waker)?;
    let entries = &mut world.net_mut().sockets.entries;
    entries.resize_with(entries.len().max(descriptor + 1), || None);
    let entry = Entry { socket, owner, callbacks: Default::default(), tls: TlsOptions::default(), heir: None };
    entries[descriptor] = Some(Box::new(entry));
    world.objects[owner].extra_mut().has_had_sockets = true;
    Ok(descriptor)
}

pub fn create(vm: &mut Machine, mode: Mode) -> Result<usize, Failure> {
    add(vm, |_, waker| Ok(Socket::new(mode, waker)))
}

pub fn accept(vm: &mut Machine, listener: usize) -> Result<usize, Failure> {
    add(vm, |net, waker| net.with_socket(listener, |socket, _| socket.accept(waker)))
}

/// Starts a program, and gives a socket to its standard input, output and error.
pub fn spawn(vm: &mut Machine, command: Command) -> Result<usize, Failure> {
    let program = command.get_program().display().to_string();
    let start = |net: &mut Net| {
        let _context = net.reactor()?.handle.enter();
        let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
        let end = || theirs.try_clone().map(OwnedFd::from);
        // tokio reaps the child.
        tokio::process::Command::from(command).stdin(end()?).stdout(end()?).stderr(end()?).spawn()?;
        ours.set_nonblocking(true)?;
        tokio::net::UnixStream::from_std(ours)
    };
    add(vm, |net, waker| {
        let stream = start(net).inspect_err(|cause| tracing::warn!("cannot start {program}: {cause}"));
        let mut socket = Socket::new(Mode::Stream, waker);
        socket.open(Box::new(stream.map_err(|_| Failure::Socket)?));
        Ok(socket)
    })
}

pub fn set_callback(vm: &mut Machine, descriptor: usize, occasion: Occasion, callback: Option<Callback>) {
    let old = match vm.world_mut().net_mut().sockets.get_mut(descriptor) {
        Ok(entry) => std::mem::replace(&mut entry.callbacks[occasion as usize], callback),
        Err(_) => callback,
    };
    old.into_iter().for_each(|callback| callback.release(vm));
}

/// Frees a descriptor. What has been written is still sent.
pub fn close(vm: &mut Machine, descriptor: usize) {
    end(vm.world_mut().net_mut(), descriptor);
    if let Some(entry) = vm.world_mut().net_mut().sockets.entries.get_mut(descriptor).and_then(Option::take) {
        entry.callbacks.into_iter().flatten().for_each(|callback| callback.release(vm));
    }
}

pub fn close_all(vm: &mut Machine, is_owner: impl Fn(Oid) -> bool) {
    for descriptor in 0..vm.world().net().sockets.entries.len() {
        if vm.world().net().sockets.get(descriptor).is_ok_and(|entry| is_owner(entry.owner)) {
            close(vm, descriptor);
        }
    }
}

fn end(net: &mut Net, descriptor: usize) {
    let link = net.sockets.get_mut(descriptor).ok().and_then(|entry| entry.socket.end());
    if let Some((link, reactor)) = link.zip(net.reactor.as_mut()) {
        reactor.dismiss(link);
    }
}

/// As LPC writes it: `127.0.0.1 23`.
pub fn show_address(address: SocketAddr) -> String {
    format!("{} {}", address.ip().to_canonical(), address.port())
}

/// Tells a socket's owner one piece of news, if there is any.
pub(super) fn attend(vm: &mut Machine, descriptor: usize) {
    let net = vm.world_mut().net_mut();
    let Ok(Poll::Ready(Some(news))) = net.with_socket(descriptor, |socket, traffic| Ok(socket.poll(traffic))) else {
        return;
    };
    let occasion = match news {
        News::Caller | News::Data(..) => Occasion::Read,
        News::Writable => Occasion::Write,
        News::Ended => Occasion::Close,
    };
    if let News::Ended = news {
        end(net, descriptor);
    }
    evaluation::run(vm, |vm| {
        let entry = vm.world().net().sockets.get(descriptor).ok();
        let Some(callback) = entry.and_then(|entry| entry.callbacks[occasion as usize].as_ref()) else { return Ok(()) };
        let (callback, mut args) = (callback.lend(vm), vec![vm.new_int(descriptor as i64)]);
        if let News::Data(data, sender) = news {
            args.push(value_of(vm, data)?);
            args.extend(sender.map(|sender| vm.new_string(&show_address(sender))).transpose()?);
        }
        callback.call(vm, &args).map(drop)
    });
    if vm.world().net().sockets.get(descriptor).is_ok_and(|entry| entry.socket.has_ended()) {
        close(vm, descriptor);
    }
}

fn value_of(vm: &mut Machine, data: Data) -> Result<Value> {
    match data {
        Data::Text(text) => vm.new_string(&text),
        Data::Bytes(bytes) => vm.new_buffer(&bytes),
        Data::Saved(text) => restore_value(vm, &text),
    }
}
