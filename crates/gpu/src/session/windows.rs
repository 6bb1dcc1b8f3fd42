//! Opens and closes the windows of sampled timing.
//!
//! Closing a window only turns off the records of new work. Earlier work still gets its records, so the session
//! then polls until CUPTI has handed back all buffers. The next window opens after that, once the pause is
//! over.

use super::{Session, State, schedule};
use crate::clients::{self, Notification};
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

const POLL: Duration = Duration::from_millis(1);

impl Session {
    /// Opens or closes a window if that is due. This happens only between kernels, so that a window has all the
    /// work of a kernel or none.
    #[inline]
    pub fn between_kernels(&self) {
        if self.is_due.load(Relaxed)
            && let Ok(mut locked) = self.state.try_lock()
        {
            let ((state, switch_time), now) = (&mut *locked, Instant::now());
            match *state {
                State::Open(since) if self.is_usable() => {
                    *state = self.close_if_worth_it(since, *switch_time, now)
                }
                State::Closed { until, next_poll } if now >= next_poll && self.is_usable() => {
                    *state = self.poll(until, now)
                }
                _ => {}
            }
        }
    }

    #[cold]
    fn close_if_worth_it(&self, since: Instant, switch_time: Duration, now: Instant) -> State {
        let pause = schedule::pause(self.pauses.load(Relaxed), now - self.started, now - since, switch_time);
        if let Some(pause) = pause.filter(|_| self.is_sampled) {
            self.pauses.fetch_add(1, Relaxed);
            clients::notify(Notification::WindowCloses);
            self.cupti.stop_records();
            self.is_open.store(false, Relaxed);
            return State::Closed { until: now + pause, next_poll: now };
        }
        // CUPTI may keep a buffer for each thread, and one that launches little never fills its own.
        if self.has_several_launchers.load(Relaxed) {
            (self.cupti.flush_all)(0);
        }
        self.is_due.store(false, Relaxed);
        State::Open(now)
    }

    /// Whether CUPTI has handed back all buffers.
    pub(super) fn is_drained(&self) -> bool {
        self.buffers_out.load(Relaxed) == 0
    }

    #[cold]
    fn poll(&self, until: Instant, now: Instant) -> State {
        if !self.is_drained() {
            (self.cupti.flush_all)(0);
        }
        if self.is_drained() && now >= until {
            return self.open_window();
        }
        State::Closed { until, next_poll: now + POLL }
    }

    /// Other threads go on launching, so records are turned on before the clients are told. Closing has the
    /// opposite order.
    fn open_window(&self) -> State {
        self.recent_launcher.store(0, Relaxed);
        self.may_detach.store(false, Relaxed);
        self.is_due.store(false, Relaxed);
        self.is_open.store(true, Relaxed);
        self.calls.store(0, Relaxed);
        match self.cupti.start_records() {
            Ok(()) => clients::notify(Notification::WindowOpens),
            Err(why) => self.give_up(&why),
        }
        State::Open(Instant::now())
    }
}
