//! Cuts single functions out of `prelude.lpc`, so that a program pays only for those that it calls.
//!
//! A function starts on an unindented line that ends in `{`, and ends at the next line that is just `}`. What stands
//! before the first function (macros) is compiled with each.

const PRELUDE: &str = include_str!("prelude.lpc");

/// The name and the source of `function` for a call with `arguments`, which is `None` if they are spread.
pub fn source(function: &str, arguments: Option<usize>) -> Option<(&'static str, String)> {
    let named = |wanted: &str| functions().find(|&(name, _)| name == wanted);
    let (name, start) = arguments.and_then(|count| named(&format!("{function}_{count}"))).or_else(|| named(function))?;
    let macros = &PRELUDE[..functions().next()?.1];
    let end = start + PRELUDE[start..].find("\n}\n")? + 3;
    Some((name, [macros, &PRELUDE[start..end]].concat()))
}

/// Each function's name, and the offset of its first line.
fn functions() -> impl Iterator<Item = (&'static str, usize)> {
    let mut next = 0;
    PRELUDE.split_inclusive('\n').filter_map(move |line| {
        let start = next;
        next += line.len();
        let (head, _) = line.strip_suffix("{\n").filter(|line| line.starts_with(char::is_alphabetic))?.split_once('(')?;
        Some((head.rsplit([' ', '*']).next()?, start))
    })
}
