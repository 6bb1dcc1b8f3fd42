//! The only signal handler that we install, which of the application's actions it replaces, and how it passes a signal
//! on.

use super::action::{self, Hidden, LAST_SIGNAL, exchange_in_kernel};
use super::hold::{await_report, signal_has_passed};
use super::members::{self, Notice};
use super::{fatal, served_process};
use crate::runtime::entry::enter;
use crate::runtime::own_stack::STACK_BYTES;
use corosensei::stack::{DefaultStack, Stack};
use libc::{SIG_DFL, SIG_IGN, SIGSEGV, sigaction, siginfo_t};
use std::ffi::{c_int, c_void};
use std::ptr::{null, null_mut};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

/// Gets a handler's records, and says whether it has dealt with the fault.
pub type FaultFilter = unsafe extern "C" fn(&siginfo_t, *mut c_void) -> bool;
type Handler = unsafe extern "C" fn(c_int, *mut siginfo_t, *mut c_void);

static CATCHES: AtomicBool = AtomicBool::new(false);
static HAS_GIVEN_A_STACK: AtomicBool = AtomicBool::new(false);
static FAULT_FILTER: OnceLock<FaultFilter> = OnceLock::new();

fn is_ours(action: &sigaction) -> bool {
    action.sa_sigaction == handle as Handler as usize
}

fn is_installed(signal: c_int) -> bool {
    exchange_in_kernel(signal, None).is_some_and(|action| is_ours(&action))
}

/// What `sigaction` does for the application. `None` leaves the cause in `errno`.
pub(super) fn exchange(signal: c_int, new: Option<&sigaction>) -> Option<sigaction> {
    let needs_our_handler = |action: &&sigaction| {
        let ends_the_process = action.sa_sigaction == SIG_DFL && fatal::is_fatal(signal);
        let is_wanted =
            ends_the_process && CATCHES.load(SeqCst) || signal == SIGSEGV && FAULT_FILTER.get().is_some();
        // The child of a `vfork` has actions of its own, but shares our memory.
        is_wanted && !is_ours(action) && served_process::is_current()
    };
    let hidden = Hidden::of(signal);
    let old = match new.filter(needs_our_handler) {
        Some(action) => install_over(signal, action::as_set(*action))?,
        None => exchange_in_kernel(signal, new)?,
    };
    Some(if is_ours(&old) { hidden.reveal(old) } else { old })
}

/// Installs our handler in place of `action`. The application's handler keeps its mask,
/// its stack and its choice about restarting system calls.
fn install_over(signal: c_int, mut action: sigaction) -> Option<sigaction> {
    Hidden::keep(signal, &action);
    let has_handler = ![SIG_DFL, SIG_IGN].contains(&action.sa_sigaction);
    action.sa_flags = action.sa_flags & !libc::SA_RESETHAND | libc::SA_SIGINFO;
    if !has_handler {
        action.sa_flags |= libc::SA_RESTART;
    }
    // A stack overflow can be handled only on another stack. The application's own may be too
    // small for a handler that did not ask for it.
    if signal == SIGSEGV && CATCHES.load(SeqCst) && (HAS_GIVEN_A_STACK.load(SeqCst) || !has_handler) {
        action.sa_flags |= libc::SA_ONSTACK;
    }
    action.sa_sigaction = handle as Handler as usize;
    exchange_in_kernel(signal, Some(&action))
}

/// From now on, a signal that is about to end the process gets partial reports first.
pub(super) fn catch() {
    HAS_GIVEN_A_STACK.fetch_or(give_thread_an_alternate_stack(), SeqCst);
    CATCHES.store(true, SeqCst);
    for signal in (1..=LAST_SIGNAL).filter(|&signal| fatal::is_fatal(signal)) {
        match exchange(signal, None) {
            Some(action) if action.sa_sigaction == SIG_IGN => {}
            Some(action) if action.sa_sigaction == SIG_DFL || fatal::announces_the_end(signal) => {
                install_over(signal, action);
            }
            _ => {}
        }
    }
}

