//! Finding out what a call calls, and handing it its arguments.

use super::Machine;
use crate::heap::layout::CallLine;
use crate::isa::Origin;
use crate::plan::{Op, OpKind, Operand, Plan, Seen, Site};
use crate::registry::Entry;
use crate::{Args, ObjectNode, Oid, Request, Result, Route, Tag, Value, fail};

/// What a call comes to.
pub(crate) enum Callee<'a> {
    Function {
        entry: &'a Entry,
        object: Value,
        origin: Origin,
        bound: &'a [Value],
        args: &'a [Value],
    },
    /// There is nothing to run, and this owned value is the result.
    Result(Value),
}

/// Frees a slice of the heap or an entry from the borrow of the machine.
///
/// # Safety
/// Something must hold the target for as long as the result is used.
#[inline(always)]
pub(super) unsafe fn detach<'a, T: ?Sized>(reference: &T) -> &'a T {
    // SAFETY: the caller vouches for the target.
    unsafe { &*core::ptr::from_ref(reference) }
}

impl Machine {
    /// The function called `name` in an object, whether or not it is public.
    #[inline]
    pub fn find_function(&mut self, oid: Oid, name: Value) -> Option<&Entry> {
        let (handle, name) = (self.valid_handle(oid), self.str(name).map(|_| self.intern(name))?);
        self.object(handle)?;
        self.look_up(self.object_node(handle).blueprint_id, name)
    }

    /// The function of a registered blueprint that has the interned `name`.
    #[inline(always)]
    pub(crate) fn look_up<'a>(&mut self, blueprint_id: u32, name: Value) -> Option<&'a Entry> {
        let key = u64::from(blueprint_id) | u64::from(name.0) << 32;
        let index = blueprint_id.wrapping_add(CallLine::offset(name)) as usize % CallLine::COUNT;
        // SAFETY: the header lies in the region. A line's blueprint is registered if it is asked for, since ids are
        // not reused, and its name is pinned.
        unsafe {
            let line = &raw mut (*self.header()).calls[index];
            if (*line).key != key {
                self.fill_line(line, key);
            }
            (*line).entry.as_ref()
        }
    }

    #[inline(never)]
    fn fill_line(&mut self, line: *mut CallLine, key: u64) {
        let name = self.pin(Value((key >> 32) as u32));
        let found =
            self.registry.get(key as u32).zip(self.str(name)).and_then(|(blueprint, name)| blueprint.function(name));
        // SAFETY: `look_up` gave a line of the cache.
        let old =
            unsafe { line.replace(CallLine { key, entry: found.map_or(core::ptr::null(), core::ptr::from_ref) }) };
        if old.key != 0 {
            self.unpin(Value((old.key >> 32) as u32));
        }
    }

    /// The entry that the body of `entry` calls by `slot`.
    ///
    /// # Safety
    /// `slot` must be the operand of a `CALL` in that body, which registration has checked.
    #[inline(always)]
    pub(super) unsafe fn local_entry<'a>(entry: *const Entry, slot: u32) -> &'a Entry {
        // SAFETY: the caller vouches for the slot.
        unsafe { &*entry.byte_offset((*entry).view as isize).add(slot as usize) }
    }

