//! How long one GPU had any work: the union of intervals that arrive roughly in order.

use std::collections::BTreeMap;

/// Only this many intervals are kept. Work that is reported later still is taken to overlap the dropped ones.
const KEPT_INTERVALS: usize = 1 << 15;

#[derive(Default)]
pub struct BusyTime {
    /// The end of each interval, by its start. No two touch.
    recent: BTreeMap<u64, u64>,
    forgotten_until: u64,
    total_ns: u64,
}

impl BusyTime {
    pub fn add(&mut self, start: u64, mut end: u64) {
        let mut start = start.max(self.forgotten_until);
        if start >= end {
            return;
        }
        while let Some((&other_start, &other_end)) = self.recent.range(..=end).next_back()
            && other_end >= start
        {
            self.recent.remove(&other_start);
            self.total_ns -= other_end - other_start;
            (start, end) = (start.min(other_start), end.max(other_end));
        }
        self.recent.insert(start, end);
        self.total_ns += end - start;
        if self.recent.len() > KEPT_INTERVALS {
            self.forgotten_until = self.recent.pop_first().map_or(0, |(_, end)| end);
        }
    }

    pub fn total_ns(&self) -> u64 {
        self.total_ns
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlapping_and_late_intervals_count_once() {
        let mut busy = BusyTime::default();
        for (start, end) in [(10, 20), (40, 50), (15, 45), (0, 5), (12, 13), (60, 60)] {
            busy.add(start, end);
        }
        assert_eq!(busy.total_ns(), 45);
    }

    #[test]
    fn a_long_run_is_exact_in_bounded_memory() {
        let mut busy = BusyTime::default();
        for step in 0..100_000 {
            busy.add(10 * step, 10 * step + 3);
        }
        assert_eq!((busy.total_ns(), busy.recent.len()), (300_000, KEPT_INTERVALS));
    }
}
