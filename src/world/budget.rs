//! The evaluation cost: how long one call from the host, or one timer, may run.

use std::cell::OnceCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use hauki_interp::{Error, Machine, Result};

use super::Hosted;

/// The fuel between two looks at the clock: a few milliseconds at most.
const FUEL: i64 = 1 << 16;
/// A runaway loop must not keep a game that is told to stop from saving.
const LIMIT_AFTER_SIGNAL: Duration = Duration::from_secs(2);
/// How the message of the error starts that ends an evaluation whose time is up.
pub const TOO_LONG: &str = "Too long evaluation. Execution aborted";

#[derive(Clone)]
pub struct Budget {
    /// Programs can change this, and start its count again.
    pub limit: Duration,
    /// The host's limit on one evaluation, which no program can move.
    pub ceiling: Duration,
    /// The host's limit on all evaluations, and the waits between them.
    pub deadline: Option<Instant>,
    /// Set by a signal's handler, and taken when the game's loop gets to that.
    pub signal: Option<Arc<AtomicBool>>,
    /// Reading the clock would double the cost of a short call, so it is first read when someone asks.
    began: OnceCell<Instant>,
    /// How long the evaluation ran before it last waited.
    earlier: Duration,
    /// What had elapsed when the count was last started again.
    restarted: Duration,
}

impl Budget {
    pub fn new(limit: Duration) -> Self {
        let (earlier, restarted) = Default::default();
        Self { limit, ceiling: Duration::MAX, deadline: None, signal: None, began: OnceCell::new(), earlier, restarted }
    }

    /// Starts an evaluation.
    #[inline]
    pub fn begin(&mut self) {
        (self.began, self.earlier, self.restarted) = Default::default();
    }

    /// Goes on with an evaluation that has waited, after running for this long.
    pub fn go_on(&mut self, elapsed: Duration) {
        self.earlier = elapsed;
    }

    pub fn restart(&mut self) {
        self.restarted = self.elapsed();
    }

    /// How long the evaluation has run since it began or last waited.
    pub fn stint(&self) -> Duration {
        self.began.get_or_init(Instant::now).elapsed()
    }

    pub fn elapsed(&self) -> Duration {
        self.earlier + self.stint()
    }

    pub fn spent(&self) -> Duration {
        self.elapsed().saturating_sub(self.restarted)
    }

    pub fn left(&self) -> Duration {
        let own = self.limit.saturating_add(self.restarted).min(self.ceiling).saturating_sub(self.elapsed());
        own.min(self.until_deadline())
    }

    pub fn until_deadline(&self) -> Duration {
        self.deadline.map_or(Duration::MAX, |deadline| deadline.saturating_duration_since(Instant::now()))
    }
}

pub fn poll(vm: &mut Machine) -> Result<()> {
    vm.set_fuel(FUEL);
    check(vm)
}

/// Charges fuel inside an efun that may run for long, and fails if its time is up.
#[inline]
pub fn spend(vm: &Machine, work: usize) -> Result<()> {
    vm.charge(work);
    vm.check_overdraft()
}

pub fn check(vm: &Machine) -> Result<()> {
    let budget = &vm.world().budget;
    let is_signalled = budget.signal.as_ref().is_some_and(|signal| signal.load(Ordering::Relaxed));
    if budget.left().is_zero() || is_signalled && budget.spent() > LIMIT_AFTER_SIGNAL {
        let cause = if budget.until_deadline().is_zero() { ": the time limit has passed" } else { "" };
        return Err(Error::fatal(format!("{TOO_LONG}{cause}.\n")));
    }
    Ok(())
}
