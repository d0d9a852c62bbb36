//! The variables, functions and classes that the file being compiled can name, and their places among its parents'.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use foldhash::fast::RandomState;
use hauki_interp::isa::{self, Code};
use indexmap::IndexMap;

use super::flatten::inherited_function;
use super::{Class, ClassId, Function, Inherit, Modifiers, Program, Slot, Type, Variable, limits};

#[derive(Default)]
pub struct Layout {
    inherits: Vec<Inherit>,
    inherited_variables: usize,
    /// The file's own.
    variables: Vec<Variable>,
    variable_names: HashMap<Arc<str>, usize>,
    classes: Vec<Arc<Class>>,
    class_ids: HashMap<ClassId, usize>,
    members: HashMap<Arc<str>, Member>,
    inherited_entries: usize,
    entry_count: usize,
    /// What a call from this file is checked against, with the entry that it goes through, and any body.
    declared: IndexMap<Arc<str>, (Slot, Option<Arc<Code>>), RandomState>,
    unnamed: Vec<(u16, isa::Function)>,
    /// The entries made for `scope::name` calls, by that text.
    copies: HashMap<String, Slot>,
}

/// What a member's name means when the class is not known.
#[derive(Clone, Copy)]
pub enum Member {
    At(usize, Type),
    Ambiguous,
}

impl Layout {
    pub fn inherit(&mut self, parent: Arc<Program>, modifiers: Modifiers) -> Result<(), String> {
        if self.inherits.len() >= limits::PARENTS {
            return Err(format!("a file may have at most {} parents", limits::PARENTS));
        }
        if self.ancestors() + parent.ancestors >= limits::ANCESTORS {
            return Err(format!("a file may inherit at most {} programs, directly or not", limits::ANCESTORS));
        }
        let (variable_base, slot_base) = (self.inherited_variables as u32, self.entry_count as u32);
        self.inherited_variables += parent.variables.len();
        self.entry_count += parent.entry_count;
        self.inherited_entries = self.entry_count;
        check_room(self.inherited_variables, "variables")?;
        check_room(self.entry_count, "functions")?;
        for class in &parent.classes {
            self.push_class(class.clone());
        }
        if !self.inherits.is_empty() {
            self.respect_nomask(&parent)?;
        }
        self.inherits.push(Inherit { program: parent, modifiers, variable_base, slot_base });
        Ok(())
    }

    fn respect_nomask(&self, parent: &Program) -> Result<(), String> {
        let visible = parent.slots().filter(|slot| !slot.modifiers.has(Modifiers::PRIVATE | Modifiers::HIDDEN));
        for function in visible.map(|slot| &slot.function).filter(|function| function.defined) {
            let earlier = inherited_function(&self.inherits, &function.name);
            if earlier.is_some_and(|earlier| is_sealed(&earlier) && !Arc::ptr_eq(&earlier.function, function)) {
                return Err(format!("{} redefines the nomask function `{}`", function.program, function.name));
            }
        }
        Ok(())
    }

    /// The function that this file calls by `name`.
    pub fn function(&self, name: &str) -> Option<Slot> {
        self.declared.get(name).map(|own| own.0.clone()).or_else(|| inherited_function(&self.inherits, name))
    }

    pub fn function_names(&self) -> impl Iterator<Item = &str> {
        let inherited = self.inherits.iter().flat_map(|inherit| inherit.program.legacy().meanings.keys());
        inherited.chain(self.declared.keys()).map(|name| &**name)
    }

    pub fn variable_names(&self) -> impl Iterator<Item = &str> {
        let inherited = self.inherits.iter().flat_map(|inherit| inherit.program.legacy().variables.iter());
        let visible = inherited.chain(&self.variables).filter(|variable| !variable.modifiers.has(Modifiers::HIDDEN));
        visible.map(|variable| &*variable.name)
    }

    pub fn class_names(&self) -> impl Iterator<Item = &str> {
        self.classes.iter().map(|class| &*class.name)
    }

    /// The last function of this name that is private to an ancestor.
    pub fn private_function(&self, name: &str) -> Option<Slot> {
        self.inherits.iter().rev().find_map(|inherit| inherit.hidden(name))
    }

    /// Adds a prototype or the head of a definition.
    pub fn declare(&mut self, function: Function, modifiers: Modifiers) -> Result<(), String> {
        let name = function.name.clone();
        let index = match self.function(&name) {
            None => self.new_entry()?,
            Some(earlier) if !earlier.function.defined => earlier.index,
            // A prototype says nothing new about a function that has a body.
            Some(_) if !function.defined => return Ok(()),
            Some(_) if self.declared.contains_key(&name) => {
                return Err(format!("the function `{name}` is already defined"));
            }
            Some(earlier) if is_sealed(&earlier) => {
                return Err(format!("the inherited function `{name}` is nomask, and cannot be redefined"));
            }
            Some(earlier) => earlier.index,
        };
        self.declared.insert(name, (Slot { index, function: Arc::new(function), modifiers }, None));
        Ok(())
    }

    pub fn define(&mut self, name: &str, code: Code) {
        if let Some((_, body)) = self.declared.get_mut(name) {
            *body = Some(Arc::new(code));
        }
    }

    /// The names that this file is the first to declare, and does not define.
    pub fn undefined_functions(&self) -> Vec<Arc<str>> {
        let new = self.declared.values().filter(|(slot, _)| usize::from(slot.index) >= self.inherited_entries);
        new.filter(|(_, body)| body.is_none()).map(|(slot, _)| slot.function.name.clone()).collect()
    }

