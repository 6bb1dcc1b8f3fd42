//! The C functions through which our loader says which selectors have held back kernels.

#![allow(unsafe_code)]

use kokkoscope_profile::{HeldBack, SelectorKind};
use std::ffi::{CStr, c_char};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static IS_ROUTED: AtomicBool = AtomicBool::new(false);
/// The flags are in the order of `SelectorKind::ALL`.
static HAS_HELD_BACK: [AtomicBool; SelectorKind::ALL.len()] =
    [const { AtomicBool::new(false) }; SelectorKind::ALL.len()];

/// The loader calls this to say that it gets every kernel, and will report each selector that holds one back.
#[unsafe(no_mangle)]
extern "C" fn kokkoscope_routed_v1() {
    IS_ROUTED.store(true, Relaxed);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn kokkoscope_held_back_v1(kind: *const c_char) {
    // SAFETY: the loader passes a C string.
    let selector = SelectorKind::named(unsafe { CStr::from_ptr(kind) }.to_bytes());
    HAS_HELD_BACK[selector as usize].store(true, Relaxed);
}

/// `sequence` is this library's position in the list of tools. Behind a tool that is not our loader, any kernel
/// may have been held back.
pub fn held_back(sequence: i32) -> HeldBack {
    let reported =
        SelectorKind::ALL.into_iter().filter(|&selector| HAS_HELD_BACK[selector as usize].load(Relaxed));
    let is_behind_other = sequence > 0 && !IS_ROUTED.load(Relaxed);
    HeldBack(reported.chain(is_behind_other.then_some(SelectorKind::Other)).collect())
}
