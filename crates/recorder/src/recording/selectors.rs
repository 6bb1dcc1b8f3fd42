//! Hears from the chain and the selectors which of them have held back kernels.

#![allow(unsafe_code)]

use kokkoscope_profile::{HeldBack, SelectorKind};
use std::ffi::{CStr, c_char};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static IS_ROUTED: AtomicBool = AtomicBool::new(false);
/// In the order of `SelectorKind::ALL`.
static HAS_HELD_BACK: [AtomicBool; SelectorKind::ALL.len()] =
    [const { AtomicBool::new(false) }; SelectorKind::ALL.len()];

/// Our own loader gets every kernel, and will tell of each selector that holds one back.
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

/// `sequence` is this library's place in the list of tools.
pub fn held_back(sequence: i32) -> HeldBack {
    let told =
        SelectorKind::ALL.into_iter().filter(|&selector| HAS_HELD_BACK[selector as usize].load(Relaxed));
    let is_behind_other = sequence > 0 && !IS_ROUTED.load(Relaxed);
    HeldBack(told.chain(is_behind_other.then_some(SelectorKind::Other)).collect())
}
