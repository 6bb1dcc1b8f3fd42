//! What the guard does around the kernels of a real GPU.
//!
//! A watched kernel is many times slower. So a launch is watched only if it is one of the sampled
//! ones, or while a device side is stale and the kernel is new to that.

use super::Tracker;
use crate::cuda::{Seen, Watched, sanitizer};
use crate::findings::How;
use crate::names::{Id, Site};
use crate::places::{Place, PlaceId};
use crate::state::{Side, ViewId};
use crate::thread::Work;
use crate::watch::{Tag, Write};

/// How many launches of a kernel are watched after the stale words have changed.
const WATCHED_LAUNCHES: u32 = 16;

/// Kokkos's own kernels have no name here. They serve any view, so they are always due.
fn kernel_name(work: Work, site: Site) -> Id {
    if work == Work::Application { site.kernel } else { 0 }
}

impl Tracker {
    pub(super) fn gpu_kernel_begins(&mut self, site: Site, work: Work, is_sampled: bool) -> Option<()> {
        let on_gpu = &self.guard.as_ref()?.on_gpu;
        if on_gpu.views.is_empty() {
            on_gpu.probe.rest();
            return None;
        }
        if work == Work::Initialization {
            sanitizer::trust_kernel();
            return None;
        }
        let mut place = None;
        for id in std::mem::take(&mut self.guard.as_mut()?.on_gpu.used) {
            let Some((watch, guard)) = self.watched(id) else { continue };
            if watch.is_active(Side::Host) {
                watch.settle();
            }
            match watch.refresh_stale() {
                Some(true) => {
                    guard.on_gpu.stale.insert(id);
                    guard.on_gpu.stale_changes += 1;
                }
                Some(false) => _ = guard.on_gpu.stale.remove(&id),
                None => {}
            }
            if watch.remote.as_ref().is_some_and(|remote| remote.writer.is_none()) {
                let place = *place.get_or_insert_with(|| guard.places.id(Place::here(site)));
                let writer = self.gpu_writer(id, How::WroteSince, place);
                self.watched(id)?.0.remote.as_mut()?.writer = writer;
            }
            self.protect(id);
        }
        let on_gpu = &mut self.guard.as_mut()?.on_gpu;
        on_gpu.used.clear();
        let kernel = on_gpu.kernels.entry(kernel_name(work, site)).or_default();
        if kernel.watched.1 != on_gpu.stale_changes {
            kernel.watched = (0, on_gpu.stale_changes);
        }
        let is_due = work != Work::Application
            || kernel.watched.0 < WATCHED_LAUNCHES
            || kernel.writes.keys().any(|id| on_gpu.stale.contains(id));
        if (is_sampled || !on_gpu.stale.is_empty() && is_due) && sanitizer::can_watch() {
            kernel.watched.0 += 1;
            let watched = on_gpu.views.iter().filter_map(|&id| {
                let remote = self.views[id as usize].watch.as_ref()?.remote.as_ref()?;
                Some(Watched { id, memory: &remote.memory, stale: remote.stale_marks() })
            });
            return on_gpu.probe.start(kernel_name(work, site), watched.collect());
        }
        on_gpu.probe.rest();
        // It is taken to write what it wrote when it was watched.
        for (id, (row, place)) in kernel.writes.clone().into_iter().filter(|_| work == Work::Application) {
            if self.view(id).row == row {
                let writer = self.gpu_writer(id, How::Wrote, place);
                if let Some(remote) = self.watched(id).and_then(|(watch, _)| watch.remote.as_mut()) {
                    (remote.writer, remote.knows_writer) = (writer, true);
                }
            }
        }
        Some(())
    }

    pub(super) fn gpu_kernel_ends(&mut self) -> Option<()> {
        let guard =
            self.guard.as_mut().filter(|guard| sanitizer::is_working() || !guard.on_gpu.views.is_empty())?;
        let (site, work) = (guard.site, guard.work);
        if let Some((watch, _)) = guard.on_gpu.initialized.take().and_then(|id| self.watched(id)) {
            watch.accept_remote();
        }
        let guard = self.guard.as_mut()?;
        let mut all_seen = guard.on_gpu.probe.finish()?;
        all_seen.retain(|seen| seen.was_written || seen.stale_read.is_some());
        let place =
            guard.open_copy.or_else(|| all_seen.first().map(|_| guard.places.id(Place::here(site))))?;
        let problem = guard.problem_of_a_stale_read();
        for Seen { id, stale_read, was_written } in all_seen {
            let Some((watch, _)) = self.watched(id) else { continue };
            // With another value, the word has been overwritten by something that was not watched.
            let stale_read = stale_read
                .filter(|&(word, value)| watch.remote.as_ref().is_some_and(|it| it.had_value(word, value)));
            if let Some(tag) =
                stale_read.and_then(|(word, _)| watch.first(word..word + 1, |tag| tag.is_stale(Side::Device)))
                && work != Work::OtherOfKokkos
            {
                self.judge_read(problem, id, Side::Device, tag, place);
            }
            if was_written {
                let (row, writer) = (self.view(id).row, self.gpu_writer(id, How::Wrote, place)?);
                let (watch, guard) = self.watched(id)?;
                guard
                    .on_gpu
                    .kernels
                    .entry(kernel_name(work, site))
                    .or_default()
                    .writes
                    .insert(id, (row, place));
                watch.take_kernels_writes(writer);
                self.protect(id);
            }
        }
        Some(())
    }

    fn gpu_writer(&mut self, id: ViewId, how: How, place: PlaceId) -> Option<Tag> {
        let needs_sync = self.needs_sync(id, Side::Device);
        let (watch, guard) = self.watched(id)?;
        let was_on_stale_side = needs_sync && watch.was_written[Side::Host];
        Some(guard.writes.tag(Write { was_on_stale_side, ..Write::new(Side::Device, how, place) }))
    }
}
