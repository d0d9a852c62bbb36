//! `place = place + more` on a string or an array. The sum would copy what the place still holds, which makes a loop
//! quadratic; so where nothing can tell them apart, it runs as `place += more`. `place = place[1..]` is an update too.

use hauki_interp::isa::{Intrinsic, Operator, TypeSet};

use super::Checker;
use super::sums::is_inert;
use crate::compiler::Type;
use crate::compiler::operator::BinaryOperator;
use crate::compiler::report::Position;
use crate::compiler::tree::{Assignment, Callee, Kind, Node, Offset, Storage};

/// Each term holds a register until all are known.
const MOST_TERMS: usize = 12;

impl Checker<'_, '_> {
    /// `place = value`.
    #[inline(never)]
    pub(super) fn plain_assignment(&mut self, place: Node, mut value: Node, at: Position) -> Node {
        let ty = value.ty;
        let store = |place: Node, assignment, value| Node { at, ty, ..place.assign(assignment, value) };
        if let Some((operator, end)) = shortening(&place, &mut value) {
            return store(place, Assignment::Update(operator), end);
        }
        let growing = self.growing_type(&place, &value).and_then(|grown| Some((grown, twin(&place)?, twin(&place)?)));
        let (grown, restored, updated, first, terms) = match (growing, value.kind) {
            (Some((grown, restored, updated)), Kind::Chain(first, terms)) => (grown, restored, updated, first, terms),
            (_, kind) => return store(place, Assignment::Plain, Node { kind, ..value }),
        };

        let old = self.frame.new_local(Storage::Temporary);
        let mut held = vec![(old, *first)];
        let old = || Node::local(old, at);
        let (mut fits, mut sum) = (old().has_type(grown), old());
        let is_text = grown == TypeSet::STRING;
        let addable = if is_text { grown.or(TypeSet::NUMBER) } else { grown };
        let mut more = (is_text && terms.len() > 1).then(|| Node::string("", at));
        for (operator, at, term) in terms {
            let local = self.frame.new_local(Storage::Temporary);
            held.push((local, term));
            let term = || Node::local(local, at);
            fits = fits.join(BinaryOperator::And, at, term().has_type(addable), Type::INT);
            sum = sum.join(operator, at, term(), ty);
            more = Some(more.map_or_else(term, |more| more.join(operator, at, term(), ty)));
        }
        let more = self.join_at_once(more.unwrap_or_else(|| Node::nil(at)));
        // A term may have changed the place, and the sum starts from what it held before.
        let steps =
            vec![store(restored, Assignment::Plain, old()), store(updated, Assignment::Update(Operator::Append), more)];
        let body = fits.choose(Node::new(Kind::Sequence(steps), ty, at), store(place, Assignment::Plain, sum));
        held.into_iter().rfold(body, |body, (local, value)| Node::new(Kind::With(local, [value, body].into()), ty, at))
    }

    /// String or array, if `value` looks like one of them made by adding to `place`.
    fn growing_type(&self, place: &Node, value: &Node) -> Option<TypeSet> {
        let Kind::Chain(first, terms) = &value.kind else { return None };
        // The machine itself sees when a register is about to be overwritten.
        let is_register =
            matches!(place.kind, Kind::Local(local) if self.frame.body.locals[local.0].storage == Storage::Plain);
        let only_adds = terms.len() <= MOST_TERMS && terms.iter().all(|term| term.0 == BinaryOperator::Add);
        if is_register || value.assigns || !only_adds || !is_same(place, first) {
            return None;
        }
        let ((_, _, second), later) = terms.split_first()?;
        if place.ty == Type::STRING || second.ty == Type::STRING {
            return Some(TypeSet::STRING);
        }
        // A container must be copied before a later term can change it.
        if !later.iter().all(|term| is_inert(&term.2)) {
            return None;
        }
        let is_array = place.ty.array || second.ty.array;
        is_array.then_some(TypeSet::ARRAY).or((value.ty == Type::STRING).then_some(TypeSet::STRING))
    }
}

/// The operator and operand that do for `place` what `value` does, if that cuts an end off it. Takes the operand out.
fn shortening(place: &Node, value: &mut Node) -> Option<(Operator, Node)> {
    let Kind::Range(sequence, ends) = &mut value.kind else { return None };
    if value.assigns || !is_same(place, sequence) || !ends.iter().all(|end| is_reading(&end.value)) {
        return None;
    }
    if matches!(&ends[..], [_, Offset { from_end: false, value }] if reaches_end(value, place)) {
        ends.pop();
    }
    let operator = match &ends[..] {
        [Offset { from_end: false, .. }] => Operator::From,
        [Offset { from_end: false, value: Node { kind: Kind::Int(0), .. } }, last] => {
            if last.from_end {
                Operator::ThroughFromEnd
            } else {
                Operator::Through
            }
        }
        _ => return None,
    };
    ends.pop().map(|end| (operator, end.value))
}

/// Whether `last` is `sizeof(sequence)`, or one less.
fn reaches_end(last: &Node, sequence: &Node) -> bool {
    let size = match &last.kind {
        Kind::Chain(size, terms)
            if matches!(terms[..], [(BinaryOperator::Subtract, _, Node { kind: Kind::Int(1), .. })]) =>
        {
            size
        }
        _ => last,
    };
    matches!(&size.kind, Kind::Call(Callee::Intrinsic(Intrinsic::Sizeof), of) if of.iter().all(|of| is_same(of, sequence)))
}

/// Whether a node only computes with variables and their sizes.
fn is_reading(node: &Node) -> bool {
    match &node.kind {
        Kind::Chain(first, terms) => is_reading(first) && terms.iter().all(|term| is_inert(&term.2)),
        Kind::Call(Callee::Intrinsic(Intrinsic::Sizeof), operands) => operands.iter().all(is_inert),
        _ => is_inert(node),
    }
}

/// A copy of a node that only reads variables and their parts.
fn twin(node: &Node) -> Option<Node> {
    let kind = match &node.kind {
        Kind::Int(value) => Kind::Int(*value),
        Kind::String(text) => Kind::String(text.clone()),
        Kind::Local(local) => Kind::Local(*local),
        Kind::Global(index) => Kind::Global(*index),
        Kind::Member(instance, index) => Kind::Member(twin(instance)?.into(), *index),
        Kind::Element(container, key) => {
            Kind::Element(twin(container)?.into(), Offset { value: twin(&key.value)?, from_end: key.from_end }.into())
        }
        _ => return None,
    };
    Some(Node::new(kind, node.ty, node.at))
}

/// Whether two nodes only read variables and their parts, and the same ones.
fn is_same(a: &Node, b: &Node) -> bool {
    match (&a.kind, &b.kind) {
        (Kind::Int(a), Kind::Int(b)) => a == b,
        (Kind::String(a), Kind::String(b)) => a == b,
        (Kind::Local(a), Kind::Local(b)) => a == b,
        (Kind::Global(a), Kind::Global(b)) => a == b,
        (Kind::Member(a, i), Kind::Member(b, j)) => i == j && is_same(a, b),
        (Kind::Element(a, i), Kind::Element(b, j)) => {
            i.from_end == j.from_end && is_same(&i.value, &j.value) && is_same(a, b)
        }
        _ => false,
    }
}
