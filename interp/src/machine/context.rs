//! Contexts that wait.
//!
//! A context yields by moving its frames to a Shadow Stack of its own, so while it waits it is plain data and holds
//! no native stack. Native frames become interpreted ones on the way, as in a side exit.

use alloc::{collections::VecDeque, vec::Vec};

use hashbrown::HashMap;

use super::{Frame, Machine, Start};
use crate::{Error, ErrorKind, Result, Value, fail};

#[derive(Default)]
struct Context {
    /// Innermost first.
    frames: Vec<Frame>,
    /// The slots of each frame in turn, and after them its blueprint's anchor. All are owned.
    stack: Vec<Value>,
    /// It stopped at a poll, so there is no operation to give a result to.
    between_operations: bool,
}

/// The I/O wait table.
#[derive(Default)]
pub(super) struct WaitTable {
    /// By what they wait for, oldest first.
    contexts: HashMap<u64, VecDeque<Context>>,
    count: usize,
    /// The context that is on its way here.
    leaving: Context,
    pub between_operations: bool,
}

impl WaitTable {
    pub fn values(&self) -> impl Iterator<Item = Value> {
        self.contexts.values().flatten().flat_map(|context| &context.stack).copied()
    }
}

impl Machine {
    /// The number of contexts that wait.
    pub fn waiting(&self) -> usize {
        self.waiting.count
    }

    pub fn waits_for(&self, key: u64) -> bool {
        self.waiting.contexts.contains_key(&key)
    }

    /// Whether the frames that a wait would park are free of calls from the host.
    pub(super) fn may_wait(&self) -> bool {
        let mut frames = self.frame_records().iter().rev().take_while(|&frame| &raw const *frame > self.entered_at);
        self.nesting == 1 || frames.any(|frame| frame.promise_slot().is_some())
    }

    /// Moves the innermost frame, which is interpreted, to the context that is leaving.
    pub(super) fn put_aside(&mut self, frame: Frame) {
        let anchor = self.anchor_of(frame.entry());
        // SAFETY: these are the frame's slots.
        let slots = unsafe { core::slice::from_raw_parts(frame.slots, frame.plan().frame_size) };
        self.waiting.leaving.stack.extend(slots.iter().copied().chain([self.heap.retain(anchor)]));
        self.waiting.leaving.frames.push(frame);
        self.add_waiting_frames(frame.object, 1);
        self.stack_top = frame.slots;
        self.set_frame(self.frame().wrapping_sub(1));
    }

    /// Enters the context that has left into the wait table.
    pub(super) fn park(&mut self, reason: ErrorKind) {
        let table = &mut self.waiting;
        if let (ErrorKind::Yield(key), false) = (reason, table.leaving.frames.is_empty()) {
            table.leaving.between_operations = core::mem::take(&mut table.between_operations);
            table.contexts.entry(key).or_default().push_back(core::mem::take(&mut table.leaving));
            table.count += 1;
        }
    }

    /// Runs the context that has waited longest for `key`, with `outcome` as the result of the syscall that it waits
    /// in. This ends as the call that started the context would have: with its result, its error or another wait. The
    /// context of an async function gives its promise, even if it waits again.
    /// A [fatal](Error::fatal) outcome cancels the context.
    pub fn resume(&mut self, key: u64, outcome: Result<Value>) -> Result<Value> {
        if self.nesting > 0 {
            fail!("Cannot resume a context while another runs.");
        }
        let queue = self.waiting.contexts.get_mut(&key);
        let Some((context, emptied)) = queue.and_then(|queue| Some((queue.pop_front()?, queue.is_empty()))) else {
            fail!("No context waits for {key}.");
        };
        if emptied {
            self.waiting.contexts.remove(&key);
        }
        self.waiting.count -= 1;
        self.enter(|machine| {
            let outermost = machine.frame().wrapping_add(1);
            let between_operations = context.between_operations;
            machine.restore(context);
            let start = match outcome {
                Err(error) => Start::Fail(Error::of(error.kind, error.0.message)),
                Ok(_) if between_operations => Start::Here,
                Ok(result) => Start::Return(machine.retain(result)),
            };
            machine.run(outermost, start)
        })
    }

    /// Makes a context's frames the running ones. They had room before, and nothing else is running.
    fn restore(&mut self, mut context: Context) {
        for frame in context.frames.iter().rev() {
            let anchor = context.stack.pop().unwrap_or(Value::NIL);
            self.release(anchor);
            self.add_waiting_frames(frame.object, -1);
            let (record, slots) = (self.frame().wrapping_add(1), self.stack_top);
            self.open_frame(
                record,
                frame.plan(),
                self.forwarded(frame.entry(), frame.object),
                frame.object,
                frame.origin,
            );
            let saved = context.stack.drain(context.stack.len() - frame.plan().frame_size..);
            // SAFETY: `open_frame` has reserved the record and the slots.
            unsafe {
                slots.copy_from_nonoverlapping(saved.as_slice().as_ptr(), saved.len());
                (*record).op = frame.op;
            }
        }
    }
}
