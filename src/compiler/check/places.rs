//! Elements, ranges and members, and assignment to them and to variables.

use hauki_interp::isa::{Intrinsic, Operator, TypeSet};

use super::{Checker, typing};
use crate::compiler::ast::{self, Expression, ExpressionKind as Syntax};
use crate::compiler::efuns::Lowering;
use crate::compiler::layout::Member;
use crate::compiler::operator::BinaryOperator;
use crate::compiler::report::Position;
use crate::compiler::tree::{Assignment, Callee, Kind, Node, Offset, Storage};
use crate::compiler::{BaseType, Type};

impl<'a> Checker<'a, '_> {
    fn offset(&mut self, offset: &'a ast::Offset<'a>, into: Type) -> Offset {
        let value = self.expression(&offset.value);
        if typing::is_sequence(into) {
            self.require(value.ty == Type::INT, value.ty, value.at, "an index must be an int, not");
            if !offset.from_end && !self.old_ranges && matches!(value.kind, Kind::Int(..0)) {
                self.report.warning(value.at, "a negative index does not count from the end; `<` does");
            }
        }
        Offset { value, from_end: offset.from_end }
    }

    #[inline(never)]
    pub(super) fn index(&mut self, object: &'a Expression<'a>, index: &'a ast::Offset<'a>, at: Position) -> Node {
        let container = self.expression(object);
        let key = self.offset(index, container.ty);
        let fits = typing::is_sequence(container.ty) || container.ty == Type::MAPPING && !key.from_end;
        self.require(fits, container.ty, at, "this index cannot be applied to");
        if let (Some(elements), &Kind::Int(index)) = (array_literal(&container), &key.value.kind)
            && !(0..elements.len() as i64).contains(&index.saturating_sub(key.from_end.into()))
        {
            return self.error(at, "this index is outside the array");
        }
        let ty = match container.ty {
            Type { base, array: true } => typing::usable(Type::of(base)),
            Type::STRING | Type::BUFFER => Type::INT,
            _ => Type::MIXED,
        };
        Node::new(Kind::Element(container.into(), key.into()), ty, at)
    }

    #[inline(never)]
    pub(super) fn range_value(
        &mut self,
        object: &'a Expression<'a>,
        from: &'a ast::Offset<'a>,
        to: Option<&'a ast::Offset<'a>>,
        at: Position,
    ) -> Node {
        match self.range(object, from, to, at) {
            Node { kind: Kind::Range(container, ends), ty, .. } if self.old_ranges && !ty.array => {
                self.old_range(*container, ends, at).typed(ty)
            }
            range => range,
        }
    }

    /// A range in which a negative end counts from the end, unless it is of an array.
    fn old_range(&mut self, container: Node, ends: Vec<Offset>, at: Position) -> Node {
        let held: Vec<_> = (0..=ends.len()).map(|_| self.frame.new_local(Storage::Temporary)).collect();
        let sequence = || Node::local(held[ends.len()], at);
        let adjusted = ends.iter().zip(&held).map(|(&Offset { from_end, .. }, &local)| {
            let end = || Node::local(local, at);
            if from_end {
                return Offset { value: end(), from_end };
            }
            let size = Node::intrinsic(Intrinsic::Sizeof, vec![sequence()], Type::INT, at);
            let counted_back = end().join(BinaryOperator::Add, at, size, Type::INT);
            let is_negative = end().join(BinaryOperator::Less, at, Node::int(0, at), Type::INT);
            let value = is_negative.choose(sequence().has_type(TypeSet::ARRAY).choose(end(), counted_back), end());
            Offset { value, from_end }
        });
        let range = Node::new(Kind::Range(sequence().into(), adjusted.collect()), Type::MIXED, at);
        let values: Vec<_> = ends.into_iter().map(|end| end.value).chain([container]).collect();
        range.after_holding(held, values)
    }

    #[inline(never)]
    fn range(
        &mut self,
        object: &'a Expression<'a>,
        from: &'a ast::Offset<'a>,
        to: Option<&'a ast::Offset<'a>>,
        at: Position,
    ) -> Node {
        let container = self.expression(object);
        let ty = container.ty;
        self.require(typing::is_sequence(ty), ty, at, "a range cannot be applied to");
        let mut ends = vec![self.offset(from, ty)];
        ends.extend(
            to.map(|to| self.offset(to, ty)).filter(|to| !(to.from_end && matches!(to.value.kind, Kind::Int(1)))),
        );
        Node::new(Kind::Range(container.into(), ends), ty, at)
    }

    #[inline(never)]
    pub(super) fn member(&mut self, object: &'a Expression<'a>, name: &str, at: Position) -> Node {
        let object = self.expression(object);
        let class = match object.ty {
            Type::MAPPING => return object.element(Node::string(name, at)),
            Type { base: BaseType::Class(id), array: false } => self.layout.class(id),
            ty if typing::is_any(ty) => None,
            ty => return self.error(at, format!("a value of type {ty} has no members")),
        };
        let (index, ty) = match (class, self.layout.member(name)) {
            (Some(class), _) => match class.members.iter().position(|member| *member.0 == *name) {
                Some(index) => (index, class.members[index].1),
                None => return self.undefined_member(&class.clone(), name, at),
            },
            (None, Some(Member::At(index, ty))) => (index, ty),
            (None, Some(Member::Ambiguous)) => {
                return self.error(at, format!("several classes have a member `{name}`; say which with a cast"));
            }
            (None, None) => return self.checked_mapping(object, at).element(Node::string(name, at)),
        };
        Node::new(Kind::Member(object.into(), index), ty, at)
    }

    #[inline(never)]
    fn checked_mapping(&mut self, value: Node, at: Position) -> Node {
        let failure = self.raise("Tried to take a member of something that isn't a mapping.\n", at);
        self.with(value, |_, value| value().has_type(TypeSet::MAPPING).choose(value(), failure))
    }

    /// An expression that is to be assigned to. Only `=` can assign to a range.
    pub(super) fn place(&mut self, expression: &'a Expression<'a>, may_be_range: bool) -> Node {
        let errors = self.report.errors();
        let place = match &*expression.kind {
            Syntax::Range { object, from, to } => self.range(object, from, to.as_ref(), expression.at),
            _ => self.expression(expression),
        };
        let is_range = |node: &Node| matches!(node.kind, Kind::Range(..));
        let problem = match &place.kind {
            _ if self.report.errors() > errors => return place,
            _ if !place.is_place() => "this cannot be assigned to",
            Kind::Range(..) if !may_be_range => "only `=` can assign to a range",
            Kind::Element(inner, _) | Kind::Range(inner, _) if is_range(inner) => {
                "a part of a range cannot be assigned to"
            }
            _ if !starts_at_variable(expression) => "only a part of a variable can be assigned to",
            _ => return place,
        };
        self.error(expression.at, problem)
    }

    /// The value of an initialiser, whose type is checked in every function.
    pub(super) fn initial_value(&mut self, init: &'a Expression<'a>, name: &str, ty: Type) -> Node {
        let value = self.expression(init);
        let value = self.convert(value, ty);
        if !typing::compatible(ty, value.ty) && !self.old_types {
            return self.error(init.at, format!("`{name}` is {ty}, and cannot be initialised with {}", value.ty));
        }
        value
    }

    #[inline(never)]
    pub(super) fn assignment(
        &mut self,
        operator: Option<BinaryOperator>,
        left: &'a Expression<'a>,
        right: &'a Expression<'a>,
        at: Position,
    ) -> Node {
        let place = self.place(left, operator.is_none());
        let value = self.expression(right);
        self.checked_assignment(operator, place, value, at)
    }

    #[inline(never)]
    fn checked_assignment(
        &mut self,
        operator: Option<BinaryOperator>,
        place: Node,
        mut value: Node,
        at: Position,
    ) -> Node {
        if !operator.is_some_and(BinaryOperator::short_circuits) {
            value = self.convert(value, place.ty);
        }
        let appends_text = operator == Some(BinaryOperator::Add)
            && place.ty == Type::STRING
            && typing::result(BinaryOperator::Add, place.ty, value.ty).is_some();
        if self.frame.checks_types && !appends_text && !typing::compatible(place.ty, value.ty) {
            self.error(at, format!("{} cannot be assigned to {}", value.ty, place.ty));
        }
        let assignment = match operator {
            None => return self.plain_assignment(place, value, at),
            Some(BinaryOperator::Add)
                if place.ty != Type::BUFFER && array_literal(&value).is_some_and(|all| all.len() == 1) =>
            {
                if let Kind::Call(_, elements) = &mut value.kind {
                    value = elements.remove(0).typed(Type::ARRAY);
                }
                Assignment::Update(Operator::Push)
            }
            Some(BinaryOperator::Multiply)
                if [&place, &value].iter().all(|node| matches!(node.ty, Type::MAPPING | Type::MIXED))
                    && let Some(Lowering::Host(syscall)) = self.efun("__compose", at).map(|efun| efun.lowering) =>
            {
                Assignment::Compose(syscall)
            }
            Some(operator) => update_operator(operator).map_or(Assignment::ShortCircuit(operator), Assignment::Update),
        };
        let ty = if appends_text && value.ty != Type::STRING { Type::MIXED } else { value.ty };
        Node { at, ty, ..place.assign(assignment, value) }
    }

    #[inline(never)]
    pub(super) fn step(&mut self, operator: BinaryOperator, prefix: bool, argument: &'a Expression<'a>) -> Node {
        let place = self.place(argument, false);
        let (ty, at) = (place.ty, place.at);
        self.require(typing::is_number(ty), ty, at, "`++` and `--` need a number, not");
        let assignment = if prefix { Assignment::Update(Operator::Step) } else { Assignment::PostfixStep };
        place.assign(assignment, Node::int(if operator == BinaryOperator::Add { 1 } else { -1 }, at)).typed(ty)
    }

    pub(super) fn reference(&mut self, argument: &'a Expression<'a>) -> Node {
        let place = self.place(argument, false);
        if let Kind::Local(local) = place.kind {
            self.frame.give_cell(local);
        }
        let (ty, at) = (place.ty, place.at);
        Node::new(Kind::Reference(place.into()), ty, at)
    }
}

