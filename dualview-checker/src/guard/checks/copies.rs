//! What a deep copy or a sync does to the watched views at its ends.
//!
//! The words of a copy are pinned, and are judged from the event's addresses. That fails where Kokkos copies with a
//! kernel, since the event then gives the whole span of a strided view. Such a copy is left to its faults.

use super::marks::needs_sync;
use super::{Guard, GuardedCopy};
use crate::guard::shadow::{Loss, LostMark, Tag, Write};
use crate::rules::LatestCopy;
use crate::tracker::{BlockOffset, ChangeKind, LocationId, Problem, Scope, Side, Tracker, ViewId};
use std::mem::take;
use std::ops::Range;

/// The words of a watched view that a copy reads or writes.
type CopyEnd = (ViewId, Side, Range<usize>);

impl Guard {
    /// Returns the destination and the source. Their allocations may have been freed since the copy began.
    fn watched_ends(&self, tracker: &Tracker, copy: &LatestCopy) -> [Option<CopyEnd>; 2] {
        [copy.to, copy.from].map(|end| {
            let BlockOffset { header, offset, .. } = end?;
            let (id, side) = tracker.blocks.get(header)?.owner?;
            Some((id, side, self.shadows.get(id)?.words_from(offset, copy.bytes)))
        })
    }

    pub(super) fn begin_copy(
        &mut self,
        tracker: &mut Tracker,
        copy: &mut LatestCopy,
        guarded: &mut GuardedCopy,
        scope: Scope,
    ) {
        // An exception may have left the last copy without its end.
        self.unpin_all(tracker, take(guarded).pins);
        let ends = self.watched_ends(tracker, copy);
        self.open_copy = ends.iter().any(Option::is_some).then(|| tracker.locations.here(scope));
        guarded.location = self.open_copy;
        let Some(location) = self.open_copy else { return };
        for (id, side, words) in ends.iter().flatten() {
            let Some(shadow) = self.shadows.get_mut(*id) else { return };
            shadow.collect_all_writes();
            shadow.trap_stale_reads();
            guarded.pins.extend(self.pin_words(tracker, *id, *side, words));
            self.protect(tracker, *id);
        }
        if let ([Some(to), _], Some(_)) = (ends, copy.view_at_both_ends()) {
            copy.stale_read = self.begin_copy_between_sides(tracker, to, location, guarded);
        }
    }

    /// Returns the index of the finding, if the copy goes against the marks and overwrites newer words.
    fn begin_copy_between_sides(
        &mut self,
        tracker: &mut Tracker,
        (id, to, words): CopyEnd,
        at: LocationId,
        guarded: &mut GuardedCopy,
    ) -> Option<usize> {
        let shadow = self.shadows.get_mut(id)?;
        guarded.is_sync = needs_sync(tracker, id, to);
        match shadow.compare(words.clone(), true) {
            Some(are_equal) => guarded.was_redundant = are_equal,
            // The device cannot be read. An upload is redundant if nothing was written, a download if it changes
            // nothing.
            None => {
                guarded.was_redundant = to == Side::Device
                    && !shadow.is_uncertain
                    && shadow.first(words.clone(), |tag| tag != Tag::NONE).is_none();
                guarded.digest_before = shadow.digest(to, words.clone());
            }
        }
        if !needs_sync(tracker, id, to.other()) {
            return None;
        }
        let newer = shadow.first(words, |tag| tag.is_newer_on(to))?;
        self.judge_read(tracker, Problem::StaleCopy, id, to.other(), newer, at)
    }

    pub(super) fn leave_copy_to_faults(
        &mut self,
        tracker: &mut Tracker,
        copy: &LatestCopy,
        guarded: &mut GuardedCopy,
    ) {
        if copy.is_open && copy.view_at_both_ends().is_none() {
            guarded.is_left_to_faults = true;
            self.unpin_all(tracker, take(&mut guarded.pins));
        }
    }

    pub fn end_copy(&mut self, tracker: &mut Tracker, copy: &LatestCopy, guarded: &mut GuardedCopy) {
        self.open_copy = None;
        if let Some(location) = guarded.location.take() {
            match self.watched_ends(tracker, copy) {
                [Some(to), Some(_)] if copy.view_at_both_ends().is_some() => {
                    self.end_copy_between_sides(tracker, to, location, guarded)
                }
                [to, from] => {
                    if let Some(from) = from {
                        self.read_by_copy(tracker, from, location, guarded.is_left_to_faults);
                    }
                    if let Some(to) = to {
                        self.write_by_copy(tracker, to, location, guarded.is_left_to_faults);
                    }
                }
            }
        }
        self.unpin_all(tracker, take(&mut guarded.pins));
    }

