//! `hauki new`. The tests of `net` play the game that it writes.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::{expect, hauki, mudlib};

fn files_under(top: &Path) -> BTreeMap<PathBuf, String> {
    let (mut folders, mut files) = (vec![top.to_owned()], BTreeMap::new());
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_file() {
                files.insert(path.strip_prefix(top).unwrap().to_owned(), fs::read_to_string(&path).unwrap());
            } else if !path.ends_with("save") {
                folders.push(path);
            }
        }
    }
    files
}

#[test]
fn it_writes_all_of_the_starter_world_which_compiles_and_passes_its_tests_from_anywhere() {
    let folder = mudlib(&[("lib/unrelated.c", "")]);
    let outcome = hauki(&folder, &["new", "my games/first"]);
    assert!(outcome.stdout.contains("hauki serve 'my games/first/config' --watch"), "{outcome:?}");
    let game = folder.path().join("my games/first");
    let mut written = files_under(&game);
    assert_eq!(written.remove(Path::new(".gitignore")).as_deref(), Some("/lib/save/\n"));
    assert_eq!(written, files_under(&Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/starter")));

    for (from, config) in [(folder.path(), "my games/first/config"), (&game, "config")] {
        expect(hauki(&from, &["check", "--config", config]), 0, "", &["no errors, 0 warnings"]);
        let outcome = hauki(&from, &["test", "--config", config]);
        assert!(outcome.status == 0 && outcome.stdout.contains("tests passed"), "{outcome:?}");
    }
}

#[test]
fn it_replaces_no_file() {
    let folder = mudlib(&[("taken/lib/master.lpc", "mine"), ("free/.gitignore", "mine"), ("file", "")]);
    expect(hauki(&folder, &["new", "taken"]), 1, "", &["taken/lib/master.lpc exists already"]);
    assert_eq!(files_under(&folder.path().join("taken")).into_values().collect::<Vec<_>>(), ["mine"]);
    assert_eq!(hauki(&folder, &["new", "free"]).status, 0);
    assert_eq!(fs::read_to_string(folder.path().join("free/.gitignore")).unwrap(), "mine");
    expect(hauki(&folder, &["new", "file"]), 1, "", &["cannot write file/"]);
}
