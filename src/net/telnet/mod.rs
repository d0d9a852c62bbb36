//! The telnet protocol (RFC 854), as a state machine that does no I/O.

mod options;

use flate2::{Compress, Compression, FlushCompress};

pub use options::Side;
use options::{Options, Outcome};

pub const SE: u8 = 240;
pub const NOP: u8 = 241;
const AYT: u8 = 246;
const ERASE_CHARACTER: u8 = 247;
const ERASE_LINE: u8 = 248;
pub const GA: u8 = 249;
pub const SB: u8 = 250;
const WILL: u8 = 251;
const WONT: u8 = 252;
const DO: u8 = 253;
const DONT: u8 = 254;
pub const IAC: u8 = 255;

pub const ECHO: u8 = 1;
pub const SUPPRESS_GO_AHEAD: u8 = 3;
const TIMING_MARK: u8 = 6;
pub const TERMINAL_TYPE: u8 = 24;
pub const WINDOW_SIZE: u8 = 31;
pub const NEW_ENVIRON: u8 = 39;
pub const CHARSET: u8 = 42;
pub const MSDP: u8 = 69;
pub const MSSP: u8 = 70;
pub const MCCP2: u8 = 86;
pub const MSP: u8 = 90;
pub const MXP: u8 = 91;
pub const ZMP: u8 = 93;
pub const GMCP: u8 = 201;

/// A longer subnegotiation is skipped.
const MAX_SUBNEGOTIATION: usize = 1 << 16;

/// What a client has said apart from text.
#[derive(Debug, PartialEq, Eq)]
pub enum Notice {
    Enabled(u8),
    Subnegotiation(u8, Vec<u8>),
}

#[derive(Clone, Copy, Default)]
enum State {
    #[default]
    Text,
    Command,
    Option(u8),
    Payload,
    PayloadCommand,
}

#[derive(Default)]
pub struct Telnet {
    state: State,
    options: Options,
    /// The option, and what has come of its subnegotiation.
    payload: Vec<u8>,
    /// The client has sent a command, so it will not show ours as text.
    is_spoken: bool,
    /// What is yet to be compressed.
    plain: Vec<u8>,
    compressor: Option<Box<Compress>>,
}

impl Telnet {
    /// Sorts what has arrived into `text` and `notices`. Answers go to `wire`, as with all methods.
    pub fn receive(&mut self, mut bytes: &[u8], text: &mut Vec<u8>, notices: &mut Vec<Notice>, wire: &mut Vec<u8>) {
        loop {
            if let State::Text = self.state {
                let (plain, rest) = bytes.split_at(memchr::memchr(IAC, bytes).unwrap_or(bytes.len()));
                text.extend_from_slice(plain);
                bytes = rest;
            }
            let Some(&byte) = bytes.split_off_first() else { return };
            self.state = match (self.state, byte) {
                (State::Text, _) => State::Command,
                (State::Option(verb), option) => {
                    self.negotiate(verb, option, notices, wire);
                    State::Text
                }
                (State::Payload, IAC) => State::PayloadCommand,
                (State::Payload, _) | (State::PayloadCommand, IAC) => {
                    if self.payload.len() <= MAX_SUBNEGOTIATION {
                        self.payload.push(byte);
                    }
                    State::Payload
                }
                (State::PayloadCommand, SE) => {
                    let mut payload = std::mem::take(&mut self.payload);
                    if (1..=MAX_SUBNEGOTIATION).contains(&payload.len()) {
                        notices.push(Notice::Subnegotiation(payload.remove(0), payload));
                    }
                    State::Text
                }
                // A command in a subnegotiation breaks that off.
                (State::Command | State::PayloadCommand, _) => self.obey(byte, text, wire),
            };
        }
    }

