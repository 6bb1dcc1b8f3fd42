//! A map by address that stays fast with hundreds of thousands of entries.

use hashbrown::hash_table::Entry;
use hashbrown::{DefaultHashBuilder, HashTable};
use kokkoscope_common::Address;
use slab::Slab;
use std::hash::BuildHasher;

/// The hash table holds only positions, so it stays in the cache. The entries lie in the order of
/// their allocation, which is close to the order of their frees.
pub struct LiveMap<V> {
    positions: HashTable<u32>,
    entries: Slab<(Address, V)>,
    hasher: DefaultHashBuilder,
}

impl<V> LiveMap<V> {
    /// Returns the value that this one replaces.
    #[inline(always)]
    pub fn insert(&mut self, address: Address, value: V) -> Option<V> {
        let Self { positions, entries, hasher } = self;
        let address_at = |position: &u32| entries[*position as usize].0;
        let rehash = |position: &u32| hasher.hash_one(address_at(position));
        match positions.entry(hasher.hash_one(address), |at| address_at(at) == address, rehash) {
            Entry::Occupied(at) => return Some(std::mem::replace(&mut entries[*at.get() as usize].1, value)),
            Entry::Vacant(place) => place.insert(entries.insert((address, value)) as u32),
        };
        None
    }

    #[inline(always)]
    pub fn remove(&mut self, address: Address) -> Option<V> {
        let is_it = |position: &u32| self.entries[*position as usize].0 == address;
        let (position, _) = self.positions.find_entry(self.hasher.hash_one(address), is_it).ok()?.remove();
        Some(self.entries.remove(position as usize).1)
    }

    pub fn iter(&self) -> impl Iterator<Item = (Address, &V)> {
        self.entries.iter().map(|(_, (address, value))| (*address, value))
    }
}

impl<V> Default for LiveMap<V> {
    fn default() -> Self {
        Self { positions: HashTable::new(), entries: Slab::new(), hasher: DefaultHashBuilder::default() }
    }
}
