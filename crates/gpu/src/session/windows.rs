//! Opens and closes the windows of sampled timing.
//!
//! Closing a window only turns off the records of new work. Earlier work still gets its records, so the session
//! then polls until CUPTI has handed back all buffers. The next window opens after that, once the pause is
//! over.

use super::{Phase, Session, schedule};
use crate::clients::{self, News};
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

const POLL: Duration = Duration::from_millis(1);

impl Session {
    /// Windows open and close only here, so that each has all the work of a kernel or none.
    #[inline]
    pub fn between_kernels(&self) {
        if self.is_due.load(Relaxed)
            && let Ok(mut state) = self.phase.try_lock()
        {
            let ((phase, switch), now) = (&mut *state, Instant::now());
            match *phase {
                Phase::Open(since) if self.is_usable() => {
                    *phase = self.close_if_worth_it(since, *switch, now)
                }
                Phase::Closed { until, next_poll } if now >= next_poll && self.is_usable() => {
                    *phase = self.poll(until, now)
                }
                _ => {}
            }
        }
    }

    #[cold]
    fn close_if_worth_it(&self, since: Instant, switch: Duration, now: Instant) -> Phase {
        let pause = schedule::pause(self.pauses.load(Relaxed), now - self.started, now - since, switch);
        if let Some(pause) = pause.filter(|_| self.is_sampled) {
            self.pauses.fetch_add(1, Relaxed);
            clients::tell(News::WindowCloses);
            self.cupti.stop_records();
            self.is_open.store(false, Relaxed);
            return Phase::Closed { until: now + pause, next_poll: now };
        }
        // CUPTI may keep a buffer for each thread, and one that launches little never fills its own.
        if self.has_several_launchers.load(Relaxed) {
            (self.cupti.flush_all)(0);
        }
        self.is_due.store(false, Relaxed);
        Phase::Open(now)
    }

    pub(super) fn is_drained(&self) -> bool {
        self.buffers_out.load(Relaxed) == 0
    }

    #[cold]
    fn poll(&self, until: Instant, now: Instant) -> Phase {
        if !self.is_drained() {
            (self.cupti.flush_all)(0);
        }
        if self.is_drained() && now >= until {
            return self.open_window();
        }
        Phase::Closed { until, next_poll: now + POLL }
    }

    /// Other threads go on launching, so records begin before the clients' window and end after it.
    fn open_window(&self) -> Phase {
        self.recent_launcher.store(0, Relaxed);
        self.may_detach.store(false, Relaxed);
        self.is_due.store(false, Relaxed);
        self.is_open.store(true, Relaxed);
        self.calls.store(0, Relaxed);
        match self.cupti.start_records() {
            Ok(()) => clients::tell(News::WindowOpens),
            Err(why) => self.give_up(&why),
        }
        Phase::Open(Instant::now())
    }
}
