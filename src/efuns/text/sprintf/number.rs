//! Numbers as C prints them.

use std::fmt::Write;

use super::format::Conversion;

/// No double has a digit other than 0 this far after the point.
const MAX_DECIMALS: usize = 1100;

/// Writes `n` with at least `digits` digits.
pub fn write_int(out: &mut String, n: i64, conversion: Conversion, sign: &str, digits: usize) {
    match conversion {
        Conversion::Octal => write_digits(out, &format!("{n:o}"), digits),
        Conversion::Hex => write_digits(out, &format!("{n:x}"), digits),
        Conversion::UpperHex => write_digits(out, &format!("{n:X}"), digits),
        _ => {
            out.push_str(if n < 0 { "-" } else { sign });
            write_digits(out, itoa::Buffer::new().format(n.unsigned_abs()), digits);
        }
    }
}

fn write_digits(out: &mut String, text: &str, digits: usize) {
    out.extend(std::iter::repeat_n('0', digits.saturating_sub(text.len())));
    out.push_str(text);
}

/// Writes `x` as `%f` or `%g` does. A precision of 0 means 6.
pub fn write_float(out: &mut String, x: f64, conversion: Conversion, sign: &str, precision: usize) {
    out.push_str(if x.is_sign_negative() { "-" } else { sign });
    let (x, precision) = (x.abs(), if precision == 0 { 6 } else { precision });
    let decimals = precision.min(MAX_DECIMALS);
    if !x.is_finite() {
        out.push_str(if x.is_nan() { "nan" } else { "inf" });
    } else if conversion == Conversion::General {
        write_general(out, x, decimals);
    } else {
        write!(out, "{x:.decimals$}").ok();
        write_digits(out, "", precision - decimals);
    }
}

fn write_general(out: &mut String, x: f64, digits: usize) {
    fn trimmed(text: &str) -> &str {
        if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { text }
    }
    let scientific = format!("{x:.*e}", digits - 1);
    let (mantissa, exponent) = scientific.split_once('e').unwrap_or_default();
    let exponent: isize = exponent.parse().unwrap_or(0);
    if (-4..digits as isize).contains(&exponent) {
        out.push_str(trimmed(&format!("{x:.*}", (digits as isize - 1 - exponent) as usize)));
    } else {
        write!(out, "{}e{exponent:+03}", trimmed(mantissa)).ok();
    }
}
