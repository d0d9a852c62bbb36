//! Code that leaves a value in a register. It may use the registers above that one.

use hauki_interp::isa::{Intrinsic, Opcode, Origin, Reg, SPREAD, TypeSet};

use super::emitter::{Emitter, Home, VARIABLES};
use super::host::HostCall;
use crate::choices::Sort;
use Term::*;

/// An operand to generate.
#[derive(Clone, Copy)]
pub(super) enum Term {
    Of(Sort),
    Literal(Sort),
    Any,
    At(Home),
    Number(i64),
    /// The name of this function.
    Name(usize),
    /// Nearly always below four.
    Index,
    Key,
    /// The commonest key.
    North,
    Divisor,
    Test,
    /// True in some of the later rounds.
    Late,
    /// To a place of this sort.
    Reference(Sort),
}

const INT: Term = Of(Sort::Int);
const FLOAT: Term = Of(Sort::Float);

impl Emitter<'_, '_> {
    pub(super) fn term(&mut self, term: Term, to: Reg, depth: usize) {
        match term {
            Of(sort) => self.expression(sort, to, depth),
            Literal(sort) => self.literal(sort, to),
            Any if self.choices.one_in(16) => self.asm.emit(Opcode::LoadNil, to, 0, 0),
            Any => {
                let sort = self.choices.sort();
                self.expression(sort, to, depth);
            }
            At(Home::Register(register)) => self.asm.emit(Opcode::Move, to, 0, register.into()),
            At(Home::Local(index)) => self.asm.emit(Opcode::LoadLocal, to, 0, index),
            At(Home::Variable(index)) => self.asm.emit(Opcode::LoadVar, to, 0, index),
            Number(n) => self.asm.load_int(to, n),
            Name(index) => self.asm.load_string(to, &format!("f{index}")),
            Index => match self.choices.below(32) {
                constant @ 0..16 => self.asm.load_int(to, constant as i64 % 4),
                16..30 => self.binary(Opcode::And, [INT, Number(3)], to, 0),
                30 => self.binary(Opcode::Mod, [INT, Number(5)], to, 0),
                _ => self.term(INT, to, 0),
            },
            Key => {
                let key = self.choices.pick(&[North, North, Index, Of(Sort::String), Any]);
                self.term(key, to, 0);
            }
            North => self.asm.load_string(to, "north"),
            Divisor if self.choices.one_in(3) => self.binary(Opcode::Or, [INT, Number(1)], to, 0),
            Divisor => self.asm.load_int(to, self.choices.pick(&[2, 3, 7, 8, -1, -4, 1, 1 << 28, i64::MIN])),
            Test => self.test(to, depth),
            Late => {
                let (opcode, round) = (self.choices.pick(&[Opcode::Eq, Opcode::Gt]), 22 - self.choices.below(12));
                self.windowed(Opcode::Syscall, HostCall::Round.id(), &[], to, 0);
                self.asm.load_int(to + 1, round as i64);
                self.asm.emit(opcode, to, to, u32::from(to + 1));
            }
            Reference(sort) => match (self.choices.below(3), self.element(sort)) {
                (0, _) => self.intrinsic(Intrinsic::RefCell, &[Of(sort)], to, 0),
                (1, Some((_, terms))) => self.intrinsic(Intrinsic::RefElement, &terms, to, 0),
                _ => {
                    let index = VARIABLES.iter().position(|&each| each == sort).unwrap_or(0);
                    self.intrinsic(Intrinsic::RefVar, &[Number(index as i64)], to, 0);
                }
            },
        }
    }

    /// The register that holds the term: `scratch`, or the one that it lives in.
    pub(super) fn operand(&mut self, term: Term, scratch: Reg, depth: usize) -> Reg {
        let term = match term {
            Of(sort) if self.choices.one_in(3) => At(self.home(sort, false)),
            _ => term,
        };
        if let At(Home::Register(register)) = term {
            return register;
        }
        self.term(term, scratch, depth);
        scratch
    }

    pub(super) fn binary(&mut self, opcode: Opcode, [left, right]: [Term; 2], to: Reg, depth: usize) {
        let (left, right) = (self.operand(left, to, depth), self.operand(right, to + 1, depth));
        self.asm.emit(opcode, to, left, right.into());
    }

