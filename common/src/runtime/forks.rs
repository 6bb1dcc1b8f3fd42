//! Keeps a fork away from work that would leave the child with a lock held for good.
//!
//! Listing the loaded libraries takes the dynamic linker's lock, and a snapshot fills static variables. A child that
//! is forked meanwhile lacks the thread that would finish, so even the application's own `dlopen` would hang there.

#![allow(unsafe_code)]

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

/// Either side may hold a lock that the other needs, so each wait has a limit.
const TIMEOUT: Duration = Duration::from_secs(1);
const FORKING: usize = 1 << (usize::BITS - 1);

/// How many calls of [`between_forks`] are under way, and the bit [`FORKING`]. The bit is set only while
/// that count is 0, so the calls may nest.
static STATE: AtomicUsize = AtomicUsize::new(0);

/// Call once, when the tool starts.
pub(crate) fn prepare() {
    extern "C" fn before_fork() {
        wait_until(|| STATE.compare_exchange(0, FORKING, SeqCst, SeqCst).is_ok());
    }
    extern "C" fn in_parent() {
        STATE.fetch_and(!FORKING, SeqCst);
    }
    extern "C" fn in_child() {
        STATE.store(0, SeqCst);
    }
    // SAFETY: the handlers only use an atomic and sleep, and the library stays loaded.
    unsafe { libc::pthread_atfork(Some(before_fork), Some(in_parent), Some(in_child)) };
}

/// Runs `work` while no other thread forks.
pub(crate) fn between_forks<R>(work: impl FnOnce() -> R) -> R {
    struct Leave;
    impl Drop for Leave {
        fn drop(&mut self) {
            let _ = STATE.fetch_update(SeqCst, SeqCst, |state| (state & !FORKING > 0).then(|| state - 1));
        }
    }
    STATE.fetch_add(1, SeqCst);
    let _leave = Leave;
    wait_until(|| STATE.load(SeqCst) & FORKING == 0);
    work()
}

fn wait_until(is_ready: impl Fn() -> bool) {
    let mut start = None;
    while !is_ready() && start.get_or_insert_with(Instant::now).elapsed() < TIMEOUT {
        std::thread::sleep(Duration::from_micros(50));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::{Barrier, Mutex};

    #[test]
    fn a_child_finds_free_the_lock_that_nested_work_held_when_the_fork_was_called() {
        let (lock, has_lock) = (Mutex::new(()), Barrier::new(2));
        let hold_lock = || {
            let _held = lock.lock();
            has_lock.wait();
            std::thread::sleep(Duration::from_millis(20));
            between_forks(|| ());
        };
        prepare();
        std::thread::scope(|scope| {
            scope.spawn(|| between_forks(hold_lock));
            has_lock.wait();
            let mut status = -1;
            // SAFETY: the child only tries a lock and ends.
            unsafe {
                match libc::fork() {
                    0 => libc::_exit(lock.try_lock().is_err().into()),
                    child => libc::waitpid(child, &mut status, 0),
                }
            };
            assert_eq!(status, 0);
        });
    }
}
