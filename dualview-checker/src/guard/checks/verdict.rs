//! Which finding a read of a stale word is, and what a write must remember for that verdict.

use super::Guard;
use super::marks::needs_sync;
use crate::guard::shadow::{LostMark, Tag, Write};
use crate::rules::KernelKind;
use crate::tracker::{ChangeKind, LocationId, Problem, RawFinding, Side, Tracker, ViewId};

impl Write {
    /// Records a finding whose cause is this write, and returns its index.
    pub fn record_as_cause(self, tracker: &mut Tracker, id: ViewId, finding: RawFinding) -> usize {
        let (cause, events_before) =
            ((self.kind, tracker.locations.get(self.location)), Some(tracker.counts.events));
        tracker.record(id, RawFinding { cause, cause_side: self.side, events_before, ..finding })
    }
}

impl Guard {
    /// Notes that a side is about to be written at this location. Returns the tag for those words, if it is watched.
    pub(super) fn begin_write(
        &mut self,
        tracker: &mut Tracker,
        id: ViewId,
        side: Side,
        at: LocationId,
    ) -> Option<Tag> {
        // A `clear_sync_state()` does not cover the writes after it.
        if tracker.views[id].marks.stale() == Some(side.other()) && !needs_sync(tracker, id, side.other()) {
            tracker.views[id].marks.sync();
        }
        let shadow = self.shadows.get_mut(id)?;
        (shadow.lost_mark[side], shadow.was_written[side]) = (None, true);
        let was_on_stale_side = needs_sync(tracker, id, side) && shadow.was_written[side.other()];
        Some(self.writes.tag(Write { was_on_stale_side, ..Write::new(side, ChangeKind::Wrote, at) }))
    }

    /// The problem that a stale read would be now, if the marks are right.
    pub(super) fn missing_sync_problem(&self) -> Problem {
        match (self.open_copy, self.kernel_kind) {
            (Some(_), _) => Problem::StaleCopy,
            (None, KernelKind::ViewCopy) => Problem::StaleResize,
            _ => Problem::StaleAccess,
        }
    }

    /// Judges a read of a stale word with this tag, and returns the index of the finding, if it is one.
    /// `missing_sync` is the problem if the marks are right.
    pub(super) fn judge_read(
        &self,
        tracker: &mut Tracker,
        missing_sync: Problem,
        id: ViewId,
        side: Side,
        tag: Tag,
        at: LocationId,
    ) -> Option<usize> {
        let (shadow, write) = (self.shadows.get(id)?, self.writes.of(tag));
        let is_sure = shadow.is_sure_of(write.side);
        let is_kernels_read = side == Side::Device && missing_sync == Problem::StaleAccess;
        let is_surely_stale = is_sure || !is_kernels_read;
        let (problem, is_certain, via) = match (write.loss, shadow.lost_mark[write.side]) {
            _ if missing_sync == Problem::StaleResize => (missing_sync, false, None),
            (Some(loss), _) if loss.overruled.is_some() => (Problem::LostUpdate, is_sure, Some(loss.sync)),
            (Some(loss), _) => (Problem::LostWrite, is_surely_stale, Some(loss.sync)),
            _ if needs_sync(tracker, id, side) => (missing_sync, is_surely_stale, None),
            // The marks say stale and the flags do not, so `clear_sync_state()` has said that the difference is meant.
            _ if tracker.views[id].marks.stale() == Some(side) => return None,
            (_, Some(LostMark::ByPartialSync(sync))) => (Problem::PartlySynced, is_surely_stale, Some(sync)),
            (_, Some(LostMark::ByOtherMark(mark))) => (Problem::OverruledUpdate, is_sure, Some(mark)),
            // A real device may have been given the same values.
            _ if !is_sure => return None,
            _ => (Problem::NeverMarked, !write.was_sent, None),
        };
        let overruled = write.loss.and_then(|loss| loss.overruled);
        let [at, via, overruled] = [Some(at), via, overruled].map(|it| tracker.locations.get(it?));
        let finding = tracker.new_finding(problem, id, side, at.unwrap_or_default());
        Some(write.record_as_cause(tracker, id, RawFinding { is_certain, via, overruled, ..finding }))
    }
}
