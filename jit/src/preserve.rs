//! Stubs that call a helper and give back every register as it was: Cranelift's `preserve_all` convention.
//!
//! A stub takes the machine's header, the helper's other arguments, and then the helper's address. It leaves the
//! result in the header. A function with no floats keeps nothing in the vector registers, and gets the cheaper stubs.

use hauki_interp::native::Header;

/// After the header.
pub const MAX_ARGUMENTS: usize = 4;

#[cfg(target_arch = "x86_64")]
macro_rules! stub {
    ($target:literal, $floats:literal) => {{
        // SAFETY: the body saves every register that a System V callee may change, keeps the stack aligned with an
        // odd number of pushes, and returns with the stack as it found it.
        #[unsafe(naked)]
        unsafe extern "sysv64" fn stub() {
            std::arch::naked_asm!(
                ".irp r, rax, rcx, rdx, rsi, r8, r9, r10, r11, rdi", "push \\r", ".endr",
                concat!(".if ", $floats),
                "sub rsp, 128",
                ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15", "movsd [rsp + 8 * \\n], xmm\\n", ".endr",
                ".endif",
                concat!("call ", $target),
                concat!(".if ", $floats),
                ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15", "movsd xmm\\n, [rsp + 8 * \\n]", ".endr",
                "add rsp, 128",
                ".endif",
                "pop rdi",
                "mov [rdi + {result}], rax",
                ".irp r, r11, r10, r9, r8, rsi, rdx, rcx, rax", "pop \\r", ".endr",
                "ret",
                result = const std::mem::offset_of!(Header, result),
            )
        }
        stub as *const () as usize
    }};
}

/// The address of the stub for a helper with this many `arguments`.
#[cfg(target_arch = "x86_64")]
pub fn stub(floats: bool, arguments: usize) -> usize {
    let stubs = match floats {
        false => [stub!("rsi", 0), stub!("rdx", 0), stub!("rcx", 0), stub!("r8", 0), stub!("r9", 0)],
        true => [stub!("rsi", 1), stub!("rdx", 1), stub!("rcx", 1), stub!("r8", 1), stub!("r9", 1)],
    };
    stubs[arguments]
}

/// No code is compiled for other processors.
#[cfg(not(target_arch = "x86_64"))]
pub fn stub(_floats: bool, _arguments: usize) -> usize {
    0
}
