//! Asking the user and the objects whether a reading makes sense, and carrying out the best one.

use hauki_interp::{Machine, Oid, Result, Value, fail};

use super::calls::{self, Arguments, FORMS, Names, Spelling, Stage};
use super::complaints::{Complaint, Piece};
use super::rules::{Token, Wanted};
use super::scope::Index;
use super::search::{Failure, Found, Search};
use super::verbs::Usage;
use crate::world::{Hosted, object_name};

/// A rule, with what its tokens have taken.
pub struct Reading {
    pub usage: Usage,
    arguments: Arguments,
    /// By object token.
    slots: Vec<Slot>,
    /// The members of a plural that refused, with their reasons.
    refusals: Vec<(Index, Complaint)>,
}

struct Slot {
    living: bool,
    found: Found,
    /// What functions are given for it: 0 until it has been judged.
    value: Value,
}

impl Slot {
    fn is_plural(&self) -> bool {
        matches!(self.found, Found::AllOf(_))
    }

    fn candidates(&mut self) -> Vec<Index> {
        match &mut self.found {
            Found::OneOf { candidates, .. } | Found::AllOf(candidates) => std::mem::take(candidates),
            Found::Text | Found::Nothing => Vec::new(),
        }
    }

    fn ordinal(&self) -> usize {
        if let Found::OneOf { ordinal, .. } = self.found { ordinal as usize } else { 0 }
    }
}

/// What an object says to its part in a reading.
struct Answer {
    /// False if the user cannot have meant this object.
    is_meant: bool,
    objection: Option<Objection>,
}

#[derive(Clone, Copy)]
enum Objection {
    Said(Value),
    /// 0, or no function, when asked about these things.
    Silent(Stage, [Value; 2]),
}

/// One reading while it is judged.
struct Trial<'s, 'a> {
    search: &'s mut Search<'a>,
    reading: Reading,
    errors: u32,
    /// An object that was asked has been destructed.
    is_void: bool,
}

const STAGES: [Stage; 2] = [Stage::Direct, Stage::Indirect];

impl Search<'_> {
    /// Judges `matches`, which have `errors` faults already.
    pub fn judge(&mut self, vm: &mut Machine, usage: &Usage, errors: u32) -> Result<()> {
        self.code = -2;
        let weight = usage.rule.weight;
        let is_hopeless = |best: &Failure| errors > best.errors || errors == best.errors && weight < best.weight;
        if !self.could_win(usage) || errors > 0 && self.failure.as_ref().is_some_and(is_hopeless) {
            return Ok(());
        }
        let typed = self.matches.iter().map(|each| self.sentence.typed(each.words.clone()));
        let arguments = Arguments::new(vm, &usage.rule, self.sentence.typed(0..self.verb), typed)?;
        let things = self.matches.iter().filter(|each| !matches!(each.found, Found::Text));
        let slots = things.zip(usage.rule.things()).map(|(each, wanted)| Slot {
            living: wanted.living,
            found: each.found.clone(),
            value: Value::ZERO,
        });
        let reading = Reading { usage: usage.clone(), arguments, slots: slots.collect(), refusals: Vec::new() };
        let mut trial = Trial { search: self, reading, errors, is_void: false };
        trial.run(vm)?;
        let Trial { mut reading, errors, is_void: false, .. } = trial else { return Ok(()) };
        if errors == 0 {
            self.add_refusals(vm, &mut reading)?;
            self.best = Some(reading);
            return Ok(());
        }
        // Any other message is more helpful than that there is no such thing.
        let weight = if matches!(self.complaint, Some(Complaint::ThereIsNo(_))) { 1 } else { weight };
        if self.failure.as_ref().is_none_or(|best| errors != best.errors || weight > best.weight) {
            self.failure = Some(Failure { errors, weight, complaint: self.complaint.take() });
        }
        Ok(())
    }

    /// Starts a plural with the messages of the members that refused.
    fn add_refusals(&self, vm: &mut Machine, reading: &mut Reading) -> Result<()> {
        let Some(slot) = reading.slots.iter_mut().find(|slot| slot.is_plural()) else { return Ok(()) };
        let mut elements = Vec::new();
        for (index, complaint) in reading.refusals.iter().rev() {
            elements.push(self.explain(vm, complaint, Some(self.scope.things[*index].oid))?);
        }
        elements.extend(vm.array(slot.value).into_iter().flatten().filter(|&&each| !vm.is_zero(each)));
        slot.value = vm.new_array(&elements)?;
        Ok(())
    }

    /// Calls the `do_` function of the best reading. Gives what `parse_sentence` does.
    pub fn carry_out(&self, vm: &mut Machine) -> Result<Value> {
        let Some(reading @ Reading { usage, arguments, .. }) = &self.best else { return self.excuse(vm) };
        for form in calls::names(vm, usage, Stage::Do, reading.spelling(2))?.into_iter().enumerate() {
            if arguments.call(vm, &usage.rule, usage.handler.oid, form, reading.things())?.is_some() {
                return Ok(Value::ONE);
            }
        }
        if !vm.is_alive(usage.handler.oid) {
            return Ok(Value::ONE);
        }
        fail!("Parse accepted, but no do_* function found in object {}!", object_name(vm, usage.handler.oid))
    }

    /// The arguments that `do_verb_rule` would get for the best reading.
    pub fn report(&self, vm: &mut Machine) -> Result<Value> {
        let Some(reading) = &self.best else { return self.excuse(vm) };
        reading.arguments.with(&reading.usage.rule, FORMS - 1, reading.things(), |args| vm.new_array(args))
    }

    fn excuse(&self, vm: &mut Machine) -> Result<Value> {
        match self.failure.as_ref().and_then(|failure| failure.complaint.as_ref()) {
            Some(complaint) => self.explain(vm, complaint, None),
            None => Ok(Value::small(self.code)),
        }
    }
}

