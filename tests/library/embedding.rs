//! The promises of the embedding interface, each in every JIT mode.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::time::Duration;

use hauki::{Buffer, Builder, Caller, Error, Function, JitMode, Object, Serde, SharedVm, Spread, Value, Vm};
use serde::{Deserialize, Serialize};

const MODES: [JitMode; 6] =
    [JitMode::Off, JitMode::On, JitMode::Always, JitMode::Inline, JitMode::Stress(1), JitMode::Stress(6)];

/// A builder for each mode, with `source` as `/s.lpc`.
pub fn builders(source: &str) -> impl Iterator<Item = Builder> {
    MODES.into_iter().map(move |mode| Vm::builder().jit(mode).source("/s.lpc", source).log(io::sink()))
}

pub fn loaded(builder: Builder) -> (Vm, Object) {
    let mut vm = builder.build().unwrap();
    let object = vm.load("/s").unwrap();
    (vm, object)
}

#[track_caller]
pub fn assert_fails<T: std::fmt::Debug>(result: hauki::Result<T>, reason: &str) {
    let text = result.unwrap_err().to_string();
    assert!(text.contains(reason), "`{text}` does not say `{reason}`");
}

const ECHO: &str = "mixed echo(mixed value) { return value; } string show(mixed *all...) { return json_encode(all); }";

