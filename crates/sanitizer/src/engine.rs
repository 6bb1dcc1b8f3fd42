//! The allocations, and what belongs to all threads. It is used under one lock.

use crate::allocation::{Allocation, OutOfMemory};
use crate::block::Block;
use crate::links::Links;
use crate::namesake::{Namesake, Namesakes};
use crate::order::instructions::Instructions;
use crate::order::messages::Messages;
use crate::order::pending::Pending;
use crate::order::queues::Queues;
use crate::order::sampling::Sampling;
use crate::origin::Origins;
use crate::pages;
use crate::quarantine::Quarantine;
use crate::reports::{Key, Reports};
use crate::site::Site;
use crate::syncs::SyncTable;
use crate::thread::{Thread, UninitializedRead};
use hashbrown::{HashMap, HashSet};
use kokkoscope_findings::{File, Finding, Shortlist, Suppressions};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

pub(crate) struct Entry {
    pub block: Arc<Block>,
    pub links: Arc<Links>,
    /// The label by which the program knows this view and its mirrors.
    pub name: Arc<str>,
    pub dual_views: Vec<DualViewPart>,
    /// Only where the block is the flags of a DualView.
    pub marks: Marks,
    /// Several DualViews use it as a side, so none is checked.
    pub is_shared: bool,
    /// The generation in which it was last searched for unseen writes to its stale words.
    pub searched: Option<u64>,
    pub pending: Pending,
    pub namesake: Option<Namesake>,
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
    /// The first mark of each side since its last sync.
    pub sites: [Option<Arc<Site>>; 2],
    /// Sides that are linked only while their DualView lives.
    pub wrapped: Option<[Arc<Block>; 2]>,
    pub last_sync: Option<usize>,
    pub turns: u32,
}

#[derive(Default)]
pub struct Engine {
    /// By the address of their first page. Those in quarantine are among them.
    entries: BTreeMap<usize, Entry>,
    quarantine: Quarantine,
    /// Each event starts a new one, which ends what threads have cached.
    pub(crate) generation: u64,
    pub(crate) origins: Origins,
    pub(crate) reports: Reports,
    pub(crate) syncs: SyncTable,
    pub(crate) namesakes: Namesakes,
    /// By the instruction, whether its reads of a struct's members only copy them.
    pub(crate) member_copies: HashMap<usize, bool>,
    /// What kernels may use beside views, by its start: their own heap, and the variables of Kokkos.
    pub(crate) open_to_kernels: BTreeMap<usize, usize>,
    /// The reads that have found a stale view filled by code that is not instrumented.
    pub(crate) reads_after_unseen: HashSet<Key>,
    /// The launch of the kernel that the host's workers are running, and whether it is part of a resize.
    pub(crate) host_kernel: Option<(Arc<Site>, bool)>,
    pub(crate) kernels: u64,
    pub(crate) bytes_of_views: usize,
    pub(crate) queues: Queues,
    pub(crate) messages: Messages,
    /// The blocks that queued work or a message may use.
    pub(crate) busy: Vec<Arc<Block>>,
    pub(crate) outside_views: Pending,
    pub(crate) instructions: Instructions,
    pub(crate) sampling: Sampling,
    /// The kernel whose race on a status view is held, and the bytes of all views when it ran.
    pub(crate) may_be_retried: Option<(u64, usize)>,
    /// How many marks may be forgotten.
    pub(crate) new_marks: usize,
    /// Reads of uninitialized bytes that a race may yet explain, each with its count.
    pub(crate) held_reads: Vec<(UninitializedRead, u64)>,
}

impl Engine {
    /// With `checks_all`, no launch is sampled.
    pub fn new(suppressions: Suppressions, checks_all: bool) -> Self {
        let mut engine = Self::default();
        (engine.reports.suppressions, engine.sampling.checks_all) = (suppressions, checks_all);
        engine
    }

