//! What the world knows of each object, and how objects are found by name.
//!
//! Invariant: links lead only to live objects, because destructing one unlinks it everywhere. A plain clone costs one
//! record and no allocation.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use hauki_interp::Oid;
use indexmap::IndexMap;

use super::commands::Action;
use super::identities::Identity;
use super::loader::Blueprint;
use super::roles::Role;
use super::timers::Pending;
use super::upkeep::Upkeep;

#[derive(Default)]
pub struct Object {
    /// `None` for an object that the host made on the machine directly.
    pub blueprint: Option<Arc<Blueprint>>,
    /// See [`Objects::family`].
    pub family: u32,
    pub clone_number: Option<u64>,
    /// Ascending in order of creation.
    pub serial: u64,
    pub environment: Option<Oid>,
    /// What moved in last.
    pub first_inside: Option<Oid>,
    pub things_inside: u32,
    /// How many of the things directly inside are living. Without any, a move has nobody to tell.
    pub livings_inside: u32,
    /// Its place in its environment's inventory.
    pub siblings: Links,
    /// Its place among the objects of its name.
    kin: Links,
    pub living: bool,
    /// The master's `compile_object()` gave it its name.
    pub is_virtual: bool,
    /// Its blueprint was compiled for it, and loses its name with it.
    pub owns_blueprint: bool,
    /// By `set_hide`.
    pub hidden: bool,
    pub wizard: bool,
    /// By `replace_program`.
    pub is_replaced: bool,
    pub wants_destruct_notice: bool,
    pub being_destructed: bool,
    /// `None` under the built-in master, until it is changed.
    pub identity: Option<Box<Identity>>,
    pub upkeep: Option<Box<Upkeep>>,
    pub extra: Option<Box<Extra>>,
}

/// What few objects have.
#[derive(Default)]
pub struct Extra {
    pub shadowed_by: Option<Oid>,
    pub shadowing: Option<Oid>,
    pub living_name: Option<Box<str>>,
    /// The commands that it can give, oldest first.
    pub actions: Vec<Action>,
    pub timers: Pending,
    pub role: Role,
    pub has_had_sockets: bool,
    /// What it gives itself, without its contents.
    pub light: i64,
}

impl Object {
    pub fn extra_mut(&mut self) -> &mut Extra {
        self.extra.get_or_insert_default()
    }

    pub fn shadowed_by(&self) -> Option<Oid> {
        self.extra.as_ref()?.shadowed_by
    }

    pub fn shadowing(&self) -> Option<Oid> {
        self.extra.as_ref()?.shadowing
    }
}

#[derive(Clone, Copy, Default)]
pub struct Links {
    pub next: Option<Oid>,
    previous: Option<Oid>,
}

/// The objects of one name.
#[derive(Default)]
struct Family {
    master: Option<Oid>,
    newest: Option<Oid>,
    /// No record names it, so its position may go to another name.
    is_spare: bool,
}

#[derive(Default)]
pub struct Objects {
    /// By OID. A record outlives its object, whose code may still be running, until the OID is reused.
    records: Vec<Object>,
    blank: Object,
    /// By name. A position lasts for as long as a record has it.
    families: IndexMap<Box<str>, Family, RandomState>,
    /// The positions that were spare at the last search, and the number of families at which the next is due.
    spare: Vec<u32>,
    next_search: usize,
    /// Clones by number, kept from the first time that one is looked up.
    numbered: Option<HashMap<u64, Oid>>,
    created: u64,
    cloned: u64,
}

impl Index<Oid> for Objects {
    type Output = Object;

    #[inline]
    fn index(&self, oid: Oid) -> &Object {
        self.records.get(oid.0 as usize).unwrap_or(&self.blank)
    }
}

impl IndexMut<Oid> for Objects {
    #[inline]
    fn index_mut(&mut self, oid: Oid) -> &mut Object {
        let index = oid.0 as usize;
        if index >= self.records.len() {
            self.records.resize_with(index + 1, Object::default);
        }
        &mut self.records[index]
    }
}

impl Objects {
    /// The position of the family of this name.
    pub fn family(&mut self, name: &str) -> u32 {
        if let Some((position, _, family)) = self.families.get_full_mut(name) {
            family.is_spare = false;
            return position as u32;
        }
        if self.spare.is_empty() && self.families.len() >= self.next_search {
            self.find_spare_families();
        }
        while let Some(position) = self.spare.pop() {
            if std::mem::take(&mut self.families[position as usize].is_spare) {
                self.families.replace_index(position as usize, name.into()).ok();
                return position;
            }
        }
        self.families.insert_full(name.into(), Family::default()).0 as u32
    }

    /// Keeps a game that makes up names, for virtual rooms or for code to evaluate, from growing.
    #[cold]
    fn find_spare_families(&mut self) {
        self.families.values_mut().for_each(|family| family.is_spare = true);
        for record in self.records.iter().filter(|record| record.blueprint.is_some()) {
            self.families[record.family as usize].is_spare = false;
        }
        self.spare.extend((0..).zip(self.families.values()).filter(|each| each.1.is_spare).map(|each| each.0));
        let paid_by = 256 + (self.records.len() + self.families.len()) / 4;
        self.next_search = self.families.len() + paid_by.saturating_sub(self.spare.len());
    }

