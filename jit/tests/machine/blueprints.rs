//! Blueprints, clones and their variables.

use hauki_interp::isa::{Code, Intrinsic, Opcode, Origin, name_hash};
use hauki_interp::{ObjectNode, Oid, Value};
use hauki_jit::Reason;

use crate::rig::{WARM_UP, blueprint, call, function, in_each_tier};

fn constant(name: &str, value: i64) -> Code {
    function(name, 0, |asm| {
        asm.load_int(0, value);
        0
    })
}

#[test]
fn a_variable_is_stored_and_loaded_and_bad_accesses_trap() {
    let round_trip = function("round_trip", 0, |asm| {
        asm.load_int(0, 42);
        asm.emit(Opcode::StoreVar, 0, 0, 1);
        asm.emit(Opcode::LoadVar, 1, 0, 1);
        1
    });
    let access = |opcode, index| {
        function("access", 0, |asm| {
            asm.emit(opcode, 0, 0, index);
            0
        })
    };
    in_each_tier(|rig| {
        let accesses = [access(Opcode::LoadVar, 2), access(Opcode::LoadVar, 3), access(Opcode::StoreVar, 3)];
        let (id, oid) = rig.object(3, [round_trip.clone()].into_iter().chain(accesses));
        let machine = &mut rig.machine;
        let node = machine.moi(oid);
        assert_eq!((node.blueprint_id, node.var_count, node.flags), (id.0, 3, ObjectNode::CLONE));

        for _ in 0..WARM_UP {
            let mut run = |slot, current_oid| machine.call_slot(id, slot, current_oid, &[], Origin::Driver);
            assert_eq!(run(0, oid), Ok(Value::small(42)));
            assert_eq!(run(1, oid).unwrap().bits(), 0x0000_0007);
            for slot in [2, 3] {
                assert_eq!(run(slot, oid).unwrap_err().message, "Trap: variable 3 is outside the object's 3.\n");
            }
        }
        for invalid in [0, oid.0 + 1, u32::MAX] {
            for slot in [0, 1] {
                let error = machine.call_slot(id, slot, Oid(invalid), &[], Origin::Driver).unwrap_err();
                assert!(error.message.starts_with("Trap: ") && error.message.contains("OID"), "{error}");
            }
        }
        let bits: Vec<_> = machine.variables(oid).iter().map(|value| value.bits()).collect();
        assert_eq!(bits, [0x0000_0007, Value::small(42).bits(), 0x0000_0007]);

        // Only code that has run can have left.
        let stats = hauki_jit::stats(machine);
        assert_eq!(stats.compiled.iter().any(|each| each.name.contains("round_trip")), rig.mode.is_some());
        rig.assert_exited(Reason::Error);
    });
}

#[test]
fn two_names_with_one_hash_stay_apart() {
    let names = ["costarring", "liquid"];
    assert_eq!(name_hash(names[0]), name_hash(names[1]));
    let both = function("both", 0, |asm| {
        asm.intrinsic(0, 0, Intrinsic::ThisObject);
        for (to, name) in [2, 3].into_iter().zip(names) {
            asm.load_string(1, name);
            call(asm, Opcode::CallOther, Origin::CallOther as u32, to, &[0, 1]);
        }
        asm.intrinsic(1, 2, Intrinsic::ArrayAlloc);
        1
    });
    in_each_tier(|rig| {
        let (_, full) = rig.object(0, [constant(names[0], 1), constant(names[1], 2), both.clone()]);
        let (_, half) = rig.object(0, [constant(names[0], 3), both.clone()]);
        for _ in 0..WARM_UP {
            for (oid, expected) in [(full, [Value::small(1), Value::small(2)]), (half, [Value::small(3), Value::NIL])] {
                let results = rig.call(oid, "both", &[]).unwrap();
                assert_eq!(rig.machine.array(results).unwrap(), expected);
            }
        }
    });
}

#[test]
fn an_unregistered_blueprint_goes_with_the_last_thing_that_needs_it() {
    let close = function("close", 0, |asm| {
        asm.load_int(1, 0);
        asm.intrinsic(0, 1, Intrinsic::ClosureAlloc);
        0
    });
    in_each_tier(|rig| {
        let (_, bystander) = rig.object(0, [constant("tick", 0)]);
        let (id, oid) = rig.object(0, [constant("answer", 1 << 40), close.clone()]);
        let code = std::sync::Arc::downgrade(&rig.machine.blueprint(id).unwrap().vtable[0].body().code);
        let mark = rig.machine.mark();
        let closure = rig.call(oid, "close", &[]).unwrap();
        for _ in 0..WARM_UP {
            rig.machine.call_closure(closure, &[]).unwrap();
        }
        rig.machine.unregister(id);
        assert_eq!(rig.machine.blueprint_named("/test"), None);

        // Blueprints are dropped as a call ends.
        let answer = rig.call(oid, "answer", &[]).unwrap();
        assert_eq!(rig.machine.int(answer), Some(1 << 40));
        rig.machine.destruct(oid);
        rig.call(bystander, "tick", &[]).unwrap();
        assert!(rig.machine.blueprint(id).is_some(), "the closure needs it");

        rig.machine.release_to(mark);
        rig.call(bystander, "tick", &[]).unwrap();
        assert!(rig.machine.blueprint(id).is_none() && code.upgrade().is_none());
        assert!(rig.machine.clone_object(id).is_err());
        assert!(rig.machine.register(blueprint(0, [])).unwrap() > id, "an id is never used again");
    });
}
