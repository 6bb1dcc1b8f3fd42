//! Tells the guard's faults from all others, which the owner of the process's signals hands on.
//!
//! The guard allocates inside the handler. That is safe, since its faults come from code that uses a view, and never
//! from inside `malloc`.

use super::interrupt::{is_running, with_guard};
use crate::guard::Guard;
use crate::guard::memory::{Fault, Resume, instruction, pages};
use crate::tracker::Tracker;
use kokkoscope_common::runtime::{enter, on_own_stack, owner, without_signals};
use std::ffi::c_void;
use std::sync::Once;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

const SEGV_ACCERR: i32 = 2;

/// Returns whether a fault would now reach the guard before any handler of the application.
pub fn install_filter() -> bool {
    // The unwinder sets itself up at its first use, which must not be in the handler.
    static PREPARE: Once = Once::new();
    PREPARE.call_once(|| {
        kokkoscope_callsite::walk(|_| true);
        instruction::prepare();
    });
    !instruction::IS_SUPPORTED || (owner().filter_faults)(is_handled)
}

unsafe extern "C" fn is_handled(info: &libc::siginfo_t, context: *mut c_void) -> bool {
    // SAFETY: the context is null or that of this fault.
    let Some(context) = (unsafe { context.cast::<libc::ucontext_t>().as_mut() }) else { return false };
    // A signal that was sent, whose code is not positive, may find the thread anywhere.
    if info.si_code > 0 && instruction::leave_trampoline(context) {
        with_guard_in_handler(Guard::finish_step);
        return true;
    }
    // SAFETY: with this code there is an address, and the fault is one on data.
    info.si_code == SEGV_ACCERR && unsafe { let_through(info.si_addr().addr(), context) }
}

unsafe fn let_through(address: usize, context: &mut libc::ucontext_t) -> bool {
    let judge = |guard: &mut Guard, tracker: &mut Tracker| {
        // SAFETY: the guard decodes only a fault in a view, which is a fault on data.
        let resume = guard.fault(tracker, address, || unsafe { fault_at(address, context) });
        // SAFETY: the guard asks for a single step only where the instruction allows it.
        if matches!(resume, Some(Resume::SingleStep)) && !unsafe { instruction::single_step(context) } {
            guard.finish_step(tracker);
        }
        resume.is_some()
    };
    with_guard_in_handler(judge) == Some(true) || pages::unprotect_around(address) || deserves_retry(address)
}

unsafe fn fault_at(address: usize, context: &libc::ucontext_t) -> Fault {
    let (instruction, stack_pointer) = (instruction::address(context), instruction::stack_pointer(context));
    // SAFETY: the caller knows this to be a fault on data.
    Fault { address, access: unsafe { instruction::access(context, address) }, instruction, stack_pointer }
}

/// The handler may be on a small alternate stack, so the work runs on ours. Signals are blocked meanwhile, since
/// another one would overwrite the alternate stack.
fn with_guard_in_handler<R>(work: impl FnOnce(&mut Guard, &mut Tracker) -> R) -> Option<R> {
    without_signals(|| enter(|| on_own_stack(|| if is_running() { with_guard(work) } else { None })))
}

/// Another thread may have freed the view since the fault. So a fault is retried once, and a foreign one just comes
/// again.
fn deserves_retry(address: usize) -> bool {
    static LAST_TRIES: [AtomicUsize; 251] = [const { AtomicUsize::new(0) }; 251];
    // SAFETY: the call has no arguments and cannot fail.
    let thread = unsafe { libc::syscall(libc::SYS_gettid) } as usize;
    let attempt = address ^ thread.rotate_right(22) ^ pages::releases_so_far().wrapping_mul(0x9e37_79b9);
    LAST_TRIES[thread % LAST_TRIES.len()].swap(attempt, SeqCst) != attempt
}
