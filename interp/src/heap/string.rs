//! Tag 2: strings. They are UTF-8, and change only while one holder has them.

use core::ops::Range;

use super::Heap;
use super::chunk::CHUNK;
use super::layout::{Kind, Node};
use crate::{Error, Result, Tag, Value};

/// Whether each byte is a whole character. CR is not, since CR LF counts as one.
#[inline(never)]
fn is_simple(text: &str) -> bool {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    // Among ASCII bytes, only a CR makes the subtraction borrow.
    let odd = |word: &[u8; 8]| {
        let word = u64::from_le_bytes(*word);
        word | (word ^ (ONES * u64::from(b'\r'))).wrapping_sub(ONES)
    };
    match text.as_bytes().last_chunk() {
        Some(last) => {
            text.as_bytes().as_chunks().0.iter().fold(odd(last), |all, word| all | odd(word)) & ONES << 7 == 0
        }
        None => text.bytes().all(|byte| byte.is_ascii() && byte != b'\r'),
    }
}

/// Some text, and whether each of its bytes is a character, so that a string can be made of it without a look.
#[derive(Clone, Copy)]
pub struct Text<'a> {
    text: &'a str,
    simple: bool,
}

impl<'a> Text<'a> {
    #[inline(always)]
    pub fn new(text: &'a str) -> Self {
        Self { text, simple: is_simple(text) }
    }

    #[inline(always)]
    pub fn decimal(n: i64, buffer: &'a mut itoa::Buffer) -> Self {
        Self { text: buffer.format(n), simple: true }
    }

    #[inline(always)]
    pub fn as_str(self) -> &'a str {
        self.text
    }

    #[inline(always)]
    pub(super) fn is_simple(self) -> bool {
        self.simple
    }

    #[inline(always)]
    pub(crate) fn len(self) -> usize {
        self.text.len()
    }

    #[inline(always)]
    pub fn slice(self, bytes: Range<usize>) -> Self {
        if !self.simple {
            return Self::new(&self.text[bytes]);
        }
        // SAFETY: any part of ASCII is UTF-8.
        Self { text: unsafe { core::str::from_utf8_unchecked(&self.text.as_bytes()[bytes]) }, simple: true }
    }

    /// `part`, which is quickest if it is a slice of this text.
    #[inline(always)]
    pub fn part(self, part: &'a str) -> Self {
        let is_inside = part.as_ptr().addr().wrapping_sub(self.text.as_ptr().addr()) < self.len();
        Self { text: part, simple: self.simple && is_inside || is_simple(part) }
    }
}

#[inline(always)]
fn string_state(simple: bool) -> (Tag, u8) {
    (Tag::String, Kind::String as u8 | if simple { Node::SIMPLE } else { 0 })
}

impl Heap {
    pub(super) fn make_empty_string(&self) -> Result<Value> {
        let empty = self.allocate::<u8>((Tag::String, Kind::String as u8 | Node::SIMPLE), (0, 0), |_| ())?;
        Ok(self.intern(empty))
    }

    #[inline(always)]
    pub(super) fn check_string(&self, len: usize) -> Result<()> {
        if len > self.limits.string_bytes as usize { Err(self.too_long()) } else { Ok(()) }
    }

    #[cold]
    fn too_long(&self) -> Error {
        Error::line(format_args!("String too long: the limit is {} bytes.", self.limits.string_bytes))
    }

