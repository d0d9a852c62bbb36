//! What a game uses and does, for its keepers to look at.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashSet;
use hauki_interp::isa::Code;
use hauki_interp::{Args, Machine, Oid, Result, Value, View, fail};

use super::objects::all_objects;
use crate::compiler::Program;
use crate::world::activity::{self, TOPICS};
use crate::world::evaluation::record;
use crate::world::identities::{self, identity, identity_mut};
use crate::world::{self, Access, Hosted, MudPath, timers};

efuns! {
    /// Roughly the bytes that an object's variables and its own code take, or without an argument all objects'.
    "int memory_info(object?)", Pure => memory_info;
    /// How many global variables and containers hold a value; 0 for a small int. Native code keeps no count of locals,
    /// so one is taken to hold what no global does. It looks through all of memory.
    "int refs(mixed)", Pure => refs;
    /// For each program, the bytes that each variable takes in all its objects.
    "mapping memory_summary()", Pure => memory_summary;
    /// The sizes of the parts of an object's program, or of all programs.
    "mapping program_info(object?)", Pure => program_info;
    /// A table of how many objects, programs and timers there are, and of the memory in use.
    "string mud_status(int = 0)", Pure => mud_status;
    /// The same as `mud_status`.
    "string malloc_status()", Pure => mud_status;
    /// The same as `mud_status`.
    "string cache_stats()", Pure => mud_status;
    /// Describes an object's state (0), program (1) or variables (2).
    "mixed debug_info(int, object)", Pure => debug_info;
    /// Writes a line about each object to a file.
    "void dumpallobj(string = \"/OBJ_DUMP\")", Any => dumpallobj;
    /// Writes an object's bytecode to a file, as `hauki disasm` prints it. The number is not used.
    "void dump_prog(object, int = 0, string = \"/PROG_DUMP\")", Any => dump_prog;
    /// Commands and compiled lines per second, over about a quarter of an hour.
    "string query_load_average()", Pure => query_load_average;
    /// For one author, or for each: the `objects` that exist, and their `errors`, `heart_beats`, `moves` into them and
    /// the `array_size` of their variables. The master's `author_file()` names the authors.
    "mapping author_stats(string?)", Any => |vm, args| accounts(vm, args, "author_file");
    /// As `author_stats`, by the master's `domain_file()`.
    "mapping domain_stats(string?)", Any => |vm, args| accounts(vm, args, "domain_file");
    /// Sets the author of this object.
    "void set_author(string)", ReadsFrames => set_author;
    /// Turns on one topic of the debug log, or sets them all from a bit mask. `call_out` logs timers, `d_flag`
    /// compilations and `add_action` commands.
    "void set_debug_level(int|string)", Pure => set_debug_level;
    /// Turns off one topic of the debug log.
    "void clear_debug_level(string)", Pure => clear_debug_level;
    /// Each topic of the debug log, with its bit if it is on.
    "mapping debug_levels()", Pure => debug_levels;
    /// Records how long each timer, command and compilation takes, until `trace_end` or for that many seconds. The file
    /// is for the profiler of a web browser.
    "void trace_start(string, int = 30)", Any => trace_start;
    /// Writes the file of `trace_start`.
    "void trace_end()", Pure => trace_end;
}

const WORD: usize = size_of::<Value>();
/// A ledger node.
const NODE: usize = 16;

/// The bytes that values take, apart from what has been `seen`.
fn bytes_of(vm: &Machine, values: &[Value], seen: &mut HashSet<Value>) -> usize {
    let (mut waiting, mut total) = (values.to_vec(), 0);
    while let Some(value) = waiting.pop() {
        total += WORD;
        let view = vm.view(value);
        if matches!(view, View::Int(_) | View::Object(_)) || !seen.insert(value) {
            continue;
        }
        total += NODE;
        match view {
            View::String(text) => total += text.len(),
            View::Buffer(bytes) => total += bytes.len(),
            View::Array(parts) | View::Class(parts) => waiting.extend(parts),
            View::Mapping(entries) => waiting.extend(entries.iter().flat_map(<[Value; 2]>::from)),
            _ => {}
        }
    }
    vm.charge(total / NODE);
    total
}

/// The sizes in [`PARTS`] of what a program has itself.
fn parts_of(program: &Program) -> [usize; 5] {
    [
        size_of::<Program>(),
        program.own_code().map(|code| size_of::<Code>() + size_of_val(&*code.words)).sum(),
        program.entry_count * size_of::<hauki_interp::Entry>(),
        size_of_val(&*program.variables),
        size_of_val(&*program.inherits) + size_of_val(&*program.classes),
    ]
}

const PARTS: [&str; 5] = ["header size", "code size", "function size", "var size", "inherit size"];

/// The program of the object in argument 0, or else every program that an object has.
fn programs(vm: &Machine, args: &Args) -> Result<Vec<Arc<Program>>> {
    let objects = if args.has(0) { vec![args.object(vm, 0)?] } else { vm.live_objects().collect() };
    let mut seen = HashSet::default();
    let all = objects.into_iter().filter_map(|oid| world::program(vm, oid));
    Ok(all.filter(|program| seen.insert(Arc::as_ptr(program))).cloned().collect())
}

