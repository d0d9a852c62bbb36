//! From serde's data model straight into the VM's heap.

use hauki_interp::{Machine, Value as Raw};
use serde::ser::{self, Serialize};

use super::IntoLpc;
use super::standard::int;
use crate::{Error, Result};

/// Passes any serde type, in the shape that it has in JSON: a struct is a mapping with its fields' names as keys, and
/// `None` is undefined. Unlike in JSON, keys keep their types and bytes are a buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Serde<T>(pub T);

impl<T: Serialize> IntoLpc for Serde<T> {
    fn lpc_type() -> String {
        "mixed".into()
    }

    fn to_value(&self, vm: &mut Machine) -> Result<Raw> {
        self.0.serialize(Writer(vm))
    }
}

impl ser::Error for Error {
    fn custom<T: std::fmt::Display>(message: T) -> Self {
        Self::Conversion(message.to_string())
    }
}

struct Writer<'a>(&'a mut Machine);

/// An array's elements, or a mapping's keys and values in turn.
struct Container<'a> {
    vm: &'a mut Machine,
    values: Vec<Raw>,
    /// The variant that it is the content of.
    variant: Option<&'static str>,
}

impl<'a> Writer<'a> {
    fn open(self, room: usize, variant: Option<&'static str>) -> Result<Container<'a>> {
        Ok(Container { vm: self.0, values: Vec::with_capacity(room), variant })
    }
}

impl Container<'_> {
    fn push(&mut self, value: &(impl Serialize + ?Sized)) -> Result<()> {
        self.values.push(value.serialize(Writer(self.vm))?);
        Ok(())
    }

    fn field(&mut self, name: &str, value: &(impl Serialize + ?Sized)) -> Result<()> {
        self.values.push(self.vm.new_symbol(name)?);
        self.push(value)
    }

    fn array(self) -> Result<Raw> {
        let array = self.vm.new_array(&self.values)?;
        tagged(self.vm, self.variant, array)
    }

    fn mapping(self) -> Result<Raw> {
        let mapping = self.vm.new_mapping(self.values.len() / 2)?;
        self.values.as_chunks().0.iter().try_for_each(|&[key, value]| self.vm.insert(mapping, key, value))?;
        tagged(self.vm, self.variant, mapping)
    }
}

fn tagged(vm: &mut Machine, variant: Option<&str>, content: Raw) -> Result<Raw> {
    let Some(variant) = variant else { return Ok(content) };
    Container { values: vec![vm.new_symbol(variant)?, content], vm, variant: None }.mapping()
}

macro_rules! plain {
    ($($method:ident: $type:ty),*) => {$(
        fn $method(self, value: $type) -> Result<Raw> {
            value.to_value(self.0)
        }
    )*};
}

impl<'a> ser::Serializer for Writer<'a> {
    type Ok = Raw;
    type Error = Error;
    type SerializeSeq = Container<'a>;
    type SerializeTuple = Container<'a>;
    type SerializeTupleStruct = Container<'a>;
    type SerializeTupleVariant = Container<'a>;
    type SerializeMap = Container<'a>;
    type SerializeStruct = Container<'a>;
    type SerializeStructVariant = Container<'a>;

    plain!(serialize_i8: i8, serialize_i16: i16, serialize_i32: i32, serialize_i64: i64);
    plain!(serialize_u8: u8, serialize_u16: u16, serialize_u32: u32, serialize_u64: u64);
    plain!(serialize_bool: bool, serialize_f32: f32, serialize_f64: f64, serialize_str: &str);

    fn serialize_i128(self, n: i128) -> Result<Raw> {
        int(self.0, n)
    }

    fn serialize_u128(self, n: u128) -> Result<Raw> {
        int(self.0, n)
    }

    fn serialize_char(self, character: char) -> Result<Raw> {
        self.serialize_str(character.encode_utf8(&mut [0; 4]))
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Result<Raw> {
        Ok(self.0.new_buffer(bytes)?)
    }

    fn serialize_none(self) -> Result<Raw> {
        Ok(Raw::NIL)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<Raw> {
        value.serialize(self)
    }

    fn serialize_unit(self) -> Result<Raw> {
        Ok(Raw::NIL)
    }

    fn serialize_unit_struct(self, _: &str) -> Result<Raw> {
        Ok(Raw::NIL)
    }

    fn serialize_unit_variant(self, _: &str, _: u32, variant: &str) -> Result<Raw> {
        Ok(self.0.new_symbol(variant)?)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Result<Raw> {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        _: u32,
        variant: &str,
        value: &T,
    ) -> Result<Raw> {
        let content = value.serialize(Writer(self.0))?;
        tagged(self.0, Some(variant), content)
    }

    fn serialize_seq(self, len: Option<usize>) -> Result<Container<'a>> {
        self.open(len.unwrap_or(0), None)
    }

    fn serialize_tuple(self, len: usize) -> Result<Container<'a>> {
        self.open(len, None)
    }

    fn serialize_tuple_struct(self, _: &str, len: usize) -> Result<Container<'a>> {
        self.open(len, None)
    }

    fn serialize_tuple_variant(self, _: &str, _: u32, variant: &'static str, len: usize) -> Result<Container<'a>> {
        self.open(len, Some(variant))
    }

    fn serialize_map(self, len: Option<usize>) -> Result<Container<'a>> {
        self.open(2 * len.unwrap_or(0), None)
    }

    fn serialize_struct(self, _: &str, len: usize) -> Result<Container<'a>> {
        self.open(2 * len, None)
    }

    fn serialize_struct_variant(self, _: &str, _: u32, variant: &'static str, len: usize) -> Result<Container<'a>> {
        self.open(2 * len, Some(variant))
    }
}

macro_rules! containers {
    ($($trait:ident => $end:ident: $($method:ident($($name:ident)?) => $add:ident),*;)*) => {$(
        impl ser::$trait for Container<'_> {
            type Ok = Raw;
            type Error = Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $($name: &'static str,)? value: &T) -> Result<()> {
                self.$add($($name,)? value)
            })*

            fn end(self) -> Result<Raw> {
                self.$end()
            }
        }
    )*};
}

containers! {
    SerializeSeq => array: serialize_element() => push;
    SerializeTuple => array: serialize_element() => push;
    SerializeTupleStruct => array: serialize_field() => push;
    SerializeTupleVariant => array: serialize_field() => push;
    SerializeMap => mapping: serialize_key() => push, serialize_value() => push;
    SerializeStruct => mapping: serialize_field(name) => field;
    SerializeStructVariant => mapping: serialize_field(name) => field;
}
