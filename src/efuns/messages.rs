//! Sending text and events to objects.

use hauki_interp::isa::Origin;
use hauki_interp::{Args, Machine, Oid, Result, Value, View, fail};

use super::environments::place;
use super::objects::all_objects;
use crate::net::users;
use crate::world::calls::{self, Apply};
use crate::world::inventory::held_contents;
use crate::world::{self, Hosted, messages};

efuns! {
    /// Sends a string or number to `this_player()`, as `tell_object` does. In a script that is standard output.
    "void write(mixed)", Any => write;
    /// Prints a line on standard error.
    "void debug_message(string)", Pure => debug_message;
    /// Sends text, or bytes, to this object's client.
    "void receive(string|buffer)", Any => receive;
    /// Sends the output of one user, or of all, now. Otherwise it is sent when the commands at hand have been run.
    "void flush_messages(object?)", Pure => flush_messages;
    /// Sends text to a user's client, or to any other object's `catch_tell()`.
    "void tell_object(object, string)", Any => tell_object;
    /// Sends text to the living objects in a room, except those given.
    "void tell_room(string|object, string|object|int|float, object|object *?)", Any => tell_room;
    /// Sends text to the living objects around and in `this_player()`, or else this object, except those given.
    "void say(string, object|object *?)", Any => say;
    /// Sends text to every living object that has an environment, except `this_player()`.
    "void shout(string)", Any => shout;
    /// Calls `receive_message(kind, message)` in each living target, and in the living objects in each other target,
    /// except those given last.
    "void message(mixed, mixed, string|string *|object|object *, object|object *?)", Any => message;
    /// Calls `event_NAME(this_object(), ...)` in an object and all that is directly in it, or in each of an array.
    "void event(object|object *, string, ...)", Any => event;
}

/// How `write` shows a value.
fn as_text(vm: &Machine, value: Value) -> Result<Value> {
    vm.new_string(&match vm.view(value) {
        View::String(_) => return Ok(value),
        View::Int(n) => n.to_string(),
        View::Float(x) => format!("{x:.6}"),
        View::Object(oid) => format!("OBJ({})", world::object_name(vm, oid)),
        _ => format!("<{}>", vm.type_name(value).to_uppercase()),
    })
}

/// The elements of an array, or any other value alone, each kept.
fn one_or_many(vm: &Machine, value: Value) -> Vec<Value> {
    vm.charge(vm.array(value).map_or(0, <[Value]>::len));
    vm.array(value).unwrap_or(&[value]).iter().map(|&each| vm.keep(each)).collect()
}

/// Has `deliver` visit those of the held `audience` that listen and are not `excluded`.
fn broadcast(
    vm: &mut Machine,
    audience: Vec<Oid>,
    excluded: Value,
    deliver: impl Fn(&mut Machine, Oid) -> Result<()>,
) -> Result<Value> {
    let excluded: foldhash::HashSet<_> =
        one_or_many(vm, excluded).into_iter().filter_map(|each| vm.object(each)).collect();
    for oid in audience {
        if messages::listens(vm, oid) && !excluded.contains(&oid) {
            deliver(vm, oid)?;
        }
    }
    Ok(Value::ZERO)
}

fn write(vm: &mut Machine, args: &Args) -> Result<Value> {
    messages::write_value(vm, as_text(vm, args[0])?).map(|()| Value::ZERO)
}

fn debug_message(vm: &mut Machine, args: &Args) -> Result<Value> {
    let line = format!("{}\n", args.str(vm, 0)?);
    vm.world_mut().console.log(&line);
    Ok(Value::ZERO)
}

fn receive(vm: &mut Machine, args: &Args) -> Result<Value> {
    if vm.str(args[0]).is_none() && vm.buffer(args[0]).is_none() {
        return Err(args.bad(vm, 0, "string or buffer"));
    }
    users::send(vm, vm.current_oid(), args[0]).map(|()| Value::ZERO)
}

