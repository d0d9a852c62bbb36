//! When to compile, when to compile again, and when to free code.

use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use hauki_interp::native::{Body, Tier};
use hauki_interp::{BlueprintId, Entry, Machine, Value};

use crate::backend::{Compiler, Finished, Job};
use crate::build::{Request, build};
use crate::code_memory::{Code, PAGE, Refusal};
use crate::exit::ExitTable;
use crate::lower::Target;
use crate::random::Random;
use crate::stats::{Compiled, Place, Stats};
use crate::worker::Worker;
use crate::{Mode, Observers, Reason, entry_of, name_of};

/// Calls and loop turns before a function is compiled.
const THRESHOLD: i32 = 4000;
/// The same without a background thread, where what counts is that tests reach native code.
const INLINE_THRESHOLD: i32 = 400;
/// Calls and loop turns between looks at whether the worker is done.
const PATIENCE: u64 = 200;
/// Jobs that the worker may have. With no backlog, what is hottest goes next, with fresh feedback.
const QUEUE: usize = 1;
/// Wrong guesses before code is compiled again. In the background there is one more for each of its instructions,
/// since compiling one costs as much as several exits. It all doubles each time.
const WRONG_GUESSES: u32 = 20;
/// From this version on, code that has not run yet is compiled too.
const THOROUGH_VERSION: u32 = 5;
/// The times that a frame may be found hot beside code that it has no way into, before it gets a nearer way.
const MISSES: u32 = 100;
/// Calls and loop turns between looks at whether the budget has room again.
const BUDGET_PATIENCE: i32 = 1 << 16;

/// A way into a body: its start, or one of its loops.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Door {
    /// The address of the body.
    body: usize,
    head: Option<u32>,
}

impl Door {
    fn of(body: &Body, head: Option<u32>) -> Self {
        Self { body: std::ptr::from_ref(body).addr(), head }
    }
}

#[derive(Default)]
struct DoorState {
    installed: Option<u32>,
    compiling: bool,
    versions: u32,
    misses: u32,
    /// The instructions that its latest version was built with.
    size: usize,
}

/// One compilation, from when it is built until it is freed.
struct Unit {
    door: Door,
    /// An entry with the door's body.
    entry: (BlueprintId, u16),
    /// Pinned.
    holds: Vec<Value>,
    name: String,
    inlined: usize,
    instructions: usize,
    /// Its share of the budget.
    bytes: usize,
    build_time: Duration,
    code: Option<(Code, Arc<ExitTable>)>,
    /// The sites at which it has guessed wrong, and how often in all.
    wrong_sites: Vec<u32>,
    wrong_guesses: u32,
    /// See `Built::places`.
    places: HashMap<usize, Place>,
}

pub struct Jit {
    mode: Mode,
    random: Random,
    compiler: Compiler,
    worker: Option<Worker>,
    in_flight: usize,
    doors: HashMap<Door, DoorState>,
    units: HashMap<u32, Unit>,
    /// How many units hold each value.
    held: HashMap<Value, u32>,
    next_unit: u32,
    /// Nothing is compiled while the code takes this many bytes or more.
    budget: usize,
    /// Units that nothing new can enter.
    retired: Vec<u32>,
    pub stats: Stats,
    pub observers: Observers,
}

impl Jit {
    pub fn install(machine: &mut Machine, mode: Mode) {
        let (threshold, seed) = match mode {
            Mode::Background => (THRESHOLD, 0),
            Mode::Inline => (INLINE_THRESHOLD, 0),
            Mode::Always => (0, 0),
            Mode::Stress(seed) => ((seed % 4) as i32 * 3, seed),
        };
        let (compiler, worker, doors, units, held, retired, stats) = Default::default();
        let (random, budget) = (Random::new(seed), machine.limits().native_code);
        let jit = Self {
            mode,
            random,
            compiler,
            worker,
            in_flight: 0,
            doors,
            units,
            held,
            next_unit: 0,
            budget,
            retired,
            stats,
            observers: Observers::default(),
        };
        machine.set_tier(Box::new(jit), threshold);
    }

    /// The doors that would serve a frame at the loop `head`, best first. One unit for all of a function, or for the
    /// outermost loop that keeps turning, costs less than one for each loop in it.
    fn ways_in(&self, body: &Body, head: Option<u32>) -> Vec<Option<u32>> {
        let Some((inner, plan)) = head.zip(body.plan()).filter(|_| self.mode == Mode::Background) else {
            return vec![head];
        };
        let around = plan.loops.iter().filter(|each| each.head < inner && inner <= each.last);
        let turning = around.filter(|each| plan.ops[each.last as usize].repeats()).map(|each| Some(each.head));
        (body.calls.get() > 2).then_some(None).into_iter().chain(turning).chain([head]).collect()
    }

    fn has_budget(&self) -> bool {
        self.stats.native_bytes < self.budget
    }

