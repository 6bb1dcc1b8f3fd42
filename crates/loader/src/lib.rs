//! Loads the tools of a list and passes Kokkos's calls on to them, with their C arguments as they are.
//!
//! The chain and the gates are this crate behind [`export_loader!`]. The first of them in a list
//! loads everything to its right and routes every event. A later gate loads nothing: it is only
//! asked about each kernel.

#![allow(unsafe_code, reason = "passing C calls on is all that this crate does")]
#![allow(clippy::missing_safety_doc, reason = "every call takes what Kokkos's header documents")]

mod events;
mod export;
mod kernels;
mod library;
mod list;
mod open_ids;
mod own_symbols;
mod router;
mod tuning;

#[doc(hidden)]
pub use {
    export::{Loader, Role, Verdicts},
    kernels::FRAME_TYPES,
    kokkoscope_common as common,
};

use kokkoscope_common::boundary::is_forked_child;
use kokkoscope_common::{FrameType, Label, Tool};
use std::sync::{Mutex, MutexGuard, TryLockError};

/// A tool that decides which kernels reach the libraries to its right.
pub trait Gate: Tool {
    /// Whether this launch goes on.
    fn admits(&self, kind: FrameType, label: Label<'_>) -> bool;

    /// Whether to fence around admitted kernels even if no tool behind the gate asks for it.
    fn fences_admitted(&self) -> bool {
        false
    }
}

/// `None` in a forked child, if a thread that the child does not have held the lock.
fn lock<T>(mutex: &Mutex<T>) -> Option<MutexGuard<'_, T>> {
    match mutex.try_lock() {
        Ok(guard) => Some(guard),
        Err(TryLockError::WouldBlock) if is_forked_child() => None,
        Err(_) => mutex.lock().ok(),
    }
}