fn flush_messages(vm: &mut Machine, args: &Args) -> Result<Value> {
    match args.has(0).then(|| args.object(vm, 0)).transpose()? {
        Some(user) => users::flush(vm.world_mut(), user),
        None => users::flush_all(vm.world_mut()),
    }
    Ok(Value::ZERO)
}

fn tell_object(vm: &mut Machine, args: &Args) -> Result<Value> {
    args.str(vm, 1)?;
    messages::tell(vm, args.object(vm, 0)?, args[1]).map(|()| Value::ZERO)
}

fn tell_room(vm: &mut Machine, args: &Args) -> Result<Value> {
    let Some(room) = place(vm, args, 0)? else { fail!("Bad argument 1 to tell_room()") };
    let text = vm
        .object(args[1])
        .map_or_else(|| as_text(vm, args[1]), |oid| vm.new_string(&world::object_name(vm, oid)[1..]))?;
    broadcast(vm, held_contents(vm, room), args[2], |vm, oid| messages::tell(vm, oid, text))
}

fn say(vm: &mut Machine, args: &Args) -> Result<Value> {
    args.str(vm, 0)?;
    let (this, world) = (vm.current_oid(), vm.world());
    let speaker = if messages::listens(vm, this) { this } else { world.commands.player.unwrap_or(this) };
    let mut audience = Vec::new();
    if let Some(room) = world.objects[speaker].environment {
        vm.hold(room);
        audience.push(room);
        audience.extend(held_contents(vm, room).into_iter().filter(|&oid| oid != speaker));
    }
    audience.extend(held_contents(vm, speaker));
    broadcast(vm, audience, args[1], |vm, oid| messages::tell(vm, oid, args[0]))
}

fn shout(vm: &mut Machine, args: &Args) -> Result<Value> {
    args.str(vm, 0)?;
    let mut audience = all_objects(vm, |object| object.environment.is_some());
    audience.retain(|&oid| messages::listens(vm, oid));
    audience.iter().for_each(|&oid| _ = vm.hold(oid));
    let speaker = vm.handle_or_zero(vm.world().commands.player);
    broadcast(vm, audience, speaker, |vm, oid| messages::tell(vm, oid, args[0]))
}

fn message(vm: &mut Machine, args: &Args) -> Result<Value> {
    if vm.str(args[2]).is_none() && vm.array(args[2]).is_none() && vm.object(args[2]).is_none() {
        return Err(args.bad(vm, 2, "string or array or object"));
    }
    let targets = one_or_many(vm, args[2]);
    let mut audience = Vec::with_capacity(targets.len());
    for target in targets {
        match calls::resolve(vm, target)?.inspect(|&oid| _ = vm.hold(oid)) {
            // A mudlib's own `write` often comes this way.
            Some(oid) if vm.world().console.belongs_to(oid) && !messages::listens(vm, oid) => {
                messages::write_to(vm, oid, as_text(vm, args[1])?)?
            }
            Some(oid) if messages::listens(vm, oid) => audience.push(oid),
            Some(oid) => audience.extend(held_contents(vm, oid)),
            None => {}
        }
    }
    broadcast(vm, audience, args[3], |vm, oid| Apply::ReceiveMessage.call(vm, oid, &[args[0], args[1]]).map(drop))
}

fn event(vm: &mut Machine, args: &Args) -> Result<Value> {
    let name = vm.new_symbol(&format!("event_{}", args.str(vm, 1)?))?;
    let targets = match vm.array(args[0]) {
        Some(_) => one_or_many(vm, args[0]).into_iter().filter_map(|each| vm.object(each)).collect(),
        None => args.object(vm, 0).map(|oid| [vec![oid], held_contents(vm, oid)].concat())?,
    };
    let arguments = [&[vm.handle_or_zero(vm.this_object())], args.rest(2)].concat();
    for oid in targets {
        calls::call_named(vm, oid, name, &arguments, Origin::Efun)?;
    }
    Ok(Value::ZERO)
}
