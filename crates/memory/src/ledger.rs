//! What is alive in each memory space.

use crate::live_map::LiveMap;
use hashbrown::HashMap;
use kokkoscope_common::{Address, Event, SpaceHandle, warnings};

/// The live allocations of every space, each with a note `T`, and a note `S` for each space.
pub struct Ledger<T, S = ()> {
    spaces: Vec<SpaceLedger<T, S>>,
    positions: HashMap<Vec<u8>, usize>,
    /// The space of the last event, since events come in runs on one space.
    latest: usize,
}

pub struct SpaceLedger<T, S = ()> {
    /// Spaces are numbered from 0, in the order in which they appeared.
    pub position: usize,
    pub name: Box<[u8]>,
    pub note: S,
    live: LiveMap<Live<T>>,
    /// The sum is wide enough for any sizes that a confused program reports.
    bytes: u128,
    peak_bytes: u64,
}

pub struct Live<T> {
    pub bytes: u64,
    pub note: T,
}

impl<T, S: Default> Ledger<T, S> {
    #[inline(always)]
    pub fn space(&mut self, handle: &SpaceHandle) -> &mut SpaceLedger<T, S> {
        if self.spaces.get(self.latest).is_none_or(|space| !handle.is_named(&space.name)) {
            self.switch_to(handle);
        }
        &mut self.spaces[self.latest]
    }

    #[inline(never)]
    fn switch_to(&mut self, handle: &SpaceHandle) {
        let name = handle.bytes();
        self.latest = *self.positions.entry_ref(name).or_insert_with(|| {
            let (position, (note, live)) = (self.spaces.len(), Default::default());
            self.spaces.push(SpaceLedger {
                position,
                name: name.into(),
                note,
                live,
                bytes: 0,
                peak_bytes: 0,
            });
            position
        });
    }

    pub fn spaces(&self) -> &[SpaceLedger<T, S>] {
        &self.spaces
    }
}

impl<S: Default> Ledger<(), S> {
    /// Takes an allocation or free. Returns its space, and the size that it names.
    pub fn follow(&mut self, event: Event<'_>) -> Option<(&mut SpaceLedger<(), S>, u64)> {
        let (Event::Allocate(view) | Event::Deallocate(view)) = event else { return None };
        let space = self.space(view.space);
        match event {
            Event::Allocate(_) => space.allocate(view.address, view.bytes, ()),
            _ => space.free(view.address),
        };
        Some((space, view.bytes))
    }
}

impl<T, S> Default for Ledger<T, S> {
    fn default() -> Self {
        Self { spaces: Vec::new(), positions: HashMap::new(), latest: 0 }
    }
}

impl<T, S> SpaceLedger<T, S> {
    /// Returns the allocation that was still alive at this address, which now counts as freed.
    /// A null address holds no memory.
    #[inline(always)]
    pub fn allocate(&mut self, address: Address, bytes: u64, note: T) -> Option<Live<T>> {
        if address.is_null() {
            return None;
        }
        let replaced = self.live.insert(address, Live { bytes, note });
        if let Some(replaced) = &replaced {
            self.bytes -= u128::from(replaced.bytes);
            warnings::count(
                "an address was allocated again without a free; the earlier allocation counts as freed",
            );
        }
        self.bytes += u128::from(bytes);
        self.peak_bytes = self.peak_bytes.max(self.bytes());
        replaced
    }

    /// Kokkos frees some memory that it never reported, so `None` is no error.
    #[inline(always)]
    pub fn free(&mut self, address: Address) -> Option<Live<T>> {
        let freed = self.live.remove(address)?;
        self.bytes -= u128::from(freed.bytes);
        Some(freed)
    }

    #[inline]
    pub fn bytes(&self) -> u64 {
        self.bytes.try_into().unwrap_or(u64::MAX)
    }

    #[inline]
    pub fn peak_bytes(&self) -> u64 {
        self.peak_bytes
    }

    /// The live allocations, in no particular order.
    pub fn live(&self) -> impl Iterator<Item = (Address, &Live<T>)> {
        self.live.iter()
    }
}
