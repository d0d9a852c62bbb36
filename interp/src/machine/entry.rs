//! The ways into running code: from the host, and between the two tiers.

use super::calls::detach;
use super::frame::too_deep;
use super::{Callee, Frame, Machine, Start};
use crate::isa::Origin;
use crate::native::{REGISTER_ARGUMENTS, stack_pointer};
use crate::registry::Entry;
use crate::{BlueprintId, ErrorKind, ObjectNode, Oid, Result, Tag, Value, fail};

impl Machine {
    /// Calls the function `name` in an object, shadowed or not. Gives `None` if it has none that `origin` reaches.
    /// Like the result of any call, the value is a temporary.
    pub fn apply(&mut self, oid: Oid, name: Value, args: &[Value], origin: Origin) -> Result<Option<Value>> {
        let from_itself = self.current_oid() == oid;
        let Some(entry) = self.find_function(oid, name).filter(|entry| entry.access.admits(origin, from_itself)) else {
            return Ok(None);
        };
        // SAFETY: no blueprint is dropped before the call has its frame, nor while a frame names it.
        let entry = unsafe { detach(entry) };
        let object = self.valid_handle(oid);
        self.heap.set_flag(object, ObjectNode::WATCHED, false);
        self.call(Callee::Function { entry, object, origin, bound: &[], args }).map(Some)
    }

    /// As [`Self::apply`] for the driver, and in line, which a host's short calls need. It gives `None` in every case but
    /// the usual one: an object that is neither shadowed nor watched, and has the function.
    #[inline(always)]
    pub fn apply_plainly(&mut self, object: Value, name: Value, args: &[Value]) -> Option<Result<Value>> {
        let node = (object.is(Tag::Object) && name.is(Tag::String)).then(|| self.object_node(object))?;
        if node.flags & ObjectNode::UNUSUAL != 0 {
            return None;
        }
        let (entry, origin) = (self.look_up(node.blueprint_id, self.intern(name))?, Origin::Driver);
        Some(self.enter(
            #[inline(always)]
            |machine| match machine.complete_natively((entry, object, origin), &[], args) {
                Some(result) => result,
                None => machine.complete(Callee::Function { entry, object, origin, bound: &[], args }),
            },
        ))
    }

    /// Calls a VTable slot with `current_oid` set to `oid`, which need not be an object of that blueprint, or valid.
    pub fn call_slot(&mut self, id: BlueprintId, slot: u16, oid: Oid, args: &[Value], origin: Origin) -> Result<Value> {
        let Some(entry) = self.blueprint(id).and_then(|blueprint| blueprint.vtable.get(usize::from(slot))) else {
            fail!("Blueprint {} has no slot {slot}.", id.0);
        };
        // SAFETY: as in `apply`.
        let entry = unsafe { detach(entry) };
        let handle = self.valid_handle(oid);
        let object = if self.object_node(handle).blueprint_id == 0 { Value(0) } else { handle };
        self.call(Callee::Function { entry, object, origin, bound: &[], args })
    }

    /// Calls a closure. Any other value is its own result.
    pub fn call_closure(&mut self, closure: Value, args: &[Value]) -> Result<Value> {
        let callee = self.resolve_closure(closure, args)?;
        self.call(callee)
    }

    fn call(&mut self, callee: Callee<'_>) -> Result<Value> {
        self.enter(|machine| machine.complete(callee))
    }

    /// Runs a call to its end, and gives its owned result.
    #[inline]
    pub(crate) fn complete(&mut self, callee: Callee<'_>) -> Result<Value> {
        match callee {
            Callee::Result(result) => Ok(result),
            Callee::Function { entry, object, origin, bound, args } => {
                if let Some(result) = self.complete_natively((entry, object, origin), bound, args) {
                    return result;
                }
                self.push_call((entry, object, origin), bound, args)?;
                self.run_opened(entry)
            }
        }
    }

    /// The same, if the function has native code whose arguments fit in registers.
    #[inline(always)]
    fn complete_natively(
        &mut self,
        (entry, object, origin): (&Entry, Value, Origin),
        bound: &[Value],
        args: &[Value],
    ) -> Option<Result<Value>> {
        let (body, count) = (entry.body(), bound.len() + args.len());
        if !(body.compiled.get()
            && (count..=REGISTER_ARGUMENTS).contains(&(body.arity as usize))
            && self.has_room_for_native())
        {
            return None;
        }
        let argument = |index: usize| bound.get(index).or_else(|| args.get(index - bound.len()));
        let registers = core::array::from_fn(|index| argument(index).map_or(Value::NIL, |&arg| self.retain(arg)));
        let (frame, op, slots) = (self.frame().wrapping_add(1), core::ptr::null(), self.stack_top);
        // SAFETY: there is room for the record, which is filled as the calling convention asks.
        unsafe {
            frame.write(Frame { entry, op, object, origin, interpreted: false, slots });
            Some(self.call_native(frame, entry, registers))
        }
    }

    /// Runs the frame that has just been opened for `entry`, in whichever tier has it.
    #[inline]
    pub(crate) fn run_opened(&mut self, entry: &Entry) -> Result<Value> {
        if self.goes_native(entry) { self.run_native(entry) } else { self.run(self.frame(), Start::Poll) }
    }

    /// The bytes of `Limits::native_stack` that the calls under way have not taken.
    pub fn native_stack_left(&self) -> usize {
        // SAFETY: the header lies in the region.
        let (floor, budget) = (unsafe { (*self.header()).stack_floor }, self.limits().native_stack);
        if self.nesting == 0 { budget } else { stack_pointer().saturating_sub(floor.saturating_sub(budget / 2)) }
    }

