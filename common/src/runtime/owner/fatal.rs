//! The signals that end a process unless it handles them.

use libc::*;
use std::ffi::c_int;

/// The fatal signals that have a name. The real-time signals are fatal too.
#[rustfmt::skip]
const NAMED: [(c_int, &str); 22] = [
    (SIGTERM, "SIGTERM"), (SIGINT, "SIGINT"), (SIGHUP, "SIGHUP"), (SIGUSR2, "SIGUSR2"), (SIGXCPU, "SIGXCPU"),
    (SIGABRT, "SIGABRT"), (SIGSEGV, "SIGSEGV"), (SIGBUS, "SIGBUS"), (SIGFPE, "SIGFPE"), (SIGILL, "SIGILL"),
    (SIGALRM, "SIGALRM"), (SIGUSR1, "SIGUSR1"), (SIGQUIT, "SIGQUIT"), (SIGPIPE, "SIGPIPE"), (SIGXFSZ, "SIGXFSZ"),
    (SIGTRAP, "SIGTRAP"), (SIGSYS, "SIGSYS"), (SIGVTALRM, "SIGVTALRM"), (SIGPROF, "SIGPROF"), (SIGIO, "SIGIO"),
    (SIGPWR, "SIGPWR"), (SIGSTKFLT, "SIGSTKFLT"),
];

pub(crate) fn name(signal: c_int) -> &'static str {
    NAMED.iter().find(|it| it.0 == signal).map_or("a real-time signal", |it| it.1)
}

/// Valgrind keeps the last real-time signal for itself.
pub(super) fn is_fatal(signal: c_int) -> bool {
    NAMED.iter().any(|it| it.0 == signal) || (SIGRTMIN()..SIGRTMAX()).contains(&signal)
}

/// Whether the job is likely to end even if it handles this signal. A job may use the other signals as timers or
/// messages.
pub(super) fn announces_the_end(signal: c_int) -> bool {
    is_fault(signal) || matches!(signal, SIGTERM | SIGINT | SIGHUP | SIGUSR2 | SIGXCPU | SIGABRT)
}

/// Whether a return from the handler repeats the instruction that has caused the signal.
pub(super) fn is_fault(signal: c_int) -> bool {
    matches!(signal, SIGSEGV | SIGBUS | SIGFPE | SIGILL)
}

/// Whether the interrupted code can go on for a moment. It cannot if it has caused the signal itself.
pub(super) fn can_be_put_off(signal: c_int, info: &siginfo_t) -> bool {
    match signal {
        // A failed write raises these, although their record says that a process has sent them.
        SIGPIPE | SIGXFSZ => false,
        _ if is_fault(signal) || matches!(signal, SIGABRT | SIGTRAP | SIGSYS) => {
            matches!(info.si_code, SI_USER | SI_QUEUE | SI_TIMER)
        }
        _ => true,
    }
}
