//! The statistics of a timed frame.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stats {
    pub calls: u64,
    pub total_ns: u64,
    /// The shortest and the longest call.
    pub min_ns: u64,
    pub max_ns: u64,
    /// The sum of the squared call times, in square nanoseconds.
    pub squares: f64,
    /// Only a merged profile has this. Read it through [`Profile::spread`](crate::Profile::spread).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ranks: Option<Spread>,
}

/// The totals of the processes that have a frame.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spread {
    /// How many processes have the frame.
    pub present: u32,
    pub min_ns: u64,
    pub max_ns: u64,
    /// The rank with `max_ns`.
    pub slowest: u32,
}

impl Stats {
    /// The statistics of a single call.
    pub fn of(ns: u64) -> Self {
        Self { calls: 1, total_ns: ns, min_ns: ns, max_ns: ns, squares: (ns as f64).powi(2), ranks: None }
    }

    /// Adds more calls by the same process.
    pub fn add(&mut self, other: &Self) {
        self.min_ns = match (self.calls, other.calls) {
            (0, _) => other.min_ns,
            (_, 0) => self.min_ns,
            _ => self.min_ns.min(other.min_ns),
        };
        self.max_ns = self.max_ns.max(other.max_ns);
        self.calls = self.calls.saturating_add(other.calls);
        self.total_ns = self.total_ns.saturating_add(other.total_ns);
        self.squares = (self.squares + other.squares).min(f64::MAX);
    }

    /// Adds the calls of other processes. `other_rank` is their rank, if they are a single process.
    pub(crate) fn merge(&mut self, other: &Self, other_rank: u32) {
        let theirs = other.spread_or(other_rank);
        self.ranks = Some(self.ranks.map_or(theirs, |ours| {
            let slower =
                if (theirs.max_ns, ours.slowest) > (ours.max_ns, theirs.slowest) { theirs } else { ours };
            let present = ours.present.saturating_add(theirs.present);
            Spread { present, min_ns: ours.min_ns.min(theirs.min_ns), ..slower }
        }));
        self.add(other);
    }

    pub(crate) fn spread_or(&self, rank: u32) -> Spread {
        self.ranks.unwrap_or(Spread {
            present: 1,
            min_ns: self.total_ns,
            max_ns: self.total_ns,
            slowest: rank,
        })
    }
}
