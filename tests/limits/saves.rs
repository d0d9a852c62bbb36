//! A save leaves the old file or the new one, whole. `bench/limits.py kills` makes more kills than these.

use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Stdio;
use std::time::Duration;

use super::under_ulimit;
use crate::{command, expect, hauki, mudlib};

const SAVER: &str = include_str!("saver.lpc");

#[test]
fn kills_during_saves_by_two_processes_tear_nothing() {
    let (folder, mut random) = (mudlib(&[("script.lpc", SAVER)]), fastrand::Rng::with_seed(1));
    for _ in 0..8 {
        let start = || command(&folder, &["run", "script.lpc"]).stderr(Stdio::piped()).spawn().unwrap();
        let mut savers = [start(), start()];
        let said = savers.each_mut().map(|saver| BufReader::new(saver.stderr.as_mut().unwrap()).lines().next());
        std::thread::sleep(Duration::from_micros(random.u64(..30_000)));
        let ends = savers.map(|mut saver| saver.kill().and_then(|()| saver.wait()).unwrap().code());
        assert_eq!((said.map(|line| line.unwrap().unwrap()), ends), (["whole".into(), "whole".into()], [None; 2]));
    }
}

#[test]
fn a_save_that_does_not_fit_is_an_error_and_keeps_the_old_file() {
    let source = r#"
        string text = "old";
        void main() {
            save_object("/data");
            text = implode(map(allocate(9000), (: "" + random(1 << 40) :)), "");
            foreach (int flags in ({ 0, 2 })) write(catch(save_object("/data", flags)));
            write(!!catch(write_file("/log", text)));
            restore_object("/data");
            write(text + implode(get_dir("/data*"), ","));
        }"#;
    let outcome = under_ulimit("-f 16", mudlib(&[("script.lpc", source)]).path(), &[]);
    let error = "*Could not open /data.o for a save: File too large (os error 27).\n";
    expect(outcome, 0, &format!("{error}{error}1olddata.o"), &[]);
}

#[test]
fn a_save_keeps_the_files_mode_and_writes_through_no_link() {
    let script = r#"int level = 3; void main() { save_object("/data"); }"#;
    let folder = mudlib(&[("script.lpc", script), ("data.o", ""), ("other", "kept")]);
    let path = |name| folder.path().join(name);
    fs::set_permissions(path("data.o"), Permissions::from_mode(0o600)).unwrap();
    for is_hard in [false, true] {
        if is_hard { fs::hard_link(path("other"), path("data.o.tmp")) } else { symlink("other", path("data.o.tmp")) }
            .unwrap();
        expect(hauki(&folder, &["run", "script.lpc"]), 0, "", &[]);
        assert_eq!(fs::read_to_string(path("other")).unwrap(), "kept");
        assert_eq!(fs::read_to_string(path("data.o")).unwrap(), "#/script.lpc\nlevel 3\n");
        assert_eq!(fs::metadata(path("data.o")).unwrap().permissions().mode() & 0o777, 0o600);
    }
}
