//! What a deep copy does to the words of the watched views at its ends.

use super::Tracker;
use crate::blocks::Found;
use crate::findings::{How, Problem};
use crate::names::Site;
use crate::places::{Place, PlaceId};
use crate::state::{Side, ViewId};
use crate::thread::LatestCopy;
use crate::watch::{Dropped, Loss, Tag, Watch, WatchedCopy, Write};
use std::ops::Range;

type End = (ViewId, Side, Range<usize>);

impl Tracker {
    /// The allocation may have been freed since `found`.
    fn end_of(&mut self, found: Option<Found>, bytes: u64) -> Option<End> {
        let (id, side) = self.blocks.get(found?.header)?.owner?;
        Some((id, side, self.watched(id)?.0.words_from(found?.offset, bytes)))
    }

    pub(super) fn watch_copy_begin(&mut self, copy: &mut LatestCopy, site: Site) -> Option<()> {
        // An exception may have left the last one without its end.
        self.take_back(std::mem::take(&mut copy.watched).loan);
        let ends = [copy.to, copy.from].map(|found| self.end_of(found, copy.bytes));
        let guard = self.guard.as_mut()?;
        guard.open_copy = ends.iter().any(Option::is_some).then(|| guard.places.id(Place::here(site)));
        copy.watched.place = guard.open_copy;
        let place = guard.open_copy?;
        for (id, side, words) in ends.iter().flatten() {
            let (watch, _) = self.watched(*id)?;
            watch.settle_and_look();
            watch.rearm();
            copy.watched.loan.0.extend(self.hold_words(*id, *side, words));
            self.protect(*id);
        }
        let [Some((id, to, words)), _] = ends else { return None };
        copy.view_crossed()?;
        let is_sync = self.needs_sync(id, to);
        let is_against_the_marks = self.needs_sync(id, to.other());
        let (watch, _) = self.watched(id)?;
        let is_untouched =
            |watch: &Watch| !watch.is_uncertain && watch.first(words.clone(), |tag| tag != Tag(0)).is_none();
        let are_equal = watch.compare(words.clone(), true);
        copy.watched.is_sync = is_sync;
        copy.watched.was_redundant = are_equal.unwrap_or_else(|| to == Side::Device && is_untouched(watch));
        copy.watched.digest_before = are_equal.is_none().then(|| watch.digest(to, words.clone())).flatten();
        let newer = is_against_the_marks.then(|| watch.first(words, |tag| tag.is_newer_on(to))).flatten()?;
        copy.stale_read = self.judge_read(Problem::StaleCopy, id, to.other(), newer, place);
        Some(())
    }

    pub(super) fn leave_copy_to_faults(&mut self, copy: &mut LatestCopy) {
        if copy.is_open && copy.view_crossed().is_none() {
            copy.watched.is_left_to_faults = true;
            self.take_back(std::mem::take(&mut copy.watched.loan));
        }
    }

    pub(super) fn watch_copy_end(&mut self, copy: &mut LatestCopy) {
        self.guard.iter_mut().for_each(|guard| guard.open_copy = None);
        if let Some(place) = copy.watched.place.take() {
            match [copy.to, copy.from].map(|found| self.end_of(found, copy.bytes)) {
                [Some(to), Some(_)] if copy.view_crossed().is_some() => {
                    _ = self.cross(to, place, &mut copy.watched)
                }
                [to, from] => {
                    from.and_then(|from| self.read_by_copy(from, place, copy.watched.is_left_to_faults));
                    to.and_then(|to| self.write_by_copy(to, place, copy.watched.is_left_to_faults));
                }
            }
        }
        self.take_back(std::mem::take(&mut copy.watched.loan));
    }

    fn read_by_copy(&mut self, (id, side, words): End, place: PlaceId, had_faults: bool) -> Option<usize> {
        let (watch, _) = self.watched(id)?;
        let was_seen = had_faults && (watch.half(side).is_some() || watch.is_sure_of(Side::Host));
        let stale = (!was_seen).then(|| watch.first_stale(side, words)).flatten();
        self.protect(id);
        self.judge_read(Problem::StaleCopy, id, side, stale?, place)
    }

