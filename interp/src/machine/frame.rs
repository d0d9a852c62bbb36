//! Frames. Each running function has a record, whether it is interpreted, native or inlined; only an interpreted one
//! also has slots on the Shadow Stack.

use super::Machine;
use crate::isa::{Code, Line, Origin};
use crate::plan::{Op, Plan};
use crate::registry::Entry;
use crate::{Error, Oid, Result, Value};

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Frame {
    pub entry: *const Entry,
    /// The operation that it is at. Native code sets it before anything can look.
    pub op: *const Op,
    /// The handle of `current_oid`. It is not counted: an object is not retired while a frame runs in it.
    pub object: Value,
    pub origin: Origin,
    /// `slots` is valid. Native code clears this as it writes `origin`.
    pub interpreted: bool,
    pub slots: *mut Value,
}

impl Frame {
    #[inline(always)]
    pub(crate) fn entry<'a>(&self) -> &'a Entry {
        // SAFETY: no blueprint is dropped while a running frame names it, and a waiting frame holds its blueprint's anchor.
        unsafe { &*self.entry }
    }

    #[inline(always)]
    pub(crate) fn plan<'a>(&self) -> &'a Plan {
        self.entry().body().plan().expect("a function has a plan before it has a frame")
    }

    pub(crate) fn op_index(&self) -> usize {
        self.plan().index_of(self.op)
    }
}

/// A frame, as a host sees it.
#[derive(Clone, Copy)]
pub struct FrameView<'a> {
    pub oid: Oid,
    pub origin: Origin,
    pub entry: &'a Entry,
    /// From 1 for the outermost. Hidden frames count.
    pub depth: usize,
    frame: &'a Frame,
}

impl<'a> FrameView<'a> {
    pub fn code(&self) -> &'a Code {
        self.entry.code()
    }

    /// The source position that it is at.
    pub fn line(&self) -> Option<&'a Line> {
        self.code().line_at(self.frame.plan().sources.get(self.frame.op_index())?.pc)
    }
}

impl Machine {
    #[inline(always)]
    pub(crate) fn frame(&self) -> *mut Frame {
        // SAFETY: the header lies in the region.
        unsafe { (*self.header()).frame }
    }

    #[inline(always)]
    pub(crate) fn set_frame(&mut self, frame: *mut Frame) {
        // SAFETY: as in `frame`.
        unsafe { (*self.header()).frame = frame }
    }

    /// The running context's frames, outermost first.
    #[inline]
    pub(super) fn frame_records(&self) -> &[Frame] {
        // SAFETY: the records above the floor, up to the innermost, have been written by whoever called them.
        unsafe {
            core::slice::from_raw_parts(self.frame_floor.add(1), self.frame().offset_from_unsigned(self.frame_floor))
        }
    }

    /// The running context's frames, innermost first, without the hidden ones.
    pub fn frames(&self) -> impl Iterator<Item = FrameView<'_>> {
        let views = self.frame_records().iter().enumerate().rev().map(|(below, frame)| FrameView {
            depth: below + 1,
            oid: Oid(frame.object.index()),
            origin: frame.origin,
            entry: frame.entry(),
            frame,
        });
        views.filter(|view| !view.code().hidden)
    }

    /// The object that the innermost frame runs in; the invalid OID 0 if nothing is running.
    #[inline]
    pub fn current_oid(&self) -> Oid {
        self.frame_records().last().map_or(Oid(0), |frame| Oid(frame.object.index()))
    }

    /// The caller's object for each call that was not local, innermost first.
    pub fn previous_objects(&self) -> impl Iterator<Item = Oid> {
        let pairs = self.frame_records().windows(2).rev();
        pairs
            .filter(|pair| match pair[1].origin {
                Origin::Local => false,
                // Stack-based security relies on seeing who evaluates a pointer to an efun, whose code is hidden.
                Origin::Closure => true,
                _ => !pair[1].entry().code().hidden,
            })
            .map(|pair| Oid(pair[0].object.index()))
    }

    /// Checks that there is room for one more frame, and gives its slots, all nil. They are not reserved yet.
    #[inline(always)]
    pub(super) fn fresh_slots(&mut self, plan: &Plan) -> Result<*mut Value> {
        if self.frame() >= self.frame_limit || self.stack_top >= self.stack_limit {
            return Err(too_deep());
        }
        Ok(self.nil_slots(plan))
    }

    /// The slots above the innermost frame, all nil. The stack's slack must have room for them.
    #[inline(always)]
    pub(crate) fn nil_slots(&mut self, plan: &Plan) -> *mut Value {
        let mut chunk = self.stack_top.cast::<[Value; 4]>();
        let end = self.stack_top.wrapping_add(plan.frame_size).cast();
        // A frame is a few chunks, for which a call of `memset` would be slow: hence the volatile write.
        while chunk < end {
            // SAFETY: the slack above the stack's limit is larger than any frame.
            unsafe { chunk.cast::<u128>().write_volatile(0x7_0000_0007_0000_0007_0000_0007) };
            chunk = chunk.wrapping_add(1);
        }
        self.stack_top
    }

    /// Makes the record at `frame` the innermost, interpreted, with the slots that `nil_slots` gave.
    #[inline(always)]
    pub(crate) fn open_frame(&mut self, frame: *mut Frame, plan: &Plan, entry: &Entry, object: Value, origin: Origin) {
        let slots = self.stack_top;
        // SAFETY: the caller has checked the depth, or native code has reserved the record.
        unsafe { frame.write(Frame { entry, op: plan.ops.as_ptr(), object, origin, interpreted: true, slots }) };
        self.stack_top = slots.wrapping_add(plan.frame_size);
        self.set_frame(frame);
    }

    /// Releases the slots of the innermost frame, which start at `slots`, and drops the frame.
    #[inline(always)]
    pub(super) fn close_frame(&mut self, slots: *mut Value) {
        let mut chunk = slots;
        while chunk < self.stack_top {
            // SAFETY: the slots from `slots` to the top are the frame's. One wide read would stall behind their writes.
            let values = [0, 1, 2, 3].map(|slot| unsafe { chunk.add(slot).read_volatile() });
            if values.iter().fold(6, |tags, value| tags & value.0) != 6 {
                for value in values {
                    self.release(value);
                }
            }
            chunk = chunk.wrapping_add(values.len());
        }
        self.stack_top = slots;
        self.set_frame(self.frame().wrapping_sub(1));
    }

    /// Clears dead slots in the innermost frames. A value that only they share can then be changed in place.
    #[cold]
    pub fn release_dead_slots(&mut self) {
        for depth in 0..self.frame_records().len().min(4) {
            // SAFETY: the record is one of the running context's.
            let frame = unsafe { *self.frame().sub(depth) };
            if frame.interpreted {
                let live = frame.plan().live_in(frame.op_index());
                for slot in (1..frame.plan().frame_size).filter(|&slot| !live.has(slot as u16)) {
                    // SAFETY: the slot is within the frame.
                    unsafe { self.replace(frame.slots.add(slot), Value::NIL) };
                }
            }
        }
    }
}

#[cold]
pub(super) fn too_deep() -> Error {
    Error::new("Too deep recursion.\n")
}
