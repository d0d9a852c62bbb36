//! Reading and writing variables, elements, members and ranges.
//!
//! A store evaluates its value first, and an index is evaluated before what it indexes.

use hauki_interp::isa::{Intrinsic, Label, Opcode, Operator, Slot, TypeSet};

use super::{Emitter, Register};
use crate::compiler::Type;
use crate::compiler::report::Position;
use crate::compiler::tree::{Assignment, Kind, LocalId, Node, Offset};

/// A value that has been evaluated, and can be loaded any number of times.
#[derive(Clone, Copy)]
pub enum Held<'t> {
    Register(Register),
    Int(i64),
    /// What a local's slot holds.
    Slot(LocalId),
    /// A constant or a variable, which loads with one instruction.
    Leaf(&'t Node),
}

/// A place whose operands have been evaluated.
pub enum Place<'t> {
    Local(LocalId),
    Global(u16),
    /// Behind the reference that a local holds.
    Referent(LocalId),
    Member(Held<'t>, usize),
    Element(Container<'t>, Held<'t>),
    Range(Container<'t>, Held<'t>, Held<'t>),
}

pub struct Container<'t> {
    pub value: Held<'t>,
    /// Where it came from. A string, or a range that changes its size, is changed there.
    owner: Option<Box<Place<'t>>>,
    ty: Type,
}

impl Container<'_> {
    /// Whether a change must allow for a string. Unlike `=`, the rarer changes trust a declared type.
    pub fn may_be_string(&self) -> bool {
        self.owner.is_some() && matches!(self.ty, Type::STRING | Type::MIXED)
    }
}

impl<'t> Emitter<'t> {
    /// Whether loading the node later gives what loading it now would, if `settled` promises that no
    /// local changes meanwhile.
    fn can_wait(&self, node: &Node, settled: bool) -> bool {
        node.is_constant() || settled && matches!(node.kind, Kind::Local(local) if !self.holds_reference(local))
    }

    fn is_variable(&self, node: &Node) -> bool {
        matches!(node.kind, Kind::Global(_)) || self.can_wait(node, true)
    }

