//! A WebSocket port: it serves pages, the built-in client among them, and turns some requests into players.

mod http;
pub mod metrics;
mod websocket;

use std::io;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;

use cap_std::fs::Dir;

use super::link::Stream;
use super::users::Protocol;
use crate::config::{Config, Text};
use http::Request;

const CLIENT_PAGE: &str = include_str!("client/index.html");

/// By path.
const CLIENT: [(&str, &str); 10] = [
    ("index.html", CLIENT_PAGE),
    ("hauki/index.html", CLIENT_PAGE),
    ("hauki/client.css", include_str!("client/client.css")),
    ("hauki/client.js", include_str!("client/client.js")),
    ("hauki/pen.js", include_str!("client/pen.js")),
    ("hauki/row.js", include_str!("client/row.js")),
    ("hauki/screen.js", include_str!("client/screen.js")),
    ("hauki/sequences.js", include_str!("client/sequences.js")),
    ("hauki/telnet.js", include_str!("client/telnet.js")),
    ("hauki/terminal.js", include_str!("client/terminal.js")),
];

pub struct Site {
    /// The game's own pages, which hide the built-in ones.
    folder: Option<Arc<Dir>>,
}

impl Site {
    pub fn new(config: &Config) -> Self {
        let name = Some(config.text(Text::WebSocketHttpDir)).filter(|name| !name.is_empty());
        let open = |name| Dir::open_ambient_dir(config.mudlib_path(name), cap_std::ambient_authority()).ok();
        Self { folder: name.and_then(open).map(Arc::new) }
    }

    /// Answers one request, and gives the stream if that was for a WebSocket.
    pub async fn answer(&self, mut stream: Stream, peer: &mut SocketAddr) -> io::Result<Option<(Stream, Protocol)>> {
        let request = Request::read(&mut stream).await?;
        if request.lists("upgrade", "websocket") {
            // Anyone can send this header, so it counts only from a proxy on this machine.
            let forwarded = request.header("x-real-ip").and_then(|address| address.parse().ok());
            peer.set_ip(forwarded.filter(|_| peer.ip().is_loopback()).unwrap_or(peer.ip()));
            return websocket::accept(stream, request).await;
        }
        let mut path = request.path.trim_start_matches('/').to_owned();
        if path.is_empty() || path.ends_with('/') {
            path += "index.html";
        }
        let kind = media_type(&path);
        match (self.open(&path).await, CLIENT.iter().find(|(name, _)| *name == path)) {
            (Some((file, size)), _) => request.respond(stream, "200 OK", kind, size, file).await,
            (None, Some((_, text))) => request.respond_with(stream, "200 OK", kind, text).await,
            (None, None) => request.refuse(stream, "404 Not Found").await,
        }
        .map(|()| None)
    }

    async fn open(&self, path: &str) -> Option<(tokio::fs::File, u64)> {
        // Hidden files, such as those of version control, are not for the public.
        let folder = self.folder.clone().filter(|_| !path.split('/').any(|part| part.starts_with('.')))?;
        let path = path.to_owned();
        let open = move || {
            let size = folder.metadata(&path).ok().filter(|metadata| metadata.is_file())?.len();
            Some((folder.open(&path).ok()?.into_std().into(), size))
        };
        tokio::task::spawn_blocking(open).await.ok()?
    }
}

fn media_type(path: &str) -> &'static str {
    let extension = Path::new(path).extension().unwrap_or_default().to_ascii_lowercase();
    match extension.to_str().unwrap_or_default() {
        "html" | "htm" => "text/html; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "js" | "mjs" => "text/javascript; charset=utf-8",
        "txt" | "md" => "text/plain; charset=utf-8",
        "json" | "map" => "application/json",
        "wasm" => "application/wasm",
        "svg" => "image/svg+xml",
        "png" => "image/png",
        "jpg" | "jpeg" => "image/jpeg",
        "gif" => "image/gif",
        "webp" => "image/webp",
        "ico" => "image/x-icon",
        "woff2" => "font/woff2",
        "mp3" => "audio/mpeg",
        "ogg" => "audio/ogg",
        "wav" => "audio/wav",
        _ => "application/octet-stream",
    }
}
