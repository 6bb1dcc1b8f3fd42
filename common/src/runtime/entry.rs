//! The one guard for every entry from C: Kokkos's hooks, signals, MPI and CUPTI.

#![allow(unsafe_code)]

use crate::runtime::library::Library;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU32, AtomicUsize};
use std::thread::{self, JoinHandle};

static TAKES_EVENTS: AtomicBool = AtomicBool::new(false);
static IS_SILENCED: AtomicBool = AtomicBool::new(false);
static STARTED_IN_PROCESS: AtomicU32 = AtomicU32::new(0);
static IS_WORKER: AtomicBool = AtomicBool::new(false);
/// The distance of `errno` from [`this_thread`], which spares each event a call. It is 0 until the tool
/// starts, and under ThreadSanitizer.
static ERRNO_DISTANCE: AtomicUsize = AtomicUsize::new(0);
static WHEN_EVENTS_STOP: OnceLock<fn()> = OnceLock::new();
/// ThreadSanitizer sees our calls of `memcpy` but not our locks, so it is told to ignore a thread
/// while that is inside the tool. These two functions begin and end that.
static IGNORE_RACES: OnceLock<[extern "C" fn(); 2]> = OnceLock::new();

/// Runs `work` and leaves `errno` as it was. A panic silences the tool and goes no further.
#[inline(always)]
pub fn enter<R: Default>(work: impl FnOnce() -> R) -> R {
    let (errno, end_ignoring_races) = match ERRNO_DISTANCE.load(Relaxed) {
        0 => enter_slowly(),
        distance => (this_thread().wrapping_add(distance) as *mut i32, None),
    };
    // SAFETY: the C library gives each thread a valid `errno`, at the same distance from its record.
    let errno = unsafe { AtomicI32::from_ptr(errno) };
    let before = errno.load(Relaxed);
    let result = stop_panics(work);
    if let Some(end) = end_ignoring_races {
        end();
    }
    errno.store(before, Relaxed);
    result
}

/// As [`enter`], for `work` that never changes `errno`.
#[inline(always)]
pub fn stop_panics<R: Default>(work: impl FnOnce() -> R) -> R {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
        silence();
        R::default()
    })
}

#[cold]
fn enter_slowly() -> (*mut i32, Option<extern "C" fn()>) {
    // SAFETY: the call only answers.
    let errno = unsafe { libc::__errno_location() };
    let Some(&[begin, end]) = IGNORE_RACES.get() else { return (errno, None) };
    begin();
    (errno, Some(end))
}

/// Starts a thread that never takes one of the application's signals.
pub fn spawn_without_signals(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<JoinHandle<()>> {
    without_signals(|| thread::Builder::new().name(name.into()).spawn(|| enter(work)))
}

/// Runs `work` with all signals blocked. A thread that it starts inherits that.
pub fn without_signals<R>(work: impl FnOnce() -> R) -> R {
    // SAFETY: zero is valid for a signal set.
    unsafe {
        let (mut all, mut before) = std::mem::zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        let result = work();
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
        result
    }
}

/// The address of the C library's record of this thread, which tells the live threads apart.
#[inline(always)]
pub fn this_thread() -> usize {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the ABI keeps the thread's own address there.
    return unsafe {
        let address;
        std::arch::asm!("mov {}, fs:0", out(reg) address, options(pure, nomem, nostack, preserves_flags));
        address
    };
    #[cfg(not(target_arch = "x86_64"))]
    // SAFETY: the call only answers.
    return unsafe { libc::pthread_self() } as usize;
}

/// Call once, when the tool starts.
pub(crate) fn prepare() {
    STARTED_IN_PROCESS.store(std::process::id(), Relaxed);
    // SAFETY: ThreadSanitizer's interface gives both functions this type.
    let function = |name| unsafe { Library::global().function(name) };
    match ["__tsan_ignore_thread_begin", "__tsan_ignore_thread_end"].map(function) {
        [Some(begin), Some(end)] => _ = IGNORE_RACES.set([begin, end]),
        _ => ERRNO_DISTANCE.store((enter_slowly().0 as usize).wrapping_sub(this_thread()), Relaxed),
    }
}

/// Whether this process is a copy of the one in which the tool started. Such a copy must write nothing,
/// and its locks may be held by threads that it does not have.
pub fn is_forked_child() -> bool {
    ![0, std::process::id()].contains(&STARTED_IN_PROCESS.load(Relaxed))
}

/// Makes a forked child a worker, in which the tool starts afresh. Returns false if it cannot, as
/// under ThreadSanitizer, which allows a forked child no thread.
pub(crate) fn become_worker(owner_follows: impl FnOnce() -> bool) -> bool {
    let can_start = IGNORE_RACES.get().is_none() && !IS_SILENCED.load(Relaxed) && owner_follows();
    if can_start {
        IS_WORKER.store(true, Relaxed);
        STARTED_IN_PROCESS.store(std::process::id(), Relaxed);
    }
    can_start
}

/// Whether the tool has started afresh in a forked child. Such a worker is no rank of a job, its stdout may be a pipe
/// for data, and what its parent left in static variables may be locked for good.
#[inline]
pub fn is_worker() -> bool {
    IS_WORKER.load(Relaxed)
}

/// The tool takes no events before init, after finalize, in a forked child, after a panic and without memory.
#[inline(always)]
pub fn takes_events() -> bool {
    TAKES_EVENTS.load(Acquire)
}

pub(crate) fn start_events() {
    TAKES_EVENTS.store(true, Release);
}

pub(crate) fn stop_events() {
    TAKES_EVENTS.store(false, Release);
    if let Some(undo) = WHEN_EVENTS_STOP.get() {
        undo();
    }
}

/// Registers a function to call whenever events stop. `undo` must be safe in a signal handler.
pub fn when_events_stop(undo: fn()) {
    let _ = WHEN_EVENTS_STOP.set(undo);
}

/// From now on the tool gets no events and writes no report.
#[cold]
pub(crate) fn silence() {
    IS_SILENCED.store(true, Relaxed);
    stop_events();
}

/// Whether the tool may start, merge or report in this process.
pub fn may_report() -> bool {
    !IS_SILENCED.load(Relaxed) && !is_forked_child()
}