    /// An entry that no override changes, for `scope::name`. With no scope, the first parent that
    /// defines the function is meant.
    pub fn parent_function(&mut self, scope: &str, name: &str) -> Result<Option<Slot>, String> {
        let key = format!("{scope}::{name}");
        if let Some(copy) = self.copies.get(&key) {
            return Ok(Some(copy.clone()));
        }
        let is_meant =
            |inherit: &&Inherit| scope.is_empty() || inherit.program.name().rsplit('/').next() == Some(scope);
        let found = self.inherits.iter().filter(is_meant).find_map(|inherit| {
            let slot = inherit.function(name).filter(|slot| slot.function.defined && !slot.is_hidden())?;
            Some((inherit.entry(slot.index), slot))
        });
        let Some((entry, slot)) = found else { return Ok(None) };
        let copy = Slot { index: self.push_unnamed(isa::Function { named: false, ..entry })?, ..slot };
        self.copies.insert(key, copy.clone());
        Ok(Some(copy))
    }

    pub fn add_unnamed(&mut self, code: Arc<Code>) -> Result<u16, String> {
        self.push_unnamed(own_entry(code))
    }

    fn push_unnamed(&mut self, entry: isa::Function) -> Result<u16, String> {
        self.new_entry().inspect(|&index| self.unnamed.push((index, entry)))
    }

    fn new_entry(&mut self) -> Result<u16, String> {
        check_room(self.entry_count + 1, "functions")?;
        self.entry_count += 1;
        Ok(self.entry_count as u16 - 1)
    }

    pub fn parent_initializers(&self) -> Vec<u16> {
        self.inherits
            .iter()
            .filter_map(|inherit| Some(inherit.program.initializer? + inherit.slot_base as u16))
            .collect()
    }

    /// The last variable of this name, preferring one that this file may use.
    pub fn variable(&self, name: &str) -> Option<(u16, Variable)> {
        if let Some(&own) = self.variable_names.get(name) {
            return Some(((self.inherited_variables + own) as u16, self.variables[own].clone()));
        }
        let inherited = self.inherits.iter().filter_map(|inherit| {
            let index = *inherit.program.legacy().variable_names.get(name)?;
            let variable = inherit.program.variables[usize::from(index)].through(inherit.modifiers);
            Some((index + inherit.variable_base as u16, variable))
        });
        inherited.max_by_key(|(_, variable)| !variable.modifiers.has(Modifiers::HIDDEN))
    }

    pub fn add_variable(&mut self, variable: Variable) -> Result<u16, String> {
        let index = self.inherited_variables + self.variables.len();
        check_room(index + 1, "variables")?;
        self.variable_names.insert(variable.name.clone(), self.variables.len());
        self.variables.push(variable);
        Ok(index as u16)
    }

    fn all_variables(&self) -> Arc<[Variable]> {
        match &self.inherits[..] {
            [only] if self.variables.is_empty() && only.modifiers == Modifiers::NONE => {
                only.program.legacy().variables.clone()
            }
            inherits => {
                let inherited = inherits.iter().flat_map(|inherit| {
                    inherit.program.variables.iter().map(|variable| variable.through(inherit.modifiers))
                });
                inherited.chain(self.variables.iter().cloned()).collect()
            }
        }
    }

    pub fn class(&self, id: ClassId) -> Option<&Arc<Class>> {
        self.class_ids.get(&id).map(|&index| &self.classes[index])
    }

    pub fn member(&self, name: &str) -> Option<Member> {
        self.members.get(name).copied()
    }

    /// A later class of the same name replaces an earlier one.
    pub fn push_class(&mut self, class: Arc<Class>) {
        for (index, (name, ty)) in class.members.iter().enumerate() {
            let meaning = self.members.entry(name.clone()).or_insert(Member::At(index, *ty));
            *meaning = match *meaning {
                Member::At(other, other_type) if other == index => {
                    Member::At(index, if other_type == *ty { *ty } else { Type::MIXED })
                }
                _ => Member::Ambiguous,
            };
        }
        let index = *self.class_ids.entry(class.id).or_insert(self.classes.len());
        match self.classes.get_mut(index) {
            Some(earlier) => *earlier = class,
            None => self.classes.push(class),
        }
    }

    fn ancestors(&self) -> usize {
        self.inherits.iter().map(|inherit| 1 + inherit.program.ancestors).sum()
    }

    /// Every function must have been defined, and no error reported.
    pub fn finish(self, path: Arc<str>, includes: Vec<Arc<str>>, initializer: Option<u16>) -> Program {
        let (ancestors, variables) = (self.ancestors(), self.all_variables());
        let Self { inherits, classes, entry_count, unnamed: mut entries, .. } = self;
        let mut declared = IndexMap::default();
        for (name, (slot, body)) in self.declared {
            if let Some(code) = body {
                entries.push((slot.index, own_entry(code)));
                declared.insert(name, slot);
            }
        }
        entries.sort_by_key(|entry| entry.0);
        entries.shrink_to_fit();
        declared.shrink_to_fit();
        let legacy = OnceLock::new();
        Program {
            path,
            inherits,
            ancestors,
            includes,
            variables,
            classes,
            initializer,
            entry_count,
            declared,
            entries,
            legacy,
        }
    }
}

fn own_entry(code: Arc<Code>) -> isa::Function {
    isa::Function { code, var_base: 0, slot_base: 0, named: false, access: isa::Access::Host }
}

fn is_sealed(slot: &Slot) -> bool {
    slot.function.defined && slot.modifiers.has(Modifiers::NOMASK)
}

fn check_room(count: usize, what: &str) -> Result<(), String> {
    if count > limits::SLOTS {
        return Err(format!("a program may have at most {} {what}, with those it inherits", limits::SLOTS));
    }
    Ok(())
}
