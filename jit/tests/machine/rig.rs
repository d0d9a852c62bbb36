//! A machine with a few syscalls, and short ways to assemble for it.

use std::ptr::NonNull;

use hauki_interp::isa::{Assembler, Assembly, Code, Function, Intrinsic, Opcode, Operator, Origin, Reg, Slot};
use hauki_interp::{
    BlueprintId, Effects, Error, Hooks, Limits, Machine, Memory, Oid, Result, Setup, Syscall, SyscallFn, Value,
};
use hauki_jit::{Mode, Reason};
use memmap2::{MmapMut, MmapOptions};

/// `(key, value)`: waits under the key, or gives the value if the key is 0.
pub const WAIT: u32 = Intrinsic::ALL.len() as u32;
/// `(closure, arguments...)`: calls it from the host.
pub const NESTED: u32 = WAIT + 1;
/// The key that a context waits under when its fuel has run out.
pub const SLICE: u64 = 1000;
/// More calls than any mode needs to compile a function.
pub const WARM_UP: i32 = 1000;

struct Region(MmapMut);

// SAFETY: an anonymous map is zeroed, writable and page-aligned, and stays in place until it is dropped.
unsafe impl Memory for Region {
    fn region(&mut self) -> NonNull<[u8]> {
        NonNull::from(&mut *self.0)
    }
}

pub struct Rig {
    pub machine: Machine,
    pub mode: Option<Mode>,
}

/// Runs a test in the interpreter and with each kind of JIT. Every count must be right afterwards.
pub fn in_each_tier(test: impl Fn(&mut Rig)) {
    let modes = [Mode::Always, Mode::Inline, Mode::Stress(1)].into_iter().filter(|_| hauki_jit::is_supported());
    for mode in [None].into_iter().chain(modes.map(Some)) {
        println!("in {mode:?}");
        let mut rig = Rig::new(mode);
        test(&mut rig);
        rig.machine.audit().unwrap();
        let stats = hauki_jit::stats(&mut rig.machine);
        assert_eq!(stats.refused, [""; 0]);
        assert_eq!(stats.compilations > 0, mode.is_some());
    }
}

impl Rig {
    pub fn new(mode: Option<Mode>) -> Self {
        let wait: SyscallFn = |machine, args| match args.int(machine, 0)? {
            0 => Ok(args[1]),
            key => Err(Error::wait(key as u64)),
        };
        let nested: SyscallFn = |machine, args| machine.call_closure(args[0], args.rest(1));
        let syscalls = [("wait", wait), ("nested", nested)];
        let syscalls = syscalls.map(|(name, function)| Syscall { name, function, effects: Effects::Any }).into();
        let limits = Limits { memory: 256 << 20, ..Limits::default() };
        let memory =
            Box::new(Region(MmapOptions::new().len(limits.region_bytes()).no_reserve_swap().map_anon().unwrap()));
        let hooks = Hooks { poll: |_| Err(Error::wait(SLICE)), ..Hooks::default() };
        let mut machine = Machine::new(Setup { limits, memory, syscalls, hooks, host: Box::new(()) }).unwrap();
        machine.set_fuel(i64::MAX);
        if let Some(mode) = mode {
            hauki_jit::install(&mut machine, mode);
        }
        Self { machine, mode }
    }

    /// Registers a blueprint and clones it.
    pub fn object(&mut self, var_count: u16, functions: impl IntoIterator<Item = Code>) -> (BlueprintId, Oid) {
        let id = self.machine.register(blueprint(var_count, functions)).unwrap();
        (id, self.machine.clone_object(id).unwrap())
    }

    pub fn call(&mut self, oid: Oid, function: &str, args: &[i32]) -> Result<Value> {
        let args: Vec<_> = args.iter().map(|&n| Value::small(n)).collect();
        let name = self.machine.new_symbol(function)?;
        Ok(self.machine.apply(oid, name, &args, Origin::Driver)?.expect("the function exists"))
    }

    /// Checks that native code has left for this reason, in the modes that never leave by chance.
    pub fn assert_exited(&mut self, reason: Reason) {
        let stats = hauki_jit::stats(&mut self.machine);
        if matches!(self.mode, Some(Mode::Always | Mode::Inline)) {
            assert!(stats.exits.contains_key(&reason), "{stats}");
        }
    }
}

pub fn blueprint(var_count: u16, functions: impl IntoIterator<Item = Code>) -> Assembly {
    Assembly { name: "/test".into(), var_count, vtable: functions.into_iter().map(Function::public).collect() }
}

/// A function whose parameters are its first registers, and which returns the register that `body` gives.
pub fn function(name: &str, parameters: Reg, body: impl FnOnce(&mut Assembler) -> Reg) -> Code {
    let mut asm = Assembler::new(name, "/test".into());
    asm.parameters((0..parameters).map(Slot::Register).collect(), false);
    let result = body(&mut asm);
    asm.emit(Opcode::Return, result, 0, 0);
    asm.finish().unwrap()
}

/// A call or syscall with its window at `to`.
pub fn call(asm: &mut Assembler, opcode: Opcode, x: u32, to: Reg, args: &[Reg]) {
    (to + 1..).zip(args).for_each(|(register, &arg)| asm.emit(Opcode::Move, register, 0, arg.into()));
    asm.emit(opcode, to, args.len() as u8, x);
}

/// Runs `body` and counts the register down, until that is 0. It uses R40.
pub fn count_down(asm: &mut Assembler, counter: Reg, body: impl FnOnce(&mut Assembler)) {
    let head = asm.here();
    body(asm);
    asm.load_int(40, -1);
    asm.emit(Opcode::Update, 40, Operator::Step as u8, counter.into());
    asm.jump(Opcode::JumpIf, counter, head);
}
