//! On whose behalf objects act: user ids, privileges, authors and domains.

use std::sync::Arc;

use foldhash::HashSet;
use hauki_interp::{Machine, Oid, Result, fail};

use super::master::{self, Master};
use super::{Hosted, lifecycle};
use crate::compiler::Dialect;

/// The user of every object, under the built-in master.
pub const ROOT: &str = "root";
/// The user of what is loaded before the master.
const NOBODY: &str = "NONAME";

#[derive(Clone)]
pub struct Identity {
    pub uid: Arc<str>,
    pub euid: Option<Arc<str>>,
    pub privs: Option<Arc<str>>,
    /// What `set_author` has set.
    pub author: Option<Arc<str>>,
    /// What is credited to its author and its domain.
    pub moves: u32,
    pub errors: u32,
    pub heart_beats: u32,
}

impl Default for Identity {
    fn default() -> Self {
        let root = Arc::<str>::from(ROOT);
        Self { euid: Some(root.clone()), privs: Some(root.clone()), ..Self::powerless(root) }
    }
}

impl Identity {
    fn powerless(uid: Arc<str>) -> Self {
        Self { uid, euid: None, privs: None, author: None, moves: 0, errors: 0, heart_beats: 0 }
    }
}

/// How a game gives out identities.
pub struct Identities {
    has_uids: bool,
    has_privs: bool,
    /// `AUTO_SETEUID`.
    starts_effective: bool,
    trusts_backbone: bool,
    backbone: Option<Arc<str>>,
    /// Every name so far, so that objects share them.
    names: HashSet<Arc<str>>,
}

impl Identities {
    pub fn new(dialect: &Dialect) -> Self {
        Self {
            has_uids: dialect.has("PACKAGE_UIDS"),
            has_privs: dialect.has("PRIVS"),
            starts_effective: dialect.has("AUTO_SETEUID"),
            trusts_backbone: dialect.has("AUTO_TRUST_BACKBONE"),
            backbone: None,
            names: HashSet::default(),
        }
    }

    fn shared(&mut self, name: &str) -> Arc<str> {
        self.names.get(name).cloned().unwrap_or_else(|| {
            let name = Arc::<str>::from(name);
            self.names.insert(name.clone());
            name
        })
    }
}

pub fn identity(vm: &Machine, oid: Oid) -> Identity {
    vm.world().objects[oid].identity.as_deref().cloned().unwrap_or_default()
}

pub fn identity_mut(vm: &mut Machine, oid: Oid) -> &mut Identity {
    vm.world_mut().objects[oid].identity.get_or_insert_default()
}

/// Adds one to a count of an object in a game.
#[inline]
pub fn credit(vm: &mut Machine, oid: Oid, count: impl FnOnce(&mut Identity) -> &mut u32) {
    if let Some(count) = vm.world_mut().objects[oid].identity.as_deref_mut().map(count) {
        *count = count.saturating_add(1);
    }
}

/// The master's answer, if that is a string. The question is about the object `about`, or about nothing.
pub fn ask_name(vm: &mut Machine, question: &str, about: Option<Oid>) -> Result<Option<Arc<str>>> {
    let answer = master::ask(vm, question, |vm| {
        about.into_iter().map(|oid| vm.new_string(&super::object_name(vm, oid))).collect()
    })?;
    let (heap, world) = vm.split::<super::World>();
    Ok(answer.and_then(|answer| heap.str(answer)).map(|name| world.identities.shared(name)))
}

/// Gives a new, held object its user and privileges.
#[inline]
pub fn identify(vm: &mut Machine, oid: Oid) -> Result<()> {
    match vm.world().master {
        Master::Unborn | Master::BuiltIn(_) => Ok(()),
        Master::Loading | Master::Mudlib(_) => identify_in_game(vm, oid),
    }
}

fn identify_in_game(vm: &mut Machine, oid: Oid) -> Result<()> {
    let nobody = vm.world_mut().identities.shared(NOBODY);
    let euid = Some(nobody.clone()).filter(|_| vm.world().identities.starts_effective);
    vm.world_mut().objects[oid].identity = Some(Box::new(Identity { euid, ..Identity::powerless(nobody) }));
    if vm.world().master == Master::Loading {
        return Ok(());
    }
    rename(vm, oid)?;
    if !vm.world().identities.has_uids {
        return Ok(());
    }
    let Some(creator) = ask_name(vm, "creator_file", Some(oid))? else {
        lifecycle::destruct(vm, oid)?;
        fail!("Illegal object to load: the master's creator_file() gave no string.");
    };
    let (rules, maker) = (&vm.world().identities, vm.world().objects[vm.current_oid()].identity.as_deref());
    let (uid, euid) = match maker {
        Some(Identity { euid: Some(euid), .. })
            if rules.trusts_backbone && rules.backbone.as_ref() == Some(&creator) =>
        {
            (euid.clone(), Some(euid.clone()))
        }
        Some(maker) if maker.uid == creator && !rules.starts_effective => (creator, maker.euid.clone()),
        _ => (creator.clone(), rules.starts_effective.then_some(creator)),
    };
    let identity = identity_mut(vm, oid);
    (identity.uid, identity.euid) = (uid, euid);
    Ok(())
}

/// Gives a held object the privileges that go with its name.
pub(super) fn rename(vm: &mut Machine, oid: Oid) -> Result<()> {
    if vm.world().identities.has_privs {
        identity_mut(vm, oid).privs = ask_name(vm, "privs_file", Some(oid))?;
    }
    Ok(())
}

/// Gives a new master the root user.
pub(super) fn crown(vm: &mut Machine, master: Oid) -> Result<()> {
    if vm.world().identities.has_uids {
        if let Some(root) = ask_name(vm, "get_root_uid", None)? {
            let identity = identity_mut(vm, master);
            (identity.uid, identity.euid) = (root.clone(), Some(root));
        }
        vm.world_mut().identities.backbone = ask_name(vm, "get_bb_uid", None)?;
    }
    Ok(())
}

/// An object without an effective user may not make others.
#[inline]
pub fn require_effective_user(vm: &Machine, complaint: &str) -> Result<()> {
    let (world, this) = (vm.world(), vm.current_oid());
    if world.objects[this].identity.as_ref().is_some_and(|identity| identity.euid.is_none())
        && world.identities.has_uids
        && world.master != Master::Loading
        && world.master != Master::Mudlib(this)
    {
        fail!("{complaint}");
    }
    Ok(())
}
