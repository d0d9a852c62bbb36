//! Expressions, for their value, for their effect, or as the test of a jump.

use hauki_interp::isa::{Intrinsic, Label, Opcode, Operator, Reg, SPREAD, Slot, TypeSet};

use super::{Emitter, Register};
use crate::compiler::operator::{BinaryOperator, UnaryOperator};
use crate::compiler::report::Position;
use crate::compiler::tree::{Callee, Kind, LocalId, Node};

/// The most values that are passed in registers. More go in an array, built in pieces of this size.
const WINDOW: usize = 32;

impl<'t> Emitter<'t> {
    pub(super) fn value(&mut self, node: &'t Node, free: Register) {
        let register = self.narrow(free);
        match &node.kind {
            Kind::Nil => self.emit(Opcode::LoadNil, free, 0, 0),
            Kind::Int(value) => self.asm.load_int(register, *value),
            Kind::Float(value) => self.asm.load_float(register, *value),
            Kind::String(text) => self.asm.load_string(register, text),
            Kind::Local(local) => self.load_local(*local, free, node.at),
            Kind::Global(index) => self.emit(Opcode::LoadVar, free, 0, (*index).into()),
            Kind::Element(..) | Kind::Member(..) | Kind::Range(..) => self.part(node, free),
            Kind::Unary(operator, operand) => {
                let operand = self.operand(operand, free);
                self.set_line(node.at);
                self.emit(unary_opcode(*operator), free, 0, operand);
            }
            Kind::Chain(first, rest) => self.chain(first, rest, free),
            Kind::ShortCircuit(operator, operands) => self.short_circuit(*operator, operands, free),
            Kind::Conditional(parts) => self.conditional(parts, free, Self::value),
            Kind::Sequence(nodes) => {
                if let Some((last, before)) = nodes.split_last() {
                    before.iter().for_each(|node| self.effect(node, free));
                    self.value(last, free);
                }
            }
            Kind::Assign(assignment, parts) => self.assign(*assignment, parts, node.at, free, true),
            Kind::Call(callee, arguments) => self.call(*callee, arguments, node.at, free),
            Kind::Spread(array) => self.value(array, free),
            Kind::Reference(place) => self.reference(place, free),
            Kind::With(local, parts) => {
                self.hold_temporary(*local, &parts[0], free);
                self.value(&parts[1], free + 1);
                self.copy(free, free + 1);
            }
            Kind::Catch(block) => self.catching(free, |emitter| emitter.block(block, free)),
            Kind::Block(block) => {
                self.block(block, free);
                self.load_int(free, 0);
            }
        }
    }

    pub(super) fn effect(&mut self, node: &'t Node, free: Register) {
        match &node.kind {
            _ if node.is_constant() => {}
            Kind::Assign(assignment, parts) => self.assign(*assignment, parts, node.at, free, false),
            Kind::Sequence(nodes) => nodes.iter().for_each(|node| self.effect(node, free)),
            Kind::Conditional(parts) => self.conditional(parts, free, Self::effect),
            Kind::With(local, parts) => {
                self.hold_temporary(*local, &parts[0], free);
                self.effect(&parts[1], free + 1);
            }
            Kind::ShortCircuit(operator @ (BinaryOperator::And | BinaryOperator::Or), operands) => {
                let done = self.asm.label();
                if let Some((last, tests)) = operands.split_last() {
                    tests.iter().for_each(|test| self.branch(test, *operator == BinaryOperator::Or, done, free));
                    self.effect(last, free);
                }
                self.asm.bind(done);
            }
            _ => self.value(node, free),
        }
    }

