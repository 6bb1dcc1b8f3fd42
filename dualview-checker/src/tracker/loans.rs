//! Memory that stays open while a system call, MPI or a copy uses it.

use super::Tracker;
use crate::findings::Problem;
use crate::guard::Rights;
use crate::places::{Place, PlaceId};
use crate::state::{Side, ViewId};
use crate::watch::{Hold, Loan, Write};
use kokkoscope_transfers::{Buffer, Until};
use std::ops::Range;

impl Tracker {
    /// `zones` count only if the area has a watch.
    pub(super) fn hold(&mut self, start: usize, zones: Range<usize>, rights: Rights) -> Option<Hold> {
        let area = self.guard.as_mut()?.areas.get(start)?;
        area.holds += 1;
        let (side, serial) = (area.side, area.serial);
        if let Some(id) = area.view {
            self.watched(id)?.0.count_hold(side, zones.clone(), rights, 1);
            self.protect(id);
        }
        Some(Hold { area: start, serial, zones, rights })
    }

    pub(super) fn hold_words(&mut self, id: ViewId, side: Side, words: &Range<usize>) -> Option<Hold> {
        let half = self.watched(id)?.0.half(side)?;
        let (start, zones) = (half.memory.start, half.zones_over(words));
        self.hold(start, zones, Rights::Write)
    }

    pub(super) fn hold_view(&mut self, id: ViewId) -> Vec<Hold> {
        let Some((watch, _)) = self.watched(id) else { return Vec::new() };
        watch.settle();
        let words = watch.all_words();
        Side::BOTH.into_iter().filter_map(|side| self.hold_words(id, side, &words)).collect()
    }

    /// `is_no_write` says that what has changed meanwhile is not the application's data.
    pub(super) fn release(&mut self, hold: Hold, is_no_write: bool) -> Option<()> {
        let area = self.guard.as_mut()?.areas.get(hold.area).filter(|area| area.serial == hold.serial)?;
        area.holds -= 1;
        let (side, id) = (area.side, area.view?);
        let (watch, _) = self.watched(id)?;
        if is_no_write {
            watch.accept(side, &watch.all_words());
        }
        watch.count_hold(side, hold.zones, hold.rights, -1);
        watch.settle();
        self.protect(id);
        Some(())
    }

    pub fn watches(&self, bytes: &Range<usize>) -> bool {
        self.guard.as_ref().is_some_and(|guard| guard.areas.over(bytes).next().is_some())
    }

    pub fn lend(&mut self, buffers: &[Buffer], until: Until) -> Option<Loan> {
        let mut loan = Loan::default();
        for lent in buffers {
            for start in Vec::from_iter(self.guard.as_ref()?.areas.over(&lent.bytes)) {
                let area = self.guard.as_mut()?.areas.get(start)?;
                let (side, view) = (area.side, area.view);
                let zones = view.and_then(|id| self.lend_view(id, side, lent, until));
                loan.0.extend(self.hold(start, zones.unwrap_or_default(), Rights::Write));
            }
        }
        Some(loan)
    }

    fn lend_view(&mut self, id: ViewId, side: Side, lent: &Buffer, until: Until) -> Option<Range<usize>> {
        let (watch, guard) = self.watched(id)?;
        watch.settle();
        let words = if lent.is_exact { watch.half(side)?.words_at(&lent.bytes) } else { watch.all_words() };
        let zones = watch.half(side)?.zones_over(&words);
        let is_read_now =
            !lent.is_written && lent.is_exact && matches!(until, Until::Return | Until::Request(_));
        let stale = is_read_now.then(|| watch.first_stale(side, words.clone())).flatten();
        if !lent.is_written {
            watch
                .retag(side, words, |tag| guard.writes.tag(Write { was_sent: true, ..guard.writes.of(tag) }));
        }
        // While a request is open, the application may write beside its buffer.
        let may_change = lent.is_written || until != Until::Return;
        if stale.is_some() || may_change {
            let place = guard.places.id(Place::here(guard.site));
            stale.and_then(|tag| self.judge_read(Problem::StaleAccess, id, side, tag, place));
            if may_change {
                let writer = self.writer(id, side, if lent.is_written { place } else { PlaceId::UNKNOWN })?;
                self.watched(id)?.0.open(side, zones.clone(), writer);
            }
        }
        Some(zones)
    }

    pub fn take_back(&mut self, loan: Loan) {
        loan.0.into_iter().for_each(|hold| _ = self.release(hold, false));
    }

    /// Requests that complete at once may share a handle.
    pub fn lend_until(&mut self, loan: Loan, request: u32) {
        if let Some(guard) = &mut self.guard {
            guard.requests.entry(request).or_default().0.extend(loan.0);
        }
    }

    pub fn take_loan(&mut self, request: u32) -> Option<Loan> {
        self.guard.as_mut()?.requests.remove(&request)
    }
}
