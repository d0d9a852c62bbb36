//! A value by its type, and the questions that any value can be asked.

use super::chunk::OVERRUN;
use super::{ClosureView, Heap, MappingView};
use crate::isa::TypeSet;
use crate::{Oid, Tag, Value};

/// What a value is. Nil and a destructed object are `Int(0)`.
#[derive(Clone, Copy)]
pub enum View<'a> {
    Int(i64),
    Float(f64),
    String(&'a str),
    Array(&'a [Value]),
    Class(&'a [Value]),
    Mapping(MappingView<'a>),
    Buffer(&'a [u8]),
    Object(Oid),
    Closure(ClosureView<'a>),
    Promise,
    Reference,
}

impl Heap {
    #[inline(always)]
    pub fn view(&self, value: Value) -> View<'_> {
        let view = match value.tag() {
            Tag::Int | Tag::Nil => self.int(value).map(View::Int),
            Tag::Object => Some(self.object(value).map_or(View::Int(0), View::Object)),
            Tag::String => self.str(value).map(View::String),
            Tag::Array => self.array(value).map(View::Array).or_else(|| self.members(value).map(View::Class)),
            Tag::Mapping => self.mapping(value).map(View::Mapping),
            Tag::Closure => self.closure(value).map(View::Closure),
            Tag::Box => (self.float(value).map(View::Float))
                .or_else(|| self.int(value).map(View::Int))
                .or_else(|| self.buffer(value).map(View::Buffer)),
        };
        view.unwrap_or_else(|| if self.promise(value).is_some() { View::Promise } else { View::Reference })
    }

    /// The type of `value` as it is stored: a destructed object is still an object.
    #[inline(always)]
    pub fn stored_type(&self, value: Value) -> TypeSet {
        match value.tag() {
            Tag::Box | Tag::Array => self.node(value).value_type(),
            tag => TypeSet(1 << tag as u8),
        }
    }

    /// The type of `value` as a program sees it.
    #[inline(always)]
    pub fn type_of(&self, value: Value) -> TypeSet {
        if value.is(Tag::Object) && self.is_destructed(value) { TypeSet::SMALL_INT } else { self.stored_type(value) }
    }

    /// What LPC calls the type of `value`.
    pub fn type_name(&self, value: Value) -> &'static str {
        match self.view(value) {
            View::Int(_) => "int",
            View::Float(_) => "float",
            View::String(_) => "string",
            View::Array(_) => "array",
            View::Class(_) => "class",
            View::Mapping(_) => "mapping",
            View::Buffer(_) => "buffer",
            View::Object(_) => "object",
            View::Closure(_) => "function",
            View::Promise => "promise",
            View::Reference => "reference",
        }
    }

    /// Whether `value` is 0, nil or a destructed object: what `!` tests.
    #[inline(always)]
    pub fn is_zero(&self, value: Value) -> bool {
        value.0 | 1 == Value::NIL.0 || value.is(Tag::Object) && self.is_destructed(value)
    }

    /// Whether a branch takes `value` as true. Unlike `!`, it also takes 0.0 as false.
    #[inline(always)]
    pub fn is_true(&self, value: Value) -> bool {
        !self.is_zero(value) && self.float(value) != Some(0.0)
    }

    /// The number of elements, members, keys, characters or bytes; 0 for other types.
    #[inline(always)]
    pub fn size_of(&self, value: Value) -> usize {
        match value.tag() {
            Tag::Array | Tag::Mapping => self.node(value).len as usize + self.node(value).members as usize,
            Tag::String => self.length(value),
            _ => self.buffer(value).map_or(0, <[u8]>::len),
        }
    }

    /// `a == b`. Numbers are equal by value whatever their types, strings by content, and all else by identity.
    #[inline(always)]
    pub fn equal(&self, a: Value, b: Value) -> bool {
        if a.is(Tag::String) && b.is(Tag::String) {
            return self.same_text(a, b);
        }
        match (self.int(a), self.int(b)) {
            (Some(a), Some(b)) => a == b,
            _ if a.is(Tag::Box) || b.is(Tag::Box) => self.number(a).zip(self.number(b)).map_or(a == b, |(a, b)| a == b),
            _ => a == b,
        }
    }

    /// Eight bytes from `offset` on in a string's block, or beyond it.
    #[inline(always)]
    fn word_at(&self, string: Value, offset: usize) -> u64 {
        let offset = offset.min(OVERRUN - 8);
        // SAFETY: the region has `OVERRUN` initialised bytes after any block.
        u64::from_le(unsafe { self.text_start(self.node(string)).add(offset).cast::<u64>().read_unaligned() })
    }

    /// Where a string's last eight bytes start, and which bits of the word there are text. Names and paths differ
    /// most at their ends.
    #[inline(always)]
    fn tail(&self, string: Value) -> (usize, u64) {
        let len = self.node(string).len;
        (len.saturating_sub(8) as usize, u64::MAX.unbounded_shr(64 - 8 * len.min(8)))
    }

    #[inline(always)]
    fn same_text(&self, a: Value, b: Value) -> bool {
        let (len, (offset, mask)) = (self.node(a).len, self.tail(a));
        u64::from(self.node(b).len ^ len) | (self.word_at(a, offset) ^ self.word_at(b, offset)) & mask == 0
            && (len <= 8 || a == b || {
                self.charge_reading(len as usize);
                self.str(a) == self.str(b)
            })
    }

    /// Whether `a` and `b` are the same key of a mapping: equal, and of one type.
    #[inline(always)]
    pub fn same(&self, a: Value, b: Value) -> bool {
        if a == b {
            true
        } else if a.is(Tag::String) {
            b.is(Tag::String) && self.same_text(a, b)
        } else if a.is(Tag::Box) {
            self.stored_type(a) == self.stored_type(b) && self.equal(a, b)
        } else {
            self.is_zero(a) && self.is_zero(b)
        }
    }

    /// The index of the first of `elements` that is [the same](Heap::same) as `wanted`.
    #[inline(always)]
    pub fn find(&self, elements: &[Value], wanted: Value) -> Option<usize> {
        if wanted.is(Tag::String) { self.find_text(elements, wanted) } else { self.find_other(elements, wanted) }
    }

    #[inline(always)]
    fn find_text(&self, elements: &[Value], wanted: Value) -> Option<usize> {
        let (offset, mask) = self.tail(wanted);
        let word = self.word_at(wanted, offset);
        let is_like = |each: Value| each.is(Tag::String) && (self.word_at(each, offset) ^ word) & mask == 0;
        let first = elements.iter().position(|&each| is_like(each))?;
        if elements[first] == wanted || self.is_copy(elements[first], wanted) {
            return Some(first);
        }
        self.find_text_among_likes(&elements[first + 1..], wanted).map(|at| first + 1 + at)
    }

    /// For strings that end alike, as lines of a log do. Sifting a chunk without branching on the text lets its
    /// cache misses overlap.
    #[inline(never)]
    fn find_text_among_likes(&self, elements: &[Value], wanted: Value) -> Option<usize> {
        const CHUNK: usize = u32::BITS as usize;
        let (offset, mask) = self.tail(wanted);
        let ends = |text: Value| [self.word_at(text, 0) & mask, self.word_at(text, offset) & mask];
        let [head, tail] = ends(wanted);
        let is_like = |each: Value| each.is(Tag::String) && (ends(each)[0] ^ head) | (ends(each)[1] ^ tail) == 0;
        elements.chunks(CHUNK).enumerate().find_map(|(index, chunk)| {
            let likes = chunk.iter().rfold(0, |likes, &each| likes << 1 | u32::from(is_like(each)));
            let found = (0..chunk.len()).find(|&at| likes >> at & 1 != 0 && self.is_copy(chunk[at], wanted));
            found.map(|at| index * CHUNK + at)
        })
    }

    /// [`Heap::same_text`], kept out of a loop that seldom needs it.
    #[inline(never)]
    fn is_copy(&self, a: Value, b: Value) -> bool {
        self.same_text(a, b)
    }

    #[inline(never)]
    fn find_other(&self, elements: &[Value], wanted: Value) -> Option<usize> {
        if wanted.is(Tag::Box) || self.is_zero(wanted) {
            return elements.iter().position(|&each| self.same(each, wanted));
        }
        // Whole chunks are compared at once.
        let passed =
            elements.chunks_exact(8).take_while(|chunk| !chunk.iter().fold(false, |hit, &e| hit | (e == wanted)));
        let start = passed.count() * 8;
        elements[start..].iter().position(|&each| each == wanted).map(|at| start + at)
    }
}
