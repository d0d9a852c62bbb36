//! Regular expressions. Two dialects are rewritten into one syntax. A search takes linear time unless a pattern
//! needs backtracking, and then stays within a limit.

pub(in crate::efuns) mod classic;
mod engines;
mod perl;

use std::fmt::Write;
use std::ops::Range;
use std::sync::Arc;

use hauki_interp::isa::Origin;
use hauki_interp::{Args, Heap, Machine, Result, Text, Value, fail};

use super::cache::Cache;
use super::{split, text_argument};
use crate::world::{budget, calls};
pub(super) use engines::Pattern;

efuns! {
    /// Whether a string matches a pattern, or the strings of an array that do. Of the flags, 1 puts each string's
    /// number (from 1) after it, and 2 picks those that do not match. A pattern has `| ( ) * + ? . ^ $ [ ]`, and `\<`
    /// and `\>` for the ends of a word.
    "mixed regexp(string|string *, string, int?)", Pure => regexp;
    /// Splits a string into what lies between matches and the matches of several patterns, in turn. Gives those pieces
    /// and their tokens: the pattern's from the third argument, or the fourth argument between matches.
    "mixed *reg_assoc(string, string *, mixed *, mixed?)", Pure => |vm, args| associate(vm, args, Dialect::Classic);
    /// As `regexp`, with a PCRE pattern. The PCRE flags are the third argument for a string, the fourth for an array.
    "mixed pcre_match(string|string *, string, int?, int?)", Pure => pcre_match;
    /// As `reg_assoc`, with PCRE patterns and flags.
    "mixed *pcre_assoc(string, string *, mixed *, mixed?, int?)", Pure => pcre_assoc;
    /// Every match, each as an array of the whole match and its groups.
    "mixed pcre_match_all(string, string, int?)", Pure => pcre_match_all;
    /// The groups of the first match. If the third argument is not 0, a mapping of the named groups follows them.
    "string *pcre_extract(string, string, int?, int?)", Pure => pcre_extract;
    /// Replaces each group of the first match with the corresponding string of an array.
    "string pcre_replace(string, string, string *, int?)", Pure => pcre_replace;
    /// Replaces each group of the first match with what a function gives for its text, its index and any more
    /// arguments. A last argument that is an int holds the PCRE flags.
    "string pcre_replace_callback(string, string, string|function, ...)", Any => pcre_replace_callback;
    /// The PCRE patterns that are kept compiled, as `pattern|flags`, each with its size.
    "mapping pcre_cache()", Pure => pcre_cache;
    /// The version of PCRE whose dialect is followed.
    "string pcre_version()", Pure => |vm, _| vm.new_string("8.39 (hauki)");
}

#[derive(Default)]
pub(super) struct Patterns {
    classic: Cache<Arc<Pattern>>,
    perl: Cache<Arc<Pattern>>,
}

#[derive(Clone, Copy)]
enum Dialect {
    Classic,
    Perl { flags: i64 },
}

fn push_literal(pattern: &mut String, character: char) {
    if character.is_ascii_alphanumeric() {
        pattern.push(character);
    } else {
        write!(pattern, "\\x{{{:x}}}", u32::from(character)).ok();
    }
}

/// The pattern `source`, ready to be matched against `subject`.
fn compiled(vm: &mut Machine, source: Value, dialect: Dialect, subject: Value) -> Result<Arc<Pattern>> {
    let (heap, state) = split(vm);
    let pattern = match dialect {
        Dialect::Classic => state.patterns.classic.get(heap, (source, 0), |text| classic::compile(text).map(Arc::new)),
        Dialect::Perl { flags } => {
            let variant =
                perl::variant(flags, heap.str(source).unwrap_or_default(), heap.str(subject).unwrap_or_default());
            state.patterns.perl.get(heap, (source, variant), |text| perl::compile(text, variant).map(Arc::new))
        }
    }?;
    charge_search(heap, pattern, subject);
    Ok(pattern.clone())
}

fn charge_search(heap: &Heap, pattern: &Pattern, subject: Value) {
    heap.charge(1 + pattern.fuel() + heap.str(subject).map_or(0, str::len) / 16);
}

/// One search can be slow without reaching its limit, so a loop of them looks at the clock now and then.
fn keep_time(vm: &mut Machine, searches: usize) -> Result<()> {
    if searches % 8 == 7 { budget::check(vm) } else { Ok(()) }
}

fn regexp(vm: &mut Machine, args: &Args) -> Result<Value> {
    if vm.str(args[0]).is_some() && args.has(2) {
        fail!("3rd argument illegal for regexp(string, string)");
    }
    select(vm, args, Dialect::Classic)
}

fn pcre_match(vm: &mut Machine, args: &Args) -> Result<Value> {
    let flags = args.int(vm, if vm.str(args[0]).is_some() { 2 } else { 3 })?;
    select(vm, args, Dialect::Perl { flags })
}

