//! The verifier. The interpreter and the JIT rely on what it checks and on nothing that a compiler promises.
//!
//! Verified code names only registers, locals, constants, tables and syscalls that exist, jumps only to the start of
//! an instruction, cannot run off its end, and enters each loop only at its head.

use alloc::{string::String, vec, vec::Vec};
use core::fmt;

use super::{Code, Handler, Instruction, Opcode, Operand, Operator, Origin, SPREAD, Slot};

/// The most registers and locals that one frame can have.
pub(super) const MAX_FRAME: u32 = 16_384;

/// Why a blueprint was refused.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VerifyError {
    pub function: String,
    pub pc: u32,
    pub reason: &'static str,
}

impl fmt::Display for VerifyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "invalid bytecode in {}() at {}: {}", self.function, self.pc, self.reason)
    }
}

impl core::error::Error for VerifyError {}

/// The positions `head..=last`, where `head` is the target of a backward jump. Loops nest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Loop {
    pub head: u32,
    pub last: u32,
}

/// The loops that these `(from, to)` jumps make, ordered by head.
pub fn loops(jumps: impl Iterator<Item = (u32, u32)>) -> Vec<Loop> {
    let mut loops: Vec<_> = jumps.filter(|(from, to)| to <= from).map(|(last, head)| Loop { head, last }).collect();
    loops.sort_by_key(|each| (each.head, core::cmp::Reverse(each.last)));
    loops.dedup_by_key(|each| each.head);
    // A loop stretches to the end of any loop that starts inside it.
    let mut later: Vec<Loop> = Vec::new();
    for each in loops.iter_mut().rev() {
        while let Some(inner) = later.pop_if(|inner| inner.head <= each.last) {
            each.last = each.last.max(inner.last);
        }
        later.push(*each);
    }
    loops
}

/// Checks `code` against an IVT of `syscalls` entries. Gives the number of VTable slots that it calls into.
pub fn verify(code: &Code, syscalls: usize) -> Result<u32, VerifyError> {
    let fail = |pc, reason| VerifyError { function: code.name.as_ref().into(), pc, reason };
    let check = |holds: bool, pc, reason| if holds { Ok(()) } else { Err(fail(pc, reason)) };
    let frame = u32::from(code.registers) + u32::from(code.locals);
    check(code.registers <= 256 && frame <= MAX_FRAME, 0, "the frame is too large")?;
    check_parameters(code).map_err(|reason| fail(0, reason))?;

    let mut starts = vec![None; code.words.len()];
    let (mut pc, mut slots, mut jumps) = (0, 0, Vec::new());
    let mut last = None;
    while pc < code.words.len() {
        let at = pc as u32;
        let (instruction, next) = Instruction::decode(&code.words, pc).ok_or_else(|| fail(at, "unknown opcode"))?;
        check_operands(code, instruction, syscalls).map_err(|reason| fail(at, reason))?;
        match instruction.opcode.operands()[2] {
            Operand::Function => slots = slots.max(instruction.x + 1),
            Operand::Target => {
                check(instruction.opcode != Opcode::Next || instruction.x > at, at, "NEXT goes backward")?;
                jumps.push((at, instruction.x));
            }
            Operand::Table => {
                for target in code.switches[instruction.x as usize].targets() {
                    check(target > at, at, "SWITCH goes backward")?;
                    jumps.push((at, target));
                }
            }
            _ => {}
        }
        (starts[pc], last, pc) = (Some(instruction.opcode), Some(instruction.opcode), next);
    }
    check(matches!(last, Some(Opcode::Return | Opcode::Jump)), pc as u32, "the code runs off its end")?;

    let opcode_at = |pc: u32| starts.get(pc as usize).copied().flatten();
    for &Handler { start, end, target, .. } in &code.handlers {
        check(start <= end && end <= target, start, "a handler comes before its range")?;
        check(opcode_at(start).and(opcode_at(end)).is_some(), start, "a handler's range splits an instruction")?;
        check(opcode_at(target) == Some(Opcode::Catch), start, "a handler does not start with CATCH")?;
        jumps.push((start, target));
    }
    for table in &code.switches {
        let ordered = table.ranges.iter().all(|case| case.0 <= case.1) && table.ranges.is_sorted_by(|a, b| a.1 < b.0);
        check(ordered, 0, "a switch's ranges overlap")?;
        check(table.targets().all(|target| opcode_at(target).is_some()), 0, "a switch misses an instruction")?;
    }
    for &(from, to) in &jumps {
        check(opcode_at(to).is_some(), from, "a jump misses an instruction")?;
    }

    // A forward jump must start inside the innermost loop whose middle it reaches.
    let mut loops = loops(jumps.iter().copied()).into_iter().peekable();
    let mut around: Vec<Loop> = Vec::new();
    jumps.sort_unstable_by_key(|jump| jump.1);
    for (from, to) in jumps {
        around.extend(core::iter::from_fn(|| loops.next_if(|each| each.head < to)));
        while around.pop_if(|each| each.last < to).is_some() {}
        check(around.last().is_none_or(|each| each.head <= from), from, "a jump enters the middle of a loop")?;
    }
    Ok(slots)
}

fn check_parameters(code: &Code) -> Result<(), &'static str> {
    let mut taken = hashbrown::HashSet::new();
    let fits = |slot: &Slot| match *slot {
        Slot::Register(register) => u16::from(register) < code.registers,
        Slot::Local(local) => local < code.locals,
    };
    if !code.parameters.iter().all(|slot| fits(slot) && taken.insert(*slot)) {
        return Err("a parameter has no slot of its own");
    }
    if code.parameters.len() > usize::from(SPREAD) {
        return Err("there are more than 255 parameters");
    }
    if code.collects && code.parameters.is_empty() {
        return Err("no parameter collects the arguments");
    }
    Ok(())
}

fn check_operands(code: &Code, instruction: Instruction, syscalls: usize) -> Result<(), &'static str> {
    if instruction.highest_register() >= u32::from(code.registers) {
        return Err("a register is outside the frame");
    }
    let [_, b_is, x_is] = instruction.opcode.operands();
    let x = instruction.x as usize;
    let valid = match x_is {
        Operand::Constant => x < code.constants.len(),
        Operand::Local => x < usize::from(code.locals),
        Operand::Table => x < code.switches.len(),
        Operand::Syscall => x < syscalls,
        Operand::Variable | Operand::Function | Operand::Integer => x <= usize::from(u16::MAX),
        Operand::Origin => Origin::from_number(instruction.x).is_some(),
        _ => true,
    };
    if !valid || b_is == Operand::Operator && Operator::from_number(instruction.b.into()).is_none() {
        return Err("an operand is out of range");
    }
    match (instruction.opcode, instruction.b) {
        (Opcode::CallOther, 0 | 1) | (Opcode::EcallClosure, 0) => Err("the call has no target"),
        _ => Ok(()),
    }
}
