//! Stubs that call a helper and give back every register as it was: Cranelift's `preserve_all` convention.
//!
//! A stub takes the helper's address, the machine's header and the helper's other arguments in vector registers. An
//! argument in a general register would have the allocator clear that one, on hot paths too. The result is left in the
//! header. A function with no floats keeps nothing in the vector registers, and gets the cheaper stub.

use hauki_interp::native::Header;

/// After the header.
pub const MAX_ARGUMENTS: usize = 4;

#[cfg(target_arch = "x86_64")]
macro_rules! stub {
    ($floats:literal) => {{
        // SAFETY: the body saves every register that a System V callee may change, keeps the stack aligned with an
        // odd number of pushes, and returns with the stack as it found it.
        #[unsafe(naked)]
        unsafe extern "sysv64" fn stub() {
            std::arch::naked_asm!(
                ".irp r, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11", "push \\r", ".endr",
                "movq rax, xmm0", "movq rdi, xmm1", "movq rsi, xmm2", "movq rdx, xmm3", "movq rcx, xmm4", "movq r8, xmm5",
                "sub rsp, 144",
                "mov [rsp + 128], rdi",
                concat!(".if ", $floats),
                ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15", "movsd [rsp + 8 * \\n], xmm\\n", ".endr",
                ".endif",
                "call rax",
                concat!(".if ", $floats),
                ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15", "movsd xmm\\n, [rsp + 8 * \\n]", ".endr",
                ".endif",
                "mov rdi, [rsp + 128]",
                "mov [rdi + {result}], rax",
                "add rsp, 144",
                ".irp r, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax", "pop \\r", ".endr",
                "ret",
                result = const std::mem::offset_of!(Header, result),
            )
        }
        stub as *const () as usize
    }};
}

/// The address of a stub.
#[cfg(target_arch = "x86_64")]
pub fn stub(floats: bool) -> usize {
    if floats { stub!(1) } else { stub!(0) }
}

/// No code is compiled for other processors.
#[cfg(not(target_arch = "x86_64"))]
pub fn stub(_floats: bool) -> usize {
    0
}
