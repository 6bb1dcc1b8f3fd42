//! Nanoseconds since the tool's start, at the price of a cycle counter.
//!
//! Times are written as the run goes, so they cannot be converted at its end. Each thread reads
//! the system's clock now and then, and counts cycles from there. Threads agree to within some
//! tens of nanoseconds, however long the run.

use kokkoscope_common::clock::{Clock, ticks};

/// How far a reading is carried forward: about 100 µs.
const MAX_TICKS: u64 = 1 << 18;
const FRACTION_BITS: u32 = 24;

/// A thread's clock. No two of its times are equal, so that slices nest in one way only.
pub struct ThreadClock {
    clock: Clock,
    read_ticks: u64,
    read_ns: u64,
    ns_per_tick: u64,
    valid_ticks: u64,
    last_ns: u64,
}

impl ThreadClock {
    pub fn new(clock: Clock) -> Self {
        Self { clock, read_ticks: 0, read_ns: 0, ns_per_tick: 0, valid_ticks: 0, last_ns: 0 }
    }

    #[inline(always)]
    pub fn now_ns(&mut self) -> u64 {
        let since = ticks().wrapping_sub(self.read_ticks);
        let ns = if since < self.valid_ticks {
            self.read_ns + ((since * self.ns_per_tick) >> FRACTION_BITS)
        } else {
            self.read()
        };
        self.last_ns = ns.max(self.last_ns + 1);
        self.last_ns
    }

    #[cold]
    fn read(&mut self) -> u64 {
        let reading = self.clock.read();
        (self.read_ticks, self.read_ns) = (reading.ticks, reading.elapsed_ns);
        self.ns_per_tick = (reading.ns_per_tick * f64::from(1 << FRACTION_BITS)) as u64;
        // A rate is trusted for no longer than it was measured.
        self.valid_ticks = reading.ticks.saturating_sub(self.clock.start_ticks).min(MAX_TICKS);
        self.read_ns
    }
}
