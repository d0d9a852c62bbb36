//! Side exits: the maps that say where a frame's values are, and the way from native code into the interpreter.

use hauki_interp::isa::Origin;
use hauki_interp::native::{Exit, Frame, Kind, Raw};
use hauki_interp::plan::{Op, Seen};
use hauki_interp::{Entry, Value};

use crate::Reason;
use crate::ssa::{Culprit, LateStore, Rep};
use crate::tier::Jit;

/// The buffer starts with the number of the site.
pub const FIRST_VALUE: usize = 1;

#[derive(Clone, Copy)]
pub enum Location {
    Constant(Rep, u64),
    /// A position in the buffer that the stub has filled.
    Buffer(Rep, u32),
    /// One of the containers that the exit makes.
    Made(u32),
}

pub struct FrameMap {
    /// The entry, object and origin; the outermost frame has them in its record.
    pub inlined: Option<(Location, Location, Origin)>,
    pub op: usize,
    pub slots: Vec<(u16, Location)>,
    /// Slots among those that hold nil after all if a condition does.
    pub unset: Vec<(u16, Location)>,
}

pub struct ExitMap {
    /// Those that the code did without, and their slots.
    pub containers: Vec<(Kind, Vec<Location>)>,
    /// Outermost first.
    pub frames: Vec<FrameMap>,
    pub stores: Vec<LateStore<Location>>,
    /// The counts that the code owned. The frames take counts of their own.
    pub owned: Vec<Location>,
}

/// A place that can exit.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Site {
    pub map: u32,
    pub reason: Reason,
    pub culprit: Option<Culprit>,
}

#[derive(Default)]
pub struct ExitTable {
    pub maps: Vec<ExitMap>,
    pub sites: Vec<Site>,
    /// The code is entered at a loop.
    pub from_loop: bool,
}

impl ExitTable {
    /// Keeps the operation at `site` from making the same wrong guess when it is compiled again.
    pub fn blame(&self, site: usize) {
        let Site { reason, culprit: Some((address, seen)), .. } = self.sites[site] else { return };
        if !reason.has_culprit() {
            return;
        }
        // SAFETY: the unit that this table belongs to keeps the plans of its frames alive.
        let op = unsafe { &*std::ptr::with_exposed_provenance::<Op>(address) };
        if reason == Reason::LoopEntry {
            op.mark(Seen::MIXED_LOOP);
        } else if op.seen().0 == seen {
            // There is no new feedback, which would be lesson enough.
            op.mark(Seen::GENERIC);
        }
    }
}

/// Where every exit stub goes. Gives what the native function is to return.
///
/// # Safety
/// Only the stubs of `unit` may call it, with their frame record and a buffer filled for their site.
pub unsafe extern "C" fn leave(record: *mut Frame, buffer: *const u64, unit: u32) -> Value {
    // SAFETY: lowering made the stub and the map from one state, which the builder took from the frames' plans. The
    // unit holds those plans and the constants, and cannot have been freed while it runs.
    unsafe {
        let (root, site) = (*record, buffer.read() as u32);
        let mut exit = Exit::new(record);
        let table = exit.machine().with_tier_as(|jit: &mut Jit, machine| jit.count_exit(machine, unit, site));
        let table = table.flatten().expect("running code belongs to a unit of the machine's tier");
        let Site { map, reason, .. } = table.sites[site as usize];
        let map = &table.maps[map as usize];

        let bits = |location| match location {
            Location::Constant(_, bits) => bits,
            Location::Buffer(Rep::Bool, at) => buffer.add(at as usize).cast::<u8>().read().into(),
            Location::Buffer(Rep::Tagged, at) => buffer.add(at as usize).cast::<u32>().read().into(),
            Location::Buffer(_, at) => buffer.add(at as usize).read(),
            Location::Made(_) => 0,
        };
        let value = |location| Value::from_bits(bits(location) as u32);
        let raw = |location, made: &[Value]| match location {
            Location::Made(at) => Raw::Value(made[at as usize]),
            Location::Constant(Rep::Tagged, _) | Location::Buffer(Rep::Tagged, _) => Raw::Value(value(location)),
            Location::Constant(Rep::Float, _) | Location::Buffer(Rep::Float, _) => {
                Raw::Float(f64::from_bits(bits(location)))
            }
            _ => Raw::Int(bits(location) as i64),
        };
        let mut made = Vec::new();
        for (kind, slots) in &map.containers {
            made.push(exit.container(*kind, slots.iter().map(|&slot| raw(slot, &made))));
        }
        for frame in &map.frames {
            let (entry, object, origin) =
                frame.inlined.map_or((root.entry, root.object, root.origin), |(entry, object, origin)| {
                    (std::ptr::with_exposed_provenance::<Entry>(bits(entry) as usize), value(object), origin)
                });
            exit.frame(&*entry, object, origin, std::ptr::with_exposed_provenance(frame.op));
            frame.slots.iter().for_each(|&(slot, location)| exit.slot(slot, raw(location, &made)));
            for &(slot, _) in frame.unset.iter().filter(|unset| bits(unset.1) != 0) {
                exit.slot(slot, Raw::Value(Value::NIL));
            }
        }
        for &LateStore { address, offset, value } in &map.stores {
            let first = std::ptr::with_exposed_provenance_mut::<Value>(bits(address) as usize);
            exit.store(first.byte_offset(offset as isize), raw(value, &made));
        }
        map.owned.iter().map(|&location| value(location)).chain(made).for_each(|owned| exit.release(owned));
        exit.finish(reason.has_error(), table.from_loop)
    }
}
