//! Turns a checked function into bytecode.
//!
//! Temporaries form a stack. A method that takes `free` may change that register and all above it,
//! and leaves its result there. The code is plain: the machine removes needless moves when it fuses.

mod expressions;
mod places;
mod references;
mod statements;

use std::cmp::Reverse;
use std::sync::Arc;

use hauki_interp::isa::{Assembler, Code, Intrinsic, Label, Opcode, Reg, Slot};

use super::report::{Position, Report};
use super::tree::{Body, LocalId, Statement, Storage};

/// A register's number. It is wider than [`Reg`] so that running out is noticed in one place.
type Register = u32;

const SAVED_REGISTERS: std::ops::Range<Reg> = 3..8;

pub fn function(name: &str, program: &Arc<str>, body: &Body, at: Position, report: &Report) -> Result<Code, String> {
    let slots = allocate(body);
    let has_locals = body.locals.iter().any(|local| local.storage != Storage::Temporary);
    let mut asm = Assembler::new(name, program.clone());
    asm.parameters(body.parameters.iter().map(|local| slots[local.0]).collect(), body.collects);
    let mut emitter =
        Emitter { asm, body, report, slots, line: None, jumps: Jumps::default(), exit: None, out_of_registers: false };
    emitter.set_line(at);
    emitter.function(if has_locals { SAVED_REGISTERS.end.into() } else { 0 });
    let fits = !emitter.out_of_registers;
    let code = emitter.asm.finish().ok().filter(|_| fits);
    code.ok_or_else(|| "this function has too many local variables, or too deep an expression".to_owned())
}

/// Gives the saved registers to the most used locals. A temporary gets its slot when it is made.
fn allocate(body: &Body) -> Vec<Slot> {
    let mut by_use: Vec<_> =
        (0..body.locals.len()).filter(|&local| body.locals[local].storage != Storage::Temporary).collect();
    by_use.sort_by_key(|&local| Reverse(body.locals[local].weight));
    let split = by_use.len().min(SAVED_REGISTERS.len());
    by_use[..split].sort_unstable();
    let mut slots = vec![Slot::Local(u16::MAX); body.locals.len()];
    let homes = SAVED_REGISTERS.map(Slot::Register).chain((0..u16::MAX).map(Slot::Local));
    for (local, home) in by_use.into_iter().zip(homes) {
        slots[local] = home;
    }
    slots
}

struct Emitter<'t> {
    asm: Assembler,
    body: &'t Body,
    report: &'t Report,
    /// By local.
    slots: Vec<Slot>,
    line: Option<(u16, u32)>,
    jumps: Jumps,
    /// In a function that defers: where a `return` goes, and the register for its value.
    exit: Option<(Label, Register)>,
    out_of_registers: bool,
}

#[derive(Clone, Copy, Default)]
struct Jumps {
    on_break: Label,
    on_continue: Label,
}