    /// Builds the door's code, and has it compiled. Does nothing if the worker has enough to do.
    fn request(&mut self, machine: &mut Machine, place: (BlueprintId, u16), door: Door) {
        let has_room = self.in_flight < QUEUE && self.has_budget();
        let state = self.doors.entry(door).or_default();
        let Some(entry) = entry_of(machine, place).filter(|_| !state.compiling && has_room) else {
            return;
        };
        let (start, name) = (Instant::now(), name_of(entry, door.head));
        let stress = matches!(self.mode, Mode::Stress(_)).then(|| self.random.below(u64::MAX));
        let trust_coverage = state.versions < THOROUGH_VERSION && self.mode != Mode::Always;
        // A door that gets no code stays in this state, so that it is not tried again.
        (state.compiling, state.versions) = (true, state.versions + 1);
        let mark = machine.mark();
        let size_of = |body: &Body| self.doors.get(&Door::of(body, None)).map_or(0, |state| state.size);
        let Observers { exit_places, exact_frames, .. } = self.observers;
        let built = build(
            machine,
            Request { place, head: door.head, trust_coverage, stress, size_of: &size_of, exit_places, exact_frames },
        );
        let holds = built.iter().flat_map(|built| &built.holds);
        holds.for_each(|&value| *self.held.entry(machine.pin(value)).or_default() += 1);
        machine.release_to(mark);
        let Some(built) = built else { return self.stats.refuse(&name, "its loops nest too deeply") };
        self.doors.entry(door).or_default().size = built.graph.insts.len();
        let (number, build_time) = (self.next_unit, start.elapsed());
        self.next_unit = number.wrapping_add(1);
        let (holds, inlined, wrong_sites) = (built.holds, built.inlined, Vec::new());
        let unit = Unit {
            door,
            entry: place,
            holds,
            name,
            inlined,
            instructions: 0,
            bytes: 0,
            build_time,
            code: None,
            wrong_sites,
            wrong_guesses: 0,
            places: built.places,
        };
        self.units.insert(number, unit);

        let mut job = Job { graph: built.graph, target: Target { addresses: machine.addresses(), unit: number } };
        if self.mode == Mode::Background && self.worker.is_none() {
            self.worker = Worker::spawn().ok();
        }
        if let Some(worker) = &self.worker {
            let Some(unsent) = worker.send(job) else { return self.in_flight += 1 };
            job = unsent;
        }
        let output = self.compiler.compile(job, None);
        self.finish(machine, (number, output));
    }

    /// Installs what the worker has finished.
    pub fn collect(&mut self, machine: &Machine) {
        while let Some(finished) = self.worker.as_ref().filter(|_| self.in_flight > 0).and_then(Worker::take_finished) {
            self.in_flight -= 1;
            self.finish(machine, finished);
        }
    }

    fn finish(&mut self, machine: &Machine, (number, output): Finished) {
        let Some(unit) = self.units.get_mut(&number) else { return };
        let mut output = match output {
            Ok(output) => output,
            Err(cause) => {
                self.retired.push(number);
                if matches!(cause, Refusal::Forbidden(_)) {
                    self.budget = 0;
                }
                return self.stats.refuse(&unit.name, cause);
            }
        };
        let (name, instructions, code_bytes) = (std::mem::take(&mut unit.name), output.instructions, output.code_bytes);
        let (inlined, build_time, compile_time) = (unit.inlined, unit.build_time, output.time);
        self.observers.announce(output.code.entry as usize, code_bytes, &name);
        self.stats.add(Compiled { name, inlined, instructions, code_bytes, build_time, compile_time });
        if let Some(entry) = entry_of(machine, unit.entry) {
            // SAFETY: the code was built from this body's plan, and the unit is freed only after `uninstall`, when no
            // frame runs the body.
            unsafe { entry.body().install(unit.door.head, Some(output.code.entry)) };
            if let Some(plan) = entry.body().plan() {
                let entered = plan.loops.iter().filter(|each| Some(each.head) == unit.door.head);
                entered.for_each(|each| plan.ops[each.last as usize].sample_next());
            }
        }
        (unit.instructions, unit.bytes) = (instructions, code_bytes.next_multiple_of(PAGE));
        self.stats.native_bytes += unit.bytes;
        output.exits.from_loop = unit.door.head.is_some();
        unit.code = Some((output.code, Arc::new(output.exits)));
        let state = self.doors.entry(unit.door).or_default();
        state.compiling = false;
        self.retired.extend(state.installed.replace(number));
    }

