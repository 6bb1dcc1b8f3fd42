//! An amount of memory over time, in bounded room.

/// The size in slots of time, which double in length whenever there are too many.
#[derive(Default)]
pub struct BoundedSizeHistory<const MOST_SLOTS: usize> {
    /// Only the slots that had an event are kept.
    slots: Vec<Slot>,
    slot_bits: u32,
}

/// A slot knows when its largest size began and ended, so that a peak does not spread over all of it.
#[derive(Clone, Copy)]
struct Slot {
    number: u64,
    most: u64,
    from: u64,
    /// When the size fell from `most`. This is valid only once `last` is below `most`.
    until: u64,
    /// The largest sizes before `from` and after `until`.
    before: u64,
    after: u64,
    last: u64,
}

impl Slot {
    #[inline(always)]
    fn record(&mut self, now: u64, bytes: u64) {
        if bytes > self.most {
            (self.before, self.most, self.from) = (self.most, bytes, now.max(self.from));
        } else if self.last == self.most {
            (self.until, self.after) = (now.max(self.from + 1), bytes);
        } else {
            self.after = self.after.max(bytes);
        }
        self.last = bytes;
    }

    fn append(&mut self, later: &Self) {
        if later.most > self.most {
            *self = Self { before: self.most.max(later.before), ..*later };
        } else if later.most == self.most {
            *self = Self { before: self.before, from: self.from, ..*later };
        } else {
            (self.after, self.last) = (self.after.max(later.most), later.last);
        }
    }
}

impl<const MOST_SLOTS: usize> BoundedSizeHistory<MOST_SLOTS> {
    #[inline]
    pub fn record(&mut self, now: u64, bytes: u64) {
        match self.slots.last_mut() {
            // Threads read the clock before they take their turn, so time can step back.
            Some(slot) if now >> self.slot_bits <= slot.number => slot.record(now, bytes),
            _ => self.open_slot(now, bytes),
        }
    }

    #[cold]
    fn open_slot(&mut self, now: u64, bytes: u64) {
        let (number, size) = (now >> self.slot_bits, self.slots.last().map_or(0, |slot| slot.last));
        let from = number << self.slot_bits;
        let mut slot = Slot { number, most: size, from, until: from, before: size, after: size, last: size };
        slot.record(now, bytes);
        self.slots.push(slot);
        while self.slots.len() > MOST_SLOTS {
            self.slot_bits += 1;
            for slot in &mut self.slots {
                slot.number >>= 1;
            }
            self.slots.dedup_by(|later, earlier| {
                let same = later.number == earlier.number;
                if same {
                    earlier.append(later);
                }
                same
            });
        }
    }

    pub fn steps(&self) -> Vec<(u64, u64)> {
        let mut steps: Vec<(u64, u64)> = Vec::new();
        for slot in &self.slots {
            let start = slot.number << self.slot_bits;
            let fall = (slot.last < slot.most).then_some((slot.until, slot.after));
            let end = (start + (1 << self.slot_bits), slot.last);
            for (time, bytes) in
                [(start, slot.before), (slot.from, slot.most)].into_iter().chain(fall).chain([end])
            {
                steps.pop_if(|step| step.0 == time);
                steps.push((time, bytes));
            }
        }
        steps.dedup_by_key(|step| step.1);
        steps
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use kokkoscope_profile::size_at;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() })]

        #[test]
        fn steps_are_never_too_low_and_a_single_peak_has_its_own_time(
            changes in prop::collection::vec((1..50_u64, 0..9_u64), 2..200),
            peak: prop::sample::Index,
        ) {
            let (mut history, mut sizes, mut now) = (BoundedSizeHistory::<8>::default(), Vec::new(), 0);
            for (at, &(wait, bytes)) in changes.iter().enumerate() {
                now += wait;
                sizes.push((now, if at == peak.index(changes.len()) { 100 } else { bytes }));
                history.record(now, sizes[at].1);
            }
            let steps = history.steps();
            for time in 0..now + 2 {
                let (shown, real) = (size_at(&steps, time), size_at(&sizes, time));
                // A size lasts for at least one tick.
                let is_at_peak = real == 100 || size_at(&sizes, time.saturating_sub(1)) == 100;
                prop_assert!(shown >= real && (shown < 100 || is_at_peak), "at {}", time);
            }
        }
    }
}
