//! What a frame runs in: its VTable entry, its object and its variables; and the record that shows it to others.

use std::mem::offset_of;

use hauki_interp::isa::{Operator, Origin, TypeSet};
use hauki_interp::native::{Frame, Header};
use hauki_interp::plan::{self, OpKind, Relation};
use hauki_interp::{BlueprintId, Entry, ObjectNode, Value};

use super::Builder;
use super::invariants::Source;
use super::memory::Slot;
use crate::Reason;
use crate::ssa::{Inst, Numbering, Op, Places, Rep, Val, Width};

#[derive(Clone, Copy)]
pub(super) struct Scope<'m> {
    /// An entry with the frame's body. If `exact`, it is the frame's own.
    pub sample: &'m Entry,
    pub exact: bool,
    pub entry: Val,
    /// The address of the entry that the body calls slot 0.
    pub view: Val,
    /// The body's variable 0 is the object's variable `var_origin + var_delta`.
    pub var_origin: Val,
    pub var_delta: i64,
    pub numbering: Numbering,
    /// The bits of the object's handle.
    pub object: Val,
    /// The object is known to be of the sample's blueprint.
    pub matches_blueprint: bool,
    pub origin: Origin,
}

impl<'m> Builder<'m, '_> {
    /// Keeps `entry`'s blueprint, and with it the addresses and constants of its bodies, for the life of the code.
    pub(super) fn hold_blueprint(&mut self, entry: &Entry) {
        if let Some(blueprint) = self.machine.blueprint(BlueprintId(entry.blueprint_id)) {
            self.hold(blueprint.anchor);
        }
    }

    pub(super) fn hold(&mut self, value: Value) {
        if !self.holds.contains(&value) {
            self.holds.push(value);
        }
    }

    pub(super) fn exact_scope(&mut self, entry: &'m Entry, object: Val, origin: Origin) -> Scope<'m> {
        self.hold_blueprint(entry);
        let address = self.address(entry);
        Scope {
            sample: entry,
            exact: true,
            entry: address,
            view: self.plus(address, entry.view.into()),
            var_origin: self.int(0),
            var_delta: entry.var_base.into(),
            numbering: Numbering::Absolute,
            object,
            matches_blueprint: false,
            origin,
        }
    }

    /// The scope of the entry at the address `entry`, which has the body of `sample`.
    pub(super) fn dynamic_scope(&mut self, sample: &'m Entry, entry: Val, object: Val, origin: Origin) -> Scope<'m> {
        let distance = self.peek(entry, offset_of!(Entry, view), Width::I32);
        Scope {
            exact: false,
            entry,
            view: self.int_op(Operator::Add, entry, distance),
            var_origin: self.peek(entry, offset_of!(Entry, var_base), Width::U16),
            var_delta: 0,
            numbering: Numbering::Unknown,
            ..self.exact_scope(sample, object, origin)
        }
    }

    pub(super) fn root_scope(&mut self) -> Scope<'m> {
        let (sample, object) = (self.entry, self.peek(self.record, offset_of!(Frame, object), Width::U32));
        if !sample.body().is_shared() {
            return self.exact_scope(sample, object, Origin::Local);
        }
        let entry = self.peek(self.record, offset_of!(Frame, entry), Width::U64);
        Scope { numbering: Numbering::Relative, ..self.dynamic_scope(sample, entry, object, Origin::Local) }
    }

    /// A body that only one entry names is compiled for that entry. Another blueprint may yet inherit it.
    pub(super) fn check_root_entry(&mut self) {
        let entry = self.peek(self.record, offset_of!(Frame, entry), Width::U64);
        let same = self.compare(Relation::Eq, entry, self.frame().scope.entry);
        self.require(same, true, Reason::Blueprint);
    }

    /// The checks that a function needs only if it makes calls: that of the depth, and those of the native stack and the
    /// fuel, which inlined calls do without.
    pub(super) fn check_room(&mut self) -> (Option<Val>, Vec<Val>) {
        if self.request.head.is_some() {
            // The interpreter has just made them.
            return Default::default();
        }
        let (limit, header) = (self.int(self.addresses.frame_limit as i64), self.header());
        let shallow = self.below(self.record, limit);
        let floor = self.peek(header, offset_of!(Header, stack_floor), Width::U64);
        let pointer = self.emit(Inst::new(Op::StackPointer, Rep::Int, &[]));
        let roomy = self.below(floor, pointer);
        let [depth, stack] = [shallow, roomy].map(|condition| self.require(condition, true, Reason::Depth));
        let exit = Some(self.exit(Reason::Poll));
        (depth, stack.into_iter().chain([self.emit(Inst { exit, ..Inst::new(Op::Poll, Rep::None, &[]) })]).collect())
    }

    pub(super) fn this_object(&mut self) -> Val {
        let handle = Inst::new(Op::Handle, Rep::Tagged, &[self.frame().scope.object]).typed(TypeSet::OBJECT);
        self.read(handle.reading(Places::OBJECTS))
    }

    /// Fills the record at `depth` as a caller does.
    pub(super) fn fill_record(&mut self, depth: usize, entry: Val, object: Val, origin: Origin) {
        const { assert!(offset_of!(Frame, origin) == offset_of!(Frame, object) + 4) };
        // One write sets the object and the origin, and clears `interpreted`.
        let (record, both) =
            (depth * size_of::<Frame>(), self.with_constant(Operator::Or, object, (origin as i64) << 32));
        self.poke(self.record, record + offset_of!(Frame, entry), Width::U64, entry);
        self.poke(self.record, record + offset_of!(Frame, object), Width::U64, both);
    }

    /// Brings the records of all frames up to date, before something that may look at them.
    pub(super) fn publish(&mut self) {
        for depth in self.path.published.min(self.frames.len()) - 1..self.frames.len() {
            let frame = &self.frames[depth];
            let (scope, op) = (frame.scope, std::ptr::from_ref(&frame.plan.ops[frame.index]));
            if depth >= self.path.published {
                self.fill_record(depth, scope.entry, scope.object, scope.origin);
            }
            let op = self.address(op);
            self.poke(self.record, depth * size_of::<Frame>() + offset_of!(Frame, op), Width::U64, op);
        }
        self.path.published = self.frames.len();
    }

    /// As `publish`, for a helper, which finds the innermost frame through the header.
    pub(super) fn publish_to_helper(&mut self) {
        self.publish();
        let innermost = self.plus(self.record, ((self.frames.len() - 1) * size_of::<Frame>()) as i64);
        let header = self.header();
        self.poke(header, offset_of!(Header, frame), Width::U64, innermost);
    }

    /// The State Arena slot of variable `index`, behind its bounds check.
    pub(super) fn variable(&mut self, index: u32) -> Slot {
        let scope = self.frame().scope;
        let var_count = self.machine.blueprint(BlueprintId(scope.sample.blueprint_id)).map_or(0, |each| each.var_count);
        let fits = |index: u32| u32::from(scope.sample.var_base) + index < var_count.into();
        if !(scope.exact && scope.matches_blueprint && fits(index)) {
            // One check covers all of the body's variables, unless one of them is outside its own blueprint.
            let highest = Some(self.frame().plan.highest_variable).filter(|&highest| fits(highest)).unwrap_or(index);
            let last = self.plus(scope.var_origin, scope.var_delta + i64::from(highest));
            let count = self.object_field(scope.object, offset_of!(ObjectNode, var_count));
            let inside = self.below(last, count);
            self.require(inside, true, Reason::Error);
        }
        let first = self.object_field(scope.object, offset_of!(ObjectNode, state_offset));
        let first = self.int_op(Operator::Add, first, scope.var_origin);
        let (arena, index) = (self.int(self.addresses.state as i64), scope.var_delta + i64::from(index));
        let (reads, writes) = Places::variable(scope.numbering, index as u32);
        let (address, offset) = (self.scaled(arena, first, 2), index as i32 * size_of::<Value>() as i32);
        Slot { address, offset, holder: None, reads, writes }
    }

    pub(super) fn variable_operation(&mut self, op: &plan::Op) {
        let slot = self.variable(op.x);
        match op.kind {
            OpKind::LoadVar => {
                let value = self.fetch(op, slot);
                self.note_source(value, Source::Variable { chain: self.frame().chain, index: op.x });
                self.set(op.a, value);
            }
            OpKind::StoreVar => {
                let value = self.operand(op.c());
                self.store(op, slot, value);
            }
            _ => self.update(op, slot),
        }
    }
}
