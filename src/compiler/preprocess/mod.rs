//! The preprocessor: obeys directives and expands macros, giving the tokens that the parser reads.

mod condition;
mod expand;
mod headers;
mod macros;
mod options;

use std::sync::Arc;

use headers::{Header, Headers};
use macros::Macros;
pub use options::definitions;

use super::lex::{self, Cursor, Directive, Kind, Macro, Run, Symbol, Symbols, Token, literal};
use super::report::{Inclusion, Position, Report, Reported};
use super::{Dialect, Host, Include, Source, limits};

/// What one compilation leaves for the next.
#[derive(Default)]
pub struct Cache {
    pub symbols: Symbols,
    headers: Headers,
    macros: Macros,
}

impl Cache {
    /// The names of the macros that the last compilation defined.
    pub fn macro_names(&self) -> impl Iterator<Item = &str> {
        let defined = self.macros.touched().iter().filter(|&&name| self.macros.get(name).is_some());
        defined.map(|&name| self.symbols.text(name))
    }

    pub fn bytes(&self) -> usize {
        self.symbols.bytes() + self.headers.bytes()
    }
}

pub struct Preprocessed {
    /// The last is [`Kind::End`].
    pub tokens: Vec<Token>,
    /// The indexes in `tokens` at which `#pragma strict_types` is turned on or off.
    pub strict_types: Vec<(usize, bool)>,
    /// The dialect has `int array` for `int *`.
    pub array_is_keyword: bool,
}

pub fn preprocess(
    source: &Source,
    cache: &mut Cache,
    host: &mut dyn Host,
    report: &mut Report,
) -> Result<Preprocessed, Reported> {
    cache.symbols.forget_passing();
    cache.macros.reset(host, &mut cache.symbols);
    let end =
        Token { kind: Kind::End, spaces: 0, painted: false, text: cache.symbols.intern(""), at: Position::default() };
    let mut preprocessor = Preprocessor {
        cache,
        dialect: host.dialect(),
        host,
        report,
        files: Vec::new(),
        branches: Vec::new(),
        pending: Vec::new(),
        macro_depth: 0,
        argument_depth: 0,
        budget: limits::TOKENS,
        end,
        output: Preprocessed {
            tokens: Vec::with_capacity(source.text.len().min(1 << 20) / 4),
            strict_types: Vec::new(),
            array_is_keyword: false,
        },
    };
    let result = preprocessor.run(source);
    preprocessor.abandon_expansions();
    result.map(|()| preprocessor.output)
}

/// A method that returns `Err` has met an error after which reading on would only add noise.
struct Preprocessor<'a> {
    cache: &'a mut Cache,
    host: &'a mut dyn Host,
    dialect: Arc<Dialect>,
    report: &'a mut Report,
    /// The open files, innermost last.
    files: Vec<OpenFile>,
    /// The open conditionals, innermost last.
    branches: Vec<Conditional>,
    /// Tokens to read before the files', the next one last.
    pending: Vec<Token>,
    macro_depth: usize,
    argument_depth: usize,
    budget: usize,
    /// Its position is that of the last token of the main file.
    end: Token,
    output: Preprocessed,
}

struct OpenFile {
    /// `None` for the main file, which is read once and so not cached.
    header: Option<Header>,
    /// Its index in the report.
    inclusion: u16,
    /// Added to each line number, as `#line` asks.
    line_shift: u32,
    run: Arc<Run>,
    next_token: usize,
    next_directive: usize,
    next_run: Option<Cursor>,
}

struct Conditional {
    at: Position,
    taken: bool,
}

