//! Cloning, starting, reloading and destructing objects.

use hauki_interp::{Error, Machine, Oid, Result, Value, fail};

use super::boot::Vital;
use super::calls::{self, Apply};
use super::{Hosted, commands, evaluation, identities, inventory, loader, promises, shadows, timers};

/// A new clone of the object that `name` names. `None` if there is no such file.
pub fn clone(vm: &mut Machine, name: Value, args: &[Value]) -> Result<Option<Oid>> {
    identities::require_effective_user(vm, "Object must call seteuid() prior to calling clone_object().")?;
    let Some(original) = calls::resolve(vm, name)? else { return Ok(None) };
    if vm.world().objects[original].is_virtual {
        let name = vm.world().objects.base_name(original).to_owned();
        return loader::conjure(vm, &name, Some(args));
    }
    let original = &vm.world().objects[original];
    let family = original.family;
    let (Some(blueprint), None) = (original.blueprint.clone(), original.clone_number) else {
        fail!("Cannot clone from a clone");
    };
    let oid = vm.clone_object(blueprint.id)?;
    vm.hold(oid);
    vm.world_mut().objects.add(oid, blueprint, family, true);
    start(vm, oid, args)?;
    Ok(Some(oid))
}

/// Gives a held object its user and its variables their initial values, then calls `create()`.
pub fn start(vm: &mut Machine, oid: Oid, args: &[Value]) -> Result<()> {
    commands::keeping_player(vm, |vm| {
        identities::identify(vm, oid)?;
        Apply::Variables.call(vm, oid, &[])?;
        Apply::Create.call(vm, oid, args).map(drop)
    })
}

/// Makes a held object as it was when new, in the same place.
pub fn reload(vm: &mut Machine, oid: Oid) -> Result<()> {
    while let Some(shadow) = shed_shadow(vm, oid) {
        destruct(vm, shadow)?;
    }
    if !vm.is_alive(oid) {
        return Ok(());
    }
    disconnect(vm, oid);
    for index in 0..vm.variables(oid).len() {
        vm.set_variable(oid, index, Value::NIL)?;
    }
    start(vm, oid, &[])
}

/// Destructs an object, with its shadows and whatever does not leave it.
pub fn destruct(vm: &mut Machine, oid: Oid) -> Result<()> {
    if let Some(vital) = Vital::of(vm, oid) {
        replace_vital(vm, oid, vital)?;
        if !vm.is_alive(oid) {
            return Ok(());
        }
    }
    let world = vm.world();
    if world.master.is(oid) {
        fail!("The master object cannot be destructed.");
    }
    let object = &world.objects[oid];
    if object.first_inside.is_none() && object.extra.is_none() && !object.wants_destruct_notice {
        remove(vm, oid);
        return Ok(());
    }
    // A destruct from one of the applies below finds this one under way, and leaves it to finish.
    if object.being_destructed {
        return Ok(());
    }
    // Containers and shadows may nest without limit, so the objects on the way out are a list and not a recursion.
    let mut doomed = Vec::new();
    let result = destruct_all(vm, oid, &mut doomed);
    for survivor in doomed {
        vm.world_mut().objects[survivor].being_destructed = false;
    }
    result
}

/// Loads the successor of an object that a game cannot be without. If that fails, the old one stays.
fn replace_vital(vm: &mut Machine, old: Oid, vital: Vital) -> Result<()> {
    let name = vm.world().objects.base_name(old).to_owned();
    if vm.world().objects.master_named(&name) != Some(old) {
        fail!("'{name}' is being replaced already.");
    }
    vm.hold(old);
    vm.world_mut().objects.set_master_of_family(old, None);
    let error = match loader::load(vm, &name) {
        Ok(Some(new)) => return vital.appoint(vm, new),
        Ok(None) => Error::new("Destruct on vital object failed: new copy failed to reload.\n"),
        Err(error) => error,
    };
    if let Some(broken) = vm.world().objects.master_named(&name) {
        destruct(vm, broken).ok();
    }
    vm.world_mut().objects.set_master_of_family(old, Some(old));
    Err(error)
}

