//! The allocations, and what belongs to all threads. It is used under one lock.

use crate::allocation::{Allocation, OutOfMemory};
use crate::block::Block;
use crate::links::Links;
use crate::origin::{Fate, How, OriginId, Origins, Write};
use crate::pages;
use crate::reports::{Key, Reports};
use crate::site::{KernelName, Site};
use crate::thread::{Agent, Launch, Thread};
use crate::traffic::Traffic;
use kokkoscope_callsite::Stack;
use kokkoscope_findings::{File, Finding, Shortlist, Suppressions};
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

/// Freed blocks keep their addresses for a while, so that a late use is told apart from one of a new view.
const QUARANTINE_BLOCKS: usize = 1024;
const QUARANTINE_ADDRESSES: usize = 1 << 30;
const QUARANTINE_MEMORY: usize = 4 << 20;
/// A larger block gives its memory back at once.
const LARGEST_KEPT: usize = 128 << 10;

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
    quarantine: VecDeque<Arc<Block>>,
    /// The addresses and the memory that it takes.
    quarantined: [usize; 2],
    /// Each event starts a new one, which ends what threads have cached.
    pub(crate) generation: u64,
    pub(crate) origins: Origins,
    pub(crate) reports: Reports,
    pub(crate) traffic: Traffic,
    /// What kernels may use beside views, by its start: their own heap, and the variables of Kokkos.
    pub(crate) open_to_kernels: BTreeMap<usize, usize>,
    /// The launch of the kernel that the host's workers are running, and whether it is part of a resize.
    host_kernel: Option<(Arc<Site>, bool)>,
    kernels: u64,
}

impl Engine {
    pub fn new(suppressions: Suppressions) -> Self {
        let mut engine = Self::default();
        engine.reports.suppressions = suppressions;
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
        let (links, dual_views, marks) = Default::default();
        let entry = Entry { block, links, name, dual_views, marks, is_shared: false, searched: None };
        self.entries.insert(entry.block.pages().start, entry);
        Ok(header)
    }

    pub(crate) fn put_in_quarantine(&mut self, thread: &mut Thread, block: Arc<Block>) {
        thread.forget_sites();
        let _ = block.freed.set(self.here(thread));
        pages::map_as_freed(block.pages());
        if block.pages().len() > LARGEST_KEPT {
            block.release_pages();
        }
        self.quarantined = [0, 1].map(|at| self.quarantined[at] + cost(&block)[at]);
        self.quarantine.push_back(block);
        while self.quarantine.len() > QUARANTINE_BLOCKS
            || self.quarantine.len() > 1 && self.quarantined[0] > QUARANTINE_ADDRESSES
            || self.quarantined[1] > QUARANTINE_MEMORY
        {
            self.evict();
        }
    }

