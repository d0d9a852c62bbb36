//! Builds one function's bytecode, with labels for positions.

use alloc::{boxed::Box, sync::Arc, vec::Vec};
use core::fmt;

use hashbrown::HashMap;

use super::verify::MAX_FRAME;
use super::{Code, Constant, Handler, Instruction, Intrinsic, Line, Opcode, Operand, Reg, Slot, SwitchTable};

/// A position in the code, usable before it is bound.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Label(u32);

/// A switch table whose targets are labels.
pub type SwitchLabels = SwitchTable<Label>;

/// The function needs more registers or locals than a frame can have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TooLarge;

impl fmt::Display for TooLarge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the function needs more than 256 registers or {MAX_FRAME} registers and locals")
    }
}

impl core::error::Error for TooLarge {}

#[derive(PartialEq, Eq, Hash)]
enum PoolKey {
    Int(i64),
    Float(u64),
    String(Box<str>),
}

/// Assembles a function. It works out the frame's size from the registers and locals that are named.
///
/// ```
/// use hauki_interp::isa::{Assembler, Opcode};
///
/// let mut asm = Assembler::new("answer", "/example".into());
/// asm.load_int(0, 42);
/// asm.emit(Opcode::Return, 0, 0, 0);
/// assert_eq!(asm.finish().unwrap().words.len(), 2);
/// ```
pub struct Assembler {
    code: Code,
    /// Until `finish`, targets hold label numbers and positions count instructions.
    instructions: Vec<Instruction>,
    labels: Vec<Option<u32>>,
    switches: Vec<SwitchLabels>,
    pool: HashMap<PoolKey, u32>,
}

impl Assembler {
    pub fn new(name: &str, program: Arc<str>) -> Self {
        let code = Code { name: name.into(), program, ..Code::default() };
        Self {
            code,
            instructions: Vec::with_capacity(64),
            labels: Vec::new(),
            switches: Vec::new(),
            pool: HashMap::new(),
        }
    }

    /// Says where the arguments go, and whether the last slot collects the rest of them.
    pub fn parameters(&mut self, slots: Vec<Slot>, collects: bool) {
        self.code.parameters = slots;
        self.code.collects = collects;
    }

    /// Sets the source position of the instructions that follow.
    pub fn line(&mut self, file: &Arc<str>, line: u32) {
        let pc = self.instructions.len() as u32;
        self.code.lines.pop_if(|last| last.pc == pc);
        if self.code.lines.last().is_none_or(|last| last.line != line || last.file != *file) {
            self.code.lines.push(Line { pc, line, file: file.clone() });
        }
    }

    /// Any instruction that has no target.
    pub fn emit(&mut self, opcode: Opcode, a: Reg, b: u8, x: u32) {
        self.instructions.push(Instruction { opcode, a, b, x });
    }

    pub fn load_int(&mut self, a: Reg, value: i64) {
        match i16::try_from(value) {
            Ok(small) => self.emit(Opcode::LoadInt, a, 0, u32::from(((small << 1) ^ (small >> 15)) as u16)),
            Err(_) => self.load_pooled(a, PoolKey::Int(value)),
        }
    }

    pub fn load_float(&mut self, a: Reg, value: f64) {
        self.load_pooled(a, PoolKey::Float(value.to_bits()));
    }

    pub fn load_string(&mut self, a: Reg, value: &str) {
        self.load_pooled(a, PoolKey::String(value.into()));
    }

    fn load_pooled(&mut self, a: Reg, key: PoolKey) {
        let constants = &mut self.code.constants;
        let index = *self.pool.entry(key).or_insert_with_key(|key| {
            constants.push(match key {
                PoolKey::Int(value) => Constant::Int(*value),
                PoolKey::Float(bits) => Constant::Float(f64::from_bits(*bits)),
                PoolKey::String(text) => Constant::String(text.clone()),
            });
            constants.len() as u32 - 1
        });
        self.emit(Opcode::LoadConst, a, 0, index);
    }

