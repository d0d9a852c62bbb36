//! Calls: which function each one reaches, and whether it is inlined, called through its entry slot or left to the
//! machine.

use std::mem::offset_of;

use hauki_interp::isa::{Access, Operator, Origin, TypeSet};
use hauki_interp::native::helpers::Helper;
use hauki_interp::native::{BODY_NATIVE, Body, CallLine, ENTRY_BODY, Frame, Header, Kind, REGISTER_ARGUMENTS, closure};
use hauki_interp::plan::{self, Operand, Relation, Seen, Site, Target};
use hauki_interp::{BlueprintId, Entry, ObjectNode, Tag, Value};

use super::frames::Scope;
use super::{Activation, Builder};
use crate::Reason;
use crate::ssa::{Inst, Op, Places, Rep, Val, Width};

const MOST_BOUND: u16 = 16;

impl<'m> Builder<'m, '_> {
    pub(super) fn window(&mut self, args: &[plan::Arg]) -> Vec<Val> {
        args.iter().map(|arg| self.operand(arg.operand())).collect()
    }

    /// The targets whose blueprints are still registered, most called first, each with its entry.
    fn targets(&self, site: &Site) -> Vec<(Target, Option<&'m Entry>)> {
        let registered = |target: Target| {
            let vtable = &self.machine.blueprint(BlueprintId(target.blueprint_id))?.vtable;
            let slot = target.entry.addr().wrapping_sub(vtable.as_ptr().addr()) / size_of::<Entry>();
            Some((target, vtable.get(slot)))
        };
        let mut targets: Vec<_> = site.targets.iter().filter_map(|target| registered(target.get())).collect();
        targets.sort_by_key(|target| std::cmp::Reverse(target.0.count));
        targets
    }

    pub(super) fn call_local(&mut self, op: &'m plan::Op) {
        let Some(site) = op.site().filter(|site| !site.spread) else { return self.general_call(op) };
        let scope = self.frame().scope;
        let Some(blueprint) = self.machine.blueprint(BlueprintId(scope.sample.blueprint_id)) else {
            return self.general_call(op);
        };
        let (sample, args) = (&blueprint.vtable[scope.sample.absolute_slot(op.x)], self.window(&site.args));
        let entry = self.plus(scope.view, i64::from(op.x) * size_of::<Entry>() as i64);
        let var_delta = scope.var_delta + i64::from(sample.var_base) - i64::from(scope.sample.var_base);
        let callee = Scope {
            sample,
            entry,
            view: self.plus(entry, sample.view.into()),
            var_delta,
            origin: Origin::Local,
            ..scope
        };
        if scope.exact {
            return self.invoke(op, callee, &args);
        }
        // Inherited code sees hundreds of blueprints, but mostly the same body at the same distance in the slot.
        if self.should_inline(site, sample) {
            self.tolerant |= op.seen().has(Seen::ODD);
            let checks = [
                (ENTRY_BODY, Width::U64, self.address(sample.body())),
                (offset_of!(Entry, view), Width::I32, self.int(sample.view.into())),
                (offset_of!(Entry, var_base), Width::U16, self.plus(scope.var_origin, var_delta)),
            ];
            for (offset, width, expected) in checks {
                let actual = self.peek(entry, offset, width);
                let same = self.compare(Relation::Eq, actual, expected);
                self.expect(same, true, Reason::Callee);
            }
            self.invoke_then_rest(op, callee, &args);
        }
        if self.path.alive {
            let args = self.window(&site.args);
            self.call_unknown(op, (entry, scope.object, Origin::Local), &args, Some(sample));
        }
        self.finish_call(op);
    }

    /// Makes the call on this path, and goes on with those that have fallen back, if any.
    fn invoke_then_rest(&mut self, op: &'m plan::Op, callee: Scope<'m>, args: &[Val]) {
        self.invoke(op, callee, args);
        self.goto_next();
        let rest = std::mem::take(&mut self.fallbacks);
        self.join(rest);
    }

    fn finish_call(&mut self, op: &'m plan::Op) {
        if self.needs_general() {
            self.general_call(op);
        }
    }

    pub(super) fn call_other(&mut self, op: &'m plan::Op) {
        let site = op.site().filter(|site| !site.spread);
        let (Some(site), Some(origin)) = (site, Origin::from_number(op.x)) else { return self.general_call(op) };
        let name = self.operand(site.args[1].operand());
        if !self.types(name).meets(TypeSet::STRING) {
            return self.general_call(op);
        }
        let target = match site.args[0].operand() {
            Operand::Constant(_) if self.machine.object(site.named.get()).is_some() => {
                self.hold(site.named.get());
                self.tagged_constant(site.named.get())
            }
            operand => self.operand(operand),
        };
        self.tolerant |= op.seen().has(Seen::ODD) || site.count.get() == 0;
        if origin == Origin::CallOther {
            let gone = self.has_object_flags(self.frame().scope.object, ObjectNode::DESTRUCTED);
            self.expect(gone, false, Reason::Object);
        }
        self.expect_type(target, TypeSet::OBJECT);
        self.expect_type(name, TypeSet::STRING);
        if !self.path.alive {
            return self.finish_call(op);
        }
        let object = self.widen(target);
        let unusual = self.has_object_flags(object, ObjectNode::UNUSUAL);
        self.expect(unusual, false, Reason::Object);
        let blueprint_id = self.object_field(object, offset_of!(ObjectNode, blueprint_id));

        let (targets, for_the_machine) = (self.targets(site), std::mem::take(&mut self.fallbacks));
        if !site.megamorphic.get() {
            for (position, &(target, entry)) in targets.iter().enumerate() {
                let matches = self.equals(blueprint_id, target.blueprint_id.into());
                self.expect_one_of(matches, position + 1 == targets.len(), Reason::Blueprint);
                let args = self.window(&site.args[2..]);
                match entry {
                    Some(entry) => {
                        let callee = Scope { matches_blueprint: true, ..self.exact_scope(entry, object, origin) };
                        self.invoke_then_rest(op, callee, &args);
                    }
                    None => self.give_nil_then_rest(op),
                }
            }
        }
        if self.path.alive {
            self.call_by_name(op, site, (blueprint_id, name), (object, origin));
        }
        self.fallbacks.extend(for_the_machine);
        self.finish_call(op);
    }

    /// Goes on where a candidate `matches`. Only the `last` of them is expected to.
    fn expect_one_of(&mut self, matches: Val, last: bool, reason: Reason) {
        if last {
            self.expect(matches, true, reason);
        } else {
            let other = self.fork(matches, true, false);
            self.fallbacks.extend(other);
        }
    }

    fn give_nil_then_rest(&mut self, op: &plan::Op) {
        self.set(op.a, self.nil);
        self.goto_next();
        let rest = std::mem::take(&mut self.fallbacks);
        self.join(rest);
    }

    /// A `CALL_OTHER` through the global cache.
    fn call_by_name(
        &mut self,
        op: &'m plan::Op,
        site: &'m Site,
        (blueprint_id, name): (Val, Val),
        (object, origin): (Val, Origin),
    ) {
        let (string, name) = (name, self.interned(name));
        let others = std::mem::take(&mut self.fallbacks);
        let spread = self.with_constant(Operator::Mul, name, CallLine::MULTIPLIER.into());
        let spread = self.with_constant(Operator::Shr, spread, CallLine::SHIFT.into());
        let index = self.int_op(Operator::Add, blueprint_id, spread);
        let (index, header) = (self.with_constant(Operator::And, index, CallLine::COUNT as i64 - 1), self.header());
        let line = self.scaled(header, index, size_of::<CallLine>().ilog2().into());
        let [key, cached] = [offset_of!(CallLine, key), offset_of!(CallLine, entry)].map(|offset| {
            let field = self.field(line, offset_of!(Header, calls) + offset, Width::U64);
            self.emit(field)
        });
        let wanted = self.with_constant(Operator::Shl, name, 32);
        let wanted = self.int_op(Operator::Or, blueprint_id, wanted);
        let hit = self.compare(Relation::Eq, key, wanted);
        let missed = self.fork(hit, true, true);
        self.fallbacks.extend(missed);
        let entry = self.or_else(cached, |this| {
            let call = this.helper(Helper::LookUp, &[blueprint_id, name], Rep::Int);
            this.emit(call.held_by(Some(string)))
        });

        let missing = self.equals(entry, 0);
        self.expect_one_of(missing, false, Reason::Callee);
        self.give_nil_then_rest(op);
        if origin == Origin::CallOther {
            let access = self.peek(entry, offset_of!(Entry, access), Width::U8);
            let public = self.equals(access, Access::Public as i64);
            self.expect(public, true, Reason::Callee);
        }
        let for_the_machine = std::mem::take(&mut self.fallbacks);
        self.call_by_body(op, site, (entry, object, origin), 2, None);
        self.fallbacks.extend(for_the_machine.into_iter().chain(others));
    }

    /// The bits of the interned form of a string, on the path where it has one.
    fn interned(&mut self, name: Val) -> Val {
        if self.graph.constant(name).is_some() || !self.path.alive {
            return self.widen(name);
        }
        self.tolerant = true;
        let bits = self.emit(Inst::new(Op::Interned, Rep::Int, &[name]).within(Width::U32.range()));
        let unknown = self.equals(bits, Value::FAILED.bits().into());
        self.expect(unknown, false, Reason::Callee);
        bits
    }

    /// Calls `entry` with the window from `first` on, inlining the small bodies that the site has called before.
    /// `closure` is the one that the entry came from.
    fn call_by_body(
        &mut self,
        op: &'m plan::Op,
        site: &'m Site,
        target: (Val, Val, Origin),
        first: usize,
        closure: Option<Val>,
    ) {
        let (entry, object, origin) = target;
        let mut samples: Vec<(&Entry, u16)> = Vec::new();
        for (target, sample) in self.targets(site) {
            let is_new = |sample: &&Entry| samples.iter().all(|each| !std::ptr::eq(each.0.body(), sample.body()));
            samples.extend(
                sample.filter(is_new).filter(|_| target.bound <= MOST_BOUND).map(|sample| (sample, target.bound)),
            );
        }
        // Only a body that most targets inherit is worth a test: others would add to the branches that are mispredicted.
        let worth_a_test = |sample: &&(&Entry, u16)| samples.len() <= 2 && sample.0.body().is_shared();
        for &(sample, bound) in samples.iter().filter(worth_a_test) {
            if self.should_inline(site, sample) && self.path.alive {
                let (body, expected) = (self.peek(entry, ENTRY_BODY, Width::U64), self.address(sample.body()));
                let matches = self.compare(Relation::Eq, body, expected);
                self.expect_one_of(matches, false, Reason::Callee);
                let args = self.arguments(site, first, closure.map(|closure| (closure, bound)));
                let callee = self.dynamic_scope(sample, entry, object, origin);
                self.invoke_then_rest(op, callee, &args);
            }
        }
        if self.path.alive {
            let args = self.arguments(site, first, closure.map(|closure| (closure, 0)));
            self.call_unknown(op, target, &args, samples.first().map(|sample| sample.0));
        }
    }

    /// The window from `first` on, after the arguments of a closure that is expected to have so many bound.
    fn arguments(&mut self, site: &Site, first: usize, closure: Option<(Val, u16)>) -> Vec<Val> {
        let mut args = Vec::new();
        if let Some((closure, count)) = closure {
            let len = self.len(closure, Tag::Closure);
            let matches = self.equals(len, count.into());
            self.expect(matches, true, Reason::Callee);
            let words = self.payload(closure, Tag::Closure);
            for index in closure::BOUND..closure::BOUND + usize::from(count) {
                let load = Inst::new(Op::Load { offset: (index * size_of::<Value>()) as i32 }, Rep::Tagged, &[words]);
                args.push(self.pure(load.held_by(Some(closure))));
            }
        }
        args.extend(self.window(&site.args[first..]));
        args
    }

    pub(super) fn call_closure(&mut self, op: &'m plan::Op) {
        let Some(site) = op.site().filter(|site| !site.spread) else { return self.general_call(op) };
        let value = self.operand(site.args[0].operand());
        self.tolerant |= op.seen().has(Seen::ODD) || site.count.get() == 0 || site.megamorphic.get();
        // What is no closure is its own result.
        let is_closure = self.is(value, TypeSet::CLOSURE);
        if !self.tolerant {
            self.require(is_closure, true, Reason::Type);
        } else if let Some(other) = self.fork(is_closure, true, false) {
            let calling = self.resume(other);
            self.set(op.a, value);
            self.goto_next();
            self.resume(calling);
        }
        if !self.path.alive {
            return;
        }
        let words = self.payload(value, Tag::Closure);
        let [entry, object] =
            [(0, Width::U64), (closure::OWNER * size_of::<Value>(), Width::U32)].map(|(offset, width)| {
                let field = self.field(words, offset, width).held_by(Some(value));
                self.read(field.reading(if offset == 0 { Places::CODE } else { Places::NONE }))
            });
        let gone = self.has_object_flags(object, ObjectNode::DESTRUCTED);
        self.require(gone, false, Reason::Error);

        let targets = if site.megamorphic.get() { Vec::new() } else { self.targets(site) };
        let usable = targets
            .iter()
            .filter_map(|(target, entry)| Some(((*entry)?, target.bound)))
            .filter(|each| each.1 <= MOST_BOUND);
        let usable: Vec<_> = usable.collect();
        for (position, &(sample, bound)) in usable.iter().enumerate() {
            let callee = self.exact_scope(sample, object, Origin::Closure);
            let matches = self.compare(Relation::Eq, entry, callee.entry);
            self.expect_one_of(matches, position + 1 == usable.len(), Reason::Callee);
            // Another target may be the same function with other arguments bound.
            let tolerant = std::mem::replace(&mut self.tolerant, true);
            self.tolerant = tolerant || usable[position + 1..].iter().any(|each| std::ptr::eq(each.0, sample));
            let args = self.arguments(site, 1, Some((value, bound)));
            self.tolerant = tolerant;
            self.invoke_then_rest(op, callee, &args);
        }
        if self.path.alive {
            self.tolerant = true;
            self.call_by_body(op, site, (entry, object, Origin::Closure), 1, Some(value));
        }
        self.finish_call(op);
    }

    /// The values of the callee's parameters, or `None` if the rest are too many to collect in line.
    fn parameters(&mut self, callee: &Entry, args: &[Val]) -> Option<Vec<Val>> {
        let code = callee.code();
        let fixed = code.parameters.len() - usize::from(code.collects);
        let mut parameters: Vec<_> = args.iter().copied().chain(std::iter::repeat(self.nil)).take(fixed).collect();
        if code.collects {
            parameters.push(self.allocate(Kind::Array, args.get(fixed..).unwrap_or_default())?);
        }
        Some(parameters)
    }

    /// Calls a function whose body is known.
    fn invoke(&mut self, op: &'m plan::Op, callee: Scope<'m>, args: &[Val]) {
        if !self.path.alive {
            return;
        }
        let Some(parameters) = self.parameters(callee.sample, args) else { return self.general_call(op) };
        match (op.site(), callee.sample.body().plan()) {
            (Some(site), Some(plan)) if self.should_inline(site, callee.sample) => {
                self.inline(op, plan, callee, &parameters)
            }
            _ => {
                let body = self.address(callee.sample.body());
                self.call_native(op, body, (callee.entry, callee.object, callee.origin), &parameters);
            }
        }
    }

    /// Calls a function that is likely to have as many parameters as `sample`, or else as there are arguments.
    fn call_unknown(&mut self, op: &'m plan::Op, target: (Val, Val, Origin), args: &[Val], sample: Option<&Entry>) {
        let count =
            sample.filter(|sample| !sample.code().collects).map_or(args.len(), |sample| sample.code().parameters.len());
        self.tolerant |= sample.is_none_or(|sample| sample.code().collects);
        let body = self.peek(target.0, ENTRY_BODY, Width::U64);
        let arity = self.peek(body, offset_of!(Body, arity), Width::U32);
        // Registers that the callee has no parameter for do no harm while they hold nil.
        let most = if sample.is_none() { count.max(REGISTER_ARGUMENTS) } else { count };
        let (extra, choices) = (self.plus(arity, -(count as i64)), self.int((most - count) as i64 + 1));
        let fits = if most == count { self.equals(arity, count as i64) } else { self.below(extra, choices) };
        self.expect(fits, true, Reason::Callee);
        let parameters: Vec<_> = args.iter().copied().chain(std::iter::repeat(self.nil)).take(most).collect();
        self.call_native(op, body, target, &parameters);
    }

    /// Forgets the arguments that nothing reads after the call, so that they can move.
    fn spend_arguments(&mut self, op: &plan::Op) {
        for arg in op.site().into_iter().flat_map(|site| &site.args) {
            if let Some(slot) = arg.dying_slot() {
                self.set(slot, self.nil);
            }
        }
    }

    fn inline(&mut self, op: &'m plan::Op, plan: &'m plan::Plan, scope: Scope<'m>, parameters: &[Val]) {
        self.inlined += 1;
        // A state of the caller alone is the smaller.
        self.exit(Reason::Callee);
        self.spend_arguments(op);
        let (base, caller) = (self.path.slots.len(), self.frame());
        let chain = self.lessons.extend_chain(caller.chain, caller.index, std::ptr::from_ref(plan).addr());
        self.path.slots.resize(base + plan.frame_size, self.nil);
        self.path.slots[base + 1..][..parameters.len()].copy_from_slice(parameters);
        self.path.published = self.path.published.min(self.frames.len());
        let ((pending, returned), share) = (Default::default(), op.site().map_or(0.0, |site| self.share_of(site)));
        self.frames.push(Activation { plan, scope, index: 0, base, chain, share, pending, returned });

        let outer = (self.tolerant, std::mem::take(&mut self.fallbacks));
        self.walk(0, plan.ops.len() - 1, None);
        (self.tolerant, self.fallbacks) = outer;

        let returned = self.frames.pop().map_or(Vec::new(), |frame| frame.returned);
        self.detach();
        self.path.slots.truncate(base);
        let next = self.frame().index + 1;
        self.frame_mut().pending.entry(next).or_default().extend(returned.into_iter().filter(|path| path.alive));
    }

    /// Calls through the entry slot of the `body`.
    fn call_native(
        &mut self,
        op: &'m plan::Op,
        body: Val,
        (entry, object, origin): (Val, Val, Origin),
        parameters: &[Val],
    ) {
        self.calls = true;
        self.spend_arguments(op);
        self.publish();
        self.fill_record(self.frames.len(), entry, object, origin);
        let mut args = vec![self.nil, self.plus(self.record, (self.frames.len() * size_of::<Frame>()) as i64)];
        args.extend(parameters.iter().map(|&parameter| self.tagged(parameter)));
        let header = self.header();
        for (index, parameter) in args.drain((2 + REGISTER_ARGUMENTS).min(args.len())..).enumerate() {
            let offset = offset_of!(Header, arguments) + (REGISTER_ARGUMENTS + index) * size_of::<Value>();
            self.poke(header, offset, Width::U32, parameter);
        }
        let code = self.field(body, BODY_NATIVE, Width::U64);
        args[0] = self.emit(code);
        let result = self.emit(Inst::new(Op::Call, Rep::Tagged, &args).writing(Places::ALL));
        self.conclude(op, result);
    }

    /// Leaves a call or syscall to the machine.
    pub(super) fn general_call(&mut self, op: &'m plan::Op) {
        self.calls = true;
        let window = op.site().map_or(Vec::new(), |site| self.window(&site.args));
        let address = self.address(op);
        self.publish_to_helper();
        let call = self.windowed(Helper::Call, &[address], &window);
        let result = self.emit(call.writing(Places::ALL));
        self.conclude(op, result);
    }

    /// A call of a helper that takes the address of `window` after its other arguments, to be emitted.
    pub(super) fn windowed(&mut self, helper: Helper, args: &[Val], window: &[Val]) -> Inst {
        let args: Vec<_> = args.iter().copied().chain(window.iter().map(|&value| self.tagged(value))).collect();
        Inst::new(Op::Helper { helper, window: window.len() as u16 }, Rep::Tagged, &args)
    }

    /// Takes the result of a call that has been made, which may have failed.
    pub(super) fn conclude(&mut self, op: &'m plan::Op, result: Val) {
        self.spend_arguments(op);
        let failure = self.tagged_constant(Value::FAILED);
        let failed = self.compare(Relation::Eq, result, failure);
        let handler_of = |frame: &Activation<'m>| {
            let source = frame.plan.sources[frame.index];
            source.handler.map(|handler| (frame.plan, handler.get() as usize, source.cleanup))
        };
        let handler = self.frames.iter().enumerate().rev().find_map(|(depth, frame)| Some((depth, handler_of(frame)?)));
        match handler {
            None => _ = self.require(failed, false, Reason::Unwind),
            // A handler costs nothing until it has been used.
            Some((_, (plan, at, _))) if self.request.trust_coverage && !plan.ops[at].seen().has(Seen::RAN) => {
                self.require(failed, false, Reason::Catch);
            }
            Some((depth, (plan, at, cleanup))) => {
                if let Some(failing) = self.fork(failed, false, true) {
                    let succeeding = self.resume(failing);
                    self.publish_to_helper();
                    let cleanup = self.int(cleanup.into());
                    let deliver = self.helper(Helper::Deliver, &[cleanup], Rep::Tagged).typed(TypeSet::NIL);
                    let delivered = self.emit(deliver.writing(Places::ALL));
                    let refused = self.compare(Relation::Eq, delivered, failure);
                    self.require(refused, false, Reason::Unwind);
                    let mut path = self.resume(succeeding);
                    path.slots.truncate(self.frames[depth].base + plan.frame_size);
                    self.frames[depth].pending.entry(at).or_default().push(path);
                }
            }
        }
        self.set(op.a, result);
    }
}
