//! `/hello` on axum with no VM.

use axum::Router;
use axum::routing::get;

fn main() -> std::io::Result<()> {
    hauki_backend_bench::serve(Router::new().route("/hello", get(async || "hello")))
}
