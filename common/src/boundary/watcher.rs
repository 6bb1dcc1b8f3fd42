//! The thread that writes partial reports. It exists only if signals or snapshots are turned on.
//!
//! A signal handler may not allocate or lock, so it wakes this thread and waits.

use super::life::Life;
use super::signals;
use crate::{Occasion, clock, lock, settings, warnings};
use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::os::unix::thread::JoinHandleExt;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicI32};

const THREAD_NAME: &str = "kokkoscope-tool";
const LONGEST_SLEEP_NS: u64 = 3_600_000_000_000;
const LAST_THREAD_CHECK_NS: u64 = 200_000_000;

struct Semaphore(UnsafeCell<MaybeUninit<libc::sem_t>>);

// SAFETY: a POSIX semaphore is made for use from several threads.
unsafe impl Sync for Semaphore {}

impl Semaphore {
    fn get(&self) -> *mut libc::sem_t {
        self.0.get().cast()
    }
}

static WAKE: Semaphore = Semaphore(UnsafeCell::new(MaybeUninit::uninit()));
/// The signal whose report is being written, or 0.
static REQUEST: AtomicI32 = AtomicI32::new(0);
static CPU_CLOCK: AtomicI32 = AtomicI32::new(libc::CLOCK_MONOTONIC);
static FIRST_THREAD_ENDED: AtomicBool = AtomicBool::new(false);

pub(super) fn start(life: &'static dyn Life) {
    let catch_signals = settings::CATCH_SIGNALS.is_on();
    let period_ns = settings::SNAPSHOT_SECONDS.number(0.01..=1e9).map(|seconds| (seconds * 1e9) as u64);
    if !catch_signals && period_ns.is_none() {
        return;
    }
    // SAFETY: the semaphore has no user yet, and the signal sets are local.
    let spawned = unsafe {
        libc::sem_init(WAKE.get(), 0, 0);
        // The thread inherits this mask, and so never takes one of the application's signals.
        let (mut all, mut before) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        let spawned =
            std::thread::Builder::new().name(THREAD_NAME.into()).spawn(move || watch(life, period_ns));
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
        spawned
    };
    match spawned {
        Ok(thread) => {
            // SAFETY: the thread outlives this one, and the atomic is a place for a clock id.
            unsafe { libc::pthread_getcpuclockid(thread.as_pthread_t(), CPU_CLOCK.as_ptr()) };
            wake_when_this_thread_ends();
            if catch_signals {
                signals::install();
            }
        }
        Err(error) => warnings::print(format_args!("no partial reports: cannot start a thread: {error}")),
    }
}

fn watch(life: &dyn Life, period_ns: Option<u64>) {
    lock::TAKES_NO_SIGNALS.set(true);
    let next_snapshot = || period_ns.map_or(u64::MAX, |period| clock::monotonic_ns() + period);
    let mut snapshot_at = next_snapshot();
    loop {
        let may_be_last = FIRST_THREAD_ENDED.load(SeqCst);
        if may_be_last && only_watchers_are_left() {
            return;
        }
        let longest_ns = if may_be_last { LAST_THREAD_CHECK_NS } else { LONGEST_SLEEP_NS };
        let sleep_ns = snapshot_at.saturating_sub(clock::monotonic_ns()).min(longest_ns);
        // SAFETY: `start` has initialized the semaphore.
        unsafe {
            libc::sem_timedwait(
                WAKE.get(),
                &signals::timespec(clock::read_ns(libc::CLOCK_REALTIME) + sleep_ns),
            )
        };
        if is_reporting() {
            life.report_partial(Occasion::Signal(signals::name(REQUEST.load(SeqCst))));
            REQUEST.store(0, SeqCst);
        } else if clock::monotonic_ns() >= snapshot_at {
            life.report_partial(Occasion::Snapshot);
            snapshot_at = next_snapshot();
        }
    }
}

/// After `main` has called `pthread_exit`, the process ends with its last thread.
fn only_watchers_are_left() -> bool {
    let Ok(threads) = std::fs::read_dir("/proc/self/task") else { return false };
    threads.flatten().all(|thread| {
        let status = std::fs::read(thread.path().join("stat")).unwrap_or_default();
        let status = String::from_utf8_lossy(&status);
        status.contains(&format!("({THREAD_NAME}) ")) || status.contains(") Z ")
    })
}

/// A pthread key, because `pthread_exit` in `main` runs no destructor of a `thread_local!`.
fn wake_when_this_thread_ends() {
    unsafe extern "C" fn ended(_: *mut std::ffi::c_void) {
        FIRST_THREAD_ENDED.store(true, SeqCst);
        // SAFETY: `start` has initialized the semaphore.
        unsafe { libc::sem_post(WAKE.get()) };
    }
    let mut key = 0;
    // SAFETY: the key is new, and its value is only there to be other than null.
    unsafe {
        if libc::pthread_key_create(&mut key, Some(ended)) == 0 {
            libc::pthread_setspecific(key, std::ptr::dangling());
        }
    }
}

/// Asks for a report, unless one is being written. Safe in a signal handler, as are those below.
pub(super) fn request_report(signal: i32, before_waking: impl FnOnce()) {
    if REQUEST.compare_exchange(0, signal, SeqCst, SeqCst).is_ok() {
        before_waking();
        // SAFETY: handlers are installed only after `start` has initialized the semaphore.
        unsafe { libc::sem_post(WAKE.get()) };
    }
}

pub(super) fn is_reporting() -> bool {
    REQUEST.load(SeqCst) != 0
}

/// The processor time that the thread has used.
pub(super) fn cpu_ns() -> u64 {
    clock::read_ns(CPU_CLOCK.load(Relaxed))
}
