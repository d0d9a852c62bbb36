//! Entries of the IVT, and the arguments that they are given.

use core::ops::Index;

use crate::{Error, Heap, Machine, MappingView, Oid, Result, Value, View};

/// What a syscall may do. Native code trusts this, so declare the weakest that is true.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effects {
    /// As `Pure`, and the same strings and ints always give the same result, so it may be worked out in advance.
    Constant,
    /// It makes values and may use the host's state, but never looks at frames (so not at `current_oid`), changes
    /// no existing value, variable or MOI node, runs no LPC, and does not wait.
    Pure,
    /// As `Pure`, but it may look at frames.
    ReadsFrames,
    /// As `Pure`, but it may change the entries of mappings.
    WritesMappings,
    /// Anything at all.
    Any,
}

/// The arguments stay valid throughout. The result needs no counting: any valid value will do.
pub type SyscallFn = fn(&mut Machine, &Args<'_>) -> Result<Value>;

/// An entry of the IVT.
#[derive(Clone, Copy)]
pub struct Syscall {
    pub name: &'static str,
    pub function: SyscallFn,
    pub effects: Effects,
}

/// A syscall's arguments. There can be any number of any type, whatever the compiler checked; a missing one is nil.
/// Taking a string, an array or a buffer charges fuel for one quick pass over it.
pub struct Args<'a> {
    pub values: &'a [Value],
    /// The syscall's name, for errors.
    pub name: &'static str,
}

impl Index<usize> for Args<'_> {
    type Output = Value;

    #[inline(always)]
    fn index(&self, index: usize) -> &Value {
        self.values.get(index).unwrap_or(&Value::NIL)
    }
}

macro_rules! typed {
    ($($method:ident -> $type:ty, $expected:literal $(, $bytes:expr)?;)*) => {$(
        #[doc = concat!("Argument `index` as ", $expected, ", or the error that it is something else.")]
        #[inline(always)]
        #[allow(clippy::needless_lifetimes)]
        pub fn $method<'h>(&self, heap: &'h Heap, index: usize) -> Result<$type> {
            let found = heap.$method(self[index]).ok_or_else(|| self.bad(heap, index, $expected));
            found$(.inspect(|&found| heap.charge_reading($bytes(found))))?
        }
    )*};
}

impl<'a> Args<'a> {
    typed! {
        int -> i64, "int";
        number -> f64, "int or float";
        str -> &'h str, "string", str::len;
        array -> &'h [Value], "array", size_of_val;
        members -> &'h [Value], "class";
        mapping -> MappingView<'h>, "mapping";
        buffer -> &'h [u8], "buffer", size_of_val;
        object -> Oid, "object";
    }

    /// Whether argument `index` was given.
    #[inline(always)]
    pub fn has(&self, index: usize) -> bool {
        index < self.values.len()
    }

    /// The arguments from `index` on.
    #[inline(always)]
    pub fn rest(&self, index: usize) -> &'a [Value] {
        self.values.get(index..).unwrap_or_default()
    }

    /// The error that argument `index` is not what was `expected`.
    #[cold]
    pub fn bad(&self, heap: &Heap, index: usize, expected: &str) -> Error {
        bad_argument(heap, format_args!("{} to {}()", index + 1, self.name), expected, self[index])
    }
}

#[cold]
pub(crate) fn bad_argument(heap: &Heap, place: core::fmt::Arguments<'_>, expected: &str, got: Value) -> Error {
    let got = match heap.view(got) {
        View::Int(n) => alloc::format!("{n}"),
        View::Float(x) => alloc::format!("{x:.6}"),
        View::String(text) if text.len() <= 80 => alloc::format!("\"{text}\""),
        _ => heap.type_name(got).into(),
    };
    Error::line(format_args!("Bad argument {place}\nExpected: {expected} Got: {got}."))
}
