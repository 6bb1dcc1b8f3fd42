//! What a mark does to a watched view.

use super::Guard;
use crate::guard::memory::read_flags;
use crate::guard::shadow::{LostMark, Write};
use crate::tracker::{ChangeKind, Flags, Problem, RawLocation, Scope, Side, Tracker, ViewId};

pub(super) fn flags(tracker: &Tracker, id: ViewId) -> Option<Flags> {
    read_flags(tracker.blocks.get(tracker.views[id].flags?)?, tracker.blocks.header_bytes())
}

/// Kokkos's own flags decide where they are known, and the marks elsewhere.
pub(super) fn needs_sync(tracker: &Tracker, id: ViewId, side: Side) -> bool {
    flags(tracker, id).map_or(tracker.views[id].marks.stale() == Some(side), |flags| flags.need_sync(side))
}

impl Guard {
    /// After a `clear_sync_state()`, or where the flags are unknown, only a later read shows that something was lost.
    pub(super) fn judge_mark_of_stale_side(
        &mut self,
        tracker: &mut Tracker,
        id: ViewId,
        side: Side,
        scope: Scope,
    ) {
        let Some(shadow) = self.shadows.get_mut(id) else { return };
        if !flags(tracker, id).is_some_and(Flags::are_both_marked) {
            return;
        }
        shadow.collect_writes();
        let at = RawLocation { scope, stack: None };
        match shadow.first(shadow.all_words(), |tag| tag.is_newer_on(side.other())) {
            Some(tag) => {
                let finding = tracker.new_finding(Problem::DiscardedUpdate, id, side, at);
                self.writes.of(tag).record_as_cause(tracker, id, finding)
            }
            None => tracker.record_by_marks(Problem::DiscardedUpdate, id, side, at),
        };
    }

    pub(super) fn apply_mark(
        &mut self,
        tracker: &mut Tracker,
        id: ViewId,
        side: Side,
        was_stale: Option<Side>,
        scope: Scope,
    ) {
        let Some(shadow) = self.shadows.get_mut(id) else { return };
        let other = side.other();
        // Collecting writes would fetch a GPU's side, and most marks of that side do not need it.
        let is_on_gpu = side == Side::Device && shadow.gpu.is_some();
        if shadow.is_dirty(other)
            || if is_on_gpu { shadow.has_changed_silently() } else { shadow.may_change_silently() }
        {
            shadow.collect_writes();
        }
        shadow.lost_mark[side] = None;
        if was_stale == Some(side) {
            shadow.lost_mark[other] = Some(LostMark::ByOtherMark(tracker.locations.here(scope)));
        }
        shadow.forget_stale_where_silent(side);
        shadow.trap_stale_reads();

        let mut tag_of_mark =
            || self.writes.tag(Write::new(side, ChangeKind::Marked, tracker.locations.here(scope)));
        let mut unmarked = None;
        let may_lose_write = was_stale != Some(side) && !shadow.device_was_filled;
        if is_on_gpu && !shadow.missed_the_start {
            if !may_lose_write && !shadow.is_sure_of(other) {
                shadow.forget_stale_on_device();
            }
            // A mark says more about the writer than the first kernel that it might have been.
            if let Some(gpu) = shadow.gpu.as_mut().filter(|gpu| !gpu.knows_writer) {
                (gpu.writer, gpu.knows_writer) = (Some(tag_of_mark()), true);
            }
        } else if shadow.side(side).is_none() && !is_on_gpu {
            // Of this device only the marks are known, so the mark stands for a write of every word.
            if was_stale != Some(other) || !shadow.is_stale_throughout(other) {
                unmarked =
                    shadow.first(shadow.all_words(), |tag| tag.is_newer_on(other)).filter(|_| may_lose_write);
                shadow.overwrite(side, shadow.all_words(), tag_of_mark());
            }
        } else if shadow.missed_the_start {
            shadow.collect_all_writes();
            shadow.was_written[side] = true;
            shadow.tag_differences(side, tag_of_mark());
        }
        shadow.missed_the_start = false;
        if let Some(write) = unmarked.map(|tag| self.writes.of(tag)).filter(|write| !write.was_sent) {
            let finding = tracker.new_finding(Problem::UnmarkedWrite, id, other, RawLocation::here(scope));
            write.record_as_cause(tracker, id, finding);
        }
        self.protect(tracker, id);
    }
}
