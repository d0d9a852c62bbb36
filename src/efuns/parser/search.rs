//! Finding the readings of a sentence: every way to share its words among the tokens of each rule.

use std::ops::Range;

use hauki_interp::{Machine, Oid, Result, Value, fail};

use super::complaints::{Complaint, Mismatch};
use super::judge::Reading;
use super::profiles::{Role, profile};
use super::rules::{Token, Wanted};
use super::scope::{Bearers, Index, Scope, Thing};
use super::state;
use super::verbs::Usage;
use super::words::{Grammar, Name, Sentence};
use crate::world::Hosted;

/// The work after which a sentence is given up. An ordinary one takes tens of steps.
const MAX_STEPS: usize = 1_000_000;

/// What a token other than a literal has taken.
#[derive(Clone)]
pub struct Match {
    /// Of the sentence.
    pub words: Range<usize>,
    pub found: Found,
}

#[derive(Clone)]
pub enum Found {
    Text,
    /// One of these is meant: the one that is `ordinal` among those that make sense.
    OneOf {
        candidates: Vec<Index>,
        ordinal: u32,
    },
    AllOf(Vec<Index>),
    Nothing,
}

/// A word, or several that are a name together.
struct Phrase {
    words: Range<usize>,
    name: Name,
    grammar: Grammar,
    bearers: Bearers,
}

/// How far a reading has come.
#[derive(Clone, Copy, Default)]
struct Cursor {
    token: usize,
    phrase: usize,
    matches: usize,
    errors: u32,
}

/// The failed reading that came nearest to making sense.
pub struct Failure {
    pub errors: u32,
    pub weight: u32,
    pub complaint: Option<Complaint>,
}

pub struct Search<'a> {
    pub sentence: &'a Sentence<'a>,
    pub user: Oid,
    pub scope: Scope,
    /// How many words the verb has.
    pub verb: usize,
    pub matches: Vec<Match>,
    /// What is wrong with the reading under way.
    pub complaint: Option<Complaint>,
    pub best: Option<Reading>,
    pub failure: Option<Failure>,
    /// 0 until a verb is found, then -1, and -2 once a rule has fitted.
    pub code: i32,
    /// All that the words after the verb can be grouped into, by first word and then by length.
    phrases: Vec<Phrase>,
    /// The grouping under way, as positions in `phrases`.
    path: Vec<usize>,
    steps: usize,
}

pub struct Request {
    pub user: Oid,
    /// Tries only this object's rules.
    pub handler: Option<Oid>,
    pub objects: Option<Value>,
    pub nicknames: Option<Value>,
}

impl<'a> Search<'a> {
    pub fn run(vm: &mut Machine, sentence: &'a Sentence<'a>, request: &Request) -> Result<Self> {
        let mut search = Self {
            sentence,
            user: request.user,
            scope: Scope::default(),
            verb: 0,
            matches: Vec::new(),
            complaint: None,
            best: None,
            failure: None,
            code: 0,
            phrases: Vec::new(),
            path: Vec::new(),
            steps: 0,
        };
        let mut has_scope = false;
        for length in 1..=sentence.len().min(state(vm).verbs.longest) {
            let Some(usages) = state(vm).verbs.usages(sentence.plain(0..length)) else { continue };
            let wanted = |usage: &&Usage| request.handler.is_none_or(|only| only == usage.handler.oid);
            let usages: Vec<_> = usages.filter(wanted).filter(|usage| usage.handler.exists(vm)).cloned().collect();
            usages.iter().for_each(|usage| _ = vm.hold(usage.handler.oid));
            if !has_scope && usages.iter().any(|usage| usage.rule.things().next().is_some()) {
                search.scope = Scope::gather(vm, request.user, request.objects, request.nicknames)?;
                has_scope = true;
            }
            (search.verb, search.code) = (length, search.code.min(-1));
            search.find_phrases(vm)?;
            search.try_groupings(vm, &usages)?;
        }
        Ok(search)
    }

    fn find_phrases(&mut self, vm: &Machine) -> Result<()> {
        self.phrases.clear();
        for start in self.verb..self.sentence.len() {
            for end in start + 1..=self.sentence.len().min(start + usize::from(self.scope.longest.max(1))) {
                self.step()?;
                let text = self.sentence.plain(start..end);
                let (name, grammar) = (Name::of(text), Grammar::of(text));
                let bearers = self.scope.bearers(vm, name);
                if end == start + 1 || bearers.0.iter().any(|list| !list.is_empty()) {
                    self.phrases.push(Phrase { words: start..end, name, grammar, bearers });
                }
            }
        }
        Ok(())
    }

