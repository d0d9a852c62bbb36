//! How many columns text takes on a terminal.

use hauki_interp::first_grapheme;
use unicode_width::UnicodeWidthChar;

/// How many bytes at the start of `text` are each a whole character of one column.
#[inline(always)]
pub fn plain_prefix(text: &str) -> usize {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    let (bytes, mut end) = (text.as_bytes(), 0);
    loop {
        let (start, word) = match (bytes[end..].first_chunk(), bytes.last_chunk()) {
            (Some(word), _) => (end, u64::from_le_bytes(*word)),
            (None, Some(word)) => (bytes.len() - 8, u64::from_le_bytes(*word)),
            (None, None) => {
                end = bytes.iter().take_while(|byte| matches!(byte, b' '..=b'~')).count();
                break;
            }
        };
        // The lowest byte that is below a space or above a tilde is the first to have its top bit set.
        let odd = (word | word.wrapping_sub(ONES * 0x20) | word.wrapping_add(ONES)) & ONES << 7;
        end = start + odd.trailing_zeros() as usize / 8;
        if odd != 0 || end == bytes.len() {
            break;
        }
    }
    // What follows may be an accent on the last one.
    end.saturating_sub(usize::from(bytes.get(end).is_some_and(|byte| !byte.is_ascii())))
}

#[inline]
pub fn width(mut text: &str) -> usize {
    let mut total = 0;
    loop {
        let plain = plain_prefix(text);
        if plain == text.len() {
            return total + plain;
        }
        let (bytes, columns) = first_cell(&text[plain..]);
        (text, total) = (&text[plain + bytes..], total + plain + columns);
    }
}

/// The bytes and columns of the grapheme or ANSI colour sequence that `text` starts with.
#[inline]
pub fn first_cell(text: &str) -> (usize, usize) {
    if let [0x1b, b'[', rest @ ..] = text.as_bytes()
        && let Some(end) = rest.iter().position(|byte| !matches!(byte, b'0'..=b'9' | b';'))
        && rest[end] == b'm'
    {
        return (end + 3, 0);
    }
    let columns = match text.chars().next() {
        Some('\u{1f1e6}'..='\u{1f1ff}') => 2,
        first => first.and_then(char::width).unwrap_or(0),
    };
    (first_grapheme(text), columns)
}

/// The graphemes and ANSI colour sequences of `text`, each with its columns.
pub fn cells(mut text: &str) -> impl Iterator<Item = (&str, usize)> {
    std::iter::from_fn(move || {
        let ((bytes, columns), cell) = (first_cell(text), text);
        text = &text[bytes..];
        (bytes > 0).then(|| (&cell[..bytes], columns))
    })
}

/// How many bytes at the start of `text` are plain and fit in `columns`. It looks no further than it must.
#[inline(always)]
pub fn plain_within(text: &str, columns: usize) -> usize {
    plain_prefix(&text[..text.ceil_char_boundary(columns.saturating_add(1))]).min(columns)
}

/// The start of `text` that fits in `columns`, but one character at least.
pub fn truncate(text: &str, columns: usize) -> &str {
    let plain = plain_within(text, columns);
    let (mut end, mut used) = (plain, plain);
    for (cell, cell_columns) in cells(&text[plain..]) {
        if used > 0 && cell_columns > 0 && used + cell_columns > columns {
            break;
        }
        (end, used) = (end + cell.len(), used + cell_columns);
    }
    &text[..end]
}
