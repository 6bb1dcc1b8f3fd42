//! A partial report at a fatal signal, after which the signal takes its old course.
//!
//! The handler waits while the watcher thread writes. The interrupted code may hold a lock that
//! the watcher needs: ours, `malloc`'s or stdout's. So when the watcher makes no progress, the
//! handler returns for a moment and has a timer deliver the signal again. The moments grow, since
//! the interrupted code may be the final report, which holds its lock for long.

use super::{is_forked_child, watcher};
use crate::clock::monotonic_ns;
use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};

const SIGNALS: [(c_int, &str); 4] = [
    (libc::SIGTERM, "SIGTERM"),
    (libc::SIGINT, "SIGINT"),
    (libc::SIGABRT, "SIGABRT"),
    (libc::SIGSEGV, "SIGSEGV"),
];

/// The longest that a report may hold up a signal. Repeats within it get no report of their own.
const PATIENCE_NS: u64 = 10_000_000_000;
const PROGRESS_CHECK_NS: u64 = 20_000_000;
const FIRST_STEP_ASIDE_NS: u64 = 50_000;
const LONGEST_STEP_ASIDE_NS: u64 = 50_000_000;
const ALTERNATE_STACK_BYTES: usize = 1 << 18;

static EARLIER_ACTIONS: [OnceLock<libc::sigaction>; 4] = [const { OnceLock::new() }; 4];
/// By signal: until when it gets no new report.
static QUIET_UNTIL: [AtomicU64; 4] = [const { AtomicU64::new(0) }; 4];
static DEADLINE: AtomicU64 = AtomicU64::new(0);
static STEP_ASIDE_NS: AtomicU64 = AtomicU64::new(FIRST_STEP_ASIDE_NS);
/// A signal has arrived and not yet taken its course.
static PENDING: AtomicBool = AtomicBool::new(false);

pub(super) fn name(signal: c_int) -> &'static str {
    SIGNALS.iter().find(|(number, _)| *number == signal).map_or("signal", |(_, name)| name)
}

pub(super) fn timespec(ns: u64) -> libc::timespec {
    libc::timespec { tv_sec: (ns / 1_000_000_000) as _, tv_nsec: (ns % 1_000_000_000) as _ }
}

pub(super) fn install() {
    give_thread_an_alternate_stack();
    for ((signal, _), earlier_action) in SIGNALS.into_iter().zip(&EARLIER_ACTIONS) {
        // SAFETY: zero is valid for `sigaction`, and `handle` has the signature that SA_SIGINFO asks.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut action);
            if action.sa_sigaction == libc::SIG_IGN {
                continue;
            }
            let _ = earlier_action.set(action);
            // An earlier handler keeps its mask and its choice about restarting system calls.
            let restart = if action.sa_sigaction == libc::SIG_DFL { libc::SA_RESTART } else { 0 };
            action.sa_flags =
                action.sa_flags & !libc::SA_RESETHAND | restart | libc::SA_SIGINFO | libc::SA_ONSTACK;
            action.sa_sigaction = handle as *const () as usize;
            libc::sigaction(signal, &action, null_mut());
        }
    }
}

/// A stack overflow can be handled only on another stack.
fn give_thread_an_alternate_stack() {
    // SAFETY: the new stack is leaked, so it outlives the thread.
    unsafe {
        let mut stack: libc::stack_t = std::mem::zeroed();
        if libc::sigaltstack(std::ptr::null(), &mut stack) == 0 && stack.ss_flags & libc::SS_DISABLE != 0 {
            let memory = vec![0_u8; ALTERNATE_STACK_BYTES].leak();
            stack = libc::stack_t { ss_sp: memory.as_mut_ptr().cast(), ss_flags: 0, ss_size: memory.len() };
            libc::sigaltstack(&stack, null_mut());
        }
    }
}

/// Keeps a normal exit from overtaking a signal that would have ended the process already.
pub(super) fn wait_for_pending_signal() {
    while PENDING.load(SeqCst) && !is_forked_child() && monotonic_ns() < DEADLINE.load(SeqCst) {
        pause();
    }
}

fn pause() {
    // SAFETY: sleeping touches nothing.
    unsafe { libc::nanosleep(&timespec(200_000), null_mut()) };
}

