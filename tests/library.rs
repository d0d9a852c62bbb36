//! The `Vm` as a host sees it: sources, masters, timers and the sandbox.

#[path = "library/embedding.rs"]
mod embedding;
#[path = "library/futures.rs"]
mod futures;
#[path = "library/promises.rs"]
mod promises;
#[path = "library/storage.rs"]
mod storage;
mod support;

use hauki::{Error, Options, Vm};

use support::Captured;

fn vm_with(sources: &[(&str, &str)], options: Options) -> (Vm, Captured) {
    let output = Captured::default();
    let sources = sources.iter().map(|&(path, text)| (path.into(), text.into())).collect();
    let log = Box::new(std::io::sink());
    (Vm::new(Options { sources, output: Box::new(output.clone()), log, skip_waits: true, ..options }).unwrap(), output)
}

#[test]
fn a_vm_moves_between_threads_and_outlives_errors() {
    let (mut vm, _) =
        vm_with(&[("/sums.c", "int total; int add(int n) { return total += 100 / n; }")], Options::default());
    let sums = vm.load("/sums").unwrap();
    assert!(matches!(vm.call::<()>(&sums, "add", 0), Err(Error::Lpc(error)) if error.trace.len() == 1));
    assert!(matches!(vm.call::<()>(&sums, "subtract", ()), Err(Error::NotFound(_))));
    assert!(matches!(vm.load("/other"), Err(Error::NotFound(_))));
    let total = std::thread::spawn(move || vm.call::<i64>(&sums, "add", 4).unwrap());
    assert_eq!(total.join().unwrap(), 25);
}

#[test]
fn timers_go_on_after_an_error_but_a_failed_heart_stops() {
    let script = r#"void heart_beat() { error("Arrest."); }
        void main() { set_heart_beat(1); call_out((: write("later") :), 5); }"#;
    let (mut vm, output) = vm_with(&[("/s.lpc", script)], Options::default());
    assert!(matches!(vm.run("/s"), Err(Error::Lpc(_))));
    vm.run_timers().unwrap();
    assert_eq!(output.text(), "later");
}

#[test]
fn a_mudlibs_master_decides() {
    let master = r#"
        mixed valid_read(string path, object user, string efun_name) {
            return path == "/alias" ? "/real" : path != "/secret.h" && path != "/secret";
        }
        int valid_write(string path) { return path == "/real"; }
        string creator_file(string name) { return name[1..]; }"#;
    let script = r#"void main() {
        write(write_file("/real", "text") + " " + write_file("/other", "x") + " " + read_file("/alias") + "\n");
        write(getuid() + " " + seteuid("root") + " " + shadow(load_object("/plain"), 1) + "\n");
        write(catch(load_object("/secret")) + catch(load_object("/nosy")) + catch(bind((: 1 :), master())));
        seteuid(0);
        write(catch(new("/plain")));
    }"#;
    let sources = [
        ("/master.lpc", master),
        ("/s.lpc", script),
        ("/plain.c", ""),
        ("/secret.lpc", ""),
        ("/secret.h", ""),
        ("/nosy.c", "#include \"secret.h\""),
    ];
    let root = tempfile::tempdir().unwrap();
    let (mut vm, output) = vm_with(&sources, Options { root: Some(root.path().into()), ..Options::default() });
    vm.set_master("/master").unwrap();
    let script = vm.load("/s").unwrap();
    vm.call::<()>(&script, "main", ()).unwrap();
    let expected = "1 0 text\ns 0 0\n*Read access denied.\n*No program in object '/nosy'!\n\
        *Master object denied permission to bind() function pointer.\n*Object must call seteuid() prior to calling clone_object().\n";
    assert_eq!(output.text(), expected);
}

#[test]
fn without_a_root_there_are_no_files() {
    let script = r#"void main() { write(read_file("/s.lpc") + " " + sizeof(get_dir("/")) + " " + mkdir("/a")); }"#;
    let (mut vm, output) = vm_with(&[("/s.lpc", script)], Options::default());
    vm.run("/s").unwrap();
    assert_eq!(output.text(), "0 0 0");
}

#[cfg(unix)]
#[test]
fn links_do_not_lead_out_of_the_root() {
    let outside = tempfile::tempdir().unwrap();
    let root = outside.path().join("root");
    std::fs::create_dir(&root).unwrap();
    std::fs::write(outside.path().join("private.lpc"), "").unwrap();
    std::os::unix::fs::symlink(outside.path(), root.join("door")).unwrap();
    let script = r#"void main() {
        write(file_size("/door/private.lpc") + " " + rm("/door/private.lpc") + " " + sizeof(get_dir("/door/")) + " ");
        write(!!catch(write_file("/door/new", "x")) + " " + !!catch(load_object("/door/private")));
    }"#;
    let (mut vm, output) = vm_with(&[("/s.lpc", script)], Options { root: Some(root), ..Options::default() });
    vm.run("/s").unwrap();
    assert_eq!(output.text(), "-1 0 0 1 1");
    assert_eq!(std::fs::read_dir(outside.path()).unwrap().count(), 2);
}

#[test]
fn churn_does_not_grow_the_heap() {
    let script = r#"void create() { if (clonep()) { move_object("/s"); enable_commands(); call_out("idle", 9); } }
        void init() { add_action((: 1 :), "verb"); }
        void churn() { for (int i = 0; i < 2000; i++) { destruct(new("/s")); destruct(load_object("/plain")); } }"#;
    let (mut vm, _) = vm_with(&[("/s.lpc", script), ("/plain.c", "string *s = ({ \"text\" });")], Options::default());
    let script = vm.load("/s").unwrap();
    let mut live_after_churn = || {
        vm.call::<()>(&script, "churn", ()).unwrap();
        vm.machine().audit().unwrap()
    };
    assert_eq!(live_after_churn(), live_after_churn());
}

#[test]
fn garbage_cycles_are_freed_unasked_and_held_ones_are_not() {
    let script = r#"
        class link { mixed next; }
        mapping kept = ([]);
        int litter(int rounds) {
            mixed *own = ({ 0, "local" });
            kept["self"] = kept;
            own[0] = own;
            for (int i = 0; i < rounds; i++) {
                mapping m = ([ "text": repeat_string("x", 100) + i, "kept": kept, "own": own ]);
                mixed *ring = ({ m, i * 0.5, 0 });
                m["link"] = new(class link, next: ring);
                ring[2] = (: sizeof, ring :);
            }
            return kept["self"] == kept && own[0][0][1] == "local";
        }"#;
    for jit in [hauki::JitMode::Off, hauki::JitMode::Always, hauki::JitMode::Inline] {
        let (mut vm, _) = vm_with(&[("/s.lpc", script)], Options { jit, ..Options::default() });
        let script = vm.load("/s").unwrap();
        assert_eq!(vm.call::<i64>(&script, "litter", 100_000).unwrap(), 1);
        assert!(vm.memory_used() < 2 << 20, "{} bytes are in use", vm.memory_used());
        vm.machine().collect_cycles();
        assert!(vm.machine().audit().unwrap() < 1000);
    }
}
