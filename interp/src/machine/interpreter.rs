//! The reference interpreter. A call pushes a frame and stays in the one loop, so LPC does not recurse on the
//! Rust stack.

use smallvec::SmallVec;

use super::fast_paths::Slots;
use super::{Callee, Frame, Machine};
use crate::isa::{Access, Operator, Origin, TypeSet};
use crate::native::RESUME;
use crate::plan::{Arg, Op, OpKind, Relation, Seen, Site, Unary};
use crate::registry::Entry;
use crate::{Error, ObjectNode, Result, Tag, Value, fail};

/// How the innermost frame goes on.
pub(crate) enum Start {
    /// With the operation that it is at.
    Here,
    /// Likewise, after paying for the call.
    Poll,
    /// After the call that it is at, which gave this owned result.
    Return(Value),
    /// The operation that it is at failed.
    Fail(Error),
}

/// A call whose target is known, and whose arguments are still in the caller's slots.
#[derive(Clone, Copy)]
struct Direct<'a> {
    entry: &'a Entry,
    object: Value,
    origin: Origin,
    bound: &'a [Value],
    args: &'a [Arg],
}

impl Machine {
    /// Runs the frames from `outermost` up, which are all interpreted, until that one returns. The result is owned.
    pub(crate) fn run(&mut self, outermost: *mut Frame, mut start: Start) -> Result<Value> {
        loop {
            start = match start {
                Start::Poll => self.pay(1).map_or_else(Start::Fail, |()| Start::Here),
                Start::Fail(error) if self.frame() < outermost => return Err(error),
                Start::Return(result) if self.frame() < outermost => return Ok(result),
                Start::Fail(error) => self.unwind(outermost, error)?,
                Start::Return(result) => {
                    // SAFETY: the innermost frame is interpreted and at a call, which is never a plan's last operation.
                    unsafe {
                        let frame = self.frame();
                        self.set(Slots::new((*frame).slots), (*(*frame).op).a, result);
                        (*frame).op = (*frame).op.add(1);
                    }
                    Start::Here
                }
                // SAFETY: the caller has said that the frames are interpreted.
                Start::Here => unsafe { self.dispatch(outermost) },
            }
        }
    }

    #[inline(always)]
    fn pay(&mut self, fuel: usize) -> Result<()> {
        self.charge(fuel);
        if self.fuel() < 0 { self.poll() } else { Ok(()) }
    }

