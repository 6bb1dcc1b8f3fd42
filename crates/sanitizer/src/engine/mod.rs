//! The sanitizer's state, and its bookkeeping. Nothing here calls a rule.
//!
//! The [`Engine`] has what all threads share, and is used under one lock. A [`Thread`] belongs to one thread of the
//! program, and so does the [`RunningLaunch`] within it, so these two need no lock.

mod call_sites;
mod entry;
mod manual_mirror;
mod queued_work;
mod recording;
mod running_launch;
mod thread;

pub(crate) use entry::{DualViewPart, Entry, counters};
pub(crate) use manual_mirror::{DeferredRead, ManualMirror, MirrorCandidates};
pub(crate) use running_launch::{DeferredRace, RunningLaunch};
pub(crate) use thread::UninitializedRead;
pub use thread::{Thread, Traps};

use crate::call_site::CallSite;
use crate::events::{Allocation, OutOfMemory};
use crate::happens_before::instructions::Instructions;
use crate::happens_before::messages::Messages;
use crate::happens_before::pending::Pending;
use crate::happens_before::queues::Queues;
use crate::happens_before::sampling::Sampling;
use crate::reports::sync_table::SyncTable;
use crate::reports::{Key, Reports};
use crate::shadow::block::Block;
use crate::shadow::links::Links;
use crate::shadow::origin::Origins;
use crate::shadow::pages;
use crate::shadow::quarantine::Quarantine;
use hashbrown::{HashMap, HashSet};
use kokkoscope_findings::Suppressions;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

#[derive(Default)]
pub struct Engine {
    /// All blocks by the address of their first page, including those in quarantine.
    entries: BTreeMap<usize, Entry>,
    quarantine: Quarantine,
    /// Each event starts a new generation, in which what threads have cached is no longer valid.
    pub(crate) generation: u64,
    pub(crate) origins: Origins,
    pub(crate) reports: Reports,
    pub(crate) syncs: SyncTable,
    pub(crate) mirror_candidates: MirrorCandidates,
    /// For each instruction, whether its reads of a struct's members only copy them.
    pub(crate) member_copies: HashMap<usize, bool>,
    /// The start and end of what kernels may use beside views: their own heap, and the variables of Kokkos and the
    /// system.
    pub(crate) open_to_kernels: BTreeMap<usize, usize>,
    /// The reads that have found a stale view filled by code that is not instrumented.
    pub(crate) reads_after_uninstrumented: HashSet<Key>,
    /// The launch of the kernel that the host's workers are running, and whether it is part of a resize.
    pub(crate) host_kernel: Option<(Arc<CallSite>, bool)>,
    /// How many kernels have run on the device.
    pub(crate) kernels: u64,
    pub(crate) bytes_of_views: usize,
    pub(crate) queues: Queues,
    pub(crate) messages: Messages,
    /// The blocks that queued work or a message may use.
    pub(crate) busy: Vec<Arc<Block>>,
    /// The queued copies to and from host memory that is no view's.
    pub(crate) outside_views: Pending,
    pub(crate) instructions: Instructions,
    pub(crate) sampling: Sampling,
    /// The kernel whose race on a status view is deferred, and the bytes of all views when it ran.
    pub(crate) may_be_retried: Option<(u64, usize)>,
    /// How many access records have been made since the histories were last forgotten.
    pub(crate) new_records: usize,
    /// Reads of uninitialized bytes that a race may yet explain, each with its count.
    pub(crate) deferred_reads: Vec<(UninitializedRead, u64)>,
}

impl Engine {
    /// With `checks_all`, no launch is sampled.
    pub fn new(suppressions: Suppressions, checks_all: bool) -> Self {
        let mut engine = Self::default();
        (engine.reports.suppressions, engine.sampling.checks_all) = (suppressions, checks_all);
        engine
    }

    /// If memory is short, the quarantine is emptied for a second try.
    pub(crate) fn add_block(
        &mut self,
        thread: &Thread,
        allocation: &Allocation,
    ) -> Result<Arc<Block>, OutOfMemory> {
        let site = self.call_site(thread);
        let block = Arc::new(Block::new(allocation, site.clone()).or_else(|_| {
            while self.evict() {}
            Block::new(allocation, site)
        })?);
        if !pages::map(block.pages(), block.states_address()) {
            pages::unmap(block.pages());
            return Err(OutOfMemory::ForShadow);
        }
        // Each resize of a DualView can add another `_mirror`.
        let name = block.label.trim_end_matches("_mirror").into();
        let (links, dual_views, marks, pending, manual_mirror) = Default::default();
        self.bytes_of_views += block.range.len();
        let entry = Entry {
            block: block.clone(),
            links,
            name,
            dual_views,
            marks,
            is_shared: false,
            searched: None,
            pending,
            manual_mirror,
        };
        self.entries.insert(entry.block.pages().start, entry);
        Ok(block)
    }

    pub(crate) fn put_in_quarantine(&mut self, thread: &mut Thread, block: Arc<Block>) {
        thread.forget_sites();
        let _ = block.freed.set(self.call_site(thread));
        block.set_trapping(true);
        self.entry_mut(&block).pending = Pending::default();
        self.bytes_of_views -= block.range.len();
        self.quarantine.add(block);
        while self.quarantine.is_overfull() && self.evict() {}
    }

    /// Returns false if the quarantine is empty.
    fn evict(&mut self) -> bool {
        let Some(block) = self.quarantine.take_oldest() else { return false };
        pages::unmap(block.pages());
        self.entries.remove(&block.pages().start);
        true
    }

    /// Returns the block that has this address, also in its margins or after it is freed.
    pub(crate) fn block_at(&self, address: usize) -> Option<Arc<Block>> {
        let (_, entry) = self.entries.range(..=address).next_back()?;
        entry.block.pages().contains(&address).then(|| entry.block.clone())
    }

    pub(crate) fn live_block_with(&self, bytes: &Range<usize>) -> Option<Arc<Block>> {
        self.block_at(bytes.start).filter(|block| !block.is_freed() && block.holds(bytes))
    }

    /// The block must not have left the quarantine.
    pub(crate) fn entry(&self, block: &Block) -> &Entry {
        &self.entries[&block.pages().start]
    }

    pub(crate) fn entry_mut(&mut self, block: &Block) -> &mut Entry {
        self.entries.get_mut(&block.pages().start).expect("a live block has an entry")
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.entries.values()
    }

    pub(crate) fn entries_mut(&mut self) -> impl Iterator<Item = &mut Entry> {
        self.entries.values_mut()
    }

    pub(crate) fn links(&self, block: &Block) -> Arc<Links> {
        self.entry(block).links.clone()
    }

    /// Returns the DualView that a byte belongs to, with the counters of this side and of the other.
    pub(crate) fn dual_view_at(&self, block: &Block, address: usize) -> Option<(&DualViewPart, [u32; 2])> {
        let is_it = |part: &&DualViewPart| part.bytes.contains(&address) && !part.flags.is_freed();
        let part = self.entry(block).dual_views.iter().rev().find(is_it)?;
        let counters = counters(&part.flags);
        Some((part, [counters[part.side], counters[1 - part.side]]))
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        for entry in self.entries() {
            pages::unmap(entry.block.pages());
        }
    }
}