/// Whether what a place indexes is kept anywhere, unlike a literal or the result of a call.
fn starts_at_variable<'a>(mut place: &'a Expression<'a>) -> bool {
    loop {
        place = match &*place.kind {
            Syntax::Index { object, .. } | Syntax::Range { object, .. } => object,
            Syntax::Cast { argument, .. } => argument,
            Syntax::Identifier { .. } | Syntax::Positional { .. } | Syntax::Capture { .. } => return true,
            Syntax::Member { .. } | Syntax::Assignment { .. } => return true,
            _ => return false,
        };
    }
}

/// The elements of `({ ... })`, if their number is known.
pub(super) fn array_literal(node: &Node) -> Option<&[Node]> {
    match &node.kind {
        Kind::Call(Callee::Intrinsic(Intrinsic::ArrayAlloc), elements) if !elements.iter().any(Node::is_spread) => {
            Some(elements)
        }
        _ => None,
    }
}

fn update_operator(operator: BinaryOperator) -> Option<Operator> {
    Some(match operator {
        BinaryOperator::Add => Operator::Append,
        BinaryOperator::Subtract => Operator::Sub,
        BinaryOperator::Multiply => Operator::Mul,
        BinaryOperator::Divide => Operator::Div,
        BinaryOperator::Remainder => Operator::Mod,
        BinaryOperator::BitAnd => Operator::And,
        BinaryOperator::BitOr => Operator::Or,
        BinaryOperator::BitXor => Operator::Xor,
        BinaryOperator::ShiftLeft => Operator::Shl,
        BinaryOperator::ShiftRight => Operator::Shr,
        _ => return None,
    })
}
