//! A value as a programmer would write it, on one line if it fits, and cut short if it is huge.

use hauki_interp::{Machine, Value, View};

use crate::compiler::ANONYMOUS;
use crate::world;

const WIDTH: usize = 100;
const MOST_ELEMENTS: usize = 100;
const MOST_CHARACTERS: usize = 2000;
const MOST_DEPTH: usize = 12;
/// Of all containers together.
const MOST_PARTS: usize = 2000;

pub fn literal(vm: &Machine, value: Value) -> String {
    Writer { vm, around: Vec::new(), room: MOST_PARTS }.value(value)
}

struct Writer<'a> {
    vm: &'a Machine,
    /// The containers that are being written, outermost first.
    around: Vec<Value>,
    room: usize,
}

impl Writer<'_> {
    fn value(&mut self, value: Value) -> String {
        let element = |writer: &mut Self, &element: &Value| writer.value(element);
        match self.vm.view(value) {
            View::Int(n) => n.to_string(),
            View::Float(x) => format!("{x:?}"),
            View::String(text) => quoted(text),
            View::Array(elements) => self.list(value, ["({", "})"], elements, element),
            View::Class(members) => self.list(value, ["class(", ")"], members, element),
            View::Buffer(bytes) => self.list(value, ["buffer(", ")"], bytes, |_, byte| byte.to_string()),
            View::Mapping(entries) => self.list(value, ["([", "])"], entries.iter(), |writer, (key, value)| {
                format!("{}: {}", writer.value(key), writer.value(value))
            }),
            View::Object(oid) => world::object_name(self.vm, oid),
            View::Closure(closure) => match &*closure.entry().code().name {
                ANONYMOUS => "(: ... :)".into(),
                name => format!("(: {name} :)"),
            },
            _ => self.vm.type_name(value).into(),
        }
    }

    fn list<T>(
        &mut self,
        container: Value,
        [open, close]: [&str; 2],
        items: impl IntoIterator<Item = T>,
        write: impl Fn(&mut Self, T) -> String,
    ) -> String {
        if self.around.contains(&container) || self.around.len() == MOST_DEPTH {
            return format!("{open} ... {close}");
        }
        self.around.push(container);
        let mut parts = Vec::new();
        for item in items.into_iter().take(MOST_ELEMENTS) {
            let Some(room) = self.room.checked_sub(1) else { break };
            self.room = room;
            parts.push(write(self, item));
        }
        self.around.pop();
        let hidden = self.vm.size_of(container) - parts.len();
        parts.extend((hidden > 0).then(|| format!("... {hidden} more")));

        let (line, width) = (parts.join(", "), WIDTH - 4 * self.around.len());
        if parts.is_empty() {
            format!("{open} {close}")
        } else if line.chars().count() < width && !line.contains('\n') {
            format!("{open} {line} {close}")
        } else {
            format!("{open}\n    {}\n{close}", lines(&parts, width).replace('\n', "\n    "))
        }
    }
}

/// Short parts fill each line, and any others get a line each.
fn lines(parts: &[String], width: usize) -> String {
    let longest = parts.iter().map(String::len).max().unwrap_or(0);
    let per_line = if longest <= 16 { width / (longest + 2) } else { 1 };
    parts.chunks(per_line).map(|line| line.join(", ")).collect::<Vec<_>>().join(",\n")
}

fn quoted(text: &str) -> String {
    let (mut out, mut characters) = (String::from('"'), text.chars());
    for character in characters.by_ref().take(MOST_CHARACTERS) {
        match character {
            '"' | '\\' | '\n' | '\r' | '\t' => out.extend(character.escape_default()),
            '\x1b' => out.push_str("\\e"),
            _ if character.is_control() => out.push_str(&format!("\\u{:04x}", u32::from(character))),
            _ => out.push(character),
        }
    }
    match characters.as_str().len() {
        0 => out + "\"",
        hidden => format!("{out}\" ... {hidden} more bytes"),
    }
}
