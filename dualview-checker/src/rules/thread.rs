//! What the rules remember of one thread's latest events.

use crate::tracker::{AnyAddress, BlockKind, BlockOffset, Change, Id, KeptByResize, Scope, ViewId};
use kokkoscope_common::{Label, clock};
use std::ops::Range;

#[derive(Default)]
pub struct Thread {
    pub scope: Scope,
    pub recent: RecentAllocations,
    pub copy: LatestCopy,
    /// The views that were marked since the last kernel.
    pub just_marked: Vec<ViewId>,
}

/// Kokkos's own kernels are known by their labels.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum KernelKind {
    #[default]
    Application,
    Initialization,
    /// The kernel is part of a deep copy or a resize.
    ViewCopy,
    ViewFill,
    OtherOfKokkos,
}

impl KernelKind {
    pub fn of(label: Label<'_>) -> Self {
        let Some(rest) = label.bytes().strip_prefix(b"Kokkos::") else { return Self::Application };
        let others: [&[u8]; 2] = [b"View::destruction", b"Impl::host_space_deepcopy"];
        if rest.starts_with(b"View::initialization") {
            Self::Initialization
        } else if rest.starts_with(b"ViewCopy") {
            Self::ViewCopy
        } else if rest.starts_with(b"ViewFill") {
            Self::ViewFill
        } else if others.iter().any(|other| rest.starts_with(other)) {
            Self::OtherOfKokkos
        } else {
            Self::Application
        }
    }
}

/// A thread's latest allocations and frees.
#[derive(Default)]
pub struct RecentAllocations {
    pub newest: Option<NewestAllocation>,
    pub newest_label: Vec<u8>,
    /// The pair that the newest allocation completed.
    pub pair: Option<ViewId>,
    /// The row of a view that has lost a side since the newest allocation.
    pub lost_a_side: Option<(Id, KeptByResize)>,
}

#[derive(Clone, Copy)]
pub struct NewestAllocation {
    pub header: AnyAddress,
    pub kind: BlockKind,
    /// The flags that were allocated just before this allocation.
    pub flags: Option<AnyAddress>,
    /// What [`RecentAllocations::lost_a_side`] was just before this allocation.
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
    /// The address by which a sync event would name this copy, or `None` once no sync can follow.
    pub destination: Option<AnyAddress>,
    pub to: Option<BlockOffset>,
    pub from: Option<BlockOffset>,
    pub bytes: u64,
    /// The start while the copy is open, and then its duration.
    pub ticks: u64,
    /// The label is kept only where a sync would make a new pair.
    pub source_label: Vec<u8>,
    /// The index of the finding that this copy has caused, which a sync retracts.
    pub stale_read: Option<usize>,
    /// What the destination's view last did before this copy.
    pub change_before: Change,
}

impl LatestCopy {
    pub fn forget(&mut self) {
        (self.destination, self.is_open) = (None, false);
    }

    /// Returns false if the copy has ended already.
    pub fn end(&mut self) -> bool {
        let was_open = std::mem::take(&mut self.is_open);
        if was_open {
            self.ticks = clock::ticks().saturating_sub(self.ticks);
        }
        was_open
    }

    /// The view, if one of its sides is copied to the other.
    pub fn view_at_both_ends(&self) -> Option<ViewId> {
        let ((to, to_side), (from, from_side)) = (self.to?.owner?, self.from?.owner?);
        (to == from && to_side != from_side).then_some(to)
    }

    pub fn span(&self, end: BlockOffset) -> Range<u64> {
        end.offset..end.offset.saturating_add(self.bytes)
    }
}