    /// Wraps a call from outside the machine.
    #[inline(always)]
    pub(super) fn enter(&mut self, run: impl FnOnce(&mut Self) -> Result<Value>) -> Result<Value> {
        let (header, budget) = (self.header(), self.limits().native_stack);
        // SAFETY: the header lies in the region.
        let floor = unsafe {
            (*header).machine = self;
            if self.nesting == 0 {
                // Native code gets half of the stack, so that nested calls have the rest whatever the tier.
                (*header).stack_floor = stack_pointer().saturating_sub(budget / 2);
            }
            (*header).stack_floor
        };
        let allowed = self.limits().nested_calls + if self.reporting { 8 } else { 0 };
        let fits = self.nesting <= allowed && stack_pointer() > floor.saturating_sub(budget / 2);
        self.nesting += 1;
        let (frame, outer) = (self.frame(), self.entered_at);
        self.entered_at = frame;
        let mut result = if fits { run(self) } else { Err(too_deep()) };
        match &mut result {
            Err(error) if matches!(error.kind, ErrorKind::Yield(_)) => self.park(error.kind),
            Err(error) => self.report(error),
            Ok(owned) => _ = self.temporary(*owned),
        }
        self.entered_at = outer;
        self.nesting -= 1;
        if self.nesting == 0
            && (self.tier_has_worked || !self.dying.is_empty() || !self.registry.unregistered.is_empty())
        {
            self.retire_dying();
            self.drop_old_code();
            self.tier_has_worked = false;
        }
        result
    }

    /// Counts a call of the innermost frame's function, and says whether native code is to run it.
    #[inline(always)]
    pub(super) fn goes_native(&mut self, entry: &Entry) -> bool {
        let body = entry.body();
        if !body.compiled.get() {
            body.calls.set(body.calls.get().wrapping_add(1));
            body.heat.set(body.heat.get() - 1);
            if body.heat.get() >= 0 {
                return false;
            }
            self.report_heat(entry, None);
        }
        body.compiled.get() && self.has_room_for_native()
    }

    #[cold]
    pub(super) fn report_heat(&mut self, entry: &Entry, head: Option<u32>) {
        entry.body().heat.set(i32::MAX);
        self.with_tier(|tier, machine| tier.hot(machine, entry, head));
    }

    #[inline(always)]
    pub(crate) fn has_room_for_native(&self) -> bool {
        // SAFETY: the header lies in the region.
        let floor = unsafe { (*self.header()).stack_floor };
        self.frame() < self.native_frame_limit && stack_pointer() > floor && self.stack_top < self.stack_limit
    }

    /// Hands the arguments of the frame that has just been opened to its native code, which closes the frame.
    #[inline]
    pub(super) fn run_native(&mut self, entry: &Entry) -> Result<Value> {
        let (frame, count) = (self.frame(), entry.code().parameters.len());
        // SAFETY: the parameters are the slots from 1 up, and the stack has slack to read a few more.
        unsafe {
            let Frame { slots, .. } = *frame;
            ((*frame).interpreted, self.stack_top) = (false, slots);
            if count > REGISTER_ARGUMENTS {
                (&raw mut (*self.header()).arguments).cast::<Value>().copy_from_nonoverlapping(slots.add(1), count);
            }
            self.call_native(frame, entry, slots.add(1).cast::<[Value; REGISTER_ARGUMENTS]>().read())
        }
    }

    /// # Safety
    /// The record at `frame`, the arguments and the header must be as the calling convention asks.
    #[inline(always)]
    unsafe fn call_native(&mut self, frame: *mut Frame, entry: &Entry, [a, b, c, d, e]: [Value; 5]) -> Result<Value> {
        // SAFETY: the code was installed for this body, and takes over the frame's record and arguments.
        let result = unsafe {
            (*self.header()).machine = self;
            entry.body().native.get()(frame, a, b, c, d, e)
        };
        self.set_frame(frame.wrapping_sub(1));
        self.take_result(result)
    }

    /// What native code gave, as a `Result`.
    #[inline(always)]
    pub(crate) fn take_result(&mut self, result: Value) -> Result<Value> {
        if result == Value::FAILED { Err(self.pending.take().unwrap_or_else(too_deep)) } else { Ok(result) }
    }

    /// A `Result`, for native code.
    #[inline(always)]
    pub(crate) fn give_result(&mut self, result: Result<Value>) -> Value {
        result.unwrap_or_else(|error| {
            self.pending = Some(error);
            Value::FAILED
        })
    }

    /// Asks the host what to do now that the fuel has run out.
    #[cold]
    pub(crate) fn poll(&mut self) -> Result<()> {
        let collected = self.collect_if_due();
        if self.exhausted.get() {
            return Err(self.out_of_memory());
        }
        if collected && self.fuel() >= 0 {
            return Ok(());
        }
        let Err(mut error) = (self.hooks.poll)(self) else { return Ok(()) };
        match error.kind {
            // A time slice cannot end inside a nested call, so it runs on.
            ErrorKind::Yield(_) if self.nesting > 1 => return Ok(()),
            ErrorKind::Yield(_) => self.waiting.between_operations = true,
            _ => error.0.kind = ErrorKind::Fatal,
        }
        Err(error)
    }

    /// Lets the host end an evaluation that has done much work without coming to a poll.
    #[inline(always)]
    pub fn check_overdraft(&self) -> Result<()> {
        const OVERDRAFT: i64 = 1 << 16;
        if self.fuel() < -OVERDRAFT { self.settle_overdraft() } else { Ok(()) }
    }

    #[cold]
    #[inline(never)]
    fn settle_overdraft(&self) -> Result<()> {
        (self.hooks.overdraft)(self)?;
        // It stays below zero, so that the poll still comes.
        self.set_fuel(-1);
        Ok(())
    }
}
