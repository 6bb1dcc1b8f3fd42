//! A map by address that stays fast with hundreds of thousands of entries.

use hashbrown::hash_table::Entry;
use hashbrown::{DefaultHashBuilder, HashTable};
use kokkoscope_common::Address;
use std::hash::BuildHasher;

/// The hash table holds only positions, so it stays in the cache. The entries lie in the order of
/// their allocation, which is close to the order of their frees.
pub struct LiveMap<V> {
    positions: HashTable<u32>,
    entries: Vec<(Address, Option<V>)>,
    vacant: Vec<u32>,
    hasher: DefaultHashBuilder,
}

impl<V> LiveMap<V> {
    /// Returns the value that this one replaces.
    #[inline(always)]
    pub fn insert(&mut self, address: Address, value: V) -> Option<V> {
        let Self { positions, entries, vacant, hasher } = self;
        let address_at = |position: &u32| entries[*position as usize].0;
        let place = positions.entry(
            hasher.hash_one(address),
            |at| address_at(at) == address,
            |at| hasher.hash_one(address_at(at)),
        );
        let position = match place {
            Entry::Occupied(place) => *place.get(),
            Entry::Vacant(place) => *place.insert(vacant.pop().unwrap_or(entries.len() as u32)).get(),
        };
        match entries.get_mut(position as usize) {
            Some(entry) => std::mem::replace(entry, (address, Some(value))).1,
            None => {
                entries.push((address, Some(value)));
                None
            }
        }
    }

    #[inline(always)]
    pub fn remove(&mut self, address: Address) -> Option<V> {
        let is_it = |position: &u32| self.entries[*position as usize].0 == address;
        let (position, _) = self.positions.find_entry(self.hasher.hash_one(address), is_it).ok()?.remove();
        self.vacant.push(position);
        self.entries[position as usize].1.take()
    }

    pub fn iter(&self) -> impl Iterator<Item = (Address, &V)> {
        self.entries.iter().filter_map(|(address, value)| Some((*address, value.as_ref()?)))
    }
}

impl<V> Default for LiveMap<V> {
    fn default() -> Self {
        Self {
            positions: HashTable::new(),
            entries: Vec::new(),
            vacant: Vec::new(),
            hasher: DefaultHashBuilder::default(),
        }
    }
}
