//! Files as lexed so far. Headers are kept from one compilation to the next.

use std::sync::Arc;

use foldhash::HashMap;

use crate::compiler::lex::{self, Cursor, Run, Symbols};
use crate::compiler::{Dialect, Source};

#[derive(Default)]
pub struct Headers {
    by_path: HashMap<Arc<str>, usize>,
    files: Vec<LexedFile>,
    bytes: usize,
}

struct LexedFile {
    /// As the host gave it, before it was decoded.
    saved: Arc<[u8]>,
    text: Arc<[u8]>,
    runs: HashMap<Cursor, Arc<Run>>,
    branch_ends: HashMap<Cursor, Option<Cursor>>,
}

/// Names a file in [`Headers`].
#[derive(Clone, Copy)]
pub struct Header(usize);

impl Headers {
    /// Finds what is known about `source`, and its text in UTF-8. A changed text is a new header, since the old one
    /// may still be open.
    pub fn open(&mut self, source: &Source, dialect: &Dialect) -> (Header, Source) {
        let unchanged = |text: &Arc<[u8]>| Arc::ptr_eq(text, &source.text) || *text == source.text;
        if let Some(&index) = self.by_path.get(&source.path).filter(|&&index| unchanged(&self.files[index].saved)) {
            return (Header(index), Source { path: source.path.clone(), text: self.files[index].text.clone() });
        }
        let decoded = dialect.decode(source);
        self.bytes += source.text.len();
        self.by_path.insert(source.path.clone(), self.files.len());
        self.files.push(LexedFile {
            saved: source.text.clone(),
            text: decoded.text.clone(),
            runs: HashMap::default(),
            branch_ends: HashMap::default(),
        });
        (Header(self.files.len() - 1), decoded)
    }

    pub fn run(&mut self, header: Header, from: Cursor, symbols: &mut Symbols) -> Arc<Run> {
        let file = &mut self.files[header.0];
        file.runs.entry(from).or_insert_with(|| Arc::new(lex::run(&file.text, from, symbols, true))).clone()
    }

    pub fn skip_branch(&mut self, header: Header, from: Cursor) -> Option<Cursor> {
        let file = &mut self.files[header.0];
        *file.branch_ends.entry(from).or_insert_with(|| lex::skip_branch(&file.text, from))
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }
}
