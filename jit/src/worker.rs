//! The thread that compiles jobs in turn.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;

use crate::backend::{Compiler, Finished, Job};

/// The thread ends when this is dropped, and nothing waits for it.
pub struct Worker {
    jobs: Sender<Job>,
    finished: Receiver<Finished>,
    thread: JoinHandle<()>,
}

impl Worker {
    pub fn spawn() -> std::io::Result<Self> {
        let ((jobs, queue), (results, finished)) = (channel::<Job>(), channel());
        let thread = std::thread::Builder::new().name("hauki-jit".into()).stack_size(8 << 20).spawn(move || {
            let mut compiler = Compiler::default();
            queue.into_iter().try_for_each(|job| results.send((job.target.unit, compiler.compile(job, None))).ok());
        })?;
        Ok(Self { jobs, finished, thread })
    }

    /// Gives the job back if the thread has gone.
    pub fn send(&self, job: Job) -> Option<Job> {
        #[cfg(target_os = "linux")]
        keep_apart(&self.thread);
        self.jobs.send(job).err().map(|unsent| unsent.0)
    }

    pub fn take_finished(&self) -> Option<Finished> {
        self.finished.try_recv().ok()
    }
}

/// Allows `thread` the processors that the caller may use, other than the one that it is on. Linux often wakes a thread
/// on the processor of the one that woke it, even while others are idle, and the two would then take turns.
#[cfg(target_os = "linux")]
fn keep_apart(thread: &JoinHandle<()>) {
    use std::os::unix::thread::JoinHandleExt;

    const SIZE: usize = size_of::<libc::cpu_set_t>();
    // SAFETY: zeros are an empty set, each call is given the set's size, and the handle keeps the thread's id valid.
    unsafe {
        let (mut allowed, current) = (std::mem::zeroed(), libc::sched_getcpu());
        if libc::sched_getaffinity(0, SIZE, &raw mut allowed) == 0 && (0..libc::CPU_SETSIZE).contains(&current) {
            libc::CPU_CLR(current as usize, &mut allowed);
            // With no other processor this fails, and changes nothing.
            libc::pthread_setaffinity_np(thread.as_pthread_t() as _, SIZE, &raw const allowed);
        }
    }
}
