//! Interning. Of all strings, wide ints and floats with one content, at most one is interned, so mappings, string
//! switches and call caches compare handles and never contents.

use core::hash::{BuildHasher, Hasher};

use super::Heap;
use super::arena::class_units;
use super::layout::{Kind, Node};
use super::spelling::Spelling;
use crate::{Result, Tag, Value};

#[derive(Clone, Copy, PartialEq)]
enum Content<'a> {
    Short(Spelling),
    Long(&'a str),
    Number(Kind, u64),
}

fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Heap {
    #[inline(always)]
    fn text_content<'a>(&self, text: &'a str) -> Content<'a> {
        self.spelling(text).map_or(Content::Long(text), Content::Short)
    }

    #[inline(always)]
    fn content(&self, value: Value) -> Option<Content<'_>> {
        if let Some(text) = self.str(value) {
            return Some(self.text_content(text));
        }
        if let Some(x) = self.float(value) {
            // Adding zero makes -0.0 the same key as 0.0.
            return Some(Content::Number(Kind::Float, (x + 0.0).to_bits()));
        }
        self.node_of(value, Tag::Box, Kind::Int).map(|_| Content::Number(Kind::Int, self.number_bits(value)))
    }

    #[inline(always)]
    fn hash(&self, content: Content<'_>) -> u32 {
        let mut hasher = self.hasher.build_hasher();
        match content {
            Content::Short(spelling) => return self.spellings.hash(spelling),
            Content::Long(text) => {
                self.charge_reading(text.len());
                hasher.write(text.as_bytes())
            }
            Content::Number(_, bits) => hasher.write_u64(bits),
        }
        hasher.finish() as u32
    }

    #[inline(always)]
    fn find_content(&self, content: Content<'_>, hash: u32) -> Option<Value> {
        if let Content::Short(spelling) = content
            && let Some(found) = self.spellings.get(spelling)
        {
            return Some(found);
        }
        let table = self.interned.borrow();
        for &(found, its_hash) in table.iter_hash(spread(hash)) {
            if its_hash == hash && self.content(found) == Some(content) {
                self.remember(content, found);
                return Some(found);
            }
        }
        None
    }

    #[inline(always)]
    fn remember(&self, content: Content<'_>, interned: Value) {
        if let Content::Short(spelling) = content {
            self.spellings.set(spelling, interned);
        }
    }

    /// Whether `value` is its own key: it is compared by identity, or it is interned.
    #[inline(always)]
    pub(crate) fn is_key(&self, value: Value) -> bool {
        if value.is(Tag::String) || value.is(Tag::Box) {
            return self.node(value).state & Node::INTERNED != 0;
        }
        !value.is(Tag::Nil) && !value.is(Tag::Object)
    }

    /// The one handle that stands for all values equal to `value`, or `None` if no mapping can have it as a key.
    #[inline(always)]
    pub fn find_key(&self, value: Value) -> Option<Value> {
        if self.is_key(value) { Some(value) } else { self.twin(value).or_else(|| self.find_key_slowly(value)) }
    }

    #[inline(never)]
    fn find_key_slowly(&self, value: Value) -> Option<Value> {
        let Some(content) = self.content(value) else { return Some(self.identity_key(value)) };
        self.find_content(content, self.hash(content)).inspect(|&found| self.set_twin(value, found))
    }

    /// The word of a string's block that can hold its twin, if the text leaves room for one.
    #[inline(always)]
    fn twin_slot(&self, node: Node) -> Option<*mut Value> {
        let at = (class_units(node.class) * 8).checked_sub(size_of::<Value>())? as u32;
        (node.len <= at).then(|| self.address::<u8>(node.data).wrapping_add(at as usize).cast())
    }

    #[inline(always)]
    pub(super) fn twin(&self, value: Value) -> Option<Value> {
        let node = value.is(Tag::String).then(|| self.node(value)).filter(|node| node.state & Node::TWINNED != 0)?;
        // SAFETY: the slot lies in the string's block, and `set_twin` has written it.
        self.twin_slot(node).map(|slot| unsafe { slot.read() })
    }

    /// Saves a string that is used as a key again from being hashed again.
    #[inline(always)]
    fn set_twin(&self, value: Value, twin: Value) {
        if let Some(slot) = value.is(Tag::String).then(|| self.twin_slot(self.node(value))).flatten() {
            // SAFETY: the slot lies in the string's block, beyond any slice of its text.
            unsafe { slot.write(self.retain(twin)) };
            self.edit(value, |node| node.state |= Node::TWINNED);
        }
    }

    fn identity_key(&self, value: Value) -> Value {
        if self.int(value).is_some() { Value::ZERO } else { value }
    }

    /// The one handle that stands for all values equal to `value`; `value` itself if there was none.
    /// Values are equal as mapping keys exactly if this gives the same for them.
    #[inline(always)]
    pub fn intern(&self, value: Value) -> Value {
        if self.is_key(value) { value } else { self.intern_slowly(value) }
    }

    #[inline(never)]
    fn intern_slowly(&self, value: Value) -> Value {
        if let Some(twin) = self.twin(value) {
            return twin;
        }
        let Some(content) = self.content(value) else { return self.identity_key(value) };
        let hash = self.hash(content);
        self.find_content(content, hash).inspect(|&found| self.set_twin(value, found)).unwrap_or_else(|| {
            self.interned.borrow_mut().insert_unique(spread(hash), (value, hash), |entry| spread(entry.1));
            self.edit(value, |node| node.state |= Node::INTERNED);
            self.remember(content, value);
            value
        })
    }

    /// The interned string with this text, if there is one: otherwise no mapping has it as a key.
    #[inline]
    pub fn find_symbol(&self, text: &str) -> Option<Value> {
        let content = self.text_content(text);
        self.find_content(content, self.hash(content))
    }

    /// The interned string with this text, as a temporary.
    pub fn new_symbol(&self, text: &str) -> Result<Value> {
        match self.find_symbol(text) {
            Some(symbol) => Ok(self.keep(symbol)),
            None => Ok(self.intern(self.new_string(text)?)),
        }
    }

    /// Takes a value that is being freed out of the tables that hold no count.
    #[cold]
    pub(super) fn forget(&self, dead: Value) {
        self.forget_positions(dead);
        let Some(content) = self.content(dead).filter(|_| self.is_key(dead)) else { return };
        if let Content::Short(spelling) = content {
            self.spellings.remove(spelling);
        }
        if let Ok(entry) = self.interned.borrow_mut().find_entry(spread(self.hash(content)), |each| each.0 == dead) {
            entry.remove();
        }
    }
}
