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

use hauki_interp::{Args, Heap, Machine, Result, Text, Value};

use crate::formats::{check_length, check_walk};
use crate::world::World;
use cache::Cache;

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
    (heap, &mut world.efuns_mut().text)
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
