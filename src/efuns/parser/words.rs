//! Cutting a sentence into words, and the few words that the parser knows by itself.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::quality::FixedState;

/// A word or phrase, as a 64-bit digest, so that an object's names hold no strings.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Name(u64);

impl Name {
    pub fn of(text: &str) -> Self {
        Self(FixedState::default().hash_one(text))
    }

    /// Its bits in a small Bloom filter.
    pub fn bits(self) -> u128 {
        1 << (self.0 & 127) | 1 << (self.0 >> 7 & 127) | 1 << (self.0 >> 14 & 127)
    }
}

pub struct Sentence<'a> {
    typed: &'a str,
    /// The words in lower case, without punctuation, and with one space after each.
    plain: String,
    words: Vec<Word>,
}

struct Word {
    /// With the punctuation around it.
    typed: Range<usize>,
    plain: Range<usize>,
}

/// Left out of a word, without ending it.
fn is_silent(c: char) -> bool {
    c == '\'' || c.is_ascii_control()
}

fn is_letter(c: char) -> bool {
    c.is_ascii_alphanumeric() || !c.is_ascii() || matches!(c, '*' | '?' | '!' | '.' | ':')
}

impl<'a> Sentence<'a> {
    pub fn new(text: &'a str) -> Self {
        let typed = text.trim_start_matches(is_silent);
        let mut sentence = Self { typed, plain: String::with_capacity(typed.len() + 1), words: Vec::new() };
        let mut rest = typed;
        while let Some(letters) = rest.find(is_letter).map(|at| &rest[at..]) {
            let after = letters.trim_start_matches(|c| is_letter(c) || is_silent(c));
            let start = sentence.plain.len();
            let word = letters[..letters.len() - after.len()].chars().filter(|&c| !is_silent(c));
            sentence.plain.extend(word.map(|c| c.to_ascii_lowercase()));
            let next = after.trim_start_matches(|c: char| !is_letter(c) && !c.is_ascii_whitespace());
            let span = typed.len() - rest.len()..typed.len() - next.len();
            sentence.words.push(Word { typed: span, plain: start..sentence.plain.len() });
            sentence.plain.push(' ');
            rest = next;
        }
        if let Some(last) = sentence.words.last_mut() {
            last.typed.end = typed.len();
        }
        sentence
    }

    pub fn len(&self) -> usize {
        self.words.len()
    }

    /// One or more words as they are compared.
    pub fn plain(&self, words: Range<usize>) -> &str {
        &self.plain[self.words[words.start].plain.start..self.words[words.end - 1].plain.end]
    }

    /// One or more words as they were typed.
    pub fn typed(&self, words: Range<usize>) -> &'a str {
        self.typed[self.words[words.start].typed.start..self.words[words.end - 1].typed.end].trim_ascii()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Grammar {
    None,
    The,
    All,
    Of,
    Me,
    My,
    /// `a`, `an` and `any` are the first.
    Ordinal(u32),
}

impl Grammar {
    pub fn of(word: &str) -> Self {
        match word {
            "the" => Self::The,
            "all" => Self::All,
            "of" => Self::Of,
            "me" | "myself" => Self::Me,
            "my" => Self::My,
            "a" | "an" | "any" => Self::Ordinal(1),
            _ => super::numbers::ordinal(word).map_or(Self::None, Self::Ordinal),
        }
    }
}
