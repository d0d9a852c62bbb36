//! The thread that compiles jobs in turn.

use std::sync::mpsc::{Receiver, Sender, channel};

use crate::backend::{Compiler, Finished, Job};

/// The thread ends when this is dropped, and nothing waits for it.
pub struct Worker {
    jobs: Sender<Job>,
    finished: Receiver<Finished>,
    placement: Placement,
}

impl Worker {
    pub fn spawn() -> std::io::Result<Self> {
        let ((jobs, queue), (results, finished)) = (channel::<Job>(), channel());
        let placement = Placement::default();
        let its_placement = placement.clone();
        std::thread::Builder::new().name("hauki-jit".into()).stack_size(8 << 20).spawn(move || {
            its_placement.adopt_this_thread();
            let mut compiler = Compiler::default();
            queue.into_iter().try_for_each(|job| results.send((job.target.unit, compiler.compile(job, None))).ok())
        })?;
        Ok(Self { jobs, finished, placement })
    }

    /// Gives the job back if the thread has gone.
    pub fn send(&self, job: Job) -> Option<Job> {
        self.placement.avoid_this_processor();
        self.jobs.send(job).err().map(|unsent| unsent.0)
    }

    pub fn take_finished(&self) -> Option<Finished> {
        self.finished.try_recv().ok()
    }
}

/// Linux often wakes a thread on the processor of the one that woke it, even while others are idle. The program and the
/// compiler would then take turns.
#[derive(Clone, Default)]
struct Placement {
    #[cfg(target_os = "linux")]
    thread: std::sync::Arc<std::sync::OnceLock<rustix::thread::Pid>>,
}

impl Placement {
    fn adopt_this_thread(&self) {
        #[cfg(target_os = "linux")]
        self.thread.get_or_init(rustix::thread::gettid);
    }

    /// Allows the thread the processors that the caller may use, other than the one that it is using.
    fn avoid_this_processor(&self) {
        #[cfg(target_os = "linux")]
        if let Some(&thread) = self.thread.get()
            && let Ok(mut allowed) = rustix::thread::sched_getaffinity(None)
            && let current @ ..rustix::thread::CpuSet::MAX_CPU = rustix::thread::sched_getcpu()
        {
            allowed.unset(current);
            // With no other processor this fails, and changes nothing.
            rustix::thread::sched_setaffinity(Some(thread), &allowed).ok();
        }
    }
}
