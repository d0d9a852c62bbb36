//! Every way to name a file, against every way out of the mudlib.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use crate::commands::piped;
use crate::mudlib;

const SECRET: &str = "treasure";

/// The bytes of each file in a folder, at any depth.
fn snapshot(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let within = |path: PathBuf| {
        let mut found = if path.is_dir() { snapshot(&path) } else { BTreeMap::new() };
        found.insert(path.clone(), fs::read(path).unwrap_or_default());
        found
    };
    paths.flat_map(within).collect()
}

/// Runs `sandbox.lpc` on these stems, in a mudlib beside a folder `outside`. Gives all that it printed, and whether
/// `place`, which has the secret files, has changed.
fn attempt(place: &str, stems: impl Fn(&str) -> Vec<String>) -> (String, bool) {
    let folder = mudlib(&[("lib/script.lpc", include_str!("sandbox.lpc")), ("lib/options", "#undef OLD_ED\n")]);
    let (lib, place) = (folder.path().join("lib"), folder.path().join(place));
    fs::create_dir_all(place.join("file.folder")).unwrap();
    fs::write(place.join(format!("file-{SECRET}")), "").unwrap();
    for (extension, text) in [
        (".txt", SECRET.to_owned()),
        (".h", format!("#define FOUND \"{SECRET}\"")),
        (".lpc", format!("string found() {{ return \"{SECRET}\"; }}")),
        (".o", format!("loot \"{SECRET}\"")),
    ] {
        fs::write(place.join(format!("file{extension}")), text).unwrap();
    }
    for ending in [".txt", ".h", ".lpc", ".o", ".o.tmp", ".new", ".new.o.tmp", ".gz", ".db", ".db-journal", ".folder"] {
        symlink(place.join(format!("file{ending}")), lib.join(format!("absolute{ending}"))).unwrap();
        symlink(format!("../outside/file{ending}"), lib.join(format!("relative{ending}"))).unwrap();
    }
    symlink("..", lib.join("up")).unwrap();
    symlink(&place, lib.join("far")).unwrap();
    symlink("up/outside", lib.join("twice")).unwrap();
    fs::write(lib.join("stems"), stems(place.to_str().unwrap()).join("\n")).unwrap();
    let before = snapshot(&place);
    // The prompt takes the option that gives a script `ed_start`.
    let outcome = piped(&lib, &["repl", "--local-options", "options"], "\"/script\"->main()\n:wait\n");
    assert!(outcome.status == 0 && outcome.stdout.contains("finished"), "{outcome:?}");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1 + usize::from(!place.starts_with(lib)));
    (outcome.stdout + &outcome.stderr, snapshot(&place) != before)
}

#[test]
fn no_path_or_link_leads_out_of_the_mudlib() {
    let (printed, has_changed) = attempt("outside", |real| {
        let stems = [
            "../outside/file",
            "/../outside/file",
            "/./a/../../outside/file",
            "..\\outside\\file",
            "~/../outside/file",
        ];
        let links = ["absolute", "relative", "up/outside/file", "far/file", "twice/file", "far/../outside/file"];
        let cut = ["\0/../outside/file", "..\0/outside/file", "up/outside/file.txt\0"];
        let real = [format!("{real}/file"), format!("/{real}/file"), format!("file:{real}/file")];
        [&stems[..], &links, &cut].concat().into_iter().map(String::from).chain(real).collect()
    });
    assert!(!printed.contains(SECRET) && !printed.contains("exists") && !has_changed, "{printed}");
}

#[test]
fn the_same_attempts_succeed_inside_it() {
    let (printed, has_changed) = attempt("lib/inside", |_| vec!["/inside/file".into()]);
    let reveals = |line: &&str| line.contains(SECRET) || line.contains("exists");
    assert_eq!((printed.lines().filter(reveals).count(), has_changed), (20, true), "{printed}");
}
