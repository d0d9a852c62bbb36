//! The values of number, character and string tokens.

use std::borrow::Cow;

pub enum Number {
    Int(i64),
    Float(f64),
}

pub fn number(spelling: &str) -> Result<Number, String> {
    let digits = if spelling.contains('_') { Cow::Owned(spelling.replace('_', "")) } else { Cow::Borrowed(spelling) };
    let (radix, digits) = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &digits[2..]),
        [b'0', b'b' | b'B', ..] => (2, &digits[2..]),
        _ => (10, &digits[..]),
    };
    let number = if !digits.is_empty() && digits.chars().all(|digit| digit.is_digit(radix)) {
        // A literal that is too large saturates.
        Some(Number::Int(i64::from_str_radix(digits, radix).unwrap_or(i64::MAX)))
    } else {
        digits.parse().ok().filter(|_| radix == 10).map(Number::Float)
    };
    number.ok_or_else(|| format!("malformed number `{spelling}`"))
}

/// `spelling` includes its quotes.
pub fn character(spelling: &str) -> Result<i64, String> {
    let mut rest = &spelling[1..spelling.len() - 1];
    let code = |prefix, radix| {
        i64::from_str_radix(rest.strip_prefix(prefix).filter(|digits: &&str| !digits.starts_with(['+', '-']))?, radix)
            .ok()
    };
    if let Some(code) = code("\\x", 16).or_else(|| code("\\", 8)) {
        return Ok(code);
    }
    let value = match take(&mut rest) {
        Some('\\') => escape(&mut rest)?.map(|escaped| match escaped {
            Escaped::Byte(byte) => byte.into(),
            Escaped::Character(character) => character,
        }),
        plain => plain,
    };
    value
        .filter(|_| rest.is_empty())
        .map(|character| u32::from(character).into())
        .ok_or_else(|| "a character literal holds exactly one character".to_owned())
}

/// The value of the text between a literal's delimiters. A template drops its line ends.
pub fn string(body: &str, is_template: bool) -> Result<Cow<'_, str>, String> {
    if !body.bytes().any(|byte| matches!(byte, b'\\' | b'\r' | b'\n' | 0)) {
        return Ok(Cow::Borrowed(body));
    }
    let mut bytes = Vec::with_capacity(body.len());
    let mut rest = body;
    while let Some(character) = take(&mut rest) {
        let piece = match character {
            '\\' => escape(&mut rest)?,
            '\r' if rest.starts_with('\n') => None,
            '\n' if is_template => None,
            _ => Some(Escaped::Character(character)),
        };
        match piece {
            Some(Escaped::Byte(byte)) => bytes.push(byte),
            Some(Escaped::Character(character)) => bytes.extend(character.encode_utf8(&mut [0; 4]).as_bytes()),
            None => {}
        }
    }
    // No string holds a zero byte: the literal ends there.
    bytes.truncate(memchr::memchr(0, &bytes).unwrap_or(bytes.len()));
    String::from_utf8(bytes).map(Cow::Owned).map_err(|_| "the escapes in this string are not valid UTF-8".to_owned())
}

enum Escaped {
    Byte(u8),
    Character(char),
}

fn take(rest: &mut &str) -> Option<char> {
    let character = rest.chars().next()?;
    *rest = &rest[character.len_utf8()..];
    Some(character)
}

/// Reads what follows a backslash. An escaped line end has no value.
fn escape(rest: &mut &str) -> Result<Option<Escaped>, String> {
    // An octal escape takes as many digits as fit in a byte.
    if let Some((value, _)) = digits(rest, 8, if rest.starts_with(['0', '1', '2', '3']) { 3 } else { 2 }) {
        return Ok(Some(Escaped::Byte(value as u8)));
    }
    if rest.starts_with("\r\n") {
        take(rest);
    }
    Ok(Some(Escaped::Character(match take(rest) {
        None | Some('\n') => return Ok(None),
        Some('n') => '\n',
        Some('t') => '\t',
        Some('r') => '\r',
        Some('a') => '\x07',
        Some('b') => '\x08',
        Some('e') => '\x1b',
        Some('x') => match digits(rest, 16, 2) {
            Some((value, _)) => return Ok(Some(Escaped::Byte(value as u8))),
            None => 'x',
        },
        Some('u') => unicode(rest, 4).ok_or("`\\u` needs four hex digits that name a character")?,
        Some('U') => unicode(rest, 8).ok_or("`\\U` needs eight hex digits that name a character")?,
        Some(itself) => itself,
    })))
}

fn unicode(rest: &mut &str, length: usize) -> Option<char> {
    let (value, _) = digits(rest, 16, length).filter(|&(_, count)| count == length)?;
    char::from_u32(value).or_else(|| {
        *rest = rest.strip_prefix("\\u")?;
        let (low, _) = digits(rest, 16, 4)?;
        char::decode_utf16([u16::try_from(value).ok()?, low as u16]).next()?.ok()
    })
}

/// Reads from one to `most` digits, and gives their value and number.
fn digits(rest: &mut &str, radix: u32, most: usize) -> Option<(u32, usize)> {
    let count = rest.chars().take(most).take_while(|digit| digit.is_digit(radix)).count();
    let value = u32::from_str_radix(&rest[..count], radix).ok()?;
    *rest = &rest[count..];
    Some((value, count))
}
