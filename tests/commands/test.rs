//! `hauki test`, `assert` and `assert_equal`.

use crate::{MODES, expect, hauki, mudlib, on_script};

const PASSING: &str = r#"
    int count = 5;
    void create() { count++; }
    void test_first() { assert_equal(++count, 7); write("unseen"); }
    private int test_second(void) { return ++count == 7; }
    void test_helper(int x) { error("This is no test."); }
    void test_later() { call_out((: assert(count == 8) :), 600); call_out((: count += 2 :), 60); }"#;

#[test]
fn each_test_has_a_fresh_object_and_other_files_are_not_loaded() {
    let folder = mudlib(&[("my tests/a.lpc", PASSING), ("other.c", "void create() { error(\"Loaded.\"); }")]);
    for mode in MODES {
        let outcome = hauki(&folder, &["test", mode]);
        let lines = ["first", "second", "later"].map(|name| format!("ok   my tests/a.lpc: test_{name}\n")).concat();
        assert!(outcome.status == 0 && outcome.stdout.starts_with(&(lines + "\n3 tests passed in ")), "{outcome:?}");
    }
    let chosen = hauki(&folder, &["test", "my tests/a.lpc", "-k", "fir", "--show-output"]).stdout;
    assert!(chosen.contains("test_first\n     | unseen\n") && chosen.contains("1 test passed"), "{chosen}");
    expect(hauki(&folder, &["test", "-k", "none"]), 1, "", &["no test has `none`"]);
    expect(hauki(&folder, &["test", "other.c"]), 1, "", &["no file has a function like"]);
}

#[test]
fn a_failure_shows_its_values_lines_and_output() {
    let source = "void check(mixed x) {\r\n\tassert_equal(x, ([ \"a\": ({ 1, 2 }) ]), \"the loot\");\r\n}\r\n\
                  void test_loot() {\r\n    write(\"dropped\\n\");\r\n    check(([ \"a\": ({ 1, \"2\" }) ]));\r\n}";
    let shown = r#"FAIL script.lpc: test_loot
     Assertion failed: the loot
       actual:   ([ "a": ({ 1, "2" }) ])
       expected: ([ "a": ({ 1, 2 }) ])
       at ["a"][1]: "2", not 2
     in check() at script.lpc:2
         assert_equal(x, ([ "a": ({ 1, 2 }) ]), "the loot");
     in test_loot() at script.lpc:6
         check(([ "a": ({ 1, "2" }) ]));
     | dropped

"#;
    expect(on_script(source, &["test"]), 1, shown, &["1 of 1 test failed"]);
}

#[test]
fn no_failure_keeps_the_other_tests_from_running() {
    let source = r#"
        void again() { call_out("again", 0); }
        void test_loop() { while (1); }
        void test_chain() { again(); }
        void test_stop() { shutdown(0); }
        int test_verdict() { return 1 == 2; }
        void test_timer() { call_out((: assert(0, "late") :), 5); }
        async void test_async() { await call_out(100); assert(0, "awaited"); }
        async void test_stuck() { await promise_create(); }
        void test_recursion() { test_recursion(); }
        void test_gone() { destruct(this_object()); }"#;
    let folder = mudlib(&[("a.c", "void test_broken() { nonsense(); }"), ("b.c", source)]);
    let outcome = hauki(&folder, &["test", "--eval-limit=0.5"]);
    for part in [
        "FAIL a.c\n",
        "undefined function `nonsense`",
        "test_loop\n     Too long evaluation",
        "FAIL b.c: test_chain\n",
        "test_stop\n     shut down",
        "test_verdict\n     The test returned 0",
        "test_timer\n     Assertion failed: late",
        "test_async\n     Assertion failed: awaited",
        "nothing is left to settle",
        "more calls",
        "ok   b.c: test_gone",
    ] {
        assert!(outcome.stdout.contains(part), "no {part:?} in {}", outcome.stdout);
    }
    assert_eq!((outcome.status, outcome.stderr.as_str()), (1, "error: 9 of 10 tests failed\n"));
}
