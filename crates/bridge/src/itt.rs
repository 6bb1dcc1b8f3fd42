//! Intel's ITT calls. Their static part loads the collector that VTune names in a variable.

#![allow(unsafe_code)]

use ittapi_sys as sys;
use std::ffi::CStr;
use std::ptr::null_mut;

/// A value of this type exists only while a collector is loaded. The collector may lack some calls.
pub struct Itt(());

/// ITT never frees a domain.
pub struct Domain(*mut sys::__itt_domain);

// SAFETY: ITT lets any thread use a domain.
unsafe impl Send for Domain {}
// SAFETY: as above.
unsafe impl Sync for Domain {}

/// The pointers are set once, by the first call that needs the collector.
macro_rules! call {
    ($pointer:ident($($argument:expr),*)) => {
        // SAFETY: each call has the arguments that ittnotify.h declares.
        unsafe { { sys::$pointer }.map(|function| function($($argument),*)) }
    };
}

impl Itt {
    pub fn attach() -> Result<Self, String> {
        let Some(path) = std::env::var_os("INTEL_LIBITTNOTIFY64").filter(|path| !path.is_empty()) else {
            return Err("VTune is not attached: start the program under `vtune -collect`".into());
        };
        call!(__itt_event_create_ptr__3_0(c"Kokkos".as_ptr(), 6));
        // SAFETY: that call has set the pointers.
        let takes_frames = unsafe { sys::__itt_frame_begin_v3_ptr__3_0 }.is_some();
        let problem =
            || format!("INTEL_LIBITTNOTIFY64 names {}, which does not start as a collector", path.display());
        takes_frames.then_some(Self(())).ok_or_else(problem)
    }

    pub fn domain(&self, name: &CStr) -> Domain {
        let domain = call!(__itt_domain_create_ptr__3_0(name.as_ptr())).unwrap_or(null_mut());
        // SAFETY: it is ITT's domain or null. The flag turns on its frames.
        if let Some(domain) = unsafe { domain.as_mut() } {
            domain.flags = 1;
        }
        Domain(domain)
    }

    pub fn begin_frame(&self, Domain(domain): &Domain) {
        if !domain.is_null() {
            call!(__itt_frame_begin_v3_ptr__3_0(*domain, null_mut()));
        }
    }

    pub fn end_frame(&self, Domain(domain): &Domain) {
        if !domain.is_null() {
            call!(__itt_frame_end_v3_ptr__3_0(*domain, null_mut()));
        }
    }

    pub fn mark(&self, name: &CStr) {
        let event = call!(__itt_event_create_ptr__3_0(name.as_ptr(), name.count_bytes() as _));
        event.map(|event| call!(__itt_event_start_ptr__3_0(event)));
    }

    pub fn pause(&self) {
        call!(__itt_pause_ptr__3_0());
    }

    pub fn resume(&self) {
        call!(__itt_resume_ptr__3_0());
    }

    pub fn detach(&self) {
        call!(__itt_detach_ptr__3_0());
    }
}
