//! The process's use of CUPTI: attaching, its callbacks, and detaching between windows.
//!
//! A window ends in three steps, none of which waits for the GPU. New work gets no records. Later,
//! all buffers have come back. Then the threads call `cuptiFinalize`, each at the exit of a driver call.

#![allow(unsafe_code)]

mod buffers;
mod teardown;

use crate::clients::{self, News};
use crate::cupti::{Cupti, DriverCall, FatalError, Role, STATE};
use crate::driver::Driver;
use crate::graphs::Graphs;
use crate::schedule::{self, CALLS_PER_WINDOW, USUAL_SWITCH};
use kokkoscope_common::boundary::{enter, is_being_captured, this_thread};
use kokkoscope_common::{Backend, lock, warnings};
use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};
use teardown::Teardown;

const POLL: Duration = Duration::from_millis(1);
/// A window that has found no moment to detach by then is followed by the next.
const PATIENCE: Duration = Duration::from_secs(2);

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
    Closing {
        since: Instant,
        next_poll: Instant,
        pause: Duration,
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
    may_detach: AtomicBool,
    teardown: Teardown,
    has_refused_to_detach: AtomicBool,
    calls: AtomicU32,
    pauses: AtomicU32,
    buffers_out: AtomicUsize,
    graphs: Mutex<Graphs>,
    /// The correlation id of the latest launch, until its record has come.
    unanswered: AtomicU32,
    first_launcher: AtomicUsize,
    has_several_launchers: AtomicBool,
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
            unanswered: 0.into(),
            first_launcher: 0.into(),
            has_several_launchers: false.into(),
        });
        session.attach()?;
        if wants_sampling && !session.is_sampled {
            warnings::once("CUPTI before CUDA 12.6 cannot detach safely, so all of the run is timed");
        }
        Ok(())
    }

    pub fn running() -> Option<&'static Self> {
        SESSION.get()
    }

    fn attach(&self) -> Result<(), String> {
        self.cupti.attach(&self.roles, on_callback, buffers::on_needed, buffers::on_filled)?;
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
            && let (Phase::Open(_) | Phase::Closing { .. }, _) = &*lock(&self.phase)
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

    /// Windows open and close only here, so that each has all the work of a kernel or none.
    #[inline]
    pub fn between_kernels(&self) {
        if self.is_due.load(Relaxed)
            && let Ok(mut state) = self.phase.try_lock()
        {
            let ((phase, switch), now) = (&mut *state, Instant::now());
            match *phase {
                Phase::Closing { next_poll: at, .. } | Phase::Detached { until: at } if now < at => {}
                _ if self.is_usable() => *phase = self.next_phase(*phase, switch, now),
                _ => {}
            }
        }
    }

    #[cold]
    fn next_phase(&self, phase: Phase, switch: &mut Duration, now: Instant) -> Phase {
        match phase {
            Phase::Open(since) => {
                let pause =
                    schedule::pause(self.pauses.load(Relaxed), now - self.started, now - since, *switch);
                if let Some(pause) = pause.filter(|_| self.is_sampled) {
                    self.pauses.fetch_add(1, Relaxed);
                    clients::tell(News::WindowCloses);
                    let latest = self.unanswered.load(Relaxed);
                    self.cupti.stop_records();
                    self.is_open.store(false, Relaxed);
                    // A launch by another thread since then may have no record.
                    let _ =
                        self.unanswered.fetch_update(Relaxed, Relaxed, |now| (now != latest).then_some(0));
                    return Phase::Closing { since: now, next_poll: now, pause };
                }
                // CUPTI may keep a buffer for each thread, and one that launches little never fills its own.
                if self.has_several_launchers.load(Relaxed) {
                    (self.cupti.flush_all)(0);
                }
                self.is_due.store(false, Relaxed);
                Phase::Open(now)
            }
            Phase::Closing { since, pause, .. } => {
                (self.cupti.flush_all)(0);
                let is_drained = self.buffers_out.load(Relaxed) == 0;
                if is_drained && now - since > PATIENCE.max(pause) {
                    if lock(&self.graphs).forbid_detaching() {
                        warnings::once(
                            "CUPTI cannot detach while the program keeps a CUDA graph, or uses graphs on another thread, \
                             so sampling saves less time",
                        );
                    }
                    return self.open_window(|| self.cupti.start_records());
                }
                // A launch without a record was captured, perhaps by a capture that began before the window.
                let is_ready = is_drained && self.unanswered.load(Relaxed) == 0;
                self.may_detach.store(is_ready && !self.has_refused_to_detach.load(Relaxed), Relaxed);
                Phase::Closing { since, next_poll: now + POLL, pause }
            }
            Phase::Detaching { until } => match self.teardown.outcome() {
                None => phase,
                Some(Ok(())) => Phase::Detached { until },
                Some(Err(status)) => {
                    let status = self.cupti.name_of(status);
                    warnings::once(format!(
                        "CUPTI refused to detach ({status}), so sampling saves less time"
                    ));
                    self.has_refused_to_detach.store(true, Relaxed);
                    Phase::Closing { since: now, next_poll: now, pause: until.saturating_duration_since(now) }
                }
            },
            Phase::Detached { .. } if is_being_captured(Backend::Cuda) => {
                Phase::Detached { until: now + POLL }
            }
            Phase::Detached { .. } => {
                let phase = self.open_window(|| self.attach());
                *switch += now.elapsed();
                phase
            }
            Phase::Over => phase,
        }
    }

    /// Other threads go on launching, so records begin before the clients' window and end after it.
    fn open_window(&self, start_records: impl FnOnce() -> Result<(), String>) -> Phase {
        self.may_detach.store(false, Relaxed);
        self.is_due.store(false, Relaxed);
        self.is_open.store(true, Relaxed);
        self.calls.store(0, Relaxed);
        match start_records() {
            Ok(()) => clients::tell(News::WindowOpens),
            Err(why) => self.give_up(&why),
        }
        Phase::Open(Instant::now())
    }

    #[cold]
    fn detach(&self) {
        if let Ok(mut state) = self.phase.try_lock()
            && let (Phase::Closing { since, pause, .. }, _) = *state
            && !is_being_captured(Backend::Cuda)
            && !lock(&self.graphs).forbid_detaching()
        {
            let start = Instant::now();
            self.may_detach.store(false, Relaxed);
            self.teardown.lead(&self.cupti);
            *state = (Phase::Detaching { until: since + pause }, start.elapsed());
        }
    }

    #[inline]
    fn work_begins(&self, role: Role, correlation: u32) {
        clients::tell(News::Launch(correlation));
        if role != Role::Copy {
            self.unanswered.store(correlation, Relaxed);
        }
        // Threads may lose a count between them, which is cheaper than a locked addition.
        let calls = self.calls.load(Relaxed) + 1;
        self.calls.store(calls % CALLS_PER_WINDOW, Relaxed);
        if calls == CALLS_PER_WINDOW {
            self.is_due.store(true, Relaxed);
        }
        if self.first_launcher.load(Relaxed) != this_thread() {
            let is_first = self.first_launcher.compare_exchange(0, this_thread(), Relaxed, Relaxed).is_ok();
            self.has_several_launchers.fetch_or(!is_first, Relaxed);
        }
    }

    /// # Safety
    /// `call` is CUPTI's, and has this role.
    #[inline]
    unsafe fn follow(&self, role: Role, call: &DriverCall) {
        if self.is_sampled && !matches!(role, Role::Launch | Role::Copy | Role::Allocation) {
            // SAFETY: as promised.
            enter(|| unsafe { lock(&self.graphs).follow(role, call) });
        }
        let (is_entry, is_open) = (call.site == 0, self.is_open.load(Relaxed));
        if !is_entry && self.teardown.is_requested() {
            return enter(|| self.teardown.follow(&self.cupti));
        }
        match role {
            Role::Launch | Role::LaunchGraph | Role::Copy if is_entry && is_open => {
                self.work_begins(role, call.correlation)
            }
            Role::Launch | Role::Copy | Role::DestroyGraph if !is_entry && self.may_detach.load(Relaxed) => {
                enter(|| self.detach())
            }
            Role::Allocation if is_open => {
                clients::tell(if is_entry { News::AllocationBegins } else { News::AllocationEnds })
            }
            Role::EndCapture if !is_entry => self.unanswered.store(0, Relaxed),
            _ => {}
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

unsafe extern "C" fn on_callback(_: *mut c_void, domain: u32, id: u32, data: *const c_void) {
    let Some(session) = Session::running() else { return };
    if domain == STATE {
        // SAFETY: only this callback of the domain is on. CUPTI detaches by itself after it.
        let status = unsafe { (*data.cast::<FatalError>()).status };
        enter(|| session.give_up(&format!("reported a fatal error ({})", session.cupti.name_of(status))));
    } else if let Some(&Some(role)) = session.roles.get(id as usize) {
        // SAFETY: all other callbacks are those of driver calls.
        unsafe { session.follow(role, &*data.cast()) };
    }
}
