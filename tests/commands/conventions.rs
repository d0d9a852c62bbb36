//! Help, completions, colour, arguments, standard input, `#!` and closed pipes.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use super::piped;
use crate::{HELLO, Outcome, command, expect, hauki, mudlib, on_script};

const COMMANDS: [&str; 9] = ["run", "repl", "new", "serve", "check", "test", "ast", "disasm", "completions"];
const ECHO: &str = r#"void main(string *args) { write(implode(args, "|")); }"#;

#[test]
fn each_command_has_help_with_examples() {
    let folder = mudlib(&[]);
    let overview = hauki(&folder, &["--help"]).stdout;
    for name in COMMANDS {
        let help = hauki(&folder, &[name, "--help"]);
        let examples = help.stdout.split_once("Examples:").unwrap_or_else(|| panic!("{help:?}")).1;
        assert!(examples.contains(&format!("hauki {name}")) && overview.contains(&format!("\n  {name} ")), "{name}");
    }
    expect(hauki(&folder, &["--version"]), 0, concat!("hauki ", env!("CARGO_PKG_VERSION"), "\n"), &[]);
}

#[test]
fn completions_know_the_options_of_each_command() {
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        let script = hauki(&mudlib(&[]), &["completions", shell]).stdout;
        assert!(["perf-map", "show-output", "local-options"].iter().all(|flag| script.contains(flag)), "{shell}");
    }
}

#[test]
fn there_is_colour_only_where_it_is_wanted() {
    let folder = mudlib(&[("bad.c", "int x = y;")]);
    let is_coloured = |variables: &[&str]| {
        let mut check = command(&folder, &["check", "bad.c"]);
        check.env_remove("NO_COLOR").env_remove("CLICOLOR_FORCE").envs(variables.iter().map(|name| (name, "1")));
        let Outcome { stdout, stderr, .. } = check.output().unwrap().into();
        [stdout, stderr].map(|text| text.contains('\x1b'))
    };
    assert_eq!(is_coloured(&[]), [false; 2]);
    assert_eq!(is_coloured(&["CLICOLOR_FORCE"]), [true; 2]);
    assert_eq!(is_coloured(&["CLICOLOR_FORCE", "NO_COLOR"]), [false; 2]);
}

#[test]
fn main_gets_the_arguments() {
    let folder = mudlib(&[("echo.lpc", ECHO), ("hello.lpc", HELLO), ("rest.lpc", &ECHO.replace("args)", "args...)"))]);
    for (args, output) in [
        (&["run", "echo.lpc"][..], ""),
        (&["run", "echo.lpc", "a b", "é", "", "-n", "--jit=off"], "a b|é||-n|--jit=off"),
        (&["run", "echo.lpc", "--jit=off", "--verbose"], "--verbose"),
        (&["run", "echo.lpc", "--", "--stats"], "--stats"),
        (&["echo.lpc", "--help"], "--help"),
        (&["run", "rest.lpc", "a", "b"], "a|b"),
    ] {
        expect(hauki(&folder, args), 0, output, &[]);
    }
    expect(hauki(&folder, &["run", "hello.lpc", "--stast"]), 1, "", &["main() takes no arguments", "--stast"]);
}

#[test]
fn a_script_reads_standard_input_by_lines() {
    let source =
        r#"void main() { string line; while (line = read_line()) write("<" + line + ">"); write(read_line()); }"#;
    let folder = mudlib(&[("lines.lpc", source)]);
    expect(piped(&folder, &["run", "lines.lpc"], "\u{feff}a\r\n\nb c\né"), 0, "<a><><b c><é>0", &[]);
    expect(piped(&folder, &["run", "lines.lpc"], ""), 0, "0", &[]);
    expect(piped(&folder, &["run", "lines.lpc"], b"a\n\xff\n"), 1, "<a>", &["standard input", "line 2", "UTF-8"]);
}

#[test]
fn a_programs_own_function_wins_over_an_efun_that_fluffos_lacks() {
    let source = r#"
        void main() { function assert = (: "b" :); write(read_line(1, 2) + assert()); }
        string read_line(int x, int y) { return "a"; }"#;
    expect(on_script(source, &["run"]), 0, "ab", &[]);
}

#[test]
fn a_script_can_be_a_command() {
    let hauki_path = env!("CARGO_BIN_EXE_hauki");
    let folder = mudlib(&[("my tools/echo", &format!("#!{hauki_path}\n{ECHO}")), ("OLD.LPC", HELLO)]);
    fs::set_permissions(folder.path().join("my tools/echo"), Permissions::from_mode(0o755)).unwrap();
    // A child of another test may have the new file open for a moment, which the system refuses to run.
    let run = || Command::new(folder.path().join("my tools/echo")).args(["--jit", "b"]).output().ok();
    expect(std::iter::repeat_with(run).take(100_000).flatten().next().unwrap().into(), 0, "--jit|b", &[]);
    expect(hauki(&folder, &["run", "OLD.LPC"]), 0, "Hello", &[]);
    expect(on_script("#!/usr/bin/env hauki\r\nint x = y;", &["run"]), 1, "", &["script.lpc:2:9"]);
}

#[test]
fn every_command_ends_quietly_at_a_closed_pipe() {
    let folder = mudlib(&[("a.lpc", "void test_a() { } void main() { }"), ("bad.c", "int x = y;"), ("input", "1")]);
    for args in [&["check"][..], &["test"], &["repl"], &["ast", "a.lpc"], &["disasm", "a.lpc"], &["completions", "zsh"]]
    {
        let (_, writer) = std::io::pipe().unwrap();
        let input = fs::File::open(folder.path().join("input")).unwrap();
        let outcome: Outcome = command(&folder, args).stdin(input).stdout(writer).output().unwrap().into();
        assert!(!outcome.stderr.contains("pipe") && outcome.status <= 1, "{outcome:?}");
    }
}
