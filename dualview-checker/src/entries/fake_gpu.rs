//! The one exported function by which the backend in `fake-gpu/` finds the checker.

use crate::guard::fake_gpu;
use crate::shared::running;
use kokkoscope_common::boundary::enter;
use std::ffi::{CStr, c_char, c_int};

#[unsafe(no_mangle)]
extern "C" fn kokkoscope_attach_fake_gpu_v1(
    ask: extern "C" fn() -> c_int,
) -> unsafe extern "C" fn(*const c_char) {
    fake_gpu::attach(ask);
    used_on_wrong_side
}

/// The backend aborts after this.
unsafe extern "C" fn used_on_wrong_side(label: *const c_char) {
    // SAFETY: the backend passes a C string.
    let label = unsafe { CStr::from_ptr(label) }.to_bytes();
    enter(|| running()?.interrupt(|tracker| tracker.find_wrong_side(label, None)));
}
