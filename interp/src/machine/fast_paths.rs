//! The interpreter's operations on values: a fast path for each common case, feedback for the JIT, and otherwise a
//! call into `ops`.

use super::Machine;
use crate::heap::layout::Kind;
use crate::heap::mapping::SCANNED;
use crate::isa::{Operator, TypeSet};
use crate::ops::{float_operation, int_operation};
use crate::plan::{Arg, Op, Relation, Seen, Switch};
use crate::syscall::bad_argument;
use crate::{Result, Tag, Value};

/// From this size on, a shared value is worth a search for dead slots that hold it before it is copied.
const WORTH_OWNING: u32 = 64;

const SMALL_INTS: u64 = Seen::types(TypeSet::SMALL_INT, TypeSet::SMALL_INT);

/// The slots of the innermost frame.
#[derive(Clone, Copy)]
pub(super) struct Slots(*mut Value);

impl Slots {
    /// # Safety
    /// The value may be used only while the frame at `first` is the innermost, and with its plan's operations.
    #[inline(always)]
    pub unsafe fn new(first: *mut Value) -> Self {
        Self(first)
    }

    #[inline(always)]
    pub fn at(self, slot: u16) -> *mut Value {
        self.0.wrapping_add(slot.into())
    }

    #[inline(always)]
    pub fn get(self, slot: u16) -> Value {
        // SAFETY: a plan names only slots below its frame size, and `open_frame` reserves that many.
        unsafe { *self.at(slot) }
    }

    #[inline(always)]
    pub fn swap(self, slot: u16, value: Value) -> Value {
        // SAFETY: as in `get`.
        unsafe { self.at(slot).replace(value) }
    }

    #[inline(always)]
    pub fn c(self, op: &Op) -> Value {
        Value(self.get(op.c).0 ^ op.masks[0])
    }

    #[inline(always)]
    pub fn d(self, op: &Op) -> Value {
        Value(self.get(op.d).0 ^ op.masks[1])
    }

    #[inline(always)]
    pub fn arg(self, arg: Arg) -> Value {
        Value(self.get(arg.slot).0 ^ arg.mask)
    }
}

#[inline(always)]
fn both_small(a: Value, b: Value) -> Option<(i64, i64)> {
    (((a.0 ^ 6) | (b.0 ^ 6)) & 7 == 0).then_some(((a.0 as i32 >> 3).into(), (b.0 as i32 >> 3).into()))
}

impl Machine {
    #[inline(always)]
    pub(super) fn set(&mut self, slots: Slots, slot: u16, owned: Value) {
        self.release(slots.swap(slot, owned));
    }

    /// `c`, owned.
    #[inline(always)]
    pub(super) fn take_c(&mut self, slots: Slots, op: &Op) -> Value {
        if op.c_dies() { slots.swap(op.c, Value::NIL) } else { self.retain(slots.c(op)) }
    }

    #[inline(always)]
    pub(super) fn take_arg(&mut self, slots: Slots, arg: Arg) -> Value {
        if arg.dies { slots.swap(arg.slot, Value::NIL) } else { self.retain(slots.arg(arg)) }
    }

    #[inline(always)]
    pub(super) fn observe(&self, op: &Op, b: Value, c: Value) {
        op.mark(Seen::types(self.stored_type(b), self.stored_type(c)));
    }

    /// The int that `value` is, and the type that it is stored as.
    #[inline(always)]
    fn stored_int(&self, value: Value) -> Option<(i64, TypeSet)> {
        if value.is(Tag::Box) {
            return self.node(value).is(Kind::Int).then(|| (self.number_bits(value) as i64, TypeSet::WIDE_INT));
        }
        value.as_small().map(|n| (n.into(), if value == Value::NIL { TypeSet::NIL } else { TypeSet::SMALL_INT }))
    }

