//! The opcode table. The encoder, decoder, verifier, disassembler and reference page all read it.
//!
//! ```text
//!  31      24 23     16 15      8 7       0
//! |    X     |    B    |    A    | opcode  |   when the opcode has a B
//! |         X          |    A    | opcode  |   otherwise
//! |      high bits of the next X | WIDE    |
//! ```

use alloc::vec::Vec;

/// A register of the running frame.
pub type Reg = u8;

/// As an argument count: the window's one value is an array that holds the arguments.
pub const SPREAD: u8 = 255;

const WIDE: u8 = 0xff;

/// What a field of an instruction means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Unused,
    Register,
    /// The number of values above register A that the instruction reads, or [`SPREAD`].
    Count,
    Operator,
    Origin,
    Constant,
    /// A signed integer, zigzag-coded so that small negative ones are short.
    Integer,
    Variable,
    Local,
    Target,
    Table,
    Function,
    Syscall,
}

/// Declares a byte-sized enum whose variants have a number, a printed name and a description.
macro_rules! numbered {
    ($(#[$meta:meta])* $type:ident { $(#[doc = $doc:literal] $number:literal $variant:ident $name:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u8)]
        pub enum $type { $(#[doc = $doc] $variant = $number,)* }

        impl $type {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn from_number(number: u32) -> Option<Self> {
                match number { $($number => Some(Self::$variant),)* _ => None }
            }

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            pub fn description(self) -> &'static str {
                match self { $(Self::$variant => $doc.trim_ascii(),)* }
            }
        }
    };
}
pub(crate) use numbered;

macro_rules! opcodes {
    ($(#[doc = $doc:literal] $number:literal $variant:ident $name:literal ($a:ident, $b:ident, $x:ident),)*) => {
        numbered! {
            /// The first byte of an instruction.
            Opcode { $(#[doc = $doc] $number $variant $name,)* }
        }

        impl Opcode {
            /// The meanings of the fields A, B and X.
            pub fn operands(self) -> [Operand; 3] {
                match self { $(Self::$variant => [Operand::$a, Operand::$b, Operand::$x],)* }
            }
        }
    };
}

opcodes! {
    /// `A = X`.
    0x01 Move "MOVE" (Register, Unused, Register),
    /// `A` = constant `X` of the pool.
    0x02 LoadConst "LOAD_CONST" (Register, Unused, Constant),
    /// `A` = the integer `X`.
    0x03 LoadInt "LOAD_INT" (Register, Unused, Integer),
    /// `A` = variable `X` of the current object. Traps on an invalid OID or index.
    0x04 LoadVar "LOAD_VAR" (Register, Unused, Variable),
    /// Variable `X` of the current object = `A`. Traps on an invalid OID or index.
    0x05 StoreVar "STORE_VAR" (Register, Unused, Variable),
    /// `A` = local `X` on the Shadow Stack.
    0x06 LoadLocal "LOAD_LOCAL" (Register, Unused, Local),
    /// Local `X` on the Shadow Stack = `A`.
    0x07 StoreLocal "STORE_LOCAL" (Register, Unused, Local),
    /// `A` = nil.
    0x08 LoadNil "LOAD_NIL" (Register, Unused, Unused),
    /// Applies operator `B` to register `X` and `A`, in place; then `A` = the new value.
    0x09 Update "UPDATE" (Register, Operator, Register),
    /// As `UPDATE`, on local `X`.
    0x0a UpdateLocal "UPDATE_LOCAL" (Register, Operator, Local),
    /// As `UPDATE`, on variable `X`.
    0x0b UpdateVar "UPDATE_VAR" (Register, Operator, Variable),
    /// `A = B + X`.
    0x10 Add "ADD" (Register, Register, Register),
    /// `A = B - X`.
    0x11 Sub "SUB" (Register, Register, Register),
    /// `A = B * X`.
    0x12 Mul "MUL" (Register, Register, Register),
    /// `A = B / X`.
    0x13 Div "DIV" (Register, Register, Register),
    /// `A = B % X`.
    0x14 Mod "MOD" (Register, Register, Register),
    /// `A` = `B` and `X`, bit by bit, or the intersection of two arrays.
    0x15 And "AND" (Register, Register, Register),
    /// `A` = `B` or `X`, bit by bit, or the union of two arrays.
    0x16 Or "OR" (Register, Register, Register),
    /// `A = B ^ X`.
    0x17 Xor "XOR" (Register, Register, Register),
    /// `A = B << X`.
    0x18 Shl "SHL" (Register, Register, Register),
    /// `A = B >> X`, keeping the sign.
    0x19 Shr "SHR" (Register, Register, Register),
    /// `A = B == X`.
    0x20 Eq "EQ" (Register, Register, Register),
    /// `A = B != X`.
    0x21 Ne "NE" (Register, Register, Register),
    /// `A = B < X`.
    0x22 Lt "LT" (Register, Register, Register),
    /// `A = B <= X`.
    0x23 Le "LE" (Register, Register, Register),
    /// `A = B > X`.
    0x24 Gt "GT" (Register, Register, Register),
    /// `A = B >= X`.
    0x25 Ge "GE" (Register, Register, Register),
    /// `A = -X`.
    0x28 Neg "NEG" (Register, Unused, Register),
    /// `A = !X`.
    0x29 Not "NOT" (Register, Unused, Register),
    /// `A = ~X`.
    0x2a Complement "COMPLEMENT" (Register, Unused, Register),
    /// Continues at `X`.
    0x30 Jump "JUMP" (Unused, Unused, Target),
    /// Continues at `X` if `A` is true: anything but 0, 0.0, nil or a destructed object.
    0x31 JumpIf "JUMP_IF" (Register, Unused, Target),
    /// Continues at `X` if `A` is false.
    0x32 JumpUnless "JUMP_UNLESS" (Register, Unused, Target),
    /// Continues where switch table `X` sends `A`.
    0x33 Switch "SWITCH" (Register, Unused, Table),
    /// `A+2` = element `A+1` of `A`, an array or a string of ASCII without CR, and `A+1` goes up by one; past the end, continues at `X`.
    0x34 Next "NEXT" (Register, Unused, Target),
    /// `A` = the error that brought control to this handler.
    0x35 Catch "CATCH" (Register, Unused, Unused),
    /// Returns `A` to the caller.
    0x36 Return "RETURN" (Register, Unused, Unused),
    /// `A` = VTable slot `X`, called with the `B` values above `A`.
    0x40 Call "CALL" (Register, Count, Function),
    /// `A` = the function named `A+2` in object `A+1`, called with the rest; nil if there is none.
    0x41 CallOther "CALL_OTHER" (Register, Count, Origin),
    /// `A` = closure `A+1`, called with its bound arguments and the rest; `A+1` itself if it is no closure.
    0x42 EcallClosure "ECALL_CLOSURE" (Register, Count, Unused),
    /// `A` = entry `X` of the IVT, called with the `B` values above `A`.
    0x43 Syscall "SYSCALL" (Register, Count, Syscall),
}

numbered! {
    /// A binary operation, as the update instructions and syscalls name it.
    Operator {
        /// `+`.
        0 Add "add",
        /// `-`.
        1 Sub "sub",
        /// `*`.
        2 Mul "mul",
        /// `/`.
        3 Div "div",
        /// `%`.
        4 Mod "mod",
        /// Bitwise and.
        5 And "and",
        /// Bitwise or.
        6 Or "or",
        /// `^`.
        7 Xor "xor",
        /// `<<`.
        8 Shl "shl",
        /// `>>`.
        9 Shr "shr",
        /// `+=`: as `add`, but a mapping changes for all its holders.
        10 Append "append",
        /// `+= ({ x })`, given `x` alone.
        11 Push "push",
        /// `++` and `--`, given 1 or -1: as `add`, but for numbers only.
        12 Step "step",
        /// `x = x[n..]`, given `n`.
        13 From "from",
        /// `x = x[0..n]`, given `n`.
        14 Through "through",
        /// `x = x[0..<n]`, given `n`.
        15 ThroughFromEnd "through-from-end",
        /// Finishes `s[i] = c` or `x[i..j] = part`, given the edit that `SYS_MAP_SET` or `SYS_RANGE_SET` gave.
        16 Splice "splice",
    }
}

numbered! {
    /// How a frame came to be called.
    Origin {
        /// By `CALL_OTHER`. Alone among origins it heeds a function's access, and calls nothing from a destructed object.
        0 CallOther "call_other",
        /// By `CALL`.
        1 Local "local",
        /// By `ECALL_CLOSURE`.
        2 Closure "closure",
        /// By the host.
        3 Driver "driver",
        /// By an efun that was given the function's name.
        4 Efun "efun",
        /// As a simulated efun.
        5 Simul "simul",
        /// By a timer.
        6 Timer "timer",
    }
}

/// One instruction, with any `WIDE` prefix folded into `x`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub opcode: Opcode,
    pub a: u8,
    pub b: u8,
    pub x: u32,
}

impl Opcode {
    fn x_bits(self) -> u32 {
        if self.operands()[1] == Operand::Unused { 16 } else { 8 }
    }
}

impl Instruction {
    /// Whether `x` is too large for one word.
    pub(super) fn is_wide(self) -> bool {
        self.x >> self.opcode.x_bits() != 0
    }

    pub(super) fn encode(self, wide: bool, words: &mut Vec<u32>) {
        let bits = self.opcode.x_bits();
        if wide {
            words.push(u32::from(WIDE) | (self.x >> bits) << 8);
        }
        let b = if bits == 8 { u32::from(self.b) << 16 } else { 0 };
        words.push(self.opcode as u32 | u32::from(self.a) << 8 | b | self.x << (32 - bits));
    }

    /// The instruction at `pc` and the position of the next one.
    pub fn decode(words: &[u32], pc: usize) -> Option<(Self, usize)> {
        let first = *words.get(pc)?;
        let (high, at) = if first as u8 == WIDE { (first >> 8, pc + 1) } else { (0, pc) };
        let word = *words.get(at)?;
        let opcode = Opcode::from_number(word & 0xff)?;
        let bits = opcode.x_bits();
        let b = if bits == 8 { (word >> 16) as u8 } else { 0 };
        Some((Self { opcode, a: (word >> 8) as u8, b, x: high << bits | word >> (32 - bits) }, at + 1))
    }

    /// `x` read as an [`Operand::Integer`].
    pub fn integer(self) -> i32 {
        (self.x >> 1) as i32 ^ -((self.x & 1) as i32)
    }

    /// The highest register that the instruction names, its window included.
    pub(super) fn highest_register(self) -> u32 {
        let (a, b) = (u32::from(self.a), u32::from(self.b));
        let [_, b_is, x_is] = self.opcode.operands();
        let by_b = match b_is {
            Operand::Register => b,
            Operand::Count if self.b == SPREAD => a + 1,
            Operand::Count => a + b,
            _ if self.opcode == Opcode::Next => a + 2,
            _ => 0,
        };
        a.max(by_b).max(if x_is == Operand::Register { self.x } else { 0 })
    }
}

impl Operator {
    /// Whether it works on sequences alone, and has no meaning for numbers.
    pub fn needs_sequence(self) -> bool {
        matches!(self, Self::Push | Self::From | Self::Through | Self::ThroughFromEnd | Self::Splice)
    }
}
