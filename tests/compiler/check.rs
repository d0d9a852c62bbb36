//! `hauki check`.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

/// The status, standard output and standard error of a check in a folder with these files.
fn check(files: &[(&str, &str)], args: &[&str]) -> (i32, String, String) {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let output =
        Command::new(env!("CARGO_BIN_EXE_hauki")).current_dir(&folder).arg("check").args(args).output().unwrap();
    assert!(!folder.path().join("lib/ran").exists(), "LPC has run");
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

const CONFIG: &str = "name : Test\nmudlib directory : lib\nlog directory : /\ninclude directories : /sys\n\
                      master file : /master\nsimulated efun file : /simul\nglobal include file : <all.h>\n";

const GAME: [(&str, &str); 7] = [
    ("config", CONFIG),
    ("lib/sys/all.h", "#define ROOM \"/std/room\"\n#define TWICE 1\n#define TWICE 2\n"),
    ("lib/master.c", "void create() { write_file(\"/ran\", \"\"); }"),
    ("lib/simul.c", "int ran = write_file(\"/ran\", \"\"); string title() { return MUD_NAME; }"),
    ("lib/std/room.c", "mapping exits; string short() { return title(); }"),
    ("lib/my rooms/hall.lpc", "inherit ROOM; int f() { return sizeof(exits); }"),
    ("lib/.old/hall.c", "not LPC"),
];

#[test]
fn a_whole_mudlib_is_checked_and_a_header_warns_once() {
    let (status, stdout, stderr) = check(&GAME, &["--config", "config"]);
    assert_eq!((status, stderr.as_str()), (0, "4 files checked: no errors, 1 warning\n"));
    assert_eq!(stdout.matches("lib/sys/all.h:3:1: warning: the macro `TWICE` is redefined").count(), 1, "{stdout}");
}

#[test]
fn errors_have_their_place_their_chain_and_a_suggestion() {
    let broken = [("lib/cave.c", "inherit ROOM;\n#include \"cave.h\"\n"), ("lib/cave.h", "int f() { return exist; }")];
    let (status, stdout, stderr) =
        check(&[&GAME[..], &broken].concat(), &["lib/cave.c", "--config", "config", "--json"]);
    assert_eq!((status, stderr.as_str()), (1, "error: 1 of 1 file failed to compile: 1 error, 1 warning\n"));
    let expected = json!({
        "severity": "error", "file": "lib/cave.h", "line": 1, "column": 18, "message": "undefined variable `exist`",
        "suggestion": "exits", "included_from": [{"file": "lib/cave.c", "line": 2}],
    });
    assert_eq!(serde_json::from_str::<Value>(stdout.lines().last().unwrap()).unwrap(), expected);
}

#[test]
fn broken_missing_and_circular_parents_are_named() {
    let files = [
        ("a.c", "inherit \"/b\";"),
        ("b.c", "inherit \"/a\";"),
        ("bad.c", "int x = ;"),
        ("heir.c", "inherit \"/bad\";"),
        ("orphan.c", "inherit \"/gone\";"),
    ];
    let (status, stdout, stderr) = check(&files, &["."]);
    assert!(status == 1 && stderr.contains("5 of 5 files failed"), "{stderr}");
    for expected in [
        "it inherits itself",
        "bad.c:1:9: error: syntax error",
        "heir.c:1:9: error: cannot inherit `/bad`: it has errors",
        "orphan.c:1:9: error: cannot inherit `/gone`: there is no such file",
    ] {
        assert_eq!(stdout.matches(expected).count(), 1, "{expected}\n{stdout}");
    }
}

#[test]
fn broken_simul_efuns_hide_the_errors_that_follow_from_them() {
    let (status, stdout, _) = check(&[&GAME[..], &[("lib/simul.c", "int x = y;")]].concat(), &["--config", "config"]);
    assert_eq!((status, stdout.matches("error:").count()), (1, 2), "{stdout}");
}

#[test]
fn files_need_no_config() {
    let files =
        [("a/x.c", "#include <x.h>\nint n = X + Y;"), ("a/sys/x.h", "#define X 1"), ("y.lpc", ""), ("z.txt", "")];
    let (status, stdout, stderr) = check(&files, &["a/x.c", "y.lpc", "a", "-I", "/sys", "-DY=2"]);
    assert_eq!((status, stdout.as_str(), stderr.as_str()), (0, "", "2 files checked: no errors, 0 warnings\n"));
    for (args, expected) in
        [(&["gone.c"][..], 1), (&["a/sys"], 1), (&["z.txt"], 2), (&[], 1), (&["y.lpc", "--root=a"], 2)]
    {
        assert_eq!(check(&files, args).0, expected, "{args:?}");
    }
}

#[test]
fn misspelled_keywords_and_files_get_suggestions() {
    let files = [
        ("type.c", "strng name;"),
        ("statement.c", "int f() { retrun 1; }"),
        ("include/rooms.h", ""),
        ("header.c", "#include <Rooms.h>"),
        ("std/monster.lpc", ""),
        ("heir.c", "inherit \"/std/monstr\";"),
    ];
    let stdout = check(&files, &[]).1;
    for suggestion in ["string", "return", "rooms.h", "/std/monster"] {
        assert!(stdout.contains(&format!("; did you mean `{suggestion}`?")), "{stdout}");
    }
}

#[test]
fn locals_that_nothing_names_are_warned_of() {
    let source = "int f(int parameter) {
        int never, set, first = 1, captured;
        set = 2;
        foreach (int each in ({})) { int inner; }
        for (int turn; ;) return evaluate((: $(captured) :));
    }";
    let quiet = format!("#pragma no_warnings\n{source}");
    let (status, stdout, _) = check(&[("loud.c", source), ("quiet.c", &quiet)], &["."]);
    let warnings = stdout.lines().filter(|line| line.contains("is never used"));
    let mut names: Vec<_> = warnings.filter_map(|line| line.split('`').nth(1)).collect();
    names.sort_unstable();
    assert_eq!((status, names), (0, vec!["first", "inner", "never"]), "{stdout}");
}
