//! Loads the tools of a list and passes Kokkos's events on to them.
//!
//! The chain and the selectors are this crate behind [`export_loader!`]. The first of them in a list
//! loads everything to its right and routes every event. A later selector loads nothing: it is only
//! asked about each kernel.

#![allow(unsafe_code, reason = "passing C calls on is all that this crate does")]
#![allow(clippy::missing_safety_doc, reason = "every call takes what Kokkos's header documents")]

mod export;
mod hooks;
mod list;
mod open_ids;
mod route;
mod router;
mod selector;
mod tuning;

pub use selector::Selector;
#[doc(hidden)]
pub use {
    export::Loader,
    kokkoscope_common as common,
    selector::{FRAME_TYPES, Role, Verdicts},
};

use kokkoscope_common::runtime::is_forked_child;
use std::sync::{Mutex, MutexGuard};

/// `None` in a forked child, if a thread that the child does not have held the lock.
fn lock<T>(mutex: &Mutex<T>) -> Option<MutexGuard<'_, T>> {
    mutex.try_lock().ok().or_else(|| (!is_forked_child()).then(|| kokkoscope_common::lock(mutex)))
}
