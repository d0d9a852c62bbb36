//! The cost of one call each way, on hauki and on mlua with LuaJIT. It prints nanoseconds, as JSON.

use std::hint::black_box;
use std::time::Instant;

const CALLS: i64 = 100_000;
const ROUNDS: usize = 60;

const LPC: &str = "
    int add(int a, int b) { return a + b; }
    int sum(int count) { int total = 0; for (int i = 0; i < count; i++) total = host_add(total, 1); return total; }";
const LUA: &str = "
    local host_add = host_add
    function add(a, b) return a + b end
    function sum(count) local total = 0; for _ = 1, count do total = host_add(total, 1) end return total end";

/// The least time for a call in any round, which is what it costs when nothing else gets in the way.
fn nanoseconds(mut round: impl FnMut() -> i64) -> f64 {
    let times = (0..ROUNDS).map(|_| {
        let start = Instant::now();
        assert_eq!(round(), CALLS);
        start.elapsed()
    });
    times.min().unwrap_or_default().as_nanos() as f64 / CALLS as f64
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut vm = hauki::Vm::builder().source("/calls.lpc", LPC).function("host_add", |a: i64, b: i64| a + b).build()?;
    let object = vm.load("/calls")?;
    let (add, sum) = (vm.function(&object, "add")?, vm.function(&object, "sum")?);
    let into_lpc = nanoseconds(|| (0..CALLS).fold(0, |total, _| vm.invoke(&add, black_box((total, 1))).unwrap()));
    let from_lpc = nanoseconds(|| vm.invoke(&sum, CALLS).unwrap());

    let lua = mlua::Lua::new();
    lua.globals().set("host_add", lua.create_function(|_, (a, b): (i64, i64)| Ok(a + b))?)?;
    lua.load(LUA).exec()?;
    let (add, sum): (mlua::Function, mlua::Function) = (lua.globals().get("add")?, lua.globals().get("sum")?);
    let into_lua = nanoseconds(|| (0..CALLS).fold(0, |total, _| add.call(black_box((total, 1))).unwrap()));
    let from_lua = nanoseconds(|| sum.call(CALLS).unwrap());

    let figures = serde_json::json!({
        "Rust to script": { "hauki": into_lpc, "mlua": into_lua },
        "script to Rust": { "hauki": from_lpc, "mlua": from_lua },
    });
    println!("{figures}");
    Ok(())
}
