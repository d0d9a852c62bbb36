//! From a built graph to code.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use cranelift_codegen::Context;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use target_lexicon::{Architecture, CallingConvention, Triple};

use crate::code_memory::{Code, Refusal};
use crate::exit::ExitTable;
use crate::lower::{Target, lower};
use crate::passes;
use crate::ssa::Graph;

/// In SSA instructions.
const LARGE_FUNCTION: usize = 300;

/// Whether this processor and system get native code.
pub fn is_supported() -> bool {
    let host = Triple::host();
    host.architecture == Architecture::X86_64 && host.default_calling_convention() == Ok(CallingConvention::SystemV)
}

pub struct Job {
    pub graph: Graph,
    pub target: Target,
}

pub struct Output {
    pub code: Code,
    pub exits: ExitTable,
    pub instructions: usize,
    pub code_bytes: usize,
    pub time: Duration,
}

/// The stages of a compilation as text.
#[derive(Clone, Debug, Default)]
pub struct Dump {
    pub ssa: String,
    pub clif: String,
    pub x86: String,
}

/// The unit's number, and its code or why it has none.
pub type Finished = (u32, Result<Output, Refusal>);

#[derive(Default)]
pub struct Compiler {
    /// Made on first use, with a context whose allocations are used again.
    tools: Option<(OwnedTargetIsa, Context)>,
}

fn host_isa() -> Result<OwnedTargetIsa, String> {
    let mut flags = settings::builder();
    let verify = if cfg!(debug_assertions) { "true" } else { "false" };
    let chosen = [
        // The SSA form has been optimised already. Cranelift's own pass would compute values again after each slow path,
        // and hoist the slow paths' constants into registers.
        ("opt_level", "none"),
        ("enable_verifier", verify),
        ("is_pic", "false"),
        ("unwind_info", "false"),
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
    ];
    for (name, value) in chosen {
        flags.set(name, value).map_err(|error| error.to_string())?;
    }
    cranelift_native::builder()?.finish(settings::Flags::new(flags)).map_err(|error| error.to_string())
}

impl Compiler {
    pub fn compile(&mut self, job: Job, dump: Option<&mut Dump>) -> Result<Output, Refusal> {
        // A fault of the JIT's costs the function its native code, and not the host its process.
        let result = catch_unwind(AssertUnwindSafe(|| self.compile_or_panic(job, dump)));
        result.unwrap_or_else(|_| Err(Refusal::Failed("the JIT panicked".into())))
    }

    fn compile_or_panic(
        &mut self,
        Job { mut graph, target }: Job,
        mut dump: Option<&mut Dump>,
    ) -> Result<Output, Refusal> {
        let start = Instant::now();
        let (isa, mut context) = match self.tools.take() {
            Some(tools) => tools,
            None => (host_isa().map_err(Refusal::Failed)?, Context::new()),
        };
        passes::run(&mut graph);
        let (function, exits) = lower(&graph, target, &*isa);
        if let Some(dump) = &mut dump {
            (dump.ssa, dump.clif) = (graph.to_string(), function.display().to_string());
        }
        let instructions = graph.reachable().into_iter().map(|block| graph[block].insts.len()).sum();
        // Cranelift's peak is the process's, so it should not come on top of this.
        drop(graph);
        context.clear();
        context.func = function;
        context.set_disasm(dump.is_some());
        let code = Code::compile(isa.clone(), &mut context)?;
        let code_bytes = context.compiled_code().map_or(0, |compiled| compiled.code_buffer().len());
        if let Some(dump) = dump {
            dump.x86 = context.compiled_code().and_then(|compiled| compiled.vcode.clone()).unwrap_or_default();
        }
        // A context keeps the memory that its largest function took.
        self.tools = Some((isa, if instructions > LARGE_FUNCTION { Context::new() } else { context }));

        Ok(Output { code, exits, instructions, code_bytes, time: start.elapsed() })
    }
}
