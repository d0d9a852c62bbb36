//! Text as bytes, in any encoding.

use std::borrow::Cow;

use encoding_rs::{EncoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};

/// ASCII's SUB.
const SUBSTITUTE: u8 = 0x1a;

/// `encoding_rs` writes no UTF-16, knows no UTF-32, and takes ASCII and Latin-1 for Windows-1252.
#[derive(Clone, Copy)]
pub enum Codec {
    Web(&'static Encoding),
    /// Each byte up to this one is a code point.
    Bytes(u8),
    Utf16(Order),
    Utf32(Order),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    /// Told by a byte order mark, and big-endian without one.
    Marked,
    Little,
    Big,
}

impl Codec {
    pub const UTF_8: Self = Self::Web(&encoding_rs::UTF_8_INIT);

    pub fn name(self) -> &'static str {
        match self {
            Self::Web(encoding) => encoding.name(),
            Self::Bytes(0x7f) => "US-ASCII",
            Self::Bytes(_) => "ISO-8859-1",
            Self::Utf16(_) => "UTF-16",
            Self::Utf32(_) => "UTF-32",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        let plain: String = name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect();
        let web = |label: &str| Encoding::for_label_no_replacement(label.as_bytes());
        Some(match plain.as_str() {
            "ascii" | "usascii" => Self::Bytes(0x7f),
            "latin1" | "l1" | "iso88591" => Self::Bytes(0xff),
            "utf16" | "ucs2" | "unicode" => Self::Utf16(Order::Marked),
            "utf16le" => Self::Utf16(Order::Little),
            "utf16be" => Self::Utf16(Order::Big),
            "utf32" | "ucs4" => Self::Utf32(Order::Marked),
            "utf32le" => Self::Utf32(Order::Little),
            "utf32be" => Self::Utf32(Order::Big),
            "cp932" => Self::Web(encoding_rs::SHIFT_JIS),
            "cp936" => Self::Web(encoding_rs::GBK),
            "cp949" => Self::Web(encoding_rs::EUC_KR),
            "cp950" => Self::Web(encoding_rs::BIG5),
            _ => Self::Web(web(name).or_else(|| web(&plain)).filter(|found| found.output_encoding() == *found)?),
        })
    }

    pub fn encode(self, text: &str) -> Cow<'_, [u8]> {
        let marked = |order| (order == Order::Marked).then_some('\u{feff}').into_iter().chain(text.chars());
        match self {
            Self::Web(encoding) if encoding == UTF_8 => text.as_bytes().into(),
            Self::Web(encoding) => encode_web(encoding, text).into(),
            Self::Bytes(last) => {
                text.chars().map(|c| u8::try_from(c).ok().filter(|&byte| byte <= last).unwrap_or(SUBSTITUTE)).collect()
            }
            Self::Utf16(order) => {
                let bytes = if order == Order::Big { u16::to_be_bytes } else { u16::to_le_bytes };
                let units = (order == Order::Marked).then_some(0xfeff).into_iter().chain(text.encode_utf16());
                let mut pairs = Vec::with_capacity(text.len() + 1);
                units.for_each(|unit| pairs.push(bytes(unit)));
                pairs.into_flattened().into()
            }
            Self::Utf32(order) => {
                let bytes = if order == Order::Big { u32::to_be_bytes } else { u32::to_le_bytes };
                marked(order).map(u32::from).flat_map(bytes).collect()
            }
        }
    }

    pub fn decode(self, bytes: &[u8]) -> Cow<'_, str> {
        const UNKNOWN: char = char::REPLACEMENT_CHARACTER;
        match (self, bytes) {
            (Self::Web(encoding), _) => encoding.decode_without_bom_handling(bytes).0,
            (Self::Bytes(last), _) => bytes.iter().map(|&b| if b <= last { b.into() } else { UNKNOWN }).collect(),
            (Self::Utf16(Order::Marked), _) => UTF_16BE.decode(bytes).0,
            (Self::Utf16(Order::Big), _) => Self::Web(UTF_16BE).decode(bytes),
            (Self::Utf16(Order::Little), _) => Self::Web(UTF_16LE).decode(bytes),
            (Self::Utf32(Order::Marked), [0xff, 0xfe, 0, 0, rest @ ..]) => Self::Utf32(Order::Little).decode(rest),
            (Self::Utf32(Order::Marked), [0, 0, 0xfe, 0xff, rest @ ..]) => Self::Utf32(Order::Big).decode(rest),
            (Self::Utf32(order), _) => {
                let code = if order == Order::Little { u32::from_le_bytes } else { u32::from_be_bytes };
                bytes
                    .chunks(4)
                    .map(|unit| unit.try_into().ok().map(code).and_then(char::from_u32).unwrap_or(UNKNOWN))
                    .collect()
            }
        }
    }
}

fn encode_web(encoding: &'static Encoding, mut text: &str) -> Vec<u8> {
    let (mut encoder, mut out) = (encoding.new_encoder(), Vec::with_capacity(text.len()));
    loop {
        out.reserve(16);
        let (result, read) = encoder.encode_from_utf8_to_vec_without_replacement(text, &mut out, true);
        text = &text[read..];
        match result {
            EncoderResult::InputEmpty => return out,
            EncoderResult::OutputFull => {}
            EncoderResult::Unmappable(_) => out.push(if encoding.is_single_byte() { SUBSTITUTE } else { b'?' }),
        }
    }
}
