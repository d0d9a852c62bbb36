//! No program brings the process down, leaves the mudlib or tears a save.

#[cfg(all(feature = "jit", target_os = "linux", target_arch = "x86_64"))]
mod native_code;
mod sandbox;
mod saves;
mod survival;

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::{MODES, Outcome, expect, hauki, mudlib};

/// Runs `hauki run` on `/script.lpc` after a shell's `ulimit` with these options.
fn under_ulimit(options: &str, folder: &Path, flags: &[&str]) -> Outcome {
    let line = format!("ulimit {options} && exec \"$@\"");
    let mut shell = Command::new("sh");
    shell.current_dir(folder).args(["-c", &line, "sh", env!("CARGO_BIN_EXE_hauki"), "run"]).args(flags);
    shell.arg("script.lpc").output().unwrap().into()
}

/// The first line of each program lists what it may end in. `bench/limits.py runaway` times them.
fn runaway_programs_end_clearly(mode: &str) {
    let mut failures = Vec::new();
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/limits/runaway")).unwrap() {
        let path = entry.unwrap().path();
        let (name, source) = (path.file_name().unwrap().to_str().unwrap(), fs::read_to_string(&path).unwrap());
        let endings: Vec<_> = source.lines().next().unwrap().strip_prefix("// Ends in: ").unwrap().split('|').collect();
        let seconds = if endings.iter().any(|ending| ending.starts_with("time limit")) { "0.1" } else { "100" };
        let folder = mudlib(&[(name, &source)]);
        let outcome = hauki(&folder, &["run", mode, "--time-limit", seconds, "--memory-limit", "24", name]);
        let said = if outcome.status == 0 { &outcome.stdout } else { &outcome.stderr };
        if outcome.status != i32::from(endings != ["done"]) || !endings.iter().any(|ending| said.contains(ending)) {
            failures.push(format!("{name}: status {}: {said:.400}", outcome.status));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn runaway_programs_end_clearly_in_the_interpreter() {
    runaway_programs_end_clearly(MODES[0]);
}

#[test]
#[cfg(feature = "jit")]
fn runaway_programs_end_clearly_in_hot_code() {
    runaway_programs_end_clearly(MODES[1]);
}

#[test]
#[cfg(feature = "jit")]
fn runaway_programs_end_clearly_in_native_code() {
    runaway_programs_end_clearly(MODES[2]);
}

#[test]
fn limits_are_checked_on_the_command_line() {
    let folder = mudlib(&[("script.lpc", "void main() { write(1); }")]);
    for (flag, value) in
        [("--memory-limit", "0"), ("--memory-limit", "9000"), ("--time-limit", "0"), ("--time-limit", "x")]
    {
        expect(hauki(&folder, &["run", flag, value, "script.lpc"]), 2, "", &[flag]);
    }
    expect(hauki(&folder, &["run", "--memory-limit", "1", "--time-limit", "1e18", "script.lpc"]), 0, "1", &[]);
}

#[test]
#[cfg(target_os = "linux")]
fn the_memory_limit_follows_the_systems() {
    let source = r#"void main() { mixed *all = ({}); write("up"); while (1) all += ({ allocate_buffer(100000) }); }"#;
    let folder = mudlib(&[("script.lpc", source)]);
    for options in ["-d 200000", "-v 500000"] {
        expect(under_ulimit(options, folder.path(), &[]), 1, "up", &["Out of memory: the limit is"]);
        let outcome = under_ulimit(options, folder.path(), &["--memory-limit", "1000"]);
        expect(outcome, 1, "up", &["warning: the memory limit is", "ulimit"]);
    }
    expect(under_ulimit("-d 6000", folder.path(), &[]), 1, "", &["cannot reserve memory", "ulimit"]);
}

#[test]
fn garbage_and_old_code_do_not_count_against_the_memory_limit() {
    let script = r#"
        void main() {
            for (int i = 0; i < 100000; i++) {
                mapping a = ([ "name" + i: 0.5 ]);
                a["self"] = ({ a, (: sizeof, a :) });
                call_other(this_object(), "function" + i);
            }
            for (int i = 0; i < 400; i++) {
                object hot = load_object("/hot");
                if (i % 2) recompile_object(hot);
                hot->count(i % 40 ? 1 : 5000);
                call_out("main", 10, hot);
                remove_call_out();
                destruct(hot);
            }
            write("done");
        }"#;
    let hot = format!("int count(int n) {{ while (n--); return strlen(file_name() + \"{}\"); }}", "x".repeat(20_000));
    let folder = mudlib(&[("script.lpc", script), ("hot.lpc", &hot)]);
    for mode in MODES.into_iter().chain(["--jit-stress=3"]) {
        expect(hauki(&folder, &["run", mode, "--memory-limit", "4", "script.lpc"]), 0, "done", &[]);
    }
}
