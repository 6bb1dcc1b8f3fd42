//! The kernels that Kokkos has begun and not ended, one for each thread.
//!
//! There is only one table for a kernel to write to, so a kernel is watched only while it is alone.

use crate::tracker::Id;
use kokkoscope_common::{lock, runtime::this_thread};
use std::collections::BTreeMap;
use std::sync::Mutex;

/// The table on the GPU to which a watched kernel reports.
#[derive(Clone, Copy)]
pub struct ProbeTable {
    pub kernel: Id,
    pub address: usize,
}

#[derive(Clone, Copy, Default)]
pub struct Kernel {
    pub probe: Option<ProbeTable>,
    /// The kernel is known to leave all stale words alone.
    pub is_harmless: bool,
    /// At least one of its launches has run with the patch and the table.
    pub was_watched: bool,
    /// Another thread began a kernel meanwhile, so what was seen may be out of date.
    pub was_overlapped: bool,
}

static BY_THREAD: Mutex<BTreeMap<usize, Kernel>> = Mutex::new(BTreeMap::new());

pub fn begin(kernel: Kernel) {
    let mut open = lock(&BY_THREAD);
    for other in open.values_mut() {
        other.was_overlapped = true;
    }
    open.insert(this_thread(), kernel);
}

/// Runs `work` on this thread's kernel. Outside a kernel, it gets one that is not watched.
pub fn with_own<R>(work: impl FnOnce(&mut Kernel) -> R) -> R {
    work(lock(&BY_THREAD).get_mut(&this_thread()).unwrap_or(&mut Kernel::default()))
}

pub fn end() -> Kernel {
    lock(&BY_THREAD).remove(&this_thread()).unwrap_or_default()
}

fn any_of_another_thread(test: fn(&Kernel) -> bool) -> bool {
    lock(&BY_THREAD).iter().any(|(&thread, kernel)| thread != this_thread() && test(kernel))
}

pub fn is_alone() -> bool {
    !any_of_another_thread(|_| true)
}

/// Another thread's watched kernel may still write to our memory on the GPU.
pub fn watches_another_thread() -> bool {
    any_of_another_thread(|kernel| kernel.probe.is_some())
}
