//! Shares CUPTI, which serves one client in a process, among all our libraries.
//!
//! Each library exports a hub, and all use the hub of the first one loaded. The libraries are separate builds
//! of Rust, so the interface is C. The hub's symbol has a version, which must rise with any change to the
//! layout of a type that it passes.

#![allow(unsafe_code)]

use crate::clients::{self, Client};
use crate::session::{Coverage, Flush, Session};
use kokkoscope_common::process;
use kokkoscope_common::runtime::enter;
use std::ffi::{CStr, CString, c_char};
use std::ptr::null;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

#[repr(C)]
pub struct Hub {
    /// Returns null, or the reason why there is no device timing.
    subscribe: extern "C" fn(&'static Client, wants_sampling: bool) -> *const c_char,
    pub between_kernels: extern "C" fn(),
    pub at_global_fence: extern "C" fn(),
    pub flush: extern "C" fn(Flush) -> Coverage,
    /// Returns true to the first caller, who then tells the user of a failure.
    pub claim_notice: extern "C" fn() -> bool,
}

static OWN_HUB: Hub = Hub { subscribe, between_kernels, at_global_fence, flush, claim_notice };

#[unsafe(no_mangle)]
extern "C" fn kokkoscope_gpu_hub_v3() -> &'static Hub {
    &OWN_HUB
}

impl Hub {
    pub fn of_process() -> &'static Self {
        // SAFETY: the symbol's name fixes its type.
        unsafe { process::first_exported("kokkoscope_gpu_hub_v3") }.unwrap_or(&OWN_HUB)
    }

    /// The error continues the sentence "CUPTI ...".
    pub fn add(&self, client: Client, wants_sampling: bool) -> Result<(), String> {
        match (self.subscribe)(Box::leak(Box::new(client)), wants_sampling) {
            error if error.is_null() => Ok(()),
            // SAFETY: the hub keeps its error for good.
            error => Err(unsafe { CStr::from_ptr(error) }.to_string_lossy().into_owned()),
        }
    }
}

extern "C" fn subscribe(client: &'static Client, wants_sampling: bool) -> *const c_char {
    static STARTED: OnceLock<Result<(), CString>> = OnceLock::new();
    let start = || Session::start(wants_sampling).map_err(|error| CString::new(error).unwrap_or_default());
    match STARTED.get_or_init(start) {
        Err(error) => error.as_ptr(),
        Ok(()) if clients::add(client) => null(),
        Ok(()) => c"already serves 8 tools".as_ptr(),
    }
}

extern "C" fn between_kernels() {
    if let Some(session) = Session::running() {
        enter(|| session.between_kernels());
    }
}

extern "C" fn at_global_fence() {
    if let Some(session) = Session::running() {
        enter(|| session.at_global_fence());
    }
}

extern "C" fn flush(how: Flush) -> Coverage {
    enter(|| Session::running().map(|session| session.flush(how))).unwrap_or(Coverage::Broken)
}

extern "C" fn claim_notice() -> bool {
    static CLAIMED: AtomicBool = AtomicBool::new(false);
    !CLAIMED.swap(true, Relaxed)
}
