//! Hidden objects, which the efuns that find objects show only to those that the master would let hide.
//!
//! Asking the master runs LPC, which most of those efuns promise not to do. So in a game each is wrapped in one that
//! makes no such promise, and a script, whose master allows everything, pays nothing.

use hauki_interp::{Args, Effects, Machine, Oid, Result, Syscall, Value};

use super::{Hosted, master};

const FINDERS: [&str; 15] = [
    "__find_loaded",
    "all_inventory",
    "children",
    "deep_inventory",
    "find_living",
    "find_object",
    "find_player",
    "first_inventory",
    "heart_beats",
    "livings",
    "named_livings",
    "next_inventory",
    "objects",
    "present",
    "users",
];

#[derive(Default)]
pub struct Hiding {
    /// The finders as they were.
    originals: Vec<Syscall>,
    /// Whether any object has ever hidden.
    in_use: bool,
}

impl Hiding {
    /// Wraps the finders among `syscalls`.
    pub fn screening(syscalls: &mut [Syscall]) -> Self {
        let finders = syscalls.iter_mut().filter(|syscall| FINDERS.contains(&syscall.name));
        let wrap = |finder: &mut Syscall| {
            std::mem::replace(finder, Syscall { name: finder.name, function: screen, effects: Effects::Any })
        };
        Self { originals: finders.map(wrap).collect(), in_use: false }
    }
}

fn may_hide(vm: &mut Machine) -> Result<bool> {
    let asker = vm.handle_or_zero(vm.this_object());
    master::allows(vm, "valid_hide", |_| Ok(vec![asker]))
}

/// Hides or shows the current object, if the master agrees.
pub fn set_hidden(vm: &mut Machine, hidden: bool) -> Result<()> {
    if may_hide(vm)?
        && let Some(this) = vm.this_object()
    {
        let world = vm.world_mut();
        world.objects[this].hidden = hidden;
        world.hiding.in_use |= hidden;
    }
    Ok(())
}

fn screen(vm: &mut Machine, args: &Args) -> Result<Value> {
    let original = vm.world().hiding.originals.iter().find(|original| original.name == args.name);
    let found = original.map(|original| original.function).map_or(Ok(Value::ZERO), |function| function(vm, args))?;
    if !vm.world().hiding.in_use {
        return Ok(found);
    }
    let is_hidden = |vm: &Machine, value| vm.object(value).is_some_and(|oid| vm.world().objects[oid].hidden);
    if !vm.array(vm.keep(found)).unwrap_or(&[found]).iter().any(|&each| is_hidden(vm, each)) || may_hide(vm)? {
        return Ok(found);
    }
    if let Some(all) = vm.array(found) {
        return vm.new_array_from(all.len(), all.iter().copied().filter(|&each| !is_hidden(vm, each)));
    }
    // A walk through an inventory goes on past what it may not see.
    let objects = &vm.world().objects;
    let next = |&oid: &Oid| objects[oid].siblings.next.filter(|_| args.name.ends_with("_inventory"));
    Ok(vm.handle_or_zero(std::iter::successors(vm.object(found), next).find(|&oid| !objects[oid].hidden)))
}
