//! Statements.

use std::collections::BTreeMap;

use hauki_interp::isa::{Intrinsic, Label, Opcode, SwitchLabels};

use super::places::Held;
use super::{Emitter, Jumps, Register};
use crate::compiler::tree::{Foreach, Kind, Loop, Node, Statement, Switch};

impl<'t> Emitter<'t> {
    pub(super) fn block(&mut self, block: &'t [Statement], free: Register) {
        for statement in block {
            self.statement(statement, free);
        }
    }

    fn statement(&mut self, statement: &'t Statement, free: Register) {
        match statement {
            Statement::Evaluate(node) => {
                self.set_line(node.at);
                self.effect(node, free);
            }
            Statement::If { branches, otherwise } => self.if_chain(branches, otherwise, free),
            Statement::Loop(repeat) => self.repeat(repeat, free),
            Statement::Foreach(foreach) => self.foreach(foreach, free),
            Statement::Switch(switch) => self.switch(switch, free),
            Statement::Return(node) => {
                self.set_line(node.at);
                let value = self.operand(node, free);
                if let Some((exit, result)) = self.exit {
                    self.copy(result, value);
                    self.jump(exit);
                } else {
                    self.emit(Opcode::Return, value, 0, 0);
                }
            }
            Statement::Break => self.jump(self.jumps.on_break),
            Statement::Continue => self.jump(self.jumps.on_continue),
        }
    }

    fn test(&mut self, test: &'t Node, when: bool, target: Label, free: Register) {
        self.set_line(test.at);
        self.branch(test, when, target, free);
    }

    fn if_chain(&mut self, branches: &'t [(Node, Vec<Statement>)], otherwise: &'t [Statement], free: Register) {
        let done = self.asm.label();
        for (index, (test, block)) in branches.iter().enumerate() {
            match block[..] {
                [Statement::Break] => self.test(test, true, self.jumps.on_break, free),
                [Statement::Continue] => self.test(test, true, self.jumps.on_continue, free),
                _ => {
                    let next = self.asm.label();
                    self.test(test, false, next, free);
                    self.block(block, free);
                    let is_last = index + 1 == branches.len() && otherwise.is_empty();
                    let leaves =
                        matches!(block.last(), Some(Statement::Return(_) | Statement::Break | Statement::Continue));
                    if !is_last && !leaves {
                        self.jump(done);
                    }
                    self.asm.bind(next);
                }
            }
        }
        self.block(otherwise, free);
        self.asm.bind(done);
    }

    fn loop_body(&mut self, body: &'t [Statement], jumps: Jumps, free: Register) {
        let outer = std::mem::replace(&mut self.jumps, jumps);
        self.block(body, free);
        self.jumps = outer;
    }

    /// The test is at the bottom, and a copy of it guards the entry.
    fn repeat(&mut self, Loop { test, tests_first, update, body }: &'t Loop, free: Register) {
        let jumps = Jumps { on_break: self.asm.label(), on_continue: self.asm.label() };
        let (head, tests_at_head) = (self.asm.label(), *tests_first && test.has_block);
        if tests_at_head {
            self.asm.bind(head);
        }
        if *tests_first {
            self.test(test, false, jumps.on_break, free);
        }
        if !tests_at_head {
            self.asm.bind(head);
        }
        self.loop_body(body, jumps, free);
        self.asm.bind(jumps.on_continue);
        if let Some(update) = update {
            self.set_line(update.at);
            self.effect(update, free);
        }
        if tests_at_head {
            self.jump(head);
        } else {
            self.test(test, true, head, free);
        }
        self.asm.bind(jumps.on_break);
    }

    fn foreach(&mut self, foreach: &'t Foreach, collection: Register) {
        // NEXT works on three registers: an array, a position in it, and the element.
        let array = collection + Register::from(foreach.key.is_some() || foreach.by_ref);
        self.value(&foreach.collection, collection + Register::from(array == collection));
        if array != collection {
            self.copy(array + 1, collection);
        }
        self.set_line(foreach.collection.at);
        match foreach.key {
            Some(_) => self.apply(Intrinsic::Keys, &[Held::Register(array + 1), Held::Int(1)], array),
            None => self.intrinsic(array, 1, Intrinsic::Elements),
        }
        self.load_int(array + 1, 0);
        let jumps = Jumps { on_break: self.asm.label(), on_continue: self.asm.label() };
        let (head, cursor) = (self.asm.here(), self.narrow(array));
        self.asm.jump(Opcode::Next, cursor, jumps.on_break);
        self.assign_loop_variables(foreach, collection, array + 2);
        self.loop_body(&foreach.body, jumps, array + 2);
        self.asm.bind(jumps.on_continue);
        self.jump(head);
        self.asm.bind(jumps.on_break);
    }

    #[inline(never)]
    fn assign_loop_variables(
        &mut self,
        Foreach { key, value, by_ref, .. }: &'t Foreach,
        collection: Register,
        element: Register,
    ) {
        let (result, operands) = (element + 1, [Held::Register(collection), Held::Register(element)]);
        if let Some(key) = key {
            self.assign_variable(key, element);
        }
        match (&value.kind, key) {
            (&Kind::Local(local), _) if *by_ref => {
                if key.is_none() {
                    // NEXT has already counted past the element.
                    self.load_int(element, 1);
                    self.binary(Opcode::Sub, element, element - 1, element);
                }
                self.apply(Intrinsic::RefElement, &operands, result);
                self.store_slot(local, result);
            }
            (_, Some(_)) => {
                self.apply(Intrinsic::MapGet, &operands, result);
                self.assign_variable(value, result);
            }
            (_, None) => self.assign_variable(value, element),
        }
    }

    /// The registers above `value` are free.
    fn assign_variable(&mut self, variable: &'t Node, value: Register) {
        let mut free = value + 1;
        let place = self.place(variable, true, &mut free);
        self.write(&place, Held::Register(value), free);
    }

    fn switch(&mut self, switch: &'t Switch, free: Register) {
        let jumps = Jumps { on_break: self.asm.label(), ..self.jumps };
        let mut start = 0;
        for (position, label) in self.dispatch(switch, jumps.on_break, free) {
            self.loop_body(&switch.body[std::mem::replace(&mut start, position)..position], jumps, free);
            self.asm.bind(label);
        }
        self.loop_body(&switch.body[start..], jumps, free);
        self.asm.bind(jumps.on_break);
    }

    /// Gives the labels that the table uses, by their position in the body.
    #[inline(never)]
    fn dispatch(&mut self, switch: &'t Switch, done: Label, free: Register) -> BTreeMap<usize, Label> {
        let mut labels = BTreeMap::new();
        let mut label = |position: usize| *labels.entry(position).or_insert_with(|| self.asm.label());
        let table = SwitchLabels {
            ranges: switch.ranges.iter().map(|&(from, to, position)| (from, to, label(position))).collect(),
            strings: switch.strings.iter().map(|(text, position)| (text.as_str().into(), label(*position))).collect(),
            default: switch.default.map_or(done, &mut label),
        };
        let subject = self.operand(&switch.subject, free);
        let subject = self.narrow(subject);
        self.set_line(switch.subject.at);
        if table.ranges.is_empty() && table.strings.is_empty() {
            self.jump(table.default);
        } else {
            self.asm.switch(subject, table);
        }
        labels
    }
}
