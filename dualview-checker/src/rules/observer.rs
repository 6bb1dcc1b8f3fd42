//! The only connection from the rules to the guard.

use super::LatestCopy;
use crate::tracker::{Block, Flags, Scope, Side, Tracker, ViewId};

/// What the rules tell the guard, and what they ask it. The default methods are a run without a guard.
pub trait Observer {
    fn allocated(&mut self, _: &Tracker, _: &Block) {}

    /// The views of the block have been removed already.
    fn freed(&mut self, _: &Block) {}

    /// The rules apply to this view. `has_data` says that the view is known not to be empty.
    fn watch(&mut self, _: &mut Tracker, _: ViewId, _has_data: bool) {}

    /// The rules no longer apply to this view.
    fn unwatch(&mut self, _: ViewId) {}

    /// The guard judges the marks and copies of a view that it watches, in place of the rules.
    fn is_watching(&self, _: ViewId) -> bool {
        false
    }

    /// A side of a watched view has been marked.
    fn marked(&mut self, _: &mut Tracker, _: ViewId, _: Side, _was_stale: Option<Side>, _: Scope) {}

    fn copy_begins(&mut self, _: &mut Tracker, _: &mut LatestCopy, _: Scope) {}

    /// Whether the thread's latest copy moved only data that was already there.
    fn was_copy_redundant(&self) -> bool {
        false
    }

    /// Whether a view may be given this block as its flags. The guard refuses a block that it could not read.
    fn accepts_flags(&self, _: &Block, _header_bytes: usize) -> bool {
        true
    }

    /// Kokkos's own flags of a view, where they can be read.
    fn flags(&self, _: &Tracker, _: ViewId) -> Option<Flags> {
        None
    }
}

pub struct NoGuard;

impl Observer for NoGuard {}
