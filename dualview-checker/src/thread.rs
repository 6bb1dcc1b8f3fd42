//! What one thread is in the middle of. Kernels and regions touch nothing else.

use crate::names::{Frames, Id, OVERFLOW, Site};
use crate::tracker::{Births, Copy, ViewId};
use hashbrown::HashMap;
use kokkoscope_common::{Label, LabelMap, RegionStack, ThreadState};
use std::sync::Mutex;

/// Whose kernel it is. Kokkos's own are known by their labels.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Work {
    Application,
    Initialization,
    /// Part of a deep copy or a resize.
    ViewCopy,
    OtherOfKokkos,
}

impl Work {
    pub const ALL: [Self; 4] = [Self::Application, Self::Initialization, Self::ViewCopy, Self::OtherOfKokkos];

    pub fn of(label: Label<'_>) -> Self {
        let Some(rest) = label.bytes().strip_prefix(b"Kokkos::") else { return Self::Application };
        let others: [&[u8]; 3] = [b"View::destruction", b"ViewFill", b"Impl::host_space_deepcopy"];
        match rest {
            _ if rest.starts_with(b"View::initialization") => Self::Initialization,
            _ if rest.starts_with(b"ViewCopy") => Self::ViewCopy,
            _ if others.iter().any(|other| rest.starts_with(other)) => Self::OtherOfKokkos,
            _ => Self::Application,
        }
    }
}

#[derive(Default)]
pub struct Thread {
    pub site: Site,
    pub regions: RegionStack<Id>,
    pub births: Births,
    pub copy: Copy,
    /// The views that were marked since the last kernel.
    pub just_marked: Vec<ViewId>,
    label_ids: LabelMap<Id>,
    region_ids: HashMap<(Id, Id), Id>,
}

impl ThreadState for Thread {
    fn new(_: usize) -> Self {
        Self::default()
    }

    fn thread_ended(&mut self) {
        *self = Self::default();
    }
}

impl Thread {
    pub fn label_id(&mut self, label: Label<'_>, frames: &Mutex<Frames>) -> Id {
        *self.label_ids.get(label, |label| crate::lock(frames).labels.id(label.bytes()))
    }

    pub fn push_region(&mut self, label: Label<'_>, frames: &Mutex<Frames>) {
        let key = (self.site.region, self.label_id(label, frames));
        let region = self.region_ids.get(&key).copied().unwrap_or_else(|| {
            let region = crate::lock(frames).region(key.0, key.1);
            if region != OVERFLOW {
                self.region_ids.insert(key, region);
            }
            region
        });
        if self.regions.push(region) {
            self.site.region = region;
        }
    }

    pub fn pop_region(&mut self) {
        self.regions.pop();
        self.site.region = self.regions.open().last().copied().unwrap_or(0);
    }
}
