//! Matching text against a format.

use hauki_interp::{Args, ArrayBuilder, Error, Heap, Machine, Result, Text, Value, fail};

use super::patterns::{Pattern, classic};
use super::{split, text_argument};
use crate::efuns::numerals::{take_float, take_int};

efuns! {
    /// What `sscanf(text, format, variables...)` calls: the number of matches, followed by the values to assign.
    /// `%s` matches any text, `%d` and `%x` an int, `%f` a float, `%(pattern)` a `regexp` pattern, and `%%` a percent
    /// sign. A `*` after the `%` matches without assigning. Text left over goes to a variable left over.
    "mixed *__sscanf(string, string, int)", Constant => |vm, args| sscanf(vm, &Args { name: "sscanf", ..*args });
}

pub(super) struct Format(Vec<Step>);

struct Step {
    directive: Directive,
    assigns: bool,
}

enum Directive {
    Literal(Box<str>),
    /// A `%s` with the literal text that ends it.
    Until(Box<str>),
    /// A `%s` that ends where the next directive can start.
    Text,
    Decimal,
    Hex,
    Float,
    Pattern(Box<Pattern>),
    /// A mistake, which is an error only if matching gets this far.
    Invalid(Error),
}

impl Format {
    fn parse(mut rest: &str) -> Self {
        let mut steps: Vec<Step> = Vec::new();
        while !rest.is_empty() {
            let assigns = !rest.starts_with("%*");
            let directive = take_directive(&mut rest).unwrap_or_else(|error| {
                rest = "";
                Directive::Invalid(error)
            });
            match (steps.last_mut().map(|step| &mut step.directive), directive) {
                (Some(last @ Directive::Text), Directive::Literal(text)) => *last = Directive::Until(text),
                (Some(last @ Directive::Text), Directive::Text) => {
                    let message = "Illegal to have 2 adjacent %s's in format string in sscanf()\n";
                    *last = Directive::Invalid(Error::new(message));
                }
                (_, directive) => steps.push(Step { directive, assigns }),
            }
        }
        Self(steps)
    }
}

fn take_directive(rest: &mut &str) -> Result<Directive> {
    let Some(after) = rest.strip_prefix('%') else {
        let literal;
        (literal, *rest) = rest.split_at(rest.find('%').unwrap_or(rest.len()));
        return Ok(Directive::Literal(literal.into()));
    };
    let mut characters = after.strip_prefix('*').unwrap_or(after).chars();
    let letter = characters.next();
    *rest = characters.as_str();
    Ok(match letter {
        Some('%') => Directive::Literal("%".into()),
        Some('s') => Directive::Text,
        Some('d') => Directive::Decimal,
        Some('x') => Directive::Hex,
        Some('f') => Directive::Float,
        Some('(') => Directive::Pattern(classic::compile(take_pattern(rest)?)?.into()),
        Some(other) => fail!("Bad type : '%{other}' in sscanf() format string"),
        None => fail!("Format string cannot end in '%' in sscanf()"),
    })
}

/// What stands before the closing parenthesis.
fn take_pattern<'a>(rest: &mut &'a str) -> Result<&'a str> {
    let (text, mut depth) = (*rest, 0);
    let mut characters = text.char_indices();
    while let Some((at, character)) = characters.next() {
        match character {
            '\\' => _ = characters.next(),
            '(' => depth += 1,
            ')' if depth > 0 => depth -= 1,
            ')' => {
                *rest = characters.as_str();
                return Ok(&text[..at]);
            }
            _ => {}
        }
    }
    fail!("Bad regexp format: '%{text}' in sscanf format string")
}

