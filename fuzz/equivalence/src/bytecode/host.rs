//! A bare machine, with one syscall for each kind of thing that a host can do to running code.

use std::ptr::NonNull;

use hauki_interp::isa::{Intrinsic, Origin};
use hauki_interp::{Args, Effects, Error, Hooks, Machine, Memory, Result, Setup, Syscall, SyscallFn, Value};
use memmap2::{MmapMut, MmapOptions};

use crate::choices::probes;
use crate::transcript::{Transcript, describe};
use crate::{FUEL, LIMITS};

/// The keys in the wait table.
pub const SYSCALL_WAIT: u64 = 1;
pub const SLICE_WAIT: u64 = 2;

#[derive(Default)]
pub struct Host {
    pub transcript: Transcript,
    /// Pinned.
    pub objects: Vec<Value>,
    pub round: i32,
    /// The fuel after which a context must yield, if the host wants time slices.
    pub slice: Option<i64>,
    pub spent: i64,
}

#[derive(Clone, Copy)]
pub enum HostCall {
    /// `()`: the round.
    Round,
    /// `(n)`: one of the objects.
    Object,
    /// `(n)`: a new buffer.
    Buffer,
    /// `(values...)`: adds them to the transcript.
    Print,
    /// `()`: adds the frames to the transcript.
    Trace,
    /// `(mapping, key)`.
    Delete,
    /// `(object)`.
    Destruct,
    /// `(object)`: sends calls to it through the route hook.
    Shadow,
    /// `()`: waits for the host's answer.
    Wait,
    /// `(closure, arguments...)`: calls it from the host.
    Nested,
    /// `(n)`: one of more and more extreme ints, as the rounds go by.
    Probe,
    /// `(n)`: one of more and more kinds of value.
    Oddity,
}

impl HostCall {
    pub fn id(self) -> u32 {
        Intrinsic::ALL.len() as u32 + self as u32
    }
}

/// In the order of [`HostCall`].
pub const SYSCALLS: [(&str, Effects, SyscallFn); 12] = [
    ("round", Effects::Pure, |machine, _| Ok(Value::small(machine.host::<Host>().round))),
    ("object", Effects::Pure, |machine, args| {
        let objects = &machine.host::<Host>().objects;
        Ok(objects[args.int(machine, 0)? as usize % objects.len()])
    }),
    ("buffer", Effects::Pure, |machine, args| machine.new_zeroed_buffer(4 + args.int(machine, 0)? as usize % 4)),
    ("print", Effects::Pure, print),
    ("trace", Effects::ReadsFrames, trace),
    ("delete", Effects::WritesMappings, |machine, args| Ok(machine.remove(args[0], args[1]).into())),
    ("destruct", Effects::Any, |machine, args| {
        let oid = args.object(machine, 0)?;
        machine.destruct(oid);
        Ok(Value::NIL)
    }),
    ("shadow", Effects::Any, |machine, args| {
        let oid = args.object(machine, 0)?;
        machine.set_shadowed(oid, true);
        Ok(Value::NIL)
    }),
    ("wait", Effects::Any, |_, _| Err(Error::wait(SYSCALL_WAIT))),
    ("nested", Effects::Any, |machine, args| machine.call_closure(args[0], args.rest(1))),
    ("probe", Effects::Pure, |machine, args| {
        let int = probes().cycle().nth(widening(machine, args)?).unwrap_or(0);
        Ok(machine.new_int(int))
    }),
    ("oddity", Effects::Pure, |machine, args| {
        oddity(machine, widening(machine, args)?, &machine.host::<Host>().objects[..1])
    }),
];

/// The first argument, brought into a range that grows with the rounds.
fn widening(machine: &Machine, args: &Args<'_>) -> Result<usize> {
    Ok(args.int(machine, 0)? as usize % (2 * machine.host::<Host>().round as usize + 2))
}

/// A value that code is unlikely to have met, or one of the `others`.
pub fn oddity(machine: &Machine, number: usize, others: &[Value]) -> Result<Value> {
    let ints = [1, 0, -1, 1 << 28, (1 << 28) - 1, -(1 << 28), i64::MAX, i64::MIN].map(|n| machine.new_int(n));
    let floats = [0.0, 2.5, f64::NAN, f64::INFINITY].map(|x| machine.new_float(x));
    let texts = [machine.new_string("")?, machine.new_string("é\r\nodd")?, machine.new_string("north")?];
    let mixed = [floats[1], ints[3], texts[2], Value::NIL];
    let arrays = [machine.empty_array(), machine.new_array(&mixed)?, machine.new_class(&mixed[..2])?];
    let rest = [machine.new_mapping(0)?, machine.new_buffer(&[1, 200])?, Value::NIL];
    let all = [&ints[..], &floats, &texts, &arrays, &rest, others].concat();
    Ok(machine.keep(all[number % all.len()]))
}

/// Only the values' own line: a pure syscall may not read what they reach.
fn print(machine: &mut Machine, args: &Args<'_>) -> Result<Value> {
    let text = describe(machine, args.values);
    machine.host_mut::<Host>().transcript.line(text.lines().next().unwrap_or_default());
    Ok(args[0])
}

fn trace(machine: &mut Machine, _: &Args<'_>) -> Result<Value> {
    let objects = &machine.host::<Host>().objects;
    let number = |oid| objects.iter().position(|&each| each == machine.valid_handle(oid));
    let frames: Vec<(_, _, Origin, _)> = machine
        .frames()
        .map(|frame| (frame.entry.slot, frame.line().map(|line| line.line), frame.origin, number(frame.oid)))
        .collect();
    let callers: Vec<_> = machine.previous_objects().map(number).collect();
    machine.host_mut::<Host>().transcript.line(format_args!("{frames:?} {callers:?}"));
    Ok(Value::small(frames.len() as i32))
}

fn poll(machine: &mut Machine) -> Result<()> {
    let host = machine.host_mut::<Host>();
    let fuel = host.slice.unwrap_or(FUEL);
    host.spent += fuel;
    if host.spent >= FUEL {
        return Err(Error::fatal("Too long evaluation.\n"));
    }
    machine.set_fuel(fuel);
    Err(Error::wait(SLICE_WAIT))
}

struct Region(MmapMut);

// SAFETY: an anonymous map is zeroed, writable and page-aligned, and stays in place until it is dropped.
unsafe impl Memory for Region {
    fn region(&mut self) -> NonNull<[u8]> {
        NonNull::from(&mut *self.0)
    }
}

pub fn machine(host: Host) -> Machine {
    let map = MmapOptions::new().len(LIMITS.region_bytes()).no_reserve_swap().map_anon();
    let hooks = Hooks {
        poll,
        error: |machine, error, caught| {
            let trace = machine.trace();
            let transcript = &mut machine.host_mut::<Host>().transcript;
            transcript.line(format_args!("reported {:?}, caught: {caught}", error.message));
            trace.iter().take(4).for_each(|frame| transcript.line(frame));
        },
        // OIDs are used again in an order that depends on when handles were dropped.
        object_name: |_, _| "object".into(),
        ..Hooks::default()
    };
    let setup = Setup {
        limits: LIMITS,
        memory: Box::new(Region(map.expect("a few megabytes can be reserved"))),
        syscalls: SYSCALLS.map(|(name, effects, function)| Syscall { name, function, effects }).into(),
        hooks,
        host: Box::new(host),
    };
    Machine::new(setup).expect("the limits are valid")
}