    /// Returns false if the quarantine is empty.
    fn evict(&mut self) -> bool {
        let Some(block) = self.quarantine.pop_front() else { return false };
        self.quarantined = [0, 1].map(|at| self.quarantined[at] - cost(&block)[at]);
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

    pub(crate) fn links(&self, block: &Block) -> Arc<Links> {
        self.entry(block).links.clone()
    }

    pub(crate) fn here(&self, thread: &Thread) -> Arc<Site> {
        let mut site = Site { stack: Stack::here(), kernel: thread.kernel.clone(), region: thread.region() };
        // The stack of a worker or of a team's thread does not lead back to the launch.
        let is_in_team = thread.launch.is_some() && !thread.own_stack().contains(&(&raw const site).addr());
        let launch = thread.launch_site.as_ref().filter(|_| is_in_team);
        if let Some(launch) = launch.or(self.launch_of_worker(thread).map(|(site, _)| site)) {
            let stack = Stack([&site.stack.0[..], &launch.stack.0].concat().into());
            site = Site { stack, kernel: launch.kernel.clone(), region: launch.region.clone() };
        }
        Arc::new(site)
    }

    fn launch_of_worker(&self, thread: &Thread) -> Option<&(Arc<Site>, bool)> {
        self.host_kernel.as_ref().filter(|_| thread.launch_site.is_none())
    }

    pub(crate) fn is_resizing(&self, thread: &Thread) -> bool {
        thread.resizes > 0 || self.launch_of_worker(thread).is_some_and(|&(_, is_resize)| is_resize)
    }

    /// An instruction's stack is unwound once in each generation.
    pub(crate) fn site_of(&self, thread: &mut Thread, agent: Agent) -> Arc<Site> {
        let (Agent::Code(instruction) | Agent::Function(_, instruction) | Agent::Mpi(instruction)) = agent
        else {
            return self.here(thread);
        };
        let cached = thread.cached(instruction, self.generation).and_then(|it| it.site.clone());
        let site = cached.unwrap_or_else(|| self.here(thread));
        thread.cache(instruction, self.generation).site = Some(site.clone());
        site
    }

    pub(crate) fn key(check: &'static str, agent: Agent, block: Option<&Block>, cause: OriginId) -> Key {
        let code = match agent {
            Agent::Code(address) | Agent::Function(_, address) | Agent::Mpi(address) => address as u64,
            Agent::CopyEngine => Stack::here().digest(),
        };
        Key(check, code, block.map(|it| it.label.clone()), cause)
    }

    /// The DualView that a byte belongs to, with the counters of this side and of the other.
    pub(crate) fn dual_view_at(&self, block: &Block, address: usize) -> Option<(&DualViewPart, [u32; 2])> {
        let is_it = |part: &&DualViewPart| part.bytes.contains(&address) && !part.flags.is_freed();
        let part = self.entry(block).dual_views.iter().rev().find(is_it)?;
        let counters = counters(&part.flags);
        Some((part, [counters[part.side], counters[1 - part.side]]))
    }

    pub(crate) fn origin_of_write(
        &mut self,
        block: &Block,
        address: usize,
        how: How,
        site: Arc<Site>,
    ) -> OriginId {
        // The mark that a resize sets has no site, and does not make a write scratch.
        let is_on_stale_side = self.dual_view_at(block, address).is_some_and(|(part, [own, other])| {
            other > own && self.entry(&part.flags).marks.sites[1 - part.side].is_some()
        });
        let fate = if is_on_stale_side { Fate::OnStaleSide } else { Fate::Open };
        self.origins.of_write(Write { fate, ..Write::new(how, Some(site), block.space) })
    }

    pub(crate) fn write(&mut self, thread: &mut Thread, block: &Block, bytes: Range<usize>, agent: Agent) {
        self.links(block).write(block, bytes.clone(), || {
            let site = self.site_of(thread, agent);
            self.origin_of_write(block, bytes.start, How::Wrote, site)
        });
    }

    pub fn begin_kernel(&mut self, thread: &mut Thread, name: KernelName) {
        thread.kernel = Some(Arc::new(name));
        let site =
            Arc::new(Site { stack: Stack::here(), kernel: thread.kernel.clone(), region: thread.region() });
        self.host_kernel = Some((site.clone(), thread.resizes > 0));
        thread.launch_site = Some(site);
    }

    pub fn end_kernel(&mut self, thread: &mut Thread) {
        (self.host_kernel, thread.kernel) = (None, None);
    }

    pub fn enter_device(&mut self, thread: &mut Thread, launch: Launch) {
        self.host_kernel = None;
        self.kernels += u64::from(thread.kernel.is_some());
        thread.launch = Some(launch);
    }

    pub fn leave_device(&mut self, thread: &mut Thread) {
        // A kernel that throws is not ended by Kokkos.
        (thread.launch, thread.kernel) = (None, None);
    }

    /// The errors that have a new cause since the last call, and whether the findings should be saved again.
    pub fn news(&mut self) -> (Vec<Finding>, bool) {
        (std::mem::take(&mut self.reports.unprinted), std::mem::take(&mut self.reports.has_changed))
    }

    /// A forked child answers only for what it does itself.
    pub fn forget_findings(&mut self) {
        let suppressions = std::mem::take(&mut self.reports.suppressions);
        (self.reports, self.traffic, self.kernels) = Default::default();
        self.reports.suppressions = suppressions;
    }

    /// Advice takes time to word, so it is given only if asked for.
    pub fn describe(&self, file: &mut File, with_advice: bool) {
        let mut findings = self.reports.causes();
        if with_advice {
            let advice = self.traffic.advice().into_iter();
            findings.extend(advice.filter(|it| !self.reports.suppressions.hide(&it.rule, &it.label)));
        }
        file.list = Shortlist::of(findings, self.traffic.synced_bytes());
        file.views = self.traffic.views();
        (file.events, file.kernels, file.guard) = (self.traffic.events, self.kernels, true);
        file.suppressed = self.reports.suppressed();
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

fn cost(block: &Block) -> [usize; 2] {
    let bytes = 3 * block.pages().len();
    [bytes, if block.pages().len() > LARGEST_KEPT { 0 } else { bytes }]
}
