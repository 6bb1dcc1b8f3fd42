//! What the guard does around the kernels of a CUDA GPU.
//!
//! A watched kernel is many times slower. So a launch is watched only if it is sampled, or while a device side is
//! stale. Then each kernel's next few launches are watched, or all of them if it is known to write a stale view.

use super::Guard;
use super::marks::needs_sync;
use crate::guard::cuda::{KernelAccesses, ProbedView, compute_sanitizer};
use crate::guard::shadow::{Tag, Write};
use crate::rules::KernelKind;
use crate::tracker::{ChangeKind, Id, LocationId, Scope, Side, Tracker, ViewId};

/// How many launches of a kernel are watched after the stale words have changed.
const WATCHED_LAUNCHES: u32 = 16;

/// Kokkos's own kernels all have the id 0. Each serves any view, so nothing is learnt from an earlier launch.
fn kernel_id(kind: KernelKind, scope: Scope) -> Id {
    if kind == KernelKind::Application { scope.kernel } else { 0 }
}

impl Guard {
    pub(super) fn begin_gpu_kernel(
        &mut self,
        tracker: &mut Tracker,
        scope: Scope,
        kind: KernelKind,
        is_sampled: bool,
    ) {
        if self.on_gpu.views.is_empty() {
            return compute_sanitizer::begin_unwatched_kernel();
        }
        if kind == KernelKind::Initialization {
            return compute_sanitizer::begin_harmless_kernel();
        }
        self.prepare_used_views(tracker, scope);
        let on_gpu = &mut self.on_gpu;
        let kernel = on_gpu.kernels.entry(kernel_id(kind, scope)).or_default();
        if kernel.stale_changes != on_gpu.stale_changes {
            (kernel.watched_launches, kernel.stale_changes) = (0, on_gpu.stale_changes);
        }
        let is_due = kind != KernelKind::Application
            || kernel.watched_launches < WATCHED_LAUNCHES
            || kernel.writes.keys().any(|id| on_gpu.stale.contains(id));
        if (is_sampled || !on_gpu.stale.is_empty() && is_due) && compute_sanitizer::can_watch() {
            kernel.watched_launches += 1;
            let views = on_gpu.views.iter().filter_map(|&id| {
                let gpu = self.shadows.get(id)?.gpu.as_ref()?;
                Some(ProbedView { id, memory: &gpu.memory, stale_bytes: gpu.stale_bytes() })
            });
            return on_gpu.probe.start(kernel_id(kind, scope), views.collect());
        }
        compute_sanitizer::begin_unwatched_kernel();
        if kind != KernelKind::Application {
            return;
        }
        // This launch is taken to write what the kernel wrote when it was watched.
        for (id, (row, location)) in kernel.writes.clone() {
            if tracker.views[id].row == row {
                let writer = self.gpu_writer(tracker, id, ChangeKind::Wrote, location);
                if let Some(gpu) = self.shadows.get_mut(id).and_then(|shadow| shadow.gpu.as_mut()) {
                    (gpu.writer, gpu.knows_writer) = (writer, true);
                }
            }
        }
    }

    /// Any kernel may write any device side. So this closes the host sides that were used since the last kernel.
    fn prepare_used_views(&mut self, tracker: &mut Tracker, scope: Scope) {
        let mut location = None;
        for id in std::mem::take(&mut self.on_gpu.used) {
            let Some(shadow) = self.shadows.get_mut(id) else { continue };
            if shadow.is_dirty(Side::Host) {
                shadow.collect_writes();
            }
            match shadow.upload_stale_bytes() {
                Some(true) => {
                    self.on_gpu.stale.insert(id);
                    self.on_gpu.stale_changes += 1;
                }
                Some(false) => _ = self.on_gpu.stale.remove(&id),
                None => {}
            }
            if shadow.gpu.as_ref().is_some_and(|gpu| gpu.writer.is_none()) {
                let location = *location.get_or_insert_with(|| tracker.locations.here(scope));
                let writer = self.gpu_writer(tracker, id, ChangeKind::WroteSince, location);
                if let Some(gpu) = self.shadows.get_mut(id).and_then(|shadow| shadow.gpu.as_mut()) {
                    gpu.writer = writer;
                }
            }
            self.protect(tracker, id);
        }
        // Protecting has put the views back into the set.
        self.on_gpu.used.clear();
    }

    pub(super) fn end_gpu_kernel(&mut self, tracker: &mut Tracker) {
        if !compute_sanitizer::is_working() && self.on_gpu.views.is_empty() {
            return;
        }
        if let Some(shadow) = self.on_gpu.initializing.take().and_then(|id| self.shadows.get_mut(id)) {
            shadow.accept_gpu_contents();
        }
        let mut accesses = self.on_gpu.probe.finish().unwrap_or_default();
        accesses.retain(|it| it.was_written || it.stale_read.is_some());
        if accesses.is_empty() {
            return;
        }
        let location = self.open_copy.unwrap_or_else(|| tracker.locations.here(self.scope));
        for KernelAccesses { id, stale_read, was_written } in accesses {
            if let Some((word, value)) = stale_read {
                self.judge_kernels_read(tracker, id, word, value, location);
            }
            if was_written
                && let Some(writer) = self.gpu_writer(tracker, id, ChangeKind::Wrote, location)
                && let Some(shadow) = self.shadows.get_mut(id)
            {
                let kernel = self.on_gpu.kernels.entry(kernel_id(self.kernel_kind, self.scope)).or_default();
                kernel.writes.insert(id, (tracker.views[id].row, location));
                shadow.collect_kernels_writes(writer);
                self.protect(tracker, id);
            }
        }
    }

    fn judge_kernels_read(&self, tracker: &mut Tracker, id: ViewId, word: usize, value: u32, at: LocationId) {
        let Some(shadow) = self.shadows.get(id) else { return };
        // If the kernel read another value, something that was not watched has overwritten the word.
        if shadow.gpu.as_ref().is_some_and(|gpu| gpu.had_value(word, value))
            && let Some(tag) = shadow.first(word..word + 1, |tag| tag.is_stale(Side::Device))
            && self.kernel_kind != KernelKind::OtherOfKokkos
        {
            self.judge_read(tracker, self.missing_sync_problem(), id, Side::Device, tag, at);
        }
    }

    /// The tag for what a kernel writes to this view, if the view is watched.
    fn gpu_writer(&mut self, tracker: &Tracker, id: ViewId, kind: ChangeKind, at: LocationId) -> Option<Tag> {
        let shadow = self.shadows.get(id)?;
        let was_on_stale_side = needs_sync(tracker, id, Side::Device) && shadow.was_written[Side::Host];
        Some(self.writes.tag(Write { was_on_stale_side, ..Write::new(Side::Device, kind, at) }))
    }
}
