//! `--profile` and `--perf-map`.

use std::fs;

use crate::{MODES, expect, hauki, mudlib};

/// `mix` is small enough to be inlined, and has no loop or call in which to be noticed. It runs for a fifth of a
/// second of CPU time, which is some 200 samples however busy the computer is.
const BUSY: &str = r#"
    int mix(int n, int m) { return ((n * n + 7) % m * n + 11) % (m + 2) * n % (m + 4); }
    int stir(int n) { int sum; for (int i = 0; i < 20000; i++) sum += mix(i, n); return sum; }
    int used() { return rusage()["utime"]; }
    void main() { for (int start = used(); used() < start + 200;) map(({ 1009 }), (: stir($1) :)); }"#;

#[test]
fn a_profile_has_the_stacks_of_every_tier() {
    for mode in MODES {
        let folder = mudlib(&[("busy.lpc", BUSY)]);
        expect(hauki(&folder, &["run", mode, "--profile", "out.folded", "busy.lpc"]), 0, "", &[]);
        let folded = fs::read_to_string(folder.path().join("out.folded")).unwrap();
        let whole = "main() /busy.lpc;map();(: :) /busy.lpc:5;stir() /busy.lpc;mix() /busy.lpc ";
        assert!(folded.lines().any(|line| line.starts_with(whole)), "{mode}: {folded}");
        assert!(folded.lines().all(|line| line.starts_with("main() ")), "{mode}: {folded}");
    }
}

#[test]
fn a_game_is_drawn_when_it_ends_and_names_stay_text() {
    let master =
        r#"string creator_file(string f) { return "r"; } void flag(string f) { "/<a>&b"->main(); shutdown(3); }"#;
    let config = "name : G\nmudlib directory : .\nmaster file : /master";
    let folder = mudlib(&[("config", config), ("master.c", master), ("<a>&b.c", BUSY)]);
    assert_eq!(hauki(&folder, &["serve", "config", "-fgo", "--profile=out.svg"]).status, 3);
    let picture = fs::read_to_string(folder.path().join("out.svg")).unwrap();
    assert!(picture.contains("<title>mix() /&lt;a&gt;&amp;b.c (") && picture.trim_end().ends_with("</svg>"));
}

#[test]
fn a_profile_that_cannot_be_written_is_refused_before_the_run() {
    let folder = mudlib(&[("a.lpc", crate::HELLO)]);
    expect(hauki(&folder, &["run", "--profile", "a.lpc", "a.lpc"]), 2, "", &["ends in .svg"]);
    expect(hauki(&folder, &["run", "--profile", "gone/a.svg", "a.lpc"]), 1, "", &["cannot write gone/a.svg"]);
}

#[test]
#[cfg(feature = "jit")]
fn a_perf_map_names_each_piece_of_code() {
    let folder = mudlib(&[("a.lpc", "void f() { } void main() { f(); }")]);
    let mut child = crate::command(&folder, &["run", "--jit=always", "--perf-map", "a.lpc"]).spawn().unwrap();
    assert!(child.wait().unwrap().success());
    let path = format!("/tmp/perf-{}.map", child.id());
    let map = fs::read_to_string(&path).unwrap();
    fs::remove_file(path).unwrap();
    let name = |line: &str| {
        let [address, size, name] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
        assert!([address, size].iter().all(|number| u64::from_str_radix(number, 16).unwrap() > 0));
        name.to_owned()
    };
    assert_eq!(map.lines().map(name).collect::<Vec<_>>(), ["/a.lpc main()", "/a.lpc f()"]);
}