    /// Jumps to `target` if the node's truth is `when`.
    pub(super) fn branch(&mut self, node: &'t Node, when: bool, target: Label, free: Register) {
        match &node.kind {
            Kind::Int(value) if (*value != 0) == when => self.jump(target),
            Kind::Int(_) => {}
            Kind::Unary(UnaryOperator::Not, operand) => self.branch(operand, !when, target, free),
            Kind::Call(Callee::ClosureKind(_), arguments) if let [value] = &arguments[..] => {
                self.value(value, free + 1);
                self.test_type(TypeSet::CLOSURE, free);
                self.jump_if(when, free, target);
            }
            Kind::ShortCircuit(operator @ (BinaryOperator::And | BinaryOperator::Or), operands) => {
                let (deciding, next) = (*operator == BinaryOperator::Or, self.asm.label());
                if let Some((last, tests)) = operands.split_last() {
                    let decided = if deciding == when { target } else { next };
                    tests.iter().for_each(|test| self.branch(test, deciding, decided, free));
                    self.branch(last, when, target, free);
                }
                self.asm.bind(next);
            }
            _ => {
                let test = self.operand(node, free);
                self.jump_if(when, test, target);
            }
        }
    }

    /// A register that holds the node's value: a local's own, or else `free`.
    pub(super) fn operand(&mut self, node: &'t Node, free: Register) -> Register {
        if let Kind::Local(local) = node.kind
            && let Slot::Register(register) = self.slots[local.0]
            && !self.holds_reference(local)
        {
            return register.into();
        }
        self.value(node, free);
        free
    }

    fn load_local(&mut self, local: LocalId, free: Register, at: Position) {
        if self.holds_reference(local) {
            self.load_slot(local, free + 1);
            self.set_line(at);
            self.intrinsic(free, 1, Intrinsic::RefGet);
        } else {
            self.load_slot(local, free);
        }
    }

    fn hold_temporary(&mut self, local: LocalId, value: &'t Node, register: Register) {
        self.value(value, register);
        self.slots[local.0] = Slot::Register(self.narrow(register));
    }

    fn chain(&mut self, first: &'t Node, rest: &'t [(BinaryOperator, Position, Node)], free: Register) {
        let mut left = self.operand(first, free);
        for (operator, at, operand) in rest {
            if operand.assigns {
                self.copy(free, std::mem::replace(&mut left, free));
            }
            let right = self.operand(operand, free + Register::from(left == free));
            self.set_line(*at);
            self.binary(binary_opcode(*operator), free, std::mem::replace(&mut left, free), right);
        }
    }

    fn short_circuit(&mut self, operator: BinaryOperator, operands: &'t [Node], free: Register) {
        let done = self.asm.label();
        for (index, operand) in operands.iter().enumerate() {
            if index > 0 {
                self.jump_if_decided(operator, free, done, free + 1);
            }
            self.value(operand, free);
        }
        self.asm.bind(done);
    }

    /// Jumps if the left operand of `&&`, `||` or `??` is the result.
    pub(super) fn jump_if_decided(&mut self, operator: BinaryOperator, left: Register, target: Label, free: Register) {
        if operator == BinaryOperator::Nullish {
            self.copy(free + 1, left);
            self.test_type(TypeSet::NIL, free);
            self.jump_if(false, free, target);
        } else {
            self.jump_if(operator == BinaryOperator::Or, left, target);
        }
    }

    /// Tests the value above `result`.
    pub(super) fn test_type(&mut self, types: TypeSet, result: Register) {
        self.load_int(result + 2, types.0.into());
        self.intrinsic(result, 2, Intrinsic::IsType);
    }

