//! What the guard does around kernels, and after each event.

use super::Tracker;
use crate::cuda::sanitizer;
use crate::names::Site;
use crate::thread::{Thread, Work};
use kokkoscope_callsite::Stack;
use kokkoscope_common::runtime::this_thread;

/// How many views with unprotected parts are compared before one kernel.
const MAX_EXPOSED_PER_KERNEL: usize = 256;

impl Tracker {
    /// A sampled kernel is one of the few before which all views are made to fault again.
    pub fn kernel_begins(&mut self, thread: &mut Thread, work: Work, is_sampled: bool) {
        let Some(guard) = &mut self.guard else { return };
        (guard.work, guard.launcher) = (work, this_thread());
        // An exception may have left a copy without its end.
        guard.open_copy.take_if(|_| work == Work::Application);
        guard.launch = (is_sampled || guard.has_workers).then(Stack::here);
        let exposed = guard.exposed.iter().cycle().skip(guard.moment as usize % guard.exposed.len().max(1));
        for id in Vec::from_iter(exposed.take(guard.exposed.len().min(MAX_EXPOSED_PER_KERNEL)).copied()) {
            let Some((watch, guard)) = self.watched(id) else { continue };
            if !watch.is_exposed() {
                guard.exposed.remove(&id);
            } else if watch.has_changed_unseen() {
                watch.settle();
                self.protect(id);
            }
        }
        match work {
            Work::Application if is_sampled => self.look_again(),
            // Kokkos initializes a mirror after the event that completes the pair.
            Work::Initialization => {
                let holds = thread.recent.pair.map(|id| self.hold_view(id)).unwrap_or_default();
                let guard = self.guard.get_or_insert_default();
                guard.initialized.0.extend(holds);
                guard.on_gpu.initialized = thread.recent.pair;
            }
            Work::ViewCopy | Work::ViewFill => self.leave_copy_to_faults(&mut thread.copy),
            Work::Application | Work::OtherOfKokkos => {}
        }
        self.gpu_kernel_begins(thread.site, work, is_sampled);
    }

    pub fn kernel_ends(&mut self, is_sampled: bool) {
        self.gpu_kernel_ends();
        let Some(guard) = &mut self.guard else { return };
        (guard.work, guard.launch) = (Work::Application, None);
        for hold in std::mem::take(&mut guard.initialized.0) {
            self.release(hold, true);
        }
        if is_sampled {
            self.look_again();
        }
    }

    pub fn event_ends(&mut self, site: Site) {
        self.finish_step();
        let Some(guard) = &mut self.guard else { return };
        (guard.site, guard.moment) = (site, guard.moment + 1);
        guard.fault_places.clear();
        guard.budget.refill();
        sanitizer::announce(site.in_kernel || guard.work != Work::Application || guard.open_copy.is_some());
    }

    /// Around a sampled kernel: the next reader and writer of each view will be seen.
    fn look_again(&mut self) {
        let Some(guard) = &mut self.guard else { return };
        for id in Vec::from_iter(guard.restless.drain()) {
            if let Some((watch, _)) = self.watched(id) {
                watch.settle();
                watch.rearm();
            }
            self.protect(id);
        }
    }
}
