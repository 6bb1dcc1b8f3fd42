//! Makes a run with errors fail, once the application has finished as it would have.

#![allow(unsafe_code)]

use kokkoscope_common::Setting;
use kokkoscope_common::runtime::is_forked_child;
use std::ffi::{c_int, c_void};

pub const EXIT_CODE: Setting = Setting::new(
    "KOKKOSCOPE_DUALVIEW_EXIT_CODE",
    "0 to 255",
    "Exit with this code, in place of 0, if an error was found (default: 66 under the sanitizer or `kokkoscope run`, else 0).",
);

/// What a program exits with, in place of 0, when the sanitizer has found an error.
pub fn of_sanitizer() -> u8 {
    EXIT_CODE.number(0..=255).unwrap_or(66)
}

unsafe extern "C" {
    fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
}

/// At `exit`, `choose` gets the program's status and returns the one that the process ends with.
pub fn choose_at_exit<Choose: FnOnce(c_int) -> c_int + 'static>(choose: Choose) {
    extern "C" fn at_exit<Choose: FnOnce(c_int) -> c_int>(status: c_int, choose: *mut c_void) {
        // SAFETY: the pointer is the box below, and a handler runs once.
        let chosen = unsafe { Box::from_raw(choose.cast::<Choose>()) }(status);
        if chosen != status {
            // SAFETY: glibc, whose `on_exit` this is, lets a handler call `exit`. That call goes on with
            // the remaining handlers, flushes the streams and uses the last code.
            unsafe { libc::exit(chosen) };
        }
    }
    // SAFETY: the library is never unloaded, so the handler stays valid.
    unsafe { on_exit(at_exit::<Choose>, Box::into_raw(Box::new(choose)).cast()) };
}

pub fn replace_success_with(code: u8) {
    choose_at_exit(move |status| if status == 0 && !is_forked_child() { code.into() } else { status });
}
