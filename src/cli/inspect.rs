//! `hauki ast` and `hauki disasm`: what the compiler and the JIT make of a file.

use std::io;

use clap::Args;
use hauki::{JitMode, Options, Stages};

use super::script::Script;
use super::{Failure, print};

pub const AST_EXAMPLES: &str = "\
Examples:
  hauki ast room.lpc | jq '.body[].name'";

pub const DISASM_EXAMPLES: &str = "\
Examples:
  hauki disasm combat.lpc
  hauki disasm --warm --x86 --function attack combat.lpc    See what attack() becomes once it is hot";

#[derive(Args)]
pub struct Disasm {
    #[command(flatten)]
    script: Script,
    #[command(flatten)]
    stages: Stages,
    /// Run FILE first, silently and in the interpreter, so that its native code is what hot code would get
    #[arg(long)]
    warm: bool,
}

pub fn ast(script: &Script) -> Result<(), Failure> {
    let (mut vm, name) = script.open(Options::default())?;
    print(vm.ast_json(&name)? + "\n")
}

impl Disasm {
    pub fn perform(&self) -> Result<(), Failure> {
        let options = Options { jit: JitMode::Off, output: Box::new(io::sink()), ..Options::default() };
        let (mut vm, name) = self.script.open(options)?;
        if self.warm {
            vm.run(&name)?;
        }
        print(vm.disassemble(&name, &self.stages)?)
    }
}
