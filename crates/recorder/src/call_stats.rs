//! The statistics and the history of one row's calls, in clock ticks.
//!
//! The history is a list of slices, and a call only updates the latest. When the list is full, neighbours are
//! joined and later slices get wider, so memory does not grow with the run.

use kokkoscope_common::clock::Reading;
use kokkoscope_common::runtime::table_limit;
use kokkoscope_profile::{History, Slice, Stats};

/// The rows of a thread share this many slices, so a tree of many rows has coarser histories.
const SLICES_OF_A_THREAD: usize = 1 << 17;
/// The width of the first slices, about 0.1 ms.
const LEAST_WIDTH: u64 = 1 << 18;

/// The fields that each call uses come first, so that they share a cache line.
#[derive(Clone)]
#[repr(C)]
pub struct CallStats {
    /// A call that ends from this time on starts a new slice.
    until: u64,
    squares: f64,
    latest: Slice,
    width: u64,
    earlier: History,
}

impl Default for CallStats {
    fn default() -> Self {
        Self { until: 0, latest: Slice::EMPTY, squares: 0.0, width: LEAST_WIDTH, earlier: History::default() }
    }
}

/// Turns the ticks of a run into the nanoseconds of its profile.
pub struct TickScale {
    pub reading: Reading,
    pub start_ticks: u64,
}

impl TickScale {
    pub fn since_start(&self, ticks: u64) -> u64 {
        self.reading.ns(ticks.saturating_sub(self.start_ticks))
    }
}

impl CallStats {
    /// Puts all calls after the first into one slice.
    pub fn without_history() -> Self {
        Self { width: u64::MAX, ..Self::default() }
    }

    /// `rows` is the number of rows that share the thread's slices.
    #[inline(always)]
    pub fn add_call(&mut self, start: u64, end: u64, rows: usize) {
        self.add(start, end, end.saturating_sub(start), rows);
    }

    /// Adds a call whose length is not `end - start`, such as a kernel's time on the GPU.
    #[inline(always)]
    pub fn add(&mut self, start: u64, end: u64, length: u64, rows: usize) {
        self.slice(start, end, rows);
        self.add_to_slice(end, length);
    }

    #[inline(always)]
    pub fn needs_new_slice(&self, end: u64) -> bool {
        end >= self.until
    }

    /// Adds a call for which `needs_new_slice` is false.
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

    /// Adds calls of equal length that are spread over an interval.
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

    /// Returns the slice for a call that ends at `end`, and starts a new one if that is due.
    #[inline(always)]
    pub fn slice(&mut self, start: u64, end: u64, rows: usize) -> &mut Slice {
        if self.needs_new_slice(end) {
            self.start_slice(start, rows);
        }
        self.latest.to = end;
        &mut self.latest
    }

    /// Adds bytes to the call that was added last.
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

    /// Converts calls whose lengths are in ticks.
    pub fn in_ns(&self, scale: &TickScale) -> (Stats, History) {
        self.results(scale, scale.reading.ns_per_tick)
    }

    /// Converts calls whose lengths are in any unit. Their starts and ends are always in ticks.
    pub fn results(&self, scale: &TickScale, ns_per_unit: f64) -> (Stats, History) {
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
