//! The HAUKI-X86 JIT: a hot function's plan and feedback become typed SSA, then CLIF, then x86-64.
//!
//! `build` does all that needs knowledge of LPC, on the machine's thread. `passes` and `lower` work on the result
//! alone, and so can run in the background. `tier` decides what to compile, and `exit` is the way back.

mod backend;
mod build;
mod code_memory;
mod exit;
mod lower;
mod observers;
mod passes;
mod preserve;
mod random;
mod ssa;
mod stats;
mod tier;
mod worker;

use hauki_interp::{BlueprintId, Entry, Machine};

pub use backend::{Dump, is_supported};
pub use observers::Observers;
pub use stats::{Compiled, Place, Reason, Stats};

/// When functions are compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// When they are hot, on another thread.
    Background,
    /// When they are hot, before they go on. Runs can be repeated exactly.
    Inline,
    /// Before their first call.
    Always,
    /// Early and in line, with exits and changes of tier at points that the seed picks.
    Stress(u64),
}

/// Gives the machine a JIT. On a processor that is not served, the interpreter runs alone.
pub fn install(machine: &mut Machine, mode: Mode) {
    if is_supported() {
        tier::Jit::install(machine, mode);
    }
}

/// Changes what the machine's JIT, if it has one, does for tools.
pub fn observe(machine: &mut Machine, change: impl FnOnce(&mut Observers)) {
    machine.with_tier_as(|jit: &mut tier::Jit, _| change(&mut jit.observers));
}

/// What the machine's JIT has done so far.
pub fn stats(machine: &mut Machine) -> Stats {
    let stats = machine.with_tier_as(|jit: &mut tier::Jit, machine| {
        jit.collect(machine);
        jit.stats.clone()
    });
    stats.unwrap_or_default()
}

/// Compiles a VTable slot with the feedback that it has, only to show the stages.
pub fn dump(machine: &mut Machine, blueprint: BlueprintId, slot: u16) -> Result<Dump, String> {
    machine.prepare(blueprint, slot).map_err(|error| error.to_string())?;

    if !is_supported() {
        return Err("the JIT does not serve this processor".into());
    }
    let (mark, place) = (machine.mark(), (blueprint, slot));
    let built = build::build(
        machine,
        build::Request {
            place,
            head: None,
            trust_coverage: true,
            stress: None,
            size_of: &|_| 0,
            exit_places: false,
            exact_frames: false,
        },
    );
    machine.release_to(mark);
    let (graph, mut dump) = (built.ok_or("its loops nest too deeply")?.graph, Dump::default());
    let target = lower::Target { addresses: machine.addresses(), unit: 0 };
    backend::Compiler::default()
        .compile(backend::Job { graph, target }, Some(&mut dump))
        .map_err(|refusal| refusal.to_string())?;
    Ok(dump)
}

fn entry_of(machine: &Machine, (blueprint, slot): (BlueprintId, u16)) -> Option<&Entry> {
    machine.blueprint(blueprint)?.vtable.get(usize::from(slot))
}

fn name_of(entry: &Entry, head: Option<u32>) -> String {
    let code = entry.code();
    let line = head.zip(entry.body().plan()).and_then(|(head, plan)| code.line_at(plan.sources[head as usize].pc));
    let place = line.map_or(String::new(), |line| format!(", from the loop at line {}", line.line));
    format!("{} {}(){place}", code.program, code.name)
}
