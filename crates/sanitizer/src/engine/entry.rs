//! What the engine knows of each block beside its shadow: its mirrors, its DualViews and the work that is queued on it.

use super::manual_mirror::ManualMirror;
use crate::call_site::CallSite;
use crate::happens_before::pending::Pending;
use crate::shadow::block::Block;
use crate::shadow::links::Links;
use std::ops::Range;
use std::sync::Arc;

pub(crate) struct Entry {
    pub block: Arc<Block>,
    pub links: Arc<Links>,
    /// The label by which the program knows this view and its mirrors.
    pub name: Arc<str>,
    pub dual_views: Vec<DualViewPart>,
    /// The marks of a DualView are kept on the block of its flags.
    pub marks: Marks,
    /// Several DualViews use the block as a side, so none of them is checked.
    pub is_shared: bool,
    /// The generation in which the block was last searched for uninstrumented writes to its stale words.
    pub searched: Option<u64>,
    pub pending: Pending,
    pub manual_mirror: Option<ManualMirror>,
}

/// The bytes of a block that are one side of a DualView and its subviews.
pub(crate) struct DualViewPart {
    pub bytes: Range<usize>,
    /// The position of this side's counter in the flags.
    pub side: usize,
    pub flags: Arc<Block>,
}

#[derive(Default)]
pub(crate) struct Marks {
    /// The call site of each side's first mark since its last sync.
    pub sites: [Option<Arc<CallSite>>; 2],
    /// The sides, if the program has made them itself. They are linked only while their DualView lives.
    pub wrapped: Option<[Arc<Block>; 2]>,
    pub last_sync: Option<usize>,
    /// How often the syncs have changed direction.
    pub turns: u32,
}

/// Reads Kokkos's two counters of marks, the host's first.
pub(crate) fn counters(flags: &Block) -> [u32; 2] {
    [0, 4].map(|at| {
        u32::from_ne_bytes([0, 1, 2, 3].map(|byte| flags.byte(flags.range.start + at + byte).get()))
    })
}
