//! The claims that keep memory open, and those who keep them from one event to the next.

use crate::guard::Rights;
use crate::places::PlaceId;
use std::ops::Range;

#[derive(Clone)]
pub struct Hold {
    pub area: usize,
    pub serial: u64,
    pub zones: Range<usize>,
    pub rights: Rights,
}

#[derive(Default)]
pub struct Loan(pub Vec<Hold>);

/// What the guard keeps from a deep copy's begin to its end.
#[derive(Default)]
pub struct WatchedCopy {
    pub loan: Loan,
    /// `None` if neither end is watched.
    pub place: Option<PlaceId>,
    /// A kernel does the work, perhaps with strides, and its faults are judged.
    pub is_left_to_faults: bool,
    pub is_sync: bool,
    pub digest_before: Option<u64>,
    pub was_redundant: bool,
}
