//! Places in the application, each kept once.

use crate::names::Site;
use hashbrown::HashMap;
use kokkoscope_callsite::Stack;
use kokkoscope_common::runtime::table_limit;

const MAX_PLACES: usize = 1 << 14;

#[derive(Clone, Default)]
pub struct Place {
    pub site: Site,
    pub stack: Option<Stack>,
}

impl Place {
    pub fn here(site: Site) -> Self {
        Self { site, stack: Some(Stack::here()) }
    }

    pub fn digest(&self) -> u64 {
        self.stack.as_ref().map_or(0, Stack::digest)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PlaceId(u32);

impl PlaceId {
    pub const UNKNOWN: Self = Self(u32::MAX);
}

#[derive(Default)]
pub struct Places {
    all: Vec<Place>,
    ids: HashMap<(Site, u64), PlaceId>,
}

impl Places {
    pub fn id(&mut self, place: Place) -> PlaceId {
        let key = (place.site, place.digest());
        if self.all.len() >= table_limit(MAX_PLACES) {
            return self.ids.get(&key).copied().unwrap_or(PlaceId::UNKNOWN);
        }
        *self.ids.entry(key).or_insert_with(|| {
            self.all.push(place);
            PlaceId(self.all.len() as u32 - 1)
        })
    }

    pub fn get(&self, id: PlaceId) -> Option<Place> {
        self.all.get(id.0 as usize).cloned()
    }
}
