//! What a profile says of memory. Sizes are bytes.

use crate::values::join::{Join, keep_one_stack, sum_rows};
use crate::{History, NodeIndex, SizeHistory, StackId};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Peak {
    pub bytes: u64,
    /// The rank that reached the peak.
    pub rank: u32,
}

/// The lowest peak of a process, and the sum of them all.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct PeakSpread {
    pub min_bytes: u64,
    pub total_bytes: u64,
}

/// One memory space. A merged profile has it as it was on the rank with the highest peak.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SpaceMemory {
    pub name: String,
    pub peak: Peak,
    /// When the peak was reached, from the start of that process.
    pub peak_at_ns: u64,
    /// What made up the peak, largest first.
    pub alive: Vec<Alive>,
    pub history: SizeHistory,
}

/// `count` allocations of `bytes` each.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Alive {
    /// The frame that allocated them.
    pub node: Option<NodeIndex>,
    pub label: String,
    pub bytes: u64,
    pub count: u64,
}

/// All allocations that one frame made under one label.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AllocationSite {
    pub node: Option<NodeIndex>,
    pub label: String,
    pub space: String,
    pub count: u64,
    /// How many of the allocations had no bytes.
    #[serde(default)]
    pub empty: u64,
    /// The bytes of all the allocations together.
    pub bytes: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stack: Option<StackId>,
    /// The other stacks of a few allocations in a row, since one label can be allocated at several lines.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub other_stacks: BTreeSet<StackId>,
    #[serde(default, skip_serializing_if = "History::is_empty")]
    pub history: History,
    /// How many of the bytes were alive over time.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub live: SizeHistory,
}

/// The most that a space held while a region of this name was open.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RegionPeak {
    pub region: String,
    pub space: String,
    pub peak: Peak,
    pub at_ns: u64,
}

impl AllocationSite {
    /// Leaves one row for each frame, label and space, in that order.
    pub(crate) fn sum(sites: Vec<Self>, join: Join) -> Vec<Self> {
        let add = |sum: &mut Self, more: &Self| {
            (sum.count, sum.bytes) =
                (sum.count.saturating_add(more.count), sum.bytes.saturating_add(more.bytes));
            sum.empty = sum.empty.saturating_add(more.empty);
            sum.other_stacks.extend(more.other_stacks.iter().copied().chain(sum.stack.min(more.stack)));
            keep_one_stack(&mut sum.stack, more.stack);
            sum.other_stacks.retain(|&other| Some(other) != sum.stack);
            sum.history.add(&more.history);
            join.sizes(&mut sum.live, &more.live);
        };
        sum_rows(sites, |a, b| (a.node, &a.label, &a.space).cmp(&(b.node, &b.label, &b.space)), add)
    }
}

impl RegionPeak {
    /// Leaves the highest peak for each region and space, in that order. Of equal peaks, the lowest rank's
    /// first wins.
    pub(crate) fn highest(peaks: Vec<Self>) -> Vec<Self> {
        let keep_higher = |ours: &mut Self, theirs: &Self| {
            if theirs.peak.beats(ours.peak) || theirs.peak == ours.peak && theirs.at_ns < ours.at_ns {
                (ours.peak, ours.at_ns) = (theirs.peak, theirs.at_ns);
            }
        };
        sum_rows(peaks, |a, b| (&a.region, &a.space).cmp(&(&b.region, &b.space)), keep_higher)
    }
}

impl Peak {
    /// Of two equal peaks, the lower rank's wins.
    pub(crate) fn beats(self, other: Self) -> bool {
        (self.bytes, other.rank) > (other.bytes, self.rank)
    }
}
