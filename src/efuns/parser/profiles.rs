//! What the parser remembers of objects and of the master, until `parse_refresh`.

use std::sync::Arc;

use foldhash::HashSet;
use hauki_interp::{Machine, Oid, Result, Value, fail};

use super::words::Name;
use super::{ask, state, state_mut};
use crate::world::{Hosted, master, object_name};

/// An object, told apart from later ones that get its OID. So the parser need not hear of destructs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Member {
    pub oid: Oid,
    serial: u64,
}

impl Member {
    pub fn of(vm: &Machine, oid: Oid) -> Self {
        Self { oid, serial: vm.world().objects[oid].serial }
    }

    pub fn exists(self, vm: &Machine) -> bool {
        self == Self::of(vm, self.oid) && vm.is_alive(self.oid)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Noun,
    Plural,
    Adjective,
}

impl Role {
    pub const ALL: [Self; 3] = [Self::Noun, Self::Plural, Self::Adjective];

    /// The function that lists an object's words of this role.
    pub fn apply(self) -> &'static str {
        ["parse_command_id_list", "parse_command_plural_id_list", "parse_command_adjectiv_id_list"][self as usize]
    }
}

/// An object's answers.
#[derive(Default)]
pub struct Description {
    pub names: Box<[(Name, Role)]>,
    /// The bits of `names`.
    pub filter: u128,
    /// The most words in a name.
    pub longest: u8,
    pub living: bool,
    pub shows_contents: bool,
    pub gives_access: bool,
}

/// An object that has called `parse_init`.
pub struct Profile {
    serial: u64,
    pub is_current: bool,
    pub description: Description,
    /// For a handler: whether its rules also reach the users who are elsewhere.
    pub reaches_far: Option<bool>,
}

#[derive(Default)]
pub struct Profiles {
    /// By OID.
    profiles: Vec<Option<Profile>>,
    /// `None` until the master is asked.
    pub users: Option<Arc<[Member]>>,
    /// With the master that listed them.
    prepositions: Option<(Member, HashSet<Name>)>,
}

#[inline]
pub fn profile(vm: &Machine, oid: Oid) -> Option<&Profile> {
    let profile = state(vm).profiles.profiles.get(oid.0 as usize)?.as_ref()?;
    (profile.serial == vm.world().objects[oid].serial).then_some(profile)
}

fn profile_mut(vm: &mut Machine, oid: Oid) -> Option<&mut Profile> {
    profile(vm, oid)?;
    state_mut(vm).profiles.profiles[oid.0 as usize].as_mut()
}

pub fn enrol(vm: &mut Machine, oid: Oid) {
    if profile(vm, oid).is_none() {
        let (serial, index) = (vm.world().objects[oid].serial, oid.0 as usize);
        let profiles = &mut state_mut(vm).profiles.profiles;
        profiles.resize_with(profiles.len().max(index + 1), || None);
        profiles[index] = Some(Profile { serial, is_current: false, description: <_>::default(), reaches_far: None });
    }
}

pub fn require(vm: &Machine, oid: Oid) -> Result<Member> {
    if profile(vm, oid).is_none() {
        fail!("{} is not known by the parser.  Call parse_init() first.", object_name(vm, oid));
    }
    Ok(Member::of(vm, oid))
}

pub fn refresh(vm: &mut Machine, oid: Oid) -> Result<()> {
    if vm.world().master.is(oid) {
        state_mut(vm).profiles.users = None;
    } else {
        require(vm, oid)?;
    }
    let Some(profile) = profile_mut(vm, oid) else { return Ok(()) };
    profile.is_current = false;
    if profile.reaches_far.is_some() { ask_reach(vm, oid) } else { Ok(()) }
}

pub fn ask_reach(vm: &mut Machine, handler: Oid) -> Result<()> {
    let reaches_far = says_yes(vm, handler, "livings_are_remote")?;
    if let Some(profile) = profile_mut(vm, handler) {
        profile.reaches_far = Some(reaches_far);
    }
    Ok(())
}

fn says_yes(vm: &mut Machine, oid: Oid, question: &str) -> Result<bool> {
    ask(vm, oid, question).map(|answer| !vm.is_zero(answer))
}

pub fn strings(vm: &Machine, list: Value) -> impl Iterator<Item = &str> {
    vm.array(list).into_iter().flatten().filter_map(|&each| vm.str(each))
}

/// Asks a held object to describe itself, unless it has done so since its last `parse_refresh`.
pub fn update(vm: &mut Machine, oid: Oid) -> Result<()> {
    let Some(profile) = profile_mut(vm, oid).filter(|profile| !profile.is_current) else { return Ok(()) };
    // Set first, so that an answer can call `parse_refresh` to be asked again next time.
    profile.is_current = true;
    let mark = vm.mark();
    let answers = describe(vm, oid);
    vm.release_to(mark);
    let Some(profile) = profile_mut(vm, oid) else { return answers.map(drop) };
    profile.is_current &= answers.is_ok();
    profile.description = answers?;
    Ok(())
}

fn describe(vm: &mut Machine, oid: Oid) -> Result<Description> {
    let (mut names, mut longest) = (Vec::new(), 0);
    for role in Role::ALL {
        let list = ask(vm, oid, role.apply())?;
        for text in strings(vm, list) {
            names.push((Name::of(text), role));
            longest = longest.max(words_in(text));
        }
    }
    Ok(Description {
        filter: names.iter().fold(0, |filter, (name, _)| filter | name.bits()),
        names: names.into(),
        longest,
        living: says_yes(vm, oid, "is_living")?,
        gives_access: says_yes(vm, oid, "inventory_accessible")?,
        shows_contents: says_yes(vm, oid, "inventory_visible")?,
    })
}

pub fn words_in(name: &str) -> u8 {
    name.bytes().fold(1, |count: u8, byte| count.saturating_add(u8::from(byte == b' ')))
}

/// The livings that a handler can reach wherever they are.
pub fn users(vm: &mut Machine) -> Result<Arc<[Member]>> {
    if let Some(users) = &state(vm).profiles.users {
        return Ok(users.clone());
    }
    let list = master::ask(vm, "parse_command_users", |_| Ok(Vec::new()))?.and_then(|list| vm.array(list));
    let users = list.into_iter().flatten().filter_map(|&user| Some(Member::of(vm, vm.object(user)?))).collect();
    Ok(Arc::clone(state_mut(vm).profiles.users.insert(users)))
}

/// Makes [`is_preposition`] ready.
pub fn learn_prepositions(vm: &mut Machine) -> Result<()> {
    if state(vm).profiles.prepositions.as_ref().is_some_and(|(master, _)| master.exists(vm)) {
        return Ok(());
    }
    if let Some(list) = master::ask(vm, "parse_command_prepos_list", |_| Ok(Vec::new()))? {
        let master = master::object(vm)?;
        let learnt = (Member::of(vm, master), strings(vm, list).map(Name::of).collect());
        state_mut(vm).profiles.prepositions = Some(learnt);
    }
    Ok(())
}

/// Whether a rule may contain this word. The built-in master allows any in lower case.
pub fn is_preposition(vm: &Machine, word: &str) -> bool {
    match &state(vm).profiles.prepositions {
        Some((_, names)) => names.contains(&Name::of(word)),
        None => !word.contains(|c: char| c.is_ascii_uppercase()),
    }
}
