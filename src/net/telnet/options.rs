//! Agreeing on options without loops, by the Q method of RFC 1143.

use super::SUPPRESS_GO_AHEAD;

/// Who performs an option.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Server,
    Client,
}

struct Stance {
    side: Side,
    option: u8,
    is_on: bool,
    /// What we want, which is also whether we agree when asked.
    wanted: bool,
    /// What we have asked for, and had no answer to.
    asked: Option<bool>,
}

pub struct Outcome {
    /// What to say: on or off.
    pub answer: Option<bool>,
    /// The option's new state.
    pub changed: Option<bool>,
}

/// Only the options that we have raised. Any other is refused.
#[derive(Default)]
pub struct Options(Vec<Stance>);

impl Options {
    pub fn is_on(&self, side: Side, option: u8) -> bool {
        self.0.iter().any(|stance| stance.is_on && stance.wanted && (stance.side, stance.option) == (side, option))
    }

    fn find(&mut self, side: Side, option: u8) -> Option<&mut Stance> {
        self.0.iter_mut().find(|stance| (stance.side, stance.option) == (side, option))
    }

    /// Gives what to say.
    pub fn request(&mut self, side: Side, option: u8, on: bool) -> Option<bool> {
        if self.find(side, option).is_none() {
            self.0.push(Stance { side, option, is_on: false, wanted: false, asked: None });
        }
        let stance = self.find(side, option)?;
        stance.wanted = on;
        stance.pursue()
    }

    pub fn hear(&mut self, side: Side, option: u8, on: bool) -> Outcome {
        // Some clients open with this one, and it costs nothing to grant.
        if on && (side, option) == (Side::Server, SUPPRESS_GO_AHEAD) && self.find(side, option).is_none() {
            self.0.push(Stance { side, option, is_on: false, wanted: true, asked: None });
        }
        let Some(stance) = self.find(side, option) else {
            return Outcome { answer: on.then_some(false), changed: None };
        };
        let (was_on, asked) = (stance.is_on, stance.asked.take());
        stance.is_on = on && asked.unwrap_or(stance.wanted);
        let answer = match asked {
            None => (on != was_on).then_some(stance.is_on),
            // A refusal is final.
            Some(true) if !on => None,
            Some(_) => stance.pursue(),
        };
        Outcome { answer, changed: (stance.is_on != was_on).then_some(stance.is_on) }
    }
}

impl Stance {
    fn pursue(&mut self) -> Option<bool> {
        if self.asked.is_some() || self.is_on == self.wanted {
            return None;
        }
        self.asked = Some(self.wanted);
        self.asked
    }
}
