//! A function that an object has handed to the driver, to be called later.

use hauki_interp::isa::Origin;
use hauki_interp::{Machine, Result, Value};

use super::{Hosted, calls};

/// A pinned array: the object, a closure or the name of one of its functions, then the last arguments.
pub struct Callback(Value);

/// A callback that stays valid for the rest of the evaluation, even if it is released.
pub struct Lent(Value);

impl Callback {
    /// One of the current object's.
    pub fn new(vm: &Machine, function: Value, last: &[Value]) -> Result<Self> {
        let head = [vm.handle_or_zero(vm.this_object()), function];
        Ok(Self(vm.pin(vm.new_array(&[&head, last].concat())?)))
    }

    pub fn duplicate(&self, vm: &Machine) -> Self {
        Self(vm.pin(self.0))
    }

    pub fn lend(&self, vm: &Machine) -> Lent {
        Lent(vm.keep(self.0))
    }

    pub fn release(self, vm: &mut Machine) {
        vm.unpin(self.0);
    }
}

impl Lent {
    /// False if its object has been destructed.
    pub fn call(self, vm: &mut Machine, first: &[Value]) -> Result<bool> {
        let Some(&[owner, function, ref last @ ..]) = vm.array(self.0) else { return Ok(false) };
        let owner = vm.closure(function).map(|closure| closure.owner()).or(vm.object(owner));
        let Some(owner) = owner.filter(|&owner| vm.is_alive(owner)) else { return Ok(false) };
        let args = [first, last].concat();
        calls::call_back(vm, owner, function, &args, Origin::Timer).map(|_| true)
    }
}
