//! Starting a game: the simul_efun object, the master, the preloads and the flags.

use hauki_interp::{Machine, Oid, Result, Value, fail};

use super::master::{self, Master};
use super::{Hosted, evaluation, identities, loader};
use crate::config::{Int, Text};

/// An object that a game cannot be without.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Vital {
    SimulEfuns,
    Master,
}

impl Vital {
    pub fn of(vm: &Machine, oid: Oid) -> Option<Self> {
        match vm.world() {
            world if world.master == Master::Mudlib(oid) => Some(Self::Master),
            world => (world.loader.simul_efuns == Some(oid)).then_some(Self::SimulEfuns),
        }
    }

    pub fn setting(self) -> Text {
        if self == Self::Master { Text::MasterFile } else { Text::SimulEfunFile }
    }

    /// Gives the part to a held object.
    pub fn appoint(self, vm: &mut Machine, oid: Oid) -> Result<()> {
        if !vm.is_alive(oid) {
            fail!("The {} destructed itself.", self.setting().name());
        }
        if self == Self::SimulEfuns {
            vm.world_mut().loader.simul_efuns = Some(oid);
            return Ok(());
        }
        vm.world_mut().master = Master::Mudlib(oid);
        identities::crown(vm, oid)
    }

    /// Loads the object that the config names. Says whether there is such a file.
    pub fn load(self, vm: &mut Machine) -> Result<bool> {
        let name = vm.world().config.text(self.setting()).to_owned();
        if name.is_empty() {
            return Ok(true);
        }
        loader::load(vm, &name)?.map_or(Ok(false), |oid| self.appoint(vm, oid).map(|()| true))
    }
}

/// Has the master load each file that its `epilog()` names. One that fails does not stop the rest.
pub fn preload(vm: &mut Machine) {
    let files = evaluation::run(vm, |vm| {
        let files = master::ask(vm, "epilog", |_| Ok(vec![Value::ZERO]))?.and_then(|files| vm.array(files));
        Ok(files.into_iter().flatten().filter_map(|&file| vm.str(file)).map(str::to_owned).collect::<Vec<_>>())
    });
    for file in files.unwrap_or_default() {
        if vm.world().config.flag(Int::DisplayPreloadProgress) {
            vm.world_mut().console.log(&format!("preloading {file}\n"));
        }
        evaluation::run(vm, |vm| tell_master(vm, "preload", &file));
    }
}

/// Gives whether the master has the function.
pub fn tell_master(vm: &mut Machine, function: &str, text: &str) -> Result<bool> {
    Ok(master::consult(vm, function, |vm| Ok(vec![vm.new_string(text)?]))?.is_some())
}
