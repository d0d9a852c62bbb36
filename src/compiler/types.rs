//! Declared types and modifiers.

use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::BitOr;

/// Names a class in every program alike: it is a hash of the class's name, in bytes so that a [`Type`] is small.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ClassId([u8; 8]);

impl ClassId {
    pub fn of(name: &str) -> Self {
        let mut hasher = DefaultHasher::new();
        name.hash(&mut hasher);
        Self(hasher.finish().to_le_bytes())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BaseType {
    /// No type was written.
    Unknown,
    Mixed,
    Void,
    Int,
    Float,
    String,
    Object,
    Mapping,
    Function,
    Buffer,
    Class(ClassId),
    Promise(Payload),
}

/// The type that a promise gives, which is never a promise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Payload {
    /// The index of a base type among [`BaseType::PLAIN`], and whether it is an array of that.
    Plain(u8, bool),
    Class(ClassId, bool),
}

impl BaseType {
    const PLAIN: [Self; 10] = {
        use BaseType::*;
        [Mixed, Unknown, Void, Int, Float, String, Object, Mapping, Function, Buffer]
    };

    pub fn name(self) -> &'static str {
        match self {
            Self::Unknown => "unknown",
            Self::Mixed => "mixed",
            Self::Void => "void",
            Self::Int => "int",
            Self::Float => "float",
            Self::String => "string",
            Self::Object => "object",
            Self::Mapping => "mapping",
            Self::Function => "function",
            Self::Buffer => "buffer",
            Self::Class(_) => "class",
            Self::Promise(_) => "promise",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::PLAIN.into_iter().find(|base| base.name() == name)
    }
}

/// A declared type. It is a hint: at run time any variable may hold any value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub base: BaseType,
    pub array: bool,
}

impl Type {
    pub const UNKNOWN: Self = Self::of(BaseType::Unknown);
    pub const MIXED: Self = Self::of(BaseType::Mixed);
    pub const VOID: Self = Self::of(BaseType::Void);
    pub const INT: Self = Self::of(BaseType::Int);
    pub const FLOAT: Self = Self::of(BaseType::Float);
    pub const STRING: Self = Self::of(BaseType::String);
    pub const OBJECT: Self = Self::of(BaseType::Object);
    pub const MAPPING: Self = Self::of(BaseType::Mapping);
    pub const FUNCTION: Self = Self::of(BaseType::Function);
    pub const BUFFER: Self = Self::of(BaseType::Buffer);
    pub const PROMISE: Self = Self::of(BaseType::Promise(Payload::Plain(0, false)));
    pub const ARRAY: Self = Self::MIXED.array_of();

    pub const fn of(base: BaseType) -> Self {
        Self { base, array: false }
    }

    pub const fn array_of(self) -> Self {
        Self { base: self.base, array: true }
    }

    /// The type of a promise that is resolved with a value of this type.
    pub fn promised(self) -> Self {
        let payload = match self.base {
            BaseType::Promise(payload) if !self.array => payload,
            BaseType::Class(id) => Payload::Class(id, self.array),
            BaseType::Promise(_) | BaseType::Void | BaseType::Unknown => Payload::Plain(0, self.array),
            base => {
                Payload::Plain(BaseType::PLAIN.iter().position(|&each| each == base).unwrap_or(0) as u8, self.array)
            }
        };
        Self::of(BaseType::Promise(payload))
    }

    /// What a promise of this type gives.
    pub fn awaited(self) -> Option<Self> {
        match self.base {
            _ if self.array => None,
            BaseType::Promise(Payload::Plain(index, array)) => {
                Some(Self { base: BaseType::PLAIN[index as usize], array })
            }
            BaseType::Promise(Payload::Class(id, array)) => Some(Self { base: BaseType::Class(id), array }),
            _ => None,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.base.name())?;
        if let Some(payload) = Self::of(self.base).awaited().filter(|&payload| payload != Self::MIXED) {
            write!(f, "<{payload}>")?;
        }
        f.write_str(if self.array { " *" } else { "" })
    }
}

/// The modifiers of a function, a variable or an `inherit` statement.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Modifiers(u8);

impl Modifiers {
    pub const NONE: Self = Self(0);
    pub const PUBLIC: Self = Self(1);
    pub const PROTECTED: Self = Self(2);
    pub const PRIVATE: Self = Self(4);
    /// Private to an ancestor: this program has no name for it.
    pub const HIDDEN: Self = Self(8);
    pub const NOSAVE: Self = Self(16);
    pub const NOMASK: Self = Self(32);
    pub const VARARGS: Self = Self(64);
    pub const ASYNC: Self = Self(128);
    /// All that say who may use a name.
    pub const ACCESS: Self = Self(Self::PUBLIC.0 | Self::RESTRICTED.0);
    /// All that keep other objects from calling a function.
    pub const RESTRICTED: Self = Self(Self::PROTECTED.0 | Self::PRIVATE.0 | Self::HIDDEN.0);

    /// Whether any of `other` is set.
    pub const fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// The keywords, in the order in which they are usually written.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        [
            (Self::PUBLIC, "public"),
            (Self::PROTECTED, "protected"),
            (Self::PRIVATE | Self::HIDDEN, "private"),
            (Self::NOSAVE, "nosave"),
            (Self::NOMASK, "nomask"),
            (Self::VARARGS, "varargs"),
            (Self::ASYNC, "async"),
        ]
        .into_iter()
        .filter_map(move |(modifier, name)| self.has(modifier).then_some(name))
    }
}

impl BitOr for Modifiers {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}
