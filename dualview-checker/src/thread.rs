//! What the rules remember of one thread's latest events.

use crate::blocks::{AnyAddress, Found, Kind};
use crate::findings::Change;
use crate::ledger::KeptByResize;
use crate::names::{Id, Site};
use crate::state::ViewId;
use crate::watch::WatchedCopy;
use kokkoscope_common::{Label, clock};
use std::ops::Range;

#[derive(Default)]
pub struct Thread {
    pub site: Site,
    pub recent: RecentAllocations,
    pub copy: LatestCopy,
    /// The views that were marked since the last kernel.
    pub just_marked: Vec<ViewId>,
}

/// Whose kernel it is. Kokkos's own are known by their labels.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Work {
    #[default]
    Application,
    Initialization,
    /// Part of a deep copy or a resize.
    ViewCopy,
    ViewFill,
    OtherOfKokkos,
}

impl Work {
    pub fn of(label: Label<'_>) -> Self {
        let Some(rest) = label.bytes().strip_prefix(b"Kokkos::") else { return Self::Application };
        let others: [&[u8]; 2] = [b"View::destruction", b"Impl::host_space_deepcopy"];
        match rest {
            _ if rest.starts_with(b"View::initialization") => Self::Initialization,
            _ if rest.starts_with(b"ViewCopy") => Self::ViewCopy,
            _ if rest.starts_with(b"ViewFill") => Self::ViewFill,
            _ if others.iter().any(|other| rest.starts_with(other)) => Self::OtherOfKokkos,
            _ => Self::Application,
        }
    }
}

/// A thread's latest allocations and frees.
#[derive(Default)]
pub struct RecentAllocations {
    pub newest: Option<Newest>,
    pub newest_label: Vec<u8>,
    /// The pair that the newest allocation completed.
    pub pair: Option<ViewId>,
    /// The row of a view that has lost a side since the newest allocation.
    pub lost_a_side: Option<(Id, KeptByResize)>,
}

#[derive(Clone, Copy)]
pub struct Newest {
    pub header: AnyAddress,
    pub kind: Kind,
    /// The flags that were allocated just before it.
    pub flags: Option<AnyAddress>,
    /// As in [`RecentAllocations`], just before it.
    pub lost_a_side: Option<(Id, KeptByResize)>,
    pub was_copied_into: bool,
}

impl RecentAllocations {
    /// A `ViewCopy` kernel outside a deep copy is a resize.
    pub fn note_resize(&mut self) {
        if let Some(newest) = &mut self.newest {
            newest.was_copied_into = true;
        }
    }
}

/// A thread's latest deep copy. An exception can leave one without its end.
#[derive(Default)]
pub struct LatestCopy {
    pub is_open: bool,
    /// As a sync event would name it. `None` once no sync can follow.
    pub destination: Option<AnyAddress>,
    pub to: Option<Found>,
    pub from: Option<Found>,
    pub bytes: u64,
    /// The start while it is open, and then the duration.
    pub ticks: u64,
    /// Kept only where a sync would make a new pair.
    pub source_label: Vec<u8>,
    pub stale_read: Option<usize>,
    pub watched: WatchedCopy,
    /// What the destination's view last did before this copy.
    pub change_before: Change,
}

impl LatestCopy {
    pub fn forget(&mut self) {
        (self.destination, self.is_open) = (None, false);
    }

    /// False if it has ended already.
    pub fn end(&mut self) -> bool {
        let was_open = std::mem::take(&mut self.is_open);
        if was_open {
            self.ticks = clock::ticks().saturating_sub(self.ticks);
        }
        was_open
    }

    /// The view whose one side is copied to its other.
    pub fn view_crossed(&self) -> Option<ViewId> {
        let ((to, to_side), (from, from_side)) = (self.to?.owner?, self.from?.owner?);
        (to == from && to_side != from_side).then_some(to)
    }

    pub fn span(&self, found: Found) -> Range<u64> {
        found.offset..found.offset.saturating_add(self.bytes)
    }
}
