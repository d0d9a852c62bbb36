//! A whole machine: a heap, a registry, the running context and the waiting ones.

mod calls;
mod context;
mod entry;
mod erased;
mod fast_paths;
mod forwarding;
mod frame;
mod interpreter;
mod objects;
mod suspension;
mod unwind;

use alloc::{boxed::Box, string::String, vec::Vec};
use core::any::Any;
use core::ops::{Deref, DerefMut};

pub(crate) use calls::Callee;
pub use erased::Erased;
pub(crate) use forwarding::Forwarding;
pub use frame::{Frame, FrameView};
pub(crate) use interpreter::Start;
pub use suspension::SuspendedView;

use crate::heap::layout::Layout;
use crate::isa::{Assembly, VerifyError};
use crate::native::Tier;
use crate::registry::Registry;
use crate::{Blueprint, BlueprintId, Entry, Error, Heap, Hooks, Result, Setup, Syscall, TraceFrame, Value};
use context::WaitTable;

pub struct Machine {
    pub(crate) heap: Heap,
    /// The end of the innermost interpreted frame on the Shadow Stack.
    pub(crate) stack_top: *mut Value,
    stack_limit: *mut Value,
    /// The frame record below the outermost frame.
    frame_floor: *mut Frame,
    /// The deepest frame record that may be used.
    frame_limit: *mut Frame,
    /// Native code may start with a frame below this, since it reserves records for what it has inlined.
    pub(crate) native_frame_limit: *mut Frame,
    pub(crate) ivt: Box<[Syscall]>,
    pub(crate) registry: Registry,
    pub(crate) hooks: Hooks,
    host: Erased,
    tier: Option<Box<dyn Tier>>,
    /// The tier has been lent since it was last told that nothing runs, and so may have code to free.
    tier_has_worked: bool,
    /// The heat that a new body starts with.
    threshold: i32,
    /// Calls from outside the machine that are under way.
    nesting: u32,
    /// The innermost frame when the latest of them began.
    entered_at: *mut Frame,
    /// The error hook is running.
    reporting: bool,
    /// What the next `CATCH` receives. Owned.
    pub(crate) thrown: Value,
    /// The error behind a `Value::FAILED`.
    pub(crate) pending: Option<Error>,
    /// The error that a cleanup handler is going to raise again.
    interrupted: Option<Error>,
    /// The trace of the latest error that an async function has caught.
    async_trace: Vec<TraceFrame>,
    /// Destructed objects that still have their variables.
    dying: Vec<Value>,
    waiting: WaitTable,
}

// SAFETY: every pointer leads into the machine's own region or registry, and the host and the tier are `Send`.
unsafe impl Send for Machine {}

impl Machine {
    pub fn new(setup: Setup) -> Result<Self> {
        let Setup { limits, memory, syscalls, hooks, host } = setup;
        let heap = Heap::new(limits, memory)?;
        let layout = heap.layout;
        let stack = heap.base().wrapping_sub(layout.below_base());
        let frame_floor = stack.wrapping_add(layout.stack).cast::<Frame>();
        let frame_limit = frame_floor.wrapping_add(limits.call_depth.min(1 << 20) as usize);
        let mut machine = Self {
            heap,
            stack_top: stack.cast(),
            stack_limit: stack.wrapping_add(layout.stack - Layout::STACK_SLACK).cast(),
            frame_floor,
            frame_limit,
            native_frame_limit: frame_limit.wrapping_sub(crate::native::MAX_INLINE_DEPTH + 1),
            ivt: crate::ops::core_syscalls().chain(syscalls).collect(),
            registry: Registry::default(),
            hooks,
            host: Erased::new(host),
            tier: None,
            tier_has_worked: false,
            threshold: i32::MAX,
            nesting: 0,
            entered_at: frame_floor,
            reporting: false,
            thrown: Value::NIL,
            pending: None,
            interrupted: None,
            async_trace: Vec::new(),
            dying: Vec::new(),
            waiting: WaitTable::default(),
        };
        machine.set_frame(frame_floor);
        Ok(machine)
    }

    /// The host's state.
    ///
    /// # Panics
    /// If `T` is not the type of [`Setup::host`].
    #[inline]
    pub fn host<T: Any>(&self) -> &T {
        self.host.get()
    }

