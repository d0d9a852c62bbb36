//! Cuts single functions out of `prelude.lpc`, so that a program pays only for those that it calls.
//!
//! A function starts on an unindented line that ends in `{`, and ends at the next line that is just `}`. What stands
//! before the first function (macros) is compiled with each.

use std::sync::{Arc, LazyLock};

use hauki_interp::isa::{Code, Constant, Opcode, Origin};

use hauki_interp::{Machine, Result};

use super::Body;
use crate::compiler::{Argument, Source, Substitute};
use crate::world::{Hosted, loader};

const PRELUDE: &str = include_str!("prelude.lpc");

/// Stands for a callback's name until the code is copied for a call site.
const PLACEHOLDER: &str = "<callback>";

/// The functions that have been compiled.
pub type Compiled = foldhash::HashMap<Function, Arc<Code>>;

/// What runs in place of a call of `efun`, if it is not its own syscall.
pub fn substitute(vm: &mut Machine, efun: &str, arguments: Option<&[Argument]>) -> Result<Option<Substitute>> {
    if let Some(syscall) = arguments.and_then(|arguments| super::shortcuts::shortcut(efun, arguments)) {
        return Ok(Some(Substitute::Syscall(syscall)));
    }
    let Some(function) = Function::find(efun, arguments) else { return Ok(None) };
    if !vm.world().efuns().prelude.contains_key(&function) {
        let program = loader::compile(vm, &Source::new("/__prelude.lpc", function.source()))?;
        let code = program.own_code().find(|code| &*code.name == function.name);
        vm.world_mut().efuns_mut().prelude.extend(code.map(|code| (function, code.clone())));
    }
    Ok(vm.world().efuns().prelude.get(&function).map(|code| Substitute::Code(for_site(code, arguments))))
}

/// A function of the prelude, in one of its two forms.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Function {
    pub name: &'static str,
    start: usize,
    /// The name of its callback is a constant.
    knows_callback: bool,
}

impl Function {
    /// The one for a call of `efun` with `arguments`, which is `None` if they are spread.
    pub fn find(efun: &str, arguments: Option<&[Argument]>) -> Option<Self> {
        let Body::Lpc(function) = super::named(efun)?.body else { return None };
        static FUNCTIONS: LazyLock<Vec<(&str, usize)>> = LazyLock::new(|| functions().collect());
        let named = |wanted: &str| FUNCTIONS.iter().copied().find(|&(name, _)| name == wanted);
        let (name, start) =
            arguments.and_then(|all| named(&format!("{function}_{}", all.len()))).or_else(|| named(function))?;
        Some(Self { name, start, knows_callback: callback(arguments).is_some() })
    }

    pub fn source(self) -> String {
        let name = if self.knows_callback { format!("\"{PLACEHOLDER}\"") } else { "f".into() };
        let macros = &PRELUDE[..functions().next().map_or(0, |(_, start)| start)];
        let definition = PRELUDE[self.start..].split_inclusive("\n}\n").next().unwrap_or_default();
        format!("#define NAME {name}\n{macros}{definition}")
    }
}

fn callback<'a>(arguments: Option<&[Argument<'a>]>) -> Option<&'a str> {
    match arguments? {
        [_, Argument::String(name), ..] => Some(name),
        _ => None,
    }
}

/// A call site's copy of a compiled function. It has the callback's name, and the origin `efun` in each `CALL_OTHER`,
/// which LPC has no way to write.
pub fn for_site(code: &Code, arguments: Option<&[Argument]>) -> Code {
    let mut copy = code.clone();
    for (pc, _) in code.instructions().filter(|(_, instruction)| instruction.opcode == Opcode::CallOther) {
        let [opcode, a, b, _] = code.words[pc as usize].to_le_bytes();
        copy.words[pc as usize] = u32::from_le_bytes([opcode, a, b, Origin::Efun as u8]);
    }
    let placeholder = Constant::String(PLACEHOLDER.into());
    if let Some((constant, name)) =
        copy.constants.iter_mut().find(|each| **each == placeholder).zip(callback(arguments))
    {
        *constant = Constant::String(name.into());
    }
    copy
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
