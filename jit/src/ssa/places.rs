//! Which accesses can touch the same memory.

use hauki_interp::isa::TypeSet;

/// The types that have a tag that a number can have.
pub const NUMBER_TAGS: TypeSet = TypeSet::NUMBER.or(TypeSet::BUFFER).or(TypeSet::REFERENCE);

/// A set of classes of places. Two accesses can touch one place only if their sets meet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Places(u128);

const VARIABLE_BITS: u32 = 44;
const ABSOLUTE: u128 = (1 << VARIABLE_BITS) - 1;
const RELATIVE: u128 = ABSOLUTE << VARIABLE_BITS;
const MEMBERS: u32 = 2 * VARIABLE_BITS;
const ENTRIES: u32 = MEMBERS + 16;

/// What a variable's index is counted from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Numbering {
    /// The start of its object.
    Absolute,
    /// The variable base of the outermost frame, in that frame's object.
    Relative,
    Unknown,
}

impl Places {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self(u128::MAX);
    /// The elements of arrays that hold a number. Storing over one leaves the rows of a table known, and borrowed.
    pub const NUMBERS: Self = Self(1 << 123);
    pub const ELEMENTS: Self = Self(1 << 127).or(Self::NUMBERS);
    /// Where mappings have their keys, and how many.
    pub const SHAPES: Self = Self(1 << 126);
    /// The bytes of buffers.
    pub const BYTES: Self = Self(1 << 125);
    /// The flags and the lives of objects, and the call cache.
    pub const OBJECTS: Self = Self(1 << 124);
    /// Which blueprint an object has, and which function a closure has. Only a call can change either.
    pub const CODE: Self = Self(1 << 122);
    /// The values of mappings.
    pub const ENTRIES: Self = Self(0xffff << ENTRIES);
    pub const MAPPINGS: Self = Self::ENTRIES.or(Self::SHAPES);
    /// All that an operation on containers of unknown types can change.
    pub const CONTAINERS: Self = Self::MAPPINGS.or(Self::ELEMENTS).or(Self::BYTES);

    /// What a read of the variable reads, and what a write of it writes.
    pub fn variable(numbering: Numbering, index: u32) -> (Self, Self) {
        let bit = 1 << (index % VARIABLE_BITS);
        match numbering {
            Numbering::Absolute => (Self(bit), Self(bit | RELATIVE)),
            Numbering::Relative => (Self(bit << VARIABLE_BITS), Self(bit << VARIABLE_BITS | ABSOLUTE)),
            Numbering::Unknown => (Self(ABSOLUTE | RELATIVE), Self(ABSOLUTE | RELATIVE)),
        }
    }

    pub fn member(index: u32) -> Self {
        Self(1 << (MEMBERS + index % 16))
    }

    /// The values of one interned key.
    pub fn entry(key: u32) -> Self {
        Self(1 << (ENTRIES + (key >> 3) % 16))
    }

    /// These places, as far as they can hold a value of `types`.
    pub fn holding(self, types: TypeSet) -> Self {
        if types.meets(NUMBER_TAGS) { self } else { Self(self.0 & !Self::NUMBERS.0) }
    }

    pub const fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn covers(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }
}
