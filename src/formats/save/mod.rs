//! One value in the format of FluffOS's save files.

mod read;
mod write;

use hauki_interp::{Heap, Result, Value};

pub use read::Reader;
pub use write::write_value;

/// The most text in a save file. The string limit does not bound it.
pub fn most_bytes(heap: &Heap) -> usize {
    heap.limits().memory.min(1 << 29)
}

pub fn save_value(heap: &Heap, value: Value) -> Result<String> {
    let mut text = String::new();
    write_value(heap, value, 0, &mut text).map(|()| text)
}

pub fn restore_value(heap: &mut Heap, text: &str) -> Result<Value> {
    Reader::new(heap, text, None).leading_value()
}
