//! Tells the guard's faults from all others, which the owner of the process's signals hands on.
//!
//! Such a fault comes from code that uses a view, never from inside `malloc`, so the tracker may run in it.

use crate::guard::{Fault, Resume, instruction, pages};
use crate::shared::running;
use crate::tracker::Tracker;
use kokkoscope_common::runtime::{enter, on_own_stack, owner, without_signals};
use std::ffi::c_void;
use std::sync::Once;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

const SEGV_ACCERR: i32 = 2;

/// Whether a fault would now reach the guard before any handler of the application.
pub fn sees_faults_first() -> bool {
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
    // A signal that was sent may find the thread anywhere.
    if info.si_code > 0 && instruction::leave_copy(context) {
        undisturbed(|| running()?.interrupt(|tracker| tracker.finish_step()));
        return true;
    }
    // SAFETY: with this code there is an address, and the fault is one on data.
    info.si_code == SEGV_ACCERR && unsafe { let_through(info.si_addr().addr(), context) }
}

unsafe fn let_through(address: usize, context: &mut libc::ucontext_t) -> bool {
    let judge = |tracker: &mut Tracker| {
        // SAFETY: the tracker asks only about a fault in a view, which is one on data.
        let resume = tracker.fault(address, || unsafe { fault_at(address, context) })?;
        // SAFETY: it asks for one instruction only where that can run alone.
        let is_stuck =
            matches!(resume, Resume::OneInstruction) && !unsafe { instruction::run_alone(context) };
        if is_stuck {
            tracker.finish_step();
        }
        Some(())
    };
    undisturbed(|| running()?.interrupt(judge)?).is_some()
        || pages::open_around(address)
        || deserves_retry(address)
}

unsafe fn fault_at(address: usize, context: &libc::ucontext_t) -> Fault {
    let (instruction, stack_pointer) = (instruction::address(context), instruction::stack_pointer(context));
    // SAFETY: the caller knows it to be a fault on data.
    Fault { address, access: unsafe { instruction::access(context, address) }, instruction, stack_pointer }
}

/// The handler may be on a small alternate stack. Once we have left it, another signal would overwrite it.
fn undisturbed<R>(work: impl FnOnce() -> Option<R>) -> Option<R> {
    without_signals(|| enter(|| on_own_stack(work)))
}

/// Another thread may have freed the view since the fault. A foreign fault just comes again.
fn deserves_retry(address: usize) -> bool {
    static LAST_TRIES: [AtomicUsize; 251] = [const { AtomicUsize::new(0) }; 251];
    // SAFETY: the call has no arguments and cannot fail.
    let thread = unsafe { libc::syscall(libc::SYS_gettid) } as usize;
    let attempt = address ^ thread.rotate_right(22) ^ pages::releases_so_far().wrapping_mul(0x9e37_79b9);
    LAST_TRIES[thread % LAST_TRIES.len()].swap(attempt, SeqCst) != attempt
}