    fn unary(&mut self, opcode: Opcode, term: Term, to: Reg, depth: usize) {
        let operand = self.operand(term, to, depth);
        self.asm.emit(opcode, to, 0, operand.into());
    }

    /// A call or syscall.
    pub(super) fn windowed(&mut self, opcode: Opcode, x: u32, terms: &[Term], to: Reg, depth: usize) {
        if self.choices.one_in(32) {
            self.intrinsic(Intrinsic::ArrayAlloc, terms, to + 1, depth);
            return self.asm.emit(opcode, to, SPREAD, x);
        }
        (to + 1..).zip(terms).for_each(|(register, &term)| self.term(term, register, depth));
        self.asm.emit(opcode, to, terms.len() as u8, x);
    }

    pub(super) fn intrinsic(&mut self, intrinsic: Intrinsic, terms: &[Term], to: Reg, depth: usize) {
        if intrinsic != Intrinsic::ArrayAlloc {
            return self.windowed(Opcode::Syscall, intrinsic as u32, terms, to, depth);
        }
        (to + 1..).zip(terms).for_each(|(register, &term)| self.term(term, register, depth));
        self.asm.intrinsic(to, terms.len() as u8, intrinsic);
    }

    /// How to read some container's element of this sort.
    pub(super) fn element(&mut self, sort: Sort) -> Option<(Intrinsic, [Term; 2])> {
        let member = Sort::MEMBERS.iter().position(|&each| each == sort);
        match (sort, self.choices.below(4)) {
            (Sort::Int, 0 | 1) => Some((Intrinsic::MapGet, [Of(Sort::Array), Index])),
            (Sort::Int, 2) => Some((Intrinsic::MapGet, [Of(Sort::Mapping), Key])),
            (Sort::Array, row) => Some((Intrinsic::MapGet, [Of(Sort::Table), Number(row as i64 % 2)])),
            _ => member.map(|index| (Intrinsic::MemberGet, [Of(Sort::Class), Number(index as i64)])),
        }
    }

    pub(super) fn literal(&mut self, sort: Sort, to: Reg) {
        let (int, array) = (Literal(Sort::Int), Literal(Sort::Array));
        match sort {
            Sort::Int => self.asm.load_int(to, self.choices.int()),
            Sort::Float => self.asm.load_float(to, self.choices.float()),
            Sort::String => self.asm.load_string(to, self.choices.text()),
            Sort::Array => self.intrinsic(Intrinsic::ArrayAlloc, &[int, Number(1), int, Number(3)], to, 0),
            Sort::Mapping => {
                let padding = (2..self.choices.pick(&[0, 0, 0, 7, 12, 20])).flat_map(|key| [Number(key); 2]);
                let terms: Vec<_> = padding.chain([North, int, Number(1), int]).collect();
                self.intrinsic(Intrinsic::MapAlloc, &terms, to, 0);
            }
            Sort::Class => self.intrinsic(Intrinsic::ClassAlloc, &Sort::MEMBERS.map(Literal), to, 0),
            Sort::Buffer => self.windowed(Opcode::Syscall, HostCall::Buffer.id(), &[int], to, 0),
            Sort::Closure => self.intrinsic(Intrinsic::ClosureAlloc, &[Number(0)], to, 0),
            Sort::Object => self.intrinsic(Intrinsic::ThisObject, &[], to, 0),
            Sort::Table => self.intrinsic(Intrinsic::ArrayAlloc, &[array, array], to, 0),
        }
    }

    pub(super) fn expression(&mut self, sort: Sort, to: Reg, depth: usize) {
        let (choice, below) = (self.choices.below(if depth == 0 { 4 } else { 16 }), depth.saturating_sub(1));
        match choice {
            3 => return self.literal(sort, to),
            4 | 5 if self.call(sort, to, below).is_some() => return,
            6 | 7 if let Some((get, terms)) = self.element(sort) => return self.intrinsic(get, &terms, to, below),
            8 if self.choices.one_in(3) => return self.intrinsic(Intrinsic::RefGet, &[Reference(sort)], to, below),
            8 => {
                let (other, done) = (self.asm.label(), self.asm.label());
                self.test(to, below);
                self.asm.jump(Opcode::JumpUnless, to, other);
                self.expression(sort, to, below);
                self.asm.jump(Opcode::Jump, 0, done);
                self.asm.bind(other);
                self.expression(sort, to, below);
                return self.asm.bind(done);
            }
            4.. => return self.operation(sort, to, below),
            _ => {}
        }
        let home = self.home(sort, false);
        self.term(At(home), to, 0);
    }

