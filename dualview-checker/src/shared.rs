//! What all threads share, and how the guard's interruptions reach it.

use crate::cuda;
use crate::guard;
use crate::names::Names;
use crate::report::Reporter;
use crate::tracker::Tracker;
use kokkoscope_common::lock;
use kokkoscope_common::runtime::{takes_events, this_thread};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, TryLockError};
use std::thread;
use std::time::{Duration, Instant};

/// The holder may be reading the debug information of a large program, or wait for a lock of the interrupted code.
const PATIENCE: Duration = Duration::from_secs(60);
const PATIENCE_WITH_THE_UNKNOWN: Duration = Duration::from_secs(1);
const PATIENCE_INSIDE_THE_DRIVER: Duration = Duration::from_millis(100);

static RUNNING: OnceLock<Arc<Shared>> = OnceLock::new();

/// The checker, while it takes events.
pub fn running() -> Option<&'static Shared> {
    RUNNING.get().filter(|_| takes_events()).map(Arc::as_ref)
}

pub struct Shared {
    /// Taken before `names` where both are.
    tracker: Mutex<Tracker>,
    /// The thread that has the tracker.
    holder: AtomicUsize,
    pub names: Mutex<Names>,
    is_guarded: AtomicBool,
    pub reporter: Reporter,
}

impl Shared {
    pub fn start(tracker: Tracker, reporter: Reporter) -> Arc<Self> {
        let (holder, names, is_guarded) = Default::default();
        let shared = Arc::new(Self { tracker: Mutex::new(tracker), holder, names, is_guarded, reporter });
        let _ = RUNNING.set(Arc::clone(&shared));
        shared
    }

    pub fn start_guard(&self) {
        self.with_tracker(Tracker::start_guard);
        self.is_guarded.store(true, Relaxed);
    }

    #[inline(always)]
    pub fn is_guarded(&self) -> bool {
        self.is_guarded.load(Relaxed)
    }

    #[inline(always)]
    pub fn with_tracker<R>(&self, work: impl FnOnce(&mut Tracker) -> R) -> R {
        self.work_on(&mut lock(&self.tracker), work)
    }

    #[inline(always)]
    fn work_on<R>(&self, tracker: &mut Tracker, work: impl FnOnce(&mut Tracker) -> R) -> R {
        self.holder.store(this_thread(), Relaxed);
        let result = work(tracker);
        if let Some(group) = tracker.urgent.take() {
            self.reporter.save_at_once(group, tracker, &self.names);
        }
        self.holder.store(0, Relaxed);
        result
    }

    /// For a fault or an intercepted call. `None` if it comes from a signal handler that has interrupted the tracker.
    pub fn interrupt<R>(&self, work: impl FnOnce(&mut Tracker) -> R) -> Option<R> {
        let result = self.lock_unless_interrupted().map(|mut tracker| self.work_on(&mut tracker, work));
        Self::open_if_stopped();
        result
    }

    /// A holder signs only after it has the lock, so one that stays unknown is this very thread.
    fn lock_unless_interrupted(&self) -> Option<MutexGuard<'_, Tracker>> {
        let (mut start, mut last_known) = (None, None);
        for attempt in 0_u32.. {
            match self.tracker.try_lock() {
                Ok(tracker) => return Some(tracker),
                Err(TryLockError::Poisoned(_)) => break,
                Err(TryLockError::WouldBlock) => {}
            }
            let (holder, now) = (self.holder.load(Relaxed), Instant::now());
            last_known = last_known.filter(|_| holder == 0).or(Some(now));
            let is_unknown = last_known.is_some_and(|then| now - then > PATIENCE_WITH_THE_UNKNOWN);
            let waited = now - *start.get_or_insert(now);
            let is_deadlock = waited > PATIENCE_INSIDE_THE_DRIVER && cuda::is_waiting_for_this_thread();
            if holder == this_thread() || is_unknown || is_deadlock || waited > PATIENCE {
                break;
            }
            if attempt < 1000 { thread::yield_now() } else { thread::sleep(Duration::from_micros(200)) }
        }
        None
    }

    /// If events stopped while the tracker was at work, it may have protected pages since.
    pub fn open_if_stopped() {
        if !takes_events() {
            guard::open_all();
        }
    }
}
