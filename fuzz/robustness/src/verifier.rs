//! Arbitrary bytecode. Whatever the verifier accepts must be safe to list, to plan and to run.

use hauki_interp::Value;
use hauki_interp::isa::{
    Assembly, Code, Constant, Function, Handler, Instruction, Intrinsic, Listing, Opcode, Origin, Slot, SwitchTable,
    verify,
};

use crate::{Bytes, builder};

/// Random words would nearly all be refused, so each is kept only if the function still verifies with it. One that does
/// not has still been through the verifier.
pub fn verifier(input: &[u8]) -> bool {
    let mut bytes = Bytes(input);
    let codes = ["first", "second"].map(|name| code(name, &mut bytes));
    let is_long = codes.iter().any(|code| code.words.len() > 8);
    let assembly = Assembly { name: "/input".into(), var_count: 3, vtable: codes.map(Function::public).into() };
    Listing { assembly: &assembly, syscall_name: &|id| id.to_string() }.to_string();
    let mut vm = builder().build().unwrap();
    let ran = vm.evaluate(|vm| {
        let Ok(id) = vm.register(assembly) else { return Ok(false) };
        let oid = vm.clone_object(id)?;
        let args = [vm.new_array(&[Value::ONE, vm.new_float(0.5)])?, vm.new_mapping(0)?, vm.new_string("second")?];
        for slot in [0, 1, 0] {
            vm.call_slot(id, slot, oid, &args, Origin::Driver).ok();
        }
        Ok(true)
    });
    vm.machine().audit().unwrap();
    is_long && ran.unwrap_or(false)
}

fn code(name: &str, bytes: &mut Bytes) -> Code {
    let mut code = Code {
        name: name.into(),
        words: vec![Opcode::Return as u32],
        constants: vec![Constant::Int(i64::MIN), Constant::Float(0.5), Constant::String("first".into())],
        registers: 8,
        locals: 3,
        parameters: vec![Slot::Register(1), Slot::Register(2), Slot::Local(0)],
        ..Code::default()
    };
    for _ in 0..bytes.byte() {
        let (mut changed, len) = (code.clone(), code.words.len());
        let mut place = || bytes.below(len + 1) as u32;
        let (start, end, target) = (place(), place(), place());
        match bytes.below(32) {
            0..3 => changed.handlers.push(Handler { start, end, target, cleanup: bytes.below(2) == 0 }),
            3 | 4 => changed.switches.push(SwitchTable {
                ranges: vec![(0, bytes.pick(&[-1, 0, i64::MAX]), start)],
                strings: vec![("second".into(), end); bytes.below(2)],
                default: target,
            }),
            5 => (changed.registers, changed.locals) = (bytes.below(300) as u16, bytes.pick(&[0, 3, 16_000, u16::MAX])),
            6 => changed.parameters.push(Slot::Register(bytes.byte() % 10)),
            7 => changed.collects ^= true,
            8 | 9 => changed.words[start as usize % len] = u32::from_le_bytes([(); 4].map(|()| bytes.byte())),
            choice => {
                let small = [bytes.byte() % 8, bytes.byte() % 4, (bytes.byte() % 48) >> (choice % 2 * 3)];
                let word = match bytes.below(64) {
                    number @ ..48 => u32::from_le_bytes([number as u8, small[0], small[1], small[2]]),
                    _ => u32::from_le_bytes([Opcode::Syscall as u8, small[0] / 2, small[1], bytes.byte() % 40]),
                };
                changed.words.insert(if choice < 20 { start as usize % len } else { len - 1 }, word & mask(word));
            }
        }
        let is_near = |(_, each): (u32, Instruction)| each.opcode != Opcode::Call || each.x < 2;
        // Of the IVT, only the core's own entries may be called.
        if verify(&changed, Intrinsic::ALL.len()).is_ok() && changed.instructions().all(is_near) {
            code = changed;
        }
    }
    code
}

/// Keeps a 16-bit operand small too.
fn mask(word: u32) -> u32 {
    if Instruction::decode(&[word], 0).is_some_and(|(instruction, _)| instruction.x > 0xff) {
        0x00ff_ffff
    } else {
        u32::MAX
    }
}
