//! The master: every question of policy is asked here.
//!
//! The built-in master allows everything and has no code. A mudlib's own object can take its place, and then what that
//! does not allow is refused.

use hauki_interp::isa::Origin;
use hauki_interp::{Machine, Oid, Result, Value, fail};

use super::{Access, Hosted, MudPath, loader};
use crate::compiler::Source;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Master {
    /// The built-in master, before anything has needed its object.
    #[default]
    Unborn,
    BuiltIn(Oid),
    /// A game's own is on its way. Until it is there, everything is allowed.
    Loading,
    Mudlib(Oid),
}

impl Master {
    pub fn is(self, oid: Oid) -> bool {
        matches!(self, Self::BuiltIn(master) | Self::Mudlib(master) if master == oid)
    }
}

pub fn object(vm: &mut Machine) -> Result<Oid> {
    if let Master::BuiltIn(oid) | Master::Mudlib(oid) = vm.world().master {
        return Ok(oid);
    }
    if vm.world().master == Master::Loading {
        fail!("The master is not loaded yet.");
    }
    let program = loader::compile(vm, &Source::new("/__master.lpc", ""))?;
    let oid = loader::instantiate(vm, "/__master", program)?;
    vm.world_mut().objects.set_living(oid, true);
    vm.world_mut().master = Master::BuiltIn(oid);
    Ok(oid)
}

/// The answer of a mudlib's master. `None` if it lacks the function, or there is no such master.
#[inline]
pub fn consult(
    vm: &mut Machine,
    question: &str,
    args: impl FnOnce(&Machine) -> Result<Vec<Value>>,
) -> Result<Option<Value>> {
    let Master::Mudlib(master) = vm.world().master else { return Ok(None) };
    let name = vm.new_symbol(question)?;
    if vm.find_function(master, name).is_none() {
        return Ok(None);
    }
    let args = args(vm)?;
    let answer = vm.apply(master, name, &args, Origin::Driver)?;
    // Any promise would pass for a yes.
    if answer.is_some_and(|answer| vm.promise(answer).is_some()) && question.starts_with("valid_") {
        return Err(hauki_interp::Error::new(format!("The master's {question}() cannot be async.\n")));
    }
    Ok(answer)
}

/// The answer of a mudlib's master, which is 0 if it lacks the function. `None` if there is no such master.
#[inline]
pub fn ask(
    vm: &mut Machine,
    question: &str,
    args: impl FnOnce(&Machine) -> Result<Vec<Value>>,
) -> Result<Option<Value>> {
    let has_master = matches!(vm.world().master, Master::Mudlib(_));
    Ok(consult(vm, question, args)?.or(has_master.then_some(Value::ZERO)))
}

/// Asks one of the `valid_*` questions.
pub fn allows(vm: &mut Machine, question: &str, args: impl FnOnce(&Machine) -> Result<Vec<Value>>) -> Result<bool> {
    Ok(ask(vm, question, args)?.is_none_or(|answer| !vm.is_zero(answer)))
}

/// Asks whether the current object may use `path` for `efun`. The master may answer with another path.
/// One that has no such function leaves the whole mudlib open.
pub fn permit(vm: &mut Machine, path: &str, access: Access, efun: &str) -> Result<Option<MudPath>> {
    permit_for(vm, vm.this_object(), path, access, efun)
}

/// As [`permit`], on behalf of any object.
pub fn permit_for(
    vm: &mut Machine,
    user: Option<Oid>,
    path: &str,
    access: Access,
    efun: &str,
) -> Result<Option<MudPath>> {
    let question = if access == Access::Read { "valid_read" } else { "valid_write" };
    // Masters know some efuns by older names.
    let efun = match efun {
        "rm" => "remove_file",
        "cp" => "move_file",
        "get_dir" => "stat",
        "file_length" => "file_size",
        "read_buffer" => "read_bytes",
        "write_buffer" => "write_bytes",
        other => other,
    };
    let user = vm.handle_or_zero(user);
    Ok(match consult(vm, question, |vm| Ok(vec![vm.new_string(path)?, user, vm.new_string(efun)?]))? {
        Some(answer) if vm.is_zero(answer) => None,
        answer => MudPath::new(answer.and_then(|answer| vm.str(answer)).unwrap_or(path)),
    })
}

/// Asks whether the compiler may read `path`, which it does in the master's name.
pub fn permit_source(vm: &mut Machine, path: &str, purpose: &str) -> Result<bool> {
    let Master::Mudlib(master) = vm.world().master else { return Ok(true) };
    let args = |vm: &Machine| Ok(vec![vm.new_string(path)?, vm.valid_handle(master), vm.new_string(purpose)?]);
    Ok(consult(vm, "valid_read", args)?.is_none_or(|answer| !vm.is_zero(answer)))
}

/// Passes on what the compiler had to say about `file`.
pub fn log_error(vm: &mut Machine, file: &str, text: &str) -> Result<()> {
    vm.world_mut().console.log(text);
    ask(vm, "log_error", |vm| Ok(vec![vm.new_string(file)?, vm.new_string(text)?])).map(drop)
}
