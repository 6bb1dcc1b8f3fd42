//! Which side of a view holds the newest value of each word.
//!
//! Pages are read-only until a write faults, which opens their zone and closes the other side. The
//! next use of the other side faults too, and then `settle` finds the words that changed. Zones with
//! stale words stay closed, so that reading one faults. Code that keeps to one side runs at full speed.
//!
//! A write of the value that was there changes nothing, so it cannot be found. Wherever one may have
//! happened unseen, words are no longer taken for stale: a missed bug is better than a false one.

mod half;
mod hold;
mod remote;
mod steps;
mod tag;
mod words;

use crate::guard::{Memory, Rights, Zeroed};
use crate::places::PlaceId;
use crate::state::{BySide, Side};
use half::Half;
pub use hold::{Hold, Loan, WatchedCopy};
pub use remote::Remote;
use std::ops::Range;
pub use steps::Steps;
pub use tag::{Loss, Tag, Write, Writes};

/// Each step compares its zone.
const MAX_STEPPED_ZONE_BYTES: usize = 16 << 10;

/// How a side's mark was cleared while its words were not copied.
#[derive(Clone, Copy)]
pub enum Dropped {
    ByOtherMark(PlaceId),
    ByPartialSync(PlaceId),
}

pub struct Watch {
    /// A real device's side is `None`.
    halves: BySide<Option<Half>>,
    /// That side, where its contents can be fetched.
    pub remote: Option<Remote>,
    tags: Zeroed<u16>,
    steps: Steps,
    /// Words may differ that have no tag.
    pub is_uncertain: bool,
    pub dropped: BySide<Option<Dropped>>,
    /// Since the last sync.
    pub was_written: BySide<bool>,
    /// A deep copy has written to a real device since the last sync.
    pub device_was_filled: bool,
    /// The event count at its latest change of side, and how many changes there were at that count.
    turns: (u64, u32),
    /// The event count at which a write fault last had a real device looked at.
    pub looked_at: u64,
    /// The sides were in use before they were known to be a DualView's.
    pub missed_the_start: bool,
}

impl Watch {
    pub fn new(memory: BySide<Option<Memory>>, unknown_writers: BySide<Tag>) -> Option<Self> {
        let mut halves = BySide::default();
        for side in Side::BOTH {
            if let Some(memory) = memory[side] {
                halves[side] = Some(Half::new(memory, unknown_writers[side])?);
            }
        }
        let tags = Zeroed::new(memory[Side::Host]?.words().len())?;
        let (dropped, was_written) = Default::default();
        Some(Self {
            halves,
            remote: None,
            tags,
            steps: Steps::OF_A_VIEW,
            is_uncertain: true,
            dropped,
            was_written,
            device_was_filled: false,
            turns: (0, 0),
            looked_at: 0,
            missed_the_start: false,
        })
    }

    pub fn half(&self, side: Side) -> Option<&Half> {
        self.halves[side].as_ref()
    }

    fn each_half(&self) -> impl Iterator<Item = &Half> {
        self.halves.0.iter().flatten()
    }

    pub fn all_words(&self) -> Range<usize> {
        0..self.tags.len()
    }

    pub fn all_zones(&self, side: Side) -> Range<usize> {
        0..self.half(side).map_or(0, |half| half.zones.len())
    }

    pub fn words_from(&self, offset: u64, bytes: u64) -> Range<usize> {
        let clip = |word: u64| word.min(self.tags.len() as u64) as usize;
        if bytes == 0 { 0..0 } else { clip(offset / 4)..clip(offset.saturating_add(bytes).div_ceil(4)) }
    }

    pub fn sees_both_sides(&self) -> bool {
        self.each_half().count() == 2 || self.remote.is_some()
    }

    /// Whether the other side is known not to have overwritten what this one wrote.
    pub fn is_sure_of(&self, written: Side) -> bool {
        self.remote
            .as_ref()
            .map_or(self.sees_both_sides(), |remote| written == Side::Device || !remote.is_blind())
    }

    pub fn has_failed(&self) -> bool {
        self.each_half().any(|half| half.pages.has_failed)
    }

    pub fn is_active(&self, side: Side) -> bool {
        let may_be_written =
            side == Side::Device && self.remote.as_ref().is_some_and(|it| it.writer.is_some());
        may_be_written || self.half(side).is_some_and(Half::is_active)
    }

    pub fn is_exposed(&self) -> bool {
        self.each_half().any(Half::is_exposed)
    }

    pub fn has_changed_unseen(&self) -> bool {
        self.each_half().any(|half| {
            let exposed = (0..half.zones.len()).filter(|&it| half.zones[it].is_exposed());
            exposed
                .map(|zone| half.words_of(zone))
                .any(|words| half.twin[words.clone()] != half.memory.words()[words])
        })
    }

    pub fn allows(&self, side: Side, zone: usize, needed: Rights) -> bool {
        self.half(side)
            .is_none_or(|half| Half::rights(half.zones[zone], self.is_active(side.other())) >= needed)
    }

    pub fn is_stale_throughout(&self, side: Side) -> bool {
        self.half(side).is_some_and(|half| {
            self.all_zones(side).all(|it| half.zones[it].has_stale || half.words_of(it).is_empty())
        })
    }

    pub fn protect(&mut self) {
        for side in Side::BOTH {
            let is_other_active = self.is_active(side.other());
            self.halves[side].iter_mut().for_each(|half| half.protect(is_other_active));
        }
    }

