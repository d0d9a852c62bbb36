//! Functions and blueprints before a machine has registered them.

use alloc::{boxed::Box, string::String, sync::Arc, vec::Vec};

use super::{Instruction, Origin, Reg};

/// An entry of a constant pool.
#[derive(Clone, Debug, PartialEq)]
pub enum Constant {
    Int(i64),
    Float(f64),
    String(Box<str>),
}

/// A place in a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Slot {
    Register(Reg),
    Local(u16),
}

/// Sends errors raised in `start..end` to the `CATCH` at `target`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Handler {
    pub start: u32,
    pub end: u32,
    pub target: u32,
    /// The handler ends in `SYS_RETHROW`, so the error does not count as caught.
    pub cleanup: bool,
}

/// Where a `SWITCH` goes. With `strings`, the subject must be a string or 0; without, an int.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SwitchTable<Target = u32> {
    /// Inclusive ranges, ascending and apart.
    pub ranges: Vec<(i64, i64, Target)>,
    pub strings: Vec<(Box<str>, Target)>,
    pub default: Target,
}

impl SwitchTable {
    pub fn targets(&self) -> impl Iterator<Item = u32> {
        self.ranges.iter().map(|case| case.2).chain(self.strings.iter().map(|case| case.1)).chain([self.default])
    }
}

/// The source position of the instructions from `pc` on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    pub pc: u32,
    pub line: u32,
    pub file: Arc<str>,
}

/// A function body. Every blueprint that inherits it shares the one copy.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Code {
    pub name: Box<str>,
    /// The program that defined it, for traces.
    pub program: Arc<str>,
    pub words: Vec<u32>,
    pub constants: Vec<Constant>,
    pub registers: u16,
    pub locals: u16,
    /// Where each argument goes. Missing arguments are nil and extra ones are dropped.
    pub parameters: Vec<Slot>,
    /// The last parameter collects the remaining arguments in an array.
    pub collects: bool,
    /// Its frames are left out of traces and of the call stack that programs see.
    pub hidden: bool,
    /// Innermost first.
    pub handlers: Vec<Handler>,
    pub switches: Vec<SwitchTable>,
    pub lines: Vec<Line>,
}

impl Code {
    /// Each instruction with its position, up to the first that does not decode.
    pub fn instructions(&self) -> impl Iterator<Item = (u32, Instruction)> {
        let mut pc = 0;
        core::iter::from_fn(move || {
            let (instruction, next) = Instruction::decode(&self.words, pc)?;
            Some((core::mem::replace(&mut pc, next) as u32, instruction))
        })
    }

    pub fn line_at(&self, pc: u32) -> Option<&Line> {
        self.lines[..self.lines.partition_point(|line| line.pc <= pc)].last()
    }
}

/// Who may call a function by its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Access {
    Public,
    /// Its own object, and the host.
    Own,
    Host,
}

impl Access {
    /// Whether a call with this origin reaches it, from its own object or from another.
    #[inline(always)]
    pub fn admits(self, origin: Origin, from_itself: bool) -> bool {
        origin != Origin::CallOther || self == Self::Public || self == Self::Own && from_itself
    }
}

/// A VTable entry: a shared body, and where its variables and slots start in this blueprint.
#[derive(Clone, Debug)]
pub struct Function {
    pub code: Arc<Code>,
    /// Added to the index of the body's `LOAD_VAR` and `STORE_VAR`.
    pub var_base: u16,
    /// Added to the slot of the body's `CALL` and `SYS_CLOSURE_ALLOC`.
    pub slot_base: u16,
    /// It can be found by its name. Of several such entries with one name, the last wins.
    pub named: bool,
    pub access: Access,
}

impl Function {
    /// A public function of a blueprint that inherits nothing.
    pub fn public(code: Code) -> Self {
        Self { code: Arc::new(code), var_base: 0, slot_base: 0, named: true, access: Access::Public }
    }
}

/// A blueprint that is ready to be registered.
#[derive(Clone, Debug, Default)]
pub struct Assembly {
    pub name: String,
    pub var_count: u16,
    pub vtable: Vec<Function>,
}

/// The 32-bit hash under which a VTable files a function name (FNV-1a).
pub fn name_hash(name: &str) -> u32 {
    name.bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}
