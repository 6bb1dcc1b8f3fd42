//! A set of ranks, as ranges, so that a whole job takes no more room than one rank.

use serde::{Deserialize, Serialize};
use std::fmt;

/// Sorted ranges, with both ends included and gaps between them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Vec<(u32, u32)>")]
pub struct RankSet(Vec<(u32, u32)>);

impl From<Vec<(u32, u32)>> for RankSet {
    fn from(mut ranges: Vec<(u32, u32)>) -> Self {
        ranges.retain(|(first, last)| first <= last);
        ranges.sort_unstable();
        let mut set = Self::default();
        for range in ranges {
            set.insert(range);
        }
        set
    }
}

impl RankSet {
    pub fn one(rank: u32) -> Self {
        Self(vec![(rank, rank)])
    }

    /// The lowest rank.
    pub fn first(&self) -> u32 {
        self.0.first().map_or(0, |range| range.0)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn count(&self) -> u64 {
        self.0.iter().map(|(first, last)| u64::from(last - first) + 1).sum()
    }

    pub fn add(&mut self, other: &Self) {
        for &range in &other.0 {
            self.insert(range);
        }
    }

    fn insert(&mut self, (first, last): (u32, u32)) {
        let start = self.0.partition_point(|range| range.1.saturating_add(1) < first);
        let end = self.0.partition_point(|range| range.0 <= last.saturating_add(1));
        let joined = self.0[start..end].iter().fold((first, last), |a, b| (a.0.min(b.0), a.1.max(b.1)));
        self.0.splice(start..end, [joined]);
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        other.0.iter().any(|&(first, last)| {
            self.0.get(self.0.partition_point(|range| range.1 < first)).is_some_and(|range| range.0 <= last)
        })
    }

    /// The ranks that are absent, below `size` or else below the highest present.
    pub fn missing(&self, size: Option<u32>) -> Self {
        let mut gaps = Vec::new();
        let mut next = 0;
        for &(first, last) in self.0.iter().chain(size.map(|size| (size, size)).iter()) {
            if first > next {
                gaps.push((next, first - 1));
            }
            next = next.max(last.saturating_add(1));
        }
        Self(gaps)
    }
}

/// Writes `0-3, 7`.
impl fmt::Display for RankSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let range = |&(first, last): &(u32, u32)| {
            if first == last { first.to_string() } else { format!("{first}-{last}") }
        };
        f.pad(&self.0.iter().map(range).collect::<Vec<_>>().join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbours_join_and_gaps_are_named() {
        let mut set = RankSet::default();
        for rank in [7, 2, 1, 4, 3] {
            set.add(&RankSet::one(rank));
        }
        assert_eq!((set.to_string(), set.count()), ("1-4, 7".into(), 5));
        assert_eq!(set.missing(Some(10)).to_string(), "0, 5-6, 8-9");
        assert_eq!(set.missing(None).to_string(), "0, 5-6");
        assert!(set.overlaps(&RankSet::one(4)) && !set.overlaps(&RankSet::one(5)));
    }
}
