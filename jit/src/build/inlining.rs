//! Which calls are worth inlining. Cranelift needs a millisecond and 200 KiB for each hundred instructions.

use hauki_interp::Entry;
use hauki_interp::native::{Body, MAX_INLINE_DEPTH};
use hauki_interp::plan::{Arg, OpKind, Operand, Plan, Site};

use super::Builder;

/// With this many instructions, only tiny bodies that make no calls are inlined.
const LARGE_GRAPH: usize = 800;
/// With this many, no function is inlined into itself.
const SMALL_GRAPH: usize = 400;
/// With this many, nothing more is inlined.
const FULL_GRAPH: usize = 20_000;
/// A function that has come to this many gains too little from being compiled again inside its caller.
const LARGE_CALLEE: usize = 300;
/// In operations.
const TINY_BODY: usize = 8;
const LARGEST_BODY: usize = 60;
/// A call costs little beside a loop, so a body with one is inlined only if it is this small.
const LARGEST_LOOPING_BODY: usize = 32;
/// The share below which a call is rare.
const RARE: f32 = 1.0 / 16.0;

fn calls_in(plan: &Plan) -> impl Iterator<Item = &Site> {
    let is_call = |kind| matches!(kind, OpKind::Call | OpKind::CallOther | OpKind::CallClosure);
    plan.ops.iter().filter(move |op| is_call(op.kind)).filter_map(|op| op.site())
}

/// The share of the outermost frame.
pub(super) fn root_share(body: &Body, plan: &Plan) -> f32 {
    let calls = body.calls.get().max(1);
    calls as f32 / calls_in(plan).map(|site| site.count.get()).fold(calls, u32::max) as f32
}

impl Builder<'_, '_> {
    /// The share of a call that the innermost frame makes.
    pub(super) fn share_of(&self, site: &Site) -> f32 {
        let frame = self.frame();
        frame.share * site.count.get() as f32 / frame.scope.sample.body().calls.get().max(1) as f32
    }

    pub(super) fn should_inline(&self, site: &Site, callee: &Entry) -> bool {
        let Some(plan) = callee.body().plan().filter(|_| callee.body().calls.get() > 0) else { return false };
        let (size, built) = (plan.ops.len(), self.graph.insts.len());
        if self.frames.len() > MAX_INLINE_DEPTH || built >= FULL_GRAPH || plan.frame_size > 256 {
            return false;
        }
        if size <= TINY_BODY && calls_in(plan).next().is_none() {
            return true;
        }
        // A constant string can fold much of the callee away.
        let folds = site.args.iter().rev().take(callee.code().parameters.len()).any(|&arg| self.is_known_text(arg));
        let recursions = self.frames.iter().filter(|frame| std::ptr::eq(frame.plan, plan)).count();
        let most_recursions = if built < SMALL_GRAPH { (3 * TINY_BODY / size).min(2) } else { 0 };
        let is_frequent = site.count.get() >= 16 && self.share_of(site) >= RARE || self.stress.is_some();
        let largest = if plan.loops.is_empty() { LARGEST_BODY } else { LARGEST_LOOPING_BODY };
        is_frequent
            && recursions <= most_recursions
            && (folds || (self.request.size_of)(callee.body()) <= LARGE_CALLEE)
            && size <= largest
            && built + 8 * size <= LARGE_GRAPH
    }

    fn is_known_text(&self, arg: Arg) -> bool {
        match arg.operand() {
            Operand::Constant(value) => self.machine.str(value).is_some(),
            Operand::Slot(slot) => self.known_text(self.get(slot)).is_some(),
        }
    }
}
