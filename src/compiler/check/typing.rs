//! The rules of static types, and the arithmetic of constants.

use hauki_interp::isa::Intrinsic;

use crate::compiler::operator::BinaryOperator::{self, *};
use crate::compiler::report::Position;
use crate::compiler::tree::{Kind, Node};
use crate::compiler::{BaseType, Type};

/// The type that a value of a declared type has: what has no type may be anything.
pub fn usable(ty: Type) -> Type {
    if ty.base == BaseType::Unknown { Type { base: BaseType::Mixed, ..ty } } else { ty }
}

/// Whether nothing is known. A void function gives 0, which belongs to every type.
pub fn is_any(ty: Type) -> bool {
    matches!(ty, Type::MIXED | Type::UNKNOWN | Type::VOID)
}

pub fn is_number(ty: Type) -> bool {
    matches!(ty, Type::INT | Type::FLOAT)
}

pub fn is_sequence(ty: Type) -> bool {
    ty.array || matches!(ty, Type::STRING | Type::BUFFER)
}

pub fn becomes_buffer(ty: Type) -> bool {
    ty.array || ty == Type::STRING
}

pub fn compatible(a: Type, b: Type) -> bool {
    a == b
        || is_any(a)
        || is_any(b)
        || is_number(a) && is_number(b)
        || a.array && b.array && compatible(Type::of(a.base), Type::of(b.base))
        || a.awaited().zip(b.awaited()).is_some_and(|(a, b)| compatible(a, b))
}

/// The type of `a operator b`, or `None` if no values of those types have a result.
pub fn result(operator: BinaryOperator, a: Type, b: Type) -> Option<Type> {
    let ordered = |ty| is_any(ty) || is_number(ty) || ty == Type::STRING;
    match operator {
        And | Or if a == b => Some(a),
        And | Or | Nullish => Some(Type::MIXED),
        Equal | NotEqual => compatible(a, b).then_some(Type::INT),
        _ if operator.is_comparison() => (ordered(a) && ordered(b) && compatible(a, b)).then_some(Type::INT),
        Remainder | BitXor | ShiftLeft | ShiftRight => {
            [a, b].iter().all(|&ty| is_any(ty) || ty == Type::INT).then_some(Type::INT)
        }
        _ if is_any(a) && is_any(b) => Some(Type::MIXED),
        _ if is_any(a) || is_any(b) => {
            // An unknown operand is taken to be like the other.
            let known = if is_any(a) { b } else { a };
            match operator {
                BitAnd | BitOr if known.array => Some(Type::MIXED),
                Add => result(operator, known, known).or(Some(Type::MIXED)),
                _ => result(operator, known, known),
            }
        }
        Add | Subtract | BitAnd | BitOr if a.array && b.array => Some(if a == b { a } else { Type::ARRAY }),
        _ => match (operator, a, b) {
            (_, Type::INT, Type::INT) => Some(Type::INT),
            (Add | Subtract | Multiply | Divide, _, _) if is_number(a) && is_number(b) => Some(Type::FLOAT),
            (Add, Type::STRING, Type::STRING | Type::INT | Type::FLOAT | Type::OBJECT)
            | (Add, Type::INT | Type::FLOAT | Type::OBJECT, Type::STRING) => Some(Type::STRING),
            (Add | Multiply, Type::MAPPING, Type::MAPPING) | (Add, Type::BUFFER, Type::BUFFER) => Some(a),
            (Add, Type::OBJECT | Type::FUNCTION, _) if a == b => Some(a),
            _ => None,
        },
    }
}

/// Converts between int and float where both types are known.
pub fn convert_number(value: Node, to: Type) -> Node {
    let at = value.at;
    match (&value.kind, value.ty, to) {
        (&Kind::Int(n), _, Type::FLOAT) => Node::float(n as f64, at),
        (_, Type::INT, Type::FLOAT) => Node::intrinsic(Intrinsic::IntToFloat, vec![value], to, at),
        (_, Type::FLOAT, Type::INT) => Node::intrinsic(Intrinsic::FloatToInt, vec![value], to, at),
        _ => value,
    }
}

pub struct DivisionByZero;

/// The value of an operation on two constants. It may take `left`'s text.
pub fn fold(
    left: &mut Node,
    operator: BinaryOperator,
    right: &Node,
    at: Position,
) -> Result<Option<Node>, DivisionByZero> {
    let (a, b) = match (&mut left.kind, &right.kind) {
        (Kind::Int(a), Kind::Int(b)) => {
            let folded = Node::int(operator.on_ints(*a, *b).ok_or(DivisionByZero)?, at);
            // A set of flags that starts with 0 keeps that literal's freedom.
            let is_free = left.ty == Type::MIXED && !matches!(operator, Add | Subtract);
            return Ok(Some(if is_free { folded.typed(Type::MIXED) } else { folded }));
        }
        (Kind::String(a), Kind::String(b)) if operator == Add => {
            return Ok(Some(Node::string(std::mem::take(a) + b, left.at)));
        }
        (Kind::Float(a), Kind::Float(b)) => (*a, *b),
        (Kind::Float(a), Kind::Int(b)) => (*a, *b as f64),
        (Kind::Int(a), Kind::Float(b)) => (*a as f64, *b),
        _ => return Ok(None),
    };
    let value = match operator {
        Add => a + b,
        Subtract => a - b,
        Multiply => a * b,
        Divide if b == 0.0 => return Err(DivisionByZero),
        Divide => a / b,
        _ => return Ok(None),
    };
    Ok(Some(Node::float(value, at)))
}