#[test]
fn rust_values_come_back_as_they_went() {
    for builder in builders(ECHO) {
        let (mut vm, s) = loaded(builder);
        macro_rules! round_trip {
            ($($type:ty = $value:expr;)*) => {$(
                let value: $type = $value;
                assert_eq!(vm.call::<$type>(&s, "echo", &value).unwrap(), value);
            )*};
        }
        round_trip! {
            i64 = i64::MIN;
            u8 = 255;
            f64 = -0.25;
            bool = true;
            String = "hauki \u{1f41f}\0\r\n".into();
            Option<i64> = Some(0);
            Option<i64> = None;
            Option<String> = None;
            Vec<Vec<i32>> = vec![vec![], vec![1, -2]];
            Buffer = Buffer(vec![0, 255]);
            HashMap<String, f64> = [("a".into(), 1.5)].into();
            BTreeMap<i64, Vec<Object>> = [(1 << 40, vec![s.clone()])].into();
            Value = Value::Mapping(vec![(Value::Int(2), Value::Class(vec![Value::Undefined])), (Value::Float(1.0), Value::Object(s.clone()))]);
        }
        assert_eq!(vm.call::<String>(&s, "show", (1, "a", [0.5], None::<i32>)).unwrap(), r#"[1,"a",[0.5],null]"#);
        assert_eq!(vm.call::<String>(&s, "show", Spread(&[1, 2, 3])).unwrap(), "[1,2,3]");
        assert_eq!(vm.call::<f64>(&s, "echo", 3).unwrap(), 3.0);
        assert_eq!(vm.call::<Option<String>>(&s, "echo", 0).unwrap(), None);
        assert_fails(vm.call::<u8>(&s, "echo", 256), "expected u8, but got 256");
        assert_fails(vm.call::<i64>(&s, "echo", 1.5), "type float");
        assert_fails(vm.call::<String>(&s, "echo", ()), "expected a string, but got undefined");
        assert_fails(vm.call::<()>(&s, "echo", u64::MAX), "does not fit");
        vm.machine().audit().unwrap();
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Order {
    Rest,
    Say(char),
    Go(i32, i32),
    Buy { ware: String, count: Option<u8> },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Plan {
    urgent: bool,
    weight: f32,
    orders: Vec<Order>,
    by_day: BTreeMap<u32, (String, ())>,
}

#[test]
fn serde_types_have_the_shape_of_their_json() {
    let orders = vec![Order::Rest, Order::Say('ä'), Order::Go(1, -1), Order::Buy { ware: "net".into(), count: None }];
    let plan = Plan { urgent: true, weight: 0.5, orders, by_day: [(3, ("fish".into(), ()))].into() };
    for builder in builders(ECHO) {
        let (mut vm, s) = loaded(builder);
        let json = serde_json::to_string(&[&plan]).unwrap().replace("true", "1");
        assert_eq!(vm.call::<String>(&s, "show", Serde(&plan)).unwrap(), json);
        assert_eq!(vm.call::<Serde<Plan>>(&s, "echo", Serde(&plan)).unwrap().0, plan);
        assert_fails(vm.call::<Serde<Plan>>(&s, "echo", HashMap::from([("urgent", 1)])), "missing field `weight`");
        assert_fails(vm.call::<Serde<serde_json::Value>>(&s, "echo", &s), "type object");
        vm.machine().audit().unwrap();
    }
}

#[test]
fn a_value_that_would_fill_the_hosts_memory_stays_in_the_vm() {
    let source = "mixed ring() { mixed *a = ({ 0 }); a[0] = a; return a; }
        mixed doubled() { mixed a = 1; for (int i = 0; i < 60; i++) a = ({ a, a }); return a; }";
    for builder in builders(source) {
        let (mut vm, s) = loaded(builder.memory_limit(1 << 20));
        assert_fails(vm.call::<Value>(&s, "ring", ()), "cyclic");
        assert_fails(vm.call::<Serde<serde_json::Value>>(&s, "ring", ()), "cyclic");
        assert_fails(vm.call::<Value>(&s, "doubled", ()), "larger than the memory limit");
        assert_fails(vm.call::<Serde<serde_json::Value>>(&s, "doubled", ()), "larger than the memory limit");
    }
}

const COUNTER: &str = "int count; varargs void create(int start) { count = start; }
    int next() { return ++count; }
    function pointer() { return (: next :); }
    void take(mixed value) {}
    void vanish() { destruct(this_object()); }";

#[test]
fn a_handle_is_refused_by_another_vm() {
    for (one, other) in builders(COUNTER).zip(builders(COUNTER)) {
        let ((mut one, s), (mut other, twin)) = (loaded(one), loaded(other));
        let (named, pointer) = (one.function(&s, "next").unwrap(), one.call::<Function>(&s, "pointer", ()).unwrap());
        assert_ne!(s, twin);
        drop(one);
        let results = [
            other.call(&s, "next", ()),
            other.call(&twin, "take", &s),
            other.call(&twin, "take", vec![&pointer]),
            other.invoke(&named, ()),
            other.invoke(&pointer, ()),
            other.function(&s, "next").map(drop),
            other.destruct(&s),
        ];
        assert!(results.iter().all(|result| matches!(result, Err(Error::WrongVm))), "{results:?}");
        assert_eq!(other.call::<i64>(&twin, "next", ()).unwrap(), 1);
    }
}

#[test]
fn a_handle_is_refused_after_destruct_and_never_names_a_later_object() {
    for builder in builders(COUNTER) {
        let (mut vm, s) = loaded(builder);
        let clone = vm.clone_object("/s", 10).unwrap();
        let (named, pointer) =
            (vm.function(&clone, "next").unwrap(), vm.call::<Function>(&clone, "pointer", ()).unwrap());
        assert_eq!([&named, &pointer].map(|function| vm.invoke::<i64>(function, ()).unwrap()), [11, 12]);
        assert!(vm.name_of(&clone).unwrap().starts_with("/s#"));
        vm.call::<()>(&clone, "vanish", ()).unwrap();
        for _ in 0..10 {
            assert_ne!(vm.clone_object("/s", ()).unwrap(), clone);
        }
        let results = [
            vm.call(&clone, "next", ()),
            vm.call(&s, "take", &clone),
            vm.invoke(&named, ()),
            vm.invoke(&pointer, ()),
            vm.destruct(&clone),
        ];
        assert!(results.iter().all(|result| matches!(result, Err(Error::Destructed))), "{results:?}");
    }
}

#[test]
fn dropped_handles_free_their_values() {
    for builder in builders(COUNTER) {
        let (mut vm, _) = loaded(builder);
        let mut churn = || {
            for _ in 0..500 {
                let clone = vm.clone_object("/s", ()).unwrap();
                let pointer: Function = vm.call(&clone, "pointer", ()).unwrap();
                vm.destruct(&clone).unwrap();
                drop(pointer);
            }
            vm.machine().audit().unwrap()
        };
        let (early, late) = (churn(), churn());
        assert!(late < early + 20, "{early} nodes grew to {late}");
    }
}

#[test]
fn vms_and_handles_move_between_threads() {
    fn is_shareable<T: Send + Sync + 'static>() {}
    is_shareable::<(SharedVm, Object, Function, Value, Error)>();
    for builder in builders(COUNTER) {
        let (mut vm, s) = loaded(builder);
        for count in 1..=4 {
            let handle = s.clone();
            let work = move || ((0..5000).map(|_| vm.call::<i64>(&handle, "next", ()).unwrap()).last(), vm);
            let last;
            (last, vm) = std::thread::spawn(work).join().unwrap();
            assert_eq!(last, Some(count * 5000));
        }
    }
}

#[test]
fn errors_carry_the_trace_or_the_compilers_reasons() {
    for builder in builders("int inner(int n) {\n return 1 / n;\n}\nint outer(int n) {\n return inner(n);\n}") {
        let (mut vm, s) = loaded(builder.source("/bad.lpc", "int f() {\n return nothing;\n}"));
        let error = vm.call::<i64>(&s, "outer", 0).unwrap_err();
        let trace: Vec<_> = error.trace().iter().map(ToString::to_string).collect();
        assert_eq!(trace, ["inner() at /s.lpc:2", "outer() at /s.lpc:5"]);
        assert!(!error.is_timeout());
        assert!(matches!(vm.load("/bad"), Err(Error::Compile(text)) if text.contains("/bad.lpc:2")));
        assert!(matches!(vm.clone_object("/bad", ()), Err(Error::Compile(_))));
        assert!(matches!(vm.clone_object("/none", ()), Err(Error::NotFound(_))));
        assert_fails(vm.function(&s, "absent"), "cannot find absent() in /s");
    }
}

#[test]
fn no_program_can_lift_the_time_limit() {
    let source =
        "void spin() { while (1) catch { set_eval_limit(1 << 40); reset_eval_cost(); while (1) reset_eval_cost(); }; }
        void through_rust() { while (1) catch(attempt((: spin :))); }
        int fine() { return 1; }";
    for builder in builders(source) {
        let attempt = |vm: &mut Caller, function: Function| vm.invoke::<()>(&function, ());
        let (mut vm, s) = loaded(builder.time_limit(Duration::from_millis(20)).function("attempt", attempt));
        for function in ["spin", "through_rust"] {
            assert!(vm.call::<()>(&s, function, ()).unwrap_err().is_timeout());
        }
        assert_eq!(vm.call::<i64>(&s, "fine", ()).unwrap(), 1);
    }
}

#[test]
fn host_functions_are_checked_by_the_compiler_and_again_when_called() {
    let source = r#"string loud(mixed word) { return yell(word) + yell("b", 2); }
        float mean() { return average(({ 1.0, 2.0 })); }
        int tickets(int count) { int last; while (count--) last = ticket(); return last; }
        string parsed(string text) { mixed n; return catch(n = parse(text)) || "" + n; }"#;
    for builder in builders(source) {
        let mut issued = 0;
        let builder = builder
            .function("yell", |word: String, times: Option<usize>| word.to_uppercase().repeat(times.unwrap_or(1)))
            .function("average", |all: Vec<f64>| all.iter().sum::<f64>() / all.len() as f64)
            .function("parse", |text: String| text.parse::<i64>())
            .function("ticket", move || {
                issued += 1;
                issued
            });
        let (mut vm, s) = loaded(builder);
        assert_eq!(vm.call::<String>(&s, "loud", "a").unwrap(), "ABB");
        assert_eq!(vm.call::<f64>(&s, "mean", ()).unwrap(), 1.5);
        assert_eq!(vm.call::<i64>(&s, "tickets", 10_000).unwrap(), 10_000);
        assert_eq!(vm.call::<String>(&s, "parsed", "12").unwrap(), "12");
        assert_eq!(vm.call::<String>(&s, "parsed", "x").unwrap(), "*parse(): invalid digit found in string\n");
        assert_fails(vm.call::<String>(&s, "loud", 5), "Bad argument 1 to yell(): expected a string, but got 5");
        for call in ["yell(5)", "yell()", "yell(\"a\", 1, 2)", "average(\"a\")", "yelp(\"a\")"] {
            vm.set_source("/wrong.lpc", format!("void f() {{ {call}; }}")).unwrap();
            assert!(matches!(vm.load("/wrong"), Err(Error::Compile(_))), "{call}");
        }
    }
}

#[test]
fn a_host_function_needs_a_name_of_its_own() {
    for name in ["write", "sizeof", "twice", "", "1st", "a b"] {
        let builder = Vm::builder().function("twice", || ()).function(name, || ());
        assert!(matches!(builder.build(), Err(Error::Setup(..))), "{name}");
    }
}

#[test]
fn a_host_function_calls_back_into_lpc() {
    let source = "int factorial(int n) { return n ? n * again(n - 1) : 1; } int endless(int n) { return again(-1); }";
    for builder in builders(source) {
        let again = |vm: &mut Caller, n: i64| vm.call::<i64>(&vm.object().unwrap(), "factorial", n);
        let (mut vm, s) = loaded(builder.function("again", again));
        assert_eq!(vm.call::<i64>(&s, "factorial", 10).unwrap(), 3_628_800);
        assert_fails(vm.call::<i64>(&s, "endless", ()), "Too deep recursion");
        vm.machine().audit().unwrap();
    }
}

#[test]
fn a_host_function_that_panics_fails_its_call_alone() {
    let source = "int sum(int from, int to) { string *held = ({ \"a\" + from }); int total;
            for (int i = from; i < to; i++) total += brittle(i); return total + sizeof(held); }";
    for builder in builders(source) {
        let brittle = |n: i64| if n == 9000 { std::panic::resume_unwind(Box::new("it broke")) } else { 1 };
        let (mut vm, s) = loaded(builder.function("brittle", brittle));
        for _ in 0..3 {
            assert_fails(vm.call::<i64>(&s, "sum", (0, 10_000)), "brittle() panicked: it broke\n    in sum()");
            assert_eq!(vm.call::<i64>(&s, "sum", (0, 9000)).unwrap(), 9001);
        }
        vm.machine().audit().unwrap();
    }
}

#[test]
fn by_default_a_script_has_no_files_network_or_processes() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("near.lpc"), "#include \"near.h\"\nint f() { return NEAR; }").unwrap();
    std::fs::write(folder.path().join("near.h"), "#define NEAR 7").unwrap();
    let source = r#"mixed *probe() { catch(write_file("/new", "x")); catch(save_object("/saved"));
        return ({ "/near"->f(), !!read_file("/near.h"), sizeof(get_dir("/")), mkdir("/a") }); }"#;
    for builder in builders(source) {
        let (mut vm, s) = loaded(builder.folder(folder.path()));
        assert_eq!(vm.call::<Vec<i64>>(&s, "probe", ()).unwrap(), [7, 0, 0, 0]);
        assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 2);
        for efun in ["socket_create", "external_start", "resolve", "db_connect", "shutdown", "set_config"] {
            vm.set_source("/out.lpc", format!("function f() {{ return (: {efun} :); }}")).unwrap();
            assert!(matches!(vm.load("/out"), Err(Error::Compile(text)) if text.contains(efun)), "{efun}");
        }
    }
    let (mut vm, s) = loaded(Vm::builder().source("/s.lpc", source).files(folder.path()));
    assert_eq!(vm.call::<Vec<i64>>(&s, "probe", ()).unwrap(), [7, 1, 4, 1]);
    assert!(folder.path().join("new").exists());
}

