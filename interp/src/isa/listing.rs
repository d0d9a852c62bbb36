//! The disassembler.

use alloc::{format, string::String, vec::Vec};
use core::fmt;

use super::{Access, Assembly, Code, Constant, Instruction, Operand, Operator, Origin, SPREAD, Slot, name_hash};

/// A blueprint's VTable, constants and bytecode as text.
pub struct Listing<'a> {
    pub assembly: &'a Assembly,
    /// The name of an IVT entry.
    pub syscall_name: &'a dyn Fn(u32) -> String,
}

impl fmt::Display for Listing<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Assembly { name, var_count, vtable } = self.assembly;
        writeln!(f, "blueprint {name}, var_count {var_count}\n\nVTable")?;
        for (slot, entry) in vtable.iter().enumerate() {
            let Code { name, program, .. } = &*entry.code;
            let reach = match (entry.named, entry.access) {
                (true, Access::Public) => "public",
                (true, Access::Own) => "protected",
                (true, Access::Host) => "hidden",
                (false, _) => "unnamed",
            };
            let bases = format!("variables +{}, slots +{}", entry.var_base, entry.slot_base);
            writeln!(f, "  {slot:4}  {:08x}  {name} ({program}, {reach}, {bases})", name_hash(name))?;
        }
        let mut listed = hashbrown::HashSet::new();
        for entry in vtable.iter().filter(|entry| listed.insert(&raw const *entry.code)) {
            self.function(f, &entry.code, entry.slot_base)?;
        }
        Ok(())
    }
}

impl Listing<'_> {
    fn function(&self, f: &mut fmt::Formatter<'_>, code: &Code, slot_base: u16) -> fmt::Result {
        let slot = |slot: &Slot| match slot {
            Slot::Register(register) => format!("R{register}"),
            Slot::Local(local) => format!("L{local}"),
        };
        let parameters = code.parameters.iter().map(slot).collect::<Vec<_>>().join(", ");
        let rest = if code.collects { "..." } else { "" };
        writeln!(
            f,
            "\nfunction {}({parameters}{rest}): {} registers, {} locals",
            code.name, code.registers, code.locals
        )?;
        for (index, constant) in code.constants.iter().enumerate() {
            writeln!(f, "  constant K{index} = {constant}")?;
        }
        for (index, table) in code.switches.iter().enumerate() {
            write!(f, "  table T{index} =")?;
            table.ranges.iter().try_for_each(|(low, high, target)| write!(f, " {low}..{high}: @{target},"))?;
            table.strings.iter().try_for_each(|(text, target)| write!(f, " {text:?}: @{target},"))?;
            writeln!(f, " default: @{}", table.default)?;
        }
        for handler in &code.handlers {
            let kind = if handler.cleanup { "cleanup" } else { "catch" };
            writeln!(f, "  {kind} @{}..@{} at @{}", handler.start, handler.end, handler.target)?;
        }
        for (pc, instruction) in code.instructions() {
            if let Some(line) = code.line_at(pc).filter(|line| line.pc == pc) {
                writeln!(f, "  ; {}:{}", line.file, line.line)?;
            }
            writeln!(f, "  {pc:4}  {}", self.instruction(code, instruction, slot_base))?;
        }
        Ok(())
    }

    fn instruction(&self, code: &Code, instruction: Instruction, slot_base: u16) -> String {
        let Instruction { opcode, a, b, x } = instruction;
        let (mut operands, mut note) = (Vec::new(), None);
        for (meaning, n) in opcode.operands().into_iter().zip([a.into(), b.into(), x]) {
            match meaning {
                Operand::Unused => {}
                Operand::Register => operands.push(format!("R{n}")),
                Operand::Count if b == SPREAD => note = Some(format!("arguments in array R{}", u32::from(a) + 1)),
                Operand::Count => note = Some(format!("{n} argument{}", if n == 1 { "" } else { "s" })),
                Operand::Operator => operands.extend(Operator::from_number(n).map(|each| each.name().into())),
                Operand::Origin => operands.extend(Origin::from_number(n).map(|each| each.name().into())),
                Operand::Constant => {
                    operands.push(format!("K{n}"));
                    note = code.constants.get(n as usize).map(|constant| format!("{constant}"));
                }
                Operand::Integer => operands.push(format!("{}", instruction.integer())),
                Operand::Variable => operands.push(format!("{n}")),
                Operand::Local => operands.push(format!("L{n}")),
                Operand::Target => operands.push(format!("@{n}")),
                Operand::Table => operands.push(format!("T{n}")),
                Operand::Function => {
                    let callee = self.assembly.vtable.get(usize::from(slot_base) + n as usize);
                    operands.push(format!("{n} <{}>", callee.map_or("?", |entry| &entry.code.name)));
                }
                Operand::Syscall => operands.push((self.syscall_name)(n)),
            }
        }
        let text = format!("{} {}", opcode.name(), operands.join(", "));
        match note {
            Some(note) => format!("{text:40}; {note}"),
            None => text,
        }
    }
}

impl fmt::Display for Constant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::String(text) => write!(f, "{text:?}"),
        }
    }
}
