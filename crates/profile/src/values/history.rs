//! When a frame's calls happened, in bounded room.

use crate::{Spread, Stats};
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// Neighbouring calls of one row. Times are ticks in the recorder, and nanoseconds from the start in a profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "[u64; 7]", into = "[u64; 7]")]
pub struct Slice {
    /// The start of the first call, and the end of the last.
    pub from: u64,
    pub to: u64,
    pub calls: u64,
    pub total: u64,
    pub min: u64,
    pub max: u64,
    pub bytes: u64,
}

impl From<[u64; 7]> for Slice {
    fn from([from, to, calls, total, min, max, bytes]: [u64; 7]) -> Self {
        Self { from, to: to.max(from), calls, total, min, max, bytes }
    }
}

impl From<Slice> for [u64; 7] {
    fn from(Slice { from, to, calls, total, min, max, bytes }: Slice) -> Self {
        [from, to, calls, total, min, max, bytes]
    }
}

impl Slice {
    pub const EMPTY: Self =
        Self { from: u64::MAX, to: 0, calls: 0, total: 0, min: u64::MAX, max: 0, bytes: 0 };

    pub fn add(&mut self, other: &Self) {
        (self.from, self.to) = (self.from.min(other.from), self.to.max(other.to));
        (self.min, self.max) = (self.min.min(other.min), self.max.max(other.max));
        self.calls = self.calls.saturating_add(other.calls);
        self.total = self.total.saturating_add(other.total);
        self.bytes = self.bytes.saturating_add(other.bytes);
    }

    /// Returns the length of a call and the time from start to start, if the calls are equal and evenly spaced.
    pub fn length_and_period(&self) -> (f64, f64) {
        let (span, calls) = (self.to.saturating_sub(self.from) as f64, self.calls.max(1) as f64);
        let each = span.min(self.total as f64) / calls;
        (each, if calls > 1.0 { (span - each) / (calls - 1.0) } else { span })
    }

    /// By how much the time of a call could be off, if the later slice were added to this one.
    fn error_if_joined(&self, later: &Self) -> u64 {
        let span = self.to.max(later.to).saturating_sub(self.from);
        if later.from >= self.to {
            return span;
        }
        // Long calls that ranks or threads make at the same time lose little.
        span.saturating_sub(
            self.total.saturating_add(later.total) / self.calls.saturating_add(later.calls).max(1),
        )
    }

    /// The fraction of the calls that is done at this time.
    fn done_at(&self, time: u64) -> f64 {
        if time <= self.from || time >= self.to {
            return f64::from(time > self.from);
        }
        let ((each, stride), elapsed) = (self.length_and_period(), (time - self.from) as f64);
        let whole = (elapsed / stride).floor();
        (whole + ((elapsed - whole * stride) / each).min(1.0)) / self.calls.max(1) as f64
    }

    fn within(&self, window: &Range<u64>) -> Option<Self> {
        let share = self.done_at(window.end) - self.done_at(window.start);
        let part = |whole: u64| (whole as f64 * share).round() as u64;
        let (from, to, total) = (self.from.max(window.start), self.to.min(window.end), part(self.total));
        let calls = part(self.calls).max(1).min(self.calls);
        let (min, max) = (self.min.min(total / calls.max(1)), self.max.min(total));
        (share > 0.0).then(|| Self { from, to, calls, total, min, max, bytes: part(self.bytes) })
    }
}

/// Slices in the order of time. The first is never joined to another, since a first call is often
/// apart from the rest, and much slower.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct History(pub Vec<Slice>);

impl History {
    /// The most slices of a row.
    pub const MOST: usize = 128;

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn sum(&self) -> Slice {
        let mut sum = Slice::EMPTY;
        for slice in &self.0 {
            sum.add(slice);
        }
        sum
    }

    /// Joins neighbours until there are at most `most`, which must be 4 or more. Returns the widest slice that
    /// it allowed.
    pub fn thin(&mut self, most: usize) -> u64 {
        let Some([_, second, .., last]) = self.0.get(..) else { return 0 };
        let mut width = last.to.saturating_sub(second.from) / most as u64;
        while self.0.len() > most {
            let first = self.0.remove(0);
            self.0.dedup_by(|later, earlier| {
                let fits = earlier.error_if_joined(later) <= width;
                if fits {
                    earlier.add(later);
                }
                fits
            });
            self.0.insert(0, first);
            if self.0.len() > most {
                width = width.saturating_add(width / 2 + 1);
            }
        }
        width
    }

    /// Adds more calls. The times of another rank count from that rank's own start.
    pub fn add(&mut self, other: &Self) {
        let needs_order = !self.is_empty() && !other.is_empty();
        self.0.extend(&other.0);
        if needs_order {
            // This sort is quick on two lists that are in order.
            self.0.sort();
            self.thin(Self::MOST);
        }
    }

    pub fn within(&self, window: &Range<u64>) -> Self {
        Self(self.0.iter().filter_map(|slice| slice.within(window)).collect())
    }
}

/// The share of a history that lies in a window. It scales a row's totals, also where those are sums over
/// ranks.
pub struct Part {
    pub history: History,
    part: Slice,
    whole: Slice,
}

impl Part {
    pub fn of(whole: &History, window: &Range<u64>) -> Self {
        let history = whole.within(window);
        Self { part: history.sum(), whole: whole.sum(), history }
    }

    fn scaled(&self, value: u64, field: fn(&Slice) -> u64) -> u64 {
        let (part, whole) = (u128::from(field(&self.part)), u128::from(field(&self.whole)).max(1));
        ((u128::from(value) * part + whole / 2) / whole).min(value.into()) as u64
    }

    pub fn calls(&self, calls: u64) -> u64 {
        self.scaled(calls, |slice| slice.calls)
    }

    pub fn bytes(&self, bytes: u64) -> u64 {
        self.scaled(bytes, |slice| slice.bytes)
    }

    pub fn time(&self, ns: u64) -> u64 {
        self.scaled(ns, |slice| slice.total)
    }

    pub fn stats(&self, whole: &Stats) -> Stats {
        if self.part == self.whole && !self.history.is_empty() {
            return *whole;
        }
        let time = |ns| self.time(ns);
        let (calls, total_ns) = (self.calls(whole.calls), time(whole.total_ns));
        let mean_ns = total_ns / calls.max(1);
        let ranks = whole.ranks.map(|it| Spread { min_ns: time(it.min_ns), max_ns: time(it.max_ns), ..it });
        let (min_ns, max_ns) = (self.part.min.min(mean_ns), self.part.max.max(mean_ns));
        Stats { calls, total_ns, min_ns, max_ns, squares: total_ns as f64 * mean_ns as f64, ranks }
    }
}
