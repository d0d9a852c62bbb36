//! All that a JIT needs of the machine: the layouts that its code has built in, the helpers that it calls, and the
//! way back into the interpreter.
//!
//! # The calling convention
//! The caller fills `entry`, `object` and `origin` of the next frame record and passes its address, with exactly the
//! callee's parameters, which move. The first five go in registers; the others are at their positions in
//! `Header::arguments`. The result is owned, or [`Value::FAILED`] with the error left in the machine.

pub mod helpers;

use core::any::Any;
use core::mem::offset_of;

pub use crate::heap::layout::{CallLine, Header, Kind, Node};
pub use crate::heap::{EXACT_CLASSES, class_units, size_class};
pub use crate::machine::Frame;
pub use crate::ops::int_operation;
pub use crate::registry::Body;

use crate::isa::Origin;
use crate::machine::Start;
use crate::plan::Op;
use crate::{Effects, Entry, Machine, ObjectNode, Value};

/// Word offsets in a closure's payload.
pub mod closure {
    pub use crate::heap::closure::{ANCHOR, BOUND, HASH, OWNER};
}

/// The shape of a mapping's payload.
pub mod mapping {
    pub use crate::heap::mapping::{KEYS, MIN_CAPACITY, MULTIPLIER, SCANNED, capacity_for, words};
}

/// Code that runs a function, or a function from the head of one of its loops.
pub type Native = unsafe extern "C" fn(*mut Frame, Value, Value, Value, Value, Value) -> Value;

pub const REGISTER_ARGUMENTS: usize = 5;
/// The most frames that native code may inline, one inside another.
pub const MAX_INLINE_DEPTH: usize = 8;
/// The most slots that the frames of one side exit may have together.
pub const MAX_EXIT_SLOTS: usize = 32_768;
/// What a loop's code gives when it has left its frames to the interpreter that entered it.
pub const RESUME: Value = Value(23);
pub const BODY_NATIVE: usize = offset_of!(Body, native);
pub const ENTRY_BODY: usize = offset_of!(Entry, body);

/// What compiles hot functions.
pub trait Tier: Any + Send {
    /// The heat of `entry`'s body has run out, at a call or at the loop with this `head`. Give it new heat to be
    /// told again.
    fn hot(&mut self, machine: &mut Machine, entry: &Entry, head: Option<u32>);

    /// Every frame has its record, so the code of bodies that none runs can be freed. Unregistered blueprints are dropped next.
    fn idle(&mut self, machine: &mut Machine);
}

/// The addresses and limits that are fixed for the life of a machine.
#[derive(Clone, Copy, Debug)]
pub struct Addresses {
    /// Of the ledger. The header ends here.
    pub base: usize,
    pub objects: usize,
    pub state: usize,
    /// A function whose frame record is at or above this must run in the interpreter.
    pub frame_limit: usize,
    pub mapping_seed: u32,
    pub most_elements: u32,
}

impl Machine {
    pub fn addresses(&self) -> Addresses {
        let (objects, state): (*mut ObjectNode, *mut Value) = self.object_tables();
        Addresses {
            base: self.base().expose_provenance(),
            objects: objects.expose_provenance(),
            state: state.expose_provenance(),
            frame_limit: self.native_frame_limit.expose_provenance(),
            mapping_seed: self.seed,
            most_elements: self.limits().elements,
        }
    }

    /// The anchors of the blueprints that have lost their names, each with how many things still need it.
    pub fn unregistered(&self) -> impl Iterator<Item = (Value, u32)> {
        let blueprints = self.registry.unregistered.iter().filter_map(|id| self.registry.get(id.0));
        blueprints.map(|blueprint| (blueprint.anchor, self.node(blueprint.anchor).count - 1))
    }

    /// Whether what has made native code fail is a wait.
    pub fn is_leaving(&self) -> bool {
        self.pending.as_ref().is_some_and(|error| error.is_wait())
    }

    /// What a syscall that is [`Effects::Constant`] gives, as a temporary. It costs no fuel.
    pub fn foresee(&mut self, id: u32, args: &[Value]) -> Option<Value> {
        self.syscalls().get(id as usize).filter(|syscall| syscall.effects == Effects::Constant)?;
        let fuel = self.fuel();
        let result = self.syscall(id, args);
        self.set_fuel(fuel);
        Some(self.temporary(result.ok()?))
    }

    /// Makes the plan of a VTable slot's body, even if it has never been called.
    pub fn prepare(&mut self, blueprint: crate::BlueprintId, slot: u16) -> crate::Result<()> {
        let Some(entry) = self.registry.get(blueprint.0).and_then(|each| each.vtable.get(usize::from(slot))) else {
            crate::fail!("Blueprint {} has no slot {slot}.", blueprint.0);
        };
        entry.body().plan_or_make(&mut self.heap).map(|_| ())
    }
}

impl Body {
    /// Makes `code` run this body from its start, or from the loop with this `head`. `None` takes the code away.
    ///
    /// # Safety
    /// The code must follow the calling convention, mean what the plan means, and stay mapped while it can run.
    pub unsafe fn install(&self, head: Option<u32>, code: Option<Native>) {
        match head {
            None => {
                self.native.set(code.unwrap_or(interpret));
                self.compiled.set(code.is_some());
            }
            Some(head) => {
                let mut loops = self.loops.borrow_mut();
                loops.retain(|each| each.0 != head);
                loops.extend(code.map(|code| (head, code)));
            }
        }
    }
}

