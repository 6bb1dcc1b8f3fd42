//! Detaches CUPTI between two windows, since its callbacks slow each launch even while records are off.
//!
//! Detaching and attaching hold back all launches and wait until the GPU is idle. That wait would never end if
//! a kernel waited for its host. So both happen only inside a global fence, where the program waits for the GPU
//! anyway.
//!
//! CUPTI stays attached if the loop has no global fence (Kokkos 3.4 reports none), if several threads launch
//! work, or if a graph forbids detaching. Once CUPTI has detached, the next window has to wait for a global
//! fence.

use super::{Phase, Session};
use kokkoscope_common::runtime::this_thread;
use kokkoscope_common::{lock, warnings};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

impl Session {
    /// The program is about to wait for all its work on the GPU.
    pub fn at_global_fence(&self) {
        if self.is_open.load(Relaxed) || !self.is_usable() {
            return;
        }
        let Ok(mut state) = self.phase.try_lock() else { return };
        let ((phase, switch), now) = (&mut *state, Instant::now());
        match *phase {
            Phase::Closed { until, .. } if now < until && !self.has_refused_to_detach.load(Relaxed) => {
                self.may_detach.store(self.is_drained(), Relaxed)
            }
            Phase::Detaching { until } => *phase = self.after_teardown(until, now).unwrap_or(*phase),
            _ => {}
        }
        if let Phase::Detached { until } = *phase
            && now >= until
        {
            self.attach(|| Ok(())).unwrap_or_else(|why| self.give_up(&why));
            (*phase, *switch) = (Phase::Closed { until, next_poll: now }, *switch + now.elapsed());
        }
    }

    fn after_teardown(&self, until: Instant, now: Instant) -> Option<Phase> {
        let Err(status) = self.teardown.outcome()? else { return Some(Phase::Detached { until }) };
        let status = self.cupti.name_of(status);
        warnings::once(format!("CUPTI refused to detach ({status}), so sampling saves less time"));
        self.has_refused_to_detach.store(true, Relaxed);
        Some(Phase::Closed { until, next_poll: now })
    }

    #[cold]
    pub(super) fn detach(&self) {
        self.may_detach.store(false, Relaxed);
        if let Ok(mut state) = self.phase.try_lock()
            && let (Phase::Closed { until, .. }, _) = *state
            && self.recent_launcher.load(Relaxed) == this_thread()
            && !lock(&self.graphs).forbid_detaching()
        {
            let start = Instant::now();
            self.teardown.lead(&self.cupti);
            *state = (Phase::Detaching { until }, start.elapsed());
        }
    }
}