    /// Returns the address of the header.
    pub fn allocate(&mut self, thread: &Thread, allocation: &Allocation) -> Result<usize, OutOfMemory> {
        let site = self.here(thread);
        let block = Arc::new(Block::new(allocation, site.clone()).or_else(|_| {
            while self.evict() {}
            Block::new(allocation, site)
        })?);
        if !pages::map(block.pages(), block.states_address()) {
            pages::unmap(block.pages());
            return Err(OutOfMemory::ForShadow);
        }
        // Each resize of a DualView can add another `_mirror`.
        let (name, header) = (block.label.trim_end_matches("_mirror").into(), block.header);
        let (links, dual_views, marks, pending, namesake) = Default::default();
        self.bytes_of_views += block.range.len();
        self.look_for_namesake(&block);
        let entry = Entry {
            block,
            links,
            name,
            dual_views,
            marks,
            is_shared: false,
            searched: None,
            pending,
            namesake,
        };
        self.entries.insert(entry.block.pages().start, entry);
        Ok(header)
    }

    pub(crate) fn put_in_quarantine(&mut self, thread: &mut Thread, block: Arc<Block>) {
        thread.forget_sites();
        let _ = block.freed.set(self.here(thread));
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

    /// The block that has this address, also in its margins or after it is freed.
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

    pub(crate) fn entries_mut(&mut self) -> impl Iterator<Item = &mut Entry> {
        self.entries.values_mut()
    }

    pub(crate) fn links(&self, block: &Block) -> Arc<Links> {
        self.entry(block).links.clone()
    }

    /// The DualView that a byte belongs to, with the counters of this side and of the other.
    pub(crate) fn dual_view_at(&self, block: &Block, address: usize) -> Option<(&DualViewPart, [u32; 2])> {
        let is_it = |part: &&DualViewPart| part.bytes.contains(&address) && !part.flags.is_freed();
        let part = self.entry(block).dual_views.iter().rev().find(is_it)?;
        let counters = counters(&part.flags);
        Some((part, [counters[part.side], counters[1 - part.side]]))
    }

    pub(crate) fn has_news(&self) -> bool {
        !self.reports.unprinted.is_empty() || self.reports.has_changed
    }

    /// The errors that have a new cause since the last call, and whether the findings should be saved again.
    pub fn news(&mut self) -> (Vec<Finding>, bool) {
        (std::mem::take(&mut self.reports.unprinted), std::mem::take(&mut self.reports.has_changed))
    }

    /// Gives the verdicts that were waiting for what the program would do next.
    pub fn end_run(&mut self) {
        self.reports.release_held(|draft| draft);
        let namesakes = self.entries.values().filter(|it| it.namesake.is_some() && !it.block.is_freed());
        for block in Vec::from_iter(namesakes.map(|it| it.block.clone())) {
            self.end_namesake(&block);
        }
    }

    /// Leaves the memory that it has allocated to the program, which is not checked from now on.
    pub fn stop(&mut self) {
        for Entry { block, .. } in self.entries.values() {
            block.remove_poison(block.range.clone());
            pages::unmap(block.pages());
        }
    }

    /// A forked child answers only for what it does itself.
    pub fn forget_findings(&mut self) {
        let suppressions = std::mem::take(&mut self.reports.suppressions);
        (self.reports, self.syncs, self.kernels, self.sampling.not_fully_checked) = Default::default();
        self.reports.suppressions = suppressions;
        self.entries.values_mut().filter_map(|it| it.namesake.as_mut()).for_each(Namesake::forget_read);
    }

    /// Advice takes time to word, so it is given only if asked for.
    pub fn describe(&self, file: &mut File, with_advice: bool) {
        let mut findings = self.reports.causes();
        if with_advice {
            let mut advice = self.syncs.advice();
            advice.retain_mut(|it| !self.reports.suppressions.hide(it));
            findings.extend(advice);
        }
        file.list = Shortlist::of(findings, self.syncs.synced_bytes());
        file.views = self.syncs.views();
        (file.events, file.kernels, file.guard) = (self.syncs.events, Some(self.kernels), true);
        file.kernels_sampled = self.sampling.not_fully_checked;
        file.suppressed = self.reports.suppressed();
        file.unused_suppressions = self.reports.suppressions.unused();
        file.suppressions_error = self.reports.suppressions.error.clone();
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        self.entries.values().for_each(|entry| pages::unmap(entry.block.pages()));
    }
}

/// Kokkos's counts of marks, the host's first.
pub(crate) fn counters(flags: &Block) -> [u32; 2] {
    [0, 4].map(|at| {
        u32::from_ne_bytes([0, 1, 2, 3].map(|byte| flags.byte(flags.range.start + at + byte).get()))
    })
}
