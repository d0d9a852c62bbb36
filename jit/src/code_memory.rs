//! Executable memory. Each unit has a `JITModule` of its own over pages that are first writable and then executable,
//! never both, and that are unmapped when the unit is dropped.

use std::{fmt, io};

use cranelift_codegen::Context;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_jit::{BranchProtection, JITBuilder, JITMemoryKind, JITMemoryProvider, JITModule};
use cranelift_module::{Module, ModuleError, ModuleResult, default_libcall_names};
use hauki_interp::native::Native;
use memmap2::{Mmap, MmapMut};

use crate::random::Random;

/// Code is mapped in whole pages.
pub const PAGE: usize = 4096;
const CACHE_LINE: usize = 64;

#[derive(Default)]
struct Pages {
    writable: Vec<MmapMut>,
    executable: Vec<Mmap>,
}

impl JITMemoryProvider for Pages {
    // A unit has only code, which holds its own constants.
    fn allocate(&mut self, size: usize, align: u64, _kind: JITMemoryKind) -> io::Result<*mut u8> {
        let mut pages = MmapMut::map_anon(size.max(1).next_multiple_of(PAGE))?;
        // At the starts of their pages, small functions would all evict each other from a few cache sets.
        let (step, mut random) = (CACHE_LINE.max(align as usize), Random::new(pages.as_ptr().addr() as u64));
        let offset = random.below(((pages.len() - size) / step + 1) as u64) as usize * step;
        let start = pages[offset..].as_mut_ptr();
        self.writable.push(pages);
        Ok(start)
    }

    unsafe fn free_memory(&mut self) {
        *self = Self::default();
    }

    fn finalize(&mut self, _protection: BranchProtection) -> ModuleResult<()> {
        for pages in self.writable.drain(..) {
            self.executable.push(pages.make_exec().map_err(|err| ModuleError::Allocation { err })?);
        }
        Ok(())
    }
}

/// Why a function has no code.
pub enum Refusal {
    /// The system gives this process no executable memory, so no other function will have any.
    Forbidden(io::Error),
    Failed(String),
}

impl From<ModuleError> for Refusal {
    fn from(error: ModuleError) -> Self {
        match error {
            ModuleError::Allocation { err } if err.kind() == io::ErrorKind::PermissionDenied => Self::Forbidden(err),
            error => Self::Failed(format!("{error:?}")),
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Forbidden(cause) => write!(f, "the system refuses executable memory: {cause}"),
            Self::Failed(cause) => f.write_str(cause),
        }
    }
}

/// One compiled function.
pub struct Code {
    /// Owns the pages.
    _module: JITModule,
    pub entry: Native,
}

impl Code {
    /// Compiles the function in `context`, which must have the signature of [`Native`].
    pub fn compile(isa: OwnedTargetIsa, context: &mut Context) -> Result<Self, Refusal> {
        let mut builder = JITBuilder::with_isa(isa, default_libcall_names());
        builder.memory_provider(Box::new(Pages::default()));
        let mut module = JITModule::new(builder);
        let id = module.declare_anonymous_function(&context.func.signature)?;
        module.define_function(id, context)?;
        module.finalize_definitions()?;
        // SAFETY: the address is that of finished code with this signature.
        let entry = unsafe { std::mem::transmute::<*const u8, Native>(module.get_finalized_function(id)) };
        Ok(Self { _module: module, entry })
    }
}