/// Whether an object stays when what it is in, or what it shadows, is destructed.
fn is_spared(vm: &Machine, oid: Oid) -> bool {
    vm.world().objects[oid].being_destructed || vm.world().master.is(oid) || Vital::of(vm, oid).is_some()
}

fn destruct_all(vm: &mut Machine, first: Oid, doomed: &mut Vec<Oid>) -> Result<()> {
    condemn(vm, first, doomed)?;
    while let Some(&container) = doomed.last() {
        if let Some(shadow) = shed_shadow(vm, container) {
            condemn(vm, shadow, doomed)?;
            continue;
        }
        let object = &vm.world().objects[container];
        let Some(item) = object.first_inside else {
            if vm.is_alive(container) {
                remove(vm, container);
            }
            doomed.pop();
            continue;
        };
        let outside = vm.handle_or_zero(object.environment);
        vm.hold(item);
        vm.charge(1);
        Apply::MoveOrDestruct.call(vm, item, &[outside])?;
        let world = vm.world();
        if world.objects[item].environment != Some(container) {
            continue;
        }
        if is_spared(vm, item) {
            inventory::leave(vm, item);
        } else {
            condemn(vm, item, doomed)?;
        }
    }
    Ok(())
}

fn condemn(vm: &mut Machine, oid: Oid, doomed: &mut Vec<Oid>) -> Result<()> {
    vm.hold(oid);
    doomed.push(oid);
    let object = &mut vm.world_mut().objects[oid];
    object.being_destructed = true;
    if object.wants_destruct_notice {
        Apply::OnDestruct.call(vm, oid, &[]).map(drop).or_else(|error| evaluation::dismiss(vm, error))?;
    }
    (vm.world().services().abandon_editor)(vm, oid).or_else(|error| evaluation::dismiss(vm, error))
}

/// Takes shadows off `oid`, unless it is a shadow itself, until it finds one that is to be destructed with it.
fn shed_shadow(vm: &mut Machine, oid: Oid) -> Option<Oid> {
    loop {
        let object = &vm.world().objects[oid];
        let shadow = object.shadowed_by().filter(|_| object.shadowing().is_none())?;
        shadows::detach(vm, shadow);
        if !is_spared(vm, shadow) {
            return Some(shadow);
        }
    }
}

/// Ends an object's part in shadows, commands, timers and sockets.
#[inline]
fn disconnect(vm: &mut Machine, oid: Oid) {
    let object = &vm.world().objects[oid];
    if object.living || object.extra.is_some() {
        shadows::detach(vm, oid);
        commands::disable(vm, oid);
        commands::remove_actions(vm, oid, |_, _| true);
        commands::set_living_name(vm, oid, None);
        timers::cancel_all(vm, oid);
        if vm.world().objects[oid].extra.as_ref().is_some_and(|extra| extra.has_had_sockets) {
            (vm.world().services().close_sockets)(vm, oid);
        }
    }
}

/// The last step, for an empty object. It runs no LPC.
fn remove(vm: &mut Machine, oid: Oid) {
    inventory::leave(vm, oid);
    promises::abandon(vm, oid, "destructed");
    disconnect(vm, oid);
    if vm.world().objects[oid].extra.is_some() {
        (vm.world().services().close_connection)(vm, oid);
    }
    let world = vm.world_mut();
    world.objects.remove(oid);
    world.commands.player.take_if(|player| *player == oid);
    let object = &world.objects[oid];
    let unloaded = object.blueprint.as_ref().filter(|_| object.owns_blueprint).map(|blueprint| blueprint.id);
    vm.destruct(oid);
    if let Some(id) = unloaded {
        vm.unregister(id);
    }
}
