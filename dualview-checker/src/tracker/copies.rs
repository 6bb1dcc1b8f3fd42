//! Deep copies, and the syncs that some of them turn out to be.

use super::Tracker;
use crate::blocks::{Found, HEADER_BYTES};
use crate::findings::{Change, How, Problem};
use crate::ledger::{Limit, Traffic};
use crate::places::Place;
use crate::state::{BySide, Side, ViewId};
use crate::thread::Thread;
use kokkoscope_common::{DeepCopy, DualViewEvent, clock};

impl Tracker {
    pub fn begin_copy(&mut self, thread: &mut Thread, event: DeepCopy<'_>) {
        let (copy, site) = (&mut thread.copy, thread.site);
        let [to, from] =
            [event.to, event.from].map(|side| side.address.opaque().offset(-(HEADER_BYTES as isize)));
        // What starts at the end of an allocation and has bytes is other memory.
        let is_inside = |found: &Found| found.offset < found.block_bytes || event.bytes == 0;
        copy.destination = Some(to);
        [copy.to, copy.from] = [to, from].map(|address| self.blocks.find(address).filter(is_inside));
        (copy.bytes, copy.stale_read, copy.is_open) = (event.bytes, None, true);
        let crossed = copy.view_crossed();
        copy.source_label.clear();
        if crossed.is_none() {
            copy.source_label.extend_from_slice(event.from.label.bytes());
        }

        if self.guard.is_some() {
            self.watch_copy_begin(copy, site);
        }
        if let Some((found, id, side)) = self.checked(copy.from)
            && self.view(id).state.is_stale(side, copy.span(found))
            && self.view(id).watch.is_none()
            && self.needs_sync(id, side)
        {
            copy.stale_read = Some(self.find(Problem::StaleCopy, id, side, Place::here(site)));
        }
        if let Some((found, id, side)) = self.checked(copy.to) {
            copy.change_before = self.view(id).last_change;
            let view = self.view(id);
            view.state.overwrite(side, copy.span(found));
            // A copy by hand does what a sync does, only the flags stay set.
            if crossed.is_some() && found.is_covered_by(copy.bytes) {
                view.state.sync();
                view.last_change = Change { how: How::Synced, site };
            }
        }
        copy.ticks = clock::ticks();
    }

    /// For the guard alone.
    pub fn end_copy(&mut self, thread: &mut Thread) {
        if thread.copy.end() {
            self.watch_copy_end(&mut thread.copy);
        }
    }

    /// A copy between guessed sides that no sync follows shows a plain view with its mirror.
    #[inline]
    pub fn settle_copy(&mut self, thread: &mut Thread) {
        let copy = &mut thread.copy;
        if copy.is_open || copy.destination.take().is_none() {
            return;
        }
        if let Some((id, to)) = copy.view_crossed().zip(copy.to) {
            let view = self.view(id);
            if view.is_guess && view.headers.0.contains(&Some(to.header)) && !view.owns_blocks {
                self.take_back_findings(id);
                self.forget_view(id);
            }
        }
    }

    pub fn sync(&mut self, thread: &mut Thread, event: DualViewEvent<'_>) {
        self.counts.events += 1;
        let (copy, site, side) = (&mut thread.copy, thread.site, Side::of(event.address));
        if copy.destination.take() != Some(event.address.opaque()) {
            return self.sync_without_copy(event, Change { how: How::Synced, site });
        }
        copy.end();
        let traffic = Traffic { syncs: 1, bytes: copy.bytes, ticks: copy.ticks };
        let (Some(to), Some(from)) = (copy.to, copy.from) else {
            let row = self.row_without_block(event);
            for (id, _) in [copy.to, copy.from].into_iter().filter_map(|found| found?.owner) {
                self.stop_checking(id, Limit::Unmanaged);
            }
            return self.ledger.row(row).add_sync(site.region, side, traffic);
        };
        let mut sides = BySide([from; 2]);
        sides[side] = to;
        let is_known_pair = to.owner.is_some_and(|(_, known)| known == side) && copy.view_crossed().is_some();
        let headers = sides.0.map(|side| Some(side.header));
        let known = to.owner.map(|(id, _)| id).filter(|&id| {
            let view = self.view(id);
            is_known_pair && view.is_checked || view.headers.0 == headers
        });
        let id = known.unwrap_or_else(|| {
            let is_named_by_event = side == Side::Device || copy.source_label.is_empty();
            self.pair_by_sync(
                sides,
                if is_named_by_event { event.label.bytes() } else { &copy.source_label },
                copy.bytes,
            )
        });
        if !self.view(id).owns_blocks && !to.is_covered_by(copy.bytes) {
            self.stop_checking(id, Limit::SharedAllocation);
        }
        if self.view(id).row == 0 {
            self.view_of(Found { owner: Some((id, side)), ..to }, side, event.label.bytes());
        }
        if known.is_some() && self.view(id).is_checked {
            self.judge_sync(id, side, thread, traffic);
        }

        let view = &mut self.views[id as usize];
        view.state.sync();
        if std::mem::take(&mut view.has_unconfirmed) {
            view.unconfirmed.clear();
        }
        (view.is_guess, view.may_be_plain) = (false, false);
        view.last_change = Change { how: How::Synced, site };
        let has_turned = view.last_sync_to.replace(side) == Some(side.other());
        view.turns = view.turns.saturating_add(u32::from(has_turned && view.limit != Some(Limit::OneCopy)));
        let row = self.ledger.row(view.row);
        row.turns = row.turns.max(view.turns);
        row.add_sync(site.region, side, traffic);
        if self.guard.is_some() && view.is_checked && view.watch.is_none() && traffic.bytes > 0 {
            self.start_watching(id, true);
        }
    }

    #[inline]
    fn judge_sync(&mut self, id: ViewId, side: Side, thread: &Thread, traffic: Traffic) {
        let copy = &thread.copy;
        // Kokkos has chosen the direction by its flags, and they outrank our picture of them.
        if let Some(group) = copy.stale_read.filter(|_| !self.view(id).unconfirmed.is_empty()) {
            self.findings.groups[group].count -= 1;
        }
        self.view(id).last_change = copy.change_before;
        if copy.watched.was_redundant {
            let group = self.find(Problem::RedundantTransfer, id, side, Place::here(thread.site));
            let sum = &mut self.findings.groups[group].traffic;
            *sum = sum.plus(traffic);
        }
    }

    /// A DualView of const data sends this when that side needs no sync, and changes no flag.
    #[cold]
    fn sync_without_copy(&mut self, event: DualViewEvent<'_>, change: Change) {
        let found = self.blocks.find(event.address.opaque());
        if let Some((_, id, side)) = self.checked(found)
            && self.view(id).state.stale() == Some(side)
        {
            self.view(id).state.sync();
            self.view(id).last_change = change;
        }
    }

    #[inline]
    fn checked(&self, found: Option<Found>) -> Option<(Found, ViewId, Side)> {
        let (id, side) = found?.owner?;
        self.views[id as usize].is_checked.then_some((found?, id, side))
    }
}
