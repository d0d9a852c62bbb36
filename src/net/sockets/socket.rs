//! One socket of LPC, from its creation to its end. Nothing here runs LPC.

use std::io;
use std::mem::MaybeUninit;
use std::net::SocketAddr;
use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};

use rustls::pki_types::ServerName;
use socket2::{Domain, SockRef, Type};
use tokio::io::ReadBuf;
use tokio::net::{TcpListener, TcpStream, UdpSocket};
use tokio::time::timeout;
use tokio_rustls::{TlsAcceptor, TlsConnector};

use super::Failure;
use crate::net::link::{Link, Stream, Traffic};
use crate::net::ports::HANDSHAKE;
use crate::net::users::Input;

/// The most that one call of a read callback gets from a stream.
const READ_SIZE: usize = 1 << 14;

/// Numbered as in `socket.h`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Mud,
    Stream,
    Datagram,
    StreamBinary,
    DatagramBinary,
    Tls,
    TlsBinary,
}

impl Mode {
    pub fn numbered(number: i64) -> Option<Self> {
        use Mode::*;
        [Mud, Stream, Datagram, StreamBinary, DatagramBinary, Tls, TlsBinary]
            .get(usize::try_from(number).ok()?)
            .copied()
    }

    pub fn name(self) -> &'static str {
        ["MUD", "STREAM", "DATAGRAM", "STREAM", "DATAGRAM", "STREAM_TLS", "STREAM_TLS_BINARY"][self as usize]
    }

    pub fn is_datagram(self) -> bool {
        matches!(self, Self::Datagram | Self::DatagramBinary)
    }

    pub fn is_tls(self) -> bool {
        matches!(self, Self::Tls | Self::TlsBinary)
    }

    fn is_binary(self) -> bool {
        matches!(self, Self::StreamBinary | Self::DatagramBinary | Self::TlsBinary)
    }
}

enum State {
    Unbound,
    Bound(socket2::Socket),
    Datagram(UdpSocket),
    /// `caller` has been announced, and waits for `socket_accept`.
    Listening {
        listener: TcpListener,
        tls: Option<TlsAcceptor>,
        caller: Option<io::Result<TcpStream>>,
    },
    Opening(Pin<Box<dyn Future<Output = io::Result<Stream>> + Send>>),
    Open {
        link: Link,
        input: Input,
        is_blocked: bool,
    },
    /// Its owner is being told that the other end has gone.
    Ended,
}

pub enum Data {
    Text(String),
    Bytes(Vec<u8>),
    /// A value, as `save_variable` writes it.
    Saved(String),
}

/// What a socket has to tell its owner.
pub enum News {
    Caller,
    Data(Data, Option<SocketAddr>),
    Writable,
    Ended,
}

/// Its methods must be called in the runtime's context.
pub struct Socket {
    pub mode: Mode,
    pub local: Option<SocketAddr>,
    pub remote: Option<SocketAddr>,
    state: State,
    /// Rings when it may have news.
    waker: Waker,
    is_rung: bool,
}

fn create(address: SocketAddr, kind: Type) -> Result<socket2::Socket, Failure> {
    let socket = socket2::Socket::new(Domain::for_address(address), kind, None).map_err(|_| Failure::Socket)?;
    // For datagrams, reuse would let two sockets share a port.
    let prepared = socket.set_nonblocking(true).and_then(|()| socket.set_reuse_address(kind == Type::STREAM));
    prepared.map(|()| socket).map_err(|_| Failure::Socket)
}

fn local_address(socket: &socket2::Socket) -> Option<SocketAddr> {
    socket.local_addr().ok()?.as_socket()
}

impl Socket {
    pub(super) fn new(mode: Mode, waker: Waker) -> Self {
        Self { mode, local: None, remote: None, state: State::Unbound, waker, is_rung: false }
    }

