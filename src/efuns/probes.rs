//! Tracing and profiling. Code that was compiled with `DEBUG` or `PROFILE_FUNCTIONS` calls `__enter` and `__leave`.
//!
//! An error skips `__leave`, so each call is kept with its depth, and ends once any frame at that depth is found gone.

use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use hauki_interp::isa::Origin;
use hauki_interp::{Args, FrameView, Machine, Oid, Result, Value};

use super::parser::Member;
use super::text::sprintf::describe;
use crate::config::Int;
use crate::world::{self, Hosted, evaluation, messages};

efuns! {
    /// Shows `this_player()` the calls that are made for that player, and gives the old flags. 1 is local calls, 2
    /// `call_other`, 64 the driver's calls, 4 their returns, 8 arguments and results, 32 heart beats too, and 128 each
    /// object's name. Only with [`DEBUG`](debugging.md).
    "int trace(int)", Any => trace;
    /// Has `trace` show only the objects whose names start with this, or all for 0. Gives the old prefix. Only with
    /// [`DEBUG`](debugging.md).
    "string traceprefix(string|int)", Any => traceprefix;
    /// For each function that an object's own file defines, a mapping: its `name`, its `calls` in all objects, and the
    /// microseconds spent in it (`self`) and in what it called (`children`). Only with
    /// [`PROFILE_FUNCTIONS`](debugging.md).
    "mapping *function_profile(object = this_object())", Pure => function_profile;
    "void __enter(mixed *?, mixed *?)", Any => enter;
    "mixed __leave(mixed)", Any => leave;
}

const LOCAL_CALLS: i64 = 1;
const OTHER_CALLS: i64 = 2;
const RETURNS: i64 = 4;
const VALUES: i64 = 8;
const HEART_BEATS: i64 = 32;
const DRIVERS_CALLS: i64 = 64;
const OBJECT_NAMES: i64 = 128;

/// A program's path, and a function's name.
type Function = (Arc<str>, Arc<str>);

#[derive(Default)]
pub struct State {
    /// Innermost last.
    calls: Vec<Call>,
    totals: HashMap<Function, Totals>,
    watchers: Vec<Watcher>,
    /// A line is being shown, which may run LPC.
    is_showing: bool,
}

struct Call {
    depth: usize,
    function: Function,
    /// Pinned arrays of references to its arguments and its locals, or nil.
    variables: [Value; 2],
    started: Instant,
    /// When it was last known to be running.
    seen: Instant,
    children: Duration,
}

#[derive(Clone, Copy, Default)]
struct Totals {
    calls: i64,
    own: Duration,
    children: Duration,
}

struct Watcher {
    player: Member,
    flags: i64,
    prefix: Option<String>,
}

fn state(vm: &mut Machine) -> &mut State {
    &mut vm.world_mut().efuns_mut().probes
}

fn function_of(frame: &FrameView) -> Function {
    (frame.code().program.clone(), Arc::from(&*frame.code().name))
}

/// Ends the calls at `depth` and deeper, each at the time when it was last seen.
fn end_calls(vm: &mut Machine, depth: usize) {
    while let Some(call) = state(vm).calls.pop_if(|call| call.depth >= depth) {
        let (State { calls, totals, .. }, elapsed) = (state(vm), call.seen - call.started);
        let totals = totals.entry(call.function).or_default();
        totals.own += elapsed.saturating_sub(call.children);
        totals.children += call.children;
        if let Some(caller) = calls.last_mut() {
            (caller.seen, caller.children) = (call.seen, caller.children + elapsed);
        }
        call.variables.into_iter().for_each(|references| vm.unpin(references));
    }
}

fn enter(vm: &mut Machine, args: &Args) -> Result<Value> {
    let Some((depth, function)) = vm.frames().next().map(|frame| (frame.depth, function_of(&frame))) else {
        return Ok(Value::ZERO);
    };
    end_calls(vm, depth);
    let (variables, now) = ([vm.pin(args[0]), vm.pin(args[1])], Instant::now());
    let State { calls, totals, .. } = state(vm);
    totals.entry(function.clone()).or_default().calls += 1;
    calls.push(Call { depth, function, variables, started: now, seen: now, children: Duration::ZERO });
    show(vm, 0, |vm| referents(vm, args[0])).map(|()| Value::ZERO)
}

fn leave(vm: &mut Machine, args: &Args) -> Result<Value> {
    let depth = vm.frames().next().map_or(0, |frame| frame.depth);
    end_calls(vm, depth + 1);
    show(vm, RETURNS, |_| vec![args[0]])?;
    if let Some(call) = state(vm).calls.last_mut().filter(|call| call.depth == depth) {
        call.seen = Instant::now();
    }
    end_calls(vm, depth);
    Ok(args[0])
}

/// What an array of references names, as temporaries.
fn referents(vm: &Machine, references: Value) -> Vec<Value> {
    let references = vm.array(references).unwrap_or_default().iter();
    references.map(|&reference| vm.keep(vm.read_reference(reference).unwrap_or(reference))).collect()
}

