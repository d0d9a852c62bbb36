//! What tools can ask of the JIT. Each costs nothing until it is asked for, and holds for the code built from then on.

use std::io::Write;

#[derive(Default)]
pub struct Observers {
    /// [`Stats::places`](crate::Stats::places) is kept.
    pub exit_places: bool,
    /// Native code keeps the frame records right at all times, those of inlined calls too, for a profiler to sample.
    pub exact_frames: bool,
    /// Gets a line for each piece of code, in the form that Linux perf reads. No code is unmapped any more, since perf
    /// cannot tell two pieces at one address apart.
    pub perf_map: Option<Box<dyn Write + Send>>,
}

impl Observers {
    pub(crate) fn announce(&mut self, address: usize, bytes: usize, name: &str) {
        if let Some(map) = &mut self.perf_map {
            // Without it the program runs as well.
            map.write_all(format!("{address:x} {bytes:x} {}\n", name.replace('\n', " ")).as_bytes()).ok();
        }
    }
}
