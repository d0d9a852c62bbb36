//! `--time-limit` and `--memory-limit`, and what the process does when the system's own limits are met.

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::{self, Write};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use clap::Args;
use hauki::{Options, Vm};
use nix::sys::resource::{UsageWho, getrusage};

/// How long an operation that cannot be interrupted may overrun the time limit.
const GRACE: Duration = Duration::from_secs(1);
/// The process may take this many times its memory limit, and `OVERHEAD`, for the work of efuns and the compiler.
const LEEWAY: usize = 4;
const OVERHEAD: usize = 512 << 20;

#[derive(Args)]
pub struct Limits {
    /// Stop after this long in all, timers and waits included. No program can lift this
    #[arg(long, value_name = "SECONDS", value_parser = super::run::seconds)]
    time_limit: Option<Duration>,
    /// The most that values, objects, programs and timers may take [default: 4096, or what ulimit allows]
    #[arg(long, value_name = "MIB", value_parser = clap::value_parser!(u16).range(1..=8192))]
    memory_limit: Option<u16>,
}

impl Limits {
    fn bytes(&self) -> Option<usize> {
        self.memory_limit.map(|mib| usize::from(mib) << 20)
    }

    fn after(&self, extra: Duration) -> Option<Instant> {
        Instant::now().checked_add(self.time_limit?)?.checked_add(extra)
    }

    /// Starts the clock of a VM that has been made from the options.
    pub fn start(&self, vm: &mut Vm) {
        let granted = vm.limits().memory;
        if self.bytes().is_some_and(|wanted| granted < wanted) {
            let cause = "the system refuses more address space; see `ulimit -d` and `-v`";
            super::style::warn(&format!("the memory limit is {} MiB: {cause}", granted >> 20));
        }
        vm.set_deadline(self.after(Duration::ZERO));
    }

    /// Sets the memory limit, and starts a thread that ends the process if the VM is stuck far beyond a limit.
    pub fn apply(&self, options: &mut Options) {
        options.limits.memory = self.bytes().unwrap_or(options.limits.memory);
        let time = self.after(GRACE);
        let memory = self.bytes().map(|bytes| bytes * LEEWAY + OVERHEAD);
        if time.is_some() || memory.is_some() {
            let output = Shared(Arc::new(Mutex::new(std::mem::replace(&mut options.output, Box::new(io::sink())))));
            options.output = Box::new(output.clone());
            std::thread::Builder::new().name("hauki-limits".into()).spawn(move || watch(time, memory, &output)).ok();
        }
    }
}

fn watch(time: Option<Instant>, memory: Option<usize>, output: &Shared) {
    let unit = if cfg!(target_os = "macos") { 1 } else { 1024 };
    let peak = || getrusage(UsageWho::RUSAGE_SELF).map_or(0, |usage| usage.max_rss() as usize * unit);
    let limit = loop {
        std::thread::sleep(Duration::from_millis(20));
        if time.is_some_and(|time| Instant::now() > time) {
            break "Too long evaluation: one operation has run far past the time limit";
        }
        if memory.is_some_and(|memory| peak() > memory) {
            break "Out of memory: the process has grown far past the memory limit";
        }
    };
    // The VM holds the lock if writing is what it is stuck in.
    output.0.try_lock().map(|mut output| output.flush()).ok();
    abandon(format_args!("{limit}."))
}

fn abandon(message: std::fmt::Arguments) -> ! {
    writeln!(io::stderr(), "error: {message}").ok();
    signal_hook::low_level::exit(1)
}

#[derive(Clone)]
struct Shared(Arc<Mutex<Box<dyn Write + Send>>>);

impl Write for Shared {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).flush()
    }
}

/// Makes a write past `ulimit -f` fail as it would on a full disk. The signal would kill the process.
pub fn survive_large_files() {
    signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Arc::default()).ok();
}

/// The system's allocator, but for ending with a message and a status where Rust would abort.
struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

#[inline(always)]
fn granted(block: *mut u8, bytes: usize) -> *mut u8 {
    #[cold]
    fn refused(bytes: usize) -> ! {
        abandon(format_args!("Out of memory: the system refuses {bytes} more bytes; see `ulimit -d` and `-v`."))
    }
    if block.is_null() { refused(bytes) } else { block }
}

// SAFETY: each call is passed on as it is. `abandon` neither allocates nor unwinds.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller has the same duties.
        granted(unsafe { System.alloc(layout) }, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        granted(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: as above.
        granted(unsafe { System.realloc(block, layout, bytes) }, bytes)
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }
}
