//! The conversions of the standard library's types, and of handles.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, Hash};

use hauki_interp::{Machine, Value as Raw};

use super::{FromLpc, IntoLpc, Reader, to_values};
use crate::vm::handles::{Callee, Handle};
use crate::{Error, Function, Object, Result};

/// Bytes that are an LPC `buffer`. A bare `Vec<u8>` is an array of ints.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Buffer(pub Vec<u8>);

/// Implements `IntoLpc` for a type that has one LPC type.
macro_rules! into_lpc {
    ($($type:ty as $lpc:literal: |$this:ident, $vm:pat_param| $make:expr;)*) => {$(
        impl IntoLpc for $type {
            fn lpc_type() -> String {
                $lpc.into()
            }

            #[inline]
            fn to_value(&self, $vm: &mut Machine) -> Result<Raw> {
                let $this = self;
                $make
            }
        }
    )*};
}

macro_rules! from_lpc {
    ($($type:ty as $lpc:literal: |$reader:pat_param, $value:pat_param| $read:expr;)*) => {$(
        impl FromLpc for $type {
            fn lpc_types() -> String {
                $lpc.into()
            }

            #[inline]
            fn from_value($reader: Reader, $value: Raw) -> Result<Self> {
                $read
            }
        }
    )*};
}

macro_rules! integers {
    ($($type:ty)*) => {$(
        into_lpc!($type as "int": |n, vm| int(vm, *n););
        from_lpc!($type as "int": |reader, value| {
            let n = reader.vm.int(value).or(reader.vm.is_zero(value).then_some(0));
            n.and_then(|n| n.try_into().ok()).ok_or_else(|| reader.mismatch(stringify!($type), value))
        };);
    )*};
}

integers!(i8 i16 i32 i64 isize u8 u16 u32 u64 usize);

#[inline(always)]
pub(super) fn int<N: TryInto<i64> + Copy + std::fmt::Display>(vm: &Machine, n: N) -> Result<Raw> {
    n.try_into().map(|n| vm.new_int(n)).map_err(|_| Error::Conversion(format!("{n} does not fit in an LPC int")))
}

into_lpc! {
    bool as "int": |truth, _| Ok((*truth).into());
    f64 as "float": |x, vm| Ok(vm.new_float(*x));
    f32 as "float": |x, vm| Ok(vm.new_float((*x).into()));
    str as "string": |text, vm| Ok(vm.new_string(text)?);
    String as "string": |text, vm| Ok(vm.new_string(text)?);
    Buffer as "buffer": |bytes, vm| Ok(vm.new_buffer(&bytes.0)?);
    Object as "object": |object, vm| Ok(vm.keep(vm.valid_handle(object.live_in(vm)?)));
    Function as "function": |function, vm| match &function.0 {
        Callee::Closure(closure) => Ok(vm.keep(closure.value_in(vm)?)),
        Callee::Named(..) => Err(Error::Conversion("only a function pointer that LPC made can be passed to it".into())),
    };
}

from_lpc! {
    () as "mixed": |_, _| Ok(());
    bool as "int": |reader, value| i64::from_value(reader, value).map(|n| n != 0);
    f64 as "float|int": |reader, value| reader.vm.number(value).ok_or_else(|| reader.mismatch("a number", value));
    f32 as "float|int": |reader, value| f64::from_value(reader, value).map(|x| x as f32);
    String as "string": |reader, value| reader.text(value).map(str::to_owned);
    Buffer as "buffer": |reader, value| reader.bytes(value).map(|bytes| Self(bytes.to_vec()));
    Object as "object": |reader, value| match reader.vm.object(value) {
        Some(oid) => Ok(Self::new(reader.vm, oid)),
        None => Err(reader.mismatch("an object", value)),
    };
    Function as "function": |reader, value| match reader.vm.closure(value) {
        Some(_) => Ok(Self(Callee::Closure(Handle::new(reader.vm, value)))),
        None => Err(reader.mismatch("a function", value)),
    };
}

impl<T: IntoLpc + ?Sized> IntoLpc for &T {
    fn lpc_type() -> String {
        T::lpc_type()
    }

