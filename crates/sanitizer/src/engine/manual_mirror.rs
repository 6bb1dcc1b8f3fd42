//! The state of mirrors that a program has made by hand. `rules/stale/manual_mirrors.rs` finds and checks them.

use crate::call_site::CallSite;
use crate::reports::{Draft, Key};
use crate::shadow::block::Block;
use std::collections::VecDeque;
use std::sync::Arc;

#[derive(Default)]
pub(crate) struct MirrorCandidates {
    /// The latest views that have no partner yet.
    pub unpaired: VecDeque<Arc<Block>>,
    /// Kokkos initializes a view after it is allocated, so a pair is linked only at the program's next kernel.
    pub unlinked: Vec<[Arc<Block>; 2]>,
}

pub(crate) struct ManualMirror {
    pub other_label: Arc<str>,
    pub other_allocated: Arc<CallSite>,
    /// One of the two labels says `mirror`. Without that the views may be unrelated, such as a result and its
    /// reference.
    pub is_declared: bool,
    pub has_received: bool,
    pub deferred: Option<Box<DeferredRead>>,
}

/// A stale read of an undeclared pair. It is reported only if, at the end of the view's life, all elements still equal
/// `element`.
pub(crate) struct DeferredRead {
    pub key: Key,
    pub draft: Draft,
    pub element: Vec<u8>,
}
