//! What the guard knows of the contents of one view's two sides.

use crate::guard::{Memory, Trap};
use crate::state::{BySide, Side};

#[derive(Default)]
pub struct Watch {
    pub memory: BySide<Option<Memory>>,
    /// One side was copied to the other, so there is data, and it is past its initialization.
    pub has_crossed: bool,
    /// The digest that a side must still have. `None` while it is marked, or unknown.
    pub expected: BySide<Option<u64>>,
    /// A deep copy wrote to this side since the last mark or sync.
    pub was_copied_into: BySide<bool>,
    pub is_suppressed: bool,
    pub trap: Option<Trap>,
}

/// What a copy between a view's sides replaced.
#[derive(Default)]
pub struct Overwritten {
    pub digest: Option<u64>,
    pub had_unmarked_write: bool,
    pub was_redundant: bool,
}

impl Watch {
    pub fn readable(&self, side: Side) -> Option<Memory> {
        self.memory[side].filter(|memory| self.has_crossed || !memory.may_be_empty())
    }

    pub fn digest(&self, side: Side) -> Option<u64> {
        self.readable(side).map(|memory| memory.digest())
    }

    pub fn differs(&self, side: Side, digest: Option<u64>) -> bool {
        // A filter may have hidden the kernel that zeroed a new view.
        let is_untouched = || !self.has_crossed && self.readable(side).is_some_and(|it| it.is_zero());
        self.expected[side].zip(digest).is_some_and(|(expected, digest)| expected != digest)
            && !is_untouched()
    }

    /// Takes the contents as they are for right. The side that is marked may go on changing.
    pub fn accept_contents(&mut self, stale: Option<Side>) {
        for side in Side::BOTH {
            self.expected[side] = if stale == Some(side.other()) { None } else { self.digest(side) };
        }
        self.was_copied_into = BySide::default();
    }
}
