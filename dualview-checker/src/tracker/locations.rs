//! Where in the application something happened, before symbols are resolved.

use super::Scope;
use hashbrown::HashMap;
use kokkoscope_callsite::Stack;
use kokkoscope_common::runtime::table_limit;

const MAX_LOCATIONS: usize = 1 << 14;

/// A report resolves this to a [`kokkoscope_findings::Location`].
#[derive(Clone, Default)]
pub struct RawLocation {
    pub scope: Scope,
    pub stack: Option<Stack>,
}

impl RawLocation {
    pub fn here(scope: Scope) -> Self {
        Self { scope, stack: Some(Stack::here()) }
    }

    pub fn digest(&self) -> u64 {
        self.stack.as_ref().map_or(0, Stack::digest)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LocationId(u32);

impl LocationId {
    pub const UNKNOWN: Self = Self(u32::MAX);
}

/// This table keeps each location once. When it is full, new ones are [`LocationId::UNKNOWN`].
#[derive(Default)]
pub struct Locations {
    all: Vec<RawLocation>,
    ids: HashMap<(Scope, u64), LocationId>,
}

impl Locations {
    pub fn id(&mut self, location: RawLocation) -> LocationId {
        let key = (location.scope, location.digest());
        if self.all.len() >= table_limit(MAX_LOCATIONS) {
            return self.ids.get(&key).copied().unwrap_or(LocationId::UNKNOWN);
        }
        *self.ids.entry(key).or_insert_with(|| {
            self.all.push(location);
            LocationId(self.all.len() as u32 - 1)
        })
    }

    pub fn here(&mut self, scope: Scope) -> LocationId {
        self.id(RawLocation::here(scope))
    }

    pub fn get(&self, id: LocationId) -> Option<RawLocation> {
        self.all.get(id.0 as usize).cloned()
    }
}