    fn conditional(
        &mut self,
        [test, then, otherwise]: &'t [Node; 3],
        free: Register,
        emit: fn(&mut Self, &'t Node, Register),
    ) {
        let (second, done) = (self.asm.label(), self.asm.label());
        self.branch(test, false, second, free);
        emit(self, then, free);
        self.jump(done);
        self.asm.bind(second);
        emit(self, otherwise, free);
        self.asm.bind(done);
    }

    fn call(&mut self, callee: Callee, arguments: &'t [Node], at: Position, free: Register) {
        let count = if arguments.len() <= window_at(free) && !arguments.iter().any(Node::is_spread) {
            if arguments.iter().any(|argument| matches!(argument.kind, Kind::Reference(_))) {
                return self.call_with_references(callee, arguments, at, free);
            }
            self.window(arguments, free)
        } else if callee == Callee::Intrinsic(Intrinsic::ArrayAlloc) {
            return self.gather(arguments, at, free);
        } else {
            match arguments {
                [array] if array.is_spread() => self.value(array, free + 1),
                _ => self.gather(arguments, at, free + 1),
            }
            SPREAD
        };
        self.invoke(callee, count, at, free);
    }

    /// Calls with the `count` values above `free`.
    pub(super) fn invoke(&mut self, callee: Callee, count: u8, at: Position, free: Register) {
        self.set_line(at);
        match callee {
            Callee::Slot(slot) => self.emit(Opcode::Call, free, count, slot.into()),
            Callee::Syscall(syscall) | Callee::ClosureKind(syscall) => {
                self.emit(Opcode::Syscall, free, count, syscall.into())
            }
            Callee::Intrinsic(intrinsic) => self.intrinsic(free, count, intrinsic),
            Callee::Other(origin) => self.emit(Opcode::CallOther, free, count, origin as u32),
            Callee::Closure => self.emit(Opcode::EcallClosure, free, count, 0),
        }
    }

    /// Evaluates the values into the registers above `result`.
    fn window(&mut self, values: &'t [Node], result: Register) -> u8 {
        for (value, register) in values.iter().zip(result + 1..) {
            self.value(value, register);
        }
        values.len() as u8
    }

    /// Makes a new array of the values, with each spread one's elements in its place.
    fn gather(&mut self, mut values: &'t [Node], at: Position, array: Register) {
        let mut piece = array;
        while let [first, ..] = values {
            let mut length = values.iter().take(window_at(piece)).take_while(|value| !value.is_spread()).count();
            if length == 0 && piece != array {
                self.value(first, piece);
                length = 1;
            } else {
                let count = self.window(&values[..length], piece);
                self.intrinsic(piece, count, Intrinsic::ArrayAlloc);
            }
            if piece != array {
                self.set_line(at);
                self.emit(Opcode::Update, piece, Operator::Append as u8, array);
            }
            (values, piece) = (&values[length..], array + 1);
        }
    }
}

/// Windows shrink as registers run out, so that wide literals can still nest deeply.
fn window_at(result: Register) -> usize {
    (usize::from(Reg::MAX).saturating_sub(result as usize) / 6).clamp(4, WINDOW)
}

fn unary_opcode(operator: UnaryOperator) -> Opcode {
    match operator {
        UnaryOperator::Negate => Opcode::Neg,
        UnaryOperator::Not => Opcode::Not,
        UnaryOperator::Complement => Opcode::Complement,
    }
}

fn binary_opcode(operator: BinaryOperator) -> Opcode {
    match operator {
        BinaryOperator::Multiply => Opcode::Mul,
        BinaryOperator::Divide => Opcode::Div,
        BinaryOperator::Remainder => Opcode::Mod,
        BinaryOperator::Add => Opcode::Add,
        BinaryOperator::Subtract => Opcode::Sub,
        BinaryOperator::ShiftLeft => Opcode::Shl,
        BinaryOperator::ShiftRight => Opcode::Shr,
        BinaryOperator::Less => Opcode::Lt,
        BinaryOperator::LessOrEqual => Opcode::Le,
        BinaryOperator::Greater => Opcode::Gt,
        BinaryOperator::GreaterOrEqual => Opcode::Ge,
        BinaryOperator::Equal => Opcode::Eq,
        BinaryOperator::NotEqual => Opcode::Ne,
        BinaryOperator::BitAnd => Opcode::And,
        BinaryOperator::BitXor => Opcode::Xor,
        BinaryOperator::BitOr => Opcode::Or,
        BinaryOperator::And | BinaryOperator::Or | BinaryOperator::Nullish => {
            unreachable!("a chain never short-circuits")
        }
    }
}
