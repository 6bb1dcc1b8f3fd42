//! Takes a trapped access through the rules on memory, and then updates the shadow.

use crate::call_site::CallSite;
use crate::engine::{Engine, Thread};
use crate::events::{Access, Agent, Kind};
use crate::shadow::block::Block;
use crate::shadow::origin::{NO_ORIGIN, OriginId, Write, WriteKind, WriteStatus};
use crate::shadow::state::{TRAPS_WRITE, UNINITIALIZED};
use std::ops::Range;
use std::sync::Arc;

/// The part of an access that is among a live view's elements.
pub(crate) struct ResolvedAccess {
    pub block: Arc<Block>,
    pub bytes: Range<usize>,
    /// The access has had a finding already, so the value that it reads is not checked.
    pub is_faulty: bool,
}

impl Engine {
    /// Checks an access that is about to happen.
    pub fn access(&mut self, thread: &mut Thread, access: &Access) {
        self.check_last_store(thread);
        let is_outside = self.check_indices(thread, access);
        if thread.launch.is_none() {
            self.check_host(thread, access);
        }
        let Some(ResolvedAccess { block, bytes, is_faulty }) = self.resolve(thread, access, is_outside)
        else {
            return;
        };
        let access = &Access { bytes: bytes.clone(), ..*access };
        if access.kind != Kind::Write {
            let is_reported = is_faulty || self.check_stale(thread, &block, access);
            if block.has_any(bytes.clone(), UNINITIALIZED) {
                self.check_uninitialized(thread, &block, access, is_reported);
            }
        }
        self.follow_reads(thread, access);
        if access.kind.is_write() && block.has_any(bytes.clone(), TRAPS_WRITE) {
            self.write(thread, &block, bytes.clone(), access.agent);
            self.cache_write(thread, block, access);
        }
    }

    /// Finds the view of an access, and checks that the access is in bounds and on its own side. `is_outside` says that
    /// its index has had a finding.
    pub(crate) fn resolve(
        &mut self,
        thread: &mut Thread,
        access: &Access,
        is_outside: bool,
    ) -> Option<ResolvedAccess> {
        let Some(block) = self.block_at(access.bytes.start) else {
            if !is_outside && thread.launch.is_some() && access.agent != Agent::CopyEngine {
                self.check_host_memory(thread, access);
            }
            return None;
        };
        let is_faulty = is_outside
            || self.check_bounds(thread, &block, access)
            || self.check_side(thread, &block, access);
        let bytes = block.clip(&access.bytes);
        (!block.is_freed() && !bytes.is_empty()).then_some(ResolvedAccess { block, bytes, is_faulty })
    }

    pub(crate) fn origin_of_write(
        &mut self,
        block: &Block,
        address: usize,
        kind: WriteKind,
        site: Arc<CallSite>,
    ) -> OriginId {
        // A mark that a resize has set has no call site, and does not make a write count as scratch.
        let is_on_stale_side = self.dual_view_at(block, address).is_some_and(|(part, [own, other])| {
            other > own && self.entry(&part.flags).marks.sites[1 - part.side].is_some()
        });
        let status = if is_on_stale_side { WriteStatus::OnStaleSide } else { WriteStatus::Open };
        self.origins.of_write(Write { status, ..Write::new(kind, Some(site), block.space) })
    }

    pub(crate) fn write(&mut self, thread: &mut Thread, block: &Block, bytes: Range<usize>, agent: Agent) {
        self.links(block).write(block, bytes.clone(), || {
            let site = self.call_site_of(thread, agent);
            self.origin_of_write(block, bytes.start, WriteKind::Wrote, site)
        });
    }

    /// Lets the instruction's next writes to this block take the fast path.
    fn cache_write(&mut self, thread: &mut Thread, block: Arc<Block>, access: &Access) {
        let Agent::Code(instruction) = access.agent else { return };
        let (links, mut origin) = (self.links(&block), NO_ORIGIN);
        if !links.all().is_empty() {
            let site = self.call_site_of(thread, access.agent);
            origin = self.origin_of_write(&block, access.bytes.start, WriteKind::Wrote, site);
        }
        thread.cache(instruction, self.generation).writes = Some((block, links, origin));
    }

    /// Decides the checks that were waiting for this thread's next accesses.
    pub fn flush_deferred_checks(&mut self, thread: &mut Thread) {
        self.check_last_store(thread);
        thread.indices.clear();
        // The event may change the bytes that a store has left, as the renewal of scratch does.
        if let Some(running) = &mut thread.running {
            running.end_step(true);
        }
        while let Some(read) = thread.reads.pop_front() {
            self.report_uninitialized(thread, &read);
        }
    }
}
