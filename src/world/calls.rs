//! Calls that the machine cannot make alone: the driver's own, and those on a name, an array or a shadowed object.

use hauki_interp::isa::{Intrinsic, Opcode, Operand, Origin, SPREAD};
use hauki_interp::{BlueprintId, Entry, Error, Machine, Oid, Request, Result, Route, Value, View, fail};

use super::{Hosted, World, loader, shadows};
use crate::compiler::{ANONYMOUS, INITIALIZER};

/// A function that the driver calls in objects.
#[derive(Clone, Copy)]
pub enum Apply {
    Variables,
    Create,
    Init,
    Id,
    CatchTell,
    ReceiveMessage,
    HeartBeat,
    MoveOrDestruct,
    OnDestruct,
    VirtualStart,
    Reset,
    CleanUp,
}

/// By [`Apply`].
const NAMES: [&str; 12] = [
    INITIALIZER,
    "create",
    "init",
    "id",
    "catch_tell",
    "receive_message",
    "heart_beat",
    "move_or_destruct",
    "on_destruct",
    "virtual_start",
    "reset",
    "clean_up",
];

/// The names of the applies, each pinned on first use.
#[derive(Default)]
pub struct Symbols([Option<Value>; NAMES.len()]);

impl Apply {
    #[inline]
    fn name(self, vm: &mut Machine) -> Result<Value> {
        let (heap, world) = vm.split::<World>();
        Ok(match &mut world.symbols.0[self as usize] {
            Some(name) => *name,
            unset => *unset.insert(heap.pin(heap.new_symbol(NAMES[self as usize])?)),
        })
    }

    pub fn exists(self, vm: &mut Machine, oid: Oid) -> bool {
        self.name(vm).is_ok_and(|name| vm.find_function(oid, name).is_some())
    }

    /// `None` if the object lacks the function, or has been destructed.
    #[inline]
    pub fn call(self, vm: &mut Machine, oid: Oid, args: &[Value]) -> Result<Option<Value>> {
        let name = self.name(vm)?;
        match self {
            // An object's shadows have no say in how it is set up, nor in its pulse.
            Self::Variables | Self::Create | Self::HeartBeat if vm.is_alive(oid) => {
                vm.apply(oid, name, args, Origin::Driver)
            }
            _ => call_named(vm, oid, name, args, Origin::Driver),
        }
    }
}

/// Calls a function by name, through the object's shadows.
pub fn call_named(vm: &mut Machine, oid: Oid, name: Value, args: &[Value], origin: Origin) -> Result<Option<Value>> {
    if !vm.is_alive(oid) || origin == Origin::Efun && !takes_callback(vm, oid, name) {
        return Ok(None);
    }
    let receiver = shadows::receiver(vm, oid, name, origin);
    vm.apply(receiver, name, args, origin)
}

/// Whether an efun can call this name in a live object. Only in the current object need the function not be public.
pub fn takes_callback(vm: &mut Machine, oid: Oid, name: Value) -> bool {
    let receiver = shadows::receiver(vm, oid, name, Origin::Efun);
    let is_own = receiver == vm.current_oid();
    vm.find_function(receiver, name).is_some_and(|entry| entry.access.admits(Origin::CallOther, is_own))
}

/// Whether `call_other` finds this name in a live object.
pub fn takes_call(vm: &mut Machine, oid: Oid, name: Value) -> bool {
    let receiver = shadows::receiver(vm, oid, name, Origin::CallOther);
    let is_own = receiver == vm.current_oid();
    vm.find_function(receiver, name).is_some_and(|entry| entry.access.admits(Origin::CallOther, is_own))
}

/// Calls a closure, or the function of that name in `owner`. Gives 0 if there is none.
pub fn call_back(vm: &mut Machine, owner: Oid, function: Value, args: &[Value], origin: Origin) -> Result<Value> {
    match vm.closure(function) {
        Some(_) => vm.call_closure(function, args),
        None => Ok(call_named(vm, owner, function, args, origin)?.unwrap_or(Value::ZERO)),
    }
}

