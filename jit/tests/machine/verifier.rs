//! Each kind of bad code is refused when its blueprint is registered.

use hauki_interp::isa::Opcode::{self, *};
use hauki_interp::isa::{Code, Handler, Operator, Slot, SwitchTable};

use crate::rig::{Rig, blueprint};

/// An instruction without a B.
fn word(opcode: Opcode, a: u32, x: u32) -> u32 {
    opcode as u32 | a << 8 | x << 16
}

fn with_b(opcode: Opcode, a: u32, b: u32, x: u32) -> u32 {
    word(opcode, a, b | x << 8)
}

const END: u32 = Return as u32;
const PREFIX: u32 = 0x1ff;

fn code(words: &[u32]) -> Code {
    Code { name: "bad".into(), words: words.into(), registers: 4, locals: 1, ..Code::default() }
}

#[track_caller]
fn assert_refused(reason: &str, codes: impl IntoIterator<Item = Code>) {
    let mut rig = Rig::new(None);
    for code in codes {
        let refusal = rig.machine.register(blueprint(0, [code.clone()])).expect_err(&format!("{code:?}"));
        assert_eq!((&*refusal.function, refusal.reason), ("bad", reason), "{code:?}");
        assert_eq!(rig.machine.blueprint_named("/test"), None);
    }
}

#[test]
fn code_at_the_limits_is_accepted() {
    let words = [word(Move, 3, 3), word(LoadLocal, 0, 0), word(LoadVar, 0, 65_535), with_b(Call, 0, 3, 0), END];
    Rig::new(None).machine.register(blueprint(0, [code(&words)])).unwrap();
}

#[test]
fn bad_frames() {
    let plain = code(&[END]);
    let large = [(257, 0), (256, 16_129)].map(|(registers, locals)| Code { registers, locals, ..plain.clone() });
    assert_refused("the frame is too large", large);
    let slots = [vec![Slot::Register(4)], vec![Slot::Local(1)], vec![Slot::Register(0); 2]];
    assert_refused("a parameter has no slot of its own", slots.map(|parameters| Code { parameters, ..plain.clone() }));
    let many = Code { parameters: (0..256).map(Slot::Local).collect(), locals: 256, ..plain.clone() };
    assert_refused("there are more than 255 parameters", [many]);
    assert_refused("no parameter collects the arguments", [Code { collects: true, ..plain }]);
}

#[test]
fn bad_instructions() {
    let alone = |word| code(&[word, END]);
    assert_refused("unknown opcode", [alone(0), alone(0x7f), code(&[END, PREFIX]), code(&[PREFIX, PREFIX, END])]);
    let registers = [word(Move, 4, 0), word(Move, 0, 4), with_b(Add, 0, 4, 0), with_b(Call, 1, 3, 0), word(Next, 2, 1)];
    assert_refused("a register is outside the frame", registers.map(alone));
    let operands = [
        word(LoadConst, 0, 0),
        word(LoadLocal, 0, 1),
        word(Switch, 0, 0),
        with_b(Syscall, 0, 0, 200),
        with_b(Update, 0, Operator::ALL.len() as u32, 0),
        with_b(CallOther, 0, 2, 7),
    ];
    assert_refused("an operand is out of range", operands.map(alone));
    assert_refused("an operand is out of range", [code(&[PREFIX, word(LoadVar, 0, 0), END])]);
    assert_refused("the call has no target", [with_b(CallOther, 0, 1, 0), with_b(EcallClosure, 0, 0, 0)].map(alone));
    assert_refused(
        "a call is outside the VTable, or that has more than 65,535 entries",
        [alone(with_b(Call, 0, 0, 1))],
    );
}

#[test]
fn bad_jumps() {
    assert_refused("the code runs off its end", [code(&[]), code(&[END, word(JumpIf, 0, 0)])]);
    let into_prefixed = code(&[word(Jump, 0, 2), PREFIX, with_b(UpdateVar, 0, 0, 0), END]);
    assert_refused("a jump misses an instruction", [code(&[word(Jump, 0, 1)]), into_prefixed]);
    assert_refused("NEXT goes backward", [code(&[word(Next, 0, 0), END])]);
    let side_entry = [word(JumpIf, 0, 2), word(LoadNil, 0, 0), word(LoadNil, 1, 0), word(JumpIf, 0, 1), END];
    assert_refused("a jump enters the middle of a loop", [code(&side_entry)]);
}

#[test]
fn bad_switches() {
    let switch = |ranges: &[_], default| Code {
        switches: vec![SwitchTable { ranges: ranges.into(), strings: Vec::new(), default }],
        ..code(&[word(Switch, 0, 0), END])
    };
    assert_refused("SWITCH goes backward", [switch(&[], 0), switch(&[(1, 1, 0)], 1)]);
    assert_refused("a switch misses an instruction", [switch(&[], 2)]);
    assert_refused("a switch's ranges overlap", [switch(&[(1, 3, 1), (3, 4, 1)], 1), switch(&[(2, 1, 1)], 1)]);
}

#[test]
fn bad_handlers() {
    let handled = |start, end, target| Code {
        handlers: vec![Handler { start, end, target, cleanup: false }],
        ..code(&[PREFIX, with_b(UpdateVar, 0, 0, 0), word(Catch, 0, 0), END])
    };
    assert_refused("a handler comes before its range", [handled(0, 3, 2), handled(2, 0, 2)]);
    assert_refused("a handler's range splits an instruction", [handled(1, 2, 2), handled(0, 1, 2)]);
    assert_refused("a handler does not start with CATCH", [handled(0, 2, 3), handled(0, 2, 9)]);
}
