//! One client: what it has sent, what it is to be sent, and how.

use std::mem::MaybeUninit;
use std::net::SocketAddr;
use std::task::Poll;
use std::time::Instant;

use hauki_interp::Oid;
use tokio::io::ReadBuf;

use super::input::Input;
use crate::formats::Codec;
use crate::net::link::{Link, Traffic};
use crate::net::telnet::{self, Notice, Side, Telnet};
use crate::world::callbacks::Callback;

/// With this much output unsent, a client's commands wait until it has read some.
const CONGESTED: usize = 1 << 16;
/// With this much, it is dropped.
const MAX_BACKLOG: usize = 1 << 22;
/// The most that is read from one client in one turn.
const READ_SIZE: usize = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Protocol {
    Telnet,
    /// Telnet in WebSocket frames, which is not offered compression.
    WebTelnet,
    /// Commands and prompts, without telnet.
    WebText,
    /// Lines, for `process_input()` alone.
    Ascii,
    Binary,
    /// LPC values.
    Mud,
}

/// How the next input is typed.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Mode {
    pub is_hidden: bool,
    pub by_key: bool,
    /// A leading `!` does not make a command of it.
    pub is_literal: bool,
}

pub struct Connection {
    pub user: Oid,
    pub peer: SocketAddr,
    pub host_name: Option<Box<str>>,
    /// An index into the open ports.
    pub port: usize,
    pub codec: Codec,
    pub last_input: Instant,
    /// What `input_to` or `get_char` has asked for the next input.
    pub reader: Option<Callback>,
    pub mode: Mode,
    pub snooper: Option<Oid>,
    pub(super) protocol: Protocol,
    pub(super) input: Input,
    /// Those that the game has yet to hear of.
    pub(super) notices: Vec<Notice>,
    /// Why nothing more can be sent or received.
    pub(super) fault: Option<std::io::Error>,
    pub(super) is_leaving: bool,
    pub(super) is_waiting: bool,
    pub(super) is_written_to: bool,
    /// The mode that the client has been asked for.
    announced: Mode,
    telnet: Option<Telnet>,
    link: Link,
}

impl Connection {
    pub(super) fn new(user: Oid, link: Link, protocol: Protocol, peer: SocketAddr, port: usize) -> Self {
        Self {
            user,
            peer,
            host_name: None,
            port,
            codec: Codec::UTF_8,
            last_input: Instant::now(),
            reader: None,
            mode: Mode::default(),
            snooper: None,
            protocol,
            input: Input::default(),
            notices: Vec::new(),
            fault: None,
            is_leaving: false,
            is_waiting: false,
            is_written_to: false,
            announced: Mode::default(),
            telnet: matches!(protocol, Protocol::Telnet | Protocol::WebTelnet).then(Telnet::default),
            link,
        }
    }

    pub fn has(&self, option: u8) -> bool {
        self.telnet.as_ref().is_some_and(|telnet| telnet.has(option))
    }

    /// Lets `act` speak telnet, if the client does.
    pub fn with_telnet(&mut self, act: impl FnOnce(&mut Telnet, &mut Vec<u8>)) {
        if let Some(telnet) = &mut self.telnet {
            act(telnet, &mut self.link.output);
        }
    }

    pub fn subnegotiate(&mut self, option: u8, payload: &[u8]) {
        self.with_telnet(|telnet, wire| telnet.subnegotiate(option, payload, wire));
    }

    pub fn request(&mut self, side: Side, option: u8, on: bool) {
        self.with_telnet(|telnet, wire| telnet.request(side, option, on, wire));
    }

    pub fn send_text(&mut self, text: &str) {
        self.send_bytes(&self.codec.encode(text));
    }

    pub fn send_bytes(&mut self, bytes: &[u8]) {
        match &mut self.telnet {
            Some(telnet) => telnet.send_text(bytes, &mut self.link.output),
            None => self.link.output.extend_from_slice(bytes),
        }
    }

    /// Tells the client of a change of [`Self::mode`].
    pub fn announce_mode(&mut self) {
        let (new, old) = (self.mode, std::mem::replace(&mut self.announced, self.mode));
        // A server that "will echo" and then does not, hides the input.
        if new.is_hidden != old.is_hidden {
            self.request(Side::Server, telnet::ECHO, new.is_hidden);
        }
        if new.by_key != old.by_key {
            self.request(Side::Server, telnet::SUPPRESS_GO_AHEAD, new.by_key);
        }
    }

    pub(super) fn is_congested(&self) -> bool {
        self.backlog() > CONGESTED
    }

    fn backlog(&self) -> usize {
        self.link.backlog() + self.telnet.as_ref().map_or(0, Telnet::held_back)
    }

    /// Sends what can be sent without waiting.
    pub(super) fn flush(&mut self, traffic: &mut Traffic) {
        if self.fault.is_none() {
            self.with_telnet(Telnet::flush);
            self.fault = match self.link.flush(traffic) {
                Poll::Ready(result) => result.err(),
                Poll::Pending => (self.backlog() > MAX_BACKLOG).then(|| std::io::Error::other("it does not read")),
            };
        }
        if self.fault.is_some() {
            self.telnet = None;
            self.link.discard();
        }
    }

    /// Reads once. `None` if nothing has come, and then the loop is woken when something does.
    pub(super) fn read(&mut self, traffic: &mut Traffic) -> Option<std::io::Result<()>> {
        let mut space = [MaybeUninit::uninit(); READ_SIZE];
        let mut buffer = ReadBuf::uninit(&mut space);
        let Poll::Ready(result) = self.link.read(&mut buffer, traffic) else { return None };
        match &mut self.telnet {
            Some(telnet) => {
                telnet.receive(buffer.filled(), &mut self.input.bytes, &mut self.notices, &mut self.link.output)
            }
            None => self.input.bytes.extend_from_slice(buffer.filled()),
        }
        Some(result)
    }

    /// The link, with the last words in it, unless it is broken.
    pub(super) fn into_link(mut self, traffic: &mut Traffic) -> Option<Link> {
        self.with_telnet(Telnet::end_compression);
        self.flush(traffic);
        self.fault.is_none().then_some(self.link)
    }
}
