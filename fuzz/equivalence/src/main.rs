//! Runs cases outside libFuzzer.

use std::path::PathBuf;
use std::{error::Error, fs};

use clap::Parser;
use hauki_equivalence::{Mudlib, Subject, Tally, Target, seeded_input};
use hauki_jit::Mode;

/// Checks that hauki's JIT runs programs as its interpreter does
#[derive(Parser)]
enum Command {
    /// Check the cases of a run of seeds
    Seeds { target: Target, first: u64, count: u64 },
    /// Check the cases of libFuzzer's input files
    Replay { target: Target, inputs: Vec<PathBuf> },
    /// Print the case of a seed or an input file, and what the interpreter makes of it
    Show { target: Target, input: String },
    /// Check LPC in the form that `show` prints, in the mode that its first line names
    Source { file: PathBuf },
}

fn main() -> Result<(), Box<dyn Error>> {
    match Command::parse() {
        Command::Seeds { target, first, count } => {
            check_all(target, (first..first + count).map(|seed| Ok((format!("seed {seed}"), seeded_input(seed)))))
        }
        Command::Replay { target, inputs } => {
            check_all(target, inputs.iter().map(|path| Ok((path.display().to_string(), fs::read(path)?))))
        }
        Command::Show { target, input } => {
            let case = target.generate(&input.parse().map(seeded_input).or_else(|_| fs::read(&input))?);
            println!("{case}");
            eprintln!("{}", case.interpret()?);
            Ok(())
        }
        Command::Source { file } => {
            let text = fs::read_to_string(file)?;
            let mode = match text.lines().next().unwrap_or_default().trim_start_matches("// ") {
                "Always" => Mode::Always,
                "Inline" => Mode::Inline,
                stress => Mode::Stress(stress.trim_matches(|c: char| !c.is_ascii_digit()).parse()?),
            };
            if let Err(finding) = Mudlib::parse(&text).compare(mode) {
                println!("{finding}");
                return Err("the check failed".into());
            }
            Ok(())
        }
    }
}

fn check_all(
    target: Target,
    inputs: impl Iterator<Item = std::io::Result<(String, Vec<u8>)>>,
) -> Result<(), Box<dyn Error>> {
    let (mut total, mut discarded, mut findings) = (Tally::default(), 0, 0);
    for input in inputs {
        let (name, input) = input?;
        // Before the run, so that a crash has a name.
        eprint!("{name}\r");
        match target.generate(&input).check() {
            Ok(Some(tally)) => total += tally,
            Ok(None) => discarded += 1,
            Err(finding) => {
                println!("{name}: {finding}");
                findings += 1;
            }
        }
    }
    println!("{total:?}, {discarded} discarded");
    if findings == 0 { Ok(()) } else { Err(format!("{findings} cases failed").into()) }
}
