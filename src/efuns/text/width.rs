//! How many columns text takes on a terminal.

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthChar;

/// Whether each byte takes one column.
#[inline(always)]
pub fn is_plain(text: &str) -> bool {
    text.bytes().fold(true, |plain, byte| plain & matches!(byte, b' '..=b'~'))
}

#[inline]
pub fn width(text: &str) -> usize {
    if is_plain(text) { text.len() } else { cells(text).map(|(_, columns)| columns).sum() }
}

/// The graphemes and ANSI colour sequences of `text`, each with its columns.
pub fn cells(mut text: &str) -> impl Iterator<Item = (&str, usize)> {
    std::iter::from_fn(move || {
        let (bytes, columns) = match *text.as_bytes() {
            [] => return None,
            [0x1b, b'[', ref rest @ ..] => match rest.iter().position(|byte| !matches!(byte, b'0'..=b'9' | b';')) {
                Some(end) if rest[end] == b'm' => (end + 3, 0),
                _ => (1, 0),
            },
            [b'\r', b'\n', ..] => (2, 0),
            [byte @ 0..0x80] | [byte @ 0..0x80, 0..0x80, ..] => (1, usize::from(!byte.is_ascii_control())),
            _ => {
                let grapheme = text.graphemes(true).next()?;
                let first = grapheme.chars().next()?;
                let is_flag = matches!(first, '\u{1f1e6}'..='\u{1f1ff}');
                (grapheme.len(), if is_flag { 2 } else { first.width().unwrap_or(0) })
            }
        };
        let cell;
        (cell, text) = text.split_at(bytes);
        Some((cell, columns))
    })
}

/// The start of `text` that fits in `columns`, but one character at least.
pub fn truncate(text: &str, columns: usize) -> &str {
    let (mut end, mut used) = (0, 0);
    for (cell, cell_columns) in cells(text) {
        if used > 0 && cell_columns > 0 && used + cell_columns > columns {
            break;
        }
        (end, used) = (end + cell.len(), used + cell_columns);
    }
    &text[..end]
}