/// The object that `value` is or names, loaded if need be.
#[inline]
pub fn resolve(vm: &mut Machine, value: Value) -> Result<Option<Oid>> {
    let Some(name) = vm.str(value) else { return Ok(vm.object(value)) };
    match vm.world().objects.master_named(name) {
        None => {
            let name = name.to_owned();
            loader::load(vm, &name)
        }
        found => Ok(found),
    }
}

pub fn route(vm: &mut Machine, request: &Request<'_>) -> Result<Route> {
    let &Request { target, name, origin, .. } = request;
    if vm.str(name).is_none() {
        let Some(call) = vm.array(name) else { return Err(bad_argument(vm, 2, "string, array", name)) };
        let call: Vec<_> = call.iter().map(|&value| vm.keep(value)).collect();
        let Some((&name, args)) = call.split_first().filter(|(name, _)| vm.str(**name).is_some()) else {
            fail!("call_other: 1st elem of array for arg 2 must be a string");
        };
        let result = match route(vm, &Request { target, name, args, origin })? {
            Route::Object(oid) => vm.apply(oid, name, args, origin)?,
            Route::Named(oid) => call_named(vm, oid, name, args, origin)?,
            Route::Done(result) => Some(result),
        };
        return Ok(Route::Done(result.unwrap_or(Value::NIL)));
    }
    if let Some(oid) = vm.object(target) {
        return Ok(Route::Object(if origin == Origin::Simul { oid } else { shadows::receiver(vm, oid, name, origin) }));
    }
    if let Some(targets) = vm.array(target) {
        let count = targets.len();
        return call_each(vm, count, request).map(Route::Done);
    }
    match (resolve(vm, target)?, vm.str(target)) {
        (Some(oid), _) => Ok(Route::Named(oid)),
        (None, Some(name)) => fail!("call_other() couldn't find object '{name}'."),
        (None, None) => Err(bad_argument(vm, 1, "object, string, array", target)),
    }
}

/// The results of the call in each object of an array. What is no object gives 0.
fn call_each(vm: &mut Machine, count: usize, request: &Request<'_>) -> Result<Value> {
    let results = vm.new_filled_array(count, Value::ZERO)?;
    for index in 0..count {
        let mark = vm.mark();
        let Some(&target) = vm.array(request.target).and_then(|targets| targets.get(index)) else { break };
        if let Some(oid) = resolve(vm, target)?
            && let Some(result) = call_named(vm, oid, request.name, request.args, request.origin)?
        {
            vm.set_element(results, index, result)?;
        }
        vm.release_to(mark);
    }
    Ok(results)
}

/// Whether code is a named function, or uses one or a variable, so that it makes sense only in its own program.
pub fn needs_its_owner(vm: &Machine, entry: &Entry) -> bool {
    let code = entry.code();
    if !code.hidden && &*code.name != ANONYMOUS {
        return true;
    }
    let vtable = vm.blueprint(BlueprintId(entry.blueprint_id)).map_or(&[][..], |blueprint| &blueprint.vtable);
    let through = |slot: u32| vtable.get(entry.absolute_slot(slot)).is_none_or(|callee| needs_its_owner(vm, callee));
    // A closure's slot is a constant in the register above its result.
    let mut constants = [0; 257];
    code.instructions().any(|(_, instruction)| match (instruction.opcode, usize::from(instruction.a)) {
        (Opcode::LoadInt, register) => {
            constants[register] = instruction.integer() as u32;
            false
        }
        (Opcode::Call, _) => through(instruction.x),
        (Opcode::Syscall, result) if instruction.x == Intrinsic::ClosureAlloc as u32 => {
            instruction.b == SPREAD || through(constants[result + 1])
        }
        (Opcode::Syscall, _) => instruction.x == Intrinsic::RefVar as u32,
        (opcode, _) => opcode.operands().contains(&Operand::Variable),
    })
}

/// Programs often print this one, so it keeps FluffOS's wording.
fn bad_argument(vm: &Machine, position: usize, expected: &str, value: Value) -> Error {
    let got = match vm.view(value) {
        View::Int(n) => format!("int({n})"),
        _ => vm.type_name(value).to_owned(),
    };
    Error::new(format!("Bad argument {position} to EFUN call_other()\nExpected: {expected},  Got: {got}.\n"))
}