    /// What the call `op` of the innermost frame comes to, given the `values` of its window.
    pub(crate) fn resolve<'a>(&mut self, op: &Op, site: &Site, values: &'a [Value]) -> Result<Callee<'a>> {
        // SAFETY: a call has a frame.
        let frame = unsafe { *self.frame() };
        match (op.kind, values) {
            (OpKind::Call, args) => {
                // SAFETY: this is a `CALL` of the frame's body.
                let entry = unsafe { Self::local_entry(frame.entry, op.x) };
                Ok(Callee::Function { entry, object: frame.object, origin: Origin::Local, bound: &[], args })
            }
            (OpKind::CallOther, [target, name, args @ ..]) => {
                let origin = Origin::from_number(op.x).unwrap_or(Origin::CallOther);
                if origin == Origin::CallOther && self.is_destructed(frame.object) {
                    return Ok(Callee::Result(Value::NIL));
                }
                self.resolve_other(op, site, Request { target: *target, name: *name, args, origin })
            }
            (OpKind::CallClosure, [closure, args @ ..]) => {
                let callee = self.resolve_closure(*closure, args)?;
                match callee {
                    Callee::Function { entry, bound, .. } => site.note(entry, bound.len()),
                    Callee::Result(_) => op.mark(Seen::ODD),
                }
                Ok(callee)
            }
            _ => fail!("Too few arguments to the call."),
        }
    }

    /// A call of `closure`, which the caller holds.
    pub(super) fn resolve_closure<'a>(&mut self, closure: Value, args: &'a [Value]) -> Result<Callee<'a>> {
        let Some(view) = self.closure(closure) else { return Ok(Callee::Result(self.retain(closure))) };
        let object = self.valid_handle(view.owner());
        if self.is_destructed(object) {
            fail!("Owner of function pointer is destructed.");
        }
        // SAFETY: the caller holds the closure, which never changes.
        let (entry, bound) = unsafe { (detach(view.entry()), detach(view.bound())) };
        Ok(Callee::Function { entry, object, origin: Origin::Closure, bound, args })
    }

    fn resolve_other<'a>(&mut self, op: &Op, site: &Site, mut request: Request<'a>) -> Result<Callee<'a>> {
        let is_constant = |index: usize| {
            !site.spread && matches!(site.args.get(index).map(|arg| arg.operand()), Some(Operand::Constant(_)))
        };
        if self.object(site.named.get()).is_some() {
            request.target = site.named.get();
        }
        let plain = |machine: &Self, target: Value| {
            target.is(Tag::Object)
                && machine.object_node(target).flags & (ObjectNode::DESTRUCTED | ObjectNode::SHADOWED) == 0
        };
        while !(plain(self, request.target) && request.name.is(Tag::String)) {
            let mark = self.mark();
            let route = (self.hooks.route)(self, &request);
            let result = self.escape(mark, if let Ok(Route::Done(result)) = route { result } else { Value::NIL });
            match route? {
                Route::Named(oid) if request.target.is(Tag::String) => {
                    request.target = self.valid_handle(oid);
                    if is_constant(0) {
                        let old = site.named.replace(self.pin(request.target));
                        self.unpin(old);
                    } else {
                        op.mark(Seen::ODD);
                    }
                }
                Route::Named(oid) | Route::Object(oid) => {
                    request.target = self.valid_handle(oid);
                    op.mark(Seen::ODD);
                    break;
                }
                Route::Done(_) => {
                    op.mark(Seen::ODD);
                    return Ok(Callee::Result(result));
                }
            }
        }
        let Request { target, name, args, origin } = request;
        if self.is_destructed(target) || !name.is(Tag::String) {
            return Ok(Callee::Result(Value::NIL));
        }
        self.set_flag(target, ObjectNode::WATCHED, false);
        let blueprint_id = self.object_node(target).blueprint_id;
        let mut entry = self.look_up(blueprint_id, self.intern(name));
        if entry.is_some_and(|entry| !entry.access.admits(origin, false)) {
            // What this reaches depends on the caller, so it is not cached.
            op.mark(Seen::ODD);
            entry = entry.filter(|entry| entry.access.admits(origin, self.current_oid().0 == target.index()));
        } else if is_constant(1) && site.hit(|target| target.blueprint_id == blueprint_id).is_none() {
            site.record(blueprint_id, entry.map_or(core::ptr::null(), core::ptr::from_ref), 0);
        }
        Ok(entry.map_or(Callee::Result(Value::NIL), |entry| Callee::Function {
            entry,
            object: target,
            origin,
            bound: &[],
            args,
        }))
    }

    /// Opens a frame for `entry`, with its own counts of the `bound` arguments and the others.
    pub(crate) fn push_call<'a>(
        &mut self,
        (entry, object, origin): (&'a Entry, Value, Origin),
        bound: &[Value],
        args: &[Value],
    ) -> Result<&'a Plan> {
        let plan = entry.body().plan_or_make(&mut self.heap)?;
        let slots = self.fresh_slots(plan)?;
        let code = entry.code();
        let fixed = code.parameters.len() - usize::from(code.collects);
        // SAFETY: a frame has a slot for each parameter, from 1 up.
        unsafe {
            if code.collects {
                let rest = [bound.get(fixed..), args.get(fixed.saturating_sub(bound.len())..)];
                *slots.add(1 + fixed) = self.make_array(&rest.map(Option::unwrap_or_default))?;
            }
            for (index, &value) in bound.iter().chain(args).take(fixed).enumerate() {
                *slots.add(1 + index) = self.retain(value);
            }
        }
        self.open_frame(self.frame().wrapping_add(1), plan, entry, object, origin);
        Ok(plan)
    }

    /// Opens a frame for `entry` with exactly its parameters, which move even if there is no room.
    #[inline]
    pub(crate) fn push_moved(
        &mut self,
        (entry, object, origin): (&Entry, Value, Origin),
        args: &[Value],
    ) -> Result<()> {
        let room = entry.body().plan_or_make(&mut self.heap).and_then(|plan| Ok((plan, self.fresh_slots(plan)?)));
        let (plan, slots) = room.inspect_err(|_| args.iter().for_each(|&arg| self.release(arg)))?;
        // SAFETY: a frame has a slot for each parameter, from 1 up.
        args.iter().enumerate().for_each(|(index, &arg)| unsafe { *slots.add(1 + index) = arg });
        self.open_frame(self.frame().wrapping_add(1), plan, entry, object, origin);
        Ok(())
    }

    /// Calls entry `id` of the IVT. The result is owned.
    #[inline(always)]
    pub(crate) fn syscall(&mut self, id: u32, values: &[Value]) -> Result<Value> {
        self.check_overdraft()?;
        let syscall = &self.ivt[id as usize];
        let (function, args) = (syscall.function, Args { values, name: syscall.name });
        let mark = self.mark();
        match function(self, &args) {
            Ok(result) => Ok(self.escape(mark, result)),
            Err(error) => {
                self.release_to(mark);
                Err(error)
            }
        }
    }

    /// Runs `act` on the values of a window, or on those of the array that a spread window holds.
    pub(crate) fn with_window<T>(
        &mut self,
        site: &Site,
        values: &[Value],
        act: impl FnOnce(&mut Self, &[Value]) -> Result<T>,
    ) -> Result<T> {
        if !site.spread {
            return act(self, values);
        }
        // The callee could change the array, so it gets a copy.
        let Some(spread) = self.array(values[0]) else { fail!("Item being expanded with ... is not an array") };
        let copy = self.make_array(&[spread])?;
        // SAFETY: nothing else has the copy.
        let result = act(self, unsafe { detach(self.array(copy).unwrap_or_default()) });
        self.release(copy);
        result
    }

    /// `SYS_CLOSURE_ALLOC`.
    pub(crate) fn close_over(&mut self, slot: u32, bound: &[Value]) -> Result<Value> {
        let Some(frame) = self.frame_records().last() else { fail!("A closure needs a frame.") };
        let blueprint = self.registry.get(frame.entry().blueprint_id);
        match blueprint
            .and_then(|blueprint| Some((blueprint.vtable.get(frame.entry().absolute_slot(slot))?, blueprint.anchor)))
        {
            Some((entry, anchor)) => self.make_closure(entry, anchor, frame.object, bound),
            None => fail!("Trap: slot {slot} is outside the VTable."),
        }
    }

    /// `SYS_REF_VAR`.
    pub(crate) fn refer_to_variable(&mut self, index: u32) -> Result<Value> {
        let Some(frame) = self.frame_records().last() else { fail!("A reference needs a frame.") };
        let index = self.variable_index(frame, index)?;
        self.variable_slot(frame.object, index)?;
        self.make_reference(frame.object, Value::small(index as i32))
    }
}
