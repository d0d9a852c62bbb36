//! Tells waiters that their promises have settled. Each delivery is an evaluation of its own, which a timer starts.

use hauki_interp::isa::{Assembler, Assembly, Function, Intrinsic, Opcode, Origin, Slot};
use hauki_interp::{BlueprintId, Machine, Result, Value, fail};

use super::records::{Record, State, Waiter};
use super::{Status, attach, create, result, settle, status, waiting};

use crate::world::{Hosted, World, commands};

/// Deliveries in a row, after which the timers that are due have their turn.
pub const BATCH: usize = 1024;

pub(super) fn enqueue(vm: &mut Machine, waiter: Value, source: Value) {
    Waiter::Source.set(vm, waiter, source);
    let (heap, world) = vm.split::<World>();
    world.promises.ready.push_back(heap.pin(waiter));
    world.timers.start_deliveries();
}

/// A promise of what the handler for the outcome of `source` gives. Where that is no closure, the outcome passes on.
pub fn then(vm: &mut Machine, source: Value, on_fulfilled: Value, on_rejected: Value) -> Result<Value> {
    let chained = create(vm)?;
    let fields = [
        (Waiter::Promise, chained),
        (Waiter::Player, commands::player_for_later(vm)),
        (Waiter::OnFulfilled, on_fulfilled),
        (Waiter::OnRejected, on_rejected),
    ];
    let waiter = Waiter::record(vm, fields)?;
    attach(vm, source, waiter);
    Ok(chained)
}

pub fn deliver_next(vm: &mut Machine) -> Result<()> {
    let result = vm.world_mut().promises.ready.pop_front().map_or(Ok(()), |waiter| {
        vm.keep(waiter);
        vm.unpin(waiter);
        deliver(vm, waiter)
    });
    let World { promises, timers, .. } = vm.world_mut();
    promises.turn += 1;
    promises.cause = None;
    if promises.ready.is_empty() || promises.turn >= BATCH {
        promises.turn = 0;
        timers.stop_deliveries();
        if !promises.ready.is_empty() {
            promises.yields += 1;
            timers.start_deliveries();
        }
    }
    result
}

fn deliver(vm: &mut Machine, waiter: Value) -> Result<()> {
    waiting::forget(vm, waiter);
    let [promise, source, player] = [Waiter::Promise, Waiter::Source, Waiter::Player].map(|field| field.of(vm, waiter));
    let (how, value, player) = (status(vm, source), result(vm, source), vm.object(player));
    let handler = if how == Status::Fulfilled { Waiter::OnFulfilled } else { Waiter::OnRejected }.of(vm, waiter);
    vm.world_mut().promises.cause = Some(source).filter(|_| how == Status::Rejected);
    if Waiter::Frame.of(vm, waiter) != Value::NIL {
        let outcome = if how == Status::Fulfilled { Ok(value) } else { Err(vm.throw(value)) };
        commands::as_player(vm, player, |vm| vm.resume_suspended(waiter, outcome))?;
    } else if let Some(owner) = vm.closure(handler).map(|closure| closure.owner()) {
        let code = handler_code(vm)?;
        commands::as_player(vm, player, |vm| vm.call_slot(code, 0, owner, &[promise, handler, value], Origin::Timer))?;
    } else if promise != Value::NIL && !status(vm, promise).is_settled() {
        State::Trace.set(vm, promise, State::Trace.of(vm, source));
        settle(vm, promise, how, value);
    }
    Ok(())
}

/// A hidden async function of a promise, a closure and its argument, which settles the promise as the call ends.
fn handler_code(vm: &mut Machine) -> Result<BlueprintId> {
    const NAME: &str = "/__handler";
    if let Some(id) = vm.world().promises.handler_code {
        return Ok(id);
    }
    let mut asm = Assembler::new("handle", NAME.into());
    let finish = |asm: &mut Assembler, efun: &str| {
        asm.emit(
            Opcode::Syscall,
            3,
            2,
            vm.syscalls().iter().position(|each| each.name == efun).map_or(u32::MAX, |id| id as u32),
        );
        asm.emit(Opcode::Return, 3, 0, 0);
    };
    asm.parameters((0..3).map(Slot::Register).collect(), false);
    let start = asm.here();
    [(4, 0), (6, 1), (7, 2)].into_iter().for_each(|(to, from)| asm.emit(Opcode::Move, to, 0, from));
    asm.emit(Opcode::EcallClosure, 5, 2, 0);
    finish(&mut asm, "__fulfil");
    let failed = asm.here();
    asm.handler(start, failed, failed, false);
    asm.emit(Opcode::Catch, 6, 0, 0);
    asm.emit(Opcode::Move, 5, 0, 0);
    asm.intrinsic(4, 1, Intrinsic::OwnPromise);
    asm.emit(Opcode::Move, 5, 0, 6);
    finish(&mut asm, "__reject");
    let vtable = asm.finish().map(|code| vec![Function::public(hauki_interp::isa::Code { hidden: true, ..code })]);
    let registered =
        vtable.ok().and_then(|vtable| vm.register(Assembly { name: NAME.into(), var_count: 0, vtable }).ok());
    let Some(id) = registered else { fail!("Cannot run the handler of a promise.") };
    Ok(*vm.world_mut().promises.handler_code.insert(id))
}