fn select(vm: &mut Machine, args: &Args, dialect: Dialect) -> Result<Value> {
    let is_plain = classic::is_plain(args.str(vm, 1)?) && matches!(dialect, Dialect::Classic);
    let mut pattern: Option<Arc<Pattern>> = None;
    let mut matches = |vm: &mut Machine, line| {
        if is_plain {
            let (word, line) = (args.str(vm, 1)?, vm.str(line));
            vm.charge(1 + line.map_or(0, str::len) / 16);
            return Ok(line.map(|line| vm.search(line, word).is_some()));
        }
        // Only PCRE's compiled form depends on the subject.
        let pattern = match (&mut pattern, dialect) {
            (Some(known), Dialect::Classic) => {
                charge_search(vm, known, line);
                known
            }
            (pattern, _) => pattern.insert(compiled(vm, args[1], dialect, line)?),
        };
        vm.str(line).map(|line| pattern.is_match(line)).transpose()
    };
    if let Some(matched) = matches(vm, args[0])? {
        return Ok(matched.into());
    }
    let lines = vm.array(args[0]).ok_or_else(|| args.bad(vm, 0, "string or array"))?.to_vec();
    let flags = args.int(vm, 2)?;
    let mut chosen = Vec::new();
    for (line, number) in lines.into_iter().zip(1..) {
        keep_time(vm, number as usize)?;
        if matches(vm, line)? == Some(flags & 2 == 0) {
            chosen.push(line);
            chosen.extend((flags & 1 != 0).then(|| vm.new_int(number)));
        }
    }
    vm.new_array(&chosen)
}

fn pcre_assoc(vm: &mut Machine, args: &Args) -> Result<Value> {
    let flags = args.int(vm, 4)?;
    associate(vm, args, Dialect::Perl { flags })
}

/// A pattern, and where it was last found to match next. Remembering that keeps a split linear.
struct Rule {
    pattern: Arc<Pattern>,
    token: Value,
    next: Option<Range<usize>>,
}

impl Rule {
    /// The first match in `text[from..]`, at whose start `^` matches.
    fn find(&mut self, text: &str, from: usize) -> Result<Option<Range<usize>>> {
        let is_ahead = self.next.as_ref().is_none_or(|next| next.start > from);
        let found = self.pattern.search(&text[from..], is_ahead)?.map(|found| from + found.start..from + found.end);
        if !is_ahead {
            self.next = found.clone();
        }
        Ok(found.or_else(|| self.next.clone()))
    }
}

fn associate(vm: &mut Machine, args: &Args, dialect: Dialect) -> Result<Value> {
    let (sources, tokens) = (args.array(vm, 1)?.to_vec(), args.array(vm, 2)?.to_vec());
    if sources.len() != tokens.len() {
        fail!("Pattern and token array sizes must be identical.");
    }
    let mut rules = Vec::new();
    for (source, token) in sources.into_iter().zip(tokens) {
        if vm.str(source).is_none() {
            fail!("Non-string found in pattern array.");
        }
        budget::spend(vm, 1)?;
        rules.push(Rule { pattern: compiled(vm, source, dialect, args[0])?, token, next: Some(0..0) });
    }
    let (length, gap_token) = (args.str(vm, 0)?.len(), if args.has(3) { args[3] } else { Value::ZERO });
    let (mut pieces, mut tokens, mut done, mut from) = (Vec::new(), Vec::new(), 0, 0);
    while from < length {
        keep_time(vm, pieces.len() / 2)?;
        let text = args.str(vm, 0)?;
        let mut best: Option<(Range<usize>, Value)> = None;
        for rule in &mut rules {
            budget::spend(vm, 1 + (length - from) / 1024)?;
            if let Some(found) = rule.find(text, from)?
                && best.as_ref().is_none_or(|(best, _)| found.start < best.start)
                && best.insert((found, rule.token)).0.start == from
            {
                break;
            }
        }
        let Some((found, token)) = best else { break };
        for piece in [done..found.start, found.clone()] {
            pieces.push(vm.new_substring(args[0], &text[piece])?);
        }
        tokens.extend([gap_token, token]);
        (done, from) = (found.end, resume_after(text, &found));
    }
    pieces.push(vm.new_substring(args[0], &args.str(vm, 0)?[done..])?);
    tokens.push(gap_token);
    vm.new_array(&[vm.new_array(&pieces)?, vm.new_array(&tokens)?])
}

/// Where to look for the next match. An empty one would be found again at its own end.
fn resume_after(text: &str, found: &Range<usize>) -> usize {
    found.end + if found.is_empty() { text[found.end..].chars().next().map_or(1, char::len_utf8) } else { 0 }
}

fn group_texts(heap: &Heap, subject: Value, groups: &[Option<Range<usize>>]) -> Result<Vec<Value>> {
    let text = heap.str(subject).unwrap_or_default();
    let part = |group: &Option<Range<usize>>| group.clone().and_then(|group| text.get(group)).unwrap_or_default();
    groups.iter().map(|group| heap.new_substring(subject, part(group))).collect()
}

/// The pattern in argument 1, for the subject in argument 0 and the flags in argument `flags`.
fn perl_pattern(vm: &mut Machine, args: &Args, flags: usize) -> Result<Arc<Pattern>> {
    args.str(vm, 0)?;
    args.str(vm, 1)?;
    let flags = args.int(vm, flags)?;
    compiled(vm, args[1], Dialect::Perl { flags }, args[0])
}

