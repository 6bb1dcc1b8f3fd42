//! A fault on a watched view, and the verdict on a read of stale data.

use super::Tracker;
use crate::findings::{Finding, How, Problem};
use crate::guard::{Access, Fault, Resume};
use crate::places::{Place, PlaceId};
use crate::state::{Side, ViewId};
use crate::thread::Work;
use crate::watch::{Dropped, Tag, Write};
use kokkoscope_callsite::Stack;
use kokkoscope_common::runtime::this_thread;

/// A loop that uses both sides would change sides with each element.
const MAX_TURNS_BETWEEN_EVENTS: u32 = 16;

impl Tracker {
    /// `None` if the address is in no view of ours.
    pub fn fault(&mut self, address: usize, decode: impl FnOnce() -> Fault) -> Option<Resume> {
        let guard = self.guard.as_mut()?;
        let start = guard.areas.over(&(address..address + 1)).next()?;
        let area = guard.areas.get(start).filter(|area| area.memory.pages().contains(&address))?;
        let (side, id) = (area.side, area.view?);
        let fault = decode();
        self.view_fault(id, side, &fault);
        self.protect(id);
        let is_stepping = !self.guard.as_ref()?.steps.is_empty() && fault.access.can_run_alone;
        Some(if is_stepping { Resume::OneInstruction } else { Resume::Freely })
    }

    fn view_fault(&mut self, id: ViewId, side: Side, fault: &Fault) -> Option<()> {
        let (watch, guard) = self.watched(id)?;
        let (zone, needed) = (watch.half(side)?.zone_at(fault.address), fault.access.rights());
        if watch.allows(side, zone, needed) {
            return None;
        }
        guard.restless.insert(id);
        // A real device may have been written without a kernel, and that comes before this write.
        let may_be_outdated = watch.remote.is_some() && fault.access.writes && !watch.is_active(side);
        let is_turn = watch.is_active(side.other());
        let is_thrashing = is_turn && watch.count_turn(guard.moment) > MAX_TURNS_BETWEEN_EVENTS;
        if is_turn {
            // What it finds decides whether this write is scratch.
            watch.look();
        }
        let moment = guard.moment;
        let place = (fault.access.writes || is_thrashing).then(|| self.place_of(fault)).flatten();
        let writer = place.and_then(|place| self.writer(id, side, place));
        let (watch, _) = self.watched(id)?;
        if is_turn {
            watch.blame_edges(side, writer);
            watch.settle();
        } else if may_be_outdated && std::mem::replace(&mut watch.looked_at, moment) != moment {
            watch.blame_edges(side, writer);
            watch.settle_and_look();
        }
        if fault.access.reads {
            self.judge_fault(id, side, zone, fault);
        }
        match writer {
            Some(writer) if is_thrashing => self.watched(id)?.0.give_up_order(writer),
            _ => self.let_through(id, side, zone, &fault.access, writer)?,
        }
        Some(())
    }

    fn judge_fault(&mut self, id: ViewId, side: Side, zone: usize, fault: &Fault) -> Option<usize> {
        let (watch, guard) = self.watched(id)?;
        let half =
            watch.half(side).filter(|it| !it.zones[zone].is_relaxed && guard.work != Work::OtherOfKokkos)?;
        let bytes = &fault.access.bytes;
        let (offset, words) = (bytes.start.saturating_sub(half.memory.start), half.words_at(bytes));
        let tag = (watch.first_stale(side, words)).filter(|tag| {
            tag.is_lost() || tag.is_assumed() || !watch.agrees_within_word(offset, bytes.len())
        })?;
        watch.relax(side, watch.all_zones(side));
        let problem = guard.problem_of_a_stale_read();
        let place = self.place_of(fault)?;
        self.judge_read(problem, id, side, tag, place)
    }

    /// Opens the zone, for this one instruction if it has stale words and the budget allows.
    fn let_through(
        &mut self,
        id: ViewId,
        side: Side,
        zone: usize,
        access: &Access,
        writer: Option<Tag>,
    ) -> Option<()> {
        let (watch, guard) = self.watched(id)?;
        let (start, words) = watch.half(side).map(|it| (it.memory.start, it.words_at(&access.bytes)))?;
        // Other threads of a host kernel would write unseen while the zone is open.
        let has_company = guard.site.in_kernel;
        let steps = access.can_run_alone
            && !(access.writes && has_company)
            && watch.takes_step(side, zone, access.writes, &mut guard.budget);
        match writer {
            Some(writer) if steps => watch.open_for_step(side, zone, words, writer),
            Some(writer) => watch.open(side, watch.half(side)?.run_ahead(zone, writer), writer),
            None if !steps => watch.relax(side, zone..zone + 1),
            None => {}
        }
        if steps {
            let hold = self.hold(start, zone..zone + 1, access.rights())?;
            self.guard.as_mut()?.steps.push(hold);
        }
        Some(())
    }

