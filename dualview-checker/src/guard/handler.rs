//! The SIGSEGV handler. It takes the guard's faults and hands all others on.

use super::{instruction, traps};
use std::ffi::{c_int, c_void};
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Once, OnceLock};

type Handler = unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

const SEGV_ACCERR: c_int = 2;

/// When the application installs a handler over ours, ours goes on top again under another
/// address. A handler that calls the one before it then walks down the chain, not in a circle.
const LAYERS: [Handler; 6] = [handle::<0>, handle::<1>, handle::<2>, handle::<3>, handle::<4>, handle::<5>];
static EARLIER: [OnceLock<libc::sigaction>; LAYERS.len()] = [const { OnceLock::new() }; LAYERS.len()];

/// Whether a fault would now reach us first.
pub fn put_on_top() -> bool {
    static PREPARE: Once = Once::new();
    PREPARE.call_once(|| {
        extern "C" fn in_forked_child() {
            traps::open_all();
        }
        // SAFETY: the function only reads atomics and changes protections.
        unsafe { libc::pthread_atfork(None, None, Some(in_forked_child)) };
        // The unwinder sets itself up at its first use, which must not be in the handler.
        crate::stack::walk(|_| true);
    });
    // SAFETY: zero is valid for `sigaction`, and the layers have the signature that SA_SIGINFO asks.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGSEGV, null(), &mut action);
        if LAYERS.iter().any(|&layer| layer as usize == action.sa_sigaction) {
            return true;
        }
        let covers =
            |earlier: &OnceLock<_>| earlier.get_or_init(|| action).sa_sigaction == action.sa_sigaction;
        let Some(layer) = EARLIER.iter().position(covers) else { return false };
        action.sa_flags = action.sa_flags & !libc::SA_RESETHAND | libc::SA_SIGINFO;
        action.sa_sigaction = LAYERS[layer] as usize;
        instruction::IS_SUPPORTED && libc::sigaction(libc::SIGSEGV, &action, null_mut()) == 0
    }
}

unsafe extern "C" fn handle<const LAYER: usize>(
    signal: c_int,
    info: *mut libc::siginfo_t,
    context: *mut c_void,
) {
    // SAFETY: errno is this thread's, and the kernel or a later handler passes null or valid records.
    unsafe {
        let errno = *libc::__errno_location();
        let is_handled = match (info.as_ref(), context.cast::<libc::ucontext_t>().as_ref()) {
            (Some(info), Some(context)) if info.si_code == SEGV_ACCERR => {
                let address = info.si_addr().addr();
                traps::spring(address, || instruction::access(context)) || deserves_retry(address)
            }
            _ => false,
        };
        *libc::__errno_location() = errno;
        if !is_handled && let Some(earlier) = EARLIER[LAYER].get() {
            hand_on(earlier, signal, info, context);
        }
    }
}

/// Another thread may have lifted the trap since the fault. A foreign fault just comes again.
fn deserves_retry(address: usize) -> bool {
    static LAST_TRIES: [AtomicUsize; 251] = [const { AtomicUsize::new(0) }; 251];
    // SAFETY: the call has no arguments and cannot fail.
    let thread = unsafe { libc::syscall(libc::SYS_gettid) } as usize;
    let attempt = address ^ thread.rotate_right(22) ^ traps::lifted_so_far().wrapping_mul(0x9e37_79b9);
    LAST_TRIES[thread % LAST_TRIES.len()].swap(attempt, SeqCst) != attempt
}

unsafe fn hand_on(
    earlier: &libc::sigaction,
    signal: c_int,
    info: *mut libc::siginfo_t,
    context: *mut c_void,
) {
    // SAFETY: `info` is null or valid, and the earlier handler gets the signature that it declared.
    unsafe {
        let was_sent = info.as_ref().is_none_or(|info| info.si_code <= 0);
        match earlier.sa_sigaction {
            libc::SIG_IGN if was_sent => {}
            // On return a real fault repeats, and leaves the core file that it would have left.
            libc::SIG_DFL | libc::SIG_IGN => {
                libc::signal(signal, libc::SIG_DFL);
                if was_sent {
                    libc::raise(signal);
                }
            }
            handler => {
                // A crash handler may well dump the views.
                if earlier.sa_flags & libc::SA_RESETHAND != 0 {
                    traps::open_all();
                    libc::signal(signal, libc::SIG_DFL);
                }
                // A handler of one parameter ignores the other two.
                std::mem::transmute::<usize, Handler>(handler)(signal, info, context);
            }
        }
    }
}
