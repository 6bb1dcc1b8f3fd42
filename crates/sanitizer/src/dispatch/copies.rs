//! Checks copies, fills and transfers of whole ranges, each before it happens.
//!
//! The `order_` functions check for missing fences and races. The others check the bytes and update their shadow.

use super::accesses::ResolvedAccess;
use crate::engine::{Engine, Thread};
use crate::events::{Access, Agent, Instance, Kind, Transfer};
use crate::happens_before::pending::{Span, Work};
use crate::shadow::block::Block;
use crate::shadow::cells::equal;
use crate::shadow::origin::{NO_ORIGIN, WriteKind};
use std::ops::Range;

impl Engine {
    /// Checks the order of a `memcpy` or `memset`, which does not come through [`crate::Sanitizer::try_access`].
    pub(crate) fn order_bulk_access(&mut self, thread: &mut Thread, access: &Access) {
        let Some(mut running) = thread.running.take() else {
            return self.check_host(thread, access);
        };
        if running.record(access).is_none() {
            self.record(thread, &mut running, access);
        }
        thread.running = Some(running);
    }

    /// Checks a copy or fill of Kokkos against queued work, and queues it. Without an instance, it ends before its call
    /// returns.
    pub fn order_copy(
        &mut self,
        thread: &mut Thread,
        instance: Option<Instance>,
        to: Range<usize>,
        from: Option<Range<usize>>,
    ) {
        // The only copy within a kernel is that of its result.
        let launch =
            thread.running.as_ref().map(|it| (it.instance, it.recorder.schedule.step, it.site.clone()));
        let instance = launch.as_ref().map(|it| it.0).or(instance);
        let sides = [(from.filter(|_| launch.is_none()), Kind::BulkRead), (Some(to), Kind::Write)];
        let mut queued = launch.map(|(instance, step, site)| (Work::Result(instance, step), site));
        for (bytes, kind) in sides.into_iter().filter_map(|(bytes, kind)| Some((bytes?, kind))) {
            // Kokkos copies the header of each new view.
            if self.block_at(bytes.start).map_or(bytes.clone(), |block| block.clip(&bytes)).is_empty() {
                continue;
            }
            self.check_pending(thread, &Access::plain(bytes.clone(), kind, Agent::CopyEngine), instance);
            let Some(instance) = instance else { continue };
            let (work, site) = (queued.get_or_insert_with(|| {
                (Work::Copy(instance, self.enqueue(instance, None)), self.call_site(thread))
            }))
            .clone();
            self.add_span(Span { bytes, is_written: kind == Kind::Write, site, work });
        }
    }

    pub fn copy(&mut self, thread: &mut Thread, to: usize, from: usize, length: usize, agent: Agent) {
        self.check_last_store(thread);
        let read = Access::plain(from..from.saturating_add(length), Kind::BulkRead, agent);
        let write = Access::plain(to..to.saturating_add(length), Kind::Write, agent);
        if agent != Agent::CopyEngine {
            self.order_bulk_access(thread, &read);
            self.order_bulk_access(thread, &write);
        }
        let [source, target] = [&read, &write].map(|access| self.resolve_bulk(thread, access));
        let is_whole = |it: &&ResolvedAccess| it.bytes.len() == length;
        if let (Some(source), Some(target)) =
            (source.as_ref().filter(is_whole), target.as_ref().filter(is_whole))
        {
            self.follow_manual_copy(&source.block, &target.block);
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
            let is_reported = self.read_range(thread, &source, agent);
            self.copy_out_of_views(
                thread,
                &source.block,
                &Access { bytes: source.bytes, ..read },
                is_reported,
            );
        }
        if let Some(target) = target {
            self.write(thread, &target.block, target.bytes, agent);
        }
    }

    pub fn fill(&mut self, thread: &mut Thread, bytes: Range<usize>, agent: Agent) {
        self.check_last_store(thread);
        let access = Access::plain(bytes, Kind::Write, agent);
        if agent != Agent::CopyEngine {
            self.order_bulk_access(thread, &access);
        }
        if let Some(target) = self.resolve_bulk(thread, &access) {
            self.write(thread, &target.block, target.bytes, agent);
        }
    }

    /// Checks a buffer of I/O or MPI against queued work, for which neither waits.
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
        self.flush_deferred_checks(thread);
        let kind = if *is_received { Kind::Write } else { Kind::BulkRead };
        // A receive passes the capacity of its buffer, and the message is often shorter.
        let end = if *is_exact && !is_received { bytes.end } else { bytes.start + 1 };
        let access = Access::plain(bytes.start..end, kind, *agent);
        let Some(target) = self.resolve_bulk(thread, &access) else { return };
        let block = &target.block;
        let bytes = block.clip(&(bytes.start..if *is_exact { bytes.end } else { usize::MAX }));
        if *is_received {
            self.receive(thread, block, bytes, *is_exact, *agent);
        } else if *is_exact {
            let is_reported = self.read_range(thread, &target, *agent);
            self.copy_out_of_views(thread, block, &Access { bytes: bytes.clone(), ..access }, is_reported);
            self.note_sent(block, bytes);
        } else {
            self.unpoison_for_read(block, bytes);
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
        self.unpoison_for_read(block, bytes.clone());
        if !is_exact {
            block.set_current(bytes.clone(), 0);
            return self.assume_current(block, bytes);
        }
        let links = self.links(block);
        if !links.all().is_empty() {
            block.set_origin(bytes.clone(), NO_ORIGIN);
        }
        links.write(block, bytes.clone(), || {
            let site = self.call_site_of(thread, agent);
            self.origin_of_write(block, bytes.start, WriteKind::Received, site)
        });
    }

    fn resolve_bulk(&mut self, thread: &mut Thread, access: &Access) -> Option<ResolvedAccess> {
        if thread.own_stack().contains(&access.bytes.start) {
            return None;
        }
        let is_outside = self.check_indices(thread, access);
        self.resolve(thread, access, is_outside)
    }

    /// Returns whether the read has had a finding.
    fn read_range(&mut self, thread: &mut Thread, source: &ResolvedAccess, agent: Agent) -> bool {
        let ResolvedAccess { block, bytes, is_faulty } = source;
        let access = Access::plain(bytes.clone(), Kind::BulkRead, agent);
        *is_faulty || self.check_stale(thread, block, &access)
    }
}

impl Thread {
    /// Notes the time of the latest copy, which counts for a DualView's sync if one follows.
    pub fn time_last_copy(&mut self, ticks: u64) {
        if let Some((_, time, _)) = &mut self.last_copy {
            *time = ticks;
        }
    }
}
