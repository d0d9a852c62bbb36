//! Values whose types are not known beforehand.

use hauki_interp::{Machine, Value as Raw, View};

use super::standard::{elements, entries, mapping};
use super::{FromLpc, IntoLpc, Reader, to_values};
use crate::{Function, Object, Result};

/// Any LPC value, copied out of the VM. Objects and functions are handles.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// The 0 of a variable that was never set, or of a missing key.
    #[default]
    Undefined,
    Int(i64),
    Float(f64),
    String(String),
    Buffer(Vec<u8>),
    Array(Vec<Value>),
    /// The members of a class instance, in order.
    Class(Vec<Value>),
    /// In the order of insertion.
    Mapping(Vec<(Value, Value)>),
    Object(Object),
    Function(Function),
}

impl IntoLpc for Value {
    fn lpc_type() -> String {
        "mixed".into()
    }

    fn to_value(&self, vm: &mut Machine) -> Result<Raw> {
        match self {
            Self::Undefined => Ok(Raw::NIL),
            Self::Int(n) => n.to_value(vm),
            Self::Float(x) => x.to_value(vm),
            Self::String(text) => text.to_value(vm),
            Self::Buffer(bytes) => Ok(vm.new_buffer(bytes)?),
            Self::Array(items) => items.to_value(vm),
            Self::Class(members) => to_values(vm, members).and_then(|members| Ok(vm.new_class(&members)?)),
            Self::Mapping(pairs) => mapping(vm, pairs.iter().map(|(key, value)| (key, value))),
            Self::Object(object) => object.to_value(vm),
            Self::Function(function) => function.to_value(vm),
        }
    }
}

impl FromLpc for Value {
    fn lpc_types() -> String {
        "mixed".into()
    }

    fn from_value(reader: Reader, value: Raw) -> Result<Self> {
        Ok(match reader.vm.view(value) {
            _ if value == Raw::NIL => Self::Undefined,
            View::Int(n) => Self::Int(n),
            View::Float(x) => Self::Float(x),
            View::String(_) => Self::String(reader.text(value)?.to_owned()),
            View::Buffer(_) => Self::Buffer(reader.bytes(value)?.to_vec()),
            View::Array(items) => Self::Array(elements(reader, items)?),
            View::Class(members) => Self::Class(elements(reader, members)?),
            View::Mapping(_) => Self::Mapping(entries(reader, value)?),
            View::Object(_) => Self::Object(Object::from_value(reader, value)?),
            View::Closure(_) => Self::Function(Function::from_value(reader, value)?),
            _ => return Err(reader.mismatch("a value that can leave the VM", value)),
        })
    }
}
