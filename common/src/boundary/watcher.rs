//! The thread that writes partial reports. It exists only if signals or snapshots are turned on.
//!
//! A signal handler may not allocate or lock, so it wakes this thread and waits.

use super::life::Life;
use super::signals;
use crate::{Occasion, clock, lock, settings, warnings};
use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::os::unix::thread::JoinHandleExt;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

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
            std::thread::Builder::new().name("kokkoscope".into()).spawn(move || watch(life, period_ns));
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
        spawned
    };
    match spawned {
        Ok(thread) => {
            // SAFETY: the thread never ends, and the atomic is a place for a clock id.
            unsafe { libc::pthread_getcpuclockid(thread.as_pthread_t(), CPU_CLOCK.as_ptr()) };
            if catch_signals {
                signals::install();
            }
        }
        Err(error) => warnings::print(format_args!("no partial reports: cannot start a thread: {error}")),
    }
}

fn watch(life: &dyn Life, period_ns: Option<u64>) {
    lock::TAKES_NO_SIGNALS.set(true);
    loop {
        // SAFETY: `start` has initialized the semaphore.
        let woken = unsafe {
            match period_ns {
                Some(period) => {
                    let until = clock::read_ns(libc::CLOCK_REALTIME) + period;
                    libc::sem_timedwait(WAKE.get(), &signals::timespec(until)) == 0
                }
                None => libc::sem_wait(WAKE.get()) == 0,
            }
        };
        if woken {
            life.report_partial(Occasion::Signal(signals::name(REQUEST.load(SeqCst))));
            REQUEST.store(0, SeqCst);
        } else if period_ns.is_some() {
            life.report_partial(Occasion::Snapshot);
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
