//! The rule on deep copies: a copy must not read a stale side.
//!
//! A sync is a deep copy followed by a sync event, so only the event after a copy tells which of the two it was.

use super::{Observer, Rules};
use crate::tracker::{
    BlockOffset, BySide, Change, ChangeKind, HEADER_BYTES, Limit, Problem, RawLocation, Side, SyncTotals,
    Tracker, ViewId,
};
use kokkoscope_common::{DeepCopy, DualViewEvent, clock};

impl<G: Observer> Rules<'_, G> {
    pub(super) fn begin_copy(&mut self, event: DeepCopy<'_>) {
        let (tracker, scope, copy) = (&mut *self.tracker, self.thread.scope, &mut self.thread.copy);
        let [to, from] =
            [event.to, event.from].map(|side| side.address.opaque().offset(-(HEADER_BYTES as isize)));
        // What starts at the end of an allocation and has bytes is other memory.
        let is_inside = |found: &BlockOffset| found.offset < found.block_bytes || event.bytes == 0;
        copy.destination = Some(to);
        [copy.to, copy.from] = [to, from].map(|address| tracker.blocks.find(address).filter(is_inside));
        (copy.bytes, copy.stale_read, copy.is_open) = (event.bytes, None, true);
        let is_between_sides = copy.view_at_both_ends().is_some();
        copy.source_label.clear();
        if !is_between_sides {
            copy.source_label.extend_from_slice(event.from.label.bytes());
        }

        self.guard.copy_begins(tracker, copy, scope);
        if let Some((found, id, side)) = checked_side(tracker, copy.from)
            && tracker.views[id].marks.is_stale(side, copy.span(found))
            && !self.guard.is_watching(id)
            && self.guard.flags(tracker, id).is_none_or(|flags| flags.need_sync(side))
        {
            copy.stale_read =
                Some(tracker.record_by_marks(Problem::StaleCopy, id, side, RawLocation::here(scope)));
        }
        if let Some((found, id, side)) = checked_side(tracker, copy.to) {
            let view = &mut tracker.views[id];
            copy.change_before = view.last_change;
            view.marks.overwrite(side, copy.span(found));
            // A copy by hand does what a sync does, except that Kokkos's flags stay set.
            if is_between_sides && found.is_covered_by(copy.bytes) {
                view.marks.sync();
                view.last_change = Change { kind: ChangeKind::Synced, scope };
            }
        }
        copy.ticks = clock::ticks();
    }

    /// No sync has followed the latest copy. If it was between guessed sides, they are a plain view and its mirror.
    #[inline]
    pub(super) fn finish_plain_copy(&mut self) {
        let copy = &mut self.thread.copy;
        if copy.is_open || copy.destination.take().is_none() {
            return;
        }
        if let Some((id, to)) = copy.view_at_both_ends().zip(copy.to) {
            let view = &self.tracker.views[id];
            if view.is_guess && view.headers.0.contains(&Some(to.header)) && !view.owns_blocks {
                self.tracker.retract_findings(id);
                self.remove_view(id);
            }
        }
    }

    pub(super) fn sync(&mut self, event: DualViewEvent<'_>) {
        self.tracker.counts.events += 1;
        let (scope, copy, side) = (self.thread.scope, &mut self.thread.copy, Side::of(event.address));
        let change = Change { kind: ChangeKind::Synced, scope };
        if copy.destination.take() != Some(event.address.opaque()) {
            return self.sync_without_copy(event, change);
        }
        copy.end();
        let totals = SyncTotals { syncs: 1, bytes: copy.bytes, ticks: copy.ticks };
        let (Some(to), Some(from)) = (copy.to, copy.from) else {
            let ends = [copy.to, copy.from];
            let row = self.row_without_block(event);
            for (id, _) in ends.into_iter().filter_map(|found| found?.owner) {
                self.stop_checking(id, Limit::Unmanaged);
            }
            return self.tracker.rows.row(row).add_sync(scope.region, side, totals);
        };
        let mut sides = BySide([from; 2]);
        sides[side] = to;
        let is_known_pair =
            to.owner.is_some_and(|(_, known)| known == side) && copy.view_at_both_ends().is_some();
        let headers = sides.0.map(|side| Some(side.header));
        let known = to.owner.map(|(id, _)| id).filter(|&id| {
            let view = &self.tracker.views[id];
            is_known_pair && view.is_checked || view.headers.0 == headers
        });
        let id = known.unwrap_or_else(|| {
            // The device side's label names the DualView.
            let source_label = &self.thread.copy.source_label;
            let is_named_by_event = side == Side::Device || source_label.is_empty();
            let row =
                self.tracker.rows.id(if is_named_by_event { event.label.bytes() } else { source_label });
            self.pair_by_sync(sides, row, totals.bytes)
        });
        if !self.tracker.views[id].owns_blocks && !to.is_covered_by(totals.bytes) {
            self.stop_checking(id, Limit::SharedAllocation);
        }
        if self.tracker.views[id].row == 0 {
            self.view_of(BlockOffset { owner: Some((id, side)), ..to }, side, event.label.bytes());
        }
        if known.is_some() && self.tracker.views[id].is_checked {
            self.judge_sync(id, side, totals);
        }

        let view = &mut self.tracker.views[id];
        view.marks.sync();
        if std::mem::take(&mut view.has_unconfirmed) {
            view.unconfirmed.clear();
        }
        (view.is_guess, view.may_be_plain, view.last_change) = (false, false, change);
        let has_turned = view.last_sync_to.replace(side) == Some(side.other());
        view.turns = view.turns.saturating_add(u32::from(has_turned && view.limit != Some(Limit::OneCopy)));
        let row = self.tracker.rows.row(view.row);
        row.turns = row.turns.max(view.turns);
        row.add_sync(scope.region, side, totals);
        if view.is_checked && totals.bytes > 0 {
            self.guard.watch(self.tracker, id, true);
        }
    }

    #[inline]
    fn judge_sync(&mut self, id: ViewId, side: Side, totals: SyncTotals) {
        let (tracker, copy) = (&mut *self.tracker, &self.thread.copy);
        // The copy was no stale read: Kokkos has chosen its direction by the flags, which outrank our marks.
        if let Some(index) = copy.stale_read.filter(|_| !tracker.views[id].unconfirmed.is_empty()) {
            tracker.findings.all[index].count -= 1;
        }
        tracker.views[id].last_change = copy.change_before;
        if self.guard.was_copy_redundant() {
            let at = RawLocation::here(self.thread.scope);
            let index = tracker.record_by_marks(Problem::RedundantTransfer, id, side, at);
            let sum = &mut tracker.findings.all[index].syncs;
            *sum = sum.plus(totals);
        }
    }

    /// A DualView of const data sends such a sync when that side needs none, and changes no flag.
    #[cold]
    fn sync_without_copy(&mut self, event: DualViewEvent<'_>, change: Change) {
        let found = self.tracker.blocks.find(event.address.opaque());
        let Some((_, id, side)) = checked_side(self.tracker, found) else { return };
        let view = &mut self.tracker.views[id];
        if view.marks.stale() == Some(side) {
            view.marks.sync();
            view.last_change = change;
        }
    }
}

/// The view and side at an address, if the rules apply to that view.
#[inline]
fn checked_side(tracker: &Tracker, found: Option<BlockOffset>) -> Option<(BlockOffset, ViewId, Side)> {
    let (id, side) = found?.owner?;
    tracker.views[id].is_checked.then_some((found?, id, side))
}
