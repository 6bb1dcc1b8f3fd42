//! What all threads share, and the lock around it.

use crate::report::Reporter;
use crate::tracker::{Names, Tracker};
use kokkoscope_common::lock;
use kokkoscope_common::runtime::this_thread;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, TryLockResult};

/// `G` is the guard. Its fault handler takes this lock, so naming its type here would make a circle.
pub struct Shared<G> {
    /// A thread that needs `names` too locks this first.
    state: Mutex<State<G>>,
    /// The thread that is working on the state, or 0.
    holder: AtomicUsize,
    pub names: Mutex<Names>,
    has_started_guard: AtomicBool,
    pub reporter: Reporter,
}

pub struct State<G> {
    pub tracker: Tracker,
    pub guard: Option<Box<G>>,
}

impl<G> Shared<G> {
    pub fn new(tracker: Tracker, reporter: Reporter) -> Self {
        let (holder, names, has_started_guard) = Default::default();
        Self { state: Mutex::new(State { tracker, guard: None }), holder, names, has_started_guard, reporter }
    }

    pub fn start_guard(&self, guard: G) {
        self.with_state(|state| state.guard = Some(Box::new(guard)));
        self.has_started_guard.store(true, Relaxed);
    }

    /// This test spares the lock for events that only the guard needs. The guard may have stopped since.
    #[inline(always)]
    pub fn has_started_guard(&self) -> bool {
        self.has_started_guard.load(Relaxed)
    }

    #[inline(always)]
    pub fn with_state<R>(&self, work: impl FnOnce(&mut State<G>) -> R) -> R {
        self.work_on(&mut lock(&self.state), work)
    }

    /// Runs `work` only if there is a guard.
    #[inline(always)]
    pub fn with_guard(&self, work: impl FnOnce(&mut G, &mut Tracker)) {
        if self.has_started_guard() {
            self.with_state(|State { tracker, guard }| {
                if let Some(guard) = guard {
                    work(guard, tracker);
                }
            });
        }
    }

    pub fn try_lock(&self) -> TryLockResult<MutexGuard<'_, State<G>>> {
        self.state.try_lock()
    }

    pub fn holder(&self) -> usize {
        self.holder.load(Relaxed)
    }

    /// Runs `work` on the locked state, and saves a new error or warning that it has found.
    #[inline(always)]
    pub fn work_on<R>(&self, state: &mut State<G>, work: impl FnOnce(&mut State<G>) -> R) -> R {
        self.holder.store(this_thread(), Relaxed);
        let result = work(state);
        if let Some(finding) = state.tracker.unsaved.take() {
            self.reporter.save_at_once(finding, &state.tracker, &self.names, state.guard.is_some());
        }
        self.holder.store(0, Relaxed);
        result
    }
}
