//! Calls as futures: waiting, cancelling, time slices, timers and promises, each in every JIT mode.

use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use hauki::{Builder, Object, SharedVm};
use tokio::sync::{Semaphore, mpsc};
use tokio::task::yield_now;

use super::embedding::{assert_fails, builders, loaded};
use super::support::Captured;

/// A test that would hang fails.
fn block_on<T>(future: impl Future<Output = T>) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    runtime.block_on(async { tokio::time::timeout(Duration::from_secs(120), future).await.unwrap() })
}

fn poll_once<T>(future: Pin<&mut impl Future<Output = T>>) -> Poll<T> {
    future.poll(&mut Context::from_waker(Waker::noop()))
}

/// Adds `later(n)`, which gives `n` after one wait, and `gate()`, which waits for a permit. Each waiting future holds
/// the semaphore.
fn shared(builder: Builder) -> (SharedVm, Object, Arc<Semaphore>) {
    let gate = Arc::new(Semaphore::new(0));
    let held = Arc::downgrade(&gate);
    let builder = builder.async_function("later", async |n: i64| {
        yield_now().await;
        if n == -2 {
            std::panic::resume_unwind(Box::new("it broke"));
        }
        u32::try_from(n)
    });
    let (vm, s) = loaded(builder.async_function("gate", move || {
        let gate = held.upgrade().unwrap();
        async move { gate.acquire().await.map(|permit| permit.forget()) }
    }));
    (vm.into(), s, gate)
}

fn live_nodes(vm: &SharedVm) -> usize {
    vm.with(|vm| {
        assert_eq!(vm.machine().waiting(), 0);
        vm.machine().audit().unwrap()
    })
}

#[test]
fn contexts_wait_side_by_side_in_loops_callbacks_and_catch() {
    let source = "int step(int n) { return later(n) + 1; }
        int sum(int count) { int total;
            foreach (int n in map(allocate(count, (: $1 :)), (: step :))) catch(total += this_object()->step(n));
            return total; }";
    for builder in builders(source) {
        let (vm, s, _) = shared(builder);
        block_on(async {
            let tasks = [3000, 10, 500].map(|count: i64| {
                let (vm, s) = (vm.clone(), s.clone());
                (count, tokio::spawn(async move { vm.call::<i64>(&s, "sum", count).await }))
            });
            for (count, task) in tasks {
                assert_eq!(task.await.unwrap().unwrap(), count * (count + 3) / 2);
            }
        });
        live_nodes(&vm);
    }
}

#[test]
fn an_async_host_functions_error_or_panic_is_an_lpc_error() {
    let source = "int plain(int n) { return later(n); } string caught(int n) { return catch(later(n)); }
        int nested() { return sizeof(filter(([ 1: 2 ]), (: later($1) :))); }";
    for builder in builders(source) {
        let (vm, s, _) = shared(builder);
        block_on(async {
            assert_fails(vm.call::<i64>(&s, "plain", -1).await, "later(): out of range");
            assert_fails(vm.call::<i64>(&s, "plain", -2).await, "later() panicked: it broke\n    in plain()");
            assert_eq!(vm.call::<String>(&s, "caught", -2).await.unwrap(), "*later() panicked: it broke\n");
            assert_fails(vm.call::<i64>(&s, "nested", ()).await, "Cannot wait");
            assert_fails(vm.with(|vm| vm.call::<i64>(&s, "plain", 1)), "only an async call or a timer");
            assert_eq!(vm.call::<i64>(&s, "plain", 1).await.unwrap(), 1);
        });
        live_nodes(&vm);
    }
}

#[test]
fn a_lone_vm_makes_async_calls() {
    for builder in builders("int f(int n) { return twice(twice(n)); }") {
        let (mut vm, s) = loaded(builder.async_function("twice", async |n: i64| 2 * n));
        let f = vm.function(&s, "f").unwrap();
        assert_eq!(block_on(vm.call_async::<i64>(&s, "f", 1)).unwrap(), 4);
        assert_eq!(block_on(vm.invoke_async::<i64>(&f, 2)).unwrap(), 8);
    }
}

