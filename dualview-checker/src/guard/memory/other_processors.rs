//! This replaces `instruction.rs` on processors other than x86-64. No page is protected there, so the guard only
//! compares contents and judges deep copies.

use super::access::Access;
use libc::ucontext_t;

pub const IS_SUPPORTED: bool = false;

pub fn prepare() {}

pub fn address(_: &ucontext_t) -> usize {
    0
}

pub use address as stack_pointer;

pub fn leave_trampoline(_: &mut ucontext_t) -> bool {
    false
}

pub unsafe fn access(_: &ucontext_t, at: usize) -> Access {
    Access { bytes: at..at + 1, reads: false, writes: true, can_single_step: false }
}

pub unsafe fn single_step(_: &mut ucontext_t) -> bool {
    false
}
