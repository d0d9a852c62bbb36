//! The evaluation cost: how long one call from the host, or one timer, may run.

use std::time::{Duration, Instant};

use hauki_interp::{Error, Machine, Result};

use super::Hosted;

/// The fuel between two looks at the clock: a few milliseconds at most.
const FUEL: i64 = 1 << 20;
/// A runaway loop must not keep a game that is told to stop from saving.
const LIMIT_AFTER_SIGNAL: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Budget {
    pub limit: Duration,
    started: Instant,
}

impl Budget {
    pub fn new(limit: Duration) -> Self {
        Self { limit, started: Instant::now() }
    }

    pub fn restart(&mut self) {
        self.started = Instant::now();
    }

    pub fn spent(&self) -> Duration {
        self.started.elapsed()
    }

    pub fn left(&self) -> Duration {
        self.limit.saturating_sub(self.spent())
    }
}

pub fn poll(vm: &mut Machine) -> Result<()> {
    vm.set_fuel(FUEL);
    let world = vm.world();
    if world.budget.left().is_zero() || world.net.is_signalled() && world.budget.spent() > LIMIT_AFTER_SIGNAL {
        return Err(Error::fatal("Too long evaluation. Execution aborted.\n"));
    }
    Ok(())
}