fn sscanf(vm: &mut Machine, args: &Args) -> Result<Value> {
    args.str(vm, 1)?;
    let (heap, state) = split(vm);
    let format = state.scan_formats.get(heap, (args[1], 0), |source| Ok(Format::parse(source)))?;
    let (subject, variables) = (text_argument(heap, args, 0)?, args.int(heap, 2)?.max(0) as usize);
    heap.charge(subject.as_str().len() / 64);
    let mut scan = Scan { heap, subject, values: heap.build_array(variables + 1)?, variables, matches: 0 };
    scan.values.push(Value::ZERO)?;
    if let Some(rest) = scan.run(&format.0, subject.as_str())?
        && !rest.is_empty()
        && scan.values.size() <= variables
    {
        scan.text(true, rest)?;
    }
    let (matches, values) = (heap.new_int(scan.matches), scan.values.finish());
    heap.set_element(values, 0, matches).map(|()| values)
}

struct Scan<'a> {
    heap: &'a Heap,
    subject: Text<'a>,
    values: ArrayBuilder<'a>,
    variables: usize,
    matches: i64,
}

impl Scan<'_> {
    /// Gives what is left of the text, if every step matched.
    #[inline(always)]
    fn run<'t>(&mut self, steps: &[Step], mut rest: &'t str) -> Result<Option<&'t str>> {
        for (index, &Step { ref directive, assigns }) in steps.iter().enumerate() {
            let (matched, after) = match directive {
                Directive::Literal(text) => {
                    let Some(after) = rest.strip_prefix(&**text) else { return Ok(None) };
                    rest = after;
                    continue;
                }
                Directive::Decimal | Directive::Hex | Directive::Float => {
                    let number = match directive {
                        Directive::Decimal => take_int::<10>(&mut rest).map(|n| self.heap.new_int(n)),
                        Directive::Hex => take_int::<16>(&mut rest).map(|n| self.heap.new_int(n)),
                        _ => take_float(&mut rest).map(|x| self.heap.new_float(x)),
                    };
                    let Some(number) = number else { return Ok(None) };
                    if self.count(assigns)? {
                        self.values.push(number)?;
                    }
                    continue;
                }
                Directive::Until(end) => match self.heap.search(rest, end) {
                    Some(at) => (&rest[..at], &rest[at + end.len()..]),
                    None => return Ok(None),
                },
                Directive::Text => {
                    let end = steps.get(index + 1).map_or(Ok(None), |next| start_of(&next.directive, rest))?;
                    rest.split_at(end.unwrap_or(rest.len()))
                }
                Directive::Pattern(pattern) => match pattern.search(rest, true)? {
                    Some(found) => rest.split_at(found.end),
                    None => return Ok(None),
                },
                Directive::Invalid(error) => return Err(error.clone()),
            };
            self.text(assigns, matched)?;
            rest = after;
        }
        Ok(Some(rest))
    }

    #[inline(always)]
    fn text(&mut self, assigns: bool, text: &str) -> Result<()> {
        if self.count(assigns)? { self.values.push_text(self.subject.part(text)) } else { Ok(()) }
    }

    /// Counts a match, and says whether its value is wanted.
    #[inline(always)]
    fn count(&mut self, assigns: bool) -> Result<bool> {
        if assigns && self.values.size() > self.variables {
            fail!("Too few arguments to sscanf()");
        }
        self.matches += 1;
        Ok(assigns)
    }
}

/// Where a `%s` that `next` follows ends. A sign stays with the text, and a hexadecimal number needs its `0x`.
fn start_of(next: &Directive, text: &str) -> Result<Option<usize>> {
    let first = |starts: fn(&[u8]) -> bool| (0..text.len()).find(|&at| starts(&text.as_bytes()[at..]));
    Ok(match next {
        Directive::Decimal => text.bytes().position(|byte| byte.is_ascii_digit()),
        Directive::Hex => first(|rest| matches!(rest, [b'0', b'x' | b'X', digit, ..] if digit.is_ascii_hexdigit())),
        Directive::Float => first(|rest| matches!(rest, [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..])),
        Directive::Pattern(pattern) => pattern.search(text, false)?.map(|found| found.start),
        _ => None,
    })
}
