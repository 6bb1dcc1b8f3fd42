//! The one owner of the process's signals, snapshots and exit, however many of our libraries are loaded.
//!
//! Each library exports an owner, and all join that of the first one loaded. They are separate
//! builds of Rust, so the owner speaks C, and its symbol carries the version of these types.

#![allow(unsafe_code, missing_docs)]

mod hold;
mod members;
mod signals;
mod watcher;

pub use members::Notice;
pub use signals::FaultFilter;
pub(crate) use signals::name as signal_name;

use crate::entry::is_forked_child;
use crate::{lock, process};
use std::sync::{LazyLock, Once};

#[repr(C)]
pub struct Owner {
    /// Has `member` told of the process's fate. The others are the settings for partial reports,
    /// with 0 for no snapshots.
    pub(crate) join: extern "C" fn(member: extern "C" fn(Notice), catch_signals: bool, snapshot_ns: u64),
    /// Has every member report, since the process ends by `Notice::Exit` or `Notice::MpiAbort`.
    pub end: extern "C" fn(Notice),
    /// Has the filter see each SIGSEGV before any handler. False if that cannot be arranged.
    pub filter_faults: extern "C" fn(FaultFilter) -> bool,
}

pub static OWN: Owner = Owner { join, end, filter_faults: signals::filter_faults };

/// The owner of this process.
pub fn owner() -> &'static Owner {
    // SAFETY: `export_tool!` defines the symbol as a function of this type.
    static FIRST: LazyLock<&Owner> =
        LazyLock::new(|| unsafe { process::first_exported("kokkoscope_owner_v1") }.unwrap_or(&OWN));
    &FIRST
}

/// From now on, a signal that ends the process gets partial reports, as if the user had asked.
pub fn catch_signals() {
    extern "C" fn ignore(_: Notice) {}
    (owner().join)(ignore, true, 0);
}

/// Has every member write a partial report now.
pub fn snapshot() {
    if !is_forked_child() {
        members::notify(Notice::Snapshot);
        lock::WAITS_WITHOUT_LIMIT.set(false);
    }
}

extern "C" fn join(member: extern "C" fn(Notice), catch_signals: bool, snapshot_ns: u64) {
    extern "C" fn in_forked_child() {
        watcher::forget();
        members::notify(Notice::Stop);
    }
    static FORKS: Once = Once::new();
    static PARTIAL_REPORTS: Once = Once::new();
    members::add(member);
    // SAFETY: the handler only stores to atomics and changes protections.
    FORKS.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(in_forked_child)) });
    if catch_signals || snapshot_ns > 0 {
        PARTIAL_REPORTS.call_once(|| {
            if watcher::start(snapshot_ns) && catch_signals {
                signals::catch();
            }
        });
    }
}

extern "C" fn end(notice: Notice) {
    if !is_forked_child() {
        hold::wait_for_pending_signal();
        members::notify(notice);
        watcher::stop();
    }
}
