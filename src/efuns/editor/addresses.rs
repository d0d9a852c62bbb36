//! The line numbers in front of a command.

use std::ops::RangeInclusive;

use super::session::Session;
use super::{Outcome, Refusal};

/// The last two addresses that were given.
#[derive(Clone, Copy)]
pub enum Addresses {
    None,
    One(usize),
    Two(usize, usize),
}

impl Addresses {
    pub fn or(self, first: usize, last: usize) -> (usize, usize) {
        match self {
            Self::None => (first, last),
            Self::One(only) => (only, only),
            Self::Two(first, last) => (first, last),
        }
    }

    /// Lines that exist.
    pub fn lines_or(self, first: usize, last: usize) -> Outcome<RangeInclusive<usize>> {
        let (first, last) = self.or(first, last);
        if first == 0 || first > last { Err(Refusal::BAD_RANGE) } else { Ok(first..=last) }
    }

    pub fn single_or(self, default: usize) -> Outcome<usize> {
        match self {
            Self::Two(..) => Err(Refusal::Said("Cannot use ranges with that command.")),
            _ => Ok(self.or(default, default).0),
        }
    }

    pub fn forbid(self) -> Outcome<()> {
        if let Self::None = self { Ok(()) } else { Err(Refusal::Said("Cannot use lines or ranges with that command.")) }
    }
}

/// Takes the first character off `rest`, if it is `wanted`.
pub fn take(rest: &mut &str, wanted: impl Fn(char) -> bool) -> Option<char> {
    let first = rest.chars().next().filter(|&first| wanted(first))?;
    *rest = &rest[first.len_utf8()..];
    Some(first)
}

fn take_number(rest: &mut &str) -> Option<usize> {
    let digits = std::iter::from_fn(|| take(rest, |c| c.is_ascii_digit())?.to_digit(10));
    digits.map(|digit| digit as usize).reduce(|number, digit| number.saturating_mul(10).saturating_add(digit))
}

/// The bit of the mark that `rest` starts with.
pub fn take_mark(rest: &mut &str) -> Outcome<u32> {
    let letter =
        take(rest, |c| c.is_ascii_lowercase()).ok_or(Refusal::Said("A mark must be in the range 'a to 'z."))?;
    Ok(1 << (letter as u8 - b'a'))
}

impl Session {
    /// Addresses past the end mean the last line.
    pub fn take_addresses(&mut self, rest: &mut &str) -> Outcome<Addresses> {
        let mut addresses = Addresses::None;
        while let Some(number) = self.take_address(rest)? {
            let number = number.min(self.buffer.last());
            addresses = match addresses {
                Addresses::None => Addresses::One(number),
                Addresses::One(first) | Addresses::Two(_, first) => Addresses::Two(first, number),
            };
            match take(rest, |c| matches!(c, ',' | ';')) {
                Some(';') => self.buffer.current = number,
                Some(_) => {}
                None => break,
            }
        }
        Ok(addresses)
    }

    pub fn take_address(&mut self, rest: &mut &str) -> Outcome<Option<usize>> {
        *rest = rest.trim_start_matches([' ', '\t']);
        let mut number = match take(rest, |c| ".$'/?".contains(c)) {
            Some('.') => Some(self.buffer.current),
            Some('$') => Some(self.buffer.last()),
            Some('\'') => {
                let mark = take_mark(rest)?;
                Some((1..=self.buffer.last()).find(|&number| self.buffer.line(number).marks & mark != 0).unwrap_or(0))
            }
            Some(delimiter) => Some(self.search(rest, delimiter)?),
            None => take_number(rest),
        };
        loop {
            *rest = rest.trim_start_matches([' ', '\t']);
            let Some(sign) = take(rest, |c| matches!(c, '+' | '-')) else { return Ok(number) };
            let (base, offset) = (number.unwrap_or(self.buffer.current), take_number(rest).unwrap_or(1));
            number = Some(if sign == '+' { base.saturating_add(offset) } else { base.saturating_sub(offset).max(1) });
        }
    }

    /// The nearest line that matches, going round the ends of the buffer.
    fn search(&mut self, rest: &mut &str, delimiter: char) -> Outcome<usize> {
        let failed = || Refusal::Said("Search failed.");
        let pattern = self.take_pattern(rest, delimiter)?.ok_or_else(failed)?;
        let (current, last) = (self.buffer.current, self.buffer.last());
        for step in 1..=last {
            let number =
                if delimiter == '/' { current + step - 1 } else { current.max(1) + 2 * last - step - 1 } % last + 1;
            if self.matches(&pattern, number)? {
                return Ok(number);
            }
        }
        Err(failed())
    }
}
