//! A kernel's view of hauki-interp. If it, or anything it depends on, links `std`, this fails to build with a
//! duplicate `panic_impl` lang item.

#![no_std]

use core::alloc::{GlobalAlloc, Layout};

pub use hauki_interp::Machine;

/// This library is only built, so it needs no memory.
struct NoMemory;

// SAFETY: an allocator may always fail, and so is never given anything to free.
unsafe impl GlobalAlloc for NoMemory {
    unsafe fn alloc(&self, _: Layout) -> *mut u8 {
        core::ptr::null_mut()
    }

    unsafe fn dealloc(&self, _: *mut u8, _: Layout) {}
}

#[global_allocator]
static ALLOCATOR: NoMemory = NoMemory;

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {}
}