impl Reading {
    fn things(&self) -> [Value; 2] {
        [0, 1].map(|slot| self.slots.get(slot).map_or(Value::ZERO, |slot| slot.value))
    }

    /// The spelling when the first `arrays` slots are given whole, and the others an object at a time.
    fn spelling(&self, arrays: usize) -> Spelling {
        [0, 1].map(|index| {
            let slot = self.slots.get(index);
            let plural = index < arrays && slot.is_some_and(Slot::is_plural);
            Wanted { living: slot.is_some_and(|slot| slot.living), plural, sight_suffices: false }
        })
    }
}

impl Trial<'_, '_> {
    fn run(&mut self, vm: &mut Machine) -> Result<()> {
        let has_pairs = self.reading.slots.len() == 2 && self.errors == 0;
        let names = self.names(vm, Stage::Can, 0)?;
        let answer = self.ask(vm, self.search.user, Stage::Can, names, [Value::ZERO; 2])?;
        if let Some(objection) = answer.objection {
            if self.search.failure.as_ref().is_some_and(|best| best.errors == self.errors) {
                self.is_void = true;
            }
            self.fault(vm, Some(objection))?;
        }

        for slot in 0..self.reading.slots.len() {
            match self.reading.slots[slot].found {
                _ if self.is_void => return Ok(()),
                Found::AllOf(_) => self.sift_plural(vm, slot)?,
                Found::OneOf { .. } if has_pairs => self.sift_for_pairing(vm, slot)?,
                Found::OneOf { .. } => self.choose(vm, slot)?,
                Found::Text | Found::Nothing => {}
            }
        }
        if has_pairs && self.errors == 0 && !self.is_void { self.pair(vm) } else { Ok(()) }
    }

    fn names(&self, vm: &mut Machine, stage: Stage, arrays: usize) -> Result<Names> {
        calls::names(vm, &self.reading.usage, stage, self.reading.spelling(arrays))
    }

    fn handle(&self, vm: &Machine, index: Index) -> Value {
        vm.valid_handle(self.search.scope.things[index].oid)
    }

    /// The last candidate comes first.
    fn array(&self, vm: &Machine, indices: &[Index]) -> Result<Value> {
        vm.new_array_from(indices.len(), indices.iter().rev().map(|&index| self.handle(vm, index)))
    }

