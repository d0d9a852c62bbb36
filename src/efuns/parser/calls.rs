//! The names and arguments of the `can_`, `direct_`, `indirect_` and `do_` functions.
//!
//! Each has four forms, tried in this order, as for `put OBJ in OBJ`:
//! `do_put_obj_in_obj`, `do_put_obj_word_obj`, `do_verb_obj_word_obj` and `do_verb_rule`.

use foldhash::HashMap;
use hauki_interp::isa::Origin;
use hauki_interp::{Machine, Oid, Result, Value};

use super::rules::{MAX_TOKENS, Rule, Token, Wanted};
use super::verbs::Usage;
use super::{state, state_mut};
use crate::world::shadows;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Stage {
    Can,
    Direct,
    Indirect,
    Do,
}

pub const FORMS: usize = 4;

/// Pinned symbols, by form.
pub type Names = [Value; FORMS];

/// How each of the two object tokens is spelt in a name.
pub type Spelling = [Wanted; 2];

/// The names that have been needed, by rule id.
#[derive(Default)]
pub struct NameCache(HashMap<(usize, Stage, Spelling), Names>);

pub fn names(vm: &mut Machine, usage: &Usage, stage: Stage, spelling: Spelling) -> Result<Names> {
    let key = (usage.rule_id, stage, spelling);
    if let Some(&names) = state(vm).names.0.get(&key) {
        return Ok(names);
    }
    let mut names = [Value::ZERO; FORMS];
    for (form, name) in names.iter_mut().enumerate() {
        *name = vm.pin(vm.new_symbol(&spell(&usage.rule, stage, spelling, form))?);
    }
    state_mut(vm).names.0.insert(key, names);
    Ok(names)
}

fn spell(rule: &Rule, stage: Stage, spelling: Spelling, form: usize) -> String {
    let stage = ["can", "direct", "indirect", "do"][stage as usize];
    let mut name = format!("{stage}_{}", if form < 2 { &rule.verb } else { "verb" });
    if form == 3 {
        return name + "_rule";
    }
    let mut things = spelling.iter();
    for token in &rule.tokens {
        name.push('_');
        match token {
            Token::Literal(_, text) => name += if form == 0 { text } else { "word" },
            Token::Things(_) => name.extend(things.next().map(|wanted| wanted.name().to_ascii_lowercase())),
            Token::Word | Token::Text => name += &token.name().to_ascii_lowercase(),
        }
    }
    name
}

/// The strings that the functions of one reading are given. All are temporaries.
pub struct Arguments {
    pub verb: Value,
    typed_verb: Value,
    rule: Value,
    /// By token: the literal, or the words as they were typed.
    pub texts: [Value; MAX_TOKENS],
}

/// The most that any form takes.
const MAX_ARGUMENTS: usize = 2 * MAX_TOKENS + 3;

impl Arguments {
    /// `matched` has the text for each token that is no literal.
    pub fn new<'a>(
        vm: &Machine,
        rule: &Rule,
        typed_verb: &str,
        mut matched: impl Iterator<Item = &'a str>,
    ) -> Result<Self> {
        let mut texts = [Value::ZERO; MAX_TOKENS];
        for (token, text) in rule.tokens.iter().zip(&mut texts) {
            *text = match token {
                Token::Literal(_, literal) => vm.new_symbol(literal)?,
                _ => vm.new_string(matched.next().unwrap_or_default())?,
            };
        }
        let (verb, typed_verb) = (vm.new_symbol(&rule.verb)?, vm.new_string(typed_verb)?);
        Ok(Self { verb, typed_verb, rule: vm.new_symbol(&rule.text)?, texts })
    }

    /// Gives `user` the arguments of a form, with `things` for the object tokens.
    pub fn with<R>(&self, rule: &Rule, form: usize, things: [Value; 2], user: impl FnOnce(&[Value]) -> R) -> R {
        let (mut list, mut count) = ([Value::ZERO; MAX_ARGUMENTS], 0);
        let mut push = |value| {
            list[count] = value;
            count += 1;
        };
        [self.verb, self.rule].into_iter().take(form.saturating_sub(1)).for_each(&mut push);
        let (tokens, mut things) = (rule.tokens.iter().zip(self.texts), things.into_iter());
        for (token, text) in tokens.clone() {
            match token {
                Token::Things(_) => things.next().into_iter().for_each(&mut push),
                Token::Literal(..) if form == 0 || form == 3 => {}
                _ => push(text),
            }
        }
        if form >= 2 {
            push(self.typed_verb);
        }
        tokens.filter(|(token, _)| !matches!(token, Token::Literal(..))).for_each(|(_, text)| push(text));
        user(&list[..count])
    }

    /// Calls one form. `None` if `target` lacks it.
    #[inline]
    pub fn call(
        &self,
        vm: &mut Machine,
        rule: &Rule,
        target: Oid,
        (form, name): (usize, Value),
        things: [Value; 2],
    ) -> Result<Option<Value>> {
        let receiver = shadows::receiver(vm, target, name, Origin::Driver);
        if vm.find_function(receiver, name).is_none() {
            return Ok(None);
        }
        self.with(rule, form, things, |args| vm.apply(receiver, name, args, Origin::Driver))
    }
}
