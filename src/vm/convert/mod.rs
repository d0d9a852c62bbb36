//! Between Rust's types and LPC's values.

mod deserialize;
mod serialize;
mod standard;
mod value;

use std::cell::Cell;

use hauki_interp::{Machine, Value as Raw};

pub use serialize::Serde;
pub use standard::Buffer;
pub use value::Value;

use crate::{Error, Result};

/// How deeply the containers that leave the VM may nest. It ends a walk round a cycle, too.
const MAX_DEPTH: usize = 128;

/// A type that can be passed to LPC. Containers are copied.
///
/// | Rust | LPC |
/// |---|---|
/// | The integers, `bool` | `int` |
/// | `f64`, `f32` | `float` |
/// | `str`, `String` | `string` |
/// | `Vec<T>`, `[T]`, `[T; N]` | array |
/// | `HashMap<K, V>`, `BTreeMap<K, V>` | `mapping` |
/// | `Option<T>` | `None` is undefined |
/// | [`Buffer`] | `buffer` |
/// | [`Object`](crate::Object), [`Function`](crate::Function) | `object`, `function` |
/// | [`Value`], [`Serde<T>`] | `mixed` |
pub trait IntoLpc {
    #[doc(hidden)]
    fn lpc_type() -> String;
    /// The result is a temporary, or held by `self`.
    #[doc(hidden)]
    fn to_value(&self, vm: &mut Machine) -> Result<Raw>;
}

/// A type that LPC's values can become: each owned type that is [`IntoLpc`], and `()`, which takes any value.
///
/// An int may stand for a float, and 0 for `None` unless the `Option` is of a number or `bool`. Nothing else is
/// converted: an int that is out of range, or a string for a number, is an [`Error::Conversion`].
pub trait FromLpc: Sized {
    #[doc(hidden)]
    const IS_OPTIONAL: bool = false;
    /// Those that it accepts, as an efun's signature lists them.
    #[doc(hidden)]
    fn lpc_types() -> String;
    #[doc(hidden)]
    fn from_value(reader: Reader, value: Raw) -> Result<Self>;
}

/// A walk through a value.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    vm: &'a Machine,
    depth: usize,
    /// The bytes that have been copied. A container that is in many places could otherwise fill the host's memory.
    copied: &'a Cell<usize>,
}

impl<'a> Reader<'a> {
    fn copy(self, bytes: usize) -> Result<()> {
        self.copied.set(self.copied.get().saturating_add(bytes));
        self.vm.charge(bytes / 64);
        if self.copied.get() > self.vm.limits().memory {
            return Err(Error::Conversion("a copy of the value would be larger than the memory limit".into()));
        }
        Ok(())
    }

    /// The reader for the elements of a container that has this many.
    fn inside(self, elements: usize) -> Result<Self> {
        if self.depth == MAX_DEPTH {
            return Err(Error::Conversion(format!("the value is cyclic, or nested more than {MAX_DEPTH} deep")));
        }
        self.copy((elements + 1) * size_of::<Value>())?;
        Ok(Self { depth: self.depth + 1, ..self })
    }

    fn text(self, value: Raw) -> Result<&'a str> {
        let text = self.vm.str(value).ok_or_else(|| self.mismatch("a string", value))?;
        self.copy(text.len()).map(|()| text)
    }

    fn bytes(self, value: Raw) -> Result<&'a [u8]> {
        let bytes = self.vm.buffer(value).ok_or_else(|| self.mismatch("a buffer", value))?;
        self.copy(bytes.len()).map(|()| bytes)
    }

    #[cold]
    fn mismatch(self, expected: &str, value: Raw) -> Error {
        Error::Conversion(match self.vm.int(value) {
            _ if value == Raw::NIL => format!("expected {expected}, but got undefined"),
            Some(n) => format!("expected {expected}, but got {n}"),
            None => format!("expected {expected}, but got a value of type {}", self.vm.type_name(value)),
        })
    }
}

#[inline(always)]
pub fn read<T: FromLpc>(vm: &Machine, value: Raw) -> Result<T> {
    T::from_value(Reader { vm, depth: 0, copied: &Cell::new(0) }, value)
}

/// The arguments of a call: `()`, one value that is [`IntoLpc`], a tuple of up to twelve, or a [`Spread`].
pub trait Arguments {
    #[doc(hidden)]
    fn with_values<T>(&self, vm: &mut Machine, call: impl FnOnce(&mut Machine, &[Raw]) -> T) -> Result<T>;
}

impl<A: IntoLpc> Arguments for A {
    #[inline(always)]
    fn with_values<T>(&self, vm: &mut Machine, call: impl FnOnce(&mut Machine, &[Raw]) -> T) -> Result<T> {
        (self,).with_values(vm, call)
    }
}

/// Arguments whose number is known only at run time.
#[derive(Clone, Copy, Debug)]
pub struct Spread<'a, A>(pub &'a [A]);

impl<A: IntoLpc> Arguments for Spread<'_, A> {
    fn with_values<T>(&self, vm: &mut Machine, call: impl FnOnce(&mut Machine, &[Raw]) -> T) -> Result<T> {
        let values = to_values(vm, self.0)?;
        Ok(call(vm, &values))
    }
}

fn to_values(vm: &mut Machine, items: &[impl IntoLpc]) -> Result<Vec<Raw>> {
    items.iter().map(|item| item.to_value(vm)).collect()
}

macro_rules! tuples {
    ($($first:ident $($A:ident)*)?) => {
        #[allow(non_snake_case)]
        impl<$($first: IntoLpc, $($A: IntoLpc),*)?> Arguments for ($($first, $($A),*)?) {
            #[inline(always)]
            fn with_values<T>(&self, vm: &mut Machine, call: impl FnOnce(&mut Machine, &[Raw]) -> T) -> Result<T> {
                let ($($first, $($A),*)?) = self;
                let values = [$($first.to_value(vm)?, $($A.to_value(vm)?),*)?];
                Ok(call(vm, &values))
            }
        }
        $(tuples!($($A)*);)?
    };
}

tuples!(A B C D E F G H I J K L);
