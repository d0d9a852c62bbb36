//! What a game has been doing: its load average, the debug log's topics, and traces for a profiler's timeline.

use std::time::{Duration, Instant};

use hauki_interp::Machine;
use serde_json::json;

use super::{Hosted, MudPath};

/// The topics of `set_debug_level`, each with the number of its bit.
pub const TOPICS: [(&str, u32); 14] = [
    ("call_out", 0),
    ("d_flag", 2),
    ("connections", 3),
    ("mapping", 4),
    ("sockets", 5),
    ("comp_func_tab", 6),
    ("LPC", 7),
    ("LPC_line", 8),
    ("event", 9),
    ("dns", 10),
    ("file", 11),
    ("add_action", 12),
    ("telnet", 13),
    ("websocket", 14),
];
/// A trace ends when it has this many spans.
const MAX_SPANS: usize = 1_000_000;

#[derive(Default)]
pub struct Activity {
    pub start: Start,
    pub commands: Rate,
    pub compiled_lines: Rate,
    /// See [`TOPICS`].
    pub debug_level: i64,
    trace: Option<Trace>,
}

/// When the VM started, by both of the system's clocks.
pub struct Start {
    pub instant: Instant,
    pub time: jiff::Timestamp,
}

impl Default for Start {
    fn default() -> Self {
        Self { instant: Instant::now(), time: jiff::Timestamp::now() }
    }
}

/// Events per second, of which those of the last quarter of an hour weigh the most.
#[derive(Default)]
pub struct Rate(Option<(f64, Instant)>);

impl Rate {
    const WINDOW_SECONDS: f64 = 900.0;

    pub fn per_second(&self) -> f64 {
        self.0.map_or(0.0, |(rate, at)| rate * (-at.elapsed().as_secs_f64() / Self::WINDOW_SECONDS).exp())
    }

    pub fn add(&mut self, events: usize) {
        self.0 = Some((self.per_second() + events as f64 / Self::WINDOW_SECONDS, Instant::now()));
    }
}

struct Trace {
    file: MudPath,
    started: Instant,
    longest: Duration,
    /// Each one's name, start and length.
    spans: Vec<(String, Duration, Duration)>,
}

/// What the driver can be seen doing.
#[derive(Clone, Copy)]
pub enum Task {
    Timer = 0,
    Compilation = 2,
    Command = 12,
}

/// Runs `job`, and notes it under its `name` in the trace and the debug log, if either is on.
#[inline]
pub fn span<T>(
    vm: &mut Machine,
    task: Task,
    name: impl FnOnce(&Machine) -> String,
    job: impl FnOnce(&mut Machine) -> T,
) -> T {
    let activity = &vm.world().activity;
    let is_logged = activity.debug_level >> task as u32 & 1 != 0;
    let noted = (is_logged || activity.trace.is_some()).then(|| (name(vm), Instant::now()));
    let result = job(vm);
    if let Some((name, started)) = noted {
        note(vm, name, started, is_logged);
    }
    result
}

fn note(vm: &mut Machine, name: String, started: Instant, is_logged: bool) {
    let (world, length) = (vm.world_mut(), started.elapsed());
    if is_logged {
        world.console.log(&format!("{name}: {} µs\n", length.as_micros()));
    }
    if let Some(trace) = &mut world.activity.trace {
        trace.spans.push((name, started.saturating_duration_since(trace.started), length));
        if trace.spans.len() >= MAX_SPANS || trace.started.elapsed() >= trace.longest {
            end_trace(vm);
        }
    }
}

pub fn start_trace(vm: &mut Machine, file: MudPath, longest: Duration) {
    end_trace(vm);
    vm.world_mut().activity.trace = Some(Trace { file, started: Instant::now(), longest, spans: Vec::new() });
}

/// Writes the trace, if there is one, in the Trace Event Format of web browsers' profilers.
pub fn end_trace(vm: &mut Machine) {
    let world = vm.world_mut();
    let Some(Trace { file, spans, .. }) = world.activity.trace.take() else { return };
    let events = spans.into_iter().map(|(name, start, length)| {
        let [start, length] = [start, length].map(|time| time.as_secs_f64() * 1e6);
        json!({ "name": name, "ph": "X", "ts": start, "dur": length, "pid": 1, "tid": 1 }).to_string()
    });
    let text = format!("[{}]\n", events.collect::<Vec<_>>().join(",\n"));
    if let Err(error) = world.files.replace(&file, text.as_bytes()) {
        world.console.log(&format!("cannot write the trace {}: {error}\n", file.as_str()));
    }
}
