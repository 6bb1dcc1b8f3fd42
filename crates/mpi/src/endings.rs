//! Intercepts the two calls with which an application ends MPI. Fortran's bindings call the `PMPI_` forms.

#![allow(unsafe_code)]

use crate::library::{Handle, function};
use kokkoscope_common::runtime::{Notice, enter, owner};
use kokkoscope_common::settings;
use kokkoscope_relink::with_loaded;
use std::ffi::{c_int, c_void};
use std::sync::OnceLock;

/// Whether the user has asked for reports of a run that has not come to its end.
pub fn wants_partial_reports() -> bool {
    settings::CATCH_SIGNALS.is_on() || settings::SNAPSHOT_SECONDS.raw().is_some()
}

/// Makes every tool report when the application calls `MPI_Abort`, after which no exit handler runs.
pub fn report_at_abort() {
    type Abort = extern "C" fn(Handle, c_int) -> c_int;
    const NAMES: [&str; 2] = ["MPI_Abort", "PMPI_Abort"];
    extern "C" fn abort<const NAME: usize>(communicator: Handle, code: c_int) -> c_int {
        enter(|| (owner().end)(Notice::MpiAbort));
        // SAFETY: the standard gives it this signature.
        unsafe { function::<Abort>(NAMES[NAME]) }.map_or(0, |real| real(communicator, code))
    }
    let ours: [Abort; 2] = [abort::<0>, abort::<1>];
    // SAFETY: any symbol has an address.
    let can_pass_on = NAMES.map(|name| unsafe { function::<*mut c_void>(name) }.is_some());
    let target = |name: &str, _, _| {
        let at = NAMES.iter().position(|it| *it == name)?;
        can_pass_on[at].then_some(ours[at] as *mut c_void)
    };
    with_loaded(|all| {
        for library in all {
            // SAFETY: ours have the signature of the standard.
            unsafe { library.redirect(target) };
        }
    });
}

/// Runs `work` when the application calls `MPI_Finalize`, on the thread that does. Call this once.
pub fn before_finalize(work: fn()) {
    type Finalize = extern "C" fn() -> c_int;
    const NAMES: [&str; 2] = ["MPI_Finalize", "PMPI_Finalize"];
    static WORK: OnceLock<fn()> = OnceLock::new();
    /// The stand-ins of the tool that came before this one.
    static EARLIER: [OnceLock<Finalize>; 2] = [const { OnceLock::new() }; 2];
    extern "C" fn finalize<const NAME: usize>() -> c_int {
        if let Some(work) = WORK.get() {
            enter(work);
        }
        // SAFETY: the standard gives it this signature.
        EARLIER[NAME].get().copied().or_else(|| unsafe { function(NAMES[NAME]) }).map_or(0, |next| next())
    }
    let _ = WORK.set(work);
    let ours: [Finalize; 2] = [finalize::<0>, finalize::<1>];
    with_loaded(|all| {
        let target = |name: &str, _, now: *mut c_void| {
            let at = NAMES.iter().position(|it| *it == name)?;
            let is_in_a_tool = all.iter().any(|it| it.contains(now) && it.is_a_tool());
            if is_in_a_tool && now != ours[at] as *mut c_void {
                // SAFETY: that tool has put the same function there.
                let _ = EARLIER[at].set(unsafe { std::mem::transmute::<*mut c_void, Finalize>(now) });
            }
            Some(ours[at] as *mut c_void)
        };
        for library in all {
            // SAFETY: ours have the signature of the standard.
            unsafe { library.redirect(target) };
        }
    });
}
