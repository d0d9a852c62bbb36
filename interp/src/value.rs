//! The 32-bit word that every register, variable and container holds.
//!
//! ```text
//! | 29 bits: a ledger index or an int | 3 bits: tag |
//! ```
//!
//! Tags 6 (int) and 7 (nil) are the only ones without a ledger node, so `v & 6 == 6` means both "a small int" and
//! "not counted", and `v >> 3` turns nil into 0. An int that fits in 29 bits is always immediate.
//!
//! An index needs only 28 of its bits. The top one is set in every box but a float, so one test tells a float.

use core::fmt;

/// A handle or a small int. Copying one does not count it: it is valid for as long as something holds it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Value(pub(crate) u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Tag {
    Object = 0,
    /// A wide int, float, buffer or reference.
    Box = 1,
    String = 2,
    /// An array or a class instance.
    Array = 3,
    Mapping = 4,
    Closure = 5,
    Int = 6,
    Nil = 7,
}

/// An index into the Master Object Index. 0 is never an object.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Oid(pub u32);

impl Tag {
    /// What a handle with this tag has beside its index, unless it is a float.
    #[inline(always)]
    pub const fn bits(self) -> u32 {
        if matches!(self, Self::Box) { Value::NOT_FLOAT | self as u32 } else { self as u32 }
    }
}

impl Value {
    /// The bits of a handle that hold its ledger index.
    pub const INDEX: u32 = 0x7fff_fff8;
    const NOT_FLOAT: u32 = 1 << 31;
    /// The undefined 0.
    pub const NIL: Self = Self(7);
    pub const ZERO: Self = Self::small(0);
    pub const ONE: Self = Self::small(1);
    /// What native code and its helpers give in place of a result. No register ever holds it.
    pub const FAILED: Self = Self(15);
    pub const MIN_SMALL: i64 = -(1 << 28);
    pub const MAX_SMALL: i64 = (1 << 28) - 1;

    /// An int that the caller knows to fit in 29 bits.
    #[inline(always)]
    pub const fn small(n: i32) -> Self {
        Self((n << 3 | 6) as u32)
    }

    #[inline(always)]
    pub const fn try_small(n: i64) -> Option<Self> {
        if (n.wrapping_sub(Self::MIN_SMALL) as u64) < 1 << 29 { Some(Self::small(n as i32)) } else { None }
    }

    #[inline(always)]
    pub const fn bits(self) -> u32 {
        self.0
    }

    #[inline(always)]
    pub const fn tag(self) -> Tag {
        match self.0 & 7 {
            0 => Tag::Object,
            1 => Tag::Box,
            2 => Tag::String,
            3 => Tag::Array,
            4 => Tag::Mapping,
            5 => Tag::Closure,
            6 => Tag::Int,
            _ => Tag::Nil,
        }
    }

    #[inline(always)]
    pub const fn is_counted(self) -> bool {
        self.0 & 6 != 6
    }

    /// The int, if this is a small one or nil.
    #[inline(always)]
    pub const fn as_small(self) -> Option<i32> {
        if self.is_counted() { None } else { Some(self.0 as i32 >> 3) }
    }

    #[inline(always)]
    pub(crate) const fn handle(index: u32, tag: Tag) -> Self {
        Self(index << 3 | tag.bits())
    }

    /// The handle of this box's node once it holds a float.
    #[inline(always)]
    pub(crate) const fn for_float(self) -> Self {
        Self(self.0 & !Self::NOT_FLOAT)
    }

    #[inline(always)]
    pub(crate) const fn is_float(self) -> bool {
        self.0 & !Self::INDEX == Tag::Box as u32
    }

    /// The ledger index of any handle.
    #[inline(always)]
    pub(crate) const fn node_index(self) -> u32 {
        (self.0 & Self::INDEX) >> 3
    }

    /// All above the tag: an OID, the ledger index of what is no box, or a small int without its sign.
    #[inline(always)]
    pub(crate) const fn index(self) -> u32 {
        self.0 >> 3
    }

    #[inline(always)]
    pub(crate) const fn is(self, tag: Tag) -> bool {
        self.0 & 7 == tag as u32
    }
}

impl From<bool> for Value {
    #[inline(always)]
    fn from(truth: bool) -> Self {
        Self::small(truth.into())
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.tag() {
            Tag::Nil => f.write_str("nil"),
            Tag::Int => write!(f, "{}", self.0 as i32 >> 3),
            tag => write!(f, "{tag:?}#{}", self.node_index()),
        }
    }
}
