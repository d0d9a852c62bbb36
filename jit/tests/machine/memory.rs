//! Memory that is freed is used again, and freeing does not recurse.

use hauki_interp::isa::{Intrinsic, Opcode};

use crate::rig::{call, count_down, function, in_each_tier};

#[test]
fn churn_does_not_grow_the_arenas() {
    // do variable = ({ ([ "key " + n: n * 0.5 ]), (: churn, n << 40 :) }); while (--n);
    let churn = function("churn", 1, |asm| {
        count_down(asm, 0, |asm| {
            asm.load_string(3, "key ");
            asm.emit(Opcode::Add, 3, 3, 0);
            asm.load_float(4, 0.5);
            asm.emit(Opcode::Mul, 4, 4, 0);
            asm.intrinsic(2, 2, Intrinsic::MapAlloc);
            asm.load_int(4, 0);
            asm.load_int(5, 40);
            asm.emit(Opcode::Shl, 5, 0, 5);
            asm.intrinsic(3, 2, Intrinsic::ClosureAlloc);
            asm.intrinsic(1, 2, Intrinsic::ArrayAlloc);
            asm.emit(Opcode::StoreVar, 1, 0, 0);
        });
        0
    });
    in_each_tier(|rig| {
        let (id, _) = rig.object(5, [churn.clone()]);
        let mut used_after = |clones| {
            for _ in 0..clones {
                let (mark, oid) = (rig.machine.mark(), rig.machine.clone_object(id).unwrap());
                rig.call(oid, "churn", &[50]).unwrap();
                // The closure in its variable holds the object.
                rig.machine.destruct(oid);
                rig.machine.release_to(mark);
            }
            (rig.machine.memory_used(), rig.machine.audit().unwrap())
        };
        assert_eq!(used_after(200), used_after(2000));
    });
}

#[test]
fn a_million_nested_arrays_are_freed() {
    let nest = function("nest", 1, |asm| {
        count_down(asm, 0, |asm| {
            call(asm, Opcode::Syscall, Intrinsic::ArrayAlloc as u32, 2, &[1]);
            asm.emit(Opcode::Move, 1, 0, 2);
        });
        asm.emit(Opcode::StoreVar, 1, 0, 0);
        0
    });
    in_each_tier(|rig| {
        let (_, oid) = rig.object(1, [nest.clone()]);
        let mut nodes_after = |depth| {
            rig.call(oid, "nest", &[depth]).unwrap();
            rig.machine.audit().unwrap()
        };
        let (deep, flat) = (nodes_after(1_000_000), nodes_after(1));
        assert_eq!(deep - flat, 999_999);
    });
}
