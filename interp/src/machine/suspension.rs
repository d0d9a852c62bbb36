//! Async functions that wait alone, while their callers go on.
//!
//! A function is async if it names its promise with `SYS_OWN_PROMISE`. When it is suspended its frame becomes a value,
//! so it counts against the memory limit and its cycles are collected like any others:
//!
//! ```text
//! | blueprint's anchor | VTable slot | operation | object | slots from 1 up ... |
//! ```

use alloc::string::String;

use super::{Frame, Machine, Start};
use crate::isa::Origin;
use crate::plan::{FrameSlot, OpKind, Plan};
use crate::{Entry, Error, ErrorKind, Heap, Result, Tag, TraceFrame, Value, fail};

/// A suspended frame, to read.
pub struct SuspendedView<'a> {
    pub entry: &'a Entry,
    /// The handle of the object that it runs in.
    pub object: Value,
    plan: &'a Plan,
    op: usize,
    slots: &'a [Value],
}

impl SuspendedView<'_> {
    /// The position in the bytecode of the syscall that it waits in.
    pub fn pc(&self) -> u32 {
        self.plan.sources[self.op].pc
    }

    pub fn place(&self) -> TraceFrame {
        TraceFrame::at(self.entry.code(), self.entry.code().line_at(self.pc()))
    }
}

impl Frame {
    /// Where the frame of an async function has its promise, until it has settled that.
    pub(super) fn promise_slot(&self) -> Option<FrameSlot> {
        self.plan().promise.filter(|&slot| self.plan().live_in(self.op_index()).has(slot))
    }

    /// The promise that an interpreted frame of an async function has still to settle.
    pub(super) fn promise(&self, heap: &Heap) -> Option<Value> {
        let slot = self.promise_slot()?;
        // SAFETY: the slot is one of the plan's, and the frame is interpreted.
        Some(unsafe { *self.slots.add(slot.into()) }).filter(|&value| heap.promise(value).is_some())
    }
}

impl Machine {
    /// For a syscall of an async function to return: moves its frame to the first slot of `holder`, an array or a class
    /// instance, and has the function give its promise.
    pub fn suspend(&mut self, holder: Value) -> Error {
        self.set_thrown(self.retain(holder));
        Error::of(ErrorKind::Suspend, String::new())
    }

    /// Does what [`Machine::suspend`] has asked for, and gives the owned promise.
    #[cold]
    pub(super) fn suspend_frame(&mut self) -> Result<Value> {
        let (mark, holder) = (self.mark(), core::mem::replace(&mut self.thrown, Value::NIL));
        self.temporary(holder);
        // SAFETY: the syscall's frame is the innermost, and an error has made it an interpreted one.
        let frame = unsafe { *self.frame() };
        let result = self.save(&frame, holder).map(|promise| self.retain(promise));
        if result.is_ok() {
            self.close_frame(frame.slots);
        }
        self.release_to(mark);
        result
    }

    fn save(&mut self, frame: &Frame, holder: Value) -> Result<Value> {
        let Some(promise) = frame.promise(self) else { fail!("Only an async function can be suspended.") };
        let (entry, plan, op) = (frame.entry(), frame.plan(), frame.op_index());
        // A dead slot must not hold what the function waits for, or nobody could tell that it waits in vain.
        let (next, handler) =
            (plan.live_in(op + 1), plan.sources[op].handler.map(|at| plan.live_in(at.get() as usize)));
        let lives = |slot| next.has(slot) && slot != plan.ops[op].a || handler.is_some_and(|live| live.has(slot));
        // SAFETY: the slots are the frame's.
        let slot = |slot| if lives(slot) { unsafe { *frame.slots.add(slot.into()) } } else { Value::NIL };
        let head = [self.anchor_of(entry), Value::small(entry.slot.into()), Value::small(op as i32), frame.object];
        let mut values = head.into_iter().chain((1..plan.frame_size as u16).map(slot));
        // The limit on a program's arrays is not meant for this one.
        let saved = self.make_slots(head.len() + plan.frame_size - 1, &mut values)?;
        self.temporary(saved);
        self.set_element(holder, 0, saved)?;
        Ok(promise)
    }

    /// The frame that `saved` is, if it is one.
    pub fn suspended(&self, saved: Value) -> Option<SuspendedView<'_>> {
        let &[anchor, slot, op, object, ref slots @ ..] = self.array(saved)? else { return None };
        let entry = self.registry.get(self.int(anchor)? as u32)?.vtable.get(slot.as_small()? as usize)?;
        let (plan, op) = (entry.body().plan()?, op.as_small()? as usize);
        let fits = plan.ops.get(op)?.kind == OpKind::Syscall && slots.len() + 1 == plan.frame_size;
        (fits && object.is(Tag::Object)).then_some(SuspendedView { entry, object, plan, op, slots })
    }

    /// Runs a suspended frame on, with `outcome` as the result of its syscall, and gives the function's result. The
    /// frame is taken from the first slot of `holder`.
    pub fn resume_suspended(&mut self, holder: Value, outcome: Result<Value>) -> Result<Value> {
        self.enter(|machine| {
            let saved = machine.members(holder).or(machine.array(holder)).and_then(|slots| slots.first().copied());
            let Some(view) = saved.and_then(|saved| machine.suspended(saved)) else { fail!("No frame is suspended.") };
            let (object, op, values) = (view.object, view.op, core::ptr::from_ref(view.slots));
            let entry = machine.forwarded(view.entry, object);
            if machine.is_destructed(object) {
                fail!("The object of a suspended function is destructed.");
            }
            let Some(plan) = entry.body().plan() else { fail!("No frame is suspended.") };
            let (record, slots) = (machine.frame().wrapping_add(1), machine.fresh_slots(plan)?);
            machine.open_frame(record, plan, entry, object, Origin::Timer);
            // SAFETY: `holder` still has the values, which `suspended` has found to fit the frame that was just opened.
            unsafe {
                (*values).iter().zip(1..).for_each(|(&value, slot)| *slots.add(slot) = machine.retain(value));
                (*record).op = &plan.ops[op];
            }
            // With their only count in the frame, strings and arrays grow in place.
            let start = machine.set_element(holder, 0, Value::NIL).and(outcome).map(|result| machine.retain(result));
            machine.run(record, start.map_or_else(Start::Fail, Start::Return))
        })
    }
}
