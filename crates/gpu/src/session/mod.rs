//! The process's one session with CUPTI.
//!
//! Full timing attaches once and records everything, which adds over a microsecond to each launch. Sampled
//! timing avoids most of that cost by recording only in *windows*, whose times `schedule` chooses:
//!
//! ```text
//! Open <-> Closed -> Detaching -> Detached -> Closed
//! ```
//!
//! `windows` moves between the first two states, and `detach` through the others. `callbacks` and `buffers` are
//! what CUPTI calls. No thread of ours drives the session: the program's threads do, and they only try the
//! lock, so that none waits for another.

#![allow(unsafe_code)]

mod buffers;
mod callbacks;
mod detach;
mod graphs;
mod schedule;
mod teardown;
mod windows;

use crate::cuda::cupti::{Cupti, Role};
use crate::cuda::driver::Driver;
use graphs::Graphs;
use kokkoscope_common::runtime::enter;
use kokkoscope_common::{lock, warnings};
use schedule::USUAL_SWITCH_TIME;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};
use teardown::Teardown;

#[repr(u32)]
#[derive(Clone, Copy, PartialEq)]
pub enum Flush {
    /// Flushes only the buffers whose work has finished.
    Finished,
    /// Flushes all buffers. Unfinished work counts as dropped.
    Forced,
    /// Flushes all buffers, once the GPU has finished.
    AfterWaiting,
}

/// How much of the run has records.
#[repr(u32)]
#[derive(Clone, Copy, PartialEq)]
pub enum Coverage {
    Whole,
    Windows,
    /// CUPTI has failed, and an unknown part of the records is lost.
    Broken,
}

#[derive(Clone, Copy)]
enum State {
    /// Work gets records. The time is when the window opened, or when closing it was last considered.
    Open(Instant),
    /// CUPTI is attached, and new work gets no records before `until`.
    Closed {
        until: Instant,
        next_poll: Instant,
    },
    /// Other threads may still be inside `cuptiFinalize`.
    Detaching {
        until: Instant,
    },
    Detached {
        until: Instant,
    },
    /// CUDA is shutting down.
    Over,
}

pub struct Session {
    cupti: Cupti,
    roles: Vec<Option<Role>>,
    is_sampled: bool,
    /// The id of the process that attached, since a forked child must not call CUPTI.
    process: u32,
    started: Instant,
    /// The state, and the time that the last detaching and attaching took. This lock is held for every call
    /// that changes CUPTI's state.
    state: Mutex<(State, Duration)>,
    clock_offset_ns: AtomicU64,
    /// Whether the state is `Open`, for the callbacks, which take no lock.
    is_open: AtomicBool,
    is_broken: AtomicBool,
    /// Whether `between_kernels` has anything to do.
    is_due: AtomicBool,
    /// A global fence sets this, so that the exit of its driver call detaches.
    may_detach: AtomicBool,
    teardown: Teardown,
    has_refused_to_detach: AtomicBool,
    /// Counts the driver calls that give the GPU work, up to `CALLS_PER_WINDOW`.
    calls: AtomicU32,
    pauses: AtomicU32,
    /// How many buffers CUPTI holds.
    buffers_out: AtomicUsize,
    graphs: Mutex<Graphs>,
    has_several_launchers: AtomicBool,
    /// The one thread that has launched since the latest window opened. It is 0 if none has, and `SEVERAL` if
    /// more have.
    recent_launcher: AtomicUsize,
}

static SESSION: OnceLock<Session> = OnceLock::new();

impl Session {
    /// Call once. The error continues the sentence "CUPTI ...".
    pub fn start(wants_sampling: bool) -> Result<(), String> {
        let (cupti, started) = (Cupti::load()?, Instant::now());
        let session = SESSION.get_or_init(|| Self {
            roles: cupti.roles(),
            is_sampled: wants_sampling && cupti.can_detach(),
            cupti,
            process: std::process::id(),
            started,
            state: Mutex::new((State::Open(started), USUAL_SWITCH_TIME)),
            clock_offset_ns: 0.into(),
            is_open: true.into(),
            is_broken: false.into(),
            is_due: false.into(),
            may_detach: false.into(),
            teardown: Teardown::default(),
            has_refused_to_detach: false.into(),
            calls: 0.into(),
            pauses: 0.into(),
            buffers_out: 0.into(),
            graphs: Mutex::default(),
            has_several_launchers: false.into(),
            recent_launcher: 0.into(),
        });
        session.attach(|| session.cupti.start_records())?;
        if wants_sampling && !session.is_sampled {
            warnings::once("CUPTI before CUDA 12.6 cannot detach safely, so all of the run is timed");
        }
        Ok(())
    }

    pub fn running() -> Option<&'static Self> {
        SESSION.get()
    }

    fn attach(&self, then: impl FnOnce() -> Result<(), String>) -> Result<(), String> {
        self.cupti.attach(
            &self.roles,
            callbacks::on_callback,
            buffers::on_needed,
            buffers::on_filled,
            then,
        )?;
        self.clock_offset_ns.store(self.cupti.clock_offset_ns(), Relaxed);
        // SAFETY: the library stays loaded. Registered after the exit handlers of CUDA and CUPTI, this runs before
        // them.
        unsafe { libc::atexit(before_cuda_shuts_down) };
        Ok(())
    }

    fn is_usable(&self) -> bool {
        !self.is_broken.load(Relaxed) && self.process == std::process::id()
    }

    fn give_up(&self, why: &str) {
        self.is_broken.store(true, Relaxed);
        for flag in [&self.is_open, &self.is_due, &self.may_detach] {
            flag.store(false, Relaxed);
        }
        warnings::once(format!("device timing has stopped: CUPTI {why}; only the host's times are reported"));
    }

    pub fn flush(&self, how: Flush) -> Coverage {
        if self.is_usable()
            && let (State::Open(_) | State::Closed { .. }, _) = &*lock(&self.state)
        {
            if how == Flush::AfterWaiting
                && let Some(driver) = Driver::loaded()
            {
                (driver.synchronize)();
            }
            (self.cupti.flush_all)((how != Flush::Finished).into());
        }
        match (self.is_broken.load(Relaxed), self.is_sampled) {
            (true, _) => Coverage::Broken,
            (_, true) => Coverage::Windows,
            _ => Coverage::Whole,
        }
    }
}

extern "C" fn before_cuda_shuts_down() {
    if let Some(session) = Session::running().filter(|session| session.is_usable()) {
        enter(|| {
            session.flush(Flush::Forced);
            lock(&session.state).0 = State::Over;
        });
    }
}
