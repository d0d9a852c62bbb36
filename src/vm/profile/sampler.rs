//! A timer that interrupts the machine's thread, and copies which function each of its frames is in.
//!
//! Invariant: the handler only reads the machine's frame records, and follows no pointer in them. A record that is half
//! written can therefore spoil a sample, and nothing else.

use std::io;
use std::mem::offset_of;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Duration;

use hauki_interp::Machine;
use hauki_interp::native::{Frame, Header};
use nix::sys::signal::{SigEvent, SigevNotify, Signal};
use nix::sys::timer::{Expiration, Timer, TimerSetTimeFlags};
use nix::time::ClockId;
use nix::unistd::gettid;
use signal_hook::SigId;

/// A prime number of microseconds, so that it keeps in step with no timer of the program's.
const PERIOD: Duration = Duration::from_micros(997);
/// Of a deeper stack, the outermost and the innermost half of this are kept.
const MOST_FRAMES: usize = 256;
const RING_WORDS: usize = 1 << 20;

/// Samples on their way from the handler. Each is a number of frames, and then the address of each one's VTable entry.
struct Ring {
    words: Box<[AtomicUsize]>,
    written: AtomicUsize,
    read: AtomicUsize,
}

pub struct Sampler {
    ring: Arc<Ring>,
    handler: SigId,
    _timer: Timer,
}

// SAFETY: a timer's id belongs to the process, so any thread may delete it.
unsafe impl Send for Sampler {}

impl Sampler {
    /// Samples `vm`, which must not be running, whenever the calling thread runs it.
    ///
    /// # Safety
    /// The sampler must be dropped before the machine's memory is.
    pub unsafe fn start(vm: &Machine) -> io::Result<Self> {
        let words = std::iter::repeat_with(AtomicUsize::default).take(RING_WORDS).collect();
        let ring = Arc::new(Ring { words, written: 0.into(), read: 0.into() });
        let innermost = vm.addresses().base - size_of::<Header>() + offset_of!(Header, frame);
        // SAFETY: the header lies below the base. While nothing runs, the innermost record is the floor.
        let floor = unsafe { std::ptr::with_exposed_provenance::<usize>(innermost).read() };
        let (thread, shared) = (gettid(), ring.clone());
        let target = SigevNotify::SigevThreadId { signal: Signal::SIGPROF, thread_id: thread.as_raw(), si_value: 0 };
        let mut timer = Timer::new(ClockId::CLOCK_MONOTONIC, SigEvent::new(target))?;
        // SAFETY: the handler neither allocates, locks nor panics. The addresses lie in the machine's memory, which
        // outlives it, and so do the records between the floor and the innermost.
        let handler = unsafe {
            signal_hook::low_level::register(Signal::SIGPROF as i32, move || {
                if gettid() == thread {
                    let floor = std::ptr::with_exposed_provenance::<Frame>(floor);
                    let innermost = std::ptr::with_exposed_provenance::<*const Frame>(innermost).read_volatile();
                    let depth = innermost.addr().saturating_sub(floor.addr()) / size_of::<Frame>();
                    shared.add(depth, |at| (&raw const (*floor.add(1 + at)).entry).read_volatile().addr());
                }
            })?
        };
        let started = timer.set(Expiration::Interval(PERIOD.into()), TimerSetTimeFlags::empty());
        let sampler = Self { ring, handler, _timer: timer };
        Ok(started.map(|()| sampler)?)
    }

    /// The oldest sample that has not been taken yet, outermost frame first.
    pub fn take(&self) -> Option<impl Iterator<Item = usize>> {
        let Ring { words, written, read } = &*self.ring;
        let start = Some(read.load(Relaxed)).filter(|&start| start < written.load(Acquire))?;
        let end = start + 1 + words[start % RING_WORDS].load(Relaxed);
        read.store(end, Release);
        Some((start + 1..end).map(|at| words[at % RING_WORDS].load(Relaxed)))
    }
}

impl Ring {
    fn add(&self, depth: usize, entry_at: impl Fn(usize) -> usize) {
        let (start, kept) = (self.written.load(Relaxed), depth.min(MOST_FRAMES));
        // The slack covers the sample that is being read.
        if depth == 0 || start - self.read.load(Acquire) + 2 * (MOST_FRAMES + 1) > RING_WORDS {
            return;
        }
        let entries = (0..kept).map(|at| entry_at(if at < MOST_FRAMES / 2 { at } else { at + depth - kept }));
        for (at, word) in (start..).zip([kept].into_iter().chain(entries)) {
            self.words[at % RING_WORDS].store(word, Relaxed);
        }
        self.written.store(start + 1 + kept, Release);
    }
}

impl Drop for Sampler {
    fn drop(&mut self) {
        // This waits for a handler that is running.
        signal_hook::low_level::unregister(self.handler);
    }
}
