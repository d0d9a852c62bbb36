//! One declaration per efun feeds the type checker, the IVT and the reference page.

use hauki_interp::{Effects, SyscallFn};

/// An efun.
pub struct Declaration {
    /// In the syntax of [`Signature`](crate::compiler::Signature).
    pub signature: &'static str,
    /// The lines of its doc comment.
    pub doc: &'static [&'static str],
    pub body: Body,
}

#[derive(Clone, Copy)]
pub enum Body {
    Syscall(SyscallFn, Effects),
    /// The name of a function of `prelude.lpc`. A call with N arguments takes `NAME_N` if there is one.
    Lpc(&'static str),
}

/// The efuns of one file, under one heading of the reference page.
pub struct Family {
    pub title: &'static str,
    pub efuns: &'static [Declaration],
}

impl Declaration {
    pub fn name(&self) -> &'static str {
        name_in(self.signature)
    }
}

pub fn name_in(signature: &str) -> &str {
    let head = signature.split_once('(').map_or(signature, |(head, _)| head);
    head.rsplit([' ', '*']).next().unwrap_or(head)
}

/// Defines a family's `EFUNS`. An alias is a second entry with the same function.
///
/// ```text
/// efuns! {
///     /// What the reference page says.
///     "int strsrch(string, string|int, int = 0)", Pure => strsrch;
///     /// Written in `prelude.lpc`.
///     "mixed map(mixed, string|function, ...)", Lpc => "map";
/// }
/// ```
macro_rules! efuns {
    (@body Lpc, $function:expr) => {
        $crate::efuns::Body::Lpc($function)
    };
    (@body $effects:ident, $function:expr) => {
        $crate::efuns::Body::Syscall($function, hauki_interp::Effects::$effects)
    };
    ($($(#[doc = $doc:literal])* $signature:literal, $effects:ident => $function:expr;)*) => {
        pub(in crate::efuns) const EFUNS: &[$crate::efuns::Declaration] = &[$($crate::efuns::Declaration {
            signature: $signature,
            doc: &[$($doc),*],
            body: efuns!(@body $effects, $function),
        }),*];
    };
}
