//! Holds a signal up while the watcher thread writes the partial reports.
//!
//! The interrupted code may hold a lock that the watcher needs: ours, `malloc`'s or stdout's. So
//! when the watcher makes no progress, the handler returns for a moment and has a timer deliver the
//! signal again. The moments grow, since the interrupted code may be a long final report.

use super::action::LAST_SIGNAL;
use super::{fatal, watcher};
use crate::clock::{monotonic_ns, timespec};
use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};

/// The longest that the reports may hold up a signal. Repeats within it get no report of their own.
const TIMEOUT_NS: u64 = 10_000_000_000;
const PROGRESS_CHECK_NS: u64 = 20_000_000;
const FIRST_STEP_ASIDE_NS: u64 = 50_000;
const LONGEST_STEP_ASIDE_NS: u64 = 50_000_000;

const SIGNALS: usize = LAST_SIGNAL as usize + 1;
/// The value that marks a signal as delivered again by our timer.
const DELIVERED_AGAIN: *mut c_void = std::ptr::without_provenance_mut(0x6b6f_6b6b_6f73);

/// For each signal, the time until which it gets no new report.
static QUIET_UNTIL: [AtomicU64; SIGNALS] = [const { AtomicU64::new(0) }; SIGNALS];
/// For each signal that is put off, the part of its `siginfo_t` that is in use. The application's handler gets it back.
static SENDERS: [[AtomicU64; 6]; SIGNALS] = [const { [const { AtomicU64::new(0) }; 6] }; SIGNALS];
static DEADLINE: AtomicU64 = AtomicU64::new(0);
static STEP_ASIDE_NS: AtomicU64 = AtomicU64::new(FIRST_STEP_ASIDE_NS);
/// A signal has arrived and not yet taken its course.
static PENDING: AtomicBool = AtomicBool::new(false);

/// Keeps a normal exit from overtaking a signal that would have ended the process already.
pub(super) fn wait_for_pending_signal() {
    while PENDING.load(SeqCst) && watcher::is_running() && monotonic_ns() < DEADLINE.load(SeqCst) {
        pause();
    }
}

pub(super) fn signal_has_passed() {
    PENDING.store(false, SeqCst);
}

/// Clears the parent's signals in a forked child.
pub(super) fn forget() {
    for until in &QUIET_UNTIL {
        until.store(0, SeqCst);
    }
    signal_has_passed();
}

/// Waits for the reports at `_exit`. A watchdog may be ending a process that is stuck, so this wait has a limit too.
pub(super) fn await_final_report() {
    wait_for_pending_signal();
    let (deadline, mut has_asked) = (monotonic_ns() + TIMEOUT_NS, false);
    // A signal that comes meanwhile waits for this report too.
    DEADLINE.store(deadline, SeqCst);
    while watcher::is_running() && (!has_asked || watcher::is_reporting()) && monotonic_ns() < deadline {
        if !has_asked {
            watcher::request_report(watcher::AT_QUICK_EXIT, || has_asked = true);
        }
        pause();
    }
}

fn pause() {
    // SAFETY: sleeping touches nothing.
    unsafe { libc::nanosleep(&timespec(200_000), null_mut()) };
}

/// Waits for the partial reports. Returns whether to pass the signal on now; if not, it will come again.
pub(super) fn await_report(signal: c_int, info: Option<&mut libc::siginfo_t>) -> bool {
    let (now, is_fault) = (monotonic_ns(), fatal::is_fault(signal));
    let may_return = info.is_some_and(|info| {
        keep_sender(signal, info);
        fatal::can_be_put_off(signal, info)
    });
    if now > QUIET_UNTIL[signal as usize].load(SeqCst) && watcher::is_running() {
        // The deadline is set first, so that a second thread with a signal waits too.
        if !watcher::is_reporting() {
            DEADLINE.store(now + TIMEOUT_NS, SeqCst);
        }
        watcher::request_report(signal, || {
            PENDING.store(true, SeqCst);
            STEP_ASIDE_NS.store(FIRST_STEP_ASIDE_NS, SeqCst);
            // Runtimes such as the JVM handle faults all the time, so a fault gets one report only.
            QUIET_UNTIL[signal as usize].store(if is_fault { u64::MAX } else { now + TIMEOUT_NS }, SeqCst);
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

/// Stores who has sent a signal, or puts that back into one that our timer has delivered again.
fn keep_sender(signal: c_int, info: &mut libc::siginfo_t) {
    // SAFETY: a timer's record has a value, and each record is longer than the words that are kept.
    let (is_again, words) = unsafe {
        let is_again = info.si_code == libc::SI_TIMER && info.si_value().sival_ptr == DELIVERED_AGAIN;
        (is_again, &mut *std::ptr::from_mut(info).cast::<[u64; 6]>())
    };
    for (kept, word) in SENDERS[signal as usize].iter().zip(words) {
        if is_again { *word = kept.load(SeqCst) } else { kept.store(*word, SeqCst) }
    }
}

/// Starts a timer by raw system calls, since the C library's timers may allocate. The timer is never deleted: there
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
        event.sigev_value.sival_ptr = DELIVERED_AGAIN;
        let mut timer: c_int = 0;
        let once = libc::itimerspec { it_interval: timespec(0), it_value: timespec(step_ns) };
        libc::syscall(libc::SYS_timer_create, libc::CLOCK_MONOTONIC, &event, &mut timer) == 0
            && libc::syscall(libc::SYS_timer_settime, timer, 0, &once, null_mut::<c_void>()) == 0
    }
}
