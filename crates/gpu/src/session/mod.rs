//! The process's use of CUPTI: attaching, its callbacks, and detaching between windows.
//!
//! A window ends when new work gets no more records. Once all buffers have come back, CUPTI can detach.
//!
//! Detaching and attaching hold back all launches and wait until the GPU is idle. That would never end if a kernel
//! waited for its host. So both happen only inside a global fence of the program, and detaching only where one
//! thread launches. Otherwise CUPTI stays attached between the windows.

#![allow(unsafe_code)]

mod buffers;
mod teardown;

use crate::clients::{self, News};
use crate::cupti::{Cupti, DriverCall, FatalError, Role, STATE};
use crate::driver::Driver;
use crate::graphs::Graphs;
use crate::schedule::{self, CALLS_PER_WINDOW, USUAL_SWITCH};
use kokkoscope_common::runtime::{enter, this_thread};
use kokkoscope_common::{lock, warnings};
use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};
use teardown::Teardown;

const POLL: Duration = Duration::from_millis(1);
const SEVERAL: usize = usize::MAX;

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
        self.cupti.attach(&self.roles, on_callback, buffers::on_needed, buffers::on_filled, then)?;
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

    fn is_drained(&self) -> bool {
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

    #[cold]
    fn detach(&self) {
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

    #[inline]
    fn note_launcher(&self) {
        if ![this_thread(), SEVERAL].contains(&self.recent_launcher.load(Relaxed))
            && self.recent_launcher.compare_exchange(0, this_thread(), Relaxed, Relaxed).is_err()
        {
            self.recent_launcher.store(SEVERAL, Relaxed);
            self.has_several_launchers.store(true, Relaxed);
        }
    }

    #[inline]
    fn work_begins(&self, correlation: u32) {
        clients::tell(News::Launch(correlation));
        // Threads may lose a count between them, which is cheaper than a locked addition.
        let calls = self.calls.load(Relaxed) + 1;
        self.calls.store(calls % CALLS_PER_WINDOW, Relaxed);
        if calls == CALLS_PER_WINDOW {
            self.is_due.store(true, Relaxed);
        }
    }

    /// # Safety
    /// `call` is CUPTI's, and has this role.
    #[inline]
    unsafe fn follow(&self, role: Role, call: &DriverCall) {
        if self.is_sampled
            && !matches!(role, Role::Launch | Role::Copy | Role::Allocation | Role::Synchronize)
        {
            // SAFETY: as promised.
            enter(|| unsafe { lock(&self.graphs).follow(role, call) });
        }
        let (is_entry, is_open) = (call.site == 0, self.is_open.load(Relaxed));
        if !is_entry && self.teardown.is_requested() {
            return enter(|| self.teardown.follow(&self.cupti));
        }
        match role {
            Role::Launch | Role::LaunchGraph | Role::Copy if is_entry => {
                self.note_launcher();
                if is_open {
                    self.work_begins(call.correlation);
                }
            }
            Role::Synchronize if !is_entry && self.may_detach.load(Relaxed) => {
                // SAFETY: the call returns a status.
                let has_waited = unsafe { *call.result } == 0;
                if has_waited {
                    enter(|| self.detach());
                }
            }
            Role::Allocation if is_open => {
                clients::tell(if is_entry { News::AllocationBegins } else { News::AllocationEnds })
            }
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