fn program_bytes(programs: &[Arc<Program>]) -> usize {
    programs.iter().flat_map(|program| parts_of(program)).sum()
}

fn memory_info(vm: &mut Machine, args: &Args) -> Result<Value> {
    let values = match vm.object(args[0]) {
        Some(oid) => bytes_of(vm, vm.variables(oid), &mut HashSet::default()),
        None => vm.memory_used(),
    };
    Ok(vm.new_int((values + program_bytes(&programs(vm, args)?)) as i64))
}

fn counts<'a>(vm: &mut Machine, fields: impl IntoIterator<Item = (&'a str, usize)>) -> Result<Value> {
    let fields: Vec<_> = fields.into_iter().map(|(name, count)| (name, vm.new_int(count as i64))).collect();
    record(vm, &fields)
}

fn memory_summary(vm: &mut Machine, _: &Args) -> Result<Value> {
    let (mut sums, mut seen) = (BTreeMap::<Arc<str>, BTreeMap<Arc<str>, usize>>::new(), HashSet::default());
    for (oid, program) in vm.live_objects().filter_map(|oid| Some((oid, world::program(vm, oid)?))) {
        let sums = sums.entry(program.path.clone()).or_default();
        for (variable, &value) in program.variables.iter().zip(vm.variables(oid)) {
            *sums.entry(variable.name.clone()).or_default() += bytes_of(vm, &[value], &mut seen);
        }
    }
    let tables = sums.iter().map(|(path, sums)| {
        counts(vm, sums.iter().map(|(name, &bytes)| (&**name, bytes))).map(|table| (&**path, table))
    });
    let tables = tables.collect::<Result<Vec<_>>>()?;
    record(vm, &tables)
}

fn program_info(vm: &mut Machine, args: &Args) -> Result<Value> {
    let parts: Vec<_> = programs(vm, args)?.iter().map(|program| parts_of(program)).collect();
    let sums = (0..PARTS.len()).map(|part| (PARTS[part], parts.iter().map(|each| each[part]).sum()));
    counts(vm, sums.chain([("total size", parts.iter().flatten().sum())]))
}

fn table(vm: &Machine, rows: &[(&str, &dyn std::fmt::Display)]) -> Result<Value> {
    vm.new_string(&rows.iter().map(|(name, value)| format!("{name:<18}: {value}\n")).collect::<String>())
}

fn mud_status(vm: &mut Machine, args: &Args) -> Result<Value> {
    let programs = programs(vm, &Args { values: &[], name: args.name })?;
    let rows: [(&str, &dyn std::fmt::Display); _] = [
        ("Objects", &vm.live_objects().count()),
        ("Programs", &programs.len()),
        ("Call-outs", &timers::call_outs(vm, None).count()),
        ("Heart beats", &vm.world().timers.beating().count()),
        ("Bytes of values", &vm.memory_used()),
        ("Bytes of programs", &program_bytes(&programs)),
    ];
    table(vm, &rows)
}

fn debug_info(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (kind, oid) = (args.int(vm, 0)?, args.object(vm, 1)?);
    let (object, Some(program)) = (&vm.world().objects[oid], world::program(vm, oid)) else { return Ok(Value::ZERO) };
    match kind {
        0 => {
            let rows: [(&str, &dyn std::fmt::Display); _] = [
                ("name", &world::object_name(vm, oid)),
                ("heart beat", &timers::heart_beat(vm, oid)),
                ("living", &object.living),
                ("wizard", &object.wizard),
                ("hidden", &object.hidden),
                ("virtual", &object.is_virtual),
                ("things inside", &object.things_inside),
                ("references", &vm.holders(args[1])),
            ];
            table(vm, &rows)
        }
        1 => {
            let rows: [(&str, &dyn std::fmt::Display); _] = [
                ("program", &program.path),
                ("functions", &program.slots().count()),
                ("variables", &program.variables.len()),
                ("inherits", &program.ancestors),
                ("total size", &program_bytes(std::slice::from_ref(program))),
            ];
            table(vm, &rows)
        }
        2 => {
            let lines = program.variables.iter().zip(vm.variables(oid)).map(|(variable, &value)| {
                let bytes = bytes_of(vm, &[value], &mut HashSet::default());
                format!("{}: {}, {bytes} bytes\n", variable.name, vm.type_name(value))
            });
            vm.new_string(&lines.collect::<String>())
        }
        _ => fail!("The first argument of debug_info() must be 0, 1 or 2."),
    }
}

fn writable(vm: &mut Machine, args: &Args, index: usize) -> Result<MudPath> {
    let name = args.str(vm, index)?.to_owned();
    let Some(path) = world::permit(vm, &name, Access::Write, args.name)? else {
        fail!("Invalid path '{name}' for writing.");
    };
    Ok(path)
}

