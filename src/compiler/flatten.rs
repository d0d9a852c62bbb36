//! Lays a file and its parents out as one block of variables and one VTable.
//!
//! A parent's code calls through its own range of the VTable, so each parent keeps all its entries.
//! The entries that share a name form a family, and in the end all hold the family's one winning
//! function. A function that is private to a parent joins no family, and so keeps its entries.

use std::sync::Arc;

use foldhash::HashMap;
use hauki_interp::isa::{self, Assembly, Code};

use super::{Class, ClassId, Function, Inherit, Modifiers, Program, Slot, Type, Variable, limits};

#[derive(Default)]
pub struct Layout {
    inherits: Vec<Inherit>,
    variables: Vec<Variable>,
    variable_names: HashMap<Arc<str>, u16>,
    classes: Vec<Arc<Class>>,
    class_ids: HashMap<ClassId, usize>,
    members: HashMap<Arc<str>, Member>,
    /// An entry that the file has declared but not yet defined is `None`.
    vtable: Vec<Option<isa::Function>>,
    /// Until `finish`, as the parents gave them.
    slots: Vec<(Slot, Kinship)>,
    families: Vec<Family>,
    family_names: HashMap<Arc<str>, usize>,
    /// The entries made for `scope::name` calls, by that text.
    copies: HashMap<String, Slot>,
    parent_initializers: Vec<u16>,
}

/// What a member's name means when the class is not known.
#[derive(Clone, Copy)]
pub enum Member {
    At(usize, Type),
    Ambiguous,
}

#[derive(Clone, Copy)]
struct Kinship {
    family: Option<usize>,
    /// The family's slot before this one.
    previous: Option<usize>,
}

struct Family {
    /// What a call from this file is checked against, and the entry that it goes through.
    declaration: Slot,
    /// The inherited slot that wins unless this file defines the function.
    inherited: Option<usize>,
    definition: Option<Arc<Code>>,
    last_slot: usize,
}

impl Layout {
    pub fn inherit(&mut self, parent: Arc<Program>, modifiers: Modifiers) -> Result<(), String> {
        if self.inherits.len() >= limits::PARENTS {
            return Err(format!("a file may have at most {} parents", limits::PARENTS));
        }
        if self.ancestors() + parent.ancestors >= limits::ANCESTORS {
            return Err(format!("a file may inherit at most {} programs, directly or not", limits::ANCESTORS));
        }
        let (variable_base, slot_base) = (self.variables.len(), self.vtable.len());
        check_room(variable_base + parent.variables.len(), "variables")?;
        check_room(slot_base + parent.assembly.vtable.len(), "functions")?;
        for variable in &parent.variables {
            self.push_variable(Variable { modifiers: inherited(variable.modifiers, modifiers), ..variable.clone() });
        }
        for class in &parent.classes {
            self.push_class(class.clone());
        }
        self.vtable.extend(parent.assembly.vtable.iter().map(|entry| {
            Some(isa::Function {
                code: entry.code.clone(),
                var_base: entry.var_base + variable_base as u16,
                slot_base: entry.slot_base + slot_base as u16,
                named: false,
                access: isa::Access::Host,
            })
        }));
        self.family_names.reserve(parent.slots.len());
        for slot in &parent.slots {
            let index = slot.index + slot_base as u16;
            self.inherit_slot(Slot {
                index,
                function: slot.function.clone(),
                modifiers: inherited(slot.modifiers, modifiers),
            })?;
        }
        self.parent_initializers.extend(parent.initializer.map(|index| index + slot_base as u16));
        let (variable_base, slot_base) = (variable_base as u32, slot_base as u32);
        self.inherits.push(Inherit { program: parent, modifiers, variable_base, slot_base });
        Ok(())
    }

