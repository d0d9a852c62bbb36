//! Where the JIT meets a VM.

use std::fmt::Write;

use hauki_interp::{BlueprintId, Machine, Oid};
use hauki_jit::Mode;

use crate::world::console::Sink;
use crate::{JitMode, Stages};

pub fn install(machine: &mut Machine, mode: JitMode) {
    let mode = match mode {
        JitMode::Off => return,
        JitMode::On => Mode::Background,
        JitMode::Always => Mode::Always,
        JitMode::Inline => Mode::Inline,
        JitMode::Stress(seed) => Mode::Stress(seed),
    };
    hauki_jit::install(machine, mode);
}

pub fn locate_exits(machine: &mut Machine) {
    hauki_jit::observe(machine, |observers| observers.exit_places = true);
}

pub fn keep_frames_exact(machine: &mut Machine) {
    hauki_jit::observe(machine, |observers| observers.exact_frames = true);
}

pub fn write_perf_map(machine: &mut Machine, map: Sink) {
    hauki_jit::observe(machine, |observers| observers.perf_map = Some(map));
}

pub fn stats(machine: &mut Machine) -> String {
    hauki_jit::stats(machine).to_string()
}

/// The chosen stages of the native code of each function in an object's VTable.
pub fn dump(machine: &mut Machine, object: Oid, stages: &Stages) -> String {
    let id = BlueprintId(machine.moi(object).blueprint_id);
    let functions = machine.blueprint(id).into_iter().flat_map(|blueprint| &blueprint.vtable);
    let chosen = |name: &str| {
        (stages.ssa || stages.clif || stages.x86) && stages.function.as_ref().is_none_or(|only| only == name)
    };
    let functions: Vec<_> =
        functions.map(|entry| (entry.slot, entry.code().name.clone())).filter(|each| chosen(&each.1)).collect();
    let mut text = String::new();
    for (slot, name) in functions {
        let parts = match hauki_jit::dump(machine, id, slot) {
            Ok(dump) => {
                vec![(stages.ssa, "SSA", dump.ssa), (stages.clif, "CLIF", dump.clif), (stages.x86, "x86-64", dump.x86)]
            }
            Err(cause) => vec![(true, "no native code", cause)],
        };
        for (_, stage, listing) in parts.into_iter().filter(|part| part.0) {
            write!(text, "\n{stage} of {name}, slot {slot}\n{listing}").ok();
        }
    }
    text
}
