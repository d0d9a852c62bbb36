//! What a compiled file offers to the files that inherit it, and to the efuns that inspect it.

use std::sync::Arc;

use super::{ClassId, Modifiers, Type};

/// A compiled file, with its inheritance flattened.
#[derive(Debug)]
pub struct Program {
    /// The source file's path, with its extension.
    pub path: Arc<str>,
    /// The direct parents, in source order.
    pub inherits: Vec<Inherit>,
    /// The files that were included, in order.
    pub includes: Vec<Arc<str>>,
    /// One for each of an object's variables, by index. The parents' come first.
    pub variables: Vec<Variable>,
    /// One for each VTable entry, by index. The parents' come first.
    pub slots: Vec<Slot>,
    /// Inherited classes, then the file's own.
    pub classes: Vec<Arc<Class>>,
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
    pub returns: Type,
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
