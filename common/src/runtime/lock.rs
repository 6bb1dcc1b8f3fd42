//! Locking without a result to unwrap, and without waiting for oneself.
//!
//! A program's signal handler may call `exit` or free a View while its thread holds one of our
//! locks. That lock is never released, so the wait for it has to end.

#![allow(unsafe_code)]

use crate::runtime::{entry, stdio};
use std::cell::Cell;
use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError};
use std::time::{Duration, Instant};

const HANDLER_TIMEOUT: Duration = Duration::from_secs(5);

thread_local! {
    /// This is set while our own thread writes a snapshot. That thread blocks signals, although it is in no handler.
    pub(crate) static WAITS_WITHOUT_LIMIT: Cell<bool> = const { Cell::new(false) };
}

/// Locks a mutex, poisoned or not: after a panic the tool gets no more events anyway.
///
/// Inside a signal handler or a forked worker it waits for 5 s at most, and then stops the tool as a panic does.
#[inline]
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    lock_unless_stuck(mutex).unwrap_or_else(|| stop_tool())
}

#[inline]
pub(crate) fn lock_unless_stuck<T>(mutex: &Mutex<T>) -> Option<MutexGuard<'_, T>> {
    try_lock(mutex).or_else(|| wait_for(mutex))
}

#[inline]
fn try_lock<T>(mutex: &Mutex<T>) -> Option<MutexGuard<'_, T>> {
    match mutex.try_lock() {
        Ok(guard) => Some(guard),
        Err(TryLockError::Poisoned(error)) => Some(error.into_inner()),
        Err(TryLockError::WouldBlock) => None,
    }
}

#[cold]
fn wait_for<T>(mutex: &Mutex<T>) -> Option<MutexGuard<'_, T>> {
    if !may_be_in_signal_handler() && !entry::is_worker() {
        return Some(mutex.lock().unwrap_or_else(PoisonError::into_inner));
    }
    let start = Instant::now();
    while start.elapsed() < HANDLER_TIMEOUT {
        if let Some(guard) = (0..200).find_map(|_| try_lock(mutex)) {
            return Some(guard);
        }
        std::thread::sleep((start.elapsed() / 8).min(Duration::from_millis(1)));
    }
    None
}

/// Guesses from the signal mask, since a handler runs with its signal blocked.
pub(crate) fn may_be_in_signal_handler() -> bool {
    // SAFETY: zero is valid for a signal set, and the calls only ask.
    let blocks_a_signal = unsafe {
        let mut blocked = std::mem::zeroed();
        libc::pthread_sigmask(libc::SIG_BLOCK, std::ptr::null(), &mut blocked);
        use libc::{SIGABRT, SIGALRM, SIGBUS, SIGFPE, SIGHUP, SIGILL, SIGINT, SIGQUIT, SIGSEGV, SIGTERM};
        let ends_a_run =
            [SIGABRT, SIGALRM, SIGBUS, SIGFPE, SIGHUP, SIGILL, SIGINT, SIGQUIT, SIGSEGV, SIGTERM];
        let warns = [libc::SIGUSR1, libc::SIGUSR2, libc::SIGXCPU];
        ends_a_run.into_iter().chain(warns).any(|signal| libc::sigismember(&blocked, signal) == 1)
    };
    blocks_a_signal && !WAITS_WITHOUT_LIMIT.get()
}

#[cold]
fn stop_tool() -> ! {
    stdio::warn("a signal handler or a fork seems to have interrupted the tool for good; it stops here");
    std::panic::resume_unwind(Box::new(()))
}
