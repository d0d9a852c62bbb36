//! A WebSocket as a stream of bytes.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_util::{SinkExt, StreamExt};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, ReadBuf};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Bytes, Message};

use super::http::Request;
use crate::net::link::Stream;
use crate::net::users::Protocol;

/// The largest message that a client may send.
const MAX_INCOMING: usize = 1 << 20;
const MAX_OUTGOING: usize = 1 << 14;

pub async fn accept(mut stream: Stream, request: Request) -> io::Result<Option<(Stream, Protocol)>> {
    let wanted = || request.items("sec-websocket-protocol");
    let chosen = wanted().find(|name| ["telnet", "binary", "ascii"].contains(name));
    let is_known = request.lists("sec-websocket-version", "13") && (chosen.is_some() || wanted().next().is_none());
    let Some(key) = request.header("sec-websocket-key").filter(|_| is_known) else {
        return request.refuse(stream, "400 Bad Request").await.map(|()| None);
    };
    let response = format!(
        "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\
         Sec-WebSocket-Accept: {}\r\n{}\r\n",
        derive_accept_key(key.as_bytes()),
        chosen.map(|name| format!("Sec-WebSocket-Protocol: {name}\r\n")).unwrap_or_default(),
    );
    stream.write_all(response.as_bytes()).await?;
    stream.flush().await?;
    let protocol = if matches!(chosen, Some("telnet" | "binary")) { Protocol::WebTelnet } else { Protocol::WebText };
    let config = WebSocketConfig::default()
        .read_buffer_size(1024)
        .write_buffer_size(0)
        .max_write_buffer_size(4 * MAX_OUTGOING)
        .max_frame_size(Some(MAX_INCOMING))
        .max_message_size(Some(MAX_INCOMING));
    let frames = Rationed { stream, reads_left: 0 };
    let socket = WebSocketStream::from_partially_read(frames, request.rest, Role::Server, Some(config)).await;
    Ok(Some((Box::new(WebSocket { socket, unread: Bytes::new() }), protocol)))
}

struct WebSocket {
    socket: WebSocketStream<Rationed>,
    unread: Bytes,
}

impl AsyncRead for WebSocket {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        self.socket.get_mut().reads_left = 4;
        while self.unread.is_empty() {
            match ready!(self.socket.poll_next_unpin(context)).transpose().map_err(io::Error::other)? {
                Some(message @ (Message::Text(_) | Message::Binary(_))) => self.unread = message.into_data(),
                Some(Message::Close(_)) | None => return Poll::Ready(Ok(())),
                Some(_) => {}
            }
        }
        let size = self.unread.len().min(buffer.remaining());
        buffer.put_slice(&self.unread.split_to(size));
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for WebSocket {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        // One frame at a time, so that a slow client's backlog stays where it is measured.
        ready!(self.as_mut().poll_flush(context))?;
        ready!(self.socket.poll_ready_unpin(context)).map_err(io::Error::other)?;
        let bytes = &bytes[..bytes.len().min(MAX_OUTGOING)];
        self.socket.start_send_unpin(Message::binary(bytes.to_vec())).map_err(io::Error::other)?;
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        self.socket.poll_flush_unpin(context).map_err(io::Error::other)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        self.socket.poll_close_unpin(context).map_err(io::Error::other)
    }
}

/// Ends a client's turn after a few reads. A flood of pings or of empty frames would otherwise be one endless turn.
struct Rationed {
    stream: Stream,
    reads_left: u8,
}

impl AsyncRead for Rationed {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        let Some(left) = self.reads_left.checked_sub(1) else {
            context.waker().wake_by_ref();
            return Poll::Pending;
        };
        self.reads_left = left;
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}

impl AsyncWrite for Rationed {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
