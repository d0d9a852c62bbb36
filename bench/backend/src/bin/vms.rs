//! The time and resident memory of each of 2,000 live VMs: new, after a first call, and with native code. It prints JSON.

use std::time::Instant;

use hauki::Vm;

const VMS: usize = 2000;
const SOURCE: &str = "int sum(int count) { int total = 0; while (count) total += count--; return total; }";

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn resident_kib() -> Result<f64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).ok_or("no VmRSS")?;
    Ok(line.trim_end_matches("kB").trim().parse()?)
}

fn sum(vm: &mut Vm, count: i64) -> Result<()> {
    let object = vm.load("/sum")?;
    assert_eq!(vm.call::<i64>(&object, "sum", count)?, count * (count + 1) / 2);
    Ok(())
}

fn main() -> Result<()> {
    let (mut vms, before) = (Vec::with_capacity(VMS), resident_kib()?);
    let mut figures = Vec::new();
    let mut stage = |name: &str, step: &mut dyn FnMut(usize) -> Result<()>| -> Result<()> {
        let timed = (0..VMS).map(|index| {
            let start = Instant::now();
            step(index).map(|()| start.elapsed())
        });
        let mut times = timed.collect::<Result<Vec<_>>>()?;
        times.sort();
        let (median, each) = (times[VMS / 2].as_secs_f64() * 1e6, (resident_kib()? - before) / VMS as f64);
        figures.push(serde_json::json!({ "stage": name, "microseconds": median, "kib": each }));
        Ok(())
    };
    stage("new", &mut |_| {
        vms.push(Vm::builder().source("/sum.lpc", SOURCE).build()?);
        Ok(())
    })?;
    stage("compiled a file and called it", &mut |index| sum(&mut vms[index], 10))?;
    stage("ran hot", &mut |index| sum(&mut vms[index], 20_000))?;
    println!("{}", serde_json::Value::from(figures));
    Ok(())
}
