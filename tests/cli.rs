//! The `hauki` command: its output, messages and statuses.

mod booting;
mod commands;
mod limits;

use std::fs;
use std::io::Read;
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

const MODES: [&str; 3] = ["--jit=off", "--jit=on", "--jit=always"];
const HELLO: &str = r#"void main() { write("Hello"); }"#;

#[derive(Debug)]
struct Outcome {
    status: i32,
    stdout: String,
    stderr: String,
}

impl From<Output> for Outcome {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { status: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

fn mudlib(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

fn command(folder: &impl AsRef<Path>, args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_hauki"));
    command.current_dir(folder).args(args);
    command
}

fn hauki(folder: &impl AsRef<Path>, args: &[&str]) -> Outcome {
    command(folder, args).output().unwrap().into()
}

fn on_script(source: &str, args: &[&str]) -> Outcome {
    hauki(&mudlib(&[("script.lpc", source)]), &[args, &["script.lpc"]].concat())
}

#[track_caller]
fn expect(outcome: Outcome, status: i32, stdout: &str, complaints: &[&str]) {
    assert_eq!((outcome.status, outcome.stdout.as_str()), (status, stdout), "{outcome:?}");
    assert_eq!(outcome.stderr.is_empty(), complaints.is_empty(), "{outcome:?}");
    for complaint in complaints {
        assert!(outcome.stderr.contains(complaint), "no {complaint:?} in {}", outcome.stderr);
    }
}

#[track_caller]
fn expect_in_every_mode(source: &str, status: i32, stdout: &str, complaints: &[&str]) {
    for mode in MODES {
        expect(on_script(source, &["run", mode]), status, stdout, complaints);
    }
}

#[test]
fn a_script_prints_and_succeeds() {
    expect_in_every_mode(HELLO, 0, "Hello", &[]);
    expect(hauki(&mudlib(&[("old.c", HELLO)]), &["run", "old.c"]), 0, "Hello", &[]);
    expect(on_script(&format!("\u{feff}// Saved elsewhere.\r\n\t{HELLO}"), &["run"]), 0, "Hello", &[]);
}

#[test]
fn runaway_recursion_is_an_error() {
    let direct = "int down(int n) { return down(n + 1) + 1; }\nvoid main() { down(0); }";
    expect_in_every_mode(direct, 1, "", &["Too deep recursion", "down() at /script.lpc:1", "main() at /script.lpc:2"]);
    let through_create = "void create() { new(\"/script\"); }\nvoid main() { }";
    expect_in_every_mode(through_create, 1, "", &["Too deep recursion", "create() at /script.lpc:1"]);
}

#[test]
fn an_uncaught_error_is_shown_once_with_its_trace_after_the_output() {
    let source =
        "int ratio(int a, int b) {\n    return a / b;\n}\nvoid main() {\n    write(\"before\");\n    ratio(1, 0);\n}";
    for mode in MODES {
        let outcome = on_script(source, &["run", mode]);
        assert_eq!(outcome.stderr.matches("Division by zero").count(), 1, "{outcome:?}");
        expect(outcome, 1, "before", &["in ratio() at /script.lpc:2\n    in main() at /script.lpc:6\n"]);
    }
}

#[test]
fn a_bad_index_is_an_error() {
    let source = "void main() { int *a = ({ 1 }), i = 5; write(a[i]); }";
    expect_in_every_mode(source, 1, "", &["index out of bounds", "/script.lpc:1"]);
}

#[test]
fn an_uncaught_throw_is_an_error() {
    expect_in_every_mode("void main() { throw(3); }", 1, "", &["no catch", "/script.lpc:1"]);
}

#[test]
fn a_syntax_error_shows_its_place() {
    let source = "void main() {\n    int x = ;\n}\n";
    let complaints = ["/script.lpc:2:13: error", "    2 |     int x = ;\n      |             ^"];
    expect_in_every_mode(source, 1, "", &complaints);
    expect(on_script(source, &["ast"]), 1, "", &complaints);
    expect(on_script(source, &["disasm"]), 1, "", &complaints);
}

#[test]
fn a_missing_file_or_main_is_an_error() {
    for args in MODES.map(|mode| vec!["run", mode]).into_iter().chain([vec!["ast"], vec!["disasm"]]) {
        expect(hauki(&mudlib(&[]), &[&args[..], &["gone.lpc"]].concat()), 1, "", &["cannot open gone.lpc"]);
    }
    expect_in_every_mode("void other() { }", 1, "", &["cannot find main() in /script.lpc"]);
    expect_in_every_mode("#include \"gone.h\"\nvoid main() { }", 1, "", &["/script.lpc:1", "gone.h"]);
    expect_in_every_mode("inherit \"/gone\";\nvoid main() { }", 1, "", &["'/gone' does not exist"]);
}

#[test]
fn wrong_usage_has_status_2() {
    let folder = mudlib(&[("script.lpc", HELLO), ("notes.txt", HELLO), ("lib/other.lpc", HELLO)]);
    for (args, complaint) in [
        (&[][..], "Usage"),
        (&["walk"], "walk"),
        (&["run"], "<FILE>"),
        (&["run", "--jit=maybe", "script.lpc"], "off, on, always"),
        (&["run", "--eval-limit=0", "script.lpc"], "a positive number"),
        (&["run", "--jit=off", "--jit-stress=1", "script.lpc"], "cannot be used with"),
        (&["run", "notes.txt"], "not a .lpc or .c file"),
        (&["run", "--root", "lib", "script.lpc"], "not inside the root"),
    ] {
        expect(hauki(&folder, args), 2, "", &[complaint]);
    }
}

#[test]
fn the_root_is_the_scripts_folder_unless_given() {
    let script = "#include <where.h>\nvoid main() { write(WHERE + file_name()); }";
    let folder = mudlib(&[
        ("a/s.lpc", script),
        ("a/where.h", "#define WHERE \"a\""),
        ("include/where.h", "#define WHERE \"top\""),
    ]);
    expect(hauki(&folder, &["run", "a/s.lpc"]), 0, "a/s", &[]);
    expect(hauki(&folder, &["run", "--root=.", "a/s.lpc"]), 0, "top/a/s", &[]);
}

#[test]
fn timers_run_after_main_in_real_time() {
    let started = Instant::now();
    expect(on_script(r#"void main() { call_out((: write("b") :), 0.05); write("a"); }"#, &["run"]), 0, "ab", &[]);
    assert!(started.elapsed() >= Duration::from_millis(50));
    let failing = r#"void main() { call_out((: error("Late.") :), 0); call_out((: write("never") :), 0); }"#;
    expect_in_every_mode(failing, 1, "", &["Late."]);
}

#[test]
fn shutdown_sets_the_status_and_cannot_be_caught() {
    expect_in_every_mode(r#"void main() { write("a"); catch(shutdown(3)); write("b"); }"#, 3, "a", &[]);
}

#[test]
fn an_endless_loop_ends_at_the_eval_limit() {
    for mode in MODES {
        let outcome = on_script("void main() { while (1) catch { while (1); }; }", &["run", mode, "--eval-limit=0.02"]);
        expect(outcome, 1, "", &["Too long evaluation"]);
    }
}

#[test]
fn a_closed_pipe_ends_the_program_quietly() {
    let folder = mudlib(&[("yes.lpc", r#"void main() { while (1) catch(write("y\n")); }"#)]);
    let mut child =
        command(&folder, &["run", "yes.lpc"]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 2]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), vec![]));
}

#[test]
fn output_and_diagnostics_keep_their_order() {
    let folder = mudlib(&[("s.lpc", r#"void main() { write("1\n"); debug_message("2"); write("3\n"); error("4"); }"#)]);
    let both = fs::File::create(folder.path().join("both")).unwrap();
    command(&folder, &["run", "s.lpc"]).stdout(both.try_clone().unwrap()).stderr(both).status().unwrap();
    assert!(fs::read_to_string(folder.path().join("both")).unwrap().starts_with("1\n2\n3\nerror: 4\n"));
}

/// `twice` gets hot on ints, and is then given a string.
#[cfg(feature = "jit")]
const RETYPED: &str = r#"
    mixed twice(mixed x) { return x + x; }
    void main() { for (int i = 0; i < 200; i++) twice(i); write(twice("ab")); }"#;

#[test]
#[cfg(feature = "jit")]
fn stats_name_what_was_compiled_and_why_code_left() {
    let stats = ["  /script.lpc main()", "  /script.lpc twice()", "compile time", "side exits: "];
    expect(on_script(RETYPED, &["run", "--stats", "--jit=always"]), 0, "abab", &stats);
    expect(
        on_script(RETYPED, &["run", "--stats", "--jit-stress=3"]),
        0,
        "abab",
        &["\n  type: ", " in twice() at /script.lpc:2, type: A value had"],
    );
    expect(on_script(RETYPED, &["run", "--stats", "--jit=off"]), 0, "abab", &["compiled: 0 ", "side exits: 0\n"]);
}

#[test]
#[cfg(feature = "jit")]
fn disasm_shows_the_stages_that_are_asked_for() {
    let headings = |args: &[&str]| {
        let outcome = on_script(RETYPED, &[&["disasm"], args].concat());
        assert_eq!(outcome.status, 0, "{outcome:?}");
        outcome.stdout.lines().filter_map(|line| Some(line.split_once(", slot ")?.0.to_owned())).collect::<Vec<_>>()
    };
    assert!(headings(&[]).is_empty());
    assert_eq!(headings(&["--ssa"]), ["SSA of twice", "SSA of main"]);
    assert_eq!(headings(&["--clif", "--x86", "--function", "twice"]), ["CLIF of twice", "x86-64 of twice"]);
}

#[test]
#[cfg(feature = "jit")]
fn a_warm_disassembly_guards_the_types_that_a_silent_run_saw() {
    let source = r#"mixed twice(mixed x) { return x + x; } void main() { write("" + twice(21)); }"#;
    let [cold, warm] = [&[][..], &["--warm"]]
        .map(|args| on_script(source, &[&["disasm", "--ssa", "--function=twice"], args].concat()).stdout);
    assert!(warm.contains("exit type") && !cold.contains("exit type") && !warm.starts_with("42"), "{cold}\n{warm}");
}

#[test]
#[cfg(not(feature = "jit"))]
fn a_build_without_the_jit_says_so() {
    expect(on_script(HELLO, &["run", "--stats"]), 0, "Hello", &["no JIT"]);
}

#[test]
fn disassembling_a_function_that_is_not_there_is_an_error() {
    expect(on_script(HELLO, &["disasm", "--ssa", "--function", "mian"]), 1, "", &["cannot find mian() in /"]);
}

#[test]
fn a_missing_parent_is_shown_where_it_is_named() {
    let run = on_script("\ninherit \"/nowhere\";\nvoid main() {}", &["run"]);
    expect(run, 1, "", &[":2:9: error: cannot find the inherited file `/nowhere`", "does not exist"]);
}

/// Whether `actual` has all that `shape` has.
fn has_shape(actual: &Value, shape: &Value) -> bool {
    match (actual, shape) {
        (_, Value::Object(keys)) => keys.iter().all(|(key, shape)| has_shape(&actual[key], shape)),
        (Value::Array(items), Value::Array(shapes)) => {
            items.len() == shapes.len() && items.iter().zip(shapes).all(|(item, shape)| has_shape(item, shape))
        }
        _ => actual == shape,
    }
}

#[test]
fn ast_prints_typed_nodes() {
    let outcome = on_script(HELLO, &["ast"]);
    let shape = json!({"type": "Program", "body": [{"type": "FunctionDeclaration", "name": "main", "body": [
        {"type": "ExpressionStatement", "expression": {"type": "CallExpression",
            "callee": {"type": "Identifier", "name": "write"},
            "arguments": [{"type": "Literal", "value": "Hello", "datatype": "string"}]}}]}]});
    assert!(has_shape(&serde_json::from_str(&outcome.stdout).unwrap(), &shape), "{outcome:?}");
}

#[test]
fn disasm_names_opcodes_and_syscalls_and_runs_nothing() {
    let parent = r#"mapping m = ([ ]); void create() { write_file("/ran", "!"); }"#;
    let script = r#"inherit "/parent"; void hit(int n) { } void main() { m["k"] = (: hit, 50 :); evaluate(m["k"]); write("Hello"); }"#;
    let folder = mudlib(&[("parent.lpc", parent), ("script.lpc", script)]);
    let outcome = hauki(&folder, &["disasm", "script.lpc"]);
    for name in [
        "VTable",
        "\"Hello\"",
        "LOAD_VAR",
        "STORE_VAR",
        "SYS_MAP_SET",
        "SYS_CLOSURE_ALLOC",
        "ECALL_CLOSURE",
        "SYS_WRITE",
    ] {
        assert!(outcome.stdout.contains(name), "no {name} in {outcome:?}");
    }
    assert!(!folder.path().join("ran").exists());
}

#[test]
fn the_example_prints_what_its_readme_shows() {
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/monster");
    let readme = fs::read_to_string(example.join("README.md")).unwrap();
    let shown = readme.split_once("main.lpc\n").and_then(|(_, rest)| rest.split_once("```")).unwrap().0;
    for mode in MODES {
        expect(hauki(&example, &["run", mode, "main.lpc"]), 0, shown, &[]);
    }
}
