//! The manual's generated sections say what the tables in the code do. With `HAUKI_BLESS` set, they are written again.

use std::fs;
use std::path::Path;

use hauki_interp::isa::{Intrinsic, Opcode, Operand, Operator};

/// Checks what stands between `<!-- section -->` and `<!-- end -->` on a page.
fn check(page: &str, section: &str, wanted: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs").join(page);
    let (text, marker) = (fs::read_to_string(&path).unwrap().replace("\r\n", "\n"), format!("<!-- {section} -->\n"));
    let (before, rest) = text.split_once(&marker).expect("the section has a marker");
    let (found, after) = rest.split_at(rest.find("<!-- end -->").expect("the section has an end"));
    if std::env::var_os("HAUKI_BLESS").is_some() {
        fs::write(path, [before, &marker, wanted, after].concat()).unwrap();
    } else {
        assert!(found == wanted, "the {section} in {page} are stale: run `HAUKI_BLESS=1 cargo test --test reference`");
    }
}

fn table<T: Copy, const N: usize>(headings: [&str; N], items: &[T], cells: impl Fn(T) -> [String; N]) -> String {
    let rows = items.iter().map(|&item| format!("| {} |\n", cells(item).join(" | ")));
    format!("| {} |\n{}|\n{}", headings.join(" | "), "|---".repeat(N), rows.collect::<String>())
}

fn code(name: &str) -> String {
    format!("`{name}`")
}

#[test]
fn efuns() {
    check("efuns.md", "efuns", &hauki::efun_reference());
}

#[test]
fn bytecode() {
    let instructions = table(["Opcode", "Name", "A", "B", "X", "Meaning"], Opcode::ALL, |opcode| {
        let [a, b, x] = opcode.operands().map(|operand| match operand {
            Operand::Unused => String::new(),
            _ => format!("{operand:?}").to_lowercase(),
        });
        [format!("{:#04x}", opcode as u8), code(opcode.name()), a, b, x, opcode.description().into()]
    });
    check("bytecode.md", "instructions", &instructions);

    let operators = table(["Number", "Name", "Meaning"], Operator::ALL, |operator| {
        [(operator as u8).to_string(), code(operator.name()), operator.description().into()]
    });
    check("bytecode.md", "operators", &operators);

    let intrinsics = table(["Id", "Name", "Arguments and result"], Intrinsic::ALL, |intrinsic| {
        [(intrinsic as u8).to_string(), code(intrinsic.name()), intrinsic.description().into()]
    });
    check("bytecode.md", "intrinsics", &intrinsics);
}

#[test]
#[cfg(feature = "jit")]
fn exit_reasons() {
    let reasons =
        table(["Reason", "Cause"], hauki_jit::Reason::ALL, |reason| [code(reason.name()), reason.description().into()]);
    check("jit.md", "reasons", &reasons);
}
