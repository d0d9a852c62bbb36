//! Files, saves and databases under a game's settings and master.

use std::time::Duration;

use hauki::config::{Config, Int, Text};
use hauki::{Error, Options};
use tempfile::TempDir;

use super::vm_with;

fn rooted(root: &TempDir, config: Config) -> Options {
    Options { root: Some(root.path().into()), ..Options::for_game(config) }
}

/// What a `main()` with this body prints under these settings.
fn printed(settings: &[(Int, i64)], globals: &str, body: &str) -> String {
    let (root, mut config) = (tempfile::tempdir().unwrap(), Config::default());
    settings.iter().for_each(|&(key, value)| config.set_int(key, value));
    let script = format!("{globals} void put(mixed x) {{ write(save_variable(x) + \" \"); }} void main() {{ {body} }}");
    let (mut vm, output) = vm_with(&[("/s.lpc", &script)], rooted(&root, config));
    vm.run("/s").unwrap();
    output.text().trim_end().to_owned()
}

#[test]
fn explode_follows_the_config() {
    let body = r#"put(explode("--a--", "-"));"#;
    assert_eq!(printed(&[], "", body), r#"({"","a","",})"#);
    assert_eq!(printed(&[(Int::SaneExplode, 0)], "", body), r#"({"a","",})"#);
    assert_eq!(printed(&[(Int::ReversibleExplode, 1)], "", body), r#"({"","","a","","",})"#);
    assert_eq!(printed(&[(Int::MaxArraySize, 2)], "", r#"put(explode("a b c d", " "));"#), r#"({"a","b",})"#);
}

#[test]
fn transfers_keep_to_the_limits() {
    let settings = [(Int::MaxReadFileSize, 5), (Int::MaxByteTransfer, 3), (Int::MaxBitfieldBits, 6)];
    let body = r#"write_file("/f", "abcdé\n" + repeat_string("filler\n", 5000) + "end");
        put(read_file("/f")); put(read_file("/f", 5002)); put(read_bytes("/f", 0, 3));
        put(!catch(read_bytes("/f", 0, 4))); put(write_bytes("/f", 0, "1234"));
        put(set_bit("", 6)); put(!catch(set_bit("", 7))); async_read("/f", (: put :));"#;
    assert_eq!(printed(&settings, "", body), r#""abcd" "end" "abc" 0 0 " !" 0 -1"#);
}

#[test]
fn saves_and_copies_may_outgrow_a_string_or_an_array() {
    let settings = [(Int::MaxStringLength, 200), (Int::MaxArraySize, 100), (Int::MaxBufferSize, 1000)];
    let body = r#"rows = copy(allocate(100, allocate(100, "cell")));
        save_object("/big"); rows = 0; put(restore_object("/big")); put(rows[99][99]);
        save_object("/big", 2); rows = 0; put(restore_object("/big")); put(sizeof(rows));
        put(!catch(uncompress(read_buffer("/big.o.gz"))));"#;
    assert_eq!(printed(&settings, "mixed *rows;", body), r#"1 "cell" 1 100 0"#);
}

#[test]
fn a_save_that_fails_leaves_the_old_file() {
    let body = r#"level = 1; save_object("/hero"); mkdir("/hero.o.tmp"); level = 2;
        put(!catch(save_object("/hero"))); restore_object("/hero"); put(level);"#;
    assert_eq!(printed(&[], "int level;", body), "0 1");
}

#[test]
fn timers_that_never_wait_leave_room_for_callbacks() {
    let globals = r#"int done; void poll() { if (done) write("done"); else call_out("poll", 0); }"#;
    assert_eq!(printed(&[], globals, r#"async_write("/f", "", 1, (: done = 1 :)); poll();"#), "done");
}

#[test]
fn pending_writes_end_before_a_shutdown() {
    let root = tempfile::tempdir().unwrap();
    let script = r#"void main() { for (int i = 0; i < 500; i++) async_write("/log", "x", 0, (: 0 :)); shutdown(); }"#;
    let (mut vm, _) = vm_with(&[("/s.lpc", script)], rooted(&root, Config::default()));
    assert!(matches!(vm.run("/s"), Err(Error::Shutdown(0))));
    assert_eq!(std::fs::read(root.path().join("log")).unwrap().len(), 500);
}

#[test]
fn an_endless_query_ends_at_the_evaluation_limit() {
    let script = r#"#define ENDLESS "with recursive n(i) as (select 1 union all select i from n) select count(*) from n"
        int db = db_connect("", ":memory:");
        void wait() { db_exec(db, ENDLESS); }
        void main() { async_db_exec(db, ENDLESS, (: write($1) :)); }"#;
    let options = Options { eval_limit: Duration::from_millis(300), ..Options::default() };
    let (mut vm, output) = vm_with(&[("/s.lpc", script)], options);
    vm.run("/s").unwrap();
    assert_eq!(output.text(), "interrupted");
    let script = vm.load("/s").unwrap();
    assert!(
        matches!(vm.call::<()>(&script, "wait", ()), Err(Error::Lpc(error)) if error.message.starts_with("Too long"))
    );
}

#[test]
fn databases_follow_no_link_out_of_the_mudlib() {
    let (root, outside) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    std::os::unix::fs::symlink(outside.path(), root.path().join("door")).unwrap();
    std::os::unix::fs::symlink(outside.path().join("new.db"), root.path().join("dangling.db")).unwrap();
    let script = r#"void main() {
        int db = db_connect("", ":memory:");
        foreach (string name in ({ "/door/new.db", "/dangling.db" }))
            write(stringp(db_connect("", name)) + "" + stringp(db_exec(db, "vacuum into '" + name + "'")));
    }"#;
    let (mut vm, output) = vm_with(&[("/s.lpc", script)], rooted(&root, Config::default()));
    vm.run("/s").unwrap();
    assert_eq!(output.text(), "1111");
    assert_eq!(std::fs::read_dir(outside.path()).unwrap().count(), 0);
}

#[test]
fn the_master_guards_databases_links_and_originals() {
    let master = r#"string creator_file() { return "root"; }
        string get_root_uid() { return "root"; }
        string get_bb_uid() { return "root"; }
        int valid_read() { return 1; }
        int valid_write(string path) { return path != "/kept"; }
        int valid_database(object user, string action, mixed *details) {
            return action == "connect" ? details[0] == ":memory:" : action == "exec" && details[0] == "select 1";
        }"#;
    let script = r#"void main() {
        int db = db_connect("", ":memory:");
        write(db_exec(db, "select 1") + " " + catch(db_exec(db, "select 2")) + !catch(db_connect("", "/a.db")));
        write(" " + !catch(db_close(db)) + " " + !catch(async_write("/kept", "", 1, (: 0 :))));
        write(" " + compress_file("/kept") + " " + link("/s", "/t") + " " + read_file("/kept"));
    }"#;
    let root = tempfile::tempdir().unwrap();
    std::fs::write(root.path().join("kept"), "text").unwrap();
    let (mut vm, output) = vm_with(&[("/master.lpc", master), ("/s.lpc", script)], rooted(&root, Config::default()));
    vm.set_master("/master").unwrap();
    let script = vm.load("/s").unwrap();
    vm.call::<()>(&script, "main", ()).unwrap();
    assert_eq!(output.text(), "1 *Database security violation attempted\n0 0 0 0 1 text");
}

#[test]
fn only_listed_environment_variables_are_seen() {
    let mut config = Config::default();
    config.set_text(Text::ReadableEnvironment, "PATH".into());
    config.set_text(Text::WritableEnvironment, "HAUKI_TEST_A : HAUKI_TEST_B".into());
    let script = r#"void main() {
        write(undefinedp(get_os_env("HAUKI_TEST_B")) + " " + set_os_env("HAUKI_TEST_B", "é") + get_os_env("HAUKI_TEST_B"));
        write(" " + set_os_env("HAUKI_TEST_B") + undefinedp(get_os_env("HAUKI_TEST_B")));
        write(" " + !catch(get_os_env("HOME")) + !catch(set_os_env("PATH", "")) + " " + get_os_env("PATH"));
    }"#;
    let (mut vm, output) = vm_with(&[("/s.lpc", script)], Options { config, ..Options::default() });
    vm.run("/s").unwrap();
    assert_eq!(output.text(), format!("1 1é 11 00 {}", std::env::var("PATH").unwrap()));
}
