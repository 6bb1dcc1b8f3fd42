//! When a watch starts and ends, and what marks do to it.

use super::Tracker;
use super::guard_state::{Guard, OnGpu};
use crate::blocks::{AnyAddress, Block, Kind};
use crate::cuda::{DeviceMemory, sanitizer};
use crate::findings::{How, Problem};
use crate::guard::{Flags, Memory, PAGE, Rights};
use crate::ledger::Limit;
use crate::names::Site;
use crate::places::{Place, PlaceId};
use crate::state::{BySide, Side, ViewId};
use crate::thread::Thread;
use crate::watch::{Dropped, Remote, Watch, Write};

impl Tracker {
    pub fn start_guard(&mut self) {
        self.guard.get_or_insert_default();
    }

    /// Leaves only the marks to judge by.
    pub fn stop_guard(&mut self) {
        for id in 0..self.views.len() as ViewId {
            if self.view(id).watch.is_some() {
                self.stop_watching(id);
                self.ledger.row(self.views[id as usize].row).note(Limit::CannotProtect);
            }
        }
        self.guard = None;
    }

    pub(super) fn watched(&mut self, id: ViewId) -> Option<(&mut Watch, &mut Guard)> {
        Some((self.views[id as usize].watch.as_deref_mut()?, self.guard.as_deref_mut()?))
    }

    pub(super) fn flags(&self, id: ViewId) -> Option<Flags> {
        self.guard.as_ref()?;
        Flags::read(self.blocks.get(self.views[id as usize].flags?)?, self.blocks.header_bytes())
    }

    /// By Kokkos's own flags, where they are known.
    pub(super) fn needs_sync(&self, id: ViewId, side: Side) -> bool {
        self.flags(id)
            .map_or(self.views[id as usize].state.stale() == Some(side), |flags| flags.need_sync(side))
    }

    pub(super) fn add_area(&mut self, block: &Block) {
        if let Some(guard) = self.guard.as_mut().filter(|_| block.kind != Kind::Flags)
            && let Some(memory) = Memory::of(block, self.blocks.header_bytes())
        {
            let side = if block.kind == Kind::Host { Side::Host } else { Side::Device };
            guard.areas.add(memory, side);
            if let Some(block) = self.blocks.get_mut(block.header()) {
                block.area = Some(memory.start);
            }
        }
    }

    /// `has_data` rules out a view that is empty.
    pub(super) fn start_watching(&mut self, id: ViewId, has_data: bool) {
        let (Some(guard), view) = (&mut self.guard, &mut self.views[id as usize]) else { return };
        let of_header = |header: Option<_>| Memory::of(self.blocks.get(header?)?, self.blocks.header_bytes());
        let memory = BySide(view.headers.0.map(of_header));
        let row = self.ledger.row(view.row);
        let Some(host) = memory[Side::Host] else { return row.note(Limit::SpecialHostMemory) };
        if host.pages().is_empty() {
            row.note(Limit::NoWholePage);
        } else if row.live_views <= 1 {
            // It has grown since then.
            row.limits.retain(|&limit| limit != Limit::NoWholePage);
        }
        // Suppressing a view's stale reads is the way to keep the guard off its pages.
        if self.suppressions.hide_all(Problem::StaleAccess.rule(), &self.ledger.labels.name(view.row)) {
            return self.ledger.row(view.row).note(Limit::Suppressed);
        }
        if host.may_be_empty && !has_data || memory[Side::Device].is_some_and(|it| it.bytes != host.bytes) {
            return;
        }
        let unknown =
            BySide(Side::BOTH.map(|side| guard.writes.tag(Write::new(side, How::Wrote, PlaceId::UNKNOWN))));
        let Some(mut watch) = Watch::new(memory, unknown) else {
            return self.ledger.row(view.row).note(Limit::CannotProtect);
        };
        if memory[Side::Device].is_none() {
            let on_gpu = view.headers[Side::Device]
                .and_then(|it| DeviceMemory::of(self.blocks.get(it)?, self.blocks.header_bytes()));
            watch.remote = on_gpu
                .filter(|it| it.bytes() == host.bytes)
                .and_then(|it| Remote::new(it, unknown[Side::Device]));
            match &watch.remote {
                Some(_) if sanitizer::is_working() => {}
                Some(_) => self.ledger.row(view.row).note(Limit::Kernels),
                None => self.ledger.row(view.row).note(Limit::RealDevice),
            }
            guard.on_gpu.views.extend(watch.remote.as_ref().map(|_| id));
        }
        watch.missed_the_start = !view.owns_blocks;
        for (side, memory) in Side::BOTH.into_iter().filter_map(|side| Some((side, memory[side]?))) {
            if guard.areas.get(memory.start).is_none() {
                guard.areas.add(memory, side);
                if let Some(block) = view.headers[side].and_then(|it| self.blocks.get_mut(it)) {
                    block.area = Some(memory.start);
                }
            }
            guard.areas.set_view(memory.start, Some(id));
            // A transfer is under way, and its end will not be told to this watch.
            if guard.areas.get(memory.start).is_some_and(|area| area.holds > 0) {
                let zones = watch.all_zones(side);
                watch.open(side, zones.clone(), unknown[side]);
                watch.count_hold(side, zones, Rights::Write, 1);
            }
        }
        if let Some(newer) = view.state.stale().map(Side::other) {
            let tag = guard.tag_here(newer, How::Resized, view.last_change.site);
            watch.overwrite(newer, watch.all_words(), tag);
        }
        self.counts.compared += u64::from(watch.sees_both_sides());
        view.watch = Some(Box::new(watch));
        self.protect(id);
    }

