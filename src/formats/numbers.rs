//! Numbers as C prints them.

use std::fmt::Write;

/// No double has a digit other than 0 this far after the point.
const MAX_DECIMALS: usize = 1100;

/// Writes `text` after enough zeros to make so many `digits`.
pub fn write_digits(out: &mut String, text: &str, digits: usize) {
    out.extend(std::iter::repeat_n('0', digits.saturating_sub(text.len())));
    out.push_str(text);
}

/// Writes `x` as `%f` does, or as `%g` if it is `general`. A precision of 0 means 6.
pub fn write_float(out: &mut String, x: f64, general: bool, sign: &str, precision: usize) {
    out.push_str(if x.is_sign_negative() { "-" } else { sign });
    let (x, precision) = (x.abs(), if precision == 0 { 6 } else { precision });
    let decimals = precision.min(MAX_DECIMALS);
    if !x.is_finite() {
        out.push_str(if x.is_nan() { "nan" } else { "inf" });
    } else if general {
        write_general(out, x, decimals);
    } else {
        write_fixed(out, x, decimals);
        write_digits(out, "", precision - decimals);
    }
}

pub fn write_six_decimals(out: &mut String, x: f64) {
    write_float(out, x, false, "", 6);
}

/// `x`, which is finite and not negative, rounded exactly. The library's general method is many times slower.
fn write_fixed(out: &mut String, x: f64, decimals: usize) {
    // `x` is its 53 bits, shifted right.
    let (bits, shift) = (x.to_bits() & ((1 << 52) - 1) | 1 << 52, 1075 - (x.to_bits() >> 52) as i32);
    if decimals > 15 || !(1..128).contains(&shift) {
        return write!(out, "{x:.decimals$}").unwrap_or_default();
    }
    let unit = 10_u64.pow(decimals as u32);
    let (whole, fraction) = (bits.unbounded_shr(shift as u32), u128::from(bits) & ((1 << shift) - 1));
    let scaled = fraction * u128::from(unit);
    // A tie goes to the even digit.
    let digits = ((scaled + (1 << (shift - 1)) - 1 + (scaled >> shift & 1)) >> shift) as u64;
    out.push_str(itoa::Buffer::new().format(whole + digits / unit));
    out.push('.');
    write_digits(out, itoa::Buffer::new().format(digits % unit), decimals);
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

#[cfg(test)]
mod tests {
    #[test]
    fn fixed_notation_is_the_librarys() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..50_000 {
            let bits = random.u32(1..54);
            let (x, decimals) = (random.u64(..1 << bits) as f64 * 2_f64.powi(-random.i32(0..90)), random.usize(1..18));
            let mut text = String::new();
            super::write_fixed(&mut text, x, decimals);
            assert_eq!(text, format!("{x:.decimals$}"));
        }
    }
}
