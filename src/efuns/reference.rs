//! The efun reference page.

use super::FAMILIES;
use crate::compiler::core_efun_signatures;

/// The generated part of `docs/efuns.md`.
pub fn reference() -> String {
    let mut page = "## Built into the compiler\n\n".to_owned();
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
