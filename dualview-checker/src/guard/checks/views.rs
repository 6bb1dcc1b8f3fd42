//! When a view gets its shadow, and when it loses it.

use super::Guard;
use super::state::OnGpu;
use crate::guard::cuda::{DeviceMemory, compute_sanitizer};
use crate::guard::memory::{HostMemory, Rights};
use crate::guard::shadow::{GpuShadow, Shadow, Tag, Write};
use crate::tracker::{BySide, ChangeKind, Limit, LocationId, Problem, Side, Tracker, ViewId};

impl Guard {
    /// Gives the view a shadow, or notes why it cannot have one. `has_data` rules out a view that is empty.
    pub(super) fn watch(&mut self, tracker: &mut Tracker, id: ViewId, has_data: bool) {
        let Some(memory) = watchable_memory(tracker, id, has_data) else { return };
        let unknown_write = |side| self.writes.tag(Write::new(side, ChangeKind::Wrote, LocationId::UNKNOWN));
        let unknown = BySide(Side::BOTH.map(unknown_write));
        let Some(mut shadow) = Shadow::new(memory, unknown) else {
            return tracker.note_limit(id, Limit::CannotProtect);
        };
        if let [Some(host), None] = memory.0 {
            shadow.gpu = gpu_shadow(tracker, id, host.bytes, unknown[Side::Device]);
            if shadow.gpu.is_some() {
                self.on_gpu.views.insert(id);
            }
        }
        let view = &tracker.views[id];
        shadow.missed_the_start = !view.owns_blocks;
        for side in Side::BOTH {
            let (Some(memory), Some(header)) = (memory[side], view.headers[side]) else { continue };
            if self.host_blocks.get(memory.start).is_none() {
                self.host_blocks.add(header, memory, side);
            }
            self.host_blocks.set_view(memory.start, Some(id));
            // A transfer is under way whose end this shadow will not learn of, so the side stays pinned for good.
            if self.host_blocks.get(memory.start).is_some_and(|block| block.pins > 0) {
                let groups = shadow.all_groups(side);
                shadow.open(side, groups.clone(), unknown[side]);
                shadow.count_pin(side, groups, Rights::Write, 1);
            }
        }
        // Only a resize makes a view that is stale from the start.
        if let Some(newer) = view.marks.stale().map(Side::other) {
            let location = tracker.locations.here(view.last_change.scope);
            let tag = self.writes.tag(Write::new(newer, ChangeKind::Resized, location));
            shadow.overwrite(newer, shadow.all_words(), tag);
        }
        tracker.counts.compared += u64::from(shadow.sees_both_sides());
        self.shadows.insert(id, shadow);
        self.protect(tracker, id);
    }

    /// Dropping the shadow unprotects the view's pages.
    pub(super) fn unwatch(&mut self, id: ViewId) {
        let Some(shadow) = self.shadows.remove(id) else { return };
        for side in Side::BOTH.iter().filter_map(|&side| shadow.side(side)) {
            self.host_blocks.set_view(side.memory.start, None);
        }
        let OnGpu { views, used, stale, .. } = &mut self.on_gpu;
        for set in [&mut self.faulted, &mut self.may_change_silently, views, used, stale] {
            set.remove(&id);
        }
    }

    /// Makes the pages' protection and the guard's sets match the view's shadow. Every change to a shadow ends here.
    pub(super) fn protect(&mut self, tracker: &mut Tracker, id: ViewId) {
        let Some(shadow) = self.shadows.get_mut(id) else { return };
        shadow.protect();
        if shadow.sees_both_sides() && shadow.may_change_silently() {
            self.may_change_silently.insert(id);
        }
        if shadow.gpu.is_some() {
            self.on_gpu.used.insert(id);
        } else if self.on_gpu.views.remove(&id) {
            // The shadow has just fallen back to the device's marks.
            self.on_gpu.stale.remove(&id);
            return tracker.note_limit(id, Limit::RealDevice);
        }
        if shadow.has_failed() {
            self.unwatch(id);
            tracker.note_limit(id, Limit::CannotProtect);
        }
    }

    /// Ends the guard in the middle of a run, which leaves only the marks to judge by.
    pub fn stop(mut self, tracker: &mut Tracker) {
        for id in tracker.views.ids() {
            if self.shadows.get(id).is_some() {
                self.unwatch(id);
                tracker.note_limit(id, Limit::CannotProtect);
            }
        }
        tracker.locations = Default::default();
    }

    /// Unprotects and forgets all of the application's memory.
    pub fn forget_memory(&mut self, tracker: &Tracker) {
        for id in tracker.views.ids() {
            self.unwatch(id);
        }
        self.host_blocks = Default::default();
    }
}

/// The sides that are in host memory, or `None` if the view is not to be watched.
fn watchable_memory(tracker: &mut Tracker, id: ViewId, has_data: bool) -> Option<BySide<Option<HostMemory>>> {
    let (view, blocks) = (&tracker.views[id], &tracker.blocks);
    let memory =
        BySide(view.headers.0.map(|header| HostMemory::of(blocks.get(header?)?, blocks.header_bytes())));
    let row = tracker.rows.row(view.row);
    let Some(host) = memory[Side::Host] else {
        row.note(Limit::SpecialHostMemory);
        return None;
    };
    if host.pages().is_empty() {
        row.note(Limit::NoWholePage);
    } else if row.live_views <= 1 {
        // The view may have been too small before a resize.
        row.limits.retain(|&limit| limit != Limit::NoWholePage);
    }
    // Suppressing a view's stale reads is the way to keep the guard off its pages.
    if tracker.suppressions.hide_all(Problem::StaleAccess.rule(), &tracker.rows.labels.name(view.row)) {
        tracker.note_limit(id, Limit::Suppressed);
        return None;
    }
    let sizes_differ = memory[Side::Device].is_some_and(|device| device.bytes != host.bytes);
    if host.may_be_empty && !has_data || sizes_differ { None } else { Some(memory) }
}

/// The shadow of a device side that is not in host memory, if it can be fetched. Notes what will not be seen of it.
fn gpu_shadow(tracker: &mut Tracker, id: ViewId, bytes: usize, unknown_writer: Tag) -> Option<GpuShadow> {
    let block = tracker.views[id].headers[Side::Device].and_then(|header| tracker.blocks.get(header));
    let memory = block.and_then(|block| DeviceMemory::of(block, tracker.blocks.header_bytes()));
    let gpu = memory.filter(|it| it.bytes() == bytes).and_then(|it| GpuShadow::new(it, unknown_writer));
    if gpu.is_none() {
        tracker.note_limit(id, Limit::RealDevice);
    } else if !compute_sanitizer::is_working() {
        tracker.note_limit(id, Limit::Kernels);
    }
    gpu
}
