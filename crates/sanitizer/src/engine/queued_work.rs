//! Keeps track of the work that a GPU would still have queued, of messages in flight, and of the memory that both use.

use super::Engine;
use super::thread::Thread;
use crate::call_site::CallSite;
use crate::events::{Instance, Request, Space, Transfer, Wait};
use crate::happens_before::Step;
use crate::happens_before::messages::{Awaited, MOST_IN_FLIGHT, Message};
use crate::happens_before::pending::{MOST_SPANS, Span, Work};
use crate::happens_before::queues::{LAST_FIRST_STEP, MOST_KERNELS, Queue};
use crate::shadow::block::Block;
use crate::shadow::pages;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

impl Engine {
    pub fn make_instance(&mut self, thread: &Thread, instance: Instance, position: usize) {
        let made = Some((position, self.call_site(thread)));
        self.queues.0.insert(instance, Queue { made, ..Queue::default() });
    }

    /// Each backend waits for an instance before it destroys it.
    pub fn end_instance(&mut self, instance: Instance) {
        self.queues.0.remove(&instance);
        self.drop_completed();
    }

    /// The host waits for one instance, or with `None` for all.
    pub fn wait(&mut self, thread: &Thread, instance: Option<Instance>, why: Wait) {
        let is_meant = |id: &Instance| instance.is_none_or(|it| it == *id);
        let leaves_others = self.queues.0.iter().any(|(id, queue)| !is_meant(id) && queue.is_busy());
        let fence = instance
            .filter(|_| leaves_others && why == Wait::Fence)
            .map(|id| (self.queues.0.entry(id).or_default().name(), self.call_site(thread)));
        for (id, queue) in self.queues.0.iter_mut().filter(|(_, queue)| queue.is_busy()) {
            if !is_meant(id) {
                queue.other_fence = fence.clone().map(|(name, site)| (queue.next, name, site));
            } else if why == Wait::Fence {
                queue.completed = queue.next;
                queue.kernels.clear();
            } else {
                queue.completed_implicitly = (queue.next, why);
            }
        }
        self.drop_completed();
    }

    /// Queues a copy or a kernel, and returns its first step. A queue that runs out of step numbers starts afresh.
    pub(crate) fn enqueue(&mut self, instance: Instance, launch: Option<&Arc<CallSite>>) -> Step {
        if let Some(queue) = self.queues.0.get_mut(&instance).filter(|it| it.next > LAST_FIRST_STEP) {
            *queue = Queue { made: queue.made.take(), ..Queue::default() };
            self.drop_completed();
            for entry in self.entries_mut() {
                entry.pending.histories.retain(|it| it.instance != instance);
            }
        }
        let queue = self.queues.0.entry(instance).or_default();
        queue.kernels.extend(launch.map(|site| (queue.next, site.clone())));
        if queue.kernels.len() > MOST_KERNELS {
            queue.kernels.pop_front();
            queue.completed = queue.kernels[0].0;
        }
        queue.next += 1;
        queue.next - 1
    }

    /// Notes the buffers of a request that MPI has just made.
    pub fn post(&mut self, thread: &Thread, function: &'static str, request: Request, buffers: &[Transfer]) {
        let message = Arc::new(Message { function, request, is_in_flight: true.into() });
        let site = self.call_site(thread);
        for buffer in buffers {
            let (bytes, work) = (buffer.certain_bytes(), Work::Message(message.clone()));
            self.add_span(Span { bytes, is_written: buffer.is_received, site: site.clone(), work });
        }
        self.messages.0.push_back(message);
        if self.messages.0.len() > MOST_IN_FLIGHT {
            self.complete([Awaited(vec![self.messages.0[0].clone()])]);
        }
    }

    /// Returns the messages of a request. Ask before MPI completes it, since another thread may then get the same
    /// handle.
    pub fn awaited(&self, request: Request) -> Awaited {
        let mut all =
            Vec::from_iter(self.messages.0.iter().filter(|it| it.request.handle == request.handle).cloned());
        if all.iter().any(|it| it.request == request) {
            all.retain(|it| it.request == request);
        }
        Awaited(all)
    }

    pub fn complete(&mut self, awaited: impl IntoIterator<Item = Awaited>) {
        for message in awaited.into_iter().flat_map(|it| it.0) {
            message.is_in_flight.store(false, Relaxed);
        }
        self.messages.0.retain(|it| it.is_in_flight());
        self.drop_completed();
    }

    pub(crate) fn add_span(&mut self, span: Span) {
        let (block, is_queued) = (self.block_at(span.bytes.start), span.position_in_queue().is_some());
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
        let identity = |it: &Span| Some((it.bytes.clone(), it.is_written, it.position_in_queue()?.0));
        pending.spans.retain(|it| !is_queued || identity(it) != identity(&span));
        pending.spans.push(span);
        if pending.spans.len() > MOST_SPANS {
            let oldest = pending.spans.remove(0);
            if block.is_none() {
                self.release_outside_views(vec![oldest]);
            }
        }
    }

    /// Lists a block as in use. The host's accesses to it trap while an instance has work queued on it.
    pub(crate) fn list_as_busy(&mut self, block: &Arc<Block>, is_queued: bool) {
        if is_queued && matches!(block.space, Space::Host | Space::Shared) {
            block.set_trapping(true);
        }
        if !std::mem::replace(&mut self.entry_mut(block).pending.is_listed, true) {
            self.busy.push(block.clone());
        }
    }

    /// MPI or another instance uses the block, so from now on each kernel's accesses to it are recorded.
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
        if ended.is_empty() {
            return;
        }
        for span in ended {
            pages::release_unknown(span.bytes, |page| self.block_at(page).is_none());
        }
        // A span that is still pending may share a page with one that has ended.
        for span in &self.outside_views.spans {
            pages::trap_unknown(span.bytes.clone());
        }
    }
}
