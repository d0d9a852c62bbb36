//! Native code keeps to its budget, is never writable, and can be done without.

use std::os::unix::process::CommandExt;

use hauki::{JitMode, Limits, Vm};
use nix::libc;

use crate::{command, mudlib};

fn compilations(stats: &str) -> usize {
    stats.strip_prefix("compiled: ").unwrap().split(' ').next().unwrap().parse().unwrap()
}

#[test]
fn the_budget_holds_and_reloads_give_it_back() {
    let source: String = (0..20).map(|n| format!("int f{n}(int x) {{ return x + {n}; }}")).collect();
    let limits = Limits { native_code: 5 * 4096, ..Limits::default() };
    let mut vm = Vm::builder().limits(limits).jit(JitMode::Always).source("/hot.lpc", source).build().unwrap();
    let hot = vm.load("/hot").unwrap();
    for round in 1..4 {
        (0..20).for_each(|n| assert_eq!(vm.call::<i64>(&hot, &format!("f{n}"), 1).unwrap(), n + 1));
        assert!((4 * round..=5 * round).contains(&compilations(&vm.stats())), "{}", vm.stats());
        assert!(!std::fs::read_to_string("/proc/self/maps").unwrap().contains(" rwx"));
        vm.reload(["/hot.lpc"]).unwrap();
        vm.call::<i64>(&hot, "f0", 0).unwrap();
    }
}

#[test]
fn the_interpreter_carries_on_without_executable_memory() {
    let script = "int twice(int n) { return 2 * n; } int one() { return 1; } void main() { write(twice(one())); }";
    let folder = mudlib(&[("script.lpc", script)]);
    let mut command = command(&folder, &["run", "--jit=always", "--stats", "script.lpc"]);
    // SAFETY: the closure makes one system call, which binds only the child, and allocates nothing.
    unsafe {
        command.pre_exec(|| {
            match libc::prctl(
                libc::PR_SET_MDWE,
                libc::c_ulong::from(libc::PR_MDWE_REFUSE_EXEC_GAIN),
                0_u64,
                0_u64,
                0_u64,
            ) {
                0 => Ok(()),
                _ => Err(std::io::Error::last_os_error()),
            }
        })
    };
    // Linux has had this since 6.3.
    let Ok(output) = command.output() else { return eprintln!("skipped: the kernel cannot refuse executable memory") };
    let stats = String::from_utf8(output.stderr).unwrap();
    assert_eq!((output.status.code(), &*output.stdout, compilations(&stats)), (Some(0), &b"2"[..], 0));
    assert_eq!(stats.matches("the system refuses executable memory").count(), 1, "{stats}");
}
