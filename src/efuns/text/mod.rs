//! The efuns that make, take apart, match and save text.

mod cache;
pub(super) mod colour;
pub(super) mod discworld;
pub(super) mod encodings;
pub(super) mod english;
pub(super) mod hashes;
pub(super) mod json;
pub(super) mod passwords;
pub(super) mod patterns;
pub(super) mod save;
pub(super) mod sprintf;
pub(super) mod sscanf;
pub(super) mod strings;
mod width;

use hauki_interp::{Args, Heap, Machine, Result, Text, Value, fail};

use crate::world::World;
use cache::Cache;

/// How many containers, one inside another, can be written as text or read from it.
const MAX_DEPTH: usize = 100;

/// What these efuns keep between calls.
#[derive(Default)]
pub struct State {
    scratch: Scratch,
    /// The name of `terminal_colour`'s apply, pinned.
    colour_replace: Option<Value>,
    print_formats: Cache<sprintf::Format>,
    scan_formats: Cache<sscanf::Format>,
    patterns: patterns::Patterns,
}

#[inline(always)]
fn split(vm: &mut Machine) -> (&mut Heap, &mut State) {
    let (heap, world) = vm.split::<World>();
    (heap, &mut world.efuns.text)
}

/// Argument `index`, a string.
#[inline(always)]
fn text_argument<'a>(heap: &'a Heap, args: &Args, index: usize) -> Result<Text<'a>> {
    let text = heap.text(args[index]).ok_or_else(|| args.bad(heap, index, "string"))?;
    heap.charge_reading(text.as_str().len());
    Ok(text)
}

/// A buffer in which results are put together, so that a call allocates nothing else.
#[derive(Default)]
struct Scratch {
    text: String,
}

impl Scratch {
    /// A buffer that has grown past this is given back.
    const KEPT: usize = 1 << 20;

    #[inline(always)]
    fn string(&mut self, heap: &Heap, fill: impl FnOnce(&mut String) -> Result<()>) -> Result<Value> {
        self.text.clear();
        let result = fill(&mut self.text).and_then(|()| heap.new_string(&self.text));
        if self.text.capacity() > Self::KEPT {
            self.text = String::new();
        }
        result
    }
}

/// Refuses text that could not become a string, before it is built.
#[inline(always)]
fn check_length(heap: &Heap, bytes: usize) -> Result<()> {
    if bytes > heap.limits().string_bytes as usize {
        fail!("String too long: the limit is {} bytes.", heap.limits().string_bytes);
    }
    Ok(())
}

/// Stops a walk over a value that is too deep, holds itself, or has given too much text.
fn check_walk(heap: &Heap, depth: usize, bytes: usize) -> Result<()> {
    if depth > MAX_DEPTH {
        fail!("Value nested too deep: it holds itself, or has more than {MAX_DEPTH} levels.");
    }
    check_length(heap, bytes)
}
