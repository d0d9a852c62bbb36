//! What becomes of a user's input, and the prompt that follows it.

use std::time::Instant;

use hauki_interp::{Machine, Oid, Result, Value};

use super::turns::Received;
use super::{Id, Mode, apply, connection_mut, show_snooper, user_of};
use crate::config::Int;
use crate::formats::save::restore_value;
use crate::net::telnet::{self, Telnet};
use crate::world::{Hosted, commands, evaluation, messages};

const ESCAPE: char = '\x1b';

pub fn perform(vm: &mut Machine, id: Id, received: Received) {
    let users = &mut vm.world_mut().net_mut().users;
    users.commands += 1;
    users.get_mut(id).into_iter().for_each(|connection| connection.last_input = Instant::now());
    let wants_prompt = matches!(received, Received::Line(_) | Received::Key(_));
    as_user(vm, id, |vm, user| {
        let value = match received {
            Received::Line(line) => return take_line(vm, user, line),
            Received::Key(key) => return show_typing(vm, user, &key).and_then(|()| answer(vm, user, &key)).map(drop),
            Received::Text(text) => vm.new_string(&text)?,
            Received::Bytes(bytes) => vm.new_buffer(&bytes)?,
            Received::Message(text) => restore_value(vm, &text)?,
        };
        apply(vm, user, "process_input", &[value]).map(drop)
    });
    if wants_prompt {
        as_user(vm, id, prompt);
    }
}

/// One evaluation, with the connection's object as `this_player()` and `this_interactive()`.
fn as_user(vm: &mut Machine, id: Id, job: impl FnOnce(&mut Machine, Oid) -> Result<()>) {
    let Some(user) = user_of(vm, id) else { return };
    evaluation::run(vm, |vm| {
        vm.hold(user);
        let commands = &mut vm.world_mut().commands;
        (commands.player, commands.interactive) = (Some(user), Some(user));
        job(vm, user)
    });
    vm.world_mut().commands.interactive = None;
}

fn show_typing(vm: &mut Machine, user: Oid, text: &str) -> Result<()> {
    let Some(connection) = super::connection(vm.world(), user) else { return Ok(()) };
    let Some(snooper) = connection.snooper.filter(|_| !connection.mode.is_hidden) else { return Ok(()) };
    let text = vm.new_string(&[text, if connection.mode.by_key { "" } else { "\n" }].concat())?;
    show_snooper(vm, snooper, text)
}

fn take_line(vm: &mut Machine, user: Oid, mut line: String) -> Result<()> {
    let config = &vm.world().config;
    let is_tag = line.starts_with("\x1b[1z");
    if config.flag(Int::NoAnsi) && config.flag(Int::StripBeforeProcessInput) && line.contains(ESCAPE) {
        line = line.replace(ESCAPE, " ");
    }
    show_typing(vm, user, &line)?;
    if is_tag && super::connection(vm.world(), user).is_some_and(|connection| connection.has(telnet::MXP)) {
        let tag = vm.new_string(&line)?;
        if apply(vm, user, "mxp_tag", &[tag])?.is_some_and(|answer| !vm.is_zero(answer)) {
            return Ok(());
        }
    }
    let Some(connection) = super::connection(vm.world(), user) else { return Ok(()) };
    let is_editing = (vm.world().services().editor_prompt)(vm, user).is_some();
    match line.strip_prefix('!') {
        Some(command) if is_editing => take_command(vm, user, command),
        None if is_editing => (vm.world().services().editor_input)(vm, user, &line),
        Some(command) if connection.reader.is_some() && !connection.mode.is_literal => take_command(vm, user, command),
        _ if answer(vm, user, &line)? => Ok(()),
        _ => take_command(vm, user, &line),
    }
}

/// Gives the input to the function that waits for it, if there is one.
fn answer(vm: &mut Machine, user: Oid, text: &str) -> Result<bool> {
    let Some(connection) = connection_mut(vm.world_mut(), user) else { return Ok(false) };
    connection.mode = Mode::default();
    let Some(reader) = connection.reader.take() else { return Ok(false) };
    let call = reader.lend(vm);
    reader.release(vm);
    let text = vm.new_string(text)?;
    call.call(vm, &[text])
}

fn take_command(vm: &mut Machine, user: Oid, typed: &str) -> Result<()> {
    let line = vm.new_string(typed)?;
    let answer = apply(vm, user, "process_input", &[line])?.unwrap_or(Value::ZERO);
    let (config, line) = (&vm.world().config, vm.str(answer).unwrap_or(typed));
    if vm.int(answer).is_some_and(|is_done| is_done != 0) || vm.world().commands.are_the_mudlibs || !vm.is_alive(user) {
        return Ok(());
    }
    let line = if config.flag(Int::NoAnsi) { line.replace(ESCAPE, " ") } else { line.to_owned() };
    match line.trim_end_matches(' ') {
        "" => Ok(()),
        line => commands::perform(vm, user, line).map(drop),
    }
}

fn prompt(vm: &mut Machine, user: Oid) -> Result<()> {
    let Some(connection) = connection_mut(vm.world_mut(), user) else { return Ok(()) };
    connection.announce_mode();
    if connection.reader.is_none() {
        let editors = (vm.world().services().editor_prompt)(vm, user);
        if editors.is_some() || apply(vm, user, "write_prompt", &[])?.is_none() {
            let text = vm.new_string(editors.unwrap_or("> "))?;
            messages::tell(vm, user, text)?;
        }
    }
    connection_mut(vm.world_mut(), user).into_iter().for_each(|connection| connection.with_telnet(Telnet::go_ahead));
    Ok(())
}
