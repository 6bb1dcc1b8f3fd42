//! Call statistics in ticks.

use kokkoscope_common::clock::Reading;
use kokkoscope_profile::Stats;

#[derive(Clone, Copy)]
pub struct Tally {
    pub calls: u64,
    pub total: u64,
    min: u64,
    max: u64,
    squares: f64,
}

impl Default for Tally {
    fn default() -> Self {
        Self { calls: 0, total: 0, min: u64::MAX, max: 0, squares: 0.0 }
    }
}

impl Tally {
    #[inline(always)]
    pub fn add_call(&mut self, ticks: u64) {
        self.calls += 1;
        self.total += ticks;
        self.min = self.min.min(ticks);
        self.max = self.max.max(ticks);
        // The signed conversion is one instruction.
        let ticks = ticks as i64 as f64;
        self.squares += ticks * ticks;
    }

    pub fn stats(&self, clock: &Reading) -> Stats {
        Stats {
            calls: self.calls,
            total_ns: clock.ns(self.total),
            min_ns: clock.ns(self.min.min(self.max)),
            max_ns: clock.ns(self.max),
            squares: (self.squares * clock.ns_per_tick.powi(2)).round(),
            ranks: None,
        }
    }
}
