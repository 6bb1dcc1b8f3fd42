//! The process that the owner serves. A child shares or copies its memory, and must not act for it.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

static PROCESS: AtomicU32 = AtomicU32::new(0);

pub(super) fn move_to_this_process() {
    PROCESS.store(std::process::id(), SeqCst);
}

pub(super) fn is_this_process() -> bool {
    PROCESS.load(SeqCst) == std::process::id()
}