    pub fn add(&mut self, oid: Oid, blueprint: Arc<Blueprint>, family: u32, is_clone: bool) {
        self.created += 1;
        self[oid] =
            Object { blueprint: Some(blueprint), serial: self.created, owns_blueprint: !is_clone, ..Object::default() };
        self.name(oid, family, is_clone);
    }

    /// Gives an object that has no name that of a family, with a number for a clone.
    #[inline]
    pub fn name(&mut self, oid: Oid, family: u32, is_clone: bool) {
        let clone_number = is_clone.then_some(self.cloned);
        self.cloned += u64::from(is_clone);
        (self[oid].family, self[oid].clone_number) = (family, clone_number);
        let older = self.families[family as usize].newest.replace(oid);
        self.link(oid, older, |object| &mut object.kin);
        match (clone_number, &mut self.numbered) {
            (None, _) => self.families[family as usize].master = Some(oid),
            (Some(number), Some(numbered)) => _ = numbered.insert(number, oid),
            (Some(_), None) => {}
        }
    }

    /// Frees an object's name.
    pub fn remove(&mut self, oid: Oid) {
        if self[oid].blueprint.is_none() {
            return;
        }
        let family = self[oid].family as usize;
        if let Links { previous: None, next } = self.unlink(oid, |object| &mut object.kin) {
            self.families[family].newest = next;
        }
        match (self[oid].clone_number, &mut self.numbered) {
            (None, _) => _ = self.families[family].master.take_if(|master| *master == oid),
            (Some(number), Some(numbered)) => _ = numbered.remove(&number),
            (Some(_), None) => {}
        }
    }

    /// Sets which object the name of `oid`'s family means.
    pub fn set_master_of_family(&mut self, oid: Oid, master: Option<Oid>) {
        let family = self[oid].family as usize;
        self.families[family].master = master;
    }

    pub fn base_name(&self, oid: Oid) -> &str {
        let family = self[oid].blueprint.as_ref().and_then(|_| self.families.get_index(self[oid].family as usize));
        family.map_or("", |(name, _)| name)
    }

    /// The object that was loaded under exactly this name.
    #[inline]
    pub fn master_named(&self, name: &str) -> Option<Oid> {
        self.families.get(name)?.master
    }

    pub fn clone_named(&mut self, name: &str, number: u64) -> Option<Oid> {
        if self.numbered.is_none() {
            let all = self.families.keys().flat_map(|name| self.named(name));
            self.numbered = Some(all.filter_map(|oid| Some((self[oid].clone_number?, oid))).collect());
        }
        self.numbered.as_ref()?.get(&number).copied().filter(|&oid| self.base_name(oid) == name)
    }

    /// The master object of this name and all clones, newest first.
    pub fn named(&self, name: &str) -> impl Iterator<Item = Oid> {
        std::iter::successors(self.families.get(name).and_then(|family| family.newest), |&oid| self[oid].kin.next)
    }

    /// What is directly inside `container`, the last to arrive first.
    #[inline]
    pub fn inside(&self, container: Oid) -> impl Iterator<Item = Oid> {
        std::iter::successors(self[container].first_inside, |&oid| self[oid].siblings.next)
    }

    /// All that is inside `container` at any depth, each thing before its own contents.
    #[inline]
    pub fn deep_inside(&self, container: Oid) -> impl Iterator<Item = Oid> {
        std::iter::successors(self[container].first_inside, move |&oid| {
            let outwards = std::iter::successors(Some(oid), |&each| self[each].environment);
            let mut outwards = outwards.take_while(|&each| each != container);
            self[oid].first_inside.or_else(|| outwards.find_map(|each| self[each].siblings.next))
        })
    }

    /// Takes `item` out of its environment and puts it into `container`.
    #[inline]
    pub fn place(&mut self, item: Oid, container: Option<Oid>) {
        let living = u32::from(self[item].living);
        if let Some(old) = std::mem::replace(&mut self[item].environment, container) {
            self[old].things_inside -= 1;
            self[old].livings_inside -= living;
            if let Links { previous: None, next } = self.unlink(item, |object| &mut object.siblings) {
                self[old].first_inside = next;
            }
        }
        if let Some(new) = container {
            self[new].things_inside += 1;
            self[new].livings_inside += living;
            let next = self[new].first_inside.replace(item);
            self.link(item, next, |object| &mut object.siblings);
        }
    }

    pub fn set_living(&mut self, oid: Oid, living: bool) {
        let was_living = std::mem::replace(&mut self[oid].living, living);
        if let Some(container) = self[oid].environment {
            let count = &mut self[container].livings_inside;
            *count = *count + u32::from(living) - u32::from(was_living);
        }
    }

    /// Makes `oid` the head of a list, before `next`.
    #[inline]
    fn link(&mut self, oid: Oid, next: Option<Oid>, links: impl Fn(&mut Object) -> &mut Links) {
        *links(&mut self[oid]) = Links { next, previous: None };
        if let Some(next) = next {
            links(&mut self[next]).previous = Some(oid);
        }
    }

    /// Takes `oid` out of a list, and gives the links that it had.
    #[inline]
    fn unlink(&mut self, oid: Oid, links: impl Fn(&mut Object) -> &mut Links) -> Links {
        let old = std::mem::take(links(&mut self[oid]));
        if let Some(next) = old.next {
            links(&mut self[next]).previous = old.previous;
        }
        if let Some(previous) = old.previous {
            links(&mut self[previous]).next = old.next;
        }
        old
    }
}
