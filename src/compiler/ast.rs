//! The syntax tree. As JSON, every node is an object with a `type`.
//!
//! Invariant: it is no deeper than a small multiple of `limits::NESTING`, so it may be walked,
//! serialised and dropped recursively. Operator chains and `else if` chains are flat for that reason.

use std::borrow::Cow;

use serde::{Serialize, Serializer};

use super::operator::{BinaryOperator, UnaryOperator};
use super::report::Position;
use super::{BaseType, Modifiers, Type};

#[derive(Serialize)]
#[serde(tag = "type")]
pub struct Program<'a> {
    pub body: Vec<Item<'a>>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Item<'a> {
    Inherit(InheritDeclaration<'a>),
    Class(ClassDeclaration<'a>),
    Variables(VariableDeclaration<'a>),
    Function(FunctionDeclaration<'a>),
}

#[derive(Serialize)]
#[serde(tag = "type")]
pub struct InheritDeclaration<'a> {
    pub path: Expression<'a>,
    pub modifiers: Modifiers,
}

#[derive(Serialize)]
#[serde(tag = "type")]
pub struct ClassDeclaration<'a> {
    pub name: &'a str,
    #[serde(rename = "line")]
    pub at: Position,
    pub members: Vec<VariableDeclarator<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type")]
pub struct VariableDeclaration<'a> {
    pub modifiers: Modifiers,
    pub declarations: Vec<VariableDeclarator<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type")]
pub struct VariableDeclarator<'a> {
    pub name: &'a str,
    #[serde(rename = "line")]
    pub at: Position,
    pub datatype: TypeName<'a>,
    pub init: Option<Expression<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type")]
pub struct FunctionDeclaration<'a> {
    pub name: &'a str,
    #[serde(rename = "line")]
    pub at: Position,
    pub modifiers: Modifiers,
    pub returns: TypeName<'a>,
    pub parameters: Vec<Parameter<'a>>,
    /// `None` for a prototype.
    pub body: Option<Vec<Statement<'a>>>,
}

/// A function's parameter, or a variable of a `foreach`.
#[derive(Serialize)]
#[serde(tag = "type")]
pub struct Parameter<'a> {
    pub name: Option<&'a str>,
    #[serde(rename = "line")]
    pub at: Position,
    pub datatype: TypeName<'a>,
    #[serde(rename = "ref")]
    pub by_ref: bool,
    /// Followed by `...`.
    pub rest: bool,
    pub default: Option<Expression<'a>>,
}

/// A type as written. As JSON it is a string such as `class point *`, or null if none was written.
#[derive(Clone, Copy)]
pub struct TypeName<'a> {
    pub base: BaseType,
    /// Empty unless `base` is a class, or a promise of one.
    pub class: &'a str,
    pub array: bool,
}

impl Serialize for TypeName<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.base == BaseType::Unknown && !self.array {
            return serializer.serialize_none();
        }
        let text = Type { base: self.base, array: self.array }.to_string();
        serializer.serialize_str(&text.replacen("class", &format!("class {}", self.class), 1))
    }
}

impl Serialize for Modifiers {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.names())
    }
}

#[derive(Serialize)]
pub struct Statement<'a> {
    #[serde(flatten)]
    pub kind: StatementKind<'a>,
    #[serde(rename = "line")]
    pub at: Position,
}

