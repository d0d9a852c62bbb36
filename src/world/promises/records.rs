//! The two kinds of class instance that promises are made of. No program ever sees one.

use hauki_interp::{Machine, Result, Value};

/// The fields of a promise.
#[derive(Clone, Copy)]
pub enum State {
    Status,
    Result,
    /// The ends of its chain of waiters.
    First,
    Last,
    /// The name of the type that its async function gives.
    Type,
    /// Where it was rejected: a function, a program, a file and a line for each frame.
    Trace,
    /// The number of the suspended function that is to settle it; or, with no `Owner`, that function's key in the
    /// machine's wait table.
    Runner,
    /// The OID of that function's object, as an int.
    Owner,
}

/// The fields of what waits for a promise: a suspended function, a pair of handlers, or a promise that adopts it.
#[derive(Clone, Copy)]
pub enum Waiter {
    /// The machine puts it in the first field.
    Frame,
    /// The one that it is to settle; nil once it is abandoned.
    Promise,
    Next,
    Previous,
    /// The promise that it waited for, once that has settled.
    Source,
    Player,
    /// The two parts of a suspended function's key.
    Number,
    Owner,
    OnFulfilled,
    OnRejected,
}

pub trait Record: Copy {
    /// Those of the larger kind. They are nil until they are set.
    const FIELDS: usize = Waiter::OnRejected as usize + 1;

    /// The instance that has the fields of `value`, and this one's index in it.
    fn place(self, vm: &Machine, value: Value) -> (Value, usize);

    fn record<const N: usize>(vm: &Machine, given: [(Self, Value); N]) -> Result<Value> {
        let mut fields = [Value::NIL; Waiter::FIELDS];
        given.into_iter().for_each(|(field, value)| fields[field.place(vm, Value::NIL).1] = value);
        vm.new_class(&fields[..Self::FIELDS])
    }

    fn of(self, vm: &Machine, value: Value) -> Value {
        let (record, index) = self.place(vm, value);
        vm.members(record).map_or(Value::NIL, |fields| fields[index])
    }

    fn set(self, vm: &mut Machine, value: Value, content: Value) {
        let (record, index) = self.place(vm, value);
        vm.set_element(record, index, content).ok();
    }
}

impl Record for State {
    const FIELDS: usize = Self::Owner as usize + 1;

    fn place(self, vm: &Machine, promise: Value) -> (Value, usize) {
        (vm.promise(promise).unwrap_or(Value::NIL), self as usize)
    }
}

impl Record for Waiter {
    fn place(self, _: &Machine, waiter: Value) -> (Value, usize) {
        (waiter, self as usize)
    }
}
