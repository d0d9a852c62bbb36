//! A short run of each target on changed seed inputs. `HAUKI_SEEDS=FIRST..END` chooses other seeds.

use std::fs;
use std::panic::catch_unwind;
use std::path::Path;

use fastrand::Rng;

/// The files of `fuzz/seeds/NAME`, in a fixed order.
fn samples(name: &str) -> Vec<Vec<u8>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../seeds").join(name);
    let mut paths: Vec<_> = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths.into_iter().map(|path| fs::read(path).unwrap()).collect()
}

fn piece<'a>(random: &mut Rng, of: &'a [u8]) -> &'a [u8] {
    let rest = &of[random.usize(..=of.len())..];
    &rest[..rest.len().min(1 << random.usize(..6))]
}

/// A sample with a few changes; or noise, for a target that has none.
fn input(samples: &[Vec<u8>], seed: u64) -> Vec<u8> {
    const ODD: [&str; 10] = ["0", "-1", "99999999999999999999", "2147483648", "\0", "\r\n", "é", "語", "\u{301}", "\\"];
    let mut random = Rng::with_seed(seed);
    let Some(mut input) = random.choice(samples).cloned() else { return (0..2000).map(|_| random.u8(..)).collect() };
    for _ in 0..1 << random.usize(..4) {
        let (at, other) = (random.usize(..=input.len()), &samples[random.usize(..samples.len())]);
        let gone = at..input.len().min(at + random.choice([0, 0, 1, 1, 4]).unwrap());
        let new = match random.u8(..8) {
            0 => Vec::new(),
            1 => vec![random.u8(..)],
            2 => vec![random.u8(b' '..=b'~')],
            3 => ODD[random.usize(..ODD.len())].into(),
            4 => piece(&mut random, &input).repeat(random.choice([2, 30, 600]).unwrap()),
            _ => piece(&mut random, other).into(),
        };
        input.splice(gone, new);
    }
    input
}

fn check_seeds(name: &str, target: fn(&[u8]) -> bool, count: u64) {
    let chosen = std::env::var("HAUKI_SEEDS").unwrap_or_else(|_| format!("0..{count}"));
    let bounds = chosen.split_once("..").and_then(|(first, end)| first.parse().ok().zip(end.parse().ok()));
    let (first, end): (u64, u64) = bounds.expect("HAUKI_SEEDS should be FIRST..END");
    let (samples, mut accepted, mut findings) = (samples(name), 0, 0);
    for seed in first..end {
        let input = input(&samples, seed);
        match catch_unwind(|| target(&input)) {
            Ok(was_accepted) => accepted += u64::from(was_accepted),
            Err(_) => {
                eprintln!("seed {seed}: {}", input.escape_ascii());
                findings += 1;
            }
        }
    }
    assert_eq!(findings, 0);
    // Inputs that were all refused at once would test nothing.
    assert!(end - first < 100 || accepted * 20 > end - first, "only {accepted} inputs were accepted");
}

macro_rules! targets {
    ($($name:ident $count:literal,)*) => {$(
        #[test]
        fn $name() {
            check_seeds(stringify!($name), hauki_robustness::$name, $count);
        }
    )*};
}

targets! {
    source 300,
    verifier 200,
    config 500,
    save 300,
    telnet 1000,
    sprintf 300,
    sscanf 300,
    pattern 100,
    efuns 100,
}
