//! An amount of memory over time, in bounded room.

/// The size in slots of time, which double in length whenever there are too many.
#[derive(Default)]
pub struct LevelHistory<const MOST_SLOTS: usize> {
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

impl<const MOST_SLOTS: usize> LevelHistory<MOST_SLOTS> {
    #[inline]
    pub fn record(&mut self, now: u64, bytes: u64) {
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
        while self.slots.len() > MOST_SLOTS {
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

    pub fn steps(&self) -> Vec<(u64, u64)> {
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
