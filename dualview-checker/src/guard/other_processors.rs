//! Stands in for `instruction.rs` where instructions are not decoded. No page is protected there.

use super::access::Access;
use libc::ucontext_t;

pub const IS_SUPPORTED: bool = false;

pub fn prepare() {}

pub fn address(_: &ucontext_t) -> usize {
    0
}

pub use address as stack_pointer;

pub fn leave_copy(_: &mut ucontext_t) -> bool {
    false
}

pub unsafe fn access(_: &ucontext_t, at: usize) -> Access {
    Access { bytes: at..at + 1, reads: false, writes: true, can_run_alone: false }
}

pub unsafe fn run_alone(_: &mut ucontext_t) -> bool {
    false
}