#[derive(Serialize)]
#[serde(tag = "type")]
pub enum StatementKind<'a> {
    #[serde(rename = "ExpressionStatement")]
    Expression { expression: Expression<'a> },
    #[serde(rename = "VariableDeclaration")]
    Variables { declarations: Vec<VariableDeclarator<'a>> },
    #[serde(rename = "BlockStatement")]
    Block { body: Vec<Statement<'a>> },
    /// The `if` and each `else if` are branches.
    #[serde(rename = "IfStatement")]
    If { branches: Vec<Branch<'a>>, alternate: Option<Box<Statement<'a>>> },
    #[serde(rename = "WhileStatement")]
    While { test: Box<Expression<'a>>, body: Box<Statement<'a>> },
    #[serde(rename = "DoWhileStatement")]
    DoWhile { body: Box<Statement<'a>>, test: Box<Expression<'a>> },
    #[serde(rename = "ForStatement")]
    For {
        init: Box<Statement<'a>>,
        test: Option<Box<Expression<'a>>>,
        update: Option<Box<Expression<'a>>>,
        body: Box<Statement<'a>>,
    },
    /// A variable with no type is an existing one.
    #[serde(rename = "ForeachStatement")]
    Foreach { variables: Vec<Parameter<'a>>, collection: Box<Expression<'a>>, body: Box<Statement<'a>> },
    #[serde(rename = "SwitchStatement")]
    Switch { discriminant: Box<Expression<'a>>, body: Vec<Statement<'a>> },
    #[serde(rename = "CaseLabel")]
    Case { value: Box<Expression<'a>> },
    #[serde(rename = "CaseRangeLabel")]
    CaseRange { from: Option<Box<Expression<'a>>>, to: Option<Box<Expression<'a>>> },
    #[serde(rename = "DefaultLabel")]
    Default,
    #[serde(rename = "ReturnStatement")]
    Return { argument: Option<Expression<'a>> },
    #[serde(rename = "BreakStatement")]
    Break,
    #[serde(rename = "ContinueStatement")]
    Continue,
    #[serde(rename = "EmptyStatement")]
    Empty,
}

#[derive(Serialize)]
#[serde(tag = "type")]
pub struct Branch<'a> {
    pub test: Expression<'a>,
    pub consequent: Statement<'a>,
}

#[derive(Serialize)]
pub struct Expression<'a> {
    #[serde(flatten)]
    pub kind: Box<ExpressionKind<'a>>,
    #[serde(rename = "line")]
    pub at: Position,
}

#[derive(Serialize)]
#[serde(tag = "type")]
pub enum ExpressionKind<'a> {
    Literal(Literal<'a>),
    /// Strings and interpolated expressions, in order.
    #[serde(rename = "TemplateLiteral")]
    Template {
        parts: Vec<Expression<'a>>,
    },
    Identifier {
        name: &'a str,
    },
    /// `scope::name`. The scope is `efun`, a parent's name, or empty.
    ScopedIdentifier {
        scope: &'a str,
        name: &'a str,
    },
    #[serde(rename = "ArrayExpression")]
    Array {
        elements: Vec<Expression<'a>>,
    },
    #[serde(rename = "MappingExpression")]
    Mapping {
        entries: Vec<Entry<'a>>,
    },
    #[serde(rename = "NewClassExpression")]
    NewClass {
        class: &'a str,
        members: Vec<MemberValue<'a>>,
    },
    #[serde(rename = "UnaryExpression")]
    Unary {
        operator: UnaryOperator,
        argument: Expression<'a>,
    },
    #[serde(rename = "BinaryExpression")]
    Binary {
        operator: BinaryOperator,
        left: Expression<'a>,
        right: Expression<'a>,
    },
    /// Two or more operations, each applied to the result so far.
    #[serde(rename = "ChainExpression")]
    Chain {
        first: Expression<'a>,
        operations: Vec<Operation<'a>>,
    },
    /// `operator` is null for a plain `=`.
    #[serde(rename = "AssignmentExpression")]
    Assignment {
        operator: Option<BinaryOperator>,
        left: Expression<'a>,
        right: Expression<'a>,
    },
    /// `++` has the operator `+`, and `--` has `-`.
    #[serde(rename = "UpdateExpression")]
    Update {
        operator: BinaryOperator,
        prefix: bool,
        argument: Expression<'a>,
    },
    #[serde(rename = "ConditionalExpression")]
    Conditional {
        test: Expression<'a>,
        consequent: Expression<'a>,
        alternate: Expression<'a>,
    },
    #[serde(rename = "SequenceExpression")]
    Sequence {
        expressions: Vec<Expression<'a>>,
    },
    #[serde(rename = "CastExpression")]
    Cast {
        datatype: TypeName<'a>,
        argument: Expression<'a>,
    },
    #[serde(rename = "IndexExpression")]
    Index {
        object: Expression<'a>,
        index: Offset<'a>,
    },
    #[serde(rename = "RangeExpression")]
    Range {
        object: Expression<'a>,
        from: Offset<'a>,
        to: Option<Offset<'a>>,
    },
    #[serde(rename = "MemberExpression")]
    Member {
        object: Expression<'a>,
        name: &'a str,
    },
    /// `object?.[key]`, or `object?.name` with the name as a string.
    #[serde(rename = "OptionalIndexExpression")]
    OptionalIndex {
        object: Expression<'a>,
        key: Expression<'a>,
    },
    #[serde(rename = "CallExpression")]
    Call {
        callee: Expression<'a>,
        arguments: Vec<Expression<'a>>,
    },
    /// `(*function)(arguments)`
    #[serde(rename = "EvaluateExpression")]
    Evaluate {
        function: Expression<'a>,
        arguments: Vec<Expression<'a>>,
    },
    #[serde(rename = "CallOtherExpression")]
    CallOther {
        object: Expression<'a>,
        name: &'a str,
        arguments: Vec<Expression<'a>>,
    },
    #[serde(rename = "SpreadElement")]
    Spread {
        argument: Expression<'a>,
    },
    #[serde(rename = "RefExpression")]
    Ref {
        argument: Expression<'a>,
    },
    /// `(: name, arguments :)`. If the name is a variable's, it means a `FunctionalExpression`.
    FunctionPointer {
        callee: Expression<'a>,
        arguments: Vec<Expression<'a>>,
    },
    #[serde(rename = "FunctionalExpression")]
    Functional {
        body: Expression<'a>,
    },
    /// `$1`
    #[serde(rename = "PositionalParameter")]
    Positional {
        number: u8,
    },
    /// `$(argument)`
    #[serde(rename = "CaptureExpression")]
    Capture {
        argument: Expression<'a>,
    },
    #[serde(rename = "FunctionExpression")]
    Function {
        #[serde(rename = "async", skip_serializing_if = "std::ops::Not::not")]
        is_async: bool,
        parameters: Vec<Parameter<'a>>,
        body: Vec<Statement<'a>>,
    },
    #[serde(rename = "CatchExpression")]
    Catch {
        body: Vec<Statement<'a>>,
    },
    #[serde(rename = "AsyncCatchExpression")]
    AsyncCatch {
        body: Vec<Statement<'a>>,
    },
    #[serde(rename = "AwaitExpression")]
    Await {
        argument: Expression<'a>,
    },
    #[serde(rename = "TimeExpression")]
    Time {
        body: Vec<Statement<'a>>,
    },
}

#[derive(Serialize)]
#[serde(tag = "datatype", content = "value", rename_all = "lowercase")]
pub enum Literal<'a> {
    Int(i64),
    Float(f64),
    String(Cow<'a, str>),
}

#[derive(Serialize)]
#[serde(tag = "type")]
pub struct Operation<'a> {
    pub operator: BinaryOperator,
    #[serde(rename = "line")]
    pub at: Position,
    pub operand: Expression<'a>,
}

#[derive(Serialize)]
#[serde(tag = "type")]
pub struct Entry<'a> {
    pub key: Expression<'a>,
    pub value: Expression<'a>,
}

#[derive(Serialize)]
#[serde(tag = "type")]
pub struct MemberValue<'a> {
    pub name: &'a str,
    pub value: Expression<'a>,
}

/// An index, or one end of a range.
#[derive(Serialize)]
#[serde(tag = "type")]
pub struct Offset<'a> {
    /// Written with `<`.
    pub from_end: bool,
    pub value: Expression<'a>,
}