unsafe extern "C" fn handle(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    let Some(index) = SIGNALS.iter().position(|(number, _)| *number == signal) else { return };
    // SAFETY: errno is this thread's, and the kernel or a later handler passes null or valid records.
    unsafe {
        let errno = *libc::__errno_location();
        let proceed = is_forked_child() || await_report(index, may_return_from(signal, info.as_ref()));
        *libc::__errno_location() = errno;
        if proceed && let Some(earlier) = EARLIER_ACTIONS[index].get() {
            pass_on(earlier, signal, info, context);
        }
    }
}

/// Returning from a real fault repeats it, and returning into `abort` ends the process.
fn may_return_from(signal: c_int, info: Option<&libc::siginfo_t>) -> bool {
    let was_sent =
        info.is_some_and(|info| matches!(info.si_code, libc::SI_USER | libc::SI_QUEUE | libc::SI_TIMER));
    was_sent || matches!(signal, libc::SIGTERM | libc::SIGINT)
}

/// Whether the signal is to take its course now. If not, it will come again.
fn await_report(index: usize, may_return: bool) -> bool {
    let (signal, now) = (SIGNALS[index].0, monotonic_ns());
    if now > QUIET_UNTIL[index].load(SeqCst) {
        // Set first, so that a second thread with a signal waits too.
        if !watcher::is_reporting() {
            DEADLINE.store(now + PATIENCE_NS, SeqCst);
        }
        watcher::request_report(signal, || {
            PENDING.store(true, SeqCst);
            STEP_ASIDE_NS.store(FIRST_STEP_ASIDE_NS, SeqCst);
            // Runtimes such as the JVM take faults as a matter of course.
            let until = if signal == libc::SIGSEGV { u64::MAX } else { now + PATIENCE_NS };
            QUIET_UNTIL[index].store(until, SeqCst);
        });
    }
    let (mut checked_at, mut cpu_then) = (now, watcher::cpu_ns());
    while watcher::is_reporting() && monotonic_ns() < DEADLINE.load(SeqCst) {
        pause();
        let now = monotonic_ns();
        if may_return && now - checked_at > PROGRESS_CHECK_NS {
            let cpu = watcher::cpu_ns();
            if cpu.saturating_sub(cpu_then) < (now - checked_at) / 4 && deliver_again_shortly(signal) {
                return false;
            }
            (checked_at, cpu_then) = (now, cpu);
        }
    }
    true
}

/// Raw system calls, since the C library's timers may allocate. The timer is never deleted: there
/// are at most a few hundred, in a process that is ending.
fn deliver_again_shortly(signal: c_int) -> bool {
    let step_ns = STEP_ASIDE_NS.load(SeqCst);
    STEP_ASIDE_NS.store((2 * step_ns).min(LONGEST_STEP_ASIDE_NS), SeqCst);
    // SAFETY: zero is valid for `sigevent`, and all pointers are to locals.
    unsafe {
        let mut event: libc::sigevent = std::mem::zeroed();
        event.sigev_notify = libc::SIGEV_THREAD_ID;
        event.sigev_notify_thread_id = libc::syscall(libc::SYS_gettid) as c_int;
        event.sigev_signo = signal;
        let mut timer: c_int = 0;
        let once = libc::itimerspec { it_interval: timespec(0), it_value: timespec(step_ns) };
        libc::syscall(libc::SYS_timer_create, libc::CLOCK_MONOTONIC, &event, &mut timer) == 0
            && libc::syscall(libc::SYS_timer_settime, timer, 0, &once, null_mut::<c_void>()) == 0
    }
}

unsafe fn pass_on(
    earlier: &libc::sigaction,
    signal: c_int,
    info: *mut libc::siginfo_t,
    context: *mut c_void,
) {
    type Detailed = unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);
    // SAFETY: the earlier handler is called with the signature that its flags declare.
    unsafe {
        if earlier.sa_sigaction == libc::SIG_DFL || earlier.sa_flags & libc::SA_RESETHAND != 0 {
            libc::signal(signal, libc::SIG_DFL);
        }
        if earlier.sa_sigaction == libc::SIG_DFL {
            // Delivered when this handler returns.
            libc::raise(signal);
            return;
        }
        PENDING.store(false, SeqCst);
        if earlier.sa_flags & libc::SA_SIGINFO != 0 {
            std::mem::transmute::<usize, Detailed>(earlier.sa_sigaction)(signal, info, context);
        } else {
            std::mem::transmute::<usize, unsafe extern "C" fn(c_int)>(earlier.sa_sigaction)(signal);
        }
    }
}
