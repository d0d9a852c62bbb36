//! User ids and privileges.

use std::sync::Arc;

use hauki_interp::{Args, Machine, Result, Value, fail};

use crate::world::identities::{ROOT, identity, identity_mut};
use crate::world::{Hosted, master};

efuns! {
    /// An object's user id.
    "string getuid(object = this_object())", Pure => getuid;
    /// The effective user id of an object or of a closure's owner, or 0.
    "string geteuid(object|function = this_object())", Pure => geteuid;
    /// Sets this object's effective user id if the master agrees, or with 0 clears it. Gives 1 if it did.
    "int seteuid(string|int)", Any => seteuid;
    /// Gives this object's effective user id, as its user id, to an object that has no effective one. Gives 1 if it did.
    "int export_uid(object)", ReadsFrames => export_uid;
    /// An object's privileges, or 0.
    "string query_privs(object = this_object())", Pure => query_privs;
    /// Sets an object's privileges, or with 0 clears them.
    "void set_privs(object, int|string)", Pure => set_privs;
}

fn string_or_zero(vm: &Machine, text: Option<Arc<str>>) -> Result<Value> {
    text.map_or(Ok(Value::ZERO), |text| vm.new_string(&text))
}

fn optional_string(vm: &Machine, args: &Args, index: usize) -> Result<Option<Arc<str>>> {
    if vm.is_zero(args[index]) { Ok(None) } else { Ok(Some(args.str(vm, index)?.into())) }
}

fn getuid(vm: &mut Machine, args: &Args) -> Result<Value> {
    let oid = args.object(vm, 0)?;
    match &vm.world().objects[oid].identity {
        Some(own) => vm.new_string(&own.uid),
        None => vm.new_string(ROOT),
    }
}

fn geteuid(vm: &mut Machine, args: &Args) -> Result<Value> {
    let oid = vm.closure(args[0]).map_or_else(|| args.object(vm, 0), |closure| Ok(closure.owner()))?;
    string_or_zero(vm, identity(vm, oid).euid)
}

fn seteuid(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (this, euid) = (vm.current_oid(), optional_string(vm, args, 0)?);
    let allowed = euid.is_none() || master::allows(vm, "valid_seteuid", |vm| Ok(vec![vm.valid_handle(this), args[0]]))?;
    if allowed {
        identity_mut(vm, this).euid = euid;
    }
    Ok(allowed.into())
}

fn export_uid(vm: &mut Machine, args: &Args) -> Result<Value> {
    let Some(euid) = identity(vm, vm.current_oid()).euid else { fail!("Illegal to export uid 0") };
    let target = identity_mut(vm, args.object(vm, 0)?);
    if target.euid.is_none() {
        target.uid = euid;
    }
    Ok(target.euid.is_none().into())
}

fn query_privs(vm: &mut Machine, args: &Args) -> Result<Value> {
    string_or_zero(vm, identity(vm, args.object(vm, 0)?).privs)
}

fn set_privs(vm: &mut Machine, args: &Args) -> Result<Value> {
    let oid = args.object(vm, 0)?;
    let privs = if vm.int(args[1]).is_some() { None } else { optional_string(vm, args, 1)? };
    identity_mut(vm, oid).privs = privs;
    Ok(Value::ZERO)
}