    /// Tries every rule on every grouping, from single words on, and changing the last phrases first.
    fn try_groupings(&mut self, vm: &mut Machine, usages: &[Usage]) -> Result<()> {
        self.path.clear();
        loop {
            let grouped = self.path.last().map_or(self.verb, |&last| self.phrases[last].words.end);
            let singles = self.phrases.iter().enumerate().filter(|(_, phrase)| phrase.words.len() == 1);
            self.path.extend(singles.filter(|(_, phrase)| phrase.words.start >= grouped).map(|(index, _)| index));
            self.steps += self.phrases.len();
            for usage in usages {
                if self.could_win(usage) {
                    self.advance(vm, usage, Cursor::default())?;
                }
            }
            self.step()?;
            let start = |index: usize| self.phrases.get(index).map(|phrase| phrase.words.start);
            let Some(place) = self.path.iter().rposition(|&index| start(index) == start(index + 1)) else {
                return Ok(());
            };
            self.path.truncate(place + 1);
            self.path[place] += 1;
        }
    }

    pub fn step(&mut self) -> Result<()> {
        self.steps += 1;
        if self.steps > MAX_STEPS {
            fail!("The sentence can be read in too many ways.");
        }
        Ok(())
    }

    pub fn could_win(&self, usage: &Usage) -> bool {
        self.best.as_ref().is_none_or(|best| usage.rule.rank() > best.usage.rule.rank())
    }

    fn phrase(&self, position: usize) -> &Phrase {
        &self.phrases[self.path[position]]
    }

    fn words(&self, phrases: Range<usize>) -> Range<usize> {
        self.phrase(phrases.start).words.start..self.phrase(phrases.end - 1).words.end
    }

    /// Matches the rest of the rule against the rest of the sentence.
    fn advance(&mut self, vm: &mut Machine, usage: &Usage, at: Cursor) -> Result<()> {
        self.step()?;
        let (tokens, count) = (&usage.rule.tokens, self.path.len());
        let (token, ends) = match (tokens.get(at.token), at.phrase == count) {
            (None, true) => {
                self.matches.truncate(at.matches);
                return self.judge(vm, usage, at.errors);
            }
            (None, false) | (Some(_), true) => return Ok(()),
            // The last token must take all that is left.
            (Some(token), false) if at.token + 1 == tokens.len() => (token, count..=count),
            (Some(token), false) => (token, at.phrase + 1..=count),
        };
        match *token {
            Token::Literal(name, _) => self.match_literal(vm, usage, at, name),
            Token::Word => self.take(vm, usage, at, at.phrase + 1, Found::Text),
            Token::Text => ends.into_iter().try_for_each(|end| self.take(vm, usage, at, end, Found::Text)),
            Token::Things(wanted) => {
                self.match_things(vm, usage, at, wanted, None)?;
                if self.best.is_none() && self.failure.is_none() {
                    for end in ends {
                        self.reject(vm, usage, at, end, Complaint::ThereIsNo(self.words(at.phrase..end)))?;
                    }
                }
                Ok(())
            }
        }
    }

    /// Gives the token the phrases up to `end`, and goes on.
    fn take(&mut self, vm: &mut Machine, usage: &Usage, at: Cursor, end: usize, found: Found) -> Result<()> {
        self.matches.truncate(at.matches);
        self.matches.push(Match { words: self.words(at.phrase..end), found });
        self.advance(vm, usage, Cursor { token: at.token + 1, phrase: end, matches: at.matches + 1, ..at })
    }

    /// Goes on in spite of a fault, since the reading with the fewest gives the best message.
    fn reject(&mut self, vm: &mut Machine, usage: &Usage, at: Cursor, end: usize, why: Complaint) -> Result<()> {
        self.complaint = Some(why);
        self.take(vm, usage, Cursor { errors: at.errors + 1, ..at }, end, Found::Nothing)
    }

    fn match_literal(&mut self, vm: &mut Machine, usage: &Usage, mut at: Cursor, name: Name) -> Result<()> {
        let follows_things = at.token > 0 && matches!(usage.rule.tokens[at.token - 1], Token::Things(_));
        let end = if follows_things { self.path.len() } else { at.phrase + 1 };
        let Some(found) = (at.phrase..end).find(|&position| self.phrase(position).name == name) else { return Ok(()) };
        if found > at.phrase {
            // The words in between spoil the name before them.
            let words = self.matches[at.matches - 1].words.start..self.phrase(found).words.end;
            if at.errors == 0 {
                self.complaint = Some(Complaint::ThereIsNo(words.clone()));
            }
            self.matches[at.matches - 1] = Match { words, found: Found::Nothing };
            at.errors += 1;
        }
        self.advance(vm, usage, Cursor { token: at.token + 1, phrase: found + 1, ..at })
    }

