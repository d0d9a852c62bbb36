//! A server in a folder of its own, and its clients.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use tempfile::TempDir;
use tokio_tungstenite::tungstenite::{self, ClientRequestBuilder, Message, WebSocket};

/// Only a test that fails waits this long.
const PATIENCE: Duration = Duration::from_secs(30);

const CONFIG: &str = "name : Test\nmud ip : 127.0.0.1\nmudlib directory : .\nmaster file : /master\n";
pub const TELNET: &str = "external_port_1 : telnet 0\n";

pub struct Game {
    pub folder: TempDir,
    pub ports: Vec<SocketAddr>,
    pub process: Child,
    log: Receiver<String>,
}

/// A mudlib whose `/user` has this code, and a certificate for `localhost`.
pub fn mudlib(settings: &str, user: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let write = |name, text: &str| fs::write(folder.path().join(name), text).unwrap();
    write("config", &[CONFIG, settings].concat());
    write("master.lpc", include_str!("master.lpc"));
    write("base.lpc", include_str!("base.lpc"));
    write("user.lpc", &format!("inherit \"/base\";\n{user}"));
    certify(folder.path());
    folder
}

pub fn certify(folder: &Path) {
    let identity = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
    fs::write(folder.join("cert.pem"), identity.cert.pem()).unwrap();
    fs::write(folder.join("key.pem"), identity.signing_key.serialize_pem()).unwrap();
}

pub fn serve(folder: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_hauki"));
    command.current_dir(folder).args(["serve", "config"]).env("SSL_CERT_FILE", folder.join("cert.pem"));
    command
}

impl Game {
    pub fn new(settings: &str, user: &str) -> Self {
        Self::start(mudlib(settings, user), &[])
    }

    pub fn start(folder: TempDir, flags: &[&str]) -> Self {
        let mut process = serve(folder.path()).args(flags).stderr(Stdio::piped()).spawn().unwrap();
        let (lines, (sender, log)) = (BufReader::new(process.stderr.take().unwrap()).lines(), channel());
        std::thread::spawn(move || {
            lines.map_while(Result::ok).inspect(|line| eprintln!("{line}")).try_for_each(|line| sender.send(line))
        });
        let config = fs::read_to_string(folder.path().join("config")).unwrap();
        let count = config.lines().filter(|line| line.starts_with("external_port") && !line.contains("_tls")).count();
        let mut game = Self { folder, ports: Vec::new(), process, log };
        game.ports = (0..count).map(|_| game.logged("listening on ").parse().unwrap()).collect();
        game
    }

    /// Waits for `text` in the log, and gives the word after it.
    pub fn logged(&self, text: &str) -> String {
        loop {
            let line = self.log.recv_timeout(PATIENCE).unwrap_or_else(|_| panic!("{text:?} was not logged"));
            if let Some((_, rest)) = line.split_once(text) {
                return rest.split(' ').next().unwrap().into();
            }
        }
    }

    pub fn signal(&self, name: &str) {
        let command = format!("kill -{name} {}", self.process.id());
        assert!(Command::new("sh").args(["-c", &command]).status().unwrap().success());
    }

    pub fn client(&self, port: usize) -> Client {
        Client::new(tcp(self.ports[port]))
    }

    /// A client of the first port that has been greeted.
    pub fn user(&self) -> Client {
        let mut client = self.client(0);
        client.until("hello\r\n");
        client
    }

    /// A stream that trusts the certificate that is in the mudlib now.
    #[allow(deprecated, reason = "as in the server")]
    pub fn tls(&self, port: usize) -> impl Read + Write + 'static {
        use rustls::pki_types::{CertificateDer, pem::PemObject};
        let mut roots = rustls::RootCertStore::empty();
        roots.add(CertificateDer::from_pem_file(self.folder.path().join("cert.pem")).unwrap()).unwrap();
        let config = rustls::ClientConfig::builder().with_root_certificates(roots).with_no_client_auth();
        let session = rustls::ClientConnection::new(Arc::new(config), "localhost".try_into().unwrap()).unwrap();
        rustls::StreamOwned::new(session, tcp(self.ports[port]))
    }
}

impl Drop for Game {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

pub fn tcp(address: SocketAddr) -> TcpStream {
    let stream = TcpStream::connect(address).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream.set_nodelay(true).unwrap();
    stream
}

/// The whole response to a request.
pub fn http(address: SocketAddr, request: &str) -> String {
    let mut client = Client::new(tcp(address));
    client.send(format!("{request} HTTP/1.1\r\nHost: localhost\r\n\r\n"));
    client.rest()
}

trait Duplex: Read + Write {}

impl<T: Read + Write> Duplex for T {}

/// Texts are compared as Latin-1, in which each character stands for one byte.
pub struct Client {
    stream: Box<dyn Duplex>,
    unread: String,
}

pub fn bytes(text: &str) -> Vec<u8> {
    text.chars().map(|character| u8::try_from(character).unwrap()).collect()
}

impl Client {
    pub fn new(stream: impl Read + Write + 'static) -> Self {
        Self { stream: Box::new(stream), unread: String::new() }
    }

    pub fn web(stream: impl Read + Write + 'static, protocol: &str) -> Self {
        let request = ClientRequestBuilder::new("ws://localhost/".parse().unwrap()).with_sub_protocol(protocol);
        let Ok((socket, _)) = tungstenite::client(request, stream) else { panic!("the WebSocket was refused") };
        Self::new(Frames(socket, Default::default()))
    }

    pub fn send(&mut self, text: impl AsRef<str>) -> &mut Self {
        self.stream.write_all(&bytes(text.as_ref())).unwrap();
        self
    }

    fn fill(&mut self) -> bool {
        let mut buffer = [0; 1 << 16];
        let size = self.stream.read(&mut buffer).unwrap_or_else(|error| panic!("{error} after {:?}", self.unread));
        self.unread.extend(buffer[..size].iter().map(|&byte| char::from(byte)));
        size > 0
    }

    /// What comes before `end`.
    #[track_caller]
    pub fn until(&mut self, end: &str) -> String {
        loop {
            if let Some((before, after)) = self.unread.split_once(end) {
                let before = before.to_owned();
                self.unread = after.to_owned();
                return before;
            }
            assert!(self.fill(), "closed before {end:?}, after {:?}", self.unread);
        }
    }

    /// Checks that exactly this comes next.
    #[track_caller]
    pub fn gets(&mut self, text: &str) -> &mut Self {
        while self.unread.len() < text.len() && text.starts_with(&self.unread) && self.fill() {}
        let Some(rest) = self.unread.strip_prefix(text) else { panic!("wanted {text:?}, got {:?}", self.unread) };
        self.unread = rest.to_owned();
        self
    }

    /// Sends a line, and checks what comes next.
    #[track_caller]
    pub fn ask(&mut self, line: &str, answer: &str) -> &mut Self {
        self.send(format!("{line}\r\n")).gets(answer)
    }

    /// Everything until the server hangs up.
    pub fn rest(&mut self) -> String {
        while self.fill() {}
        std::mem::take(&mut self.unread)
    }
}

struct Frames<S>(WebSocket<S>, std::collections::VecDeque<u8>);

impl<S: Read + Write> Read for Frames<S> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        if self.1.is_empty()
            && let Message::Binary(bytes) = self.0.read().map_err(std::io::Error::other)?
        {
            self.1.extend(bytes);
        }
        self.1.read(buffer)
    }
}

impl<S: Read + Write> Write for Frames<S> {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.send(Message::binary(bytes.to_vec())).map(|()| bytes.len()).map_err(std::io::Error::other)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