/// The values of a frame's arguments and of its locals. Without `DEBUG` there are none.
pub fn variables(vm: &Machine, frame: &FrameView) -> [Vec<Value>; 2] {
    let calls = &vm.world().efuns().probes.calls;
    let call = calls.binary_search_by_key(&frame.depth, |call| call.depth).ok().map(|at| &calls[at]);
    call.filter(|call| call.function == function_of(frame))
        .map_or_else(Default::default, |call| call.variables.map(|references| referents(vm, references)))
}

/// The flags of the player who is to be shown this `event` of the innermost frame, which is 0 for its start.
fn audience(vm: &Machine, event: i64) -> Option<(Oid, i64)> {
    let (world, frame) = (vm.world(), vm.frames().next()?);
    let State { watchers, is_showing: false, .. } = &world.efuns().probes else { return None };
    let player = Member::of(vm, world.commands.player?);
    let Watcher { flags, prefix, .. } = watchers.iter().find(|watcher| watcher.player == player)?;
    let kind = match frame.origin {
        Origin::CallOther => OTHER_CALLS,
        Origin::Driver | Origin::Timer => DRIVERS_CALLS,
        _ => LOCAL_CALLS,
    };
    let in_heart_beat = world.efuns().probes.calls.first().is_some_and(|call| &*call.function.1 == "heart_beat");
    let wanted = kind | event | if in_heart_beat { HEART_BEATS } else { 0 };
    let is_named = |prefix: &String| world::object_name(vm, frame.oid)[1..].starts_with(prefix.trim_start_matches('/'));
    (flags & wanted == wanted && prefix.as_ref().is_none_or(is_named)).then_some((player.oid, *flags))
}

fn show(vm: &mut Machine, event: i64, values: impl FnOnce(&Machine) -> Vec<Value>) -> Result<()> {
    let Some((player, flags)) = audience(vm, event) else { return Ok(()) };
    let values = if flags & VALUES == 0 { Vec::new() } else { values(vm) };
    state(vm).is_showing = true;
    let shown = line(vm, event, flags, &values).and_then(|line| messages::tell(vm, player, line));
    state(vm).is_showing = false;
    shown
}

fn line(vm: &mut Machine, event: i64, flags: i64, values: &[Value]) -> Result<Value> {
    let Some(frame) = vm.frames().next() else { return vm.new_string("") };
    let object = if flags & OBJECT_NAMES == 0 { String::new() } else { world::object_name(vm, frame.oid) + "->" };
    let call = format!("{}{object}{}", "  ".repeat((frame.depth - 1).min(40)), frame.code().name);
    let mut texts = Vec::new();
    for &value in values {
        let text = describe(vm, value)?;
        texts.push(vm.str(text).unwrap_or_default().lines().map(str::trim).collect::<Vec<_>>().join(" "));
    }
    vm.new_string(&match (event, &texts[..]) {
        (RETURNS, [result]) => format!("*** {call} returns {result}\n"),
        (RETURNS, _) => format!("*** {call} returns\n"),
        _ => format!("*** {call}({})\n", texts.join(", ")),
    })
}

/// The settings of `this_player()`, if there is one and the config allows tracing.
fn watcher(vm: &mut Machine) -> Option<&mut Watcher> {
    let player = Member::of(vm, vm.world().commands.player.filter(|_| vm.world().config.flag(Int::Trace))?);
    let mut watchers = std::mem::take(&mut state(vm).watchers);
    let own = watchers.extract_if(.., |watcher| watcher.player == player).next();
    watchers.retain(|watcher| watcher.player.exists(vm));
    watchers.push(own.unwrap_or(Watcher { player, flags: 0, prefix: None }));
    state(vm).watchers = watchers;
    state(vm).watchers.last_mut()
}

fn trace(vm: &mut Machine, args: &Args) -> Result<Value> {
    let flags = args.int(vm, 0)?;
    let old = watcher(vm).map_or(0, |watcher| std::mem::replace(&mut watcher.flags, flags));
    Ok(vm.new_int(old))
}

fn traceprefix(vm: &mut Machine, args: &Args) -> Result<Value> {
    let prefix = if vm.int(args[0]).is_some() { None } else { Some(args.str(vm, 0)?.to_owned()) };
    let old = watcher(vm).and_then(|watcher| std::mem::replace(&mut watcher.prefix, prefix));
    old.map_or(Ok(Value::ZERO), |old| vm.new_string(&old))
}

fn function_profile(vm: &mut Machine, args: &Args) -> Result<Value> {
    let Some(program) = world::program(vm, args.object(vm, 0)?).cloned() else { return Ok(vm.empty_array()) };
    let mut records = Vec::new();
    for function in program.own_functions().filter(|function| function.defined) {
        let totals = state(vm).totals.get(&(program.path.clone(), function.name.clone())).copied().unwrap_or_default();
        let [own, children] = [totals.own, totals.children].map(|time| vm.new_int(time.as_micros() as i64));
        let (name, calls) = (vm.new_string(&function.name)?, vm.new_int(totals.calls));
        records
            .push(evaluation::record(vm, &[("name", name), ("calls", calls), ("self", own), ("children", children)])?);
    }
    vm.new_array(&records)
}
