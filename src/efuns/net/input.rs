//! What a user types.

use hauki_interp::{Args, Machine, Result, Value, fail};

use crate::efuns::calls::function;
use crate::formats::Codec;
use crate::net::users::{self, Connection, Mode};
use crate::world::Hosted;
use crate::world::callbacks::Callback;

efuns! {
    /// Has the next line of `this_player()` go to a function, before any further arguments. Of the flags, 1 hides the
    /// line, and 2 stops a leading `!` from making a command of it. Gives 0 if a function is waiting already.
    "int input_to(string|function, ...)", ReadsFrames => |vm, args| await_input(vm, args, false);
    /// As `input_to`, for the next key.
    "int get_char(string|function, ...)", ReadsFrames => |vm, args| await_input(vm, args, true);
    /// Whether a function is waiting for a user's input.
    "int in_input(object = this_object())", Pure => in_input;
    /// Forgets the function that is waiting for a user's input. Gives 1, or -1 if there is none. Like the two efuns
    /// that follow, it gives -2 for an object that has no connection.
    "int remove_get_char(object)", Any => remove_get_char;
    /// Whether a user's client has been asked to send each key.
    "int query_charmode(object)", Pure => query_charmode;
    /// Asks a user's client to send whole lines again. Gives 1.
    "int remove_charmode(object)", Pure => remove_charmode;
    /// The seconds since a user's last input.
    "int query_idle(object)", Pure => query_idle;
    /// Sets the encoding of the connection of `this_player()`, by default UTF-8, and gives its name.
    "string set_encoding(string?)", Pure => set_encoding;
    /// The name of the encoding of the connection of `this_player()`.
    "string query_encoding()", Pure => query_encoding;
}

pub(super) const NOT_CONNECTED: Value = Value::small(-2);

/// The connection of the object in the first argument.
pub(super) fn given<'a>(vm: &'a mut Machine, args: &Args) -> Result<Option<&'a mut Connection>> {
    let user = args.object(vm, 0)?;
    Ok(users::connection_mut(vm.world_mut(), user))
}

pub(super) fn players(vm: &mut Machine) -> Option<&mut Connection> {
    let player = vm.world().commands.player?;
    users::connection_mut(vm.world_mut(), player)
}

fn await_input(vm: &mut Machine, args: &Args, by_key: bool) -> Result<Value> {
    let (function, flags) = (function(vm, args, 0)?, args.rest(1).first().and_then(|&flags| vm.int(flags)));
    let reader = Callback::new(vm, function, args.rest(1 + usize::from(flags.is_some())))?;
    let Some(connection) = players(vm).filter(|connection| connection.reader.is_none()) else {
        reader.release(vm);
        return Ok(Value::ZERO);
    };
    let flags = flags.unwrap_or(0);
    connection.reader = Some(reader);
    connection.mode = Mode { is_hidden: flags & 1 != 0, is_literal: flags & 2 != 0, by_key };
    connection.announce_mode();
    Ok(Value::ONE)
}

fn in_input(vm: &mut Machine, args: &Args) -> Result<Value> {
    Ok(users::connection(vm.world(), args.object(vm, 0)?).is_some_and(|each| each.reader.is_some()).into())
}

fn remove_get_char(vm: &mut Machine, args: &Args) -> Result<Value> {
    let Some(connection) = given(vm, args)? else { return Ok(NOT_CONNECTED) };
    let Some(reader) = connection.reader.take() else { return Ok(Value::small(-1)) };
    reader.release(vm);
    Ok(Value::ONE)
}

fn query_charmode(vm: &mut Machine, args: &Args) -> Result<Value> {
    /// The bit that FluffOS keeps this in.
    const BY_KEY: Value = Value::small(4);
    let connection = users::connection(vm.world(), args.object(vm, 0)?);
    Ok(connection.map_or(NOT_CONNECTED, |connection| if connection.mode.by_key { BY_KEY } else { Value::ZERO }))
}

fn remove_charmode(vm: &mut Machine, args: &Args) -> Result<Value> {
    let Some(connection) = given(vm, args)? else { return Ok(NOT_CONNECTED) };
    connection.mode.by_key = false;
    connection.announce_mode();
    Ok(Value::ONE)
}

fn query_idle(vm: &mut Machine, args: &Args) -> Result<Value> {
    match users::connection(vm.world(), args.object(vm, 0)?) {
        Some(connection) => Ok(vm.new_int(connection.last_input.elapsed().as_secs() as i64)),
        None => fail!("query_idle() of non-interactive object."),
    }
}

fn set_encoding(vm: &mut Machine, args: &Args) -> Result<Value> {
    let name = if args.has(0) { args.str(vm, 0)? } else { "utf-8" }.to_owned();
    if let Some(connection) = players(vm) {
        // Telnet and line ends need ASCII.
        let Some(codec) = Codec::named(&name).filter(|codec| *codec.encode("\n") == *b"\n") else {
            fail!("Fail to set encoding to '{name}': no connection can use that.");
        };
        connection.codec = codec;
    }
    query_encoding(vm, args)
}

fn query_encoding(vm: &mut Machine, _: &Args) -> Result<Value> {
    let name = players(vm).map_or(Codec::UTF_8, |connection| connection.codec).name();
    vm.new_string(if name == "UTF-8" { "utf-8" } else { name })
}
