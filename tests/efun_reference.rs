//! The efun reference page says what the declarations do.

use std::path::Path;

#[test]
fn the_page_is_up_to_date() {
    let (path, page) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/efuns.md"), hauki::efun_reference());
    if std::env::var_os("HAUKI_BLESS").is_some() {
        std::fs::write(&path, &page).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == page, "run `HAUKI_BLESS=1 cargo test --test efun_reference`");
}
