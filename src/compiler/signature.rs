//! The LPC signature in an efun's declaration.

use std::str::FromStr;

use super::{BaseType, Type};

/// An efun's signature, such as `int strsrch(string, string|int, int = 0)`.
///
/// A parameter lists the types that it accepts. `?` after it makes it optional, `= x` gives a
/// default that the compiler fills in (an integer, a string in quotes, or a call of an efun without
/// arguments), and a final `...` accepts any more arguments. A result of `T|promise` is a promise
/// where the last parameter is left out.
#[derive(Clone, Debug, PartialEq)]
pub struct Signature {
    pub returns: Type,
    pub has_promise_form: bool,
    pub name: String,
    pub parameters: Vec<EfunParameter>,
    pub variadic: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct EfunParameter {
    pub accepts: Vec<Type>,
    pub omitted: Omitted,
}

/// What it means to leave an argument out.
#[derive(Clone, Debug, PartialEq)]
pub enum Omitted {
    Error,
    Absent,
    Int(i64),
    String(String),
    Call(String),
}

impl Signature {
    /// What a call gives that has this many arguments, if that is known.
    pub fn result(&self, arguments: Option<usize>) -> Type {
        match arguments {
            None if self.has_promise_form => Type::MIXED,
            Some(count) if self.has_promise_form && count < self.parameters.len() => Type::PROMISE,
            _ => self.returns,
        }
    }

    /// How many arguments a call must spell out.
    pub fn required(&self) -> usize {
        self.parameters.iter().take_while(|parameter| parameter.omitted == Omitted::Error).count()
    }
}

impl FromStr for Signature {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        parse(text).ok_or_else(|| format!("malformed efun signature `{text}`"))
    }
}

fn parse(text: &str) -> Option<Signature> {
    let (head, list) = text.trim().strip_suffix(')')?.split_once('(')?;
    let (returns, name) = head.split_at(head.rfind([' ', '*'])? + 1);
    let (returns, has_promise_form) = match parse_types(returns)?[..] {
        [only] => (only, false),
        [usual, Type::PROMISE] => (usual, true),
        _ => (Type::MIXED, false),
    };
    let (list, variadic) = list.trim_end().strip_suffix("...").map_or((list, false), |list| (list, true));
    let mut in_string = false;
    let parameters = list
        .split(|c| {
            in_string ^= c == '"';
            c == ',' && !in_string
        })
        .map(str::trim)
        .filter(|parameter| !matches!(*parameter, "" | "void"))
        .map(parse_parameter)
        .collect::<Option<_>>()?;
    Some(Signature { returns, has_promise_form, name: name.to_owned(), parameters, variadic })
}

fn parse_parameter(text: &str) -> Option<EfunParameter> {
    let (types, omitted) = match (text.split_once('='), text.strip_suffix('?')) {
        (Some((types, default)), _) => (types, parse_default(default.trim())?),
        (None, Some(types)) => (types, Omitted::Absent),
        (None, None) => (text, Omitted::Error),
    };
    Some(EfunParameter { accepts: parse_types(types)?, omitted })
}

fn parse_default(text: &str) -> Option<Omitted> {
    if let Some(efun) = text.strip_suffix("()") {
        Some(Omitted::Call(efun.to_owned()))
    } else if let Some(quoted) = text.strip_prefix('"') {
        Some(Omitted::String(quoted.strip_suffix('"')?.to_owned()))
    } else {
        text.parse().ok().map(Omitted::Int)
    }
}

fn parse_types(text: &str) -> Option<Vec<Type>> {
    text.split('|')
        .map(|text| {
            let name = text.trim().trim_end_matches('*').trim_end();
            // No one class is meant, and the checker has no type for "any class".
            let base = match name {
                "class" => BaseType::Mixed,
                "promise" => Type::PROMISE.base,
                _ => BaseType::named(name)?,
            };
            Some(Type { base, array: text.contains('*') })
        })
        .collect()
}
