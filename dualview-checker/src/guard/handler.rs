//! Tells the guard's faults from all others, which the owner of the process's signals hands on.

use super::{instruction, traps};
use kokkoscope_common::boundary::{enter, owner};
use std::ffi::{c_int, c_void};
use std::sync::Once;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

const SEGV_ACCERR: c_int = 2;

/// Whether a fault would now reach the guard before any handler of the application.
pub fn sees_faults_first() -> bool {
    // The unwinder sets itself up at its first use, which must not be in the handler.
    static PREPARE: Once = Once::new();
    PREPARE.call_once(|| kokkoscope_callsite::walk(|_| true));
    instruction::IS_SUPPORTED && (owner().filter_faults)(is_handled)
}

unsafe extern "C" fn is_handled(info: &libc::siginfo_t, context: *mut c_void) -> bool {
    // SAFETY: the context is null or that of this fault, which is one on data.
    enter(|| unsafe {
        let Some(context) = context.cast::<libc::ucontext_t>().as_ref() else { return false };
        let address = info.si_addr().addr();
        info.si_code == SEGV_ACCERR
            && (traps::let_access_through(address, || instruction::access(context))
                || deserves_retry(address))
    })
}

/// Another thread may have lifted the trap since the fault. A foreign fault just comes again.
fn deserves_retry(address: usize) -> bool {
    static LAST_TRIES: [AtomicUsize; 251] = [const { AtomicUsize::new(0) }; 251];
    // SAFETY: the call has no arguments and cannot fail.
    let thread = unsafe { libc::syscall(libc::SYS_gettid) } as usize;
    let attempt = address ^ thread.rotate_right(22) ^ traps::lifted_so_far().wrapping_mul(0x9e37_79b9);
    LAST_TRIES[thread % LAST_TRIES.len()].swap(attempt, SeqCst) != attempt
}
