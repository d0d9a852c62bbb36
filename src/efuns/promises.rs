//! Promises, and the syscalls that async functions are compiled to.

use hauki_interp::{Args, Machine, Result, Value, fail};

use super::calls::closure;
use crate::world::promises::{self, Status, Suspended};
use crate::world::{Hosted, evaluation};

efuns! {
    /// A new pending promise.
    "promise promise_create()", Pure => |vm, _| promises::create(vm);
    /// Fulfils a pending promise. If the value is a promise too, the first settles as that one does.
    "void promise_resolve(promise, mixed = 0)", Any => promise_resolve;
    /// Rejects a pending promise with a reason.
    "void promise_reject(promise, mixed = 0)", Any => promise_reject;
    /// Has the first function called with the promise's value, or the second with its reason, once it has settled.
    /// Gives a promise of that call's result. An outcome that has no function passes on.
    "promise promise_then(promise, function?, function?)", Any => |vm, args| then(vm, args, [1, 2]);
    /// As `promise_then`, with a function for a rejection alone.
    "promise promise_catch(promise, function)", Any => |vm, args| then(vm, args, [usize::MAX, 1]);
    /// 0 if it is pending, 1 if it is fulfilled and 2 if it is rejected.
    "int promise_status(promise)", Pure => promise_status;
    /// The value or the reason of a promise that has settled. This counts as handling a rejection.
    "mixed promise_result(promise)", Any => promise_result;
    /// Whether the value is a promise.
    "int promisep(mixed)", Pure => |vm, args| Ok(vm.promise(args[0]).is_some().into());
    /// A mapping for each suspended function, oldest first, with its `id`, `object`, `function`, `file`, `line`,
    /// `promise`, `awaiting`, `ready` and `acatch_depth`. With 1, one mapping of the counts `suspended`,
    /// `pending_deliveries`, `drain_yields`, `drain_batch` and `drain_arms_loop`.
    "mixed async_info(int = 0)", Any => async_info;
    "promise __async(mixed)", Pure => |vm, args| promises::create_typed(vm, args[0]);
    "mixed __await(promise, mixed)", Any => wait;
    "promise __fulfil(promise, mixed)", Any => fulfil;
    "promise __reject(promise, mixed)", Any => reject;
}

/// The first argument.
fn promise(vm: &Machine, args: &Args) -> Result<Value> {
    vm.promise(args[0]).map(|_| args[0]).ok_or_else(|| args.bad(vm, 0, "promise"))
}

fn undecided(vm: &Machine, args: &Args) -> Result<Value> {
    match promises::status(vm, promise(vm, args)?) {
        Status::Pending => Ok(args[0]),
        Status::Adopting => fail!("{}: the promise is already resolved with another promise.", args.name),
        Status::Fulfilled | Status::Rejected => fail!("{}: the promise is already settled.", args.name),
    }
}

fn promise_resolve(vm: &mut Machine, args: &Args) -> Result<Value> {
    promises::resolve(vm, undecided(vm, args)?, args[1]).map(|()| Value::ZERO)
}

fn promise_reject(vm: &mut Machine, args: &Args) -> Result<Value> {
    let trace = vm.trace();
    promises::reject_traced(vm, undecided(vm, args)?, args[1], &trace).map(|()| Value::ZERO)
}

/// `handlers` are the indices of the two functions among the arguments.
fn then(vm: &mut Machine, args: &Args, handlers: [usize; 2]) -> Result<Value> {
    let source = promise(vm, args)?;
    (1..args.values.len()).try_for_each(|index| closure(vm, args, index).map(drop))?;
    promises::then(vm, source, args[handlers[0]], args[handlers[1]])
}

fn promise_status(vm: &mut Machine, args: &Args) -> Result<Value> {
    let status = promises::status(vm, promise(vm, args)?);
    Ok(if status.is_settled() { Value::small(status as i32) } else { Value::ZERO })
}

fn promise_result(vm: &mut Machine, args: &Args) -> Result<Value> {
    if !promises::status(vm, promise(vm, args)?).is_settled() {
        fail!("promise_result: the promise is still pending.");
    }
    promises::observe(vm, args[0]);
    Ok(promises::result(vm, args[0]))
}

fn wait(vm: &mut Machine, args: &Args) -> Result<Value> {
    if vm.promise(args[1]).is_none() {
        return Ok(args[1]);
    }
    Err(promises::suspend(vm, promise(vm, args)?, args[1])?)
}

fn fulfil(vm: &mut Machine, args: &Args) -> Result<Value> {
    promises::resolve(vm, promise(vm, args)?, args[1]).map(|()| args[0])
}

fn reject(vm: &mut Machine, args: &Args) -> Result<Value> {
    let trace = vm.take_async_trace();
    promises::reject_traced(vm, promise(vm, args)?, args[1], &trace).map(|()| args[0])
}

fn async_info(vm: &mut Machine, args: &Args) -> Result<Value> {
    promises::sweep(vm);
    let (state, suspended) = (&vm.world().promises, promises::suspended(vm));
    vm.charge(suspended.len());
    if args.int(vm, 0)? != 0 {
        let counts = [
            ("suspended", suspended.len() as u64),
            ("pending_deliveries", state.pending_deliveries() as u64),
            ("drain_yields", state.yields),
            ("drain_batch", promises::BATCH as u64),
            ("drain_arms_loop", state.external),
        ];
        let fields = counts.map(|(key, count)| (key, vm.new_int(count as i64)));
        return evaluation::record(vm, &fields);
    }
    let all = suspended.iter().map(|each| describe(vm, each)).collect::<Result<Vec<_>>>()?;
    let records = all.iter().map(|fields| evaluation::record(vm, fields)).collect::<Result<Vec<_>>>()?;
    vm.new_array(&records)
}

fn describe(vm: &Machine, each: &Suspended) -> Result<[(&'static str, Value); 9]> {
    let (frame, place) = (&each.frame, each.frame.place());
    let handlers = frame.entry.code().handlers.iter();
    let catches = handlers.filter(|handler| !handler.cleanup && (handler.start..handler.end).contains(&frame.pc()));
    Ok([
        ("id", vm.new_int(each.number)),
        ("object", frame.object),
        ("function", vm.new_string(&place.function)?),
        ("file", vm.new_string(&place.file)?),
        ("line", vm.new_int(place.line.into())),
        ("promise", each.promise),
        ("awaiting", each.awaited),
        ("ready", promises::status(vm, each.awaited).is_settled().into()),
        // The outermost is the one that rejects the function's promise.
        ("acatch_depth", vm.new_int(catches.count() as i64 - 1)),
    ])
}
