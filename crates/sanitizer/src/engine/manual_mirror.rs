//! What is known of the pairs of views that a program has made by hand. `checks/mirror_candidates.rs` judges them.

use crate::call_site::CallSite;
use crate::reports::{Draft, Key};
use crate::shadow::block::Block;
use std::collections::VecDeque;
use std::sync::Arc;

#[derive(Default)]
pub(crate) struct MirrorCandidates {
    pub unpaired: VecDeque<Arc<Block>>,
    /// Kokkos initializes a view after it is allocated, so a pair is linked only at the program's next kernel.
    pub unlinked: Vec<[Arc<Block>; 2]>,
}

pub(crate) struct ManualMirror {
    pub other_label: Arc<str>,
    pub other_allocated: Arc<CallSite>,
    /// A label says `mirror`. Otherwise the two may be apart, such as a result and its reference.
    pub is_declared: bool,
    pub has_received: bool,
    pub deferred: Option<Box<DeferredRead>>,
}

/// A read of an undeclared pair counts only if all elements still have this value at the end of the view's life.
pub(crate) struct DeferredRead {
    pub key: Key,
    pub draft: Draft,
    pub element: Vec<u8>,
}
