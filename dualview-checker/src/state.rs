//! Which side of a DualView is out of date: Kokkos's two flags, as far as events show them.

use kokkoscope_common::Address;
use std::ops::{Index, IndexMut, Range};

/// A position among the tracker's views.
pub type ViewId = u32;

/// The order is that of Kokkos's flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    Host,
    Device,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Host, Self::Device];

    /// The side that a DualView event names.
    pub fn of(address: Address) -> Self {
        match address {
            Address::Host(_) => Self::Host,
            Address::Device(_) => Self::Device,
        }
    }

    pub fn other(self) -> Self {
        Self::BOTH[1 - self as usize]
    }

    pub fn name(self) -> &'static str {
        ["host", "device"][self as usize]
    }
}

/// One `T` for each side.
#[derive(Clone, Copy, Debug, Default)]
pub struct BySide<T>(pub [T; 2]);

impl<T> Index<Side> for BySide<T> {
    type Output = T;

    fn index(&self, side: Side) -> &T {
        &self.0[side as usize]
    }
}

impl<T> IndexMut<Side> for BySide<T> {
    fn index_mut(&mut self, side: Side) -> &mut T {
        &mut self.0[side as usize]
    }
}

#[derive(Debug, Default)]
pub struct State {
    stale: Option<Side>,
    /// Spans the bytes of the stale side that were overwritten since it went stale.
    overwritten: Range<u64>,
}

impl State {
    /// The side that needs a sync.
    pub fn stale(&self) -> Option<Side> {
        self.stale
    }

    /// The last mark wins, as in Kokkos. True if it discards changes of the other side.
    pub fn mark(&mut self, side: Side) -> bool {
        self.overwritten = 0..0;
        self.stale.replace(side.other()) == Some(side)
    }

    pub fn sync(&mut self) {
        *self = Self::default();
    }

    pub fn overwrite(&mut self, side: Side, bytes: Range<u64>) {
        if self.stale == Some(side) && !bytes.is_empty() {
            let before = if self.overwritten.is_empty() { &bytes } else { &self.overwritten };
            self.overwritten = before.start.min(bytes.start)..before.end.max(bytes.end);
        }
    }

    /// A strided copy reports its whole span, so any overlap with new data counts as new data.
    pub fn is_stale(&self, side: Side, bytes: Range<u64>) -> bool {
        let overlaps = bytes.start < self.overwritten.end && self.overwritten.start < bytes.end;
        self.stale == Some(side) && !bytes.is_empty() && !overlaps
    }
}
