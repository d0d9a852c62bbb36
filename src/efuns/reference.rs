//! The efun reference page.

use super::FAMILIES;
use crate::compiler::core_efun_signatures;

const INTRODUCTION: &str = "# Efuns

Generated from the declarations in `src/efuns`; `HAUKI_BLESS=1 cargo test --test efun_reference` writes it again.

In a signature, `|` separates the types that a parameter accepts, `?` marks one that may be left out, `= x` gives its
default, and `...` accepts any more arguments.

## Built into the compiler

";

/// The text of `docs/efuns.md`.
pub fn reference() -> String {
    let mut page = INTRODUCTION.to_owned();
    page.extend(core_efun_signatures().map(|signature| format!("- `{signature}`\n")));
    for family in FAMILIES {
        page += &format!("\n## {}\n", family.title);
        for efun in family.efuns.iter().filter(|efun| !efun.name().starts_with("__")) {
            let description: Vec<_> = efun.doc.iter().map(|line| line.trim()).collect();
            page += &format!("\n- `{}`  \n  {}", efun.signature, description.join("\n  "));
        }
        page.push('\n');
    }
    page
}
