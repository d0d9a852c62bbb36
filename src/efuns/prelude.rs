//! Cuts single functions out of `prelude.lpc`, so that a program pays only for those that it calls.
//!
//! A function starts on an unindented line that ends in `{`, and ends at the next line that is just `}`. What stands
//! before the first function (macros) is compiled with each.

use hauki_interp::isa::{Code, Opcode, Origin};

use super::Body;

const PRELUDE: &str = include_str!("prelude.lpc");

/// The name and the source of the function for a call of `efun` with `arguments`, which is `None` if they are spread.
pub fn source(efun: &str, arguments: Option<usize>) -> Option<(&'static str, String)> {
    let Body::Lpc(function) = super::named(efun)?.body else { return None };
    let named = |wanted: &str| functions().find(|&(name, _)| name == wanted);
    let (name, start) =
        arguments.and_then(|count| named(&format!("{function}_{count}"))).or_else(|| named(function))?;
    let macros = &PRELUDE[..functions().next()?.1];
    let end = start + PRELUDE[start..].find("\n}\n")? + 3;
    Some((name, [macros, &PRELUDE[start..end]].concat()))
}

/// The compiled function with the origin `efun` in each `CALL_OTHER`, which LPC has no way to write.
pub fn calling_as_efun(code: &Code) -> Code {
    let mut words = code.words.clone();
    for (pc, _) in code.instructions().filter(|(_, instruction)| instruction.opcode == Opcode::CallOther) {
        let [opcode, a, b, _] = words[pc as usize].to_le_bytes();
        words[pc as usize] = u32::from_le_bytes([opcode, a, b, Origin::Efun as u8]);
    }
    Code { words, ..code.clone() }
}

/// Each function's name, and the offset of its first line.
fn functions() -> impl Iterator<Item = (&'static str, usize)> {
    let mut next = 0;
    PRELUDE.split_inclusive('\n').filter_map(move |line| {
        let start = next;
        next += line.len();
        let (head, _) =
            line.strip_suffix("{\n").filter(|line| line.starts_with(char::is_alphabetic))?.split_once('(')?;
        Some((head.rsplit([' ', '*']).next()?, start))
    })
}
