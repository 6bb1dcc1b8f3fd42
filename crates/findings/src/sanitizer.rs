//! How a tool leaves its work to the sanitizer, and how it notices a program that should have one.

use crate::Format;
use kokkoscope_common::runtime::with_loaded;
use kokkoscope_common::{Backend, DeviceId, Event, Occasion};
use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The memory space of the fake GPU, and of `kokkoscope/fake_device.hpp`.
pub const FAKE_DEVICE: &[u8] = b"KokkoscopeFakeDevice";

pub(crate) const NOT_CHECKED: &str = "the program runs on the fake GPU, but the sanitizer does not check it; rebuild it with \
    this version's `kokkoscope cmake` or `fake-kokkos`, without -DKOKKOSCOPE_SANITIZE=OFF or another sanitizer, \
    and run it without KOKKOSCOPE_SANITIZE=0 and without the tool traffic";

/// Whether the sanitizer checks this process. If so, it prints the findings, sets the exit status
/// and writes the file of this format, and the caller has nothing to do.
#[allow(unsafe_code)]
pub fn hand_over(format: Format) -> bool {
    type Report = extern "C" fn(c_int) -> bool;
    let number = match format {
        Format::Sanitizer => 0,
        Format::DualView => 1,
    };
    let mut reports = in_every_library("kokkoscope_sanitizer_report_v1").into_iter();
    // SAFETY: the version in the function's name fixes its type.
    reports.any(|report| unsafe { std::mem::transmute::<*mut c_void, Report>(report) }(number))
}

/// Tells the sanitizer when Kokkos finalizes, which only a tool hears of.
#[allow(unsafe_code)]
pub fn pass_on_report(occasion: Occasion) {
    if occasion == Occasion::Finalize {
        for finalized in in_every_library("kokkoscope_sanitizer_finalized_v1") {
            // SAFETY: the version in the function's name fixes its type.
            unsafe { std::mem::transmute::<*mut c_void, extern "C" fn()>(finalized)() };
        }
    }
}

/// Whether the program's runtime now counts its traffic, in the place of its checks.
#[allow(unsafe_code)]
pub fn start_traffic() -> bool {
    let mut starts = in_every_library("kokkoscope_traffic_start_v1").into_iter();
    // SAFETY: the version in the function's name fixes its type.
    starts.any(|start| unsafe { std::mem::transmute::<*mut c_void, extern "C" fn() -> bool>(start) }())
}

/// Takes bytes from another library, which has a heap of its own. The first argument is the caller's.
pub type Receive = unsafe extern "C" fn(*mut c_void, *const u8, usize);

/// What the program has counted so far, as a profile file.
#[allow(unsafe_code)]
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

/// Learns from the events that a program runs on the fake GPU. Use it where [`hand_over`] has failed.
#[derive(Default)]
pub struct Unchecked {
    has_unknown_backend: AtomicBool,
    /// This alone proves nothing, since the header's fake device has the same space under a host backend.
    has_fake_device: AtomicBool,
}

impl Unchecked {
    /// It needs the groups `kernels`, `fences` and `memory`.
    #[inline(always)]
    pub fn see(&self, event: Event<'_>) {
        match event {
            Event::BeginKernel(kernel) => self.see_device(kernel.device),
            Event::BeginFence(fence) => self.see_device(fence.device),
            Event::Allocate(view) if view.space.is_named(FAKE_DEVICE) => {
                self.has_fake_device.store(true, Relaxed)
            }
            _ => {}
        }
    }

    #[inline(always)]
    fn see_device(&self, device: DeviceId) {
        if matches!(device.backend(), Backend::Unknown(_)) {
            self.has_unknown_backend.store(true, Relaxed);
        }
    }

    /// What to tell the user, if the program runs on the fake GPU.
    pub fn why(&self) -> Option<&'static str> {
        (self.has_unknown_backend.load(Relaxed) && self.has_fake_device.load(Relaxed)).then_some(NOT_CHECKED)
    }
}
