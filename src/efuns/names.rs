//! The names of programs, functions and variables as LPC strings, each made once.

use std::cell::RefCell;
use std::sync::Arc;

use foldhash::HashMap;
use hauki_interp::{Machine, Result, Value};

use crate::world::Hosted;

/// Past this many, all are forgotten, and with them those of programs that are gone.
const KEPT: usize = 1 << 14;

/// What a name is part of. Holding it stops the name's address from being reused.
type Owner = Box<dyn Send>;

/// Pinned strings, by the address of their name.
#[derive(Default)]
pub(super) struct Names(RefCell<HashMap<usize, (Owner, Value)>>);

/// An efun calls this before it asks for any [`string`].
pub(super) fn make_room(vm: &mut Machine) {
    let names = vm.world_mut().efuns_mut().names.0.get_mut();
    if names.len() > KEPT {
        std::mem::take(names).into_values().for_each(|(_, string)| vm.unpin(string));
    }
}

/// A string that lasts until the next [`make_room`].
#[inline]
pub(super) fn string(vm: &Machine, name: &Arc<str>) -> Result<Value> {
    string_in(vm, name, name)
}

/// The same for a name that is part of `owner`.
#[inline]
pub(super) fn string_in<T: ?Sized + Send + Sync + 'static>(vm: &Machine, owner: &Arc<T>, name: &str) -> Result<Value> {
    let known = vm.world().efuns().names.0.borrow().get(&name.as_ptr().addr()).map(|&(_, string)| string);
    known.map_or_else(|| learn(vm, Box::new(owner.clone()), name), Ok)
}

#[cold]
fn learn(vm: &Machine, owner: Owner, name: &str) -> Result<Value> {
    let string = vm.pin(vm.new_string(name)?);
    vm.world().efuns().names.0.borrow_mut().insert(name.as_ptr().addr(), (owner, string));
    Ok(string)
}

pub(super) fn array<'a>(vm: &Machine, names: impl ExactSizeIterator<Item = &'a Arc<str>> + Clone) -> Result<Value> {
    let (count, known) = (names.len(), vm.world().efuns().names.0.borrow());
    let array = vm.new_array_from(count, names.clone().map_while(|name| Some(known.get(&name.as_ptr().addr())?.1)))?;
    if vm.size_of(array) == count {
        return Ok(array);
    }
    drop(known);
    vm.new_array(&names.map(|name| string(vm, name)).collect::<Result<Vec<_>>>()?)
}
