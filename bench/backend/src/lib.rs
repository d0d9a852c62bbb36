//! What the twins of `examples/backend.rs` share.

use std::io;

/// Serves on one thread, on a free port of the loopback interface.
pub fn serve(router: axum::Router) -> io::Result<()> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
        println!("listening on http://{}", listener.local_addr()?);
        axum::serve(listener, router).await
    })
}
