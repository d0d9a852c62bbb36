//! Runs every LPC program of `tests/cases` and `tests/lpc` as a script, and those of `tests/game/cases` in that game,
//! in every JIT mode. It must print its `.out` file, and leave every reference count right.

mod support;

use std::fs;
use std::path::Path;

use hauki::config::{Config, Text};
use hauki::{JitMode, Options, Vm};
use libtest_mimic::{Arguments, Failed, Trial};

use support::Captured;

const MODES: [JitMode; 6] =
    [JitMode::Off, JitMode::On, JitMode::Always, JitMode::Inline, JitMode::Stress(1), JitMode::Stress(6)];

fn main() -> std::io::Result<std::process::ExitCode> {
    let mut trials = Vec::new();
    for folder in ["cases", "lpc", "game/cases"] {
        for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(folder))? {
            let program = entry?.path();
            if program.extension().is_some_and(|extension| extension == "lpc") {
                trials.extend(MODES.map(|jit| {
                    let name = format!("{folder}::{}::{jit:?}", program.file_stem().unwrap().display());
                    let program = program.clone();
                    Trial::test(name.to_lowercase(), move || {
                        if folder == "game/cases" { play(&program, jit) } else { check(&program, jit) }
                    })
                }));
            }
        }
    }
    trials.sort_by(|a, b| a.name().cmp(b.name()));
    Ok(libtest_mimic::run(&Arguments::from_args(), trials).exit_code())
}

fn check(program: &Path, jit: JitMode) -> Result<(), Failed> {
    // Programs write files, so each has a mudlib of its own.
    let root = tempfile::tempdir()?;
    copy_folder(program.parent().unwrap(), root.path())?;
    let (output, log) = (Captured::default(), Captured::default());
    let mut vm = Vm::new(Options {
        root: Some(root.path().into()),
        jit,
        skip_waits: true,
        output: Box::new(output.clone()),
        log: Box::new(log.clone()),
        ..Options::default()
    })?;
    match vm.run(&program.file_name().unwrap().to_string_lossy()) {
        Ok(()) | Err(hauki::Error::Shutdown(0)) => {}
        Err(error) => return Err(format!("{}{}{error}", output.text(), log.text()).into()),
    }
    compare(program, &output.text(), vm)
}

/// A game's output is the lines of its log that start with a bar. A case's `.options` file is its `local_options`.
fn play(case: &Path, jit: JitMode) -> Result<(), Failed> {
    let (root, log) = (tempfile::tempdir()?, Captured::default());
    copy_folder(case.ancestors().nth(2).unwrap(), root.path())?;
    let mut dialect = hauki::compiler::Dialect::default();
    if let Ok(local_options) = fs::read(case.with_extension("options")) {
        dialect.read_local_options(&local_options)?;
    }
    let (mut config, _) = Config::read(&fs::read_to_string(root.path().join("config"))?, dialect)?;
    config.set_text(Text::MudlibDirectory, root.path().to_string_lossy().into());
    let mut vm = Vm::new(Options { jit, skip_waits: true, log: Box::new(log.clone()), ..Options::for_game(config) })?;
    vm.boot(&[case.file_stem().unwrap().to_string_lossy().into()])?;
    // The master has dealt with the errors.
    while let Err(hauki::Error::Lpc(_)) = vm.run_timers() {}
    let output: String = log.text().split_inclusive('\n').filter_map(|line| line.strip_prefix("| ")).collect();
    compare(case, &output, vm)
}

fn compare(program: &Path, actual: &str, mut vm: Vm) -> Result<(), Failed> {
    let expected = fs::read_to_string(program.with_extension("out"))?;
    if expected != actual {
        return Err(similar::TextDiff::from_lines(expected.as_str(), actual)
            .unified_diff()
            .header("expected", "actual")
            .into());
    }
    vm.machine().audit()?;
    Ok(())
}

fn copy_folder(from: &Path, to: &Path) -> std::io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let copy = to.join(entry.file_name());
        if entry.file_type()?.is_dir() {
            copy_folder(&entry.path(), &copy)?
        } else {
            fs::copy(entry.path(), copy).map(drop)?
        }
    }
    Ok(())
}