#[test]
fn dropping_the_future_cancels_the_call_and_frees_all() {
    let source = r#"int passed; int count() { return passed; }
        void hold(int n) { mapping m = ([ "text": repeat_string("x", 99) + n ]);
            foreach (mixed each in ({ m, n * 0.5 })) { catch(gate()); passed++; } }"#;
    for builder in builders(source) {
        let (vm, s, gate) = shared(builder);
        let cancel_many = || {
            let mut calls: Vec<_> = (0..1000).map(|n| Box::pin(vm.call::<()>(&s, "hold", n))).collect();
            assert!(calls.iter_mut().all(|call| poll_once(call.as_mut()).is_pending()));
            assert_eq!((Arc::strong_count(&gate), vm.with(|vm| vm.machine().waiting())), (1001, 1000));
            // Some are dropped while the VM is busy.
            vm.with(|_| calls.truncate(500));
            drop(calls);
            assert_eq!(Arc::strong_count(&gate), 1);
            live_nodes(&vm)
        };
        let (early, late) = (cancel_many(), cancel_many());
        assert!(late < early + 20 && late < 200, "{early} nodes became {late}");
        assert_eq!(block_on(vm.call::<i64>(&s, "count", ())).unwrap(), 0);
    }
}

#[test]
fn time_slices_let_others_run_and_a_runaway_still_times_out() {
    let source = "int stop; int halt() { return stop = 1; }
        int spin() { int turns; while (!stop) turns++; return turns; }
        void runaway() { while (1) catch { while (1); }; }
        void waiting_runaway() { while (1) { for (int i = 0; i < 1000; i++); later(1); } }";
    for builder in builders(source) {
        let (vm, s, _) = shared(builder.time_slice(Duration::from_micros(100)).time_limit(Duration::from_secs(60)));
        let mut spinning = pin!(vm.call::<i64>(&s, "spin", ()));
        assert!((0..20).all(|_| poll_once(spinning.as_mut()).is_pending()));
        assert_eq!(block_on(vm.call::<i64>(&s, "halt", ())).unwrap(), 1);
        assert!(block_on(spinning).unwrap() > 0);
    }
    for builder in builders(source) {
        let (vm, s, _) = shared(builder.time_slice(Duration::from_millis(1)).time_limit(Duration::from_millis(20)));
        assert!(block_on(vm.call::<()>(&s, "runaway", ())).unwrap_err().is_timeout());
        assert!(block_on(vm.call::<()>(&s, "waiting_runaway", ())).unwrap_err().is_timeout());
        assert!(vm.with(|vm| vm.call::<()>(&s, "runaway", ())).unwrap_err().is_timeout());
        live_nodes(&vm);
    }
}

#[test]
fn timers_run_and_wait_while_the_vm_is_driven() {
    let source = r#"void ring(int n) { report(later(n)); }
        void start() { call_out("ring", 3600, 0); call_out((: error("Late.\n") :), 0); call_out("ring", 0.01, 7); }"#;
    for builder in builders(source) {
        let ((sender, mut reports), log) = (mpsc::unbounded_channel(), Captured::default());
        let (vm, s, _) = shared(builder.log(log.clone()).function("report", move |n: i64| sender.send(n)));
        block_on(async {
            let driven = vm.clone();
            tokio::spawn(async move { driven.run().await });
            for _ in 0..2 {
                yield_now().await;
                vm.call::<()>(&s, "start", ()).await.unwrap();
                assert_eq!(reports.recv().await, Some(7));
            }
        });
        assert_eq!(log.text().matches("error: Late.").count(), 2);
    }
}

