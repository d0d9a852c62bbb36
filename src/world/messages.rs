//! Where text goes: to an object's `catch_tell()`, or to the console.

use hauki_interp::{Machine, Oid, Result, Value};

use super::calls::Apply;
use super::master::Master;
use super::{Hosted, Stop, World};

/// Sends a string to the player. It may run LPC.
pub fn write_value(vm: &mut Machine, text: Value) -> Result<()> {
    if let Some(player) = listening_player(vm.world()) {
        let at_console = vm.world().console.belongs_to(player);
        if Apply::CatchTell.call(vm, player, &[text])?.is_some() || !at_console {
            return Ok(());
        }
    }
    print(vm, text)
}

pub fn tell(vm: &mut Machine, oid: Oid, text: Value) -> Result<()> {
    if vm.world().master == Master::BuiltIn(oid) {
        return print(vm, text);
    }
    Apply::CatchTell.call(vm, oid, &[text]).map(drop)
}

/// The player, unless there is none or it is the built-in master, which stands for the console.
fn listening_player(world: &World) -> Option<Oid> {
    world.commands.player.filter(|&player| world.master != Master::BuiltIn(player))
}

fn print(vm: &mut Machine, text: Value) -> Result<()> {
    let (heap, world) = vm.split::<World>();
    world.console.print(heap.str(text).unwrap_or_default()).map_err(|error| world.stop(Stop::Output(error)))
}
