//! What the guard does around kernels, and after each event.
//!
//! A side that is open runs without faults, so a later writer of it would stay unknown. Closing all views around
//! each kernel would cost too much, so that is done only for the few launches that are *sampled*.

use super::{Guard, GuardedCopy};
use crate::guard::cuda::compute_sanitizer;
use crate::rules::{KernelKind, Thread};
use crate::tracker::{Scope, Tracker};
use kokkoscope_callsite::Stack;
use kokkoscope_common::runtime::this_thread;

/// How many of the views that may change without a fault are compared before one kernel.
const MAX_COMPARED_PER_KERNEL: usize = 256;

impl Guard {
    pub fn begin_kernel(
        &mut self,
        tracker: &mut Tracker,
        thread: &Thread,
        copy: &mut GuardedCopy,
        kind: KernelKind,
        is_sampled: bool,
    ) {
        (self.kernel_kind, self.launcher) = (kind, this_thread());
        if kind == KernelKind::Application {
            // An exception may have left a copy without its end.
            self.open_copy = None;
        }
        self.launch_stack = (is_sampled || self.has_workers).then(Stack::here);
        self.collect_silent_writes(tracker);
        match kind {
            KernelKind::Application if is_sampled => self.close_faulted_views(tracker),
            // Kokkos initializes a mirror after the event that completes the pair.
            KernelKind::Initialization => {
                if let Some(id) = thread.recent.pair {
                    let pins = self.pin_view(tracker, id);
                    self.initialization_pins.extend(pins);
                }
                self.on_gpu.initializing = thread.recent.pair;
            }
            KernelKind::ViewCopy | KernelKind::ViewFill => {
                self.leave_copy_to_faults(tracker, &thread.copy, copy)
            }
            KernelKind::Application | KernelKind::OtherOfKokkos => {}
        }
        self.begin_gpu_kernel(tracker, thread.scope, kind, is_sampled);
    }

    pub fn end_kernel(&mut self, tracker: &mut Tracker, is_sampled: bool) {
        self.end_gpu_kernel(tracker);
        (self.kernel_kind, self.launch_stack) = (KernelKind::Application, None);
        for pin in std::mem::take(&mut self.initialization_pins) {
            self.unpin(tracker, pin, true);
        }
        if is_sampled {
            self.close_faulted_views(tracker);
        }
    }

    pub fn end_event(&mut self, tracker: &mut Tracker, scope: Scope) {
        self.finish_step(tracker);
        (self.scope, self.epoch) = (scope, self.epoch + 1);
        self.fault_locations.clear();
        self.step_budget.refill();
        let is_in_kernel = scope.in_kernel || self.kernel_kind != KernelKind::Application;
        compute_sanitizer::set_in_kernel_or_copy(is_in_kernel || self.open_copy.is_some());
    }

    /// Compares some of the views that may have changed without a fault. With many such views, they take turns.
    fn collect_silent_writes(&mut self, tracker: &mut Tracker) {
        let count = self.may_change_silently.len();
        let in_turn = self.may_change_silently.iter().cycle().skip(self.epoch as usize % count.max(1));
        for id in Vec::from_iter(in_turn.take(count.min(MAX_COMPARED_PER_KERNEL)).copied()) {
            let Some(shadow) = self.shadows.get_mut(id) else { continue };
            if !shadow.may_change_silently() {
                self.may_change_silently.remove(&id);
            } else if shadow.has_changed_silently() {
                shadow.collect_writes();
                self.protect(tracker, id);
            }
        }
    }

    /// Makes the next reader and the next writer of each view fault again.
    fn close_faulted_views(&mut self, tracker: &mut Tracker) {
        for id in Vec::from_iter(self.faulted.drain()) {
            let Some(shadow) = self.shadows.get_mut(id) else { continue };
            shadow.collect_writes();
            shadow.trap_stale_reads();
            self.protect(tracker, id);
        }
    }
}
