//! What the backend in `fake-gpu/` tells the guard.

use std::ffi::c_int;
use std::sync::OnceLock;

/// What the backend writes before the header of each allocation.
const OWN_PAGES_MARK: [u8; 8] = *b"OwnPages";

/// One for each Kokkos in the process.
static ASK_ACTIVITY: [OnceLock<extern "C" fn() -> c_int>; 8] = [const { OnceLock::new() }; 8];

/// What a thread is to the fake GPU.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Activity {
    Host,
    Kernel,
    /// It reaches all memory.
    CopyEngine,
}

/// `None` without a fake GPU.
pub fn activity() -> Option<Activity> {
    let of = |ask: &extern "C" fn() -> c_int| match ask() {
        0 => Activity::Host,
        1 => Activity::Kernel,
        _ => Activity::CopyEngine,
    };
    ASK_ACTIVITY.iter().map_while(OnceLock::get).map(of).max()
}

/// # Safety
/// The bytes before the header are mapped.
pub(super) unsafe fn has_allocated(header: usize) -> bool {
    // SAFETY: as promised.
    activity().is_some() && unsafe { (header as *const [u8; 8]).sub(1).read() } == OWN_PAGES_MARK
}

pub fn attach(ask: extern "C" fn() -> c_int) {
    ASK_ACTIVITY.iter().any(|slot| slot.set(ask).is_ok());
}