    /// Stores `a op b` in `slot` if both are ints or both floats, and gives their types.
    ///
    /// # Safety
    /// As for `Heap::replace`.
    #[inline(always)]
    unsafe fn compute(&mut self, slot: *mut Value, operator: Operator, a: Value, b: Value) -> Option<u64> {
        let divides = matches!(operator, Operator::Div | Operator::Mod);
        let sign = |a: i64, b: i64| if divides && a | b < 0 { Seen::NEGATIVE } else { 0 };
        let (n, types) = match both_small(a, b) {
            Some((a, b)) => (int_operation(operator, a, b)?, SMALL_INTS | sign(a, b)),
            None if let Some(a) = self.float(a) => {
                let result = float_operation(operator, a, self.float(b)?)?;
                // SAFETY: the caller vouches for the slot.
                unsafe { self.store_box(slot, Kind::Float, result.to_bits()) };
                return Some(Seen::types(TypeSet::FLOAT, TypeSet::FLOAT));
            }
            None => {
                let ((a, left), (b, right)) = (self.stored_int(a)?, self.stored_int(b)?);
                (int_operation(operator, a, b)?, Seen::types(left, right) | sign(a, b))
            }
        };
        // SAFETY: as above.
        unsafe {
            match Value::try_small(n) {
                Some(small) => self.replace(slot, small),
                None => self.store_box(slot, Kind::Int, n as u64),
            }
        }
        Some(types)
    }

    /// `a = b op c`, where `operator` means for numbers what the operation's own does.
    #[inline(always)]
    pub(super) fn arithmetic(&mut self, slots: Slots, op: &Op, operator: Operator) -> Result<()> {
        // SAFETY: `a` is a slot of the frame.
        match unsafe { self.compute(slots.at(op.a), operator, slots.get(op.b), slots.c(op)) } {
            Some(types) => op.mark(types),
            None => self.general_binary(slots, op)?,
        }
        Ok(())
    }

    #[inline(never)]
    pub(super) fn general_binary(&mut self, slots: Slots, op: &Op) -> Result<()> {
        let (b, c) = (slots.get(op.b), slots.c(op));
        self.observe(op, b, c);
        if op.b_dies() {
            self.prepare_to_grow(op, b);
        }
        let result = self.binary(op.operator, b, c, op.b_dies())?;
        if op.b_dies() {
            self.set(slots, op.b, Value::NIL);
        }
        self.set(slots, op.a, result);
        Ok(())
    }

    #[inline(always)]
    fn prepare_to_grow(&mut self, op: &Op, value: Value) {
        if matches!(value.tag(), Tag::String | Tag::Array | Tag::Box) {
            let node = self.node(value);
            if node.count > 1 && node.class != 0 && node.len >= WORTH_OWNING {
                self.locate(op);
                self.release_dead_slots();
            }
        }
    }

    /// Notes in the innermost frame that it is at `op`.
    #[inline(always)]
    pub(super) fn locate(&mut self, op: &Op) {
        // SAFETY: the interpreter runs only with a frame.
        unsafe { (*self.frame()).op = op }
    }

    /// `a = *slot op= d`.
    ///
    /// # Safety
    /// As for `Machine::update`.
    #[inline(always)]
    pub(super) unsafe fn update_slot(&mut self, slots: Slots, op: &Op, slot: *mut Value) -> Result<()> {
        // SAFETY: the caller vouches for the slot.
        unsafe {
            let (old, operand) = (*slot, slots.d(op));
            let sharing = self.sharing(old);
            let computed = match op.operator {
                Operator::Append | Operator::Step => self.compute(slot, Operator::Add, old, operand),
                operator => self.compute(slot, operator, old, operand),
            };
            let Some(types) = computed else { return self.general_update(slots, op, slot) };
            op.mark(types << 32 | sharing);
            if op.result_lives() {
                self.set(slots, op.a, self.retain(*slot));
            }
        }
        Ok(())
    }

    #[inline(never)]
    unsafe fn general_update(&mut self, slots: Slots, op: &Op, slot: *mut Value) -> Result<()> {
        // SAFETY: the caller vouches for the slot, whose container is in a live slot or is the current object.
        let new = unsafe {
            self.observe_update(op, *slot, slots.d(op));
            self.prepare_to_grow(op, *slot);
            self.update(slot, op.operator, slots.d(op))?
        };
        self.keep_result(slots, op, new);
        Ok(())
    }

