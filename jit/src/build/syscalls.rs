//! Syscalls. The core's hottest are built in line; the rest go through the trampoline.

use hauki_interp::isa::{Intrinsic, Operator, TypeSet};
use hauki_interp::native::Kind;
use hauki_interp::native::helpers::Helper;
use hauki_interp::plan::{self, Site};
use hauki_interp::{Effects, Tag, Value};

use super::Builder;
use crate::Reason;
use crate::ssa::{Inst, Op, Places, Rep, Val};

/// The most slots that are allocated and stored in line.
const INLINE_SLOTS: usize = 32;

impl<'m> Builder<'m, '_> {
    pub(super) fn syscall(&mut self, op: &'m plan::Op) {
        let Some(site) = op.site().filter(|site| !site.spread) else { return self.general_call(op) };
        match Intrinsic::from_number(op.x).and_then(|intrinsic| self.intrinsic(op, site, intrinsic)) {
            Some(result) => self.set(op.a, result),
            None => self.give_up(),
        }
        if !self.needs_general() {
            return;
        }
        let effects = self.machine.syscalls()[op.x as usize].effects;
        if matches!(effects, Effects::ReadsFrames | Effects::Any) {
            self.calls |= effects == Effects::Any;
            self.publish_to_helper();
        }
        let writes = match effects {
            Effects::Pure | Effects::ReadsFrames => Places::NONE,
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
            (Intrinsic::RangeGet, &[sequence, first, ref last @ ..]) => {
                let last = last.first().copied().unwrap_or_else(|| self.tagged_constant(Value::FAILED));
                let (call, types) = (self.attempt(Helper::Range, &[sequence, first, last], None), self.types(sequence));
                Some(self.emit(call.typed(types)))
            }
            _ => None,
        }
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
            let value = self.tagged(value);
            self.emit(Inst::new(store, Rep::None, &[first, value]).held_by(Some(container)));
        }
        Some(container)
    }
}
