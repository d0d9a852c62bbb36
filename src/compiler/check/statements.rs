//! Statements.

use foldhash::HashSet;

use super::frame::Surroundings;
use super::{Checker, typing};
use crate::compiler::ast::{self, Expression, StatementKind as Syntax};
use crate::compiler::report::Position;
use crate::compiler::tree::{Assignment, Foreach, Kind, Loop, Node, Statement, Storage, Switch};
use crate::compiler::{BaseType, Type};

type Block = Vec<Statement>;

impl<'a> Checker<'a, '_> {
    pub(super) fn function_body(&mut self, body: &'a [ast::Statement<'a>], at: Position) {
        let mut block = self.block(body);
        self.probe(&mut block, at);
        self.frame.body.statements.extend(block);
    }

    pub(super) fn block(&mut self, statements: &'a [ast::Statement<'a>]) -> Block {
        let mut block = Vec::with_capacity(statements.len());
        self.scoped(|checker| statements.iter().for_each(|statement| checker.statement(statement, &mut block)));
        block
    }

    fn body(&mut self, statement: &'a ast::Statement<'a>) -> Block {
        match &statement.kind {
            Syntax::Block { body } => self.block(body),
            _ => self.block(std::slice::from_ref(statement)),
        }
    }

    pub(super) fn surrounded<T>(&mut self, inside: Surroundings, check: impl FnOnce(&mut Self) -> T) -> T {
        let outside = std::mem::replace(&mut self.frame.surroundings, inside);
        let result = check(self);
        self.frame.surroundings = outside;
        result
    }

    fn in_loop<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        let loops = self.frame.surroundings.loops + 1;
        self.surrounded(Surroundings { may_break: true, may_continue: true, loops }, check)
    }

    fn statement(&mut self, statement: &'a ast::Statement<'a>, block: &mut Block) {
        let at = statement.at;
        let Surroundings { may_break, may_continue, .. } = self.frame.surroundings;
        let checked = match &statement.kind {
            Syntax::Empty => return,
            Syntax::Variables { declarations } => return self.locals(declarations, block),
            Syntax::Block { body } => return block.append(&mut self.block(body)),
            Syntax::Expression { expression } => Statement::Evaluate(self.expression(expression)),
            Syntax::If { branches, alternate } => self.if_chain(branches, alternate.as_deref()),
            Syntax::While { test, body } => self.repeat(Some(test), true, None, body),
            Syntax::DoWhile { body, test } => self.repeat(Some(test), false, None, body),
            Syntax::For { init, test, update, body } => self.scoped(|checker| {
                let outer = checker.frame.locals_in_scope().len();
                checker.statement(init, block);
                checker.frame.excuse_locals_after(outer);
                checker.repeat(test.as_deref(), true, update.as_deref(), body)
            }),
            Syntax::Foreach { variables, collection, body } => self.foreach(variables, collection, body),
            Syntax::Switch { discriminant, body } => self.switch(discriminant, body),
            Syntax::Return { argument } => self.return_statement(argument.as_ref(), at),
            Syntax::Break if may_break => Statement::Break,
            Syntax::Continue if may_continue => Statement::Continue,
            Syntax::Break => Statement::Evaluate(self.error(at, "this `break` has no loop or switch to leave")),
            Syntax::Continue => Statement::Evaluate(self.error(at, "this `continue` has no loop to go on with")),
            Syntax::Case { .. } | Syntax::CaseRange { .. } | Syntax::Default => {
                Statement::Evaluate(self.error(at, "a label must stand directly in the block of a switch"))
            }
        };
        block.push(checked);
    }

    #[inline(never)]
    fn locals(&mut self, declarations: &'a [ast::VariableDeclarator<'a>], block: &mut Block) {
        for &ast::VariableDeclarator { name, at, datatype, ref init } in declarations {
            let ty = self.variable_type(datatype, at);
            let value = init.as_ref().map(|init| self.initial_value(init, name, ty));
            let local = self.declare_local(name, ty, self.declared_storage(), value.is_some(), at);
            block.extend(value.map(|value| Statement::Evaluate(local.assign(Assignment::Plain, value))));
        }
    }

    #[inline(never)]
    fn return_statement(&mut self, argument: Option<&'a Expression<'a>>, at: Position) -> Statement {
        let value = self.returned(argument, at);
        Statement::Return(self.probe_result(value))
    }

    fn returned(&mut self, argument: Option<&'a Expression<'a>>, at: Position) -> Node {
        let Some(argument) = argument else { return self.fulfilling(Node::int(0, at)) };
        let (value, returns) = (self.expression(argument), self.frame.returns);
        // An async function adopts a promise that it returns.
        let adopts = self.frame.promise.is_some() && value.ty.awaited().is_some();
        let wanted = if adopts { returns.promised() } else { returns };
        let fits = wanted != Type::VOID && typing::compatible(wanted, value.ty);
        if !fits {
            self.require(fits, value.ty, argument.at, &format!("this function returns {returns}, not"));
        }
        self.fulfilling(typing::convert_number(value, returns))
    }

    #[inline(never)]
    fn if_chain(&mut self, branches: &'a [ast::Branch<'a>], alternate: Option<&'a ast::Statement<'a>>) -> Statement {
        Statement::If {
            branches: branches
                .iter()
                .map(|branch| (self.expression(&branch.test), self.body(&branch.consequent)))
                .collect(),
            otherwise: alternate.map(|alternate| self.body(alternate)).unwrap_or_default(),
        }
    }

    #[inline(never)]
    fn repeat(
        &mut self,
        test: Option<&'a Expression<'a>>,
        tests_first: bool,
        update: Option<&'a Expression<'a>>,
        body: &'a ast::Statement<'a>,
    ) -> Statement {
        self.in_loop(|checker| {
            let test = test.map_or_else(|| Node::int(1, body.at), |test| checker.expression(test));
            let update = update.map(|update| checker.expression(update));
            Statement::Loop(Box::new(Loop { test, tests_first, update, body: checker.body(body) }))
        })
    }

    #[inline(never)]
    fn foreach(
        &mut self,
        variables: &'a [ast::Parameter<'a>],
        collection: &'a Expression<'a>,
        body: &'a ast::Statement<'a>,
    ) -> Statement {
        let collection = self.expression(collection);
        if let [key, _] = variables
            && key.by_ref
        {
            self.error(key.at, "the key of a mapping cannot be a `ref`");
        }
        let by_ref = variables.last().is_some_and(|value| value.by_ref);
        self.scoped(|checker| {
            checker.in_loop(|checker| {
                let mut places: Vec<_> = variables.iter().map(|variable| checker.loop_variable(variable)).collect();
                let value = places.pop().unwrap_or(Node::nil(body.at));
                Statement::Foreach(Box::new(Foreach {
                    collection,
                    key: places.pop(),
                    value,
                    by_ref,
                    body: checker.body(body),
                }))
            })
        })
    }

    fn loop_variable(&mut self, variable: &ast::Parameter<'a>) -> Node {
        let at = variable.at;
        let Some(name) = variable.name else { return self.error(at, "this loop variable needs a name") };
        if variable.datatype.base == BaseType::Unknown && !variable.by_ref {
            return self.variable(name, at).unwrap_or_else(|| self.undefined_variable(name, at));
        }
        let ty = self.variable_type(variable.datatype, at);
        let storage = if variable.by_ref { Storage::Reference } else { self.declared_storage() };
        let outer = self.frame.locals_in_scope().len();
        let local = self.declare_local(name, ty, storage, true, at);
        self.frame.excuse_locals_after(outer);
        local
    }

    #[inline(never)]
    fn switch(&mut self, subject: &'a Expression<'a>, body: &'a [ast::Statement<'a>]) -> Statement {
        let subject = self.expression(subject);
        let mut switch =
            Box::new(Switch { subject, ranges: Vec::new(), strings: Vec::new(), default: None, body: Vec::new() });
        let mut labels = Vec::new();
        self.surrounded(Surroundings { may_break: true, ..self.frame.surroundings }, |checker| {
            checker.scoped(|checker| {
                for statement in body {
                    match statement.kind {
                        Syntax::Case { .. } | Syntax::CaseRange { .. } | Syntax::Default => {
                            labels.push((statement, switch.body.len()));
                        }
                        // A jump may skip this initialiser, and must not find another local's value.
                        Syntax::Variables { .. } => {
                            checker.frame.forget_spare_locals();
                            checker.statement(statement, &mut switch.body);
                        }
                        _ => checker.statement(statement, &mut switch.body),
                    }
                }
            });
        });
        if labels.iter().all(|label| matches!(label.0.kind, Syntax::Default)) {
            self.error(switch.subject.at, "this switch has no `case`");
        }
        self.labels(&labels, &mut switch);
        Statement::Switch(switch)
    }

    #[inline(never)]
    fn labels(&mut self, labels: &[(&'a ast::Statement<'a>, usize)], switch: &mut Switch) {
        const REPEATED: &str = "this case repeats an earlier one, and is never chosen";
        let mut ranges = Vec::new();
        let mut strings = HashSet::default();
        for &(&ast::Statement { ref kind, at }, target) in labels {
            match kind {
                Syntax::Case { value } => match self.expression(value).kind {
                    Kind::Int(value) => ranges.push((value, value, target, at)),
                    Kind::String(text) if strings.insert(text.clone()) => switch.strings.push((text, target)),
                    Kind::String(_) => self.report.warning(at, REPEATED),
                    Kind::Nil => {}
                    _ => _ = self.error(value.at, "a case must be a constant int or string"),
                },
                Syntax::CaseRange { from, to } => {
                    let (from, to) = (self.bound(from.as_deref(), i64::MIN), self.bound(to.as_deref(), i64::MAX));
                    ranges.extend((from <= to).then_some((from, to, target, at)));
                }
                _ if switch.default.replace(target).is_some() => {
                    _ = self.error(at, "this switch already has a `default`")
                }
                _ => {}
            }
        }
        ranges.sort_by_key(|range| range.0);
        for (from, to, target, at) in ranges {
            match switch.ranges.last() {
                _ if !strings.is_empty() && (from, to) != (0, 0) => {
                    _ = self.error(at, "a switch cannot mix int and string cases")
                }
                Some(last) if (last.0, last.1) == (from, to) => self.report.warning(at, REPEATED),
                Some(last) if last.1 >= from => _ = self.error(at, "this case overlaps another"),
                _ => switch.ranges.push((from, to, target)),
            }
        }
    }

    fn bound(&mut self, bound: Option<&'a Expression<'a>>, open: i64) -> i64 {
        let Some(bound) = bound else { return open };
        if let Kind::Int(value) = self.expression(bound).kind {
            return value;
        }
        self.error(bound.at, "the ends of a case's range must be constant ints");
        open
    }
}
