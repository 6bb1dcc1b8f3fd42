//! Intercepts `_exit`, which runs no exit handler. The workers of Python's `multiprocessing` leave by it.

use super::{hold, served_process};
use crate::runtime::entry;
use crate::runtime::library::interpose;
use crate::runtime::lock;
use std::ffi::{c_int, c_void};
use std::sync::{Once, OnceLock};

type Exit = unsafe extern "C" fn(c_int) -> !;

static NEXT: OnceLock<Exit> = OnceLock::new();

/// Makes `_exit` wait for the reports. Call this once the watcher thread runs, which writes them.
pub(super) fn report_first() {
    static INSTALL: Once = Once::new();
    // SAFETY: the two functions and their stand-in have this type.
    let stand_in_for = |_: &str, next: *mut c_void| unsafe {
        let _ = NEXT.set(std::mem::transmute::<*mut c_void, Exit>(next));
        Some(exit as Exit as *mut c_void)
    };
    // SAFETY: as above.
    INSTALL.call_once(|| _ = unsafe { interpose(["_exit", "_Exit"], stand_in_for) });
}

unsafe extern "C" fn exit(code: c_int) -> ! {
    // In a signal handler the run has not come to its end, and a partial report may say so already.
    if served_process::is_current() && !lock::may_be_in_signal_handler() {
        entry::enter(hold::await_final_report);
    }
    // SAFETY: the function was stored before its stand-in was installed.
    unsafe { NEXT.wait()(code) }
}
