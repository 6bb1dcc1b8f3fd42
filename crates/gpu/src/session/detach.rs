//! Detaches CUPTI between two windows, since its callbacks slow each launch even while records are off.
//!
//! Detaching and attaching hold back all launches and wait until the GPU is idle. That wait would never end if
//! a kernel waited for its host. So both happen only inside a global fence, where the program waits for the GPU
//! anyway.
//!
//! CUPTI stays attached if the loop has no global fence (Kokkos 3.4 reports none), if several threads launch
//! work, or if a graph forbids detaching. Once CUPTI has detached, the next window has to wait for a global
//! fence.

use super::{Session, State};
use kokkoscope_common::runtime::this_thread;
use kokkoscope_common::{lock, warnings};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

impl Session {
    /// The program is about to wait for all its work on the GPU. This prepares to detach, or attaches again
    /// once the pause is over.
    pub fn at_global_fence(&self) {
        if self.is_open.load(Relaxed) || !self.is_usable() {
            return;
        }
        let Ok(mut locked) = self.state.try_lock() else { return };
        let ((state, switch_time), now) = (&mut *locked, Instant::now());
        match *state {
            State::Closed { until, .. } if now < until && !self.has_refused_to_detach.load(Relaxed) => {
                self.may_detach.store(self.is_drained(), Relaxed)
            }
            State::Detaching { until } => *state = self.after_teardown(until, now).unwrap_or(*state),
            _ => {}
        }
        if let State::Detached { until } = *state
            && now >= until
        {
            if let Err(why) = self.attach(|| Ok(())) {
                self.give_up(&why);
            }
            (*state, *switch_time) = (State::Closed { until, next_poll: now }, *switch_time + now.elapsed());
        }
    }

    /// Returns the next state, or `None` while a thread is still inside `cuptiFinalize`.
    fn after_teardown(&self, until: Instant, now: Instant) -> Option<State> {
        let Err(status) = self.teardown.outcome()? else { return Some(State::Detached { until }) };
        let status = self.cupti.name_of(status);
        warnings::once(format!("CUPTI refused to detach ({status}), so sampling saves less time"));
        self.has_refused_to_detach.store(true, Relaxed);
        Some(State::Closed { until, next_poll: now })
    }

    /// Call at the exit of the driver call of a global fence, when the GPU is idle.
    #[cold]
    pub(super) fn detach(&self) {
        self.may_detach.store(false, Relaxed);
        if let Ok(mut locked) = self.state.try_lock()
            && let (State::Closed { until, .. }, _) = *locked
            && self.recent_launcher.load(Relaxed) == this_thread()
            && !lock(&self.graphs).forbid_detaching()
        {
            let start = Instant::now();
            self.teardown.start(&self.cupti);
            *locked = (State::Detaching { until }, start.elapsed());
        }
    }
}
