//! The kernels that Kokkos has begun and not ended, one for each thread.
//!
//! There is one table for a kernel to write to, so a kernel is watched only while it is alone.

use crate::names::Id;
use kokkoscope_common::{lock, runtime::this_thread};
use std::collections::BTreeMap;
use std::sync::Mutex;

#[derive(Clone, Copy)]
pub struct Watch {
    pub kernel: Id,
    /// Its address on the device.
    pub table: usize,
}

#[derive(Clone, Copy, Default)]
pub struct Kernel {
    pub watch: Option<Watch>,
    /// It is known to leave all stale words alone.
    pub is_harmless: bool,
    pub was_seen: bool,
    /// Another thread began one meanwhile, so what was seen may be out of date.
    pub had_company: bool,
}

static BY_THREAD: Mutex<BTreeMap<usize, Kernel>> = Mutex::new(BTreeMap::new());

pub fn begin(kernel: Kernel) {
    let mut open = lock(&BY_THREAD);
    open.values_mut().for_each(|it| it.had_company = true);
    open.insert(this_thread(), kernel);
}

/// Outside a kernel, `work` gets one that is not watched.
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

/// Its kernel may still write to our memory on the GPU.
pub fn watches_another_thread() -> bool {
    any_of_another_thread(|kernel| kernel.watch.is_some())
}