    pub fn state_name(&self) -> &'static str {
        match self.state {
            State::Unbound => "UNBOUND",
            State::Bound(_) | State::Datagram(_) => "BOUND",
            State::Listening { .. } => "LISTEN",
            State::Opening(_) | State::Open { .. } => "DATA_XFER",
            State::Ended => "CLOSING",
        }
    }

    fn enter(&mut self, state: State) {
        self.state = state;
        self.ring();
    }

    /// Asks to be polled again: once, however often it is asked.
    fn ring(&mut self) {
        if !std::mem::replace(&mut self.is_rung, true) {
            self.waker.wake_by_ref();
        }
    }

    pub(super) fn open(&mut self, stream: Stream) {
        let link = Link::new(stream, self.waker.clone(), None);
        self.enter(State::Open { link, input: Input::default(), is_blocked: false });
    }

    pub fn bind(&mut self, address: SocketAddr) -> Result<(), Failure> {
        let State::Unbound = self.state else { return Err(Failure::IsBound) };
        let socket = create(address, if self.mode.is_datagram() { Type::DGRAM } else { Type::STREAM })?;
        socket.bind(&address.into()).map_err(|cause| match cause.kind() {
            io::ErrorKind::AddrInUse => Failure::AddressInUse,
            _ => Failure::Bind,
        })?;
        self.local = local_address(&socket);
        self.enter(match self.mode.is_datagram() {
            true => State::Datagram(UdpSocket::from_std(socket.into()).map_err(|_| Failure::Bind)?),
            false => State::Bound(socket),
        });
        Ok(())
    }

    pub fn listen(&mut self, tls: Option<TlsAcceptor>) -> Result<(), Failure> {
        let socket = match &self.state {
            _ if self.mode.is_datagram() => return Err(Failure::Mode),
            State::Unbound => return Err(Failure::NoAddress),
            State::Bound(socket) => socket,
            _ => return Err(Failure::IsConnected),
        };
        let listener = socket.listen(128).and_then(|()| TcpListener::from_std(socket.try_clone()?.into()));
        self.enter(State::Listening { listener: listener.map_err(|_| Failure::Listen)?, tls, caller: None });
        Ok(())
    }

    /// Gives the first caller a socket, which rings `waker`.
    pub(super) fn accept(&mut self, waker: Waker) -> Result<Self, Failure> {
        let State::Listening { listener, tls, caller } = &mut self.state else {
            return Err(if self.mode.is_datagram() { Failure::Mode } else { Failure::NotListening });
        };
        let stream = caller.take().unwrap_or_else(|| {
            let (stream, _) = SockRef::from(&*listener).accept()?;
            stream.set_nonblocking(true).and_then(|()| TcpStream::from_std(stream.into()))
        });
        let tls = tls.clone();
        self.ring();
        let stream = stream.map_err(|cause| match cause.kind() {
            io::ErrorKind::WouldBlock => Failure::WouldBlock,
            _ => Failure::Accept,
        })?;
        stream.set_nodelay(true).ok();
        let (local, remote) = (stream.local_addr().ok(), stream.peer_addr().ok());
        let mut socket = Self { local, remote, ..Self::new(self.mode, waker) };
        match tls {
            None => socket.open(Box::new(stream)),
            Some(tls) => socket.enter(State::Opening(Box::pin(async move {
                Ok(Box::new(timeout(HANDSHAKE, tls.accept(stream)).await??) as Stream)
            }))),
        }
        Ok(socket)
    }

    pub fn connect(&mut self, to: SocketAddr, tls: Option<(TlsConnector, ServerName<'static>)>) -> Result<(), Failure> {
        let socket = match &self.state {
            _ if self.mode.is_datagram() => return Err(Failure::Mode),
            State::Unbound => create(to, Type::STREAM)?,
            State::Bound(socket) => socket.try_clone().map_err(|_| Failure::Socket)?,
            State::Listening { .. } => return Err(Failure::IsListening),
            _ => return Err(Failure::IsConnected),
        };
        match socket.connect(&to.into()) {
            Err(cause) if cause.kind() == io::ErrorKind::ConnectionRefused => return Err(Failure::Refused),
            Err(cause) if cause.raw_os_error() != Some(nix::libc::EINPROGRESS) => return Err(Failure::Connect),
            _ => (self.local, self.remote) = (local_address(&socket), Some(to)),
        }
        let stream = TcpStream::from_std(socket.into()).map_err(|_| Failure::Connect)?;
        self.enter(State::Opening(Box::pin(async move {
            stream.writable().await?;
            stream.take_error()?.map_or_else(|| stream.set_nodelay(true), Err)?;
            let Some((tls, name)) = tls else { return Ok(Box::new(stream) as Stream) };
            Ok(Box::new(timeout(HANDSHAKE, tls.connect(name, stream)).await??))
        })));
        Ok(())
    }

    /// What cannot be sent at once is kept, and nothing more is taken until it has gone.
    pub fn write(&mut self, bytes: Vec<u8>, traffic: &mut Traffic) -> Result<(), Failure> {
        let (link, is_blocked) = match &mut self.state {
            State::Opening(_) | State::Open { is_blocked: true, .. } => return Err(Failure::Already),
            State::Open { link, is_blocked, .. } => (link, is_blocked),
            _ => return Err(Failure::NotConnected),
        };
        link.discard();
        link.output = bytes;
        let Poll::Ready(result) = link.flush(traffic) else {
            *is_blocked = true;
            return Err(Failure::Callback);
        };
        result.map_err(|_| Failure::Send)
    }

    pub fn send_to(&mut self, bytes: &[u8], to: SocketAddr, traffic: &mut Traffic) -> Result<(), Failure> {
        if let State::Unbound = self.state {
            let anywhere = if to.is_ipv4() { [0u8; 4].into() } else { [0u8; 16].into() };
            self.bind(SocketAddr::new(anywhere, 0))?;
        }
        let State::Datagram(socket) = &self.state else { return Err(Failure::Mode) };
        let size = SockRef::from(socket).send_to(bytes, &to.into()).map_err(|_| Failure::SendTo)?;
        traffic.outgoing.count(size);
        Ok(())
    }

    /// The next piece of news. Either way, the waker rings when there may be another.
    pub(super) fn poll(&mut self, traffic: &mut Traffic) -> Poll<Option<News>> {
        self.is_rung = false;
        let news = ready!(self.step(traffic));
        self.ring();
        Poll::Ready(news)
    }

    fn step(&mut self, traffic: &mut Traffic) -> Poll<Option<News>> {
        let context = &mut Context::from_waker(&self.waker);
        Poll::Ready(match &mut self.state {
            State::Listening { listener, caller: caller @ None, .. } => {
                *caller = Some(ready!(listener.poll_accept(context)).map(|(stream, _)| stream));
                Some(News::Caller)
            }
            State::Datagram(socket) => {
                let mut space = [MaybeUninit::uninit(); 1 << 16];
                let mut buffer = ReadBuf::uninit(&mut space);
                ready!(socket.poll_recv_from(context, &mut buffer)).ok().map(|sender| {
                    traffic.incoming.count(buffer.filled().len());
                    let data = match self.mode.is_binary() {
                        true => Data::Bytes(buffer.filled().into()),
                        false => Data::Text(String::from_utf8_lossy(buffer.filled()).into()),
                    };
                    News::Data(data, Some(sender))
                })
            }
            State::Opening(handshake) => Some(match ready!(handshake.as_mut().poll(context)) {
                Ok(stream) => {
                    self.open(stream);
                    News::Writable
                }
                Err(cause) => {
                    tracing::debug!(remote = ?self.remote, %cause, "a socket did not connect");
                    News::Ended
                }
            }),
            State::Open { link, input, is_blocked } => {
                if *is_blocked && let Poll::Ready(result) = link.flush(traffic) {
                    *is_blocked = false;
                    return Poll::Ready(Some(result.map_or(News::Ended, |()| News::Writable)));
                }
                if let news @ Some(_) = cut(self.mode, input) {
                    return Poll::Ready(news);
                }
                let mut space = [MaybeUninit::uninit(); READ_SIZE];
                let mut buffer = ReadBuf::uninit(&mut space);
                let result = ready!(link.read(&mut buffer, traffic));
                input.bytes.extend_from_slice(buffer.filled());
                result.map_or(Some(News::Ended), |()| cut(self.mode, input))
            }
            _ => return Poll::Pending,
        })
    }

    pub(super) fn has_ended(&self) -> bool {
        matches!(self.state, State::Ended)
    }

    /// Gives the link, if it has one, to be closed in good order.
    pub(super) fn end(&mut self) -> Option<Link> {
        match std::mem::replace(&mut self.state, State::Ended) {
            State::Open { link, .. } => Some(link),
            _ => None,
        }
    }
}

/// What is whole of a stream's input.
fn cut(mode: Mode, input: &mut Input) -> Option<News> {
    let data = match mode {
        Mode::Mud => match input.message()? {
            Ok(text) => Data::Saved(text),
            Err(_) => return Some(News::Ended),
        },
        _ if mode.is_binary() => Data::Bytes(input.everything()?),
        _ => Data::Text(input.text()?),
    };
    Some(News::Data(data, None))
}
