//! A function as it runs: its bytecode fused into three-address operations, with room for feedback.
//!
//! Bytecode passes operands through register windows, which costs a move and a count each. A plan names them where
//! they already are. It is made when the function is first called, and both tiers run from it.

mod draft;
mod fuse;
mod liveness;
mod op;

use alloc::{boxed::Box, vec::Vec};
use core::cell::Cell;

pub use liveness::Live;
pub use op::{Arg, Arm, Op, OpKind, Operand, Relation, Seen, Site, Switch, Target, Unary};

use crate::isa::{Code, Constant, Loop};
use crate::{Heap, Result, Value};
use liveness::Liveness;

/// The slots of a plan's frame: 0 is always nil, then come the parameters, then the other registers and locals.
pub type FrameSlot = u16;

/// Where an operation came from, and where its errors go.
#[derive(Clone, Copy)]
pub struct Source {
    pub pc: u32,
    /// The index of the handler's `Catch`.
    pub handler: Option<core::num::NonZeroU32>,
    /// The handler raises the error again.
    pub cleanup: bool,
}

pub struct Plan {
    pub ops: Box<[Op]>,
    /// A multiple of four.
    pub frame_size: usize,
    /// The highest index that its variable operations have.
    pub highest_variable: u32,
    /// In an async function, the slot that `SYS_OWN_PROMISE` reads.
    pub promise: Option<FrameSlot>,
    pub sources: Box<[Source]>,
    pub switches: Box<[Switch]>,
    /// By operation index.
    pub loops: Vec<Loop>,
    /// Operations point into this.
    sites: Box<[Site]>,
    liveness: Liveness,
    /// The constants, which stay pinned while the plan exists.
    pinned: Vec<Value>,
}

impl Plan {
    /// `code` must have been verified.
    pub(crate) fn new(code: &Code, heap: &mut Heap) -> Result<Self> {
        let mark = heap.mark();
        let plan = Self::with_temporaries(code, heap);
        heap.release_to(mark);
        plan
    }

    fn with_temporaries(code: &Code, heap: &Heap) -> Result<Self> {
        let constant = |constant: &Constant| match constant {
            Constant::Int(n) => Ok(heap.new_int(*n)),
            Constant::Float(x) => Ok(heap.new_float(*x)),
            Constant::String(text) => heap.new_symbol(text),
        };
        let mut pinned = code.constants.iter().map(constant).collect::<Result<Vec<_>>>()?;
        let mut drafts = draft::translate(code, &pinned);
        let mut switches = Vec::new();
        for table in &code.switches {
            let strings = table.strings.iter().map(|case| heap.new_symbol(&case.0)).collect::<Result<Vec<_>>>()?;
            switches.push(Switch::new(table, &strings));
            pinned.extend(strings);
        }
        pinned.iter().for_each(|&constant| _ = heap.pin(constant));
        fuse::fuse(&mut drafts);
        Ok(drafts.finish(code, switches, pinned))
    }

    /// Unpins all that the plan holds.
    pub(crate) fn discard(&self, heap: &mut Heap) {
        let named = self.sites.iter().map(|site| &site.named).map(Cell::get);
        self.pinned.iter().copied().chain(named).for_each(|value| heap.unpin(value));
    }

    /// The slots that may be read before they are written, from the start of operation `index`.
    pub fn live_in(&self, index: usize) -> Live<'_> {
        self.liveness.at(index)
    }

    /// The loop whose head is the operation `index`.
    pub fn loop_at(&self, index: usize) -> Option<&Loop> {
        self.loops.binary_search_by_key(&(index as u32), |each| each.head).ok().map(|found| &self.loops[found])
    }

    pub fn index_of(&self, op: *const Op) -> usize {
        (op.addr() - self.ops.as_ptr().addr()) / size_of::<Op>()
    }
}
