//! Memory that is freed is used again, and freeing does not recurse.

use hauki_interp::Value;
use hauki_interp::isa::{Intrinsic, Opcode};

use crate::rig::{Rig, call, count_down, function, in_each_tier};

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

#[test]
fn cycles_are_collected_in_steps_while_the_graph_changes() {
    const ROOTS: usize = 4000;
    let mut rig = Rig::new(None);
    let (_, oid) = rig.object(0, [function("poll", 1, |_| 0)]);
    let (start, roots) = (rig.machine.mark(), rig.machine.new_filled_array(ROOTS, Value::ZERO).unwrap());
    let mut seed = 1_u64;
    let mut below = |end: usize| {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (seed >> 33) as usize % end
    };
    let mut peaks = [0; 2];
    for turn in 0..300_000 {
        let (mark, machine) = (rig.machine.mark(), &mut rig.machine);
        let [here, there] = [(); 2].map(|()| below(ROOTS));
        let old = machine.keep(machine.array(roots).unwrap()[there]);
        let (text, table) = (machine.new_string(&format!("turn {turn}")).unwrap(), machine.new_mapping(1).unwrap());
        let node = machine.new_array(&[table, if below(3) == 0 { old } else { text }]).unwrap();
        machine.insert(table, text, node).unwrap();
        machine.set_element(roots, here, node).unwrap();
        // What only an old node held moves to a root, behind the collector's back.
        if let Some(&[_, next]) = machine.array(old).filter(|_| below(4) == 0) {
            machine.set_element(roots, there, next).unwrap();
            machine.set_element(old, 1, Value::ZERO).unwrap();
        }
        rig.call(oid, "poll", &[0]).unwrap();
        rig.machine.release_to(mark);
        let peak = &mut peaks[usize::from(turn >= 30_000)];
        *peak = rig.machine.memory_used().max(*peak);
        if turn % 50_000 == 0 {
            rig.machine.audit().unwrap();
        }
    }
    assert!(peaks[1] < peaks[0] * 5 / 4, "{peaks:?}");
    rig.machine.release_to(start);
    rig.machine.collect_cycles();
    assert!(rig.machine.audit().unwrap() < 20);
}

#[test]
fn memory_that_small_values_filled_serves_a_large_one() {
    let mut rig = Rig::new(None);
    let (mark, machine) = (rig.machine.mark(), &mut rig.machine);
    for recovers in [false, true] {
        let error = (0..).find_map(|n| machine.new_zeroed_buffer(500 + n % 500).err()).unwrap();
        assert_eq!(error.message, "Out of memory: the limit is 256 MiB.\n");
        machine.release_to(mark);
        if recovers {
            machine.recover();
            assert!(machine.memory_used() < 1 << 16);
        }
        machine.new_zeroed_buffer(200 << 20).unwrap();
        machine.release_to(mark);
    }
    machine.audit().unwrap();
}
