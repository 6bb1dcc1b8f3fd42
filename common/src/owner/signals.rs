//! The only signal handlers that we install, and how a signal goes on to the handler before ours.

use super::hold::{await_report, signal_has_passed};
use super::members::{self, Notice};
use crate::entry::enter;
use crate::own_stack::STACK_BYTES;
use corosensei::stack::{DefaultStack, Stack};
use libc::{SIG_DFL, SIG_IGN, SIGSEGV, sigaction, siginfo_t};
use std::ffi::{c_int, c_void};
use std::ptr::{null, null_mut};
use std::sync::OnceLock;

/// What batch systems send to end a job, and what a program crashes with.
const CAUGHT: [(c_int, &str); 11] = [
    (libc::SIGTERM, "SIGTERM"),
    (libc::SIGINT, "SIGINT"),
    (libc::SIGHUP, "SIGHUP"),
    (libc::SIGALRM, "SIGALRM"),
    (libc::SIGUSR2, "SIGUSR2"),
    (libc::SIGXCPU, "SIGXCPU"),
    (libc::SIGABRT, "SIGABRT"),
    (libc::SIGSEGV, "SIGSEGV"),
    (libc::SIGBUS, "SIGBUS"),
    (libc::SIGFPE, "SIGFPE"),
    (libc::SIGILL, "SIGILL"),
];

/// Gets a handler's records, and says whether it has dealt with the fault.
pub type FaultFilter = unsafe extern "C" fn(&siginfo_t, *mut c_void) -> bool;
type Handler = unsafe extern "C" fn(c_int, *mut siginfo_t, *mut c_void);

/// Layer 0 writes partial reports. The others only filter faults: when the application installs a
/// handler over ours, ours goes on top again under another address. A handler that calls the one
/// before it then walks down the chain, and not in a circle.
const LAYERS: [Handler; 6] = [handle::<0>, handle::<1>, handle::<2>, handle::<3>, handle::<4>, handle::<5>];
/// By layer and signal.
static EARLIER: [[OnceLock<sigaction>; 32]; LAYERS.len()] = [const { [const { OnceLock::new() }; 32] }; 6];
static FAULT_FILTER: OnceLock<FaultFilter> = OnceLock::new();

pub(crate) fn name(signal: c_int) -> &'static str {
    CAUGHT.iter().find(|(number, _)| *number == signal).map_or("signal", |(_, name)| name)
}

fn current_action(signal: c_int) -> sigaction {
    // SAFETY: zero is valid for `sigaction`, and the call only asks.
    unsafe {
        let mut action = std::mem::zeroed();
        sigaction(signal, null(), &mut action);
        action
    }
}

/// An earlier handler keeps its mask, its stack and its choice about restarting system calls.
fn install(signal: c_int, layer: usize, mut action: sigaction, more_flags: c_int) -> bool {
    let _ = EARLIER[layer][signal as usize].set(action);
    let restart = if action.sa_sigaction == SIG_DFL { libc::SA_RESTART } else { 0 };
    action.sa_flags = action.sa_flags & !libc::SA_RESETHAND | restart | libc::SA_SIGINFO | more_flags;
    action.sa_sigaction = LAYERS[layer] as usize;
    // SAFETY: the layers have the signature that SA_SIGINFO asks.
    unsafe { sigaction(signal, &action, null_mut()) == 0 }
}

pub(super) fn catch() {
    for (signal, _) in CAUGHT {
        let action = current_action(signal);
        let has_handler = action.sa_sigaction != SIG_DFL;
        // A program that handles SIGALRM uses it as a timer.
        if action.sa_sigaction == SIG_IGN || signal == libc::SIGALRM && has_handler {
            continue;
        }
        // A stack overflow can be handled only on another stack. The application's own may be too
        // small for a handler that did not ask for it.
        let changes_stack = signal == SIGSEGV && (give_thread_an_alternate_stack() || !has_handler);
        install(signal, 0, action, if changes_stack { libc::SA_ONSTACK } else { 0 });
    }
}

/// False if it has one already.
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

pub(super) extern "C" fn filter_faults(filter: FaultFilter) -> bool {
    let action = current_action(SIGSEGV);
    let covers = |layer: &usize| {
        EARLIER[*layer][SIGSEGV as usize].get().is_none_or(|it| it.sa_sigaction == action.sa_sigaction)
    };
    let is_on_top = LAYERS.iter().any(|&layer| layer as usize == action.sa_sigaction);
    *FAULT_FILTER.get_or_init(|| filter) as usize == filter as usize
        && (is_on_top
            || (1..LAYERS.len()).find(covers).is_some_and(|layer| install(SIGSEGV, layer, action, 0)))
}

unsafe extern "C" fn handle<const LAYER: usize>(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel, or a later handler, passes null or valid records.
    unsafe {
        let is_dealt_with = enter(|| {
            let fault = FAULT_FILTER.get().zip(info.as_ref()).filter(|_| signal == SIGSEGV);
            fault.is_some_and(|(filter, info)| filter(info, context))
                || LAYER == 0 && !await_report(signal, info.as_ref())
        });
        if !is_dealt_with && let Some(earlier) = EARLIER[LAYER][signal as usize].get() {
            pass_on(earlier, signal, info, context);
        }
    }
}

unsafe fn pass_on(earlier: &sigaction, signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: `info` is null or valid, and a handler of one parameter ignores the other two.
    unsafe {
        // On return a real fault repeats, and leaves the core file that it would have left.
        let repeats =
            signal == SIGSEGV && info.as_ref().is_some_and(|info| matches!(info.si_code, 1..libc::SI_KERNEL));
        match earlier.sa_sigaction {
            SIG_IGN if !repeats => {}
            SIG_DFL | SIG_IGN => {
                libc::signal(signal, SIG_DFL);
                if !repeats {
                    libc::raise(signal);
                }
            }
            handler => {
                if earlier.sa_flags & libc::SA_RESETHAND != 0 {
                    libc::signal(signal, SIG_DFL);
                    // A crash handler may print the views, so no page may stay protected.
                    if signal == SIGSEGV {
                        members::notify(Notice::Stop);
                    }
                }
                signal_has_passed();
                std::mem::transmute::<usize, Handler>(handler)(signal, info, context);
            }
        }
    }
}
