//! Reading a number from the start of a text, in C's notations. Each reader moves `rest` past what it took.

use super::text::strings::is_space;

/// Whether a number is negative, and what follows its white space and sign.
#[inline(always)]
fn split_sign(text: &str) -> (bool, &str) {
    let text = text.trim_start_matches(is_space);
    (text.starts_with('-'), text.strip_prefix(['-', '+']).unwrap_or(text))
}

/// Takes an int. One that is too large becomes the nearest there is.
#[inline(always)]
pub fn take_int<const RADIX: u32>(rest: &mut &str) -> Option<i64> {
    let (negative, mut text) = split_sign(rest);
    if RADIX == 16 && matches!(text.as_bytes(), [b'0', b'x' | b'X', digit, ..] if digit.is_ascii_hexdigit()) {
        text = &text[2..];
    }
    let (mut size, mut length) = (0_u64, 0);
    for digit in text.bytes().map_while(|byte| char::from(byte).to_digit(RADIX)) {
        (size, length) = (size.saturating_mul(RADIX.into()).saturating_add(digit.into()), length + 1);
    }
    (length > 0).then(|| {
        *rest = &text[length..];
        if negative { 0_i64.saturating_sub_unsigned(size) } else { 0_i64.saturating_add_unsigned(size) }
    })
}

pub fn take_float(rest: &mut &str) -> Option<f64> {
    let (negative, text) = split_sign(rest);
    let magnitude;
    (magnitude, *rest) = hexadecimal(text).or_else(|| decimal(text))?;
    Some(if negative { -magnitude } else { magnitude })
}

fn decimal(text: &str) -> Option<(f64, &str)> {
    let starts = |word: &&str| text.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
    let rest = match ["infinity", "inf", "nan"].into_iter().find(starts) {
        Some(word) => &text[word.len()..],
        None => split_exponent(split_mantissa(text, 10).2, ['e', 'E']).1,
    };
    Some((text[..text.len() - rest.len()].parse().ok()?, rest))
}

fn hexadecimal(text: &str) -> Option<(f64, &str)> {
    let (whole, fraction, rest) = split_mantissa(text.strip_prefix('0')?.strip_prefix(['x', 'X'])?, 16);
    let digits = whole.chars().chain(fraction.chars()).filter_map(|digit| digit.to_digit(16));
    let mantissa = digits.map(f64::from).reduce(|x, digit| x * 16.0 + digit)?;
    let (exponent, rest) = split_exponent(rest, ['p', 'P']);
    let scale = (exponent as f64 - 4.0 * fraction.len() as f64).exp2();
    Some((if mantissa == 0.0 { 0.0 } else { mantissa * scale }, rest))
}

/// The digits before and after the point, and the rest.
fn split_mantissa(text: &str, radix: u32) -> (&str, &str, &str) {
    let digits = |text: &str| text.bytes().take_while(|&byte| char::from(byte).is_digit(radix)).count();
    let (whole, rest) = text.split_at(digits(text));
    let (fraction, rest) = rest.strip_prefix('.').map_or(("", rest), |rest| rest.split_at(digits(rest)));
    (whole, fraction, rest)
}

/// The exponent, which is 0 if there is none, and the rest.
fn split_exponent(text: &str, markers: [char; 2]) -> (i64, &str) {
    let signed = text.strip_prefix(markers).filter(|signed| !signed.starts_with(is_space));
    signed.and_then(|mut rest| Some((take_int::<10>(&mut rest)?, rest))).unwrap_or((0, text))
}
