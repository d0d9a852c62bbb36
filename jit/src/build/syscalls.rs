//! Syscalls. The core's hottest are built in line; the rest go through the trampoline.

use std::mem::offset_of;

use hauki_interp::isa::{Intrinsic, Operator, TypeSet};
use hauki_interp::native::helpers::Helper;
use hauki_interp::native::{Header, Kind};
use hauki_interp::plan::{self, Site};
use hauki_interp::{Effects, Tag, Value};

use super::Builder;
use super::foresight::Question;
use super::memory::Slot;
use crate::Reason;
use crate::ssa::{Inst, Op, Places, Rep, Val, Width};

/// The most slots that are allocated and stored in line.
const INLINE_SLOTS: usize = 32;
/// Up to this many are remembered, so that a container that is only read need not be made.
const KNOWN_SLOTS: usize = 8;

impl<'m> Builder<'m, '_> {
    pub(super) fn syscall(&mut self, op: &'m plan::Op) {
        let Some(site) = op.site().filter(|site| !site.spread) else { return self.general_call(op) };
        let (effects, window) = (self.machine.syscalls()[op.x as usize].effects, self.window(&site.args));
        let foreseen = (effects == Effects::Constant).then(|| self.foresee(Question::Syscall(op.x), &window));
        match foreseen.flatten().or_else(|| self.intrinsic(op, site, Intrinsic::from_number(op.x)?)) {
            Some(result) => self.set(op.a, result),
            None => self.give_up(),
        }
        if !self.needs_general() {
            return;
        }
        if matches!(effects, Effects::ReadsFrames | Effects::Any) {
            self.calls |= effects == Effects::Any;
            self.publish_to_helper();
        }
        let writes = match effects {
            Effects::Constant | Effects::Pure | Effects::ReadsFrames => Places::NONE,
            Effects::WritesMappings => Places::MAPPINGS,
            Effects::Any => Places::ALL,
        };
        let (args, window) = ([self.int(op.x.into()), self.int(site.args.len() as i64)], self.window(&site.args));
        let call = self.windowed(Helper::Syscall, &args, &window);
        let result = self.emit(call.writing(writes));
        self.conclude(op, result);
    }

    fn intrinsic(&mut self, op: &plan::Op, site: &Site, intrinsic: Intrinsic) -> Option<Val> {
        let args = self.window(&site.args);
        let likely = args.first().map_or(TypeSet::NONE, |&first| self.likely(first, op.seen().b()));
        match (intrinsic, &args[..]) {
            (Intrinsic::ArrayAlloc, elements) => self.allocate(Kind::Array, elements),
            (Intrinsic::ClassAlloc, members @ [_, ..]) => self.allocate(Kind::Class, members),
            (Intrinsic::ThisObject, _) => {
                let handle = Inst::new(Op::Handle, Rep::Tagged, &[self.frame().scope.object]).typed(TypeSet::OBJECT);
                Some(self.read(handle.reading(Places::OBJECTS)))
            }
            (Intrinsic::Elements, &[array]) if likely.meets(TypeSet::ARRAY) => {
                self.tolerant |= likely != TypeSet::ARRAY;
                self.expect_type(array, TypeSet::ARRAY);
                Some(array)
            }
            (Intrinsic::FromEnd, &[sequence, back]) => {
                let sequences = likely.and(TypeSet::ARRAY.or(TypeSet::STRING).or(TypeSet::BUFFER));
                self.tolerant |= likely != sequences || likely == TypeSet::STRING;
                let len = self.size(sequence, sequences)?;
                self.expect_type(back, TypeSet::SMALL_INT);
                let back = self.raw_int(back);
                Some(self.int_op(Operator::Sub, len, back))
            }
            (Intrinsic::RangeGet, &[string, at, last]) if at == last && likely == TypeSet::STRING => {
                let character = self.character(string, at);
                Some(self.or_else(character, |this| {
                    let args = this.window(&site.args);
                    this.range_of(op, &args)
                }))
            }
            (Intrinsic::RangeGet, [_, _, ..]) => Some(self.range_of(op, &args)),
            _ => None,
        }
    }

    fn range_of(&mut self, op: &plan::Op, args: &[Val]) -> Val {
        let (sequence, likely) = (args[0], self.likely(args[0], op.seen().b()));
        if !self.tolerant && [TypeSet::STRING, TypeSet::ARRAY].contains(&likely) {
            self.expect_type(sequence, likely);
        }
        let last = args.get(2).copied().unwrap_or_else(|| self.tagged_constant(Value::FAILED));
        let (call, types) = (self.attempt(Helper::Range, &[sequence, args[1], last], None), self.types(sequence));
        self.emit(call.typed(types))
    }

    /// `string[at..at]`, on the path where that is one of the machine's shared characters.
    fn character(&mut self, string: Val, at: Val) -> Val {
        self.expect_type(string, TypeSet::STRING);
        let at = self.expect_int(at, TypeSet::NONE);
        self.tolerant = true;
        self.expect_simple_string(string);
        let len = self.len(string, Tag::String);
        let inside = self.below(at, len);
        self.expect(inside, true, Reason::Text);
        let (first, header) = (self.payload(string, Tag::String), self.header());
        let address = self.int_op(Operator::Add, first, at);
        let byte = self.field(address, 0, Width::U8).held_by(Some(string));
        let byte = self.pure(byte);
        let line = self.scaled(header, byte, 2);
        let load = Inst::new(Op::Load { offset: offset_of!(Header, characters) as i32 }, Rep::Tagged, &[line]);
        let character = self.emit(load.typed(TypeSet::STRING.or(TypeSet::NIL)));
        self.expect_type(character, TypeSet::STRING);
        character
    }

    /// A new array or class instance of `values`, unless they are too many.
    pub(super) fn allocate(&mut self, kind: Kind, values: &[Val]) -> Option<Val> {
        if values.is_empty() {
            return Some(self.tagged_constant(self.machine.empty_array()));
        }
        if values.len() > INLINE_SLOTS.min(self.machine.limits().elements as usize) {
            return None;
        }
        let (exit, types) =
            (Some(self.exit(Reason::Error)), if kind == Kind::Class { TypeSet::CLASS } else { TypeSet::ARRAY });
        let allocate = Inst::new(Op::Allocate { kind, len: values.len() as u8 }, Rep::Tagged, &[]);
        let container = self.emit(Inst { exit, ..allocate.typed(types) });
        let first = self.payload(container, Tag::Array);
        for (index, &value) in values.iter().enumerate() {
            let store = Op::Store {
                offset: (index * size_of::<Value>()) as i32,
                old: TypeSet::NONE,
                new: self.types(value),
                wide: false,
                rarely_counted: false,
            };
            let tagged = self.tagged(value);
            self.emit(Inst::new(store, Rep::None, &[first, tagged]).held_by(Some(container)));
            if values.len() <= KNOWN_SLOTS {
                let places = if kind == Kind::Class { Places::member(index as u32) } else { Places::ELEMENTS };
                self.note_content(Slot::inside(container, first, (index * size_of::<Value>()) as i32, places), value);
            }
        }
        Some(container)
    }
}
