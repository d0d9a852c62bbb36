//! Calls whose arguments rule out every form of their efun that runs LPC. They go to a pure syscall, across which
//! native code keeps what it knows.

use super::text::sprintf;
use crate::compiler::Argument::{self, Int, String};

/// The IVT id of the syscall that does for this call what `efun` would.
pub fn shortcut(efun: &str, arguments: &[Argument]) -> Option<u16> {
    super::syscall_id(match (efun, arguments) {
        ("allocate", [_] | [_, Int(_) | String(_)]) => "__allocate",
        ("allocate_mapping", [_]) => "__empty_mapping",
        ("find_object", [_, Int(0)]) => "__find_loaded",
        ("implode", [_, String(_)]) => "__join",
        ("member_array", [_, _] | [_, _, _] | [_, _, _, Int(0)]) => "__first_index",
        ("sort_array", [_, Int(_)]) => "__sort_array",
        ("sprintf", [String(format), ..]) if !sprintf::describes(format) => "__format",
        _ => return None,
    })
}