    /// Executes operations until `outermost` returns or something out of the ordinary happens.
    ///
    /// # Safety
    /// The frames from `outermost` up must be interpreted. All else that the loop relies on holds for any plan: its
    /// operations name only slots of its frame, jump only within it, and never run off its end.
    unsafe fn dispatch(&mut self, outermost: *mut Frame) -> Start {
        // SAFETY: see above.
        unsafe {
            let (mut ip, mut slots, mut variables) = self.registers();
            loop {
                let op = &*ip;
                macro_rules! attempt {
                    ($result:expr) => {
                        match $result {
                            Ok(value) => value,
                            Err(error) => {
                                self.locate(op);
                                return Start::Fail(error);
                            }
                        }
                    };
                }
                macro_rules! jump {
                    () => {{
                        ip = ip.offset(op.x as i32 as isize);
                        if op.x as i32 <= 0 {
                            op.hint.set(op.hint.get().wrapping_add(1));
                            if (op.hint.get().is_multiple_of(Op::LOOP_SAMPLE) || self.fuel() < 0)
                                && let Some(start) = self.sample_loop(op, &*ip)
                            {
                                return start;
                            }
                        }
                        continue;
                    }};
                }
                macro_rules! branch {
                    ($truth:expr) => {
                        if $truth == op.sense() {
                            op.mark(Seen::JUMPED);
                            jump!()
                        } else {
                            op.mark(Seen::RAN)
                        }
                    };
                }
                macro_rules! call {
                    ($direct:expr) => {{
                        let site = op.site_unchecked();
                        site.count.set(site.count.get().wrapping_add(1));
                        self.locate(op);
                        let opened = match $direct(site) {
                            Some(direct) if let Some(entry) = self.open_direct(slots, direct) => Ok(entry),
                            _ => attempt!(self.open_general(slots, op, site)),
                        };
                        let result = match opened {
                            Ok(entry) if self.goes_native(entry) => attempt!(self.run_native(entry)),
                            Ok(_) => {
                                if let Err(error) = self.pay(1) {
                                    return Start::Fail(error);
                                }
                                (ip, slots, variables) = self.registers();
                                continue;
                            }
                            Err(result) => result,
                        };
                        self.set(slots, op.a, result)
                    }};
                }

                match op.kind {
                    OpKind::Move => {
                        let value = self.take_c(slots, op);
                        self.set(slots, op.a, value);
                    }
                    OpKind::LoadVar => {
                        let variable = attempt!(self.variable(variables, op));
                        self.load(slots, op, *variable);
                    }
                    OpKind::StoreVar => {
                        let variable = attempt!(self.variable(variables, op));
                        let value = self.take_c(slots, op);
                        self.store(op, variable, value);
                    }
                    OpKind::UpdateVar => {
                        let variable = attempt!(self.variable(variables, op));
                        attempt!(self.update_slot(slots, op, variable));
                    }
                    OpKind::Add => attempt!(self.arithmetic(slots, op, Operator::Add)),
                    OpKind::Sub => attempt!(self.arithmetic(slots, op, Operator::Sub)),
                    OpKind::Mul => attempt!(self.arithmetic(slots, op, Operator::Mul)),
                    OpKind::Div => attempt!(self.arithmetic(slots, op, Operator::Div)),
                    OpKind::Mod => attempt!(self.arithmetic(slots, op, Operator::Mod)),
                    OpKind::And => attempt!(self.arithmetic(slots, op, Operator::And)),
                    OpKind::Or => attempt!(self.arithmetic(slots, op, Operator::Or)),
                    OpKind::Xor => attempt!(self.arithmetic(slots, op, Operator::Xor)),
                    OpKind::Shl => attempt!(self.arithmetic(slots, op, Operator::Shl)),
                    OpKind::Shr => attempt!(self.arithmetic(slots, op, Operator::Shr)),
                    OpKind::Reshape => attempt!(self.general_binary(slots, op)),
                    OpKind::Unary => {
                        let value = slots.get(op.b);
                        op.mark(self.stored_type(value).0.into());
                        if op.unary() == Unary::Sizeof && value.is(Tag::String) && !self.is_simple(value) {
                            op.mark(Seen::ODD);
                        }
                        let result = attempt!(self.unary(op.unary(), value));
                        self.set(slots, op.a, result);
                    }
                    OpKind::Compare => {
                        let holds = attempt!(self.test(slots, op, op.relation()));
                        self.set(slots, op.a, (holds == op.sense()).into());
                    }
                    OpKind::IsType => self.set(slots, op.a, self.has_type(op, slots.get(op.b)).into()),
                    OpKind::Jump => jump!(),
                    OpKind::JumpIf => branch!(self.truth(op, slots.get(op.b))),
                    OpKind::JumpType => branch!(self.has_type(op, slots.get(op.b))),
                    OpKind::JumpEq => branch!(attempt!(self.test(slots, op, Relation::Eq))),
                    OpKind::JumpLt => branch!(attempt!(self.test(slots, op, Relation::Lt))),
                    OpKind::JumpLe => branch!(attempt!(self.test(slots, op, Relation::Le))),
                    OpKind::JumpGt => branch!(attempt!(self.test(slots, op, Relation::Gt))),
                    OpKind::JumpGe => branch!(attempt!(self.test(slots, op, Relation::Ge))),
                    OpKind::Switch => {
                        let plan = (*self.frame()).plan();
                        ip = &plan.ops[attempt!(self.switch(op, &plan.switches[op.x as usize], slots.get(op.b)))];
                        continue;
                    }
                    OpKind::Next => {
                        let (array, position) = (slots.get(op.b), slots.get(op.c));
                        let element = match self.element_slot(array, position) {
                            Some(slot) => Some(*slot),
                            None => attempt!(self.next_character(op, array, position)),
                        };
                        let Some(element) = element else {
                            op.mark(Seen::JUMPED);
                            ip = ip.add(op.x as usize);
                            continue;
                        };
                        op.mark(Seen::RAN | 1 << (array.0 & 7));
                        slots.swap(op.c, Value(position.0 + (1 << 3)));
                        self.load(slots, op, element);
                    }
                    OpKind::Catch => {
                        op.mark(Seen::RAN);
                        let thrown = core::mem::replace(&mut self.thrown, Value::NIL);
                        self.set(slots, op.a, thrown);
                    }
                    OpKind::Return => {
                        let result = self.take_c(slots, op);
                        self.close_frame(slots.at(0));
                        if self.frame() < outermost {
                            return Start::Return(result);
                        }
                        (ip, slots, variables) = self.registers();
                        self.set(slots, (*ip).a, result);
                    }
                    OpKind::Index => {
                        let element = match self.find_slot(slots, op) {
                            Some(slot) => *slot,
                            None => attempt!(self.other_index(slots, op)),
                        };
                        self.load(slots, op, element);
                    }
                    OpKind::SetIndex => {
                        if let Some(slot) = self.find_slot(slots, op) {
                            self.store(op, slot, self.heap.retain(slots.d(op)));
                        } else if let changed = attempt!(self.general_set_index(slots, op))
                            && changed != Value::NIL
                        {
                            self.set(slots, op.a, changed);
                            ip = ip.add(1);
                            continue;
                        }
                        self.keep_result(slots, op, Value::NIL);
                        ip = ip.add(op.x as usize);
                        continue;
                    }
                    OpKind::UpdateIndex => match self.find_slot(slots, op) {
                        Some(slot) => attempt!(self.update_slot(slots, op, slot)),
                        None => attempt!(self.general_update_index(slots, op)),
                    },
                    OpKind::Member => {
                        let member = attempt!(self.find_member(slots, op));
                        self.load(slots, op, *member);
                    }
                    OpKind::SetMember => {
                        let member = attempt!(self.find_member(slots, op));
                        self.store(op, member, self.heap.retain(slots.d(op)));
                        self.keep_result(slots, op, Value::NIL);
                    }
                    OpKind::UpdateMember => {
                        let member = attempt!(self.find_member(slots, op));
                        attempt!(self.update_slot(slots, op, member));
                    }
                    OpKind::Call => call!(|site| self.direct_local(op, site)),
                    OpKind::CallOther => call!(|site| self.direct_other(slots, op, site)),
                    OpKind::CallClosure => call!(|site| self.direct_closure(slots, site)),
                    OpKind::NewArray => {
                        let args = &op.site_unchecked().args;
                        let array = attempt!(self.make_array_with(args.len(), |to| {
                            to.iter_mut().zip(args).map(|(to, &arg)| *to = self.retain(slots.arg(arg))).count()
                        }));
                        self.set(slots, op.a, array);
                    }
                    OpKind::Syscall => {
                        self.locate(op);
                        let result = attempt!(self.interpret_syscall(slots, op, op.site_unchecked()));
                        self.set(slots, op.a, result);
                    }
                }
                ip = ip.add(1);
            }
        }
    }

