//! One call from the driver into a game, and what becomes of the errors in it.

use hauki_interp::{Error, ErrorKind, FrameView, Machine, Result, Value};

use super::master::{self, Master};
use super::{Hosted, World, commands, identities, migration};
use crate::config::{Int, Text};

/// Runs `job` on a fresh budget, and leaves no player and no failure message behind.
#[inline(always)]
pub fn attempt<T>(vm: &mut Machine, job: impl FnOnce(&mut Machine) -> Result<T>) -> Result<T> {
    let world = vm.world_mut();
    world.budget.begin();
    world.files.expect_changes();
    world.timers.catch_up();
    let mut result = commands::keeping_player(vm, job);
    if let Err(error) = migration::settle(vm) {
        result = result.and(Err(error));
    }
    if let Err(error) = &mut result
        && !matches!(error.kind, ErrorKind::Yield(_))
    {
        // One that arose outside any LPC has not been through the hook.
        vm.report(error);
        vm.recover();
    }
    if vm.world().commands.failure.is_some() {
        commands::set_failure(vm, None);
    }
    result
}

/// As [`attempt`], for a game that goes on: an error has been reported, and gives `None`. No temporary outlives it.
/// Once the driver is stopping nothing runs.
pub fn run<T>(vm: &mut Machine, job: impl FnOnce(&mut Machine) -> Result<T>) -> Option<T> {
    if vm.world().stop.is_some() {
        return None;
    }
    let mark = vm.mark();
    let result = attempt(vm, job);
    vm.release_to(mark);
    result.ok()
}

/// Goes on after an error that a game's master has been told of. One that ends the evaluation is given back.
pub fn dismiss(vm: &Machine, error: Error) -> Result<()> {
    if vm.world().serving && error.kind != ErrorKind::Fatal { Ok(()) } else { Err(error) }
}

/// The error hook: tells the master's `error_handler()`, or else the log.
pub(super) fn report(vm: &mut Machine, error: &Error, caught: bool) {
    let world = vm.world();
    if !world.serving || world.stop.is_some() {
        return;
    }
    if !caught {
        identities::credit(vm, vm.current_oid(), |identity| &mut identity.errors);
        vm.world_mut().uncaught_errors += 1;
    }
    let world = vm.world();
    let has_handler = matches!(world.master, Master::Mudlib(_)) && world.config.flag(Int::MudlibErrorHandler);
    // The handler has a budget of its own, so that it can report that of the evaluation running out.
    let budget = world.budget.clone();
    vm.world_mut().budget.begin();
    let answer = if has_handler { commands::keeping_player(vm, |vm| tell_master(vm, error, caught)) } else { Ok(None) };
    vm.world_mut().budget = budget;
    // A loop of caught errors could otherwise meet every poll in the handler, and never its own limit.
    vm.set_fuel(-1);
    if !caught && !matches!(answer, Ok(Some(_))) {
        tell_player(vm.world_mut(), error);
    }
    let text = match answer {
        Ok(Some(answer)) => vm.str(answer).unwrap_or_default().to_owned(),
        Ok(None) if caught => return,
        Ok(None) => format!("error: {error}\n"),
        Err(_) if vm.world().stop.is_some() => return,
        Err(second) => format!("error: {error}\nerror in the master's error_handler(): {second}\n"),
    };
    vm.world_mut().console.log(&text);
}

/// A wizard sees the error, and any other user the config's message, if it has one.
fn tell_player(world: &mut World, error: &Error) {
    let Some(player) = world.commands.player else { return };
    let text = match world.config.text(Text::DefaultErrorMessage) {
        message if message.is_empty() || world.objects[player].wizard => format!("error: {error}\n"),
        message => format!("{}\n", message.trim_end_matches('\n')),
    };
    (world.services().send_quietly)(world, player, &text);
}

fn tell_master(vm: &mut Machine, error: &Error, caught: bool) -> Result<Option<Value>> {
    let mut details = vec![("error", vm.new_string(&format!("*{}", error.message))?), ("trace", trace(vm)?)];
    if let Some(frame) = vm.frames().next() {
        details.extend(place(vm, &frame)?);
    }
    let details = record(vm, &details)?;
    master::consult(vm, "error_handler", |_| Ok(if caught { vec![details, Value::ONE] } else { vec![details] }))
}

/// A mapping for each frame, outermost first.
pub fn trace(vm: &mut Machine) -> Result<Value> {
    let describe = |frame: FrameView| {
        let [arguments, locals] = (vm.world().services().frame_variables)(vm, &frame);
        let values = [("arguments", vm.new_array(&arguments)?), ("locals", vm.new_array(&locals)?)];
        Ok([&[("function", vm.new_string(&frame.code().name)?)][..], &place(vm, &frame)?, &values].concat())
    };
    let frames = vm.frames().map(describe).collect::<Result<Vec<_>>>()?;
    let records = frames.iter().rev().map(|fields| record(vm, fields)).collect::<Result<Vec<_>>>()?;
    vm.new_array(&records)
}

fn place(vm: &Machine, frame: &FrameView) -> Result<[(&'static str, Value); 4]> {
    let program = &frame.code().program;
    let (file, line) = frame.line().map_or((program, 0), |line| (&line.file, line.line));
    Ok([
        ("program", vm.new_string(program)?),
        ("object", vm.handle_or_zero(Some(frame.oid))),
        ("file", vm.new_string(file)?),
        ("line", vm.new_int(line.into())),
    ])
}

/// A mapping with these string keys.
pub fn record(vm: &mut Machine, fields: &[(&str, Value)]) -> Result<Value> {
    let mapping = vm.new_mapping(fields.len())?;
    for &(key, value) in fields {
        let key = vm.new_string(key)?;
        vm.insert(mapping, key, value)?;
    }
    Ok(mapping)
}
