//! A checked function: names are resolved, conversions are explicit, and constants are folded.

use hauki_interp::isa::{Intrinsic, Operator, Origin, TypeSet};

use super::Type;
use super::operator::{BinaryOperator, UnaryOperator};
use super::report::Position;

#[derive(Default)]
pub struct Body {
    pub locals: Vec<Local>,
    pub parameters: Vec<LocalId>,
    /// The last parameter collects the remaining arguments.
    pub collects: bool,
    /// The array of what `defer` was given, if the function calls it.
    pub deferred: Option<LocalId>,
    pub statements: Vec<Statement>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct LocalId(pub usize);

pub struct Local {
    pub storage: Storage,
    /// How often it is likely to be used.
    pub weight: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    Plain,
    /// Its address is taken, so it holds a reference to a cell of its own.
    Cell,
    /// A `ref` parameter or loop variable.
    Reference,
    /// The value of a [`Kind::With`].
    Temporary,
}

pub enum Statement {
    Evaluate(Node),
    If { branches: Vec<(Node, Vec<Statement>)>, otherwise: Vec<Statement> },
    Loop(Box<Loop>),
    Foreach(Box<Foreach>),
    Switch(Box<Switch>),
    Return(Node),
    Break,
    Continue,
}

pub struct Loop {
    pub test: Node,
    /// False for `do`.
    pub tests_first: bool,
    pub update: Option<Node>,
    pub body: Vec<Statement>,
}

pub struct Foreach {
    pub collection: Node,
    /// With a key, the collection is a mapping.
    pub key: Option<Node>,
    pub value: Node,
    /// The value is a new local that refers to each element.
    pub by_ref: bool,
    pub body: Vec<Statement>,
}

/// A label is an index into `body`.
pub struct Switch {
    pub subject: Node,
    pub ranges: Vec<(i64, i64, usize)>,
    pub strings: Vec<(String, usize)>,
    pub default: Option<usize>,
    pub body: Vec<Statement>,
}

/// An expression.
pub struct Node {
    pub kind: Kind,
    pub ty: Type,
    pub at: Position,
    /// Evaluating it may change a local.
    pub assigns: bool,
    /// It holds statements, and so is not to be emitted twice.
    pub has_block: bool,
}

pub enum Kind {
    Nil,
    Int(i64),
    Float(f64),
    String(String),
    Local(LocalId),
    Global(u16),
    Element(Box<Node>, Box<Offset>),
    Member(Box<Node>, usize),
    /// One offset for a range that is open at its end, else two.
    Range(Box<Node>, Vec<Offset>),
    Unary(UnaryOperator, Box<Node>),
    /// Operations that do not short-circuit, each applied to the result so far.
    Chain(Box<Node>, Vec<(BinaryOperator, Position, Node)>),
    ShortCircuit(BinaryOperator, Vec<Node>),
    /// The test and its two outcomes.
    Conditional(Box<[Node; 3]>),
    /// Never empty.
    Sequence(Vec<Node>),
    /// A place and its value.
    Assign(Assignment, Box<[Node; 2]>),
    Call(Callee, Vec<Node>),
    /// Only as an argument.
    Spread(Box<Node>),
    Reference(Box<Node>),
    /// Evaluates the first node into a temporary, then gives the value of the second.
    With(LocalId, Box<[Node; 2]>),
    Catch(Vec<Statement>),
    /// Gives 0.
    Block(Vec<Statement>),
}

pub struct Offset {
    pub value: Node,
    pub from_end: bool,
}

#[derive(Clone, Copy)]
pub enum Assignment {
    Plain,
    Update(Operator),
    /// `*=` on what may be mappings, which this syscall changes in place.
    Compose(u16),
    /// `x++` and `x--`, which give the old value.
    PostfixStep,
    ShortCircuit(BinaryOperator),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Callee {
    Slot(u16),
    Syscall(u16),
    /// A syscall that gives 0 unless its one argument is a closure, so that a jump need only test the type.
    ClosureKind(u16),
    Intrinsic(Intrinsic),
    /// The first two arguments are the object and the name.
    Other(Origin),
    /// The first argument.
    Closure,
}

impl Node {
    pub fn new(kind: Kind, ty: Type, at: Position) -> Self {
        let mut has_block = matches!(kind, Kind::Catch(_) | Kind::Block(_));
        let mut assigns = has_block || matches!(kind, Kind::Assign(..));
        let mut absorb = |child: &Node| {
            assigns |= child.assigns;
            has_block |= child.has_block;
        };
        match &kind {
            Kind::Member(child, _) | Kind::Unary(_, child) | Kind::Spread(child) | Kind::Reference(child) => {
                absorb(child)
            }
            Kind::Element(container, key) => [&**container, &key.value].into_iter().for_each(absorb),
            Kind::Range(container, ends) => ends.iter().map(|end| &end.value).chain([&**container]).for_each(absorb),
            Kind::Chain(first, rest) => rest.iter().map(|operation| &operation.2).chain([&**first]).for_each(absorb),
            Kind::ShortCircuit(_, children) | Kind::Sequence(children) | Kind::Call(_, children) => {
                children.iter().for_each(absorb);
            }
            Kind::Conditional(children) => children.iter().for_each(absorb),
            Kind::Assign(_, children) | Kind::With(_, children) => children.iter().for_each(absorb),
            _ => {}
        }
        Self { kind, ty, at, assigns, has_block }
    }

