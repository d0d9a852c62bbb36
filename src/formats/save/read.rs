//! The save format to values.

use hauki_interp::{Error, Heap, Result, Value};
use memchr::memchr3;

use crate::formats::check_walk;

const POWERS: [f64; 16] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];

pub struct Reader<'a> {
    heap: &'a mut Heap,
    rest: &'a str,
    /// The variable that is being read, and the number of its line.
    place: Option<(&'a str, usize)>,
    /// The elements so far of the lists that are open.
    elements: Vec<Value>,
}

impl<'a> Reader<'a> {
    pub fn new(heap: &'a mut Heap, text: &'a str, place: Option<(&'a str, usize)>) -> Self {
        heap.charge(text.len() / 8);
        Self { heap, rest: text, place, elements: Vec::new() }
    }

    /// The value that the text starts with; 0 if it starts with none.
    pub fn leading_value(mut self) -> Result<Value> {
        let is_string = self.rest.starts_with('"');
        let value = self.value(0)?;
        if is_string && !self.rest.is_empty() { Err(self.illegal("string")) } else { Ok(value) }
    }

    /// The value that is all of the text.
    pub fn whole_value(mut self) -> Result<Value> {
        let value = if self.rest.is_empty() { Value::NIL } else { self.value(0)? };
        if self.rest.trim_ascii().is_empty() { Ok(value) } else { Err(self.illegal("general")) }
    }

    fn value(&mut self, depth: usize) -> Result<Value> {
        check_walk(self.heap, depth, 0)?;
        match self.rest.as_bytes() {
            [b'"', ..] => self.string(),
            [b'(', b'{', ..] => self.list("array", "})", Heap::new_array, depth),
            [b'(', b'/', ..] => self.list("class", "/)", Heap::new_class, depth),
            [b'(', b'[', ..] => self.mapping(depth),
            [b'(', ..] => Err(self.illegal("general")),
            [b'-' | b'0'..=b'9', ..] | [b'i', b'n', b'f'] | [b'n', b'a', b'n'] => self.number(),
            [b'i', b'n', b'f', b',' | b':', ..] | [b'n', b'a', b'n', b',' | b':', ..] => self.number(),
            _ => Ok(Value::ZERO),
        }
    }

    fn string(&mut self) -> Result<Value> {
        let (mut rest, mut text) = (&self.rest[1..], String::new());
        while let Some(at) = memchr3(b'"', b'\\', b'\r', rest.as_bytes()) {
            let (plain, mut after) = (&rest[..at], rest[at + 1..].chars());
            let special = match rest.as_bytes()[at] {
                b'"' => {
                    self.rest = after.as_str();
                    return if text.is_empty() {
                        self.heap.new_string(plain)
                    } else {
                        self.heap.new_string(&(text + plain))
                    };
                }
                b'\r' => Some('\n'),
                _ => after.next(),
            };
            text.push_str(plain);
            text.extend(special);
            rest = after.as_str();
        }
        Err(self.illegal("string"))
    }

    fn number(&mut self) -> Result<Value> {
        if let Some(number) = self.short_number() {
            return Ok(number);
        }
        let sign = usize::from(self.rest.starts_with('-'));
        let is_word = ["inf", "nan"].iter().any(|word| self.rest[sign..].starts_with(word));
        let digits = self.rest.bytes().take_while(|byte| matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e'));
        let text;
        (text, self.rest) = self.rest.split_at(if is_word { sign + 3 } else { digits.count() });
        let number = match is_word || text.contains(['.', 'e']) {
            true => text.parse().ok().map(|x| self.heap.new_float(x)),
            false => text.parse().ok().map(|n| self.heap.new_int(n)),
        };
        number.ok_or_else(|| self.illegal("numeric"))
    }

    /// A number of up to 15 digits and no exponent. Its digits and the power of ten are exact floats, so their quotient
    /// is rounded correctly.
    #[inline]
    fn short_number(&mut self) -> Option<Value> {
        let text = self.rest.strip_prefix('-').unwrap_or(self.rest);
        let (mut digits, mut point, mut len) = (0_i64, None, 0);
        for byte in text.bytes() {
            match byte {
                _ if len >= POWERS.len() => return None,
                b'0'..=b'9' => digits = digits * 10 + i64::from(byte - b'0'),
                b'.' if point.is_none() && len > 0 => point = Some(len + 1),
                b',' | b':' => break,
                _ => return None,
            }
            len += 1;
        }
        let sign = if text.len() < self.rest.len() { -1 } else { 1 };
        self.rest = text.get(len..).filter(|_| len > 0)?;
        Some(match point {
            Some(point) => self.heap.new_float((digits as f64 / POWERS[len - point]).copysign(sign as f64)),
            None => self.heap.new_int(digits * sign),
        })
    }

    fn list(
        &mut self,
        kind: &str,
        close: &str,
        make: fn(&Heap, &[Value]) -> Result<Value>,
        depth: usize,
    ) -> Result<Value> {
        self.rest = &self.rest[2..];
        let start = self.elements.len();
        self.elements.reserve(32);
        while !self.skip(close) {
            let element = self.item(",", kind, depth)?;
            self.elements.push(element);
        }
        let list = make(self.heap, &self.elements[start..]);
        self.elements.truncate(start);
        list
    }

    fn mapping(&mut self, depth: usize) -> Result<Value> {
        self.rest = &self.rest[2..];
        let mapping = self.heap.new_mapping(0)?;
        while !self.skip("])") {
            let (key, value) = (self.item(":", "mapping", depth)?, self.item(",", "mapping", depth)?);
            self.heap.insert(mapping, key, value)?;
        }
        Ok(mapping)
    }

    #[inline(always)]
    fn item(&mut self, end: &str, kind: &str, depth: usize) -> Result<Value> {
        let starts_with_digit = self.rest.starts_with(|first: char| first.is_ascii_digit());
        let number = if starts_with_digit { self.short_number() } else { None };
        let value = number.map_or_else(|| self.value(depth + 1), Ok)?;
        if self.skip(end) { Ok(value) } else { Err(self.illegal(kind)) }
    }

    #[inline(always)]
    fn skip(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    #[cold]
    fn illegal(&self, kind: &str) -> Error {
        let place = self.place.map(|(name, line)| format!(" while restoring {name} (line {line})"));
        Error::new(format!("restore_object(): Illegal {kind} format{}.\n", place.unwrap_or_default()))
    }
}
