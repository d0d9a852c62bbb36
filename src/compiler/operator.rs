//! Operators: their spelling, their precedence, and their value on constant integers.

use serde::{Serialize, Serializer};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOperator {
    Multiply,
    Divide,
    Remainder,
    Add,
    Subtract,
    ShiftLeft,
    ShiftRight,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Equal,
    NotEqual,
    BitAnd,
    BitXor,
    BitOr,
    And,
    Or,
    Nullish,
}

use BinaryOperator::*;

impl BinaryOperator {
    pub fn spelling(self) -> &'static str {
        ["*", "/", "%", "+", "-", "<<", ">>", "<", "<=", ">", ">=", "==", "!=", "&", "^", "|", "&&", "||", "??"]
            [self as usize]
    }

    /// Higher binds tighter. The lowest is 1.
    pub fn precedence(self) -> u8 {
        match self {
            Multiply | Divide | Remainder => 11,
            Add | Subtract => 10,
            ShiftLeft | ShiftRight => 9,
            Less | LessOrEqual | Greater | GreaterOrEqual => 8,
            Equal | NotEqual => 7,
            BitAnd => 6,
            BitXor => 5,
            BitOr => 4,
            And => 3,
            Or => 2,
            Nullish => 1,
        }
    }

    pub fn is_comparison(self) -> bool {
        matches!(self, Less | LessOrEqual | Greater | GreaterOrEqual | Equal | NotEqual)
    }

    pub fn short_circuits(self) -> bool {
        matches!(self, And | Or | Nullish)
    }

    /// `None` for a division by zero.
    pub fn on_ints(self, a: i64, b: i64) -> Option<i64> {
        Some(match self {
            Divide | Remainder if b == 0 => return None,
            Multiply => a.wrapping_mul(b),
            Divide => a.wrapping_div(b),
            Remainder => a.wrapping_rem(b),
            Add => a.wrapping_add(b),
            Subtract => a.wrapping_sub(b),
            ShiftLeft => a.wrapping_shl(b as u32),
            ShiftRight => a.wrapping_shr(b as u32),
            Less => (a < b).into(),
            LessOrEqual => (a <= b).into(),
            Greater => (a > b).into(),
            GreaterOrEqual => (a >= b).into(),
            Equal => (a == b).into(),
            NotEqual => (a != b).into(),
            BitAnd => a & b,
            BitXor => a ^ b,
            BitOr => a | b,
            And if a != 0 => b,
            Or if a == 0 => b,
            And | Or | Nullish => a,
        })
    }
}

impl Serialize for BinaryOperator {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.spelling())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum UnaryOperator {
    #[serde(rename = "-")]
    Negate,
    #[serde(rename = "!")]
    Not,
    #[serde(rename = "~")]
    Complement,
}

impl UnaryOperator {
    pub fn on_int(self, n: i64) -> i64 {
        match self {
            Self::Negate => n.wrapping_neg(),
            Self::Not => (n == 0).into(),
            Self::Complement => !n,
        }
    }
}
