//! Moving objects into one another, and the `init()` calls by which they meet.

use hauki_interp::{Machine, Oid, Result, fail};

use super::calls::Apply;
use super::{Hosted, commands, identities};

pub fn move_into(vm: &mut Machine, item: Oid, container: Oid) -> Result<()> {
    let objects = &vm.world().objects;
    let mut around = std::iter::successors(Some(container), |&each| objects[each].environment);
    if item == container || objects[item].first_inside.is_some() && around.any(|each| each == item) {
        fail!("Can't move object inside itself.");
    }
    if objects[item].shadowing().is_some() {
        fail!("Can't move an object that is shadowing.");
    }
    withdraw_actions(vm, item);
    identities::credit(vm, container, |identity| &mut identity.moves);
    let objects = &mut vm.world_mut().objects;
    objects.place(item, Some(container));
    if has_company(vm, container) { introduce(vm, item, container) } else { Ok(()) }
}

/// Takes `item` out of its environment.
#[inline]
pub fn leave(vm: &mut Machine, item: Oid) {
    withdraw_actions(vm, item);
    vm.world_mut().objects.place(item, None);
}

/// Whether `container` or anything directly in it is living.
#[inline]
fn has_company(vm: &Machine, container: Oid) -> bool {
    let container = &vm.world().objects[container];
    container.living || container.livings_inside > 0
}

/// Ends the commands that `item` and its surroundings offer one another.
#[inline]
pub fn withdraw_actions(vm: &mut Machine, item: Oid) {
    let objects = &vm.world().objects;
    let Some(container) = objects[item].environment.filter(|&container| has_company(vm, container)) else { return };
    let others = objects.inside(container).chain([container]).filter(|&other| other != item && objects[other].living);
    for other in others.collect::<Vec<_>>() {
        commands::remove_actions(vm, other, |_, owner| owner == item);
    }
    commands::remove_actions(vm, item, |objects, owner| {
        owner == container || owner != item && objects[owner].environment == Some(container)
    });
}

/// What is directly in `container`, each held.
pub fn held_contents(vm: &Machine, container: Oid) -> Vec<Oid> {
    vm.charge(vm.world().objects[container].things_inside as usize);
    vm.world().objects.inside(container).inspect(|&each| _ = vm.hold(each)).collect()
}

/// Lets `item` and its surroundings offer one another their commands, for as long as it stays in `container`.
pub fn introduce(vm: &mut Machine, item: Oid, container: Oid) -> Result<()> {
    vm.hold(item);
    vm.hold(container);
    let is_here = |vm: &Machine, oid: Oid| vm.world().objects[oid].environment == Some(container);
    greet(vm, container, item)?;
    for other in held_contents(vm, container).into_iter().filter(|&other| other != item) {
        for (host, guest) in [(item, other), (other, item)] {
            if is_here(vm, item) && is_here(vm, other) {
                greet(vm, host, guest)?;
            }
        }
    }
    if is_here(vm, item) { greet(vm, item, container) } else { Ok(()) }
}

/// Calls `init()` in `host` for `guest`, if that is living.
pub fn greet(vm: &mut Machine, host: Oid, guest: Oid) -> Result<()> {
    if !vm.world().objects[guest].living {
        return Ok(());
    }
    commands::as_player(vm, Some(guest), |vm| Apply::Init.call(vm, host, &[]).map(drop))
}
