//! Tells the waiting in an MPI call from its transfer, without any communication in the run.
//!
//! Each rank keeps the times of the same few calls, chosen by their numbers. The rank that spends least time in a
//! call came last, and waited for nobody. So its time is that of the transfer, and the others' excess is waiting.

use serde::{Deserialize, Serialize};
use std::ops::Range;

/// A rank keeps at most this many calls of one call site, and about half as many just after it has thinned
/// them.
const MOST_CALLS: usize = 64;

/// The chosen calls of one call site.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MatchedCalls {
    /// How many calls each rank made in the whole run. Where the ranks differ, it is 0 and there are no `calls`.
    pub count: u64,
    pub ranks: u32,
    pub calls: Vec<MatchedCall>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "[u64; 5]", into = "[u64; 5]")]
pub struct MatchedCall {
    pub number: u64,
    /// The latest end, from the start of each rank.
    pub end: u64,
    /// The time of the call, summed over the ranks.
    pub total: u64,
    pub shortest: u64,
    /// The rank with the shortest time.
    pub last_rank: u32,
}

impl From<[u64; 5]> for MatchedCall {
    fn from([number, end, total, shortest, rank]: [u64; 5]) -> Self {
        Self { number, end, total, shortest, last_rank: rank as u32 }
    }
}

impl From<MatchedCall> for [u64; 5] {
    fn from(MatchedCall { number, end, total, shortest, last_rank }: MatchedCall) -> Self {
        [number, end, total, shortest, last_rank.into()]
    }
}

/// Chooses calls by their numbers alone, so that all ranks choose alike. Times are in any unit.
#[derive(Clone, Default)]
pub struct CallChooser {
    count: u64,
    /// One call in two to this power is kept.
    level: u32,
    calls: Vec<MatchedCall>,
}

/// Multiples of the golden ratio spread evenly, and fall into step with no loop.
fn rarity(number: u64) -> u32 {
    number.wrapping_mul(0x9e37_79b9_7f4a_7c15).leading_zeros()
}

impl CallChooser {
    #[inline]
    pub fn add(&mut self, end: u64, length: u64) {
        self.count += 1;
        if rarity(self.count) >= self.level {
            self.calls.push(MatchedCall {
                number: self.count,
                end,
                total: length,
                shortest: length,
                last_rank: 0,
            });
            while self.calls.len() > MOST_CALLS {
                self.level += 1;
                self.calls.retain(|call| rarity(call.number) >= self.level);
            }
        }
    }

    pub fn results(&self, time: impl Fn(u64) -> u64, length: impl Fn(u64) -> u64) -> MatchedCalls {
        let convert = |it: &MatchedCall| MatchedCall {
            end: time(it.end),
            total: length(it.total),
            shortest: length(it.total),
            ..*it
        };
        MatchedCalls { count: self.count, ranks: 1, calls: self.calls.iter().map(convert).collect() }
    }
}

impl MatchedCalls {
    /// Adds the calls of other ranks. The calls of the same rank on another thread or path have numbers of
    /// their own, so adding those ends the matching.
    pub(crate) fn add(&mut self, other: &Self, is_other_rank: bool) {
        self.ranks =
            if is_other_rank { self.ranks.saturating_add(other.ranks) } else { self.ranks.max(other.ranks) };
        if !is_other_rank || self.count != other.count {
            (self.count, self.calls) = (0, Vec::new());
        }
        self.calls.retain_mut(|ours| {
            let Ok(at) = other.calls.binary_search_by_key(&ours.number, |it| it.number) else { return false };
            let theirs = other.calls[at];
            (ours.end, ours.total) = (ours.end.max(theirs.end), ours.total.saturating_add(theirs.total));
            (ours.shortest, ours.last_rank) =
                (ours.shortest, ours.last_rank).min((theirs.shortest, theirs.last_rank));
            true
        });
    }

    pub(crate) fn within(&self, window: &Range<u64>) -> Self {
        let calls =
            self.calls.iter().copied().filter(|call| window.start < call.end && call.end <= window.end);
        Self { calls: calls.collect(), ..*self }
    }

    /// The mean time of a call's transfer. `None` unless several ranks made the same calls.
    pub fn transfer_ns(&self) -> Option<f64> {
        let sum: f64 = self.calls.iter().map(|call| call.shortest as f64).sum();
        (self.ranks > 1 && !self.calls.is_empty()).then(|| sum / self.calls.len() as f64)
    }

    /// For each call: the rank that came last, and how long the others waited for it together.
    pub fn waits(&self) -> impl Iterator<Item = (u32, u64)> {
        let wait = |it: &MatchedCall| it.total.saturating_sub(it.shortest.saturating_mul(self.ranks.into()));
        self.calls.iter().map(move |call| (call.last_rank, wait(call)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rank(rank: u32, calls: u64, length: impl Fn(u64) -> u64) -> MatchedCalls {
        let mut chooser = CallChooser::default();
        for call in 0..calls {
            chooser.add(call + 1, length(call));
        }
        let mut results = chooser.results(|time| time, |length| length);
        for call in &mut results.calls {
            call.last_rank = rank;
        }
        results
    }

    #[test]
    fn ranks_that_take_turns_are_both_waited_for_however_long_the_run() {
        for (calls, turn) in [(30, 1), (1000, 1), (100_000, 1), (100_000, 8), (100_000, 50_000)] {
            let length = |rank: u64| move |call: u64| if call / turn % 2 == rank { 10 } else { 500 };
            let mut all = rank(0, calls, length(0));
            all.add(&rank(1, calls, length(1)), true);
            assert!(all.calls.len() <= MOST_CALLS && all.transfer_ns() == Some(10.0));
            let for_rank_1 =
                all.waits().filter(|&wait| wait == (1, 490)).count() as f64 / all.calls.len() as f64;
            assert!((0.3..0.7).contains(&for_rank_1), "{calls} calls in turns of {turn}: {for_rank_1}");
        }
    }

    #[test]
    fn ranks_with_different_numbers_of_calls_are_not_matched() {
        let mut all = rank(0, 30, |_| 5);
        all.add(&rank(1, 31, |_| 5), true);
        assert_eq!(all.transfer_ns(), None);
    }
}
