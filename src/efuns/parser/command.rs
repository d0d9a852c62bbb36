//! `parse_command`: matching words against a pattern, as `sscanf` matches characters.

use hauki_interp::{Args, Machine, Oid, Result, Value};

use super::profiles::{Role, strings};
use super::{ask, numbers};
use crate::efuns::numerals::take_int;
use crate::efuns::text::english::plural;
use crate::world::{Hosted, budget, inventory, master};

/// Words by [`Role`].
type Names = [Vec<String>; 3];

struct Scanner<'a> {
    words: Vec<&'a str>,
    /// Held, with their names once those have been asked for.
    objects: Vec<(Oid, Option<Names>)>,
    /// The master's names, which fit every object.
    common: Names,
    prepositions: Vec<String>,
    all: Option<String>,
}

/// The position after what an element matched, and what it assigns.
type Step = Option<(usize, Option<Value>)>;

pub fn parse_command(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (command, pattern) = (args.str(vm, 0)?.to_owned(), args.str(vm, 2)?.to_owned());
    let objects = match (vm.array(args[1]), vm.object(args[1])) {
        (Some(list), _) => list.iter().filter_map(|&each| vm.object(vm.keep(each))).collect(),
        (None, Some(root)) => with_contents(vm, root),
        (None, None) => return Err(args.bad(vm, 1, "array or object")),
    };
    let mut results = vec![Value::ZERO];
    if !command.is_empty() && !pattern.is_empty() {
        let mut scanner = Scanner::new(vm, &command, objects)?;
        results[0] = Value::from(scanner.scan(vm, &alternatives(&pattern), &mut results)?);
    }
    vm.new_array(&results)
}

fn with_contents(vm: &Machine, root: Oid) -> Vec<Oid> {
    let (mut found, mut waiting) = (Vec::new(), vec![root]);
    while let Some(oid) = waiting.pop() {
        found.push(oid);
        waiting.extend(inventory::held_contents(vm, oid).into_iter().rev());
    }
    found
}

/// The elements of a pattern, with those that `/` joins in one group.
fn alternatives(pattern: &str) -> Vec<Vec<&str>> {
    let (mut groups, mut joins): (Vec<Vec<&str>>, _) = (Vec::new(), false);
    for element in pattern.split(' ').filter(|element| !element.is_empty()) {
        match groups.last_mut() {
            _ if element == "/" => {}
            Some(group) if joins => group.push(element),
            _ => groups.push(vec![element]),
        }
        joins = element == "/";
    }
    groups
}

fn is_text(group: &[&str]) -> bool {
    group[0].eq_ignore_ascii_case("%s")
}

impl<'a> Scanner<'a> {
    fn new(vm: &mut Machine, command: &'a str, objects: Vec<Oid>) -> Result<Self> {
        let mut list = |question| -> Result<Vec<String>> {
            let answer = master::ask(vm, question, |_| Ok(Vec::new()))?.unwrap_or(Value::ZERO);
            Ok(strings(vm, answer).chain(vm.str(answer)).map(String::from).collect())
        };
        let command = command.trim_matches(' ');
        Ok(Self {
            common: [list(Role::Noun.apply())?, list(Role::Plural.apply())?, list(Role::Adjective.apply())?],
            prepositions: list("parse_command_prepos_list")?,
            all: list("parse_command_all_word")?.pop(),
            words: command.split(' ').filter(|_| !command.is_empty()).collect(),
            objects: objects.into_iter().map(|oid| (oid, None)).collect(),
        })
    }

    fn scan(&mut self, vm: &mut Machine, groups: &[Vec<&str>], results: &mut Vec<Value>) -> Result<bool> {
        let (mut at, mut groups) = (0, groups.iter());
        while let Some(group) = groups.next() {
            let mut step = None;
            if !is_text(group) {
                step = self.try_group(vm, group, at)?;
            } else if let Some(next) = groups.next() {
                // Text reaches as far as the first place where the next element matches.
                for end in at..=self.words.len() {
                    step = self.try_group(vm, next, end)?;
                    if step.is_some() {
                        results.push(vm.new_string(&self.words[at..end].join(" "))?);
                        break;
                    }
                }
            } else {
                step = Some((self.words.len(), Some(vm.new_string(&self.words[at..].join(" "))?)));
            }
            let Some((end, value)) = step else { return Ok(false) };
            results.extend(value);
            at = end;
        }
        Ok(at == self.words.len())
    }

    fn try_group(&mut self, vm: &mut Machine, group: &[&str], at: usize) -> Result<Step> {
        for element in group {
            if let Some(step) = self.try_element(vm, element, at)? {
                return Ok(Some(step));
            }
        }
        Ok(None)
    }

