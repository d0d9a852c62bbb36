//! `%O`: any value, as text for people.

use std::fmt::Write;

use hauki_interp::{ClosureView, Machine, Result, Value, View};

use crate::compiler::ANONYMOUS;
use crate::efuns::text::check_walk;
use crate::formats::numbers::write_six_decimals;
use crate::world;
use crate::world::promises::{self, Status};

/// What would be indented further is left out, so that a value that holds itself can be shown.
const MAX_INDENT: usize = 20;

/// The description of `value`, as a string. It may run LPC.
pub fn describe(vm: &mut Machine, value: Value) -> Result<Value> {
    let mut writer = Writer { vm, out: String::new(), objects: Vec::new() };
    writer.value(value, 0, 0)?;
    let Writer { out, objects, .. } = writer;
    // The master is asked only now, since it could change the value.
    let (mut text, mut done) = (String::new(), 0);
    for (end, object) in objects {
        let title = world::master::ask(vm, "object_name", |_| Ok(vec![object]))?;
        if let Some(title) = title.and_then(|title| vm.str(title)) {
            text.extend([&out[done..end], " (\"", title, "\")"]);
            check_walk(vm, 0, text.len())?;
            done = end;
        }
    }
    vm.new_string(&if done == 0 { out } else { text + &out[done..] })
}

struct Writer<'a> {
    vm: &'a Machine,
    out: String,
    /// The objects that were named, each with the offset at which its name ends.
    objects: Vec<(usize, Value)>,
}

impl Writer<'_> {
    fn value(&mut self, value: Value, indent: usize, depth: usize) -> Result<()> {
        check_walk(self.vm, depth, self.out.len())?;
        self.vm.charge(1);
        if indent > MAX_INDENT || depth > MAX_INDENT {
            self.out.push_str("...");
            return Ok(());
        }
        let inner = |writer: &mut Self, &element: &Value| writer.value(element, indent + 2, depth + 1);
        match self.vm.view(value) {
            View::Int(n) => self.out.push_str(itoa::Buffer::new().format(n)),
            View::Float(x) => write_six_decimals(&mut self.out, x),
            View::String(text) => self.out.extend(["\"", text, "\""]),
            View::Array(elements) => self.sized(["({", "})"], indent, elements, inner)?,
            View::Class(members) => {
                write!(self.out, "CLASS( {} element{}", members.len(), if members.len() == 1 { "" } else { "s" }).ok();
                self.lines(indent, members, inner)?;
                self.out.push_str(" )");
            }
            View::Buffer(bytes) => self.sized(["BUFFER (", ")"], indent, bytes, |writer, byte| {
                write!(writer.out, "{byte:#x}").ok();
                check_walk(writer.vm, depth, writer.out.len())
            })?,
            View::Mapping(mapping) if mapping.is_empty() => self.out.push_str("([ ])"),
            View::Mapping(mapping) => {
                write!(self.out, "([ /* sizeof() == {} */", mapping.len()).ok();
                for (key, value) in mapping.iter() {
                    self.new_line(indent + 2);
                    inner(self, &key)?;
                    self.out.push_str(" : ");
                    self.value(value, indent + 4, depth + 1)?;
                    self.out.push(',');
                }
                self.new_line(indent);
                self.out.push_str("])");
            }
            View::Object(oid) => {
                self.out.push_str(&world::object_name(self.vm, oid));
                self.objects.push((self.out.len(), self.vm.keep(value)));
            }
            View::Closure(closure) => self.closure(closure, indent, depth)?,
            View::Promise => self.promise(value, indent, depth)?,
            View::Reference => self.out.push_str("ref"),
        }
        Ok(())
    }

    fn closure(&mut self, closure: ClosureView, indent: usize, depth: usize) -> Result<()> {
        let code = closure.entry().code();
        self.out.push_str("(: ");
        if &*code.name == ANONYMOUS {
            let parameters: Vec<_> = (1..=code.parameters.len()).map(|number| format!("${number}")).collect();
            self.out.extend(["<code>(", &parameters.join(", "), ")"]);
        } else {
            self.out.push_str(&code.name);
        }
        for &bound in closure.bound() {
            self.out.push_str(", ");
            self.value(bound, indent, depth + 1)?;
        }
        self.out.push_str(" :)");
        Ok(())
    }

    fn promise(&mut self, promise: Value, indent: usize, depth: usize) -> Result<()> {
        self.out.push_str("PROMISE");
        self.out.extend(promises::type_name(self.vm, promise).into_iter().flat_map(|name| ["<", name, ">"]));
        let status = promises::status(self.vm, promise);
        self.out.push_str(match status {
            Status::Fulfilled => "( fulfilled: ",
            Status::Rejected => "( rejected: ",
            Status::Pending | Status::Adopting => "( pending",
        });
        if status.is_settled() {
            self.value(promises::result(self.vm, promise), indent, depth + 1)?;
        }
        self.out.push_str(" )");
        Ok(())
    }

    fn sized<T>(
        &mut self,
        [open, close]: [&str; 2],
        indent: usize,
        items: &[T],
        write: impl Fn(&mut Self, &T) -> Result<()>,
    ) -> Result<()> {
        self.out.extend([open, " "]);
        if !items.is_empty() {
            write!(self.out, "/* sizeof() == {} */", items.len()).ok();
            self.lines(indent, items, write)?;
        }
        self.out.push_str(close);
        Ok(())
    }

    fn lines<T>(&mut self, indent: usize, items: &[T], write: impl Fn(&mut Self, &T) -> Result<()>) -> Result<()> {
        for (index, item) in items.iter().enumerate() {
            if index > 0 {
                self.out.push(',');
            }
            self.new_line(indent + 2);
            write(self, item)?;
        }
        self.new_line(indent);
        Ok(())
    }

    fn new_line(&mut self, indent: usize) {
        self.out.push('\n');
        self.out.extend(std::iter::repeat_n(' ', indent));
    }
}
