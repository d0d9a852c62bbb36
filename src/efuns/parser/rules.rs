//! A rule: the shape of what may follow a verb.

use hauki_interp::{Result, fail};

use super::words::Name;

pub const MAX_TOKENS: usize = 9;

#[derive(PartialEq, Eq, Hash)]
pub struct Rule {
    pub verb: Box<str>,
    pub tokens: Box<[Token]>,
    /// The tokens, without their modifiers.
    pub text: Box<str>,
    /// Of the rules that fit a sentence, the heaviest wins.
    pub weight: u32,
}

#[derive(PartialEq, Eq, Hash)]
pub enum Token {
    Literal(Name, Box<str>),
    Word,
    Text,
    Things(Wanted),
}

/// What an object token takes.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Wanted {
    pub living: bool,
    pub plural: bool,
    /// What can be seen need not be in reach.
    pub sight_suffices: bool,
}

impl Wanted {
    pub fn name(self) -> &'static str {
        [["OBJ", "OBS"], ["LIV", "LVS"]][usize::from(self.living)][usize::from(self.plural)]
    }
}

impl Token {
    fn parse(text: &str, is_literal: &impl Fn(&str) -> bool) -> Result<Self> {
        let (name, modifiers) = text.split_once(':').filter(|(_, rest)| !rest.is_empty()).unwrap_or((text, ""));
        let mut wanted = Wanted::default();
        match name {
            "STR" | "WRD" if !modifiers.is_empty() => fail!("Illegal to have modifiers to '{name}'"),
            "STR" => return Ok(Self::Text),
            "WRD" => return Ok(Self::Word),
            "OBJ" | "OBS" | "LIV" | "LVS" => (wanted.living, wanted.plural) = (name < "O", name.ends_with('S')),
            _ if is_literal(text) => return Ok(Self::Literal(Name::of(text), text.into())),
            _ => fail!("Unknown token '{text}'"),
        }
        for modifier in modifiers.chars() {
            match modifier {
                'l' => wanted.living = true,
                'p' => wanted.plural = true,
                'v' => wanted.sight_suffices = true,
                // "Choose the first", as every singular token does.
                'c' => {}
                _ => fail!("Unknown modifier '{modifier}'"),
            }
        }
        Ok(Self::Things(wanted))
    }

    /// The more a token asks for, the more it weighs.
    fn weight(&self) -> u32 {
        let Self::Things(wanted) = self else { return 1 };
        1 + u32::from(wanted.living) + u32::from(!wanted.plural) + u32::from(!wanted.sight_suffices)
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Literal(_, text) => text,
            Self::Word => "WRD",
            Self::Text => "STR",
            Self::Things(wanted) => wanted.name(),
        }
    }
}

impl Rule {
    pub fn parse(verb: &str, text: &str, is_literal: impl Fn(&str) -> bool) -> Result<Self> {
        let mut tokens = Vec::new();
        for word in text.split(' ').filter(|word| !word.is_empty()) {
            tokens.push(Token::parse(word, &is_literal)?);
            if tokens.len() > MAX_TOKENS {
                fail!("Only {MAX_TOKENS} tokens permitted per rule!");
            }
        }
        let weight = 1 + tokens.iter().map(Token::weight).sum::<u32>();
        let text = tokens.iter().map(Token::name).collect::<Vec<_>>().join(" ").into();
        let rule = Self { verb: verb.into(), tokens: tokens.into(), text, weight };
        if rule.things().count() > 2 {
            fail!("Only two object tokens allowed per rule.");
        }
        if rule.things().filter(|wanted| wanted.plural).count() > 1 {
            fail!("Only one plural token allowed per rule.");
        }
        Ok(rule)
    }

    /// The weight, and then the number of literals: `at LIV` is a better reading of "at Ann" than `STR LIV`.
    pub fn rank(&self) -> (u32, usize) {
        (self.weight, self.tokens.iter().filter(|token| matches!(token, Token::Literal(..))).count())
    }

    pub fn things(&self) -> impl Iterator<Item = Wanted> {
        self.tokens.iter().filter_map(|token| if let Token::Things(wanted) = token { Some(*wanted) } else { None })
    }
}
