//! The peak of each memory space, what made it up, and the size over time.

use crate::tree::Site;
use hashbrown::HashMap;
use kokkoscope_common::{Allocation, text::decode};
use kokkoscope_memory::{Ledger, Live};
use std::num::NonZeroU64;

const MAX_HISTORY_STEPS: usize = 512;

#[derive(Clone, Copy)]
struct Origin {
    site: Site,
    /// Counts the allocations of all spaces, from 1.
    serial: NonZeroU64,
}

#[derive(Default)]
pub struct Memory {
    ledger: Ledger<Origin, Peak>,
    last_serial: u64,
}

/// The allocations at a peak are those no younger than it that are still alive, and those in
/// `freed_since`. So a new peak costs nothing.
#[derive(Default)]
struct Peak {
    serial: u64,
    at: u64,
    freed_since: Vec<(Site, u64)>,
    history: History,
}

pub struct SpaceSnapshot {
    pub name: String,
    pub peak_bytes: u64,
    pub peak_at: u64,
    /// How many allocations of each site and size were alive at the peak.
    pub alive: HashMap<(Site, u64), u64>,
    /// (ticks, bytes)
    pub history: Vec<(u64, u64)>,
}

impl Memory {
    /// `now` is in ticks since the start. `site_in` is told the position of the space.
    #[inline(always)]
    pub fn allocate(&mut self, event: Allocation<'_>, now: u64, site_in: impl FnOnce(usize) -> Site) {
        let (space, serial) =
            (self.ledger.space(event.space), NonZeroU64::MIN.saturating_add(self.last_serial));
        self.last_serial = serial.get();
        let (peak_before, origin) = (space.peak_bytes(), Origin { site: site_in(space.position), serial });
        space
            .allocate(event.address, event.bytes, origin)
            .inspect(|replaced| space.note.note_freed(replaced));
        if space.peak_bytes() > peak_before {
            (space.note.serial, space.note.at) = (self.last_serial, now);
            space.note.freed_since.clear();
        }
        space.note.history.record(now, space.bytes());
    }

    #[inline(always)]
    pub fn deallocate(&mut self, event: Allocation<'_>, now: u64) {
        let space = self.ledger.space(event.space);
        if let Some(freed) = space.free(event.address) {
            space.note.note_freed(&freed);
            space.note.history.record(now, space.bytes());
        }
    }

    /// By position.
    pub fn snapshot(&self) -> Vec<SpaceSnapshot> {
        let spaces = self.ledger.spaces().iter().map(|space| {
            let (peak, mut alive) = (&space.note, HashMap::new());
            let survivors = space.live().filter(|(_, live)| live.note.serial.get() <= peak.serial);
            let all = survivors
                .map(|(_, live)| (live.note.site, live.bytes))
                .chain(peak.freed_since.iter().copied());
            all.for_each(|key| *alive.entry(key).or_default() += 1);
            let (name, history) = (decode(&space.name).into(), peak.history.steps());
            SpaceSnapshot { name, peak_bytes: space.peak_bytes(), peak_at: peak.at, alive, history }
        });
        spaces.collect()
    }
}

impl Peak {
    #[inline]
    fn note_freed(&mut self, freed: &Live<Origin>) {
        if freed.note.serial.get() <= self.serial {
            self.freed_since.push((freed.note.site, freed.bytes));
        }
    }
}

/// The size in slots of time, which double in length whenever there are too many.
#[derive(Default)]
struct History {
    /// Only slots with an event.
    slots: Vec<Slot>,
    slot_bits: u32,
}

#[derive(Clone, Copy)]
struct Slot {
    number: u64,
    most: u64,
    last: u64,
}

impl History {
    #[inline]
    fn record(&mut self, now: u64, bytes: u64) {
        let number = now >> self.slot_bits;
        match self.slots.last_mut() {
            // Threads read the clock before they take their turn, so time can step back.
            Some(slot) if number <= slot.number => (slot.most, slot.last) = (slot.most.max(bytes), bytes),
            _ => self.open_slot(number, bytes),
        }
    }

    #[cold]
    fn open_slot(&mut self, number: u64, bytes: u64) {
        let before = self.slots.last().map_or(0, |slot| slot.last);
        self.slots.push(Slot { number, most: before.max(bytes), last: bytes });
        while self.slots.len() > MAX_HISTORY_STEPS / 2 {
            self.slot_bits += 1;
            self.slots.iter_mut().for_each(|slot| slot.number >>= 1);
            self.slots.dedup_by(|later, earlier| {
                let same = later.number == earlier.number;
                if same {
                    (earlier.most, earlier.last) = (earlier.most.max(later.most), later.last);
                }
                same
            });
        }
    }

    fn steps(&self) -> Vec<(u64, u64)> {
        let mut steps: Vec<(u64, u64)> = Vec::new();
        for slot in &self.slots {
            let start = slot.number << self.slot_bits;
            steps.pop_if(|step| step.0 == start);
            steps.extend([(start, slot.most), (start + (1 << self.slot_bits), slot.last)]);
        }
        steps.dedup_by_key(|step| step.1);
        steps
    }
}
