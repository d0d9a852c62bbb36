//! JSON.

use std::fmt;

use hauki_interp::{Args, Error, Heap, Machine, Result, Value, View, fail};
use serde::Serialize;
use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};

use super::check_walk;

efuns! {
    /// A value as JSON. Classes and buffers become arrays, and int keys strings. Undefined, objects, functions and
    /// floats that are not finite become null.
    "string json_encode(mixed)", Pure => json_encode;
    /// The value of JSON text. true is 1, false is 0, and null is undefined.
    "mixed json_decode(string)", Pure => json_decode;
}

fn json_encode(vm: &mut Machine, args: &Args) -> Result<Value> {
    let mut out = Vec::new();
    encode(vm, args[0], 0, &mut out)?;
    vm.new_string(&String::from_utf8_lossy(&out))
}

fn encode(heap: &Heap, value: Value, depth: usize, out: &mut Vec<u8>) -> Result<()> {
    check_walk(heap, depth, out.len())?;
    heap.charge(1);
    match heap.view(value) {
        View::Int(n) if !matches!(value.tag(), hauki_interp::Tag::Nil | hauki_interp::Tag::Object) => write(n, out),
        View::Float(x) => write(x, out),
        View::String(text) => write(text, out),
        View::Buffer(bytes) => write(bytes, out),
        View::Array(items) | View::Class(items) => {
            write_list(*b"[]", items.iter(), out, |&item, out| encode(heap, item, depth + 1, out))
        }
        View::Mapping(mapping) => write_list(*b"{}", mapping.iter(), out, |(key, value), out| {
            match heap.view(key) {
                View::String(text) => write(text, out)?,
                View::Int(n) => write(itoa::Buffer::new().format(n), out)?,
                _ => fail!("json_encode(): a key must be a string or an int, not of type {}.", heap.type_name(key)),
            }
            out.push(b':');
            encode(heap, value, depth + 1, out)
        }),
        _ => write((), out),
    }
}

fn write(value: impl Serialize, out: &mut Vec<u8>) -> Result<()> {
    serde_json::to_writer(out, &value).map_err(|error| Error::new(format!("json_encode(): {error}.\n")))
}

fn write_list<T>(
    [open, close]: [u8; 2],
    items: impl Iterator<Item = T>,
    out: &mut Vec<u8>,
    write: impl Fn(T, &mut Vec<u8>) -> Result<()>,
) -> Result<()> {
    out.push(open);
    for (index, item) in items.enumerate() {
        out.extend((index > 0).then_some(b','));
        write(item, out)?;
    }
    out.push(close);
    Ok(())
}

fn json_decode(vm: &mut Machine, args: &Args) -> Result<Value> {
    let text = args.str(vm, 0)?.trim_start_matches('\u{feff}').to_owned();
    vm.charge(text.len() / 8);
    let (mut parser, mut builder) = (serde_json::Deserializer::from_str(&text), Builder { heap: vm, refusal: None });
    let value = (&mut builder).deserialize(&mut parser).and_then(|value| parser.end().map(|()| value));
    value.map_err(|error| builder.refusal.unwrap_or_else(|| Error::new(format!("json_decode(): {error}.\n"))))
}

struct Builder<'a> {
    heap: &'a mut Heap,
    /// The heap's own error, which the parser's cannot carry.
    refusal: Option<Error>,
}

impl Builder<'_> {
    fn run<T, E: de::Error>(&mut self, step: impl FnOnce(&mut Heap) -> Result<T>) -> Result<T, E> {
        step(self.heap).map_err(|error| E::custom(self.refusal.insert(error)))
    }
}

impl<'de> DeserializeSeed<'de> for &mut Builder<'_> {
    type Value = Value;

    fn deserialize<D: de::Deserializer<'de>>(self, parser: D) -> Result<Value, D::Error> {
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Builder<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::NIL)
    }

    fn visit_bool<E>(self, truth: bool) -> Result<Value, E> {
        Ok(truth.into())
    }

    fn visit_i64<E>(self, n: i64) -> Result<Value, E> {
        Ok(self.heap.new_int(n))
    }

    fn visit_u64<E>(self, n: u64) -> Result<Value, E> {
        Ok(i64::try_from(n).map_or_else(|_| self.heap.new_float(n as f64), |n| self.heap.new_int(n)))
    }

    fn visit_f64<E>(self, x: f64) -> Result<Value, E> {
        Ok(self.heap.new_float(x))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Value, E> {
        self.run(|heap| heap.new_string(text))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let mut elements = Vec::new();
        while let Some(element) = items.next_element_seed(&mut *self)? {
            elements.push(element);
        }
        self.run(|heap| heap.new_array(&elements))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mapping = self.run(|heap| heap.new_mapping(0))?;
        while let Some(key) = entries.next_key_seed(&mut *self)? {
            let value = entries.next_value_seed(&mut *self)?;
            self.run(|heap| heap.insert(mapping, key, value))?;
        }
        Ok(mapping)
    }
}