    fn inherit_slot(&mut self, slot: Slot) -> Result<(), String> {
        if slot.modifiers.has(Modifiers::HIDDEN) && slot.function.defined {
            self.slots.push((slot, Kinship { family: None, previous: None }));
            return Ok(());
        }
        let position = self.slots.len();
        let family = self.join_family(slot.clone());
        let earlier = &family.declaration;
        if slot.function.defined && is_sealed(earlier) && !Arc::ptr_eq(&earlier.function, &slot.function) {
            return Err(format!("{} redefines the nomask function `{}`", slot.function.program, slot.function.name));
        }
        if slot.function.defined || !earlier.function.defined {
            (family.declaration, family.inherited) = (slot, Some(position));
        }
        Ok(())
    }

    fn join_family(&mut self, slot: Slot) -> &mut Family {
        let position = self.slots.len();
        let family = *self.family_names.entry(slot.function.name.clone()).or_insert(self.families.len());
        let previous = self.families.get_mut(family).map(|family| std::mem::replace(&mut family.last_slot, position));
        if previous.is_none() {
            self.families.push(Family {
                declaration: slot.clone(),
                inherited: None,
                definition: None,
                last_slot: position,
            });
        }
        self.slots.push((slot, Kinship { family: Some(family), previous }));
        &mut self.families[family]
    }

    /// The function that this file calls by `name`.
    pub fn function(&self, name: &str) -> Option<&Slot> {
        self.family_names.get(name).map(|&family| &self.families[family].declaration)
    }

    pub fn function_names(&self) -> impl Iterator<Item = &str> {
        self.family_names.keys().map(|name| &**name)
    }

    pub fn variable_names(&self) -> impl Iterator<Item = &str> {
        self.variables
            .iter()
            .filter(|variable| !variable.modifiers.has(Modifiers::HIDDEN))
            .map(|variable| &*variable.name)
    }

    pub fn class_names(&self) -> impl Iterator<Item = &str> {
        self.classes.iter().map(|class| &*class.name)
    }

    pub fn has_private_function(&self, name: &str) -> bool {
        self.slots.iter().any(|(slot, kinship)| kinship.family.is_none() && *slot.function.name == *name)
    }

    /// Adds a prototype or the head of a definition, and gives its entry.
    pub fn declare(&mut self, function: Function, modifiers: Modifiers) -> Result<u16, String> {
        let function = Arc::new(function);
        let Some(&family) = self.family_names.get(&function.name) else {
            let index = self.push_entry(None)?;
            self.join_family(Slot { index, function, modifiers });
            return Ok(index);
        };
        let family = &mut self.families[family];
        if function.defined && family.definition.is_some() {
            return Err(format!("the function `{}` is already defined", function.name));
        }
        if function.defined && family.inherited.is_some_and(|slot| is_sealed(&self.slots[slot].0)) {
            return Err(format!("the inherited function `{}` is nomask, and cannot be redefined", function.name));
        }
        // A prototype says nothing new about a function that has a body.
        if function.defined || !family.declaration.function.defined {
            (family.declaration.function, family.declaration.modifiers) = (function, modifiers);
        }
        Ok(family.declaration.index)
    }

    pub fn define(&mut self, name: &str, code: Code) {
        if let Some(&family) = self.family_names.get(name) {
            self.families[family].definition = Some(Arc::new(code));
        }
    }

    /// The names that this file declares and nothing defines.
    pub fn undefined_functions(&self) -> Vec<Arc<str>> {
        let undefined = self.families.iter().filter(|family| family.inherited.is_none() && family.definition.is_none());
        undefined.map(|family| family.declaration.function.name.clone()).collect()
    }

    /// An entry that no override changes, for `scope::name`. With no scope, the first parent that
    /// defines the function is meant.
    pub fn parent_function(&mut self, scope: &str, name: &str) -> Result<Option<Slot>, String> {
        let key = format!("{scope}::{name}");
        if let Some(copy) = self.copies.get(&key) {
            return Ok(Some(copy.clone()));
        }
        let last = self.family_names.get(name).map(|&family| self.families[family].last_slot);
        let found = std::iter::successors(last, |&slot| self.slots[slot].1.previous)
            .map(|slot| &self.slots[slot].0)
            .filter(|slot| slot.function.defined && self.vtable[usize::from(slot.index)].is_some())
            .filter(|slot| scope.is_empty() || self.parent_name(slot.index) == Some(scope))
            .last();
        let Some(slot) = found.cloned() else { return Ok(None) };
        let copy = Slot { index: self.push_entry(self.vtable[usize::from(slot.index)].clone())?, ..slot };
        self.copies.insert(key, copy.clone());
        Ok(Some(copy))
    }

