//! Syscalls. The core's hottest are built in line; the rest go through the trampoline.

use std::mem::offset_of;

use hauki_interp::isa::{Intrinsic, Operator, TypeSet};
use hauki_interp::native::helpers::Helper;
use hauki_interp::native::{Header, Kind};
use hauki_interp::plan::{self, Site};
use hauki_interp::{Effects, Tag, Value};

use super::Builder;
use super::foresight::Question;
use crate::Reason;
use crate::ssa::{Inst, Op, Places, Rep, Val};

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
            (Intrinsic::ThisObject, _) => Some(self.this_object()),
            (Intrinsic::Elements, &[array]) if likely.meets(TypeSet::ARRAY) => {
                self.tolerant |= likely != TypeSet::ARRAY;
                self.expect_type(array, TypeSet::ARRAY);
                Some(array)
            }
            (Intrinsic::Elements, &[string]) if likely == TypeSet::STRING => {
                self.expect_simple_string(string);
                Some(string)
            }
            (Intrinsic::MapAlloc, pairs) => self.allocate_mapping(pairs),
            (Intrinsic::ClosureAlloc, &[slot, ref bound @ ..]) => self.allocate_closure(slot, bound),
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
        let (byte, header) = (self.byte_of(string, at), self.header());
        let line = self.scaled(header, byte, 2);
        let load = Inst::new(Op::Load { offset: offset_of!(Header, characters) as i32 }, Rep::Tagged, &[line]);
        let character = self.emit(load.typed(TypeSet::STRING.or(TypeSet::NIL)));
        self.expect_type(character, TypeSet::STRING);
        character
    }
}
