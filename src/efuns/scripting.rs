//! What scripts and tests need, and FluffOS lacks. A mudlib's own function of one of these names wins, wherever in its
//! file it is defined.

use foldhash::HashSet;
use hauki_interp::{Args, Machine, Result, Value, View, fail};

use super::literal::literal;
use crate::world::{Hosted, Stop};

efuns! {
    /// The next line of standard input without its line end, or 0 if there is no more. A game has no standard input.
    "string read_line()", Pure => read_line;
    /// Raises an error, with this message, unless the first argument is true.
    "void assert(mixed, string?)", Pure => assert;
    /// Raises an error that shows the actual and the expected value, and where they first differ, unless they are equal.
    /// Arrays, classes, mappings and buffers are compared by content, to any depth.
    "void assert_equal(mixed, mixed, string?)", Pure => assert_equal;
}

fn read_line(vm: &mut Machine, _: &Args) -> Result<Value> {
    let most = vm.limits().string_bytes as usize;
    let world = vm.world_mut();
    if world.console.may_wait() {
        world.console.flush().map_err(|error| world.stop(Stop::Output(error)))?;
    }
    match world.console.read_line(most) {
        Ok(line) => line.map_or(Ok(Value::ZERO), |line| vm.new_string(&line)),
        Err(error) => fail!("Cannot read standard input: {error}."),
    }
}

/// The first line of a failure. The argument at `index` may say more.
fn heading(vm: &Machine, args: &Args, index: usize) -> Result<String> {
    Ok(if args.has(index) { format!("Assertion failed: {}", args.str(vm, index)?) } else { "Assertion failed.".into() })
}

fn assert(vm: &mut Machine, args: &Args) -> Result<Value> {
    if !vm.is_true(args[0]) {
        fail!("{}", heading(vm, args, 1)?);
    }
    Ok(Value::ZERO)
}

fn assert_equal(vm: &mut Machine, args: &Args) -> Result<Value> {
    let Some(Difference { path, actual, expected }) = difference(vm, args[0], args[1]) else { return Ok(Value::ZERO) };
    let show = |value: Option<Value>| value.map_or("missing".into(), |value| literal(vm, value).replace('\n', "\n  "));
    let whole = format!("  actual:   {}\n  expected: {}", show(Some(args[0])), show(Some(args[1])));
    if path.is_empty() {
        fail!("{}\n{whole}", heading(vm, args, 2)?);
    }
    fail!("{}\n{whole}\n  at {path}: {}, not {}", heading(vm, args, 2)?, show(actual), show(expected));
}

/// Where two values part, and what each has there.
struct Difference {
    path: String,
    actual: Option<Value>,
    expected: Option<Value>,
}

#[derive(Clone, Copy)]
enum Step {
    Index(usize),
    Key(Value),
}

/// The first, in the order of writing. Each pair of containers is compared once, so loops and sharing cost nothing.
fn difference(vm: &Machine, actual: Value, expected: Value) -> Option<Difference> {
    let (mut pending, mut path, mut seen) =
        (vec![(0, None, Some(actual), Some(expected))], Vec::new(), HashSet::default());
    while let Some((depth, step, actual, expected)) = pending.pop() {
        vm.charge(1);
        path.truncate(depth);
        path.extend(step);
        let (depth, first) = (path.len(), pending.len());
        match actual.zip(expected).map(|(a, b)| (a, b, vm.view(a), vm.view(b))) {
            Some((a, b, ..)) if vm.equal(a, b) || vm.is_zero(a) && vm.is_zero(b) || seen.contains(&(a, b)) => continue,
            Some((.., View::Buffer(a), View::Buffer(b))) if a == b => continue,
            Some((.., View::Array(a), View::Array(b)) | (.., View::Class(a), View::Class(b))) => {
                let pair = |at| (depth, Some(Step::Index(at)), a.get(at).copied(), b.get(at).copied());
                pending.extend((0..a.len().max(b.len())).map(pair));
            }
            Some((.., View::Mapping(a), View::Mapping(b))) => {
                let keys = a.iter().chain(b.iter().filter(|entry| a.get(entry.0).is_none()));
                pending.extend(keys.map(|(key, _)| (depth, Some(Step::Key(key)), a.get(key), b.get(key))));
            }
            _ => {
                let steps = path.iter().map(|step| match *step {
                    Step::Index(at) => format!("[{at}]"),
                    Step::Key(key) => format!("[{}]", literal(vm, key)),
                });
                return Some(Difference { path: steps.collect(), actual, expected });
            }
        }
        pending[first..].reverse();
        seen.extend(actual.zip(expected));
    }
    None
}