#[test]
fn a_loader_gives_sources_parents_and_headers() {
    for builder in builders("#include <five.h>\ninherit \"/base\"; int f() { return FIVE + g(); }") {
        let (mut vm, s) = loaded(builder.loader(|path| match path {
            "/base.c" => Ok(Some("int g() { return 2; }")),
            "/include/five.h" => Ok(Some("#define FIVE 5")),
            "/locked.lpc" => Err(io::Error::other("the store is down")),
            "/broken.lpc" => std::panic::resume_unwind(Box::new(())),
            _ => Ok(None),
        }));
        assert_eq!(vm.call::<i64>(&s, "f", ()).unwrap(), 7);
        assert_fails(vm.load("/locked"), "the store is down");
        assert_fails(vm.load("/broken"), "the loader panicked");
        assert!(matches!(vm.load("/other"), Err(Error::NotFound(_))));
    }
}

#[test]
fn a_reload_keeps_handles_and_variables_and_survives_a_bad_source() {
    for builder in builders(COUNTER) {
        let (mut vm, _) = loaded(builder);
        let clone = vm.clone_object("/s", 100).unwrap();
        let next = vm.function(&clone, "next").unwrap();
        (0..5000).for_each(|_| vm.invoke(&next, ()).unwrap());
        vm.set_source("/s.lpc", "int step = 10; int count; int next() { return count += step; }").unwrap();
        assert_eq!(vm.reload(["s.lpc"]).unwrap(), 2);
        assert_eq!(vm.invoke::<i64>(&next, ()).unwrap(), 5110);
        vm.set_source("/s.lpc", "int next( {").unwrap();
        assert!(matches!(vm.reload(["/s.lpc"]), Err(Error::Compile(_))));
        assert_eq!(vm.invoke::<i64>(&next, ()).unwrap(), 5120);
        vm.set_source("/s.lpc", "int count;").unwrap();
        vm.reload(["/s.lpc"]).unwrap();
        assert!(matches!(vm.invoke::<i64>(&next, ()), Err(Error::NotFound(_))));
    }
}

