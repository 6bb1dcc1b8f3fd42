//! The table through which patch.cu tells what one kernel has done to the views.

use super::kernels::Watch;
use super::memory::{DeviceMemory, Scratch};
use super::sanitizer;
use crate::names::Id;
use crate::state::ViewId;

/// As in patch.cu.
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

pub struct Watched<'a> {
    pub id: ViewId,
    pub memory: &'a DeviceMemory,
    /// A byte for each word, with a bit for each of its bytes that is stale. A write clears it.
    pub stale: Option<&'a Scratch>,
}

pub struct Seen {
    pub id: ViewId,
    /// The word, and the value that it had.
    pub stale_read: Option<(usize, u32)>,
    pub was_written: bool,
}

#[derive(Default)]
pub struct Probe {
    on_device: Option<Scratch>,
    /// Those of the running kernel, in the order of the table.
    views: Vec<ViewId>,
}

fn entry(start: usize, end: usize, stale: usize) -> Entry {
    Entry { start, end, stale, stale_read: NO_READ, was_written: 0 }
}

impl Probe {
    /// This thread's launches are watched until `finish`.
    pub fn start(&mut self, kernel: Id, mut views: Vec<Watched<'_>>) -> Option<()> {
        views.sort_by_key(|view| view.memory.0.start);
        let entries = views
            .iter()
            .map(|it| entry(it.memory.0.start, it.memory.0.end, it.stale.map_or(0, |it| it.0.0.start)));
        let table = Vec::from_iter([entry(0, views.len(), 0)].into_iter().chain(entries));
        let bytes = size_of_val(table.as_slice());
        if self.on_device.as_ref().is_none_or(|it| it.0.bytes() < bytes) {
            self.on_device = Scratch::new(bytes.next_power_of_two());
        }
        let on_device = self.on_device.as_ref()?;
        on_device.write(&table)?;
        self.views = views.iter().map(|view| view.id).collect();
        sanitizer::kernel_begins(Some(Watch { kernel, table: on_device.0.0.start }));
        Some(())
    }

    /// For a kernel that is not watched.
    pub fn rest(&self) {
        sanitizer::kernel_begins(None);
    }

    /// The kernel has ended. `None` if it was not watched.
    pub fn finish(&mut self) -> Option<Vec<Seen>> {
        let views = sanitizer::stop_watching().then(|| std::mem::take(&mut self.views))?;
        let mut table = vec![entry(0, 0, 0); views.len()];
        self.on_device.as_ref().filter(|_| !views.is_empty())?.0.read(1, &mut table)?;
        let seen = |(id, Entry { stale_read, was_written, .. })| Seen {
            id,
            stale_read: (stale_read != NO_READ).then_some(((stale_read >> 32) as usize, stale_read as u32)),
            was_written: was_written != 0,
        };
        Some(views.into_iter().zip(table).map(seen).collect())
    }
}
