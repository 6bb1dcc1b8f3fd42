//! The process that the owner serves. A child shares or copies its memory, and must not act for it.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

static PROCESS: AtomicU32 = AtomicU32::new(0);

pub(super) fn set_to_current() {
    PROCESS.store(std::process::id(), SeqCst);
}

pub(super) fn is_current() -> bool {
    PROCESS.load(SeqCst) == std::process::id()
}