    /// Tags the words that changed in the open zones, and closes those that nothing holds.
    pub fn settle(&mut self) {
        let is_unordered = self.is_active(Side::Host) && self.is_active(Side::Device);
        // What the host changed without a fault came after the last kernel.
        if self.is_active(Side::Device) {
            self.look();
        }
        for side in [Side::Device, Side::Host] {
            self.all_zones(side).for_each(|zone| self.settle_zone(side, zone));
            self.blame_edges(side, None);
        }
        if is_unordered {
            self.overwrite(Side::Host, self.all_words(), Tag(0));
        }
    }

    fn settle_zone(&mut self, side: Side, zone: usize) {
        let Some(half) = &mut self.halves[side] else { return };
        let (Some(writer), words) = (half.zones[zone].writer, half.words_of(zone)) else { return };
        let is_held = half.zones[zone].holds > 0;
        half.zones[zone].writer.take_if(|_| !is_held);
        let (old, new) = (&half.twin[words.clone()], &half.memory.words()[words.clone()]);
        if old == new {
            return;
        }
        for ((tag, old), new) in self.tags[words.clone()].iter_mut().zip(old).zip(new) {
            *tag = if old == new { *tag } else { writer.0 };
        }
        if is_held {
            half.accept(words.clone());
        }
        self.note_write(side, &words);
        if is_held {
            self.forget_stale(side, zone);
        }
    }

    fn forget_stale(&mut self, side: Side, zone: usize) {
        let Some(words) = self.half(side).filter(|it| it.zones[zone].has_stale).map(|it| it.words_of(zone))
        else {
            return;
        };
        self.tags[words.clone()]
            .iter_mut()
            .for_each(|tag| *tag = if Tag(*tag).is_stale(side) { 0 } else { *tag });
        self.is_uncertain = true;
        self.summarize(&words);
    }

    /// For a side that is being written, as far as no fault would show it.
    pub fn forget_stale_where_exposed(&mut self, side: Side) {
        for zone in self.all_zones(side) {
            if self.half(side).is_some_and(|half| half.zones[zone].is_exposed()) {
                self.forget_stale(side, zone);
            }
        }
    }

    /// Lets writes to these zones run freely.
    pub fn open(&mut self, side: Side, zones: Range<usize>, writer: Tag) {
        self.remote.iter_mut().for_each(Remote::turns_stale);
        zones.clone().for_each(|zone| self.forget_stale(side, zone));
        self.halves[side].iter_mut().for_each(|half| half.open(zones.clone(), writer));
        self.forget_stale_where_exposed(side);
        self.blame_edges(side, Some(writer));
    }

    /// For one instruction whose words are known, so that the others stay stale.
    pub fn open_for_step(&mut self, side: Side, zone: usize, words: Range<usize>, writer: Tag) {
        self.halves[side].iter_mut().for_each(|half| half.open(zone..zone + 1, writer));
        self.overwrite(side, words, writer);
        self.blame_edges(side, Some(writer));
    }

    /// Opens both sides. The next `settle` cannot tell which was written last, and forgets all tags.
    pub fn give_up_order(&mut self, writer: Tag) {
        Side::BOTH.into_iter().for_each(|side| self.open(side, self.all_zones(side), writer));
    }

    /// Lets reads of these zones run freely until the next `rearm`.
    pub fn relax(&mut self, side: Side, zones: Range<usize>) {
        let all = self.halves[side].iter_mut().flat_map(|half| &mut half.zones);
        all.take(zones.end).skip(zones.start).for_each(|zone| zone.is_relaxed = true);
    }

    pub fn rearm(&mut self) {
        self.steps.refill();
        self.halves
            .0
            .iter_mut()
            .flatten()
            .flat_map(|half| &mut half.zones)
            .for_each(|zone| zone.is_relaxed = false);
    }

    /// Whether one instruction should run alone in this zone, to keep track of its stale words.
    pub fn takes_step(&mut self, side: Side, zone: usize, writes: bool, of_process: &mut Steps) -> bool {
        let is_worth_it = self.half(side).is_some_and(|half| {
            half.zones[zone].has_stale
                && !half.zones[zone].is_relaxed
                && half.pages.zone_bytes <= MAX_STEPPED_ZONE_BYTES
        });
        is_worth_it && self.steps.0[usize::from(writes)].spend(&mut of_process.0[usize::from(writes)])
    }

    /// Adds or takes a hold on the zones. What changes in them meanwhile is seen only if they are open too.
    pub fn count_hold(&mut self, side: Side, zones: Range<usize>, rights: Rights, change: i32) {
        for zone in self.halves[side].iter_mut().flat_map(|half| &mut half.zones[zones.clone()]) {
            let count = if rights == Rights::Write { &mut zone.holds } else { &mut zone.readers };
            *count = count.saturating_add_signed(change);
        }
    }

    /// Returns how often the side in use has changed since the last event.
    pub fn count_turn(&mut self, moment: u64) -> u32 {
        self.turns = (moment, if self.turns.0 == moment { self.turns.1 + 1 } else { 1 });
        self.turns.1
    }

    pub fn blame_edges(&mut self, side: Side, writer: Option<Tag>) {
        self.halves[side].iter_mut().for_each(|half| half.blame_edges(writer));
    }

    /// These held words have changed in a way that is accounted for.
    pub fn accept(&mut self, side: Side, words: &Range<usize>) {
        let Some(half) = &mut self.halves[side] else { return };
        for zone in half.zones_over(words) {
            let own = half.words_of(zone);
            if half.zones[zone].writer.is_some() {
                half.accept(own.start.max(words.start)..own.end.min(words.end));
            }
        }
    }
}