fn dumpallobj(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (path, mut text) = (writable(vm, args, 0)?, String::new());
    for oid in all_objects(vm, |_| true) {
        let name = |oid: Oid| world::object_name(vm, oid);
        let bytes = bytes_of(vm, vm.variables(oid), &mut HashSet::default());
        let (holders, around) = (vm.holders(vm.valid_handle(oid)), vm.world().objects[oid].environment);
        writeln!(text, "{:<40} {bytes:7} ref {holders:3} {}", name(oid), around.map_or("--".into(), name)).ok();
    }
    write(vm, &path, &text)
}

fn dump_prog(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (text, path) = (world::listing(vm, args.object(vm, 0)?), writable(vm, args, 2)?);
    write(vm, &path, &text)
}

fn write(vm: &Machine, path: &MudPath, text: &str) -> Result<Value> {
    if let Err(error) = vm.world().files.replace(path, text.as_bytes()) {
        fail!("Unable to open '{}' for writing: {error}.", path.as_str());
    }
    Ok(Value::ZERO)
}

fn query_load_average(vm: &mut Machine, _: &Args) -> Result<Value> {
    let activity = &vm.world().activity;
    let (commands, lines) = (activity.commands.per_second(), activity.compiled_lines.per_second());
    vm.new_string(&format!("{commands:.2} cmds/s, {lines:.2} comp lines/s"))
}

/// The master is asked only now, so that making an object costs nothing for this.
fn accounts(vm: &mut Machine, args: &Args, question: &str) -> Result<Value> {
    const FIELDS: [&str; 5] = ["moves", "errors", "heart_beats", "array_size", "objects"];
    let (mut sums, mut answers) = (BTreeMap::<Arc<str>, [usize; 5]>::new(), BTreeMap::new());
    let all: Vec<_> = all_objects(vm, |_| true).into_iter().map(|oid| vm.hold(oid)).collect();
    for handle in all {
        let Some(oid) = vm.object(handle) else { continue };
        let (family, identity) = (vm.world().objects[oid].family, identity(vm, oid));
        if let std::collections::btree_map::Entry::Vacant(entry) = answers.entry(family) {
            entry.insert(identities::ask_name(vm, question, Some(oid))?);
        }
        let Some(name) = identity.author.filter(|_| question == "author_file").or(answers[&family].clone()) else {
            continue;
        };
        let elements = vm.variables(oid).iter().filter_map(|&value| vm.array(value)).map(<[_]>::len).sum();
        let own = [identity.moves as usize, identity.errors as usize, identity.heart_beats as usize, elements, 1];
        sums.entry(name).or_default().iter_mut().zip(own).for_each(|(sum, own)| *sum += own);
    }
    if args.has(0) {
        let sums = sums.get(args.str(vm, 0)?).copied();
        return sums.map_or(Ok(Value::ZERO), |sums| counts(vm, FIELDS.into_iter().zip(sums)));
    }
    let tables = sums.iter().map(|(name, &sums)| Ok((&**name, counts(vm, FIELDS.into_iter().zip(sums))?)));
    let tables = tables.collect::<Result<Vec<_>>>()?;
    record(vm, &tables)
}

fn set_author(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (this, author) = (vm.current_oid(), args.str(vm, 0)?.into());
    identity_mut(vm, this).author = Some(author);
    Ok(Value::ZERO)
}

fn topic_bit(vm: &Machine, args: &Args) -> Result<i64> {
    let name = args.str(vm, 0)?;
    Ok(TOPICS.iter().find(|topic| topic.0 == name).map_or(0, |topic| 1 << topic.1))
}

fn set_debug_level(vm: &mut Machine, args: &Args) -> Result<Value> {
    let old = vm.world().activity.debug_level;
    vm.world_mut().activity.debug_level =
        vm.int(args[0]).map_or_else(|| topic_bit(vm, args).map(|bit| old | bit), Ok)?;
    Ok(Value::ZERO)
}

fn clear_debug_level(vm: &mut Machine, args: &Args) -> Result<Value> {
    vm.world_mut().activity.debug_level &= !topic_bit(vm, args)?;
    Ok(Value::ZERO)
}

fn debug_levels(vm: &mut Machine, _: &Args) -> Result<Value> {
    let level = vm.world().activity.debug_level as usize;
    counts(vm, TOPICS.map(|(name, bit)| (name, level & 1 << bit)))
}

fn trace_start(vm: &mut Machine, args: &Args) -> Result<Value> {
    let seconds @ 1..=300 = args.int(vm, 1)? else { fail!("A trace may last from 1 to 300 seconds.") };
    let path = writable(vm, args, 0)?;
    activity::start_trace(vm, path, Duration::from_secs(seconds.unsigned_abs()));
    Ok(Value::ZERO)
}

fn trace_end(vm: &mut Machine, _: &Args) -> Result<Value> {
    activity::end_trace(vm);
    Ok(Value::ZERO)
}

fn refs(vm: &mut Machine, args: &Args) -> Result<Value> {
    if !args[0].is_counted() {
        return Ok(Value::ZERO);
    }
    let [variables, slots] = vm.lasting_holders(args[0]);
    Ok(vm.new_int((variables.max(1) + slots) as i64))
}