    #[inline]
    pub fn host_mut<T: Any>(&mut self) -> &mut T {
        self.split().1
    }

    /// The heap and the host's state together.
    #[inline]
    pub fn split<T: Any>(&mut self) -> (&mut Heap, &mut T) {
        (&mut self.heap, self.host.get_mut())
    }

    /// The IVT.
    pub fn syscalls(&self) -> &[Syscall] {
        &self.ivt
    }

    /// Verifies and registers a blueprint. One that had the same name loses it.
    pub fn register(&mut self, assembly: Assembly) -> Result<BlueprintId, VerifyError> {
        // One evaluation may reload a program any number of times.
        self.drop_old_code();
        self.registry.register(&self.heap, assembly, self.ivt.len(), self.threshold)
    }

    /// Frees the native code that has been replaced, and the unregistered blueprints that nothing needs.
    #[inline]
    fn drop_old_code(&mut self) {
        self.with_tier(|tier, machine| tier.idle(machine));
        if !self.registry.unregistered.is_empty() {
            let running: Vec<_> = self.frame_records().iter().map(|frame| frame.entry().blueprint_id).collect();
            self.registry.collect(&mut self.heap, &running);
        }
    }

    /// Whether a frame of the running context runs the body at this address.
    pub fn runs_body(&self, address: usize) -> bool {
        self.frame_records().iter().any(|frame| core::ptr::from_ref(frame.entry().body()).addr() == address)
    }

    /// Takes a blueprint's name away. It is dropped once no object, closure or frame needs it.
    pub fn unregister(&mut self, id: BlueprintId) {
        self.registry.unregister(id);
    }

    #[inline]
    pub fn blueprint(&self, id: BlueprintId) -> Option<&Blueprint> {
        self.registry.get(id.0)
    }

    fn anchor_of(&self, entry: &Entry) -> Value {
        self.registry.get(entry.blueprint_id).map_or(Value::NIL, |blueprint| blueprint.anchor)
    }

    /// Ids rise, and none is used twice.
    pub fn next_blueprint(&self) -> BlueprintId {
        self.registry.next_id()
    }

    pub fn blueprint_named(&self, name: &str) -> Option<BlueprintId> {
        self.registry.named(name)
    }

    /// Hands hot functions to `tier`, once they have been called or have looped `threshold` times.
    ///
    /// # Panics
    /// If the machine has a tier already, whose code could be running.
    pub fn set_tier(&mut self, tier: Box<dyn Tier>, threshold: i32) {
        assert!(self.tier.is_none() && self.nesting == 0, "the machine has a tier already");
        (self.tier, self.threshold) = (Some(tier), threshold);
        self.registry.bodies().for_each(|body| body.heat.set(threshold));
    }

    /// Lends the tier out, with the machine. Gives `None` if there is none, or it is lent already.
    pub(crate) fn with_tier<T>(&mut self, act: impl FnOnce(&mut dyn Tier, &mut Self) -> T) -> Option<T> {
        let mut tier = self.tier.take()?;
        let result = act(&mut *tier, self);
        (self.tier, self.tier_has_worked) = (Some(tier), true);
        Some(result)
    }

    /// Lends the tier out, if it is a `T`.
    pub fn with_tier_as<T: Tier, R>(&mut self, act: impl FnOnce(&mut T, &mut Self) -> R) -> Option<R> {
        self.with_tier(|tier, machine| (tier as &mut dyn Any).downcast_mut().map(|tier| act(tier, machine)))?
    }

    /// Counts every reference again and compares with the ledger. Gives the number of live nodes.
    /// Native frames hold references that it cannot see, so call it when nothing is running.
    pub fn audit(&self) -> Result<usize, String> {
        let objects = self.live_objects().map(|oid| self.valid_handle(oid)).chain(self.dying.iter().copied());
        let anchors = objects.filter_map(|handle| self.registry.get(self.object_node(handle).blueprint_id));
        let others = self.waiting.values().chain([self.thrown]).chain(self.orphans.borrow().clone());
        self.heap.audit(anchors.map(|blueprint| blueprint.anchor).chain(others))
    }
}

impl Deref for Machine {
    type Target = Heap;

    #[inline(always)]
    fn deref(&self) -> &Heap {
        &self.heap
    }
}

impl DerefMut for Machine {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Heap {
        &mut self.heap
    }
}