    pub(super) fn stop_watching(&mut self, id: ViewId) {
        let (Some(guard), Some(watch)) = (&mut self.guard, self.views[id as usize].watch.take()) else {
            return;
        };
        for half in Side::BOTH.iter().filter_map(|&side| watch.half(side)) {
            guard.areas.set_view(half.memory.start, None);
        }
        let OnGpu { views, used, stale, .. } = &mut guard.on_gpu;
        [&mut guard.restless, &mut guard.exposed, views, used, stale]
            .into_iter()
            .for_each(|set| _ = set.remove(&id));
    }

    /// Every change to a watch ends with this.
    pub(super) fn protect(&mut self, id: ViewId) {
        let Some((watch, guard)) = self.watched(id) else { return };
        watch.protect();
        if watch.sees_both_sides() && watch.is_exposed() {
            guard.exposed.insert(id);
        }
        if watch.remote.is_some() {
            guard.on_gpu.used.insert(id);
        } else if guard.on_gpu.views.remove(&id) {
            guard.on_gpu.stale.remove(&id);
            self.ledger.row(self.views[id as usize].row).note(Limit::RealDevice);
            return;
        }
        if watch.has_failed() {
            self.stop_watching(id);
            self.ledger.row(self.views[id as usize].row).note(Limit::CannotProtect);
        }
    }

    /// Flags that do not show a mark are a namesake's, or another DualView wraps the same memory.
    pub(super) fn compare_flags(&mut self, id: ViewId, marked: Side) {
        if self.flags(id).is_some_and(|flags| !flags.need_sync(marked.other())) {
            self.view(id).flags = None;
            if self.view(id).owns_flags {
                self.stop_checking(id, Limit::SharedAllocation);
            }
        }
    }

    /// A write that only this side has. The caller protects the view afterwards.
    pub(super) fn unsynced_write(&mut self, id: ViewId, side: Side) -> Option<Write> {
        let (watch, guard) = self.watched(id)?;
        watch.settle();
        watch.first(watch.all_words(), |tag| tag.is_newer_on(side)).map(|tag| guard.writes.of(tag))
    }

    pub(super) fn watch_mark(&mut self, id: ViewId, side: Side, was_stale: Option<Side>, site: Site) {
        let Some((watch, guard)) = self.watched(id) else { return };
        let other = side.other();
        // Settling would fetch a real device's side, and most marks of it need not.
        let is_remote = side == Side::Device && watch.remote.is_some();
        if watch.is_active(other) || if is_remote { watch.has_changed_unseen() } else { watch.is_exposed() } {
            watch.settle();
        }
        watch.dropped[side] = None;
        if was_stale == Some(side) {
            watch.dropped[other] = Some(Dropped::ByOtherMark(guard.places.id(Place::here(site))));
        }
        watch.forget_stale_where_exposed(side);
        watch.rearm();
        let mut unmarked = None;
        let may_be_lost = was_stale != Some(side) && !watch.device_was_filled;
        if is_remote && !watch.missed_the_start {
            if !may_be_lost && !watch.is_sure_of(other) {
                watch.forget_stale_on_device();
            }
            // A mark says more about the writer than the first kernel that it might have been.
            if let Some(remote) = watch.remote.as_mut().filter(|remote| !remote.knows_writer) {
                (remote.writer, remote.knows_writer) = (Some(guard.tag_here(side, How::Marked, site)), true);
            }
        } else if watch.half(side).is_none() && !is_remote {
            // Of this device only the marks are known.
            if was_stale != Some(other) || !watch.is_stale_throughout(other) {
                unmarked =
                    watch.first(watch.all_words(), |tag| tag.is_newer_on(other)).filter(|_| may_be_lost);
                watch.overwrite(side, watch.all_words(), guard.tag_here(side, How::Marked, site));
            }
        } else if watch.missed_the_start {
            watch.settle_and_look();
            watch.was_written[side] = true;
            watch.tag_differences(side, guard.tag_here(side, How::Marked, site));
        }
        watch.missed_the_start = false;
        if let Some(write) = unmarked.map(|tag| guard.writes.of(tag)).filter(|write| !write.was_sent) {
            self.blame(write, id, self.finding(Problem::UnmarkedWrite, id, other, Place::here(site)));
        }
        self.protect(id);
    }

    /// Kokkos sends no event for a free while tools are paused. `allocation` is what it gives back.
    pub fn forget_unannounced(&mut self, allocation: usize) {
        let own_pages = self.guard.as_mut().and_then(|it| it.areas.get(allocation.wrapping_add(*PAGE)));
        let is_paged = own_pages.is_some_and(|area| area.memory.owns_its_pages);
        let header = if is_paged { allocation + *PAGE - self.blocks.header_bytes() } else { allocation };
        self.deallocate(&mut Thread::default(), AnyAddress::new(header));
    }

    /// Sides that outlive their DualView are plain views, and neither is stale.
    pub(super) fn forget_flags(&mut self, block: &Block) {
        let Some((id, _)) = block.owner else { return };
        let view = self.view(id);
        if view.flags.take_if(|flags| *flags == block.header()).is_some() && view.owns_flags {
            view.state.sync();
            self.stop_watching(id);
        }
    }
}
