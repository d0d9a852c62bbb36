//! Values as text and text as bytes, for efuns and connections alike.

mod codec;
pub mod numbers;
pub mod save;

use hauki_interp::{Heap, Result, fail};

pub use codec::Codec;

/// How many containers, one inside another, can be written as text or read from it.
pub const MAX_DEPTH: usize = 100;

/// Refuses text that could not become a string, before it is built.
#[inline(always)]
pub fn check_length(heap: &Heap, bytes: usize) -> Result<()> {
    if bytes > heap.limits().string_bytes as usize {
        fail!("String too long: the limit is {} bytes.", heap.limits().string_bytes);
    }
    Ok(())
}

/// Stops a walk over a value that is too deep, holds itself, or has given too much text.
pub fn check_walk(heap: &Heap, depth: usize, bytes: usize) -> Result<()> {
    if depth > MAX_DEPTH {
        fail!("Value nested too deep: it holds itself, or has more than {MAX_DEPTH} levels.");
    }
    check_length(heap, bytes)
}
