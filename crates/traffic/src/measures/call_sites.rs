//! A table with one row for each call site of an event.

use hashbrown::HashMap;
use kokkoscope_callsite::{Stack, StackId, Unwinder};
use std::hash::{BuildHasher, Hash};

const MOST_SITES: usize = 4096;

pub struct CallSites<Row> {
    pub all: Vec<Row>,
    positions: HashMap<u64, usize>,
}

impl<Row> Default for CallSites<Row> {
    fn default() -> Self {
        Self { all: Vec::new(), positions: HashMap::new() }
    }
}

impl<Row> CallSites<Row> {
    /// Returns the position of the row for the current stack and this key, or `None` once there are too many.
    pub fn here(
        &mut self,
        unwinder: &mut Unwinder,
        key: impl Hash,
        new: impl FnOnce(Option<StackId>) -> Row,
    ) -> Option<usize> {
        let digest = self.positions.hasher().hash_one((Stack::here().digest(), key));
        if self.all.len() < MOST_SITES && !self.positions.contains_key(&digest) {
            self.positions.insert(digest, self.all.len());
            self.all.push(new(unwinder.here()));
        }
        self.positions.get(&digest).copied()
    }
}