/// Roughly the stack pointer.
#[inline(always)]
pub(crate) fn stack_pointer() -> usize {
    let marker = core::mem::MaybeUninit::<u8>::uninit();
    (&raw const marker).addr()
}

/// The entry slot of a body that has no compiled code.
pub(crate) unsafe extern "C" fn interpret(
    frame: *mut Frame,
    a: Value,
    b: Value,
    c: Value,
    d: Value,
    e: Value,
) -> Value {
    // SAFETY: the caller follows the calling convention, so the record is filled and the machine is the running one.
    unsafe {
        let Frame { object, origin, .. } = *frame;
        let entry = (*frame).entry();
        let header = entry.body().header;
        let machine = &mut *(*header).machine;
        let (count, in_registers) = (entry.code().parameters.len(), [a, b, c, d, e]);
        let args = in_registers.get(..count).unwrap_or_else(|| {
            let all = &mut (*header).arguments;
            all[..REGISTER_ARGUMENTS].copy_from_slice(&in_registers);
            &all[..count]
        });
        machine.set_frame(frame.sub(1));
        let opened = machine.push_moved((entry, object, origin), args);
        let result = opened.and_then(|()| machine.run_opened(entry));
        machine.give_result(result)
    }
}

/// A value as native code had it when it left.
#[derive(Clone, Copy, Debug)]
pub enum Raw {
    /// Borrowed.
    Value(Value),
    Int(i64),
    Float(f64),
}

/// A side exit: turns a native activation into interpreted frames. None of its steps can fail.
pub struct Exit<'m> {
    machine: &'m mut Machine,
    outermost: *mut Frame,
    slots: *mut Value,
}

impl<'m> Exit<'m> {
    /// # Safety
    /// `outermost` must be the record of the innermost native activation of the running machine. The frames that are
    /// then added must be that activation's, with slots and values that suit their plans.
    pub unsafe fn new(outermost: *mut Frame) -> Self {
        // SAFETY: the caller vouches for the record.
        let machine = unsafe { &mut *(*(*outermost).entry().body().header).machine };
        machine.set_frame(outermost.wrapping_sub(1));
        Self { machine, outermost, slots: core::ptr::null_mut() }
    }

    /// Adds the next frame inward, at `op`, with its slots nil.
    pub fn frame(&mut self, entry: &Entry, object: Value, origin: Origin, op: *const Op) {
        let Some(plan) = entry.body().plan() else { return };
        let record = self.machine.frame().wrapping_add(1);
        self.slots = self.machine.nil_slots(plan);
        self.machine.open_frame(record, plan, entry, object, origin);
        // SAFETY: `open_frame` has just written the record.
        unsafe { (*record).op = op };
    }

    fn own(&self, raw: Raw) -> Value {
        match raw {
            Raw::Value(value) => self.machine.retain(value),
            Raw::Int(n) => self.machine.make_int(n),
            Raw::Float(x) => self.machine.make_float(x),
        }
    }

    /// Fills a slot of the frame that was added last.
    pub fn slot(&mut self, slot: u16, raw: Raw) {
        // SAFETY: the caller of `new` vouches for the slot.
        unsafe { self.slots.add(slot.into()).write(self.own(raw)) };
    }

    /// Makes a store that native code had put off. Call it after all slots have been filled.
    ///
    /// # Safety
    /// `variable` must be one of a running object's.
    pub unsafe fn store(&mut self, variable: *mut Value, raw: Raw) {
        let owned = self.own(raw);
        // SAFETY: the caller vouches for the slot.
        unsafe { self.machine.replace(variable, owned) }
    }

    /// Makes an array or class instance that native code did without. It is owned. Where there is no memory for it,
    /// it is nil, and the next poll fails.
    pub fn container(&mut self, kind: Kind, elements: impl Iterator<Item = Raw>) -> Value {
        let elements: alloc::vec::Vec<_> = elements.map(|raw| self.own(raw)).collect();
        let made = self.machine.make_container(kind, &elements);
        elements.into_iter().for_each(|element| self.release(element));
        made.unwrap_or_else(|_| {
            self.machine.run_out();
            Value::NIL
        })
    }

    /// Gives up a count that native code owned. Call it after all slots have been filled.
    pub fn release(&mut self, owned: Value) {
        self.machine.release(owned);
    }

    pub fn machine(&mut self) -> &mut Machine {
        self.machine
    }

    /// Goes on in the interpreter, and gives what the native code is to return. If `failed`, the machine's pending
    /// error is raised; if not, the operation is tried again.
    pub fn finish(self, failed: bool, entered_at_loop: bool) -> Value {
        self.machine.pending.take_if(|_| !failed);
        if entered_at_loop {
            // Running here would nest one interpreter in another each time that the loop is entered again.
            return RESUME;
        }
        let start = self.machine.pending.take().map_or(Start::Here, Start::Fail);
        let result = self.machine.run(self.outermost, start);
        self.machine.give_result(result)
    }
}

impl Value {
    /// # Safety
    /// `bits` must have come from [`Value::bits`] of a value that is still held.
    #[inline(always)]
    pub const unsafe fn from_bits(bits: u32) -> Self {
        Self(bits)
    }
}