    /// Also stands in for an expression with an error: its type causes no more.
    pub fn nil(at: Position) -> Self {
        Self::new(Kind::Nil, Type::MIXED, at)
    }

    /// Zero belongs to every type.
    pub fn int(value: i64, at: Position) -> Self {
        Self::new(Kind::Int(value), if value == 0 { Type::MIXED } else { Type::INT }, at)
    }

    pub fn float(value: f64, at: Position) -> Self {
        Self::new(Kind::Float(value), Type::FLOAT, at)
    }

    pub fn string(value: impl Into<String>, at: Position) -> Self {
        Self::new(Kind::String(value.into()), Type::STRING, at)
    }

    pub fn local(local: LocalId, at: Position) -> Self {
        Self::new(Kind::Local(local), Type::MIXED, at)
    }

    pub fn intrinsic(intrinsic: Intrinsic, arguments: Vec<Self>, ty: Type, at: Position) -> Self {
        Self::new(Kind::Call(Callee::Intrinsic(intrinsic), arguments), ty, at)
    }

    /// Evaluates each value into its temporary first.
    pub fn after_holding(self, temporaries: Vec<LocalId>, values: Vec<Self>) -> Self {
        let at = self.at;
        let hold = |body, (local, value)| Self::new(Kind::With(local, [value, body].into()), Type::MIXED, at);
        temporaries.into_iter().zip(values).rev().fold(self, hold)
    }

    pub fn typed(self, ty: Type) -> Self {
        Self { ty, ..self }
    }

    pub fn has_type(self, types: TypeSet) -> Self {
        let at = self.at;
        Self::intrinsic(Intrinsic::IsType, vec![self, Self::int(types.0.into(), at)], Type::INT, at)
    }

    /// Whether this array has an element at `index`.
    pub fn reaches(self, index: usize) -> Self {
        let at = self.at;
        let size = Self::intrinsic(Intrinsic::Sizeof, vec![self], Type::INT, at);
        size.join(BinaryOperator::Greater, at, Self::int(index as i64, at), Type::INT)
    }

    pub fn element(self, key: Self) -> Self {
        let at = key.at;
        Self::new(Kind::Element(self.into(), Offset { value: key, from_end: false }.into()), Type::MIXED, at)
    }

    pub fn nth(self, index: usize) -> Self {
        let at = self.at;
        self.element(Self::int(index as i64, at))
    }

    pub fn choose(self, then: Self, otherwise: Self) -> Self {
        let (at, ty) = (self.at, if then.ty == otherwise.ty { then.ty } else { Type::MIXED });
        match self.kind {
            Kind::Int(0) if otherwise.is_constant() => otherwise.typed(ty),
            Kind::Int(1..) if then.is_constant() => then.typed(ty),
            _ => Self::new(Kind::Conditional([self, then, otherwise].into()), ty, at),
        }
    }

    pub fn assign(self, assignment: Assignment, value: Self) -> Self {
        let (at, ty) = (self.at, value.ty);
        Self::new(Kind::Assign(assignment, [self, value].into()), ty, at)
    }

    /// `self operator right`. It extends a chain where it can, so that the tree stays shallow.
    pub fn join(mut self, operator: BinaryOperator, at: Position, right: Self, ty: Type) -> Self {
        let (assigns, has_block) = (self.assigns || right.assigns, self.has_block || right.has_block);
        let kind = match &mut self.kind {
            Kind::Chain(_, rest) if !operator.short_circuits() => {
                rest.push((operator, at, right));
                self.kind
            }
            Kind::ShortCircuit(same, operands) if *same == operator => {
                operands.push(right);
                self.kind
            }
            _ if operator.short_circuits() => Kind::ShortCircuit(operator, vec![self, right]),
            _ => Kind::Chain(self.into(), vec![(operator, at, right)]),
        };
        Self { kind, ty, at, assigns, has_block }
    }

    pub fn is_constant(&self) -> bool {
        matches!(self.kind, Kind::Nil | Kind::Int(_) | Kind::Float(_) | Kind::String(_))
    }

    pub fn is_spread(&self) -> bool {
        matches!(self.kind, Kind::Spread(_))
    }

    /// Whether it can be assigned to.
    pub fn is_place(&self) -> bool {
        matches!(self.kind, Kind::Local(_) | Kind::Global(_) | Kind::Element(..) | Kind::Member(..) | Kind::Range(..))
    }
}
