//! A pattern, and the two engines that can run it. The light one is over ten times quicker to build, and the full one
//! as much quicker to search with. So a pattern starts on the light one, until it has searched enough to repay the other.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fancy_regex::{Assertion, Expr, Regex, RegexInput};
use hauki_interp::{Error, Result, fail};

const MAX_PATTERN: usize = 1 << 20;
const MAX_BACKTRACKS: usize = 10_000_000;
/// The fuel for what may take a tenth of a second.
const COSTLY: usize = 1 << 15;
/// The light engine's limits: on a pattern's text, and on the memory of its program.
const LIGHT_PATTERN: usize = 256;
const LIGHT_PROGRAM: usize = 1 << 14;
/// It searches this many bytes in about the time that the full engine takes to build.
const LIGHT_BYTES: usize = 1500;
/// What starting a search costs, in bytes.
const START: usize = 8;

#[derive(Clone, Copy, Default)]
pub struct Modes {
    pub ignore_case: bool,
    pub multi_line: bool,
    pub dot_all: bool,
    pub extended: bool,
}

/// The whole match, then each group up to the last that took part. Empty if there is no match.
pub type Groups = Vec<Option<Range<usize>>>;

pub struct Pattern {
    text: String,
    modes: Modes,
    /// What an error in it is said to come from.
    context: &'static str,
    light: Option<regex_lite::Regex>,
    searched: AtomicUsize,
    /// With the fuel for a search.
    full: OnceLock<(Regex, usize)>,
}

impl Pattern {
    /// `text` is in the full engine's syntax.
    pub fn new(text: String, modes: Modes, context: &'static str) -> Result<Self> {
        if text.len() > MAX_PATTERN {
            fail!("Regular expression too big.");
        }
        let light = build_light(&text, modes);
        let pattern = Self { text, modes, context, light, searched: AtomicUsize::new(0), full: OnceLock::new() };
        if pattern.light.is_none() {
            pattern.full()?;
        }
        Ok(pattern)
    }

    pub fn size(&self) -> usize {
        self.text.len()
    }

    /// What a search costs, whatever the subject.
    pub fn fuel(&self) -> usize {
        self.full.get().map_or(self.size(), |full| full.1)
    }

    #[inline]
    pub fn full(&self) -> Result<&Regex> {
        self.full.get().map_or_else(|| self.build_full(), |full| Ok(&full.0))
    }

    #[cold]
    fn build_full(&self) -> Result<&Regex> {
        let Modes { ignore_case, multi_line, dot_all, extended } = self.modes;
        let built = fancy_regex::RegexBuilder::new(&self.text)
            .backtrack_limit(MAX_BACKTRACKS)
            .case_insensitive(ignore_case)
            .multi_line(multi_line)
            .dot_matches_new_line(dot_all)
            .ignore_whitespace(extended)
            .build()
            .map_err(|error| Error::new(format!("{}: {error}\n", self.context)))?;
        Ok(&self.full.get_or_init(|| (built, price(&self.text))).0)
    }

    /// The light engine, if it is the one to search `text` with. It knows only the letter case of ASCII.
    #[inline]
    fn light(&self, text: &str) -> Option<&regex_lite::Regex> {
        let light = self.light.as_ref().filter(|_| self.full.get().is_none())?;
        let searched = self.searched.fetch_add(START + text.len(), Relaxed) + text.len();
        (searched < LIGHT_BYTES && (!self.modes.ignore_case || text.is_ascii())).then_some(light)
    }

    pub fn is_match(&self, text: &str) -> Result<bool> {
        match self.light(text) {
            Some(light) => Ok(light.is_match(text)),
            None => self.full()?.is_match(text).map_err(gave_up),
        }
    }

    /// The first match in `text`; if `anchored`, only one at its start.
    pub fn search(&self, text: &str, anchored: bool) -> Result<Option<Range<usize>>> {
        if let Some(light) = self.light(text) {
            return Ok(light.find(text).map(|found| found.range()).filter(|found| !anchored || found.start == 0));
        }
        let found = self.full()?.find_input(RegexInput::new(text).anchored(anchored)).map_err(gave_up)?;
        Ok(found.map(|found| found.range()))
    }

    pub fn groups(&self, text: &str, from: usize) -> Result<Groups> {
        let mut groups = match self.light(text) {
            Some(light) => (light.captures_at(text, from))
                .map(|captures| captures.iter().map(|group| Some(group?.range())).collect::<Groups>()),
            None => (self.full()?.captures_from_pos(text, from).map_err(gave_up)?)
                .map(|captures| captures.iter().map(|group| Some(group?.range())).collect()),
        }
        .unwrap_or_default();
        while groups.pop_if(|group| group.is_none()).is_some() {}
        Ok(groups)
    }
}

/// The full engine does not say what a search took, so one that may backtrack or count pays for the worst case.
fn price(text: &str) -> usize {
    use Expr::{Alt, Any, Concat, Delegate, Empty, Group, Literal, Repeat};
    let is_slow = |part: &Expr| match *part {
        Repeat { lo, hi, .. } => lo > 16 || (17..usize::MAX).contains(&hi),
        Expr::Assertion(kind) => matches!(kind, Assertion::WordBoundary | Assertion::NotWordBoundary),
        _ => !matches!(part, Empty | Any { .. } | Literal { .. } | Concat(_) | Alt(_) | Group(_) | Delegate { .. }),
    };
    let is_quick = Expr::parse_tree(text).is_ok_and(|tree| !tree.expr.has_descendant_or_self(is_slow));
    if is_quick { text.len() } else { COSTLY }
}

