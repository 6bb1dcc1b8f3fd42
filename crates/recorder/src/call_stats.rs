//! A row's calls in ticks: their statistics, and when they happened.

use kokkoscope_common::clock::Reading;
use kokkoscope_common::runtime::table_limit;
use kokkoscope_profile::{History, Slice, Stats};

/// The rows of a thread share this many slices, so a tree of many rows has coarser histories.
const SLICES_OF_A_THREAD: usize = 1 << 17;
/// About 0.1 ms.
const LEAST_WIDTH: u64 = 1 << 18;

#[derive(Clone)]
#[repr(C)]
pub struct Tally {
    /// A call that ends from this time on starts a new slice.
    until: u64,
    squares: f64,
    latest: Slice,
    width: u64,
    earlier: History,
}

impl Default for Tally {
    fn default() -> Self {
        Self { until: 0, latest: Slice::EMPTY, squares: 0.0, width: LEAST_WIDTH, earlier: History::default() }
    }
}

/// Turns the ticks of a run into the nanoseconds of its profile.
pub struct Scale {
    pub reading: Reading,
    pub start_ticks: u64,
}

impl Scale {
    pub fn since_start(&self, ticks: u64) -> u64 {
        self.reading.ns(ticks.saturating_sub(self.start_ticks))
    }
}

impl Tally {
    /// All its calls after the first share one slice.
    pub fn without_history() -> Self {
        Self { width: u64::MAX, ..Self::default() }
    }

    /// `rows` is how many share the room for slices.
    #[inline(always)]
    pub fn add_call(&mut self, start: u64, end: u64, rows: usize) {
        self.add(start, end, end.saturating_sub(start), rows);
    }

    /// A call whose length is measured in another way.
    #[inline(always)]
    pub fn add(&mut self, start: u64, end: u64, length: u64, rows: usize) {
        self.slice(start, end, rows);
        self.add_to_slice(end, length);
    }

    #[inline(always)]
    pub fn needs_new_slice(&self, end: u64) -> bool {
        end >= self.until
    }

    /// A call that needs no new slice.
    #[inline(always)]
    pub fn add_to_slice(&mut self, end: u64, length: u64) {
        let slice = &mut self.latest;
        slice.to = end;
        (slice.calls, slice.total) = (slice.calls + 1, slice.total + length);
        // A new extreme is rare, so a branch costs less than a store each time.
        if length < slice.min {
            slice.min = length;
        }
        if length > slice.max {
            slice.max = length;
        }
        // The signed conversion is one instruction.
        let length = length as i64 as f64;
        self.squares += length * length;
    }

    /// Calls of equal length, spread over a time.
    pub fn add_many(&mut self, from: u64, to: u64, calls: u64, total: u64) {
        self.slice(from, to, 1).add(&Slice {
            from,
            to,
            calls,
            total,
            min: total / calls,
            max: total / calls,
            bytes: 0,
        });
        self.squares += (total as f64).powi(2) / calls as f64;
    }

    /// The slice that this time belongs to.
    #[inline(always)]
    pub fn slice(&mut self, start: u64, end: u64, rows: usize) -> &mut Slice {
        if self.needs_new_slice(end) {
            self.start_slice(start, rows);
        }
        self.latest.to = end;
        &mut self.latest
    }

    /// Bytes of the call that was added last.
    #[inline(always)]
    pub fn add_bytes(&mut self, bytes: u64) {
        self.latest.bytes = self.latest.bytes.saturating_add(bytes);
    }

    #[cold]
    #[inline(never)]
    fn start_slice(&mut self, start: u64, rows: usize) {
        if self.is_used() {
            let most = (table_limit(SLICES_OF_A_THREAD) / rows.max(1)).clamp(8, History::MOST);
            self.earlier.0.push(self.latest);
            if self.earlier.0.len() >= most {
                self.width = self.width.max(self.earlier.thin(most / 2));
            }
            self.until = start.saturating_add(self.width);
        }
        self.latest = Slice { from: start, ..Slice::EMPTY };
    }

    pub fn is_used(&self) -> bool {
        self.latest != Slice::EMPTY
    }

    pub fn sum(&self) -> Slice {
        let mut sum = self.earlier.sum();
        sum.add(&self.latest);
        sum
    }

    /// With lengths in ticks.
    pub fn timed(&self, scale: &Scale) -> (Stats, History) {
        self.results(scale, scale.reading.ns_per_tick)
    }

    pub fn results(&self, scale: &Scale, ns_per_unit: f64) -> (Stats, History) {
        let ns = |length: u64| (length as f64 * ns_per_unit) as u64;
        let convert = |it: &Slice| {
            let (from, to) = (scale.since_start(it.from.min(it.to)), scale.since_start(it.to.max(it.from)));
            Slice { from, to, total: ns(it.total), min: ns(it.min.min(it.max)), max: ns(it.max), ..*it }
        };
        let Slice { calls, total, min, max, .. } = convert(&self.sum());
        let squares = (self.squares * ns_per_unit.powi(2)).round();
        let slices = self.earlier.0.iter().chain([&self.latest]).filter(|_| self.is_used());
        (
            Stats { calls, total_ns: total, min_ns: min, max_ns: max, squares, ranks: None },
            History(slices.map(convert).collect()),
        )
    }
}
