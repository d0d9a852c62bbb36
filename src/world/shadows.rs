//! Shadows: a chain of objects, each of which takes the calls meant for those below it.

use hauki_interp::isa::Origin;
use hauki_interp::{Machine, Oid, Result, Value, fail};

use super::{Hosted, master};
use crate::compiler::Modifiers;

/// The object that answers a call of `name` in `oid`: the highest in the chain that has the function. A shadow that
/// calls down its own chain reaches only what is below it.
#[inline]
pub fn receiver(vm: &Machine, oid: Oid, name: Value, origin: Origin) -> Oid {
    let objects = &vm.world().objects;
    if objects[oid].shadowed_by().or(objects[oid].shadowing()).is_none() {
        return oid;
    }
    let (caller, name) = (vm.current_oid(), vm.str(name).unwrap_or_default());
    let above =
        std::iter::successors(Some(oid), |&each| objects[each].shadowed_by().filter(|&shadow| shadow != caller));
    let answers = |&each: &Oid| {
        super::function(vm, each, name).is_some_and(|entry| entry.access.admits(origin, each == vm.current_oid()))
    };
    std::iter::successors(above.last(), |&each| objects[each].shadowing()).find(answers).unwrap_or(oid)
}

/// The object at the bottom of the chain.
pub fn base(vm: &Machine, oid: Oid) -> Oid {
    std::iter::successors(Some(oid), |&each| vm.world().objects[each].shadowing()).last().unwrap_or(oid)
}

/// Puts `shadow` on top of the chain over `target`, and gives the object that is then directly below it.
pub fn attach(vm: &mut Machine, shadow: Oid, target: Oid) -> Result<Option<Oid>> {
    check(vm, shadow, target)?;
    let allowed = master::allows(vm, "valid_shadow", |vm| Ok(vec![vm.valid_handle(target)]))?;
    if !allowed || !vm.is_alive(shadow) || !vm.is_alive(target) {
        return Ok(None);
    }
    // The master may have changed either chain.
    check(vm, shadow, target)?;
    let top = std::iter::successors(Some(target), |&each| vm.world().objects[each].shadowed_by()).last();
    join(vm, top, Some(shadow));
    Ok(top)
}

fn check(vm: &Machine, shadow: Oid, target: Oid) -> Result<()> {
    let world = vm.world();
    let refusals = [
        (shadow == target, "Can't shadow self"),
        (world.objects[shadow].shadowing().is_some(), "Already shadowing."),
        (world.objects[shadow].shadowed_by().is_some(), "Can't shadow when shadowed."),
        (world.objects[shadow].environment.is_some(), "The shadow must not reside inside another object."),
        (world.master.is(target), "cannot shadow the master object."),
        (world.objects[target].shadowing().is_some(), "Can't shadow a shadow."),
    ];
    if let Some((_, reason)) = refusals.iter().find(|(applies, _)| *applies) {
        fail!("shadow: {reason}");
    }
    let slots = super::program(vm, target).into_iter().flat_map(|program| program.slots());
    for slot in slots.filter(|slot| slot.modifiers.has(Modifiers::NOMASK)) {
        if super::function(vm, shadow, &slot.function.name).is_some() {
            fail!("Illegal to shadow 'nomask' function \"{}\".", slot.function.name);
        }
    }
    Ok(())
}

/// Takes `oid` out of its chain, and says whether it was in one.
pub fn detach(vm: &mut Machine, oid: Oid) -> bool {
    let Some(extra) = &mut vm.world_mut().objects[oid].extra else { return false };
    let (below, above) = (extra.shadowing.take(), extra.shadowed_by.take());
    join(vm, below, above);
    reflag(vm, oid);
    below.or(above).is_some()
}

fn join(vm: &mut Machine, below: Option<Oid>, above: Option<Oid>) {
    if let Some(below) = below {
        vm.world_mut().objects[below].extra_mut().shadowed_by = above;
        reflag(vm, below);
    }
    if let Some(above) = above {
        vm.world_mut().objects[above].extra_mut().shadowing = below;
        reflag(vm, above);
    }
}

/// A call to the top of a chain can fall through too, so the machine must ask about every member.
fn reflag(vm: &mut Machine, oid: Oid) {
    let object = &vm.world().objects[oid];
    let chained = object.shadowed_by().or(object.shadowing()).is_some();
    vm.set_shadowed(oid, chained);
}