    fn obey(&mut self, command: u8, text: &mut Vec<u8>, wire: &mut Vec<u8>) -> State {
        self.payload = Vec::new();
        match command {
            WILL..=DONT => return State::Option(command),
            SB => return State::Payload,
            IAC => text.push(IAC),
            ERASE_CHARACTER => text.push(0x08),
            ERASE_LINE => text.truncate(memchr::memrchr2(b'\r', b'\n', text).map_or(0, |end| end + 1)),
            AYT => self.send_text(b"\n[-Yes-]\n", wire),
            _ => {}
        }
        State::Text
    }

    fn negotiate(&mut self, verb: u8, option: u8, notices: &mut Vec<Notice>, wire: &mut Vec<u8>) {
        self.is_spoken = true;
        if (verb, option) == (DO, TIMING_MARK) {
            // A client discards output after an interrupt, until it gets this.
            return self.send_raw(&[IAC, WILL, TIMING_MARK], wire);
        }
        let side = if verb >= DO { Side::Server } else { Side::Client };
        let Outcome { answer, changed } = self.options.hear(side, option, matches!(verb, WILL | DO));
        self.announce(side, option, answer, wire);
        match (changed, side, option) {
            (Some(true), Side::Server, MCCP2) => {
                self.subnegotiate(MCCP2, &[], wire);
                self.compressor = Some(Box::new(Compress::new(Compression::fast(), true)));
            }
            (Some(false), Side::Server, MCCP2) => {
                self.end_compression(wire);
                // For good, since starting is too costly to be done over and over.
                self.request(side, option, false, wire);
            }
            (Some(true), ..) => notices.push(Notice::Enabled(option)),
            _ => {}
        }
    }

    fn announce(&mut self, side: Side, option: u8, wish: Option<bool>, wire: &mut Vec<u8>) {
        let verb = match (side, wish) {
            (_, None) => return,
            (Side::Server, Some(true)) => WILL,
            (Side::Server, Some(false)) => WONT,
            (Side::Client, Some(true)) => DO,
            (Side::Client, Some(false)) => DONT,
        };
        self.send_raw(&[IAC, verb, option], wire);
    }

    /// Asks for an option to be on or off, unless it is so already.
    pub fn request(&mut self, side: Side, option: u8, on: bool, wire: &mut Vec<u8>) {
        let wish = self.options.request(side, option, on);
        self.announce(side, option, wish, wire);
    }

    /// Whether either side has the option on.
    pub fn has(&self, option: u8) -> bool {
        self.options.is_on(Side::Server, option) || self.options.is_on(Side::Client, option)
    }

    fn sink<'a>(&'a mut self, wire: &'a mut Vec<u8>) -> &'a mut Vec<u8> {
        if self.compressor.is_some() { &mut self.plain } else { wire }
    }

    pub fn send_raw(&mut self, bytes: &[u8], wire: &mut Vec<u8>) {
        self.sink(wire).extend_from_slice(bytes);
    }

    pub fn send_text(&mut self, text: &[u8], wire: &mut Vec<u8>) {
        let (sink, mut start) = (self.sink(wire), 0);
        sink.reserve(text.len() + 16);
        for at in memchr::memchr3_iter(b'\n', b'\r', IAC, text) {
            sink.extend_from_slice(&text[start..at]);
            sink.extend_from_slice(match text[at] {
                b'\n' => b"\r\n",
                b'\r' => b"\r\0",
                _ => &[IAC, IAC],
            });
            start = at + 1;
        }
        sink.extend_from_slice(&text[start..]);
    }

    pub fn subnegotiate(&mut self, option: u8, payload: &[u8], wire: &mut Vec<u8>) {
        let sink = self.sink(wire);
        sink.extend([IAC, SB, option]);
        sink.extend(payload.iter().flat_map(|&byte| std::iter::repeat_n(byte, 1 + usize::from(byte == IAC))));
        sink.extend([IAC, SE]);
    }

    /// Marks the end of a prompt, for a client that makes use of it.
    pub fn go_ahead(&mut self, wire: &mut Vec<u8>) {
        if self.is_spoken && !self.has(SUPPRESS_GO_AHEAD) {
            self.send_raw(&[IAC, GA], wire);
        }
    }