    /// Asks `target`, and then the handler, until a function gives an int or a string.
    fn ask(&mut self, vm: &mut Machine, target: Oid, stage: Stage, names: Names, things: [Value; 2]) -> Result<Answer> {
        self.search.step()?;
        let Reading { usage, arguments, .. } = &self.reading;
        for asked in [target, usage.handler.oid] {
            for form in names.into_iter().enumerate() {
                let Some(result) = arguments.call(vm, &usage.rule, asked, form, things)? else { continue };
                if !vm.is_alive(asked) {
                    self.is_void |= stage == Stage::Can;
                    return Ok(Answer { is_meant: false, objection: None });
                }
                if let Some(text) = vm.str(result) {
                    let (is_meant, said) = match text.strip_prefix('#') {
                        Some(rest) if stage != Stage::Can => (false, vm.new_string(rest)?),
                        _ => (true, result),
                    };
                    return Ok(Answer { is_meant, objection: Some(Objection::Said(said)) });
                }
                match vm.int(result) {
                    Some(0) => {
                        return Ok(Answer { is_meant: false, objection: Some(Objection::Silent(stage, things)) });
                    }
                    Some(_) => return Ok(Answer { is_meant: true, objection: None }),
                    None => {}
                }
            }
            if !vm.is_alive(asked) {
                return Ok(Answer { is_meant: false, objection: None });
            }
        }
        // With no function to say so, no object in particular is at fault, and it adds nothing to another fault.
        let counts = stage == Stage::Can || self.errors == 0;
        Ok(Answer { is_meant: false, objection: counts.then_some(Objection::Silent(Stage::Can, things)) })
    }

    /// Asks a candidate about its own slot, with what is known of the slot before it.
    fn ask_candidate(&mut self, vm: &mut Machine, slot: usize, names: Names, index: Index) -> Result<Answer> {
        let mut things = self.reading.things();
        things[slot] = self.handle(vm, index);
        self.ask(vm, self.search.scope.things[index].oid, STAGES[slot], names, things)
    }

    /// Counts an objection against the reading. The first is the one to report.
    fn fault(&mut self, vm: &Machine, objection: Option<Objection>) -> Result<()> {
        if let Some(objection) = objection {
            let complaint = self.word(vm, objection)?;
            self.complain(complaint);
        }
        Ok(())
    }

    fn complain(&mut self, complaint: Complaint) {
        if self.errors == 0 {
            self.search.complaint = Some(complaint);
        }
        self.errors += 1;
    }

    fn give_up(&mut self, vm: &Machine, slot: usize, objection: Option<Objection>) -> Result<()> {
        self.fault(vm, objection)?;
        self.is_void |= self.errors == 0;
        self.reading.slots[slot].found = Found::Nothing;
        Ok(())
    }

    fn word(&self, vm: &Machine, objection: Objection) -> Result<Complaint> {
        let (stage, things) = match objection {
            Objection::Said(text) => return Ok(Complaint::Said(text)),
            Objection::Silent(stage, things) => (stage, things),
        };
        let Reading { usage, arguments, slots, .. } = &self.reading;
        let mut pieces = vec![Piece::Text(vm.new_string(self.search.sentence.plain(0..self.search.verb))?)];
        let (mut position, mut slot) = (0, 0);
        for (token, text) in usage.rule.tokens.iter().zip(arguments.texts) {
            // FluffOS takes the first match for the direct object, and the second for the indirect one.
            let is_subject = STAGES.get(position) == Some(&stage);
            pieces.push(match token {
                Token::Text if is_subject => Piece::That,
                Token::Things(_) => {
                    let is_settled = !is_subject && slot + 1 < stage as usize && !slots[slot].is_plural();
                    slot += 1;
                    vm.object(things[slot - 1]).filter(|_| is_settled).map_or(Piece::That, Piece::Short)
                }
                _ => Piece::Text(text),
            });
            position += usize::from(!matches!(token, Token::Literal(..)));
        }
        Ok(Complaint::Cannot(pieces))
    }

    /// Counts off the candidates that can be meant, up to the ordinal.
    fn choose(&mut self, vm: &mut Machine, slot: usize) -> Result<()> {
        let (names, ordinal) = (self.names(vm, STAGES[slot], slot)?, self.reading.slots[slot].ordinal());
        let candidates = self.reading.slots[slot].candidates();
        let (mut meant, mut at_ordinal) = (0, None);
        for (&index, count) in candidates.iter().zip(1..) {
            let Answer { is_meant, objection } = self.ask_candidate(vm, slot, names, index)?;
            meant += usize::from(is_meant);
            if meant == ordinal && objection.is_some() {
                return self.give_up(vm, slot, objection);
            } else if meant == ordinal {
                self.reading.slots[slot].value = self.handle(vm, index);
                return Ok(());
            } else if !is_meant && count <= ordinal {
                at_ordinal = objection;
            }
        }
        if candidates.len() < ordinal {
            self.complain(Complaint::Ordinal(meant));
        }
        self.give_up(vm, slot, at_ordinal.filter(|_| candidates.len() >= ordinal))
    }

