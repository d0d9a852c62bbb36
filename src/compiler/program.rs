//! What a compiled file offers to the files that inherit it, and to the efuns that inspect it.

use std::sync::{Arc, OnceLock};

use foldhash::fast::RandomState;
use hauki_interp::isa::{self, Code};
use indexmap::IndexMap;

use super::flatten::Legacy;
use super::{ClassId, Modifiers, Type};

/// The name of the function that gives an object's variables their first values. A program in which
/// no variable has an initialiser lacks it.
pub const INITIALIZER: &str = "#init#";

/// The name in the code of every `(: expression :)` and anonymous function.
pub const ANONYMOUS: &str = "<function>";

/// A compiled file. [`Program::assembly`] flattens its inheritance.
#[derive(Debug)]
pub struct Program {
    /// The source file's path, with its extension.
    pub path: Arc<str>,
    /// The direct parents, in source order.
    pub inherits: Vec<Inherit>,
    /// How many programs it inherits, directly or not, with repeats.
    pub ancestors: usize,
    /// The files that were included, in order.
    pub includes: Vec<Arc<str>>,
    /// One for each of an object's variables, by index. The parents' come first.
    pub variables: Arc<[Variable]>,
    /// Inherited classes, then the file's own.
    pub classes: Vec<Arc<Class>>,
    /// The VTable index of [`INITIALIZER`].
    pub initializer: Option<u16>,
    /// The size of the VTable.
    pub entry_count: usize,
    /// The functions that the file defines, or is the first to declare.
    pub(super) declared: IndexMap<Arc<str>, Slot, RandomState>,
    /// The VTable entries that the file overrides or adds, by ascending index.
    pub(super) entries: Vec<(u16, isa::Function)>,
    pub(super) legacy: OnceLock<Legacy>,
}

impl Program {
    /// Its path without the extension.
    pub fn name(&self) -> &str {
        self.path.strip_suffix(".c").or(self.path.strip_suffix(".lpc")).unwrap_or(&self.path)
    }

    /// The functions that the file defines, or is the first to declare, in the order of the source.
    pub fn own_functions(&self) -> impl Iterator<Item = &Arc<Function>> {
        self.declared.values().map(|slot| &slot.function)
    }

    /// The bodies that were compiled from the file.
    pub fn own_code(&self) -> impl Iterator<Item = &Arc<Code>> {
        self.entries.iter().map(|(_, entry)| &entry.code).filter(|code| code.program == self.path)
    }
}

#[derive(Debug)]
pub struct Inherit {
    pub program: Arc<Program>,
    pub modifiers: Modifiers,
    /// Where the parent's variables start among the child's.
    pub variable_base: u32,
    /// Where the parent's slots start among the child's.
    pub slot_base: u32,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: Arc<str>,
    pub ty: Type,
    /// As this program sees them, with those of the `inherit` statements.
    pub modifiers: Modifiers,
}

/// A VTable entry: the function that runs when it is called.
#[derive(Clone, Debug)]
pub struct Slot {
    /// Its place in the VTable.
    pub index: u16,
    pub function: Arc<Function>,
    /// As this program sees them, with those of the `inherit` statements.
    pub modifiers: Modifiers,
}

/// A function's declaration, shared by every program that inherits it.
#[derive(Debug)]
pub struct Function {
    pub name: Arc<str>,
    /// The path of the program that declares it.
    pub program: Arc<str>,
    /// What a call gives: for an async function, a promise.
    pub returns: Type,
    pub is_async: bool,
    pub parameters: Vec<Parameter>,
    /// The last parameter collects the remaining arguments.
    pub collects_rest: bool,
    /// False for a prototype.
    pub defined: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Parameter {
    pub ty: Type,
    pub by_ref: bool,
    pub has_default: bool,
}

#[derive(Debug)]
pub struct Class {
    pub name: Arc<str>,
    pub id: ClassId,
    pub members: Vec<(Arc<str>, Type)>,
}
