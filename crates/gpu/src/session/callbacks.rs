//! CUPTI's callbacks for the driver's calls. They run on the program's threads, at the entry and the exit of
//! each launch, copy, allocation and wait, so they must be quick.

use super::Session;
use super::schedule::CALLS_PER_WINDOW;
use crate::clients::{self, Notification};
use crate::cuda::cupti::{DriverCall, FatalError, Role, STATE};
use kokkoscope_common::lock;
use kokkoscope_common::runtime::{enter, this_thread};
use std::ffi::c_void;
use std::sync::atomic::Ordering::Relaxed;

/// Stands for more than one thread in `recent_launcher`.
const SEVERAL: usize = usize::MAX;

impl Session {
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
        clients::notify(Notification::Launch(correlation));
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
    unsafe fn on_driver_call(&self, role: Role, call: &DriverCall) {
        if self.is_sampled
            && !matches!(role, Role::Launch | Role::Copy | Role::Allocation | Role::Synchronize)
        {
            // SAFETY: the caller has promised this.
            enter(|| unsafe { lock(&self.graphs).on_driver_call(role, call) });
        }
        let (is_entry, is_open) = (call.is_entry(), self.is_open.load(Relaxed));
        if !is_entry && self.teardown.is_requested() {
            enter(|| self.teardown.join(&self.cupti));
            return;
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
            Role::Allocation if is_open => clients::notify(if is_entry {
                Notification::AllocationBegins
            } else {
                Notification::AllocationEnds
            }),
            _ => {}
        }
    }
}

pub unsafe extern "C" fn on_callback(_: *mut c_void, domain: u32, id: u32, data: *const c_void) {
    let Some(session) = Session::running() else { return };
    if domain == STATE {
        // SAFETY: only this callback of the domain is on. CUPTI detaches by itself after it.
        let status = unsafe { (*data.cast::<FatalError>()).status };
        enter(|| session.give_up(&format!("reported a fatal error ({})", session.cupti.name_of(status))));
    } else if let Some(&Some(role)) = session.roles.get(id as usize) {
        // SAFETY: all other callbacks are those of driver calls.
        unsafe { session.on_driver_call(role, &*data.cast()) };
    }
}