#[cold]
fn gave_up(error: fancy_regex::Error) -> Error {
    Error::new(format!("Regular expression too costly: {error}\n"))
}

fn build_light(text: &str, modes: Modes) -> Option<regex_lite::Regex> {
    if text.len() > LIGHT_PATTERN || modes.extended || !is_common_ground(text.as_bytes(), modes) {
        return None;
    }
    regex_lite::RegexBuilder::new(text)
        .size_limit(LIGHT_PROGRAM)
        .case_insensitive(modes.ignore_case)
        .multi_line(modes.multi_line)
        .dot_matches_new_line(modes.dot_all)
        .build()
        .ok()
}

/// Whether a pattern keeps to what both engines take in the same way. In doubt it says no.
fn is_common_ground(mut rest: &[u8], modes: Modes) -> bool {
    let (mut can_repeat, mut in_set) = (false, false);
    let after = |rest: &[u8], end: u8| rest.iter().position(|&byte| byte == end).map_or(rest.len(), |at| at + 1);
    loop {
        let (length, is_atom) = match rest {
            [] => return true,
            [b'\\', b'x', b'{', _, b'}', ..] | [b'\\', b'x', b'{', b'0'..=b'7', _, b'}', ..] => {
                (after(rest, b'}'), true)
            }
            [b'\\', b'x', b'{', ..] | [0x80..=0xff, ..] if modes.ignore_case => return false,
            [b'\\', b'x', b'{', ..] => (after(rest, b'}'), true),
            [b'\\', b'n' | b'r' | b't' | b']', ..] => (2, true),
            // They are left in a pattern only for subjects that are ASCII.
            [b'\\', b'b' | b'B', ..] if !in_set => (2, false),
            [b'\\', ..] => return false,
            [b'[', b':', b'a'..=b'z', ..] if in_set => (after(rest, b']'), true),
            [b'[', ..] if in_set => return false,
            [b'[' | b']', ..] => {
                in_set = rest[0] == b'[';
                (1, true)
            }
            _ if in_set => (1, true),
            [b'(', b'?', b':', ..] => (3, false),
            [b'(' | b'|' | b'^' | b'$', ..] => (1, false),
            // A repeated group may match nothing, where the engines differ in what it captures.
            [b')', ..] => (1, can_repeat && rest.get(1) == Some(&b'?')),
            [b'*' | b'+' | b'?', ..] | [b'{', b'0'..=b'9', ..] if can_repeat => {
                let length = if rest[0] == b'{' { after(rest, b'}') } else { 1 };
                if rest[..length].contains(&b' ') {
                    return false;
                }
                (length + usize::from(rest.get(length) == Some(&b'?')), false)
            }
            [b'*' | b'+' | b'?' | b'{' | b'}', ..] => return false,
            _ => (1, true),
        };
        (rest, can_repeat) = (&rest[length..], is_atom);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_engines_agree() {
        const PARTS: &[&str] = &[
            "a",
            "b",
            "B",
            "ä",
            " ",
            ".",
            ".",
            "*",
            "+",
            "?",
            "*?",
            "{2}",
            "{1,2}",
            "{0}",
            "{,2}",
            "{",
            "}",
            "(",
            "(",
            ")",
            ")",
            "()",
            "(a)",
            "(b*)",
            "(?:",
            "|",
            "^",
            "$",
            "(?:^)",
            "[",
            "]",
            "[^",
            "-",
            "[a-b]",
            "[^a]",
            "[[:word:]]",
            "[^[:upper:]]",
            "\\b",
            "\\B",
            "\\n",
            "\\x{2e}",
            "\\x{212a}",
            "#",
            "(?i)",
            "(?=a)",
            "\\1",
        ];
        let (mut random, mut compared) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..10_000 {
            let text: String = (0..random.usize(..8)).map(|_| PARTS[random.usize(..PARTS.len())]).collect();
            let modes = Modes {
                ignore_case: random.u8(..4) == 0,
                multi_line: random.bool(),
                dot_all: random.bool(),
                extended: false,
            };
            if build_light(&text, modes).is_none() {
                continue;
            }
            let [light, full] = [(); 2].map(|()| Pattern::new(text.clone(), modes, "").unwrap());
            assert!(full.full().is_ok(), "{text}");
            let letters = if text.contains("\\b") || text.contains("\\B") { 8 } else { 9 };
            for _ in 0..8 {
                let letter = |_| ['a', 'a', 'b', 'B', 'k', ' ', '\n', '.', 'ä'][random.usize(..letters)];
                let subject: String = (0..compared % 7).map(letter).collect();
                let from = subject.ceil_char_boundary(random.usize(..2));
                let results = |pattern: &Pattern| {
                    let found = [false, true].map(|anchored| pattern.search(&subject, anchored).ok());
                    (pattern.is_match(&subject).ok(), found, pattern.groups(&subject, from).ok())
                };
                assert_eq!(results(&light), results(&full), "{text:?} on {subject:?} from {from}");
                compared += 1;
            }
        }
        assert!(compared > 10_000, "{compared}");
    }
}
