//! Estimates for the calls that fall between the windows of sampled timing.
//!
//! Every frame and gap is counted all the time, and each edge of a window notes those counts. A call between
//! two windows is given the mean that the calls of its row had in those two. The uncertainty comes from how
//! much the windows differ.

use crate::call_stats::{CallStats, TickScale};
use crate::row::{Row, ThreadNode, ThreadRow};
use hashbrown::HashMap;
use kokkoscope_profile::{History, Slice, Stats, units::ratio};

/// Student's t for 95%, from two windows on. The last value serves for all larger numbers.
const CONFIDENCE_FACTORS: [f64; 9] = [12.7, 4.3, 3.2, 2.8, 2.6, 2.4, 2.4, 2.3, 2.2];

/// The GPU's operations or idle intervals that one row gives rise to: those that windows saw, and the estimate
/// of the others.
#[derive(Clone, Default)]
pub struct Durations {
    pub seen: CallStats,
    pub unseen: CallStats,
    /// The number and the total length of the durations: in the latest window, and per call of the row in the
    /// last window that had any calls.
    in_window: [u64; 2],
    per_call: [f64; 2],
    /// The sum and the sum of squares of each window's length for a call, which give the variance.
    sum: f64,
    squares: f64,
}

/// How the calls of a frame or gap fall into the windows.
#[derive(Clone)]
struct Calls {
    at_edge: u64,
    in_window: u64,
    /// The calls since the last window that saw any.
    unseen: Slice,
    windows: u32,
    /// The first window holds the set-up, so it stands for other calls only if no later one can.
    was_seen_later: bool,
}

#[derive(Clone, Default)]
pub struct Windows {
    calls: HashMap<ThreadRow, Calls>,
    pub is_closed: bool,
    is_past_the_first: bool,
    closed_at: u64,
}

impl Durations {
    #[inline]
    pub fn add(&mut self, start: u64, end: u64, length: u64, rows: usize) {
        self.seen.add(start, end, length, rows);
        self.in_window = [self.in_window[0] + 1, self.in_window[1] + length];
    }

    /// The number and the total length of all, seen or not.
    pub fn sums(&self) -> [f64; 2] {
        let (seen, unseen) = (self.seen.sum(), self.unseen.sum());
        [(seen.calls + unseen.calls) as f64, (seen.total + unseen.total) as f64]
    }

    /// Adds an estimate that gives each of `calls` this number of operations, with this total length.
    pub fn estimate(&mut self, calls: &Slice, [count, length]: [f64; 2]) {
        let times = |each: f64| (each * calls.calls as f64).round() as u64;
        if times(length) > 0 {
            self.unseen.add_many(calls.from, calls.to, times(count).max(1), times(length));
        }
    }

    /// `weight` scales the estimated part.
    pub fn results(&self, scale: &TickScale, ns_per_unit: f64, weight: f64) -> (Stats, History) {
        let (mut stats, mut history) = self.seen.results(scale, ns_per_unit);
        let unseen = self.unseen.results(scale, ns_per_unit * weight);
        stats.add(&unseen.0);
        history.add(&unseen.1);
        (stats, history)
    }
}

impl Windows {
    /// Closes the window. `counts` has all calls so far.
    pub fn close(&mut self, counts: &[(ThreadRow, Slice)], now: u64) {
        self.count(counts, |calls, new| calls.in_window = new.calls);
        (self.is_closed, self.closed_at) = (true, now);
    }

    /// Opens the next window, and estimates the calls before the closed one, of which no more records will
    /// come. `is_cut_short` says that some of its records are missing.
    pub fn open<'a>(
        &mut self,
        counts: &[(ThreadRow, Slice)],
        all: impl Iterator<Item = (ThreadRow, &'a mut Durations)>,
        is_cut_short: bool,
    ) {
        for (thread_row, durations) in all {
            let in_window = std::mem::take(&mut durations.in_window);
            let Some(calls) = self.calls.get(&thread_row).filter(|calls| calls.in_window > 0) else {
                continue;
            };
            let now = in_window.map(|sum| sum as f64 / calls.in_window as f64);
            let now = if is_cut_short && now[0] < durations.per_call[0] { durations.per_call } else { now };
            let before = if calls.was_seen_later { durations.per_call } else { now };
            durations.estimate(&calls.unseen, [0, 1].map(|at| (before[at] + now[at]) / 2.0));
            (durations.per_call, durations.sum, durations.squares) =
                (now, durations.sum + now[1], durations.squares + now[1] * now[1]);
        }
        for calls in self.calls.values_mut().filter(|calls| calls.in_window > 0) {
            (calls.in_window, calls.unseen, calls.windows) = (0, Slice::EMPTY, calls.windows + 1);
            calls.was_seen_later = self.is_past_the_first;
        }
        let since = self.closed_at;
        self.count(counts, |calls, new| calls.unseen.add(&Slice { from: new.from.max(since), ..new }));
        (self.is_closed, self.is_past_the_first) = (false, true);
    }

    fn count(&mut self, counts: &[(ThreadRow, Slice)], add: impl Fn(&mut Calls, Slice)) {
        for &(thread_row, all) in counts.iter().filter(|(_, all)| all.calls > 0) {
            let unknown =
                Calls { at_edge: 0, in_window: 0, unseen: Slice::EMPTY, windows: 0, was_seen_later: false };
            let calls = self.calls.entry(thread_row).or_insert(unknown);
            if let new @ 1.. = all.calls.saturating_sub(std::mem::replace(&mut calls.at_edge, all.calls)) {
                add(calls, Slice { calls: new, ..all });
            }
        }
    }

    /// Estimates the calls after the last window. `open` must come first.
    pub fn finish<'a>(&self, all: impl Iterator<Item = (ThreadRow, &'a mut Durations)>) {
        for (thread_row, durations) in all {
            if let Some(calls) = self.calls.get(&thread_row) {
                durations.estimate(&calls.unseen, durations.per_call);
            }
        }
    }

    /// Half the 95% confidence interval of the estimated part. With fewer than two windows, all of that part is
    /// uncertain.
    pub fn uncertainty(&self, thread_row: ThreadRow, durations: &Durations) -> u64 {
        let (windows, unseen) =
            (self.calls.get(&thread_row).map_or(0, |calls| calls.windows), durations.unseen.sum().total);
        let Some(&factor) = CONFIDENCE_FACTORS.iter().take(windows.saturating_sub(1) as usize).next_back()
        else {
            return unseen;
        };
        let (count, mean) = (f64::from(windows), durations.sum / f64::from(windows));
        let variance = (durations.squares - durations.sum * mean).max(0.0) / (count - 1.0);
        (unseen as f64 * factor * ratio((variance / count).sqrt(), mean)) as u64
    }

    /// All calls of the row, or 0 if no window saw it.
    pub fn calls_if_seen(&self, thread_row: ThreadRow) -> u64 {
        self.calls.get(&thread_row).filter(|calls| calls.windows > 0).map_or(0, |calls| calls.at_edge)
    }

    /// The frames that no window saw, and their calls.
    pub fn never_seen(&self) -> impl Iterator<Item = (ThreadNode, Slice)> {
        self.calls.iter().filter(|(_, calls)| calls.windows == 0).filter_map(|(thread_row, calls)| {
            match thread_row.row {
                Row::Frame(node) => Some((ThreadNode { thread: thread_row.thread, node }, calls.unseen)),
                Row::Gap(_) => None,
            }
        })
    }
}
