//! Loads the tools of a list and passes Kokkos's events on to them.
//!
//! The chain and the gates are this crate behind [`export_loader!`]. The first of them in a list
//! loads everything to its right and routes every event. A later gate loads nothing: it is only
//! asked about each kernel.

#![allow(unsafe_code, reason = "passing C calls on is all that this crate does")]
#![allow(clippy::missing_safety_doc, reason = "every call takes what Kokkos's header documents")]

mod export;
mod gate;
mod hooks;
mod list;
mod open_ids;
mod route;
mod router;
mod tuning;

pub use gate::Gate;
#[doc(hidden)]
pub use {
    export::Loader,
    gate::{FRAME_TYPES, Role, Verdicts},
    kokkoscope_common as common,
};

use kokkoscope_common::boundary::is_forked_child;
use std::sync::{Mutex, MutexGuard};

/// `None` in a forked child, if a thread that the child does not have held the lock.
fn lock<T>(mutex: &Mutex<T>) -> Option<MutexGuard<'_, T>> {
    mutex.try_lock().ok().or_else(|| (!is_forked_child()).then(|| kokkoscope_common::lock(mutex)))
}