    /// `a = *slot`, noting the tag that was there.
    #[inline(always)]
    pub(super) fn load(&mut self, slots: Slots, op: &Op, value: Value) {
        op.mark(Seen::found(value));
        self.set(slots, op.a, self.retain(value));
    }

    /// `*slot = owned`, noting the tag that was there, and a box that replaces it.
    ///
    /// # Safety
    /// As for `Heap::replace`.
    #[inline(always)]
    pub(super) unsafe fn store(&mut self, op: &Op, slot: *mut Value, owned: Value) {
        // SAFETY: the caller vouches for the slot.
        let old = unsafe { slot.replace(owned) };
        op.mark(Seen::found(old));
        if owned.is(Tag::Box) {
            op.mark(Seen::types(TypeSet::NONE, self.stored_type(owned)) << 32 | self.sharing(old));
        }
        self.release(old);
    }

    #[inline(always)]
    fn sharing(&self, old: Value) -> u64 {
        if old.is(Tag::Box) && self.node(old).count > 1 { Seen::SHARED_BOX } else { 0 }
    }

    fn observe_update(&self, op: &Op, old: Value, operand: Value) {
        op.mark(Seen::types(self.stored_type(old), self.stored_type(operand)) << 32);
    }

    /// Stores the result of a store or update only if it is needed, since a copy would stop the next one from
    /// working in place.
    #[inline(always)]
    pub(super) fn keep_result(&mut self, slots: Slots, op: &Op, owned: Value) {
        if op.result_lives() { self.set(slots, op.a, owned) } else { self.release(owned) }
    }

    /// Whether `b` has `relation` to `c`.
    #[inline(always)]
    pub(super) fn test(&mut self, slots: Slots, op: &Op, relation: Relation) -> Result<bool> {
        let (b, c) = (slots.get(op.b), slots.c(op));
        if let Some((b, c)) = both_small(b, c) {
            op.mark(SMALL_INTS);
            return Ok(relation.holds(b, c));
        }
        self.general_test(op, relation, b, c)
    }

    #[inline(never)]
    fn general_test(&mut self, op: &Op, relation: Relation, b: Value, c: Value) -> Result<bool> {
        self.observe(op, b, c);
        match (self.float(b), self.float(c)) {
            (Some(b), Some(c)) => Ok(relation.holds(b, c)),
            _ if let Some((b, c)) = self.stored_int(b).zip(self.stored_int(c)) => Ok(relation.holds(b.0, c.0)),
            _ => self.compare(relation, b, c),
        }
    }

    #[inline(always)]
    pub(super) fn truth(&mut self, op: &Op, value: Value) -> bool {
        if value.is(Tag::Int) {
            op.mark(TypeSet::SMALL_INT.0.into());
            return value != Value::ZERO;
        }
        op.mark(self.stored_type(value).0.into());
        self.is_true(value)
    }

    #[inline(always)]
    pub(super) fn has_type(&self, op: &Op, value: Value) -> bool {
        op.mark(self.stored_type(value).0.into());
        self.type_of(value).meets(op.types())
    }

    /// The slot of member `x` of `b`.
    #[inline(always)]
    pub(super) fn find_member(&mut self, slots: Slots, op: &Op) -> Result<*mut Value> {
        let slot = self.member(slots.get(op.b), op.x)?;
        op.hint.set(self.node(slots.get(op.b)).members as u8);
        Ok(slot)
    }

    /// The slot of `b[c]`, if that is an element of an array or a key that a mapping has.
    #[inline(always)]
    pub(super) fn find_slot(&mut self, slots: Slots, op: &Op) -> Option<*mut Value> {
        let (container, key) = (slots.get(op.b), slots.c(op));
        if let Some(slot) = self.element_slot(container, key) {
            op.mark(Seen::types(TypeSet::ARRAY, TypeSet::SMALL_INT));
            return Some(slot);
        }
        if !container.is(Tag::Mapping) {
            return None;
        }
        op.mark(Seen::types(TypeSet::MAPPING, self.stored_type(key)));
        if op.c == 0
            && let Some(slot) = self.entry_at(container, key, op.hint.get().into())
        {
            op.mark(Seen::RAN);
            return Some(slot);
        }
        self.find_moved_entry(op, container, key)
    }

