//! The one owner of the process's signals, snapshots and exit, however many of our libraries are loaded.
//!
//! Each library exports an owner, and all join that of the first one loaded. The libraries are separate
//! builds of Rust, so the owner speaks C, and its symbol carries the version of these types.

#![allow(unsafe_code, missing_docs)]

mod action;
mod fatal;
mod hold;
mod members;
mod quick_exit;
mod served_process;
mod signals;
mod stand_ins;
mod watcher;

pub(crate) use fatal::name as signal_name;
pub use members::Notice;
pub use signals::FaultFilter;

use crate::runtime::entry::{self, is_forked_child};
use crate::runtime::library::loads_and_unloads;
use crate::runtime::{lock, process};
use std::sync::{LazyLock, Once, OnceLock, mpsc};
use std::time::Duration;

const LINKER_TIMEOUT: Duration = Duration::from_secs(5);

#[repr(C)]
pub struct Owner {
    /// Registers `member` to get each [`Notice`]. The other arguments are the settings for partial
    /// reports, with 0 for no snapshots.
    pub(crate) join: extern "C" fn(member: extern "C" fn(Notice), catch_signals: bool, snapshot_ns: u64),
    /// Makes every member report, when the process ends by `Notice::Exit` or `Notice::MpiAbort`.
    pub end: extern "C" fn(Notice),
    /// Passes each SIGSEGV to the filter before any handler. Returns false if that cannot be arranged.
    pub filter_faults: extern "C" fn(FaultFilter) -> bool,
    /// Serves this forked child from now on. Returns false if no tool can run in it.
    pub(crate) follow_fork: extern "C" fn() -> bool,
}

pub static OWN: Owner = Owner { join, end, filter_faults, follow_fork };

/// Whether to catch signals, and the time between snapshots.
static PARTIAL_REPORTS: OnceLock<(bool, u64)> = OnceLock::new();

/// The owner of this process.
pub fn owner() -> &'static Owner {
    // SAFETY: `export_tool!` defines the symbol as a function of this type.
    static FIRST: LazyLock<&Owner> =
        LazyLock::new(|| unsafe { process::first_exported("kokkoscope_owner_v2") }.unwrap_or(&OWN));
    &FIRST
}

/// From now on, a signal that ends the process gets partial reports, as if the user had asked.
pub fn catch_signals() {
    extern "C" fn ignore(_: Notice) {}
    (owner().join)(ignore, true, 0);
}

/// Makes every member write a partial report now.
pub fn snapshot() {
    if !is_forked_child() || served_process::is_current() {
        members::notify(Notice::Snapshot);
        lock::WAITS_WITHOUT_LIMIT.set(false);
    }
}

extern "C" fn join(member: extern "C" fn(Notice), catch_signals: bool, snapshot_ns: u64) {
    extern "C" fn in_forked_child() {
        watcher::forget();
        hold::forget();
        members::notify(Notice::Fork);
    }
    static FIRST_MEMBER: Once = Once::new();
    members::add(member);
    FIRST_MEMBER.call_once(|| {
        served_process::set_to_current();
        // SAFETY: the handler only stores to atomics and changes protections.
        unsafe { libc::pthread_atfork(None, None, Some(in_forked_child)) };
    });
    if (catch_signals || snapshot_ns > 0) && PARTIAL_REPORTS.set((catch_signals, snapshot_ns)).is_ok() {
        start_watcher();
    }
}

fn start_watcher() {
    let (catch_signals, snapshot_ns) = PARTIAL_REPORTS.get().copied().unwrap_or_default();
    if watcher::start(snapshot_ns) {
        quick_exit::report_first();
        // A handler that the application could see would change what it does.
        if catch_signals && stand_ins::install() {
            signals::catch();
        }
    }
}

extern "C" fn filter_faults(filter: FaultFilter) -> bool {
    stand_ins::install();
    signals::filter_faults(filter)
}

extern "C" fn follow_fork() -> bool {
    if !served_process::is_current() && is_linker_free() {
        served_process::set_to_current();
        start_watcher();
    }
    served_process::is_current()
}

/// A thread that was listing the libraries during the fork holds the dynamic linker's lock for good.
/// Only a wait can tell, so a spare thread does the waiting.
fn is_linker_free() -> bool {
    let (sender, receiver) = mpsc::channel();
    entry::spawn_without_signals("kokkoscope", move || _ = sender.send(loads_and_unloads())).is_ok()
        && receiver.recv_timeout(LINKER_TIMEOUT).is_ok()
}

extern "C" fn end(notice: Notice) {
    if served_process::is_current() {
        hold::wait_for_pending_signal();
        members::notify(notice);
        watcher::stop();
    }
}
