//! From the VM's heap straight into serde's data model.

use hauki_interp::{MappingView, Value as Raw, View};
use serde::de::value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, Deserializer, IntoDeserializer, Visitor};

use super::{FromLpc, Reader, Serde};
use crate::{Error, Result};

impl<T: DeserializeOwned> FromLpc for Serde<T> {
    fn lpc_types() -> String {
        "mixed".into()
    }

    fn from_value(reader: Reader, value: Raw) -> Result<Self> {
        T::deserialize(Node { reader, value }).map(Self)
    }
}

impl de::Error for Error {
    fn custom<T: std::fmt::Display>(message: T) -> Self {
        Self::Conversion(message.to_string())
    }
}

#[derive(Clone, Copy)]
struct Node<'a> {
    reader: Reader<'a>,
    value: Raw,
}

impl<'a> Node<'a> {
    fn entries(
        self,
        mapping: MappingView<'a>,
    ) -> Result<MapDeserializer<'a, impl Iterator<Item = (Self, Self)>, Error>> {
        let reader = self.reader.inside(2 * mapping.len())?;
        let node = move |value| Self { reader, value };
        Ok(MapDeserializer::new(mapping.iter().map(move |(key, value)| (node(key), node(value)))))
    }
}

impl<'a> IntoDeserializer<'a, Error> for Node<'a> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

/// Where a number is wanted, undefined is 0.
macro_rules! numbers {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
            if self.value == Raw::NIL { visitor.visit_i64(0) } else { self.deserialize_any(visitor) }
        }
    )*};
}

impl<'a> Deserializer<'a> for Node<'a> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        let Self { reader, value } = self;
        match reader.vm.view(value) {
            _ if value == Raw::NIL => visitor.visit_unit(),
            View::Int(n) => visitor.visit_i64(n),
            View::Float(x) => visitor.visit_f64(x),
            View::String(_) => visitor.visit_borrowed_str(reader.text(value)?),
            View::Buffer(_) => visitor.visit_borrowed_bytes(reader.bytes(value)?),
            View::Array(items) | View::Class(items) => {
                let reader = reader.inside(items.len())?;
                SeqDeserializer::new(items.iter().map(|&value| Self { reader, value })).deserialize_any(visitor)
            }
            View::Mapping(mapping) => self.entries(mapping)?.deserialize_any(visitor),
            _ => Err(reader.mismatch("plain data", value)),
        }
    }

    fn deserialize_bool<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_bool(bool::from_value(self.reader, self.value)?)
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        if self.value == Raw::NIL { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_unit<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        if self.reader.vm.is_zero(self.value) { visitor.visit_unit() } else { self.deserialize_any(visitor) }
    }

    fn deserialize_newtype_struct<V: Visitor<'a>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'a>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value> {
        match self.reader.vm.view(self.value) {
            View::String(variant) => visitor.visit_enum(variant.into_deserializer()),
            View::Mapping(mapping) if mapping.len() == 1 => {
                visitor.visit_enum(MapAccessDeserializer::new(self.entries(mapping)?))
            }
            _ => Err(self.reader.mismatch("a variant's name, or a mapping with that as its one key", self.value)),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    numbers!(deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128 deserialize_f32);
    numbers!(deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128 deserialize_f64);

    serde::forward_to_deserialize_any! {
        <W: Visitor<'a>>
        char str string bytes byte_buf unit_struct seq tuple tuple_struct map struct identifier
    }
}
