//! The ports that a game listens on, and a connection's way from one to the game.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use tokio_rustls::TlsAcceptor;

use super::link::{Stream, Traffic};
use super::reactor::{Event, Mailbox};
use super::users::Protocol;
use super::{Net, tls, web};
use crate::Error;
use crate::config::{Config, Port, PortKind, Text, Tls};
use crate::world::World;

/// How long a client may take over TLS's handshake, and again over its HTTP request.
pub(super) const HANDSHAKE: Duration = Duration::from_secs(15);
/// The descriptors that connections leave to files and sockets.
const SPARE_DESCRIPTORS: u64 = 128;

pub struct OpenPort {
    /// Its number is the real one, also where the config says 0.
    pub port: Port,
    pub traffic: Traffic,
    pub address: SocketAddr,
    tls: watch::Sender<Option<TlsAcceptor>>,
}

/// A client that is through its handshakes.
pub struct Arrival {
    pub stream: Stream,
    pub protocol: Protocol,
    pub peer: SocketAddr,
    /// An index into the open ports.
    pub port: usize,
    pub seat: OwnedSemaphorePermit,
}

/// What the task of one port needs.
struct Door {
    index: usize,
    kind: PortKind,
    tls: watch::Receiver<Option<TlsAcceptor>>,
    site: Arc<web::Site>,
    mailbox: Mailbox,
}

/// The address that ports and sockets are bound to.
pub fn own_address(config: &Config) -> io::Result<IpAddr> {
    match config.text(Text::MudIp) {
        "" => Ok(Ipv4Addr::UNSPECIFIED.into()),
        text => text.parse().map_err(|_| io::Error::other(format!("the mud ip '{text}' is not an IP address"))),
    }
}

/// Binds the config's ports. Clients wait there until the game is served.
pub fn open(World { layers, config, .. }: &mut World) -> Result<(), Error> {
    let net: &mut Net = layers.net.get_mut();
    let ip = own_address(config).map_err(|cause| Error::Setup("listen".into(), cause))?;
    let reactor = net.reactor().map_err(|cause| Error::Setup("listen".into(), cause))?;
    let (handle, mailbox) = (reactor.handle.clone(), reactor.mailbox.clone());
    let _context = handle.enter();
    let (seats, site) = (Arc::new(Semaphore::new(seats())), Arc::new(web::Site::new(config)));
    for (index, port) in config.ports.iter().enumerate().skip(net.ports.len()) {
        let (tls, certificate) = watch::channel(port.tls.as_ref().map(|files| acceptor(config, files)).transpose()?);
        let (listener, address) = listen(SocketAddr::new(ip, port.number))?;
        let door = Door { index, kind: port.kind, tls: certificate, site: site.clone(), mailbox: mailbox.clone() };
        let door = Arc::new(door);
        tokio::spawn(accept(listener, seats.clone(), move |stream, peer, seat| door.clone().admit(stream, peer, seat)));
        let port = Port { number: address.port(), ..port.clone() };
        net.ports.push(OpenPort { port, traffic: Traffic::default(), address, tls });
    }
    Ok(())
}

/// Answers Prometheus at `address`, and gives the address that was bound.
pub fn open_metrics(world: &mut World, address: SocketAddr) -> Result<SocketAddr, Error> {
    let reactor = world.net_mut().reactor().map_err(|cause| Error::Setup("listen".into(), cause))?;
    let (_context, mailbox) = (reactor.handle.enter(), reactor.mailbox.clone());
    let (listener, address) = listen(address)?;
    tokio::spawn(accept(listener, Arc::new(Semaphore::new(8)), move |stream, _, seat| {
        let answer = web::metrics::answer(Box::new(stream), mailbox.clone());
        async move { answer.await.map(|()| drop(seat)) }
    }));
    Ok(address)
}

impl OpenPort {
    /// Reads the port's certificate and key again, for the clients that come from now on.
    pub fn reload_tls(&self, config: &Config, files: &Tls) -> Result<(), Error> {
        self.tls.send_replace(Some(acceptor(config, files)?));
        Ok(())
    }
}

fn acceptor(config: &Config, files: &Tls) -> Result<TlsAcceptor, Error> {
    let read = |name| {
        let path = config.mudlib_path(name);
        fs::read(&path).map_err(|cause| Error::Setup(format!("read {}", path.display()), cause))
    };
    tls::acceptor(&read(&files.cert)?, &read(&files.key)?)
        .map_err(|cause| Error::Setup(format!("use {} and {}", files.cert.display(), files.key.display()), cause))
}

/// How many clients there is room for, once the process has taken all the descriptors that it may.
fn seats() -> usize {
    let (soft, hard) = getrlimit(Resource::RLIMIT_NOFILE).unwrap_or((1024, 1024));
    let limit = setrlimit(Resource::RLIMIT_NOFILE, hard, hard).map_or(soft, |()| hard).min(1 << 24);
    (limit - SPARE_DESCRIPTORS.min(limit / 2)) as usize
}

fn listen(address: SocketAddr) -> Result<(TcpListener, SocketAddr), Error> {
    let bind = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        // Clients inherit these. Output is batched already, and a peer that has vanished is found out in the end.
        socket.set_nodelay(true)?;
        socket.set_keepalive(true)?;
        // Telnet's Synch is two bytes, of which one is urgent. Without that one, the other would spoil the next line.
        socket2::SockRef::from(&socket).set_out_of_band_inline(true)?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        let bound = socket.local_addr()?;
        Ok((socket.listen(4096)?, bound))
    };
    bind().map_err(|cause| Error::Setup(format!("listen on {address}"), cause))
}

/// Has `greet` see to each client, as long as there is a seat for it.
async fn accept<F: Future<Output = io::Result<()>> + Send + 'static>(
    listener: TcpListener,
    seats: Arc<Semaphore>,
    greet: impl Fn(TcpStream, SocketAddr, OwnedSemaphorePermit) -> F,
) {
    while let Ok(seat) = seats.clone().acquire_owned().await {
        match listener.accept().await {
            Ok((stream, peer)) => {
                let greeting = greet(stream, SocketAddr::new(peer.ip().to_canonical(), peer.port()), seat);
                tokio::spawn(async move { greeting.await.map_err(|cause| tracing::debug!(%peer, %cause, "refused")) });
            }
            Err(cause) => {
                tracing::warn!(%cause, "cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(250)).await;
            }
        }
    }
}

impl Door {
    async fn admit(
        self: Arc<Self>,
        tcp: TcpStream,
        mut peer: SocketAddr,
        seat: OwnedSemaphorePermit,
    ) -> io::Result<()> {
        let tls = self.tls.borrow().clone();
        let stream: Stream = match tls {
            Some(tls) => Box::new(tokio::time::timeout(HANDSHAKE, Box::pin(tls.accept(tcp))).await??),
            None => Box::new(tcp),
        };
        let (stream, protocol) = match self.kind {
            PortKind::Telnet => (stream, Protocol::Telnet),
            PortKind::Ascii => (stream, Protocol::Ascii),
            PortKind::Binary => (stream, Protocol::Binary),
            PortKind::Mud => (stream, Protocol::Mud),
            PortKind::WebSocket => match Box::pin(self.site.answer(stream, &mut peer)).await? {
                Some(player) => player,
                None => return Ok(()),
            },
        };
        self.mailbox.post(Event::Arrived(Box::new(Arrival { stream, protocol, peer, port: self.index, seat })));
        Ok(())
    }
}