#[test]
fn a_loop_of_the_hosts_runs_timers() {
    let source = "int rung; int count() { return rung; } void create() { call_out((: rung++ :), 0); call_out((: rung++ :), 60); }";
    for builder in builders(source) {
        let (mut vm, s) = loaded(builder);
        assert!(vm.run_due().is_some_and(|wait| wait <= Duration::from_secs(60)));
        assert_eq!(vm.call::<i64>(&s, "count", ()).unwrap(), 1);
    }
}

#[test]
fn threads_share_a_vm() {
    for builder in builders("int count; int add() { int n = later(1); return count += n; }") {
        let (vm, s, _) = shared(builder);
        let add = || block_on(vm.call::<i64>(&s, "add", ())).unwrap();
        std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(|| (0..200).for_each(|_| _ = add()))));
        assert_eq!(add(), 801);
    }
}

const PROMISES: &str = r#"
    int finished; int count() { return finished; }
    promise kept;
    async int fetch(int n) { return later(n); }
    async int total() {
        promise one = fetch(1), two = fetch(2);
        await call_out(0.001);
        return (await one) + (await two) + later(4);
    }
    async int ready() { return 5; }
    async void broken() { await call_out(0); error("Broken.\n"); }
    async void runaway() { await call_out(0); while (1); }
    async void held() { acatch(gate()); finished++; }
    async void both() { promise one = held(), two = held(); await one; await two; finished++; }
    async void late() { await call_out(0); await held(); finished++; }
    async void asleep() { await call_out(3600); finished++; }
    mixed shared() { return kept = kept || held(); }"#;

#[test]
fn a_call_waits_for_the_promise_that_it_gives() {
    for builder in builders(PROMISES) {
        let (vm, s, _) = shared(builder);
        block_on(async {
            assert_eq!(vm.call::<i64>(&s, "total", ()).await.unwrap(), 7);
            assert_fails(vm.call::<()>(&s, "broken", ()).await, "Broken.\n    in broken()");
            assert_fails(vm.call::<()>(&s, "fetch", -1).await, "later(): out of range");
        });
        assert_eq!(vm.with(|vm| vm.call::<i64>(&s, "ready", ())).unwrap(), 5);
        assert_fails(vm.with(|vm| vm.call::<i64>(&s, "asleep", ())), "type promise");
        live_nodes(&vm);
    }
    for builder in builders(PROMISES) {
        let (vm, s, _) = shared(builder.time_slice(Duration::from_millis(1)).time_limit(Duration::from_millis(20)));
        assert!(block_on(vm.call::<()>(&s, "runaway", ())).unwrap_err().is_timeout());
    }
}

#[test]
fn dropping_the_future_cancels_the_async_functions_of_the_call() {
    for builder in builders(PROMISES) {
        let log = Captured::default();
        let (vm, s, gate) = shared(builder.log(log.clone()));
        for (function, waits) in [("held", 1), ("both", 2), ("late", 1), ("asleep", 0)] {
            let mut call = Box::pin(vm.call::<()>(&s, function, ()));
            // A busy computer may need several turns to get as far as the waits.
            while poll_once(call.as_mut()).is_pending() && Arc::strong_count(&gate) <= waits {}
            drop(call);
            assert_eq!(Arc::strong_count(&gate), 1, "{function}");
            while vm.with(|vm| vm.run_due()) == Some(Duration::ZERO) {}
            live_nodes(&vm);
        }
        assert_eq!((block_on(vm.call::<i64>(&s, "count", ())).unwrap(), log.text().as_str()), (0, ""));
    }
}

#[test]
fn calls_that_share_a_promise_all_hear_of_it() {
    for builder in builders(PROMISES) {
        let (vm, s, gate) = shared(builder);
        block_on(async {
            let [first, second, third] = [(); 3].map(|()| {
                let (vm, s) = (vm.clone(), s.clone());
                tokio::spawn(async move { vm.call::<()>(&s, "shared", ()).await })
            });
            yield_now().await;
            first.abort();
            assert!(first.await.unwrap_err().is_cancelled());
            gate.add_permits(1);
            second.await.unwrap().unwrap();
            third.await.unwrap().unwrap();
        });
    }
}
