//! Finding one string in another.

use memchr::{memchr, memmem};

/// Up to this many bytes, trying each place of the first byte is quicker than setting up a searcher.
const SHORT: usize = 96;

/// The byte offset of the first `needle` in `text`.
#[inline(always)]
pub fn find(text: &str, needle: &str) -> Option<usize> {
    let (text, needle) = (text.as_bytes(), needle.as_bytes());
    match *needle {
        [] => Some(0),
        [byte] => find_byte(text, byte),
        [first, ..] if text.len() <= SHORT => {
            let mut at = 0;
            loop {
                at += find_byte(&text[at..], first)?;
                if text.get(at..at + needle.len())?.iter().zip(needle).all(|(a, b)| a == b) {
                    return Some(at);
                }
                at += 1;
            }
        }
        _ => memmem::find(text, needle),
    }
}

/// Looks at the first bytes a word at a time, since most searches end there.
#[inline(always)]
fn find_byte(text: &[u8], byte: u8) -> Option<usize> {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    let in_word = |word: &[u8; 8]| {
        let differences = u64::from_le_bytes(*word) ^ (ONES * u64::from(byte));
        let zeros = differences.wrapping_sub(ONES) & !differences & ONES << 7;
        (zeros != 0).then(|| zeros.trailing_zeros() as usize / 8)
    };
    let Some((word, rest)) = text.split_first_chunk() else { return text.iter().position(|&each| each == byte) };
    in_word(word).or_else(|| match rest.len() {
        0..=8 => Some(rest.len() + in_word(text.last_chunk()?)?),
        _ => Some(8 + memchr(byte, rest)?),
    })
}

/// What stands before the first `needle`, and what after it.
#[inline(always)]
pub fn split_once<'a>(text: &'a str, needle: &str) -> Option<(&'a str, &'a str)> {
    find(text, needle).map(|at| (&text[..at], &text[at + needle.len()..]))
}

#[cfg(test)]
mod tests {
    #[test]
    fn agrees_with_the_standard_library() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut text = |longest| -> String {
            (0..random.usize(..longest)).map(|_| ['a', 'a', 'a', '`', 'b', 'ä', '\0'][random.usize(..7)]).collect()
        };
        for round in 0..20_000 {
            let (text, needle) = (text(2 + round % 150), text(5));
            assert_eq!(super::find(&text, &needle), text.find(&needle), "{needle:?} in {text:?}");
        }
    }
}