#[test]
fn a_parent_is_reloaded_into_more_heirs_than_one_batch_holds() {
    let heir = r#"inherit "/base"; int own = 5; function peek = (: own + shared :);
        int get() { return evaluate(peek); } void raise(int by) { own += by; }"#;
    let mut vm = Vm::builder().source("/base.lpc", "int shared = 1;").build().unwrap();
    let heirs: Vec<_> = (0..600)
        .map(|number| {
            vm.set_source(&format!("/heir{number}.lpc"), heir).unwrap();
            let object = vm.load(&format!("/heir{number}")).unwrap();
            vm.call::<()>(&object, "raise", number).map(|()| object).unwrap()
        })
        .collect();
    vm.set_source("/heir7.lpc", "int broken(").unwrap();
    vm.set_source("/base.lpc", "int added = 9, shared = 2; int fresh() { return added; }").unwrap();
    assert!(matches!(vm.reload(["/base.lpc"]), Err(Error::Compile(_))));
    for (number, object) in (0..).zip(&heirs) {
        assert_eq!(vm.call::<i64>(object, "get", ()).unwrap(), 6 + number);
        assert_eq!(vm.call::<i64>(object, "fresh", ()).ok(), (number != 7).then_some(9));
    }
    vm.machine().audit().unwrap();
}

#[test]
fn two_thousand_vms_live_at_once() {
    let mut vms: Vec<_> = (0..2000).map(|_| loaded(Vm::builder().source("/s.lpc", COUNTER))).collect();
    assert!(vms.iter_mut().all(|(vm, s)| vm.call::<i64>(s, "next", ()).unwrap() == 1));
}
