//! The kernels that Kokkos has begun and not ended, one for each thread.
//!
//! There is one table for a kernel to write to, so a kernel is watched only while it is alone.

use crate::names::Id;
use hashbrown::HashMap;
use kokkoscope_common::boundary::this_thread;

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

#[derive(Default)]
pub struct OpenKernels(HashMap<usize, Kernel>);

impl OpenKernels {
    pub fn begin(&mut self, kernel: Kernel) {
        self.0.values_mut().for_each(|it| it.had_company = true);
        self.0.insert(this_thread(), kernel);
    }

    pub fn own(&mut self) -> Option<&mut Kernel> {
        self.0.get_mut(&this_thread())
    }

    pub fn end(&mut self) -> Option<Kernel> {
        self.0.remove(&this_thread())
    }

    pub fn of_others(&self) -> impl Iterator<Item = &Kernel> {
        self.0.iter().filter(|(thread, _)| **thread != this_thread()).map(|(_, kernel)| kernel)
    }
}