    fn write_by_copy(&mut self, (id, side, words): End, place: PlaceId, had_faults: bool) -> Option<()> {
        let (writer, is_marked) = (self.writer(id, side, place)?, self.needs_sync(id, side.other()));
        let (watch, _) = self.watched(id)?;
        if side == Side::Device && watch.remote.is_some() {
            watch.device_was_filled = true;
            if had_faults {
                watch.remote.iter_mut().for_each(|remote| remote.writer = Some(writer));
                watch.settle();
            } else {
                watch.accept_remote();
                watch.overwrite(side, words, writer);
            }
            if had_faults && !watch.is_sure_of(Side::Host) {
                watch.forget_stale_on_device();
            }
        } else if watch.half(side).is_none() {
            // It cannot be compared, and the program may be filling both sides alike.
            (watch.is_uncertain, watch.device_was_filled) = (true, true);
            watch.overwrite(side, words, if is_marked { writer } else { Tag(0) });
        } else if had_faults {
            watch.settle();
            watch.forget_stale_where_exposed(side);
        } else {
            watch.accept(side, &words);
            watch.overwrite(side, words, writer);
        }
        self.protect(id);
        Some(())
    }

    fn cross(&mut self, (id, to, words): End, sync: PlaceId, copy: &mut WatchedCopy) -> Option<()> {
        let (watch, guard) = self.watched(id)?;
        let overruled = watch.dropped[to].map(|(Dropped::ByOtherMark(at) | Dropped::ByPartialSync(at))| at);
        let (is_visible, mut unmarked) = (watch.sees_both_sides(), None);
        let is_sure = watch.is_sure_of(to);
        let has_other_write = watch.was_written[to.other()];
        watch.cross(to, words.clone(), |tag| {
            let write = guard.writes.of(tag);
            let overruled = overruled.filter(|_| write.how != How::Wrote || !write.was_on_stale_side);
            // A copy by hand says that it means to overwrite.
            let can_lose = copy.is_sync && (overruled.is_some() || !write.was_sent);
            unmarked = unmarked.or((can_lose && overruled.is_none()).then_some(write));
            // A stale side is the usual place for scratch, so reading the synced values is no error.
            let may_be_scratch =
                write.was_on_stale_side || write.place == PlaceId::UNKNOWN && has_other_write;
            let is_lost = can_lose && (overruled.is_some() || is_sure && !may_be_scratch);
            if is_lost {
                guard.writes.tag(Write { loss: Some(Loss { sync, overruled }), ..write })
            } else {
                Tag(0)
            }
        });
        let unmarked = unmarked.zip(guard.places.get(sync));
        copy.was_redundant |=
            copy.digest_before.is_some_and(|before| watch.digest(to, words.clone()) == Some(before));
        copy.was_redundant &= !words.is_empty();
        watch.missed_the_start = false;
        if copy.is_sync {
            // A real device's mark may have been for just this subview.
            if !is_visible && to == Side::Host {
                watch.retag(Side::Device, watch.all_words(), |_| Tag(0));
                watch.summarize(&watch.all_words());
            }
            let is_partial = watch.first(watch.all_words(), |tag| tag.is_newer_on(to.other())).is_some();
            (watch.dropped, watch.was_written, watch.device_was_filled) = Default::default();
            watch.dropped[to.other()] = is_partial.then_some(Dropped::ByPartialSync(sync));
            let row = self.ledger.row(self.views[id as usize].row);
            *row.sync_places.entry((to, sync)).or_default() += 4 * words.len() as u64;
        }
        if let Some((write, at)) = unmarked {
            self.blame(write, id, self.finding(Problem::OverwrittenWrite, id, to, at));
        }
        Some(())
    }
}
