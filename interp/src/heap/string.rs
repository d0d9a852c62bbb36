//! Tag 2: strings. They are UTF-8, and change only by growing at the end while one holder has them.

use super::Heap;
use super::layout::{Kind, Node};
use crate::{Result, Tag, Value, fail};

/// Whether each byte is a whole character. CR is not, since CR LF counts as one.
#[inline(always)]
fn is_simple(text: &str) -> bool {
    text.bytes().fold(0, |odd, byte| odd | byte | u8::from(byte == b'\r') << 7) < 0x80
}

/// Some text, and whether it is known to be simple without a look.
#[derive(Clone, Copy)]
pub(crate) struct Text<'a> {
    text: &'a str,
    simple: bool,
}

impl<'a> Text<'a> {
    #[inline(always)]
    pub fn new(text: &'a str) -> Self {
        Self { text, simple: is_simple(text) }
    }

    pub fn len(self) -> usize {
        self.text.len()
    }

    #[inline(always)]
    pub fn slice(self, bytes: core::ops::Range<usize>) -> Self {
        let text = &self.text[bytes];
        Self { text, simple: self.simple || is_simple(text) }
    }
}

impl Heap {
    pub(super) fn make_empty_string(&self) -> Result<Value> {
        let empty = self.allocate::<u8>((Tag::String, Kind::String as u8 | Node::SIMPLE), (0, 0), |_| ())?;
        Ok(self.intern(empty))
    }

    #[inline(always)]
    fn check_string(&self, len: usize) -> Result<()> {
        if len > self.limits.string_bytes as usize {
            fail!("String too long: the limit is {} bytes.", self.limits.string_bytes);
        }
        self.charge(len / 64);
        Ok(())
    }

    /// The parts, one after another, with room for `spare` more bytes.
    #[inline(always)]
    pub(crate) fn make_joined(&self, parts: &[Text<'_>], spare: usize) -> Result<Value> {
        let len = parts.iter().map(|part| part.text.len()).sum();
        self.check_string(len)?;
        let simple = if parts.iter().all(|part| part.simple) { Node::SIMPLE } else { 0 };
        self.allocate((Tag::String, Kind::String as u8 | simple), (len, len + spare), |mut to: &mut [u8]| {
            for part in parts {
                let (here, rest) = to.split_at_mut(part.text.len());
                here.copy_from_slice(part.text.as_bytes());
                to = rest;
            }
        })
    }

    #[inline(always)]
    pub(crate) fn make_text(&self, text: Text<'_>) -> Result<Value> {
        match *text.text.as_bytes() {
            [] => Ok(self.retain(self.empty_string)),
            [byte] => Ok(self.retain(self.character(byte, text)?)),
            _ => self.make_joined(&[text], size_of::<Value>()),
        }
    }

    fn character(&self, byte: u8, text: Text<'_>) -> Result<Value> {
        let cell = &self.characters[usize::from(byte & 0x7f)];
        if cell.get() == Value::NIL {
            let made = self.temporary(self.make_joined(&[text], 0)?);
            cell.set(self.pin(self.intern(made)));
        }
        Ok(cell.get())
    }

    pub(crate) fn make_string(&self, text: &str) -> Result<Value> {
        self.make_text(Text::new(text))
    }

    /// Adds to a string that only the caller holds, and that is not interned.
    #[inline(always)]
    pub(crate) fn extend_string(&self, string: Value, extra: Text<'_>) -> Result<()> {
        if self.node(string).len as usize + extra.text.len() > self.limits.string_bytes as usize {
            self.check_string(usize::MAX)?;
        }
        self.extend(string, extra.text.as_bytes())?;
        if !extra.simple {
            self.edit(string, |node| node.state &= !Node::SIMPLE);
        }
        Ok(())
    }

    #[inline]
    pub fn new_string(&self, text: &str) -> Result<Value> {
        Ok(self.temporary(self.make_string(text)?))
    }

    /// A string of `part`, which is a slice of the string `whole`. Quicker than [`Heap::new_string`].
    #[inline]
    pub fn new_substring(&self, whole: Value, part: &str) -> Result<Value> {
        Ok(self.temporary(self.make_substring(whole, part)?))
    }

    #[inline(always)]
    pub(crate) fn make_substring(&self, whole: Value, part: &str) -> Result<Value> {
        let all = self.text(whole).filter(|all| all.text.as_bytes().as_ptr_range().contains(&part.as_ptr()));
        match all {
            Some(all) if all.text.len() == part.len() => Ok(self.retain(whole)),
            Some(Text { simple: true, .. }) => self.make_text(Text { text: part, simple: true }),
            _ => self.make_string(part),
        }
    }

    #[inline(always)]
    pub(crate) fn text(&self, value: Value) -> Option<Text<'_>> {
        let node = self.node_of(value, Tag::String, Kind::String)?;
        // SAFETY: a string's payload is only ever made of whole `str`s.
        let text = unsafe { core::str::from_utf8_unchecked(self.payload(node, node.len as usize)) };
        Some(Text { text, simple: node.state & Node::SIMPLE != 0 })
    }

    #[inline(always)]
    pub fn str(&self, value: Value) -> Option<&str> {
        self.text(value).map(|text| text.text)
    }

    /// Whether `value` is a string of ASCII without CR, whose positions are its byte offsets.
    #[inline(always)]
    pub fn is_simple(&self, value: Value) -> bool {
        self.text(value).is_some_and(|text| text.simple)
    }
}
