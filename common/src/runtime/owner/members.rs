//! The libraries that have joined the owner.

use std::ffi::c_int;
use std::sync::OnceLock;

/// What the owner tells each library.
#[repr(C, u32)]
#[derive(Clone, Copy, PartialEq)]
pub enum Notice {
    Snapshot,
    Signal(c_int),
    Exit,
    MpiAbort,
    /// The process ends by `_exit`, and so drops what it has buffered for stdout.
    QuickExit,
    /// This is a forked child. The notice comes inside `fork`.
    Fork,
    /// Take no more events: a crash handler is about to run.
    Stop,
}

/// A signal handler reads this list, so it has no lock.
static MEMBERS: [OnceLock<extern "C" fn(Notice)>; 256] = [const { OnceLock::new() }; 256];

pub(super) fn add(member: extern "C" fn(Notice)) {
    for slot in &MEMBERS {
        if slot.set(member).is_ok() {
            break;
        }
    }
}

/// The last member to join is notified first, as at finalize.
pub(super) fn notify(notice: Notice) {
    for member in MEMBERS.iter().rev().filter_map(OnceLock::get) {
        member(notice);
    }
}
