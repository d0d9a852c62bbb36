//! A sampling profiler of LPC functions. Both tiers keep a record for each frame, so one sampler serves for both.

mod sampler;

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use foldhash::HashMap;
use hauki_interp::isa::Code;
use hauki_interp::{Blueprint, BlueprintId, Entry, Machine};

use crate::compiler::ANONYMOUS;
use sampler::Sampler;

pub struct Profiler {
    sampler: Sampler,
    /// The code of each VTable's entries, by the address of the first. It outlasts the VTable.
    vtables: BTreeMap<usize, Box<[Arc<Code>]>>,
    next_blueprint: u32,
    /// The code that was in a sample, by its address.
    seen: HashMap<usize, Arc<Code>>,
    /// How often each stack of those was seen.
    stacks: HashMap<Vec<usize>, u64>,
}

impl Profiler {
    /// Samples `vm`, which must not be running, whenever the calling thread runs it.
    ///
    /// # Safety
    /// The profiler must be dropped before the machine is.
    pub unsafe fn start(vm: &Machine) -> io::Result<Self> {
        let (vtables, seen, stacks) = Default::default();
        // SAFETY: the caller has promised the same.
        Ok(Self { sampler: unsafe { Sampler::start(vm)? }, vtables, next_blueprint: 0, seen, stacks })
    }

    /// Notes the blueprints that have been registered since the last look.
    fn meet_blueprints(&mut self, vm: &Machine) {
        let ids = std::mem::replace(&mut self.next_blueprint, vm.next_blueprint().0)..self.next_blueprint;
        for Blueprint { vtable, .. } in ids.filter_map(|id| vm.blueprint(BlueprintId(id))) {
            let place = vtable.as_ptr_range();
            // It may lie where others lay.
            self.vtables.extract_if(place.start.addr()..place.end.addr(), |_, _| true).for_each(drop);
            self.vtables.insert(place.start.addr(), vtable.iter().map(|entry| entry.body().code.clone()).collect());
        }
    }

    /// Counts the samples that are waiting.
    pub fn collect(&mut self, vm: &Machine) {
        self.meet_blueprints(vm);
        while let Some(entries) = self.sampler.take() {
            let stack = entries.filter_map(|address| {
                let (start, vtable) = self.vtables.range(..=address).next_back()?;
                let code = vtable.get((address - start) / size_of::<Entry>())?;
                self.seen.entry(Arc::as_ptr(code).addr()).or_insert_with(|| code.clone());
                Some(Arc::as_ptr(code).addr())
            });
            *self.stacks.entry(stack.collect()).or_default() += 1;
        }
    }

    /// The names of each stack's functions, outermost first, and the number of its samples.
    pub fn finish(mut self, vm: &Machine) -> BTreeMap<Vec<String>, u64> {
        self.collect(vm);
        let mut named = BTreeMap::new();
        for (stack, samples) in self.stacks.iter().filter(|each| !each.0.is_empty()) {
            *named.entry(stack.iter().map(|code| name_of(&self.seen[code])).collect()).or_default() += samples;
        }
        named
    }
}

fn name_of(code: &Code) -> String {
    match (&*code.name, code.line_at(0)) {
        // An efun that is written in LPC has a function for each number of arguments, such as `map_2`.
        (name, _) if code.hidden => format!("{}()", name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_')),
        (ANONYMOUS, Some(line)) => format!("(: :) {}:{}", line.file, line.line),
        (name, _) => format!("{name}() {}", code.program),
    }
}
