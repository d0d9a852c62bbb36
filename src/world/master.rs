//! The master: every question of policy is asked here.
//!
//! The built-in master allows everything and has no code. A mudlib's own object can take its place, and then what that
//! does not allow is refused.

use std::sync::Arc;

use hauki_interp::isa::Origin;
use hauki_interp::{Machine, Oid, Result, Value, fail};

use super::{Access, Hosted, MudPath, loader};
use crate::compiler::Source;

/// The user of every object, under the built-in master.
const ROOT: &str = "root";

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Master {
    /// The built-in master, before anything has needed its object.
    #[default]
    Unborn,
    BuiltIn(Oid),
    Mudlib(Oid),
}

impl Master {
    pub fn is(self, oid: Oid) -> bool {
        matches!(self, Self::BuiltIn(master) | Self::Mudlib(master) if master == oid)
    }
}

/// On whose behalf an object acts.
#[derive(Clone)]
pub struct Identity {
    pub uid: Arc<str>,
    pub euid: Option<Arc<str>>,
    pub privs: Option<Arc<str>>,
}

impl Default for Identity {
    fn default() -> Self {
        let root = Arc::<str>::from(ROOT);
        Self { euid: Some(root.clone()), privs: Some(root.clone()), uid: root }
    }
}

pub fn object(vm: &mut Machine) -> Result<Oid> {
    if let Master::BuiltIn(oid) | Master::Mudlib(oid) = vm.world().master {
        return Ok(oid);
    }
    let program = loader::compile(vm, &Source::new("/__master.lpc", ""))?;
    let oid = loader::instantiate(vm, "/__master", program)?;
    vm.world_mut().objects.set_living(oid, true);
    vm.world_mut().master = Master::BuiltIn(oid);
    Ok(oid)
}

/// The answer of a mudlib's master, which is 0 if it lacks the function. `None` from the built-in one.
#[inline]
pub fn ask(
    vm: &mut Machine,
    question: &str,
    args: impl FnOnce(&Machine) -> Result<Vec<Value>>,
) -> Result<Option<Value>> {
    let Master::Mudlib(master) = vm.world().master else { return Ok(None) };
    let (name, args) = (vm.new_symbol(question)?, args(vm)?);
    Ok(Some(vm.apply(master, name, &args, Origin::Driver)?.unwrap_or(Value::ZERO)))
}

/// Asks one of the `valid_*` questions.
pub fn allows(vm: &mut Machine, question: &str, args: impl FnOnce(&Machine) -> Result<Vec<Value>>) -> Result<bool> {
    Ok(ask(vm, question, args)?.is_none_or(|answer| !vm.is_zero(answer)))
}

/// Asks whether the current object may use `path` for `efun`. The master may answer with another path.
pub fn permit(vm: &mut Machine, path: &str, access: Access, efun: &str) -> Result<Option<MudPath>> {
    let question = if access == Access::Read { "valid_read" } else { "valid_write" };
    let user = vm.handle_or_zero(vm.this_object());
    Ok(match ask(vm, question, |vm| Ok(vec![vm.new_string(path)?, user, vm.new_string(efun)?]))? {
        Some(answer) if vm.is_zero(answer) => None,
        answer => MudPath::new(answer.and_then(|answer| vm.str(answer)).unwrap_or(path)),
    })
}

/// Passes on what the compiler had to say about `file`.
pub fn log_error(vm: &mut Machine, file: &str, text: &str) -> Result<()> {
    vm.world_mut().console.log(text);
    ask(vm, "log_error", |vm| Ok(vec![vm.new_string(file)?, vm.new_string(text)?])).map(drop)
}

/// Gives a new object its user and privileges.
#[inline]
pub fn identify(vm: &mut Machine, oid: Oid) -> Result<()> {
    if !matches!(vm.world().master, Master::Mudlib(_)) {
        return Ok(());
    }
    let mut about_it = |question| -> Result<Option<Arc<str>>> {
        let answer = ask(vm, question, |vm| Ok(vec![vm.new_string(&super::object_name(vm, oid))?]))?;
        Ok(answer.and_then(|answer| vm.str(answer)).map(Arc::from))
    };
    let (uid, privs) = (about_it("creator_file")?.unwrap_or_else(|| "NONAME".into()), about_it("privs_file")?);
    *identity_mut(vm, oid) = Identity { euid: Some(uid.clone()), uid, privs };
    Ok(())
}

pub fn identity(vm: &Machine, oid: Oid) -> Identity {
    vm.world().objects[oid].extra.as_ref().and_then(|extra| extra.identity.clone()).unwrap_or_default()
}

pub fn identity_mut(vm: &mut Machine, oid: Oid) -> &mut Identity {
    vm.world_mut().objects[oid].extra_mut().identity.get_or_insert_default()
}

/// An object without an effective user may not make others.
#[inline]
pub fn require_effective_user(vm: &Machine) -> Result<()> {
    let identity = vm.world().objects[vm.current_oid()].extra.as_ref().and_then(|extra| extra.identity.as_ref());
    if identity.is_some_and(|identity| identity.euid.is_none()) {
        fail!("Can't load objects when no effective user.");
    }
    Ok(())
}
