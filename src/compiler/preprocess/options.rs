//! Reads a header for its macros alone, as `local_options` is read.

use super::macros::Definition;
use super::{Cache, preprocess};
use crate::compiler::lex::Token;
use crate::compiler::report::Report;
use crate::compiler::{Diagnostics, Efun, Host, Include, Parent, Source};

/// Has no other files.
struct Alone;

impl Host for Alone {
    fn include(&mut self, request: Include<'_>) -> Result<Source, String> {
        Err(format!("`{}` cannot be included here", request.name))
    }

    fn inherit(&mut self, name: &str, _: &str, _: bool) -> Parent {
        Parent::Refused(name.to_owned())
    }

    fn efun(&self, _: &str) -> Option<Efun<'_>> {
        None
    }
}

/// The macros that a header mentions, each with its body, or with `None` if it ends up undefined.
pub fn definitions(source: &Source) -> Result<Vec<(String, Option<String>)>, Diagnostics> {
    let (mut cache, mut report) = (Cache::default(), Report::default());
    if let Ok(output) = preprocess(source, &mut cache, &mut Alone, &mut report)
        && let [stray, _, ..] = output.tokens[..]
    {
        report.error(stray.at, "expected `#define` or `#undef`");
    }
    if report.errors() > 0 {
        return Err(report.finish());
    }
    let spell = |token: &Token| [if token.spaces > 0 { " " } else { "" }, cache.symbols.text(token.text)].concat();
    let definitions = cache.macros.touched().iter().map(|&name| {
        let body = match cache.macros.get(name) {
            Some(Definition::User(found)) => Some(found.body.iter().map(spell).collect::<String>().trim().to_owned()),
            _ => None,
        };
        (cache.symbols.text(name).to_owned(), body)
    });
    Ok(definitions.collect())
}