    /// What the loop keeps at hand of the innermost frame: its operation, its slots and its body's variables.
    ///
    /// # Safety
    /// That frame must be interpreted.
    #[inline(always)]
    unsafe fn registers(&self) -> (*const Op, Slots, *mut [Value]) {
        // SAFETY: the caller vouches for the frame.
        let (frame, slots) = unsafe { (&*self.frame(), Slots::new((*self.frame()).slots)) };
        (frame.op, slots, self.variables_from(frame.object, frame.entry().var_base))
    }

    /// The slot among the current object's `variables` that an operation names.
    #[inline(always)]
    fn variable(&self, variables: *mut [Value], op: &Op) -> Result<*mut Value> {
        if (op.x as usize) < variables.len() {
            return Ok(variables.cast::<Value>().wrapping_add(op.x as usize));
        }
        // SAFETY: the interpreter runs only with a frame.
        let frame = unsafe { &*self.frame() };
        self.variable_slot(frame.object, self.variable_index(frame, op.x)?)
    }

    /// What `NEXT` finds where it has found no element of an array.
    fn next_character(&self, op: &Op, sequence: Value, position: Value) -> Result<Option<Value>> {
        let stored = self.stored_type(sequence);
        if !(stored == TypeSet::ARRAY || self.is_simple(sequence)) || !position.is(Tag::Int) {
            fail!("NEXT needs an array and a position.");
        }
        op.mark(stored.0.into());
        let byte = self.str(sequence).and_then(|text| text.as_bytes().get(position.index() as usize));
        Ok(byte.map(|&byte| Value::small(byte.into())))
    }

