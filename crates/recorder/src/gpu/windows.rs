//! Estimates for the calls that fall between the windows of sampled timing.
//!
//! Every frame and gap is counted all the time. A call between two windows is given the mean that
//! the calls of its frame had in them.

use crate::call_stats::{Scale, Tally};
use crate::row::{Place, Site, Spot};
use hashbrown::HashMap;
use kokkoscope_profile::{History, Slice, Stats, units::ratio};

/// Student's t for 95%, from two windows on. With more than it lists, it is near the last.
const CONFIDENCE_FACTORS: [f64; 9] = [12.7, 4.3, 3.2, 2.8, 2.6, 2.4, 2.4, 2.3, 2.2];

/// Lengths of time that a frame or gap gives rise to.
#[derive(Clone, Default)]
pub struct Series {
    pub seen: Tally,
    pub unseen: Tally,
    /// How many there were and their sum: in the latest window, and for each call in the last that had any.
    in_window: [u64; 2],
    for_each_call: [f64; 2],
    /// Of each window's sum for a call.
    sum: f64,
    squares: f64,
}

/// The calls of a frame or gap.
#[derive(Clone)]
struct Calls {
    at_edge: u64,
    in_window: u64,
    /// Those since the last window that saw any.
    unseen: Slice,
    windows: u32,
    /// The first window holds the set-up, so it stands for other calls only if no later one can.
    was_seen_later: bool,
}

#[derive(Clone, Default)]
pub struct Windows {
    calls: HashMap<Spot, Calls>,
    pub is_closed: bool,
    is_past_the_first: bool,
    closed_at: u64,
}

impl Series {
    #[inline]
    pub fn add(&mut self, start: u64, end: u64, length: u64, rows: usize) {
        self.seen.add(start, end, length, rows);
        self.in_window = [self.in_window[0] + 1, self.in_window[1] + length];
    }

    /// How many there are, seen or not, and their sum.
    pub fn sums(&self) -> [f64; 2] {
        let (seen, unseen) = (self.seen.sum(), self.unseen.sum());
        [(seen.calls + unseen.calls) as f64, (seen.total + unseen.total) as f64]
    }

    /// Gives each of these calls that many, with that sum.
    pub fn estimate(&mut self, calls: &Slice, [count, length]: [f64; 2]) {
        let times = |each: f64| (each * calls.calls as f64).round() as u64;
        if times(length) > 0 {
            self.unseen.add_many(calls.from, calls.to, times(count).max(1), times(length));
        }
    }

    /// `weight` scales the estimated part.
    pub fn results(&self, scale: &Scale, ns_per_unit: f64, weight: f64) -> (Stats, History) {
        let (mut stats, mut history) = self.seen.results(scale, ns_per_unit);
        let unseen = self.unseen.results(scale, ns_per_unit * weight);
        stats.add(&unseen.0);
        history.add(&unseen.1);
        (stats, history)
    }
}

impl Windows {
    /// `counts` has all calls so far.
    pub fn close(&mut self, counts: &[(Spot, Slice)], now: u64) {
        self.count(counts, |calls, new| calls.in_window = new.calls);
        (self.is_closed, self.closed_at) = (true, now);
    }

    /// No more records of the closed window will come. If it `is_cut_short`, some are missing.
    pub fn open<'a>(
        &mut self,
        counts: &[(Spot, Slice)],
        all: impl Iterator<Item = (Spot, &'a mut Series)>,
        is_cut_short: bool,
    ) {
        for (spot, series) in all {
            let in_window = std::mem::take(&mut series.in_window);
            let Some(calls) = self.calls.get(&spot).filter(|calls| calls.in_window > 0) else { continue };
            let now = in_window.map(|sum| sum as f64 / calls.in_window as f64);
            let now =
                if is_cut_short && now[0] < series.for_each_call[0] { series.for_each_call } else { now };
            let before = if calls.was_seen_later { series.for_each_call } else { now };
            series.estimate(&calls.unseen, [0, 1].map(|at| (before[at] + now[at]) / 2.0));
            (series.for_each_call, series.sum, series.squares) =
                (now, series.sum + now[1], series.squares + now[1] * now[1]);
        }
        for calls in self.calls.values_mut().filter(|calls| calls.in_window > 0) {
            (calls.in_window, calls.unseen, calls.windows) = (0, Slice::EMPTY, calls.windows + 1);
            calls.was_seen_later = self.is_past_the_first;
        }
        let since = self.closed_at;
        self.count(counts, |calls, new| calls.unseen.add(&Slice { from: new.from.max(since), ..new }));
        (self.is_closed, self.is_past_the_first) = (false, true);
    }

    fn count(&mut self, counts: &[(Spot, Slice)], add: impl Fn(&mut Calls, Slice)) {
        for &(spot, all) in counts.iter().filter(|(_, all)| all.calls > 0) {
            let unknown =
                Calls { at_edge: 0, in_window: 0, unseen: Slice::EMPTY, windows: 0, was_seen_later: false };
            let calls = self.calls.entry(spot).or_insert(unknown);
            if let new @ 1.. = all.calls.saturating_sub(std::mem::replace(&mut calls.at_edge, all.calls)) {
                add(calls, Slice { calls: new, ..all });
            }
        }
    }

    /// For the calls after the last window. Call it after `open`.
    pub fn finish<'a>(&self, all: impl Iterator<Item = (Spot, &'a mut Series)>) {
        for (spot, series) in all {
            self.calls.get(&spot).inspect(|calls| series.estimate(&calls.unseen, series.for_each_call));
        }
    }

    /// Half the 95% interval of the estimated part, from how much the windows differ. One window tells nothing of that.
    pub fn uncertainty(&self, spot: Spot, series: &Series) -> u64 {
        let (windows, unseen) =
            (self.calls.get(&spot).map_or(0, |calls| calls.windows), series.unseen.sum().total);
        let Some(&factor) = CONFIDENCE_FACTORS.iter().take(windows.saturating_sub(1) as usize).next_back()
        else {
            return unseen;
        };
        let (count, mean) = (f64::from(windows), series.sum / f64::from(windows));
        let variance = (series.squares - series.sum * mean).max(0.0) / (count - 1.0);
        (unseen as f64 * factor * ratio((variance / count).sqrt(), mean)) as u64
    }

    /// 0 if no window saw it.
    pub fn calls_if_seen(&self, spot: Spot) -> u64 {
        self.calls.get(&spot).filter(|calls| calls.windows > 0).map_or(0, |calls| calls.at_edge)
    }

    /// The frames that no window saw, and their calls.
    pub fn never_seen(&self) -> impl Iterator<Item = (Site, Slice)> {
        self.calls.iter().filter(|(_, calls)| calls.windows == 0).filter_map(|(spot, calls)| {
            match spot.place {
                Place::Frame(node) => Some((Site { thread: spot.thread, node }, calls.unseen)),
                Place::Gap(_) => None,
            }
        })
    }
}
