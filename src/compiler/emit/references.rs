//! `ref` arguments and loop variables.
//!
//! A string is a value, so nothing can refer into one. A reference to a character holds a
//! copy, and after a call the copy is stored back.

use hauki_interp::isa::Intrinsic;

use super::places::{Held, Place, take};
use super::{Emitter, Register};
use crate::compiler::report::Position;
use crate::compiler::tree::{Callee, Kind, Node};

impl<'t> Emitter<'t> {
    #[inline(never)]
    pub(super) fn reference(&mut self, node: &'t Node, result: Register) {
        let mut free = result;
        let place = self.place(node, !node.assigns, &mut free);
        self.refer_to(&place, free);
        self.copy(result, free);
    }

    fn refer_to(&mut self, place: &Place<'t>, free: Register) {
        match *place {
            Place::Local(local) | Place::Referent(local) => self.load_slot(local, free),
            Place::Global(index) => self.apply(Intrinsic::RefVar, &[Held::Int(index.into())], free),
            Place::Member(instance, index) => {
                self.apply(Intrinsic::RefElement, &[instance, Held::Int(index as i64)], free)
            }
            Place::Element(ref container, key) => self.apply(Intrinsic::RefElement, &[container.value, key], free),
            Place::Range(..) => unreachable!("the checker refuses a reference to a range"),
        }
    }

    #[inline(never)]
    pub(super) fn call_with_references(
        &mut self,
        callee: Callee,
        arguments: &'t [Node],
        at: Position,
        result: Register,
    ) {
        let mut free = result;
        let mut places = Vec::new();
        let mut values = Vec::new();
        for argument in arguments {
            values.push(match &argument.kind {
                Kind::Reference(node) => {
                    let place = self.place(node, false, &mut free);
                    self.refer_to(&place, free);
                    places.push((place, Held::Register(free)));
                    take(&mut free)
                }
                _ => self.hold(argument, false, &mut free),
            });
        }
        for (&value, register) in values.iter().zip(free + 1..) {
            self.load(value, register);
        }
        self.invoke(callee, values.len() as u8, at, free);
        for (place, reference) in &places {
            if let Place::Element(container, _) = place
                && container.may_be_string()
            {
                let done = self.skip_unless_string(container.value, free + 1);
                self.apply(Intrinsic::RefGet, &[*reference], free + 1);
                self.write(place, Held::Register(free + 1), free + 2);
                self.asm.bind(done);
            }
        }
        self.copy(result, free);
    }
}