    fn operation(&mut self, sort: Sort, to: Reg, depth: usize) {
        use Opcode::*;
        let same = Of(sort);
        match (sort, self.choices.below(12)) {
            (Sort::Int, 0..=5) => {
                let opcode = self.choices.pick(&[Add, Sub, Mul, And, Add, Or, Xor, Shl, Shr, And]);
                let right = self.choices.pick(&[INT, Literal(Sort::Int)]);
                self.binary(opcode, [INT, right], to, depth);
            }
            (Sort::Int, 6) => {
                let opcode = self.choices.pick(&[Div, Mod]);
                self.binary(opcode, [INT, Divisor], to, depth);
            }
            (Sort::Int, 7) => {
                let opcode = self.choices.pick(&[Neg, Complement, Not]);
                self.unary(opcode, INT, to, depth);
            }
            (Sort::Int, 8) => self.test(to, depth),
            (Sort::Int, 9) if self.functions.len() > 1 && self.afford(self.functions[0].cost) => {
                let (opcode, x) =
                    self.choices.pick(&[(EcallClosure, 0), (EcallClosure, 0), (Syscall, HostCall::Nested.id())]);
                self.windowed(opcode, x, &[Of(Sort::Closure), INT, INT], to, depth);
            }
            (Sort::Int, 10) if self.choices.one_in(2) => self.windowed(Syscall, HostCall::Wait.id(), &[], to, depth),
            (Sort::Int, _) => {
                let sequence = Of(self.choices.pick(&[Sort::String, Sort::Buffer, Sort::Array]));
                let forms: [(_, &[Term]); 5] = [
                    (Intrinsic::Sizeof, &[Any]),
                    (Intrinsic::MapGet, &[sequence, Index]),
                    (Intrinsic::FromEnd, &[sequence, Index]),
                    (Intrinsic::FloatToInt, &[FLOAT]),
                    (Intrinsic::Sizeof, &[sequence]),
                ];
                let (intrinsic, terms) = self.choices.pick(&forms);
                self.intrinsic(intrinsic, terms, to, depth);
            }
            (Sort::Float, 0..=7) => {
                let terms = self.choices.pick(&[[FLOAT, FLOAT], [FLOAT, FLOAT], [INT, FLOAT], [FLOAT, INT]]);
                let opcode = self.choices.pick(&[Add, Sub, Mul]);
                self.binary(opcode, terms, to, depth);
            }
            (Sort::Float, 8) => self.binary(Div, [FLOAT, Divisor], to, depth),
            (Sort::Float, 9) => self.unary(Neg, FLOAT, to, depth),
            (Sort::Float, 10) => self.intrinsic(Intrinsic::IntToFloat, &[INT], to, depth),
            (Sort::Float, _) => self.intrinsic(Intrinsic::Sqrt, &[Index], to, depth),
            (Sort::String | Sort::Array | Sort::Buffer, 0..=5) => {
                self.binary(Add, [same, same], to + 1, depth);
                self.intrinsic(Intrinsic::RangeGet, &[At(Home::Register(to + 1)), Index, Number(8)], to, 0);
            }
            (Sort::String | Sort::Array | Sort::Buffer, 6) => {
                self.intrinsic(Intrinsic::RangeGet, &[same, Number(0)], to, depth)
            }
            (Sort::String, _) => {
                let terms = self.choices.pick(&[[same, INT], [INT, same], [same, FLOAT]]);
                self.binary(Add, terms, to, depth);
                for _ in 0..self.choices.below(3) {
                    let more = self.choices.pick(&[Literal(Sort::String), Index, same, Key]);
                    self.binary(Add, [At(Home::Register(to)), more], to, 0);
                }
            }
            (Sort::Array, 7 | 8) => {
                match self.choices.pick(&[None, Some(Sub), Some(And), Some(Or)]) {
                    Some(opcode) => self.binary(opcode, [same, same], to, depth),
                    None => self.intrinsic(Intrinsic::Keys, &[Of(Sort::Mapping)], to, depth),
                }
                self.binary(Add, [At(Home::Register(to)), Literal(sort)], to, 0);
            }
            (Sort::Array, _) => self.intrinsic(Intrinsic::ArrayAlloc, &[INT; 4], to, depth),
            (Sort::Mapping, 0..=3) => self.binary(Add, [same, same], to, depth),
            (Sort::Mapping, _) => self.intrinsic(Intrinsic::MapAlloc, &[Key, INT], to, depth),
            (Sort::Class, _) => self.intrinsic(Intrinsic::ClassAlloc, &Sort::MEMBERS.map(Of), to, depth),
            (Sort::Closure, bound) => {
                self.intrinsic(Intrinsic::ClosureAlloc, &[Number(0), INT, INT][..=bound % 3], to, depth)
            }
            (Sort::Object, _) => self.windowed(Syscall, HostCall::Object.id(), &[Index], to, depth),
            (Sort::Table, _) => self.intrinsic(Intrinsic::ArrayAlloc, &[Of(Sort::Array); 2], to, depth),
            (Sort::Buffer, _) => self.literal(sort, to),
        }
    }

