//! What FluffOS fixes when it is built, and hauki chooses at run time: options, packages and predefined macros.

mod packages;
mod predefined;

use std::collections::BTreeMap;

use encoding_rs::{DecoderResult, Encoding, UTF_8};

use super::{Source, preprocess};

/// The variety of LPC that one mudlib is written in. The default is that of a default FluffOS.
#[derive(Clone, Debug)]
pub struct Dialect {
    /// The header that every file includes first: `<globals.h>`, `"/globals.h"`, or a bare name.
    pub global_include: Option<String>,
    /// The value of `MUD_NAME`.
    pub mud_name: String,
    /// The value of `__PORT__`.
    pub port: u16,
    /// The options, packages and switches that are not at their defaults. `None` is off.
    changes: BTreeMap<String, Option<String>>,
    macros: Vec<(String, String)>,
    encoding: &'static Encoding,
}

impl Default for Dialect {
    fn default() -> Self {
        Self {
            global_include: None,
            mud_name: "hauki".into(),
            port: 0,
            changes: BTreeMap::new(),
            macros: Vec::new(),
            encoding: UTF_8,
        }
    }
}

impl Dialect {
    /// The text of an option such as `SAVE_EXTENSION`, if it is on. A package is `PACKAGE_NAME`.
    pub fn option(&self, name: &str) -> Option<&str> {
        match self.changes.get(name) {
            Some(changed) => changed.as_deref(),
            None => predefined::default_options().find(|option| option.0 == name).map(|option| option.1),
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.option(name).is_some()
    }

    /// Whether the options and packages leave this efun in the language.
    pub fn has_efun(&self, name: &str) -> bool {
        packages::conditions(name).all(|(option, wanted)| self.has(option) == wanted)
    }

    /// Whether `efun_defined` owns to this efun.
    pub fn announces_efun(&self, name: &str) -> bool {
        self.has_efun(name) && (!packages::UNANNOUNCED.contains(&name) || self.has("PACKAGE_DWLIB"))
    }

    /// Takes the options from a `local_options` header. Those that it does not mention are off.
    pub fn read_local_options(&mut self, text: &[u8]) -> Result<(), String> {
        let definitions = preprocess::definitions(&Source::new("local_options", text)).map_err(|diagnostics| {
            let lines: Vec<_> =
                diagnostics.errors().map(|error| format!("line {}: {}", error.line, error.message)).collect();
            lines.join("; ")
        })?;
        self.changes.extend(predefined::LOCAL_OPTIONS.iter().map(|option| (option.0.to_owned(), None)));
        self.changes.extend(definitions.into_iter().filter(|(name, _)| !name.starts_with('_')));
        Ok(())
    }

    /// Removes a package, such as `uids`, with its efuns and its macro.
    pub fn drop_package(&mut self, name: &str) -> Result<(), String> {
        let upper = name.to_ascii_uppercase();
        let option = format!("PACKAGE_{}", upper.trim_start_matches("PACKAGE_"));
        if !packages::names().any(|package| package == option) {
            let known: Vec<_> = packages::names().map(|known| known["PACKAGE_".len()..].to_lowercase()).collect();
            return Err(format!("there is no package `{name}`; the packages are {}", known.join(", ")));
        }
        self.changes.insert(option, None);
        Ok(())
    }

    /// Predefines a macro, given as `NAME` or `NAME=BODY`. That of an option such as `__DEBUG__` turns the option on.
    pub fn predefine(&mut self, definition: &str) -> Result<(), String> {
        let (name, body) = definition.split_once('=').unwrap_or((definition, ""));
        if !name.starts_with(|c: char| !c.is_ascii_digit()) || !name.bytes().all(super::lex::is_word_byte) {
            return Err(format!("`{name}` cannot be the name of a macro"));
        }
        let option = name.strip_prefix("__").and_then(|name| name.strip_suffix("__"));
        if let Some(option) = option.filter(|option| packages::ON_REQUEST.contains(option)) {
            self.changes.insert(option.to_owned(), Some(body.to_owned()));
        }
        self.macros.push((name.to_owned(), body.to_owned()));
        Ok(())
    }

    /// Notes a setting of the config file, such as `old range behavior`. Only those that programs can see are kept.
    pub fn set_switch(&mut self, key: &str, on: bool) {
        let name = key.to_ascii_uppercase().replace(' ', "_");
        if predefined::SWITCHES.iter().any(|switch| switch.0 == name) {
            self.changes.insert(name, on.then(String::new));
        }
    }

    /// Sets the encoding of source files, by a name that web browsers know.
    pub fn set_encoding(&mut self, label: &str) -> Result<(), String> {
        let encoding = Encoding::for_label_no_replacement(label.as_bytes());
        self.encoding = encoding.ok_or_else(|| format!("unknown encoding `{label}`; try gbk, big5 or latin1"))?;
        Ok(())
    }

    pub fn encoding(&self) -> &'static Encoding {
        self.encoding
    }

    /// The source in UTF-8. What stands for no character becomes a byte that is not UTF-8 either, which a comment may
    /// hold and a literal may not.
    pub(super) fn decode(&self, source: &Source) -> Source {
        if self.encoding == UTF_8 {
            return source.clone();
        }
        let mut decoder = self.encoding.new_decoder();
        let (mut text, mut piece, mut rest) = (Vec::new(), [0; 4096], &*source.text);
        loop {
            let (result, read, written) = decoder.decode_to_utf8_without_replacement(rest, &mut piece, true);
            text.extend_from_slice(&piece[..written]);
            rest = &rest[read..];
            match result {
                DecoderResult::InputEmpty => return Source { path: source.path.clone(), text: text.into() },
                DecoderResult::Malformed(..) => text.push(0xff),
                DecoderResult::OutputFull => {}
            }
        }
    }

    /// Whether every file starts with this pragma on, such as `PRAGMA_WARNINGS`.
    pub(super) fn has_pragma(&self, pragma: &str) -> bool {
        self.option("DEFAULT_PRAGMAS").is_some_and(|pragmas| pragmas.contains(pragma))
    }
}