    /// Sends the unit's body back to the interpreter, to get hot again after this much `heat`.
    fn uninstall(&mut self, machine: &Machine, number: u32, heat: i32) {
        let Some(unit) = self.units.get(&number) else { return };
        let installed =
            self.doors.get_mut(&unit.door).and_then(|state| state.installed.take_if(|each| *each == number));
        if let Some(body) = installed.and(entry_of(machine, unit.entry)).map(Entry::body) {
            // SAFETY: taking code away is always sound.
            unsafe { body.install(unit.door.head, None) };
            body.heat.set(heat);
            self.retired.push(number);
        }
    }

    /// Counts an exit, compiles again if the unit keeps guessing wrong, and gives its table.
    pub fn count_exit(&mut self, machine: &mut Machine, number: u32, site: u32) -> Option<Arc<ExitTable>> {
        self.collect(machine);
        let unit = self.units.get_mut(&number)?;
        let table = unit.code.as_ref()?.1.clone();
        let (reason, door, place) = (table.sites[site as usize].reason, unit.door, unit.entry);
        // A wait that passes a handler has not reached it.
        let reason = if reason == Reason::Catch && machine.is_leaving() { Reason::Unwind } else { reason };
        *self.stats.exits.entry(reason).or_default() += 1;
        if let Some(place) = table.sites[site as usize].culprit.and_then(|culprit| unit.places.get(&culprit.0)) {
            *self.stats.places.entry((place.clone(), reason)).or_default() += 1;
        }
        let state = self.doors.get(&door).filter(|state| state.installed == Some(number) && !state.compiling);
        let Some(versions) = state.map(|state| state.versions) else { return Some(table) };
        let is_stress = matches!(self.mode, Mode::Stress(_));
        if reason.is_wrong_guess() {
            unit.wrong_guesses += 1;
            if !unit.wrong_sites.contains(&site) {
                unit.wrong_sites.push(site);
            }
            let patience = match self.mode {
                Mode::Stress(_) => 2,
                Mode::Background => u64::from(WRONG_GUESSES) + unit.instructions as u64,
                _ => WRONG_GUESSES.into(),
            };
            if u64::from(unit.wrong_guesses) >= patience << (versions - 1).min(16) {
                unit.wrong_sites.drain(..).for_each(|site| table.blame(site as usize));
                // The old code serves until the new is ready.
                self.request(machine, place, door);
            }
        } else if is_stress && self.random.below(16 << versions.min(20)) == 0 {
            let heat = self.random.below(64) as i32;
            self.uninstall(machine, number, heat);
        }
        Some(table)
    }
}

impl Tier for Jit {
    fn hot(&mut self, machine: &mut Machine, entry: &Entry, head: Option<u32>) {
        self.collect(machine);
        let (body, place) = (entry.body(), (BlueprintId(entry.blueprint_id), entry.slot));
        if !self.has_budget() {
            return body.heat.set(BUDGET_PATIENCE);
        }
        for head in self.ways_in(body, head) {
            let door = Door::of(body, head);
            let state = self.doors.entry(door).or_default();
            if state.installed.is_none() {
                self.request(machine, place, door);
                break;
            }
            state.misses += 1;
            if state.misses < MISSES {
                break;
            }
        }
        // Functions that got hot together must not all come back together, when the worker can take only one.
        let patience = self.random.below(2 * PATIENCE) as i32;
        body.heat.set(if matches!(self.mode, Mode::Always | Mode::Stress(_)) { 0 } else { patience });
    }

    fn idle(&mut self, machine: &mut Machine) {
        // Code must not be all that keeps a replaced blueprint alive.
        let only_for_code = |&(anchor, holders): &(Value, u32)| self.held.get(&anchor) == Some(&holders);
        let anchors: Vec<_> = machine.unregistered().filter(only_for_code).map(|each| each.0).collect();
        if !anchors.is_empty() {
            self.collect(machine);
            let is_stale = |unit: &Unit| unit.holds.iter().any(|held| anchors.contains(held));
            let stale: Vec<_> = self.units.iter().filter(|each| is_stale(each.1)).map(|each| *each.0).collect();
            stale.into_iter().for_each(|number| self.uninstall(machine, number, THRESHOLD));
            // Their bodies are dropped next, and others may get their addresses.
            self.doors.retain(|_, state| state.installed.is_some() || state.compiling);
        }
        // An activation of a unit has a frame record that names the body of its door.
        let is_unused = |number: &mut u32| self.units.get(number).is_none_or(|unit| !machine.runs_body(unit.door.body));
        let unused: Vec<_> = self.retired.extract_if(.., is_unused).collect();
        for unit in unused.into_iter().filter_map(|number| self.units.remove(&number)) {
            if self.observers.perf_map.is_some() {
                std::mem::forget(unit.code.map(|code| code.0));
            } else {
                self.stats.native_bytes -= unit.bytes;
            }
            for value in unit.holds {
                machine.unpin(value);
                if self.held.get_mut(&value).is_some_and(|units| std::mem::replace(units, *units - 1) == 1) {
                    self.held.remove(&value);
                }
            }
        }
    }
}
