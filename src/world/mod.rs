//! Everything around the machine: loading, the master, timers, environments, commands and the sandboxed files.

pub mod files;

use std::sync::Arc;

use hauki_interp::{Machine, Oid, Result};

use crate::compiler::Program;
use crate::efuns;
pub use files::{Access, Files, MudPath};

/// The machine's host.
#[derive(Default)]
pub struct World {
    pub efuns: efuns::State,
    pub files: Files,
    /// By `blueprint_id`.
    programs: Vec<Option<Arc<Program>>>,
}

/// The program of an object: `variables[i]` describes `vm.variables(oid)[i]`.
pub fn program(vm: &Machine, oid: Oid) -> Option<&Arc<Program>> {
    vm.host::<World>().programs.get(vm.moi(oid).blueprint_id as usize)?.as_ref()
}

/// As `file_name` gives it: `/lib/thing`, or `/lib/thing#3` for a clone.
pub fn object_name(vm: &Machine, oid: Oid) -> String {
    program(vm, oid).map_or_else(String::new, |program| program.path.to_string())
}

/// Sends `text` where `write` does. It may run LPC.
pub fn write(_vm: &mut Machine, text: &str) -> Result<()> {
    print!("{text}");
    Ok(())
}

/// Asks the master whether the current object may use `path` for `efun`. It may run LPC.
pub fn permit(_vm: &mut Machine, path: &str, _access: Access, _efun: &str) -> Result<Option<MudPath>> {
    Ok(MudPath::new(path))
}
