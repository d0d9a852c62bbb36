//! A short run of each generator. `HAUKI_SEEDS=FIRST..END` chooses other seeds.

use hauki_equivalence::{Tally, Target, seeded_input};

fn check_seeds(target: Target, default: &str) {
    let seeds = std::env::var("HAUKI_SEEDS").unwrap_or_else(|_| default.into());
    let bounds = seeds.split_once("..").and_then(|(first, end)| first.parse().ok().zip(end.parse().ok()));
    let (first, end): (u64, u64) = bounds.expect("HAUKI_SEEDS should be FIRST..END");
    let (mut total, mut compared) = (Tally::default(), 0);
    for seed in first..end {
        let case = target.generate(&seeded_input(seed));
        if let Some(tally) = case.check().unwrap_or_else(|finding| panic!("\n{case}\nseed {seed}: {finding}")) {
            total += tally;
            compared += 1;
        }
    }
    // Programs that mostly fail, run out or stay in the interpreter would test nothing.
    if end - first >= 20 {
        assert!(compared * 10 >= (end - first) * 9, "only {compared} programs were compared");
        assert!(total.failed_calls * 3 < total.calls, "{total:?}");
        assert!(!hauki_jit::is_supported() || total.compilations as u64 > compared, "{total:?}");
    }
}

#[test]
fn generated_bytecode_runs_alike_in_both_tiers() {
    check_seeds(Target::Bytecode, "0..100");
}

#[test]
fn generated_lpc_runs_alike_in_both_tiers() {
    check_seeds(Target::Programs, "0..40");
}