    /// How many bytes [`Self::flush`] has yet to compress.
    pub fn held_back(&self) -> usize {
        self.plain.len()
    }

    pub fn flush(&mut self, wire: &mut Vec<u8>) {
        if !self.plain.is_empty() {
            self.compress(FlushCompress::Sync, wire);
        }
    }

    pub fn end_compression(&mut self, wire: &mut Vec<u8>) {
        self.compress(FlushCompress::Finish, wire);
        self.compressor = None;
    }

    fn compress(&mut self, flush: FlushCompress, wire: &mut Vec<u8>) {
        let (Some(compressor), plain) = (&mut self.compressor, std::mem::take(&mut self.plain)) else { return };
        let start = compressor.total_in();
        loop {
            let rest = &plain[(compressor.total_in() - start) as usize..];
            wire.reserve(rest.len() / 2 + 128);
            let failed = compressor.compress_vec(rest, wire, flush).is_err();
            // Room to spare shows that the flush is complete.
            if failed || wire.len() < wire.capacity() && compressor.total_in() - start == plain.len() as u64 {
                return;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    fn hear(telnet: &mut Telnet, pieces: std::slice::Chunks<u8>) -> (Vec<u8>, Vec<Notice>, Vec<u8>) {
        let (mut text, mut notices, mut wire) = Default::default();
        pieces.for_each(|piece| telnet.receive(piece, &mut text, &mut notices, &mut wire));
        (text, notices, wire)
    }

    #[test]
    fn where_packets_end_makes_no_difference() {
        let mut random = fastrand::Rng::with_seed(1);
        let alphabet = [IAC, IAC, IAC, SB, SE, WILL, WONT, DO, DONT, AYT, ECHO, SUPPRESS_GO_AHEAD, GMCP, b'a', 0];
        for _ in 0..2000 {
            let bytes: Vec<_> = (0..40).map(|_| alphabet[random.usize(..alphabet.len())]).collect();
            let whole = hear(&mut Telnet::default(), bytes.chunks(40));
            assert_eq!(hear(&mut Telnet::default(), bytes.chunks(random.usize(1..8))), whole);
        }
    }

    #[test]
    fn erase_line_leaves_the_lines_before() {
        let bytes = [&b"look\r\nqui"[..], &[IAC, ERASE_LINE], b"east"].concat();
        assert_eq!(hear(&mut Telnet::default(), bytes.chunks(3)).0, b"look\r\neast");
    }

    #[test]
    fn an_endless_subnegotiation_is_skipped() {
        let bytes = [&[IAC, SB, GMCP][..], &vec![b'x'; 3 * MAX_SUBNEGOTIATION], &[IAC, SE, b'a']].concat();
        assert_eq!(hear(&mut Telnet::default(), bytes.chunks(999)), (b"a".to_vec(), vec![], vec![]));
    }

    #[test]
    fn compressed_output_can_be_read_after_each_flush() {
        let (mut telnet, mut random, mut sent) = (Telnet::default(), fastrand::Rng::with_seed(2), Vec::new());
        telnet.request(Side::Server, MCCP2, true, &mut Vec::new());
        let (_, _, mut wire) = hear(&mut telnet, [IAC, DO, MCCP2].chunks(3));
        assert_eq!(std::mem::take(&mut wire), [IAC, SB, MCCP2, IAC, SE]);
        for size in [1, 70_000, 127, 5, 300, 200_000] {
            let noise: Vec<_> = (0..size).map(|_| random.u8(..)).collect();
            telnet.send_raw(&noise, &mut wire);
            telnet.flush(&mut wire);
            sent.extend(noise);
            let mut seen = vec![0; sent.len()];
            flate2::read::ZlibDecoder::new(&wire[..]).read_exact(&mut seen).unwrap();
            assert!(seen == sent);
        }
    }
}
