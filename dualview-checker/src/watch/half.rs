//! One side of a watched view: its zones, their protection, and their contents before they were opened.

use super::Tag;
use crate::guard::{Memory, Pages, Rights, Zeroed};
use std::ops::Range;

#[derive(Clone, Copy, Default)]
pub struct Zone {
    /// How many calls or copies need it open.
    pub holds: u32,
    /// How many need it only readable.
    pub readers: u32,
    /// While it is open for writing: what a changed word becomes.
    pub writer: Option<Tag>,
    pub has_stale: bool,
    /// It is open for reading, although it has stale words.
    pub is_relaxed: bool,
    /// Its stale words are known to differ from the other side's.
    pub is_compared: bool,
}

impl Zone {
    /// It may change at any time without a fault.
    pub fn is_exposed(&self) -> bool {
        self.writer.is_some() && self.holds > 0
    }
}

pub struct Half {
    pub memory: Memory,
    pub pages: Pages,
    /// The first and the last are the parts of shared pages, which are held for good.
    pub zones: Vec<Zone>,
    /// The contents of each zone that has a writer, as last seen.
    pub twin: Zeroed<u32>,
    unknown_writer: Tag,
    /// In words from the start of the data.
    protected: Range<usize>,
}

impl Half {
    pub fn new(memory: Memory, unknown_writer: Tag) -> Option<Self> {
        let word = |address: usize| ((address - memory.start) / 4).min(memory.words().len());
        let (pages, twin) = (Pages::new(memory.pages())?, Zeroed::new(memory.words().len())?);
        let (zones, protected) =
            (vec![Zone::default(); pages.zones() + 2], word(memory.pages().start)..word(memory.pages().end));
        let mut half = Self { memory, pages, zones, twin, unknown_writer, protected };
        for edge in half.edges() {
            half.zones[edge].holds = 1;
            half.open(edge..edge + 1, unknown_writer);
        }
        Some(half)
    }

    /// Those that hold data.
    pub fn edges(&self) -> impl Iterator<Item = usize> + use<> {
        let last = self.zones.len() - 1;
        let edges = [0, last].map(|edge| (!self.words_of(edge).is_empty()).then_some(edge));
        edges.into_iter().flatten()
    }

    pub fn words_of(&self, zone: usize) -> Range<usize> {
        let start = |zone: usize| match zone {
            0 => 0,
            _ if zone == self.zones.len() => self.twin.len(),
            _ => (self.protected.start + (zone - 1) * self.pages.zone_bytes / 4).min(self.protected.end),
        };
        start(zone)..start(zone + 1)
    }

    /// The zone of an address on the protected pages. It may lie past the data.
    pub fn zone_at(&self, address: usize) -> usize {
        1 + (address - self.memory.pages().start) / self.pages.zone_bytes
    }

    pub fn zones_over(&self, words: &Range<usize>) -> Range<usize> {
        let zone = |word: usize| match word {
            _ if word < self.protected.start => 0,
            _ if word >= self.protected.end => self.zones.len() - 1,
            _ => self.zone_at(self.memory.start + 4 * word),
        };
        if words.is_empty() { 0..0 } else { zone(words.start)..zone(words.end - 1) + 1 }
    }

    /// The words that these addresses touch.
    pub fn words_at(&self, bytes: &Range<usize>) -> Range<usize> {
        let offset = |address: usize| address.saturating_sub(self.memory.start).min(4 * self.twin.len());
        offset(bytes.start) / 4..offset(bytes.end).div_ceil(4)
    }

    /// The zones to open for a write to this one. A writer that sweeps the view gets as many again as it
    /// has passed, short of any with stale words.
    pub fn run_ahead(&self, zone: usize, writer: Tag) -> Range<usize> {
        let passed = self.zones[1..zone].iter().rev().take_while(|it| it.writer == Some(writer)).count();
        let ahead = self.zones[zone + 1..self.zones.len() - 1].iter().take(passed);
        zone..zone + 1 + ahead.take_while(|it| !it.has_stale).count()
    }

    /// From now on, a change in these zones is this writer's.
    pub fn open(&mut self, zones: Range<usize>, writer: Tag) {
        // Another thread may write as soon as it can, so the old contents are taken before that.
        self.allow(&zones, Rights::Read);
        for zone in zones.clone() {
            if self.zones[zone].writer.is_none() {
                self.zones[zone].writer = Some(writer);
                self.accept(self.words_of(zone));
            }
        }
        self.allow(&zones, Rights::Write);
    }

    fn allow(&mut self, zones: &Range<usize>, rights: Rights) {
        self.pages.set(|it, now| if zones.contains(&(it + 1)) { now.max(rights) } else { now });
    }

    /// No fault tells who writes the edges. It is taken to be whoever writes the rest.
    pub fn blame_edges(&mut self, writer: Option<Tag>) {
        self.edges().for_each(|edge| self.zones[edge].writer = writer.or(Some(self.unknown_writer)));
    }

    /// Takes the contents as they are. The words must be readable.
    pub fn accept(&mut self, words: Range<usize>) {
        self.twin[words.clone()].copy_from_slice(&self.memory.words()[words]);
    }

    /// Until the next `protect`.
    pub fn make_readable(&mut self, words: &Range<usize>) {
        self.allow(&self.zones_over(words), Rights::Read);
    }

    /// It has writes that were not looked at yet, and more come only with a fault.
    pub fn is_active(&self) -> bool {
        self.zones.iter().any(|zone| zone.writer.is_some() && zone.holds == 0)
    }

    pub fn is_exposed(&self) -> bool {
        self.zones.iter().any(Zone::is_exposed)
    }

    pub fn rights(zone: Zone, is_other_active: bool) -> Rights {
        match zone {
            _ if zone.holds > 0 || zone.writer.is_some() => Rights::Write,
            _ if zone.readers > 0 => Rights::Read,
            _ if is_other_active || zone.has_stale && !zone.is_relaxed => Rights::None,
            _ => Rights::Read,
        }
    }

    pub fn protect(&mut self, is_other_active: bool) {
        let zones = &self.zones;
        self.pages.set(|it, _| Self::rights(zones[it + 1], is_other_active));
    }
}
