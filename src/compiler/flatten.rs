//! Flattens a program and its parents into one VTable.
//!
//! A parent's code calls through its own range of the VTable, so each parent keeps all its entries, and those that share
//! a name all hold the one winning function. A function that is private to a parent keeps its entries.
//!
//! A program stores only what its own file adds. Most are never inherited, and only one that is keeps a [`Legacy`].

use std::sync::Arc;

use foldhash::fast::RandomState;
use foldhash::{HashMap, HashSet};
use hauki_interp::isa::{self, Access, Assembly};
use indexmap::IndexMap;

use super::{Inherit, Modifiers, Program, Slot, Variable};

/// What a program's heirs look up and copy.
#[derive(Debug)]
pub struct Legacy {
    vtable: Vec<isa::Function>,
    pub meanings: IndexMap<Arc<str>, Meaning, RandomState>,
    /// As an heir sees them through a plain `inherit`.
    pub variables: Arc<[Variable]>,
    /// The last variable of each name, preferring one that an heir may use.
    pub variable_names: HashMap<Arc<str>, u16>,
}

/// What a function's name means in one program.
#[derive(Debug)]
pub struct Meaning {
    /// The function that a call reaches.
    winner: Option<Slot>,
    /// The other entries that hold it.
    aliases: Box<[u16]>,
    /// The last function of the name that is private to an ancestor.
    hidden: Option<Slot>,
}

impl Inherit {
    fn meaning(&self, name: &str) -> Option<&Meaning> {
        self.program.legacy().meanings.get(name)
    }

    /// A parent's slot as the heir sees it.
    fn adopt(&self, slot: &Slot) -> Slot {
        let (index, modifiers) = (slot.index + self.slot_base as u16, inherited(slot.modifiers, self.modifiers));
        Slot { index, function: slot.function.clone(), modifiers }
    }

    /// The parent's function of this name, even if it is private.
    pub(super) fn function(&self, name: &str) -> Option<Slot> {
        Some(self.adopt(self.meaning(name)?.winner.as_ref()?))
    }

    pub(super) fn hidden(&self, name: &str) -> Option<Slot> {
        self.function(name).filter(Slot::is_hidden).or_else(|| Some(self.adopt(self.meaning(name)?.hidden.as_ref()?)))
    }

    /// The parent's entry that the heir has at `index`.
    pub(super) fn entry(&self, index: u16) -> isa::Function {
        self.rebase(&self.program.legacy().vtable[usize::from(index) - self.slot_base as usize])
    }

    fn rebase(&self, entry: &isa::Function) -> isa::Function {
        let (var_base, slot_base) =
            (entry.var_base + self.variable_base as u16, entry.slot_base + self.slot_base as u16);
        isa::Function { var_base, slot_base, ..entry.clone() }
    }
}

impl Slot {
    /// A private prototype is not, since an heir may define it.
    pub(super) fn is_hidden(&self) -> bool {
        self.modifiers.has(Modifiers::HIDDEN) && self.function.defined
    }
}

/// The inherited function that a name calls: the last that is defined, or else the last prototype.
pub fn inherited_function(inherits: &[Inherit], name: &str) -> Option<Slot> {
    let visible = inherits.iter().filter_map(|inherit| inherit.function(name)).filter(|slot| !slot.is_hidden());
    visible.max_by_key(|slot| slot.function.defined)
}

impl Program {
    /// The blueprint to register.
    pub fn assembly(&self) -> Assembly {
        Assembly { name: self.name().to_owned(), var_count: self.variables.len() as u16, vtable: self.vtable() }
    }

    /// For each name, the function that it calls, and the last one that is private to an ancestor.
    pub fn slots(&self) -> impl Iterator<Item = &Slot> {
        self.legacy().meanings.values().flat_map(|meaning| meaning.winner.iter().chain(&meaning.hidden))
    }

    pub(super) fn legacy(&self) -> &Legacy {
        self.legacy.get_or_init(|| {
            let mut meanings = IndexMap::default();
            for name in self.names_from(0) {
                meanings.entry(name.clone()).or_insert_with(|| self.meaning(name));
            }
            meanings.shrink_to_fit();
            let variables: Arc<[_]> = self.variables.iter().map(|variable| variable.through(Modifiers::NONE)).collect();
            let mut variable_names = HashMap::default();
            for (variable, index) in variables.iter().zip(0..=u16::MAX) {
                let named = variable_names.entry(variable.name.clone()).or_insert(index);
                if !variable.modifiers.has(Modifiers::HIDDEN) {
                    *named = index;
                }
            }
            Legacy { vtable: self.vtable(), meanings, variables, variable_names }
        })
    }

