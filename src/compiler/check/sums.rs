//! Sums of several strings, which one call can measure and join with one allocation.

use super::Checker;
use crate::compiler::Type;
use crate::compiler::operator::BinaryOperator;
use crate::compiler::tree::{Kind, Node};

const SUM: &str = "__sum";
/// Each term holds a register until all are known.
const MOST_TERMS: usize = 16;

impl Checker<'_, '_> {
    /// `sum`, with its first terms joined at once if it is a chain of additions to a string.
    pub(super) fn join_at_once(&mut self, sum: Node) -> Node {
        let (count, ty) = (joinable_additions(&sum), sum.ty);
        match sum.kind {
            Kind::Chain(first, mut rest) if count >= 2 && self.host.efun(SUM).is_some() => {
                let (at, later) = (rest[0].1, rest.split_off(count));
                let terms = [*first].into_iter().chain(rest.into_iter().map(|addition| addition.2)).collect();
                let start = self.call_efun_named(SUM, terms, at).typed(ty);
                later.into_iter().fold(start, |left, (operator, at, right)| left.join(operator, at, right, ty))
            }
            _ => sum,
        }
    }
}

/// Whether evaluating it can neither fail nor change anything.
pub(super) fn is_inert(term: &Node) -> bool {
    term.is_constant() || matches!(term.kind, Kind::Local(_) | Kind::Global(_))
}

fn joinable_additions(sum: &Node) -> usize {
    let Kind::Chain(first, rest) = &sum.kind else { return 0 };
    // A variable's string may be growing in place, and a copy each time would make that quadratic.
    let is_fresh = first.ty == Type::STRING && matches!(first.kind, Kind::String(_) | Kind::Call(..));
    let is_number = first.ty == Type::INT && rest.first().is_some_and(|term| matches!(term.2.kind, Kind::String(_)));
    if !is_fresh && !is_number {
        return 0;
    }
    // An addition that may fail must do so before a later term has any effect.
    let mut may_fail = false;
    let additions = rest.iter().take(MOST_TERMS - 1).take_while(|(operator, _, term)| {
        let fits = *operator == BinaryOperator::Add && (is_inert(term) || !may_fail);
        may_fail |= ![Type::STRING, Type::INT, Type::FLOAT].contains(&term.ty);
        fits
    });
    additions.count()
}