    pub fn intrinsic(&mut self, a: Reg, count: u8, intrinsic: Intrinsic) {
        self.emit(Opcode::Syscall, a, count, intrinsic as u32);
    }

    pub fn label(&mut self) -> Label {
        self.labels.push(None);
        Label(self.labels.len() as u32 - 1)
    }

    /// Makes `label` the position of the next instruction.
    pub fn bind(&mut self, label: Label) {
        self.labels[label.0 as usize] = Some(self.instructions.len() as u32);
    }

    /// A label that is bound here.
    pub fn here(&mut self) -> Label {
        let label = self.label();
        self.bind(label);
        label
    }

    /// `JUMP`, `JUMP_IF`, `JUMP_UNLESS` or `NEXT`.
    pub fn jump(&mut self, opcode: Opcode, a: Reg, target: Label) {
        self.emit(opcode, a, 0, target.0);
    }

    pub fn switch(&mut self, a: Reg, mut table: SwitchLabels) {
        table.ranges.sort_by_key(|case| case.0);
        self.emit(Opcode::Switch, a, 0, self.switches.len() as u32);
        self.switches.push(table);
    }

    /// Adds a handler for `start..end`. Add inner handlers before those around them.
    pub fn handler(&mut self, start: Label, end: Label, target: Label, cleanup: bool) {
        self.code.handlers.push(Handler { start: start.0, end: end.0, target: target.0, cleanup });
    }

    /// Encodes the function. A label that was never bound gives code that the verifier rejects.
    pub fn finish(self) -> Result<Code, TooLarge> {
        let Self { mut code, instructions, labels, switches, .. } = self;
        let jumps = |instruction: &Instruction| instruction.opcode.operands()[2] == Operand::Target;
        // Widening every jump of a huge function is simpler than finding those that need it.
        let far = instructions.len() >= 1 << 15;
        let wide = |instruction: &Instruction| if jumps(instruction) { far } else { instruction.is_wide() };
        let mut positions = Vec::with_capacity(instructions.len() + 1);
        positions.push(0);
        for instruction in &instructions {
            positions.push(positions[positions.len() - 1] + 1 + u32::from(wide(instruction)));
        }
        let end = positions[instructions.len()];
        // Code stays for as long as a game runs.
        code.words.reserve_exact(end as usize);
        code.constants.shrink_to_fit();
        code.lines.shrink_to_fit();
        let resolve = |label: u32| match labels.get(label as usize) {
            Some(Some(index)) => positions[*index as usize],
            _ => end,
        };

        let (mut registers, mut locals) = (1, 0);
        for slot in &code.parameters {
            match *slot {
                Slot::Register(register) => registers = registers.max(u32::from(register) + 1),
                Slot::Local(local) => locals = locals.max(u32::from(local) + 1),
            }
        }
        for instruction in &instructions {
            registers = registers.max(instruction.highest_register().saturating_add(1));
            if instruction.opcode.operands()[2] == Operand::Local {
                locals = locals.max(instruction.x.saturating_add(1));
            }
            let x = if jumps(instruction) { resolve(instruction.x) } else { instruction.x };
            Instruction { x, ..*instruction }.encode(wide(instruction), &mut code.words);
        }
        if registers > 256 || locals > MAX_FRAME - registers {
            return Err(TooLarge);
        }
        (code.registers, code.locals) = (registers as u16, locals as u16);

        for line in &mut code.lines {
            line.pc = positions[line.pc as usize];
        }
        for handler in &mut code.handlers {
            (handler.start, handler.end) = (resolve(handler.start), resolve(handler.end));
            handler.target = resolve(handler.target);
        }
        code.switches.extend(switches.into_iter().map(|table| SwitchTable {
            ranges: table.ranges.into_iter().map(|(low, high, label)| (low, high, resolve(label.0))).collect(),
            strings: table.strings.into_iter().map(|(text, label)| (text, resolve(label.0))).collect(),
            default: resolve(table.default.0),
        }));
        code.words.shrink_to_fit();
        code.lines.shrink_to_fit();
        Ok(code)
    }
}