    fn try_element(&mut self, vm: &mut Machine, element: &str, at: usize) -> Result<Step> {
        let word = self.words.get(at).copied();
        let is_between = |open, close| element.strip_prefix(open).and_then(|rest| rest.strip_suffix(close)) == word;
        let assign = |end, value| Some((end, Some(value)));
        Ok(match (&*element.to_ascii_lowercase().into_bytes(), word) {
            ([b'[', ..], _) => Some((at + usize::from(word.is_some() && is_between('[', ']')), None)),
            ([b'\'', ..], Some(_)) if is_between('\'', '\'') => Some((at + 1, None)),
            (b"%w", Some(word)) => assign(at + 1, vm.new_string(word)?),
            (b"%d", Some(word)) => self.number(word).and_then(|n| assign(at + 1, vm.new_int(n))),
            (b"%p", _) => match self.prepositions.iter().find_map(|each| Some((self.after(each, at)?, each))) {
                Some((end, preposition)) => assign(end, vm.new_string(preposition)?),
                None => None,
            },
            (b"%o", Some(_)) => {
                let found = self.find(vm, at, &[Role::Noun, Role::Plural], false)?;
                found.and_then(|(end, _, objects)| assign(end, vm.valid_handle(objects[0])))
            }
            ([b'%', kind @ (b'i' | b'l')], Some(word)) => self.items(vm, word, at, *kind == b'l')?,
            ([b'%' | b'\'', ..], _) => None,
            _ => Some((at, None)),
        })
    }

    /// 0 for the word for "all", and negative for an ordinal.
    fn number(&self, mut word: &str) -> Option<i64> {
        if word.starts_with(|c: char| c.is_ascii_digit()) {
            return take_int::<10>(&mut word);
        }
        if self.all.as_deref() == Some(word) { Some(0) } else { numbers::spelt(word) }
    }

    /// The position after `phrase`, if it stands at `at`.
    fn after(&self, phrase: &str, at: usize) -> Option<usize> {
        phrase.split(' ').try_fold(at, |at, word| (self.words.get(at) == Some(&word)).then_some(at + 1))
    }

    fn items(&mut self, vm: &mut Machine, word: &str, at: usize, living: bool) -> Result<Step> {
        let count = self.number(word);
        let roles: &[_] = if matches!(count, Some(0 | 2..)) { &[Role::Plural] } else { &[Role::Noun, Role::Plural] };
        let (end, role, objects) = match self.find(vm, at + usize::from(count.is_some()), roles, living)? {
            Some(found) => found,
            None if self.all.as_deref() == Some(word) => {
                let all = self.objects.iter().map(|&(oid, _)| oid).filter(|&oid| qualifies(vm, oid, living));
                (at + 1, Role::Plural, all.collect())
            }
            None => return Ok(None),
        };
        let count = vm.new_int(count.unwrap_or(i64::from(role == Role::Noun)));
        let elements = [count].into_iter().chain(objects.iter().map(|&oid| vm.valid_handle(oid)));
        let array = vm.new_array_from(objects.len() + 1, elements)?;
        Ok((!objects.is_empty()).then_some((end, Some(array))))
    }

    /// The objects whose adjectives and name reach furthest from `at`, with where that is.
    fn find(
        &mut self,
        vm: &mut Machine,
        at: usize,
        roles: &[Role],
        living: bool,
    ) -> Result<Option<(usize, Role, Vec<Oid>)>> {
        budget::check(vm)?;
        let mut best: Option<(usize, Role, Vec<Oid>)> = None;
        for index in 0..self.objects.len() {
            let oid = self.objects[index].0;
            if !qualifies(vm, oid, living) {
                continue;
            }
            if self.objects[index].1.is_none() {
                self.objects[index].1 = Some(names_of(vm, oid)?);
            }
            let Some((end, role)) = self.objects[index].1.as_ref().and_then(|names| self.reach(names, at, roles))
            else {
                continue;
            };
            match &mut best {
                Some((furthest, _, objects)) if *furthest == end => objects.push(oid),
                Some((furthest, ..)) if *furthest > end => {}
                _ => best = Some((end, role, vec![oid])),
            }
        }
        Ok(best)
    }

    fn reach(&self, names: &Names, at: usize, roles: &[Role]) -> Option<(usize, Role)> {
        let longest = |role: Role, at| {
            let all = names[role as usize].iter().chain(&self.common[role as usize]);
            all.filter_map(|name| self.after(name, at)).max()
        };
        let starts = std::iter::successors(Some(at), |&at| longest(Role::Adjective, at));
        let ends = starts.flat_map(|at| roles.iter().rev().filter_map(move |&role| Some((longest(role, at)?, role))));
        ends.max_by_key(|&(end, _)| end)
    }
}

fn qualifies(vm: &Machine, oid: Oid, living: bool) -> bool {
    vm.is_alive(oid) && (!living || vm.world().objects[oid].living)
}

fn names_of(vm: &mut Machine, oid: Oid) -> Result<Names> {
    let mut names = Names::default();
    for role in Role::ALL {
        let list = ask(vm, oid, role.apply())?;
        names[role as usize] = match vm.array(list) {
            None if role == Role::Plural => names[Role::Noun as usize].iter().map(|noun| plural(vm, noun)).collect(),
            _ => strings(vm, list).map(String::from).collect(),
        };
    }
    Ok(names)
}
