//! Cutting what a client has sent into lines, keys or messages.

use crate::formats::Codec;
use crate::net::link::IDLE_BUFFER;

/// A longer line is refused.
pub const MAX_LINE: usize = 1 << 16;
/// The most that one message of the MUD protocol may hold.
pub const MAX_MESSAGE: usize = 1 << 22;

#[derive(Debug, PartialEq, Eq)]
pub struct TooLong;

#[derive(Default)]
pub struct Input {
    pub bytes: Vec<u8>,
    /// The end of the last line, whose other half may be yet to come.
    ending: Option<u8>,
    /// The rest of a line that was too long is on its way.
    is_skipping: bool,
}

impl Input {
    fn consume(&mut self, count: usize) {
        self.bytes.drain(..count);
        if self.bytes.is_empty() {
            self.bytes.shrink_to(IDLE_BUFFER / 4);
        }
    }

    /// A line ends in CR LF, LF CR or CR NUL, or in CR or LF alone.
    fn finish_ending(&mut self) {
        if let Some(&next) = self.bytes.first()
            && let (Some(b'\r'), b'\n' | 0) | (Some(b'\n'), b'\r') = (self.ending.take(), next)
        {
            self.consume(1);
        }
    }

    pub fn line(&mut self, codec: Codec) -> Option<Result<String, TooLong>> {
        self.finish_ending();
        let Some(end) = memchr::memchr2(b'\r', b'\n', &self.bytes) else {
            if self.bytes.len() > MAX_LINE {
                self.is_skipping = true;
                self.consume(self.bytes.len());
            }
            return None;
        };
        let is_too_long = std::mem::take(&mut self.is_skipping) || end > MAX_LINE;
        let line = if is_too_long { Err(TooLong) } else { Ok(edited(codec.decode(&self.bytes[..end]).into_owned())) };
        self.ending = Some(self.bytes[end]);
        self.consume(end + 1);
        self.finish_ending();
        Some(line)
    }

    /// One character, however many bytes it has. The Return key is one too.
    pub fn key(&mut self, codec: Codec) -> Option<String> {
        const UNKNOWN: &str = "\u{fffd}";
        self.finish_ending();
        let (size, key) = (1..=self.bytes.len()).find_map(|size| {
            let text = codec.decode(&self.bytes[..size]);
            match text.strip_prefix(UNKNOWN) {
                None => Some((size, text.into_owned())),
                Some("") => None,
                Some(_) => Some(((size - 1).max(1), UNKNOWN.into())),
            }
        })?;
        self.ending = (key == "\r").then_some(b'\r');
        self.consume(size);
        Some(key)
    }

    pub fn everything(&mut self) -> Option<Vec<u8>> {
        Some(std::mem::take(&mut self.bytes)).filter(|bytes| !bytes.is_empty())
    }

    /// All the UTF-8 there is, but for a character that has been cut short.
    pub fn text(&mut self) -> Option<String> {
        let tail = self.bytes.utf8_chunks().last()?.invalid();
        let is_cut = str::from_utf8(tail).is_err_and(|error| error.error_len().is_none());
        let size = self.bytes.len() - if is_cut { tail.len() } else { 0 };
        let text = String::from_utf8_lossy(&self.bytes[..size]).into_owned();
        self.consume(size);
        (size > 0).then_some(text)
    }

    /// A value as `save_variable` writes it, after its length in four bytes.
    pub fn message(&mut self) -> Option<Result<String, TooLong>> {
        let (size, rest) = self.bytes.split_first_chunk()?;
        let size = u32::from_be_bytes(*size) as usize;
        if size > MAX_MESSAGE {
            return Some(Err(TooLong));
        }
        let text = String::from_utf8_lossy(rest.get(..size)?).trim_end_matches('\0').to_owned();
        self.consume(4 + size);
        Some(Ok(text))
    }
}

/// A line with Backspace and Delete applied, and without NULs.
fn edited(line: String) -> String {
    if memchr::memchr3(0, 0x08, 0x7f, line.as_bytes()).is_none() {
        return line;
    }
    let mut result = String::with_capacity(line.len());
    for character in line.chars() {
        match character {
            '\0' => {}
            '\x08' | '\x7f' => _ = result.pop(),
            _ => result.push(character),
        }
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cut<T>(bytes: &[u8], size: usize, next: impl Fn(&mut Input) -> Option<T>) -> Vec<T> {
        let (mut input, mut found) = (Input::default(), Vec::new());
        for piece in bytes.chunks(size) {
            input.bytes.extend(piece);
            found.extend(std::iter::from_fn(|| next(&mut input)));
            assert!(input.bytes.len() <= MAX_LINE);
        }
        found
    }

    #[test]
    fn every_line_end_counts_once() {
        for size in 1..9 {
            let lines = cut(b"a\r\n\r\nb\n\nc\r\0d\re\n\rx\xc3\xa4\x7fy\xc3\n", size, |input| input.line(Codec::UTF_8));
            assert_eq!(lines, ["a", "", "b", "", "c", "d", "e", "xy\u{fffd}"].map(|line| Ok(line.into())));
        }
    }

    #[test]
    fn a_long_line_is_refused_whole() {
        let bytes = [&vec![b'x'; 5 * MAX_LINE + 7][..], b"\r\nlook\r\n"].concat();
        assert_eq!(cut(&bytes, 4096, |input| input.line(Codec::UTF_8)), [Err(TooLong), Ok("look".into())]);
    }

    #[test]
    fn keys_are_whole_characters() {
        for size in 1..5 {
            let keys = cut(b"a\xf0\x9f\x90\x9f\r\n\xe2\x82b\x1b\r\0", size, |input| input.key(Codec::UTF_8));
            assert_eq!(keys, ["a", "🐟", "\r", "\u{fffd}", "b", "\x1b", "\r"]);
            assert_eq!(cut(b"\xd6\xd0a", size, |input| input.key(Codec::named("gbk").unwrap())), ["中", "a"]);
        }
    }
}