impl Preprocessor<'_> {
    fn run(&mut self, source: &Source) -> Result<(), Reported> {
        self.end.at.line = 1;
        self.open(source.clone(), None)?;
        self.output.array_is_keyword = self.dialect.has("ARRAY_RESERVED_WORD");
        self.report.quiet = !self.dialect.has_pragma("PRAGMA_WARNINGS");
        self.output.strict_types.push((0, self.dialect.has_pragma("PRAGMA_STRICT_TYPES")));
        if let Some(name) = self.dialect.global_include.clone().filter(|name| !name.is_empty()) {
            let delimited = if name.starts_with(['"', '<']) { name } else { format!("\"{name}\"") };
            self.include(&delimited, self.end.at)?;
        }
        loop {
            let token = self.next_expanded()?;
            self.charge(self.text(token.text).len() / limits::BYTES_PER_TOKEN, token.at)?;
            self.output.tokens.push(token);
            if token.kind == Kind::End {
                break;
            }
        }
        match self.branches.last() {
            Some(conditional) => Err(self.report.error(conditional.at, "this conditional has no `#endif`")),
            None => Ok(()),
        }
    }

    fn charge(&mut self, tokens: usize, at: Position) -> Result<(), Reported> {
        self.budget = self.budget.checked_sub(tokens).ok_or_else(|| {
            self.report.error(at, format!("the file and its macros come to more than {} tokens", limits::TOKENS))
        })?;
        Ok(())
    }

    fn text(&self, symbol: Symbol) -> &str {
        self.cache.symbols.text(symbol)
    }

    fn add_inclusion(&mut self, inclusion: Inclusion, at: Position) -> Result<u16, Reported> {
        if self.report.files.len() > limits::INCLUSIONS {
            return Err(self.report.error(at, format!("more than {} files are included", limits::INCLUSIONS)));
        }
        self.report.files.push(inclusion);
        Ok((self.report.files.len() - 1) as u16)
    }

    fn open(&mut self, source: Source, included_at: Option<Position>) -> Result<(), Reported> {
        let at = included_at.unwrap_or(self.end.at);
        let (header, source) = match included_at {
            _ if source.text.len() > limits::FILE_BYTES => (None, source),
            Some(_) => {
                let (header, decoded) = self.cache.headers.open(&source, &self.dialect);
                (Some(header), decoded)
            }
            None => (None, self.dialect.decode(&source)),
        };
        let inclusion = self.add_inclusion(Inclusion { source: source.clone(), included_at }, at)?;
        if source.text.len() > limits::FILE_BYTES {
            return Err(self.report.error(at, format!("{} is larger than {} bytes", source.path, limits::FILE_BYTES)));
        }
        self.charge(source.text.len() / limits::BYTES_PER_TOKEN, at)?;
        let run = self.lex(header, Cursor::start_of(&source.text), at)?;
        let next_run = run.next;
        self.files.push(OpenFile { header, inclusion, line_shift: 0, run, next_token: 0, next_directive: 0, next_run });
        Ok(())
    }

    fn lex(&mut self, header: Option<Header>, from: Cursor, at: Position) -> Result<Arc<Run>, Reported> {
        let run = match header {
            Some(header) => self.cache.headers.run(header, from, &mut self.cache.symbols),
            None => Arc::new(lex::run(&self.report.files[0].source.text, from, &mut self.cache.symbols, false)),
        };
        self.charge(run.tokens.len(), at)?;
        Ok(run)
    }

    /// The next token of the open files that is not a directive.
    fn next_from_file(&mut self) -> Result<Token, Reported> {
        // A header is mostly directives, and this spares counting its run for each.
        let mut held: Option<Arc<Run>> = None;
        while let Some(file) = self.files.last_mut() {
            if let Some(&(mut token)) = file.run.tokens.get(file.next_token) {
                file.next_token += 1;
                token.at.file = file.inclusion;
                token.at.line = token.at.line.wrapping_add(file.line_shift);
                if file.header.is_none() {
                    self.end.at = token.at;
                }
                if token.kind != Kind::Directive {
                    return Ok(token);
                }
                held.take_if(|run| !Arc::ptr_eq(run, &file.run));
                let (run, index) = (held.get_or_insert_with(|| file.run.clone()), file.next_directive);
                file.next_directive += 1;
                self.obey(&run.directives[index], token.at)?;
            } else if let Some(cursor) = file.next_run {
                let header = file.header;
                let run = self.lex(header, cursor, self.end.at)?;
                if let Some(file) = self.files.last_mut() {
                    (file.next_token, file.next_directive, file.next_run) = (0, 0, run.next);
                    file.run = run;
                }
            } else {
                self.files.pop();
            }
        }
        Ok(self.end)
    }

    fn obey(&mut self, directive: &Directive, at: Position) -> Result<(), Reported> {
        match directive {
            Directive::Define(name, definition) => self.define(*name, Some(definition), at),
            Directive::Undefine(name) => self.define(*name, None, at),
            Directive::Include(name) => self.include(name, at)?,
            Directive::IncludeComputed(tokens) => {
                let tokens = self.expand_operands(tokens, at)?;
                // Adjacent strings join, as they do in code.
                let name = self.spell(&tokens).replace("\" \"", "").replace("\"\"", "");
                let end = name.rfind(['"', '>']).map_or(name.len(), |closer| closer + 1);
                self.include(&name[..end], at)?;
            }
            Directive::If(tokens) => {
                let holds = self.condition(tokens, at)?;
                self.open_conditional(holds, at);
            }
            Directive::IfDefined(name, wanted) => {
                if self.text(*name).contains(' ') {
                    self.report.warning(at, format!("no macro can be named `{}`", self.text(*name)));
                }
                self.open_conditional(self.cache.macros.get(*name).is_some() == *wanted, at);
            }
            Directive::Elif(tokens) => self.next_branch(Some(tokens), at)?,
            Directive::Else => self.next_branch(None, at)?,
            Directive::Endif => {
                self.branches.pop().ok_or_else(|| self.report.error(at, "`#endif` without `#if`"))?;
            }
            Directive::Line(tokens) => self.renumber(tokens, at)?,
            Directive::Pragma(name) => self.pragma(*name, at),
            Directive::Error(message) => return Err(self.report.error(at, message)),
            Directive::Warning(message) => self.report.warning(at, message),
            Directive::Empty => {}
        }
        Ok(())
    }

    fn define(&mut self, name: Symbol, new: Option<&Arc<Macro>>, at: Position) {
        match (self.cache.macros.replace(name, new.cloned()), new) {
            (Err(()), _) => {
                self.report.error(at, format!("the predefined macro `{}` cannot be changed", self.text(name)));
            }
            (Ok(Some(old)), Some(new)) if !Arc::ptr_eq(&old, new) && !old.same_as(new, &self.cache.symbols) => {
                self.report.warning(at, format!("the macro `{}` is redefined", self.text(name)));
            }
            _ => {}
        }
    }

    /// `delimited` is `"name"` or `<name>`.
    fn include(&mut self, delimited: &str, at: Position) -> Result<(), Reported> {
        let between = |open, close| delimited.strip_prefix(open)?.strip_suffix(close);
        let Some(name) = between('"', '"').or(between('<', '>')) else {
            return Err(self.report.error(at, "`#include` needs a \"file\" or a <file>"));
        };
        if self.files.len() >= limits::INCLUDE_DEPTH {
            let message =
                format!("includes are nested more than {} deep; does a file include itself?", limits::INCLUDE_DEPTH);
            return Err(self.report.error(at, message));
        }
        let request = Include {
            name,
            quoted: delimited.starts_with('"'),
            from: self.report.path(at),
            compiling: &self.report.files[0].source.path,
        };
        let source = self.host.include(request).map_err(|message| self.report.error(at, message))?;
        self.open(source, Some(at))
    }

    fn open_conditional(&mut self, holds: bool, at: Position) {
        self.branches.push(Conditional { at, taken: holds });
        if !holds {
            self.skip_branch();
        }
    }

    fn next_branch(&mut self, test: Option<&[Token]>, at: Position) -> Result<(), Reported> {
        let Some(conditional) = self.branches.pop() else {
            return Err(self.report.error(at, "this branch has no `#if`"));
        };
        let holds = !conditional.taken && test.map_or(Ok(true), |tokens| self.condition(tokens, at))?;
        self.branches.push(Conditional { taken: conditional.taken || holds, ..conditional });
        if !holds {
            self.skip_branch();
        }
        Ok(())
    }

    fn skip_branch(&mut self) {
        if let Some(file) = self.files.last_mut() {
            file.next_run = file.next_run.and_then(|from| match file.header {
                Some(header) => self.cache.headers.skip_branch(header, from),
                None => lex::skip_branch(&self.report.files[0].source.text, from),
            });
        }
    }

    fn renumber(&mut self, tokens: &[Token], at: Position) -> Result<(), Reported> {
        let tokens = self.expand_operands(tokens, at)?;
        let Some(line) = tokens.first().and_then(|token| self.text(token.text).parse::<u32>().ok()) else {
            self.report.warning(at, "`#line` needs a line number");
            return Ok(());
        };
        let mut inclusion = at.file;
        if let Some(name) = tokens.get(1).filter(|token| token.kind == Kind::String) {
            let name = literal::string(self.text(name.text).trim_matches('"'), false).unwrap_or_default();
            let Inclusion { source, included_at } = &self.report.files[usize::from(at.file)];
            let source =
                Source { path: format!("/{}", name.trim_start_matches('/')).into(), text: source.text.clone() };
            inclusion = self.add_inclusion(Inclusion { source, included_at: *included_at }, at)?;
        }
        if let Some(file) = self.files.last_mut() {
            file.inclusion = inclusion;
            file.line_shift = file.line_shift.wrapping_add(line).wrapping_sub(at.line).wrapping_sub(1);
        }
        Ok(())
    }

    fn pragma(&mut self, name: Symbol, at: Position) {
        let name = self.cache.symbols.text(name);
        let (flag, on) = name.strip_prefix("no_").map_or((name, true), |flag| (flag, false));
        match flag {
            "strict_types" => self.output.strict_types.push((self.output.tokens.len(), on)),
            "warnings" => self.report.quiet = !on,
            // hauki always does what these ask for.
            "save_types" | "optimize" | "show_error_context" => {}
            _ => self.report.warning(at, format!("unknown pragma `{name}`")),
        }
    }
}
