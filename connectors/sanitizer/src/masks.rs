//! The thread-local masks that each access tests.
//!
//! A thread-local variable of a shared library costs a call of `__tls_get_addr`, and stable Rust cannot choose a
//! cheaper model. So this variable is defined and reached in assembly, by the initial-exec model.

use kokkoscope_sanitizer::{Thread, Traps};
use std::arch::{asm, global_asm};
use std::cell::Cell;

/// A thread's [`Traps`] in the form that an access tests. Each mask repeats its byte, to test eight states at once.
#[repr(C)]
pub struct Masks {
    pub stack_start: Cell<usize>,
    pub stack_bytes: Cell<usize>,
    pub read: Cell<u64>,
    pub write: Cell<u64>,
    pub unknown: Cell<u64>,
    /// The cached address of the thread's state, which spares a call for Rust's thread-local variable.
    pub thread: Cell<*const ()>,
    pub is_device: Cell<bool>,
    pub is_in_meter: Cell<bool>,
}

const fn repeated(bits: u8) -> u64 {
    u64::from_ne_bytes([bits; 8])
}

global_asm!(
    ".pushsection .tdata",
    ".balign 8",
    ".globl kokkoscope_masks",
    ".hidden kokkoscope_masks",
    "kokkoscope_masks: .quad 0, 0, {read}, {write}, 0, 0, 0",
    ".popsection",
    read = const repeated(Traps::OF_HOST.read),
    write = const repeated(Traps::OF_HOST.write),
);

impl Masks {
    #[inline(always)]
    pub fn with<R>(work: impl FnOnce(&Self) -> R) -> R {
        let address: *const Self;
        // SAFETY: this is each processor's sequence for the initial-exec model, and the variable has this layout.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            asm!(
                "mov {0}, fs:0",
                "add {0}, qword ptr [rip + kokkoscope_masks@GOTTPOFF]",
                out(reg) address, options(pure, nomem, nostack),
            );
            #[cfg(target_arch = "aarch64")]
            asm!(
                "adrp {0}, :gottprel:kokkoscope_masks",
                "ldr {0}, [{0}, #:gottprel_lo12:kokkoscope_masks]",
                "mrs {1}, tpidr_el0",
                "add {0}, {0}, {1}",
                out(reg) address, out(reg) _, options(pure, nomem, nostack),
            );
            work(&*address)
        }
    }

    #[inline(always)]
    pub fn is_on_own_stack(&self, address: usize) -> bool {
        address.wrapping_sub(self.stack_start.get()) < self.stack_bytes.get()
    }

    #[inline]
    pub fn follow(&self, thread: &Thread) {
        let stack = thread.unwatched_stack();
        self.stack_start.set(stack.start);
        self.stack_bytes.set(stack.len());
        self.set_traps(thread.traps());
        self.is_device.set(thread.is_device());
    }

    #[inline]
    pub fn set_traps(&self, traps: Traps) {
        self.read.set(repeated(traps.read));
        self.write.set(repeated(traps.write));
        self.unknown.set(traps.unknown.into());
    }
}
