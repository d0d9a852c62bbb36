//! The objects that have a connection. A script has none.

use hauki_interp::{Args, Machine, Oid, Result, Value, fail};

use crate::net::users::{self, Connection};
use crate::world::{Hosted, World, commands, roles};

efuns! {
    /// The objects that have a connection, in the order in which those were made.
    "object *users()", Pure => all_users;
    /// Whether an object has a connection.
    "int interactive(object = this_object())", Pure => |vm, args| Ok(roles::is_connected(vm.world(), args.object(vm, 0)?).into());
    /// Whether an object has a connection, or had one until that was lost.
    "int userp(object)", Pure => |vm, args| Ok(is_user(vm.world(), args.object(vm, 0)?).into());
    /// Whether an object is a user with a wizard's rights.
    "int wizardp(object)", Pure => |vm, args| Ok(vm.world().objects[args.object(vm, 0)?].wizard.into());
    /// Makes this object a wizard, if it has a connection.
    "void enable_wizard()", ReadsFrames => |vm, _| set_wizard(vm, true);
    /// Takes a wizard's rights from this object, if it has a connection.
    "void disable_wizard()", ReadsFrames => |vm, _| set_wizard(vm, false);
    /// As `find_living`, among the objects of which `userp` is true.
    "object find_player(string)", Pure => find_player;
    /// Moves the connection of the second object to the first, which must have none.
    "int exec(object, object)", Pure => exec;
    /// Calls an object's `net_dead()` and closes its connection. Gives 0 if it has none.
    "int remove_interactive(object)", Any => |vm, args| users::disconnect(vm, args.object(vm, 0)?).map(Value::from);
    /// The address of a user's client, by default that of `this_player()`.
    "string query_ip_number(object?)", Pure => query_ip_number;
    /// The name of that address, or the address while no name is known.
    "string query_ip_name(object?)", Pure => query_ip_name;
    /// The port that a user has connected to.
    "int query_ip_port(object?)", Pure => query_ip_port;
    /// Has what a user sees and types go to the `receive_snoop()` of the first object, and gives that user; or gives 0,
    /// if snoopers would form a ring. Without a user it ends the snooping.
    "object snoop(object, object?)", Pure => snoop;
    /// The object that snoops on a user, or 0.
    "object query_snoop(object)", Pure => query_snoop;
    /// The user that an object snoops on, or 0.
    "object query_snooping(object)", Pure => |vm, args| Ok(vm.handle_or_zero(users::snooped_by(vm.world(), args.object(vm, 0)?)));
}

fn all_users(vm: &mut Machine, _: &Args) -> Result<Value> {
    let all = vm.world().net().users.all();
    vm.new_array_from(all.len(), all.map(|user| vm.valid_handle(user)))
}

fn is_user(world: &World, oid: Oid) -> bool {
    roles::role(world, oid).is_some_and(|role| role.is_user)
}

fn set_wizard(vm: &mut Machine, is_wizard: bool) -> Result<Value> {
    if let Some(this) = vm.this_object().filter(|&this| roles::is_connected(vm.world(), this)) {
        vm.world_mut().objects[this].wizard = is_wizard;
    }
    Ok(Value::ZERO)
}

fn find_player(vm: &mut Machine, args: &Args) -> Result<Value> {
    let found = commands::livings_named(vm.world(), args.str(vm, 0)?).find(|&oid| is_user(vm.world(), oid));
    Ok(vm.handle_or_zero(found))
}

fn exec(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (to, from, world) = (args.object(vm, 0)?, args.object(vm, 1)?, vm.world_mut());
    if roles::is_connected(world, to) {
        fail!("Bad argument 1 to exec()");
    }
    if !roles::is_connected(world, from) {
        fail!("Bad argument 2 to exec()");
    }
    users::transfer(world, from, to);
    super::editor::follow(vm, from, to);
    Ok(Value::ONE)
}

/// The connection of the object given, or else of the player.
fn connection<'a>(vm: &'a Machine, args: &Args) -> Result<Option<&'a Connection>> {
    let user = if args.has(0) { Some(args.object(vm, 0)?) } else { vm.world().commands.player };
    Ok(user.and_then(|user| users::connection(vm.world(), user)))
}

fn query_ip_number(vm: &mut Machine, args: &Args) -> Result<Value> {
    connection(vm, args)?.map_or(Ok(Value::ZERO), |connection| vm.new_string(&connection.peer.ip().to_string()))
}

fn query_ip_name(vm: &mut Machine, args: &Args) -> Result<Value> {
    match connection(vm, args)?.and_then(|connection| connection.host_name.as_ref()) {
        Some(name) => vm.new_string(name),
        None => query_ip_number(vm, args),
    }
}

fn query_ip_port(vm: &mut Machine, args: &Args) -> Result<Value> {
    let number = connection(vm, args)?.map_or(0, |connection| vm.world().net().ports[connection.port].port.number);
    Ok(Value::small(number.into()))
}

fn snoop(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (snooper, user) = (args.object(vm, 0)?, args.has(1).then(|| args.object(vm, 1)).transpose()?);
    if user.is_some_and(|user| !roles::is_connected(vm.world(), user)) {
        fail!("Second argument of snoop() is not interactive!");
    }
    let succeeded = users::snoop(vm.world_mut(), snooper, user);
    Ok(vm.handle_or_zero(succeeded.then_some(user.unwrap_or(snooper))))
}

fn query_snoop(vm: &mut Machine, args: &Args) -> Result<Value> {
    Ok(vm.handle_or_zero(users::connection(vm.world(), args.object(vm, 0)?).and_then(|each| each.snooper)))
}
