//! Where text goes: to a connection, to an object's `catch_tell()`, or to the console.

use hauki_interp::{Machine, Oid, Result, Value};

use super::calls::Apply;
use super::master::Master;
use super::roles;
use super::{Hosted, Stop, World, shadows};
use crate::config::Int;

/// Sends a string to the player. It may run LPC.
pub fn write_value(vm: &mut Machine, text: Value) -> Result<()> {
    let world = vm.world();
    let own = || vm.frames().next().map(|frame| shadows::base(vm, frame.oid));
    // Without a player, a user's own code writes to that user.
    match world.commands.player.or_else(|| own().filter(|&own| roles::is_connected(world, own))) {
        None if world.config.flag(Int::NoninteractiveStderrWrite) => print(vm, text),
        None => Ok(()),
        Some(player) => write_to(vm, player, text),
    }
}

/// As [`tell`], but a script without a `catch_tell()` has the console.
pub fn write_to(vm: &mut Machine, player: Oid, text: Value) -> Result<()> {
    if !vm.world().console.belongs_to(player) {
        return tell(vm, player, text);
    }
    Apply::CatchTell.call(vm, player, &[text])?.map_or_else(|| print(vm, text), |_| Ok(()))
}

pub fn tell(vm: &mut Machine, oid: Oid, text: Value) -> Result<()> {
    let world = vm.world();
    if world.master == Master::BuiltIn(oid) {
        return print(vm, text);
    }
    if !roles::is_connected(world, oid) || world.config.flag(Int::InteractiveCatchTell) {
        return Apply::CatchTell.call(vm, oid, &[text]).map(drop);
    }
    (world.services().send)(vm, oid, text)
}

/// Whether what is said around an object reaches it. Where there is no `add_action`, nothing is living.
#[inline]
pub fn listens(vm: &Machine, oid: Oid) -> bool {
    let (world, has) = (vm.world(), |name| super::function(vm, oid, name).is_some());
    world.objects[oid].living
        || roles::is_connected(world, oid)
        || world.commands.are_the_mudlibs && (has("catch_tell") || has("receive_message"))
}

fn print(vm: &mut Machine, text: Value) -> Result<()> {
    let (heap, world) = vm.split::<World>();
    let text = heap.str(text).unwrap_or_default();
    heap.charge(text.len() / 16);
    world.console.print(text).map_err(|error| world.stop(Stop::Output(error)))
}
