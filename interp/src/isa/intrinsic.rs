//! The syscalls that every machine has. They fill the first entries of the IVT.

use super::opcode::numbered;

numbered! {
    /// A syscall of the core. Its number is its IVT id.
    Intrinsic {
        /// `(container, key)`: the element of a mapping, array, string or buffer.
        0 MapGet "SYS_MAP_GET",
        /// `(container, key, value)`: stores the element. Gives nil, or for a string an edit for `splice` to make.
        1 MapSet "SYS_MAP_SET",
        /// `(container, key, operand, operator)`: updates the element in place and gives it. Fails on a string.
        2 MapUpdate "SYS_MAP_UPDATE",
        /// `(instance, index)`: a member of a class instance.
        3 MemberGet "SYS_MEMBER_GET",
        /// `(instance, index, value)`: stores a member. Gives nil.
        4 MemberSet "SYS_MEMBER_SET",
        /// `(instance, index, operand, operator)`: updates a member in place and gives it.
        5 MemberUpdate "SYS_MEMBER_UPDATE",
        /// `(sequence, n)`: the position `n` before the end of a sequence. A third argument makes it a string's error.
        6 FromEnd "SYS_FROM_END",
        /// `(sequence, first, last)`: that range, clamped to the ends. Without `last`, up to the end.
        7 RangeGet "SYS_RANGE_GET",
        /// `(sequence, first, last, part)`: replaces that range and gives nil, if an array or buffer keeps its size. Otherwise gives an edit for `splice` to make.
        8 RangeSet "SYS_RANGE_SET",
        /// `(elements...)`: a new array.
        9 ArrayAlloc "SYS_ARRAY_ALLOC",
        /// `(key, value, ...)`: a new mapping.
        10 MapAlloc "SYS_MAP_ALLOC",
        /// `(members...)`: a new class instance.
        11 ClassAlloc "SYS_CLASS_ALLOC",
        /// `(slot, bound...)`: a closure over that VTable slot of the current object.
        12 ClosureAlloc "SYS_CLOSURE_ALLOC",
        /// `(value)`: what `NEXT` takes as it is; another string's characters or a buffer's bytes as an array.
        13 Elements "SYS_ELEMENTS",
        /// `(mapping)`: an array of its keys. With a second argument, its error names `foreach`.
        14 Keys "SYS_KEYS",
        /// `(value)`: a reference to a new cell that holds it.
        15 RefCell "SYS_REF_CELL",
        /// `(container, key)`: a reference to an element (added if missing), a member, or a character's copy.
        16 RefElement "SYS_REF_ELEMENT",
        /// `(index)`: a reference to a variable of the current object.
        17 RefVar "SYS_REF_VAR",
        /// `(reference)`: what it refers to.
        18 RefGet "SYS_REF_GET",
        /// `(reference, value)`: stores through it. Gives nil.
        19 RefSet "SYS_REF_SET",
        /// `(reference, operand, operator)`: updates through it and gives the new value.
        20 RefUpdate "SYS_REF_UPDATE",
        /// `(value)`: its number of elements, members, characters or bytes; 0 for other types.
        21 Sizeof "SYS_SIZEOF",
        /// `(value, types)`: 1 if its type is in that `TypeSet`, else 0.
        22 IsType "SYS_IS_TYPE",
        /// `(value)`: a float cut to an int; anything else as it is.
        23 FloatToInt "SYS_FLOAT_TO_INT",
        /// `(value)`: an int as a float; anything else as it is.
        24 IntToFloat "SYS_INT_TO_FLOAT",
        /// `(number)`: its square root. Fails below zero.
        25 Sqrt "SYS_SQRT",
        /// `()`: the current object.
        26 ThisObject "SYS_THIS_OBJECT",
        /// `(value)`: raises it.
        27 Throw "SYS_THROW",
        /// `(value)`: raises again the error that a cleanup handler was given.
        28 Rethrow "SYS_RETHROW",
        /// `(promise)`: gives it. The function is async wherever it can still get here, and this is its promise.
        29 OwnPromise "SYS_OWN_PROMISE",
    }
}

/// A set of run-time types, for `SYS_IS_TYPE` and for the interpreter's feedback.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct TypeSet(pub u16);

impl TypeSet {
    pub const NONE: Self = Self(0);
    // The first eight are `1 << tag`, with boxes and tag 3 told apart below.
    pub const OBJECT: Self = Self(1 << 0);
    pub const FLOAT: Self = Self(1 << 1);
    pub const STRING: Self = Self(1 << 2);
    pub const ARRAY: Self = Self(1 << 3);
    pub const MAPPING: Self = Self(1 << 4);
    pub const CLOSURE: Self = Self(1 << 5);
    pub const SMALL_INT: Self = Self(1 << 6);
    pub const NIL: Self = Self(1 << 7);
    pub const WIDE_INT: Self = Self(1 << 8);
    pub const BUFFER: Self = Self(1 << 9);
    pub const REFERENCE: Self = Self(1 << 10);
    pub const CLASS: Self = Self(1 << 11);
    pub const ANY: Self = Self((1 << 12) - 1);
    /// Every int, nil included. `SYS_IS_TYPE` takes a destructed object for a small int.
    pub const INT: Self = Self::SMALL_INT.or(Self::NIL).or(Self::WIDE_INT);
    pub const NUMBER: Self = Self::INT.or(Self::FLOAT);

    pub const fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub const fn and(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub const fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// Whether this set has a member, and none outside `other`.
    pub const fn only(self, other: Self) -> bool {
        self.0 != 0 && self.0 & !other.0 == 0
    }
}
