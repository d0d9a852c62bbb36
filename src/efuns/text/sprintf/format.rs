//! A `sprintf` format, parsed.

use std::iter::Peekable;
use std::str::Chars;

use hauki_interp::{Error, Result};

use super::complaint;
use crate::efuns::text::width::width;

pub struct Format {
    /// Each field, with the text before it.
    pub(super) fields: Vec<(Box<str>, Field)>,
    pub(super) tail: Box<str>,
    /// Whether any field is a `%O`.
    pub(super) describes: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Conversion {
    #[default]
    String,
    Described,
    Character,
    Decimal,
    Octal,
    Hex,
    UpperHex,
    Fixed,
    General,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Align {
    #[default]
    Right,
    Left,
    Centre,
    /// Centred, with the odd column on the right.
    CentreLeft,
}

impl Align {
    fn with(self, flag: char) -> Self {
        match (self, flag) {
            (Self::Right | Self::Left, '-') => Self::Left,
            (Self::Right | Self::Centre, '|') => Self::Centre,
            _ => Self::CentreLeft,
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Mode {
    #[default]
    Line,
    Column,
    Table,
}

/// A width or a precision. 0 means none.
#[derive(Clone, Copy, PartialEq)]
pub enum Size {
    Fixed(usize),
    Argument(usize),
}

impl Default for Size {
    fn default() -> Self {
        Self::Fixed(0)
    }
}

#[derive(PartialEq)]
pub struct Pad {
    pub text: Box<str>,
    /// What one repetition counts for: at least 1. As in FluffOS, an escaped character counts for nothing.
    pub columns: usize,
}

#[derive(Default, PartialEq)]
pub struct Field {
    pub conversion: Conversion,
    /// The index of its value among those that follow the format.
    pub argument: usize,
    pub width: Size,
    pub precision: Size,
    pub align: Align,
    pub mode: Mode,
    /// What stands before a number that is not negative.
    pub sign: &'static str,
    /// What to pad with, if not spaces.
    pub pad: Option<Pad>,
    /// The value is an array, whose every element is formatted.
    pub each: bool,
    /// It has no modifier.
    pub bare: bool,
    /// The format, or a line of it, ends right after this field.
    pub ends_line: bool,
}

impl Format {
    pub(super) fn parse(source: &str) -> Result<Self> {
        let mut parser = Parser { rest: source.chars().peekable(), argument: 0 };
        let (mut fields, mut text) = (Vec::new(), String::new());
        while let Some(character) = parser.rest.next() {
            match if character == '%' { parser.field()? } else { None } {
                Some(field) => fields.push((std::mem::take(&mut text).into(), field)),
                None => text.push(character),
            }
        }
        let describes = fields.iter().any(|(_, field)| field.conversion == Conversion::Described);
        Ok(Self { fields, tail: text.into(), describes })
    }
}

struct Parser<'a> {
    rest: Peekable<Chars<'a>>,
    argument: usize,
}

impl Parser<'_> {
    /// What follows a `%`. Gives `None` for a percent sign.
    fn field(&mut self) -> Result<Option<Field>> {
        let mut field = Field::default();
        let (mut plus, mut space) = (false, false);
        let conversion = loop {
            if matches!(self.rest.peek(), Some('0'..='9' | '*')) {
                field.width = self.padded_size(&mut field)?;
                continue;
            }
            match self.next()? {
                '%' => return Ok(None),
                '+' => plus = true,
                ' ' => space = true,
                flag @ ('-' | '|') => field.align = field.align.with(flag),
                '#' if field.mode == Mode::Column => {}
                '#' => field.mode = Mode::Table,
                '=' => field.mode = Mode::Column,
                '@' => field.each = true,
                '.' => field.precision = self.size()?,
                ':' => {
                    while let Some(flag) = self.rest.next_if(|flag| matches!(flag, '-' | '|')) {
                        field.align = field.align.with(flag);
                    }
                    field.width = self.padded_size(&mut field)?;
                    field.precision = field.width;
                }
                '\'' => field.pad = Some(self.pad()?),
                's' => break Conversion::String,
                'O' => break Conversion::Described,
                'c' => break Conversion::Character,
                'd' | 'i' => break Conversion::Decimal,
                'o' => break Conversion::Octal,
                'x' => break Conversion::Hex,
                'X' => break Conversion::UpperHex,
                'f' => break Conversion::Fixed,
                'g' => break Conversion::General,
                _ => return Err(self.error("Error in format string.")),
            }
        };
        field.sign = match (plus, space) {
            (true, false) => "+",
            (false, true) => " ",
            _ => "",
        };
        let (bare, ends_line) = (field == Field::default(), matches!(self.rest.peek(), None | Some('\n')));
        Ok(Some(Field { conversion, argument: self.take_argument(), bare, ends_line, ..field }))
    }

    /// A size whose leading zero asks for padding with zeros.
    fn padded_size(&mut self, field: &mut Field) -> Result<Size> {
        if self.rest.next_if_eq(&'0').is_some() {
            field.pad = Some(Pad { text: "0".into(), columns: 1 });
            if !matches!(self.rest.peek(), Some('0'..='9' | '*')) {
                return Ok(Size::default());
            }
        }
        self.size()
    }

    fn size(&mut self) -> Result<Size> {
        if self.rest.next_if_eq(&'*').is_some() {
            return Ok(Size::Argument(self.take_argument()));
        }
        let digits = std::iter::from_fn(|| self.rest.next_if(char::is_ascii_digit)?.to_digit(10));
        let size = digits.reduce(|size, digit| size.saturating_mul(10).saturating_add(digit));
        size.map(|size| Size::Fixed(size as usize)).ok_or_else(|| self.error("Expected precision not found."))
    }

    fn pad(&mut self) -> Result<Pad> {
        let (mut pad, mut escapes) = (String::new(), 0);
        loop {
            match self.next()? {
                '\\' => {
                    pad.push(self.next()?);
                    escapes += 1;
                }
                '\'' if width(&pad) == 0 => return Err(self.error("Null pad string specified.")),
                '\'' => return Ok(Pad { columns: width(&pad).saturating_sub(escapes).max(1), text: pad.into() }),
                character => pad.push(character),
            }
        }
    }

    fn take_argument(&mut self) -> usize {
        self.argument += 1;
        self.argument - 1
    }

    fn next(&mut self) -> Result<char> {
        self.rest.next().ok_or_else(|| self.error("Unexpected end of format string."))
    }

    fn error(&self, message: &str) -> Error {
        complaint(message, self.argument)
    }
}
