//! Which side of a DualView is out of date, according to its marks.
//!
//! A *mark* is a call of `modify_host()` or `modify_device()`.

use super::{Scope, Side};
use std::ops::Range;

/// Kokkos's two flags, as far as events show them.
#[derive(Debug, Default)]
pub struct Marks {
    stale: Option<Side>,
    /// This range spans the bytes of the stale side that were overwritten since it went stale.
    overwritten: Range<u64>,
}

impl Marks {
    /// The side that needs a sync.
    pub fn stale(&self) -> Option<Side> {
        self.stale
    }

    /// The last mark wins, as in Kokkos. Returns the side that was stale before.
    pub fn mark(&mut self, side: Side) -> Option<Side> {
        self.overwritten = 0..0;
        self.stale.replace(side.other())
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

/// Kokkos's two flags themselves, which only the guard reads. They show a `clear_sync_state()`, which sends no event.
#[derive(Clone, Copy)]
pub struct Flags(pub [u32; 2]);

impl Flags {
    pub fn need_sync(self, side: Side) -> bool {
        self.0[side.other() as usize] > self.0[side as usize]
    }

    pub fn are_both_marked(self) -> bool {
        !self.0.contains(&0)
    }
}

/// The last thing that changed a view's marks.
#[derive(Clone, Copy, Debug, Default)]
pub struct Change {
    pub kind: ChangeKind,
    pub scope: Scope,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum ChangeKind {
    #[default]
    Created,
    Marked,
    Resized,
    Synced,
    Wrote,
    /// On a real GPU, the named kernel or any later work wrote the view.
    WroteSince,
}
