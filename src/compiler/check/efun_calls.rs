//! Calls of efuns: their defaults, their conversions, and the instructions that they become.

use hauki_interp::isa::{Code, Intrinsic, Operator, Origin};

use super::{Checker, typing};
use crate::compiler::ast::Expression;
use crate::compiler::efuns::{KnownEfun, Lowering};
use crate::compiler::operator::BinaryOperator;
use crate::compiler::report::Position;
use crate::compiler::tree::{Assignment, Callee, Kind, Node, Storage};
use crate::compiler::{Argument, EfunParameter, Omitted, Substitute, Type};

impl<'a> Checker<'a, '_> {
    /// A call that the compiler makes up. No function of the file or the mudlib can intercept it.
    pub(super) fn call_efun_named(&mut self, name: &str, arguments: Vec<Node>, at: Position) -> Node {
        match self.efun(name, at) {
            Some(efun) => self.call_efun(&efun, arguments, at),
            None => self.error(at, format!("this needs the efun `{name}`, which the driver lacks")),
        }
    }

    /// Code that raises a run-time error.
    pub(super) fn raise(&mut self, message: &str, at: Position) -> Node {
        self.call_efun_named("error", vec![Node::string(message, at)], at)
    }

    pub(super) fn call_efun(&mut self, efun: &KnownEfun, arguments: Vec<Node>, at: Position) -> Node {
        if arguments.iter().any(Node::is_spread) {
            return self.spread_efun_call(efun, arguments, at);
        }
        let mut arguments = self.efun_arguments(efun, arguments, efun.signature.required(), at);
        for parameter in efun.signature.parameters.iter().skip(arguments.len()) {
            let Some(default) = self.efun_default(parameter, at) else { break };
            arguments.push(default);
        }
        self.lower_efun(efun, arguments, at)
    }

    /// Checks and converts arguments, of which there must be `least`.
    pub(super) fn efun_arguments(
        &mut self,
        efun: &KnownEfun,
        arguments: Vec<Node>,
        least: usize,
        at: Position,
    ) -> Vec<Node> {
        let (name, parameters) = (&efun.name, &efun.signature.parameters);
        if arguments.len() < least {
            self.error(at, format!("too few arguments to `{name}`: it needs {least}, and gets {}", arguments.len()));
        } else if arguments.len() > parameters.len() && !efun.signature.variadic {
            self.error(
                at,
                format!("too many arguments to `{name}`: it takes {}, and gets {}", parameters.len(), arguments.len()),
            );
        }
        let checked = arguments.into_iter().enumerate().map(|(index, argument)| {
            let Some(EfunParameter { accepts, .. }) = parameters.get(index) else { return argument };
            if accepts.iter().any(|&ty| ty == argument.ty || typing::is_any(ty)) {
                return argument;
            }
            match accepts.iter().find(|&&ty| typing::compatible(ty, argument.ty) || ty.array && argument.ty.array) {
                Some(&ty) if typing::is_number(argument.ty) || accepts.len() == 1 => {
                    return typing::convert_number(argument, ty);
                }
                // As in FluffOS, nothing is checked of an efun that takes any number of arguments.
                None if self.frame.checks_types && !efun.signature.variadic => {
                    let wanted: Vec<_> = accepts.iter().map(Type::to_string).collect();
                    self.wrong_argument(name, index, &wanted.join(" or "), &argument);
                }
                _ => {}
            }
            argument
        });
        checked.collect()
    }

    fn efun_default(&mut self, parameter: &EfunParameter, at: Position) -> Option<Node> {
        match &parameter.omitted {
            Omitted::Error | Omitted::Absent => None,
            Omitted::Int(value) => Some(Node::int(*value, at)),
            Omitted::String(text) => Some(Node::string(text, at)),
            Omitted::Call(efun) => Some(self.call_efun_named(efun, Vec::new(), at)),
        }
    }

    /// The number of arguments is known only at run time, so that is when the defaults are added.
    fn spread_efun_call(&mut self, efun: &KnownEfun, arguments: Vec<Node>, at: Position) -> Node {
        let parameters = &efun.signature.parameters;
        let takes_spread = matches!(efun.lowering, Lowering::Host(_) | Lowering::Evaluate | Lowering::CallOther);
        if takes_spread
            && parameters.iter().all(|parameter| matches!(parameter.omitted, Omitted::Error | Omitted::Absent))
        {
            return self.lower_efun(efun, arguments, at);
        }
        self.with(Node::intrinsic(Intrinsic::ArrayAlloc, arguments, Type::ARRAY, at), |checker, all| {
            if !takes_spread {
                return checker.lower_efun(efun, (0..parameters.len()).map(|index| all().nth(index)).collect(), at);
            }
            let mut steps = Vec::new();
            for (index, parameter) in parameters.iter().enumerate() {
                if let Some(default) = checker.efun_default(parameter, at) {
                    let size = Node::intrinsic(Intrinsic::Sizeof, vec![all()], Type::INT, at);
                    let is_next = size.join(BinaryOperator::Equal, at, Node::int(index as i64, at), Type::INT);
                    let add = all().assign(Assignment::Update(Operator::Push), default);
                    steps.push(is_next.join(BinaryOperator::And, at, add, Type::MIXED));
                }
            }
            steps.push(checker.lower_efun(efun, vec![Node::new(Kind::Spread(all().into()), Type::MIXED, at)], at));
            Node::new(Kind::Sequence(steps), efun.signature.returns, at)
        })
    }

    fn lower_efun(&mut self, efun: &KnownEfun, mut arguments: Vec<Node>, at: Position) -> Node {
        let callee = match efun.lowering {
            Lowering::Host(syscall) => {
                let known: Option<Vec<_>> = arguments.iter().map(known_of).collect();
                match self.host.substitute(&efun.name, known.as_deref()) {
                    Some(Substitute::Code(code)) => Callee::Slot(self.add_unnamed(Code { hidden: true, ..code }, at)),
                    Some(Substitute::Syscall(syscall)) => Callee::Syscall(syscall),
                    None if efun.name == "functionp" && matches!(known.as_deref(), Some([_])) => {
                        Callee::ClosureKind(syscall)
                    }
                    None => Callee::Syscall(syscall),
                }
            }
            Lowering::Intrinsic(Intrinsic::ThisObject) if self.frame.in_default => return self.calling_object(at),
            Lowering::Intrinsic(intrinsic) => Callee::Intrinsic(intrinsic),
            Lowering::TypeTest(types) => return arguments.pop().unwrap_or(Node::nil(at)).has_type(types),
            Lowering::Evaluate => Callee::Closure,
            Lowering::CallOther => Callee::Other(Origin::CallOther),
            Lowering::Defer => {
                let list = self.frame.body.deferred.unwrap_or_else(|| self.frame.new_local(Storage::Plain));
                self.frame.body.deferred = Some(list);
                let function = arguments.pop().unwrap_or(Node::nil(at));
                let add = if self.defers_in_order {
                    let first = Node::intrinsic(Intrinsic::ArrayAlloc, vec![function], Type::ARRAY, at);
                    let all = first.join(BinaryOperator::Add, at, Node::local(list, at), Type::ARRAY);
                    Node::local(list, at).assign(Assignment::Plain, all)
                } else {
                    Node::local(list, at).assign(Assignment::Update(Operator::Push), function)
                };
                return Node::new(Kind::Sequence(vec![add, Node::int(0, at)]), Type::VOID, at);
            }
            Lowering::Scan(_) => return self.error(at, format!("`{}` can only be called directly", efun.name)),
        };
        let returns = efun.signature.result((!arguments.iter().any(Node::is_spread)).then_some(arguments.len()));
        self.call_or_compute((&efun.name, callee), arguments, typing::usable(returns), at)
    }

    /// In a default argument, `this_object()` is the object that made the call.
    fn calling_object(&mut self, at: Position) -> Node {
        let [origin, caller] = ["origin", "previous_object"].map(|name| self.call_efun_named(name, Vec::new(), at));
        self.with(origin, |_, origin| {
            let [direct, simulated] = [Origin::CallOther, Origin::Simul]
                .map(|kind| origin().join(BinaryOperator::Equal, at, Node::string(kind.name(), at), Type::INT));
            let this = Node::intrinsic(Intrinsic::ThisObject, Vec::new(), Type::OBJECT, at);
            direct.join(BinaryOperator::Or, at, simulated, Type::INT).choose(caller, this)
        })
    }

    /// `sscanf` or `parse_command`, whose last arguments are assigned to.
    #[inline(never)]
    pub(super) fn scan(&mut self, efun: &KnownEfun, arguments: &'a [Expression<'a>], at: Position) -> Node {
        let (inputs, outputs) = arguments.split_at(efun.signature.parameters.len().min(arguments.len()));
        let mut inputs: Vec<_> = inputs.iter().map(|input| self.expression(input)).collect();
        let outputs: Vec<_> = outputs.iter().map(|output| self.place(output, true)).collect();
        let (Lowering::Scan(worker), true) = (efun.lowering, inputs.len() == efun.signature.required()) else {
            return self.error(at, format!("too few arguments to `{}`", efun.name));
        };
        inputs = inputs.into_iter().map(|input| input.typed(Type::MIXED)).collect();
        inputs.push(Node::int(outputs.len() as i64, at));
        let found = self.call_efun_named(worker, inputs, at);
        self.with(found, |_, found| {
            let assignments = outputs.into_iter().zip(1..).map(|(place, index)| {
                let assignment = place.assign(Assignment::Plain, found().nth(index));
                found().reaches(index).join(BinaryOperator::And, at, assignment, Type::MIXED)
            });
            Node::new(Kind::Sequence(assignments.chain([found().nth(0)]).collect()), Type::INT, at)
        })
    }
}

/// `None` for a spread.
fn known_of(argument: &Node) -> Option<Argument<'_>> {
    Some(match &argument.kind {
        Kind::Spread(_) => return None,
        Kind::Int(value) => Argument::Int(*value),
        Kind::String(text) => Argument::String(text),
        _ => Argument::Unknown,
    })
}
