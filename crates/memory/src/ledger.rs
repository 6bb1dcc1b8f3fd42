//! What is alive in each memory space.

use crate::live_map::LiveMap;
use hashbrown::HashMap;
use kokkoscope_common::{Address, Event, SpaceHandle, warnings};

/// The live allocations of every space, each with a note `T`.
pub struct Ledger<T> {
    spaces: Vec<SpaceLedger<T>>,
    positions: HashMap<Vec<u8>, usize>,
    /// Events come in runs on one space.
    latest: usize,
}

pub struct SpaceLedger<T> {
    pub handle: SpaceHandle,
    name: Box<[u8]>,
    live: LiveMap<Live<T>>,
    /// Wide enough for any sizes that a confused program reports.
    bytes: u128,
    peak_bytes: u64,
}

pub struct Live<T> {
    pub bytes: u64,
    pub note: T,
}

impl<T> Ledger<T> {
    /// The position of this exact space. Spaces are numbered from 0 as they appear.
    #[inline]
    pub fn position(&mut self, handle: &SpaceHandle) -> usize {
        if self.spaces.get(self.latest).is_none_or(|space| !handle.is_named(&space.name)) {
            self.switch_to(handle);
        }
        self.latest
    }

    #[inline(never)]
    fn switch_to(&mut self, handle: &SpaceHandle) {
        let name = handle.bytes();
        self.latest = *self.positions.entry_ref(name).or_insert_with(|| {
            let live = LiveMap::default();
            self.spaces.push(SpaceLedger {
                handle: *handle,
                name: name.into(),
                live,
                bytes: 0,
                peak_bytes: 0,
            });
            self.spaces.len() - 1
        });
    }

    #[inline]
    pub fn space(&mut self, position: usize) -> &mut SpaceLedger<T> {
        &mut self.spaces[position]
    }

    pub fn spaces(&self) -> &[SpaceLedger<T>] {
        &self.spaces
    }
}

impl Ledger<()> {
    /// Takes an allocation or free. Returns the position of its space, and the size that it names.
    pub fn follow(&mut self, event: Event<'_>) -> Option<(usize, u64)> {
        let (Event::Allocate(view) | Event::Deallocate(view)) = event else { return None };
        let position = self.position(view.space);
        match event {
            Event::Allocate(_) => self.spaces[position].allocate(view.address, view.bytes, ()),
            _ => self.spaces[position].free(view.address),
        };
        Some((position, view.bytes))
    }
}

impl<T> Default for Ledger<T> {
    fn default() -> Self {
        Self { spaces: Vec::new(), positions: HashMap::new(), latest: 0 }
    }
}

impl<T> SpaceLedger<T> {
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
        self.live.remove(address).inspect(|freed| self.bytes -= u128::from(freed.bytes))
    }

    #[inline]
    pub fn bytes(&self) -> u64 {
        self.bytes.try_into().unwrap_or(u64::MAX)
    }

    #[inline]
    pub fn peak_bytes(&self) -> u64 {
        self.peak_bytes
    }

    /// In no particular order.
    pub fn live(&self) -> impl Iterator<Item = (Address, &Live<T>)> {
        self.live.iter()
    }
}
