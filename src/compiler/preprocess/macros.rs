//! The table of macros, indexed by symbol.

use std::sync::Arc;

use crate::compiler::Host;
use crate::compiler::lex::{self, Macro, Symbol, Symbols};

#[derive(Clone)]
pub enum Definition {
    User(Arc<Macro>),
    Predefined(Arc<Macro>),
    File,
    Directory,
    Line,
}

#[derive(Clone, Default)]
pub struct Entry {
    pub definition: Option<Definition>,
    pub expanding: bool,
}

#[derive(Default)]
pub struct Macros {
    entries: Vec<Entry>,
    /// The entries to clear before the next compilation.
    touched: Vec<Symbol>,
}

impl Macros {
    /// Leaves only the predefined macros.
    pub fn reset(&mut self, host: &dyn Host, symbols: &mut Symbols) {
        if self.entries.is_empty() {
            self.predefine(host, symbols);
        }
        for name in self.touched.drain(..) {
            self.entries[name.index()] = Entry::default();
        }
    }

    fn predefine(&mut self, host: &dyn Host, symbols: &mut Symbols) {
        host.dialect().each_macro(|name, body| {
            let definition = Arc::new(Macro { parameters: None, body: lex::fragment(body, symbols) });
            self.entry(symbols.intern(name)).definition = Some(Definition::Predefined(definition));
        });
        for (name, definition) in
            [("__FILE__", Definition::File), ("__DIR__", Definition::Directory), ("__LINE__", Definition::Line)]
        {
            self.entry(symbols.intern(name)).definition = Some(definition);
        }
    }

    /// The macros that this compilation has defined or undefined, with repeats.
    pub fn touched(&self) -> &[Symbol] {
        &self.touched
    }

    pub fn get(&self, name: Symbol) -> Option<&Definition> {
        self.entries.get(name.index())?.definition.as_ref()
    }

    pub fn entry(&mut self, name: Symbol) -> &mut Entry {
        if name.index() >= self.entries.len() {
            self.entries.resize(name.index() + 1, Entry::default());
        }
        &mut self.entries[name.index()]
    }

    /// Defines or undefines a macro, and gives its old definition. Fails if it is predefined.
    pub fn replace(&mut self, name: Symbol, new: Option<Arc<Macro>>) -> Result<Option<Arc<Macro>>, ()> {
        let definition = &mut self.entry(name).definition;
        if !matches!(definition, None | Some(Definition::User(_))) {
            return Err(());
        }
        let old = std::mem::replace(definition, new.map(Definition::User));
        self.touched.push(name);
        Ok(if let Some(Definition::User(old)) = old { Some(old) } else { None })
    }
}
