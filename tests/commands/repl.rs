//! `hauki repl`.

use std::fs::{self, File};
use std::io::{Read, Write};

use super::piped;
use crate::{Outcome, command, expect, mudlib};

fn session(input: &str) -> Outcome {
    let counter = "int count = 10; int next() { return ++count; }";
    piped(&mudlib(&[("counter.lpc", counter), ("include/two.h", "#define TWO 2")]), &["repl"], input)
}

#[track_caller]
fn expect_answers(steps: &[(&str, &str)]) {
    let input: String = steps.iter().map(|step| format!("{}\n", step.0)).collect();
    let output: String = steps.iter().filter(|step| !step.1.is_empty()).map(|step| format!("{}\n", step.1)).collect();
    expect(session(&input), 0, &output, &[]);
    expect(session(&format!("\u{feff}{}", input.trim_end().replace('\n', "\r\n"))), 0, &output, &[]);
}

#[test]
fn a_message_to_the_player_is_shown() {
    expect_answers(&[(r#"message("say", "Hello\n", this_player())"#, "Hello")]);
}

#[test]
fn values_are_shown_as_they_are_written() {
    expect_answers(&[
        ("1 + 2", "3"),
        ("_ * 1.5; // A comment", "4.5"),
        (r#""a\"b\n" + "é""#, r#""a\"b\né""#),
        (
            r#"({ 1, ([ "k": ({ }) ]), (: write :), this_object() })"#,
            r#"({ 1, ([ "k": ({ }) ]), (: write :), /repl })"#,
        ),
        (r#"write("no value\n")"#, "no value"),
        (r#"write("unfinished"); 1"#, "unfinished\n1"),
        ("a = ({ 1 }); a[0] = a", "({ ({ ... }) })"),
        ("`${ ({ 1, 2 })[1] } }`", "\"2 }\""),
    ]);
    assert!(session("allocate(10000)").stdout.ends_with("... 9900 more\n})\n"));
}

#[test]
fn declarations_last_and_can_be_replaced() {
    expect_answers(&[
        ("int n = 1, *list = ({ n, 2 }), unset", ""),
        ("int bump() { return ++n; }", ""),
        ("int twice() { bump(); return bump(); } twice()", "3"),
        ("int bump() { return n += 10; }", ""),
        ("twice()", "23"),
        ("word = \"new\"", "\"new\""),
        ("string word = word + \"er\"; word", "\"newer\""),
        ("function f = (: $1 + n :)", ""),
        ("float late = 1", ""),
        ("map(list, f) + ({ late, undefinedp(unset) })", "({ 24, 25, 1.0, 1 })"),
        ("int n; n", "0"),
        ("untyped(x) { return x * 2; }", ""),
        ("class point { int x, y; }", ""),
        ("class point p = new(class point, x: untyped(2))", ""),
        ("p->x", "4"),
        ("#include <two.h>", ""),
        ("inherit \"/counter\"", ""),
        ("next() + TWO", "13"),
        ("count = count + 1; next()", "13"),
    ]);
    expect_answers(&[("int once = write_file(\"/log\", \"x\")", ""), ("1", "1"), ("read_file(\"/log\")", "\"x\"")]);
    expect_answers(&[("int a = 1, *b; void f() { }", ""), (":list", "int a;\nint *b;\nvoid f() { }")]);
}

#[test]
fn an_unfinished_input_goes_on_in_the_next_line() {
    expect_answers(&[
        ("int fact(int n)\n{\n    if (n < 2)\n        return 1;\n\n    return n * fact(n - 1);\n}", ""),
        ("fact(5) +\n1", "121"),
        ("total = 0", "0"),
        ("for (int i = 0; i < 4; i++)\n    if (i % 2) total += i; else total += 10;", ""),
        ("do {\ntotal++;\n}\nwhile (total < 30); total", "30"),
        ("/* )\n*/ @END\n(\nEND", "\"(\\n\""),
        ("#define SUM(a, b) \\\n((a) + (b))", ""),
        ("#if 0\nint SUM;\n#endif", ""),
        ("SUM('(', 1)", "41"),
    ]);
}

#[test]
fn an_error_loses_nothing() {
    let input = "int count = 1\nint f() { return count; }\nint f() { return cuont; } int lost = 5\ncount = 2; count / (count - 2)\n\
                 int 5x\n:nonsense\nf()\nlost\n1 +";
    let complaints = [
        "input3:1:18: error: undefined variable `cuont`; did you mean `count`?\n    1 | int f() { return cuont; } int lost = 5\n",
        "error: Division by zero\n",
        "input5:1:5: error: syntax error",
        "no command `:nonsense`",
        "undefined variable `lost`",
        "input8:1:4: error",
        "6 inputs failed",
    ];
    expect(session(input), 1, "2\n", &complaints);
    expect(session("int f() { return 1; }\ndestruct(this_object())\nf()\nshutdown(7)\n2"), 7, "1\n", &[]);
}

#[test]
fn timers_run_between_inputs_and_while_waiting() {
    expect_answers(&[
        ("void say(string text) { write(text + \"\\n\"); }", ""),
        ("{ call_out(\"say\", 0, \"now\"); }", "now"),
        ("{ call_out((: say(\"later\") :), 0.01); }\n:wait", "later"),
        ("int late = await call_out(0.01) + 1; late", "1"),
        ("{ call_out(\"say\", 1000, \"never\"); }\n:wait 0.01\n:quit\n1", ""),
    ]);
}

#[test]
fn a_config_brings_the_games_simul_efuns_and_headers() {
    let folder = mudlib(&[
        (
            "config",
            "name : G\nmudlib directory : lib\nmaster file : /m\nsimulated efun file : /s\nglobal include file : \"/g.h\"",
        ),
        ("lib/m.c", "string creator_file(string file) { return \"root\"; }"),
        ("lib/s.c", "void shout_it(string text) { write(upper_case(text)); }"),
        ("lib/g.h", "#define WORD \"hi\""),
    ]);
    expect(piped(&folder, &["repl", "--config", "config"], "shout_it(WORD)"), 0, "HI", &[]);
}

/// The user's side of a terminal.
struct Terminal {
    line: File,
    unread: String,
}

impl Terminal {
    /// Waits for a prompt, types, and waits for an answer.
    fn ask(&mut self, keys: &str, answer: &str) {
        self.until("> ");
        self.line.write_all(keys.as_bytes()).unwrap();
        self.until(answer);
    }

    fn until(&mut self, wanted: &str) {
        while !self.unread.contains(wanted) {
            let mut bytes = [0; 4096];
            let count = self.line.read(&mut bytes).unwrap_or_else(|_| panic!("no {wanted:?} in {:?}", self.unread));
            self.unread += &String::from_utf8_lossy(&bytes[..count]);
        }
        self.unread = self.unread.split_once(wanted).unwrap().1.to_owned();
    }
}

#[test]
fn a_terminal_has_completion_history_and_a_way_out_of_an_endless_loop() {
    let folder = mudlib(&[]);
    let start = || {
        let size = nix::pty::Winsize { ws_row: 24, ws_col: 80, ws_xpixel: 0, ws_ypixel: 0 };
        let nix::pty::OpenptyResult { master, slave } = nix::pty::openpty(&size, None).unwrap();
        let mut repl = command(&folder, &["repl"]);
        repl.env("XDG_STATE_HOME", folder.path()).env("TERM", "xterm");
        repl.stdin(slave.try_clone().unwrap()).stdout(slave.try_clone().unwrap()).stderr(slave);
        (repl.spawn().unwrap(), Terminal { line: master.into(), unread: String::new() })
    };
    let (mut repl, mut terminal) = start();
    terminal.ask("int answer_to_it = 6 *\r7; answer_to_it\r", "42\r\n");
    terminal.ask("write(\"go\" + \"ing\\n\"); while (1);\r", "going\r\n");
    nix::sys::signal::kill(nix::unistd::Pid::from_raw(repl.id() as i32), nix::sys::signal::SIGINT).unwrap();
    terminal.until("Interrupted");
    terminal.ask("answer_t\t + 1\r", "43\r\n");
    terminal.ask("write(1 + 2 + \"rd\")\r", "3rd\r\n");
    terminal.ask("upper_ca\t(\"x\")\r", "\"X\"\r\n");
    terminal.ask("\x04", "");
    assert!(repl.wait().unwrap().success());
    assert!(fs::read_to_string(folder.path().join("hauki/history")).unwrap().contains("answer_to_it + 1"));

    let (mut repl, mut terminal) = start();
    terminal.ask("\x1b[A\r", "\"X\"\r\n");
    terminal.ask("\x04", "");
    assert!(repl.wait().unwrap().success());
}
