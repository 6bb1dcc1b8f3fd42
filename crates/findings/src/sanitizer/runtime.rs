//! A tool's calls of the sanitizer's runtime, which is linked into a program on the fake GPU.

#![allow(unsafe_code)]

use crate::Format;
use kokkoscope_common::Occasion;
use kokkoscope_common::runtime::with_loaded;
use std::ffi::{c_int, c_void};

/// Returns whether the sanitizer checks this process. If so, the sanitizer prints the findings, sets the exit status
/// and writes the file of this format, and the caller has nothing to do.
pub fn hand_over(format: Format) -> bool {
    type Report = extern "C" fn(c_int) -> bool;
    let number = match format {
        Format::Sanitizer => 0,
        Format::DualView => 1,
    };
    for report in in_every_library("kokkoscope_sanitizer_report_v1") {
        // SAFETY: the version in the function's name fixes its type.
        if unsafe { std::mem::transmute::<*mut c_void, Report>(report) }(number) {
            return true;
        }
    }
    false
}

/// Tells the sanitizer when Kokkos finalizes, since only a tool gets that event.
pub fn pass_on_report(occasion: Occasion) {
    if occasion == Occasion::Finalize {
        for finalized in in_every_library("kokkoscope_sanitizer_finalized_v1") {
            // SAFETY: the version in the function's name fixes its type.
            unsafe { std::mem::transmute::<*mut c_void, extern "C" fn()>(finalized)() };
        }
    }
}

/// Asks the program's runtime to count traffic instead of checking, and returns whether it does.
pub fn start_traffic() -> bool {
    for start in in_every_library("kokkoscope_traffic_start_v1") {
        // SAFETY: the version in the function's name fixes its type.
        if unsafe { std::mem::transmute::<*mut c_void, extern "C" fn() -> bool>(start) }() {
            return true;
        }
    }
    false
}

/// Takes bytes from another library, which has a heap of its own. The first argument is the caller's.
pub type Receive = unsafe extern "C" fn(*mut c_void, *const u8, usize);

/// What the program has counted so far, as a profile file.
pub fn take_traffic() -> Vec<u8> {
    type Give = unsafe extern "C" fn(Receive, *mut c_void);
    unsafe extern "C" fn receive(file: *mut c_void, bytes: *const u8, length: usize) {
        // SAFETY: the runtime passes the vector back, with that many bytes.
        unsafe { *file.cast::<Vec<u8>>() = std::slice::from_raw_parts(bytes, length).into() };
    }
    let mut file = Vec::new();
    for give in in_every_library("kokkoscope_traffic_profile_v1") {
        // SAFETY: the version in the function's name fixes its type.
        unsafe { std::mem::transmute::<*mut c_void, Give>(give)(receive, (&raw mut file).cast()) };
    }
    file
}

/// A tool's own copy of the sanitizer may be loaded beside the program's.
fn in_every_library(function: &str) -> Vec<*mut c_void> {
    let mut found = Vec::new();
    with_loaded(|all| found.extend(all.iter().filter_map(|it| it.function(function))));
    found
}
