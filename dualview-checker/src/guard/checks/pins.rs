//! Keeps pages unprotected while a system call, MPI or a deep copy uses them.

use super::{Guard, Pin};
use crate::guard::memory::Rights;
use crate::guard::shadow::Write;
use crate::tracker::{LocationId, Problem, Side, Tracker, ViewId};
use kokkoscope_transfers::{Buffer, Until};
use std::ops::Range;

impl Guard {
    /// `start` is that of a host block. `groups` count only if the block has a view.
    pub(super) fn pin(
        &mut self,
        tracker: &mut Tracker,
        start: usize,
        groups: Range<usize>,
        rights: Rights,
    ) -> Option<Pin> {
        let block = self.host_blocks.get(start)?;
        block.pins += 1;
        let (side, generation) = (block.side, block.generation);
        if let Some(id) = block.view {
            self.shadows.get_mut(id)?.count_pin(side, groups.clone(), rights, 1);
            self.protect(tracker, id);
        }
        Some(Pin { block: start, generation, groups, rights })
    }

    pub(super) fn pin_words(
        &mut self,
        tracker: &mut Tracker,
        id: ViewId,
        side: Side,
        words: &Range<usize>,
    ) -> Option<Pin> {
        let own = self.shadows.get(id)?.side(side)?;
        self.pin(tracker, own.memory.start, own.groups_over(words), Rights::Write)
    }

    pub(super) fn pin_view(&mut self, tracker: &mut Tracker, id: ViewId) -> Vec<Pin> {
        let Some(shadow) = self.shadows.get_mut(id) else { return Vec::new() };
        shadow.collect_writes();
        let (words, mut pins) = (shadow.all_words(), Vec::new());
        for side in Side::BOTH {
            pins.extend(self.pin_words(tracker, id, side, &words));
        }
        pins
    }

    /// `ignores_changes` says that what has changed meanwhile is no write of the application.
    pub(super) fn unpin(&mut self, tracker: &mut Tracker, pin: Pin, ignores_changes: bool) {
        let Some(block) = self.host_blocks.get(pin.block).filter(|it| it.generation == pin.generation) else {
            return;
        };
        block.pins -= 1;
        let (side, Some(id)) = (block.side, block.view) else { return };
        let Some(shadow) = self.shadows.get_mut(id) else { return };
        if ignores_changes {
            shadow.accept_contents(side, &shadow.all_words());
        }
        shadow.count_pin(side, pin.groups, pin.rights, -1);
        shadow.collect_writes();
        self.protect(tracker, id);
    }

    pub fn unpin_all(&mut self, tracker: &mut Tracker, pins: Vec<Pin>) {
        for pin in pins {
            self.unpin(tracker, pin, false);
        }
    }

    pub fn touches_host_block(&self, bytes: &Range<usize>) -> bool {
        self.host_blocks.over(bytes).next().is_some()
    }

    /// Judges and pins the buffers of an intercepted call.
    pub fn pin_buffers(&mut self, tracker: &mut Tracker, buffers: &[Buffer], until: Until) -> Vec<Pin> {
        let mut pins = Vec::new();
        for buffer in buffers {
            for start in Vec::from_iter(self.host_blocks.over(&buffer.bytes)) {
                let Some(block) = self.host_blocks.get(start) else { continue };
                let groups = match (block.view, block.side) {
                    (Some(id), side) => self.begin_transfer(tracker, id, side, buffer, until),
                    (None, _) => 0..0,
                };
                pins.extend(self.pin(tracker, start, groups, Rights::Write));
            }
        }
        pins
    }

    /// Judges what a call reads of this side, and opens what it may write. Returns the page groups that it uses.
    fn begin_transfer(
        &mut self,
        tracker: &mut Tracker,
        id: ViewId,
        side: Side,
        buffer: &Buffer,
        until: Until,
    ) -> Range<usize> {
        let Some(shadow) = self.shadows.get_mut(id) else { return 0..0 };
        shadow.collect_writes();
        let Some(own) = shadow.side(side) else { return 0..0 };
        let words = if buffer.is_exact { own.words_at(&buffer.bytes) } else { shadow.all_words() };
        let groups = own.groups_over(&words);
        let mut stale = None;
        if !buffer.is_written {
            if buffer.is_exact && matches!(until, Until::Return | Until::Request(_)) {
                stale = shadow.first_stale(side, words.clone());
            }
            shadow.retag(side, words, |tag| self.writes.tag(Write { was_sent: true, ..self.writes.of(tag) }));
        }
        // While a request is open, the application may write beside its buffer.
        let may_change = buffer.is_written || until != Until::Return;
        if stale.is_none() && !may_change {
            return groups;
        }
        let location = tracker.locations.here(self.scope);
        if let Some(tag) = stale {
            self.judge_read(tracker, Problem::StaleAccess, id, side, tag, location);
        }
        let written_at = if buffer.is_written { location } else { LocationId::UNKNOWN };
        if may_change
            && let Some(writer) = self.begin_write(tracker, id, side, written_at)
            && let Some(shadow) = self.shadows.get_mut(id)
        {
            shadow.open(side, groups.clone(), writer);
        }
        groups
    }

    /// Requests that complete at once may share a handle, so the pins are added to any that it has.
    pub fn keep_request_pins(&mut self, request: u32, pins: Vec<Pin>) {
        self.request_pins.entry(request).or_default().extend(pins);
    }

    pub fn take_request_pins(&mut self, request: u32) -> Option<Vec<Pin>> {
        self.request_pins.remove(&request)
    }
}
