//! Profile sections: stopwatches that any thread may start and stop, in any order.

use crate::runtime::allocator;
use crate::{Event, KernelId, Label, warnings};
use std::collections::BTreeMap;

const MAX_SECTIONS: usize = 200_000;

/// The sections that exist, with a `T` for each.
#[doc(hidden)]
pub struct Sections<T> {
    /// Each section by its id, and whether it is running.
    existing: BTreeMap<u32, (T, bool)>,
    next_id: u32,
}

impl<T> Sections<T> {
    /// Takes an event of the group `sections`, and returns the answer for Kokkos.
    ///
    /// `switched` is called when a section really starts (`true`) or stops, as it does when it is
    /// destroyed. A second start, a second stop and an unknown id change nothing.
    pub fn follow(
        &mut self,
        event: Event<'_>,
        make: impl FnOnce(Label<'_>) -> T,
        switched: impl FnOnce(u32, &mut T, bool),
    ) -> KernelId {
        let (id, runs) = match event {
            Event::CreateSection(label) => return u64::from(self.create(make(label))).into(),
            Event::StartSection(id) => (id, true),
            Event::StopSection(id) | Event::DestroySection(id) => (id, false),
            _ => return KernelId::default(),
        };
        if let Some((section, is_running)) = self.existing.get_mut(&id)
            && std::mem::replace(is_running, runs) != runs
        {
            switched(id, section, runs);
        }
        if let Event::DestroySection(_) = event {
            self.existing.remove(&id);
        }
        KernelId::default()
    }

    fn create(&mut self, section: T) -> u32 {
        if self.existing.len() >= allocator::table_limit(MAX_SECTIONS) {
            warnings::count("too many profile sections exist at once; the oldest is forgotten");
            self.existing.pop_first();
        }
        let id = self.next_id;
        self.next_id = id.wrapping_add(1);
        self.existing.insert(id, (section, false));
        id
    }

    /// The section with this id, if it exists.
    pub fn get(&self, id: u32) -> Option<&T> {
        self.existing.get(&id).map(|(section, _)| section)
    }

    /// The sections that are running, with their ids.
    pub fn running(&self) -> impl Iterator<Item = (u32, &T)> {
        self.existing
            .iter()
            .filter(|(_, (_, is_running))| *is_running)
            .map(|(&id, (section, _))| (id, section))
    }
}

impl<T> Default for Sections<T> {
    fn default() -> Self {
        Self { existing: BTreeMap::new(), next_id: 0 }
    }
}
