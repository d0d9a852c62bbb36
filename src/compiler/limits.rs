//! The limits that keep any source from overflowing the stack or hanging the compiler.
//! `docs/limits.md` lists them.

/// Bytes in one source or include file.
pub const FILE_BYTES: usize = 64 << 20;
/// Files open at once.
pub const INCLUDE_DEPTH: usize = 64;
/// `#include` and `#line` directives obeyed in one compilation.
pub const INCLUSIONS: usize = 10_000;
/// Macros being expanded at once.
pub const MACRO_DEPTH: usize = 65_535;
/// Macro calls inside each other's arguments.
pub const MACRO_ARGUMENT_DEPTH: usize = 200;
/// Tokens read from files and made by macros in one compilation.
pub const TOKENS: usize = 5_000_000;
/// A long token counts once more for each this many bytes, and so does an included file.
pub const BYTES_PER_TOKEN: usize = 32;
/// `inherit` statements in one file.
pub const PARENTS: usize = 255;
/// Programs that one inherits, directly or not. One that is inherited twice counts twice.
pub const ANCESTORS: usize = 4096;
/// Expressions and statements inside each other. Flat chains count as one level.
pub const NESTING: usize = 500;
/// The most bytes of stack that one of those levels takes, in an optimised build and in any other.
pub const STACK_PER_LEVEL: usize = if cfg!(debug_assertions) { 8 << 10 } else { 2 << 10 };
/// Local variables in scope at once, parameters of a function, and members of a class.
pub const NAMES: usize = 255;
/// Variables, and VTable entries, of one program with all that it inherits.
pub const SLOTS: usize = 65_535;
/// Errors in one compilation, after which it stops.
pub const ERRORS: usize = 20;
/// Warnings shown for one compilation.
pub const WARNINGS: usize = 50;
/// Bytes of interned text past which a compiler starts its caches afresh.
pub const CACHED_BYTES: usize = 16 << 20;
/// Files after which it does so in any case, so that the names in reloaded code do not pile up.
pub const CACHED_FILES: usize = 2000;
