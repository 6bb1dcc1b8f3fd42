//! The pairs of allocations that are, or may be, the two sides of a DualView.

use super::{AnyAddress, BySide, Change, Id, KeptByResize, Limit, Marks, Side, ViewId};
use std::ops::{Index, IndexMut, Range};

/// One pair of allocations. A resize makes a new pair. The fields that every event needs come first.
#[derive(Default)]
#[repr(C, align(64))]
pub struct View {
    pub marks: Marks,
    pub last_change: Change,
    /// The row of its label, which is 0 until the pair is known to be a DualView.
    pub row: Id,
    /// How often its syncs have changed direction.
    pub turns: u32,
    pub last_sync_to: Option<Side>,
    /// Both sides are known, distinct and its own, so the rules apply.
    pub is_checked: bool,
    /// Only labels tie the sides together.
    pub is_guess: bool,
    /// The pair may be a plain view that only has a DualView's label. Unless that is ruled out, its findings go with
    /// it.
    pub may_be_plain: bool,
    /// `flags` are known to be its own, and not those of another DualView with the same label.
    pub owns_flags: bool,
    /// Kokkos allocated the sides for this DualView, so an address inside them is a subview's.
    pub owns_blocks: bool,
    /// Why the rules do not apply.
    pub limit: Option<Limit>,
    /// This spares most syncs the cache line of `unconfirmed`.
    pub has_unconfirmed: bool,
    /// The index and count of each finding since the last sync, to retract if the pairing proves wrong.
    pub unconfirmed: Vec<(usize, u64)>,
    pub headers: BySide<Option<AnyAddress>>,
    /// The header of the allocation that holds Kokkos's two flags.
    pub flags: Option<AnyAddress>,
}

impl View {
    pub fn kept_by_resize(&self) -> KeptByResize {
        KeptByResize { flags: self.flags, owns_flags: self.owns_flags, owns_blocks: self.owns_blocks }
    }

    pub fn is_paired(&self) -> bool {
        self.headers.0.iter().all(Option::is_some)
    }
}

/// A thread may hold the id of a view that another thread has removed. A slab would panic at such an id,
/// so here it leads to an empty view, which is not checked.
#[derive(Default)]
pub struct Views {
    all: Vec<View>,
    free: Vec<ViewId>,
}

impl Views {
    pub fn insert(&mut self, headers: BySide<Option<AnyAddress>>) -> ViewId {
        let id = self.free.pop().unwrap_or_else(|| {
            self.all.push(View::default());
            self.all.len() as ViewId - 1
        });
        self[id].headers = headers;
        id
    }

    pub(super) fn remove(&mut self, id: ViewId) -> Option<View> {
        let view = std::mem::take(&mut self[id]);
        if view.headers.0 == [None; 2] {
            return None;
        }
        self.free.push(id);
        Some(view)
    }

    /// The ids include those of removed views.
    pub fn ids(&self) -> Range<ViewId> {
        0..self.all.len() as ViewId
    }
}

impl Index<ViewId> for Views {
    type Output = View;

    #[inline]
    fn index(&self, id: ViewId) -> &View {
        &self.all[id as usize]
    }
}

impl IndexMut<ViewId> for Views {
    #[inline]
    fn index_mut(&mut self, id: ViewId) -> &mut View {
        &mut self.all[id as usize]
    }
}