    /// Pays for a loop's last few turns, and enters its native code if it has some. `head` is its first operation.
    #[inline(never)]
    fn sample_loop(&mut self, jump: &Op, head: &Op) -> Option<Start> {
        jump.mark(Seen::SAMPLED);
        self.locate(head);
        if let Err(error) = self.pay(Op::LOOP_SAMPLE.into()) {
            return Some(Start::Fail(error));
        }
        let record = self.frame();
        // SAFETY: the interpreter runs only with a frame.
        let frame = unsafe { *record };
        let (body, index) = (frame.entry().body(), frame.op_index() as u32);
        let compiled = || body.loops.borrow().iter().find(|each| each.0 == index).map(|each| each.1);
        if compiled().is_none() {
            body.heat.set(body.heat.get() - i32::from(Op::LOOP_SAMPLE));
            if body.heat.get() < 0 {
                self.report_heat(frame.entry(), Some(index));
            }
        }
        let native = compiled().filter(|_| self.has_room_for_native())?;
        jump.sample_next();
        let live = frame.plan().live_in(index as usize);
        // SAFETY: the code was installed for this loop. It takes over the record and the live slots, which it reads
        // before it calls anything.
        let result = unsafe {
            for slot in (1..frame.plan().frame_size).filter(|&slot| !live.has(slot as u16)) {
                self.release(*frame.slots.add(slot));
            }
            ((*record).interpreted, self.stack_top) = (false, frame.slots);
            (*self.header()).machine = self;
            native(record, Value::NIL, Value::NIL, Value::NIL, Value::NIL, Value::NIL)
        };
        if result == RESUME {
            return Some(self.pending.take().map_or(Start::Here, Start::Fail));
        }
        self.set_frame(record.wrapping_sub(1));
        Some(self.take_result(result).map_or_else(Start::Fail, Start::Return))
    }

