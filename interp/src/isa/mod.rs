//! The instruction set, and blueprints as plain data: what a compiler gives to the machine.
//!
//! Nothing here touches a heap, so code can be assembled, verified and listed without a machine.

mod assembler;
mod code;
mod intrinsic;
mod listing;
mod opcode;
mod verify;

pub use assembler::{Assembler, Label, SwitchLabels, TooLarge};
pub use code::{Access, Assembly, Code, Constant, Function, Handler, Line, Slot, SwitchTable, name_hash};
pub use intrinsic::{Intrinsic, TypeSet};
pub use listing::Listing;
pub use opcode::{Instruction, Opcode, Operand, Operator, Origin, Reg, SPREAD};
pub use verify::{Loop, VerifyError, loops, verify};