    #[inline(always)]
    fn to_value(&self, vm: &mut Machine) -> Result<Raw> {
        T::to_value(self, vm)
    }
}

impl<T: IntoLpc> IntoLpc for Option<T> {
    fn lpc_type() -> String {
        T::lpc_type()
    }

    fn to_value(&self, vm: &mut Machine) -> Result<Raw> {
        self.as_ref().map_or(Ok(Raw::NIL), |some| some.to_value(vm))
    }
}

impl<T: FromLpc> FromLpc for Option<T> {
    const IS_OPTIONAL: bool = true;

    fn lpc_types() -> String {
        T::lpc_types()
    }

    fn from_value(reader: Reader, value: Raw) -> Result<Self> {
        match value {
            Raw::NIL => Ok(None),
            _ if reader.vm.is_zero(value) => Ok(T::from_value(reader, value).ok()),
            _ => T::from_value(reader, value).map(Some),
        }
    }
}

/// The type of an array of any of `types`. LPC has none for an array of arrays.
fn arrays_of(types: &str) -> String {
    if types.contains('*') { "mixed *".into() } else { types.replace('|', " *|") + " *" }
}

macro_rules! sequences {
    ($([$($generics:tt)*] $type:ty),*) => {$(
        impl<T: IntoLpc, $($generics)*> IntoLpc for $type {
            fn lpc_type() -> String {
                arrays_of(&T::lpc_type())
            }

            fn to_value(&self, vm: &mut Machine) -> Result<Raw> {
                let elements = to_values(vm, self)?;
                Ok(vm.new_array(&elements)?)
            }
        }
    )*};
}

sequences!([] [T], [] Vec<T>, [const N: usize] [T; N]);

impl<T: FromLpc> FromLpc for Vec<T> {
    fn lpc_types() -> String {
        arrays_of(&T::lpc_types())
    }

    fn from_value(reader: Reader, value: Raw) -> Result<Self> {
        elements(reader, reader.vm.array(value).ok_or_else(|| reader.mismatch("an array", value))?)
    }
}

pub(super) fn elements<T: FromLpc>(reader: Reader, values: &[Raw]) -> Result<Vec<T>> {
    let reader = reader.inside(values.len())?;
    values.iter().map(|&value| T::from_value(reader, value)).collect()
}

pub(super) fn entries<K: FromLpc, V: FromLpc, M: FromIterator<(K, V)>>(reader: Reader, value: Raw) -> Result<M> {
    let mapping = reader.vm.mapping(value).ok_or_else(|| reader.mismatch("a mapping", value))?;
    let reader = reader.inside(2 * mapping.len())?;
    mapping.iter().map(|(key, value)| Ok((K::from_value(reader, key)?, V::from_value(reader, value)?))).collect()
}

pub(super) fn mapping(
    vm: &mut Machine,
    entries: impl ExactSizeIterator<Item = (impl IntoLpc, impl IntoLpc)>,
) -> Result<Raw> {
    let mapping = vm.new_mapping(entries.len())?;
    for (key, value) in entries {
        let (key, value) = (key.to_value(vm)?, value.to_value(vm)?);
        vm.insert(mapping, key, value)?;
    }
    Ok(mapping)
}

macro_rules! maps {
    ($($type:ty, [$($extra:tt)*] where [$($bounds:tt)*];)*) => {$(
        impl<K: IntoLpc, V: IntoLpc, $($extra)*> IntoLpc for $type {
            fn lpc_type() -> String {
                "mapping".into()
            }

            fn to_value(&self, vm: &mut Machine) -> Result<Raw> {
                mapping(vm, self.iter())
            }
        }

        impl<K: FromLpc, V: FromLpc, $($extra)*> FromLpc for $type where $($bounds)* {
            fn lpc_types() -> String {
                "mapping".into()
            }

            fn from_value(reader: Reader, value: Raw) -> Result<Self> {
                entries(reader, value)
            }
        }
    )*};
}

maps! {
    HashMap<K, V, S>, [S] where [K: Eq + Hash, S: BuildHasher + Default];
    BTreeMap<K, V>, [] where [K: Ord];
}
