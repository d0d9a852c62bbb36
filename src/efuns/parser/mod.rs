//! The natural-language parser: sentences are matched against the rules of verbs, and against the objects around.

mod calls;
mod command;
mod complaints;
mod judge;
mod numbers;
mod profiles;
mod rules;
mod scope;
mod search;
mod verbs;
mod words;

use hauki_interp::isa::Origin;
use hauki_interp::{Args, Machine, Oid, Result, Value};

use crate::world::Hosted;
use crate::world::calls::call_named;
pub use profiles::Member;
use rules::Rule;
use search::{Request, Search};
use words::Sentence;

efuns! {
    /// Makes the current object known to [the parser](parser.md), which passes over all others.
    "void parse_init()", Any => parse_init;
    /// Makes the parser ask the current object again for its names, and whether it is living, open or transparent.
    /// In the master, it makes the parser ask again for `parse_command_users()`.
    "void parse_refresh()", Any => parse_refresh;
    /// Adds a rule, such as `"OBJ in OBJ"`, to a verb. The current object handles it.
    "void parse_add_rule(string, string)", Any => parse_add_rule;
    /// Lets the first word stand for the verb that is second: in all its rules, or in the given one.
    "void parse_add_synonym(string, string, string?)", Any => parse_add_synonym;
    /// Removes the current object's rules from a verb.
    "void parse_remove(string)", Any => parse_remove;
    /// Carries out a sentence for the current object. Gives 1, a message, 0 for an unknown verb, -1 if no rule fits,
    /// or -2 if one fits but makes no sense. The int is ignored. The array replaces the surroundings: in it, an array
    /// after an object is its contents. The mapping gives objects further names.
    "mixed parse_sentence(string, int?, mixed *?, mapping?)", Any => parse_sentence;
    /// As `parse_sentence` for the given object, with only the current object's rules. Unless the flag is set, it
    /// carries nothing out, and gives the arguments that `do_verb_rule` would get.
    "mixed parse_my_rules(object, string, int?)", Any => parse_my_rules;
    /// A listing of all verbs and rules.
    "string parse_dump()", Any => parse_dump;
    /// What `parse_command(text, objects, pattern, variables...)` calls: whether the text fits
    /// [the pattern](parser.md#parse_command), followed by the values to assign.
    "mixed *__parse_command(string, object|object *, string, int)", Any => command::parse_command;
}

#[derive(Default)]
pub struct State {
    verbs: verbs::Verbs,
    profiles: profiles::Profiles,
    names: calls::NameCache,
}

#[inline]
fn state(vm: &Machine) -> &State {
    &vm.world().efuns().parser
}

fn state_mut(vm: &mut Machine) -> &mut State {
    &mut vm.world_mut().efuns_mut().parser
}

/// What a function without arguments gives, or 0 if the object lacks it.
fn ask(vm: &mut Machine, oid: Oid, function: &str) -> Result<Value> {
    let name = vm.new_symbol(function)?;
    Ok(call_named(vm, oid, name, &[], Origin::Driver)?.unwrap_or(Value::ZERO))
}

fn parse_init(vm: &mut Machine, _: &Args<'_>) -> Result<Value> {
    profiles::enrol(vm, vm.current_oid());
    Ok(Value::ZERO)
}

fn parse_refresh(vm: &mut Machine, _: &Args<'_>) -> Result<Value> {
    profiles::refresh(vm, vm.current_oid()).map(|()| Value::ZERO)
}

/// The rule in the argument after the verb at `index`.
fn rule_argument(vm: &mut Machine, args: &Args<'_>, index: usize) -> Result<Rule> {
    profiles::learn_prepositions(vm)?;
    Rule::parse(args.str(vm, index)?, args.str(vm, index + 1)?, |word| profiles::is_preposition(vm, word))
}

/// Changes the verbs, once `word` has lost the rules of destructed handlers.
fn edit_verbs<R>(vm: &mut Machine, word: &str, edit: impl FnOnce(&mut verbs::Verbs, &Machine) -> R) -> R {
    let mut verbs = std::mem::take(&mut state_mut(vm).verbs);
    verbs.remove(word, |handler| !handler.exists(vm));
    let result = edit(&mut verbs, vm);
    state_mut(vm).verbs = verbs;
    result
}

fn parse_add_rule(vm: &mut Machine, args: &Args<'_>) -> Result<Value> {
    let handler = profiles::require(vm, vm.current_oid())?;
    let rule = rule_argument(vm, args, 0)?;
    edit_verbs(vm, &rule.verb.clone(), |verbs, _| verbs.add_rule(rule, handler));
    profiles::ask_reach(vm, handler.oid).map(|()| Value::ZERO)
}

fn parse_add_synonym(vm: &mut Machine, args: &Args<'_>) -> Result<Value> {
    let handler = Member::of(vm, vm.current_oid());
    let only = if args.has(2) { Some((rule_argument(vm, args, 1)?, handler)) } else { None };
    let word = args.str(vm, 0)?.to_owned();
    edit_verbs(vm, &word, |verbs, vm| verbs.add_synonym(&word, args.str(vm, 1)?, only)).map(|()| Value::ZERO)
}

fn parse_remove(vm: &mut Machine, args: &Args<'_>) -> Result<Value> {
    let (word, handler) = (args.str(vm, 0)?.to_owned(), Member::of(vm, vm.current_oid()));
    state_mut(vm).verbs.remove(&word, |each| each == handler);
    Ok(Value::ZERO)
}

fn parse_sentence(vm: &mut Machine, args: &Args<'_>) -> Result<Value> {
    let text = args.str(vm, 0)?.to_owned();
    args.int(vm, 1)?;
    let objects = args.has(2).then(|| args.array(vm, 2).map(|_| args[2])).transpose()?;
    let nicknames = args.has(3).then(|| args.mapping(vm, 3).map(|_| args[3])).transpose()?;
    let user = profiles::require(vm, vm.current_oid())?.oid;
    Search::run(vm, &Sentence::new(&text), &Request { user, handler: None, objects, nicknames })?.carry_out(vm)
}

fn parse_my_rules(vm: &mut Machine, args: &Args<'_>) -> Result<Value> {
    let (user, text, carries_out) = (args.object(vm, 0)?, args.str(vm, 1)?.to_owned(), args.int(vm, 2)? != 0);
    profiles::require(vm, user)?;
    let handler = Some(profiles::require(vm, vm.current_oid())?.oid);
    let sentence = Sentence::new(&text);
    let search = Search::run(vm, &sentence, &Request { user, handler, objects: None, nicknames: None })?;
    if carries_out { search.carry_out(vm) } else { search.report(vm) }
}

fn parse_dump(vm: &mut Machine, _: &Args<'_>) -> Result<Value> {
    vm.new_string(&state(vm).verbs.dump(vm))
}
