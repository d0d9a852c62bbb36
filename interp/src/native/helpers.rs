//! The functions that native code calls.
