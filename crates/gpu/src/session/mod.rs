//! The process's use of CUPTI: attaching, its callbacks, and detaching between windows.
//!
//! A window ends when new work gets no more records. Once all buffers have come back, CUPTI can detach.
//!
//! Detaching and attaching hold back all launches and wait until the GPU is idle. That would never end if a kernel
//! waited for its host. So both happen only inside a global fence of the program, and detaching only where one
//! thread launches. Otherwise CUPTI stays attached between the windows.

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
use schedule::USUAL_SWITCH;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};
use teardown::Teardown;

#[repr(u32)]
#[derive(Clone, Copy, PartialEq)]
pub enum Flush {
    /// Only buffers whose work has finished.
    Finished,
    /// All buffers. Unfinished work counts as dropped.
    Forced,
    /// All buffers, once the GPU has finished.
    AfterWaiting,
}

/// How much of the run has records.
#[repr(u32)]
#[derive(Clone, Copy, PartialEq)]
pub enum Coverage {
    Whole,
    Windows,
    /// CUPTI has failed, and an unknown part of them is lost.
    Broken,
}

#[derive(Clone, Copy)]
enum Phase {
    /// Since then, or since it was last due.
    Open(Instant),
    /// Attached, and without records until then.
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
    /// A forked child must not call CUPTI.
    process: u32,
    started: Instant,
    /// With what the last detaching and attaching took. Held for every call that changes CUPTI's state.
    phase: Mutex<(Phase, Duration)>,
    clock_offset_ns: AtomicU64,
    is_open: AtomicBool,
    is_broken: AtomicBool,
    /// Whether `between_kernels` has anything to do.
    is_due: AtomicBool,
    /// Set at a global fence, for the exit of its driver call.
    may_detach: AtomicBool,
    teardown: Teardown,
    has_refused_to_detach: AtomicBool,
    calls: AtomicU32,
    pauses: AtomicU32,
    buffers_out: AtomicUsize,
    graphs: Mutex<Graphs>,
    has_several_launchers: AtomicBool,
    /// The one thread that has launched since the latest window opened, 0 or `SEVERAL`.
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
            phase: Mutex::new((Phase::Open(started), USUAL_SWITCH)),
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
        // SAFETY: the library stays loaded. Registered after the exit handlers of CUDA and CUPTI, this runs before them.
        unsafe { libc::atexit(before_cuda_shuts_down) };
        Ok(())
    }

    fn is_usable(&self) -> bool {
        !self.is_broken.load(Relaxed) && self.process == std::process::id()
    }

    fn give_up(&self, why: &str) {
        self.is_broken.store(true, Relaxed);
        [&self.is_open, &self.is_due, &self.may_detach].iter().for_each(|it| it.store(false, Relaxed));
        warnings::once(format!("device timing has stopped: CUPTI {why}; only the host's times are reported"));
    }

    pub fn flush(&self, how: Flush) -> Coverage {
        if self.is_usable()
            && let (Phase::Open(_) | Phase::Closed { .. }, _) = &*lock(&self.phase)
        {
            if how == Flush::AfterWaiting {
                Driver::loaded().map(|driver| (driver.synchronize)());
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
            lock(&session.phase).0 = Phase::Over;
        });
    }
}
