//! The objects that a sentence can refer to.

use hauki_interp::{Machine, Oid, Result, Value, fail};

use super::profiles::{self, Role, profile};
use super::words::Name;
use crate::world::Hosted;

/// Limits on the arrays that describe a scope, which could hold themselves.
const MAX_DEPTH: usize = 100;
const MAX_LISTED: usize = 1_000_000;

/// A position in [`Scope::things`].
pub type Index = usize;

/// A held object.
#[derive(Clone, Copy)]
pub struct Thing {
    pub oid: Oid,
    pub living: bool,
    pub place: Place,
    filter: u128,
}

#[derive(Clone, Copy)]
pub struct Place {
    pub in_reach: bool,
    /// Somewhere inside the user.
    pub mine: bool,
}

impl Place {
    const OPEN: Self = Self { in_reach: true, mine: false };
}

#[derive(Default)]
pub struct Scope {
    /// Each container before its contents, and last the users who are elsewhere.
    pub things: Vec<Thing>,
    /// How many things are here.
    pub near: usize,
    pub user: Option<Index>,
    /// The most words in a name.
    pub longest: u8,
    nicknames: Vec<(Name, Oid)>,
    /// The objects that were met with their descriptions out of date.
    stale: Vec<Oid>,
    visits: usize,
}

/// The things that answer to a word, ascending, by [`Role`].
#[derive(Default)]
pub struct Bearers(pub [Vec<Index>; 3]);

impl Scope {
    /// All that `user` can see, or what `listed` names: objects, each followed by an array of its contents if it has any.
    pub fn gather(vm: &mut Machine, user: Oid, listed: Option<Value>, nicknames: Option<Value>) -> Result<Self> {
        let users = profiles::users(vm)?;
        let survey = |vm: &Machine| -> Result<Self> {
            let mut scope = Self { things: Vec::with_capacity(64), ..Self::default() };
            let room = vm.world().objects[user].environment;
            match (listed, room) {
                (Some(list), _) => scope.add_listed(vm, user, list, Some(Place::OPEN), 0)?,
                (None, Some(room)) => scope.add_tree(vm, user, room),
                (None, None) => {}
            }
            scope.near = scope.things.len();
            for far in users.iter().filter(|each| each.exists(vm) && !is_seen_in(vm, each.oid, room)) {
                scope.add(vm, user, far.oid, Some(Place::OPEN));
            }
            vm.charge(scope.things.len());
            Ok(scope)
        };
        let mut scope = survey(vm)?;
        if !scope.stale.is_empty() {
            scope.stale.iter().try_for_each(|&oid| profiles::update(vm, oid))?;
            scope = survey(vm)?;
        }
        for (name, bearer) in nicknames.and_then(|names| vm.mapping(names)).iter().flat_map(|names| names.iter()) {
            if let Some((name, bearer)) = vm.str(name).zip(vm.object(bearer)) {
                scope.nicknames.push((Name::of(name), bearer));
                scope.longest = scope.longest.max(profiles::words_in(name));
            }
        }
        Ok(scope)
    }

    /// Notes an object at `place`, which is `None` out of sight. Gives the place of its contents.
    #[inline]
    fn add(&mut self, vm: &Machine, user: Oid, oid: Oid, place: Option<Place>) -> Option<Place> {
        let Some(profile) = profile(vm, oid) else { return place };
        vm.hold(oid);
        if !profile.is_current {
            self.stale.push(oid);
        }
        let (place, description) = (place?, &profile.description);
        if oid == user {
            self.user = Some(self.things.len());
        }
        self.things.push(Thing { oid, living: description.living, place, filter: description.filter });
        self.longest = self.longest.max(description.longest);
        let inside = Place { in_reach: place.in_reach && description.gives_access, mine: place.mine || oid == user };
        description.shows_contents.then_some(inside)
    }

    fn add_tree(&mut self, vm: &Machine, user: Oid, room: Oid) {
        let objects = &vm.world().objects;
        let inside = self.add(vm, user, room, Some(Place::OPEN));
        let mut pending = vec![(objects[room].first_inside, inside)];
        while let Some((mut next, mut place)) = pending.pop() {
            while let Some(oid) = next {
                let (object, inside) = (&objects[oid], self.add(vm, user, oid, place));
                next = object.siblings.next;
                if object.first_inside.is_some() {
                    pending.push((next, place));
                    (next, place) = (object.first_inside, inside);
                }
            }
        }
    }

    fn add_listed(&mut self, vm: &Machine, user: Oid, list: Value, place: Option<Place>, depth: usize) -> Result<()> {
        if depth > MAX_DEPTH {
            fail!("parse_sentence: the array of objects is nested more than {MAX_DEPTH} deep.");
        }
        let mut inside = None;
        for &element in vm.array(list).unwrap_or_default() {
            if let Some(oid) = vm.object(element) {
                inside = profile(vm, oid).and_then(|_| self.add(vm, user, oid, place));
            } else if vm.array(element).is_some() {
                self.add_listed(vm, user, element, inside, depth + 1)?;
            }
            self.visits += 1;
            if self.visits > MAX_LISTED {
                fail!("parse_sentence: the array of objects has more than {MAX_LISTED} elements.");
            }
        }
        Ok(())
    }

    pub fn bearers(&self, vm: &Machine, name: Name) -> Bearers {
        let mut bearers = Bearers::default();
        let mut add = |role: Role, index| {
            let list = &mut bearers.0[role as usize];
            if list.last() != Some(&index) {
                list.push(index);
            }
        };
        let bits = name.bits();
        let nicknamed = self.nicknames.iter().find(|(nickname, _)| *nickname == name).map(|&(_, oid)| oid);
        for (index, thing) in self.things.iter().enumerate() {
            if thing.filter & bits == bits {
                let names = profile(vm, thing.oid).map_or(&[][..], |profile| &profile.description.names);
                names.iter().filter(|(each, _)| *each == name).for_each(|&(_, role)| add(role, index));
            }
            if nicknamed == Some(thing.oid) {
                add(Role::Noun, index);
            }
        }
        vm.charge(self.things.len() / 8);
        bearers
    }
}

/// Whether `oid` is in `room`, and in nothing that hides it.
fn is_seen_in(vm: &Machine, oid: Oid, room: Option<Oid>) -> bool {
    let shows = |container: &Oid| profile(vm, *container).is_none_or(|profile| profile.description.shows_contents);
    let mut around = std::iter::successors(Some(oid), |&each| vm.world().objects[each].environment.filter(shows));
    around.any(|each| Some(each) == room)
}
