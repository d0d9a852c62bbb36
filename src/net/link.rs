//! A byte stream that is read and written without waiting.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, ReadBuf};
use tokio::sync::OwnedSemaphorePermit;

/// The largest buffer that an idle connection keeps.
pub const IDLE_BUFFER: usize = 4096;

pub trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}

pub type Stream = Box<dyn Duplex>;

#[derive(Clone, Copy, Default)]
pub struct Flow {
    pub packets: u64,
    pub bytes: u64,
}

impl Flow {
    pub fn count(&mut self, bytes: usize) {
        self.packets += 1;
        self.bytes += bytes as u64;
    }
}

#[derive(Clone, Copy, Default)]
pub struct Traffic {
    pub incoming: Flow,
    pub outgoing: Flow,
}

pub struct Link {
    stream: Stream,
    /// Rings when what was `Pending` is worth trying again.
    waker: Waker,
    /// Whoever has something to send appends it here.
    pub output: Vec<u8>,
    /// How much of `output` has gone.
    sent: usize,
    /// Its share of the process's descriptors.
    _seat: Option<OwnedSemaphorePermit>,
}

impl Link {
    pub fn new(stream: Stream, waker: Waker, seat: Option<OwnedSemaphorePermit>) -> Self {
        Self { stream, waker, output: Vec::new(), sent: 0, _seat: seat }
    }

    pub fn backlog(&self) -> usize {
        self.output.len() - self.sent
    }

    /// Gives up on what has not been sent.
    pub fn discard(&mut self) {
        (self.output, self.sent) = (Vec::new(), 0);
    }

    /// Reads something into an empty buffer. The end of the stream is an error.
    pub fn read(&mut self, buffer: &mut ReadBuf, traffic: &mut Traffic) -> Poll<io::Result<()>> {
        ready!(Pin::new(&mut self.stream).poll_read(&mut Context::from_waker(&self.waker), buffer))?;
        if buffer.filled().is_empty() {
            return Poll::Ready(Err(io::ErrorKind::UnexpectedEof.into()));
        }
        traffic.incoming.count(buffer.filled().len());
        Poll::Ready(Ok(()))
    }

    pub fn flush(&mut self, traffic: &mut Traffic) -> Poll<io::Result<()>> {
        let context = &mut Context::from_waker(&self.waker);
        if self.sent > self.output.len() / 2 {
            self.output.drain(..std::mem::take(&mut self.sent));
        }
        while self.sent < self.output.len() {
            match ready!(Pin::new(&mut self.stream).poll_write(context, &self.output[self.sent..]))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                written => {
                    self.sent += written;
                    traffic.outgoing.count(written);
                }
            }
        }
        self.sent = 0;
        self.output.clear();
        self.output.shrink_to(IDLE_BUFFER);
        Pin::new(&mut self.stream).poll_flush(context)
    }

    pub async fn close(mut self) -> io::Result<()> {
        self.stream.write_all(&self.output[self.sent..]).await?;
        self.stream.shutdown().await?;
        // Closing with input unread would reset the connection, and the other end could lose the last words.
        tokio::io::copy(&mut (&mut self.stream).take(1 << 20), &mut tokio::io::sink()).await.map(drop)
    }
}
