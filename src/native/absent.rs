//! What stands in for the JIT in a build without it: the interpreter runs alone.

use hauki_interp::{Machine, Oid};

use crate::world::console::Sink;
use crate::{JitMode, Stages};

const NOTICE: &str = "this build has no JIT\n";

pub fn install(_machine: &mut Machine, _mode: JitMode) {}

pub fn locate_exits(_machine: &mut Machine) {}

pub fn keep_frames_exact(_machine: &mut Machine) {}

pub fn write_perf_map(_machine: &mut Machine, _map: Sink) {}

pub fn stats(_machine: &mut Machine) -> String {
    NOTICE.into()
}

pub fn dump(_machine: &mut Machine, _object: Oid, stages: &Stages) -> String {
    if stages.ssa || stages.clif || stages.x86 { NOTICE.into() } else { String::new() }
}
