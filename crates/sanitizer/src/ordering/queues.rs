//! Puts work into the queues, and takes out what the host has waited for.

use crate::engine::Engine;
use crate::order::Step;
use crate::order::queues::*;
use crate::site::Site;
use crate::thread::Thread;
use std::sync::Arc;

impl Engine {
    pub fn make_instance(&mut self, thread: &Thread, instance: Instance, position: usize) {
        let made = Some((position, self.here(thread)));
        self.queues.0.insert(instance, Queue { made, ..Queue::default() });
    }

    /// Each backend waits for an instance before it destroys it.
    pub fn end_instance(&mut self, instance: Instance) {
        self.queues.0.remove(&instance);
        self.drop_completed();
    }

    /// `None` stands for all instances.
    pub fn wait(&mut self, thread: &Thread, instance: Option<Instance>, why: Wait) {
        let is_meant = |id: &Instance| instance.is_none_or(|it| it == *id);
        let leaves_others = self.queues.0.iter().any(|(id, queue)| !is_meant(id) && queue.is_busy());
        let fence = instance
            .filter(|_| leaves_others && why == Wait::Fence)
            .map(|id| (self.queues.0.entry(id).or_default().name(), self.here(thread)));
        for (id, queue) in self.queues.0.iter_mut().filter(|(_, queue)| queue.is_busy()) {
            if !is_meant(id) {
                queue.other_fence = fence.clone().map(|(name, site)| (queue.next, name, site));
            } else if why == Wait::Fence {
                queue.completed = queue.next;
                queue.kernels.clear();
            } else {
                queue.completed_on_some = (queue.next, why);
            }
        }
        self.drop_completed();
    }

    /// Returns the step of a copy, or the first one of a kernel.
    pub(crate) fn enqueue(&mut self, instance: Instance, launch: Option<&Arc<Site>>) -> Step {
        if let Some(queue) = self.queues.0.get_mut(&instance).filter(|it| it.next > LAST_FIRST_STEP) {
            *queue = Queue { made: queue.made.take(), ..Queue::default() };
            self.drop_completed();
            self.entries_mut().for_each(|it| it.pending.histories.retain(|it| it.instance != instance));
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
}
