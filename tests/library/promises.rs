//! Async functions as their host sees them: failures, the log, limits, and what does not compile.

use std::time::Duration;

use hauki::{Error, Options, SharedVm, Vm};
use tokio::task::yield_now;

use super::embedding::{builders, loaded};
use super::support::Captured;

/// How a script ends, what it prints and what it logs.
fn run_with(script: &str, options: Options) -> (Result<(), Error>, String, String) {
    let (output, log) = (Captured::default(), Captured::default());
    let sources = vec![("/s.lpc".into(), script.into()), ("/base.lpc".into(), "async int a() {} int b() {}".into())];
    let (to_output, to_log) = (Box::new(output.clone()), Box::new(log.clone()));
    let mut vm = Vm::new(Options { sources, output: to_output, log: to_log, skip_waits: true, ..options }).unwrap();
    let result = vm.run("/s");
    vm.machine().audit().unwrap();
    (result, output.text(), log.text())
}

fn run(script: &str) -> (Result<(), Error>, String, String) {
    run_with(script, Options::default())
}

const FAILING: &str = "int share(int n) { return 1 / n; }
    async int pay() { await call_out(1); return share(0); }
    async void order() { await pay(); }\n";

#[test]
fn the_rejection_of_main_is_an_error_with_a_trace_through_each_await() {
    let (result, _, log) = run(&format!("{FAILING} async void main() {{ set_heart_beat(1); await order(); }}"));
    let Err(Error::Lpc(error)) = result else { panic!("{result:?}") };
    let places: Vec<_> = error.trace.iter().map(|frame| (&*frame.function, frame.line)).collect();
    assert_eq!(places, [("share", 1), ("pay", 2), ("order", 3), ("main", 4)]);
    assert_eq!((error.message.as_str(), log.as_str()), ("Division by zero\n", ""));
}

#[test]
fn a_main_that_cannot_go_on_is_an_error() {
    let (result, ..) = run("promise p = promise_create(); async void main() { await p; }");
    assert!(result.unwrap_err().to_string().contains("nothing is left to settle"));
}

#[test]
fn only_unhandled_rejections_are_logged() {
    let main = r#"promise kept = promise_create();
        void main() {
            promise read = promise_create();
            order();
            promise_catch(order(), (: 0 :));
            promise_reject(read);
            promise_result(read);
            promise_reject(kept, ({ 4 }));
        }"#;
    let (result, _, log) = run(&format!("{FAILING}{main}"));
    result.unwrap();
    let first = "Division by zero\n    in share() at /s.lpc:1\n    in pay() at /s.lpc:2\n    in order() at /s.lpc:3";
    let second = "rejected with ({4,})\n    in main() at /s.lpc:11";
    assert_eq!(log, format!("unhandled rejection: {first}\nunhandled rejection: {second}\n"));
}

#[test]
fn the_evaluation_limit_passes_acatch_and_rejects_the_promise() {
    let script = r#"async void spin() { await call_out(0); acatch { while (1); }; write("swallowed"); }
        async void watch() { write(acatch(await spin())); }
        void main() { watch(); }"#;
    let (output, eval_limit) = (Captured::default(), Duration::from_millis(500));
    let (sources, to_output) = (vec![("/s.lpc".into(), script.into())], Box::new(output.clone()));
    let mut vm = Vm::new(Options { sources, output: to_output, eval_limit, ..Options::default() }).unwrap();
    assert!(vm.run("/s").unwrap_err().is_timeout());
    vm.run_timers().unwrap();
    assert!(output.text().starts_with("*Too long evaluation"), "{}", output.text());
    vm.machine().audit().unwrap();
}

#[test]
fn waiting_functions_count_against_the_memory_limit() {
    let script = "promise gate = promise_create(); async void wait() { await gate; } void main() { while (1) wait(); }";
    let limits = hauki::Limits { memory: 4 << 20, ..Default::default() };
    let (result, ..) = run_with(script, Options { limits, ..Options::default() });
    assert!(result.unwrap_err().to_string().contains("Out of memory"));
}

#[test]
fn misuse_does_not_compile() {
    for (source, reason) in [
        ("void f(promise p) { await p; }", "only directly in the body of an async function"),
        ("void f(promise p) { await (p); }", "only directly in the body of an async function"),
        ("void f() { acatch { }; }", "only directly in the body of an async function"),
        ("async void f() { evaluate((: await $1 :)); }", "only directly in the body of an async function"),
        ("async int x;", "only a function can be `async`"),
        ("promise<void> p;", "cannot give `void`"),
        ("promise<promise<int>> p;", "cannot give a promise"),
        ("promise<class nothing> p;", "undefined class"),
        ("async int n() {} void f() { promise<string> p = n(); }", "promise<int>"),
        ("async int n() {} void f() { int i = n(); }", "promise<int>"),
        ("async int n() {} async void f() { string s = await n(); }", "int"),
        ("async int n() { return \"text\"; }", "returns int, not string"),
        ("void f(promise<int *> p) { promise<int> *all = p; }", "promise<int *>"),
        ("inherit \"/base\"; int a() {}", "is not async here, but is in /base.lpc"),
        ("inherit \"/base\"; async int b() {}", "is async here, but is not in /base.lpc"),
    ] {
        let (result, _, log) = run(source);
        let said = format!("{}{log}", result.unwrap_err());
        assert!(said.contains(reason), "{source}: {said}");
    }
}

#[test]
fn reloads_that_move_the_variables_fail_no_waiting_call_and_lose_no_state() {
    const SOURCE: &str = "int total; mapping seen = ([]);
        void add(int ref place, int n) { place += later(n); }
        int plain(int n) { foreach (int i in map(({ 1, 2 }), (: seen[later($1)] += 1 :))) add(ref total, n); return n; }
        async int promised(int n) { for (int i = 0; i < 600; i++) total += i % 200 ? 0 : await call_out(0) + later(n);
            return n; }
        int *state() { return ({ total, seen[1], seen[2] }); }";
    for builder in builders(SOURCE) {
        let (vm, s) = loaded(builder.async_function("later", async |n: i64| {
            yield_now().await;
            n
        }));
        let vm = SharedVm::from(vm);
        tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
            let (mut source, mut calls) = (SOURCE.to_owned(), Vec::new());
            for round in 0..40 {
                calls.extend((0..10).map(|n: i64| {
                    let (vm, s) = (vm.clone(), s.clone());
                    (n, tokio::spawn(async move { vm.call::<i64>(&s, ["plain", "promised"][n as usize % 2], n).await }))
                }));
                yield_now().await;
                source = if round % 3 == 0 {
                    format!("{source} int v{round};")
                } else {
                    format!("string v{round}; {source}")
                };
                vm.with(|vm| {
                    assert!(vm.machine().waiting() > 0);
                    vm.set_source("/s.lpc", source.clone()).unwrap();
                    assert_eq!(vm.reload(["/s.lpc"]).unwrap(), 1);
                });
            }
            for (n, call) in calls {
                assert_eq!(call.await.unwrap().unwrap(), n);
            }
            assert_eq!(vm.call::<Vec<i64>>(&s, "state", ()).await.unwrap(), [40 * (2 * 20 + 3 * 25), 200, 200]);
        });
        vm.with(|vm| vm.machine().audit().unwrap());
    }
}
