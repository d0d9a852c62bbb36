//! After a limit has been met, the VM goes on.

use std::time::Duration;

use hauki::config::Config;
use hauki::{Builder, JitMode, Limits, Options, Vm};

fn builder(source: &str) -> Builder {
    Vm::builder().source("/script.lpc", source).time_limit(Duration::from_secs(100)).log(std::io::sink())
}

#[test]
fn memory_comes_back_and_there_is_room_to_let_go_of_it() {
    let source = r#"
        mixed hoard;
        void in_locals() { mixed list; for (int i;; i++) { list = ({ list, 0, "text " + i }); list[1] = list; } }
        void in_variables() { while (1) hoard = ({ hoard, allocate(20) }); }
        void in_clones() { while (1) new("/script"); }
        void let_go() { hoard = 0; foreach (object ob in children("/script")) if (clonep(ob)) destruct(ob); }
        int large() { return sizeof(allocate_buffer(5 << 20)); }"#;
    for jit in [JitMode::Off, JitMode::Always] {
        let mut vm = builder(source).memory_limit(8 << 20).jit(jit).build().unwrap();
        let script = vm.load("/script").unwrap();
        for filler in ["in_locals", "in_variables", "in_clones"] {
            let error = vm.call::<()>(&script, filler, ()).unwrap_err().to_string();
            assert!(error.contains("Out of memory: the limit is 8 MiB"), "{filler}: {error}");
            assert_eq!(vm.memory_used() < 100_000, filler == "in_locals", "{filler}");
            vm.call::<()>(&script, "let_go", ()).unwrap();
            assert_eq!(vm.call::<i64>(&script, "large", ()).expect(filler), 5 << 20, "{filler}");
        }
        vm.machine().audit().unwrap();
    }
}

#[test]
fn slow_operations_meet_the_time_limit_without_a_loop_or_a_call() {
    for operation in ["sort_array(all, 1)", "all - all"] {
        let steps = format!("kept = {operation}; done++;").repeat(2000);
        let source = format!(
            "int done; mixed kept, all = allocate(300000, 1); void run() {{ {steps} }} int count() {{ return done; }}"
        );
        for jit in [JitMode::Off, JitMode::On] {
            let mut vm = builder(&source).time_limit(Duration::from_millis(20)).jit(jit).build().unwrap();
            let script = vm.load("/script").unwrap();
            assert!(vm.call::<()>(&script, "run", ()).is_err_and(|error| error.to_string().contains("Too long")));
            assert!(vm.call::<i64>(&script, "count", ()).unwrap() < 2000);
        }
    }
}

#[test]
fn deep_code_that_deep_calls_compile_fits_a_default_thread() {
    let source = r#"
        int down(int depth) { return depth ? sizeof(filter(([ 1: 1 ]), (: down($(depth) - 1) :))) : !catch(load_object("/deep")); }"#;
    let work = move || {
        for (open, close) in [("(", ")"), ("(: ", " :)"), ("catch(", ")")] {
            for (levels, depth) in [(499, 0), (180, 0), (499, 190), (240, 190), (60, 190), (499, 60), (120, 60)] {
                let deep = format!("mixed x = {}1{};", open.repeat(levels), close.repeat(levels));
                let mut vm = builder(source).source("/deep.lpc", deep).build().unwrap();
                let script = vm.load("/script").unwrap();
                let result = vm.call::<i64>(&script, "down", depth).map_err(|error| error.to_string());
                assert!(result.as_ref().is_ok_and(|&n| n == 1 || levels > 100) || depth > 100, "{result:?}");
            }
        }
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(work).unwrap().join().unwrap();
}

#[test]
fn no_limit_lets_a_negative_index_pass_for_a_position() {
    let limits = Limits { memory: 4 << 30, string_bytes: u32::MAX, elements: u32::MAX, ..Limits::default() };
    let vm = Vm::new(Options { limits, ..Options::default() }).unwrap();
    assert_eq!([vm.limits().string_bytes, vm.limits().elements], [(1 << 28) - 1; 2]);
}

#[test]
fn a_config_file_sets_the_limits() {
    let text = "name : T\nmudlib directory : .\nmaster file : /m\nmemory limit mib : 64\nnative code limit mib : 2\n";
    let limits = Options::for_game(Config::read(text, Default::default()).unwrap().0).limits;
    assert_eq!((limits.memory, limits.native_code), (64 << 20, 2 << 20));
}