/// Returns false if the thread has one already.
fn give_thread_an_alternate_stack() -> bool {
    // SAFETY: zero is valid for `stack_t`, and the new stack is never unmapped.
    unsafe {
        let mut stack: libc::stack_t = std::mem::zeroed();
        let has_none = libc::sigaltstack(null(), &mut stack) == 0 && stack.ss_flags & libc::SS_DISABLE != 0;
        let Some(Ok(memory)) = has_none.then(|| DefaultStack::new(STACK_BYTES)) else { return false };
        let ss_sp = (std::mem::ManuallyDrop::new(memory).base().get() - STACK_BYTES) as *mut c_void;
        libc::sigaltstack(&libc::stack_t { ss_sp, ss_flags: 0, ss_size: STACK_BYTES }, null_mut()) == 0
    }
}

/// Returns false if another filter came first, or the application has set a handler without passing our stand-ins.
pub(super) fn filter_faults(filter: FaultFilter) -> bool {
    if FAULT_FILTER.set(filter).is_ok()
        && let Some(action) = exchange(SIGSEGV, None)
    {
        install_over(SIGSEGV, action);
    }
    FAULT_FILTER.get().is_some_and(|&first| std::ptr::fn_addr_eq(first, filter)) && is_installed(SIGSEGV)
}

unsafe extern "C" fn handle(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    let action = Hidden::of(signal).reveal(action::plain(SIG_DFL, 0));
    // SAFETY: the kernel passes valid records. So does a handler that has found ours, if it is one for faults.
    unsafe {
        let fault = FAULT_FILTER.get().filter(|_| signal == SIGSEGV).zip(info.as_ref());
        if fault.is_some_and(|(filter, info)| enter(|| filter(info, context))) {
            return;
        }
        if enter(|| is_installed(signal)) {
            if enter(|| CATCHES.load(SeqCst) && !await_report(signal, info.as_mut())) {
                return;
            }
        } else if [SIG_DFL, SIG_IGN].contains(&action.sa_sigaction) && !fatal::is_fault(signal) {
            // The caller is a handler that bypassed our stand-ins and now calls its predecessor. Without us it would
            // have none.
            return;
        }
        pass_on(&action, signal, info, context);
    }
}

unsafe fn pass_on(action: &sigaction, signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the records are null or valid, and a handler of one parameter ignores the other two.
    unsafe {
        // On return a real fault repeats, and leaves the core file that it would have left.
        let repeats =
            signal == SIGSEGV && info.as_ref().is_some_and(|info| matches!(info.si_code, 1..libc::SI_KERNEL));
        match action.sa_sigaction {
            SIG_IGN if !repeats => {}
            SIG_DFL | SIG_IGN => {
                exchange_in_kernel(signal, Some(&action::plain(SIG_DFL, 0)));
                if !repeats {
                    libc::raise(signal);
                }
                // A call such as `sigsuspend` blocks the signal again when it returns.
                if let Some(context) =
                    context.cast::<libc::ucontext_t>().as_mut().filter(|_| !fatal::is_fault(signal))
                {
                    libc::sigdelset(&mut context.uc_sigmask, signal);
                }
            }
            handler => {
                if action.sa_flags & libc::SA_RESETHAND != 0 {
                    enter(|| reset_to_default(signal));
                }
                signal_has_passed();
                std::mem::transmute::<usize, Handler>(handler)(signal, info, context);
            }
        }
    }
}

fn reset_to_default(signal: c_int) {
    if let Some(action) = exchange(signal, None) {
        exchange(signal, Some(&sigaction { sa_sigaction: SIG_DFL, ..action }));
    }
    // A crash handler may print the views, so no page may stay protected.
    if signal == SIGSEGV {
        members::notify(Notice::Stop);
    }
}