impl Emitter<'_> {
    fn function(&mut self, free: Register) {
        let body = self.body;
        for (local, _) in body.locals.iter().enumerate().filter(|(_, local)| local.storage == Storage::Cell) {
            self.load_slot(LocalId(local), free + 1);
            self.intrinsic(free, 1, Intrinsic::RefCell);
            self.store_slot(LocalId(local), free);
        }
        if let Some(deferred) = body.deferred {
            return self.deferring_function(deferred, free);
        }
        self.block(&body.statements, free);
        if !matches!(body.statements.last(), Some(Statement::Return(_))) {
            self.load_int(free, 0);
            self.emit(Opcode::Return, free, 0, 0);
        }
    }

    fn deferring_function(&mut self, deferred: LocalId, result: Register) {
        let free = result + 1;
        self.intrinsic(free, 0, Intrinsic::ArrayAlloc);
        self.store_slot(deferred, free);
        let (start, exit) = (self.asm.here(), self.asm.label());
        self.exit = Some((exit, result));
        self.block(&self.body.statements, free);
        self.load_int(result, 0);
        self.asm.bind(exit);
        self.run_deferred(deferred, free);
        self.emit(Opcode::Return, result, 0, 0);

        let handler = self.asm.here();
        self.emit(Opcode::Catch, result, 0, 0);
        self.run_deferred(deferred, free);
        self.copy(free + 1, result);
        self.intrinsic(free, 1, Intrinsic::Rethrow);
        self.emit(Opcode::Return, free, 0, 0);
        self.asm.handler(start, exit, handler, true);
    }

    /// Calls the deferred functions, the latest first. An error in one does not stop the others.
    fn run_deferred(&mut self, deferred: LocalId, left: Register) {
        let (call, done) = (left + 1, self.asm.label());
        self.load_slot(deferred, left + 1);
        self.intrinsic(left, 1, Intrinsic::Sizeof);
        let head = self.asm.here();
        self.jump_if(false, left, done);
        self.load_int(call, 1);
        self.binary(Opcode::Sub, left, left, call);
        self.catching(call, |emitter| {
            emitter.load_slot(deferred, call + 2);
            emitter.copy(call + 3, left);
            emitter.intrinsic(call + 1, 2, Intrinsic::MapGet);
            emitter.emit(Opcode::EcallClosure, call, 1, 0);
        });
        self.jump(head);
        self.asm.bind(done);
    }

    /// Leaves in `result` the error that `guarded` raises, or 0.
    fn catching(&mut self, result: Register, guarded: impl FnOnce(&mut Self)) {
        let (start, done) = (self.asm.here(), self.asm.label());
        guarded(self);
        let end = self.asm.here();
        self.load_int(result, 0);
        self.jump(done);
        let handler = self.asm.here();
        self.emit(Opcode::Catch, result, 0, 0);
        self.asm.bind(done);
        self.asm.handler(start, end, handler, false);
    }

    fn set_line(&mut self, at: Position) {
        if self.line.replace((at.file, at.line)) != Some((at.file, at.line)) {
            self.asm.line(self.report.path(at), at.line);
        }
    }

    fn narrow(&mut self, register: Register) -> Reg {
        Reg::try_from(register).unwrap_or_else(|_| {
            self.out_of_registers = true;
            Reg::MAX
        })
    }

    fn emit(&mut self, opcode: Opcode, a: Register, b: u8, x: u32) {
        let a = self.narrow(a);
        self.asm.emit(opcode, a, b, x);
    }

    fn binary(&mut self, opcode: Opcode, result: Register, left: Register, right: Register) {
        let left = self.narrow(left);
        self.emit(opcode, result, left, right);
    }

    fn intrinsic(&mut self, result: Register, count: u8, intrinsic: Intrinsic) {
        self.emit(Opcode::Syscall, result, count, intrinsic as u32);
    }

    fn load_int(&mut self, register: Register, value: i64) {
        let register = self.narrow(register);
        self.asm.load_int(register, value);
    }

    fn copy(&mut self, to: Register, from: Register) {
        if to != from {
            self.emit(Opcode::Move, to, 0, from);
        }
    }

    fn jump(&mut self, target: Label) {
        self.asm.jump(Opcode::Jump, 0, target);
    }

    fn jump_if(&mut self, truth: bool, test: Register, target: Label) {
        let test = self.narrow(test);
        self.asm.jump(if truth { Opcode::JumpIf } else { Opcode::JumpUnless }, test, target);
    }

    /// Loads what the local's slot holds, which may be a reference.
    fn load_slot(&mut self, local: LocalId, to: Register) {
        match self.slots[local.0] {
            Slot::Register(register) => self.copy(to, register.into()),
            Slot::Local(index) => self.emit(Opcode::LoadLocal, to, 0, index.into()),
        }
    }

    fn store_slot(&mut self, local: LocalId, from: Register) {
        match self.slots[local.0] {
            Slot::Register(register) => self.copy(register.into(), from),
            Slot::Local(index) => self.emit(Opcode::StoreLocal, from, 0, index.into()),
        }
    }

    fn holds_reference(&self, local: LocalId) -> bool {
        matches!(self.body.locals[local.0].storage, Storage::Cell | Storage::Reference)
    }
}
