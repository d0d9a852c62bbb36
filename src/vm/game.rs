//! Running a game that a config file describes.

use super::Vm;
use crate::Error;
use crate::config::Text;
use crate::world::boot::{self, Vital};
use crate::world::master::Master;
use crate::world::{Hosted, upkeep};

impl Vm {
    /// Puts an object in the place of the built-in master. From then on, what it does not allow is refused.
    pub fn set_master(&mut self, name: &str) -> Result<(), Error> {
        let master = self.load_reported(name)?;
        self.scoped(|vm| Vital::Master.appoint(vm, master))
    }

    /// Loads the simul_efun object and the master that the config names.
    pub fn load_master(&mut self) -> Result<(), Error> {
        self.machine.world_mut().master = Master::Loading;
        for vital in [Vital::SimulEfuns, Vital::Master] {
            if !self.scoped(|vm| vital.load(vm))? {
                let (key, config) = (vital.setting(), &self.machine.world().config);
                let root = config.text(Text::MudlibDirectory);
                return Err(Error::NotFound(format!("the {} {} in {root}", key.name(), config.text(key))));
            }
        }
        Ok(())
    }

    /// Starts a game: loads its master and what that preloads, then calls the master's `flag()` with each of `flags`.
    /// An error in `flag()` is returned. Other errors go to the master, and the game goes on.
    pub fn boot(&mut self, flags: &[String]) -> Result<(), Error> {
        self.load_master()?;
        self.machine.world_mut().serving = true;
        let world = self.machine.world_mut();
        world.timers.add_chore(upkeep::period(&world.config), upkeep::sweep);
        self.machine.world_mut().timers.keep_real_time();
        boot::preload(&mut self.machine);
        self.outcome(Ok(()))?;
        for flag in flags {
            if !self.scoped(|vm| boot::tell_master(vm, "flag", flag))? {
                return Err(Error::NotFound(format!("flag() in the master, to give it `{flag}`")));
            }
        }
        Ok(())
    }
}
