//! The verbs, their synonyms, and the objects that handle their rules.

use std::fmt::Write;
use std::sync::Arc;

use foldhash::fast::RandomState;
use hauki_interp::{Machine, Result, fail};
use indexmap::{IndexMap, IndexSet};

use super::profiles::Member;
use super::rules::Rule;
use crate::world::object_name;

#[derive(Default)]
pub struct Verbs {
    /// What each word can mean, oldest first.
    meanings: IndexMap<Box<str>, Vec<Meaning>, RandomState>,
    /// Each distinct rule, so that reloading a handler adds none.
    rules: IndexSet<Arc<Rule>, RandomState>,
    /// The most words in a verb.
    pub longest: usize,
}

struct Meaning {
    /// The verb that functions are named after.
    verb: Box<str>,
    /// Oldest first. `None` for a synonym that has whatever rules `verb` has.
    usages: Option<Vec<Usage>>,
}

/// A rule with the object that handles it.
#[derive(Clone)]
pub struct Usage {
    pub rule: Arc<Rule>,
    pub rule_id: usize,
    pub handler: Member,
}

impl Verbs {
    pub fn add_rule(&mut self, rule: Rule, handler: Member) {
        let (rule_id, _) = self.rules.insert_full(Arc::new(rule));
        let rule = self.rules[rule_id].clone();
        self.usages_mut(&rule.verb, &rule.verb).push(Usage { rule: rule.clone(), rule_id, handler });
    }

    /// Lets `word` stand for `verb`: in all its rules, or in one, which must be `handler`'s.
    pub fn add_synonym(&mut self, word: &str, verb: &str, only: Option<(Rule, Member)>) -> Result<()> {
        if word == verb {
            fail!("Verb cannot be a synonym for itself.");
        }
        let Some(usages) = self.own_usages(verb) else { fail!("{verb} is not a verb!") };
        let Some((rule, handler)) = only else {
            let meanings = self.meanings_mut(word);
            if !meanings.iter().any(|meaning| *meaning.verb == *verb && meaning.usages.is_none()) {
                meanings.push(Meaning { verb: verb.into(), usages: None });
            }
            return Ok(());
        };
        let Some(usage) = usages.iter().rfind(|usage| *usage.rule == rule).cloned() else {
            fail!("No such rule defined.");
        };
        if usage.handler != handler {
            fail!("Rule owned by different object.");
        }
        self.usages_mut(word, verb).push(usage);
        Ok(())
    }

    /// Drops the rules of `word` whose handlers are `unwanted`.
    pub fn remove(&mut self, word: &str, unwanted: impl Fn(Member) -> bool) {
        for usages in self.meanings.get_mut(word).into_iter().flatten().filter_map(|meaning| meaning.usages.as_mut()) {
            usages.retain(|usage| !unwanted(usage.handler));
        }
    }

    /// The rules to try for `word`, newest first, some perhaps of destructed handlers. `None` if it is no verb.
    pub fn usages(&self, word: &str) -> Option<impl Iterator<Item = &Usage>> {
        let lists = self.meanings.get(word)?.iter();
        Some(lists.filter_map(|each| each.usages.as_deref().or_else(|| self.own_usages(&each.verb))).flatten().rev())
    }

    fn own_usages(&self, verb: &str) -> Option<&[Usage]> {
        self.meanings.get(verb)?.iter().find(|meaning| *meaning.verb == *verb)?.usages.as_deref()
    }

    fn meanings_mut(&mut self, word: &str) -> &mut Vec<Meaning> {
        self.longest = self.longest.max(word.split(' ').count());
        self.meanings.entry(word.into()).or_default()
    }

    fn usages_mut(&mut self, word: &str, verb: &str) -> &mut Vec<Usage> {
        let meanings = self.meanings_mut(word);
        let found = meanings.iter().position(|meaning| *meaning.verb == *verb && meaning.usages.is_some());
        let position = found.unwrap_or_else(|| {
            meanings.push(Meaning { verb: verb.into(), usages: None });
            meanings.len() - 1
        });
        meanings[position].usages.get_or_insert_default()
    }

    pub fn dump(&self, vm: &Machine) -> String {
        let mut text = String::new();
        for (word, meanings) in &self.meanings {
            for Meaning { verb, usages } in meanings.iter().rev() {
                _ = if word == verb { writeln!(text, "Verb {word}:") } else { writeln!(text, "Verb {word} ({verb}):") };
                if usages.is_none() {
                    _ = writeln!(text, "  Synonym for: {verb}");
                }
                for usage in usages.iter().flatten().rev().filter(|usage| usage.handler.exists(vm)) {
                    _ = writeln!(text, "  ({}) {}", object_name(vm, usage.handler.oid), usage.rule.text);
                }
            }
        }
        text
    }
}
