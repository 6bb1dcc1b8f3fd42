//! Hears from the chain and the gates which of them have held back kernels.

#![allow(unsafe_code)]

use kokkoscope_profile::{HeldBack, KernelGate};
use std::ffi::{CStr, c_char};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static IS_ROUTED: AtomicBool = AtomicBool::new(false);
/// In the order of `KernelGate::ALL`.
static HAS_HELD_BACK: [AtomicBool; KernelGate::ALL.len()] =
    [const { AtomicBool::new(false) }; KernelGate::ALL.len()];

/// Our own loader gets every kernel, and will tell of each gate that holds one back.
#[unsafe(no_mangle)]
extern "C" fn kokkoscope_routed_v1() {
    IS_ROUTED.store(true, Relaxed);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn kokkoscope_held_back_v1(kind: *const c_char) {
    // SAFETY: the loader passes a C string.
    let gate = KernelGate::named(unsafe { CStr::from_ptr(kind) }.to_bytes());
    HAS_HELD_BACK[gate as usize].store(true, Relaxed);
}

/// `sequence` is this library's place in the list of tools.
pub fn held_back(sequence: i32) -> HeldBack {
    let told = KernelGate::ALL.into_iter().filter(|&gate| HAS_HELD_BACK[gate as usize].load(Relaxed));
    let is_behind_other = sequence > 0 && !IS_ROUTED.load(Relaxed);
    HeldBack(told.chain(is_behind_other.then_some(KernelGate::Other)).collect())
}