    /// Among several candidates, a plain 0 adds nothing to another fault.
    fn counts_in_sifting(&self, objection: &Objection) -> bool {
        self.errors == 0 || matches!(objection, Objection::Said(_))
    }

    /// Keeps the members of a plural that agree, and the reasons of those that refuse.
    fn sift_plural(&mut self, vm: &mut Machine, slot: usize) -> Result<()> {
        let names = self.names(vm, STAGES[slot], slot)?;
        let (mut willing, mut last) = (Vec::new(), None);
        for index in self.reading.slots[slot].candidates() {
            let answer = self.ask_candidate(vm, slot, names, index)?;
            last = answer.objection.filter(|why| !answer.is_meant && self.counts_in_sifting(why));
            match answer {
                Answer { is_meant: true, objection: None } => willing.push(index),
                Answer { is_meant: true, objection: Some(why) } => {
                    self.reading.refusals.push((index, self.word(vm, why)?))
                }
                Answer { is_meant: false, .. } => {}
            }
        }
        if willing.is_empty() && last.is_some() {
            return self.give_up(vm, slot, last);
        }
        self.reading.slots[slot].value = self.array(vm, &willing)?;
        self.reading.slots[slot].found = Found::AllOf(willing);
        Ok(())
    }

    /// Keeps the candidates that agree, since which is meant depends on the other slot.
    fn sift_for_pairing(&mut self, vm: &mut Machine, slot: usize) -> Result<()> {
        let names = self.names(vm, STAGES[slot], slot)?;
        let (mut willing, mut refusal, mut last) = (Vec::new(), None, None);
        for index in self.reading.slots[slot].candidates() {
            let Answer { is_meant, objection } = self.ask_candidate(vm, slot, names, index)?;
            last = objection.filter(|why| self.counts_in_sifting(why));
            match (is_meant, objection) {
                (true, None) => willing.push(index),
                (true, Some(_)) => refusal = objection,
                (false, _) => {}
            }
        }
        let Some(&first) = willing.first() else { return self.give_up(vm, slot, refusal.or(last)) };
        let ordinal = self.reading.slots[slot].ordinal() as u32;
        self.reading.slots[slot].value = self.handle(vm, first);
        self.reading.slots[slot].found = Found::OneOf { candidates: willing, ordinal };
        Ok(())
    }

    /// Asks both objects about each other, for the pairs that are left.
    fn pair(&mut self, vm: &mut Machine) -> Result<()> {
        let names = [self.names(vm, Stage::Direct, 0)?, self.names(vm, Stage::Indirect, 0)?];
        let [directs, mut indirects] = [0, 1].map(|slot| self.reading.slots[slot].candidates());
        let [mut countdown, ordinal] = [0, 1].map(|slot| self.reading.slots[slot].ordinal());
        let plural = self.reading.slots.iter().position(Slot::is_plural);
        if plural != Some(1) {
            let Some(&indirect) = indirects.get(ordinal - 1) else {
                self.complain(Complaint::Ordinal(indirects.len() + 1));
                return Ok(());
            };
            self.reading.slots[1].value = self.handle(vm, indirect);
            indirects = vec![indirect];
        }
        let order = if plural == Some(1) { [1, 0] } else { [0, 1] };
        let (mut members, mut agreed, mut last) = (Vec::new(), false, None);
        self.reading.slots[0].value = Value::ZERO;
        for direct in directs {
            for &indirect in &indirects {
                let pair = [direct, indirect];
                let things = pair.map(|index| self.handle(vm, index));
                let mut ask = |slot: usize| {
                    self.ask(vm, self.search.scope.things[pair[slot]].oid, Stage::Do, names[slot], things)
                };
                let first = ask(order[0])?;
                let answer = if first.is_meant { ask(order[1])? } else { first };
                last = answer.objection;
                if !answer.is_meant {
                    continue;
                }
                agreed = true;
                countdown = countdown.saturating_sub(1);
                if answer.objection.is_none() {
                    members.extend(plural.map(|slot| pair[slot]));
                }
            }
            if plural != Some(0) && agreed && countdown == 0 {
                self.reading.slots[0].value = self.handle(vm, direct);
                break;
            }
        }
        if !agreed && last.is_some() {
            return self.fault(vm, last);
        }
        if let Some(slot) = plural {
            members.sort_unstable();
            members.dedup();
            self.reading.slots[slot].value = self.array(vm, &members)?;
        }
        Ok(())
    }
}