    pub fn finish_step(&mut self) {
        while let Some(hold) = self.guard.as_mut().and_then(|guard| guard.steps.pop()) {
            self.release(hold, false);
        }
    }

    fn place_of(&mut self, fault: &Fault) -> Option<PlaceId> {
        let guard = self.guard.as_mut()?;
        // The threads that do a deep copy's work have none of the application's frames.
        guard.open_copy.or_else(|| {
            let is_worker = guard.site.in_kernel && guard.launcher != this_thread();
            guard.has_workers |= is_worker;
            let place = || {
                let launch =
                    guard.launch.iter().filter(|_| is_worker).flat_map(|launch| launch.0.iter().copied());
                let frames = Stack::of_fault(fault.instruction).0.into_iter().chain(launch);
                Place { site: guard.site, stack: Some(Stack(frames.collect())) }
            };
            let known = guard.fault_places.entry([fault.instruction, fault.stack_pointer]);
            Some(*known.or_insert_with(|| guard.places.id(place())))
        })
    }

    /// The tag for what is about to be written at this place.
    pub(super) fn writer(&mut self, id: ViewId, side: Side, place: PlaceId) -> Option<Tag> {
        // A `clear_sync_state()` does not cover the writes after it.
        if self.view(id).state.stale() == Some(side.other()) && !self.needs_sync(id, side.other()) {
            self.view(id).state.sync();
        }
        let needs_sync = self.needs_sync(id, side);
        let (watch, guard) = self.watched(id)?;
        (watch.dropped[side], watch.was_written[side]) = (None, true);
        let was_on_stale_side = needs_sync && watch.was_written[side.other()];
        Some(guard.writes.tag(Write { was_on_stale_side, ..Write::new(side, How::Wrote, place) }))
    }

    /// `lacks_sync` is the problem if the marks are right.
    pub(super) fn judge_read(
        &mut self,
        lacks_sync: Problem,
        id: ViewId,
        side: Side,
        tag: Tag,
        at: PlaceId,
    ) -> Option<usize> {
        let (needs_sync, marks_said_so) =
            (self.needs_sync(id, side), self.view(id).state.stale() == Some(side));
        let (watch, guard) = self.watched(id)?;
        let write = guard.writes.of(tag);
        let is_visible = watch.is_sure_of(write.side);
        let is_kernels_read = side == Side::Device && lacks_sync == Problem::StaleAccess;
        let is_surely_stale = is_visible || !is_kernels_read;
        let (problem, is_certain, via) = match (write.loss, watch.dropped[write.side]) {
            _ if lacks_sync == Problem::StaleResize => (lacks_sync, false, None),
            (Some(loss), _) if loss.overruled.is_some() => (Problem::LostUpdate, is_visible, Some(loss.sync)),
            (Some(loss), _) => (Problem::LostWrite, is_surely_stale, Some(loss.sync)),
            _ if needs_sync => (lacks_sync, is_surely_stale, None),
            // `clear_sync_state()` has said that the difference is meant.
            _ if marks_said_so => return None,
            (_, Some(Dropped::ByPartialSync(sync))) => (Problem::PartlySynced, is_surely_stale, Some(sync)),
            (_, Some(Dropped::ByOtherMark(mark))) => (Problem::OverruledUpdate, is_visible, Some(mark)),
            // A real device may have been given the same values.
            _ if !is_visible => return None,
            _ => (Problem::NeverMarked, !write.was_sent, None),
        };
        let overruled = write.loss.and_then(|loss| loss.overruled);
        let [place, via, overruled] = [Some(at), via, overruled].map(|it| guard.places.get(it?));
        let finding = self.finding(problem, id, side, place.unwrap_or_default());
        Some(self.blame(write, id, Finding { is_certain, via, overruled, ..finding }))
    }
}