    /// Evaluates the node, into the register `free` if it needs one, which is then taken.
    pub(super) fn hold(&mut self, node: &'t Node, settled: bool, free: &mut Register) -> Held<'t> {
        if self.can_wait(node, settled) {
            return Held::Leaf(node);
        }
        self.value(node, *free);
        take(free)
    }

    pub(super) fn load(&mut self, held: Held<'t>, to: Register) {
        match held {
            Held::Register(register) => self.copy(to, register),
            Held::Int(value) => self.load_int(to, value),
            Held::Slot(local) => self.load_slot(local, to),
            Held::Leaf(node) => self.value(node, to),
        }
    }

    /// Calls an intrinsic. No operand may be held in a register that an earlier one is loaded into.
    pub(super) fn apply(&mut self, intrinsic: Intrinsic, operands: &[Held<'t>], result: Register) {
        for (&operand, register) in operands.iter().zip(result + 1..) {
            self.load(operand, register);
        }
        self.intrinsic(result, operands.len() as u8, intrinsic);
    }

    /// Reads an element, a member or a range.
    pub(super) fn part(&mut self, node: &'t Node, free: Register) {
        match &node.kind {
            Kind::Member(instance, index) => {
                self.value(instance, free + 1);
                self.set_line(node.at);
                self.apply(Intrinsic::MemberGet, &[Held::Register(free + 1), Held::Int(*index as i64)], free);
            }
            Kind::Element(container, key) if !key.from_end => {
                let key = if self.is_variable(container) {
                    self.value(&key.value, free + 2);
                    Held::Register(free + 2)
                } else {
                    self.hold(&key.value, !container.assigns, &mut { free })
                };
                self.value(container, free + 1);
                self.set_line(node.at);
                self.apply(Intrinsic::MapGet, &[Held::Register(free + 1), key], free);
            }
            Kind::Element(container, key) => self.element_from_end(node, container, &key.value, free),
            Kind::Range(container, ends) => self.range(node, container, ends, free),
            _ => self.value(node, free),
        }
    }

    #[inline(never)]
    fn element_from_end(&mut self, node: &Node, container: &'t Node, distance: &'t Node, result: Register) {
        let mut free = result;
        let back = self.hold(distance, !node.assigns, &mut free);
        let sequence =
            if self.is_variable(container) { Held::Leaf(container) } else { self.hold(container, false, &mut free) };
        self.set_line(node.at);
        let (position, register) = (self.count_back(sequence, back, &mut free), free - 1);
        if !container.ty.array {
            // Programs can tell this error of a string's from that of a plain index.
            let (inside, mut signs) = (self.asm.label(), register);
            if !matches!(distance.kind, Kind::Int(0..)) {
                self.load(back, free);
                self.binary(Opcode::Or, free, free, register);
                signs = free;
            }
            self.load_int(free + 1, 0);
            self.binary(Opcode::Lt, free, signs, free + 1);
            self.jump_if(false, free, inside);
            self.apply(Intrinsic::FromEnd, &[sequence, back, Held::Int(1)], free);
            self.asm.bind(inside);
        }
        self.apply(Intrinsic::MapGet, &[sequence, position], free);
        self.copy(result, free);
    }

    #[inline(never)]
    fn range(&mut self, node: &Node, container: &'t Node, offsets: &'t [Offset], result: Register) {
        let mut free = result;
        let (container, mut operands) = self.indexed(container, offsets, false, !node.assigns, node.at, &mut free);
        operands.insert(0, container.value);
        self.apply(Intrinsic::RangeGet, &operands, free);
        self.copy(result, free);
    }

    /// Evaluates offsets and then their container, and gives the positions counted from its start.
    fn indexed(
        &mut self,
        container: &'t Node,
        offsets: &'t [Offset],
        owned: bool,
        settled: bool,
        at: Position,
        free: &mut Register,
    ) -> (Container<'t>, Vec<Held<'t>>) {
        let mut positions: Vec<_> = offsets.iter().map(|offset| self.hold(&offset.value, settled, free)).collect();
        let owner = (owned && container.is_place()).then(|| Box::new(self.place(container, settled, free)));
        let value = match &owner {
            _ if self.is_variable(container) => Held::Leaf(container),
            Some(owner) => {
                self.read(owner, *free);
                take(free)
            }
            None => self.hold(container, settled, free),
        };
        self.set_line(at);
        for (position, _) in positions.iter_mut().zip(offsets).filter(|(_, offset)| offset.from_end) {
            *position = self.count_back(value, *position, free);
        }
        (Container { value, owner, ty: container.ty }, positions)
    }

    fn count_back(&mut self, sequence: Held<'t>, distance: Held<'t>, free: &mut Register) -> Held<'t> {
        self.apply(Intrinsic::FromEnd, &[sequence, distance], *free);
        take(free)
    }

    /// `settled` promises that no local changes before the place is used.
    pub(super) fn place(&mut self, node: &'t Node, settled: bool, free: &mut Register) -> Place<'t> {
        match &node.kind {
            Kind::Local(local) if self.holds_reference(*local) => Place::Referent(*local),
            Kind::Local(local) => Place::Local(*local),
            Kind::Global(index) => Place::Global(*index),
            Kind::Member(instance, index) => Place::Member(self.hold(instance, settled, free), *index),
            Kind::Element(container, key) => {
                let owned = !matches!(key.value.kind, Kind::String(_));
                let (container, keys) =
                    self.indexed(container, std::slice::from_ref(key), owned, settled, node.at, free);
                Place::Element(container, keys[0])
            }
            Kind::Range(container, ends) => {
                let (container, ends) = self.indexed(container, ends, true, settled, node.at, free);
                let last = ends.get(1).copied().unwrap_or_else(|| self.count_back(container.value, Held::Int(1), free));
                Place::Range(container, ends[0], last)
            }
            _ => unreachable!("the checker lets only places be assigned to"),
        }
    }

    pub(super) fn read(&mut self, place: &Place<'t>, free: Register) {
        match *place {
            Place::Local(local) => self.load_slot(local, free),
            Place::Global(index) => self.emit(Opcode::LoadVar, free, 0, index.into()),
            Place::Referent(local) => self.apply(Intrinsic::RefGet, &[Held::Slot(local)], free),
            Place::Member(instance, index) => {
                self.apply(Intrinsic::MemberGet, &[instance, Held::Int(index as i64)], free)
            }
            Place::Element(ref container, key) => self.apply(Intrinsic::MapGet, &[container.value, key], free),
            Place::Range(ref container, first, last) => {
                self.apply(Intrinsic::RangeGet, &[container.value, first, last], free)
            }
        }
    }

    pub(super) fn write(&mut self, place: &Place<'t>, value: Held<'t>, free: Register) {
        self.write_without_owner(place, value, free);
        if let Place::Element(Container { owner: Some(owner), .. }, _)
        | Place::Range(Container { owner: Some(owner), .. }, ..) = place
        {
            let done = self.asm.label();
            self.jump_if(false, free, done);
            self.update(owner, Operator::Splice, Held::Register(free), free + 1);
            self.asm.bind(done);
        }
    }

    /// Leaves in `free` the edit, if any, that the owner of an element or a range is to make.
    fn write_without_owner(&mut self, place: &Place<'t>, value: Held<'t>, free: Register) {
        match *place {
            Place::Local(local) => {
                let value = self.in_register(value, free);
                self.store_slot(local, value);
            }
            Place::Global(index) => {
                let value = self.in_register(value, free);
                self.emit(Opcode::StoreVar, value, 0, index.into());
            }
            Place::Referent(local) => self.apply(Intrinsic::RefSet, &[Held::Slot(local), value], free),
            Place::Member(instance, index) => {
                self.apply(Intrinsic::MemberSet, &[instance, Held::Int(index as i64), value], free)
            }
            Place::Element(ref container, key) => self.apply(Intrinsic::MapSet, &[container.value, key, value], free),
            Place::Range(ref container, first, last) => {
                self.apply(Intrinsic::RangeSet, &[container.value, first, last, value], free);
            }
        }
    }

    fn in_register(&mut self, held: Held<'t>, free: Register) -> Register {
        match held {
            Held::Register(register) => return register,
            Held::Leaf(node) => return self.operand(node, free),
            _ => self.load(held, free),
        }
        free
    }

    /// Gives the register that holds the new value: the operand's, or `free`.
    fn update(&mut self, place: &Place<'t>, operator: Operator, operand: Held<'t>, free: Register) -> Register {
        let named = Held::Int(operator as i64);
        let (opcode, x) = match *place {
            Place::Local(local) => match self.slots[local.0] {
                Slot::Register(register) => (Opcode::Update, register.into()),
                Slot::Local(index) => (Opcode::UpdateLocal, index.into()),
            },
            Place::Global(index) => (Opcode::UpdateVar, index.into()),
            Place::Referent(local) => {
                self.apply(Intrinsic::RefUpdate, &[Held::Slot(local), operand, named], free);
                return free;
            }
            Place::Member(instance, index) => {
                self.apply(Intrinsic::MemberUpdate, &[instance, Held::Int(index as i64), operand, named], free);
                return free;
            }
            Place::Element(ref container, key) => {
                return self.update_element(place, container, key, operator, operand, free);
            }
            Place::Range(..) => unreachable!("the checker lets only `=` assign to a range"),
        };
        let register = if let Held::Register(register) = operand { register } else { free };
        self.load(operand, register);
        self.emit(opcode, register, operator as u8, x);
        register
    }

    /// Gives the label that anything but a string jumps to.
    pub(super) fn skip_unless_string(&mut self, value: Held<'t>, free: Register) -> Label {
        let skipped = self.asm.label();
        self.load(value, free + 1);
        self.test_type(TypeSet::STRING, free);
        self.jump_if(false, free, skipped);
        skipped
    }

    fn update_element(
        &mut self,
        place: &Place<'t>,
        container: &Container<'t>,
        key: Held<'t>,
        operator: Operator,
        operand: Held<'t>,
        free: Register,
    ) -> Register {
        let done = self.asm.label();
        if container.may_be_string() && !operator.needs_sequence() {
            let in_place = self.skip_unless_string(container.value, free);
            self.read(place, free);
            self.load(operand, free + 1);
            self.emit(Opcode::Update, free + 1, operator as u8, free);
            self.write(place, Held::Register(free), free + 1);
            self.jump(done);
            self.asm.bind(in_place);
        }
        self.apply(Intrinsic::MapUpdate, &[container.value, key, operand, Held::Int(operator as i64)], free);
        self.asm.bind(done);
        free
    }

    fn compose(&mut self, place: &Place<'t>, syscall: u16, operand: Held<'t>, free: Register) -> Register {
        let (numbers, done) = (self.asm.label(), self.asm.label());
        self.load(operand, free + 1);
        self.test_type(TypeSet::MAPPING, free);
        self.jump_if(false, free, numbers);
        self.read(place, free + 1);
        self.load(operand, free + 2);
        self.emit(Opcode::Syscall, free, 2, syscall.into());
        self.jump(done);
        self.asm.bind(numbers);
        let product = self.update(place, Operator::Mul, operand, free);
        self.copy(free, product);
        self.asm.bind(done);
        free
    }

    /// Leaves the old value in `free`, less zero, which turns undefined into 0. Subtracting first saves a copy; but
    /// what may be no number is stepped first, so that the error names `++` or `--`.
    fn postfix_step(&mut self, place: &Place<'t>, ty: Type, step: Held<'t>, free: Register) {
        let subtract_zero = |emitter: &mut Self| {
            emitter.load_int(free + 1, 0);
            emitter.binary(Opcode::Sub, free, free, free + 1);
        };
        self.read(place, free);
        if matches!(ty, Type::INT | Type::FLOAT) {
            subtract_zero(self);
            self.update(place, Operator::Step, step, free + 1);
        } else {
            self.update(place, Operator::Step, step, free + 1);
            subtract_zero(self);
        }
    }

    /// Leaves the assignment's value in `result` if it is `wanted`.
    #[inline(never)]
    pub(super) fn assign(
        &mut self,
        assignment: Assignment,
        [target, value]: &'t [Node; 2],
        at: Position,
        result: Register,
        wanted: bool,
    ) {
        let mut free = result;
        if let Assignment::ShortCircuit(operator) = assignment {
            let (place, done) = (self.place(target, !target.assigns && !value.assigns, &mut free), self.asm.label());
            self.read(&place, free);
            self.jump_if_decided(operator, free, done, free + 1);
            self.value(value, free);
            self.set_line(at);
            self.write(&place, Held::Register(free), free + 1);
            self.asm.bind(done);
            return self.copy(result, free);
        }
        // Storing back into a string changes a local, perhaps the very one that is the value.
        let value = self.hold(value, !target.assigns && !wanted, &mut free);
        let place = self.place(target, !target.assigns, &mut free);
        self.set_line(at);
        let outcome = match assignment {
            Assignment::Update(operator) => Held::Register(self.update(&place, operator, value, free)),
            Assignment::Compose(syscall) => Held::Register(self.compose(&place, syscall, value, free)),
            Assignment::PostfixStep if wanted => {
                self.postfix_step(&place, target.ty, value, free);
                Held::Register(free)
            }
            Assignment::PostfixStep => Held::Register(self.update(&place, Operator::Step, value, free)),
            _ => {
                self.write(&place, value, free);
                value
            }
        };
        if wanted {
            self.load(outcome, result);
        }
    }
}

/// Keeps the value that is in `free`.
pub fn take<'t>(free: &mut Register) -> Held<'t> {
    *free += 1;
    Held::Register(*free - 1)
}
