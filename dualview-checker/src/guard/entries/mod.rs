//! The ways into the guard that are not Kokkos's events: faults and intercepted calls.

#![allow(unsafe_code)]

mod calls;
mod faults;
mod functions;
mod interrupt;

pub use interrupt::unprotect_if_events_stopped;

use super::Guard;
use crate::shared::{Shared, State};
use std::sync::Arc;

#[cold]
pub fn start(shared: &Arc<Shared<Guard>>) {
    interrupt::register(shared);
    if install() {
        shared.start_guard(Guard::default());
    }
}

/// Stops the guard where a protected page could harm the program. Call it after each event.
pub fn stop_if_unsafe(shared: &Shared<Guard>) {
    // Unlike `fake_device.hpp`, the fake GPU does not promise a view pages of its own.
    if shared.reporter.unchecked.why().is_some() || !install() {
        shared.with_state(|State { tracker, guard }| {
            if let Some(guard) = guard.take() {
                guard.stop(tracker);
            }
        });
    }
}

/// Intercepts the calls of newly loaded libraries. Returns false if faults would not reach the guard.
fn install() -> bool {
    calls::intercept_in_new_libraries();
    faults::install_filter()
}
