//! Contexts that wait, and go on.

use hauki_interp::isa::{Code, Intrinsic, Opcode, Operator};
use hauki_interp::{Error, ErrorKind, Oid, Result, Value};
use hauki_jit::{Mode, Reason};

use crate::rig::{NESTED, Rig, SLICE, WAIT, WARM_UP, call, count_down, function, in_each_tier};

/// ```c
/// ask(key, n) { return n * 2 + wait(key, n); }
/// sum(key, n) { total = 0.5; do total += ask(key, n); while (--n); return total; }
/// guarded(key, n) { log = "log: "; return (error = catch(total = sum(key, n))) ? log + error : total; }
/// nested(key, n) { return nested((: ask :), key, n); }
/// ```
fn functions() -> [Code; 4] {
    let ask = function("ask", 2, |asm| {
        asm.emit(Opcode::Add, 2, 1, 1);
        call(asm, Opcode::Syscall, WAIT, 3, &[0, 1]);
        asm.emit(Opcode::Add, 2, 2, 3);
        2
    });
    let sum = function("sum", 2, |asm| {
        asm.load_float(2, 0.5);
        count_down(asm, 1, |asm| {
            call(asm, Opcode::Call, 0, 3, &[0, 1]);
            asm.emit(Opcode::Update, 3, Operator::Add as u8, 2);
        });
        2
    });
    let guarded = function("guarded", 2, |asm| {
        asm.load_string(2, "log: ");
        let start = asm.here();
        call(asm, Opcode::Call, 1, 3, &[0, 1]);
        let end = asm.here();
        asm.emit(Opcode::Return, 3, 0, 0);
        let handler = asm.here();
        asm.handler(start, end, handler, false);
        asm.emit(Opcode::Catch, 3, 0, 0);
        asm.emit(Opcode::Add, 2, 2, 3);
        2
    });
    let nested = function("nested", 2, |asm| {
        asm.load_int(3, 0);
        asm.intrinsic(2, 1, Intrinsic::ClosureAlloc);
        call(asm, Opcode::Syscall, NESTED, 3, &[2, 0, 1]);
        3
    });
    [ask, sum, guarded, nested]
}

/// An object whose functions have got hot without ever waiting.
fn warm(rig: &mut Rig) -> Oid {
    let (_, oid) = rig.object(0, functions());
    for _ in 0..WARM_UP {
        let total = rig.call(oid, "guarded", &[0, 3]).unwrap();
        assert_eq!(rig.machine.float(total), Some(18.5));
    }
    if rig.mode == Some(Mode::Inline) {
        let stats = hauki_jit::stats(&mut rig.machine);
        assert!(stats.compiled.iter().any(|each| each.name.contains("sum") && each.inlined > 0), "{stats}");
    }
    oid
}

fn assert_waits(rig: &Rig, outcome: Result<Value>, key: u64) {
    assert_eq!(outcome.unwrap_err().kind, ErrorKind::Yield(key));
    rig.machine.audit().unwrap();
}

#[test]
fn a_function_waits_and_resumes_with_a_value() {
    in_each_tier(|rig| {
        let oid = warm(rig);
        let outcome = rig.call(oid, "ask", &[7, 10]);
        assert_waits(rig, outcome, 7);
        assert_eq!(rig.machine.waiting(), 1);
        assert_eq!(rig.machine.resume(7, Ok(Value::small(5))), Ok(Value::small(25)));
        assert_eq!(rig.machine.waiting(), 0);
        assert_eq!(rig.machine.resume(7, Ok(Value::NIL)).unwrap_err().message, "No context waits for 7.\n");
        rig.assert_exited(Reason::Unwind);
    });
}

#[test]
fn an_inlined_call_waits_in_each_turn_of_a_loop_inside_a_catch() {
    in_each_tier(|rig| {
        let oid = warm(rig);
        let mut outcome = rig.call(oid, "guarded", &[7, 3]);
        // The code has met only small ints.
        for answer in [Value::small(100), rig.machine.new_int(1 << 40), rig.machine.new_float(0.25)] {
            assert_waits(rig, outcome, 7);
            outcome = rig.machine.resume(7, Ok(answer));
        }
        assert_eq!(rig.machine.float(outcome.unwrap()), Some(112.75 + (1u64 << 40) as f64));
        rig.assert_exited(Reason::Unwind);
    });
}

#[test]
fn a_context_resumes_with_an_error() {
    in_each_tier(|rig| {
        let oid = warm(rig);
        let mut fail = |function, error| {
            let outcome = rig.call(oid, function, &[7, 3]);
            assert_waits(rig, outcome, 7);
            let outcome = rig.machine.resume(7, Err(error));
            outcome.map(|caught| rig.machine.str(caught).unwrap().to_owned())
        };
        assert_eq!(fail("guarded", Error::new("Refused.\n")).unwrap(), "log: *Refused.\n");
        let uncaught = fail("sum", Error::new("Refused.\n")).unwrap_err();
        assert_eq!(uncaught.trace.iter().map(|frame| &*frame.function).collect::<Vec<_>>(), ["ask", "sum"]);
        assert_eq!(fail("guarded", Error::fatal("Cancelled.\n")).unwrap_err().kind, ErrorKind::Fatal);
        assert_eq!(rig.machine.waiting(), 0);
    });
}

#[test]
fn contexts_resume_by_key_and_oldest_first_even_when_their_object_is_gone() {
    in_each_tier(|rig| {
        let oid = warm(rig);
        for (key, n) in [(1, 10), (2, 20), (1, 30)] {
            let outcome = rig.call(oid, "ask", &[key, n]);
            assert_waits(rig, outcome, key as u64);
        }
        rig.machine.destruct(oid);
        let results = [2, 1, 1].map(|key| rig.machine.resume(key, Ok(Value::small(1))).unwrap());
        assert_eq!(results, [41, 21, 61].map(Value::small));
    });
}

#[test]
fn waiting_inside_a_call_from_the_host_is_an_error() {
    in_each_tier(|rig| {
        let oid = warm(rig);
        assert_eq!(rig.call(oid, "nested", &[0, 4]), Ok(Value::small(12)));
        let error = rig.call(oid, "nested", &[7, 4]).unwrap_err();
        assert_eq!(error.message, "Cannot wait inside a call that the driver makes.\n");
        assert_eq!(rig.machine.waiting(), 0);
    });
}

#[test]
fn the_poll_hook_slices_time() {
    in_each_tier(|rig| {
        let oid = warm(rig);
        rig.machine.set_fuel(100);
        // Two contexts take turns.
        for turns in [20_000, 30_000] {
            let outcome = rig.call(oid, "guarded", &[0, turns]);
            assert_waits(rig, outcome, SLICE);
            rig.machine.set_fuel(100);
        }
        let (mut totals, mut slices) = (Vec::new(), 0);
        while rig.machine.waiting() > 0 {
            rig.machine.set_fuel(100);
            match rig.machine.resume(SLICE, Ok(Value::NIL)) {
                Ok(total) => totals.push(rig.machine.float(total).unwrap()),
                outcome => assert_waits(rig, outcome, SLICE),
            }
            slices += 1;
        }
        assert_eq!(totals, [20_000.0, 30_000.0].map(|n| 0.5 + 1.5 * n * (n + 1.0)));
        assert!(slices > 100, "{slices}");
        rig.assert_exited(Reason::Poll);
    });
}