    fn parent_name(&self, entry: u16) -> Option<&str> {
        let parents = &self.inherits[..self.inherits.partition_point(|inherit| inherit.slot_base <= entry.into())];
        parents.last()?.program.assembly.name.rsplit('/').next()
    }

    pub fn add_unnamed(&mut self, code: Code) -> Result<u16, String> {
        self.push_entry(Some(own_entry(Arc::new(code))))
    }

    fn push_entry(&mut self, entry: Option<isa::Function>) -> Result<u16, String> {
        check_room(self.vtable.len() + 1, "functions")?;
        self.vtable.push(entry);
        Ok(self.vtable.len() as u16 - 1)
    }

    pub fn parent_initializers(&self) -> &[u16] {
        &self.parent_initializers
    }

    /// The last variable of this name, preferring one that this file may use.
    pub fn variable(&self, name: &str) -> Option<(u16, &Variable)> {
        self.variable_names.get(name).map(|&index| (index, &self.variables[usize::from(index)]))
    }

    pub fn add_variable(&mut self, variable: Variable) -> Result<u16, String> {
        check_room(self.variables.len() + 1, "variables")?;
        Ok(self.push_variable(variable))
    }

    fn push_variable(&mut self, variable: Variable) -> u16 {
        let index = self.variables.len() as u16;
        let named = self.variable_names.entry(variable.name.clone()).or_insert(index);
        if !variable.modifiers.has(Modifiers::HIDDEN) {
            *named = index;
        }
        self.variables.push(variable);
        index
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
    pub fn finish(mut self, path: Arc<str>, includes: Vec<Arc<str>>, initializer: Option<u16>) -> Program {
        let ancestors = self.ancestors();
        for family in &mut self.families {
            let entry = &mut self.vtable[usize::from(family.declaration.index)];
            match (family.definition.take(), family.inherited) {
                (Some(code), _) => *entry = Some(own_entry(code)),
                (None, Some(slot)) => family.declaration = self.slots[slot].0.clone(),
                (None, None) => {}
            }
        }
        let mut vtable: Vec<_> = self.vtable.into_iter().flatten().collect();
        let mut slots = Vec::with_capacity(self.slots.len());
        let mut private_names = HashMap::default();
        for (slot, kinship) in self.slots {
            let Some(family) = kinship.family else {
                private_names.insert(slot.function.name.clone(), slot.index);
                slots.push(slot);
                continue;
            };
            let winner = &self.families[family].declaration;
            let named = slot.index == winner.index && winner.function.defined;
            let access = match winner.modifiers {
                modifiers if modifiers.has(Modifiers::HIDDEN) => isa::Access::Host,
                modifiers if modifiers.has(Modifiers::RESTRICTED) => isa::Access::Own,
                _ => isa::Access::Public,
            };
            vtable[usize::from(slot.index)] =
                isa::Function { named, access, ..vtable[usize::from(winner.index)].clone() };
            slots.push(Slot { index: slot.index, ..winner.clone() });
        }
        // The driver may call a parent's private function, such as `create`, if nothing else has its name.
        for (name, index) in private_names {
            let family = self.family_names.get(&name).map(|&family| &self.families[family]);
            vtable[usize::from(index)].named = family.is_none_or(|family| !family.declaration.function.defined);
        }
        if let Some(index) = initializer {
            vtable[usize::from(index)].named = true;
        }
        self.variables.shrink_to_fit();
        vtable.shrink_to_fit();
        let name = path.strip_suffix(".c").or(path.strip_suffix(".lpc")).unwrap_or(&path).to_owned();
        let assembly = Assembly { name, var_count: self.variables.len() as u16, vtable };
        let Self { inherits, variables, classes, .. } = self;
        Program { path, inherits, ancestors, includes, variables, slots, classes, assembly, initializer }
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