    /// The parts, one after another, with room for `spare` more bytes. It is never shared.
    #[inline(always)]
    pub(crate) fn make_joined(&self, parts: &[Text<'_>], spare: usize) -> Result<Value> {
        let (len, simple) =
            parts.iter().fold((0, true), |(len, simple), part| (len + part.len(), simple & part.simple));
        self.check_string(len)?;
        self.charge(len / 64);
        self.allocate(string_state(simple), (len, len + spare + CHUNK), |block: &mut [u8]| {
            let mut to = block.as_mut_ptr();
            for part in parts {
                // SAFETY: the block is fresh, and a chunk longer than the parts.
                unsafe { self.copy_text(part.text, to) };
                to = to.wrapping_add(part.len());
            }
        })
    }

    #[inline(always)]
    pub(crate) fn make_text(&self, text: Text<'_>) -> Result<Value> {
        let Some(spelling) = self.spelling(text.text) else { return self.make_joined(&[text], 0) };
        if let Some(interned) = self.spellings.get(spelling) {
            return Ok(self.retain(interned));
        }
        if text.len() < 2 {
            return self.make_tiny(text);
        }
        self.check_string(text.len())?;
        // The third word is for a twin.
        self.allocate(string_state(text.simple), (text.len(), 3), |to| to[..2].copy_from_slice(&spelling.words()))
    }

    /// The empty string and those of one byte are always shared.
    #[cold]
    fn make_tiny(&self, text: Text<'_>) -> Result<Value> {
        let mut shared = self.empty_string;
        if let Some(byte) = text.text.bytes().next() {
            // SAFETY: the header lies in the region, and nothing else refers to this field of it meanwhile.
            let cell =
                core::cell::Cell::from_mut(unsafe { &mut (*self.header()).characters[usize::from(byte & 0x7f)] });
            if cell.get() == Value::NIL {
                cell.set(self.pin(self.intern(self.temporary(self.make_joined(&[text], 0)?))));
            }
            shared = cell.get();
        }
        self.spelling(text.text).into_iter().for_each(|spelling| self.spellings.set(spelling, shared));
        Ok(self.retain(shared))
    }

    pub(crate) fn make_string(&self, text: &str) -> Result<Value> {
        self.make_text(Text::new(text))
    }

    /// Adds to a string that only the caller holds, and that is not interned.
    #[inline(always)]
    pub(crate) fn extend_string(&self, string: Value, extra: Text<'_>) -> Result<()> {
        self.check_string(self.node(string).len as usize + extra.len())?;
        let end = self.lengthen(string, extra.len(), CHUNK)?;
        // SAFETY: `lengthen` has made room, and `extra` is part of some other value.
        unsafe { self.copy_text(extra.text, end) };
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
        match self.text(whole) {
            Some(all) if core::ptr::eq(all.text, part) => Ok(whole),
            Some(all) => Ok(self.temporary(self.make_text(all.part(part))?)),
            None => self.new_string(part),
        }
    }

    /// `string` with the ASCII letters among its first `bytes` in upper or lower case.
    #[inline(always)]
    pub fn new_recased(&self, string: Value, bytes: usize, upper: bool) -> Result<Value> {
        let (Some(all), low) = (self.text(string), if upper { b'a' } else { b'A' }) else { return Ok(string) };
        let recase = |byte: u8| byte ^ u8::from(byte.wrapping_sub(low) < 26) << 5;
        let start = &all.text[..all.text.floor_char_boundary(bytes)];
        self.charge(start.len() / 64);
        let Some(stored) = self.stored(start).filter(|stored| stored.has_any(low, low + 25)) else { return Ok(string) };
        let copy = self.make_joined(&[all], 0)?;
        let to = self.address::<u8>(self.node(copy).data);
        // SAFETY: the copy is new, and has a chunk to spare. Changing the case of ASCII keeps it UTF-8.
        unsafe {
            if start.len() < all.len() {
                start.bytes().enumerate().for_each(|(at, byte)| to.add(at).write(recase(byte)));
            } else {
                for at in (0..start.len()).step_by(CHUNK) {
                    let mut chunk = stored.chunk(at);
                    chunk.iter_mut().for_each(|byte| *byte = recase(*byte));
                    to.add(at).cast::<[u8; CHUNK]>().write_unaligned(chunk);
                }
            }
        }
        Ok(self.temporary(copy))
    }

    #[inline(always)]
    pub fn text(&self, value: Value) -> Option<Text<'_>> {
        let node = self.node_of(value, Tag::String, Kind::String)?;
        // SAFETY: a string's payload is only ever made of whole `str`s, and stays as it is while `self` is borrowed.
        let text = unsafe {
            core::str::from_utf8_unchecked(core::slice::from_raw_parts(self.text_start(node), node.len as usize))
        };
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
