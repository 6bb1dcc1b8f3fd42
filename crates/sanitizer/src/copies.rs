//! Copies, fills and transfers of whole ranges. Each is told before it happens.

use crate::access::Target;
use crate::block::Block;
use crate::engine::Engine;
use crate::memory::equal;
use crate::origin::{How, NO_ORIGIN};
use crate::thread::{Access, Agent, Kind, Thread};
use std::ops::Range;

/// A buffer that goes to or comes from a file or another rank.
#[derive(Clone)]
pub struct Transfer {
    pub bytes: Range<usize>,
    /// If not, the call may use any part of the view.
    pub is_exact: bool,
    pub is_received: bool,
    pub agent: Agent,
}

impl Transfer {
    /// The bytes that the call is sure to use.
    pub(crate) fn certain_bytes(&self) -> Range<usize> {
        if self.is_exact { self.bytes.clone() } else { self.bytes.start..self.bytes.start + 1 }
    }
}

impl Engine {
    pub fn copy(&mut self, thread: &mut Thread, to: usize, from: usize, length: usize, agent: Agent) {
        self.judge_store(thread);
        let read = Access::plain(from..from.saturating_add(length), Kind::BulkRead, agent);
        let write = Access::plain(to..to.saturating_add(length), Kind::Write, agent);
        if agent != Agent::CopyEngine {
            [&read, &write].into_iter().for_each(|access| self.order_call(thread, access));
        }
        let [source, target] = [&read, &write].map(|access| self.bulk_target(thread, access));
        let is_whole = |it: &&Target| it.bytes.len() == length;
        if let (Some(source), Some(target)) =
            (source.as_ref().filter(is_whole), target.as_ref().filter(is_whole))
        {
            self.follow_namesakes(&source.block, &target.block);
            let carried = self.uninitialized_runs(&source.block, source.bytes.clone(), to);
            if let Some(link) = self.links(&source.block).to(&source.bytes, to) {
                let is_equal =
                    equal(source.block.data(source.bytes.clone()), link.peer.data(target.bytes.clone()));
                thread.last_copy = Some((length, 0, is_equal));
                self.copy_to_peer(thread, &source.block, source.bytes.clone(), link, agent);
            } else {
                self.read_range(thread, source, agent);
                self.write(thread, &target.block, target.bytes.clone(), agent);
            }
            carried.apply(&target.block);
            return;
        }
        if let Some(source) = source {
            let is_judged = self.read_range(thread, &source, agent);
            self.copy_out_of_views(thread, &source.block, &Access { bytes: source.bytes, ..read }, is_judged);
        }
        if let Some(target) = target {
            self.write(thread, &target.block, target.bytes, agent);
        }
    }

    pub fn fill(&mut self, thread: &mut Thread, bytes: Range<usize>, agent: Agent) {
        self.judge_store(thread);
        let access = Access::plain(bytes, Kind::Write, agent);
        if agent != Agent::CopyEngine {
            self.order_call(thread, &access);
        }
        if let Some(target) = self.bulk_target(thread, &access) {
            self.write(thread, &target.block, target.bytes, agent);
        }
    }

    /// Neither a file nor MPI waits for queued work.
    pub fn order_transfer(&mut self, thread: &mut Thread, function: &'static str, transfer: &Transfer) {
        let kind = if transfer.is_received { Kind::Write } else { Kind::BulkRead };
        let agent = Agent::Function(function, transfer.agent.instruction().unwrap_or_default());
        let access = Access::plain(transfer.certain_bytes(), kind, agent);
        match transfer.agent {
            Agent::Mpi(_) => self.check_pending(thread, &access, None),
            _ => self.check_host(thread, &access),
        }
        if let Some(block) = self.live_block_with(&transfer.certain_bytes()) {
            if transfer.is_exact && !transfer.is_received && matches!(transfer.agent, Agent::Mpi(_)) {
                self.check_layout(thread, &block, &access);
            }
            self.note_exchanged(&block);
        }
    }

    pub fn transfer(&mut self, thread: &mut Thread, transfer: &Transfer) {
        let Transfer { bytes, is_exact, is_received, agent } = transfer;
        self.end_waiting(thread);
        let kind = if *is_received { Kind::Write } else { Kind::BulkRead };
        // A receive names the room that it has, and a message is often shorter than that.
        let end = if *is_exact && !is_received { bytes.end } else { bytes.start + 1 };
        let access = Access::plain(bytes.start..end, kind, *agent);
        let Some(target) = self.bulk_target(thread, &access) else { return };
        let block = &target.block;
        let bytes = block.clip(&(bytes.start..if *is_exact { bytes.end } else { usize::MAX }));
        if *is_received {
            self.receive(thread, block, bytes, *is_exact, *agent);
        } else if *is_exact {
            let is_judged = self.read_range(thread, &target, *agent);
            self.copy_out_of_views(thread, block, &Access { bytes: bytes.clone(), ..access }, is_judged);
            self.note_sent(block, bytes);
        } else {
            self.show_zeros(block, bytes);
        }
    }

    fn receive(
        &mut self,
        thread: &mut Thread,
        block: &Block,
        bytes: Range<usize>,
        is_exact: bool,
        agent: Agent,
    ) {
        self.show_zeros(block, bytes.clone());
        if !is_exact {
            block.set_current(bytes.clone(), 0);
            return self.trust(block, bytes);
        }
        let links = self.links(block);
        if !links.all().is_empty() {
            block.set_origin(bytes.clone(), NO_ORIGIN);
        }
        links.write(block, bytes.clone(), || {
            let site = self.site_of(thread, agent);
            self.origin_of_write(block, bytes.start, How::Received, site)
        });
    }

    fn bulk_target(&mut self, thread: &mut Thread, access: &Access) -> Option<Target> {
        if thread.own_stack().contains(&access.bytes.start) {
            return None;
        }
        let is_outside = self.check_indices(thread, access);
        self.target(thread, access, is_outside)
    }

    /// Returns whether the read has had a finding.
    fn read_range(&mut self, thread: &mut Thread, source: &Target, agent: Agent) -> bool {
        let Target { block, bytes, is_faulty } = source;
        let access = Access::plain(bytes.clone(), Kind::BulkRead, agent);
        *is_faulty || self.check_stale(thread, block, &access)
    }
}

impl Thread {
    /// A sync counts the time of its copy.
    pub fn time_last_copy(&mut self, ticks: u64) {
        if let Some((_, time, _)) = &mut self.last_copy {
            *time = ticks;
        }
    }
}