fn pcre_match_all(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (pattern, length) = (perl_pattern(vm, args, 2)?, args.str(vm, 0)?.len());
    let (mut matches, mut from) = (Vec::new(), 0);
    while from < length {
        keep_time(vm, matches.len())?;
        let text = args.str(vm, 0)?;
        let groups = pattern.groups(text, from)?;
        let Some(Some(whole)) = groups.first() else { break };
        from = resume_after(text, whole).max(resume_after(text, &(from..from)));
        matches.push(vm.new_array(&group_texts(vm, args[0], &groups)?)?);
    }
    vm.new_array(&matches)
}

fn pcre_extract(vm: &mut Machine, args: &Args) -> Result<Value> {
    let pattern = perl_pattern(vm, args, 3)?;
    let groups = pattern.groups(args.str(vm, 0)?, 0)?;
    let Some(groups) = groups.get(1..) else { return Ok(vm.empty_array()) };
    let mut texts = group_texts(vm, args[0], groups)?;
    if args.int(vm, 2)? != 0 {
        let named = vm.new_mapping(0)?;
        for ((name, group), &text) in pattern.full()?.capture_names().skip(1).zip(groups).zip(&texts) {
            if let (Some(name), Some(_)) = (name, group) {
                let name = vm.new_string(name)?;
                vm.insert(named, name, text)?;
            }
        }
        texts.push(named);
    }
    vm.new_array(&texts)
}

fn pcre_replace(vm: &mut Machine, args: &Args) -> Result<Value> {
    let pattern = perl_pattern(vm, args, 3)?;
    let (groups, replacements) = (pattern.groups(args.str(vm, 0)?, 0)?, args.array(vm, 2)?);
    let Some(groups) = groups.get(1..) else { return Ok(args[0]) };
    if groups.len() != replacements.len() {
        let (found, given) = (groups.len(), replacements.len());
        fail!("Number of captured substrings and replacements do not match, {found} vs {given}.");
    }
    if replacements.iter().any(|&replacement| vm.str(replacement).is_none()) {
        fail!("Bad argument 3 to pcre_replace(): replacement array must contain only strings.");
    }
    replace_groups(vm, text_argument(vm, args, 0)?, groups, replacements)
}

fn pcre_replace_callback(vm: &mut Machine, args: &Args) -> Result<Value> {
    let first_extra = if vm.closure(args[2]).is_some() { 3 } else { 4 };
    let mut extra = args.rest(first_extra);
    if let [others @ .., last] = extra
        && vm.int(*last).is_some()
    {
        extra = others;
    }
    let pattern = perl_pattern(vm, args, first_extra + extra.len())?;
    let groups = pattern.groups(args.str(vm, 0)?, 0)?;
    let Some(groups) = groups.get(1..) else { return Ok(args[0]) };
    let mut texts = group_texts(vm, args[0], groups)?;
    for (text, index) in texts.iter_mut().zip(0..) {
        let given = [&[*text, vm.new_int(index)], extra].concat();
        let result = match first_extra {
            3 => vm.call_closure(args[2], &given)?,
            _ => call_by_name(vm, args, &given)?,
        };
        if vm.str(result).is_some() {
            *text = result;
        }
    }
    replace_groups(vm, text_argument(vm, args, 0)?, groups, &texts)
}

/// Calls the function that argument 2 names, in the object that argument 3 is or names, or else in this one.
fn call_by_name(vm: &mut Machine, args: &Args, given: &[Value]) -> Result<Value> {
    args.str(vm, 2)?;
    let target = if args.has(3) { calls::resolve(vm, args[3])? } else { Some(vm.current_oid()) };
    let oid = target.ok_or_else(|| args.bad(vm, 3, "object or the name of one"))?;
    calls::call_back(vm, oid, args[2], given, Origin::Efun)
}

/// A group inside one that was replaced goes with it.
fn replace_groups(heap: &Heap, text: Text, groups: &[Option<Range<usize>>], replacements: &[Value]) -> Result<Value> {
    let len = text.as_str().len();
    let (mut out, mut done) = (heap.build_string(len + 16)?, 0);
    for (group, &replacement) in groups.iter().zip(replacements) {
        if let Some((group, replacement)) =
            group.as_ref().filter(|group| group.start >= done).zip(heap.text(replacement))
        {
            out.push(text.slice(done..group.start))?;
            out.push(replacement)?;
            done = group.end;
        }
    }
    out.push(text.slice(done..len))?;
    Ok(out.finish())
}

fn pcre_cache(vm: &mut Machine, _: &Args) -> Result<Value> {
    let (heap, state) = split(vm);
    let cached = heap.new_mapping(0)?;
    for ((source, variant), pattern) in state.patterns.perl.iter() {
        let key = format!("{}|{:#x}", heap.str(source).unwrap_or_default(), variant & perl::FLAGS);
        let (key, size) = (heap.new_string(&key)?, heap.new_int(pattern.size() as i64));
        heap.insert(cached, key, size)?;
    }
    Ok(cached)
}
