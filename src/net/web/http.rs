//! As much HTTP/1.1 as one GET per connection needs.

use std::io;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::time::timeout;

use crate::net::link::Stream;
use crate::net::ports::HANDSHAKE;

const MAX_HEAD: usize = 1 << 15;
const MAX_HEADERS: usize = 100;
/// How long a client may take to read a response.
const DOWNLOAD: Duration = Duration::from_secs(120);

pub struct Request {
    method: String,
    /// Decoded, and without the query.
    pub path: String,
    headers: Vec<(String, String)>,
    /// What came after the head.
    pub rest: Vec<u8>,
}

impl Request {
    pub async fn read(stream: &mut Stream) -> io::Result<Self> {
        let mut bytes = Vec::with_capacity(1024);
        timeout(HANDSHAKE, async {
            while bytes.len() < MAX_HEAD && stream.read_buf(&mut bytes).await? > 0 {
                if let Some(request) = Self::parse(&bytes).map_err(io::Error::other)? {
                    return Ok(request);
                }
            }
            Err(io::Error::other("the request is unfinished, or too long"))
        })
        .await?
    }

    fn parse(bytes: &[u8]) -> Result<Option<Self>, httparse::Error> {
        let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut head = httparse::Request::new(&mut headers);
        let httparse::Status::Complete(size) = head.parse(bytes)? else { return Ok(None) };
        let path = head.path.unwrap_or_default().split('?').next().unwrap_or_default();
        let owned = |each: &httparse::Header| (each.name.into(), String::from_utf8_lossy(each.value).into());
        Ok(Some(Self {
            method: head.method.unwrap_or_default().into(),
            path: percent_encoding::percent_decode_str(path).decode_utf8_lossy().into(),
            headers: head.headers.iter().map(owned).collect(),
            rest: bytes[size..].into(),
        }))
    }

    /// The items of a header that is a list with commas, and may be repeated.
    pub fn items(&self, name: &str) -> impl Iterator<Item = &str> {
        let lines = self.headers.iter().filter(move |(each, _)| each.eq_ignore_ascii_case(name));
        lines.flat_map(|(_, value)| value.split(',')).map(str::trim)
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.items(name).next()
    }

    pub fn lists(&self, name: &str, item: &str) -> bool {
        self.items(name).any(|each| each.eq_ignore_ascii_case(item))
    }

    pub async fn refuse(&self, stream: Stream, status: &str) -> io::Result<()> {
        self.respond_with(stream, status, "text/plain", status).await
    }

    pub async fn respond_with(&self, stream: Stream, status: &str, kind: &str, text: &str) -> io::Result<()> {
        self.respond(stream, status, kind, text.len() as u64, text.as_bytes()).await
    }

    pub async fn respond(
        &self,
        mut stream: Stream,
        status: &str,
        kind: &str,
        size: u64,
        body: impl AsyncRead + Unpin,
    ) -> io::Result<()> {
        let (status, size, sent) = match self.method.as_str() {
            "GET" => (status, size, size),
            "HEAD" => (status, size, 0),
            _ => ("405 Method Not Allowed", 0, 0),
        };
        let head = format!(
            "HTTP/1.1 {status}\r\nContent-Type: {kind}\r\nContent-Length: {size}\r\nAllow: GET, HEAD\r\n\
             X-Content-Type-Options: nosniff\r\nCache-Control: no-cache\r\nConnection: close\r\n\r\n"
        );
        timeout(DOWNLOAD, async {
            tokio::io::copy(&mut head.as_bytes().chain(body.take(sent)), &mut stream).await?;
            stream.shutdown().await
        })
        .await?
    }
}