    /// The names of the functions of the parents from the `first` on, and of the file, with repeats.
    fn names_from(&self, first: usize) -> impl Iterator<Item = &Arc<str>> {
        let inherited = self.inherits.iter().skip(first).flat_map(|inherit| inherit.program.legacy().meanings.keys());
        inherited.chain(self.declared.keys())
    }

    fn meaning(&self, name: &str) -> Meaning {
        let winner = self.declared.get(name).cloned().or_else(|| inherited_function(&self.inherits, name));
        let (mut aliases, mut hidden) = (Vec::new(), None);
        for (inherit, meaning) in self.inherits.iter().filter_map(|inherit| Some((inherit, inherit.meaning(name)?))) {
            hidden = meaning.hidden.as_ref().map(|slot| inherit.adopt(slot)).or(hidden);
            match meaning.winner.as_ref().map(|slot| inherit.adopt(slot)) {
                Some(slot) if slot.is_hidden() => hidden = Some(slot),
                Some(slot) => {
                    aliases.extend(meaning.aliases.iter().map(|index| index + inherit.slot_base as u16));
                    let is_alias = winner.as_ref().is_some_and(|winner| winner.index != slot.index);
                    aliases.extend(is_alias.then_some(slot.index));
                }
                None => {}
            }
        }
        Meaning { winner, aliases: aliases.into(), hidden }
    }

    fn vtable(&self) -> Vec<isa::Function> {
        let mut vtable = Vec::with_capacity(self.entry_count);
        for inherit in &self.inherits {
            let (parent, base) = (inherit.program.legacy(), inherit.slot_base as usize);
            vtable.extend(parent.vtable.iter().map(|entry| inherit.rebase(entry)));
            for slot in parent.meanings.values().filter_map(|meaning| meaning.winner.as_ref()) {
                vtable[base + usize::from(slot.index)].access = access(inherited(slot.modifiers, inherit.modifiers));
            }
            if let Some(index) = inherit.program.initializer {
                vtable[base + usize::from(index)].named = false;
            }
        }
        for (index, entry) in &self.entries {
            match vtable.get_mut(usize::from(*index)) {
                Some(overridden) => *overridden = entry.clone(),
                None => vtable.push(entry.clone()),
            }
        }
        // A name that only the first parent has means what it did there.
        let contested: HashSet<&str> = self.names_from(1).map(|name| &**name).collect();
        contested.into_iter().for_each(|name| self.settle(name, &mut vtable));
        if let Some(index) = self.initializer {
            vtable[usize::from(index)].named = true;
        }
        vtable
    }

    /// Gives all the entries of a name to its winner, and the name to one entry.
    fn settle(&self, name: &str, vtable: &mut [isa::Function]) {
        for (inherit, meaning) in self.inherits.iter().filter_map(|inherit| Some((inherit, inherit.meaning(name)?))) {
            for slot in meaning.winner.iter().chain(&meaning.hidden) {
                vtable[inherit.slot_base as usize + usize::from(slot.index)].named = false;
            }
        }
        let Meaning { winner, aliases, hidden } = self.meaning(name);
        if let Some(winner) = &winner {
            // A private function also serves a prototype that nothing else defines.
            let source = hidden.as_ref().filter(|_| !winner.function.defined).unwrap_or(winner);
            let entry = isa::Function { access: access(winner.modifiers), ..vtable[usize::from(source.index)].clone() };
            aliases.into_iter().chain([winner.index]).for_each(|index| vtable[usize::from(index)] = entry.clone());
        }
        // The driver may call a parent's private function, such as `create`, if nothing else has its name.
        if let Some(slot) = winner.filter(|slot| slot.function.defined).or(hidden) {
            vtable[usize::from(slot.index)].named = true;
        }
    }
}

impl Variable {
    /// As an heir sees it through `statement inherit`.
    pub(super) fn through(&self, statement: Modifiers) -> Self {
        Self { modifiers: inherited(self.modifiers, statement), ..self.clone() }
    }
}

fn access(modifiers: Modifiers) -> Access {
    match modifiers {
        _ if modifiers.has(Modifiers::HIDDEN) => Access::Host,
        _ if modifiers.has(Modifiers::RESTRICTED) => Access::Own,
        _ => Access::Public,
    }
}

/// A parent's name as the child sees it through `statement inherit`.
fn inherited(own: Modifiers, statement: Modifiers) -> Modifiers {
    let access = if own.has(Modifiers::PRIVATE | Modifiers::HIDDEN) {
        Modifiers::HIDDEN
    } else {
        // What is explicitly public stays so. Otherwise the stricter of the two holds.
        let strictest =
            [Modifiers::PRIVATE, Modifiers::PROTECTED].into_iter().find(|&access| (own | statement).has(access));
        if own.has(Modifiers::PUBLIC) { Modifiers::PUBLIC } else { strictest.unwrap_or_default() }
    };
    (own | statement).without(Modifiers::ACCESS) | access
}
