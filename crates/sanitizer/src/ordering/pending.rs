//! Checks the host and copies against queued work, and keeps track of the memory that it uses.

use crate::allocation::Space;
use crate::block::Block;
use crate::checks::fences::User;
use crate::engine::Engine;
use crate::order::history::Sort;
use crate::order::pending::*;
use crate::order::queues::Instance;
use crate::pages;
use crate::thread::{Access, Agent, Kind, Thread};
use std::ops::Range;
use std::sync::Arc;

impl Engine {
    /// For an access that has not come by way of [`crate::Sanitizer::take`].
    pub(crate) fn order_call(&mut self, thread: &mut Thread, access: &Access) {
        let Some(mut running) = thread.running.take() else {
            return self.check_host(thread, access);
        };
        running.record(access).or_else(|| self.record(thread, &mut running, access));
        thread.running = Some(running);
    }

    /// No fence mends the host's use of device memory, which has a finding of its own.
    pub(crate) fn check_host(&mut self, thread: &mut Thread, access: &Access) {
        if self.block_at(access.bytes.start).is_none_or(|it| it.space != Space::Device) {
            self.check_pending(thread, access, None);
        }
    }

    /// Checks an access of the host, or a copy, against all queued work but that of its own instance.
    pub(crate) fn check_pending(&mut self, thread: &mut Thread, access: &Access, own: Option<Instance>) {
        if self.busy.is_empty() && self.outside_views.spans.is_empty() {
            return;
        }
        let block = self.block_at(access.bytes.start);
        let (pending, bytes) = match &block {
            Some(block) => (&self.entry(block).pending, block.clip(&access.bytes)),
            None => (&self.outside_views, access.bytes.clone()),
        };
        let sort = Sort::of(access.kind.is_write(), access.is_atomic());
        let kernels = pending.busy_histories(&self.queues, own).filter_map(|(history, first)| {
            let (address, mark) = history.rival(bytes.clone(), sort, first)?;
            Some((address, Rival::Kernel(history.instance, mark)))
        });
        // What the host itself does to a message is as wrong without a GPU.
        let spans = (pending.busy_spans(&self.queues, own))
            .filter(|span| span.place_in_queue().is_some() || access.agent == Agent::CopyEngine)
            .filter_map(|span| Some((span.conflict(&bytes, sort.is_write())?, Rival::Span(span.clone()))));
        let first = kernels.chain(spans).next();
        if let Some((address, rival)) = first {
            self.report_missing_fence(thread, block.as_deref(), address, &User::Call(access, own), &rival);
        }
    }

    /// Tells of a copy or a fill of Kokkos. Without an instance, it ends before its call returns.
    pub fn order_copy(
        &mut self,
        thread: &mut Thread,
        instance: Option<Instance>,
        to: Range<usize>,
        from: Option<Range<usize>>,
    ) {
        // A kernel's only copy is that of its result.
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
                (Work::Copy(instance, self.enqueue(instance, None)), self.here(thread))
            }))
            .clone();
            self.add_span(Span { bytes, is_written: kind == Kind::Write, site, work });
        }
    }

    pub(crate) fn add_span(&mut self, span: Span) {
        let (block, is_queued) = (self.block_at(span.bytes.start), span.place_in_queue().is_some());
        let pending = match block.as_ref().filter(|it| !it.is_freed()) {
            Some(block) => {
                self.list_as_busy(block, is_queued);
                &mut self.entry_mut(block).pending
            }
            None if block.is_none() && is_queued => {
                pages::trap_unknown(span.bytes.clone());
                &mut self.outside_views
            }
            None => return,
        };
        let identity = |it: &Span| Some((it.bytes.clone(), it.is_written, it.place_in_queue()?.0));
        pending.spans.retain(|it| !is_queued || identity(it) != identity(&span));
        pending.spans.push(span);
        if pending.spans.len() > MOST_SPANS {
            let oldest = pending.spans.remove(0);
            if block.is_none() {
                self.release_outside_views(vec![oldest]);
            }
        }
    }

    /// The host's accesses to a block trap while an instance has work queued on it.
    pub(crate) fn list_as_busy(&mut self, block: &Arc<Block>, is_queued: bool) {
        if is_queued && matches!(block.space, Space::Host | Space::Shared) {
            block.set_trapping(true);
        }
        if !std::mem::replace(&mut self.entry_mut(block).pending.is_listed, true) {
            self.busy.push(block.clone());
        }
    }

    /// From now on, each kernel's accesses to the block are recorded.
    pub(crate) fn note_exchanged(&mut self, block: &Block) {
        self.entry_mut(block).pending.is_exchanged = true;
        if block.space == Space::Device {
            block.set_trapping(true);
        }
    }

    pub(crate) fn drop_completed(&mut self) {
        for block in std::mem::take(&mut self.busy).into_iter().filter(|it| !it.is_freed()) {
            let mut pending = std::mem::take(&mut self.entry_mut(&block).pending);
            pending.spans.retain(|it| it.is_pending(&self.queues));
            pending.histories.retain(|it| self.queues.0.contains_key(&it.instance));
            pending.is_listed =
                !pending.spans.is_empty() || pending.busy_histories(&self.queues, None).next().is_some();
            if pending.is_listed {
                self.busy.push(block.clone());
            } else if block.space != Space::Device {
                block.set_trapping(false);
            }
            self.entry_mut(&block).pending = pending;
        }
        let ended =
            Vec::from_iter(self.outside_views.spans.extract_if(.., |it| !it.is_pending(&self.queues)));
        self.release_outside_views(ended);
    }

    fn release_outside_views(&self, ended: Vec<Span>) {
        if !ended.is_empty() {
            ended
                .into_iter()
                .for_each(|it| pages::release_unknown(it.bytes, |page| self.block_at(page).is_none()));
            self.outside_views.spans.iter().for_each(|it| pages::trap_unknown(it.bytes.clone()));
        }
    }
}