    /// Matches `[the] [ordinal] adjective... noun`, `all [of ...]` and `me`.
    fn match_things(
        &mut self,
        vm: &mut Machine,
        usage: &Usage,
        at: Cursor,
        wanted: Wanted,
        ordinal: Option<u32>,
    ) -> Result<()> {
        let reaches_far = profile(vm, usage.handler.oid).is_some_and(|handler| handler.reaches_far == Some(true));
        let limit = if reaches_far { self.scope.things.len() } else { self.scope.near };
        let mut narrowed = Narrowed { limit, adjectives: Vec::new(), mine: false };
        let (mut may_count, mut may_be_one) = (ordinal.is_none(), true);
        let mut positions = at.phrase..self.path.len();
        while let Some(position) = positions.next() {
            self.step()?;
            let (end, grammar) = (position + 1, self.phrase(position).grammar);
            match grammar {
                Grammar::The => continue,
                Grammar::All if end < self.path.len() && self.phrase(end).grammar == Grammar::Of => {
                    may_be_one = false;
                    positions.next();
                    continue;
                }
                Grammar::All if wanted.plural => {
                    may_be_one = false;
                    let all = (0..limit).filter(|&index| self.fits(&narrowed, index)).collect();
                    self.take(vm, usage, at, end, Found::AllOf(all))?;
                }
                Grammar::All => {
                    may_be_one = false;
                    self.reject(vm, usage, at, end, Complaint::BadMultiple)?;
                }
                Grammar::Me if let Some(user) = self.scope.user => {
                    let candidates = vec![user];
                    let found =
                        if wanted.plural { Found::AllOf(candidates) } else { Found::OneOf { candidates, ordinal: 1 } };
                    self.take(vm, usage, at, end, found)?;
                }
                Grammar::Ordinal(n) if may_count => {
                    self.match_things(vm, usage, Cursor { phrase: end, ..at }, wanted, Some(n).filter(|&n| n > 0))?;
                }
                _ => {}
            }
            may_count &= grammar == Grammar::My;
            for (role, allowed) in [(Role::Noun, may_be_one), (Role::Plural, ordinal.is_none())] {
                if !allowed || self.phrase(position).bearers.0[role as usize].is_empty() {
                    continue;
                }
                let explores = self.best.is_none() && self.failure.as_ref().is_none_or(|f| at.errors < f.errors);
                match self.select(position, role, &narrowed, wanted) {
                    Ok(all) if role == Role::Plural => self.take(vm, usage, at, end, Found::AllOf(all))?,
                    Ok(candidates) => {
                        self.take(vm, usage, at, end, Found::OneOf { candidates, ordinal: ordinal.unwrap_or(1) })?;
                    }
                    Err(why) if explores => self.reject(vm, usage, at, end, why)?,
                    Err(_) => {}
                }
            }
            if grammar == Grammar::My {
                narrowed.mine = true;
            } else if self.phrase(position).bearers.0[Role::Adjective as usize].is_empty() {
                break;
            } else {
                narrowed.adjectives.push(self.path[position]);
            }
        }
        Ok(())
    }

    fn fits(&self, narrowed: &Narrowed, index: Index) -> bool {
        let has = |&word: &usize| self.phrases[word].bearers.0[Role::Adjective as usize].binary_search(&index).is_ok();
        index < narrowed.limit
            && (!narrowed.mine || self.scope.things[index].place.mine)
            && narrowed.adjectives.iter().all(has)
    }

    /// The things that a noun or plural can mean, or why there are none.
    fn select(
        &self,
        position: usize,
        role: Role,
        narrowed: &Narrowed,
        wanted: Wanted,
    ) -> Result<Vec<Index>, Complaint> {
        if role == Role::Plural && !wanted.plural {
            return Err(Complaint::BadMultiple);
        }
        let Phrase { words, bearers, .. } = self.phrase(position);
        let mut left = bearers.0[role as usize].clone();
        let several = role == Role::Plural || left.len() > 1;
        let mut keep = |mismatch, test: &dyn Fn(Index, &Thing) -> bool| {
            left.retain(|&index| test(index, &self.scope.things[index]));
            if left.is_empty() { Err(Complaint::Mismatch(mismatch, words.clone(), several)) } else { Ok(()) }
        };
        keep(Mismatch::IsNot, &|index, _| self.fits(narrowed, index))?;
        keep(Mismatch::NotLiving, &|_, thing| thing.living || !wanted.living)?;
        keep(Mismatch::NotAccessible, &|_, thing| thing.place.in_reach || wanted.sight_suffices)?;
        Ok(left)
    }
}

/// What the words before a noun have asked for.
struct Narrowed {
    /// Only the things before this position count.
    limit: usize,
    /// Positions in `Search::phrases`.
    adjectives: Vec<usize>,
    mine: bool,
}
