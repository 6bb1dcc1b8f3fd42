//! The ways into the checker that are not Kokkos's events: faults and intercepted calls.

#![allow(unsafe_code)]

mod calls;
mod faults;

use crate::shared::Shared;

#[cold]
pub fn start_guard(shared: &Shared) {
    if stay_in_front() {
        shared.start_guard();
    }
}

/// Covers new libraries. False if faults would not reach the guard.
pub fn stay_in_front() -> bool {
    calls::cover_new_libraries();
    faults::sees_faults_first()
}
