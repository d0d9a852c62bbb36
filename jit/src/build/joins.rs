//! Additions of strings that follow each other, as in `text += name + ":" + count`. One helper does them all, and
//! makes nothing in between.

use hauki_interp::isa::{Operator, TypeSet};
use hauki_interp::native::helpers::Helper;
use hauki_interp::plan::{self, OpKind, Operand, Seen};

use super::Builder;
use crate::Reason;
use crate::ssa::Inst;

const MOST_TERMS: usize = 16;
const TERM: TypeSet = TypeSet::STRING.or(TypeSet::SMALL_INT);

/// Whether all that `op` has done is add strings and small ints to strings.
fn adds_text(op: &plan::Op) -> bool {
    let seen = op.seen();
    op.kind == OpKind::Add
        && matches!(op.operator, Operator::Add | Operator::Append)
        && (seen.b() == TypeSet::STRING && seen.c().only(TERM) && !seen.has(Seen::GENERIC))
}

impl Builder<'_, '_> {
    /// Builds the current operation together with those after it, and says whether there were any to join.
    pub(super) fn join_additions(&mut self, first: &plan::Op) -> bool {
        let (plan, mut index) = (self.frame().plan, self.frame().index);
        if !adds_text(first) {
            return false;
        }
        let mut terms = vec![(Operand::Slot(first.b), TypeSet::STRING), (first.c(), first.seen().c())];
        while let [last, next, _, ..] = &plan.ops[index..]
            && adds_text(next)
            && terms.len() < MOST_TERMS
            && !self.is_jump_target(index + 1)
            && (next.a == last.a || !plan.live_in(index + 2).has(last.a))
        {
            match (next.b == last.a, next.c() == Operand::Slot(last.a)) {
                (true, false) => terms.push((next.c(), next.seen().c())),
                (false, true) => terms.insert(0, (Operand::Slot(next.b), TypeSet::STRING)),
                _ => break,
            }
            index += 1;
        }
        let values: Vec<_> = terms.iter().map(|term| self.operand(term.0)).collect();
        // A sum of constants is worked out beforehand.
        if values.len() < 3 || values[..2].iter().all(|&value| self.known_value(value).is_some()) {
            return false;
        }
        for (&value, (_, types)) in values.iter().zip(terms) {
            self.expect_type(value, types);
        }
        let (exit, args) =
            (Some(self.exit(Reason::Error)), [self.tagged(values[0]), self.int(values.len() as i64 - 1)]);
        let call = self.windowed(Helper::Join, &args, &values[1..]);
        let sum = self.emit(Inst { exit, ..call.typed(TypeSet::STRING) });
        self.set(plan.ops[index].a, sum);
        self.goto(index + 1);
        true
    }

    /// A jump backwards goes to the head of a loop, and those from before have been made.
    fn is_jump_target(&self, index: usize) -> bool {
        let frame = self.frame();
        frame.pending.contains_key(&index) || frame.plan.loop_at(index).is_some()
    }
}