    /// Operators alone, on the ints in these registers and constants.
    pub(super) fn arithmetic(&mut self, operands: [Reg; 2], to: Reg, depth: usize) {
        use Opcode::*;
        if depth == 0 || self.choices.one_in(8) {
            return self.asm.emit(Move, to, 0, self.choices.pick(&operands).into());
        }
        let opcode = self.choices.pick(&[Add, Sub, Mul, Div, Mod, And, Or, Xor, Shl, Shr, Lt, Ge, Eq, Gt, Add, And]);
        self.arithmetic(operands, to, depth - 1);
        match self.choices.below(3) {
            0 => self.arithmetic(operands, to + 1, depth - 1),
            _ => self.literal(Sort::Int, to + 1),
        }
        let (left, right) = if self.choices.one_in(5) { (to + 1, to) } else { (to, to + 1) };
        if matches!(opcode, Div | Mod) {
            self.asm.load_int(to + 2, 1);
            self.asm.emit(Or, right, right, u32::from(to + 2));
        }
        self.asm.emit(opcode, to, left, right.into());
    }

    fn test(&mut self, to: Reg, depth: usize) {
        use Opcode::*;
        let (depth, relation) = (depth.saturating_sub(1), self.choices.pick(&[Lt, Le, Gt, Ge, Eq, Ne]));
        match self.choices.below(12) {
            0..=2 => self.binary(relation, [INT, Literal(Sort::Int)], to, depth),
            3 | 4 => self.binary(relation, [INT, INT], to, depth),
            5 => self.binary(relation, [FLOAT, FLOAT], to, depth),
            6 => self.binary(relation, [INT, FLOAT], to, depth),
            7 => self.binary(relation, [Of(Sort::String); 2], to, depth),
            8 => self.binary(if relation == Ne { Ne } else { Eq }, [Any, Any], to, depth),
            9 => self.unary(Not, Any, to, depth),
            10 => self.term(Late, to, depth),
            _ => {
                let one = TypeSet(1 << self.choices.below(12));
                let types = self.choices.pick(&[one, one, TypeSet::INT, TypeSet::NUMBER.or(one)]);
                self.intrinsic(Intrinsic::IsType, &[Any, Number(types.0.into())], to, depth);
            }
        }
    }

    /// Calls an earlier function that gives this sort, if there is one that is cheap enough.
    pub(super) fn call(&mut self, sort: Sort, to: Reg, depth: usize) -> Option<()> {
        let earlier = (0..self.functions.len() - 1).rev().filter(|&index| self.functions[index].result == sort);
        let index = self.choices.pick_any(earlier)?;
        self.afford(self.functions[index].cost).then_some(())?;
        let terms = [Of(Sort::Object), Name(index), INT, Of(self.functions[index].parameter), INT, INT, INT, Any];
        let end = self.choices.pick(&[4, 4, 4, 4, 4, 5, 8]);
        match self.choices.below(5) {
            0..=2 => self.windowed(Opcode::Call, index as u32, &terms[2..end], to, depth),
            _ => {
                let origin = self.choices.pick(&[Origin::CallOther, Origin::CallOther, Origin::Simul]);
                self.windowed(Opcode::CallOther, origin as u32, &terms[..end], to, depth);
            }
        }
        Some(())
    }
}
