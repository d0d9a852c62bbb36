//! The SSA form as text.

use std::fmt;

use hauki_interp::isa::TypeSet;

use super::{Exit, Graph, Op, Rep, Terminator, Test, Val};

fn type_names(types: TypeSet) -> String {
    const NAMES: [&str; 12] =
        ["object", "float", "string", "array", "mapping", "closure", "small", "nil", "wide", "buffer", "ref", "class"];
    if types == TypeSet::ANY {
        return "any".into();
    }
    let members = NAMES.iter().enumerate().filter(|(bit, _)| types.0 >> bit & 1 != 0);
    members.map(|(_, name)| *name).collect::<Vec<_>>().join("|")
}

fn test_name(test: Test) -> String {
    match test {
        Test::True => "true".into(),
        Test::Is { wanted, .. } => format!("is {}", type_names(wanted)),
    }
}

impl Graph {
    fn operand(&self, value: Val) -> String {
        match (self.constant(value), self[value].rep) {
            (Some(bits), Rep::Float) => format!("{:?}", f64::from_bits(bits as u64)),
            (Some(_), Rep::Tagged) => format!("<{}>", type_names(self[value].types)),
            // Addresses change from run to run.
            (Some(0x1_0000_0000..0x8000_0000_0000), _) => "<address>".into(),
            (Some(n), _) => n.to_string(),
            _ => format!("v{}", value.0),
        }
    }

    fn operands(&self, values: impl IntoIterator<Item = Val>) -> String {
        values.into_iter().map(|value| self.operand(value)).collect::<Vec<_>>().join(", ")
    }

    fn definition(&self, value: Val) -> String {
        match self[value].rep {
            Rep::Tagged => format!("v{}: {}", value.0, type_names(self[value].types)),
            rep => format!("v{}: {rep:?}", value.0),
        }
    }

    fn exit_text(&self, exit: &Exit) -> String {
        let frames = self.states[exit.state.0 as usize].frames.iter();
        let frames: Vec<_> = frames.map(|frame| self.operands(frame.slots.iter().map(|slot| slot.1))).collect();
        let owned = if exit.owned.is_empty() {
            String::new()
        } else {
            format!(" owning {}", self.operands(exit.owned.clone()))
        };
        let stores = self.states[exit.state.0 as usize].stores.iter();
        let stores: String = stores.map(|store| format!(" storing {}", self.operand(store.value))).collect();
        format!("exit {} [{}]{stores}{owned}", exit.reason.name(), frames.join(" / "))
    }

    fn op_text(op: Op) -> String {
        match op {
            Op::Int(operator) | Op::Natural(operator) | Op::Short(operator) | Op::Float(operator) => {
                operator.name().into()
            }
            Op::Compare(relation) => format!("{relation:?}").to_lowercase(),
            Op::Is(test) => test_name(test),
            Op::Guard(test, answer) => format!("guard {}{}", if answer { "" } else { "not " }, test_name(test)),
            Op::Node { offset, .. } => format!("node+{offset}"),
            Op::Peek { offset, .. } => format!("peek{offset:+}"),
            Op::Poke { offset, .. } => format!("poke{offset:+}"),
            Op::Load { offset } => format!("load{offset:+}"),
            Op::Take { offset } => format!("take{offset:+}"),
            Op::Store { offset, .. } => format!("store{offset:+}"),
            Op::Allocate { kind, len, .. } => format!("allocate {kind:?} of {len}"),
            Op::Helper { helper, .. } => format!("helper {helper:?}"),
            Op::Argument(index) => format!("argument {index}"),
            _ => format!("{op:?}").split(['(', ' ']).next().unwrap_or_default().to_lowercase(),
        }
    }
}

impl fmt::Display for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for id in self.reachable() {
            let block = &self[id];
            let params: Vec<_> = block.params.iter().map(|&param| self.definition(param)).collect();
            writeln!(f, "b{}({}){}:", id.0, params.join(", "), if block.cold { " cold" } else { "" })?;
            for &value in &block.insts {
                let inst = &self[value];
                let result =
                    if inst.rep == Rep::None { String::new() } else { format!("{} = ", self.definition(value)) };
                let exit = inst.exit.as_ref().map_or(String::new(), |exit| format!(" else {}", self.exit_text(exit)));
                let line = format!("{result}{} {}", Self::op_text(inst.op), self.operands(inst.args.clone()));
                writeln!(f, "    {}{exit}", line.trim_end())?;
            }
            let operands = self.operands(block.terminator.operands().to_vec());
            match &block.terminator {
                Terminator::Unreachable => writeln!(f, "    unreachable"),
                Terminator::Jump(target, _) => writeln!(f, "    jump b{}({operands})", target.0),
                Terminator::Branch(test, _, [yes, no]) => {
                    writeln!(f, "    if {operands} {} then b{} else b{}", test_name(*test), yes.0, no.0)
                }
                Terminator::Switch(_, cases, targets) => {
                    write!(f, "    switch {operands}")?;
                    cases
                        .iter()
                        .try_for_each(|case| write!(f, ", {}..{}: b{}", case.0, case.1, targets[case.2 as usize].0))?;
                    writeln!(f, ", else b{}", targets[0].0)
                }
                Terminator::Return(_) => writeln!(f, "    return {operands}"),
                Terminator::Exit(exit) => writeln!(f, "    {}", self.exit_text(exit)),
            }?;
        }
        Ok(())
    }
}