    #[inline(always)]
    fn direct_local<'a>(&self, op: &Op, site: &'a Site) -> Option<Direct<'a>> {
        // SAFETY: the interpreter runs only with a frame, and `op` is a `CALL` of its body.
        let (entry, object) = unsafe { (Self::local_entry((*self.frame()).entry, op.x), (*self.frame()).object) };
        let fingerprint = (core::ptr::from_ref(entry.body()).addr().wrapping_mul(0x9e37_79b1) >> 24) as u8 | 1;
        if op.hint.get() != fingerprint && op.hint.replace(fingerprint) != 0 {
            op.mark(Seen::ODD);
        }
        (!site.spread).then_some(Direct { entry, object, origin: Origin::Local, bound: &[], args: &site.args })
    }

    #[inline(always)]
    fn direct_other<'a>(&mut self, slots: Slots, op: &Op, site: &'a Site) -> Option<Direct<'a>> {
        let [target, name, args @ ..] = &*site.args else { return None };
        let object = if target.slot == 0 { site.named.get() } else { slots.arg(*target) };
        // SAFETY: the interpreter runs only with a frame.
        if !object.is(Tag::Object) || self.is_destructed(unsafe { (*self.frame()).object }) {
            return None;
        }
        let ObjectNode { blueprint_id, flags, .. } = self.object_node(object);
        if flags & ObjectNode::UNUSUAL != 0 {
            return None;
        }
        let entry = match site.hit(|target| target.blueprint_id == blueprint_id) {
            // SAFETY: a live object keeps its blueprint registered.
            Some(entry) => unsafe { entry.as_ref()? },
            None if site.megamorphic.get() && name.slot == 0 && slots.arg(*name).is(Tag::String) => {
                self.look_up(blueprint_id, slots.arg(*name)).filter(|entry| entry.access == Access::Public)?
            }
            None => return None,
        };
        Some(Direct { entry, object, origin: Origin::from_number(op.x)?, bound: &[], args })
    }

    #[inline(always)]
    fn direct_closure<'a>(&self, slots: Slots, site: &'a Site) -> Option<Direct<'a>> {
        let (closure, args) = site.args.split_first().filter(|_| !site.spread)?;
        let view = self.closure(slots.arg(*closure))?;
        // SAFETY: the closure stays in its slot, or moves to the callee's, until the arguments have been passed.
        let (entry, bound) = unsafe { (super::calls::detach(view.entry()), super::calls::detach(view.bound())) };
        let object = Value::handle(view.owner().0, Tag::Object);
        site.note(entry, bound.len());
        (!self.is_destructed(object)).then_some(Direct { entry, object, origin: Origin::Closure, bound, args })
    }

    /// Opens the callee's frame and moves the arguments into it, if it has a parameter for each and all is well.
    #[inline(always)]
    fn open_direct<'a>(&mut self, slots: Slots, call: Direct<'a>) -> Option<&'a Entry> {
        let Direct { entry, object, origin, bound, args } = call;
        let plan = entry.body().plan().filter(|_| (bound.len() + args.len()) as i32 <= entry.body().arity as i32)?;
        let mut parameter = self.fresh_slots(plan).ok()?;
        let mut pass = |owned| {
            parameter = parameter.wrapping_add(1);
            // SAFETY: the callee has a slot for each parameter, from 1 up.
            unsafe { parameter.write(owned) };
        };
        bound.iter().for_each(|&value| pass(self.retain(value)));
        args.iter().for_each(|&arg| pass(self.take_arg(slots, arg)));
        self.open_frame(self.frame().wrapping_add(1), plan, entry, object, origin);
        Some(entry)
    }

    /// Opens the frame of any call, or gives its owned result if there is nothing to run.
    #[inline(never)]
    fn open_general<'a>(&mut self, slots: Slots, op: &Op, site: &Site) -> Result<Result<&'a Entry, Value>> {
        let values: SmallVec<[Value; 8]> = site.args.iter().map(|&arg| slots.arg(arg)).collect();
        self.with_window(site, &values, |machine, values| match machine.resolve(op, site, values)? {
            Callee::Result(result) => Ok(Err(result)),
            Callee::Function { entry, object, origin, bound, args } => {
                machine.push_call((entry, object, origin), bound, args)?;
                // SAFETY: the frame that was just opened has this entry.
                Ok(Ok(unsafe { (*machine.frame()).entry() }))
            }
        })
    }

    #[inline(never)]
    fn interpret_syscall(&mut self, slots: Slots, op: &Op, site: &Site) -> Result<Value> {
        let mut few = [Value::NIL; 8];
        let many: alloc::vec::Vec<Value>;
        let values = if let Some(values) = few.get_mut(..site.args.len()) {
            values.iter_mut().zip(&site.args).for_each(|(value, &arg)| *value = slots.arg(arg));
            &*values
        } else {
            many = site.args.iter().map(|&arg| slots.arg(arg)).collect();
            &many
        };
        op.mark(self.stored_type(values.first().copied().unwrap_or(Value::NIL)).0.into());
        let result = self.with_window(site, values, |machine, values| machine.syscall(op.x, values))?;
        // A dead copy would keep an array or string from growing in place.
        site.args.iter().filter(|arg| arg.dies).for_each(|arg| self.set(slots, arg.slot, Value::NIL));
        Ok(result)
    }
}
