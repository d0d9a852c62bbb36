//! The functions that native code calls: trampolines into the operations that the interpreter uses too.
//!
//! Each takes the running machine's header first. Values are borrowed and results owned, unless it says otherwise.
//! One that fails gives [`Value::FAILED`] (or null) and leaves the error in the machine.

use core::slice;

use super::{Header, Kind};
use crate::isa::Operator;
use crate::plan::{Op, Relation, Unary};
use crate::{Entry, Machine, Result, Tag, Value};

macro_rules! helpers {
    ($($(#[doc = $doc:literal])* $variant:ident: fn $name:ident($vm:ident $(, $arg:ident: $type:ty)*) $(-> $result:ty)? $body:block)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Helper { $($(#[doc = $doc])* $variant,)* }

        impl Helper {
            pub fn address(self) -> usize {
                match self { $(Self::$variant => $name as *const () as usize,)* }
            }
        }

        $(unsafe extern "C" fn $name(header: *mut Header $(, $arg: $type)*) $(-> $result)? {
            // SAFETY: native code passes the header of the machine that entered it, which is not using the machine
            // meanwhile, and arguments that are what the helper's description says.
            unsafe {
                let $vm = &mut *(*header).machine;
                $body
            }
        })*
    };
}

#[inline(always)]
fn attempt(vm: &mut Machine, operation: impl FnOnce(&mut Machine) -> Result<Value>) -> Value {
    let result = operation(vm);
    vm.give_result(result)
}

helpers! {
    /// Frees a value whose count has reached 0.
    Free: fn free(vm, dead: Value) { vm.free(dead) }

    /// Gives up a count.
    Release: fn release(vm, owned: Value) { vm.release(owned) }

    /// A wide int or float.
    Box: fn make_box(vm, kind: Kind, bits: u64) -> Value { vm.make_box(kind, bits) }

    /// Stores a wide int or float in a slot.
    StoreBox: fn store_box(vm, slot: *mut Value, kind: Kind, bits: u64) { vm.store_box(slot, kind, bits) }

    /// A node with the first eight bytes `state` and this `len`, whose payload of `words` the caller must write.
    Allocate: fn allocate(vm, tag: Tag, state: u64, len: usize, words: usize) -> Value {
        attempt(vm, |vm| vm.make_blank(tag, state, len, words))
    }

    /// `a op b`.
    Binary: fn binary(vm, a: Value, b: Value, operator: Operator) -> Value {
        attempt(vm, |vm| vm.binary(operator, a, b, false))
    }

    /// `a op b`, which takes over the count of `a` if it succeeds.
    SpendingBinary: fn spending_binary(vm, a: Value, b: Value, operator: Operator) -> Value {
        attempt(vm, |vm| vm.binary(operator, a, b, true).inspect(|_| vm.release(a)))
    }

    /// A string plus each of `count` strings and small ints.
    Join: fn join(vm, first: Value, count: usize, terms: *const Value) -> Value {
        attempt(vm, |vm| vm.sum(first, slice::from_raw_parts(terms, count), false))
    }
    /// As `Join`, which takes over the count of `first` if it succeeds.
    SpendingJoin: fn spending_join(vm, first: Value, count: usize, terms: *const Value) -> Value {
        attempt(vm, |vm| vm.sum(first, slice::from_raw_parts(terms, count), true).inspect(|_| vm.release(first)))
    }
    /// `op a`.
    Unary: fn unary(vm, a: Value, unary: Unary) -> Value { attempt(vm, |vm| vm.unary(unary, a)) }

    /// 1 or 0.
    Compare: fn compare(vm, a: Value, b: Value, relation: Relation) -> Value {
        attempt(vm, |vm| vm.compare(relation, a, b).map(Value::from))
    }

    /// 1 or 0.
    Truth: fn truth(vm, a: Value) -> Value { vm.is_true(a).into() }

    /// What the cases of a switch compare the subject as.
    SwitchKey: fn switch_key(vm, subject: Value, strings: bool) -> Value {
        attempt(vm, |vm| vm.switch_key(strings, subject).map(|key| vm.make_int(key)))
    }

    /// `container[key]`, borrowed.
    Index: fn index(vm, container: Value, key: Value) -> Value { attempt(vm, |vm| vm.index(container, key)) }

    /// `container[key] = value`.
    SetIndex: fn set_index(vm, container: Value, key: Value, value: Value) -> Value {
        attempt(vm, |vm| vm.set_index(container, key, value))
    }

    /// `container[key] op= operand`.
    UpdateIndex: fn update_index(vm, container: Value, key: Value, operand: Value, operator: Operator) -> Value {
        attempt(vm, |vm| vm.update_index(container, key, operator, operand))
    }

    /// `*slot op= operand`.
    Update: fn update(vm, slot: *mut Value, operand: Value, operator: Operator) -> Value {
        attempt(vm, |vm| vm.update(slot, operator, operand))
    }

    /// `sequence[first..last]`; up to the end if `last` is `FAILED`.
    Range: fn range(vm, sequence: Value, first: Value, last: Value) -> Value {
        attempt(vm, |vm| vm.range(sequence, first, Some(last).filter(|&last| last != Value::FAILED)))
    }

    /// The slot of a key's value in a mapping, or `Header::absent`.
    Find: fn find(vm, mapping: Value, key: Value) -> *mut Value {
        vm.find_entry(mapping, key).map_or(&raw mut (*vm.header()).absent, |entry| entry.1)
    }

    /// The slot of a key's value in a mapping, where a new key starts with nil; or the bits of `FAILED`.
    Insert: fn insert(vm, mapping: Value, key: Value) -> usize {
        vm.entry_slot(mapping, key).map_or_else(|error| vm.give_result(Err(error)).0 as usize, <*mut Value>::expose_provenance)
    }

    /// What a mapping would hold for this key, borrowed; or what no mapping holds.
    Key: fn key(vm, value: Value) -> Value { vm.find_key(value).unwrap_or(Value::FAILED) }

    /// The function with an interned name in a registered blueprint, or null.
    LookUp: fn look_up(vm, blueprint_id: u32, name: Value) -> *const Entry {
        vm.look_up(blueprint_id, name).map_or(core::ptr::null(), core::ptr::from_ref)
    }

    /// An entry of the IVT.
    Syscall: fn syscall(vm, id: u32, count: usize, window: *const Value) -> Value {
        attempt(vm, |vm| vm.syscall(id, slice::from_raw_parts(window, count)))
    }

    /// Any call or syscall `op` of the innermost frame, with the values of its window.
    Call: fn call(vm, op: &Op, window: *const Value) -> Value {
        let site = op.site_unchecked();
        attempt(vm, |vm| vm.with_window(site, slice::from_raw_parts(window, site.args.len()), |vm, values| {
            if op.kind == crate::plan::OpKind::Syscall {
                return vm.syscall(op.x, values);
            }
            let callee = vm.resolve(op, site, values)?;
            vm.complete(callee)
        }))
    }

    /// Nil, if the host lets the code go on.
    Poll: fn poll(vm) -> Value { attempt(vm, |vm| vm.poll().map(|()| Value::NIL)) }

    /// Reports the pending error and readies it for `CATCH`. Fails if no handler may have it.
    Deliver: fn deliver(vm, cleanup: bool) -> Value {
        let Err(mut error) = vm.take_result(Value::FAILED) else { return Value::NIL };
        vm.report(&mut error);
        attempt(vm, |vm| vm.deliver(error, cleanup).map(|()| Value::NIL))
    }

    /// `CATCH`.
    Catch: fn catch(vm) -> Value { core::mem::replace(&mut vm.thrown, Value::NIL) }
}
