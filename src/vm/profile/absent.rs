//! What stands in for the profiler where there is none.

use std::collections::BTreeMap;
use std::io;

use hauki_interp::Machine;

pub struct Profiler;

impl Profiler {
    /// # Safety
    /// As for the real one.
    pub unsafe fn start(_vm: &Machine) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn collect(&mut self, _vm: &Machine) {}

    pub fn finish(self, _vm: &Machine) -> BTreeMap<Vec<String>, u64> {
        BTreeMap::new()
    }
}
