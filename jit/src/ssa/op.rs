//! The SSA instructions.

use hauki_interp::isa::{Operator, TypeSet};
use hauki_interp::native::Kind;
use hauki_interp::native::helpers::Helper;
use hauki_interp::plan::Relation;

pub const TURNS_PER_POLL: i64 = 256;

/// How a field is read: its size, with zeros or its sign above it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Width {
    U8,
    U16,
    U32,
    I32,
    U64,
}

impl Width {
    pub fn range(self) -> super::Range {
        match self {
            Self::U8 => (0, u8::MAX.into()),
            Self::U16 => (0, u16::MAX.into()),
            Self::U32 => (0, u32::MAX.into()),
            Self::I32 => (i32::MIN.into(), i32::MAX.into()),
            Self::U64 => super::ANY_INT,
        }
    }
}

/// How a key is sought in line. What that does not cover is left to a helper.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Search {
    /// A constant key, at the position where it has been.
    At(u8),
    /// A key of these types. If `loose`, it is often not interned. Tables are met that are `small`, `large` or both.
    Anywhere { key: TypeSet, loose: bool, small: bool, large: bool },
}

/// What a store is expected to replace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Replaced {
    /// Nothing that is counted.
    Immediate,
    /// If it is a box, one that nothing else holds, and that can take the new number.
    SoleBox,
    Anything,
}

/// What a branch or guard asks of its operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Test {
    True,
    /// A tagged value, which is one of `among`, is stored as one of `wanted`.
    Is {
        wanted: TypeSet,
        among: TypeSet,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// The bits of a value of any representation. The unit or its blueprint pins a tagged one.
    Const(i64),
    /// A block's parameter.
    Phi,
    /// The address of the outermost frame's record.
    Frame,
    /// An argument that came in a register.
    Argument(u8),
    StackPointer,

    /// `(a, b)`, wrapping. A divisor is neither 0 nor, with the lowest int, -1.
    Int(Operator),
    /// `(a, b)`: division, remainder or right shift, unsigned.
    Natural(Operator),
    /// `(a, b)`: division or remainder of ints that fit in 32 bits, which takes some processors a third of the time.
    Short(Operator),
    /// `(a, b)`.
    Float(Operator),
    FloatNeg,
    Sqrt,
    IntToFloat,
    /// Saturating.
    FloatToInt,
    /// `(a, b)` of one representation.
    Compare(Relation),
    /// `(a, b)`, unsigned.
    Below,
    /// `(condition)`.
    Not,
    /// `(condition, a, b)`.
    Select,
    /// A condition, or the bits of a tagged value, as an int.
    Widen,
    /// `(tagged)`: whether it passes a `Test::Is`.
    Is(Test),

    /// An int or float as a tagged value. With a second operand, nil instead if that condition holds.
    Box,
    /// A tagged value of these types as an int or a float.
    Unbox(TypeSet),
    /// `(word)`: the handle of an object that a frame runs in.
    Handle,
    /// `(tagged)`, with this tag: a field of its ledger node.
    Node {
        tag: u8,
        offset: u8,
        width: Width,
    },
    /// `(address)`: a field.
    Peek {
        offset: i32,
        width: Width,
    },
    /// `(address, int)`: writes a field.
    Poke {
        offset: i32,
        width: Width,
    },
    /// `(address)`: the value in a slot, borrowed.
    Load {
        offset: i32,
    },
    /// `(address)`: the value in a slot that gives up its count.
    Take {
        offset: i32,
    },
    /// `(address, value)`: stores one of `new` in a slot that holds one of `old`. `wide` expects ints that need a box.
    Store {
        offset: i32,
        old: TypeSet,
        new: TypeSet,
        wide: bool,
        usually: Replaced,
    },
    /// A new container or closure, whose `words` must all be stored before anything can look.
    Allocate {
        kind: Kind,
        len: u8,
        words: u8,
    },
    /// An `Allocate` that only exits need, and that they make.
    Unmade(Kind),
    /// `(mapping, key)`: the slot of the key's value, or of an unchanging nil.
    Find(Search),

    /// `(string)`: the bits of its interned twin, or of `FAILED` if it has none.
    Interned,

    /// `(operand)`: exits unless the test gives this answer.
    Guard(Test, bool),
    /// Pays one unit of fuel. With a loop's `(counter)`, pays `TURNS_PER_POLL` once in so many turns.
    Poll,
    /// `(turns)`: counts a turn of a tight loop in a register, and pays for `TURNS_PER_POLL` when they are used up.
    CountTurn,
    /// `(arguments...)`, of which the last `window` are passed in memory. With an exit, it leaves if the helper fails.
    Helper {
        helper: Helper,
        window: u16,
    },
    /// `(code, frame record, arguments...)`.
    Call,
    Retain(TypeSet),
    Release(TypeSet),
}

impl Op {
    /// The position of the first argument whose count it takes over; those after it move too.
    pub fn consumes_from(self) -> usize {
        match self {
            Self::Store { .. } | Self::Poke { .. } => 1,
            Self::Call => 2,
            _ => usize::MAX,
        }
    }

    /// Whether the interpreter may do its work a second time, if it writes no place.
    pub fn can_be_repeated(self) -> bool {
        use Helper::{Compare, Index, LookUp, Range, SwitchKey, Truth, Unary};
        match self {
            Self::Helper { helper, .. } => {
                matches!(helper, Compare | Index | LookUp | Range | SwitchKey | Truth | Unary)
            }
            Self::Store { .. } | Self::Call => false,
            _ => true,
        }
    }

    /// Whether it must run even if nothing uses its result.
    pub fn has_effect(self) -> bool {
        match self {
            Self::Helper { helper, .. } => !matches!(helper, Helper::Truth | Helper::LookUp),
            // These three give a count, which must be released.
            Self::Argument(_) | Self::Take { .. } | Self::Call => true,
            Self::Poke { .. } | Self::Store { .. } | Self::Guard(..) | Self::Poll => true,
            Self::Retain(_) | Self::Release(_) => true,
            _ => false,
        }
    }
}
