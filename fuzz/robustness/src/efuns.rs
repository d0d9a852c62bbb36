//! Calls the pure syscalls, efuns and intrinsics alike, with arbitrary values. None of them reaches outside the VM.

use hauki_interp::{Args, Effects, Machine, Result, Value};

use crate::{Bytes, builder};

const SAMPLES: &str = "
    class pair { mixed a, b; }
    mixed *samples() {
        mixed *ring = ({ 0 });
        object gone = new(__FILE__);
        mixed *all = ({ this_object(), (: samples :), (: sizeof, ring :), new(class pair, a: ring), ring, gone });
        ring[0] = ring;
        destruct(gone);
        return all;
    }";
const INTS: [i64; 14] =
    [0, 1, -1, 2, 7, 64, 255, 1 << 16, (1 << 28) - 1, 1 << 31, -(1 << 31), 1 << 40, i64::MAX, i64::MIN];
const FLOATS: [f64; 9] = [0.0, -0.0, 0.5, -3.0, 1e19, f64::MAX, f64::MIN_POSITIVE, f64::INFINITY, f64::NAN];
const TEXTS: [&str; 24] = [
    "",
    " ",
    "a",
    "ab ab",
    "a\r\nb",
    "é",
    "e\u{301}語",
    "👩‍👧",
    "\0",
    "/samples",
    "../",
    "%s",
    "%d%*s",
    "%Y-%m-%d %Z",
    "(a*)+",
    "$1$",
    "-12.5e3",
    "utf-8",
    "gbk",
    "md5",
    "UTC",
    "$6$rounds=999999999$x",
    "a knife of ice",
    "({1,})",
];
/// How often an argument that is refused for its type is drawn again.
const TRIES: usize = 24;

pub fn efuns(input: &[u8]) -> bool {
    let mut vm = builder().source("/samples.lpc", SAMPLES).build().unwrap();
    vm.load("/samples").unwrap();
    let is_pure = |effects| matches!(effects, Effects::Constant | Effects::Pure | Effects::WritesMappings);
    let pure: Vec<_> = vm.machine().syscalls().iter().copied().filter(|each| is_pure(each.effects)).collect();
    let (mut bytes, mut accepted) = (Bytes(input), false);
    while !bytes.0.is_empty() {
        let (syscall, mark) = (bytes.pick(&pure), vm.machine().mark());
        let result = vm.evaluate(|vm| {
            let samples = samples(vm)?;
            let mut values =
                (0..bytes.below(7)).map(|_| value(vm, &mut bytes, &samples, 0)).collect::<Result<Vec<_>>>()?;
            for _ in 0..TRIES {
                let error = match (syscall.function)(vm, &Args { values: &values, name: syscall.name }) {
                    // The audit finds a result that is no value.
                    Ok(result) => return Ok(vm.str(vm.keep(result)).is_none_or(|text| is_sound(vm, result, text))),
                    Err(error) => error,
                };
                let number = error.message.strip_prefix("Bad argument ").and_then(|rest| rest.get(..1)?.parse().ok());
                let Some(number @ 1..) = number else { return Err(error) };
                values.resize(values.len().max(number), Value::NIL);
                values[number - 1] = value(vm, &mut bytes, &samples, 0)?;
            }
            Err(hauki_interp::Error::new("No argument suits."))
        });
        assert!(!matches!(result, Ok(false)), "{} made a damaged string", syscall.name);
        accepted |= result.is_ok();
        vm.machine().audit().unwrap_or_else(|fault| panic!("after {}: {fault}", syscall.name));
        vm.machine().release_to(mark);
    }
    accepted
}

/// Whether a string is what the `unsafe` code that reads it takes it for.
fn is_sound(vm: &Machine, string: Value, text: &str) -> bool {
    str::from_utf8(text.as_bytes()).is_ok() && (!vm.is_simple(string) || text.is_ascii() && !text.contains('\r'))
}

fn samples(vm: &mut Machine) -> Result<Vec<Value>> {
    let (oid, name) = (vm.live_objects().find(|&oid| vm.variables(oid).is_empty()), vm.new_symbol("samples")?);
    let all = vm.apply(oid.expect("it was loaded"), name, &[], hauki_interp::isa::Origin::Driver)?;
    Ok(all.and_then(|all| vm.array(all)).expect("it has the function").to_vec())
}

fn value(vm: &mut Machine, bytes: &mut Bytes, samples: &[Value], depth: usize) -> Result<Value> {
    match bytes.below(if depth < 3 { 14 } else { 10 }) {
        0 => Ok(vm.new_int(i64::from(bytes.byte() as i8) / 8)),
        1 | 2 => Ok(vm.new_int(bytes.pick(&INTS).wrapping_add(bytes.pick(&[0, 0, 1, -1])))),
        3 => Ok(vm.new_float(bytes.pick(&FLOATS))),
        4 | 5 => vm.new_string(bytes.pick(&TEXTS)),
        6 => vm.new_string(&String::from_utf8_lossy(bytes.run(12))),
        7 => vm.new_string(&bytes.pick(&TEXTS).repeat(bytes.pick(&[2, 16, 129]))),
        8 => vm.new_buffer(bytes.run(12)),
        9 => Ok(bytes.pick(&[samples, &[Value::NIL]].concat())),
        10 => {
            let element = value(vm, bytes, samples, depth + 1)?;
            vm.new_filled_array(bytes.pick(&[1, 2, 3, 16, 200]), element)
        }
        11 | 12 => {
            let elements = (0..bytes.below(5)).map(|_| value(vm, bytes, samples, depth + 1));
            let elements = elements.collect::<Result<Vec<_>>>()?;
            vm.new_array(&elements)
        }
        _ => {
            let mapping = vm.new_mapping(0)?;
            for _ in 0..bytes.below(4) {
                let (key, entry) = (value(vm, bytes, samples, depth + 1)?, value(vm, bytes, samples, depth + 1)?);
                vm.insert(mapping, key, entry)?;
            }
            Ok(mapping)
        }
    }
}
