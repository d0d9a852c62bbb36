//! What `set` changes.

use super::Refusal;

#[derive(Clone, Copy)]
pub enum Switch {
    Number,
    List,
    /// Shows the line after a substitution in it alone.
    Print,
    /// Text is always kept whole, so this is only remembered.
    EightBit,
    AutoIndent,
    /// Groups are `\(` and `\)`.
    ExCompatible,
    /// Shows the current line after a deletion.
    DeletePrint,
    Verbose,
}

/// By [`Switch`].
const NAMES: [&str; 8] = ["number", "list", "print", "eightbit", "autoindent", "excompatible", "dprint", "verbose"];

/// As the master stores them: the shift width in the low four bits, and then the switches.
#[derive(Clone, Copy)]
pub struct Settings(pub i64);

const WIDTH: i64 = 15;

impl Settings {
    pub fn standard(shift_width: usize) -> Self {
        Self(16 << Switch::EightBit as u8 | shift_width as i64 & WIDTH)
    }

    pub fn has(self, switch: Switch) -> bool {
        self.0 & 16 << switch as u8 != 0
    }

    pub fn toggle(&mut self, switch: Switch) {
        self.0 ^= 16 << switch as u8;
    }

    pub fn state(self, switch: usize) -> &'static str {
        if self.0 & 16 << switch != 0 { "on" } else { "off" }
    }

    pub fn shift_width(self) -> usize {
        (self.0 & WIDTH) as usize
    }

    pub fn describe(self) -> String {
        let switches: String = NAMES.iter().zip(0..).map(|(name, n)| format!("{name}:{} ", self.state(n))).collect();
        format!("ed version 6.1\n{switches}\nshiftwidth:{}\n", self.shift_width())
    }

    pub fn set(&mut self, name: &str, value: Option<&str>) -> Result<(), Refusal> {
        let bit = |name| NAMES.iter().position(|&each| each == name).map(|index| 16 << index);
        let width = value.and_then(|value| value.parse().ok()).filter(|width| (0..=WIDTH).contains(width));
        match (bit(name), name.strip_prefix("no").and_then(bit), width) {
            (Some(bit), ..) => self.0 |= bit,
            (_, Some(bit), _) => self.0 &= !bit,
            (.., Some(width)) if name == "shiftwidth" => self.0 = self.0 & !WIDTH | width,
            _ => return Err(Refusal::Said("`set' command failed.")),
        }
        Ok(())
    }
}