    #[inline(never)]
    fn find_moved_entry(&mut self, op: &Op, mapping: Value, key: Value) -> Option<*mut Value> {
        op.mark(if self.is_key(key) { 0 } else { Seen::LOOSE_KEY });
        let is_filling = if self.node(mapping).len as usize >= SCANNED - 2 { Seen::LARGE_TABLE } else { 0 };
        op.mark(if self.has_index(mapping) { Seen::LARGE_TABLE } else { Seen::SMALL_TABLE | is_filling });
        let Some((at, slot)) = self.find_entry(mapping, key) else {
            op.mark(Seen::ODD);
            return None;
        };
        op.mark(if op.seen().has(Seen::RAN) || at > u8::MAX.into() { Seen::MOVED } else { Seen::RAN });
        op.hint.set(at as u8);
        Some(slot)
    }

    fn observe_access(&self, op: &Op, container: Value, key: Value) {
        self.observe(op, container, key);
        if container.is(Tag::String) && !self.is_simple(container) {
            op.mark(Seen::ODD);
        }
    }

    /// `b[c]` where `find_slot` found none. The result is borrowed.
    #[inline(always)]
    pub(super) fn other_index(&mut self, slots: Slots, op: &Op) -> Result<Value> {
        let (container, key) = (slots.get(op.b), slots.c(op));
        if container.is(Tag::Mapping) {
            return Ok(Value::NIL);
        }
        if self.is_simple(container)
            && key.is(Tag::Int)
            && let Some(&byte) = self.str(container).and_then(|text| text.as_bytes().get(key.index() as usize))
        {
            op.mark(Seen::types(TypeSet::STRING, TypeSet::SMALL_INT));
            return Ok(Value::small(byte.into()));
        }
        self.general_index(op, container, key)
    }

    #[inline(never)]
    fn general_index(&mut self, op: &Op, container: Value, key: Value) -> Result<Value> {
        self.observe_access(op, container, key);
        if container.is(Tag::String) {
            op.mark(Seen::ODD);
        }
        self.index(container, key)
    }

    #[inline(never)]
    pub(super) fn general_set_index(&mut self, slots: Slots, op: &Op) -> Result<Value> {
        let (container, key) = (slots.get(op.b), slots.c(op));
        self.observe_access(op, container, key);
        self.set_index(container, key, slots.d(op))
    }

    #[inline(never)]
    pub(super) fn general_update_index(&mut self, slots: Slots, op: &Op) -> Result<()> {
        let (container, key, operand) = (slots.get(op.b), slots.c(op), slots.d(op));
        self.observe_access(op, container, key);
        let old = self.index(container, key)?;
        self.observe_update(op, old, operand);
        self.prepare_to_grow(op, old);
        let new = self.update_index(container, key, op.operator, operand)?;
        self.keep_result(slots, op, new);
        Ok(())
    }

    /// The index of the operation that a switch on `subject` goes to.
    #[inline]
    pub(super) fn switch(&mut self, op: &Op, table: &Switch, subject: Value) -> Result<usize> {
        op.mark(u64::from(self.stored_type(subject).0) | if self.is_key(subject) { 0 } else { Seen::LOOSE_KEY });
        let arm = table.arm(self.switch_key(table.strings, subject)?);
        arm.taken.set(true);
        Ok(arm.target as usize)
    }

    /// What the cases of a switch compare `subject` as. No string has the ledger index 1.
    #[inline]
    pub(crate) fn switch_key(&self, strings: bool, subject: Value) -> Result<i64> {
        let key = match strings {
            true if subject.is(Tag::String) || self.is_zero(subject) => {
                Some(self.find_key(subject).map_or(1, |key| key.index().into()))
            }
            true => None,
            false => self.int(subject),
        };
        key.ok_or_else(|| {
            bad_argument(self, format_args!("1 to switch"), if strings { "string" } else { "int" }, subject)
        })
    }
}
