//! The efuns and simul_efuns that a file can call.

use std::sync::Arc;

use foldhash::HashMap;
use hauki_interp::isa::{Intrinsic, TypeSet};

use super::{Host, Modifiers, Program, Signature, Slot, Type};

/// What a call of an efun becomes.
#[derive(Clone, Copy)]
pub enum Lowering {
    /// The host's syscall, or the code that it gives in its place.
    Host(u16),
    Intrinsic(Intrinsic),
    TypeTest(TypeSet),
    Evaluate,
    CallOther,
    Defer,
    /// A call of this efun with the declared arguments and the number of the others, which are
    /// lvalues. It gives an array: the result, then the values to assign.
    Scan(&'static str),
}

const CORE: &[(&str, &str, Lowering)] = &[
    ("sizeof", "int sizeof(mixed)", Lowering::Intrinsic(Intrinsic::Sizeof)),
    ("strlen", "int strlen(string|mixed *|mapping|buffer)", Lowering::Intrinsic(Intrinsic::Sizeof)),
    ("keys", "mixed *keys(mapping)", Lowering::Intrinsic(Intrinsic::Keys)),
    ("sqrt", "float sqrt(float|int)", Lowering::Intrinsic(Intrinsic::Sqrt)),
    ("this_object", "object this_object()", Lowering::Intrinsic(Intrinsic::ThisObject)),
    ("throw", "void throw(mixed)", Lowering::Intrinsic(Intrinsic::Throw)),
    ("intp", "int intp(mixed)", Lowering::TypeTest(TypeSet::INT)),
    ("floatp", "int floatp(mixed)", Lowering::TypeTest(TypeSet::FLOAT)),
    ("stringp", "int stringp(mixed)", Lowering::TypeTest(TypeSet::STRING)),
    ("arrayp", "int arrayp(mixed)", Lowering::TypeTest(TypeSet::ARRAY)),
    ("pointerp", "int pointerp(mixed)", Lowering::TypeTest(TypeSet::ARRAY)),
    ("mapp", "int mapp(mixed)", Lowering::TypeTest(TypeSet::MAPPING)),
    ("objectp", "int objectp(mixed)", Lowering::TypeTest(TypeSet::OBJECT)),
    ("classp", "int classp(mixed)", Lowering::TypeTest(TypeSet::CLASS)),
    ("bufferp", "int bufferp(mixed)", Lowering::TypeTest(TypeSet::BUFFER)),
    ("undefinedp", "int undefinedp(mixed)", Lowering::TypeTest(TypeSet::NIL)),
    ("nullp", "int nullp(mixed)", Lowering::TypeTest(TypeSet::NIL)),
    ("evaluate", "mixed evaluate(mixed, ...)", Lowering::Evaluate),
    ("call_other", "mixed call_other(mixed, mixed, ...)", Lowering::CallOther),
    ("defer", "void defer(function)", Lowering::Defer),
    ("sscanf", "int sscanf(string, string, ...)", Lowering::Scan("__sscanf")),
    ("parse_command", "int parse_command(string, object|object *, string, ...)", Lowering::Scan("__parse_command")),
];

/// The efuns that FluffOS lacks. Whatever else a program has by one of these names wins, even if it comes later.
pub const EXTRA: &[&str] = &["assert", "assert_equal", "read_line"];

/// The signatures of the efuns that the compiler provides itself.
pub fn core_efun_signatures() -> impl Iterator<Item = &'static str> {
    CORE.iter().map(|&(_, signature, _)| signature)
}

fn declaration<'h>(name: &str, host: &'h dyn Host) -> Option<(&'h str, Lowering)> {
    match CORE.iter().find(|core| core.0 == name) {
        Some(&(_, signature, lowering)) => Some((signature, lowering)),
        None => host.efun(host_name(name)).map(|efun| (efun.signature, Lowering::Host(efun.syscall))),
    }
}

fn host_name(name: &str) -> &str {
    if name == "new" { "clone_object" } else { name }
}

/// For `efun_defined`, to which `new`, `sscanf` and `parse_command` are syntax.
pub fn exists(name: &str, host: &dyn Host) -> bool {
    name != "new"
        && declaration(name, host).is_some_and(|found| !matches!(found.1, Lowering::Scan(_)))
        && host.dialect().announces_efun(name)
}

pub struct KnownEfun {
    /// The name to show, and to give to the host.
    pub name: String,
    pub signature: Signature,
    pub lowering: Lowering,
    /// False if the dialect lacks it. Code that the compiler makes up may still call it.
    pub visible: bool,
}

#[derive(Default)]
pub struct Efuns {
    known: HashMap<Box<str>, Arc<KnownEfun>>,
    simul_program: Option<Arc<Program>>,
    simuls: HashMap<Arc<str>, Slot>,
}

impl Efuns {
    /// Fails if the host's signature is malformed.
    pub fn find(&mut self, name: &str, host: &dyn Host) -> Result<Option<Arc<KnownEfun>>, String> {
        if let Some(efun) = self.known.get(name) {
            return Ok(Some(efun.clone()));
        }
        let Some((signature, lowering)) = declaration(name, host) else { return Ok(None) };
        let mut signature: Signature = signature.parse()?;
        // The same word makes instances of classes.
        if name == "new" {
            signature.returns = Type::MIXED;
        }
        let visible = host.dialect().has_efun(name);
        let efun = Arc::new(KnownEfun { name: host_name(name).to_owned(), signature, lowering, visible });
        self.known.insert(name.into(), efun.clone());
        Ok(Some(efun))
    }

    pub fn use_simul_efuns(&mut self, program: Option<Arc<Program>>) {
        if program.as_ref().map(Arc::as_ptr) != self.simul_program.as_ref().map(Arc::as_ptr) {
            self.simuls = (program.iter().flat_map(|program| program.slots()))
                .filter(|slot| slot.function.defined && !slot.modifiers.has(Modifiers::RESTRICTED))
                .map(|slot| (slot.function.name.clone(), slot.clone()))
                .collect();
            self.simul_program = program;
        }
    }

    /// Of every efun and simul_efun.
    pub fn names<'a>(&'a self, host: &'a dyn Host) -> impl Iterator<Item = &'a str> {
        let efuns = CORE.iter().map(|core| core.0).chain(host.efun_names()).filter(|name| !name.starts_with("__"));
        efuns.chain(self.simuls.keys().map(|name| &**name))
    }

    /// The name of the simul_efun object, and its function of this name.
    pub fn simul_efun(&self, name: &str) -> Option<(&str, &Slot)> {
        Some((self.simul_program.as_ref()?.name(), self.simuls.get(name)?))
    }
}
