//! The table through which patch.cu tells what one kernel has done to the views.

use super::compute_sanitizer;
use super::kernels::ProbeTable;
use super::memory::{DeviceMemory, Scratch};
use crate::tracker::{Id, ViewId};

/// The layout is that of `Entry` in patch.cu.
#[repr(C)]
#[derive(Clone, Copy)]
struct Entry {
    start: usize,
    end: usize,
    stale: usize,
    stale_read: u64,
    was_written: u64,
}

const NO_READ: u64 = u64::MAX;

pub struct ProbedView<'a> {
    pub id: ViewId,
    pub memory: &'a DeviceMemory,
    /// A byte for each word, with a bit for each of its bytes that is stale. A write clears the byte.
    pub stale_bytes: Option<&'a Scratch>,
}

/// What a watched kernel has done to one view.
pub struct KernelAccesses {
    pub id: ViewId,
    /// The lowest stale word that was read, and the value that it had.
    pub stale_read: Option<(usize, u32)>,
    pub was_written: bool,
}

#[derive(Default)]
pub struct Probe {
    on_device: Option<Scratch>,
    /// The views of the running kernel, in the order of the table.
    views: Vec<ViewId>,
}

fn entry(start: usize, end: usize, stale: usize) -> Entry {
    Entry { start, end, stale, stale_read: NO_READ, was_written: 0 }
}

impl Probe {
    /// Has this thread's launches watched until `finish`, unless the table cannot be uploaded.
    pub fn start(&mut self, kernel: Id, mut views: Vec<ProbedView<'_>>) {
        views.sort_by_key(|view| view.memory.0.start);
        let entries = views
            .iter()
            .map(|it| entry(it.memory.0.start, it.memory.0.end, it.stale_bytes.map_or(0, |it| it.0.0.start)));
        let table = Vec::from_iter([entry(0, views.len(), 0)].into_iter().chain(entries));
        let bytes = size_of_val(table.as_slice());
        if self.on_device.as_ref().is_none_or(|it| it.0.bytes() < bytes) {
            self.on_device = Scratch::new(bytes.next_power_of_two());
        }
        let Some(on_device) = &self.on_device else { return };
        if !on_device.write(&table) {
            return;
        }
        self.views = views.iter().map(|view| view.id).collect();
        compute_sanitizer::begin_kernel(Some(ProbeTable { kernel, address: on_device.0.0.start }));
    }

    /// Reads the table after the kernel has ended. Returns `None` if the kernel was not watched.
    pub fn finish(&mut self) -> Option<Vec<KernelAccesses>> {
        if !compute_sanitizer::end_kernel() {
            return None;
        }
        let views = std::mem::take(&mut self.views);
        let mut table = vec![entry(0, 0, 0); views.len()];
        if views.is_empty() || !self.on_device.as_ref()?.0.read(1, &mut table) {
            return None;
        }
        let accesses = |(id, Entry { stale_read, was_written, .. })| KernelAccesses {
            id,
            stale_read: (stale_read != NO_READ).then_some(((stale_read >> 32) as usize, stale_read as u32)),
            was_written: was_written != 0,
        };
        Some(views.into_iter().zip(table).map(accesses).collect())
    }
}