    fn read_by_copy(
        &mut self,
        tracker: &mut Tracker,
        (id, side, words): CopyEnd,
        at: LocationId,
        had_faults: bool,
    ) {
        let Some(shadow) = self.shadows.get_mut(id) else { return };
        let was_judged = had_faults && (shadow.side(side).is_some() || shadow.is_sure_of(Side::Host));
        let stale = if was_judged { None } else { shadow.first_stale(side, words) };
        self.protect(tracker, id);
        if let Some(tag) = stale {
            self.judge_read(tracker, Problem::StaleCopy, id, side, tag, at);
        }
    }

    fn write_by_copy(
        &mut self,
        tracker: &mut Tracker,
        (id, side, words): CopyEnd,
        at: LocationId,
        had_faults: bool,
    ) {
        let Some(writer) = self.begin_write(tracker, id, side, at) else { return };
        let Some(shadow) = self.shadows.get_mut(id) else { return };
        if side == Side::Device
            && let Some(gpu) = &mut shadow.gpu
        {
            shadow.device_was_filled = true;
            if had_faults {
                gpu.writer = Some(writer);
                shadow.collect_writes();
                if !shadow.is_sure_of(Side::Host) {
                    shadow.forget_stale_on_device();
                }
            } else {
                shadow.accept_gpu_contents();
                shadow.overwrite(side, words, writer);
            }
        } else if shadow.side(side).is_none() {
            // This device cannot be compared, and the program may be filling both sides alike.
            (shadow.is_uncertain, shadow.device_was_filled) = (true, true);
            let is_marked = needs_sync(tracker, id, side.other());
            shadow.overwrite(side, words, if is_marked { writer } else { Tag::NONE });
        } else if had_faults {
            shadow.collect_writes();
            shadow.forget_stale_where_silent(side);
        } else {
            shadow.accept_contents(side, &words);
            shadow.overwrite(side, words, writer);
        }
        self.protect(tracker, id);
    }

    /// The copy has replaced the words of `to`. Those that were newer there are lost, if the copy was a sync.
    fn end_copy_between_sides(
        &mut self,
        tracker: &mut Tracker,
        (id, to, words): CopyEnd,
        sync: LocationId,
        copy: &mut GuardedCopy,
    ) {
        let Some(shadow) = self.shadows.get_mut(id) else { return };
        let overruled =
            shadow.lost_mark[to].map(|(LostMark::ByOtherMark(at) | LostMark::ByPartialSync(at))| at);
        let (sees_both_sides, is_sure) = (shadow.sees_both_sides(), shadow.is_sure_of(to));
        let (has_other_write, mut unmarked) = (shadow.was_written[to.other()], None);
        shadow.apply_copy_between_sides(to, words.clone(), |tag| {
            let write = self.writes.of(tag);
            let overruled = overruled.filter(|_| write.kind != ChangeKind::Wrote || !write.was_on_stale_side);
            // A copy by hand says that it means to overwrite.
            let can_lose = copy.is_sync && (overruled.is_some() || !write.was_sent);
            if can_lose && overruled.is_none() {
                unmarked.get_or_insert(write);
            }
            // A stale side is the usual place for scratch, so reading the synced values is no error.
            let may_be_scratch =
                write.was_on_stale_side || write.location == LocationId::UNKNOWN && has_other_write;
            if can_lose && (overruled.is_some() || is_sure && !may_be_scratch) {
                self.writes.tag(Write { loss: Some(Loss { sync, overruled }), ..write })
            } else {
                Tag::NONE
            }
        });
        copy.was_redundant |=
            copy.digest_before.is_some_and(|before| shadow.digest(to, words.clone()) == Some(before));
        copy.was_redundant &= !words.is_empty();
        shadow.missed_the_start = false;
        if copy.is_sync {
            // A real device's mark may have been for just this subview.
            if !sees_both_sides && to == Side::Host {
                shadow.retag(Side::Device, shadow.all_words(), |_| Tag::NONE);
                shadow.update_groups(&shadow.all_words());
            }
            let is_partial = shadow.first(shadow.all_words(), |tag| tag.is_newer_on(to.other())).is_some();
            (shadow.lost_mark, shadow.was_written, shadow.device_was_filled) = Default::default();
            shadow.lost_mark[to.other()] = is_partial.then_some(LostMark::ByPartialSync(sync));
            let row = tracker.rows.row(tracker.views[id].row);
            *row.bytes_by_location.entry((to, sync)).or_default() += 4 * words.len() as u64;
        }
        if let Some(write) = unmarked
            && let Some(at) = tracker.locations.get(sync)
        {
            let finding = tracker.new_finding(Problem::OverwrittenWrite, id, to, at);
            write.record_as_cause(tracker, id, finding);
        }
    }
}
