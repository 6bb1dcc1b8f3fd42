//! How a fault or an intercepted call gets at the guard.
//!
//! Either can come from a signal handler that has interrupted this very thread while it holds the checker's lock, and
//! a plain `lock` would then wait for ever. So the lock is polled, and is given up when it cannot come free.

use crate::guard::memory::pages::unprotect_all;
use crate::guard::{Guard, cuda};
use crate::shared::{Shared, State};
use crate::tracker::Tracker;
use kokkoscope_common::runtime::{takes_events, this_thread};
use std::sync::{Arc, MutexGuard, OnceLock, TryLockError};
use std::thread;
use std::time::{Duration, Instant};

/// The holder may be reading the debug information of a large program, or wait for a lock of the interrupted code.
const TIMEOUT: Duration = Duration::from_secs(60);
/// A holder stores its id only after it has the lock, so one that stays unknown is the interrupted code.
const TIMEOUT_FOR_UNKNOWN_HOLDER: Duration = Duration::from_secs(1);
const TIMEOUT_INSIDE_THE_DRIVER: Duration = Duration::from_millis(100);

static SHARED: OnceLock<Arc<Shared<Guard>>> = OnceLock::new();

pub fn register(shared: &Arc<Shared<Guard>>) {
    let _ = SHARED.set(Arc::clone(shared));
}

/// Whether the checker still takes events.
pub fn is_running() -> bool {
    SHARED.get().is_some() && takes_events()
}

/// Returns `None` if the guard has stopped, or if its lock cannot be had.
pub fn with_guard<R>(work: impl FnOnce(&mut Guard, &mut Tracker) -> R) -> Option<R> {
    let shared = SHARED.get()?;
    let work = |state: &mut State<Guard>| Some(work(state.guard.as_mut()?, &mut state.tracker));
    let result = match lock_unless_interrupted(shared) {
        Some(mut state) => shared.work_on(&mut state, work),
        None => None,
    };
    unprotect_if_events_stopped();
    result
}

fn lock_unless_interrupted(shared: &Shared<Guard>) -> Option<MutexGuard<'_, State<Guard>>> {
    let (mut start, mut unknown_since) = (None, None);
    for attempt in 0_u32.. {
        match shared.try_lock() {
            Ok(state) => return Some(state),
            Err(TryLockError::Poisoned(_)) => break,
            Err(TryLockError::WouldBlock) => {}
        }
        let (holder, now) = (shared.holder(), Instant::now());
        if holder != 0 {
            unknown_since = Some(now);
        }
        let is_unknown = now - *unknown_since.get_or_insert(now) > TIMEOUT_FOR_UNKNOWN_HOLDER;
        let waited = now - *start.get_or_insert(now);
        let is_deadlock = waited > TIMEOUT_INSIDE_THE_DRIVER && cuda::is_waiting_for_this_thread();
        if holder == this_thread() || is_unknown || is_deadlock || waited > TIMEOUT {
            break;
        }
        if attempt < 1000 { thread::yield_now() } else { thread::sleep(Duration::from_micros(200)) }
    }
    None
}

/// If events stopped while the guard was at work, it may have protected pages since.
pub fn unprotect_if_events_stopped() {
    if !takes_events() {
        unprotect_all();
    }
}
